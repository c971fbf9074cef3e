use super::args::finished;
use super::prelink::end_of_prelink;
use super::{Exit, Out, progress};
use crate::comparison::{self, GUTTER};
use color_eyre::eyre::Result;
use q7dbg::analysis::{self, Mismatch};
use q7dbg::model::event::{Event, Phase};
use q7dbg::run::Input;
use q7dbg::search::Outcome;
use q7dbg::session::{self, OpenedFile, RunArgs, RunDepth};
use q7dbg::text::counted;
use q7dbg::timeline::Timeline;
use q7dbg::trace::Ending;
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
    /// Compare what two builds did: console, exit code, replies, windows and data objects
    #[arg(long, alias = "behavior")]
    behaviour: bool,
    /// For an image, list every wrong stretch instead of grouping them by their cause
    #[arg(long, conflicts_with = "behaviour")]
    all: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let a = session::read(&self.a)?;
        let b = session::read(&self.b)?;
        if let Some(image) = b.as_image(&self.b).filter(|_| !self.behaviour) {
            return images(
                &finished(self.run.subject_of(Some(a), RunDepth::Prelink)?)?,
                image,
                self.all,
                out,
            );
        }
        // The run options are for whichever of the two has none built in, and --blob for a host
        // library.
        let has = |wanted: fn(&OpenedFile) -> bool| wanted(&a) || wanted(&b);
        let has_blob = has(|one| !matches!(one, OpenedFile::Trace(_)));
        let has_library = has(|one| matches!(one, OpenedFile::HostLibrary(_)));
        let timeline = |contents: OpenedFile| {
            let mut run = if has_blob && matches!(contents, OpenedFile::Trace(_)) {
                RunArgs::default()
            } else {
                self.run.clone()
            };
            if has_library && !matches!(contents, OpenedFile::HostLibrary(_)) {
                (run.blob, run.boot) = (None, None);
            }
            finished(run.subject_of(Some(contents), RunDepth::Whole)?)
        };
        let (a, b) = (timeline(a)?, timeline(b)?);
        let has_unmade_edit = a.unmade_edits().chain(b.unmade_edits()).next().is_some();
        let verdict = (if self.behaviour { behaviour } else { runs })(&a, &b, out)?;
        Ok(verdict.max(Exit::failed_if(has_unmade_edit)))
    }
}

fn runs(a: &Timeline, b: &Timeline, out: &mut Out) -> Result<Exit> {
    let Some(divergence) = progress::reading("comparing", a, |a| analysis::first_divergence(a, b))?
    else {
        return same_runs(a, b, out);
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

fn behaviour(a: &Timeline, b: &Timeline, out: &mut Out) -> Result<Exit> {
    if let Some(cut) = [a, b]
        .into_iter()
        .find(|run| Outcome::of(run).unfinished > 0 || run.ending() != Ending::Complete)
    {
        writeln!(
            out,
            "there is no verdict: {} did not run to its end; q7dbg run says why",
            cut.recipe().title()
        )?;
        return Ok(if cut.ending() == Ending::Complete {
            Exit::NoVerdict
        } else {
            Exit::SubjectFailed
        });
    }
    if [a, b].iter().all(|run| run.phase(Phase::Boot).is_empty()) {
        writeln!(
            out,
            "there are no runs to compare: neither boots; q7dbg check says why"
        )?;
        return Ok(Exit::NoVerdict);
    }
    let (lines, differs) = comparison::behaviour([a, b])?;
    lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    Ok(Exit::failed_if(differs))
}

fn blob_bytes(run: &Timeline) -> Option<&[u8]> {
    run.recipe().blob.as_ref().map(|blob| &blob.bytes[..])
}

fn same_runs(a: &Timeline, b: &Timeline, out: &mut Out) -> Result<Exit> {
    let end = Outcome::end_of_prelink(a)?;
    if let Some(refusal @ Event::Status(_)) = end.as_deref()
        && blob_bytes(a) != blob_bytes(b)
    {
        let status = refusal.sentence(a.symbols());
        writeln!(
            out,
            "there are no runs to compare: the loader refuses both, with {status}"
        )?;
        return Ok(Exit::NoVerdict);
    }
    writeln!(
        out,
        "the runs are the same: {}",
        counted(a.count(), "event")
    )?;
    Ok(Exit::failed_if(
        [a, b].iter().any(|run| run.ending() == Ending::Truncated),
    ))
}

fn images(timeline: &Timeline, theirs: &Input, lists_all: bool, out: &mut Out) -> Result<Exit> {
    let end = end_of_prelink(timeline)?;
    let Event::Header(header) = &*end else {
        let name = timeline.recipe().subject();
        let status = end.sentence(timeline.symbols());
        writeln!(out, "{name} should have no image: {status}")?;
        return Ok(Exit::SubjectFailed);
    };
    let mut wrong = 0;
    let show = |out: &mut Out, indent: &str, mismatch: &Mismatch| -> Result<()> {
        let explanation = mismatch.explanation(timeline, header)?;
        Ok(writeln!(
            out,
            "{indent}{}\n{indent}        {explanation}",
            mismatch.heading()
        )?)
    };
    if lists_all {
        analysis::image_mismatches(timeline, header, &theirs.bytes, |mismatch| {
            wrong += u64::from(mismatch.length);
            show(out, "", &mismatch)
        })?;
    } else {
        for group in analysis::mismatch_groups(timeline, header, &theirs.bytes)? {
            wrong += group.bytes;
            group
                .headline
                .iter()
                .try_for_each(|headline| writeln!(out, "{headline}"))?;
            let indent = if group.headline.is_some() { "  " } else { "" };
            group
                .examples
                .iter()
                .try_for_each(|mismatch| show(out, indent, mismatch))?;
        }
    }
    match wrong {
        0 => writeln!(
            out,
            "the images are the same: {}",
            counted(header.image_size(), "byte")
        )?,
        _ => writeln!(out, "{} has {} wrong", theirs.name, counted(wrong, "byte"))?,
    }
    Ok(Exit::failed_if(wrong > 0))
}
