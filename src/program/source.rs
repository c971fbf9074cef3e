//! The source that our assembler keeps in a file.

use super::{Program, Spot};

/// An instruction's line of source, with the lines above it.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// The text of the line, with any comment.
    pub line: &'a str,
    above: &'a [String],
    /// Whether this is the line's first instruction, since a macro makes several of one line.
    is_first: bool,
}

fn comment_in(line: &str) -> Option<&str> {
    line.split_once("//")
        .or_else(|| line.split_once('#'))
        .map(|(_, comment)| comment.trim())
}

impl<'a> Source<'a> {
    /// The comment at the end of its line.
    pub fn comment(&self) -> Option<&'a str> {
        comment_in(self.line)
    }

    /// The comment lines directly above it, looking past labels and directives.
    pub fn preface(&self) -> Vec<&'a str> {
        let lines = self
            .above
            .iter()
            .rev()
            .map(|line| line.trim())
            .take_while(|_| self.is_first);
        Self::comments(lines.skip_while(|line| line.ends_with(':') || line.starts_with('.')))
    }

    /// The nearest comment lines above it, which tell what this stretch of code does.
    pub fn topic(&self) -> Vec<&'a str> {
        Self::comments(
            self.above
                .iter()
                .rev()
                .take(40)
                .map(|line| line.trim())
                .skip_while(|line| !line.starts_with(['#', '/'])),
        )
    }

    fn comments(upwards: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let mut comments: Vec<_> = upwards
            .take_while(|line| line.starts_with(['#', '/']))
            .take(12)
            .filter_map(comment_in)
            .collect();
        comments.reverse();
        comments
    }
}

impl Program {
    /// The source of the statement that starts at `spot`, if our assembler kept it in the file.
    pub fn source_at(&self, spot: Spot) -> Option<Source<'_>> {
        let section = spot.section?;
        let statements = &self[section].statements;
        let position = statements
            .binary_search_by_key(&spot.address, |statement| statement.address)
            .ok()?;
        let number = statements[position].line;
        let (line, above) = self
            .file_of(section)
            .source
            .get(..=number as usize)?
            .split_last()?;
        let is_first = statements[..position]
            .last()
            .is_none_or(|before| before.line != number);
        Some(Source {
            line,
            above,
            is_first,
        })
    }
}
