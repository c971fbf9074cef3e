//! One run through the source: blocks, macros, labels and symbols.

use super::error::{MAX_NESTING, MAX_OUTPUT, MAX_PROBLEMS};
use super::layout::{Label, Output, OutputKind, OutputSection, Run, Value};
use super::source::{Block, Cursor, Node, Statement, is_name_char};
use super::{AsmProblem, SourcePosition};
use crate::files::MIB;
use crate::formats::elf::Content;
use crate::isa::Role;
use crate::isa::flix::Written;
use crate::text;
use std::collections::{HashMap, HashSet};

/// How many bytes of source one pass may read, counted after macros and `.rept` are expanded.
const MAX_EXPANSION: u64 = 128 * MIB;
/// How many bytes an empty statement or an empty turn of `.rept` counts as.
const STATEMENT_COST: u64 = 16;
const MAX_SECTIONS: usize = 256;

/// What one pass hands to the next.
#[derive(Default, PartialEq)]
pub struct Settled {
    /// The first value of each symbol, which is what a use before its definition gets.
    pub symbols: HashMap<String, Value>,
    pub bases: Vec<u64>,
    is_firmware: bool,
}

/// The arguments of the macro being expanded.
struct Expansion {
    arguments: HashMap<String, String>,
    /// Where the outermost macro was called.
    called_at: SourcePosition,
}

pub struct Pass<'a> {
    pub output: Output,
    pub open_bundle: Option<OpenBundle>,
    earlier: &'a Settled,
    symbols: HashMap<String, Value>,
    /// The first value of each symbol that has since been set again.
    superseded: HashMap<String, Value>,
    fixed: HashSet<String>,
    local_labels: HashMap<String, u32>,
    macros: HashMap<String, &'a Block>,
    expansions: Vec<Expansion>,
    expansions_made: u32,
    depth: usize,
    section: usize,
    problems: Vec<AsmProblem>,
    expanded: u64,
    emitted: u64,
    /// A limit that was passed; it ends the assembly at once.
    limit: Option<AsmProblem>,
    statement_at: SourcePosition,
}

impl<'a> Pass<'a> {
    pub fn new(earlier: &'a Settled, defines: &[Define]) -> Self {
        let mut pass = Self {
            output: Output::default(),
            open_bundle: None,
            earlier,
            symbols: defines
                .iter()
                .map(|define| (define.name.clone(), Value::plain(define.value.into())))
                .collect(),
            superseded: HashMap::new(),
            fixed: HashSet::new(),
            local_labels: HashMap::new(),
            macros: HashMap::new(),
            expansions: Vec::new(),
            expansions_made: 0,
            depth: 0,
            section: 0,
            problems: Vec::new(),
            expanded: 0,
            emitted: 0,
            limit: None,
            statement_at: SourcePosition { line: 1, column: 1 },
        };
        pass.switch_to(".text", None);
        pass
    }

    pub fn finish(mut self) -> (Settled, Output, Vec<AsmProblem>) {
        if let Some(unclosed) = self.open_bundle.take() {
            self.report(unclosed.at.problem("this bundle is never closed; add }"));
        }
        self.symbols.extend(self.superseded);
        let settled = Settled {
            symbols: self.symbols,
            bases: self.output.bases(),
            is_firmware: self.output.is_firmware,
        };
        (settled, self.output, self.problems)
    }

    /// Assembles `nodes`, and fails only at a limit. Other problems are collected, because a later
    /// pass may not have them.
    pub fn run(&mut self, nodes: &'a [Node]) -> Result<(), AsmProblem> {
        self.depth += 1;
        if self.depth > 2 * MAX_NESTING || self.expansions.len() > MAX_NESTING {
            return Err(self.statement_at.problem(format!(
                "macros and blocks are nested more than {MAX_NESTING} deep"
            )));
        }
        self.spend(0)?;
        for node in nodes {
            if let Err(problem) = self.node(node) {
                self.report(problem);
            }
            if let Some(limit) = &self.limit {
                return Err(limit.clone());
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn run_inner(&mut self, nodes: &'a [Node]) -> Result<(), AsmProblem> {
        self.run(nodes)
            .inspect_err(|limit| self.limit = Some(limit.clone()))
    }

    fn refuse(&mut self, message: String) -> AsmProblem {
        self.limit
            .insert(self.statement_at.problem(message))
            .clone()
    }

    fn spend(&mut self, text: usize) -> Result<(), AsmProblem> {
        self.expanded += STATEMENT_COST + text as u64;
        if self.expanded <= MAX_EXPANSION {
            return Ok(());
        }
        Err(self.refuse(format!(
            "macros and .rept expand to more than {} MiB of source",
            MAX_EXPANSION / MIB
        )))
    }

    pub fn report(&mut self, mut problem: AsmProblem) {
        if let Some(expansion) = self.expansions.first() {
            problem.message += &format!(
                " (in the macro called at line {})",
                expansion.called_at.line
            );
        }
        if self.problems.len() < MAX_PROBLEMS
            && self
                .problems
                .last()
                .is_none_or(|last| last.at.line != problem.at.line)
        {
            self.problems.push(problem);
        }
    }

    fn node(&mut self, node: &'a Node) -> Result<(), AsmProblem> {
        match node {
            Node::Plain(statement) => {
                let statement = self.expand(statement)?;
                self.statement(&statement)
            }
            Node::Choice(arms) => {
                for arm in arms {
                    if self.condition(&arm.head)? {
                        return self.run_inner(&arm.body);
                    }
                }
                Ok(())
            }
            Node::Repeat(block) => {
                let head = self.expand(&block.head)?;
                let mut cursor = after_keyword(&head)?;
                let count =
                    self.number_in(&mut cursor, 0..=(MAX_EXPANSION / STATEMENT_COST) as i64)?;
                cursor.end()?;
                (0..count).try_for_each(|_| self.run_inner(&block.body))
            }
            Node::Macro(block) => {
                self.spend(block.head.text.len())?;
                self.macros.insert(
                    after_keyword(&block.head)?
                        .word("the macro's name")?
                        .to_ascii_lowercase(),
                    block,
                );
                Ok(())
            }
        }
    }

    fn condition(&mut self, head: &Statement) -> Result<bool, AsmProblem> {
        let head = self.expand(head)?;
        let mut cursor = after_keyword(&head)?;
        let holds = match head.keyword().as_str() {
            ".else" => true,
            ".ifdef" => self.symbols.contains_key(cursor.word("a symbol")?),
            ".ifndef" => !self.symbols.contains_key(cursor.word("a symbol")?),
            _ => self.expression(&mut cursor)?.number != 0,
        };
        cursor.end().map(|()| holds)
    }

    /// Fills in `\name`, `\@` and `\()`.
    fn expand(&mut self, statement: &Statement) -> Result<Statement, AsmProblem> {
        self.statement_at = statement.at;
        self.spend(statement.text.len())?;
        let mut pieces = statement.text.split('\\');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let name = match piece
                .find(|c| !is_name_char(c) || c == '.')
                .unwrap_or(piece.len())
            {
                0 => ["@", "()"]
                    .into_iter()
                    .find(|special| piece.starts_with(special))
                    .unwrap_or_default(),
                length => &piece[..length],
            };
            let before = text.len();
            match self
                .expansions
                .last()
                .and_then(|expansion| expansion.arguments.get(name))
            {
                Some(argument) => text.extend([argument, &piece[name.len()..]]),
                None => text.extend(["\\", piece]),
            }
            self.spend(text.len() - before)?;
        }
        Ok(Statement {
            at: statement.at,
            text,
        })
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), AsmProblem> {
        let mut cursor = Cursor::new(statement);
        if cursor.eat("{") {
            return self.begin_bundle(statement.at);
        } else if cursor.eat("}") {
            return self.end_bundle(statement.at, &mut cursor);
        }
        let word = cursor.word("a label, a directive or an instruction")?;
        let keyword = word.to_ascii_lowercase();
        if cursor.eat(":") {
            self.label(word)?;
        } else if cursor.eat("=") {
            let value = self.expression(&mut cursor)?;
            self.set(word, value)?;
        } else if let Some(&definition) = self.macros.get(&keyword) {
            self.call(definition, &mut cursor)?;
        } else if keyword.starts_with('.') {
            self.directive(statement.at, &keyword, &mut cursor)?;
        } else {
            self.instruction(statement.at, &keyword, &mut cursor)?;
        }
        cursor.end()
    }

    fn call(&mut self, definition: &'a Block, cursor: &mut Cursor) -> Result<(), AsmProblem> {
        self.spend(definition.head.text.len())?;
        let mut head = after_keyword(&definition.head)?;
        head.word("the macro's name")?;

        let mut arguments = HashMap::from([
            ("@".into(), self.expansions_made.to_string()),
            ("()".into(), String::new()),
        ]);
        self.expansions_made += 1;
        while !head.rest().is_empty() {
            head.eat(",");
            let name = head.word("a parameter's name")?;
            let default = if head.eat("=") { head.argument() } else { "" };
            let given = cursor.argument();
            cursor.eat(",");
            arguments.insert(
                name.to_owned(),
                if given.is_empty() { default } else { given }.to_owned(),
            );
        }
        self.expansions.push(Expansion {
            arguments,
            called_at: self.listed_at(),
        });
        self.run_inner(&definition.body)?;
        self.expansions.pop();
        Ok(())
    }

    /// The statement that a listing shows for what is being emitted.
    pub fn listed_at(&self) -> SourcePosition {
        self.expansions
            .first()
            .map_or(self.statement_at, |expansion| expansion.called_at)
    }

    /// Whether execution can reach the end of the current section.
    pub fn is_reached(&mut self) -> bool {
        let here = self.here().number as u32;
        let is_labelled = self
            .output
            .labels
            .last()
            .is_some_and(|label| (label.section, label.address) == (self.section, here));
        let is_entry = self.section == 0
            && self.section().bytes.is_empty()
            && !self.earlier.symbols.contains_key("_start");
        let section = self.section();
        section.kind == OutputKind::Code && (section.falls_through || is_labelled || is_entry)
    }

    pub fn is_library(&self) -> bool {
        !self.earlier.is_firmware
    }

    pub fn label(&mut self, name: &str) -> Result<(), AsmProblem> {
        let here = self.here();
        if name.bytes().all(|digit| digit.is_ascii_digit()) {
            let count = self.local_labels.entry(name.to_owned()).or_default();
            *count += 1;
            self.symbols.insert(format!("{name}:{count}"), here);
            return Ok(());
        }
        if self.symbols.contains_key(name) {
            return Err(self
                .statement_at
                .problem(format!("`{name}` is already defined")));
        }
        self.set(name, here)?;
        self.fixed.insert(name.to_owned());
        if !name.starts_with(".L") {
            self.output.labels.push(Label {
                name: name.to_owned(),
                section: self.section,
                address: here.number as u32,
            });
        }
        Ok(())
    }

    pub fn set(&mut self, name: &str, value: Value) -> Result<(), AsmProblem> {
        if self.fixed.contains(name) || name == "." {
            return Err(self
                .statement_at
                .problem(format!("`{name}` is a label, and cannot be set")));
        }
        if let Some(old) = self.symbols.insert(name.to_owned(), value) {
            self.superseded.entry(name.to_owned()).or_insert(old);
        }
        Ok(())
    }

    fn lookup(&self, name: &str) -> Option<Value> {
        self.symbols
            .get(name)
            .or_else(|| self.earlier.symbols.get(name))
            .copied()
    }

    pub fn symbol(&mut self, at: SourcePosition, name: &str) -> Value {
        self.lookup(name).unwrap_or_else(|| {
            if self.problems.len() < MAX_PROBLEMS {
                let mut known: Vec<_> = self
                    .earlier
                    .symbols
                    .keys()
                    .filter(|known| known.len() < 64)
                    .collect();
                known.sort();
                let hint = text::suggestion(name, known.into_iter().take(10_000));
                self.report(at.problem(format!(
                    "`{}` is not defined{hint}",
                    text::name(name.as_bytes())
                )));
            }
            Value::default()
        })
    }

    pub fn local_label(&mut self, at: SourcePosition, digits: &str, forward: bool) -> Value {
        let count = self.local_labels.get(digits).copied().unwrap_or(0) + u32::from(forward);
        self.lookup(&format!("{digits}:{count}"))
            .unwrap_or_else(|| {
                self.report(at.problem(format!(
                    "there is no label `{digits}:` {} here",
                    if forward { "after" } else { "before" }
                )));
                self.here()
            })
    }

    pub fn section(&mut self) -> &mut OutputSection {
        &mut self.output.sections[self.section]
    }

    pub fn here(&self) -> Value {
        let base = self.earlier.bases.get(self.section).copied().unwrap_or(0);
        Value::address(base + self.output.sections[self.section].bytes.len() as u64)
    }

    /// The index of the section of this name, which is made if it is new.
    pub fn section_named(&mut self, name: &str) -> usize {
        if let Some(index) = self
            .output
            .sections
            .iter()
            .position(|section| section.name == name)
        {
            return index;
        }
        if self.output.sections.len() == MAX_SECTIONS {
            self.refuse(format!("there are more than {MAX_SECTIONS} sections"));
        }
        self.output.sections.push(OutputSection {
            name: name.to_owned(),
            kind: OutputKind::by_name(name),
            at: self.statement_at,
            alignment: 4,
            bytes: Vec::new(),
            runs: Vec::new(),
            falls_through: false,
            placed_at: None,
            loaded_at: None,
        });
        self.output.sections.len() - 1
    }

    pub fn switch_to(&mut self, name: &str, kind: Option<OutputKind>) {
        self.section = self.section_named(name);
        let section = self.section();
        section.kind = kind.unwrap_or(section.kind);
    }

    /// Appends `times` copies of `bytes` to the current section.
    pub fn emit(&mut self, bytes: &[u8], times: u64, content: Content) -> Result<(), AsmProblem> {
        self.emitted += bytes.len() as u64 * times;
        if self.emitted > MAX_OUTPUT {
            return Err(self.refuse(format!(
                "the output would be larger than the limit of {} MiB",
                MAX_OUTPUT / MIB
            )));
        }
        let at = self.statement_at;
        if self.open_bundle.is_some() {
            return Err(at.problem("a bundle holds only operations; close it with } first"));
        }
        let section = self.section();
        let start = section.bytes.len() as u32;
        section.bytes.extend(bytes.repeat(times as usize));
        let end = section.bytes.len() as u32;
        match section.runs.last_mut() {
            _ if start == end => return Ok(()),
            Some(last) if last.content == content => last.end = end,
            _ => section.runs.push(Run {
                start,
                end,
                content,
            }),
        }
        section.falls_through = content == Content::Instructions;
        if section.kind == OutputKind::Zeroed && bytes.iter().any(|&byte| byte != 0) {
            return Err(at.problem(format!(
                "{} holds only zeros; put this in .data",
                section.name
            )));
        }
        Ok(())
    }
}

fn after_keyword(statement: &Statement) -> Result<Cursor<'_>, AsmProblem> {
    let mut cursor = Cursor::new(statement);
    cursor.word("a directive").map(|_| cursor)
}

/// A symbol given from outside the source, like `--defsym`.
#[derive(Clone, Debug)]
pub struct Define {
    /// The name by which the source refers to the symbol.
    pub name: String,
    /// The symbol's value, which counts as a plain number and not as an address.
    pub value: u32,
}

/// A bundle whose `}` has not come yet, with the operations written since its `{`.
pub struct OpenBundle {
    pub at: SourcePosition,
    pub listed_at: SourcePosition,
    pub slots: Vec<WrittenSlot>,
}

pub struct WrittenOperand {
    pub at: SourcePosition,
    pub role: Role,
    pub value: i64,
}

pub struct WrittenSlot {
    pub at: SourcePosition,
    pub written: Written,
    pub operands: Vec<WrittenOperand>,
}
