//! What a submitted prompt does, and the commands of the `:` line.

use super::action::Action;
use super::branches::BranchId;
use super::navigation::hints_of;
use super::prompt::Purpose;
use super::request::Request;
use super::session::Sought;
use super::{Session, Settings, lists};
use crate::subject::{self, Contents, Reach, RunArgs};
use color_eyre::eyre::{Report, Result, bail, eyre};
use q7dbg::expr::{self, Expression};
use q7dbg::formats::elf::FileKind;
use q7dbg::model::event::Event;
use q7dbg::model::{Bookmark, Place};
use q7dbg::query::Direction;
use q7dbg::recipe::EditOption;
use q7dbg::run::{Firmware, FirmwareFile, Recipe};
use q7dbg::search::{At, Query, QueryError};
use q7dbg::session::{Motion, Where};
use q7dbg::timeline::{Probe, Timeline};
use q7dbg::{analysis, text};
use std::path::{Path, PathBuf};
use strum::{EnumMessage, IntoEnumIterator};

/// Each variant's message is its line in the help.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
    strum::EnumMessage,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Command {
    #[strum(message = "N, 50%, ADDRESS, SYMBOL or BOOKMARK")]
    Goto,
    #[strum(message = "QUERY")]
    Find,
    #[strum(message = "QUERY, or nothing to show every event")]
    Filter,
    #[strum(message = "QUERY")]
    Break,
    #[strum(message = "REGISTER or RANGE: break where it is written")]
    Watch,
    #[strum(message = "REGISTER or [SPACE@]RANGE")]
    Why,
    #[strum(message = "[SPACE@]RANGE: show it in the hex pane")]
    Hex,
    #[strum(message = "[PLACE] [ROW:PITCH] [TYPE], or off: show a tile in the hex pane")]
    Tile,
    #[strum(to_string = "print", serialize = "p", message = "a C expression")]
    Print,
    #[strum(message = "a C expression, for the variables pane")]
    Display,
    #[strum(message = "N: whose source and variables show")]
    Frame,
    #[strum(message = "PLACE=VALUE: on a new branch from here")]
    Set,
    #[strum(message = "FUNCTION[=VALUE]: from here on it returns at once")]
    Stub,
    #[strum(message = "ADDRESS: from here on that instruction does nothing")]
    Skip,
    #[strum(message = "LINE: pulse it here")]
    Interrupt,
    #[strum(message = "N, or nothing for the list")]
    Branch,
    #[strum(message = "N: this branch beside that one")]
    Compare,
    #[strum(message = "ADDRESS or SYMBOL: show it in the listing, whether or not it ran")]
    List,
    #[strum(message = "N")]
    Core,
    #[strum(message = "NAME [NOTE]")]
    Bookmark,
    #[strum(message = "FILE")]
    Save,
    #[strum(to_string = "save!", message = "FILE: also over a file that is there")]
    Overwrite,
    #[strum(message = "FILE: where another run parts from this one")]
    Diff,
    #[strum(message = "TERM, or nothing for the glossary")]
    Explain,
    #[strum(message = "NAME or FILE")]
    Theme,
    #[strum(message = "draw with ASCII only, or undo that")]
    Ascii,
    #[strum(message = "N: events a second in play")]
    Speed,
    #[strum(message = "the keys and commands")]
    Help,
    #[strum(to_string = "quit", serialize = "q", message = "at once")]
    Quit,
    #[strum(
        to_string = "quit!",
        serialize = "q!",
        message = "and drop unsaved work"
    )]
    Abandon,
}

impl Command {
    pub fn all() -> impl Iterator<Item = (Self, &'static str)> {
        Self::iter().map(|command| (command, command.get_message().unwrap_or_default()))
    }
}

/// An error about a whole argument, unless it already points at a word in it.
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

pub fn path_of(typed: &str) -> PathBuf {
    typed
        .strip_prefix("~/")
        .zip(dirs::home_dir())
        .map_or(typed.into(), |(rest, home)| home.join(rest))
}

impl Session {
    pub(super) fn submit(
        &mut self,
        purpose: Purpose,
        line: &str,
        settings: &mut Settings,
    ) -> Result<(), QueryError> {
        let mut argument = line.trim_start();
        let command = match purpose {
            Purpose::Answer => {
                self.check_answer(line.trim());
                return Ok(());
            }
            _ if argument.is_empty() && purpose != Purpose::Filter => return Ok(()),
            Purpose::Bytes => {
                return self
                    .search_bytes(line.trim())
                    .map_err(|error| pointing(error, line, 0));
            }
            _ if let Some(command) = purpose.command() => command,
            _ if argument.trim().parse::<At>().is_ok() => Command::Goto,
            _ => {
                let (word, rest) = argument.split_once(' ').unwrap_or((argument, ""));
                if word.parse::<Command>().is_err()
                    && let Some(list) = lists::actions_with(argument.trim(), &settings.keymap)
                {
                    self.list = Some(list);
                    return Ok(());
                }
                let unknown = || {
                    eyre!(
                        "`{word}` is not a command, and no action has that word{}",
                        text::suggestion(word, Command::iter().map(|command| command.to_string()))
                    )
                };
                let command = word
                    .parse()
                    .map_err(|_| pointing(unknown(), word, line.len() - argument.len()))?;
                argument = rest.trim_start();
                command
            }
        };
        let offset = line.len() - argument.len();
        self.run(command, argument.trim_end(), settings)
            .map_err(|error| pointing(error, argument, offset))
    }

    fn run(&mut self, command: Command, argument: &str, settings: &mut Settings) -> Result<()> {
        match command {
            Command::Filter if argument.is_empty() => self.debugger.filter = None,
            Command::Explain if argument.is_empty() => self.list = Some(lists::glossary()),
            Command::Branch if argument.is_empty() => self.list_branches(),
            Command::Ascii => settings.ascii = !settings.ascii,
            Command::Help => self.list = Some(lists::help(&settings.keymap)),
            Command::Abandon => self.has_quit = true,
            Command::Tile => {
                self.panes
                    .hex
                    .show_tile(argument, self.debugger.timeline())?;
                self.arrangement.focus = super::layout::PaneId::Hex;
            }
            Command::Quit => match self.unsaved_work() {
                Some(bookmarks) => {
                    bail!("your {bookmarks} are not saved; save first, or drop them with :quit!")
                }
                None => self.has_quit = true,
            },
            _ if argument.is_empty() => bail!(
                "{command} takes {}",
                command.get_message().unwrap_or_default()
            ),
            Command::Goto => self.go_to(argument)?,
            Command::Find => {
                self.recall.search = Some(Sought::Events(self.query(argument)?));
                self.repeat_search(Direction::Forward)?;
            }
            Command::Filter => self.set_filter(self.query(argument)?),
            Command::Break => self.add_breakpoint(self.query(argument)?),
            Command::Watch => self.watch(argument)?,
            Command::Why => {
                let found = self.debugger.question(argument, self.where_to_look());
                let (name, question) = self.with_link_hint(argument, found)?;
                self.ask_why(&name, question);
            }
            Command::Hex => {
                let found = self.debugger.bytes(argument, self.where_to_look());
                let place = self.with_link_hint(argument, found)?;
                self.select(place);
            }
            Command::Print => {
                let mut context = self.debugger.context()?;
                if context.value_of(argument).is_err() {
                    context = self.debugger.source_context()?;
                }
                let value = context.value_of(argument)?;
                self.say(format!(
                    "{argument} = ({}) {}",
                    value.of_type,
                    context.text(&value)
                ));
            }
            Command::Display => {
                let symbols = self.debugger.timeline().symbols();
                Expression::parse(argument, symbols.program())
                    .map_err(Report::msg)?
                    .check(symbols, Vec::new(), false)?;
                self.debugger.marks.displays.push(argument.into());
                self.arrangement.focus = super::layout::PaneId::Variables;
            }
            Command::Frame => self.fulfil(Request::PickFrame(text::number(argument)?))?,
            Command::Set => self.edit(EditOption::Set, argument)?,
            Command::Stub => self.edit(EditOption::Stub, argument)?,
            Command::Skip => self.edit(EditOption::Skip, argument)?,
            Command::Interrupt => self.edit(EditOption::Interrupt, argument)?,
            Command::Branch => self.switch_branch(BranchId(text::number(argument)?))?,
            Command::Compare => self.compare_branches(BranchId(text::number(argument)?))?,
            Command::List => self.list_code(argument)?,
            Command::Core => self.pick_core(text::number(argument)?)?,
            Command::Bookmark => self.add_bookmark(argument)?,
            Command::Save => self.save_as_new(&path_of(argument))?,
            Command::Overwrite => self.save(&path_of(argument))?,
            Command::Diff => self.compare_with(&path_of(argument))?,
            Command::Explain => self.list = Some(lists::term(argument)?),
            Command::Theme => settings.set_theme(&path_of(argument))?,
            Command::Speed => self.player.events_a_second = text::number::<u32>(argument)?.max(1),
        }
        Ok(())
    }

    fn query(&self, typed: &str) -> Result<Query, QueryError> {
        Query::parse(typed, self.debugger.timeline())
    }

    fn where_to_look(&self) -> Where {
        Where::Preferably(self.panes.hex.view.space)
    }

    /// If `typed` may be a link address, says so, whether or not something was found there.
    fn with_link_hint<T>(
        &mut self,
        typed: &str,
        found: Result<T, impl std::fmt::Display>,
    ) -> Result<T> {
        let hint = expr::link_address_hint(typed, self.debugger.timeline().symbols());
        match (found, hint) {
            (Ok(found), hint) => {
                hint.into_iter().for_each(|hint| self.warn(hint));
                Ok(found)
            }
            (Err(error), Some(hint)) if hint != error.to_string() => bail!("{error}; {hint}"),
            (Err(error), _) => bail!("{error}"),
        }
    }

    fn go_to(&mut self, argument: &str) -> Result<()> {
        let is_address = argument.to_ascii_lowercase().starts_with("0x");
        let position = argument
            .replace(',', "")
            .parse::<At>()
            .ok()
            .filter(|_| !is_address);
        match self
            .debugger
            .marks
            .bookmark(argument)
            .map(At::Event)
            .or(position)
        {
            Some(at) if at.is_settled(self.debugger.timeline()) => {
                self.jump(at.index(self.debugger.timeline())?)
            }
            Some(at) => self.go(Motion::To(at)),
            None if argument.ends_with('%') => bail!("a percentage is 0% to 100%"),
            None => self.go(Motion::Find(self.query(argument)?, Direction::Forward)),
        }
        Ok(())
    }

    fn set_filter(&mut self, filter: Query) {
        let timeline = self.debugger.timeline();
        let cursor = self.debugger.cursor();
        if self
            .debugger
            .moment()
            .is_ok_and(|moment| !filter.matches(timeline, cursor, &moment.event))
        {
            self.go(Motion::Find(
                filter.clone().without_stops(),
                Direction::Forward,
            ));
        }
        self.debugger.filter = Some(filter);
    }

    /// A place, and perhaps further words of a query.
    fn watch(&mut self, argument: &str) -> Result<()> {
        let word = argument.split(' ').next().unwrap_or_default();
        let place = self.debugger.place(word, self.where_to_look())?;
        let key = match place {
            Place::Bytes(_) => "write",
            Place::Register(..) => "reg",
        };
        let is_local = self
            .debugger
            .source_context()
            .is_ok_and(|context| context.local_names().contains(&word));
        let by_name = Some(format!("{key}:{argument}"))
            .filter(|_| !is_local && self.query(&format!("{key}:{word}")).is_ok());
        // What depends on the frame is watched where it lies now.
        let breakpoint = self.query(
            &by_name
                .or_else(|| Some(self.debugger.writes_of(place)? + &argument[word.len()..]))
                .unwrap_or_default(),
        );
        self.add_breakpoint(breakpoint.map_err(|error| eyre!(error.message))?);
        Ok(())
    }

    fn list_code(&mut self, name: &str) -> Result<()> {
        if let Ok(line) = expr::parse_range(name, &self.debugger.moment()?.symbols)
            && name.contains('.')
            && name.contains(':')
        {
            self.choose(lists::Choice::Code(
                self.debugger.moment()?.symbols.spot(line.base),
            ));
            return Ok(());
        }
        let mut list = lists::symbols(self.debugger.moment()?.symbols.clone());
        list.paste(name);
        let Some(choice) = list.perform(Action::Confirm) else {
            bail!("no symbol has `{name}` in its name; an address starts with 0x");
        };
        self.choose(choice);
        Ok(())
    }

    fn search_bytes(&mut self, typed: &str) -> Result<()> {
        let needle = match typed.strip_prefix('"') {
            Some(quoted) => quoted
                .strip_suffix('"')
                .unwrap_or(quoted)
                .as_bytes()
                .to_vec(),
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
        self.recall.search = Some(Sought::Bytes(needle));
        self.repeat_search(Direction::Forward)
    }

    fn add_breakpoint(&mut self, breakpoint: Query) {
        let described = match hints_of(&breakpoint) {
            hints if hints.is_empty() => breakpoint.to_string(),
            hints => format!("{breakpoint}.{hints}"),
        };
        let id = self.debugger.marks.add_breakpoint(breakpoint);
        self.say(format!("Breakpoint {id}: {described}"));
    }

    fn add_bookmark(&mut self, argument: &str) -> Result<()> {
        let (name, note) = argument.split_once(' ').unwrap_or((argument, ""));
        let bookmark = Bookmark {
            event: self.debugger.cursor(),
            name: name.into(),
            note: note.trim().into(),
        };
        self.debugger.marks.add_bookmark(bookmark)?;
        self.say(format!(
            "Bookmarked {name}. A saved trace opens at its newest bookmark."
        ));
        Ok(())
    }

    /// A query for what is selected, or for events like this one.
    pub(super) fn suggested_breakpoint(&self) -> String {
        let Ok(moment) = self.debugger.moment() else {
            return String::new();
        };
        let own = self.panes.get(self.focused()).breakpoint(&self.debugger);
        own.unwrap_or_else(|| match &*moment.event {
            Event::Step(step) => format!("pc:{}", step.pc),
            Event::Splice(splice) => format!("splice format:{}", splice.form),
            Event::Reloc(rela) => format!("reloc type:{}", rela.reloc_type().0),
            event => event.kind().to_string(),
        })
    }

    /// Another blob or firmware is run as this one was.
    fn compare_with(&mut self, path: &Path) -> Result<()> {
        if self.debugger.is_recording() {
            bail!("this run is still recording; compare once it has ended");
        }
        let mut recipe = self.debugger.timeline().recipe().clone();
        recipe.options.edits.clear();
        recipe.options.shipped.blob = false;
        let other = match subject::read(path)? {
            Contents::Other(input) if input.kind() == Some(FileKind::Firmware) => {
                recipe.firmware =
                    Some(Firmware::new(vec![FirmwareFile { input, at: None }], None)?);
                recipe.into()
            }
            Contents::Other(input) => Recipe {
                blob: Some(input),
                neff: None,
                ..recipe
            }
            .into(),
            Contents::Neff(file) => {
                RunArgs::default().kernels.unpack(&file, &mut recipe)?;
                recipe.into()
            }
            contents => RunArgs::default().subject_of(Some(contents), Reach::Whole)?,
        };
        let width = self.comparison_width();
        let work = move |timeline: &Timeline| {
            let other = other.into_timeline()?;
            let Some(divergence) = analysis::first_divergence(timeline, &other)? else {
                return Ok(Request::say("The runs are the same."));
            };
            let list = lists::comparison([timeline, &other], &divergence, width, Vec::new())?;
            Ok(Request::Several(vec![
                Request::Jump(divergence.index),
                Request::Show(list),
            ]))
        };
        self.fulfil(Request::work("Comparing", work))
    }
}
