//! Code as a person reads it: the sections, symbols and relocations of some files, and what each
//! byte is.
//!
//! One [`Program`] is a run's firmware and library, an archive's members, or one file to list. An
//! address alone does not say where in it something lies, since overlays share addresses and every
//! section of an object file starts at 0. A [`Spot`] does.

mod blocks;
mod build;
mod choice;
mod debug_lookup;
mod dialect;
pub mod dwarf;
mod flow;
mod from_elf;
mod function_names;
mod item;
mod layout;
mod names;
mod nested;
mod pointee;
mod reader;
mod references;
mod registers;
mod relocation;
mod scopes;
mod section;
mod source;
mod spot;
mod statements;

pub(crate) use build::Placing;
pub use build::{Builder, FlatImage};
pub use choice::{Evidence, FlixChoice};
pub use debug_lookup::Activation;
pub(crate) use dialect::encoding_shown_by;
pub(crate) use item::Reference;
pub use item::{Item, ItemKind, ReferenceUse};
pub use layout::Excerpt;
pub use names::Named;
pub use pointee::{Pointee, ReferentId, Relocation};
pub use references::{Function, Referrer};
pub use scopes::Found;
pub(crate) use scopes::NameMeaning;
pub(crate) use section::ItemShape;
pub use section::{Piece, Section, SectionKind, Symbol};
pub use source::Source;
pub use spot::{FileId, SectionId, Spot};
pub(crate) use statements::frame_of_line;
pub use statements::{CodeEntry, NamedCode};

use crate::address::{Addr, LinkAddr};
use crate::formats::elf::{ByteOrder, CoreInfo, FileKind};
use crate::isa::Dialect;
use nested::Nested;
use pointee::Referent;
use std::ops::Index;

/// One ELF file of a program, or a set of flat images that run together.
#[derive(Debug)]
pub struct File {
    /// The name to show. An archive's member has the form `archive(member)`.
    pub name: String,
    /// What the file is for.
    pub kind: FileKind,
    /// The byte order of the file's words.
    pub order: ByteOrder,
    /// The core that the file says it was built for.
    pub core: CoreInfo,
    /// How its instructions are decoded.
    pub dialect: Dialect,
    /// What decided the dialect.
    pub evidence: Evidence,
    /// The entry point, or `None` if that lies in none of its sections.
    pub entry: Option<Spot>,
    /// The file's sections, in its own order.
    pub sections: Vec<SectionId>,
    /// The relocations whose sites lie in none of its sections.
    pub stray_relocations: Vec<Relocation>,
    /// Whether its sections have other addresses than they were linked at.
    pub(crate) is_moved: bool,
    by_link_address: Nested<SectionId>,
    /// The symbols that its relocations name.
    referents: Vec<Referent>,
    source: Vec<String>,
    pub(crate) dwarf: dwarf::Dwarf,
}

/// The files that are listed or run together, with their sections and symbols.
#[derive(Debug, Default)]
pub struct Program {
    files: Vec<File>,
    sections: Vec<Section>,
    by_device_address: Nested<SectionId>,
    has_overlays: bool,
    /// Symbols that lie in no section, sorted by address.
    loose_symbols: Vec<Symbol>,
    /// The names of thread-local variables, which have no address: each thread has its own.
    thread_locals: Vec<String>,
    /// A sentence for each member of an archive that cannot be read.
    pub left_out: Vec<String>,
}

impl Index<FileId> for Program {
    type Output = File;
    fn index(&self, id: FileId) -> &File {
        &self.files[id.0]
    }
}

impl Index<SectionId> for Program {
    type Output = Section;
    fn index(&self, id: SectionId) -> &Section {
        &self.sections[id.0]
    }
}

impl Program {
    /// Each file with its id, in the order in which they were added.
    pub fn files(&self) -> impl ExactSizeIterator<Item = (FileId, &File)> {
        self.files
            .iter()
            .enumerate()
            .map(|(number, file)| (FileId(number), file))
    }

    /// The sections of all files, file by file.
    pub fn sections(&self) -> impl DoubleEndedIterator<Item = &Section> {
        self.sections.iter()
    }

    pub(crate) fn has_overlays(&self) -> bool {
        self.has_overlays
    }

    /// The file that a section belongs to.
    pub fn file_of(&self, section: SectionId) -> &File {
        &self[self[section].file]
    }

    /// The sections at a device address. Only overlays give more than one.
    pub fn sections_at(&self, address: Addr) -> impl Iterator<Item = SectionId> {
        self.by_device_address.covering(address).copied()
    }

    pub(crate) fn spot_at(&self, address: Addr) -> Spot {
        let mut holders = self.sections_at(address);
        Spot {
            section: holders.next().filter(|_| holders.next().is_none()),
            address,
        }
    }

    /// Where a file's link address has ended up.
    pub(crate) fn spot_linked_at(&self, file: FileId, address: LinkAddr) -> Option<Spot> {
        let section = &self[*self[file]
            .by_link_address
            .covering(Addr(address.0))
            .next()?];
        Some(
            section
                .id
                .at(section.region.base + (address - section.linked_at)),
        )
    }

    /// What `address` means to the code in section `from`.
    pub fn resolve(&self, from: Option<SectionId>, address: Addr) -> Pointee {
        match from.map(|from| &self[from]) {
            Some(from) if from.region.contains(address) => Pointee::At(from.id.at(address)),
            Some(from) if !from.is_on_device => self
                .spot_linked_at(from.file, LinkAddr(address.0))
                .map_or(Pointee::Number(address.0), Pointee::At),
            _ => Pointee::At(self.spot_at(address)),
        }
    }

    /// The first of a file's sections that holds code, if any does.
    pub fn first_code_of(&self, file: FileId) -> Option<SectionId> {
        self[file]
            .sections
            .iter()
            .copied()
            .find(|&id| self[id].kind == SectionKind::Code)
    }

    /// Where a reader would begin: at an entry point, or else at the first code.
    pub fn opening_spot(&self) -> Option<Spot> {
        let start = |section: &Section| section.id.at(section.region.base);
        let first_of = |kind| self.sections().find(|section| section.kind == kind);
        let first_function = || {
            self.symbols()
                .find(|symbol| symbol.is_function)
                .map(|symbol| symbol.spot)
        };
        let first_bytes = || {
            first_of(SectionKind::Code)
                .or_else(|| first_of(SectionKind::Data))
                .map(start)
        };
        self.files
            .iter()
            .find_map(|file| file.entry)
            .or_else(first_function)
            .or_else(first_bytes)
    }
}
