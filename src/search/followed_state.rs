//! The cores' registers during a scan, for a condition that reads more than the a0 to a15 that the reader follows.

use crate::address::CoreId;
use crate::isa::Special;
use crate::model::event::{EffectKind, EffectKinds};
use crate::model::{CoreState, EventIndex, Register, Scanned, Selector, State, Summary};
use crate::timeline::Timeline;
use crate::trace::Result;

/// The effects that change only memory and a0 to a15.
const PLAIN: EffectKinds = {
    use EffectKind::*;
    EffectKinds::of(&[Nothing, Set, Load, Store, Read, StoreWide])
};

/// Which instructions a register must be followed through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Following {
    /// Those with an effect that is not plain.
    Few,
    Every,
}

impl Following {
    #[inline(always)]
    pub fn of(register: Register) -> Self {
        match register {
            Register::Address(_) | Register::Special(Special::Ccount | Special::Lcount) => {
                Self::Every
            }
            _ => Self::Few,
        }
    }
}

pub(super) struct FollowedState {
    following: Following,
    state: State,
    /// The event after the last that has been applied.
    next: EventIndex,
}

impl FollowedState {
    pub fn new(following: Following) -> Self {
        Self {
            following,
            state: State::default(),
            next: EventIndex::FIRST,
        }
    }

    /// The instructions that it must be shown.
    pub fn selector(&self) -> Selector {
        match self.following {
            Following::Few => Selector::of(EffectKinds(!PLAIN.0)),
            Following::Every => Selector::ALL,
        }
    }

    pub fn begin_chunk(&mut self, timeline: &Timeline, summary: &Summary) -> Result<()> {
        (self.state, self.next) = (timeline.head(summary)?.keyframe, summary.events.start);
        Ok(())
    }

    #[inline(always)]
    pub fn follow(&mut self, &Scanned { index, event, .. }: &Scanned) {
        let is_plain = event
            .step()
            .is_some_and(|step| step.effect_kinds().is_within(PLAIN));
        if index >= self.next && !(is_plain && self.following == Following::Few) {
            self.state.apply(index, event);
            self.next = index + 1;
        }
    }

    /// A core in which `register` is as it is just before an event, or just after it. It is `None` if the state has gone
    /// past that.
    #[inline(always)]
    pub fn core(
        &mut self,
        core: CoreId,
        register: Register,
        scanned: &Scanned,
        is_before: bool,
    ) -> Option<&CoreState> {
        if !is_before {
            self.follow(scanned);
        }
        let is_right = self.next <= scanned.index + u64::from(!is_before)
            && Following::of(register) <= self.following;
        is_right.then(|| self.state.core(core))
    }
}
