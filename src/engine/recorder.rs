//! Holds the machine's state and memory, tells a sink about each event, and cuts the run into chunks.

use crate::address::{CoreId, MAX_CORES};
use crate::model::event::{Event, ImagePart, Route, Transfer};
use crate::model::{
    Aside, CHUNK_EVENTS, ChunkEnd, ChunkHead, Contents, EventIndex, Location, Memory, Scopes, Sink,
    Span, State, Summary,
};

/// A longer copy is several events, since a chunk is held several times over while it is packed.
/// A chunk also ends once its copies carry this much.
pub const LARGEST_COPY: usize = 1 << 20;
/// A chunk ends with the turn in which its wide effects come to about this many bytes.
const MOST_WIDE_BYTES: u32 = 1 << 20;
/// Few turns have more events.
const ROOM_FOR_A_TURN: u64 = 1500;

/// Only the interpreter needs to know the type of the sink. All else takes a `Recorder<dyn Sink>`.
pub struct Recorder<S: ?Sized = dyn Sink> {
    pub state: State,
    pub memory: Memory,
    head: ChunkHead,
    /// Each core's scopes before the first event of the chunk.
    scopes: [Scopes; MAX_CORES],
    /// Its range ends at the next event.
    pub summary: Summary,
    /// How many bytes the chunk's copies carry.
    bulk: usize,
    /// How many its wide effects may carry.
    pub wide_bytes: u32,
    /// Each event of this turn at which the core changed, with the new core.
    owners: Vec<(EventIndex, Option<CoreId>)>,
    pub sink: S,
}

impl<S> Recorder<S> {
    pub fn new(next: EventIndex, mut state: State, memory: Memory, sink: S) -> Self {
        Self {
            scopes: state.cores.each_ref().map(|core| core.scopes.clone()),
            head: ChunkHead::of(state.without_scopes()),
            summary: Summary::starting_at(next),
            bulk: 0,
            wide_bytes: 0,
            owners: Vec::new(),
            state,
            memory,
            sink,
        }
    }
}

impl<S: Sink + ?Sized> Recorder<S> {
    /// The index of the next event.
    #[inline]
    pub fn next(&self) -> EventIndex {
        self.summary.events.end
    }

    /// Whether the chunk has no event yet.
    pub fn is_between_chunks(&self) -> bool {
        self.summary.events.is_empty()
    }

    /// Chunks end between turns where they can, so that a machine can be rebuilt at their starts.
    pub fn end_turn(&mut self, opens_a_phase: bool) {
        self.owners.clear();
        // With a chunk for each phase, damage to a short trace's end leaves its prelink readable.
        if self.make_room() <= ROOM_FOR_A_TURN
            || self.wide_bytes >= MOST_WIDE_BYTES
            || opens_a_phase
        {
            self.end_chunk();
        }
    }

    /// Keeps what a machine needs to go on from the start of the chunk.
    pub fn keep_progress(&mut self, progress: Vec<u8>) {
        self.head.progress = Some(progress);
    }

    /// Ends the chunk if it is full, and says how many more events the chunk can then take.
    #[inline]
    pub fn make_room(&mut self) -> u64 {
        if self.summary.events.count() == CHUNK_EVENTS as u64 || self.bulk >= LARGEST_COPY {
            self.end_chunk();
        }
        CHUNK_EVENTS as u64 - self.summary.events.count()
    }

    /// The core of an event of this turn.
    pub fn core_of(&self, index: EventIndex) -> Option<CoreId> {
        self.owners.iter().rfind(|&&(first, _)| first <= index)?.1
    }

    #[inline]
    fn count(&mut self, core: Option<CoreId>, events: u32) {
        if self.owners.last().is_none_or(|&(_, last)| last != core) {
            self.owners.push((self.next(), core));
        }
        self.summary.events.end.0 += u64::from(events);
    }

    /// Counts instructions that the interpreter has run, and has given to the sink itself.
    #[inline]
    pub fn count_steps(&mut self, core: CoreId, steps: u32) {
        if steps == 0 {
            return;
        }
        self.count(Some(core), steps);
        self.summary.note_core(core);
        self.state.core_mut(core).count(steps);
    }

    /// Makes something other than an instruction happen.
    pub fn emit(&mut self, event: Event) {
        self.make_room();
        let index = self.next();
        self.summary.shallowest = self.summary.shallowest.min(self.state.depth_of(&event));
        self.summary.note(&event);
        self.state.apply(index, &event);
        event.writes(|write| self.memory.write(write));
        self.bulk += event.bulk();
        self.count(event.core(), 1);
        self.sink.event(index, event);
    }

    /// Adds to what is said about the last event.
    pub fn emit_aside(&mut self, event: Event) {
        self.summary.note(&event);
        self.head.asides.push(Aside {
            index: self.next() - 1,
            event,
        });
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

    /// Copies as many bytes as one event holds, and gives their number.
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

    /// Ends the chunk with the events so far, if it has any.
    #[cold]
    pub fn end_chunk(&mut self) {
        if self.is_between_chunks() {
            return;
        }
        let next = Summary::starting_at(self.next());
        let mut summary = std::mem::replace(&mut self.summary, next);
        let next = ChunkHead::of(self.state.without_scopes());
        let mut head = std::mem::replace(&mut self.head, next);
        let cores = head.keyframe.cores.iter_mut().zip(&*self.state.cores);
        for ((before, after), scopes) in cores.zip(&mut self.scopes) {
            before.scopes = scopes.advance_to(&after.scopes, summary.events.start);
        }
        let changes = self.memory.take_changes(self.sink.wants_patches());
        summary.phase = self.state.phase;
        (summary.pages, summary.whole_pages) = (changes.pages.clone(), changes.whole_pages.clone());
        (self.bulk, self.wide_bytes) = (0, 0);
        self.sink.end_chunk(ChunkEnd {
            head,
            changes,
            summary,
        });
    }
}
