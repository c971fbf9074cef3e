//! Where two runs part.

use crate::model::EventIndex;
use crate::timeline::{EventRef, Timeline};
use crate::trace::TraceError;

/// The first point at which two runs have different events.
pub struct Divergence {
    /// The number of the first event that differs.
    pub index: EventIndex,
    /// The event of each run; `None` for one that has ended.
    pub events: [Option<EventRef>; 2],
}

/// Finds the first event at which two runs differ, or `None` if they are the same throughout.
pub fn first_divergence(a: &Timeline, b: &Timeline) -> Result<Option<Divergence>, TraceError> {
    let mut index = EventIndex::FIRST;
    let common = a.end().min(b.end());
    while index < common {
        let ours = a.chunk(index)?;
        let theirs = b.chunk(index)?;
        let rest = index.until(common);
        let mut pairs = ours.within(rest).zip(theirs.within(rest)).peekable();
        while pairs.next_if(|(ours, theirs)| ours == theirs).is_some() {
            index = index + 1;
        }
        if pairs.peek().is_some() {
            break;
        }
    }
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
