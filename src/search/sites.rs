//! A cache of what a search has worked out about each instruction.

use crate::model::event::{EffectKind, EffectKinds, Step};

/// What was worked out for the instructions that ran lately. Loops make most of them repeats.
pub struct Sites<T>(Vec<Option<T>>);

impl<T> Sites<T> {
    pub fn new() -> Self {
        Self(
            std::iter::repeat_with(|| None)
                .take(REMEMBERED_SITES)
                .collect(),
        )
    }

    /// The cache's entry for `step`. `variety` spreads out steps of one instruction that need an
    /// entry each.
    #[inline(always)]
    pub fn place(&mut self, step: &Step, variety: u32) -> &mut Option<T> {
        let key = step.pc.0 >> 1 ^ variety.wrapping_mul(0x9E37_79B1) >> 20;
        &mut self.0[key as usize % REMEMBERED_SITES]
    }
}

const REMEMBERED_SITES: usize = 4096;

pub const WIDE: EffectKinds = EffectKinds::of(&[EffectKind::SetWide, EffectKind::StoreWide]);
