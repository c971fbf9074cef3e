//! The blobs and the firmware that a host library holds.

use crate::isa::pool::KernelId;
use crate::target::Chip;
use std::collections::BTreeMap;
use std::ops::Range;
use strum::{Display, EnumString, VariantArray};

/// An Xtensa ELF file that lies inside a host library.
#[derive(Clone, Debug)]
pub struct HostedBlob {
    /// Where the blob lies in the host library's file.
    pub range: Range<usize>,
    /// The name that a symbol, a table or its own notes give it, if any does.
    pub name: Option<String>,
    /// The chip that it is for, if its name says.
    pub chip: Option<Chip>,
    /// The opcodes and specs for which its table or its notes have a kernel.
    pub kernels: Vec<KernelId>,
}

/// One core's firmware, as flat images.
#[derive(Clone, Debug, Default)]
pub struct HostedFirmware {
    /// A name such as `CAYMAN_Q7_POOL_PERF`, or `None` if no symbol or table gives one.
    pub name: Option<String>,
    /// The chip that it is for, if its name says.
    pub chip: Option<Chip>,
    /// Where each memory's image lies in the host library's file. Empty images are left out.
    pub regions: BTreeMap<ImageRegion, Range<usize>>,
    /// Whether one of its getters could not be followed.
    pub(crate) is_incomplete: bool,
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

/// Which of a core's memories an image is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ImageRegion {
    /// The instruction RAM.
    Iram,
    /// The data RAM.
    Dram,
    /// The memory that the runtime's getters call `SRAM`.
    Sram,
    /// The memory that the runtime's getters call `EXTRAM`.
    Extram,
}

/// What a host library holds. Each range is one of offsets in the library's file.
#[derive(Clone, Debug, Default)]
pub struct HostLibrary {
    /// The blobs, in file order.
    pub blobs: Vec<HostedBlob>,
    /// The firmware, in the order of the runtime's core types. Images that have no name come last.
    pub firmware: Vec<HostedFirmware>,
    /// A sentence for each thing that was skipped or could not be named.
    pub gaps: Vec<String>,
}
