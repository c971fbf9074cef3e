//! The keys and commands that save the run.

use super::jobs::SAVING;
use super::prompt::PromptKind;
use super::request::Request;
use super::state::State;
use color_eyre::eyre::Result;
use q7dbg::session::{Save, free_name};
use q7dbg::text;
use std::path::Path;

pub fn start(save: Save) -> Request {
    Request::work(SAVING, |timeline| {
        Ok(Request::NoteSaved(save.run(timeline)?))
    })
}

/// Saves into the open trace if that changes nothing but its bookmarks, and else asks for a name.
pub fn save_or_ask(state: &mut State) -> Result<Request> {
    let obstacle = match state.session.save_in_place()? {
        Ok(save) => return Ok(start(save)),
        Err(obstacle) => obstacle,
    };
    let name = free_name(Path::new(""), state.debugger().timeline());
    state.ask(PromptKind::Save, &text::path(&name));
    let remark = obstacle.map(|why| format!("The open trace {why}, and stays as it is."));
    Ok(remark.map_or(Request::Nothing, Request::say))
}

/// Writes the bookmarks to `path` as a walkthrough.
pub fn write_lesson(state: &State, path: &Path, may_replace: bool) -> Result<Request> {
    let bookmarks = state.debugger().marks.bookmarks.clone();
    if bookmarks.is_empty() {
        color_eyre::eyre::bail!(
            "a lesson has a step for each bookmark, and there is none yet; add some with :bookmark NAME NOTE"
        );
    }
    let arguments = state
        .session
        .branch()
        .arguments_from(&path.with_file_name(""))?;
    let (output, path) = (
        state.session.create(path, may_replace, "lesson")?,
        path.to_owned(),
    );
    Ok(Request::work("Checking the lesson", move |timeline| {
        output.fill(
            super::tour::write::lesson(&timeline.whole()?, &bookmarks, &path, arguments)?
                .as_bytes(),
        )?;
        let (name, steps) = (
            text::path(&path),
            text::counted(bookmarks.len() as u64, "step"),
        );
        Ok(Request::say(format!(
            "Wrote {steps} to {name}; q7dbg tour {name} plays them, and --html FILE makes a web page."
        )))
    }))
}
