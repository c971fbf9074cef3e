//! What an analysis must do to have its findings treated as the engine's are.

use crate::address::{Addr, CoreId, Region};
use crate::model::event::{EffectKind, EffectKinds, Event, Finding, FlatEffect, Step};
use crate::model::{Aside, CoreState, EventIndex, Footprint, Selector, Summary};
use crate::recipe::Recipe;
use crate::symbols::Symbols;
use crate::timeline::Timeline;
use crate::trace::TraceError;
use std::ops::Range;

/// What an analysis is told when it starts.
pub(crate) struct Setting<'a> {
    pub recipe: &'a Recipe,
    pub symbols: &'a Symbols,
    /// Whether the run can be forked for trials.
    pub can_fork: bool,
}

/// The addresses at which some functions start.
pub(crate) type Callees = foldhash::HashSet<Addr>;

/// The instructions that an analysis must see. It is data, so that testing one costs next to nothing.
#[derive(Clone, Default)]
pub(crate) struct Watch {
    /// Those with an effect of one of these kinds.
    pub kinds: EffectKinds,
    /// Those that load or store a scalar at one of these addresses.
    pub addresses: Range<Addr>,
    /// The calls of its [`Analysis::callees`], and the returns whose stack pointer lies above one of those addresses. Only
    /// [`Watch::wants_step`] tells them from other calls and returns.
    pub frames: bool,
    /// Those that access a window. The engine always shows those in full, so only
    /// [`Watch::wants_any`] needs to test for them.
    pub shared: bool,
    /// Whether it looks at a0 to a15 as those are before them. Only with [`Watch::ALL`] may it look at the rest of the core.
    pub registers: bool,
}

impl Watch {
    pub const ALL: Self = Self {
        kinds: EffectKinds(u32::MAX),
        addresses: Addr(0)..Addr(0),
        frames: true,
        shared: true,
        registers: true,
    };

    pub fn union(self, other: Self) -> Self {
        let addresses = match (self.addresses, other.addresses) {
            (one, other) | (other, one) if other.is_empty() => one,
            (one, other) => one.start.min(other.start)..one.end.max(other.end),
        };
        Self {
            kinds: EffectKinds(self.kinds.0 | other.kinds.0),
            frames: self.frames | other.frames,
            shared: self.shared | other.shared,
            registers: self.registers | other.registers,
            addresses,
        }
    }

    /// Whether it wants all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let has_addresses = other.addresses.is_empty()
            || (self.addresses.start <= other.addresses.start
                && other.addresses.end <= self.addresses.end);
        self.kinds.has(EffectKind::Nothing)
            || (other.kinds.is_within(self.kinds)
                && has_addresses
                && self.frames >= other.frames
                && self.shared >= other.shared
                && self.registers >= other.registers)
    }

    /// The instructions that it may want, as a reader of traces can tell them.
    pub fn selector(&self) -> Selector {
        let Range { start, end } = self.addresses;
        let region = Region::new(start, end - start);
        let by_address = Selector::loading(region).union(Selector::storing(region));
        let by_kind = Selector {
            with_registers: self.registers,
            ..Selector::of(if self.shared {
                self.possible_kinds()
            } else {
                self.kinds_with_frames()
            })
        };
        if self.addresses.is_empty() {
            by_kind
        } else {
            by_kind.union(by_address)
        }
    }

    #[inline(always)]
    fn kinds_with_frames(&self) -> EffectKinds {
        use EffectKind::{Call, EnterHandler, Return, WindowReturn};
        let calls = const { EffectKinds::of(&[Call, EnterHandler]) }.0;
        let returns = const { EffectKinds::of(&[Return, WindowReturn]) }.0;
        let both = calls | (returns * u32::from(!self.addresses.is_empty()));
        EffectKinds(self.kinds.0 | (both * u32::from(self.frames)))
    }

    #[inline(always)]
    pub fn wants(&self, FlatEffect { shape, second, .. }: FlatEffect) -> bool {
        let is_access = shape.is(EffectKind::Load) | shape.is(EffectKind::Store);
        self.kinds_with_frames().intersects(shape.kinds())
            || (is_access
                && Addr(second) - self.addresses.start < self.addresses.end - self.addresses.start)
    }

    /// The kinds of effect that it may want.
    pub fn possible_kinds(&self) -> EffectKinds {
        let has_accesses = self.shared || !self.addresses.is_empty();
        EffectKinds(
            self.kinds_with_frames().0 | (EffectKinds::ACCESSES.0 * u32::from(has_accesses)),
        )
    }

    /// The next of `events` that is not clearly an unwanted instruction of `core`.
    #[inline(always)]
    pub fn next_in_doubt<'a>(
        &self,
        core: CoreId,
        events: &mut impl Iterator<Item = &'a Event>,
    ) -> Option<&'a Event> {
        if self.kinds.has(EffectKind::Nothing) {
            return events.next();
        }
        let possible = self.possible_kinds();
        events.find(|event| {
            event
                .step()
                .is_none_or(|step| step.core != core || possible.intersects(step.effect_kinds()))
        })
    }

    #[inline(always)]
    pub fn wants_any(&self, effects: &[FlatEffect]) -> bool {
        self.kinds.has(EffectKind::Nothing)
            || effects.iter().any(|&effect| {
                self.wants(effect) || (self.shared && effect.shared_access().is_some())
            })
    }

    /// The same for a whole instruction, whose target and stack pointer rule out most calls and returns.
    #[inline(always)]
    pub fn wants_step(&self, step: &Step, stack_pointer: Addr, callees: &Callees) -> bool {
        let is_framing = || match step.is_call() {
            true => callees.contains(&step.next),
            false => {
                step.is_return()
                    && !self.addresses.is_empty()
                    && stack_pointer > self.addresses.start
            }
        };
        let others = Self {
            frames: false,
            ..self.clone()
        };
        others.wants_any(step.flat_effects()) || (self.frames && is_framing())
    }
}

/// One pass over a run, which makes findings that the engine does not. It is shown the events in
/// order, either from a trace or as the engine makes them.
pub(crate) trait Analysis: Send {
    /// Says whether it must see a chunk that has this summary and footprint.
    fn must_see(&self, _: &Summary, _: &Footprint) -> bool {
        false
    }

    /// Which instructions of `core` it must see, until it has seen another event.
    fn watch(&self, _: CoreId) -> Watch {
        Watch::default()
    }

    /// The functions whose calls [`Watch::frames`] stands for. They never change.
    fn callees(&self) -> Callees {
        Callees::default()
    }

    /// Looks at an instruction, and the core as it was before that. It says whether it may now watch anything else.
    fn see_step(
        &mut self,
        _: EventIndex,
        _: &Step,
        _before: &CoreState,
        _report: &mut dyn FnMut(Finding),
    ) -> bool {
        false
    }

    /// Looks at any other event.
    fn see_event(&mut self, _: EventIndex, _: &Event) {}

    /// Whether it must have seen every event before it concludes.
    fn needs_every_event(&self) -> bool {
        false
    }

    /// Gives the findings that are known only once the run has ended. It may read the run again for that.
    /// All errors must come from here.
    fn conclude(&mut self, _: &Timeline) -> Result<Vec<Aside>, TraceError> {
        Ok(Vec::new())
    }

    /// Says what it could not check.
    fn remarks(&self) -> Vec<String> {
        Vec::new()
    }
}
