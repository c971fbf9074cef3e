//! Which source line each address belongs to.

use super::Slice;
use crate::address::{Addr, Region};
use crate::program::nested::Nested;
use crate::text;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// As the compiler recorded it.
    pub path: Arc<str>,
    pub number: u32,
}

impl SourceLine {
    pub fn file_name(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// Whether `typed` is its path, or the last parts of that.
    pub fn is_in(&self, typed: &str) -> bool {
        let parts = |path: &str| {
            Vec::from_iter(
                path.split(['/', '\\'])
                    .filter(|part| !["", "."].contains(part))
                    .map(str::to_lowercase),
            )
        };
        parts(&self.path).ends_with(&parts(typed))
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file_name(), self.number)
    }
}

#[derive(Debug)]
pub(super) struct Row {
    pub region: Region,
    pub line: SourceLine,
}

#[derive(Debug, Default)]
pub(super) struct Lines {
    pub rows: Vec<Row>,
    by_address: Nested<usize>,
    pub damage: Option<gimli::Error>,
}

impl Lines {
    pub fn read(dwarf: gimli::Dwarf<Slice>) -> Self {
        let mut lines = Self::default();
        lines.damage = lines.read_rows(dwarf).err();
        lines.by_address = Nested::new(lines.rows.iter().map(|row| row.region).zip(0..));
        lines
    }

    fn read_rows(&mut self, dwarf: gimli::Dwarf<Slice>) -> gimli::Result<()> {
        let context = addr2line::Context::from_dwarf(dwarf)?;
        let mut paths: HashMap<&str, Arc<str>> = HashMap::new();
        for (start, size, location) in context.find_location_range(0, u32::MAX.into())? {
            if let (Some(path), Some(number)) = (location.file, location.line) {
                let path = paths
                    .entry(path)
                    .or_insert_with(|| text::printable(path).into())
                    .clone();
                self.rows.push(Row {
                    region: Region::new(Addr(start as u32), size as u32),
                    line: SourceLine { path, number },
                });
            }
        }
        context.parse_lines()
    }

    pub fn at(&self, address: Addr) -> Option<&Row> {
        self.by_address
            .covering(address)
            .next()
            .map(|&row| &self.rows[row])
    }
}
