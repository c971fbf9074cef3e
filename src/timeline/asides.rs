//! The asides of a run: the text of its log ring, which the trace holds, and the findings of the
//! analyses, which are worked out as far as a query needs them.

use super::Timeline;
use super::probe::{Interest, Probe};
use crate::model::event::{Event, Kind};
use crate::model::{Aside, EventIndex, EventRange, Summary};
use crate::trace::TraceError;
use std::collections::VecDeque;

/// The most chunks whose asides are read at once.
const LARGEST_BATCH: usize = 256;

/// The asides that match a probe, in order.
pub(super) struct Asides<'a, P> {
    timeline: &'a Timeline,
    probe: &'a P,
    has_stored: bool,
    has_analysed: bool,
    unread: EventRange,
    /// How many chunks are read next. It grows, since the analyses share the decoding of many among the cores.
    batch: usize,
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
            batch: 1,
            ready: VecDeque::new(),
        }
    }

    /// The next aside, if it belongs to an event before `end`.
    pub(crate) fn next_before(&mut self, end: EventIndex) -> Result<Option<Aside>, TraceError> {
        while self.ready.is_empty()
            && self.unread.start < end
            && let Some(last) = self
                .timeline
                .summaries_in(self.unread)
                .take(self.batch)
                .last()
        {
            let events = self.unread.intersection(last.events.end.past());
            self.batch = LARGEST_BATCH.min(2 * self.batch);
            let mut found = Vec::new();
            let is_stored =
                |summary: &&Summary| self.has_stored && summary.kinds.contains(Kind::Console);
            for summary in self.timeline.summaries_in(events).filter(is_stored) {
                let asides = self.timeline.head(summary)?.asides.into_iter();
                found.extend(asides.filter(|aside| events.contains(aside.index)));
            }
            let may_be_found =
                |summary: &Summary| self.probe.may_match(&summary.of_analyses(), None);
            if self.has_analysed && self.timeline.summaries_in(events).any(may_be_found) {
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
