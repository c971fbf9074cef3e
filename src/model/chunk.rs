//! A run is kept in chunks, so that any event can be reached without those before it.

use super::event::{Body, Event, Step};
use super::{Changes, EventIndex, Memory, Progress, State, Summary};

/// The most that a chunk holds. A seek decodes one chunk, so this sets its cost.
pub const CHUNK_EVENTS: usize = 1 << 15;

/// Consecutive events.
#[derive(Clone, Debug, PartialEq)]
pub struct Chunk {
    /// The state before the first.
    pub keyframe: State,
    /// Where the chunk starts between two turns of the machine, what that needs to go on from here.
    pub progress: Option<Progress>,
    pub events: Vec<Event>,
    pub asides: Vec<Aside>,
}

/// What an observer of the run says about one of its events, such as a log ring's text or an
/// analysis's finding. It changes no state, and shares that event's number, so that a run's numbers
/// are the same with the observer as without.
#[derive(Clone, Debug, PartialEq)]
pub struct Aside {
    pub index: EventIndex,
    pub event: Event,
}

impl Chunk {
    /// Drops it, without a call for each of the many events that own nothing.
    pub fn discard(self) {
        for event in self.events {
            if matches!(
                event,
                Event::Step(Step {
                    body: Body::Short { .. },
                    ..
                })
            ) {
                std::mem::forget(event);
            }
        }
    }
}

/// A point from which a machine can go on.
pub struct Checkpoint {
    /// The event that comes next.
    pub next: EventIndex,
    pub state: State,
    pub memory: Memory,
    pub progress: Progress,
}

/// A chunk as the engine hands it on.
pub struct Batch {
    pub chunk: Chunk,
    pub changes: Changes,
    /// Only the parts that need the state are filled in.
    pub summary: Summary,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bookmark {
    pub event: EventIndex,
    pub name: String,
    pub note: String,
}
