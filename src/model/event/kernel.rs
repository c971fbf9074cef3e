//! What happens around a kernel: its inputs, its call on all cores, and iDMA.

use crate::address::{Addr, CoreId, Region};
use crate::isa::{External, Line, idma};
use crate::model::{Bank, Cell, Data, Location, Origin, Span};

/// The host writes some of a file that `--load` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputWrite {
    /// Its position among those files.
    pub file: u32,
    pub offset: u32,
    pub to: Location,
    pub bytes: Vec<u8>,
}

/// A `MEMSET` record of the NEFF's program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SbufFill {
    pub record: u32,
    pub width: u8,
    pub value: u32,
    /// In shared memory.
    pub regions: Vec<Region>,
}

impl SbufFill {
    pub(super) fn writes(&self, mut write: impl FnMut(Location, Data)) {
        let element = &self.value.to_le_bytes()[..usize::from(self.width).clamp(1, 4)];
        let longest = self
            .regions
            .iter()
            .map(|region| region.size)
            .max()
            .unwrap_or(0)
            .min(1 << 18);
        let bytes: Vec<u8> = element
            .iter()
            .copied()
            .cycle()
            .take(longest as usize)
            .collect();
        for region in &self.regions {
            write(
                Bank::Shared.at(region.base),
                Data::Bytes(&bytes[..region.size.min(longest) as usize], Origin::Host),
            );
        }
    }
}

/// The host asks the firmware of some cores to call a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelCall {
    pub name: String,
    pub address: Addr,
    pub argument: u32,
    pub(crate) mailbox: Addr,
    /// How many, from core 0.
    pub cores: u8,
}

impl KernelCall {
    /// As [`super::Request::words`] has them.
    pub fn words(&self) -> [u32; 6] {
        [3, self.address.0, self.argument, 0, 0, 0]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelEnd {
    pub name: String,
    pub cores: u8,
    /// The cores on which it has not returned.
    pub missing: Vec<CoreId>,
    /// Whether a problem on one of those says why, and so counts in its place.
    pub(crate) is_explained: bool,
}

/// Bytes that follow each other at both ends of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopiedRun {
    pub from: Location,
    pub to: Location,
    pub size: u32,
}

/// iDMA runs a descriptor, or those rows of it that do not read what the others wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DmaCopy {
    pub core: CoreId,
    pub descriptor: idma::DmaDescriptor,
    pub runs: Vec<CopiedRun>,
    /// Of all the runs, in order.
    pub cells: Vec<Cell>,
    /// The channel's afterwards.
    pub settings: u32,
    pub(crate) pending: u32,
    /// The register of the line that the descriptor pulses when it is done, if it does.
    pub(crate) notified: Option<u32>,
}

impl DmaCopy {
    pub(super) fn writes(&self, mut write: impl FnMut(Location, Data)) {
        let mut cells = &self.cells[..];
        for run in &self.runs {
            write(
                run.to,
                Data::Cells(cells.split_off(..run.size as usize).unwrap_or_default()),
            );
        }
    }

    pub fn sources(&self) -> impl Iterator<Item = Span> {
        self.runs.iter().map(|run| run.from.span(run.size))
    }

    pub fn registers(&self) -> impl Iterator<Item = (External, u32)> {
        let idma::DmaDescriptor {
            at,
            control,
            source,
            destination,
            ..
        } = self.descriptor;
        [
            (idma::SETTINGS, self.settings),
            (idma::NUM_DESC, self.pending),
            (idma::CURR_DESC, at.0),
            (idma::CURR_TYPE, control),
            (idma::CURR_SOURCE, source.start.0),
            (idma::CURR_DESTINATION, destination.start.0),
        ]
        .into_iter()
        .chain(self.notified.map(|word| (Line::IDMA_DONE.register(), word)))
    }
}
