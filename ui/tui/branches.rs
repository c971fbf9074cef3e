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

/// Says what the remedy key does at a stop that is no failure.
pub fn way_on(debugger: &Debugger) -> Option<&'static str> {
    match *debugger.moment().ok()?.event {
        Event::Stop(stop) if stop.reason == StopReason::StepLimit => Some("run further"),
        _ => debugger.awaited().map(|_| "give the value"),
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
    if let Some(place) = state.debugger().awaited() {
        let typed = format!("{}=", state.debugger().word_for(place)?);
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
        let mut lead = vec![format!("Branch {ours} comes first, and then branch {id}.")];
        lead.extend(comparison::behaviour(runs)?.0);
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
