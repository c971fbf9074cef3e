//! The line at the bottom where the user types, with history and completion.

use super::command::Command;
use super::content::{self, Lines};
use super::keymap::Key;
use super::notice::Notice;
use super::theme::{Ink, Theme};
use crossterm::event::{KeyCode, KeyModifiers};
use q7dbg::search::QueryError;
use q7dbg::text;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use std::collections::HashMap;
use tui_input::{Input, InputRequest};

const LONGEST: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PromptKind {
    Command,
    GoTo,
    Address,
    Search,
    Bytes,
    Filter,
    Break,
    Bookmark,
    Save,
    Answer,
    Print,
    Display,
    Set,
}

impl PromptKind {
    /// The command that such a prompt is short for.
    pub fn command(self) -> Option<Command> {
        Some(match self {
            Self::GoTo => Command::Goto,
            Self::Address => Command::Hex,
            Self::Search => Command::Find,
            Self::Filter => Command::Filter,
            Self::Break => Command::Break,
            Self::Bookmark => Command::Bookmark,
            Self::Save => Command::Save,
            Self::Set => Command::Set,
            Self::Print => Command::Print,
            Self::Display => Command::Display,
            Self::Command | Self::Bytes | Self::Answer => return None,
        })
    }
    /// What stands before the text, and what is shown in its place while there is none.
    fn label_and_hint(self) -> (&'static str, &'static str) {
        match self {
            Self::Command => (
                ":",
                "a command (Tab lists them), or a word of what you want to do",
            ),
            Self::GoTo => (
                "go to: ",
                "an event, 50%, 0x18000, a symbol, a bookmark, or #7 for a relocation",
            ),
            Self::Address => (
                "show bytes at: ",
                "an address, a symbol, START:LENGTH or image@0x20",
            ),
            Self::Search => (
                "search: ",
                "splice format:N2, pc:main, reg:ps core:0 … Tab completes",
            ),
            Self::Bytes => (
                "search bytes: ",
                "a5 a5, a word such as 0x6099cb34, or \"text\"",
            ),
            Self::Filter => (
                "filter: ",
                "core:0, kind:call,return … nothing shows every event",
            ),
            Self::Break => (
                "break on: ",
                "main, write:0x80000, reg:a2 value:0, finding … Tab completes",
            ),
            Self::Bookmark => ("bookmark: ", "a name of one word, then a note if you like"),
            Self::Print => (
                "print: ",
                "a C expression, such as devices[1].name, *p or $a2",
            ),
            Self::Display => ("always show: ", "a C expression"),
            Self::Set => ("on a new branch, set ", "PLACE=VALUE, such as a2=1"),
            Self::Save => ("save trace as: ", "a file name"),
            Self::Answer => ("your answer: ", "Enter alone shows it"),
        }
    }
}

pub type History = HashMap<PromptKind, Vec<String>>;

pub struct Prompt {
    pub kind: PromptKind,
    input: Input,
    /// Whether the text is a suggestion, which typing replaces.
    is_suggested: bool,
    /// How many entries back in the history the text is from.
    recalled: usize,
    /// The words that Tab goes through. `completion` is the one that it is on.
    completions: Vec<String>,
    completion: Option<usize>,
    error: Option<QueryError>,
}

/// What a key has done to a prompt.
pub enum Typing {
    GoesOn,
    Cancelled,
    Submitted(String),
}

/// The edit that a key makes to the line, which is the same as in a shell.
fn edit_for(key: Key) -> Option<InputRequest> {
    let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
    Some(match (key.code, is_control) {
        (KeyCode::Char('u'), true) => InputRequest::DeleteLine,
        (KeyCode::Char('k'), true) => InputRequest::DeleteTillEnd,
        (KeyCode::Char('w'), true) => InputRequest::DeletePrevWord,
        (KeyCode::Backspace, _) => InputRequest::DeletePrevChar,
        (KeyCode::Delete, _) => InputRequest::DeleteNextChar,
        (KeyCode::Left, true) => InputRequest::GoToPrevWord,
        (KeyCode::Right, true) => InputRequest::GoToNextWord,
        (KeyCode::Left, false) => InputRequest::GoToPrevChar,
        (KeyCode::Right, false) => InputRequest::GoToNextChar,
        (KeyCode::Home, _) | (KeyCode::Char('a'), true) => InputRequest::GoToStart,
        (KeyCode::End, _) | (KeyCode::Char('e'), true) => InputRequest::GoToEnd,
        _ => return None,
    })
}

fn shared_start(words: &[String]) -> &str {
    let Some(first) = words.first() else {
        return "";
    };
    let ends = first
        .char_indices()
        .map(|(offset, letter)| offset + letter.len_utf8());
    let is_shared = |&end: &usize| {
        words
            .iter()
            .all(|other| other.get(..end) == first.get(..end))
    };
    &first[..ends.take_while(is_shared).last().unwrap_or(0)]
}

impl Prompt {
    pub fn new(kind: PromptKind, suggestion: &str) -> Self {
        Self {
            kind,
            input: suggestion.into(),
            is_suggested: !suggestion.is_empty(),
            recalled: 0,
            completions: Vec::new(),
            completion: None,
            error: None,
        }
    }

    /// A prompt in which typing goes on after `start`.
    pub fn begun(kind: PromptKind, start: &str) -> Self {
        Self {
            is_suggested: false,
            ..Self::new(kind, start)
        }
    }

    /// Takes a key. `candidates` gives the words that could finish some text.
    pub fn key(
        &mut self,
        key: Key,
        history: &mut Vec<String>,
        candidates: impl FnOnce(&str) -> Vec<String>,
    ) -> Typing {
        self.error = None;
        match key.code {
            KeyCode::Esc => return Typing::Cancelled,
            KeyCode::Enter => {
                let line = self.input.to_string();
                if !line.is_empty() && history.last() != Some(&line) {
                    history.push(line.clone());
                }
                return Typing::Submitted(line);
            }
            KeyCode::Tab => self.complete(candidates),
            _ => self.edit(key, history),
        }
        Typing::GoesOn
    }

    /// Shows what is wrong with the line that was submitted.
    pub fn refuse(&mut self, error: QueryError) {
        (self.error, self.is_suggested) = (Some(error), false);
    }

    /// Inserts typed text. It replaces a suggestion, unless it starts with a space.
    pub fn insert(&mut self, typed: &str) {
        if std::mem::take(&mut self.is_suggested) && !typed.starts_with(' ') {
            self.input.reset();
        }
        if self.input.value().len() + typed.len() <= LONGEST {
            for letter in text::printable(typed).chars() {
                self.input.handle(InputRequest::InsertChar(letter));
            }
        }
    }

    fn before_cursor(&self) -> String {
        self.input
            .value()
            .chars()
            .take(self.input.cursor())
            .collect()
    }

    /// Completes a word. The first Tab fills in what all candidates share; later ones try each.
    fn complete(&mut self, candidates: impl FnOnce(&str) -> Vec<String>) {
        self.is_suggested = false;
        let typed = self.before_cursor();
        let (earlier_words, partial) =
            typed.split_at(typed.rfind(' ').map_or(0, |space| space + 1));
        let word = if self.completions.len() > 1 {
            let next = self
                .completion
                .map_or(0, |current| (current + 1) % self.completions.len());
            &self.completions[*self.completion.insert(next)]
        } else {
            self.completions = candidates(&typed);
            shared_start(&self.completions)
        };
        if word.len() >= partial.len() || self.completion.is_some() {
            let head = format!("{earlier_words}{word}");
            let tail = &self.input.value()[typed.len()..];
            self.input = Input::new(format!("{head}{tail}")).with_cursor(head.chars().count());
        }
    }

    fn edit(&mut self, key: Key, history: &[String]) {
        self.completions.clear();
        self.completion = None;
        match key.code {
            _ if let Some(edit) = edit_for(key) => _ = self.input.handle(edit),
            KeyCode::Up => self.recall(self.recalled + 1, history),
            KeyCode::Down => self.recall(self.recalled.saturating_sub(1), history),
            KeyCode::Char(letter) if !key.modifiers.contains(KeyModifiers::CONTROL) => {
                self.insert(&letter.to_string())
            }
            _ => {}
        }
        self.is_suggested = false;
    }

    fn recall(&mut self, entries_back: usize, history: &[String]) {
        if !history.is_empty() {
            self.recalled = entries_back.min(history.len());
            let entry = history.get(history.len() - self.recalled);
            self.input = entry.cloned().unwrap_or_default().into();
        }
    }

    /// The prompt's own line, and one that points at the bad word.
    fn line_and_pointer(&self, width: usize, theme: &Theme) -> [Line<'static>; 2] {
        let (label, hint) = self.kind.label_and_hint();
        let typed = self.input.value();
        let mut hidden_columns = self
            .input
            .visual_scroll(width.saturating_sub(label.len() + 2));
        let mut line = row![theme.paint(Ink::Focus, label)];
        let mut pointer = " ".repeat(label.len());
        for (position, (offset, letter)) in
            typed.char_indices().chain([(typed.len(), ' ')]).enumerate()
        {
            let is_bad = self
                .error
                .as_ref()
                .is_some_and(|error| error.at.contains(&offset) || error.at.start == offset);
            let ink = match position == self.input.cursor() {
                true => Ink::Selection,
                false if is_bad => Ink::Error,
                false if self.is_suggested => Ink::Value,
                false => Ink::Text,
            };
            let span = theme.paint(ink, letter);
            if hidden_columns > 0 {
                hidden_columns = hidden_columns.saturating_sub(span.width());
                continue;
            }
            pointer += &if is_bad { "↓" } else { " " }.repeat(span.width());
            line.push_span(span);
        }
        line.extend(typed.is_empty().then(|| theme.dim(hint)));
        [line, row![theme.paint(Ink::Error, pointer)]]
    }

    fn completion_line(&self, width: usize, theme: &Theme) -> Line<'static> {
        let word = |(number, word): (usize, &String)| {
            let ink = if Some(number) == self.completion {
                Ink::Selection
            } else {
                Ink::Text
            };
            [theme.paint(ink, word), Span::from("  ")]
        };
        let first = self.completion.unwrap_or(0).saturating_sub(2);
        let shown = self
            .completions
            .iter()
            .enumerate()
            .skip(first)
            .take(width / 3);
        shown.flat_map(word).collect()
    }

    /// Takes the bottom row of the screen, and the rows above it for an error or for completions.
    pub fn draw(&self, notice: Option<&Notice>, buffer: &mut Buffer, theme: &Theme) {
        let width = usize::from(buffer.area.width);
        let [line, pointer] = self.line_and_pointer(width, theme);
        let mut lines = Lines::new();
        if let Some(error) = &self.error {
            lines.extend(content::prose(theme, Ink::Error, &error.message, width));
            lines.push(pointer);
        } else if self.completions.len() > 1 {
            lines.push(self.completion_line(width, theme));
        } else if let Some(notice) = notice {
            lines.extend(content::prose(theme, notice.ink, &notice.text, width));
        }
        lines.push(line);

        // The title stays in sight.
        let height = (lines.len() as u16).min(buffer.area.height.saturating_sub(1));
        let area = Rect {
            y: buffer.area.bottom() - height,
            height,
            ..buffer.area
        };
        content::clear(area, buffer, theme);
        content::put(&lines[lines.len() - usize::from(height)..], area, buffer);
    }
}
