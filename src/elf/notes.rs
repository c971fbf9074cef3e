//! Sections that describe a file's code: `.xt.prop`, the kernel table, and the source that our assembler keeps.

use super::{Elf, KERNEL_TABLE_SECTION, LINES_SECTION, PROPERTY_SECTION, SOURCE_SECTION};
use crate::address::{Addr, LinkAddr, Region};
use crate::isa::flix::Encoding;
use crate::isa::listing::{self, Block, Content};
use crate::text;

/// Code from later lines is listed without its source.
const MAX_SOURCE_LINES: usize = 1_000_000;

/// A row of `kernel_info_table`.
#[derive(Clone, Copy, Debug)]
pub struct KernelRow {
    pub address: LinkAddr,
    pub opcode: u8,
    pub spec: u8,
    pub function: LinkAddr,
}

#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    pub lines: Vec<String>,
    /// An address, and the index in `lines` of the statement there.
    pub statements: Vec<(LinkAddr, u32)>,
}

impl<'a> Elf<'a> {
    /// The `.xt.prop` blocks at their link addresses, sorted and without overlaps.
    pub fn blocks(&self) -> Vec<Block> {
        let table = self.section(PROPERTY_SECTION).map(|section| section.bytes).unwrap_or_default();
        let block = |[address, size, flags]: [u32; 3]| {
            let kinds = [(1, Content::Literals), (2, Content::Instructions), (4, Content::Data), (8, Content::Padding)];
            let (_, content) = kinds.into_iter().find(|(bit, _)| flags & bit != 0 && size > 0)?;
            Some(Block { region: Region::new(Addr(address), size), content })
        };
        let mut blocks: Vec<Block> = self.order.rows(table).filter_map(block).collect();
        blocks.sort_by_key(|block| block.region.base);
        blocks.dedup_by(|later, earlier| later.region.overlaps(earlier.region));
        blocks
    }

    /// The FLIX encoding that `.xt.prop` shows, where it fits only one.
    pub fn encoding(&self) -> Option<Encoding> {
        let mut code: Vec<_> = self.sections.iter().filter(|section| section.is_code()).collect();
        code.sort_by_key(|section| section.address);
        let bytes_of = |block: &Block| {
            let start = LinkAddr(block.region.base.0);
            let section = code[..code.partition_point(|section| section.address <= start)].last()?;
            section.bytes.get((start - section.address) as usize..)?.get(..block.region.size as usize)
        };
        let blocks = self.blocks();
        listing::encoding_that_fits(
            blocks.iter().filter(|block| block.content == Content::Instructions).filter_map(bytes_of),
        )
    }

    pub fn kernels(&self) -> Vec<KernelRow> {
        let Some(table) = self.section(KERNEL_TABLE_SECTION) else { return Vec::new() };
        let row = |(index, &[_, _, spec, opcode, function @ ..]): (usize, &[u8; 8])| KernelRow {
            address: table.address + 8 * index as u32,
            opcode,
            spec,
            function: LinkAddr(self.order.read(function)),
        };
        table.bytes.as_chunks().0.iter().enumerate().map(row).collect()
    }

    pub fn source(&self) -> SourceMap {
        let (Some(source), Some(lines)) = (self.section(SOURCE_SECTION), self.section(LINES_SECTION)) else {
            return SourceMap::default();
        };
        let line = |line: &str| text::name(line.replace('\t', "    ").as_bytes());
        SourceMap {
            lines: String::from_utf8_lossy(source.bytes).lines().take(MAX_SOURCE_LINES).map(line).collect(),
            statements: self.order.rows(lines.bytes).map(|[address, line]| (LinkAddr(address), line)).collect(),
        }
    }
}
