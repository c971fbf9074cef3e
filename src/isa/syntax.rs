//! Assembly text in pieces, so that a screen can colour each for what it is.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Mnemonic,
    Register,
    Number,
    Symbol,
    Punctuation,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Syntax {
    pub tokens: Vec<Token>,
}

impl Syntax {
    pub fn of(kind: TokenKind, text: impl ToString) -> Self {
        let mut syntax = Self::default();
        syntax.push(kind, text);
        syntax
    }

    pub fn push(&mut self, kind: TokenKind, text: impl ToString) {
        self.tokens.push(Token {
            kind,
            text: text.to_string(),
        });
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.tokens.extend(other.tokens);
    }

    /// Adds an operand after the mnemonic or after the operand before it.
    pub(crate) fn push_operand(&mut self, kind: TokenKind, text: impl ToString) {
        self.push(
            TokenKind::Punctuation,
            if self.tokens.len() == 1 { " " } else { ", " },
        );
        self.push(kind, text);
    }
}

impl fmt::Display for Syntax {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.tokens
            .iter()
            .try_for_each(|token| f.write_str(&token.text))
    }
}
