//! `:diff`, which compares the run with another run or with another loader's image.

use super::branches::comparison_width;
use super::lists;
use super::request::Request;
use super::state::State;
use color_eyre::Result;
use color_eyre::eyre::bail;
use q7dbg::address::Addr;
use q7dbg::analysis::{first_divergence, mismatch_groups};
use q7dbg::files::FileError;
use q7dbg::model::event::Event;
use q7dbg::model::{Bank, Place};
use q7dbg::run::Input;
use q7dbg::search::Outcome;
use q7dbg::session::{self, Subject};
use std::path::Path;

fn with_image(theirs: Input) -> Request {
    Request::work("Comparing", move |timeline| {
        let timeline = &lists::prelinked(timeline)?;
        let end = Outcome::end_of_prelink(timeline)?;
        let Some((index, Event::Header(header))) = end.as_ref().map(|end| (end.index, &**end))
        else {
            bail!("The loader refuses this library, so it should have no image.");
        };
        let groups = mismatch_groups(timeline, header, &theirs.bytes)?;
        let Some(first) = groups.first().and_then(|group| group.examples.first()) else {
            return Ok(Request::say("The images are the same."));
        };
        let last = header.image_size() - 1;
        Ok(Request::Several(vec![
            Request::Jump(index),
            Request::Select(Place::Bytes(
                Bank::Image.at(Addr(first.offset.min(last))).span(1),
            )),
            Request::Show(lists::image_differences(
                timeline,
                header,
                &theirs.name,
                &groups,
            )?),
            Request::CompareImage(theirs.bytes.into()),
        ]))
    })
}

pub fn with_file(state: &State, path: &Path) -> Result<Request> {
    // A misspelt name is refused at once, while the prompt is still there to mend it in.
    if session::sample_name(path).is_none() {
        path.metadata()
            .map_err(|cause| FileError::read(path, cause))?;
    }
    let (path, width) = (path.to_owned(), comparison_width(state));
    let is_recording = state.debugger().is_recording();
    Ok(Request::work("Comparing", move |timeline| {
        let contents = session::read(&path)?;
        if let Some(image) = contents.as_image(&path) {
            return Ok(with_image(image.clone()));
        }
        if is_recording {
            bail!("this run is still recording; compare once it has ended");
        }
        let other = Subject::like(timeline.recipe(), contents)?.into_timeline()?;
        let Some(divergence) = first_divergence(timeline, &other)? else {
            return Ok(Request::say("The runs are the same."));
        };
        let list = lists::side_by_side([timeline, &other], &divergence, width, Vec::new())?;
        Ok(Request::Several(vec![
            Request::Jump(divergence.index),
            Request::Show(list),
        ]))
    }))
}
