//! Finding events. A probe can rule out a chunk from its summary, so most chunks are never decoded.

use crate::model::event::{Event, KindSet};
use crate::model::{EventIndex, EventRange, Footprint, Place, Summary};
use crate::timeline::{Direction, EventRef, Timeline};
use crate::trace::TraceError;

pub trait Probe {
    fn matches(&self, timeline: &Timeline, index: EventIndex, event: &Event) -> bool;

    /// May be true for a chunk without a match, but never false for one with. It is asked first
    /// without the footprint, which costs a read.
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
            Self::Bytes(span) => {
                event.writes(|write| is_written |= write.span().intersection(span).is_some())
            }
            Self::Register(core, register) if event.core() == Some(core) => {
                event.register_writes(|written, _| is_written |= register.includes(written));
            }
            Self::Register(..) => {}
        }
        is_written
    }

    fn may_match(&self, summary: &Summary, footprint: Option<&Footprint>) -> bool {
        match *self {
            Self::Bytes(span) => {
                summary.touches_pages_of(span)
                    && footprint.is_none_or(|exact| exact.writes_bytes(span))
            }
            Self::Register(core, register) => {
                summary.has_core(core)
                    && footprint.is_none_or(|exact| exact.writes_register(register))
            }
        }
    }
}

fn is_candidate(
    timeline: &Timeline,
    probe: &impl Probe,
    summary: &Summary,
) -> Result<bool, TraceError> {
    Ok(probe.may_match(summary, None)
        && (timeline.is_decoded(summary)
            || probe.may_match(summary, Some(&timeline.footprint(summary)?))))
}

/// The nearest match in `range`, coming from its start or from its end.
pub fn find(
    timeline: &Timeline,
    probe: &impl Probe,
    range: impl Into<EventRange>,
    direction: Direction,
) -> Result<Option<EventRef>, TraceError> {
    find_within(timeline, probe, range.into(), direction, usize::MAX).map(Lookup::found)
}

/// How a search ended that was given only so much time.
pub enum Lookup<T> {
    Found(T),
    Nothing,
    GaveUp,
}

impl<T> Lookup<T> {
    pub fn found(self) -> Option<T> {
        if let Self::Found(found) = self {
            Some(found)
        } else {
            None
        }
    }

    pub(super) fn try_map<U, E>(
        self,
        change: impl FnOnce(T) -> Result<U, E>,
    ) -> Result<Lookup<U>, E> {
        Ok(match self {
            Self::Found(found) => Lookup::Found(change(found)?),
            Self::Nothing => Lookup::Nothing,
            Self::GaveUp => Lookup::GaveUp,
        })
    }
}

/// [`find`] that gives up rather than look into more than `most_chunks`.
pub(super) fn find_within(
    timeline: &Timeline,
    probe: &impl Probe,
    range: EventRange,
    direction: Direction,
    most_chunks: usize,
) -> Result<Lookup<EventRef>, TraceError> {
    let mut opened = 0;
    for summary in direction.order(timeline.summaries_in(range)) {
        if !is_candidate(timeline, probe, summary)? {
            continue;
        }
        if opened == most_chunks {
            return Ok(Lookup::GaveUp);
        }
        opened += 1;
        let chunk = timeline.chunk(summary.events.start)?;
        let matches = chunk
            .within(range)
            .filter(|(index, event)| probe.matches(timeline, *index, event));
        if let Some((index, _)) = direction.nearest(matches) {
            return timeline.event(index).map(Lookup::Found);
        }
    }
    Ok(Lookup::Nothing)
}

/// Calls `each` with every match in `range`, in order.
pub fn for_each<E: From<TraceError>>(
    timeline: &Timeline,
    probe: &impl Probe,
    range: EventRange,
    mut each: impl FnMut(EventIndex, &Event) -> Result<(), E>,
) -> Result<(), E> {
    for summary in timeline.summaries_in(range) {
        if is_candidate(timeline, probe, summary)? {
            let chunk = timeline.chunk(summary.events.start)?;
            let mut matches = chunk
                .within(range)
                .filter(|(index, event)| probe.matches(timeline, *index, event));
            matches.try_for_each(|(index, event)| each(index, event))?;
        }
    }
    Ok(())
}

/// The first match in each of `stretches` that has one: enough to mark every match on a bar with a
/// column for each.
pub fn marks(
    timeline: &Timeline,
    probe: &impl Probe,
    stretches: &[EventRange],
) -> Result<Vec<EventIndex>, TraceError> {
    let first =
        |&stretch: &EventRange| find(timeline, probe, stretch, Direction::Forward).transpose();
    stretches
        .iter()
        .filter_map(first)
        .map(|found| found.map(|event| event.index))
        .collect()
}

/// The first match from event `from` on. It waits for a run that is still being recorded.
pub fn first_match(
    timeline: &Timeline,
    probe: &impl Probe,
    mut from: EventIndex,
) -> Result<Option<EventIndex>, TraceError> {
    let mut timeline = timeline.clone();
    loop {
        if let Some(found) = find(
            &timeline,
            probe,
            from.until(timeline.end()),
            Direction::Forward,
        )? {
            return Ok(Some(found.index));
        }
        from = from.max(timeline.end());
        let Some(longer) = timeline.longer()? else {
            return Ok(None);
        };
        timeline = longer;
    }
}
