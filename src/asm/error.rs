//! The assembler's limits, and what it says about a source that it refuses.

use crate::files::MIB;
use crate::text;
use std::fmt;

/// A place in a source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourcePosition {
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1.
    pub column: u32,
}

impl SourcePosition {
    pub(crate) fn problem(self, message: impl Into<String>) -> AsmProblem {
        AsmProblem {
            at: self,
            message: message.into(),
        }
    }
}

/// One mistake in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AsmProblem {
    /// Where the mistake is.
    pub at: SourcePosition,
    /// What is wrong, in words for the user.
    pub message: String,
}

/// What is wrong with a source file, each problem shown under its line.
#[derive(Debug)]
pub struct AsmError {
    /// The mistakes, in the order in which they were found.
    pub problems: Vec<AsmProblem>,
    report: String,
}

impl AsmError {
    /// Words a report of `problems` that quotes their lines from `source`, and names it `file`.
    pub fn new(file: &str, source: &str, problems: Vec<AsmProblem>) -> Self {
        let report = |problem: &AsmProblem| {
            let SourcePosition { line, column } = problem.at;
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

/// The size limit for a source file, in bytes.
pub const MAX_SOURCE: u64 = 16 * MIB;

pub(crate) const MAX_OUTPUT: u64 = 64 * MIB;

/// How deeply expressions, blocks and macro calls may each be nested.
pub(crate) const MAX_NESTING: usize = 64;

pub(crate) const MAX_PROBLEMS: usize = 10;
