use super::{Exit, Out, progress, report};
use crate::comparison;
use color_eyre::eyre::{Result, bail};
use q7dbg::run::{self, EngineRevision, Verdict};
use q7dbg::session::{self, OpenedFile};
use q7dbg::text;
use std::io::Write;
use std::path::PathBuf;

/// Check a trace's checksums, run its inputs again and compare
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  q7dbg verify pool.q7t")]
pub struct Args {
    trace: PathBuf,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let file = text::path(&self.trace);
        let OpenedFile::Trace(timeline) = session::read(&self.trace)? else {
            bail!("{file} is not a trace, or its first bytes are damaged; q7dbg record saves one");
        };
        report::ending(&timeline);
        let verdict = progress::reading("verifying", &timeline, run::verify)?;
        match &verdict {
            Verdict::Same => {
                writeln!(
                    out,
                    "{file}: every checksum holds, and a new run gives the same {}",
                    text::counted(timeline.count(), "event")
                )?;
            }
            Verdict::NotComparable(EngineRevision(theirs)) => {
                let EngineRevision(ours) = q7dbg::run::ENGINE_REVISION;
                writeln!(
                    out,
                    "{file}: every checksum holds. A new run is not comparable: revision \
                     {theirs} of the engine made this trace, and this q7dbg has revision {ours}"
                )?;
            }
            Verdict::StateDiffers(events) => {
                writeln!(
                    out,
                    "{file}: the state saved with events {} to {} is not what they give",
                    events.start,
                    events.end - 1
                )?;
            }
            Verdict::Diverged {
                index,
                stored,
                replayed,
            } => {
                writeln!(out, "{file}: a new run parts from it at event {index}")?;
                for (label, event) in [("in the trace", stored), ("in a new run", replayed)] {
                    writeln!(
                        out,
                        "  {label}: {}",
                        comparison::describe(event.as_ref(), timeline.symbols())
                    )?;
                }
                if let (Some(stored), Some(replayed)) = (stored, replayed) {
                    comparison::particulars(stored, replayed)
                        .iter()
                        .try_for_each(|line| writeln!(out, "  {line}"))?;
                }
            }
        }
        Ok(Exit::failed_if(!matches!(
            verdict,
            Verdict::Same | Verdict::NotComparable(_)
        )))
    }
}
