use super::args::{FileArgs, SourceArgs};
use super::{Exit, progress, report};
use crate::streams::note;
use color_eyre::eyre::{Result, bail};
use q7dbg::files::FileError;
use q7dbg::run::{Recording, RunError};
use q7dbg::search::Outcome;
use q7dbg::session::{RunDepth, Subject, output};
use q7dbg::text;
use q7dbg::timeline::Timeline;
use q7dbg::trace::{Ending, Store, TraceError};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Save a run as a .q7t trace, also when the run fails
#[derive(clap::Args)]
#[command(
    after_help = "Ctrl-C ends the run and saves what ran.\n\nExamples:\n  q7dbg record \
                  sample:pool --dispatch 0x7c -o pool.q7t"
)]
pub struct Args {
    /// Where the trace goes
    #[arg(short, long, value_name = "TRACE", value_parser = super::args::output_path())]
    output: PathBuf,
    /// Put the source files that DWARF names into the trace
    #[arg(long)]
    embed_source: bool,
    #[command(flatten)]
    source_dirs: SourceArgs,
    #[command(flatten)]
    subject: FileArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let mut subject = self.subject.subject(RunDepth::Whole)?;
        let inputs = self.subject.inputs();
        let sources = self.source_dirs.sources(&inputs, subject.is_from_trace())?;
        let output = output::create(&self.output, &inputs, subject.recipe(), &sources)?;
        match &mut subject {
            _ if !self.embed_source && !self.source_dirs.source_dir.is_empty() => {
                bail!("--source-dir would be ignored; give --embed-source too")
            }
            _ if !self.embed_source => {}
            Subject::Recipe { recipe, .. } => {
                let (files, sentences): (Vec<_>, Vec<_>) = sources
                    .collect(&recipe.placed_program()?.program)
                    .into_iter()
                    .unzip();
                note(format_args!(
                    "embedding {}",
                    text::counted(files.len() as u64, "source file")
                ));
                sentences
                    .iter()
                    .for_each(|sentence| note(format_args!("  {sentence}")));
                recipe.options.sources = files;
            }
            _ => bail!("--embed-source is for a new run; record from the ELF file"),
        }
        report::remark(&mut subject);

        let signal = Arc::new(AtomicUsize::new(0));

        for number in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
        }
        let store = Store::file(&text::path(&self.output), output.handle()?);
        let timeline = match write(subject, store, || signal.load(Ordering::Relaxed) != 0) {
            Err(RunError::Trace(TraceError::Io { cause, .. })) => {
                return Err(FileError::write(&self.output, cause).into());
            }
            other => other?,
        };
        output.commit()?;

        report::all_problems(&timeline)?.iter().for_each(note);

        report::ending(&timeline);
        report::uart_hint(&timeline)?;
        let outcome = Outcome::of(&timeline);
        note(format_args!(
            "wrote {}: {}, {}",
            text::path(&self.output),
            text::counted(timeline.count(), "event"),
            report::tally(outcome)
        ));
        Ok(match signal.load(Ordering::Relaxed) {
            number @ 1.. if timeline.ending() == Ending::Interrupted => Exit::Signal(number as i32),
            _ => Exit::of(&timeline),
        })
    }
}

fn write(
    subject: Subject,
    store: Store,
    interrupted: impl Fn() -> bool,
) -> Result<Timeline, RunError> {
    match subject {
        Subject::Recipe {
            recipe,
            past: Some(past),
            ..
        } => write(
            Subject::Trace(progress::finish(
                Recording::fork(&past, *recipe)?,
                &interrupted,
            )?),
            store,
            interrupted,
        ),
        Subject::Recipe { recipe, .. } => Ok(progress::finish(
            Recording::start(*recipe, store)?,
            interrupted,
        )?),
        Subject::Trace(timeline) => {
            progress::reading("copying", &timeline, |timeline| {
                timeline.save(store, timeline.annotations())
            })?;
            Ok(timeline)
        }
    }
}
