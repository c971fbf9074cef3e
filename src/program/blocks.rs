//! Gives each row of a file's `.xt.prop` tables to the section that it describes.

use super::section::PropertyBlock;
use super::{FileId, Program, Section, SectionId, SectionKind, Spot};
use crate::address::{Addr, LinkAddr, Region};
use crate::formats::elf::Content;
use crate::isa::flix::Encoding;
use crate::isa::word_of;

fn fits(block: &[u8], encoding: Encoding) -> bool {
    let mut end = 0;
    while end < block.len() {
        end += encoding.length(word_of(&block[end..])) as usize;
    }
    end == block.len()
}

impl Section {
    fn instruction_blocks(&self) -> impl Iterator<Item = &[u8]> {
        let blocks = self
            .blocks
            .iter()
            .filter(|block| block.content == Content::Instructions);
        blocks.map(|block| self.bytes_in(block.region))
    }

    /// Whether each of its blocks of instructions ends where an instruction does.
    pub(super) fn fits(&self, encoding: Encoding) -> bool {
        self.instruction_blocks().all(|block| fits(block, encoding))
    }

    /// Whether `address` lies in a block of instructions that only `encoding` fits.
    pub(crate) fn is_only_for(&self, address: Addr, encoding: Encoding) -> bool {
        let before = &self.blocks[..self
            .blocks
            .partition_point(|block| block.region.base <= address)];
        let holding = before.last().filter(|block| {
            block.content == Content::Instructions && block.region.contains(address)
        });
        holding.is_some_and(|block| {
            Encoding::BOTH
                .into_iter()
                .all(|one| fits(self.bytes_in(block.region), one) == (one == encoding))
        })
    }

    fn blocks_end(&self) -> u64 {
        self.blocks.last().map_or(0, |block| block.region.end())
    }
}

impl Program {
    pub(super) fn add_block(&mut self, start: Spot, size: u32, content: Content) {
        let Some(section) = start.section.map(|id| &mut self.sections[id.0]) else {
            return;
        };
        let region = Region::new(start.address, size);
        if size > 0 && section.kind == SectionKind::Code && section.region.holds(region) {
            section.blocks.push(PropertyBlock { region, content });
        }
    }

    /// A linked file's row has only an address, which overlays share. The linker writes each
    /// section's rows in rising order, so a row that goes back belongs to the next overlay.
    pub(super) fn owner_of_row(&self, file: FileId, address: LinkAddr, size: u32) -> Option<Spot> {
        let mut owners: Vec<SectionId> = self[file]
            .by_link_address
            .covering(Addr(address.0))
            .copied()
            .collect();
        owners.sort();
        let is_shared = owners.len() > 1;
        owners.into_iter().find_map(|id| {
            let section = &self[id];
            let row = Region::new(section.region.base + (address - section.linked_at), size);
            let follows = section.region.holds(row) && section.blocks_end() <= row.base.0.into();
            (follows || !is_shared).then_some(id.at(row.base))
        })
    }

    /// Sorts a file's blocks, and drops those that cannot be trusted.
    pub(super) fn settle_blocks(&mut self, file: FileId) {
        for id in &self.files[file.0].sections {
            let blocks = &mut self.sections[id.0].blocks;
            blocks.sort_by_key(|block| block.region.base);
            blocks.dedup_by(|later, earlier| earlier.region.overlaps(later.region));
        }
        // An overlay that was given another's rows is better read by its control flow.
        for id in self.files[file.0].by_link_address.overlapping() {
            let section = &mut self.sections[id.0];
            if !Encoding::BOTH
                .into_iter()
                .any(|encoding| section.fits(encoding))
            {
                section.blocks.clear();
            }
        }
    }
}
