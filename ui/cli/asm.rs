use super::Exit;
use crate::streams::note;
use color_eyre::eyre::Result;
use q7dbg::asm::{self, Define};
use q7dbg::session::sample_name;
use q7dbg::text::{self, number};
use q7dbg::{files, samples};
use std::path::PathBuf;

/// Build a blob or firmware from assembly
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  q7dbg show firmware > mine.s\n  q7dbg asm mine.s --defsym \
                  TINY_CRT=1 -o mine.elf"
)]
pub struct Args {
    /// A source file in GNU syntax, or sample:NAME
    source: PathBuf,
    /// Where the ELF file goes
    #[arg(short, long, value_name = "ELF", value_parser = super::args::output_path())]
    output: PathBuf,
    /// Define a symbol. Repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = define)]
    defsym: Vec<Define>,
}

fn define(word: &str) -> Result<Define, String> {
    let (name, value) = word.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok(Define {
        name: name.to_owned(),
        value: number(value)?,
    })
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let source = match sample_name(&self.source) {
            Some(name) => samples::find(name)?.source.to_owned(),
            None => files::read_text(&self.source, asm::MAX_SOURCE)?,
        };
        match asm::assemble(&text::path(&self.source), &source, &self.defsym) {
            Ok(elf) => Ok(files::write(&self.output, &elf, &[self.source]).map(|()| Exit::Fine)?),
            Err(problems) => {
                // The problems have no `q7dbg:` in front, so that editors can jump to the place.
                note(problems);
                Ok(Exit::CouldNotRun)
            }
        }
    }
}
