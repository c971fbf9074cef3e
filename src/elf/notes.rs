//! Sections that describe a file's code: the kernel table, and the source that our assembler keeps.

use super::{Elf, KERNEL_TABLE_SECTION, LINES_SECTION, SOURCE_SECTION};
use crate::address::LinkAddr;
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
    pub fn kernels(&self) -> Vec<KernelRow> {
        let Some(table) = self.section(KERNEL_TABLE_SECTION) else {
            return Vec::new();
        };
        let row = |(index, &[_, _, spec, opcode, function @ ..]): (usize, &[u8; 8])| KernelRow {
            address: table.address + 8 * index as u32,
            opcode,
            spec,
            function: LinkAddr(self.order.read(function)),
        };
        table
            .bytes
            .as_chunks()
            .0
            .iter()
            .enumerate()
            .map(row)
            .collect()
    }

    pub fn source(&self) -> SourceMap {
        let (Some(source), Some(lines)) =
            (self.section(SOURCE_SECTION), self.section(LINES_SECTION))
        else {
            return SourceMap::default();
        };
        let line = |line: &str| text::name(line.replace('\t', "    ").as_bytes());
        SourceMap {
            lines: String::from_utf8_lossy(source.bytes)
                .lines()
                .take(MAX_SOURCE_LINES)
                .map(line)
                .collect(),
            statements: self
                .order
                .rows(lines.bytes)
                .map(|[address, line]| (LinkAddr(address), line))
                .collect(),
        }
    }
}
