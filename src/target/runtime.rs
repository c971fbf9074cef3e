//! What the firmware of a chip with kernel libraries keeps where, and how it calls a kernel.

use crate::address::{Addr, CoreId, Region};
use serde::Deserialize;

/// The `[runtime]` table of a target: the addresses and values of one build of its firmware.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runtime {
    /// The memory that holds the firmware's own data.
    pub data: Region,
    /// The buffer for a library's image, which is the part of `data` that a kernel may use.
    pub(crate) image_buffer: Region,
    /// The address of the context that `_start` is given.
    pub context: Addr,
    pub(crate) context_words: [u32; 16],
    pub(crate) dma_ring: Addr,
    pub(crate) exception_table: Addr,
    pub(crate) exception_handlers: [u32; 9],
    pub(crate) stack: Region,
    pub(crate) lowest_stack_for_dma: Addr,
    pub(crate) return_address: Addr,
    /// The values in the argument registers when a kernel is called.
    pub arguments: Arguments,
    pub(crate) dma_view: Region,
    /// The address windows that the runtime keeps for itself.
    pub(crate) windows: Vec<Region>,
    pub(crate) sbuf: Addr,
}

/// The arguments with which the firmware calls a kernel, except `a4`, which is the core's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// The value that a kernel finds in `a2`.
    pub a2: u32,
    /// The value that a kernel finds in `a3`.
    pub a3: u32,
    /// The value that a kernel finds in `a5`.
    pub a5: u32,
    /// The value that a kernel finds in `a6`.
    pub a6: u32,
    /// The value that a kernel finds in `a7`.
    pub a7: u32,
}

impl Runtime {
    /// The core whose memory iDMA reaches at `address`, and the address in that core's memory.
    pub(crate) fn seen_by_dma(&self, core: CoreId, address: Addr) -> (CoreId, Addr) {
        let offset = address - self.dma_view.base;
        let owner = offset
            .checked_div(self.dma_view.size)
            .and_then(|number| CoreId::try_from(u8::try_from(number).ok()?).ok());
        owner.map_or((core, address), |owner| {
            (owner, Addr(offset % self.dma_view.size))
        })
    }

    /// Whether a kernel must leave `address` as it found it.
    pub(crate) fn owns(&self, address: Addr) -> bool {
        self.data.contains(address) && !self.image_buffer.contains(address)
    }
}
