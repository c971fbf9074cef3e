//! A small assembler in GNU syntax that also links: one source file becomes a blob or a firmware
//! ELF.
//!
//! There is no relaxation, so every instruction is the one that was written. Forward references are
//! settled by running the source again with the symbols of the run before, until nothing moves.

mod bundle;
mod directives;
mod expression;
mod instruction;
mod layout;
mod pass;
mod source;
mod writer;

use crate::files::MIB;
use crate::text;
use pass::Pass;
use std::fmt;

pub const MAX_SOURCE: u64 = 16 * MIB;
const MAX_OUTPUT: u64 = 64 * MIB;
/// For expressions, blocks and macro calls alike.
const MAX_NESTING: usize = 64;
const MAX_PASSES: usize = 8;
const MAX_PROBLEMS: usize = 10;

/// A line and a column, both from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub at: Position,
    pub message: String,
}

impl Position {
    fn problem(self, message: impl Into<String>) -> Problem {
        Problem {
            at: self,
            message: message.into(),
        }
    }
}

/// What is wrong with a source file, each problem shown under its line.
#[derive(Debug)]
pub struct AsmError {
    pub problems: Vec<Problem>,
    report: String,
}

impl AsmError {
    fn new(file: &str, source: &str, problems: Vec<Problem>) -> Self {
        let report = |problem: &Problem| {
            let Position { line, column } = problem.at;
            let statement = source
                .lines()
                .nth((line as usize).saturating_sub(1))
                .unwrap_or_default();
            let shown = text::name(statement.replace('\t', " ").as_bytes());
            let width = (column as usize).min(shown.len());
            format!(
                "{file}:{line}:{column}: {}\n    {shown}\n    {:>width$}",
                text::printable(&problem.message),
                "^"
            )
        };
        Self {
            report: problems.iter().map(report).collect::<Vec<_>>().join("\n"),
            problems,
        }
    }
}

impl fmt::Display for AsmError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl std::error::Error for AsmError {}

/// A symbol given from outside the source, like `--defsym`.
#[derive(Clone, Debug)]
pub struct Define {
    pub name: String,
    pub value: u32,
}

/// Builds the ELF file for `source`. `file` names it in errors.
pub fn assemble(file: &str, source: &str, defines: &[Define]) -> Result<Vec<u8>, AsmError> {
    // The source is kept in the ELF file, which should not depend on how an editor saved it.
    let source = source
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    build(&source, defines).map_err(|problems| AsmError::new(file, &source, problems))
}

fn build(source: &str, defines: &[Define]) -> Result<Vec<u8>, Vec<Problem>> {
    let program = source::parse(source).map_err(|problem| vec![problem])?;
    let mut earlier = pass::Settled::default();
    for _ in 0..MAX_PASSES {
        let mut pass = Pass::new(&earlier, defines);
        pass.run(&program).map_err(|limit| vec![limit])?;
        let (settled, output, problems) = pass.finish();
        if settled == earlier {
            if !problems.is_empty() {
                return Err(problems);
            }
            return writer::write(&output, &settled, source).map_err(|problem| vec![problem]);
        }
        earlier = settled;
    }
    let message = "addresses never settle: a size, condition or symbol depends on itself";
    Err(vec![Position { line: 1, column: 1 }.problem(message)])
}
