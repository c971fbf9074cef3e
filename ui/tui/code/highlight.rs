//! Colours a line of C.

use crate::tui::theme::{Ink, Theme};
use ratatui::text::Span;

const KEYWORDS: &str = "auto bool break case char class const continue default do double else \
                        enum extern float for goto if inline int long namespace return short \
                        signed sizeof static struct switch template typedef union unsigned void \
                        volatile while";

pub fn starts_in_comment(lines_above: &[String]) -> bool {
    let last_mark = |line: &String| {
        Some(line.rfind("/*") > line.rfind("*/"))
            .filter(|_| line.contains("/*") || line.contains("*/"))
    };
    lines_above
        .iter()
        .rev()
        .take(200)
        .find_map(last_mark)
        .unwrap_or(false)
}

pub fn spans(mut rest: &str, is_in_comment: &mut bool, theme: &Theme) -> Vec<Span<'static>> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut spans = Vec::new();
    while let Some(first) = rest.chars().next() {
        let (length, ink) = if *is_in_comment || rest.starts_with("/*") {
            *is_in_comment = !rest.contains("*/");
            (
                rest.find("*/").map_or(rest.len(), |end| end + 2),
                Ink::Comment,
            )
        } else if rest.starts_with("//") {
            (rest.len(), Ink::Comment)
        } else if matches!(first, '"' | '\'') {
            let mut is_escaped = false;
            let end = rest[1..].find(|c| {
                let was_escaped = is_escaped;
                is_escaped = c == '\\' && !was_escaped;
                c == first && !was_escaped
            });
            (end.map_or(rest.len(), |end| end + 2), Ink::Number)
        } else if is_in_word(first) {
            let (word, after) = rest.split_at(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()));
            (
                word.len(),
                if first.is_ascii_digit() {
                    Ink::Number
                } else if KEYWORDS.split(' ').any(|keyword| keyword == word) {
                    Ink::Mnemonic
                } else if after.starts_with('(') {
                    Ink::Symbol
                } else {
                    Ink::Text
                },
            )
        } else {
            (first.len_utf8(), Ink::Text)
        };
        spans.push(theme.paint(ink, &rest[..length]));
        rest = &rest[length..];
    }
    spans
}
