//! The line tables of one file. A unit's rows are read when one of its addresses is first looked up.

use super::debug_files::units;
use super::lines::{LineRow, UnitLines, files_of};
use super::sections::{Loaded, Slice};
use crate::address::{Addr, Region};
use crate::program::nested::Nested;
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};

/// The MD5 of a source file's text when it was compiled. Clang records it.
pub(crate) type SourceDigest = Option<[u8; 16]>;

#[derive(Debug)]
struct Unit {
    offset: gimli::DebugInfoOffset,
    lines: OnceLock<UnitLines>,
}

#[derive(Debug)]
pub(crate) struct LineTable {
    sections: Arc<Loaded>,
    units: Vec<Unit>,
    /// The position of the unit whose code lies at each address.
    by_address: Nested<usize>,
    files: OnceLock<BTreeMap<Arc<str>, SourceDigest>>,
    damage: Option<gimli::Error>,
}

/// Where a unit says that its code lies. It is `None` unless its rows can be left for later.
fn stated_regions(unit: gimli::UnitRef<Slice>) -> Option<Vec<Region>> {
    let region = |range: gimli::Range| {
        Region::new(
            Addr(range.begin as u32),
            range.end.saturating_sub(range.begin) as u32,
        )
    };
    let regions = unit.unit_ranges().ok()?.map(|range| range.ok().map(region));
    // A linker gives what it drops the address 0, and only the rows show what really lies there.
    regions
        .collect::<Option<Vec<_>>>()
        .filter(|all| !all.is_empty() && all.iter().all(|region| region.base != Addr(0)))
}

impl LineTable {
    /// `is_discarded` says whether the linker has dropped the code of a sequence at address 0, given
    /// the offset of its line table and its addresses.
    pub fn read(sections: Arc<Loaded>, is_discarded: impl Fn(usize, Region) -> bool) -> Self {
        let dwarf = sections.dwarf();
        let (mut units, mut regions, mut damage) = (Vec::new(), Vec::new(), None);
        let mut seen = HashSet::new();
        for header in dwarf.units() {
            let unit = header.and_then(|header| dwarf.unit(header));
            damage = damage.or(unit.as_ref().err().copied());
            let Ok(unit) = unit else { continue };
            let (Some(program), Some(offset)) =
                (&unit.line_program, unit.header.debug_info_offset())
            else {
                continue;
            };
            let table = program.header().offset().0;
            if matches!(unit.header.type_(), gimli::UnitType::Type { .. }) || !seen.insert(table) {
                continue;
            }
            let (unit, lines) = (unit.unit_ref(&dwarf), OnceLock::new());
            let own = stated_regions(unit).unwrap_or_else(|| {
                let read = || UnitLines::read(unit, |sequence| is_discarded(table, sequence));
                lines.get_or_init(read).sequences.clone()
            });
            regions.extend(own.into_iter().map(|region| (region, units.len())));
            units.push(Unit { offset, lines });
        }
        Self {
            units,
            by_address: Nested::new(regions.into_iter()),
            files: OnceLock::new(),
            damage,
            sections,
        }
    }

    fn lines_of<'a>(&self, unit: &'a Unit) -> &'a UnitLines {
        unit.lines.get_or_init(|| {
            let dwarf = self.sections.dwarf();
            let parsed = dwarf
                .unit_header(unit.offset)
                .and_then(|header| dwarf.unit(header));
            // The unit has said that none of its code lies at address 0.
            parsed.map_or_else(
                |_| UnitLines::default(),
                |parsed| UnitLines::read(parsed.unit_ref(&dwarf), |_| true),
            )
        })
    }

    /// The rows of the unit that has the byte at `address`, and the position of that byte's row.
    pub fn find(&self, address: Addr) -> Option<(&[LineRow], usize)> {
        self.by_address.covering(address).find_map(|&unit| {
            let lines = self.lines_of(&self.units[unit]);
            Some((&lines.rows[..], lines.position(address)?))
        })
    }

    pub fn at(&self, address: Addr) -> Option<&LineRow> {
        self.find(address).map(|(rows, position)| &rows[position])
    }

    /// The last statement that starts at `address` or before it.
    pub fn statement_around(&self, address: Addr) -> Option<&LineRow> {
        let (rows, position) = self.find(address)?;
        Some(&rows[rows[position].statement? as usize])
    }

    /// All rows, in the order in which their units were linked.
    pub fn rows(&self) -> impl Iterator<Item = &LineRow> {
        self.units.iter().flat_map(|unit| &self.lines_of(unit).rows)
    }

    /// Every source file that the tables name, by its recorded path.
    pub fn files(&self) -> &BTreeMap<Arc<str>, SourceDigest> {
        self.files.get_or_init(|| {
            let dwarf = self.sections.dwarf();
            let named =
                units(&dwarf).flat_map(|unit| Vec::from_iter(files_of(unit.unit_ref(&dwarf))));
            named.map(|file| (file.path, file.digest)).collect()
        })
    }

    /// The first damage among what has been read.
    pub fn damage(&self) -> Option<gimli::Error> {
        self.damage
            .or_else(|| self.units.iter().find_map(|unit| unit.lines.get()?.damage))
    }
}
