use super::Exit;
use crate::streams::note;
use color_eyre::eyre::Result;
use q7dbg::compiler::{self, BuildError};
use q7dbg::files::{self, Output};
use std::ffi::OsString;
use std::path::PathBuf;

/// Build a library of Trainium 3 kernels from one C or C++ file
#[derive(clap::Args)]
#[command(
    after_help = "Each global function with a C name becomes a kernel. `#include \"kernel.h\"` finds the header that
`q7dbg show header` prints. It needs Debian's clang-22, or $CLANG, and binutils-xtensa-lx106.

Examples:
  q7dbg cc sum.c -o sum.so
  q7dbg cc sum.c -o sum.so -- -O0 -DROWS=64"
)]
pub struct Args {
    /// The C or C++ file
    source: PathBuf,
    /// Where the library goes
    #[arg(short, long, value_name = "LIBRARY", value_parser = super::args::output_path())]
    output: PathBuf,
    /// Further flags for the compiler
    #[arg(last = true)]
    flags: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        files::open(&self.source)?;
        drop(Output::create(
            &self.output,
            std::slice::from_ref(&self.source),
        )?);
        match compiler::build(&self.source, &self.flags) {
            Ok(built) => {
                built.warnings.lines().for_each(note);
                Ok(files::write(&self.output, &built.library, &built.sources)
                    .map(|()| Exit::Fine)?)
            }
            // The compiler's words have no `q7dbg:` in front, so that editors can jump to the place.
            Err(BuildError::Compiler(words)) => {
                note(words.trim_end());
                Ok(Exit::CouldNotRun)
            }
            Err(other) => Err(other.into()),
        }
    }
}
