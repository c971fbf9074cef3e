//! Puts a [`Program`] together from ELF files, archives and flat images.

use super::nested::Nested;
use super::{Evidence, File, FileId, FlixChoice, Program, Section, SectionId, SectionKind, Spot};
use crate::address::{Addr, LinkAddr, Region};
use crate::formats::elf::{self, ByteOrder, CoreInfo, Elf, ElfError, FileKind, archive};
use crate::isa::Dialect;
use std::collections::HashMap;

/// Where a linked file's bytes lie on the device.
#[derive(Clone, Copy)]
pub enum Placing<'a> {
    AsLinked,
    /// The function gives the device address for a link address. A section for which it gives none
    /// is never loaded.
    Moved(&'a dyn Fn(LinkAddr) -> Option<Addr>),
}

/// The bytes of a memory, with no headers to describe them.
pub struct FlatImage<'a> {
    /// The name that a listing shows for the image.
    pub name: &'a str,
    /// The device address of the first byte.
    pub at: Addr,
    /// The image's contents.
    pub bytes: &'a [u8],
}

/// A [`Program`] to which files are still being added.
pub struct Builder {
    pub(super) program: Program,
    choice: FlixChoice,
}

/// A section, or what stands in for one, as its file has it.
pub(super) struct Stretch<'a> {
    name: String,
    has_own_name: bool,
    kind: SectionKind,
    linked_at: LinkAddr,
    size: u32,
    bytes: &'a [u8],
}

impl<'a> Stretch<'a> {
    pub(super) fn of(section: &elf::ElfSection<'a>) -> Self {
        let kind = match section {
            _ if !section.is_loaded() => SectionKind::Table,
            _ if section.bytes.is_empty() => SectionKind::Zeroed,
            _ if section.is_code() => SectionKind::Code,
            _ => SectionKind::Data,
        };
        let name = section.name.clone();
        let linked_at = section.address;
        let size = section.size;
        Self {
            name,
            has_own_name: true,
            kind,
            linked_at,
            size,
            bytes: section.bytes,
        }
    }

    pub(super) fn stand_in(
        name: String,
        kind: SectionKind,
        linked_at: LinkAddr,
        bytes: &'a [u8],
    ) -> Self {
        Self {
            name,
            has_own_name: false,
            kind,
            linked_at,
            size: bytes.len() as u32,
            bytes,
        }
    }
}

impl Builder {
    /// Starts an empty program. `choice` helps to decide the encoding of each file that is added.
    pub fn new(choice: FlixChoice) -> Self {
        Self {
            program: Program::default(),
            choice,
        }
    }

    pub(super) fn add_file(&mut self, name: String, kind: FileKind, placing: Placing) -> FileId {
        self.program.files.push(File {
            name,
            kind,
            order: ByteOrder::Little,
            core: CoreInfo::default(),
            dialect: Dialect::Q7(self.choice.target),
            evidence: Evidence::Target,
            entry: None,
            sections: Vec::new(),
            stray_relocations: Vec::new(),
            is_moved: matches!(placing, Placing::Moved(_)),
            by_link_address: Nested::default(),
            referents: Vec::new(),
            source: Vec::new(),
            dwarf: Default::default(),
        });
        FileId(self.program.files.len() - 1)
    }

    pub(super) fn add_section(
        &mut self,
        file: FileId,
        stretch: Stretch,
        placing: Placing,
    ) -> SectionId {
        let Stretch {
            name,
            has_own_name,
            kind,
            linked_at,
            size,
            bytes,
        } = stretch;
        let on_device = match placing {
            _ if kind == SectionKind::Table || self.program[file].kind == FileKind::Object => None,
            Placing::AsLinked => Some(Addr(linked_at.0)),
            Placing::Moved(moved) => moved(linked_at),
        };
        let base = on_device.unwrap_or(Addr(linked_at.0));
        // Nothing lies past the top of memory.
        let size = u64::from(size).min((1 << 32) - u64::from(base.0)) as u32;
        let id = SectionId(self.program.sections.len());
        self.program.files[file.0].sections.push(id);
        self.program.sections.push(Section {
            id,
            file,
            name,
            kind,
            region: Region::new(base, size),
            linked_at,
            is_on_device: on_device.is_some(),
            is_overlay: false,
            has_own_name,
            bytes: bytes[..bytes.len().min(size as usize)].to_vec(),
            symbols: Vec::new(),
            relocations: Vec::new(),
            blocks: Vec::new(),
            statements: Vec::new(),
            pointed_at: Vec::new(),
            executed: Vec::new(),
            symbol_map: Nested::default(),
            pieces: Default::default(),
        });
        id
    }

    pub(super) fn index_link_addresses(&mut self, file: FileId) {
        let sections = self.program[file]
            .sections
            .iter()
            .map(|&id| &self.program[id]);
        let loaded = sections.filter(|section| section.kind != SectionKind::Table);
        let linked = loaded.map(|section| {
            (
                Region::new(Addr(section.linked_at.0), section.region.size),
                section.id,
            )
        });
        self.program.files[file.0].by_link_address = Nested::new(linked);
    }

    pub(super) fn decide_dialect(&mut self, id: FileId) {
        let (dialect, evidence) = self.program.find_dialect(id, self.choice);
        let file = &mut self.program.files[id.0];
        file.dialect = dialect;
        file.evidence = evidence;
    }

    /// Adds images that run together, which count as one file.
    pub fn add_images(&mut self, images: &[FlatImage], entry: Addr) -> FileId {
        let names: Vec<_> = images.iter().map(|image| image.name).collect();
        let file = self.add_file(names.join(", "), FileKind::FlatImage, Placing::AsLinked);
        for image in images {
            let stretch = Stretch::stand_in(
                image.name.into(),
                SectionKind::Code,
                LinkAddr(image.at.0),
                image.bytes,
            );
            self.add_section(file, stretch, Placing::AsLinked);
        }
        self.index_link_addresses(file);
        let first = images.first().map_or(entry, |image| image.at);
        let spot = |address: Addr| self.program.spot_linked_at(file, LinkAddr(address.0));
        self.program.files[file.0].entry = spot(entry).or_else(|| spot(first));
        self.decide_dialect(file);
        file
    }

    pub(crate) fn add_archive(&mut self, name: &str, bytes: &[u8]) -> Result<(), ElfError> {
        let files_before = self.program.files.len();
        for member in archive::members(bytes)? {
            let name = format!("{name}({})", member.name);
            let added = Elf::parse(member.bytes)
                .and_then(|elf| self.add_elf(&name, &elf, &[], elf.kind(), Placing::AsLinked));
            self.program.left_out.extend(
                added
                    .err()
                    .map(|cause| format!("{name} is left out: {cause}")),
            );
        }
        if self.program.files.len() == files_before {
            Err(ElfError::NoMembers)
        } else {
            Ok(())
        }
    }

    /// Indexes the sections by device address, and resolves symbols between object files.
    pub fn finish(self) -> Program {
        let mut program = self.program;
        let on_device = program.sections().filter(|section| section.is_on_device);
        program.by_device_address =
            Nested::new(on_device.map(|section| (section.region, section.id)));
        for id in program.by_device_address.overlapping() {
            program.sections[id.0].is_overlay = true;
            program.has_overlays = true;
        }
        program
            .loose_symbols
            .sort_by_key(|symbol| (symbol.spot.address, symbol.is_function));

        // An archive's members call each other.
        let mut defined: HashMap<String, Spot> = HashMap::new();
        if program
            .files
            .iter()
            .all(|file| file.kind == FileKind::Object)
        {
            for symbol in program.symbols().filter(|symbol| symbol.is_global) {
                defined
                    .entry(symbol.mangled.as_ref().unwrap_or(&symbol.name).clone())
                    .or_insert(symbol.spot);
            }
        }
        for referent in program
            .files
            .iter_mut()
            .flat_map(|file| &mut file.referents)
        {
            referent.spot = referent
                .spot
                .or_else(|| defined.get(&referent.name).copied());
        }
        program
    }
}
