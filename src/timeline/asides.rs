//! The asides of a run: the text of its log ring, which the trace holds, and the findings of the
//! analyses, which are worked out as far as a query needs them.

use super::Timeline;
use super::probe::{Interest, Probe};
use crate::model::event::{Event, Kind};
use crate::model::{Aside, EventIndex, EventRange};
use crate::trace::TraceError;
use std::collections::VecDeque;

/// The asides that match a probe, in order. They are read a chunk at a time.
pub(super) struct Asides<'a, P> {
    timeline: &'a Timeline,
    probe: &'a P,
    has_stored: bool,
    has_analysed: bool,
    unread: EventRange,
    ready: VecDeque<Aside>,
}

impl<'a, P: Probe> Asides<'a, P> {
    /// Readies the asides in `range`. The analyses take a pass over the run, so their findings
    /// count only for a probe whose interest in findings is `least` or more.
    pub fn new(timeline: &'a Timeline, probe: &'a P, range: EventRange, least: Interest) -> Self {
        let has_stored = timeline.recipe().options.ring.is_some()
            && probe.interest(Kind::Console) > Interest::None;
        let has_analysed = probe.interest(Kind::Finding) >= least;
        let unread = if has_stored || has_analysed {
            range.intersection(timeline.events())
        } else {
            EventRange::default()
        };
        Self {
            timeline,
            probe,
            has_stored,
            has_analysed,
            unread,
            ready: VecDeque::new(),
        }
    }

    /// The next aside, if it belongs to an event before `end`.
    pub(crate) fn next_before(&mut self, end: EventIndex) -> Result<Option<Aside>, TraceError> {
        while self.ready.is_empty()
            && self.unread.start < end
            && let Some(summary) = self.timeline.summaries_in(self.unread).next()
        {
            let events = summary.events.intersection(self.unread);
            let mut found = Vec::new();
            if self.has_stored && summary.kinds.contains(Kind::Console) {
                found.extend(
                    self.timeline
                        .head(summary)?
                        .asides
                        .into_iter()
                        .filter(|aside| events.contains(aside.index)),
                );
            }
            if self.has_analysed {
                found.extend(self.probe.analysed(self.timeline, events)?);
            }
            found.retain(|aside| self.probe.matches(self.timeline, aside.index, &aside.event));
            found.sort_by_key(|aside| aside.index);
            self.ready = found.into();
            self.unread.start = events.end;
        }
        Ok(self.ready.pop_front_if(|aside| aside.index < end))
    }

    pub(crate) fn each_before<E: From<TraceError>>(
        &mut self,
        end: EventIndex,
        each: &mut impl FnMut(EventIndex, &Event) -> Result<(), E>,
    ) -> Result<(), E> {
        while let Some(aside) = self.next_before(end)? {
            each(aside.index, &aside.event)?;
        }
        Ok(())
    }
}
