//! Addresses that stand for what nobody has published.
//!
//! The start symbol's context has services of unknown purpose, and `share` hands out pointers to
//! data of unknown layout. The built-in firmware points each at a block of its own, which nothing
//! else uses. A core that touches one stops, and the block says what it was after.

use super::Target;
use crate::address::{Addr, Region};

/// The size of a block. The blocks are numbered as the context's words are, and the two of `share`
/// follow those.
const BLOCK_SIZE: u32 = 0x1_0000;
const CONTEXT_WORDS: u32 = 9;
const SIZE: u32 = 16 * BLOCK_SIZE;

/// What a core has reached that the model knows nothing of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unpublished {
    /// What the word with this number in the start symbol's context points at.
    ContextWord(u8),
    /// What the context's `share` service gave the core.
    Shared,
    /// An address outside IRAM and DRAM, where AWS's own code finds its engine's registers.
    Outside,
}

#[derive(Clone, Copy, Debug)]
pub struct UnpublishedBlocks(Region);

impl UnpublishedBlocks {
    /// Places the blocks as high below 0x7B000000 as they can lie without meeting anything of the
    /// target's.
    pub fn of(target: &Target) -> Self {
        let mut taken = vec![
            target.iram,
            target.dram,
            target.code_window,
            target.data_window,
        ];
        taken.extend(&target.memories);
        taken.extend(target.uart.map(|base| Region::new(base, super::UART_SIZE)));
        taken.extend(target.runtime.iter().flat_map(|runtime| &runtime.windows));
        let free = (1..=u32::MAX / SIZE)
            .map(|below| Region::new(Addr(0x7B00_0000) - below * SIZE, SIZE))
            .find(|blocks| !taken.iter().any(|region| region.overlaps(*blocks)));
        Self(free.unwrap_or_default())
    }

    pub fn start(self) -> Addr {
        self.0.base
    }

    pub fn at(self, address: Addr) -> Option<Unpublished> {
        self.0
            .contains(address)
            .then(|| match (address - self.0.base) / BLOCK_SIZE {
                word @ ..CONTEXT_WORDS => Unpublished::ContextWord(word as u8),
                _ => Unpublished::Shared,
            })
    }
}
