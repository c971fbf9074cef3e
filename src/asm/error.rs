//! The assembler's limits, and what it says about a source that it refuses.

use crate::files::MIB;
use crate::text;
use std::fmt;

/// A line and a column, both from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourcePosition {
    pub line: u32,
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AsmProblem {
    pub at: SourcePosition,
    pub message: String,
}

/// What is wrong with a source file, each problem shown under its line.
#[derive(Debug)]
pub struct AsmError {
    pub problems: Vec<AsmProblem>,
    report: String,
}

impl AsmError {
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

pub const MAX_SOURCE: u64 = 16 * MIB;

pub(crate) const MAX_OUTPUT: u64 = 64 * MIB;

/// For expressions, blocks and macro calls alike.
pub(crate) const MAX_NESTING: usize = 64;

pub(crate) const MAX_PROBLEMS: usize = 10;
