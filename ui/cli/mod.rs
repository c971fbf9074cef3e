//! The command line: a file for each command.

pub mod args;
mod asm;
mod blobs;
mod cc;
mod check;
mod console;
mod diff;
mod disasm;
mod dump;
mod exit;
mod export;
mod help;
mod loader_report;
mod log;
mod man;
mod prelink;
mod print;
mod profile;
mod progress;
mod record;
mod report;
mod run;
mod session;
mod show;
mod state;
mod tour;
mod verify;
mod why;

use crate::streams::{Out, Stdout};
use clap::{CommandFactory, Parser, Subcommand};
use color_eyre::eyre::Result;
pub use exit::Exit;
use std::io::{BufWriter, Write};

const EXAMPLES: &str = "Examples:
  q7dbg                                       choose a walkthrough or a sample
  q7dbg sample:pool --dispatch 0x7c           scrub through a library's load, and run a kernel
  q7dbg check sample:null-headers             learn why a library does not load
  q7dbg record sample:pool -o pool.q7t        save a run; q7dbg pool.q7t opens it anywhere
  q7dbg help topics                           list the pages of the manual

Exit codes: 0 nothing was wrong, 1 the subject failed, 2 the command could not run,
3 the model could not finish.";

/// A time-travel debugger for the microcode loader and the boot of the AWS Neuron GPSIMD core.
#[derive(Parser)]
#[command(
    name = "q7dbg",
    version,
    args_conflicts_with_subcommands = true,
    disable_help_subcommand = true,
    after_help = EXAMPLES,
    max_term_width = 110
)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    session: session::Args,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Prelink(prelink::Args),
    Run(run::Args),
    Record(record::Args),
    Log(log::Args),
    State(state::Args),
    Dump(dump::Args),
    Print(print::Args),
    Why(why::Args),
    Profile(profile::Args),
    Diff(diff::Args),
    Verify(verify::Args),
    Export(export::Args),
    Blobs(blobs::Args),
    Disasm(disasm::Args),
    Asm(asm::Args),
    Cc(cc::Args),
    /// Speak the Debug Adapter Protocol on standard input and output, for an editor
    #[command(
        after_help = "Examples:\n  q7dbg dap < /dev/null   an editor starts it; see q7dbg help editors"
    )]
    Dap,
    Tour(tour::Args),
    Show(show::Args),
    Help(help::Args),
    Man(man::Args),
    /// Print shell completions
    #[command(after_help = "Examples:\n  q7dbg completions bash > \
                            ~/.local/share/bash-completion/completions/q7dbg")]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit.code())
    }
}

impl Cli {
    pub fn run(self) -> Exit {
        let outlives_its_reader = matches!(
            self.command,
            Some(Command::Run(_) | Command::Check(_) | Command::Diff(_) | Command::Verify(_))
        );
        let mut out = BufWriter::new(Stdout {
            outlives_its_reader,
        });
        let outcome = self.dispatch(&mut out);
        let flushed = out.flush();
        let exit = outcome.unwrap_or_else(|error| Exit::reporting(&error));
        flushed.map_or_else(|error| exit.max(Exit::reporting(&error.into())), |()| exit)
    }

    fn dispatch(self, out: &mut Out) -> Result<Exit> {
        let Some(command) = self.command else {
            return self.session.run(Self::command());
        };
        match command {
            Command::Check(args) => args.run(out),
            Command::Prelink(args) => args.run(),
            Command::Run(args) => args.run(out),
            Command::Record(args) => args.run(),
            Command::Log(args) => args.run(out),
            Command::State(args) => args.run(out),
            Command::Dump(args) => args.run(out),
            Command::Print(args) => args.run(out),
            Command::Why(args) => args.run(out),
            Command::Diff(args) => args.run(out),
            Command::Verify(args) => args.run(out),
            Command::Export(args) => args.run(),
            Command::Blobs(args) => args.run(out),
            Command::Disasm(args) => args.run(out),
            Command::Asm(args) => args.run(),
            Command::Cc(args) => args.run(),
            Command::Profile(args) => args.run(out),
            Command::Dap => Ok(crate::dap::serve(out).map(|()| Exit::Fine)?),
            Command::Tour(args) => args.run(out),
            Command::Show(args) => args.run(out),
            Command::Help(args) => args.run(Self::command(), out),
            Command::Man(args) => args.run(Self::command(), out),
            Command::Completions { shell } => {
                // The script is written to memory first, because the generator panics
                // when it cannot write.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "q7dbg", &mut script);
                Ok(out.write_all(&script).map(|()| Exit::Fine)?)
            }
        }
    }
}
