//! What a search looks for.

use super::Timeline;
use crate::model::event::{Event, Kind, KindSet, Step};
use crate::model::{
    Aside, EventIndex, EventRange, Footprint, Place, Repeats, Scanned, Selector, Summary,
};
use crate::trace::TraceError;

/// Rules out most instructions, more quickly than [`Probe::matches`] could.
pub trait StepFilter {
    /// Whether `step` may match. It can pass one that does not, but never holds back one that does.
    fn passes_step(&mut self, step: &Step) -> bool;

    /// The instructions that may pass, as a reader of traces can tell them.
    fn selector(&self) -> Selector;

    /// What it needs of the later runs of an instruction that has not passed.
    fn repeats(&mut self, _: &Step) -> Repeats {
        Repeats::Wanted
    }

    /// A scan of this chunk is about to begin. The selector may differ from one chunk to the next.
    fn begin_chunk(&mut self, _: &Timeline, _: &Summary) -> Result<(), TraceError> {
        Ok(())
    }

    /// Whether an event of a scan that has passed is a match, if it can tell more quickly than [`Probe::matches`].
    fn decide(&mut self, _: &Timeline, _: &Scanned) -> Option<bool> {
        None
    }

    /// The scan has finished with this event, whether or not it has passed. It says what it needs of the later runs of one that has.
    fn follow(&mut self, _: &Scanned) -> Repeats {
        Repeats::Wanted
    }

    /// Passes every event that is not an instruction.
    #[inline(always)]
    fn passes(&mut self, event: &Event) -> bool {
        event.step().is_none_or(|step| self.passes_step(step))
    }
}

impl StepFilter for Selector {
    #[inline(always)]
    fn passes_step(&mut self, step: &Step) -> bool {
        self.selects(step)
    }

    fn selector(&self) -> Selector {
        *self
    }
}

/// A set of events to search for, such as a query, some kinds or the writes of a place.
pub trait Probe: Sync {
    /// Whether `event` matches. It is the event at `index`, or one of that event's asides.
    fn matches(&self, timeline: &Timeline, index: EventIndex, event: &Event) -> bool;

    /// Whether a chunk may hold a match. It can be true for a chunk without one, but is never false
    /// for a chunk with one. It is asked first without the footprint, which costs a read.
    fn may_match(&self, summary: &Summary, footprint: Option<&Footprint>) -> bool;

    /// Gives a filter for one thread of a search.
    fn filter<'a>(&'a self, _: &'a Timeline) -> impl StepFilter {
        Selector::ALL
    }

    /// The findings at `events` that the trace does not hold, if the probe asks for such.
    fn analysed(&self, _: &Timeline, _events: EventRange) -> Result<Vec<Aside>, TraceError> {
        Ok(Vec::new())
    }

    /// Whether [`Probe::matches`] works out the state. That is slow, and less so for one event after another.
    fn follows_the_state(&self) -> bool {
        false
    }

    /// Whether the asides of a kind can match too.
    fn interest(&self, _: Kind) -> Interest {
        Interest::None
    }
}

impl Probe for KindSet {
    fn matches(&self, _: &Timeline, _: EventIndex, event: &Event) -> bool {
        self.intersects(event.kinds())
    }

    fn may_match(&self, summary: &Summary, _: Option<&Footprint>) -> bool {
        self.intersects(summary.kinds)
    }

    fn filter<'a>(&'a self, _: &'a Timeline) -> impl StepFilter {
        Selector::of_events(*self)
    }

    fn interest(&self, kind: Kind) -> Interest {
        if self.contains(kind) {
            Interest::Named
        } else {
            Interest::None
        }
    }
}

/// Matches the events that write the place.
impl Probe for Place {
    fn filter<'a>(&'a self, _: &'a Timeline) -> impl StepFilter {
        if let Self::Bytes(span) = self {
            Selector::storing(span.region)
        } else {
            Selector::ALL
        }
    }

    #[inline]
    fn matches(&self, _: &Timeline, _: EventIndex, event: &Event) -> bool {
        let mut is_written = false;
        match *self {
            Self::Bytes(span) => {
                event.writes(|write| is_written |= write.span().intersection(span).is_some())
            }
            Self::Register(core, register) if event.core() == Some(core) => {
                event.register_writes(|written, _| is_written |= register.overlaps(written));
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

/// How much a probe cares for the asides of some kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interest {
    /// The probe matches none of them.
    None,
    /// The probe lets them through without asking for them, as `core:3` does.
    Incidental,
    /// The probe asks for that kind by name.
    Named,
}
