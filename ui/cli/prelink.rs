use super::args::{FileArgs, finished};
use super::{Exit, report};
use crate::streams::note;
use color_eyre::eyre::{Result, bail};
use q7dbg::model::Cell;
use q7dbg::model::event::Phase;
use q7dbg::search::{self, Outcome};
use q7dbg::session::RunDepth;
use q7dbg::text;
use q7dbg::timeline::{EventRef, Timeline};
use q7dbg::trace::TraceError;
use std::path::PathBuf;

/// Write a blob's UCPL image
#[derive(clap::Args)]
#[command(
    mut_arg("file", |file| file.required(true)),
    after_help = "Examples:\n  q7dbg prelink sample:pool -o pool.ucpl"
)]
pub struct Args {
    /// Where the image goes
    #[arg(short, long, value_name = "IMAGE", value_parser = super::args::output_path())]
    output: PathBuf,
    /// Write it even after an error finding
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    subject: FileArgs,
}

/// The header or the status with which the prelink ended.
pub fn end_of_prelink(timeline: &Timeline) -> Result<EventRef> {
    let file = timeline.store().name();
    if !timeline.recipe().has_prelink() {
        bail!("{file} is a run of firmware alone, with no blob to prelink; give a blob");
    }
    Ok(
        Outcome::end_of_prelink(timeline)?.ok_or(TraceError::DamagedContainer {
            file,
            part: "it ends before its prelink does",
        })?,
    )
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let subject = self.subject.subject(RunDepth::Prelink)?;
        let output = self.subject.output(&self.output, &subject);
        let timeline = finished(subject)?;
        end_of_prelink(&timeline)?;
        if timeline.recipe().libraries().count() > 1 {
            bail!(
                "{} has several libraries; extract them with q7dbg blobs, and give one",
                timeline.recipe().subject()
            );
        }
        let events = timeline.phase(Phase::Prelink);
        let name = timeline.recipe().subject();
        report::problems(&timeline, events)?.iter().for_each(note);
        let failed = Outcome::among(&timeline, events).failures > 0;
        match search::image(&timeline)? {
            None => note(format_args!(
                "{name}: the loader refuses it, so there is no image"
            )),
            Some(_) if failed && !self.force => note(format_args!(
                "{name}: the image would be broken and was not written; --force writes it"
            )),
            Some(image) => {
                output?.fill(&Cell::values(&image))?;
                note(format_args!(
                    "wrote {}, {}",
                    text::path(&self.output),
                    text::counted(image.len() as u64, "byte")
                ));
                timeline
                    .target()
                    .image_remark()
                    .iter()
                    .for_each(|remark| note(format_args!("q7dbg: {remark}")));
            }
        }
        Ok(Exit::failed_if(failed))
    }
}
