use super::args::{FileArgs, finished};
use super::{Exit, progress};
use crate::streams::note;
use crate::tui::handout;
use crate::tui::tour::Tour;
use color_eyre::eyre::{Report, Result};
use q7dbg::files::FileError;
use q7dbg::search::Outcome;
use q7dbg::session::RunDepth;
use q7dbg::{export, text};
use std::io::BufWriter;
use std::path::PathBuf;

/// Write a run as a web page to share, or its phases and calls as JSON for Perfetto
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  q7dbg export sample:pool --dispatch 0xf0:2 -o pool.json\n  q7dbg export sample:devices -o crash.html"
)]
pub struct Args {
    /// A name that ends in .html gives a page, with the outcome and a step for each bookmark and finding
    #[arg(short, long, value_name = "OUT.json|OUT.html", value_parser = super::args::output_path())]
    output: PathBuf,
    #[command(flatten)]
    sources: super::args::SourceArgs,
    #[command(flatten)]
    subject: FileArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let subject = self.subject.subject(RunDepth::Whole)?;
        let inputs = self.subject.inputs();
        let known = self.sources.sources(&inputs, false)?;
        let output =
            q7dbg::session::output::create(&self.output, &inputs, subject.recipe(), &known)?;
        let sources = self.sources.sources(&inputs, subject.is_from_trace())?;
        let timeline = finished(subject)?;
        super::report::early_stops(&timeline)?;
        if self
            .output
            .extension()
            .is_some_and(|own| own.eq_ignore_ascii_case("html") || own.eq_ignore_ascii_case("htm"))
        {
            let tally = super::report::tally(super::report::analysed_outcome(&timeline)?);
            output.fill(
                handout::html(Tour::of_run(timeline.clone(), sources, &tally)?)?.as_bytes(),
            )?;
            note(format_args!(
                "wrote {}, which a browser opens; the run has {tally}",
                text::path(&self.output)
            ));
            return Ok(Exit::of(&timeline));
        }
        let file = BufWriter::with_capacity(1 << 18, output.handle()?);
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
