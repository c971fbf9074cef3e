//! A line at the bottom of the screen, which the next key clears.

use super::theme::Ink;
use q7dbg::query::Direction;
use q7dbg::search::Query;
use q7dbg::text;

pub struct Notice {
    pub ink: Ink,
    pub text: String,
}

impl Notice {
    pub fn plain(text: impl Into<String>) -> Self {
        Self {
            ink: Ink::Text,
            text: text.into(),
        }
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self {
            ink: Ink::Warning,
            text: text.into(),
        }
    }

    pub fn error(error: impl std::fmt::Display) -> Self {
        Self {
            ink: Ink::Error,
            text: text::printable_lines(&error.to_string()),
        }
    }
}

pub fn side(direction: Direction) -> &'static str {
    match direction {
        Direction::Forward => "after",
        Direction::Backward => "before",
    }
}

/// Each of a query's hints as a sentence, with a space before it.
pub fn hints_of(query: &Query) -> String {
    let unevaluated = query.unevaluated().map(|remark| remark.to_string());
    query
        .hints()
        .iter()
        .chain(&unevaluated)
        .map(|hint| format!(" {hint}."))
        .collect()
}
