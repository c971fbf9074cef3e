//! Reads a run's files into the program that names its addresses.

use super::error::InputError;
use crate::address::{Addr, LinkAddr};
use crate::formats::elf::{self, Elf, FileKind};
use crate::isa::Dialect;
use crate::model::event::Descriptor;
use crate::program::{Builder, FileId, FlatImage, FlixChoice, Placing, Program};
use crate::recipe::{Firmware, FirmwareFile, Input, Recipe};
use std::sync::Arc;

/// A run's files at their device addresses. Clones are cheap.
#[derive(Clone, Debug)]
pub struct PlacedProgram {
    /// The code, data and names of all the files.
    pub program: Arc<Program>,
    /// The files of `program` that are libraries, in the order in which they are placed.
    pub libraries: Vec<FileId>,
    /// The file of `program` that is the built-in firmware, if the run boots that.
    pub built_in_firmware: Option<FileId>,
    /// The dialect in which to decode code that no file describes.
    pub other_code: Dialect,
    /// The arrays that the options have named.
    pub tiles: Arc<[crate::recipe::Tile]>,
}

impl PlacedProgram {
    /// The dialect in which to decode the code at `address`.
    pub fn dialect_at(&self, address: Addr) -> Dialect {
        self.program
            .sections_at(address)
            .next()
            .map_or(self.other_code, |id| self.program.file_of(id).dialect)
    }
}

impl Input {
    /// The kind of the file, if it is an Xtensa ELF file or an archive.
    pub fn kind(&self) -> Option<FileKind> {
        if elf::is_archive(&self.bytes) {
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

    /// Reads the file into a program at its link addresses.
    pub fn program(&self, choice: FlixChoice) -> Result<Program, InputError> {
        let mut builder = Builder::new(choice);
        let added = if elf::is_archive(&self.bytes) {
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
    /// The FLIX encodings that the options and the target ask for.
    pub fn flix_choice(&self) -> FlixChoice {
        FlixChoice {
            option: self.options.flix,
            target: self.target.flix,
        }
    }

    fn assumed_dialect(&self) -> Dialect {
        Dialect::Q7(self.options.flix.unwrap_or(self.target.flix))
    }

    /// A program with no files, which stands in when the run's files cannot be read.
    pub(crate) fn empty_program(&self) -> PlacedProgram {
        PlacedProgram {
            program: Arc::default(),
            libraries: Vec::new(),
            built_in_firmware: None,
            other_code: self.assumed_dialect(),
            tiles: Arc::default(),
        }
    }

    /// Reads all the run's files into one program, each where the loader would put it.
    pub fn placed_program(&self) -> Result<PlacedProgram, InputError> {
        self.program_placed_by(Vec::new())
    }

    /// Reads the run's files into one program. `recorded` says where a run put its first libraries;
    /// any others lie where they would be put now.
    pub(crate) fn program_placed_by(
        &self,
        recorded: Vec<Descriptor>,
    ) -> Result<PlacedProgram, InputError> {
        let mut builder = Builder::new(self.flix_choice());
        let (mut libraries, mut recorded) = (Vec::new(), recorded.into_iter());
        for library in self.inventory().libraries {
            let descriptor = recorded.next().or_else(|| library.descriptor());
            libraries.extend(library.input.add_library(descriptor, &mut builder)?);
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
            tiles: self.options.tiles.as_slice().into(),
        })
    }
}

impl Input {
    /// Adds this file as a library. One that the loader turns away keeps its link addresses, so
    /// that it can still be read.
    fn add_library(
        &self,
        descriptor: Option<Descriptor>,
        builder: &mut Builder,
    ) -> Result<Option<FileId>, InputError> {
        let Ok(elf) = Elf::parse(&self.bytes) else {
            return Ok(None);
        };
        let moved = |address: LinkAddr| {
            let Descriptor { code, data, .. } = descriptor.as_ref()?;
            let holder = [code, data]
                .into_iter()
                .find(|own| address - own.linked_at < own.size);
            Some(holder?.moved(address))
        };
        let (debug_files, placing) = (self.debug_elves(), Placing::Moved(&moved));
        let added = builder.add_elf(&self.name, &elf, &debug_files, elf.kind(), placing);
        added.map(Some).map_err(|cause| self.refused(cause))
    }
}

impl Firmware {
    /// Adds the firmware's files to `builder`, and gives the first that it adds.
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

impl Firmware {
    /// The user's firmware. It starts at `entry`, else at its ELF file's entry point, else at 0.
    pub fn new(files: Vec<FirmwareFile>, entry: Option<Addr>) -> Result<Self, InputError> {
        let mut firmware = Self {
            files,
            entry: Addr(0),
            variant: None,
        };
        if let Some(input) = firmware.elf() {
            firmware.entry = Addr(
                Elf::parse(&input.bytes)
                    .map_err(|cause| input.refused(cause))?
                    .entry
                    .0,
            );
        }
        Ok(Self {
            entry: entry.unwrap_or(firmware.entry),
            ..firmware
        })
    }
}
