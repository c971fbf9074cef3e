//! Assembly text in pieces, so that a screen can colour each for what it is.

use std::fmt;

/// What a piece of assembly text is, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// The name of an operation.
    Mnemonic,
    /// The name of a register.
    Register,
    /// A numeric operand.
    Number,
    /// A target, shown as a name or an address.
    Symbol,
    /// Spaces, separators, and a bundle's braces and format name.
    Punctuation,
    /// Text that stands for something that could not be decoded.
    Unknown,
}

/// One piece of assembly text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// What the piece is.
    pub kind: TokenKind,
    /// The characters to show.
    pub text: String,
}

/// The assembly text of an instruction, cut into tokens.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Syntax {
    /// The pieces from left to right. Joined with nothing between them, they give the text.
    pub tokens: Vec<Token>,
}

impl Syntax {
    /// Starts a text with one token.
    pub fn of(kind: TokenKind, text: impl ToString) -> Self {
        let mut syntax = Self::default();
        syntax.push(kind, text);
        syntax
    }

    /// Adds a token at the end.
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
