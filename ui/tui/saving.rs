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
