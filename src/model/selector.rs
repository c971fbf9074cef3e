//! Says, as data, which instructions a scan needs. A reader can then pass over the others without building them.

use super::EventIndex;
use super::event::{Body, EffectKind, EffectKinds, Event, FlatEffect, Kind, KindSet, Shape, Step};
use crate::address::{Addr, Region};
use crate::isa::Code;

/// A set of instructions. One is in it if any of the fields selects it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Selector {
    /// Those that can have an effect of one of these kinds.
    pub(crate) kinds: EffectKinds,
    /// All bundles, and the scalar instructions whose words have this pattern.
    pub(crate) word: Option<Pattern>,
    /// Those that can write one of a0 to a15, each of which has a bit here.
    pub(crate) results: u16,
    /// Those with an effect that gives such a value, loads from one of these addresses, or stores at one of those. A wide
    /// effect gives each word that starts at one of its even bytes.
    pub(crate) value: Option<Values>,
    pub(crate) read: Option<Numbers>,
    pub(crate) written: Option<Numbers>,
    /// Whether the scan wants [`Scanned::registers`].
    pub(crate) with_registers: bool,
    /// Whether a reader may leave out the events that are not instructions.
    pub(crate) only_steps: bool,
}

/// An event that a scan is shown.
#[derive(Clone, Copy)]
pub struct Scanned<'a> {
    pub(crate) index: EventIndex,
    pub(crate) event: &'a Event,
    pub(crate) registers: Around<'a>,
    /// How many instructions just before it the reader has only counted. See [`Repeats::Idle`].
    pub(crate) counted: u8,
}

/// A core's a0 to a15 on either side of an instruction, as far as the reader knows them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Around<'a> {
    pub before: Option<&'a [u32; 16]>,
    pub after: Option<&'a [u32; 16]>,
}

/// The number `first`, and so many `more` after it. They may wrap round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Numbers {
    pub first: u32,
    pub more: u32,
}

impl Numbers {
    fn of(region: Region) -> Self {
        Self {
            first: region.base.0,
            more: region.size.saturating_sub(1),
        }
    }

    #[inline(always)]
    pub fn contain(self, number: u32) -> bool {
        number.wrapping_sub(self.first) <= self.more
    }

    /// The addresses from which an access of that `width` reaches one of these.
    #[inline(always)]
    pub fn reached_by(self, width: u8) -> Self {
        let before = u32::from(width.saturating_sub(1));
        Self {
            first: self.first.wrapping_sub(before),
            more: self.more.saturating_add(before),
        }
    }

    /// These and the `other` numbers, with those between.
    fn union(self, other: Self) -> Self {
        let reaching = |one: Self, other: Self| Self {
            first: one.first,
            more: one.more.max(
                other
                    .first
                    .wrapping_sub(one.first)
                    .saturating_add(other.more),
            ),
        };
        std::cmp::min_by_key(reaching(self, other), reaching(other, self), |own| own.more)
    }
}

/// The words that have these `bits` under the `mask`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pattern {
    pub mask: u32,
    pub bits: u32,
}

impl Pattern {
    pub const NOTHING: Self = Self { mask: 0, bits: 1 };

    pub fn exactly(bits: u32) -> Self {
        Self {
            mask: u32::MAX,
            bits,
        }
    }

    #[inline(always)]
    pub fn fits(self, word: u32) -> bool {
        word & self.mask == self.bits
    }

    /// Whether it fits a word that starts at an even byte of `data`. It has no early exit, so that the compiler vectorises it.
    #[inline(always)]
    pub fn fits_within(self, data: &[u8]) -> bool {
        let has = |data: &[u8]| {
            let words = data.as_chunks().0.iter();
            words.fold(false, |found, &word| {
                found | self.fits(u32::from_le_bytes(word))
            })
        };
        data.len() >= 4 && (has(data) | has(&data[2..]))
    }

    /// The bits on which the two agree.
    fn union(self, other: Self) -> Self {
        let mask = self.mask & other.mask & !(self.bits ^ other.bits);
        Self {
            mask,
            bits: self.bits & mask,
        }
    }
}

/// The words that fit one of a few patterns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Values {
    /// The bits on which all the patterns agree, which mostly rule a word out.
    pub common: Pattern,
    /// The last pattern is repeated to fill it.
    each: [Pattern; 8],
}

impl Values {
    /// It may hold more words if there are too many patterns.
    pub fn of(patterns: impl IntoIterator<Item = Pattern>) -> Self {
        let mut all = Vec::from_iter(patterns);
        all.dedup();
        let common = all
            .iter()
            .copied()
            .reduce(Pattern::union)
            .unwrap_or(Pattern::NOTHING);
        let last = all.last().filter(|_| all.len() <= 8);
        let each =
            std::array::from_fn(|at| last.map_or(common, |last| *all.get(at).unwrap_or(last)));
        Self { common, each }
    }

    #[cold]
    #[inline(never)]
    fn have(&self, word: u32) -> bool {
        self.each
            .iter()
            .fold(false, |found, own| found | own.fits(word))
    }

    fn union(self, other: Self) -> Self {
        Self::of(self.each.into_iter().chain(other.each))
    }
}

/// What a scan says about the later runs of an instruction that it has been shown. A reader may ignore it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeats {
    /// The scan needs them too.
    Wanted,
    /// It needs only those whose effect has the selector's value.
    OnlyByValue,
    /// It needs them too, and its condition does not hold after this run.
    Refuted,
    /// The same, and the instruction cannot change the condition. So a later run on this core need only be counted, if
    /// it does not jump, and the instruction before it has left the condition refuted.
    Idle,
}

impl Selector {
    pub(crate) const ALL: Self = Self::of(EffectKinds(u32::MAX));
    pub(crate) const NONE: Self = Self::of(EffectKinds(0));
    pub(crate) const STORES: Self =
        Self::of(EffectKinds::of(&[EffectKind::Store, EffectKind::StoreWide]));

    pub(crate) const fn of(kinds: EffectKinds) -> Self {
        Self {
            kinds,
            word: None,
            results: 0,
            value: None,
            read: None,
            written: None,
            with_registers: false,
            only_steps: false,
        }
    }

    /// All bundles, and the scalar instructions whose words have these `bits` under the `mask`.
    pub(crate) fn of_words(mask: u32, bits: u32) -> Self {
        Self {
            word: Some(Pattern { mask, bits }),
            ..Self::NONE
        }
    }

    /// The instructions that may load a byte of `region`.
    pub(crate) fn loading(region: Region) -> Self {
        Self {
            read: Some(Numbers::of(region)),
            ..Self::NONE
        }
    }

    /// The instructions that may store one.
    pub(crate) fn storing(region: Region) -> Self {
        Self {
            written: Some(Numbers::of(region)),
            ..Self::NONE
        }
    }

    /// The instructions that are events of one of these kinds.
    pub(crate) fn of_events(kinds: KindSet) -> Self {
        let is_wanted =
            |own: &EffectKind| own.event_kind().is_some_and(|kind| kinds.contains(kind));
        let wanted = Vec::from_iter((0..32).filter_map(EffectKind::from_repr).filter(is_wanted));
        if kinds.contains(Kind::Exec) {
            Self::ALL
        } else {
            Self::of(EffectKinds::of(&wanted))
        }
    }

    /// A set that holds both, and perhaps more.
    pub(crate) fn union(self, other: Self) -> Self {
        fn join<T>(both: [Option<T>; 2], union: fn(T, T) -> T) -> Option<T> {
            both.into_iter().flatten().reduce(union)
        }
        Self {
            kinds: EffectKinds(self.kinds.0 | other.kinds.0),
            word: join([self.word, other.word], Pattern::union),
            results: self.results | other.results,
            value: join([self.value, other.value], Values::union),
            read: join([self.read, other.read], Numbers::union),
            written: join([self.written, other.written], Numbers::union),
            with_registers: self.with_registers | other.with_registers,
            only_steps: self.only_steps & other.only_steps,
        }
    }

    /// Whether it selects every run of an instruction whose effects can have these shapes.
    #[inline]
    pub(crate) fn selects_code(
        &self,
        code: Code,
        shapes: impl Iterator<Item = Shape> + Clone,
    ) -> bool {
        let kinds = shapes
            .clone()
            .fold(EffectKinds::default(), EffectKinds::with);
        let is_result = |shape: Shape| {
            shape.kinds().intersects(EffectKinds::RESULTS)
                && self.results >> (shape.number() % 16) & 1 == 1
        };
        let has_word =
            |pattern: Pattern| !matches!(code, Code::Scalar(word) if !pattern.fits(word));
        self.kinds
            .intersects(EffectKinds(kinds.0 | 1 << EffectKind::Nothing as u8))
            || self.word.is_some_and(has_word)
            || (self.results != 0 && shapes.into_iter().any(is_result))
    }

    /// Whether [`Self::selects_effect`] can be true.
    #[inline(always)]
    pub(crate) fn asks_about_numbers(&self) -> bool {
        self.value.is_some() | self.read.is_some() | self.written.is_some()
    }

    /// Whether it selects an effect that gives `value`.
    #[inline(always)]
    pub(crate) fn has_value(&self, value: u32) -> bool {
        self.value
            .as_ref()
            .is_some_and(|own| own.common.fits(value) && own.have(value))
    }

    /// The same for the wide values in `data`.
    #[inline(always)]
    pub(crate) fn has_value_within(&self, data: &[u8]) -> bool {
        let has = |own: &Pattern| own.fits_within(data);
        self.value
            .as_ref()
            .is_some_and(|own| has(&own.common) && own.each.iter().any(has))
    }

    /// Whether it selects an instruction that ends at `end` for the numbers in its only effect.
    #[inline(always)]
    pub(crate) fn selects_effect(&self, effect: FlatEffect, end: Addr) -> bool {
        let value = if effect.shape.is(EffectKind::Call) {
            end.0
        } else {
            effect.value
        };
        let is_at = |addresses: Option<Numbers>| {
            addresses.is_some_and(|own| own.reached_by(effect.shape.width()).contain(effect.second))
        };
        self.has_value(value)
            || (is_at(self.read) && effect.shape.is(EffectKind::Load))
            || (is_at(self.written) && effect.shape.is(EffectKind::Store))
    }

    /// The addresses at which it selects an effect of that kind.
    #[inline(always)]
    pub(crate) fn addresses_for(&self, kind: EffectKind) -> Option<Numbers> {
        match kind {
            EffectKind::Load | EffectKind::Read => self.read,
            EffectKind::Store | EffectKind::StoreWide => self.written,
            _ => None,
        }
    }

    /// Does what [`Self::selects_effect`] does, for any number of effects. `data` has the values of the wide ones.
    #[inline(always)]
    pub(crate) fn selects_effects(&self, effects: &[FlatEffect], data: &[u8], end: Addr) -> bool {
        let selects = |&effect: &FlatEffect| match effect.shape.kind() {
            kind @ (EffectKind::SetWide | EffectKind::Read | EffectKind::StoreWide) => {
                self.addresses_for(kind)
                    .is_some_and(|own| own.reached_by(effect.shape.width()).contain(effect.second))
                    || self.has_value_within(effect.bytes_in(data))
            }
            _ => self.selects_effect(effect, end),
        };
        self.asks_about_numbers() && effects.iter().any(selects)
    }

    #[inline(always)]
    pub(crate) fn selects(&self, step: &Step) -> bool {
        match &step.body {
            &Body::Short { word, effect } => {
                self.selects_code(Code::Scalar(word), std::iter::once(effect.shape))
                    || self.selects_effect(effect, step.end())
            }
            Body::Long(_) => {
                let effects = step.flat_effects();
                self.selects_code(step.code(), effects.iter().map(|effect| effect.shape))
                    || self.selects_effects(effects, step.data(), step.end())
            }
        }
    }
}
