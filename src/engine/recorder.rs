//! The one door through which the loader, the host and the cores change anything.

use crate::model::event::{Event, ImagePart, Route, Transfer};
use crate::model::{Batch, CHUNK_EVENTS, Chunk, Location, Memory, Span, State, Summary};
use std::collections::VecDeque;

/// A chunk also ends once its copies carry this much.
const CHUNK_BULK: usize = 1 << 20;

pub struct Recorder {
    state: State,
    memory: Memory,
    chunk: Chunk,
    summary: Summary,
    bulk: usize,
    finished: VecDeque<Batch>,
}

impl Default for Recorder {
    fn default() -> Self {
        let chunk = Chunk { keyframe: State::default(), events: Vec::new() };
        Self {
            state: State::default(),
            memory: Memory::default(),
            chunk,
            summary: Summary::starting_at(0),
            bulk: 0,
            finished: VecDeque::new(),
        }
    }
}

impl Recorder {
    #[inline]
    pub fn state(&self) -> &State {
        &self.state
    }

    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    #[inline]
    pub fn emit(&mut self, event: Event) {
        // With a chunk for each phase, damage to a short trace's end leaves its prelink readable.
        if event.step().is_none() && event.opens().is_some_and(|phase| phase != self.state.phase) {
            self.seal();
        }
        let index = self.summary.events.start + self.chunk.events.len() as u64;
        self.summary.shallowest = self.summary.shallowest.min(self.state.depth_of(&event));
        self.state.apply(index, &event);
        event.writes(|write| self.memory.write(write));
        self.bulk += event.bulk();
        self.chunk.events.push(event);
        if self.chunk.events.len() == CHUNK_EVENTS || self.bulk >= CHUNK_BULK {
            self.seal();
        }
    }

    /// Copies bytes, with their origins, from one bank to another.
    pub fn transfer(&mut self, route: Route, part: ImagePart, from: Span, to: Location) {
        let cells = self.memory.cells(from.start(), from.region.size).collect();
        self.emit(Event::Transfer(Box::new(Transfer { route, part, from: Some(from.start()), to, cells })));
    }

    /// Ends the chunk with the events so far.
    #[cold]
    pub fn seal(&mut self) {
        let count = self.chunk.events.len();
        if count == 0 {
            return;
        }
        let end = self.summary.events.start + count as u64;
        (self.summary.events.end, self.summary.phase) = (end, self.state.phase);
        self.bulk = 0;
        let next = Chunk { keyframe: self.state.clone(), events: Vec::with_capacity(count) };
        self.finished.push_back(Batch {
            chunk: std::mem::replace(&mut self.chunk, next),
            changes: self.memory.take_changes(),
            summary: std::mem::replace(&mut self.summary, Summary::starting_at(end)),
        });
    }

    pub fn has_batches(&self) -> bool {
        !self.finished.is_empty()
    }

    pub fn take_batch(&mut self) -> Option<Batch> {
        self.finished.pop_front()
    }
}
