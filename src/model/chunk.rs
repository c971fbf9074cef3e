//! A run is kept in chunks, so that any event can be reached without those before it.

use super::event::Event;
use super::{EventIndex, Memory, State};

/// The most events that a chunk holds. A seek decodes one chunk, so this sets its cost.
pub(crate) const CHUNK_EVENTS: usize = 1 << 15;

/// What a chunk holds besides its events.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ChunkHead {
    /// The state before the chunk's first event.
    pub(crate) keyframe: State,
    /// If the chunk starts between two turns of the machine, what the engine needs to go on from
    /// there. Only the revision of the engine that wrote these bytes looks into them.
    pub progress: Option<Vec<u8>>,
    pub(crate) asides: Vec<Aside>,
}

impl ChunkHead {
    pub fn of(keyframe: State) -> Self {
        Self {
            keyframe,
            progress: None,
            asides: Vec::new(),
        }
    }
}

/// Consecutive events.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Chunk {
    pub head: ChunkHead,
    pub events: Vec<Event>,
}

/// What an observer of the run says about one of its events, such as a log ring's text or an
/// analysis's finding. It changes no state, and shares that event's number, so that a run's numbers
/// are the same with the observer as without.
#[derive(Clone, Debug, PartialEq)]
pub struct Aside {
    /// The event that it is about.
    pub index: EventIndex,
    /// What the observer says.
    pub event: Event,
}

impl Aside {
    pub(crate) fn finding(index: EventIndex, finding: super::event::Finding) -> Self {
        Self {
            index,
            event: Event::Finding(Box::new(finding)),
        }
    }
}

/// A point from which a machine can go on.
#[derive(Clone)]
pub struct Checkpoint {
    /// The event that comes next.
    pub next: EventIndex,
    pub(crate) state: State,
    pub(crate) memory: Memory,
    pub(crate) progress: Vec<u8>,
}

/// What the user has put on a run, as a trace keeps it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Annotations {
    /// The bookmarks, oldest first.
    pub bookmarks: Vec<Bookmark>,
    /// Each breakpoint's query.
    pub breakpoints: Vec<String>,
    /// The C expressions to show at every event.
    pub displays: Vec<String>,
}

impl From<Vec<Bookmark>> for Annotations {
    fn from(bookmarks: Vec<Bookmark>) -> Self {
        Self {
            bookmarks,
            ..Self::default()
        }
    }
}

/// An event that the user has named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bookmark {
    /// The event.
    pub event: EventIndex,
    /// A one-word name, by which commands can go to the event.
    pub name: String,
    /// What the user wrote about it.
    pub note: String,
}

/// The events of a chunk that is read once. Dropping an event is a call, which this leaves out where it would do nothing.
pub(crate) struct Events(pub Vec<Event>);

impl Drop for Events {
    fn drop(&mut self) {
        self.0.drain(..).for_each(Event::discard);
    }
}
