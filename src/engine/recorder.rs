//! The one door through which the loader, the host and the cores change anything.

use crate::address::{Addr, CoreId, MAX_CORES};
use crate::model::event::{Body, EffectKind, Event, FlatEffect, ImagePart, Route, Step, Transfer};
use crate::model::{
    Aside, Bank, Batch, CHUNK_EVENTS, Chunk, Contents, CoreState, EventIndex, Location, Memory,
    Progress, Scopes, Span, State, Summary,
};
use std::collections::VecDeque;
use std::iter::once_with;
use std::mem::ManuallyDrop;

/// A longer copy is several events, since a chunk is held several times over while it is packed.
pub const LARGEST_COPY: usize = 1 << 20;
/// A chunk also ends once its copies carry this much.
const CHUNK_BULK: usize = LARGEST_COPY;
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

/// The part of a [`Recorder`] that one core's instructions change. It ends no chunk.
pub struct CoreRecorder<'a> {
    pub core: CoreId,
    state: &'a mut CoreState,
    memory: &'a mut Memory,
    events: &'a mut Vec<Event>,
    summary: &'a mut Summary,
}

impl CoreRecorder<'_> {
    #[inline(always)]
    pub fn state(&self) -> &CoreState {
        self.state
    }
    #[inline(always)]
    pub fn memory(&self) -> &Memory {
        self.memory
    }
    #[inline(always)]
    pub fn count_assumed(&mut self, operations: u32) {
        self.summary.assumed += operations;
    }

    /// For how many events, short of the chunk's last.
    #[inline(always)]
    pub fn room(&self) -> u64 {
        (CHUNK_EVENTS - 1 - self.events.len()) as u64
    }

    #[inline(always)]
    pub fn emit(&mut self, step: Step) {
        // Whatever a panic would drop needs an address, and so cannot stay in registers.
        let step = ManuallyDrop::new(step);
        // A recording keeps all of its scopes.
        let depth = self.state.scopes.kept.len() as u32;
        if depth < self.summary.shallowest {
            self.summary.shallowest = depth;
        }
        let index = self.summary.events.start + self.events.len() as u64;
        if let Body::Short { effect, .. } = step.body {
            self.state.apply_step(index, &step);
            store(self.memory, self.core, effect);
            return self
                .events
                .extend(once_with(|| Event::Step(ManuallyDrop::into_inner(step))));
        }
        self.events
            .extend(once_with(|| Event::Step(ManuallyDrop::into_inner(step))));
        if let Some(Event::Step(step)) = self.events.last() {
            self.state.apply_step(index, step);
            if step.has_effect(EffectKind::Store) {
                for &effect in step.flat_effects() {
                    store(self.memory, self.core, effect);
                }
            }
        }
    }
}

#[inline(always)]
fn store(
    memory: &mut Memory,
    core: CoreId,
    FlatEffect {
        shape,
        value,
        second,
    }: FlatEffect,
) {
    if shape.is(EffectKind::Store) {
        let to = Bank::of(shape.sharing(), core).at(Addr(second));
        match shape.width() {
            4 => memory.store(to, value.to_le_bytes()),
            2 => memory.store(to, (value as u16).to_le_bytes()),
            _ => memory.store(to, [value as u8]),
        }
    }
}

impl Recorder {
    pub fn new(next: EventIndex, mut state: State, memory: Memory) -> Self {
        let scopes = state.cores.each_ref().map(|core| core.scopes.clone());
        let chunk = Chunk {
            keyframe: state.without_scopes(),
            progress: None,
            asides: Vec::new(),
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
        self.of_core(step.core).emit(step);
        if self.chunk.events.len() == CHUNK_EVENTS {
            self.seal();
        }
    }

    #[inline(always)]
    pub fn of_core(&mut self, core: CoreId) -> CoreRecorder<'_> {
        CoreRecorder {
            core,
            state: self.state.core_mut(core),
            memory: &mut self.memory,
            events: &mut self.chunk.events,
            summary: &mut self.summary,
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

    /// Adds to what is said about the last event, whose chunk may have just ended.
    pub fn emit_aside(&mut self, event: Event) {
        let index = self.next() - 1;
        let chunk = match self.finished.back_mut() {
            Some(batch) if self.chunk.events.is_empty() => &mut batch.chunk,
            _ => &mut self.chunk,
        };
        chunk.asides.push(Aside { index, event });
    }

    /// Copies bytes, with their origins, from one bank to another.
    pub fn transfer(&mut self, route: Route, part: ImagePart, from: Span, to: Location) {
        let mut done = self.transfer_piece(route, part, from, to);
        while done < from.region.size {
            let rest = from
                .bank
                .at(from.region.base + done)
                .span(from.region.size - done);
            done += self.transfer_piece(route, part, rest, to.bank.at(to.address + done));
        }
    }

    /// Copies as many as one event holds, and gives their number.
    pub fn transfer_piece(
        &mut self,
        route: Route,
        part: ImagePart,
        from: Span,
        to: Location,
    ) -> u32 {
        let mut done = 0;
        let mut contents = Vec::new();
        while done < from.region.size
            && contents.iter().map(Contents::bulk).sum::<usize>() < LARGEST_COPY
        {
            let size = (from.region.size - done).min(LARGEST_COPY as u32);
            contents.extend(
                self.memory
                    .contents(from.bank.at(from.region.base + done).span(size)),
            );
            done += size;
        }
        self.emit(Event::Transfer(Box::new(Transfer {
            route,
            part,
            from: Some(from.start()),
            to,
            contents,
        })));
        done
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
            asides: Vec::new(),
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
