//! A section, with all that its file says about it.

use super::nested::{Nested, within};
use super::{FileId, Relocation, SectionId, Spot};
use crate::address::{Addr, LinkAddr, Region};
use crate::formats::elf::Content;
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    Code,
    Data,
    /// It takes no room in the file.
    Zeroed,
    /// It is never loaded, and only its relocations are listed.
    Table,
}

#[derive(Debug)]
pub struct Section {
    pub id: SectionId,
    pub file: FileId,
    pub name: String,
    pub kind: SectionKind,
    /// Device addresses where it has them, and else link addresses.
    pub region: Region,
    pub linked_at: LinkAddr,
    pub is_on_device: bool,
    /// Whether another section has some of its device addresses.
    pub(crate) is_overlay: bool,
    /// False for a segment or an image that stands in for a section: its name is ours, and names no
    /// address.
    pub(crate) has_own_name: bool,
    pub bytes: Vec<u8>,
    /// All four are sorted by address.
    pub symbols: Vec<Symbol>,
    pub relocations: Vec<Relocation>,
    pub(super) blocks: Vec<PropertyBlock>,
    pub(super) statements: Vec<Statement>,
    /// The addresses in it that relocations refer to.
    pub(super) pointed_at: Vec<Addr>,
    pub(super) executed: Vec<Addr>,
    /// Positions in `symbols`.
    pub(super) symbol_map: Nested<usize>,
    pub(super) pieces: OnceLock<Vec<Piece>>,
}

impl Section {
    pub fn symbols_in(&self, region: Region) -> &[Symbol] {
        within(&self.symbols, region, |symbol| symbol.spot.address)
    }

    pub fn relocations_in(&self, region: Region) -> &[Relocation] {
        within(&self.relocations, region, |relocation| relocation.site)
    }

    /// The innermost first.
    pub(crate) fn symbols_covering(&self, address: Addr) -> impl Iterator<Item = &Symbol> {
        self.symbol_map
            .covering(address)
            .map(|&position| &self.symbols[position])
    }

    /// As much of `region` as the file holds.
    pub(crate) fn bytes_in(&self, region: Region) -> &[u8] {
        let rest = self
            .bytes
            .get((region.base - self.region.base) as usize..)
            .unwrap_or_default();
        &rest[..rest.len().min(region.size as usize)]
    }

    pub(crate) fn word_at(&self, address: Addr) -> Option<[u8; 4]> {
        self.bytes_in(Region::new(address, 4)).try_into().ok()
    }
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    /// As the file spells it, for a C++ name or a compiler's copy of a function.
    pub(crate) mangled: Option<String>,
    pub spot: Spot,
    /// For a label, how far it is to the next symbol.
    pub size: u32,
    /// Whether the file gives it no size.
    pub is_label: bool,
    pub(crate) is_function: bool,
    pub is_code: bool,
    pub(crate) is_global: bool,
}

/// A stretch whose content the assembler has noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PropertyBlock {
    pub region: Region,
    pub content: Content,
}

#[derive(Clone, Copy, Debug)]
pub struct Statement {
    pub address: Addr,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub region: Region,
    pub(crate) shape: ItemShape,
}

/// How a piece of a section is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemShape {
    Instruction,
    Word,
    Bytes,
    Text,
    Zeros,
    Padding,
}
