//! Plays a walkthrough in a session. Every other key goes on working, but for letters and digits
//! while a question waits for a typed answer.

use super::action::Action;
use super::keymap::Key;
use super::prompt::{Prompt, PromptKind};
use super::request::Request;
use super::state::State;
use super::tour::{Goal, LeftRun, QuizStage, Tour};
use color_eyre::eyre::{Result, eyre};
use crossterm::event::KeyCode;
use q7dbg::expr::View;
use q7dbg::model::Place;
use q7dbg::search::At;
use q7dbg::session::{BranchId, Debugger, Session};
use q7dbg::text;

/// Checks an answer. A number may be in decimal or hex, with or without its 0x, and may stand
/// beside a word, as in `core 5`.
fn is_right(typed: &str, answer: &str) -> bool {
    let Ok(number) = text::number::<u64>(answer) else {
        return typed.eq_ignore_ascii_case(answer);
    };
    let has_digit = |word: &&str| word.contains(|letter: char| letter.is_ascii_digit());
    let mut numbers = typed.split(' ').filter(has_digit);
    let typed = numbers
        .next()
        .filter(|_| numbers.next().is_none())
        .unwrap_or(typed);
    let spells_it = |spelling: &str| text::number::<u64>(spelling).is_ok_and(|own| own == number);
    spells_it(typed) || (answer.starts_with("0x") && spells_it(&format!("0x{typed}")))
}

fn session_at(tour: &Tour, position: usize) -> Result<Session> {
    let step = &tour.steps[position];
    let mut debugger = Debugger::new(tour.runs[step.run].clone());
    debugger.sources = tour.sources.clone();
    Ok(Session::new(
        debugger,
        tour.inputs.clone(),
        Some(At::Event(step.event)),
    )?)
}

pub fn start(tour: Tour) -> Result<State> {
    let mut state = State::from(session_at(&tour, 0)?);
    state.tour = Some(tour);
    enter_step(&mut state, 0).map(|()| state)
}

/// Goes to a step, and puts the view back as the step has it. Bookmarks and breakpoints stay with
/// their run, and the branches that the learner has made stay too.
pub fn enter_step(state: &mut State, position: usize) -> Result<()> {
    state.session.switch(BranchId::FIRST)?;
    let Some(tour) = &mut state.tour else {
        return Ok(());
    };
    let left = std::mem::replace(&mut tour.position, position).min(tour.steps.len() - 1);
    tour.stage = QuizStage::Telling;
    (tour.is_paused, tour.has_missed, tour.wants_keys) = (false, false, false);
    let Some(step) = tour.steps.get(position) else {
        state.moving(|_| {});
        return Ok(());
    };
    let mut fresh = State::from(session_at(tour, position)?);
    let marks = std::mem::take(&mut state.session.branch_mut().debugger.marks);
    tour.left_runs
        .insert(tour.steps[left].run, LeftRun { step: left, marks });
    if let Some(left) = tour.left_runs.remove(&step.run) {
        fresh.debugger_mut().marks = left.marks;
    }
    if let Some(Place::Bytes(span)) = step
        .highlights
        .iter()
        .find(|own| matches!(own, Place::Bytes(_)))
    {
        fresh.panes.hex.view = View::of(span.bank, fresh.debugger().core());
        fresh.panes.hex.cursor = span.region.base;
    }
    let mut old = std::mem::replace(state, fresh);
    std::mem::swap(old.session.branch_mut(), state.session.branch_mut());
    (state.session, state.tour, state.recall.typed) = (old.session, old.tour, old.recall.typed);
    Ok(())
}

pub fn conclude_question(state: &mut State, stage: QuizStage) {
    // A learner who has found a matching event stays on the one that they found.
    if let Some(question) = state.touring().and_then(Tour::question)
        && (stage == QuizStage::Shown || matches!(question.goal, Goal::Predict(_)))
    {
        state.jump(question.event);
    }
    state.tour.iter_mut().for_each(|tour| tour.stage = stage);
}

pub fn advance(state: &mut State) -> Result<()> {
    let (Some(tour), debugger) = (&mut state.tour, &state.session.branch().debugger) else {
        return Ok(());
    };
    let open = tour.question().filter(|_| tour.stage == QuizStage::Telling);
    let event = debugger.moment().ok().map(|moment| &moment.event);
    match open.map(|question| &question.goal) {
        None if tour.step().is_none() => match tour.successor() {
            Some(_)
                if let Some(work) = state
                    .unsaved_work()
                    .filter(|work| work.starts_with("bookmarks")) =>
            {
                color_eyre::eyre::bail!(
                    "Your {work} are not saved. Save the trace or delete them first."
                )
            }
            Some(next) => *state = start(Tour::load(next.name.as_ref())?)?,
            None => state.tour.iter_mut().for_each(|tour| tour.is_paused = true),
        },
        None => {
            let next = tour.position + 1;
            enter_step(state, next)?;
        }
        Some(Goal::Predict(_)) => state.ask(PromptKind::Answer, ""),
        Some(Goal::Find(wanted))
            if event.is_some_and(|own| {
                matches!(
                    q7dbg::timeline::match_at(debugger.timeline(), wanted, own.index),
                    Ok(Some(_))
                )
            }) =>
        {
            conclude_question(state, QuizStage::Right)
        }
        Some(_) if tour.has_missed && state.recall.action == Some(Action::Confirm) => {
            conclude_question(state, QuizStage::Shown)
        }
        Some(_) => {
            tour.has_missed = true;
            state.warn("Not this one. Keep looking, or press that key again to be shown.");
        }
    }
    Ok(())
}

/// Starts a typed answer with `key` if a question awaits one, and says whether it took the key.
pub fn begin_answer(state: &mut State, key: Key, action: Option<Action>) -> bool {
    let Some(answer) = state.touring().and_then(Tour::awaited_answer) else {
        return false;
    };
    match key.code {
        _ if action == Some(Action::Close) => {
            state
                .tour
                .iter_mut()
                .for_each(|tour| tour.wants_keys = true);
            state.say("Letters and digits are keys again, until the next step.");
        }
        KeyCode::Char(letter) if letter.is_alphanumeric() && key.modifiers.is_empty() => {
            let begins_it = answer
                .to_lowercase()
                .starts_with(letter.to_ascii_lowercase());
            // The ways out must work at every step.
            if matches!(action, Some(Action::Quit | Action::Tour)) && !begins_it {
                return false;
            }
            state.prompt = Some(Prompt::begun(PromptKind::Answer, &letter.to_string()));
        }
        _ => return false,
    }
    true
}

pub fn check_answer(state: &mut State, typed: &str) -> Request {
    match state
        .touring()
        .and_then(Tour::question)
        .map(|own| &own.goal)
    {
        _ if typed.is_empty() => conclude_question(state, QuizStage::Shown),
        Some(Goal::Predict(answer)) if is_right(typed, answer) => {
            conclude_question(state, QuizStage::Right)
        }
        _ => state.warn(format!(
            "It is not {typed}. Try again, or give an empty answer to be shown."
        )),
    }
    Request::Nothing
}

pub fn toggle(state: &mut State) -> Result<()> {
    let missing = || eyre!("No walkthrough is open. q7dbg tour lists them.");
    let tour = state.tour.as_mut().ok_or_else(missing)?;
    let (position, stage) = (tour.position, tour.stage);
    if !std::mem::replace(&mut tour.is_paused, true) {
        state.say("Explore as you like. The same key brings you back to the walkthrough.");
        return Ok(());
    }
    enter_step(state, position)?;
    if stage != QuizStage::Telling {
        conclude_question(state, stage);
    }
    Ok(())
}
