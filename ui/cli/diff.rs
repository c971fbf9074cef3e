use super::args::finished;
use super::prelink::end_of_prelink;
use super::{Exit, Out, progress};
use crate::comparison::{self, GUTTER};
use crate::subject::{self, Contents, Reach, RunArgs};
use color_eyre::eyre::Result;
use q7dbg::model::event::{Event, Header};
use q7dbg::query;
use q7dbg::run::Input;
use q7dbg::text::counted;
use q7dbg::timeline::Timeline;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;

/// Find the first event where two runs part, or explain each wrong byte of an image
#[derive(clap::Args)]
#[command(after_help = "Examples:
  q7dbg diff sample:pool pool.q7t
  q7dbg diff sample:pool pool.ucpl        check the image that your own loader made")]
pub struct Args {
    /// A blob, a trace or a host library
    a: PathBuf,
    /// Another, or a UCPL image
    b: PathBuf,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let a = subject::read(&self.a)?;
        let b = subject::read(&self.b)?;
        let is_named_image = self
            .b
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("ucpl"));
        if let Contents::Other(image) = &b
            && (image.bytes.starts_with(&Header::MAGIC[..4]) || is_named_image)
        {
            return images(
                &finished(self.run.subject_of(Some(a), Reach::Prelink)?)?,
                image,
                out,
            );
        }
        // The run options are for whichever of the two has none built in, and --blob for a host
        // library.
        let has = |wanted: fn(&Contents) -> bool| wanted(&a) || wanted(&b);
        let has_blob = has(|one| !matches!(one, Contents::Trace(_)));
        let has_library = has(|one| matches!(one, Contents::HostLibrary(_)));
        let timeline = |contents: Contents| {
            let mut run = if has_blob && matches!(contents, Contents::Trace(_)) {
                RunArgs::default()
            } else {
                self.run.clone()
            };
            run.blob = run
                .blob
                .filter(|_| !has_library || matches!(contents, Contents::HostLibrary(_)));
            finished(run.subject_of(Some(contents), Reach::Whole)?)
        };
        runs(&timeline(a)?, &timeline(b)?, out)
    }
}

fn runs(a: &Timeline, b: &Timeline, out: &mut Out) -> Result<Exit> {
    let Some(divergence) = progress::reading("comparing", a, |a| query::first_divergence(a, b))?
    else {
        writeln!(
            out,
            "the runs are the same: {}",
            counted(a.count(), "event")
        )?;
        return Ok(Exit::Fine);
    };
    writeln!(out, "the runs part at event {}", divergence.index)?;
    if let [Some(ours), Some(theirs)] = &divergence.events {
        comparison::particulars(ours, theirs)
            .iter()
            .try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    writeln!(out)?;
    let columns = std::io::stdout()
        .is_terminal()
        .then(crossterm::terminal::size)
        .and_then(Result::ok)
        .map(|(columns, _)| columns);
    for pair in comparison::side_by_side([a, b], &divergence, columns.unwrap_or(160).into())? {
        let mark = if pair.index == Some(divergence.index) {
            "> "
        } else {
            ""
        };
        let mut label = pair
            .index
            .map_or(String::new(), |index| format!("{mark}{index} "));
        pair.lines
            .iter()
            .try_for_each(|line| writeln!(out, "{:>GUTTER$}{line}", std::mem::take(&mut label)))?;
    }
    Ok(Exit::SubjectFailed)
}

fn images(timeline: &Timeline, theirs: &Input, out: &mut Out) -> Result<Exit> {
    let end = end_of_prelink(timeline)?;
    let (Event::Header(header), Some(ours)) = (&*end, query::image(timeline)?) else {
        writeln!(
            out,
            "{} should have no image: {}",
            timeline.recipe().subject(),
            end.sentence(timeline.symbols())
        )?;
        return Ok(Exit::SubjectFailed);
    };
    let mismatches = query::image_mismatches(timeline, header, &ours, &theirs.bytes)?;
    for mismatch in &mismatches {
        let [ours, theirs] = mismatch.bytes();
        writeln!(
            out,
            "{:#06x}: expected {ours}, found {theirs}\n        {}",
            mismatch.offset,
            mismatch.explanation(timeline, header)
        )?;
    }
    match mismatches
        .iter()
        .map(|mismatch| mismatch.ours.len().max(mismatch.theirs.len()) as u64)
        .sum::<u64>()
    {
        0 => writeln!(
            out,
            "the images are the same: {}",
            counted(ours.len() as u64, "byte")
        )?,
        bytes => writeln!(out, "{} has {} wrong", theirs.name, counted(bytes, "byte"))?,
    }
    Ok(Exit::failed_if(!mismatches.is_empty()))
}
