//! How a run, or its prelink, came out.

use super::{Direction, Query, find};
use crate::address::Addr;
use crate::model::event::{Event, Kind, KindSet, Phase};
use crate::model::{Bank, Cell, Summary};
use crate::timeline::{EventRef, Timeline};
use crate::trace::TraceError;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub failures: u64,
    pub warnings: u64,
}

impl Outcome {
    /// Reads no events.
    pub fn of(timeline: &Timeline) -> Self {
        Self::sum(timeline.summaries())
    }

    pub fn of_phase(timeline: &Timeline, phase: Phase) -> Self {
        Self::sum(
            timeline
                .summaries()
                .filter(|summary| summary.phase == phase),
        )
    }

    fn sum<'a>(summaries: impl Iterator<Item = &'a Summary>) -> Self {
        summaries.fold(Self::default(), |sum, summary| Self {
            failures: sum.failures + u64::from(summary.failures),
            warnings: sum.warnings + u64::from(summary.warnings),
        })
    }

    pub fn first_failure(timeline: &Timeline) -> Result<Option<EventRef>, TraceError> {
        find(
            timeline,
            &Query::failures(),
            timeline.events(),
            Direction::Forward,
        )
    }

    /// The header or the status with which the prelink ended; `None` if there was none, or the
    /// trace ends before it.
    pub fn end_of_prelink(timeline: &Timeline) -> Result<Option<EventRef>, TraceError> {
        find(
            timeline,
            &KindSet::of(&[Kind::Header, Kind::Status]),
            timeline.events(),
            Direction::Forward,
        )
    }
}

/// The `UCPL ` image, if the prelink made one.
pub fn image(timeline: &Timeline) -> Result<Option<Vec<Cell>>, TraceError> {
    let Some(end) = Outcome::end_of_prelink(timeline)? else {
        return Ok(None);
    };
    let Event::Header(header) = &*end else {
        return Ok(None);
    };
    let largest = 2 * crate::target::MAX_WINDOW + 64;
    timeline
        .read(
            end.index + 1,
            Bank::Image
                .at(Addr(0))
                .span(header.image_size().min(largest)),
        )
        .map(Some)
}
