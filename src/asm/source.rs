//! Cuts source text into statements, and nests those that lie in `.if`, `.rept` and `.macro`
//! blocks.

use super::error::MAX_NESTING;
use super::{AsmProblem, SourcePosition};
use std::iter::Peekable;

#[derive(Clone, Debug)]
pub struct Statement {
    pub at: SourcePosition,
    pub text: String,
}

impl Statement {
    /// The directive or mnemonic, in lower case.
    pub fn keyword(&self) -> String {
        self.text
            .split(|c: char| !is_name_char(c))
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase()
    }
}

#[derive(Debug)]
pub struct Block {
    pub head: Statement,
    pub body: Vec<Node>,
}

#[derive(Debug)]
pub enum Node {
    Plain(Statement),
    /// The arms of an `.if`, in order.
    Choice(Vec<Block>),
    Repeat(Block),
    Macro(Block),
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$')
}

pub fn parse(source: &str) -> Result<Vec<Node>, AsmProblem> {
    let mut rest = statements(source)?.into_iter().peekable();
    let program = nodes(&mut rest, 0)?;
    match rest.next() {
        Some(stray) => Err(stray
            .at
            .problem(format!("`{}` has no block to belong to", stray.keyword()))),
        None => Ok(program),
    }
}

/// Drops comments, and splits at line ends, at `;`, at a bundle's braces and after each label.
fn statements(source: &str) -> Result<Vec<Statement>, AsmProblem> {
    let mut found = Vec::new();
    let mut open_comment = None;
    for (line, text) in (1..).zip(source.lines()) {
        let mut current = Statement {
            at: SourcePosition::default(),
            text: String::new(),
        };
        let mut chars = (1..).zip(text.chars()).peekable();
        let mut quote = None;
        let mut could_be_label = true;
        while let Some((column, c)) = chars.next() {
            let at = SourcePosition { line, column };
            let mut then = |wanted| chars.next_if(|&(_, next)| next == wanted).is_some();
            match c {
                '*' if open_comment.is_some() && then('/') => open_comment = None,
                _ if open_comment.is_some() => {}
                _ if quote.is_some() => {
                    current.text.push(c);
                    current
                        .text
                        .extend(chars.next_if(|_| c == '\\').map(|(_, escaped)| escaped));
                    quote = quote.filter(|&quote| quote != c);
                }
                '/' if then('*') => open_comment = Some(at),
                '/' if then('/') => break,
                '#' => break,
                '{' | '}' => {
                    found.push(std::mem::replace(
                        &mut current,
                        Statement { at, text: c.into() },
                    ));
                    // A format's name may follow the closing brace.
                    could_be_label = c == '{';
                    if c == '{' {
                        found.push(Statement {
                            at,
                            text: std::mem::take(&mut current.text),
                        });
                    }
                }
                _ if c == ';' || (c == ':' && could_be_label && !current.text.is_empty()) => {
                    current.text.extend((c == ':').then_some(c));
                    found.push(Statement {
                        at: current.at,
                        text: std::mem::take(&mut current.text),
                    });
                    could_be_label = true;
                }
                _ if current.text.is_empty() && c.is_whitespace() => {}
                _ => {
                    if current.text.is_empty() {
                        current.at = at;
                    }
                    could_be_label &= is_name_char(c) || "\\@()".contains(c);
                    quote = matches!(c, '"' | '\'').then_some(c);
                    current.text.push(c);
                }
            }
        }
        found.push(current);
        found.truncate(
            found.len() - usize::from(found.last().is_some_and(|last| last.text.is_empty())),
        );
    }
    found.retain(|statement| !statement.text.is_empty());
    open_comment.map_or(Ok(found), |at| {
        Err(at.problem("this comment is never closed; add */"))
    })
}

type Rest = Peekable<std::vec::IntoIter<Statement>>;

fn nodes(rest: &mut Rest, depth: usize) -> Result<Vec<Node>, AsmProblem> {
    let ends_block = |next: &Statement| {
        matches!(
            &*next.keyword(),
            ".else" | ".elseif" | ".endif" | ".endr" | ".endm"
        )
    };
    let mut found = Vec::new();
    while let Some(head) = rest.next_if(|next| !ends_block(next)) {
        let at = head.at;
        let keyword = head.keyword();
        let end = match keyword.as_str() {
            ".if" | ".ifdef" | ".ifndef" => ".endif",
            ".rept" => ".endr",
            ".macro" => ".endm",
            _ => {
                found.push(Node::Plain(head));
                continue;
            }
        };
        if depth == MAX_NESTING {
            return Err(at.problem(format!("blocks are nested more than {MAX_NESTING} deep")));
        }
        let block = Block {
            head,
            body: nodes(rest, depth + 1)?,
        };
        found.push(match end {
            ".endr" => Node::Repeat(block),
            ".endm" => Node::Macro(block),
            _ => {
                let mut arms = vec![block];
                while let Some(head) =
                    rest.next_if(|next| matches!(&*next.keyword(), ".else" | ".elseif"))
                {
                    arms.push(Block {
                        head,
                        body: nodes(rest, depth + 1)?,
                    });
                }
                Node::Choice(arms)
            }
        });
        rest.next_if(|next| next.keyword() == end)
            .ok_or_else(|| at.problem(format!("`{keyword}` has no `{end}`")))?;
    }
    Ok(found)
}

/// A reading position in one statement.
#[derive(Clone)]
pub struct Cursor<'a> {
    start: SourcePosition,
    whole: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(statement: &'a Statement) -> Self {
        Self {
            start: statement.at,
            whole: &statement.text,
            rest: statement.text.trim_start(),
        }
    }

    pub fn at(&self) -> SourcePosition {
        SourcePosition {
            column: self.start.column + (self.whole.len() - self.rest.len()) as u32,
            ..self.start
        }
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.take(token.len()).is_empty()
    }

    pub fn expect(&mut self, token: &str) -> Result<(), AsmProblem> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{token}`")))
        }
    }

    pub fn expected(&self, what: &str) -> AsmProblem {
        match self.rest.split_whitespace().next() {
            Some(found) => self.at().problem(format!(
                "expected {what}, found `{}`",
                crate::text::name(found.as_bytes())
            )),
            None => self
                .at()
                .problem(format!("expected {what} before the end of the line")),
        }
    }

    pub fn end(&self) -> Result<(), AsmProblem> {
        if self.rest.is_empty() {
            Ok(())
        } else {
            Err(self.expected("the end of the line"))
        }
    }

    /// Reads a name or a number. `what` says in an error what was expected.
    pub fn word(&mut self, what: &str) -> Result<&'a str, AsmProblem> {
        match self
            .rest
            .find(|c| !is_name_char(c))
            .unwrap_or(self.rest.len())
        {
            0 => Err(self.expected(what)),
            length => Ok(self.take(length)),
        }
    }

    /// The text up to the next comma that is not in quotes or brackets.
    pub fn argument(&mut self) -> &'a str {
        let mut depth = 0;
        let mut quoted = false;
        let ends = |c| {
            quoted ^= c == '"';
            depth += i32::from(c == '(' && !quoted) - i32::from(c == ')' && !quoted);
            c == ',' && depth <= 0 && !quoted
        };
        self.take(self.rest.find(ends).unwrap_or(self.rest.len()))
            .trim_end()
    }

    /// The bytes of a string or character constant that opens with `quote`.
    pub fn quoted(&mut self, quote: char) -> Result<Vec<u8>, AsmProblem> {
        let inside = self
            .rest
            .strip_prefix(quote)
            .ok_or_else(|| self.expected("a quoted string"))?;
        let mut bytes = Vec::new();
        let mut rest = inside.bytes().peekable();
        while let Some(byte) = rest.next() {
            if byte == quote as u8 {
                self.take(self.rest.len() - rest.len());
                return Ok(bytes);
            }
            let escape = if byte == b'\\' { rest.next() } else { None };
            let mut digits = |radix, most, first| {
                let more = std::iter::from_fn(|| {
                    char::from(rest.next_if(|&d| char::from(d).is_digit(radix))?).to_digit(radix)
                });
                more.take(most)
                    .fold(first, |value: u32, digit| value % 256 * radix + digit)
                    as u8
            };
            bytes.push(match escape {
                None => byte,
                Some(b'n') => b'\n',
                Some(b'r') => b'\r',
                Some(b't') => b'\t',
                Some(b'b') => 0x08,
                Some(b'v') => 0x0B,
                Some(b'f') => 0x0C,
                Some(b'x' | b'X') => digits(16, usize::MAX, 0),
                Some(first @ b'0'..=b'7') => digits(8, 2, (first - b'0').into()),
                Some(other) => other,
            });
        }
        Err(self
            .at()
            .problem(format!("this text has no closing {quote}")))
    }
}
