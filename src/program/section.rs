//! A section, with all that its file says about it.

use super::nested::{Nested, within};
use super::{FileId, Relocation, SectionId, Spot};
use crate::address::{Addr, LinkAddr, Region};
use crate::formats::elf::Content;
use std::sync::OnceLock;

/// What a section holds, which decides how it is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    /// Instructions, with any literals and padding among them.
    Code,
    /// Data whose bytes are in the file.
    Data,
    /// Data that starts as zeros, and takes no room in the file.
    Zeroed,
    /// A section that is never loaded, of which only the relocations are listed.
    Table,
}

/// A section of one of a program's files, or a segment or an image that stands in for one.
#[derive(Debug)]
pub struct Section {
    /// The id by which the program finds this section.
    pub id: SectionId,
    /// The file that it belongs to.
    pub file: FileId,
    /// The name that the file gives it, or ours for a stand-in, such as `segment 0`.
    pub name: String,
    /// What it holds.
    pub kind: SectionKind,
    /// The section's device addresses where it has them, and else its link addresses.
    pub region: Region,
    /// The address at which its first byte was linked.
    pub linked_at: LinkAddr,
    /// Whether it is loaded, so that `region` has device addresses.
    pub is_on_device: bool,
    /// Whether another section has some of its device addresses.
    pub(crate) is_overlay: bool,
    /// Whether the file gives the name. A segment or an image that stands in for a section has a
    /// name of ours, which names no address.
    pub(crate) has_own_name: bool,
    /// The contents as the file has them, before any relocation. A zeroed section has none.
    pub bytes: Vec<u8>,
    /// The symbols that start in it, sorted by address.
    pub symbols: Vec<Symbol>,
    /// The relocations that patch it, sorted by site.
    pub relocations: Vec<Relocation>,
    /// The blocks that `.xt.prop` describes, sorted by address.
    pub(super) blocks: Vec<PropertyBlock>,
    /// The statements of our assembler's source, sorted by address.
    pub(super) statements: Vec<Statement>,
    /// The addresses in it that relocations refer to.
    pub(super) pointed_at: Vec<Addr>,
    pub(super) executed: Vec<Addr>,
    /// The addresses that each symbol covers, with its position in `symbols`.
    pub(super) symbol_map: Nested<usize>,
    pub(super) pieces: OnceLock<Vec<Piece>>,
}

impl Section {
    /// The symbols that start in `region`.
    pub fn symbols_in(&self, region: Region) -> &[Symbol] {
        within(&self.symbols, region, |symbol| symbol.spot.address)
    }

    /// The relocations whose sites lie in `region`.
    pub fn relocations_in(&self, region: Region) -> &[Relocation] {
        within(&self.relocations, region, |relocation| relocation.site)
    }

    /// The symbols that cover `address`, with the innermost first.
    pub(crate) fn symbols_covering(&self, address: Addr) -> impl Iterator<Item = &Symbol> {
        self.symbol_map
            .covering(address)
            .map(|&position| &self.symbols[position])
    }

    /// The bytes of `region`, as far as the file holds them.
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

/// A name for a function, an object or a label in a program.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// The name to show, which is demangled if it is a C++ name.
    pub name: String,
    /// The file's own spelling, for a C++ name or a compiler's copy of a function.
    pub(crate) mangled: Option<String>,
    /// Where it starts.
    pub spot: Spot,
    /// The size in bytes. For a label, this is the distance to the next symbol.
    pub size: u32,
    /// Whether the file gives it no size.
    pub is_label: bool,
    pub(crate) is_function: bool,
    /// Whether it is a function, or a label in a section of code.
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

/// A stretch of bytes that gets one line in a listing, before it is decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The addresses that it covers.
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
