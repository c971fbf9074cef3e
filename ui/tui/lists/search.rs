//! Narrows any list to the rows that have some text.

use crate::tui::keymap::Key;
use crossterm::event::{KeyCode, KeyModifiers};
use std::time::{Duration, Instant};

/// A long list is searched for so long at a time, so that keys are still answered within a frame.
const SLICE: Duration = Duration::from_millis(8);

/// The text that a list is searched for, and the rows that have it.
pub struct ListSearch {
    pub typed: String,
    pub is_typing: bool,
    /// The numbers of the rows that show, or `None` while all do.
    pub rows: Option<Vec<usize>>,
    /// The rows that have not been looked at yet.
    pub unsearched: std::ops::Range<usize>,
}

/// Edits `typed` as `key` asks, and says whether it is a key that edits.
pub fn edit(typed: &mut String, key: Key) -> bool {
    let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
    match key.code {
        KeyCode::Backspace => _ = typed.pop(),
        KeyCode::Char('u') if is_control => typed.clear(),
        KeyCode::Char(letter) if !is_control => {
            *typed += &q7dbg::text::printable(&letter.to_string())
        }
        _ => return false,
    }
    true
}

impl ListSearch {
    pub fn begun() -> Self {
        Self {
            typed: String::new(),
            is_typing: true,
            rows: None,
            unsearched: 0..0,
        }
    }

    /// Starts again, for a list of `count` rows.
    pub fn restart(&mut self, count: usize) {
        self.rows = (!self.typed.trim().is_empty()).then(Vec::new);
        self.unsearched = 0..if self.rows.is_some() { count } else { 0 };
    }

    /// Finds more of the rows. A row must have every word, in any letter case.
    pub fn go_on(&mut self, text_of: impl Fn(usize) -> String) {
        let (words, start) = (
            Vec::from_iter(self.typed.split_whitespace().map(str::to_lowercase)),
            Instant::now(),
        );
        while start.elapsed() < SLICE
            && let Some(rows) = &mut self.rows
            && let Some(row) = self.unsearched.next()
        {
            let text = text_of(row).to_lowercase();
            rows.extend(words.iter().all(|word| text.contains(word)).then_some(row));
        }
    }
}
