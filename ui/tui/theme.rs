//! Themes. Colour only ever repeats what a mark or a word already says.

use color_eyre::eyre::{Result, eyre};
use q7dbg::files::{self, MAX_TOML};
use q7dbg::isa::{Syntax, TokenKind};
use q7dbg::text;
use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use serde::Deserialize;
use std::collections::HashMap;
use std::path::Path;

pub const BUILT_IN: [(&str, &str); 5] = [
    ("default", include_str!("../../themes/default.toml")),
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    (
        "colour-blind",
        include_str!("../../themes/colour-blind.toml"),
    ),
    ("monochrome", include_str!("../../themes/monochrome.toml")),
];

/// What a piece of text is, which decides its style.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ink {
    Base,
    Text,
    Dim,
    Border,
    Focus,
    Selection,
    Address,
    Value,
    Changed,
    Poison,
    Copied,
    Zeroed,
    Relocated,
    Written,
    Code,
    Data,
    Comment,
    Good,
    Warning,
    Error,
    Highlight,
    Mnemonic,
    Register,
    Number,
    Symbol,
}

impl From<TokenKind> for Ink {
    fn from(kind: TokenKind) -> Self {
        match kind {
            TokenKind::Mnemonic => Self::Mnemonic,
            TokenKind::Register => Self::Register,
            TokenKind::Number => Self::Number,
            TokenKind::Symbol => Self::Symbol,
            TokenKind::Punctuation => Self::Text,
            TokenKind::Unknown => Self::Dim,
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Written(Style);

impl TryFrom<String> for Written {
    type Error = String;
    fn try_from(words: String) -> Result<Self, String> {
        let colour = |word: &str| {
            word.parse::<Color>().map_err(|_| {
                format!("`{word}` is no colour, nor bold, dim, italic, underlined or reversed")
            })
        };
        let mut style = Style::new();
        let mut rest = words.split_whitespace();
        while let Some(word) = rest.next() {
            style = match Modifier::from_name(&word.to_ascii_uppercase()) {
                Some(modifier) => style.add_modifier(modifier),
                None if word.eq_ignore_ascii_case("on") => {
                    style.bg(colour(rest.next().ok_or("`on` needs a colour after it")?)?)
                }
                None => style.fg(colour(word)?),
            };
        }
        Ok(Self(style))
    }
}

#[derive(Clone, Debug)]
pub struct Theme {
    pub name: String,
    styles: HashMap<Ink, Style>,
}

impl Theme {
    /// Loads a theme, given a built-in theme's name or else the path of a file.
    pub fn load(name_or_path: &Path) -> Result<Self> {
        let name = text::path(name_or_path);
        let source = match BUILT_IN
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(&name.replace("color", "colour")))
        {
            Some((_, source)) => source.to_string(),
            None if files::looks_like_path(name_or_path) => {
                files::read_text(name_or_path, MAX_TOML)?
            }
            None => {
                return Err(eyre!(
                    "there is no theme `{name}`; use {} or a file",
                    BUILT_IN.map(|(name, _)| name).join(", ")
                ));
            }
        };
        let mut styles = HashMap::new();
        for source in [BUILT_IN[0].1, &source] {
            let written: HashMap<Ink, Written> = toml::from_str(source).map_err(|error| {
                eyre!(
                    "{name} is not a valid theme: {}\nStart from a built-in one: q7dbg show \
                     theme dark",
                    text::printable_lines(&error.to_string())
                )
            })?;
            styles.extend(written.into_iter().map(|(ink, written)| (ink, written.0)));
        }
        Ok(Self { name, styles })
    }

    pub fn style(&self, ink: Ink) -> Style {
        self.styles.get(&ink).copied().unwrap_or_default()
    }

    pub fn paint(&self, ink: Ink, text: impl ToString) -> Span<'static> {
        Span::styled(text.to_string(), self.style(ink))
    }

    pub fn syntax(&self, syntax: Syntax) -> impl Iterator<Item = Span<'static>> {
        syntax
            .tokens
            .into_iter()
            .map(|token| self.paint(token.kind.into(), token.text))
    }

    pub fn dim(&self, text: impl ToString) -> Span<'static> {
        self.paint(Ink::Dim, text)
    }

    pub fn address(&self, text: impl ToString) -> Span<'static> {
        self.paint(Ink::Address, text)
    }

    pub fn value(&self, text: impl ToString) -> Span<'static> {
        self.paint(Ink::Value, text)
    }
}

/// Each character that the screen draws with, and what stands for it in ASCII.
const ASCII_FOR: [(&str, char); 13] = [
    ("─━", '-'),
    ("│┃", '|'),
    ("┌┐└┘╭╮╰╯├┤┬┴┼┏┓┗┛", '+'),
    ("→▶▸›↳", '>'),
    ("←", '<'),
    ("↑▲", '^'),
    ("↓", 'v'),
    ("░≈", '~'),
    ("█▒", '#'),
    ("·…", '.'),
    ("●", 'O'),
    ("◆•", '*'),
    ("✗", 'X'),
];

pub fn ascii_for(c: char) -> char {
    if c.is_ascii() {
        c
    } else {
        ASCII_FOR
            .iter()
            .find(|(drawn, _)| drawn.contains(c))
            .map_or('?', |&(_, plain)| plain)
    }
}

pub fn make_ascii(buffer: &mut Buffer) {
    for cell in buffer
        .content
        .iter_mut()
        .filter(|cell| !cell.symbol().is_ascii())
    {
        cell.set_char(cell.symbol().chars().next().map_or('?', ascii_for));
    }
}
