//! Says, as data, which instructions a scan needs. A reader can then pass over the others without building them.

use super::event::{EffectKind, EffectKinds, Kind, KindSet, Step};
use crate::isa::Code;

/// A set of instructions. One is in it if any of the fields selects it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Selector {
    /// Those that can have an effect of one of these kinds.
    pub(crate) kinds: EffectKinds,
    /// All bundles, and the scalar instructions whose words have a pattern under a mask. The mask comes first.
    pub(crate) word: Option<[u32; 2]>,
    /// All that have several effects or a wide one, and those whose only effect has this value.
    pub(crate) value: Option<u32>,
}

/// What a scan says about the later runs of an instruction that it has been shown. A reader may ignore it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeats {
    /// The scan needs them too.
    Wanted,
    /// It needs only those whose effect has the selector's value.
    OnlyByValue,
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
            value: None,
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
        if self.word.and(other.word).is_some() || self.value.and(other.value).is_some() {
            return Self::ALL;
        }
        Self {
            kinds: EffectKinds(self.kinds.0 | other.kinds.0),
            word: self.word.or(other.word),
            value: self.value.or(other.value),
        }
    }

    /// Whether it selects every run of an instruction whose effects can be of these kinds.
    #[inline]
    pub(crate) fn selects_code(&self, code: Code, kinds: EffectKinds, is_short: bool) -> bool {
        let has_word = |[mask, pattern]: [u32; 2]| !matches!(code, Code::Scalar(word) if word & mask != pattern);
        self.kinds
            .intersects(EffectKinds(kinds.0 | 1 << EffectKind::Nothing as u8))
            || self.word.is_some_and(has_word)
            || (self.value.is_some() && !is_short)
    }

    #[inline(always)]
    pub(crate) fn selects(&self, step: &Step) -> bool {
        self.selects_code(
            step.code(),
            step.effect_kinds(),
            matches!(step.body, super::event::Body::Short { .. }),
        ) || step.any_effect(|effect| Some(effect.value) == self.value)
    }
}
