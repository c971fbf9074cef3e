//! Names for the functions of a stripped library. AWS's blobs have no symbols, but a C++ function
//! may have a property section that bears its name, and a kernel has its opcode.

use crate::address::LinkAddr;
use crate::formats::elf::{Content, Elf, ElfSection, PROPERTY_SECTION};
use crate::isa::{Instruction, Op, word_of};
use std::collections::{BTreeMap, BTreeSet};

/// No blob has more rows in its table than there are opcodes and specs to serve.
const MOST_KERNELS: usize = 1024;
/// The code window has no room for a longer function.
const LONGEST_KERNEL: u32 = 0x1_0000;

pub struct NamedFunction {
    pub name: String,
    pub start: LinkAddr,
    pub size: u32,
}

/// The functions whose names the file shows. Where one has two names, the better comes first.
pub fn of(elf: &Elf) -> Vec<NamedFunction> {
    if elf.is_unlinked {
        return Vec::new();
    }
    let sections: BTreeSet<_> = elf
        .sections
        .iter()
        .map(|section| section.name.trim_start_matches('.'))
        .collect();
    let by_properties = elf.sections.iter().filter_map(|table| {
        let name = table
            .name
            .strip_prefix(PROPERTY_SECTION)?
            .strip_prefix('.')?;
        // Such a table may also be named for a whole section.
        (!name.is_empty() && !name.contains('.') && !sections.contains(name))
            .then(|| covered_by(elf, table, name))?
    });
    let mut by_opcodes = BTreeMap::new();
    for row in elf.opcode_kernels().into_iter().take(MOST_KERNELS) {
        if let Some(name) = row.id.opcode.name() {
            by_opcodes.entry(row.function).or_insert(name);
        }
    }
    let by_opcodes = by_opcodes.into_iter().map(|(start, name)| NamedFunction {
        name: name.into(),
        start,
        size: distance_to_next_entry(elf, start),
    });
    by_properties.chain(by_opcodes).collect()
}

/// The function that reaches from the table's lowest row of instructions to the end of its highest.
fn covered_by(elf: &Elf, table: &ElfSection, name: &str) -> Option<NamedFunction> {
    let rows = || {
        let all = elf.order.rows(table.bytes);
        all.filter(|&[_, size, flags]| {
            size > 0 && Content::of_flags(flags) == Some(Content::Instructions)
        })
    };
    let start = rows().map(|[address, ..]| address).min()?;
    let end = rows()
        .map(|[address, size, _]| address.saturating_add(size))
        .max()?;
    Some(NamedFunction {
        name: name.into(),
        start: LinkAddr(start),
        size: end - start,
    })
}

/// Most functions of a blob have no name, so the next name is no guide to where a kernel ends. A
/// function starts with `entry a1` at a multiple of 4.
fn distance_to_next_entry(elf: &Elf, start: LinkAddr) -> u32 {
    let segment = elf
        .segments
        .iter()
        .find(|segment| segment.is_load() && segment.contains(start));
    let code = segment
        .and_then(|segment| {
            elf.contents(segment)
                .get((start - segment.physical_address) as usize..)
        })
        .unwrap_or_default();
    let length = (code.len() as u32).min(LONGEST_KERNEL);
    let is_entry = |&offset: &u32| {
        let word = word_of(&code[offset as usize..]) & 0xFF_FFFF;
        word >> 8 & 0xF == 1 && Instruction::decode(word).is_some_and(|first| first.op == Op::Entry)
    };
    (4..length).step_by(4).find(is_entry).unwrap_or(length)
}
