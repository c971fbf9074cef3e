//! Reads a C expression.

use crate::program::Program;
use crate::program::dwarf::{Number, Type};
use crate::text;

const DEEPEST: usize = 64;
const LONGEST: usize = 1024;
/// From the loosest binding to the tightest.
const BINARY: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const PAIRS: [&str; 9] = ["->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

#[derive(Clone, Debug)]
pub(super) struct TypeName {
    words: String,
    stars: u8,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Integer {
        value: u64,
        is_unsigned: bool,
        is_long: bool,
    },
    Float(f64),
    Character(u8),
    Name(String),
    Member(Box<Node>, String),
    Unary(char, Box<Node>),
    Binary(&'static str, Box<[Node; 2]>),
    Choice(Box<[Node; 3]>),
    Cast(TypeName, Box<Node>),
    SizeOf(Box<Node>),
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub(super) root: Node,
    pub(super) names: Vec<String>,
}

impl TypeName {
    pub fn resolve<'a>(&self, program: &'a Program) -> Option<Type<'a>> {
        let spellings = ["", "struct ", "class ", "union ", "enum "]
            .map(|keyword| format!("{keyword}{}", self.words));
        let described = || {
            spellings.iter().find_map(|name| {
                program
                    .all_entities()
                    .find_map(|(_, entities)| entities.type_named(name))
            })
        };
        Some(
            (0..self.stars).fold(built_in(&self.words).or_else(described)?, |inner, _| {
                inner.pointer()
            }),
        )
    }
}

fn built_in(words: &str) -> Option<Type<'static>> {
    use Number::*;
    let plain = words.strip_suffix(" int").unwrap_or(words);
    let (name, size, number) = match plain {
        "void" => return Some(Type::VOID),
        "char" => return Some(Type::CHAR),
        "float" => return Some(Type::FLOAT),
        "double" => return Some(Type::DOUBLE),
        "int" | "signed" | "long" | "signed long" | "int32_t" => return Some(Type::INT),
        "unsigned" | "unsigned long" | "uint32_t" | "size_t" | "uintptr_t" => {
            return Some(Type::UNSIGNED);
        }
        "long long" | "int64_t" => return Some(Type::LONG_LONG),
        "unsigned long long" | "uint64_t" => return Some(Type::UNSIGNED_LONG_LONG),
        "short" | "signed short" | "int16_t" => ("short", 2, Signed),
        "unsigned short" | "uint16_t" => ("unsigned short", 2, Unsigned),
        "signed char" | "int8_t" => ("signed char", 1, SignedChar),
        "unsigned char" | "uint8_t" => ("unsigned char", 1, UnsignedChar),
        "bool" | "_Bool" => ("bool", 1, Bool),
        _ => return None,
    };
    Some(Type::built_in(name, size, number))
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || "_$".contains(c)
}

fn tokens(mut rest: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while let Some(first) = {
        rest = rest.trim_start();
        rest.chars().next()
    } {
        let goes_on = |&(at, c): &(usize, char)| {
            is_in_word(c)
                || (c == '.' && first.is_ascii_digit())
                || (c == ':' && (rest[at..].starts_with("::") || rest[..at].ends_with(':')))
        };
        let length = match first {
            _ if is_in_word(first) => rest
                .char_indices()
                .find(|part| !goes_on(part))
                .map_or(rest.len(), |(at, _)| at),
            '\'' => rest
                .char_indices()
                .skip(2)
                .find(|&(_, c)| c == '\'')
                .map_or(rest.len(), |(at, _)| at + 1),
            _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
            _ => first.len_utf8(),
        };
        found.push(&rest[..length]);
        rest = &rest[length..];
    }
    found
}

fn literal(word: &str) -> Result<Node, String> {
    let lower = word.to_ascii_lowercase();
    let digits = lower.trim_end_matches(['u', 'l']);
    match (
        text::number::<u64>(digits),
        lower.trim_end_matches('f').parse(),
    ) {
        (Ok(value), _) => {
            let is_long = lower.contains("ll") || value > u32::MAX.into();
            let is_above_signed = value
                > if is_long {
                    i64::MAX as u64
                } else {
                    i32::MAX as u64
                };
            Ok(Node::Integer {
                value,
                is_unsigned: lower.contains('u') || is_above_signed,
                is_long,
            })
        }
        (_, Ok(value)) if !lower.bytes().all(|byte| byte.is_ascii_digit()) => {
            Ok(Node::Float(value))
        }
        (Err(error), _) => Err(error.to_string()),
    }
}

struct Parser<'a> {
    tokens: &'a [&'a str],
    program: &'a Program,
    names: Vec<String>,
    depth: usize,
}

impl Expression {
    pub fn names(&self) -> &[String] {
        &self.names
    }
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

    /// `(TYPE)`, if that comes next.
    fn cast(&mut self) -> Option<TypeName> {
        let inside = self.tokens.strip_prefix(&["("])?;
        let length = inside.iter().position(|&token| token == ")")?;
        let words: Vec<_> = inside[..length]
            .iter()
            .copied()
            .filter(|word| !["const", "volatile"].contains(word))
            .collect();
        let stars = words.iter().rev().take_while(|&&word| word == "*").count();
        let name = TypeName {
            words: words[..words.len() - stars].join(" "),
            stars: stars.try_into().ok()?,
        };
        // A lone name may be a variable as well as a struct.
        let is_variable = words.len() == 1
            && self
                .program
                .all_entities()
                .any(|(_, entities)| entities.has_variable(&name.words));
        name.resolve(self.program).filter(|_| !is_variable)?;
        self.tokens = &inside[length + 1..];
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
                Some(name) => Node::Cast(name, literal("0")?.into()),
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
                let index = self.nested(Self::choice)?;
                self.require("]")?;
                Node::Binary("[", Box::new([node, index]))
            } else if self.takes(".") || self.takes("->") {
                Node::Member(node.into(), self.word("a member")?)
            } else {
                return Ok(node);
            };
        }
    }

    fn word(&mut self, what: &str) -> Result<String, String> {
        let Some((word, rest)) = self
            .tokens
            .split_first()
            .filter(|(word, _)| word.starts_with(|c| is_in_word(c) || c == '\''))
        else {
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
        Ok(match word.as_bytes() {
            [b'0'..=b'9', ..] => literal(&word)?,
            &[b'\'', letter, b'\''] => Node::Character(letter),
            br"'\0'" => Node::Character(0),
            br"'\n'" => Node::Character(b'\n'),
            br"'\t'" => Node::Character(b'\t'),
            b"true" => literal("1")?,
            b"false" | b"NULL" | b"nullptr" => literal("0")?,
            _ => {
                self.names.push(word.clone());
                Node::Name(word)
            }
        })
    }
}
