//! What an event means for its run.

use super::Timeline;
use crate::address::CoreId;
use crate::model::event::{Answer, Event, Kind, KindSet, Stop, StopReason};
use crate::model::{Activity, EventIndex};

/// What one event means for its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gravity {
    /// Something looks wrong, but the run does not count as failed.
    Warning,
    /// The model could go no further.
    Unfinished,
    /// The run counts as failed.
    Failure,
}

impl Gravity {
    /// The gravity of event `index`, or `None` if it is no problem.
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
                // A problem that stopped the core has counted already, so the silence does not.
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

/// The kinds whose gravity the summaries leave out, since it depends on what came before.
pub(crate) const ENDINGS: KindSet = KindSet::of(&[Kind::Stop, Kind::Reply]);
