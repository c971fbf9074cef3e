//! What the firmware of a chip with kernel libraries keeps where, and how it calls a kernel.

use crate::address::{Addr, CoreId, Region};
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runtime {
    /// The firmware's own.
    pub data: Region,
    /// The part of that which a kernel may use.
    pub(crate) image_buffer: Region,
    /// What `_start` is given.
    pub context: Addr,
    pub(crate) context_words: [u32; 16],
    pub(crate) dma_ring: Addr,
    pub(crate) exception_table: Addr,
    pub(crate) exception_handlers: [u32; 9],
    pub(crate) stack: Region,
    pub(crate) lowest_stack_for_dma: Addr,
    pub(crate) return_address: Addr,
    pub arguments: Arguments,
    pub(crate) dma_view: Region,
    /// The runtime's own.
    pub(crate) windows: Vec<Region>,
    pub(crate) sbuf: Addr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    pub a2: u32,
    pub a3: u32,
    pub a5: u32,
    pub a6: u32,
    pub a7: u32,
}

impl Runtime {
    /// Whose memory iDMA reaches at `address`, and where in it.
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
