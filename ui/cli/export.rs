use super::args::{FileArgs, finished};
use super::{Exit, progress};
use crate::streams::note;
use color_eyre::eyre::{Report, Result};
use q7dbg::files::FileError;
use q7dbg::search::Outcome;
use q7dbg::session::RunDepth;
use q7dbg::{export, text};
use std::io::BufWriter;
use std::path::PathBuf;

/// Write phases and calls as Chrome trace JSON, for Perfetto
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  q7dbg export sample:pool --dispatch 0xf0:2 -o pool.json")]
pub struct Args {
    /// Where the JSON goes
    #[arg(short, long, value_name = "OUT.json")]
    output: PathBuf,
    #[command(flatten)]
    subject: FileArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let subject = self.subject.subject(RunDepth::Whole)?;
        let output = self.subject.output(&self.output, &subject)?;
        let timeline = finished(subject)?;
        super::report::early_stops(&timeline)?;
        let file = BufWriter::new(output.handle()?);
        progress::reading("exporting", &timeline, |timeline| {
            export::export::<Report>(timeline, file)
        })
        .map_err(|error| {
            error.downcast().map_or_else(
                |other| other,
                |cause| FileError::write(&self.output, cause).into(),
            )
        })?;
        output.commit()?;
        let outcome = Outcome::of(&timeline);
        note(format_args!(
            "wrote {}, which Perfetto opens; the run has {}",
            text::path(&self.output),
            super::report::tally(outcome)
        ));
        Ok(Exit::of(&timeline))
    }
}
