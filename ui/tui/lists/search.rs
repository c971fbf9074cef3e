//! Narrows any list to the rows that have some text.

use crate::tui::keymap::Key;
use crossterm::event::{KeyCode, KeyModifiers};

/// A longer list is searched only once the text is complete.
const MOST_SEARCHED_AS_TYPED: usize = 5000;

/// The text that a list is searched for, and the rows that have it.
pub struct ListSearch {
    pub typed: String,
    pub is_typing: bool,
    /// The numbers of the rows that show, or `None` while all do.
    pub rows: Option<Vec<usize>>,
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
        }
    }

    /// Finds the rows again. A row must have every word, in any letter case.
    pub fn narrow(&mut self, count: usize, text_of: impl Fn(usize) -> String) {
        let words = Vec::from_iter(self.typed.split_whitespace().map(str::to_lowercase));
        let has_all = |&row: &usize| {
            let text = text_of(row).to_lowercase();
            words.iter().all(|word| text.contains(word))
        };
        let is_due = !words.is_empty() && (!self.is_typing || count <= MOST_SEARCHED_AS_TYPED);
        self.rows = is_due.then(|| (0..count).filter(has_all).collect());
    }
}
