//! The screen for files that cannot run: object files, archives and ordinary shared objects.

use super::action::{Action, Hint};
use super::code::{CodeCursor, CodeReply, CodeSource, LineMarks, Look};
use super::content::{self, ClickTarget, PaneId};
use super::keymap::Key;
use super::layout::PaneSlot;
use super::lists::{self, Choice, List, WHEEL_ROWS};
use super::notice::Notice;
use super::theme::Ink;
use super::{Settings, bars, screen};
use color_eyre::eyre::{Result, bail, eyre};
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use q7dbg::formats::elf::ByteOrder;
use q7dbg::inputs::PlacedProgram;
use q7dbg::isa::Dialect;
use q7dbg::program::{Excerpt, FlixChoice, Spot};
use q7dbg::query::Direction;
use q7dbg::run::Input;
use q7dbg::symbols::Symbols;
use q7dbg::text::counted;
use q7dbg::trace::TraceError;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Position, Rect};

const HINTS: &[Hint] = &[
    (&[Action::Confirm], "follow"),
    (&[Action::JumpBack], "back"),
    (&[Action::Symbols], "symbols"),
    (&[Action::Callers], "callers"),
    (&[Action::References], "uses"),
    (&[Action::Explain], "explain"),
    (&[Action::ElfView], "sections"),
    (&[Action::Help], "help"),
    (&[Action::Quit], "quit"),
];

const HELP: &[(Action, &str)] = &[
    (Action::Up, "A line up"),
    (Action::Down, "A line down, and on into the next section"),
    (Action::PageUp, "A page up"),
    (Action::PageDown, "A page down"),
    (Action::First, "The first line of code"),
    (Action::Last, "The last line of code"),
    (Action::Confirm, "Follow a branch, a call or an address"),
    (Action::JumpBack, "Back to where you jumped from"),
    (Action::JumpForward, "Forward again through jumps"),
    (
        Action::Symbols,
        "List the symbols, and go to one or to an address",
    ),
    (Action::Callers, "Who calls this function?"),
    (Action::References, "Who refers to this address?"),
    (
        Action::Explain,
        "Explain the instruction; for a bundle, its bits",
    ),
    (Action::ElfView, "The files and their sections"),
    (Action::Theme, "The next theme"),
    (Action::Quit, "Quit"),
];

struct FileCode(Symbols);

impl CodeSource for FileCode {
    fn symbols(&self) -> &Symbols {
        &self.0
    }

    fn home(&self) -> Option<Spot> {
        self.0.program().opening_spot()
    }

    fn excerpt(&self, spot: Spot, reach: usize) -> Result<Option<Excerpt>, TraceError> {
        Ok(spot
            .section
            .map(|id| self.0.program().excerpt(id, spot.address, reach)))
    }
}

pub struct Browser {
    name: String,
    code: FileCode,
    cursor: CodeCursor,
    pub sources: q7dbg::session::Sources,
    pub(super) list: Option<List>,
    notice: Option<Notice>,
    /// Where each line was last drawn.
    lines: Vec<(Rect, ClickTarget)>,
    pub(super) has_quit: bool,
}

impl Browser {
    pub fn new(input: Input, choice: FlixChoice) -> Result<Self> {
        let program = input.program(choice)?;
        if program
            .files()
            .any(|(_, file)| file.order == ByteOrder::Big)
        {
            bail!(
                "{} is big-endian, and no big-endian instruction encoding is known; build it for \
                 this core",
                input.name
            );
        }
        let needs = program
            .files()
            .find_map(|(_, file)| file.kind.loader_needs())
            .unwrap_or_default();
        let notice = Notice {
            ink: Ink::Text,
            text: format!("This can be read, but not run. {needs}"),
        };
        let code = FileCode(Symbols::new(PlacedProgram {
            tiles: Default::default(),
            program: program.into(),
            libraries: Vec::new(),
            built_in_firmware: None,
            other_code: Dialect::Q7(choice.target),
        }));
        let cursor = CodeCursor::default();
        let lines = Vec::new();
        Ok(Self {
            name: input.name,
            code,
            cursor,
            sources: Default::default(),
            list: None,
            notice: Some(notice),
            lines,
            has_quit: false,
        })
    }

    pub(super) fn key(&mut self, key: Key, settings: &mut Settings) {
        self.notice = None;
        if self.list.as_mut().is_some_and(|list| list.type_key(key)) {
            return;
        }
        if let Some(action) = settings.keymap.action(key) {
            self.notice = self.perform(action, settings).err().map(Notice::error);
        }
    }

    fn perform(&mut self, action: Action, settings: &mut Settings) -> Result<()> {
        let page = (self.lines.chunk_by(|one, next| one.1 == next.1).count() as i32 - 1).max(2);
        match (action, &mut self.list) {
            (Action::Theme, _) => settings.next_theme()?,
            (Action::Close | Action::Quit | Action::Help, Some(_)) => self.list = None,
            (_, Some(list)) => {
                let choice = list.perform(action);
                self.choose(choice);
            }
            (Action::Quit, _) => self.has_quit = true,
            (Action::Help, _) => self.list = Some(lists::short_help(&settings.keymap, HELP)),
            (Action::ElfView, _) => {
                self.list = Some(lists::files_view(&self.name, self.code.0.program()))
            }
            (Action::First | Action::Last, _) => self
                .cursor
                .go_to_edge(self.code.0.program(), action == Action::Last),
            (Action::Up, _) => self.cursor.move_by(&self.code, -1)?,
            (Action::Down, _) => self.cursor.move_by(&self.code, 1)?,
            (Action::PageUp, _) => self.cursor.move_by(&self.code, -page)?,
            (Action::PageDown | Action::Play, _) => self.cursor.move_by(&self.code, page)?,
            (Action::HalfPageUp, _) => self.cursor.move_by(&self.code, -page / 2)?,
            (Action::HalfPageDown, _) => self.cursor.move_by(&self.code, page / 2)?,
            (Action::Confirm, _) if !self.cursor.follow(&self.code)? => {
                bail!("This line leads nowhere else.")
            }
            (Action::JumpBack | Action::TourBack | Action::JumpForward, _) => {
                let direction = if action == Action::JumpForward {
                    Direction::Forward
                } else {
                    Direction::Backward
                };
                if !self.cursor.retrace(direction) {
                    bail!("There are no more jumps that way.");
                }
            }
            (Action::Confirm | Action::Close, _) => {}
            _ => self.ask(if action == Action::Search {
                Action::Symbols
            } else {
                action
            })?,
        }
        Ok(())
    }

    fn ask(&mut self, action: Action) -> Result<()> {
        let nothing = || match action {
            Action::Explain => eyre!("There is nothing more to say about this line."),
            _ => eyre!("That key needs a run, and {} cannot run.", self.name),
        };
        self.list = Some(
            match self.cursor.ask(&self.code, action)?.ok_or_else(nothing)? {
                CodeReply::Show(list) => list,
                CodeReply::Search(search) => search(self.code.0.program()),
            },
        );
        Ok(())
    }

    fn choose(&mut self, choice: Option<Choice>) {
        if let Some(Choice::Code(spot)) = choice {
            self.list = None;
            self.cursor.go_to(spot);
        }
    }

    pub(super) fn mouse(&mut self, mouse: MouseEvent) {
        if let Some(list) = &mut self.list {
            let choice = list.mouse(mouse);
            return self.choose(choice);
        }
        let under = self
            .lines
            .iter()
            .find(|(area, _)| area.contains(Position::new(mouse.column, mouse.row)));
        let moved = match (mouse.kind, under) {
            (MouseEventKind::ScrollUp, _) => self.cursor.move_by(&self.code, -WHEEL_ROWS),
            (MouseEventKind::ScrollDown, _) => self.cursor.move_by(&self.code, WHEEL_ROWS),
            (MouseEventKind::Down(MouseButton::Left), Some(&(_, ClickTarget::Code(spot)))) => {
                return self.cursor.select(spot);
            }
            _ => Ok(()),
        };
        self.notice = moved.err().map(Notice::error);
    }

    pub(super) fn draw(&mut self, buffer: &mut Buffer, settings: &Settings) {
        let theme = &settings.theme;
        let program = self.code.0.program();
        let section = self
            .cursor
            .spot(&self.code)
            .and_then(|spot| spot.section)
            .map(|id| &program[id]);
        let file = section
            .map(|section| &program[section.file])
            .or(program.files().next().map(|(_, file)| file));
        let what = match (program.files().len(), file) {
            (1, Some(file)) if file.name == self.name => file.kind.to_string(),
            (count, _) => format!("an archive of {}", counted(count as u64, "object file")),
        };
        let heading = [
            row![
                theme.paint(Ink::Focus, " q7dbg  "),
                theme.value(&self.name),
                "  ",
                theme.dim(what)
            ],
            row![
                " ",
                theme.dim(file.map(|file| file.dialect_sentence()).unwrap_or_default())
            ],
        ];
        let [title, body, keys] =
            Layout::vertical([Length(2), Fill(1), Length(1)]).areas(buffer.area);
        content::put(&heading, title, buffer);

        let mut slot = PaneSlot {
            area: body,
            tabs: vec![PaneId::Listing],
            shown: PaneId::Listing,
            is_boxed: false,
            targets: Vec::new(),
        };
        let inner = slot.inner();
        let width = inner.width.into();
        let height = inner.height.into();
        let look = Look {
            theme,
            width,
            height,
            is_focused: true,
            shows_relocations: true,
            marks: LineMarks::default(),
            source: &|line| self.sources.text(&line.path, self.code.0.program(), &[]),
        };
        let mut content = self.cursor.content(&self.code, &look).unwrap_or_default();
        let member = file
            .and_then(|file| file.name.strip_prefix(&self.name))
            .unwrap_or_default()
            .trim_matches(['(', ')']);
        content.title = format!("{member} {}", section.map_or("", |section| &section.name))
            .trim()
            .to_owned();
        screen::frame(&mut slot, &content, true, buffer, theme);
        content::put(&content.lines, inner, buffer);
        self.lines = content.targets_in(inner).collect();

        bars::keys(
            self.list
                .as_ref()
                .map_or(HINTS, |list| list.subject.hints()),
            settings,
            keys,
            buffer,
        );
        if let Some(list) = &mut self.list {
            list.draw_over(body, buffer, theme);
        }
        if let Some(notice) = &self.notice {
            bars::notice(notice, theme, buffer.area, buffer);
        }
    }
}
