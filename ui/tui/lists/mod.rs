//! Lists that lie over the panes: help, findings, the ELF view, chains of why, and menus.

mod answers;
mod bundle;
mod code;
mod elf;
mod list;
mod picker;
mod prelink;
mod reference;
mod search;

pub use answers::side_by_side;
pub use reference::all_terms;

pub use answers::{bookmarks, branches, breakpoints, findings, why};
pub use bundle::{event_explanation, item_explanation};
pub use code::{callers, referrers, symbols};
pub use elf::{elf_view, files_view};
use list::Filter;
pub use list::{List, WHEEL_ROWS};
pub use picker::{host_picker, kernel_picker};
pub use prelink::{image_differences, poison, prelinked, relocations};
pub use reference::{actions_with, explanation, help, short_help, special_register, term, terms};

use super::action::Action;
use super::content::{self, Lines};
use super::theme::{Ink, Theme};
use q7dbg::expr::Question;
use q7dbg::isa::pool::KernelId;
use q7dbg::model::{EventIndex, Place};
use q7dbg::program::Spot;
use q7dbg::samples::Sample;
use q7dbg::search::Query;

pub const WIDTH: u16 = 120;

#[derive(Clone, Copy)]
pub enum Launch {
    Walkthrough(&'static str),
    Sample(&'static Sample),
    /// A host library's blob, from the start of its prelink.
    Blob(usize),
    /// A host library's blob, from where the given kernel returns.
    Kernel(usize, KernelId),
    Firmware(usize),
}

/// What picking a row does.
#[derive(Clone)]
pub enum Choice {
    Event(EventIndex, Option<Place>),
    /// Go to the query's first match in the run. `Next` goes to its next match from here.
    First(Query),
    Next(Query),
    Follow(String, Question),
    /// Show only the events that match, and go to the first.
    Filter(Query),
    /// Select these bytes in the hex pane.
    Bytes(q7dbg::model::Span),
    /// Show this spot in the listing.
    Code(Spot),
    Term(&'static super::glossary::Term),
    Launch(Launch),
    Branch(q7dbg::session::BranchId),
    Action(Action),
}

#[derive(Clone, Copy, PartialEq)]
pub enum ListKind {
    /// Text that only scrolls.
    Reading,
    Choices,
    /// Choices that typing narrows.
    Filtered,
    Breakpoints,
    Bookmarks,
    Branches,
}

#[derive(Clone)]
pub struct Item {
    /// The label at the start of the item. The text wraps to the right of it.
    head: String,
    /// What stands in the head's place on further lines, if not spaces.
    hanging: String,
    text: String,
    ink: Ink,
    /// An ink for each character of the text, if the item is a line of a drawing, which
    /// never wraps.
    inks: Vec<Ink>,
    choice: Option<Choice>,
}

impl Item {
    pub fn new(head: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            head: head.into(),
            hanging: String::new(),
            text: text.into(),
            ink: Ink::Text,
            inks: Vec::new(),
            choice: None,
        }
    }

    fn drawn(head: impl Into<String>, parts: impl IntoIterator<Item = (Ink, String)>) -> Self {
        let mut item = Self::new(head, "");
        for (ink, text) in parts {
            item.inks.extend(text.chars().map(|_| ink));
            item.text += &text;
        }
        item
    }

    pub fn heading(text: impl Into<String>) -> Self {
        Self::new("", text).inked(Ink::Focus)
    }

    pub fn gap() -> Self {
        Self::new("", "")
    }

    pub fn inked(self, ink: Ink) -> Self {
        Self { ink, ..self }
    }

    fn hanging(self, hanging: String) -> Self {
        Self { hanging, ..self }
    }

    pub fn choosing(self, choice: Choice) -> Self {
        Self {
            choice: Some(choice),
            ..self
        }
    }

    /// Wraps the item. The head is ASCII or drawing characters, so each character is one column.
    fn wrapped(&self, width: usize) -> Vec<String> {
        if !self.inks.is_empty() {
            return vec![self.text.clone()];
        }
        let lines = content::wrap(
            &self.text,
            width.saturating_sub(self.head.chars().count()).max(8),
        );
        lines.into_iter().map(|line| line.into_owned()).collect()
    }

    fn lines(&self, width: usize, is_selected: bool, theme: &Theme) -> Lines {
        let indent = self.head.chars().count();
        let line = |(number, text): (usize, String)| {
            let head = if number == 0 {
                self.head.clone()
            } else {
                format!("{:indent$}", self.hanging)
            };
            if is_selected {
                row![theme.paint(
                    Ink::Selection,
                    format!(
                        "{}{:width$}",
                        if number == 0 { '▶' } else { ' ' },
                        head + &text
                    )
                )]
            } else if self.inks.is_empty() {
                row![" ", theme.address(head), theme.paint(self.ink, text)]
            } else {
                let letters = text
                    .chars()
                    .zip(&self.inks)
                    .map(|(letter, &ink)| theme.paint(ink, letter));
                [" ".into(), theme.address(head)]
                    .into_iter()
                    .chain(letters)
                    .collect()
            }
        };
        self.wrapped(width)
            .into_iter()
            .enumerate()
            .map(line)
            .collect()
    }
}
