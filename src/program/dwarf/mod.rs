//! A file's DWARF: its source lines, and its functions, variables and types.
//!
//! Each half is read when it is first needed. Damage costs what lies behind it, and leaves a
//! sentence.

mod entities;
mod lines;
mod lookup;
mod reader;
mod types;

pub use entities::{Block, BlockId, BlockKind, Entities, Expression, Locator, Variable};
pub use lines::SourceLine;
pub use lookup::Activation;
pub use types::{Bits, Form, Member, Number, Type};

use crate::elf::{ByteOrder, Elf};
use crate::files::MIB;
use lines::Lines;
use std::io::Read;
use std::sync::OnceLock;

const MOST_DECOMPRESSED: u64 = 256 * MIB;
const COMPRESSION_HEADER: usize = 12;

type Slice<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;

#[derive(Clone, Debug)]
struct DebugSection {
    name: String,
    bytes: Vec<u8>,
    is_compressed: bool,
}

#[derive(Debug, Default)]
pub struct Dwarf {
    sections: Vec<DebugSection>,
    lines: OnceLock<Lines>,
    entities: OnceLock<Entities>,
}

impl Dwarf {
    pub(super) fn of(elf: &Elf) -> Self {
        let own = elf.sections.iter().filter(|section| {
            section.name.starts_with(".debug_") && elf.order == ByteOrder::Little
        });
        let sections = own.map(|section| DebugSection {
            name: section.name.clone(),
            bytes: section.bytes.to_vec(),
            is_compressed: section.is_compressed(),
        });
        Self {
            sections: sections.collect(),
            ..Self::default()
        }
    }

    pub fn is_present(&self) -> bool {
        !self.sections.is_empty()
    }

    /// `relocate` is given each section's name and bytes.
    fn read<T>(
        &self,
        relocate: impl Fn(&str, &mut [u8]),
        reader: impl FnOnce(gimli::Dwarf<Slice>) -> T,
    ) -> T {
        let contents = |id: gimli::SectionId| {
            let mut bytes = self
                .sections
                .iter()
                .find(|section| section.name == id.name())
                .map(DebugSection::contents)
                .unwrap_or_default();
            relocate(id.name(), &mut bytes);
            Ok::<_, std::convert::Infallible>(bytes)
        };
        let Ok(sections) = gimli::DwarfSections::load(contents);
        reader(sections.borrow(|bytes| Slice::new(bytes, gimli::LittleEndian)))
    }
}

impl DebugSection {
    fn contents(&self) -> Vec<u8> {
        if !self.is_compressed {
            return self.bytes.clone();
        }
        let mut bytes = Vec::new();
        // What is missing shows as damage when it is read.
        _ = flate2::read::ZlibDecoder::new(
            self.bytes.get(COMPRESSION_HEADER..).unwrap_or_default(),
        )
        .take(MOST_DECOMPRESSED)
        .read_to_end(&mut bytes);
        bytes
    }
}
