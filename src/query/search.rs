//! Finding events. A probe can rule out a chunk from its summary, so most chunks are never decoded.

use crate::model::event::{Event, KindSet};
use crate::model::{EventIndex, Footprint, Place, Summary};
use crate::timeline::{EventRef, Timeline};
use crate::trace::TraceError;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    /// The events beyond `index`, on a timeline of `count`.
    pub fn beyond(self, index: EventIndex, count: u64) -> Range<EventIndex> {
        if self == Self::Forward { index + 1..count } else { 0..index }
    }

    pub fn reversed(self) -> Self {
        if self == Self::Forward { Self::Backward } else { Self::Forward }
    }

    pub fn order<'a, T>(self, items: impl DoubleEndedIterator<Item = T> + 'a) -> Box<dyn Iterator<Item = T> + 'a> {
        if self == Self::Forward { Box::new(items) } else { Box::new(items.rev()) }
    }
}

pub trait Probe {
    fn matches(&self, timeline: &Timeline, index: EventIndex, event: &Event) -> bool;

    /// May be true for a chunk without a match, but never false for one with. It is asked first without the
    /// footprint, which costs a read.
    fn may_match(&self, summary: &Summary, footprint: Option<&Footprint>) -> bool;
}

impl Probe for KindSet {
    fn matches(&self, _: &Timeline, _: EventIndex, event: &Event) -> bool {
        self.intersects(event.kinds())
    }

    fn may_match(&self, summary: &Summary, _: Option<&Footprint>) -> bool {
        self.intersects(summary.kinds)
    }
}

/// Matches the events that write the place.
impl Probe for Place {
    #[inline]
    fn matches(&self, _: &Timeline, _: EventIndex, event: &Event) -> bool {
        let mut is_written = false;
        match *self {
            Self::Bytes(span) => event.writes(|write| is_written |= write.span().intersection(span).is_some()),
            Self::Register(core, register) if event.core() == Some(core) => {
                event.register_writes(|written, _| is_written |= written == register);
            }
            Self::Register(..) => {}
        }
        is_written
    }

    fn may_match(&self, summary: &Summary, footprint: Option<&Footprint>) -> bool {
        match *self {
            Self::Bytes(span) => {
                summary.touches_pages_of(span) && footprint.is_none_or(|exact| exact.writes_bytes(span))
            }
            Self::Register(core, register) => {
                summary.has_core(core) && footprint.is_none_or(|exact| exact.writes_register(register))
            }
        }
    }
}

fn is_candidate(timeline: &Timeline, probe: &impl Probe, summary: &Summary) -> Result<bool, TraceError> {
    Ok(probe.may_match(summary, None)
        && (timeline.is_decoded(summary) || probe.may_match(summary, Some(&timeline.footprint(summary)?))))
}

/// The nearest match in `range`, coming from its start or from its end.
pub fn find(
    timeline: &Timeline,
    probe: &impl Probe,
    range: Range<EventIndex>,
    direction: Direction,
) -> Result<Option<EventRef>, TraceError> {
    find_within(timeline, probe, range, direction, usize::MAX)
}

/// [`find`] that gives up with [`TraceError::Cancelled`] rather than look into more than `most_chunks`.
pub(super) fn find_within(
    timeline: &Timeline,
    probe: &impl Probe,
    range: Range<EventIndex>,
    direction: Direction,
    mut most_chunks: usize,
) -> Result<Option<EventRef>, TraceError> {
    for summary in direction.order(timeline.summaries_in(&range)) {
        if !is_candidate(timeline, probe, summary)? {
            continue;
        }
        most_chunks = most_chunks.checked_sub(1).ok_or(TraceError::Cancelled)?;
        let chunk = timeline.chunk(summary.events.start)?;
        let mut matches = chunk.within(&range).filter(|(index, event)| probe.matches(timeline, *index, event));
        if let Some((index, _)) = if direction == Direction::Forward { matches.next() } else { matches.next_back() } {
            return timeline.event(index).map(Some);
        }
    }
    Ok(None)
}

/// Calls `each` with every match in `range`, in order.
pub fn for_each<E: From<TraceError>>(
    timeline: &Timeline,
    probe: &impl Probe,
    range: Range<EventIndex>,
    mut each: impl FnMut(EventIndex, &Event) -> Result<(), E>,
) -> Result<(), E> {
    for summary in timeline.summaries_in(&range) {
        if is_candidate(timeline, probe, summary)? {
            let chunk = timeline.chunk(summary.events.start)?;
            let mut matches = chunk.within(&range).filter(|(index, event)| probe.matches(timeline, *index, event));
            matches.try_for_each(|(index, event)| each(index, event))?;
        }
    }
    Ok(())
}

/// The first match in each of `stretches` that has one: enough to mark every match on a bar with a column for each.
pub fn marks(
    timeline: &Timeline,
    probe: &impl Probe,
    stretches: &[Range<EventIndex>],
) -> Result<Vec<EventIndex>, TraceError> {
    let first = |stretch: &Range<EventIndex>| find(timeline, probe, stretch.clone(), Direction::Forward).transpose();
    stretches.iter().filter_map(first).map(|found| found.map(|event| event.index)).collect()
}
