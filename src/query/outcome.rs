//! How a run, or its prelink, came out.

use super::{Direction, Query, find, for_each};
use crate::address::CoreId;
use crate::model::event::{Answer, Event, Kind, KindSet, Phase, Stop, StopReason};
use crate::model::{Activity, Bank, Cell, EventIndex, EventRange};
use crate::timeline::{EventRef, Timeline};
use crate::trace::{Ending, TraceError};

/// What one event means for its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gravity {
    Warning,
    /// The model could go no further.
    Unfinished,
    Failure,
}

/// The kinds whose gravity the summaries leave out, since it depends on what came before.
pub(super) const ENDINGS: KindSet = KindSet::of(&[Kind::Stop, Kind::Reply]);

impl Gravity {
    /// `None` for an event that is no problem.
    pub fn of(timeline: &Timeline, index: EventIndex, event: &Event) -> Option<Self> {
        match event {
            _ if event.is_failure() => Some(Self::Failure),
            Event::Finding(_) => Some(Self::Warning),
            Event::Fault(_) => timeline
                .unreturned_faults()
                .contains(&index)
                .then_some(Self::Failure),
            Event::Stop(stop) => Self::of_stop(stop.reason),
            Event::Reply(reply) => match reply.answer {
                Answer::Returned(_) => None,
                Answer::Miss | Answer::NoTable { .. } => Some(Self::Failure),
                // What stopped the core counts once.
                Answer::Silence => match timeline
                    .state_before(index)
                    .ok()?
                    .core(CoreId::FIRST)
                    .activity
                {
                    Activity::Stopped(stop) if Self::of_stop(stop.reason).is_some() => None,
                    Activity::Faulted(_)
                    | Activity::Stopped(Stop {
                        reason: StopReason::Fault { .. },
                        ..
                    }) => None,
                    _ => Some(Self::Failure),
                },
            },
            _ => None,
        }
    }

    fn of_stop(reason: StopReason) -> Option<Self> {
        match reason {
            StopReason::Exit(1..) => Some(Self::Failure),
            _ if reason.is_the_models() => Some(Self::Unfinished),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub failures: u64,
    pub warnings: u64,
    /// How often the model could go no further.
    pub unfinished: u64,
    /// How many of the operations that ran have the grade assumed.
    pub assumed: u64,
    /// How many edits the run has among its inputs.
    pub edits: u64,
}

impl Outcome {
    /// Reads only the chunks in which a core stops or a kernel answers, and passes over those that
    /// are damaged.
    pub fn of(timeline: &Timeline) -> Self {
        let mut outcome = Self::among(timeline, timeline.events());
        outcome.conclude(timeline);
        outcome
    }

    /// Adds what is known only once the run has ended.
    pub fn conclude(&mut self, timeline: &Timeline) {
        self.failures +=
            (timeline.unreturned_faults().len() + timeline.unmade_edits().count()) as u64;
        self.edits = timeline.recipe().options.edits.len() as u64;
    }

    /// `events` must be whole chunks, as a phase is.
    pub fn among(timeline: &Timeline, events: EventRange) -> Self {
        let mut outcome = Self::default();
        for summary in timeline.summaries_in(events) {
            outcome.failures += u64::from(summary.failures);
            outcome.warnings += u64::from(summary.warnings);
            outcome.assumed += u64::from(summary.assumed);
            _ = for_each(timeline, &ENDINGS, summary.events, |index, event| {
                let gravity = Gravity::of(timeline, index, event).filter(|_| !event.is_failure());
                outcome.failures += u64::from(gravity == Some(Gravity::Failure));
                outcome.unfinished += u64::from(gravity == Some(Gravity::Unfinished));
                Ok::<_, TraceError>(())
            });
        }
        outcome
    }

    pub fn add(&mut self, more: Self) {
        self.failures += more.failures;
        self.warnings += more.warnings;
        self.unfinished += more.unfinished;
        self.assumed += more.assumed;
    }

    pub fn first_failure(timeline: &Timeline) -> Result<Option<EventRef>, TraceError> {
        find(
            timeline,
            &Query::failures(),
            timeline.events(),
            Direction::Forward,
        )
    }

    /// The status or the finding that refused a library, or else the first header; `None` if there
    /// was no prelink, or the trace ends in it.
    pub fn end_of_prelink(timeline: &Timeline) -> Result<Option<EventRef>, TraceError> {
        let first = |kind| {
            find(
                timeline,
                &KindSet::of(&[kind]),
                timeline.events(),
                Direction::Forward,
            )
        };
        match first(Kind::Status)?.or(first(Kind::Header)?) {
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
                .at(header.at)
                .span(header.image_size().min(largest)),
        )
        .map(Some)
}
