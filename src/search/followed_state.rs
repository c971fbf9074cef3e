//! The cores' registers during a scan, for a condition that reads more than the a0 to a15 that the reader follows.

use crate::address::CoreId;
use crate::model::{CoreState, EventIndex, Scanned, State, Summary};
use crate::timeline::Timeline;
use crate::trace::Result;

/// It must be shown every event of a chunk.
#[derive(Default)]
pub(super) struct FollowedState {
    state: State,
    /// The first event that has not been applied.
    next: EventIndex,
}

impl FollowedState {
    pub fn begin_chunk(&mut self, timeline: &Timeline, summary: &Summary) -> Result<()> {
        (self.state, self.next) = (timeline.head(summary)?.keyframe, summary.events.start);
        Ok(())
    }

    #[inline(always)]
    pub fn follow(&mut self, &Scanned { index, event, .. }: &Scanned) {
        if index == self.next {
            self.state.apply(index, event);
            self.next = index + 1;
        }
    }

    /// A core just before an event or just after it. It is `None` if the state has gone past that.
    #[inline(always)]
    pub fn core(&mut self, core: CoreId, scanned: &Scanned, is_before: bool) -> Option<&CoreState> {
        if !is_before {
            self.follow(scanned);
        }
        (self.next == scanned.index + u64::from(!is_before)).then(|| self.state.core(core))
    }
}
