//! The line table: which source line each address belongs to, and where statements start.

use super::sections::Slice;
use crate::address::{Addr, Region};
use crate::program::nested::Nested;
use crate::text;
use foldhash::HashMap;
use std::collections::BTreeMap;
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

/// What the line table knows of a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct SourceFile {
    pub(crate) has_code: bool,
    /// The MD5 of the file's text when it was compiled. Clang records it.
    pub(crate) md5: Option<[u8; 16]>,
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
    pub(crate) is_statement: bool,
    pub(crate) ends_prologue: bool,
    /// Whether its sequence tells statements from other rows and has some with no bytes, as GCC's
    /// does when it optimises.
    pub(crate) is_optimised: bool,
    /// The position of the last statement up to here.
    statement: Option<u32>,
}

/// The line tables of all the units of one ELF file.
#[derive(Debug, Default)]
pub struct LineTable {
    pub(crate) rows: Vec<LineRow>,
    /// Every source file that the tables name, by its recorded path.
    pub files: BTreeMap<Arc<str>, SourceFile>,
    by_address: Nested<u32>,
    pub(crate) damage: Option<gimli::Error>,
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

impl LineTable {
    /// `is_discarded` says whether the linker has dropped the code of a sequence, given the offset
    /// of its line table and its addresses.
    pub fn read(dwarf: &gimli::Dwarf<Slice>, is_discarded: impl Fn(usize, Region) -> bool) -> Self {
        let mut lines = Self::default();
        let mut seen = std::collections::HashSet::new();
        for header in dwarf.units() {
            let read = header
                .and_then(|header| dwarf.unit(header))
                .and_then(|unit| {
                    let is_type_unit = matches!(unit.header.type_(), gimli::UnitType::Type { .. });
                    match unit.line_program.clone() {
                        Some(program)
                            if !is_type_unit && seen.insert(program.header().offset().0) =>
                        {
                            lines.read_program(unit.unit_ref(dwarf), program, &is_discarded)
                        }
                        _ => Ok(()),
                    }
                });
            lines.damage = lines.damage.or(read.err());
        }
        let with_bytes = lines.rows.iter().map(|row| row.region).zip(0..);
        lines.by_address = Nested::new(with_bytes.filter(|(region, _)| region.size > 0));
        lines
    }

    fn read_program<'a>(
        &mut self,
        unit: gimli::UnitRef<Slice<'a>>,
        program: gimli::IncompleteLineProgram<Slice<'a>>,
        is_discarded: impl Fn(usize, Region) -> bool,
    ) -> gimli::Result<()> {
        let header = program.header();
        let table = header.offset().0;
        let mut paths = HashMap::default();
        for (index, file) in (u64::from(header.version() < 5)..).zip(header.file_names()) {
            if let Some(path) = path_of(unit, file) {
                self.files.entry(path.clone()).or_default().md5 =
                    header.file_has_md5().then(|| *file.md5());
                paths.insert(index, path);
            }
        }
        let mut sequence = Vec::new();
        let mut rows = program.rows();
        while let Some((_, &row)) = rows.next_row()? {
            sequence.push(row);
            if row.end_sequence() {
                if !is_discarded(table, between(&sequence[0], &row)) {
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
        let mut statement = None;
        let mut last_file = None;
        for [row, next] in sequence
            .array_windows()
            .filter(|[row, _]| row.address() < end)
        {
            let (Some(path), Some(number)) = (paths.get(&row.file_index()), row.line()) else {
                continue;
            };
            if last_file.replace(row.file_index()) != Some(row.file_index()) {
                self.files.entry(path.clone()).or_default().has_code = true;
            }
            statement = row
                .is_stmt()
                .then_some(self.rows.len() as u32)
                .or(statement);
            self.rows.push(LineRow {
                region: between(row, next),
                line: SourceLine {
                    path: path.clone(),
                    number: number.get() as u32,
                },
                column: match row.column() {
                    gimli::ColumnType::Column(column) => column.get() as u32,
                    gimli::ColumnType::LeftEdge => 0,
                },
                is_statement: row.is_stmt(),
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

    pub(crate) fn at(&self, address: Addr) -> Option<&LineRow> {
        self.position(address).map(|row| &self.rows[row])
    }

    /// The last statement that starts at `address` or before it.
    pub(crate) fn statement_around(&self, address: Addr) -> Option<&LineRow> {
        Some(&self.rows[self.at(address)?.statement? as usize])
    }
}

fn between(row: &gimli::LineRow, later: &gimli::LineRow) -> Region {
    Region::new(
        Addr(row.address() as u32),
        later.address().saturating_sub(row.address()) as u32,
    )
}
