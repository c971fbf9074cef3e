//! The two kinds of table that say what a stripped library's getters are for.

use super::file::HostElf;
use super::x86::{Getters, taken_addresses};
use crate::target::Chip;
use std::collections::BTreeSet;
use strum::VariantArray;

/// The export that takes the image list's address.
pub(crate) const IMAGE_LOOKUP: &str = "nrtucode_get_memory_image";
const LONGEST_LOOKUP: u64 = 4096;
const MOST_FLAVORS: u64 = 64;
const ROW_SIZE: u64 = 16;
const RECORD_SIZE: u64 = 40;

pub(crate) const GPSIMD_CORE: &str = "Q7_POOL";
/// The runtime's names for the cores of a chip. The name of the second Q7 is assumed.
pub(crate) const CORES: [&str; 8] = [
    "NX_ACT",
    "NX_DVE",
    "NX_POOL",
    "NX_PE",
    "NX_SP",
    "NX_SP",
    GPSIMD_CORE,
    "Q7_CC",
];

/// The chip and the core of each row of the image list. One row is for no core.
fn core_types() -> impl Iterator<Item = Option<(Chip, &'static str)>> {
    Chip::VARIANTS.iter().flat_map(|&chip| {
        let cores = match chip {
            Chip::Sunda => CORES[..7].iter().copied().map(Some).collect(),
            Chip::Maverick => CORES[1..6]
                .iter()
                .copied()
                .map(Some)
                .chain([None, Some(GPSIMD_CORE)])
                .collect(),
            _ => Vec::from(CORES.map(Some)),
        };
        cores.into_iter().map(move |core| Some((chip, core?)))
    })
}

/// One flavor of one core's firmware.
pub struct ImageRecord {
    pub chip: Chip,
    pub core: &'static str,
    pub(crate) flavor: u64,
    /// The address of each region's getter, or 0 where it has none.
    pub getters: [u64; 4],
}

/// The records that have any getter; `None` if the library has no list of the known shape.
pub(crate) fn image_list(elf: &HostElf) -> Option<Vec<ImageRecord>> {
    let (_, lookup) = elf.functions().find(|(name, _)| *name == IMAGE_LOOKUP)?;
    let code = &elf.bytes[elf.range_at(lookup.st_value, lookup.st_size.min(LONGEST_LOOKUP))?];
    taken_addresses(code, lookup.st_value).find_map(|start| image_list_at(elf, start))
}

fn image_list_at(elf: &HostElf, start: u64) -> Option<Vec<ImageRecord>> {
    let mut rows = (0..).map(|number| records_of_row(elf, start.wrapping_add(number * ROW_SIZE)));
    let mut list = Vec::new();
    for core_type in core_types() {
        let records = rows
            .next()??
            .into_iter()
            .filter(|(_, getters)| *getters != [0; 4]);
        for (flavor, getters) in records {
            let (chip, core) = core_type?;
            list.push(ImageRecord {
                chip,
                core,
                flavor,
                getters,
            });
        }
    }
    // A longer list may number its core types otherwise.
    let goes_on = rows.next()?.is_some_and(|records| !records.is_empty());
    (!list.is_empty() && !goes_on).then_some(list)
}

/// Each record's key and getters; `None` if the bytes at `row` have another shape.
fn records_of_row(elf: &HostElf, row: u64) -> Option<Vec<(u64, [u64; 4])>> {
    let count = elf.qword(row).filter(|&count| count <= MOST_FLAVORS)?;
    let first = elf.qword(row.wrapping_add(8))?;
    let is_null_or_code = |&pointer: &u64| {
        pointer == 0
            || elf
                .code()
                .any(|part| pointer.wrapping_sub(part.address) < part.bytes.len() as u64)
    };
    let record = |number: u64| {
        let field =
            |position: u64| elf.qword(first.wrapping_add(number * RECORD_SIZE + 8 * position));
        let key = field(0).filter(|key| (1..=255).contains(key))?;
        let getters = [field(1)?, field(2)?, field(3)?, field(4)?];
        getters
            .iter()
            .all(is_null_or_code)
            .then_some((key, getters))
    };
    (0..count).map(record).collect()
}

/// The library tables, in the order in which they lie. Each is its rows' blob getters. `is_row`
/// says whether two getters are those of a blob and of its manifest.
pub(crate) fn library_tables(
    elf: &HostElf,
    getters: &Getters,
    is_row: impl Fn(u64, u64) -> bool,
) -> Vec<Vec<u64>> {
    let rows: BTreeSet<_> = elf
        .pointers()
        .filter(|(_, first)| getters.contains_key(first))
        .filter(|&(at, first)| {
            elf.qword(at.wrapping_add(8))
                .is_some_and(|second| getters.contains_key(&second) && is_row(first, second))
        })
        .collect();
    let addresses: BTreeSet<_> = rows.iter().map(|&(at, _)| at).collect();
    // The tables lie end to end, so only the code says where each starts.
    let starts: BTreeSet<_> = elf
        .code()
        .filter(|_| !rows.is_empty())
        .flat_map(|part| taken_addresses(part.bytes, part.address))
        .filter(|address| addresses.contains(address))
        .collect();
    let rows = Vec::from_iter(rows);
    rows.chunk_by(|&(one, _), &(next, _)| {
        next == one.wrapping_add(ROW_SIZE) && !starts.contains(&next)
    })
    .filter(|table| starts.contains(&table[0].0))
    .map(|table| table.iter().map(|&(_, getter)| getter).collect())
    .collect()
}
