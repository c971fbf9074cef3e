//! Host libraries: the runtime's x86-64 shared objects, with blobs and firmware lying uncompressed
//! inside them.
//!
//! A host library is read, never loaded. Blobs are found by their ELF headers. Everything else is
//! reached through getters, which are small functions that give an address and a size. A getter's
//! symbol names what it gives, and in a stripped file two tables of getters do.

mod blobs;
mod file;
mod holdings;
mod naming;
mod tables;
mod x86;

pub(crate) use file::HostElf;
pub use holdings::{HostLibrary, HostedBlob, HostedFirmware, ImageRegion};
pub(crate) use x86::Disassembler;
pub use x86::Use;

use crate::files::MIB;
use crate::formats::elf::{Elf, ElfError, Identity};
use goblin::elf::header::{ELFCLASS64, EM_X86_64};
use std::ops::Range;

pub(crate) const MAX_SIZE: u64 = 256 * MIB;

/// Whether a file that starts with `head` is a 64-bit ELF file for x86-64.
pub(crate) fn is_host_library(head: &[u8]) -> bool {
    Identity::of(head)
        .is_ok_and(|identity| identity.class == ELFCLASS64 && identity.machine == EM_X86_64)
}

impl HostLibrary {
    /// Finds the blobs and the firmware in a host library's file, and names those that it can.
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
