//! One unit's line table: which source line each address belongs to, and where statements start.

use super::line_table::SourceDigest;
use super::sections::Slice;
use crate::address::{Addr, Region};
use crate::program::nested::Nested;
use crate::text;
use foldhash::HashMap;
use std::fmt;
use std::sync::Arc;

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The file's path, as the compiler recorded it.
    pub path: Arc<str>,
    /// The line's number, counting from 1.
    pub number: u32,
}

/// A file that a line table names.
pub(super) struct SourceFile {
    /// The number by which the rows refer to it.
    number: u64,
    pub path: Arc<str>,
    pub digest: SourceDigest,
}

impl SourceLine {
    /// The last part of the path, whichever kind of slash it uses.
    pub fn file_name(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// Whether `typed` is its path, or the last parts of that.
    pub(crate) fn is_in(&self, typed: &str) -> bool {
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

/// A row of the line table. In optimised code several rows can share an address, and all but the
/// last have no bytes.
#[derive(Debug)]
pub(crate) struct LineRow {
    pub region: Region,
    pub line: SourceLine,
    pub column: u32,
    /// Whether the compiler gave the code no line, so that it has that of the row before.
    pub(crate) is_borrowed: bool,
    pub(crate) is_statement: bool,
    pub(crate) ends_prologue: bool,
    /// Whether its sequence tells statements from other rows and has some with no bytes, as GCC's
    /// does when it optimises.
    pub(crate) is_optimised: bool,
    /// The position of the last statement up to here.
    pub(super) statement: Option<u32>,
}

#[derive(Debug, Default)]
pub(super) struct UnitLines {
    pub rows: Vec<LineRow>,
    /// The stretches of code that the rows cover.
    pub sequences: Vec<Region>,
    by_address: Nested<u32>,
    pub damage: Option<gimli::Error>,
}

/// The whole path of a file of `unit`'s line table.
pub(super) fn path_of<'a>(
    unit: gimli::UnitRef<Slice<'a>>,
    file: &gimli::FileEntry<Slice<'a>>,
) -> Option<Arc<str>> {
    let header = unit.line_program.as_ref()?.header();
    let folder = file
        .directory(header)
        .filter(|_| file.directory_index() != 0);
    let parts = [folder, Some(file.path_name())].into_iter().flatten();
    let mut path = String::new();
    for part in unit
        .comp_dir
        .into_iter()
        .chain(parts.filter_map(|part| unit.attr_string(part).ok()))
    {
        let part = part.to_string_lossy();
        if part.starts_with(['/', '\\']) || part.get(1..2) == Some(":") {
            path.clear();
        }
        path.extend((!path.is_empty() && !path.ends_with(['/', '\\'])).then_some('/'));
        path += &part;
    }
    Some(text::printable(&path).into())
}

/// The files that `unit`'s line table names.
pub(super) fn files_of<'u>(
    unit: gimli::UnitRef<'u, Slice>,
) -> impl Iterator<Item = SourceFile> + 'u {
    unit.unit.line_program.iter().flat_map(move |program| {
        let header = program.header();
        let numbered = (u64::from(header.version() < 5)..).zip(header.file_names());
        numbered.filter_map(move |(number, file)| {
            Some(SourceFile {
                number,
                path: path_of(unit, file)?,
                digest: header.file_has_md5().then(|| *file.md5()),
            })
        })
    })
}

impl UnitLines {
    /// `is_discarded` says whether the linker has dropped the code of a sequence at address 0.
    pub fn read(unit: gimli::UnitRef<Slice>, is_discarded: impl Fn(Region) -> bool) -> Self {
        let mut lines = Self::default();
        lines.damage = lines.read_program(unit, is_discarded).err();
        lines.by_address = Nested::new(lines.rows.iter().map(|row| row.region).zip(0..));
        lines
    }

    fn read_program(
        &mut self,
        unit: gimli::UnitRef<Slice>,
        is_discarded: impl Fn(Region) -> bool,
    ) -> gimli::Result<()> {
        let Some(program) = unit.line_program.clone() else {
            return Ok(());
        };
        let paths = files_of(unit)
            .map(|file| (file.number, file.path))
            .collect();
        let mut sequence = Vec::new();
        let mut rows = program.rows();
        while let Some((_, &row)) = rows.next_row()? {
            sequence.push(row);
            if row.end_sequence() {
                let region = between(&sequence[0], &row);
                if region.base != Addr(0) || !is_discarded(region) {
                    self.sequences.push(region);
                    self.add_sequence(&sequence, &paths);
                }
                sequence.clear();
            }
        }
        Ok(())
    }

    fn add_sequence(&mut self, sequence: &[gimli::LineRow], paths: &HashMap<u64, Arc<str>>) {
        let is_optimised = sequence
            .iter()
            .any(|row| !row.is_stmt() && !row.end_sequence())
            && sequence
                .array_windows()
                .any(|[row, next]| row.address() == next.address() && !next.end_sequence());
        let end = sequence.last().map_or(0, gimli::LineRow::address);
        let (first, mut statement) = (self.rows.len(), None);
        for [row, next] in sequence
            .array_windows()
            .filter(|[row, _]| row.address() < end)
        {
            let own = paths.get(&row.file_index()).zip(row.line());
            let own = own.map(|(path, number)| SourceLine {
                path: path.clone(),
                number: number.get() as u32,
            });
            let (is_borrowed, is_statement) = (own.is_none(), own.is_some() && row.is_stmt());
            let Some(line) = own.or_else(|| Some(self.rows[first..].last()?.line.clone())) else {
                continue;
            };
            statement = is_statement.then_some(self.rows.len() as u32).or(statement);
            self.rows.push(LineRow {
                region: between(row, next),
                line,
                column: match row.column() {
                    gimli::ColumnType::Column(column) => column.get() as u32,
                    gimli::ColumnType::LeftEdge => 0,
                },
                is_borrowed,
                is_statement,
                ends_prologue: row.prologue_end(),
                is_optimised,
                statement,
            });
        }
    }

    /// The position of the row that holds the byte at `address`.
    pub fn position(&self, address: Addr) -> Option<usize> {
        self.by_address
            .covering(address)
            .next()
            .map(|&row| row as usize)
    }
}

fn between(row: &gimli::LineRow, later: &gimli::LineRow) -> Region {
    Region::new(
        Addr(row.address() as u32),
        later.address().saturating_sub(row.address()) as u32,
    )
}
