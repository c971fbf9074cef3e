//! What happens around a kernel: its inputs, its call on all cores, and iDMA.

use crate::address::{Addr, CoreId, Region};
use crate::isa::{External, Line, idma};
use crate::model::{Bank, Cell, Data, Location, Origin, Span};

/// The host writes some of a file that `--load` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputWrite {
    /// The file's position among those that `--load` names.
    pub file: u32,
    /// Where these bytes start in the file.
    pub offset: u32,
    /// Where the first byte goes.
    pub to: Location,
    /// The bytes that are written.
    pub bytes: Vec<u8>,
}

/// A `MEMSET` record of the NEFF's program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SbufFill {
    /// The record's position in the program.
    pub record: u32,
    /// The size of one element in bytes.
    pub width: u8,
    /// The value that every element takes.
    pub value: u32,
    /// The runs of bytes that are filled, all in shared memory.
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
    /// The function's name.
    pub name: String,
    /// The function's device address.
    pub address: Addr,
    /// The word that the request passes to the function.
    pub argument: u32,
    pub(crate) mailbox: Addr,
    /// How many cores call it, counted from core 0.
    pub cores: u8,
}

impl KernelCall {
    /// The mailbox's words, in the layout of [`super::HostRequest::words`].
    pub fn words(&self) -> [u32; 6] {
        [3, self.address.0, self.argument, 0, 0, 0]
    }
}

/// A kernel's call is over, whether or not it returned on every core.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelEnd {
    /// The kernel's name.
    pub name: String,
    /// How many cores it was called on, counted from core 0.
    pub cores: u8,
    /// The cores on which it has not returned.
    pub missing: Vec<CoreId>,
    /// Whether a problem on one of those cores says why, and so counts as the failure instead.
    pub(crate) is_explained: bool,
}

/// Bytes that follow each other at both ends of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopiedRun {
    /// Where the first byte is read.
    pub from: Location,
    /// Where the first byte is written.
    pub to: Location,
    /// How many bytes are copied.
    pub size: u32,
}

/// iDMA runs a descriptor, or those rows of it that do not read what the others wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DmaCopy {
    /// The core whose iDMA makes the copy.
    pub core: CoreId,
    /// The descriptor that asks for it.
    pub descriptor: idma::DmaDescriptor,
    /// Where the bytes come from and go, in the order in which they are copied.
    pub runs: Vec<CopiedRun>,
    /// The bytes of all the runs, end to end.
    pub cells: Vec<Cell>,
    /// The value of the channel's `SETTINGS` register after the copy.
    pub settings: u32,
    pub(crate) pending: u32,
    /// The register of the line that the descriptor pulses when it is done, if it does.
    pub(crate) notified: Option<u32>,
}

impl DmaCopy {
    /// Each run, with the bytes that it moves.
    pub(crate) fn runs_with_cells(&self) -> impl Iterator<Item = (&CopiedRun, &[Cell])> {
        let mut cells = &self.cells[..];
        self.runs.iter().map(move |run| {
            (
                run,
                cells.split_off(..run.size as usize).unwrap_or_default(),
            )
        })
    }

    pub(super) fn writes(&self, mut write: impl FnMut(Location, Data)) {
        self.runs_with_cells()
            .for_each(|(run, cells)| write(run.to, Data::Cells(cells)));
    }

    /// The bytes that the copy reads, as one span for each run.
    pub fn sources(&self) -> impl Iterator<Item = Span> {
        self.runs.iter().map(|run| run.from.span(run.size))
    }

    /// The external registers that the copy changes, with their new values.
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
