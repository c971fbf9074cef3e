use super::args::{FileArgs, MomentArgs, choice};
use super::{Exit, Out, note, progress, report};
use crate::subject::RunArgs;
use color_eyre::eyre::{Result, eyre};
use q7dbg::debugger::Where;
use q7dbg::query::{self, Space};
use serde_json::json;
use std::ffi::OsString;
use std::io::Write;

/// Explain where a byte or a register got its value
#[derive(clap::Args)]
#[command(
    override_usage = "q7dbg why [OPTIONS] [FILE] <PLACE>",
    after_help = "Examples:
  q7dbg why sample:tiny pointer
  q7dbg why sample:tiny 0x24 --space image
  q7dbg why sample:bad-addend a4 --dispatch 0x7e"
)]
pub struct Args {
    /// The file, then a register (a3, ps, pc), an address, a symbol or START:LENGTH
    #[arg(
        required = true,
        num_args = 1..=2,
        value_name = "PLACE",
        action = clap::ArgAction::Append
    )]
    words: Vec<OsString>,
    /// Where the address lies [default: memory, or scratch until the library is loaded]
    #[arg(long, value_name = "S", ignore_case = true, value_parser = choice::<Space>())]
    space: Option<Space>,
    #[command(flatten)]
    moment: MomentArgs,
    /// One JSON object a link
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let (file, word) = match &self.words[..] {
            [place] if self.run.has_firmware() => (None, place),
            [file, place] => (Some(file.into()), place),
            _ => {
                return Err(eyre!(
                    "why takes a file and one place, such as: q7dbg why sample:tiny pointer"
                ));
            }
        };
        let debugger = self.moment.debugger(
            FileArgs {
                file,
                run: self.run,
            }
            .timeline()?,
        )?;
        let timeline = debugger.timeline();
        let at = debugger.cursor();
        let word = word.to_string_lossy();
        report::link_address_hint(&word, timeline);
        let (name, question) =
            debugger.question(&word, self.space.map_or(Where::Usual, Where::Only))?;
        let chain = progress::reading("tracing back", timeline, |timeline| {
            query::follow(timeline, question)
        })?;

        if !self.json {
            writeln!(out, "{name} after event {at}:")?;
        }
        let width = at.to_string().len();
        for link in &chain.links {
            let others: Vec<_> = link
                .inputs
                .iter()
                .filter(|input| !input.is_followed)
                .map(|input| input.label.as_str())
                .collect();
            if self.json {
                writeln!(
                    out,
                    "{}",
                    json!({
                        "event": link.event,
                        "kind": link.kind.to_string(),
                        "text": link.sentence(),
                        "other_inputs": others,
                    })
                )?;
            } else {
                writeln!(
                    out,
                    "  {:>width$}  {:13} {}",
                    link.event,
                    link.kind,
                    link.sentence()
                )?;
            }
        }
        if chain.is_cut {
            note("the chain goes further back; ask again with --at and the place of its last link");
        }
        Ok(Exit::Fine)
    }
}
