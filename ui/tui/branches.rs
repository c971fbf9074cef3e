//! The keys and commands that start, list and compare branches.

use super::lists;
use super::prompt::{Prompt, PromptKind};
use super::request::Request;
use super::state::State;
use crate::comparison;
use color_eyre::eyre::{Result, bail, eyre};
use q7dbg::analysis::first_divergence;
use q7dbg::model::event::{Event, StopReason};
use q7dbg::model::{Cell, Place};
use q7dbg::recipe::EditOption;
use q7dbg::session::{BranchId, Debugger};

pub fn switch(state: &mut State, id: BranchId) -> Result<()> {
    state.session.switch(id)?;
    state.show_branch(format!("This is branch {id}."));
    Ok(())
}

pub fn edit(state: &mut State, option: EditOption, typed: &str) -> Result<()> {
    let report = state.session.edit(option, typed)?;
    state.show_branch(report);
    Ok(())
}

pub fn delete(state: &mut State, id: BranchId) -> Result<()> {
    state.session.delete(id)?;
    state.show_branch(format!(
        "Branch {id} is deleted. This is branch {}.",
        state.session.current()
    ));
    Ok(())
}

/// Does what follows `:branch`.
pub fn command(state: &mut State, argument: &str) -> Result<()> {
    let (word, rest) = argument
        .split_once(' ')
        .map_or((argument, ""), |(word, rest)| (word, rest.trim()));
    match (&*word.to_ascii_lowercase(), rest) {
        ("delete", "") => delete(state, state.session.current()),
        ("delete", _) => delete(state, state.session.named(rest)?),
        ("name", "") => bail!("give the name too, as in :branch name heartbeat"),
        ("name", _) => {
            state.session.name_branch(rest)?;
            state.say(format!(
                "Branch {} is now called {}.",
                state.session.current(),
                state.session.branch().name
            ));
            Ok(())
        }
        _ => switch(state, state.session.named(argument)?),
    }
}

/// Writes a file to memory if `argument` gives it a place, and else plays it as a host script.
pub fn load(state: &mut State, argument: &str) -> Result<()> {
    let path = super::command::path_of(argument);
    if argument.contains('@') && !path.is_file() {
        return edit(state, EditOption::Load, &path.to_string_lossy());
    }
    let report = state
        .session
        .play(&path)
        .map_err(|error| eyre!("{error}\nWithout @PLACE, :load plays a host script."))?;
    state.show_branch(report);
    Ok(())
}

pub fn undo(state: &mut State) -> Result<()> {
    let report = state.session.undo()?;
    state.show_branch(report);
    Ok(())
}

pub fn write_script(state: &State, path: &std::path::Path, may_replace: bool) -> Result<Request> {
    let file = state.session.script_as(path, may_replace)?;
    Ok(Request::work("Checking the script", |timeline| {
        Ok(Request::Several(vec![
            Request::say(file.write(timeline)?),
            Request::NoteScript,
        ]))
    }))
}

/// Says what the remedy key does at a stop that is no failure.
pub fn way_on(debugger: &Debugger) -> Option<&'static str> {
    match *debugger.moment().ok()?.event {
        Event::Stop(stop) if stop.reason == StopReason::StepLimit => Some("run further"),
        _ if debugger.uart.is_some() => None,
        _ => debugger.awaited().first().map(|_| "give the value"),
    }
}

pub fn apply_remedy(state: &mut State) -> Result<()> {
    let (debugger, remedy) = (state.debugger(), state.remedy());
    let can_go_on = matches!(
        debugger.last_stop(),
        Some(StopReason::Polling | StopReason::StepLimit)
    );
    if can_go_on && way_on(debugger).is_none() && remedy.is_none() {
        state.jump(debugger.timeline().last());
    }
    if let Some(first) = state
        .debugger()
        .awaited()
        .first()
        .filter(|_| way_on(state.debugger()).is_some())
    {
        let typed = format!("{}=", state.debugger().word_for(Place::Bytes(first.bytes))?);
        state.prompt = Some(Prompt::begun(PromptKind::Set, &typed));
    } else if way_on(state.debugger()).is_some() {
        let report = state.session.run_further()?;
        state.show_branch(report);
    } else {
        let remedy = remedy.ok_or_else(|| eyre!("No other option is known to help this run."))?;
        if let Some(work) = state.unsaved_work() {
            bail!(
                "Your {work} belong to this run and are not saved. Save the trace or delete them first."
            );
        }
        let old = std::mem::replace(state, state.session.remedied(remedy)?.into());
        state.recall.typed = old.recall.typed;
    }
    Ok(())
}

/// Opens the prompt with the selection and its present value.
pub fn ask_for_edit(state: &mut State) -> Result<()> {
    let (debugger, pane) = (state.debugger(), state.panes.get(state.focused()));
    let moment = debugger.moment()?;
    let entry = moment
        .relocation
        .first()
        .filter(|_| pane.selection(debugger).is_none());
    let typed = match (pane.expression(debugger), entry.map(|event| &**event)) {
        (Some(expression), _) => format!("{expression}="),
        (_, Some(Event::Reloc(rela))) => format!("reloc:{}.addend={:#x}", rela.number, rela.addend),
        _ => {
            let place = state.selected()?;
            let value = match place {
                Place::Register(core, register) => moment.after.core(core).get(register),
                Place::Bytes(span) => {
                    let word = span.start().span(span.region.size.min(4));
                    let cells = debugger.timeline().read(debugger.cursor() + 1, word)?;
                    q7dbg::isa::word_of(&Cell::values(&cells))
                }
            };
            format!("{}={value:#x}", debugger.word_for(place)?)
        }
    };
    state.prompt = Some(Prompt::begun(PromptKind::Set, &typed));
    Ok(())
}

/// The width inside a list's frame.
pub fn comparison_width(state: &State) -> usize {
    usize::from(state.bar.area.width.min(lists::WIDTH)).saturating_sub(4)
}

pub fn compare(state: &State, id: BranchId) -> Result<Request> {
    let other = state.session.find(id)?.debugger.timeline().clone();
    let (ours, width) = (state.session.current(), comparison_width(state));
    if id == ours {
        bail!("this is branch {id}; choose another");
    }
    Ok(Request::work("Comparing", move |timeline| {
        let runs = [&timeline.whole()?, &other.whole()?];
        let Some(divergence) = first_divergence(runs[0], runs[1])? else {
            return Ok(Request::say("The branches have the same events."));
        };
        let mut lead = comparison::behaviour(runs)?.0;
        lead.iter_mut()
            .take(1)
            .for_each(|first| *first = format!("Branch {ours} beside branch {id}: {first}"));
        lists::side_by_side(runs, &divergence, width, lead).map(Request::Show)
    }))
}

pub fn reload(state: &mut State) -> Result<Request> {
    let reloaded = state.session.reload()?;
    state.show_branch(reloaded.report.clone());
    let go = |motion| Request::MoveOr(motion, "The new run never gets to that place.");
    Ok(Request::work("Finding the place", move |_| {
        Ok(reloaded.way_back()?.map_or(Request::Nothing, go))
    }))
}
