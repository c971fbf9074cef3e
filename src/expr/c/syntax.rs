//! Reads a C expression.

use super::literal::Literal;
use super::type_name::TypeName;
use crate::address::Addr;
use crate::model::RegisterName;
use crate::program::{NameMeaning, Program};
use crate::text;
use std::sync::OnceLock;

const DEEPEST: usize = 64;
const LONGEST: usize = 1024;
/// The binary operators, from the loosest binding to the tightest.
const BINARY: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["@"],
    &["+", "-"],
    &["*", "/", "%"],
];
const PAIRS: [&str; 9] = ["->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

#[derive(Clone, Debug)]
pub(super) struct Name {
    pub word: String,
    /// The register that the word would name, if nothing in the program hid it.
    pub register: Option<RegisterName>,
    /// The symbol of this name. It is cached, since a condition asks at every event and the symbols
    /// have no index.
    pub(crate) symbol: OnceLock<Option<Result<Untyped, String>>>,
}

impl Name {
    pub fn new(word: String) -> Self {
        Self {
            register: RegisterName::parse(&word),
            word,
            symbol: OnceLock::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Literal(Literal),
    Name(Name),
    Member(Box<Node>, String),
    Unary(char, Box<Node>),
    Binary(&'static str, Box<[Node; 2]>),
    Choice(Box<[Node; 3]>),
    /// An array or a pointer, the first index to take, and the index to stop before.
    Slice(Box<Node>, Option<Box<Node>>, Option<Box<Node>>),
    Cast(TypeName, Box<Node>),
    SizeOf(Box<Node>),
}

/// A parsed C expression, which can be evaluated in any frame and at any event.
#[derive(Clone, Debug)]
pub struct Expression {
    pub(super) root: Node,
    pub(super) names: Vec<String>,
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || "_$".contains(c)
}

/// The length of the number that starts `text`, with its exponent and suffix, as C's preprocessor
/// takes it.
fn number_length(text: &str) -> usize {
    let exponent = if text.to_ascii_lowercase().starts_with("0x") {
        ['p', 'P']
    } else {
        ['e', 'E']
    };
    let goes_on = |&(at, c): &(usize, char)| {
        is_in_word(c) || ".'".contains(c) || ("+-".contains(c) && text[..at].ends_with(exponent))
    };
    text.char_indices()
        .find(|part| !goes_on(part))
        .map_or(text.len(), |(at, _)| at)
}

/// The length of the name that starts `text`, with its namespaces.
fn name_length(text: &str) -> usize {
    let goes_on = |&(at, c): &(usize, char)| {
        is_in_word(c) || (c == ':' && (text[at..].starts_with("::") || text[..at].ends_with(':')))
    };
    text.char_indices()
        .find(|part| !goes_on(part))
        .map_or(text.len(), |(at, _)| at)
}

fn character_length(text: &str) -> usize {
    let inside = text
        .char_indices()
        .skip(if text.starts_with("'\\") { 3 } else { 2 });
    inside
        .filter(|&(_, c)| c == '\'')
        .map(|(at, _)| at + 1)
        .next()
        .unwrap_or(text.len())
}

fn tokens(text: &str) -> Vec<&str> {
    let mut found: Vec<&str> = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let follows_an_operand =
            text[..text.len() - rest.len()].ends_with(|c| is_in_word(c) || c == ']');
        let length = match rest.as_bytes() {
            [b'0'..=b'9', ..] => number_length(rest),
            [b'.', b'0'..=b'9', ..] if !follows_an_operand => number_length(rest),
            [b'\'', ..] => character_length(rest),
            _ if is_in_word(first) || rest.starts_with("::") => name_length(rest),
            _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
            _ => first.len_utf8(),
        };
        found.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    found
}

struct Parser<'a> {
    tokens: &'a [&'a str],
    program: &'a Program,
    names: Vec<String>,
    depth: usize,
}

impl Expression {
    /// Whether it names nothing but registers.
    pub(crate) fn is_of_registers(&self) -> bool {
        self.names.iter().all(|name| name.starts_with('$'))
    }

    /// The names that the expression uses, other than those of members and types.
    pub fn names(&self) -> &[String] {
        &self.names
    }
    /// Parses `typed`. The types that `program` defines tell a cast from a name in brackets.
    pub fn parse(typed: &str, program: &Program) -> Result<Self, String> {
        if typed.len() > LONGEST {
            return Err(format!("an expression has at most {LONGEST} bytes"));
        }
        let tokens = tokens(typed);
        let mut parser = Parser {
            tokens: &tokens,
            program,
            names: Vec::new(),
            depth: 0,
        };
        let root = parser.choice()?;
        if parser.tokens.is_empty() {
            Ok(Self {
                root,
                names: parser.names,
            })
        } else {
            Err(parser.expected("an operator"))
        }
    }
}

impl Parser<'_> {
    fn takes(&mut self, token: &str) -> bool {
        let is_next = self.tokens.first() == Some(&token);
        self.tokens = &self.tokens[is_next.into()..];
        is_next
    }

    fn expected(&self, what: &str) -> String {
        match self.tokens.first() {
            Some(&"=") => "an expression cannot assign; == compares".into(),
            Some(&"or") => "C writes `or` as ||; in a query, the words come before the `if`".into(),
            Some(&"and") => {
                "C writes `and` as &&; in a query, the words come before the `if`".into()
            }
            Some(found) => format!(
                "expected {what}, and found `{}`",
                text::name(found.as_bytes())
            ),
            None => format!("expected {what} at the end"),
        }
    }

    fn require(&mut self, token: &str) -> Result<(), String> {
        if self.takes(token) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{token}`")))
        }
    }

    fn nested(&mut self, read: fn(&mut Self) -> Result<Node, String>) -> Result<Node, String> {
        self.depth += 1;
        let node = if self.depth > DEEPEST {
            Err(format!("an expression nests at most {DEEPEST} deep"))
        } else {
            read(self)
        };
        self.depth -= 1;
        node
    }

    fn choice(&mut self) -> Result<Node, String> {
        let condition = self.binary(0)?;
        if !self.takes("?") {
            return Ok(condition);
        }
        let chosen = self.nested(Self::choice)?;
        self.require(":")?;
        Ok(Node::Choice(Box::new([
            condition,
            chosen,
            self.nested(Self::choice)?,
        ])))
    }

    fn binary(&mut self, level: usize) -> Result<Node, String> {
        let Some(operators) = BINARY.get(level) else {
            return self.unary();
        };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.takes(operator)) {
            left = Node::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    /// Reads `(TYPE)`, if that comes next.
    fn cast(&mut self) -> Option<TypeName> {
        let (name, rest) = TypeName::parse(self.tokens)?;
        if name.built_in().is_none() {
            let (keyword, tag) = name.tag()?;
            let is_type = |meaning: &NameMeaning| matches!(meaning, NameMeaning::Type(_));
            let (types, values): (Vec<_>, Vec<_>) = self.program.meanings(tag).partition(is_type);
            // A lone name may be a variable as well as a struct, and then what follows it decides.
            let has_operand = rest
                .first()
                .is_some_and(|next| next.starts_with(|c| is_in_word(c) || "(~'".contains(c)));
            if keyword.is_none()
                && name.is_lone()
                && !has_operand
                && (types.is_empty() || !values.is_empty())
            {
                return None;
            }
        }
        self.tokens = rest;
        Some(name)
    }

    fn unary(&mut self) -> Result<Node, String> {
        if let Some(operator) = "-+~!*&"
            .chars()
            .find(|operator| self.takes(&operator.to_string()))
        {
            return Ok(Node::Unary(operator, self.nested(Self::unary)?.into()));
        }
        if self.takes("sizeof") {
            let operand = match self.cast() {
                Some(name) => Node::Cast(name, Node::Literal(Literal::ZERO).into()),
                None => self.nested(Self::unary)?,
            };
            return Ok(Node::SizeOf(operand.into()));
        }
        if let Some(name) = self.cast() {
            return Ok(Node::Cast(name, self.nested(Self::unary)?.into()));
        }
        let mut node = self.primary()?;
        loop {
            node = if self.takes("[") {
                self.subscript(node)?
            } else if self.takes(".") || self.takes("->") {
                Node::Member(node.into(), self.word("a member")?)
            } else {
                return Ok(node);
            };
        }
    }

    /// Reads an index or a slice of `array`, after its `[`.
    fn subscript(&mut self, array: Node) -> Result<Node, String> {
        let mut first = None;
        if !self.takes(":") {
            let index = self.nested(Self::choice)?;
            if !self.takes(":") {
                self.require("]")?;
                return Ok(Node::Binary("[", Box::new([array, index])));
            }
            first = Some(index.into());
        }
        let mut end = None;
        if !self.takes("]") {
            end = Some(self.nested(Self::choice)?.into());
            self.require("]")?;
        }
        Ok(Node::Slice(array.into(), first, end))
    }

    fn word(&mut self, what: &str) -> Result<String, String> {
        let Some((word, rest)) = self.tokens.split_first().filter(|(word, _)| {
            word.starts_with(is_in_word) || (word.len() > 1 && word.starts_with(['\'', '.', ':']))
        }) else {
            return Err(self.expected(what));
        };
        self.tokens = rest;
        Ok(text::printable(word))
    }

    fn primary(&mut self) -> Result<Node, String> {
        if self.takes("(") {
            let inner = self.nested(Self::choice)?;
            return self.require(")").map(|()| inner);
        }
        let word = self.word("a name or a number")?;
        if let Some(literal) = Literal::parse(&word) {
            return literal.map(Node::Literal);
        }
        self.names.push(word.clone());
        Ok(Node::Name(Name::new(word)))
    }
}

/// A symbol that DWARF does not describe.
#[derive(Clone, Debug)]
pub struct Untyped {
    pub address: Addr,
    pub size: u32,
    pub is_code: bool,
    /// Its own spelling, if it was typed in another letter case. DWARF may know it by that.
    pub other_case: Option<String>,
}
