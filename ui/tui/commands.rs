//! What a submitted prompt does, and the commands of the `:` line.

use super::action::Action;
use super::layout::Pane;
use super::prompt::Purpose;
use super::session::Search;
use super::{Session, Settings, glossary, lists, theme};
use crate::subject::{self, Contents, Reach, RunArgs};
use color_eyre::eyre::{Report, Result, bail, eyre};
use q7dbg::elf::FileKind;
use q7dbg::files::Output;
use q7dbg::model::event::{Event, Phase};
use q7dbg::model::{Bookmark, Place, Register};
use q7dbg::query::{self, At, Direction, Query, QueryError, Space, View};
use q7dbg::run::{Firmware, FirmwareFile, Recipe};
use q7dbg::text;
use q7dbg::timeline::Timeline;
use q7dbg::trace::Store;
use std::path::{Path, PathBuf};
use strum::{EnumMessage, IntoEnumIterator};

/// Each variant's message is its line in the help.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::EnumIter, strum::EnumMessage)]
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
    QueryError { at: error.at.start + offset..error.at.end + offset, ..error }
}

fn path_of(typed: &str) -> PathBuf {
    typed.strip_prefix("~/").zip(dirs::home_dir()).map_or(typed.into(), |(rest, home)| home.join(rest))
}

impl Session {
    pub(super) fn submit(&mut self, purpose: Purpose, line: &str, settings: &mut Settings) -> Result<(), QueryError> {
        let mut argument = line.trim_start();
        let command = match purpose {
            Purpose::Answer => {
                self.check_answer(line.trim());
                return Ok(());
            }
            _ if argument.is_empty() && purpose != Purpose::Filter => return Ok(()),
            Purpose::Bytes => return self.search_bytes(line.trim()).map_err(|error| pointing(error, line, 0)),
            Purpose::GoTo => Command::Goto,
            Purpose::Address => Command::Hex,
            Purpose::Search => Command::Find,
            Purpose::Filter => Command::Filter,
            Purpose::Break => Command::Break,
            Purpose::Bookmark => Command::Bookmark,
            Purpose::Save => Command::Save,
            Purpose::Command if argument.trim().parse::<At>().is_ok() => Command::Goto,
            Purpose::Command => {
                let (word, rest) = argument.split_once(' ').unwrap_or((argument, ""));
                let unknown = || {
                    eyre!(
                        "`{word}` is not a command{}",
                        text::suggestion(word, Command::iter().map(|command| command.to_string()))
                    )
                };
                let command = word.parse().map_err(|_| pointing(unknown(), word, line.len() - argument.len()))?;
                argument = rest.trim_start();
                command
            }
        };
        let offset = line.len() - argument.len();
        self.run(command, argument.trim_end(), settings).map_err(|error| pointing(error, argument, offset))
    }

    fn run(&mut self, command: Command, argument: &str, settings: &mut Settings) -> Result<()> {
        match command {
            Command::Filter if argument.is_empty() => self.filter = None,
            Command::Explain if argument.is_empty() => self.list = Some(lists::glossary()),
            Command::Ascii => settings.ascii = !settings.ascii,
            Command::Help => self.list = Some(lists::help(&settings.keymap)),
            Command::Quit => match self.unsaved_bookmarks() {
                Some(bookmarks) => bail!("your {bookmarks} are not saved; save first, or press Ctrl-C to drop them"),
                None => self.has_quit = true,
            },
            _ if argument.is_empty() => bail!("{command} takes {}", command.get_message().unwrap_or_default()),

            Command::Goto => self.go_to(argument)?,
            Command::Find => {
                self.search = Some(Search::Events(Query::parse(argument, &self.timeline)?));
                self.repeat_search(Direction::Forward)?;
            }
            Command::Filter => {
                let filter = Query::parse(argument, &self.timeline)?;
                if self
                    .moment
                    .as_ref()
                    .is_ok_and(|moment| !query::Probe::matches(&filter, &self.timeline, self.cursor, &moment.event))
                {
                    self.find_event(filter.clone(), Direction::Forward);
                }
                self.filter = Some(filter);
            }
            Command::Break => self.add_breakpoint(Query::parse(argument, &self.timeline)?),
            Command::Watch => {
                let key = if matches!(self.place(argument.split(' ').next().unwrap_or_default())?, Place::Bytes(_)) {
                    "write"
                } else {
                    "reg"
                };
                self.add_breakpoint(
                    Query::parse(&format!("{key}:{argument}"), &self.timeline).map_err(|error| eyre!(error.message))?,
                );
            }
            Command::Why | Command::Hex => {
                let hint = query::link_address_hint(argument, self.timeline.symbols());
                let with_hint = |error: Report| {
                    hint.as_ref()
                        .filter(|hint| **hint != error.to_string())
                        .map_or(eyre!("{error}"), |hint| eyre!("{error}; {hint}"))
                };
                let place = self.place(argument).map_err(with_hint)?;
                hint.into_iter().for_each(|hint| self.warn(hint));
                if command == Command::Why { self.ask_why(place) } else { self.select(place) }
            }
            Command::List => {
                let mut list = lists::symbols(self.timeline.symbols_at(self.cursor));
                list.paste(argument);
                let choice = list.perform(Action::Confirm);
                self.choose(
                    choice.ok_or_else(|| eyre!("no symbol has `{argument}` in its name; an address starts with 0x"))?,
                );
            }
            Command::Core => self.pick_core(text::number(argument)?)?,
            Command::Bookmark => {
                let (name, note) = argument.split_once(' ').unwrap_or((argument, ""));
                if self.bookmarks.iter().any(|bookmark| bookmark.name == name && bookmark.event != self.cursor) {
                    bail!(
                        "another event has the bookmark {name}; choose another name, or delete that one from the list"
                    );
                }
                self.bookmarks.retain(|bookmark| bookmark.name != name);
                self.bookmarks.push(Bookmark { event: self.cursor, name: name.into(), note: note.trim().into() });
                self.say(format!("Bookmarked {name}. A saved trace opens at its newest bookmark."));
            }
            Command::Save if path_of(argument).exists() => {
                Output::create(&path_of(argument), &self.inputs)?;
                bail!("{argument} is there already; choose another name, or replace it with :save! {argument}");
            }
            Command::Save | Command::Overwrite => self.save(path_of(argument))?,
            Command::Diff => self.compare_with(&path_of(argument))?,
            Command::Explain => self.list = Some(lists::term(argument)?),
            Command::Theme => settings.set_theme(&path_of(argument))?,
            Command::Speed => self.events_a_second = text::number::<u32>(argument)?.max(1),
        }
        Ok(())
    }

    fn go_to(&mut self, argument: &str) -> Result<()> {
        let is_hex = argument.to_ascii_lowercase().starts_with("0x");
        let bookmark =
            self.bookmarks.iter().find(|bookmark| bookmark.name == argument).map(|bookmark| At::Event(bookmark.event));
        match bookmark.or(argument.replace(',', "").parse().ok().filter(|_| !is_hex)) {
            Some(at) => self.jump(at.index(&self.timeline)?),
            None if argument.ends_with('%') => bail!("a percentage is 0% to 100%"),
            None => self.find_event(Query::parse(argument, &self.timeline)?, Direction::Forward),
        }
        Ok(())
    }

    /// A register, or bytes: in the space that is named, else in the hex pane's if they lie there, else in memory.
    pub(super) fn place(&self, word: &str) -> Result<Place> {
        let state = &self.moment.as_ref().map_err(|error| eyre!("{error}"))?.after;
        let (named, range) = query::split_space(word).map_err(Report::msg)?;
        let spaces = match named {
            Some(space) => vec![space],
            None if state.phase < Phase::Boot => {
                vec![self.hex.view.space, Space::CodeScratch, Space::DataScratch, Space::Memory]
            }
            None => vec![self.hex.view.space, Space::Memory],
        };
        for view in spaces.into_iter().map(|space| View { space, core: self.core() }) {
            match query::parse_place(range, &self.timeline, view, state.core(view.core).window())
                .map_err(Report::msg)?
            {
                Place::Bytes(span)
                    if !view.extents(&self.timeline, state).iter().any(|extent| extent.holds(span.region)) => {}
                place => return Ok(place),
            }
        }
        bail!("there are no bytes at {word} at this event")
    }

    fn search_bytes(&mut self, typed: &str) -> Result<()> {
        let needle = match typed.strip_prefix('"') {
            Some(quoted) => quoted.strip_suffix('"').unwrap_or(quoted).as_bytes().to_vec(),
            None if typed.to_ascii_lowercase().starts_with("0x") => {
                let width = (typed.replace('_', "").len() - 2).div_ceil(2).next_power_of_two().min(4);
                text::number::<u32>(typed)?.to_le_bytes()[..width].to_vec()
            }
            None => text::bytes_from_hex(typed).unwrap_or_default(),
        };
        if needle.is_empty() {
            bail!("type pairs of hex digits, a number with 0x, or text in quotes");
        }
        self.search = Some(Search::Bytes(needle));
        self.repeat_search(Direction::Forward)
    }

    fn add_breakpoint(&mut self, breakpoint: Query) {
        let hints: String = breakpoint.hints().iter().map(|hint| format!(". {hint}")).collect();
        self.say(format!("Breakpoint {}: {breakpoint}{hints}", self.breakpoints.len() + 1));
        self.breakpoints.push(breakpoint);
    }

    /// A query for what is selected, or for events like this one.
    pub(super) fn suggested_breakpoint(&self) -> String {
        let Ok(moment) = &self.moment else { return String::new() };
        match (self.focused(), self.selection(), &*moment.event) {
            (Pane::Hex, Some(Place::Bytes(span)), _) => {
                format!("write:{}@{}:{}", self.hex.view.space, span.region.base, span.region.size)
            }
            (Pane::Registers, Some(Place::Register(core, register)), _) => {
                format!("reg:{} core:{core}", register.name(moment.after.core(core).window()).to_lowercase())
            }
            (Pane::Mpu, Some(Place::Register(core, Register::MpuEntry(_))), _) => format!("mpu-write core:{core}"),
            (Pane::Listing, ..) => self.selected_code().map_or(String::new(), |spot| format!("pc:{}", spot.address)),
            (.., Event::Step(step)) => format!("pc:{}", step.pc),
            (.., Event::Splice(splice)) => format!("splice format:{}", splice.form),
            (.., Event::Reloc(rela)) => format!("reloc type:{}", rela.reloc_type().0),
            (.., event) => event.kind().to_string(),
        }
    }

    pub(super) fn suggested_trace_name(&self) -> String {
        let subject = Path::new(self.timeline.recipe().subject()).file_stem().unwrap_or_default().to_string_lossy();
        let mut names = (1..100)
            .map(|number| if number == 1 { format!("{subject}.q7t") } else { format!("{subject}-{number}.q7t") });
        names.find(|name| !Path::new(name).exists()).unwrap_or_default()
    }

    fn save(&mut self, path: PathBuf) -> Result<()> {
        let (output, bookmarks, name) =
            (Output::create(&path, &self.inputs)?, self.bookmarks.clone(), text::path(&path));
        let so_far = if self.is_recording() { " so far" } else { "" };
        let work = move |timeline: &Timeline| {
            timeline.save(Store::file(&name, output.handle()?), bookmarks.clone())?;
            output.commit()?;
            Ok((bookmarks, format!("Saved {name}: {}{so_far}.", text::counted(timeline.count(), "event"))))
        };
        self.spawn(Some("Saving"), work, |session, (bookmarks, message)| {
            session.saved_bookmarks = bookmarks;
            session.say(message);
        });
        Ok(())
    }

    /// Another blob or firmware is run as this one was.
    fn compare_with(&mut self, path: &Path) -> Result<()> {
        if self.is_recording() {
            bail!("this run is still recording; compare once it has ended");
        }
        let other = match subject::read(path)? {
            Contents::Other(file) => {
                let ours = self.timeline.recipe().clone();
                match file.kind() {
                    Some(FileKind::Firmware) => {
                        let firmware = Firmware::new(vec![FirmwareFile { input: file, at: None }], None)?;
                        Recipe { firmware: Some(firmware), ..ours }.into()
                    }
                    _ => Recipe { blob: Some(file), ..ours }.into(),
                }
            }
            contents => RunArgs::default().subject_of(Some(contents), Reach::Whole)?,
        };
        let width = self.bar.area.width.min(lists::WIDTH).saturating_sub(4).into();
        let work = move |timeline: &Timeline| {
            let other = other.into_timeline()?;
            let divergence = query::first_divergence(timeline, &other)?;
            divergence
                .map(|divergence| Ok((divergence.index, lists::comparison([timeline, &other], &divergence, width)?)))
                .transpose()
        };
        self.spawn(Some("Comparing"), work, |session, parted| match parted {
            Some((index, list)) => {
                session.jump(index);
                session.list = Some(list);
            }
            None => session.say("The runs are the same."),
        });
        Ok(())
    }

    /// The words that could finish `typed`'s last word.
    pub(super) fn completions(&self, purpose: Purpose, typed: &str) -> Vec<String> {
        let partial = typed.rsplit(' ').next().unwrap_or_default();
        let command = match (purpose, typed.trim_start().split_once(' ')) {
            (Purpose::Command, None) => None,
            (Purpose::Command, Some((word, _))) => word.parse().ok(),
            (Purpose::GoTo, _) => Some(Command::Goto),
            (Purpose::Search | Purpose::Filter | Purpose::Break, _) => Some(Command::Find),
            (Purpose::Address, _) => Some(Command::Hex),
            (Purpose::Save, _) => Some(Command::Save),
            _ => return Vec::new(),
        };
        let values = |key: &str| {
            query::vocabulary(key, &self.timeline)
                .into_iter()
                .map(|word| word[key.len()..].to_owned())
                .collect::<Vec<_>>()
        };
        let mut words: Vec<String> = match command {
            None => Command::iter().map(|command| command.to_string()).collect(),
            Some(Command::Find | Command::Filter | Command::Break) => {
                return query::vocabulary(partial, &self.timeline);
            }
            Some(Command::Goto) => {
                self.bookmarks.iter().map(|bookmark| bookmark.name.clone()).chain(values("pc:")).collect()
            }
            Some(Command::List) => values("pc:"),
            Some(Command::Why | Command::Watch) => [values("reg:"), values("pc:")].concat(),
            Some(Command::Hex) => Space::iter().map(|space| format!("{space}@")).chain(values("pc:")).collect(),
            Some(Command::Theme) => theme::BUILT_IN.iter().map(|(name, _)| name.to_string()).collect(),
            Some(Command::Explain) => glossary::terms().iter().map(|term| term.name.clone()).collect(),
            Some(Command::Save | Command::Overwrite | Command::Diff) => {
                let folder = &partial[..partial.rfind('/').map_or(0, |slash| slash + 1)];
                let entries = std::fs::read_dir(path_of(if folder.is_empty() { "." } else { folder }))
                    .into_iter()
                    .flatten()
                    .flatten();
                entries
                    .map(|entry| {
                        format!(
                            "{folder}{}{}",
                            text::path(entry.file_name().as_ref()),
                            if entry.path().is_dir() { "/" } else { "" }
                        )
                    })
                    .collect()
            }
            Some(_) => Vec::new(),
        };
        words.retain(|word| word.starts_with(partial));
        words.sort();
        words
    }
}
