//! A set of the bytes of one page.

use super::PAGE_SIZE;
use std::ops::Range;

/// One bit for each byte of a page.
#[derive(Clone)]
pub struct ByteSet(pub [u64; PAGE_SIZE / 64]);

impl ByteSet {
    pub const EMPTY: Self = Self([0; _]);

    /// The words of the set that `bytes` touch, each with a mask of the bits for those bytes.
    fn masks(bytes: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        let below =
            |end: usize, word: usize| !u64::MAX.unbounded_shl(end.saturating_sub(64 * word) as u32);
        (bytes.start / 64..bytes.end.div_ceil(64))
            .map(move |word| (word, below(bytes.end, word) & !below(bytes.start, word)))
    }

    pub fn insert(&mut self, bytes: Range<usize>) {
        Self::masks(bytes).for_each(|(word, mask)| self.0[word] |= mask);
    }

    pub fn overlaps(&self, bytes: Range<usize>) -> bool {
        Self::masks(bytes).any(|(word, mask)| self.0[word] & mask != 0)
    }

    /// Calls `each` with the stretches of neighbouring bytes, in order.
    pub fn for_each_run(&self, mut each: impl FnMut(Range<usize>)) {
        let mut start = None;
        for (base, &bits) in (0..).step_by(64).zip(&self.0) {
            let mut edges = bits ^ (bits << 1 | u64::from(start.is_some()));
            while edges != 0 {
                let edge = base + edges.trailing_zeros() as usize;
                match start.take() {
                    Some(start) => each(start..edge),
                    None => start = Some(edge),
                }
                edges &= edges - 1;
            }
        }
        start.into_iter().for_each(|start| each(start..PAGE_SIZE));
    }
}
