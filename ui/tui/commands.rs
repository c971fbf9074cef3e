//! What a submitted prompt does.

use super::action::Action;
use super::command::{Command, path_of};
use super::content::PaneId;
use super::lists::{self, Choice};
use super::notice::hints_of;
use super::prompt::PromptKind;
use super::request::Request;
use super::settings::Settings;
use super::state::{Sought, State};
use super::{branches, guide, saving};
use color_eyre::eyre::{Report, Result, bail, eyre};
use q7dbg::expr::{self, Expression, PlaceText, Start};
use q7dbg::model::Bookmark;
use q7dbg::recipe::EditOption;
use q7dbg::search::{At, Query, QueryError};
use q7dbg::session::{Debugger, Motion, Where};
use q7dbg::text;
use q7dbg::timeline::{Direction, Probe};
use strum::EnumMessage;

use q7dbg::model::event::Phase;

/// Makes an error point at a whole argument, unless it already points at a word in it.
fn pointing(error: Report, argument: &str, offset: usize) -> QueryError {
    let error = error.downcast().unwrap_or_else(|other| QueryError {
        at: 0..argument.len(),
        message: text::printable_lines(&other.to_string()),
    });
    QueryError {
        at: error.at.start + offset..error.at.end + offset,
        ..error
    }
}

pub fn submit(
    state: &mut State,
    kind: PromptKind,
    line: &str,
    settings: &mut Settings,
) -> Result<Request, QueryError> {
    let mut argument = line.trim_start();
    let command = match kind {
        PromptKind::Answer => return Ok(guide::check_answer(state, line.trim())),
        _ if argument.is_empty() && kind != PromptKind::Filter => return Ok(Request::Nothing),
        PromptKind::Bytes => {
            return search_bytes(state, line.trim()).map_err(|error| pointing(error, line, 0));
        }
        _ if let Some(command) = kind.command() => command,
        _ if let Ok(pane) = argument.trim().parse() => {
            return Ok(open_pane(state, pane));
        }
        _ if argument.starts_with('#') || argument.trim().parse::<At>().is_ok() => Command::Goto,
        _ => {
            let (word, rest) = argument.split_once(' ').unwrap_or((argument, ""));
            let Ok(command) = word.parse() else {
                let hint = text::suggestion(word, super::command::words());
                let error = eyre!("`{word}` is not a command, and no action has that word{hint}");
                let list =
                    lists::actions_with(argument.trim(), &settings.keymap).map(Request::Show);
                return list.ok_or_else(|| pointing(error, word, line.len() - argument.len()));
            };
            argument = rest.trim_start();
            command
        }
    };
    let outcome = run(state, command, argument.trim_end(), settings);
    outcome.map_err(|error| pointing(error, argument, line.len() - argument.len()))
}

fn run(
    state: &mut State,
    command: Command,
    argument: &str,
    settings: &mut Settings,
) -> Result<Request> {
    let (debugger, space) = (
        state.debugger(),
        Where::Preferably(state.panes.hex.view.space),
    );
    let timeline = debugger.timeline();
    let query = || Query::parse(argument, timeline);

    match command {
        Command::Filter if argument.is_empty() => state.debugger_mut().filter = None,
        Command::Explain if argument.is_empty() => state.list = Some(lists::all_terms()),
        Command::Branch if argument.is_empty() => return Ok(Request::Perform(Action::Branches)),
        Command::Relocations => {
            return Ok(Request::work("Counting", |timeline| {
                lists::relocations(timeline).map(Request::Show)
            }));
        }
        Command::Poison => {
            let at = debugger.cursor();
            return Ok(Request::work("Searching", move |timeline| {
                lists::poison(timeline, at).map(Request::Show)
            }));
        }
        Command::Undo => branches::undo(state)?,
        Command::Ascii => settings.ascii = !settings.ascii,
        Command::Help => {
            state.list = Some(lists::help(
                &settings.keymap,
                state.focused(),
                super::bars::usual_hints(state),
            ))
        }
        Command::Tile => {
            state.panes.hex.show_tile(argument, &timeline.clone())?;
            state.arrangement.focus = PaneId::Hex;
        }
        Command::Quit if let Some(work) = state.unsaved_work() => {
            bail!("your {work} are not saved; save first, or drop them with :quit!")
        }
        Command::Quit | Command::Abandon => state.has_quit = true,
        _ if argument.is_empty() => bail!(
            "{command} takes {}",
            command.get_message().unwrap_or_default()
        ),
        Command::Goto => return go_to(debugger, argument),
        Command::Find => {
            state.recall.search = Some(Sought::Events(query()?));
            return Ok(Request::Perform(Action::NextMatch));
        }
        Command::Filter => {
            let filter = query()?;
            let event = debugger.moment().ok().map(|moment| &moment.event);
            let is_hidden = event.is_some_and(|own| !filter.matches(timeline, own.index, own));
            state.debugger_mut().filter = Some(filter.clone());
            state.bar.shows_search = false;
            if is_hidden {
                return Ok(Request::Move(Motion::Find(
                    filter.without_stops(),
                    Direction::Forward,
                )));
            }
        }
        Command::Break => add_breakpoint(state, query()?),
        Command::Watch => add_breakpoint(state, debugger.watch(argument, space)?),
        Command::Why => {
            let (name, question) =
                with_link_hint(state, argument, debugger.question(argument, space))?;
            return Ok(Request::why(&name, question));
        }
        Command::Hex => {
            return with_link_hint(state, argument, debugger.bytes(argument, space))
                .map(Request::Select);
        }
        Command::Print => {
            let mut context = debugger.context()?;
            if context.value_of(argument).is_err() {
                context = debugger.source_context()?;
            }
            let value = context.value_of(argument)?;
            return Ok(Request::say(format!(
                "{argument} = ({}) {}",
                value.of_type,
                context.text(&value)
            )));
        }
        Command::Display => {
            let expression = Expression::parse(argument, timeline.symbols().program());
            expression
                .map_err(Report::msg)?
                .check(timeline.symbols(), Vec::new(), false)?;
            state.debugger_mut().marks.displays.push(argument.into());
            state.arrangement.focus = PaneId::Variables;
        }
        Command::Frame => return Ok(Request::PickFrame(text::number(argument)?)),
        Command::Set => branches::edit(state, EditOption::Set, argument)?,
        Command::Stub => branches::edit(state, EditOption::Stub, argument)?,
        Command::Skip => branches::edit(state, EditOption::Skip, argument)?,
        Command::Interrupt => branches::edit(state, EditOption::Interrupt, argument)?,
        Command::Load => branches::load(state, argument)?,
        Command::Script | Command::OverwriteScript => {
            return branches::write_script(
                state,
                &path_of(argument),
                command == Command::OverwriteScript,
            );
        }
        Command::Branch => branches::command(state, argument)?,
        Command::Compare => return branches::compare(state, state.session.named(argument)?),
        Command::List => return code_named(debugger, argument).map(Request::Choose),
        Command::Core => state.pick_core(text::number(argument)?)?,
        Command::Bookmark => {
            let (name, note) = argument.split_once(' ').unwrap_or((argument, ""));
            let (event, note) = (debugger.cursor(), note.trim().into());
            let marks = &mut state.debugger_mut().marks;
            marks.add_bookmark(Bookmark {
                event,
                name: name.into(),
                note,
            })?;
            state.say(format!(
                "Bookmarked {name}. A saved trace opens at its newest bookmark."
            ));
        }
        Command::Save | Command::Overwrite => {
            let may_replace = command == Command::Overwrite;
            return Ok(saving::start(
                state.session.save_as(&path_of(argument), may_replace)?,
            ));
        }
        Command::Lesson | Command::OverwriteLesson => {
            return saving::write_lesson(
                state,
                &path_of(argument),
                command == Command::OverwriteLesson,
            );
        }
        Command::Diff => return super::comparing::with_file(state, &path_of(argument)),
        Command::Explain => state.list = Some(lists::term(argument)?),
        Command::Theme => settings.set_theme(&path_of(argument))?,
        Command::Speed => state.player.events_a_second = text::number::<u32>(argument)?.max(1),
    }
    Ok(Request::Nothing)
}

/// Before the boot, the MPU and the interrupts have nothing to show. So for those the cursor goes to the boot's end.
fn open_pane(state: &mut State, pane: PaneId) -> Request {
    state.arrangement.summon(pane);
    let is_early = state
        .debugger()
        .core_state()
        .is_ok_and(|core| core.instructions == 0)
        && state.touring().is_none();
    if !is_early || !matches!(pane, PaneId::Mpu | PaneId::Interrupts) {
        return Request::Nothing;
    }
    Request::work("Waiting for the boot", |timeline| {
        let boot = timeline.past(Phase::Boot)?.phase(Phase::Boot);
        let remark = Request::say("The core had not started yet, so this is the end of the boot.");
        Ok(if boot.is_empty() {
            Request::Nothing
        } else {
            Request::Several(vec![Request::Jump(boot.last()), remark])
        })
    })
}

/// Adds a hint if `typed` may be a link address, whether or not something was found there.
fn with_link_hint<T>(
    state: &mut State,
    typed: &str,
    found: Result<T, impl std::fmt::Display>,
) -> Result<T> {
    let hint = expr::link_address_hint(typed, state.debugger().timeline().symbols());
    match (found, hint) {
        (Ok(found), hint) => {
            hint.into_iter().for_each(|hint| state.warn(hint));
            Ok(found)
        }
        (Err(error), Some(hint)) if hint != error.to_string() => bail!("{error}; {hint}"),
        (Err(error), _) => bail!("{error}"),
    }
}

fn go_to(debugger: &Debugger, argument: &str) -> Result<Request> {
    let is_address = argument.to_ascii_lowercase().starts_with("0x");
    let position = argument.replace(',', "").parse::<At>().ok();
    let (bookmark, timeline) = (debugger.marks.bookmark(argument), debugger.timeline());
    Ok(
        match bookmark.map(At::Event).or(position.filter(|_| !is_address)) {
            Some(at) if at.is_settled(timeline) => Request::Jump(at.index(timeline)?),
            Some(at) => Request::Move(Motion::To(at)),
            None if argument.starts_with('#') => Request::Move(Motion::First(Query::parse(
                &argument.replace(',', ""),
                timeline,
            )?)),
            None if argument.ends_with('%') => bail!("a percentage is 0% to 100%"),
            None => Request::Move(Motion::Find(
                Query::parse(argument, timeline)?,
                Direction::Forward,
            )),
        },
    )
}

fn code_named(debugger: &Debugger, name: &str) -> Result<Choice> {
    let symbols = &debugger.moment()?.symbols;
    if let Ok(
        line @ PlaceText {
            start: Start::Line(_),
            ..
        },
    ) = PlaceText::parse(name, symbols)
    {
        return Ok(Choice::Code(
            symbols.spot(line.region().map_err(Report::msg)?.base),
        ));
    }
    let mut list = lists::symbols(symbols.clone());
    list.paste(name);
    let missing = || eyre!("no symbol has `{name}` in its name; an address starts with 0x");
    list.perform(Action::Confirm).ok_or_else(missing)
}

fn search_bytes(state: &mut State, typed: &str) -> Result<Request> {
    let needle = match typed.strip_prefix('"') {
        Some(quoted) => quoted.strip_suffix('"').unwrap_or(quoted).into(),
        None if typed.to_ascii_lowercase().starts_with("0x") => {
            let digits = typed.replace('_', "").len() - 2;
            let width = digits.div_ceil(2).next_power_of_two().min(4);
            text::number::<u32>(typed)?.to_le_bytes()[..width].to_vec()
        }
        None => text::bytes_from_hex(typed).unwrap_or_default(),
    };
    if needle.is_empty() {
        bail!("type pairs of hex digits, a number with 0x, or text in quotes");
    }
    state.recall.search = Some(Sought::Bytes(needle));
    Ok(Request::Perform(Action::NextMatch))
}

fn add_breakpoint(state: &mut State, breakpoint: Query) {
    let described = match hints_of(&breakpoint) {
        hints if hints.is_empty() => breakpoint.to_string(),
        hints => format!("{breakpoint}.{hints}"),
    };
    let id = state.debugger_mut().marks.add_breakpoint(breakpoint);
    state.say(format!("Breakpoint {id}: {described}"));
}
