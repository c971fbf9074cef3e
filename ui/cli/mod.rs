//! The command line: a file for each command.

pub mod args;
mod asm;
mod blobs;
mod check;
mod console;
mod diff;
mod disasm;
mod dump;
mod export;
mod help;
mod loader_report;
mod log;
mod man;
mod prelink;
mod print;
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

use clap::{CommandFactory, Parser, Subcommand};
use color_eyre::eyre::{Report, Result};
use q7dbg::run::RunError;
use q7dbg::search::Outcome;
use q7dbg::session::DebugError;
use q7dbg::timeline::Timeline;
use q7dbg::trace::{Ending, TraceError};
use std::io::{self, BufWriter, Write};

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
    Diff(diff::Args),
    Verify(verify::Args),
    Export(export::Args),
    Blobs(blobs::Args),
    Disasm(disasm::Args),
    Asm(asm::Args),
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

/// Ordered by how bad they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Fine,
    NoVerdict,
    SubjectFailed,
    CouldNotRun,
    Signal(i32),
}

impl Exit {
    /// The verdict on a run.
    fn of(timeline: &Timeline) -> Self {
        let outcome = Outcome::of(timeline);
        if outcome.failures > 0 || timeline.ending() != Ending::Complete {
            Self::SubjectFailed
        } else if outcome.unfinished > 0 {
            Self::NoVerdict
        } else {
            Self::Fine
        }
    }
    fn failed_if(failed: bool) -> Self {
        if failed {
            Self::SubjectFailed
        } else {
            Self::Fine
        }
    }

    /// Says what went wrong, and gives the exit code for it.
    fn reporting(error: &Report) -> Self {
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return Self::Fine;
        }
        note(format_args!("q7dbg: {error}"));
        let trace_error = match error.downcast_ref() {
            Some(RunError::Trace(error)) => Some(error),
            _ => match error.downcast_ref() {
                Some(DebugError::Trace(error)) => Some(error),
                _ => error.downcast_ref::<TraceError>(),
            },
        };
        if trace_error.is_some_and(TraceError::is_damage) {
            Self::SubjectFailed
        } else {
            Self::CouldNotRun
        }
    }
}

impl From<Exit> for std::process::ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Fine => 0,
            Exit::SubjectFailed => 1,
            Exit::CouldNotRun => 2,
            Exit::NoVerdict => 3,
            Exit::Signal(number) => 128 + number as u8,
        })
    }
}

/// A line on standard error. If that is closed there is nobody to tell.
pub fn note(message: impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "{message}");
}

/// Standard output. A closed pipe ends the output of a command that gives a verdict, but not the
/// command.
pub struct Stdout {
    outlives_its_reader: bool,
}

impl Stdout {
    fn forgiving<T>(&self, outcome: io::Result<T>, otherwise: T) -> io::Result<T> {
        match outcome {
            Err(error) if self.outlives_its_reader && error.kind() == io::ErrorKind::BrokenPipe => {
                Ok(otherwise)
            }
            outcome => outcome,
        }
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.forgiving(io::stdout().write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.forgiving(io::stdout().flush(), ())
    }
}

type Out = BufWriter<Stdout>;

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
            return self.session.run();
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
            Command::Tour(args) => args.run(out),
            Command::Show(args) => args.run(out),
            Command::Help(args) => args.run(out),
            Command::Man(args) => args.run(out),
            Command::Completions { shell } => {
                // Into memory first: the generator panics when it cannot write.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "q7dbg", &mut script);
                Ok(out.write_all(&script).map(|()| Exit::Fine)?)
            }
        }
    }
}
