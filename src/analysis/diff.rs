//! Where two runs part.

use crate::model::event::Event;
use crate::model::{EventIndex, Summary};
use crate::timeline::{EventRef, Timeline, first_answer};
use crate::trace::TraceError;

/// The first point at which two runs have different events.
pub struct Divergence {
    /// The number of the first event that differs.
    pub index: EventIndex,
    /// The event of each run; `None` for one that has ended.
    pub events: [Option<EventRef>; 2],
}

/// An edit's number depends on which other edits its run has, so that does not count.
fn is_same(ours: &Event, theirs: &Event) -> bool {
    match (ours, theirs) {
        (Event::Edit(ours), Event::Edit(theirs)) => {
            (ours.core, &ours.effect) == (theirs.core, &theirs.effect)
        }
        _ => ours == theirs,
    }
}

/// Finds the first event at which two runs differ, or `None` if they are the same throughout.
pub fn first_divergence(a: &Timeline, b: &Timeline) -> Result<Option<Divergence>, TraceError> {
    let common = a.end().min(b.end()).past();
    let in_chunk = |summary: &Summary| {
        if a.shares_chunk(summary, b)? {
            return Ok(None);
        }
        let (ours, mut rest) = (
            a.chunk(summary.events.start)?,
            summary.events.intersection(common),
        );
        while !rest.is_empty() {
            for ((index, ours), (_, theirs)) in
                ours.within(rest).zip(b.chunk(rest.start)?.within(rest))
            {
                if !is_same(ours, theirs) {
                    return Ok(Some(index));
                }
                rest.start = index + 1;
            }
        }
        Ok::<_, TraceError>(None)
    };
    let index = first_answer(a.summaries_in(common), || &in_chunk)?.unwrap_or(common.end);
    let event = |timeline: &Timeline| {
        (index < timeline.end())
            .then(|| timeline.event(index))
            .transpose()
    };
    let events = [event(a)?, event(b)?];
    Ok(events
        .iter()
        .any(Option::is_some)
        .then_some(Divergence { index, events }))
}
