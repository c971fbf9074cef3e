//! Sections as the assembler fills them, and the addresses that they get.

use super::SourcePosition;
use crate::formats::elf::Content;
use crate::isa::flix::Encoding;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OutputKind {
    Code,
    /// `.note`, which follows the code.
    Note,
    Data,
    /// A section of zeros, such as `.bss`, which takes no room in the file.
    Zeroed,
}

impl OutputKind {
    pub fn by_name(name: &str) -> Self {
        match name.split('.').nth(1) {
            Some("text" | "literal" | "init" | "fini") => Self::Code,
            Some("note") => Self::Note,
            Some("bss") => Self::Zeroed,
            _ => Self::Data,
        }
    }
}

/// Offsets `start..end` of a section hold one kind of content.
pub struct Run {
    pub start: u32,
    pub end: u32,
    pub content: Content,
}

pub struct OutputSection {
    pub name: String,
    pub kind: OutputKind,
    /// Where the source first named or placed the section, for error messages.
    pub at: SourcePosition,
    pub alignment: u32,
    pub bytes: Vec<u8>,
    pub runs: Vec<Run>,
    /// Whether execution can run on from the last instruction.
    pub falls_through: bool,
    pub placed_at: Option<u32>,
    pub loaded_at: Option<u32>,
}

pub struct OutputRelocation {
    pub site: u32,
    pub info: u32,
    pub addend: u32,
}

pub struct Label {
    pub name: String,
    pub section: usize,
    pub address: u32,
}

pub struct Line {
    pub address: u32,
    pub number: u32,
}

/// Header fields that `.header` overrides, to make broken blobs on purpose.
#[derive(Default)]
pub struct Overrides {
    pub class: Option<u8>,
    pub null_segments: u8,
}

#[derive(Default)]
pub struct Output {
    pub is_firmware: bool,
    pub encoding: Option<Encoding>,
    pub entry: Option<u32>,
    pub sections: Vec<OutputSection>,
    pub relocations: Vec<OutputRelocation>,
    pub labels: Vec<Label>,
    pub sizes: std::collections::HashMap<String, u32>,
    pub lines: Vec<Line>,
    pub overrides: Overrides,
}

impl Output {
    /// The address of each section. One that was not placed follows the section before it: code and
    /// notes form one sequence, and data another.
    pub fn bases(&self) -> Vec<u64> {
        let mut next: [u64; 2] = if self.is_firmware {
            [0, 0x8_0000]
        } else {
            [0x0100_0000, 0x0200_0000]
        };
        let mut order: Vec<usize> = (0..self.sections.len()).collect();
        order.sort_by_key(|&index| self.sections[index].kind);
        let mut bases = vec![0; order.len()];
        for index in order {
            let section = &self.sections[index];
            let next = &mut next[usize::from(section.kind > OutputKind::Note)];
            bases[index] = section
                .placed_at
                .map_or(next.next_multiple_of(section.alignment.into()), u64::from);
            *next = bases[index] + section.bytes.len() as u64;
        }
        bases
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub number: i64,
    /// Addresses added less addresses subtracted: 1 for an address, 0 for a plain number or a
    /// distance.
    pub addresses: i64,
}

impl Value {
    pub fn plain(number: i64) -> Self {
        Self {
            number,
            addresses: 0,
        }
    }

    pub fn address(number: u64) -> Self {
        Self {
            number: number as i64,
            addresses: 1,
        }
    }
}
