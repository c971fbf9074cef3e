//! The one door through which the loader, the host and the cores change anything.

use crate::address::{Addr, MAX_CORES};
use crate::model::event::{EffectKind, Event, FlatEffect, ImagePart, Route, Step, Transfer};
use crate::model::{
    Bank, Batch, CHUNK_EVENTS, Chunk, EventIndex, Location, Memory, Progress, Scopes, Span, State,
    Summary,
};
use std::collections::VecDeque;

/// A chunk also ends once its copies carry this much.
const CHUNK_BULK: usize = 1 << 20;
/// Few turns have more events.
const ROOM_FOR_A_TURN: usize = 1500;

pub struct Recorder {
    state: State,
    memory: Memory,
    chunk: Chunk,
    /// Each core's, before the first event of the chunk.
    scopes: [Scopes; MAX_CORES],
    summary: Summary,
    bulk: usize,
    finished: VecDeque<Batch>,
}

impl Recorder {
    pub fn new(next: EventIndex, mut state: State, memory: Memory) -> Self {
        let scopes = state.cores.each_ref().map(|core| core.scopes.clone());
        let chunk = Chunk {
            keyframe: state.without_scopes(),
            progress: None,
            events: Vec::new(),
        };
        Self {
            state,
            memory,
            chunk,
            scopes,
            summary: Summary::starting_at(next),
            bulk: 0,
            finished: VecDeque::new(),
        }
    }

    /// Chunks end between turns where they can, so that a machine can be rebuilt at their starts.
    pub fn begin_turn(&mut self, progress: &Progress) {
        // With a chunk for each phase, damage to a short trace's end leaves its prelink readable.
        if self.chunk.events.len() >= CHUNK_EVENTS - ROOM_FOR_A_TURN
            || progress.host.opens_a_phase()
        {
            self.seal();
        }
        if self.chunk.events.is_empty() {
            self.chunk.progress = Some(progress.clone());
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
    pub fn count_assumed(&mut self, operations: u32) {
        self.summary.assumed += operations;
    }

    /// The index of the next event.
    #[inline]
    pub fn next(&self) -> EventIndex {
        self.summary.events.start + self.chunk.events.len() as u64
    }

    /// One of this turn.
    pub fn recent(&self, index: EventIndex) -> Option<&Event> {
        let sealed = self
            .finished
            .iter()
            .map(|batch| (batch.summary.events.start, &batch.chunk));
        let (first, chunk) = sealed
            .chain([(self.summary.events.start, &self.chunk)])
            .rfind(|&(first, _)| first <= index)?;
        chunk.events.get((index - first) as usize)
    }

    pub fn watch(&mut self, at: Location, length: u32) -> bool {
        self.memory.watch(at, length)
    }

    /// [`Recorder::emit`] for an instruction, whose stores are aligned.
    #[inline(always)]
    pub fn emit_step(&mut self, step: Step) {
        let index = self.next();
        let depth = self.state.core(step.core).depth();
        self.summary.shallowest = self.summary.shallowest.min(depth);
        if let Event::Step(step) = self.chunk.events.push_mut(Event::Step(step)) {
            self.state.apply_step(index, step);
            for FlatEffect {
                shape,
                value,
                second,
            } in step.flat_effects()
            {
                if shape.is(EffectKind::Store) {
                    let to = Bank::of(shape.sharing(), step.core).at(Addr(*second));
                    match shape.width() {
                        4 => self.memory.store(to, value.to_le_bytes()),
                        2 => self.memory.store(to, (*value as u16).to_le_bytes()),
                        _ => self.memory.store(to, [*value as u8]),
                    }
                }
            }
        }
        if self.chunk.events.len() == CHUNK_EVENTS {
            self.seal();
        }
    }

    pub fn emit(&mut self, event: Event) {
        let index = self.next();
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
        let contents = self.memory.contents(from);
        self.emit(Event::Transfer(Box::new(Transfer {
            route,
            part,
            from: Some(from.start()),
            to,
            contents,
        })));
    }

    /// Ends the chunk with the events so far.
    #[cold]
    pub fn seal(&mut self) {
        let count = self.chunk.events.len();
        if count == 0 {
            return;
        }
        let end = self.summary.events.start + count as u64;
        self.summary.events.end = end;
        self.summary.phase = self.state.phase;
        self.bulk = 0;
        let cores = self.chunk.keyframe.cores.iter_mut().zip(&*self.state.cores);
        for ((before, after), scopes) in cores.zip(&mut self.scopes) {
            before.scopes = scopes.advance_to(&after.scopes, self.summary.events.start);
        }
        let next = Chunk {
            keyframe: self.state.without_scopes(),
            progress: None,
            events: Vec::with_capacity(CHUNK_EVENTS.min(2 * count)),
        };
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
