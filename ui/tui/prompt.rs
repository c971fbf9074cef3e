//! The line at the bottom where the user types, with history and completion.

use super::keymap::Key;
use super::theme::{Ink, Theme};
use super::{Session, Settings};
use crossterm::event::{KeyCode, KeyModifiers};
use q7dbg::query::QueryError;
use q7dbg::text;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use std::collections::HashMap;

const LONGEST: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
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
}

impl Purpose {
    /// What stands before the text, and what is shown in its place while there is none.
    fn label_and_hint(self) -> (&'static str, &'static str) {
        match self {
            Self::Command => (":", "Tab lists the commands"),
            Self::GoTo => ("go to: ", "an event, 50%, an address (0x18000), a symbol or a bookmark"),
            Self::Address => ("show bytes at: ", "an address, a symbol, START:LENGTH or image@0x20"),
            Self::Search => ("search: ", "splice format:N2, pc:main, reg:ps core:0 … Tab completes"),
            Self::Bytes => ("search bytes: ", "a5 a5, a word such as 0x6099cb34, or \"text\""),
            Self::Filter => ("filter: ", "core:0, kind:call,return … nothing shows every event"),
            Self::Break => ("break on: ", "main, write:0x80000, reg:a2 value:0, finding … Tab completes"),
            Self::Bookmark => ("bookmark: ", "a name, then a note if you like"),
            Self::Save => ("save trace as: ", "a file name"),
            Self::Answer => ("your answer: ", "Enter alone shows it"),
        }
    }
}

pub type History = HashMap<Purpose, Vec<String>>;

pub struct Prompt {
    pub purpose: Purpose,
    pub text: String,
    /// A byte offset in `text`.
    cursor: usize,
    /// Whether `text` is a suggestion, which typing replaces.
    is_suggested: bool,
    /// How many entries back in the history `text` is from.
    recalled: usize,
    /// The words that Tab goes through, and the one that it is on.
    completions: Vec<String>,
    completion: Option<usize>,
    pub error: Option<QueryError>,
}

impl Prompt {
    pub fn new(purpose: Purpose, suggestion: &str) -> Self {
        let (text, is_suggested) = (suggestion.to_owned(), !suggestion.is_empty());
        Self {
            purpose,
            cursor: text.len(),
            text,
            is_suggested,
            recalled: 0,
            completions: Vec::new(),
            completion: None,
            error: None,
        }
    }

    fn replace(&mut self, from: usize, with: &str) {
        let from =
            if std::mem::take(&mut self.is_suggested) && with.starts_with(|c: char| c != ' ') { 0 } else { from };
        if self.text.len() + with.len() <= LONGEST {
            self.text.replace_range(from..self.cursor, with);
            self.cursor = from + with.len();
        }
    }

    fn word_start(&self) -> usize {
        self.text[..self.cursor].rfind(' ').map_or(0, |space| space + 1)
    }

    /// The first Tab fills in what all candidates share; further ones go through them.
    fn complete(&mut self, candidates: impl FnOnce(&str) -> Vec<String>) {
        self.is_suggested = false;
        let word = if self.completions.len() > 1 {
            let next = self.completion.map_or(0, |current| (current + 1) % self.completions.len());
            self.completions[*self.completion.insert(next)].clone()
        } else {
            self.completions = candidates(&self.text[..self.cursor]);
            let Some(first) = self.completions.first() else { return };
            let shared = first.char_indices().map(|(offset, c)| offset + c.len_utf8());
            let shared = shared
                .take_while(|&end| self.completions.iter().all(|other| other.get(..end) == first.get(..end)))
                .last();
            first[..shared.unwrap_or(0)].to_owned()
        };
        if word.len() >= self.cursor - self.word_start() || self.completion.is_some() {
            self.replace(self.word_start(), &word);
        }
    }

    fn edit(&mut self, key: Key, history: &[String]) {
        (self.completions, self.completion) = (Vec::new(), None);
        let before = self.text[..self.cursor].chars().next_back().map_or(0, char::len_utf8);
        let after = self.text[self.cursor..].chars().next().map_or(0, char::len_utf8);
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match (key.code, is_control) {
            (KeyCode::Char('u'), true) => self.replace(0, ""),
            (KeyCode::Char('w'), true) => {
                self.replace(self.text[..self.cursor].trim_end().rfind(' ').map_or(0, |space| space + 1), "")
            }
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => self.replace(self.cursor - before, ""),
            (KeyCode::Delete, _) => self.text.replace_range(self.cursor..self.cursor + after, ""),
            (KeyCode::Left, _) => self.cursor -= before,
            (KeyCode::Right, _) => self.cursor += after,
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => self.cursor = 0,
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => self.cursor = self.text.len(),
            (KeyCode::Up | KeyCode::Down, _) if !history.is_empty() => {
                self.recalled = if key.code == KeyCode::Up {
                    (self.recalled + 1).min(history.len())
                } else {
                    self.recalled.saturating_sub(1)
                };
                self.text = history.get(history.len() - self.recalled).cloned().unwrap_or_default();
                self.cursor = self.text.len();
            }
            (KeyCode::Char(c), false) => self.replace(self.cursor, &text::printable(c.encode_utf8(&mut [0; 4]))),
            _ => {}
        }
        self.is_suggested = false;
    }

    /// Takes the bottom row of the screen, and the rows above it for an error or for completions.
    pub fn draw(&self, buffer: &mut Buffer, theme: &Theme) {
        let (label, hint) = self.purpose.label_and_hint();
        let width = usize::from(buffer.area.width);
        let mut spans = vec![theme.paint(Ink::Focus, label)];
        let hidden = self.text[..self.cursor].chars().count().saturating_sub(width.saturating_sub(label.len() + 2));
        let mut pointer = " ".repeat(label.len());
        for (offset, c) in self.text.char_indices().chain([(self.text.len(), ' ')]).skip(hidden) {
            let is_bad =
                self.error.as_ref().is_some_and(|error| error.at.contains(&offset) || error.at.start == offset);
            let ink = if is_bad {
                Ink::Error
            } else if self.is_suggested {
                Ink::Value
            } else {
                Ink::Text
            };
            spans.push(theme.paint(if offset == self.cursor { Ink::Selection } else { ink }, c));
            pointer.push(if is_bad { '↓' } else { ' ' });
        }
        spans.push(theme.dim(if self.text.is_empty() { hint } else { "" }));

        let mut lines: Vec<Line> = Vec::new();
        if let Some(error) = &self.error {
            lines.extend(
                textwrap::wrap(&error.message, width.max(1)).iter().map(|line| row![theme.paint(Ink::Error, line)]),
            );
            lines.push(row![theme.paint(Ink::Error, pointer)]);
        } else if self.completions.len() > 1 {
            let first = self.completion.unwrap_or(0).saturating_sub(2);
            let word = |(number, word): (usize, &String)| {
                [
                    theme.paint(if Some(number) == self.completion { Ink::Selection } else { Ink::Text }, word),
                    "  ".into(),
                ]
            };
            lines.push(
                self.completions
                    .iter()
                    .enumerate()
                    .skip(first)
                    .take(width / 3)
                    .flat_map(word)
                    .collect::<Vec<Span>>()
                    .into(),
            );
        }
        lines.push(spans.into());
        let height = (lines.len() as u16).min(buffer.area.height);
        let area = Rect { y: buffer.area.bottom() - height, height, ..buffer.area };
        super::panes::clear(area, buffer, theme);
        super::panes::put(&lines[lines.len() - usize::from(height)..], area, buffer);
    }
}

impl Session {
    pub(super) fn edit_prompt(&mut self, key: Key, settings: &mut Settings) {
        let Some(mut prompt) = self.prompt.take() else { return };
        prompt.error = None;
        match key.code {
            KeyCode::Esc => return,
            KeyCode::Enter => {
                let history = self.history.entry(prompt.purpose).or_default();
                history
                    .extend(Some(prompt.text.clone()).filter(|text| !text.is_empty() && history.last() != Some(text)));
                let Err(error) = self.submit(prompt.purpose, &prompt.text, settings) else { return };
                (prompt.error, prompt.is_suggested) = (Some(error), false);
            }
            KeyCode::Tab => {
                let purpose = prompt.purpose;
                prompt.complete(|typed| self.completions(purpose, typed));
            }
            _ => prompt.edit(key, self.history.get(&prompt.purpose).map_or(&[], Vec::as_slice)),
        }
        self.prompt = Some(prompt);
    }

    /// Outside a prompt a paste is dropped, so that its letters do not act as keys.
    pub fn paste(&mut self, pasted: &str) {
        if let Some(prompt) = &mut self.prompt {
            prompt.replace(prompt.cursor, &text::printable(pasted.trim()));
        } else if let Some(list) = &mut self.list {
            list.paste(pasted.trim());
        }
    }
}
