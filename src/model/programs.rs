//! Reads a run's files into the program that names its addresses.

use super::{Firmware, Input, InputError, PlacedLibrary, Recipe};
use crate::address::Addr;
use crate::elf::{Elf, FileKind, archive};
use crate::isa::Dialect;
use crate::program::{Builder, FileId, FlatImage, FlixChoice, Named, Placing, Program};
use crate::text;
use std::collections::BTreeSet;
use std::sync::Arc;

use crate::target::Side;

/// A run's files at their device addresses. Clones are cheap.
#[derive(Clone, Debug)]
pub struct PlacedProgram {
    pub program: Arc<Program>,
    pub libraries: Vec<FileId>,
    pub built_in_firmware: Option<FileId>,
    /// Of code that no file describes.
    pub other_code: Dialect,
}

impl PlacedProgram {
    /// Reads an address or a symbol, with an optional `+OFFSET`. The built-in firmware's names give
    /// way to the user's.
    pub fn address_of(&self, word: &str) -> Result<Addr, String> {
        let number = |word| text::number::<u32>(word).map_err(|error| error.to_string());
        let (name, offset) = word.trim().split_once('+').unwrap_or((word.trim(), "0"));
        if name.starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(Addr(number(name)?) + number(offset)?);
        }
        let section_of = |named: &Named| named.spot.section.map(|id| &self.program[id]);
        let is_users = |named: &Named| {
            section_of(named).is_none_or(|section| Some(section.file) != self.built_in_firmware)
        };
        let mut found = self.program.find(name);
        found.retain(|named| section_of(named).is_none_or(|section| section.is_on_device));
        if found.iter().any(is_users) {
            found.retain(is_users);
        }
        let addresses: BTreeSet<_> = found.iter().map(|named| named.spot.address).collect();
        let listed: Vec<_> = addresses.iter().map(Addr::to_string).collect();
        match addresses.first() {
            Some(&only) if listed.len() == 1 => Ok(only + number(offset)?),
            Some(_) => Err(format!(
                "`{name}` names {} places; choose one by its address: {}",
                listed.len(),
                listed.join(", ")
            )),
            None => Err(format!(
                "`{}` is not an address or a symbol{}",
                text::name(name.as_bytes()),
                text::suggestion(name, self.program.names().map(|named| named.name))
            )),
        }
    }
    pub fn dialect_at(&self, address: Addr) -> Dialect {
        self.program
            .sections_at(address)
            .next()
            .map_or(self.other_code, |id| self.program.file_of(id).dialect)
    }
}

impl Input {
    /// What it is, if it is an Xtensa ELF file or an archive.
    pub fn kind(&self) -> Option<FileKind> {
        if archive::is_archive(&self.bytes) {
            Some(FileKind::Object)
        } else {
            Some(Elf::parse(&self.bytes).ok()?.kind())
        }
    }

    fn debug_elves(&self) -> Vec<Elf<'_>> {
        self.debug_files
            .iter()
            .filter_map(|bytes| Elf::parse(bytes).ok())
            .collect()
    }

    /// Its code at its link addresses.
    pub fn program(&self, choice: FlixChoice) -> Result<Program, InputError> {
        let mut builder = Builder::new(choice);
        let added = if archive::is_archive(&self.bytes) {
            builder.add_archive(&self.name, &self.bytes)
        } else {
            Elf::parse(&self.bytes).and_then(|elf| {
                elf.require_code()?;
                builder
                    .add_elf(
                        &self.name,
                        &elf,
                        &self.debug_elves(),
                        elf.kind(),
                        Placing::AsLinked,
                    )
                    .map(drop)
            })
        };
        added
            .map(|()| builder.finish())
            .map_err(|cause| self.refused(cause))
    }
}

impl Recipe {
    /// The user's files at their link addresses: the library, then the firmware.
    pub fn programs(&self) -> Result<Vec<Program>, InputError> {
        let mut programs = self
            .libraries()
            .map(|library| library.program(self.flix_choice()))
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(firmware) = self
            .firmware
            .as_ref()
            .filter(|firmware| firmware.variant.is_none())
        {
            let mut builder = Builder::new(self.flix_choice());
            firmware.add_to(&mut builder)?;
            programs.push(builder.finish());
        }
        Ok(programs)
    }
    pub fn flix_choice(&self) -> FlixChoice {
        FlixChoice {
            option: self.options.flix,
            target: self.target.flix,
        }
    }

    fn assumed_dialect(&self) -> Dialect {
        Dialect::Q7(self.options.flix.unwrap_or(self.target.flix))
    }

    /// For files that cannot be read.
    pub fn empty_program(&self) -> PlacedProgram {
        PlacedProgram {
            program: Arc::default(),
            libraries: Vec::new(),
            built_in_firmware: None,
            other_code: self.assumed_dialect(),
        }
    }

    pub fn placed_program(&self) -> Result<PlacedProgram, InputError> {
        let mut builder = Builder::new(self.flix_choice());
        let mut libraries = Vec::new();
        for library in self.inventory().libraries {
            libraries.extend(library.add_to(&mut builder)?);
        }
        let firmware = self
            .firmware
            .as_ref()
            .map(|firmware| firmware.add_to(&mut builder))
            .transpose()?
            .flatten();
        let program = builder.finish();
        let other_code = firmware.map_or(self.assumed_dialect(), |file| program[file].dialect);
        let is_built_in = self.has_built_in_firmware();
        Ok(PlacedProgram {
            program: Arc::new(program),
            libraries,
            built_in_firmware: firmware.filter(|_| is_built_in),
            other_code,
        })
    }
}

impl PlacedLibrary<'_> {
    /// One that the loader turns away keeps its link addresses, so that it can still be read.
    fn add_to(&self, builder: &mut Builder) -> Result<Option<FileId>, InputError> {
        let Ok(elf) = Elf::parse(&self.input.bytes) else {
            return Ok(None);
        };
        let placed = self.descriptor().zip(self.blob.as_ref());
        let moved = |address| {
            let (descriptor, blob) = placed.as_ref()?;
            let side = Side::BOTH
                .into_iter()
                .find(|&side| blob.split.segment(side).contains(address))?;
            Some(descriptor.placement(side).moved(address))
        };
        let added = builder.add_elf(
            &self.input.name,
            &elf,
            &self.input.debug_elves(),
            elf.kind(),
            Placing::Moved(&moved),
        );
        added.map(Some).map_err(|cause| self.input.refused(cause))
    }
}

impl Firmware {
    /// Gives the first file that it adds.
    fn add_to(&self, builder: &mut Builder) -> Result<Option<FileId>, InputError> {
        let add = |input: &Input| {
            let elf = Elf::parse(&input.bytes);
            let added = elf.and_then(|elf| {
                elf.require_code()?;
                builder.add_elf(
                    &input.name,
                    &elf,
                    &input.debug_elves(),
                    FileKind::Firmware,
                    Placing::AsLinked,
                )
            });
            added.map_err(|cause| input.refused(cause))
        };
        let elf = self.elf().map(add).transpose()?;
        let flat = self.files.iter().filter_map(|file| {
            Some(FlatImage {
                name: &file.input.name,
                at: file.at?,
                bytes: &file.input.bytes,
            })
        });
        let images: Vec<_> = flat.collect();
        Ok(elf.or((!images.is_empty()).then(|| builder.add_images(&images, self.entry))))
    }
}
