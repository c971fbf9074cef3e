//! How a run, or its prelink, came out.

use super::{Direction, Query, find, for_each};
use crate::address::Addr;
use crate::timeline::event::{Event, Kind, KindSet};
use crate::timeline::{Bank, Cell, EventIndex, EventRef, Summary, Timeline};
use crate::trace::TraceError;
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub failures: u64,
    pub warnings: u64,
}

impl Outcome {
    /// Reads no events.
    pub fn of(timeline: &Timeline) -> Self {
        let mut outcome = Self::default();
        timeline.summaries().for_each(|summary| outcome.add(summary));
        outcome
    }

    fn add(&mut self, summary: &Summary) {
        self.failures += u64::from(summary.failures);
        self.warnings += u64::from(summary.warnings);
    }

    /// Of a part of the run. It reads only the chunks that the part cuts through.
    pub fn within(timeline: &Timeline, events: Range<EventIndex>) -> Result<Self, TraceError> {
        let mut outcome = Self::default();
        for summary in timeline.summaries_in(&events) {
            let part = summary.events.start.max(events.start)..summary.events.end.min(events.end);
            if part == summary.events {
                outcome.add(summary);
                continue;
            }
            for_each(timeline, &Query::problems(), part, |_, event| {
                *if event.is_failure() { &mut outcome.failures } else { &mut outcome.warnings } += 1;
                Ok::<_, TraceError>(())
            })?;
        }
        Ok(outcome)
    }

    pub fn first_failure(timeline: &Timeline) -> Result<Option<EventRef>, TraceError> {
        find(timeline, &Query::failures(), 0..timeline.count(), Direction::Forward)
    }

    /// The header or the status with which the prelink ended; `None` if there was none, or the trace ends before it.
    pub fn end_of_prelink(timeline: &Timeline) -> Result<Option<EventRef>, TraceError> {
        find(timeline, &KindSet::of(&[Kind::Header, Kind::Status]), 0..timeline.count(), Direction::Forward)
    }
}

/// The `UCPL ` image, if the prelink made one.
pub fn image(timeline: &Timeline) -> Result<Option<Vec<Cell>>, TraceError> {
    let Some(end) = Outcome::end_of_prelink(timeline)? else { return Ok(None) };
    let Event::Header(header) = &*end else { return Ok(None) };
    let largest = 2 * crate::target::MAX_WINDOW + 64;
    timeline.read(end.index + 1, Bank::Image.at(Addr(0)).span(header.image_size().min(largest))).map(Some)
}
