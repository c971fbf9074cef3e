//! Host libraries: the runtime's x86-64 shared objects, with blobs and firmware lying uncompressed
//! inside them.
//!
//! A host library is read, never loaded. Blobs are found by their ELF headers. Everything else is
//! reached through getters, which are small functions that give an address and a size. A getter's
//! symbol names what it gives, and in a stripped file two tables of getters do.

mod blobs;
mod file;
mod naming;
mod tables;
mod x86;

pub use file::HostElf;
pub use x86::{Disassembler, Use};

use crate::files::MIB;
use crate::formats::elf::{Elf, ElfError, Identity};
use crate::isa::pool::KernelId;
use crate::target::Chip;
use goblin::elf::header::{ELFCLASS64, EM_X86_64};
use std::collections::BTreeMap;
use std::ops::Range;

pub const MAX_SIZE: u64 = 256 * MIB;

/// `head` is the start of a file.
pub fn is_host_library(head: &[u8]) -> bool {
    Identity::of(head)
        .is_ok_and(|identity| identity.class == ELFCLASS64 && identity.machine == EM_X86_64)
}

/// What a host library holds. Each range is of the library's bytes.
#[derive(Clone, Debug, Default)]
pub struct HostLibrary {
    /// In file order.
    pub blobs: Vec<HostedBlob>,
    /// In the order of the runtime's core types, and then what has no name.
    pub firmware: Vec<HostedFirmware>,
    /// A sentence for each thing that was skipped or could not be named.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct HostedBlob {
    pub range: Range<usize>,
    pub name: Option<String>,
    pub chip: Option<Chip>,
    /// What its table or its notes have a kernel for.
    pub kernels: Vec<KernelId>,
}

/// One core's firmware, as flat images.
#[derive(Clone, Debug, Default)]
pub struct HostedFirmware {
    pub name: Option<String>,
    pub chip: Option<Chip>,
    /// Only those that have bytes.
    pub regions: BTreeMap<ImageRegion, Range<usize>>,
    /// Whether one of its getters could not be followed.
    pub is_incomplete: bool,
}

/// Which of a core's memories an image is for.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ImageRegion {
    Iram,
    Dram,
    Sram,
    Extram,
}

impl HostedFirmware {
    /// Whether it is for an engine's sequencer, which is another core than the GPSIMD core.
    pub fn is_sequencers(&self) -> bool {
        self.name.as_ref().is_some_and(|name| name.contains("_NX_"))
    }

    /// The chip that it boots on, or why it cannot boot.
    pub fn boots_on(&self) -> Result<Chip, &'static str> {
        match self.chip {
            None => Err("nothing says which core it is for"),
            _ if self.is_sequencers() => {
                Err("it is a sequencer's, and that is another core than the GPSIMD core")
            }
            _ if self.is_incomplete => Err("one of its getters cannot be followed"),
            _ if !self.regions.contains_key(&ImageRegion::Iram) => Err(
                "it has no IRAM, and the address of the memory that holds its code is not published",
            ),
            Some(chip) => Ok(chip),
        }
    }
}

impl HostLibrary {
    pub fn read(bytes: &[u8]) -> Result<Self, ElfError> {
        let elf = HostElf::parse(bytes)?;
        let blob = |range: Range<usize>| {
            let rows = Elf::parse(&bytes[range.clone()]).map(|elf| elf.opcode_kernels());
            HostedBlob {
                range,
                name: None,
                chip: None,
                kernels: rows.into_iter().flatten().map(|row| row.id).collect(),
            }
        };
        let blobs = blobs::find(bytes)?.into_iter().map(blob).collect();
        let getters = Disassembler::new()?.getters(&elf)?;
        Ok(naming::name(&elf, &getters, blobs))
    }
}
