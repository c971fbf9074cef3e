//! What each action does in a session.

use super::action::Action;
use super::content::PaneId;
use super::keymap::Key;
use super::notice::Notice;
use super::panes::Keypress;
use super::prompt::PromptKind;
use super::request::Request;
use super::settings::Settings;
use super::state::State;
use super::{branches, guide, lists, navigation, saving};
use color_eyre::eyre::{Result, eyre};
use q7dbg::model::event::{Event, Finding};
use q7dbg::session::{Motion, Stride};
use q7dbg::timeline::Direction::{self, Backward, Forward};

/// The panes whose keys work wherever the focus is.
const ALWAYS_LISTENING: [PaneId; 3] = [PaneId::Events, PaneId::Hex, PaneId::Listing];

/// Deals with the actions that need the key or the settings, and offers the others to the panes.
pub fn press(
    state: &mut State,
    action: Action,
    key: Option<Key>,
    settings: &mut Settings,
) -> Result<Request> {
    use Action::*;
    let only_changes_the_view =
        matches!(action, ZoomIn | ZoomOut | NextPane | PreviousPane | Theme);
    let was_playing = !only_changes_the_view && state.player.stop();
    match action {
        Play | PlayBack | Close if was_playing => {}
        PickCore => {
            let number = settings
                .keymap
                .keys(action)
                .position(|own| Some(own) == key);
            state.pick_core(number.unwrap_or(0))?;
        }
        Theme => {
            settings.next_theme()?;
            state.say(format!("Theme: {}", settings.theme.name));
        }
        Help => {
            state.list = Some(lists::help(
                &settings.keymap,
                state.focused(),
                super::bars::usual_hints(state),
            ))
        }
        Quit => quit(state, settings),
        Confirm if state.touring().is_some() => guide::advance(state)?,
        TourBack if let Some(tour) = state.touring() => {
            guide::enter_step(state, tour.position.saturating_sub(1))?
        }
        _ => {
            let (focused, debugger) = (state.focused(), &state.session.branch().debugger);
            for pane in [focused].into_iter().chain(ALWAYS_LISTENING) {
                let is_focused = pane == focused;
                let pane = state.panes.get_mut(pane);
                if let Some(request) = pane.perform(Keypress { action, is_focused }, debugger)? {
                    return Ok(request);
                }
            }
            return perform(state, action);
        }
    }
    Ok(Request::Nothing)
}

/// Deals with an action that no pane has taken.
pub fn perform(state: &mut State, action: Action) -> Result<Request> {
    use Action::*;
    let (focused, debugger) = (state.focused(), state.debugger());
    let (pane, timeline) = (state.panes.get(focused), debugger.timeline());
    let page = state.arrangement.page_of(focused);
    let go = Request::Move;
    Ok(match action {
        Line | LineBack | LineOver | LineOverBack if !timeline.symbols().program().has_dwarf() => {
            let words = "No file has DWARF, so there are no source lines; build with -g.";
            Request::Tell(Notice::warning(words))
        }
        Step => go(Motion::Step(Forward)),
        StepBack => go(Motion::Step(Backward)),
        NextPhase => go(Motion::Phase(Forward)),
        PreviousPhase => go(Motion::Phase(Backward)),
        Instruction => go(Motion::Stride(Stride::Instruction, Forward)),
        InstructionBack => go(Motion::Stride(Stride::Instruction, Backward)),
        Over => go(Motion::Stride(Stride::Over, Forward)),
        OverBack => go(Motion::Stride(Stride::Over, Backward)),
        Out => go(Motion::Line(Stride::Out, Forward)),
        OutBack => go(Motion::Line(Stride::Out, Backward)),
        Line => go(Motion::Line(Stride::Instruction, Forward)),
        LineBack => go(Motion::Line(Stride::Instruction, Backward)),
        LineOver => go(Motion::Line(Stride::Over, Forward)),
        LineOverBack => go(Motion::Line(Stride::Over, Backward)),
        Continue => go(Motion::Continue(Forward)),
        ContinueBack => go(Motion::Continue(Backward)),
        First => Request::Jump(timeline.edge(Backward)),
        Last => Request::Jump(timeline.edge(Forward)),
        NextPoison => navigation::next_poison(state),
        PreviousWrite => Request::GoToWrite(Backward),
        NextWrite => Request::GoToWrite(Forward),
        NextMatch => navigation::repeat_search(state, Forward)?,
        PreviousMatch => navigation::repeat_search(state, Backward)?,
        Why if let Some(expression) = pane.expression(debugger) => {
            let context = debugger.source_context()?;
            Request::why(
                &expression,
                context.question(&context.value_of(&expression)?)?,
            )
        }
        Why => match state.selected() {
            Ok(place) => Request::why(&debugger.name_of(place), debugger.question_about(place)?),
            // What is left to wonder about is how the core came to this instruction.
            Err(_) if matches!(*debugger.moment()?.event, Event::Fault(_)) => {
                let (name, question) = debugger.question("pc", Default::default())?;
                Request::why(&name, question)
            }
            Err(_) if debugger.moment()?.event.is_failure() => {
                Request::Show(lists::event_explanation(debugger))
            }
            Err(error) => return Err(error),
        },
        LastWhy => {
            let last = state.recall.why.as_ref();
            let (title, chain) = last.ok_or_else(|| eyre!("You have not asked why yet."))?;
            Request::Show(lists::why(title, chain).selecting_event(debugger.cursor()))
        }
        Explain => {
            let own = pane.explanation(debugger);
            Request::Show(own.unwrap_or_else(|| lists::event_explanation(debugger)))
        }
        Findings => Request::work("Collecting findings", |timeline| {
            lists::findings(timeline).map(Request::Show)
        }),
        OtherAccess => match debugger.moment()?.error {
            Some((_, Finding::DataRace(race))) if race.later.event == debugger.cursor() => {
                Request::Jump(race.earlier.event)
            }
            Some((later, Finding::DataRace(_))) => Request::Jump(later),
            _ => Request::Tell(Notice::warning(
                "This event is no access of a race. The list of findings has those.",
            )),
        },
        ElfView => Request::Show(lists::elf_view(timeline)?),
        Breakpoints => Request::Show(lists::breakpoints(&debugger.marks)),
        Bookmarks => Request::Show(lists::bookmarks(&debugger.marks.bookmarks)),
        Branches | Compare => {
            state.session.catch_up_others();
            Request::Show(lists::branches(&state.session))
        }
        Print => Request::Ask(PromptKind::Print),
        Display => Request::Ask(PromptKind::Display),
        GoTo => Request::Ask(PromptKind::GoTo),
        Search => Request::Ask(PromptKind::Search),
        Bookmark => Request::Ask(PromptKind::Bookmark),
        Command => Request::Ask(PromptKind::Command),
        Reload => branches::reload(state)?,
        Save => saving::save_or_ask(state)?,
        NextPane => Request::Focus(state.layout().neighbour(Forward)),
        PreviousPane => Request::Focus(state.layout().neighbour(Backward)),
        Up => scroll(state, focused, -1)?,
        Down => scroll(state, focused, 1)?,
        PageUp => scroll(state, focused, -page)?,
        PageDown => scroll(state, focused, page)?,
        HalfPageUp => scroll(state, focused, -page / 2)?,
        HalfPageDown => scroll(state, focused, page / 2)?,
        _ => change(state, action).map(|()| Request::Nothing)?,
    })
}

/// Deals with the actions that leave nothing more to do.
fn change(state: &mut State, action: Action) -> Result<()> {
    use Action::*;
    match action {
        Play => state.player.start(Forward),
        PlayBack => state.player.start(Backward),
        JumpBack | JumpForward => {
            let direction = if action == JumpBack {
                Backward
            } else {
                Forward
            };
            if !state.moving(|debugger| debugger.retrace(direction)) {
                state.say("There are no more jumps that way.");
            }
        }
        ZoomIn | ZoomOut => state
            .bar
            .zoom(action == ZoomIn, state.debugger().timeline().count()),
        Edit => branches::ask_for_edit(state)?,
        Remedy => branches::apply_remedy(state)?,
        CopyCommand => {
            let line = state.session.branch().command_line()?;
            state.say(format!("Copied, if the terminal allows it: {line}"));
            state.clipboard = Some(line);
        }
        Filter => {
            let current = state.debugger().filter.as_ref().map(ToString::to_string);
            state.ask(PromptKind::Filter, &current.unwrap_or_default());
        }
        Break => state.ask(
            PromptKind::Break,
            &suggested_breakpoint(state).unwrap_or_default(),
        ),
        Maximise => state.arrangement.is_maximised ^= true,
        Tour => guide::toggle(state)?,
        Close => clear_one_thing(state),
        _ => {}
    }
    Ok(())
}

/// A query to suggest as a breakpoint: one for what is selected, or else for events like this one.
fn suggested_breakpoint(state: &State) -> Option<String> {
    let own = state
        .panes
        .get(state.focused())
        .breakpoint(state.debugger());
    Some(match &*state.debugger().moment().ok()?.event {
        _ if own.is_some() => return own,
        Event::Step(step) => format!("pc:{}", step.pc),
        Event::Splice(splice) => format!("splice format:{}", splice.form),
        Event::Reloc(rela) => format!("reloc type:{}", rela.reloc_type().0),
        event => event.kind().to_string(),
    })
}

fn quit(state: &mut State, settings: &Settings) {
    let is_confirmed = state.recall.is_warned && state.recall.action == Some(Action::Quit);
    let Some(work) = state.unsaved_work().filter(|_| !is_confirmed) else {
        return state.has_quit = true;
    };
    state.recall.is_warned = true;
    let [save, quit] = [Action::Save, Action::Quit].map(|action| settings.keymap.label(action));
    state.warn(format!(
        "Your {work} are not saved. {save} saves the trace; {quit} again quits without them."
    ));
}

/// Undoes one thing for each press of the key, starting with the most temporary.
fn clear_one_thing(state: &mut State) {
    if std::mem::take(&mut state.arrangement.is_maximised) {
        return;
    }
    let has_cleared = !state.panes.listing.cursor.is_home()
        || state.panes.hex.anchor.take().is_some()
        || state.panes.hex.theirs.take().is_some()
        || state.bar.tracked.take().is_some()
        || std::mem::take(&mut state.bar.shows_search)
        || !std::mem::replace(&mut state.panes.hex.is_following, true)
        || state.debugger_mut().filter.take().is_some();
    match state.debugger().picked_core() {
        _ if has_cleared => {}
        Some(_) => state.debugger_mut().pick_core(None),
        None => state.arrangement.relax(),
    }
    state.moving(|_| {});
}

pub fn scroll(state: &mut State, pane: PaneId, rows: i32) -> Result<Request> {
    let debugger = &state.session.branch().debugger;
    match debugger.past_damage(Direction::of(rows)) {
        Some(index) => Ok(Request::Seek(index)),
        None => state.panes.get_mut(pane).scroll(rows, debugger),
    }
}
