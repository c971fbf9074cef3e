use super::{Exit, Out};
use crate::tui::{theme, tour};
use color_eyre::eyre::{Result, eyre};
use q7dbg::{run, samples, target, text};
use std::io::Write;

/// Print a built-in file, to read or to start your own from
#[derive(clap::Args)]
#[command(after_help = "Without NAME it lists what there is.

Examples:
  q7dbg show samples
  q7dbg show target cayman > mine.toml
  q7dbg show firmware > mine.s")]
pub struct Args {
    #[arg(ignore_case = true)]
    what: What,
    name: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum What {
    Firmware,
    Header,
    #[value(alias = "samples")]
    Sample,
    #[value(alias = "targets")]
    Target,
    #[value(alias = "themes")]
    Theme,
    #[value(alias = "walkthroughs")]
    Walkthrough,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let files: Vec<(&str, &str)> = match self.what {
            What::Firmware => {
                return Ok(write!(out, "{}", run::FIRMWARE_SOURCE).map(|()| Exit::Fine)?);
            }
            What::Header => {
                return Ok(write!(out, "{}", q7dbg::compiler::HEADER).map(|()| Exit::Fine)?);
            }
            What::Sample => samples::all()
                .map(|sample| (sample.name, sample.source))
                .collect(),
            What::Target => target::BUILT_IN.to_vec(),
            What::Theme => theme::BUILT_IN.to_vec(),
            What::Walkthrough => tour::BUILT_IN.to_vec(),
        };
        let Some(wanted) = self.name else {
            for (name, contents) in files {
                let summary = match (self.what, samples::find(name)) {
                    (What::Sample, Ok(sample)) => sample.summary(),
                    _ => contents
                        .lines()
                        .next()
                        .unwrap_or_default()
                        .trim_start_matches("# "),
                };
                writeln!(out, "{name:18} {summary}")?;
            }
            return Ok(Exit::Fine);
        };
        let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
        let found = files.iter().find(|(name, _)| {
            name.eq_ignore_ascii_case(wanted.trim_start_matches(samples::PREFIX))
        });
        let (_, contents) = found.ok_or_else(|| {
            eyre!(
                "there is no `{}`; choose from {}",
                text::printable(&wanted),
                names.join(", ")
            )
        })?;
        Ok(write!(out, "{contents}").map(|()| Exit::Fine)?)
    }
}
