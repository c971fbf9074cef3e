//! Which bits of memory are not set. A large array is one run of like words, so a call costs the
//! same however large its locals are.

use crate::address::Addr;
use crate::model::{Bank, Span};
use std::collections::BTreeMap;
use std::ops::Range;

/// Runs of words with unset bits. The key of each run's first word maps to the key at which the run
/// ends, and to the bits.
#[derive(Default)]
pub(super) struct UnsetWords(BTreeMap<u64, (u64, Unset)>);

/// The mask of the bits that `span`, which is at most a word long, covers in its word.
pub(super) fn byte_mask(span: Span) -> u32 {
    u32::MAX >> (32 - 8 * span.region.size.clamp(1, 4)) << (8 * (span.region.base.0 % 4))
}

impl UnsetWords {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The addresses from the first unset word of `bank` to its last.
    pub fn extent_in(&self, bank: Bank) -> Option<Range<Addr>> {
        let base = bank.at(Addr(0)).key();
        let mut runs = self.0.range(base..base + (1 << 32));
        let (start, first) = runs.next()?;
        let (end, _) = runs.next_back().map_or(first, |(_, last)| last);
        Some(Addr(*start as u32)..Addr(u32::try_from(end - base).unwrap_or(u32::MAX)))
    }

    /// The unset bits of the word in which `span` starts.
    pub fn get(&self, span: Span) -> Option<Unset> {
        let key = span.start().key();
        let (_, &(end, unset)) = self.0.range(..=key).next_back()?;
        (key < end).then_some(unset)
    }

    fn split_at(&mut self, key: u64) {
        if let Some((_, run)) = self
            .0
            .range_mut(..key)
            .next_back()
            .filter(|(_, (end, _))| key < *end)
        {
            let rest = (std::mem::replace(&mut run.0, key), run.1);
            self.0.insert(key, rest);
        }
    }

    /// Marks every word that `keys` touch as set, and says whether that may have changed anything.
    pub fn clear(&mut self, keys: Range<u64>) -> bool {
        let words = keys.start & !3..keys.end.next_multiple_of(4);
        if self
            .0
            .first_key_value()
            .is_none_or(|(&first, _)| first >= words.end)
        {
            return false;
        }
        self.split_at(words.start);
        self.split_at(words.end);
        self.0.extract_if(words, |_, _| true).count() != 0
    }

    /// Records a store to `span`, which lies within a word. `unset` counts its bits from the start
    /// of `span`.
    pub fn write(&mut self, span: Span, unset: Option<Unset>) {
        let mask = byte_mask(span);
        let kept = self
            .get(span)
            .map(|old| Unset {
                bits: old.bits & !mask,
                ..old
            })
            .filter(|old| old.bits != 0);
        let added = unset.map(|new| Unset {
            bits: new.bits << (8 * (span.region.base.0 % 4)) & mask,
            ..new
        });
        let joined = added.filter(|new| new.bits != 0).map(|new| Unset {
            bits: new.bits
                | kept
                    .filter(|old| old.is_home == new.is_home)
                    .map_or(0, |old| old.bits),
            ..new
        });
        let key = span.start().key() & !3;
        self.clear(key..key + 4);
        self.0
            .extend(joined.or(kept).map(|word| (key, (key + 4, word))));
    }

    /// Marks all of `span` as `unset`.
    pub fn fill(&mut self, span: Span, unset: Unset) {
        let head = (span.region.base.0.wrapping_neg() % 4).min(span.region.size);
        let tail = (span.region.size - head) % 4;
        let words = span
            .bank
            .at(span.region.base + head)
            .span(span.region.size - head - tail);
        if words.region.size > 0 {
            self.clear(words.keys());
            self.0.insert(words.keys().start, (words.keys().end, unset));
        }
        let ends = [
            span.start().span(head),
            span.bank
                .at(words.region.base + words.region.size)
                .span(tail),
        ];
        for end in ends.into_iter().filter(|end| end.region.size > 0) {
            self.write(end, Some(unset));
        }
    }
}

#[derive(Clone, Copy)]
pub struct Unset {
    pub bits: u32,
    pub local: LocalId,
    /// Whether the bits are still in the variable itself. There only its own function's reads
    /// count, because string routines read past a string's end.
    pub(crate) is_home: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LocalId(pub(super) usize);
