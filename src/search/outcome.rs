//! How a run, or its prelink, came out.

use super::query::Query;
use crate::model::event::{Event, Kind, KindSet, Phase};
use crate::model::{Bank, Cell, EventIndex, EventRange};
use crate::timeline::{
    Direction, ENDINGS, EventRef, Gravity, Timeline, find, first_of_kind, visit,
};
use crate::trace::{Ending, Result};

/// The counts that say how a run, or a part of one, came out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// How many failures there were, such as loader statuses, error findings and faults.
    pub failures: u64,
    /// How many findings were only warnings.
    pub warnings: u64,
    /// How often the model could go no further.
    pub unfinished: u64,
    /// How many of the operations that ran have the grade assumed.
    pub assumed: u64,
    /// How many of them ran only because of `--unconfirmed`.
    pub unconfirmed: u64,
    /// How many of the edits among the run's inputs change something.
    pub edits: u64,
}

impl Outcome {
    /// Counts the outcome of the whole run. It reads only the chunks in which a core stops or a
    /// kernel answers, and passes over those that are damaged.
    pub fn of(timeline: &Timeline) -> Self {
        let mut outcome = Self::among(timeline, timeline.events());
        outcome.conclude(timeline);
        outcome
    }

    /// Adds what is known only once the run has ended.
    pub fn conclude(&mut self, timeline: &Timeline) {
        self.failures +=
            (timeline.unreturned_faults().len() + timeline.unmade_edits().count()) as u64;
        // Damage is reported by whatever needs those events.
        self.failures += crate::analysis::errors(timeline, timeline.events())
            .map_or(0, |found| found.len() as u64);
        if self.warnings > 0 && crate::analysis::can_fail(timeline) {
            let findings = KindSet::of(&[Kind::Finding]);
            _ = visit(timeline, &findings, timeline.events(), |_, event| {
                self.warnings = self
                    .warnings
                    .saturating_sub(crate::analysis::is_withdrawn(timeline, event).into())
            });
        }
        self.edits = timeline.recipe().changes() as u64;
    }

    /// Counts the outcome of `events`, which must be whole chunks, as a phase is.
    pub fn among(timeline: &Timeline, events: EventRange) -> Self {
        let mut outcome = Self::default();
        for summary in timeline.summaries_in(events) {
            outcome.failures += u64::from(summary.failures);
            outcome.warnings += u64::from(summary.warnings);
            outcome.assumed += u64::from(summary.assumed);
            outcome.unconfirmed += u64::from(summary.unconfirmed);
            if !summary.kinds.intersects(ENDINGS) {
                continue;
            }
            _ = visit(timeline, &ENDINGS, summary.events, |index, event| {
                let gravity = Gravity::of(timeline, index, event).filter(|_| !event.is_failure());
                outcome.failures += u64::from(gravity == Some(Gravity::Failure));
                outcome.unfinished += u64::from(gravity == Some(Gravity::Unfinished));
            });
        }
        outcome
    }

    /// Adds the counts of another part of the run. The count of edits stays as it is.
    pub fn add(&mut self, more: Self) {
        self.failures += more.failures;
        self.warnings += more.warnings;
        self.unfinished += more.unfinished;
        self.assumed += more.assumed;
        self.unconfirmed += more.unconfirmed;
    }

    /// Finds the first event of the run that is a failure, if there is one.
    pub fn first_failure(timeline: &Timeline) -> Result<Option<EventRef>> {
        find(
            timeline,
            &Query::failures(),
            timeline.events(),
            Direction::Forward,
        )
    }

    /// Finds the first stop at which the model could go no further, if there is one.
    pub fn first_unfinished(timeline: &Timeline) -> Result<Option<EventIndex>> {
        let mut first = None;
        visit(
            timeline,
            &KindSet::of(&[Kind::Stop]),
            timeline.events(),
            |index, event| {
                if Gravity::of(timeline, index, event) == Some(Gravity::Unfinished) {
                    first.get_or_insert(index);
                }
            },
        )?;
        Ok(first)
    }

    /// The status or the finding that refused a library, or else the first header; `None` if there
    /// was no prelink, or the trace ends in it.
    pub fn end_of_prelink(timeline: &Timeline) -> Result<Option<EventRef>> {
        match first_of_kind(timeline, Kind::Status)?.or(first_of_kind(timeline, Kind::Header)?) {
            None if timeline.ending() == Ending::Complete
                && timeline.phase(Phase::Prelink) == timeline.events() =>
            {
                Self::first_failure(timeline)
            }
            end => Ok(end),
        }
    }
}

/// The `UCPL ` image, if the prelink made one.
pub fn image(timeline: &Timeline) -> Result<Option<Vec<Cell>>> {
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
                .at(header.at)
                .span(header.image_size().min(largest)),
        )
        .map(Some)
}
