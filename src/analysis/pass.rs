//! What an analysis must do to have its findings treated as the engine's are.

use crate::address::{Addr, CoreId};
use crate::model::event::{EffectKind, EffectKinds, Event, Finding, FlatEffect, Step};
use crate::model::{CoreState, Footprint};
use std::ops::Range;

/// The instructions that an analysis must see. It is data, so that testing one costs next to nothing.
#[derive(Clone, Default)]
pub(crate) struct Watch {
    /// Those with an effect of one of these kinds.
    pub kinds: EffectKinds,
    /// Those that load or store a scalar at one of these addresses.
    pub addresses: Range<Addr>,
}

impl Watch {
    pub const ALL: Self = Self {
        kinds: EffectKinds(u32::MAX),
        addresses: Addr(0)..Addr(0),
    };

    pub fn union(self, other: Self) -> Self {
        let addresses = match (self.addresses, other.addresses) {
            (one, other) | (other, one) if other.is_empty() => one,
            (one, other) => one.start.min(other.start)..one.end.max(other.end),
        };
        Self {
            kinds: EffectKinds(self.kinds.0 | other.kinds.0),
            addresses,
        }
    }

    #[inline(always)]
    pub fn wants(&self, FlatEffect { shape, second, .. }: FlatEffect) -> bool {
        let is_access = shape.is(EffectKind::Load) | shape.is(EffectKind::Store);
        self.kinds.intersects(shape.kinds()) | (is_access & self.addresses.contains(&Addr(second)))
    }

    #[inline(always)]
    pub fn wants_any(&self, effects: &[FlatEffect]) -> bool {
        self.kinds.has(EffectKind::Nothing) || effects.iter().any(|&effect| self.wants(effect))
    }
}

/// One pass over a run, which makes findings that the engine does not. It is shown the events in
/// order, either from a trace or as the engine makes them.
pub(crate) trait Analysis: Send {
    /// Says whether it must see a chunk that has this footprint.
    fn must_see(&self, footprint: &Footprint) -> bool;

    /// Which instructions of `core` it must see, until it has seen another event.
    fn watch(&self, core: CoreId) -> Watch;

    /// Looks at an instruction, and the core as it was before that.
    fn see_step(&mut self, step: &Step, before: &CoreState, report: &mut dyn FnMut(Finding));

    /// Looks at any other event.
    fn see_event(&mut self, event: &Event);
}
