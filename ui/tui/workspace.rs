//! Routes each key, click and finished job of an open session to whatever deals with it.

use super::action::Action;
use super::content::ClickTarget;
use super::keymap::Key;
use super::lists::{self, Choice, ListKind, WHEEL_ROWS};
use super::notice::Notice;
use super::prompt::Typing;
use super::request::{Request, Work};
use super::settings::Settings;
use super::state::State;
use super::{actions, branches, commands, completion, guide, navigation};
use color_eyre::eyre::Result;
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use q7dbg::session::{BranchId, Motion, keep_bookmarks};
use q7dbg::timeline::Direction::{Backward, Forward};
use ratatui::layout::Position;
use std::time::Duration;

use super::matches::Matches;
use super::state::Sought;
use q7dbg::search::Query;

const POLL: Duration = Duration::from_millis(10);
const RECORDING_REFRESH: Duration = Duration::from_millis(100);

/// Does what was asked. An error is shown, and the session goes on.
pub fn conclude(state: &mut State, request: Result<Request>) {
    if let Err(error) = request.and_then(|request| fulfil(state, request)) {
        state.player.stop();
        state.notice = Some(Notice::error(error));
    }
}

fn spawn(state: &mut State, label: Option<&'static str>, work: Work) -> Result<Request> {
    let timeline = state.session.branch().debugger.timeline();
    state
        .jobs
        .spawn(label, timeline, work)
        .unwrap_or(Ok(Request::Nothing))
}

fn fulfil(state: &mut State, request: Request) -> Result<()> {
    let mut next = Request::Nothing;
    match request {
        Request::Nothing => return Ok(()),
        Request::Several(all) => all.into_iter().try_for_each(|one| fulfil(state, one))?,
        Request::Perform(action) => next = actions::perform(state, action)?,
        Request::Choose(choice) => next = navigation::choose(state, choice)?,
        Request::Seek(index) => state.moving(|debugger| debugger.seek(index)),
        Request::Jump(index) => state.jump(index),
        Request::Move(motion) => next = navigation::search(state.debugger(), motion, None),
        Request::MoveOr(motion, words) => {
            next = navigation::search(state.debugger(), motion, Some(words))
        }
        Request::Arrive(arrival, otherwise) => navigation::arrive(state, &arrival, otherwise),
        Request::GoToWrite(direction) => next = navigation::go_to_write(state, direction)?,
        Request::Select(place) => state.select(place),
        Request::Focus(pane) => state.arrangement.focus = pane,
        Request::PickFrame(number) => {
            state.debugger_mut().pick_frame(number)?;
            state.panes.source = Default::default();
        }
        Request::Undisplay(gone) => state
            .debugger_mut()
            .marks
            .displays
            .retain(|own| *own != gone),
        Request::Show(list) => state.list = Some(list),
        Request::ShowWhy(title, chain) => {
            state.list = Some(lists::why(&title, &chain));
            state.recall.why = Some((title, chain));
        }
        Request::Ask(kind) => state.ask(kind, ""),
        Request::Tell(notice) => state.notice = Some(notice),
        Request::Work(label, work) => next = spawn(state, Some(label), work)?,
        Request::NoteSaved(saved) => {
            state.say(&saved.report);
            state.session.branch_mut().note_saved(saved);
        }
        Request::NoteMatches(matches) => state.bar.take_matches(matches),
        Request::CompareImage(bytes) => state.panes.hex.theirs = Some(bytes),
        Request::NoteScript => state.session.branch_mut().has_script = true,
        Request::Edit(option, typed) => branches::edit(state, option, &typed)?,
        Request::Mark(marked) => state.bar.show(marked),
    }
    fulfil(state, next)
}

pub fn key(state: &mut State, key: Key, settings: &mut Settings) {
    let action = settings.keymap.action(key);
    state.notice = None;
    state.recall.is_warned &= action == Some(Action::Quit) && state.list.is_none();
    if state.prompt.is_some() {
        return edit_prompt(state, key, settings);
    }
    let is_taken = match &mut state.list {
        Some(list) => list.type_key(key),
        None => guide::begin_answer(state, key, action),
    };
    if let Some(action) = action.filter(|_| !is_taken) {
        let request = match state.list {
            Some(_) => perform_in_list(state, action, settings),
            None => actions::press(state, action, Some(key), settings),
        };
        conclude(state, request);
        state.recall.action = Some(action);
    }
}

fn edit_prompt(state: &mut State, key: Key, settings: &mut Settings) {
    let Some(mut prompt) = state.prompt.take() else {
        return;
    };
    let (kind, debugger) = (prompt.kind, &state.session.branch().debugger);
    let history = state.recall.typed.entry(kind).or_default();
    match prompt.key(key, history, |typed| {
        completion::words(debugger, kind, typed)
    }) {
        Typing::Cancelled => return,
        Typing::Submitted(line) => match commands::submit(state, kind, &line, settings) {
            Ok(request) => return conclude(state, Ok(request)),
            Err(error) => prompt.refuse(error),
        },
        Typing::GoesOn => {}
    }
    state.prompt = Some(prompt);
}

/// Takes pasted text. Outside a prompt it is dropped, so that its letters do not act as keys.
pub fn paste(state: &mut State, pasted: &str) {
    let one_line = Vec::from_iter(pasted.split_whitespace()).join(" ");
    match (&mut state.prompt, &mut state.list) {
        (Some(prompt), _) => prompt.insert(&one_line),
        (None, Some(list)) => _ = list.paste(&one_line),
        _ => state.say("A paste is text, so it needs a prompt: open one first, such as : or /."),
    }
}

fn perform_in_list(state: &mut State, action: Action, settings: &mut Settings) -> Result<Request> {
    let Some(list) = &mut state.list else {
        return Ok(Request::Nothing);
    };
    let (marks, row) = (
        &mut state.session.branch_mut().debugger.marks,
        list.selected(),
    );
    let branch = if let Some(Choice::Branch(id)) = list.choice() {
        id
    } else {
        BranchId::FIRST
    };
    match (action, list.subject) {
        (Action::Close | Action::Quit | Action::Help, _) => state.list = None,
        (Action::Theme, _) => settings.next_theme()?,
        (Action::Compare, ListKind::Branches) => {
            // With the current branch selected, the user means the one that came before it.
            let others = state
                .session
                .branches()
                .map(|(id, _)| id)
                .filter(|&id| id < branch && branch == state.session.current());
            return branches::compare(state, others.last().unwrap_or(branch));
        }
        (Action::Save | Action::CopyCommand, ListKind::Branches) => {
            branches::switch(state, branch)?;
            (state.list, state.notice) = (None, None);
            return Ok(Request::Perform(action));
        }
        (Action::Delete, ListKind::Breakpoints)
            if let Some(&id) = marks.breakpoints.keys().nth(row) =>
        {
            marks.breakpoints.remove(&id);
            *list = lists::breakpoints(marks).selecting(row);
        }
        (Action::Delete, ListKind::Branches) => {
            branches::delete(state, branch)?;
            state.list = Some(lists::branches(&state.session).selecting(row));
        }
        (Action::Delete, ListKind::Bookmarks) if row < marks.bookmarks.len() => {
            marks.bookmarks.remove(row);
            *list = lists::bookmarks(&marks.bookmarks).selecting(row);
        }
        _ => match list.perform(action) {
            Some(Choice::Action(chosen)) => {
                state.list = None;
                return actions::press(state, chosen, None, settings);
            }
            choice => return Ok(choice.map_or(Request::Nothing, Request::Choose)),
        },
    }
    Ok(Request::Nothing)
}

pub fn mouse(state: &mut State, mouse: MouseEvent) {
    if state.prompt.is_some() || state.jobs.awaited().is_some() {
        return;
    }
    (state.notice, state.recall.action) = (None, None);
    let request = match &mut state.list {
        Some(list) => Ok(list.mouse(mouse).map_or(Request::Nothing, Request::Choose)),
        None => point(state, mouse.kind, Position::new(mouse.column, mouse.row)),
    };
    conclude(state, request);
}

fn point(state: &mut State, kind: MouseEventKind, at: Position) -> Result<Request> {
    let slot = state
        .arrangement
        .slot_at(at)
        .map(|slot| (slot.shown, slot.target_at(at)));
    if kind == MouseEventKind::Down(MouseButton::Left) {
        state.player.stop();
        state.bar.is_dragged = state.bar.area.contains(at);
    }
    let on_bar = Some(state.bar.event_at(at.x)).filter(|_| state.bar.is_dragged);
    Ok(match (kind, slot) {
        (MouseEventKind::Drag(MouseButton::Left), _) => {
            on_bar.map_or(Request::Nothing, Request::Seek)
        }
        (MouseEventKind::Down(MouseButton::Left), None) => {
            on_bar.map_or(Request::Nothing, Request::Jump)
        }
        (MouseEventKind::Down(MouseButton::Left), Some((pane, target))) => {
            state.arrangement.focus = pane;
            match target {
                Some(ClickTarget::Tab(tab)) => return Ok(Request::Focus(tab)),
                Some(ClickTarget::Event(index)) => return Ok(Request::Seek(index)),
                Some(target) => state.panes.get_mut(pane).click(target),
                None => {}
            }
            Request::Nothing
        }
        (MouseEventKind::ScrollUp, Some((pane, _))) => actions::scroll(state, pane, -WHEEL_ROWS)?,
        (MouseEventKind::ScrollDown, Some((pane, _))) => actions::scroll(state, pane, WHEEL_ROWS)?,
        (MouseEventKind::ScrollUp, None) => Request::Move(Motion::Step(Backward)),
        (MouseEventKind::ScrollDown, None) => Request::Move(Motion::Step(Forward)),
        _ => Request::Nothing,
    })
}

/// How soon [`tick`] will have something to do.
pub fn next_tick(state: &State) -> Option<Duration> {
    let waits = [
        (!state.jobs.is_empty()).then_some(POLL),
        state
            .list
            .as_ref()
            .is_some_and(|list| list.is_searching())
            .then_some(Duration::ZERO),
        state.debugger().is_behind().then_some(RECORDING_REFRESH),
        state
            .player
            .next_step()
            .filter(|_| state.jobs.awaited().is_none()),
    ];
    waits.into_iter().flatten().min()
}

pub fn tick(state: &mut State) {
    state.list.iter_mut().for_each(|list| list.search_on());
    for outcome in state.jobs.take_finished() {
        conclude(state, outcome);
    }
    if state.debugger().is_behind() {
        let before = state.debugger().cursor();
        if let Err(error) = state.debugger_mut().catch_up() {
            state.notice = Some(Notice::error(error));
        }
        if state.debugger().cursor() != before {
            state.moving(|_| {});
        }
    }
    if state.jobs.awaited().is_none()
        && let Some(motion) = state.player.due_motion()
    {
        conclude(state, Ok(Request::Move(motion)));
    }
}

/// Finds the timeline's marks again, in the background, if its last drawing has outdated them.
pub fn refresh_marks(state: &mut State) {
    let debugger = &state.session.branch().debugger;
    let searched = state
        .recall
        .search
        .as_ref()
        .filter(|_| state.bar.shows_search);
    let sought = if let Some(Sought::Events(query)) = searched {
        Some(query)
    } else {
        debugger.filter.as_ref()
    };
    if state.bar.seek(sought) {
        state.jobs.cancel_background();
        // The copy has its own count of the events at which a condition had no value.
        if let Some(Ok(query)) =
            sought.map(|query| Query::parse(&query.to_string(), debugger.timeline()))
        {
            let counted = spawn(
                state,
                None,
                Box::new(|timeline| Ok(Request::NoteMatches(Matches::count(query, timeline)?))),
            );
            conclude(state, counted);
        }
    } else if !state.jobs.has(None)
        && let Some(find) = state.bar.outdated_marks(debugger)
    {
        let marked = spawn(
            state,
            None,
            Box::new(|timeline| Ok(Request::Mark(find(timeline)?))),
        );
        conclude(state, marked);
    }
}

/// Ends a session whose user has not been asked. It lets a save finish, keeps what is still unsaved,
/// and gives a sentence about each such run.
pub fn rescue(mut state: State) -> Vec<String> {
    for outcome in std::mem::take(&mut state.jobs).finish_saves() {
        conclude(&mut state, outcome);
    }
    let left = state.tour.iter().flat_map(|tour| tour.unsaved_runs());
    let kept = left.map(|(timeline, left)| keep_bookmarks(timeline, &left.marks));
    state.session.rescue().into_iter().chain(kept).collect()
}
