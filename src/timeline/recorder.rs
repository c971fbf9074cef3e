//! The one door through which the prelinker, the host and the cores change anything.

use super::event::{Event, ImagePart, Route, Transfer};
use super::memory::{Changes, Memory};
use super::{Location, Span, State, Summary};

/// A seek decodes one chunk, so this sets its cost.
pub const CHUNK_EVENTS: usize = 1 << 15;
/// A chunk also ends once its copies carry this much.
const CHUNK_BULK: usize = 1 << 20;

/// A finished chunk, not yet encoded.
pub struct Batch {
    /// The state before its first event.
    pub keyframe: State,
    pub events: Vec<Event>,
    pub changes: Changes,
    /// Only the parts that need the state are filled in.
    pub summary: Summary,
}

/// Whoever takes the batches wants no more.
#[derive(Clone, Copy, Debug)]
pub struct Halt;

pub struct Recorder<'a> {
    state: State,
    memory: Memory,
    keyframe: State,
    events: Vec<Event>,
    summary: Summary,
    bulk: usize,
    sink: &'a mut dyn FnMut(Batch) -> Result<(), Halt>,
}

impl<'a> Recorder<'a> {
    pub fn new(sink: &'a mut dyn FnMut(Batch) -> Result<(), Halt>) -> Self {
        Self {
            state: State::default(),
            memory: Memory::default(),
            keyframe: State::default(),
            events: Vec::new(),
            summary: Summary::starting_at(0),
            bulk: 0,
            sink,
        }
    }

    #[inline]
    pub fn state(&self) -> &State {
        &self.state
    }

    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    #[inline]
    pub fn emit(&mut self, event: Event) -> Result<(), Halt> {
        // With a chunk for each phase, damage to a short trace's end leaves its prelink readable.
        if event.step().is_none() && event.opens().is_some_and(|phase| phase != self.state.phase) {
            self.seal()?;
        }
        let index = self.summary.events.start + self.events.len() as u64;
        self.summary.shallowest = self.summary.shallowest.min(self.state.depth_of(&event));
        self.state.apply(index, &event);
        event.writes(|write| self.memory.write(write));
        self.bulk += event.bulk();
        self.events.push(event);
        if self.events.len() == CHUNK_EVENTS || self.bulk >= CHUNK_BULK { self.seal() } else { Ok(()) }
    }

    /// Copies bytes, with their origins, from one bank to another.
    pub fn transfer(&mut self, route: Route, part: ImagePart, from: Span, to: Location) -> Result<(), Halt> {
        let cells = self.memory.cells(from.start(), from.region.size).collect();
        self.emit(Event::Transfer(Box::new(Transfer { route, part, from: Some(from.start()), to, cells })))
    }

    /// Hands on the events so far as a chunk.
    #[cold]
    pub fn seal(&mut self) -> Result<(), Halt> {
        if self.events.is_empty() {
            return Ok(());
        }
        let end = self.summary.events.start + self.events.len() as u64;
        (self.summary.events.end, self.summary.phase) = (end, self.state.phase);
        self.bulk = 0;
        let next_events = Vec::with_capacity(self.events.len());
        (self.sink)(Batch {
            keyframe: std::mem::replace(&mut self.keyframe, self.state.clone()),
            events: std::mem::replace(&mut self.events, next_events),
            changes: self.memory.take_changes(),
            summary: std::mem::replace(&mut self.summary, Summary::starting_at(end)),
        })
    }
}
