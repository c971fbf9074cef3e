//! What the firmware of a chip with kernel libraries keeps where, and how it calls a kernel.

use crate::address::{Addr, CoreId, Region};
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runtime {
    /// The firmware's own.
    pub data: Region,
    /// The part of that which a kernel may use.
    pub image_buffer: Region,
    /// What `_start` is given.
    pub context: Addr,
    pub context_words: [u32; 16],
    pub dma_ring: Addr,
    pub exception_table: Addr,
    pub exception_handlers: [u32; 9],
    pub stack: Region,
    pub lowest_stack_for_dma: Addr,
    pub return_address: Addr,
    pub arguments: Arguments,
    pub dma_view: Region,
    /// The runtime's own.
    pub windows: Vec<Region>,
    pub sbuf: Addr,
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
    pub fn seen_by_dma(&self, core: CoreId, address: Addr) -> (CoreId, Addr) {
        let offset = address - self.dma_view.base;
        let owner = offset
            .checked_div(self.dma_view.size)
            .and_then(|number| CoreId::try_from(u8::try_from(number).ok()?).ok());
        owner.map_or((core, address), |owner| {
            (owner, Addr(offset % self.dma_view.size))
        })
    }

    /// Whether a kernel must leave `address` as it found it.
    pub fn owns(&self, address: Addr) -> bool {
        self.data.contains(address) && !self.image_buffer.contains(address)
    }
}
