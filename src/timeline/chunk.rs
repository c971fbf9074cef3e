//! A chunk that has been read, and the events in it.

use crate::model::event::Event;
use crate::model::{Aside, EventIndex, EventRange, Events, State};
use std::sync::{Arc, OnceLock};

/// A chunk that has been read, with what is worked out from it when first needed.
pub struct OpenChunk {
    /// The index of the chunk's first event.
    pub first: EventIndex,
    /// The chunk's events, in order.
    pub events: Vec<Event>,
    pub(crate) asides: Vec<Aside>,
    pub(crate) keyframe: State,
    /// The engine's own state at the chunk's start, encoded. Without it, no run can resume there.
    pub progress: Option<Vec<u8>>,
    pub(crate) depths: OnceLock<Vec<u32>>,
}

impl Drop for OpenChunk {
    fn drop(&mut self) {
        drop(Events(std::mem::take(&mut self.events)));
    }
}

impl OpenChunk {
    pub(super) fn events(&self) -> EventRange {
        self.first.until(self.first + self.events.len() as u64)
    }

    /// The events that lie in `range`, each with its index.
    pub fn within(
        &self,
        range: EventRange,
    ) -> impl DoubleEndedIterator<Item = (EventIndex, &Event)> {
        let common = range.intersection(self.events());
        let events = self
            .events
            .get((common.start - self.first) as usize..(common.end - self.first) as usize);
        (events.unwrap_or_default().iter().enumerate())
            .map(move |(position, event)| (EventIndex(common.start.0 + position as u64), event))
    }

    /// How many calls and loops the event lies in.
    pub fn depth(&self, index: EventIndex) -> u32 {
        let depths = self.depths.get_or_init(|| {
            let mut state = self.keyframe.clone();
            let depth_then_apply = |(index, event)| {
                let depth = state.depth_of(event);
                state.apply(index, event);
                depth
            };
            self.first
                .counting_up()
                .zip(&self.events)
                .map(depth_then_apply)
                .collect()
        });
        depths
            .get((index - self.first) as usize)
            .copied()
            .unwrap_or(0)
    }
}

/// An event, borrowed from its chunk.
#[derive(Clone)]
pub struct EventRef {
    pub(crate) chunk: Arc<OpenChunk>,
    /// The event's position in the run.
    pub index: EventIndex,
}

impl std::ops::Deref for EventRef {
    type Target = Event;
    fn deref(&self) -> &Event {
        &self.chunk.events[(self.index - self.chunk.first) as usize]
    }
}

impl EventRef {
    /// How many calls and loops the event lies in.
    pub fn depth(&self) -> u32 {
        self.chunk.depth(self.index)
    }
}
