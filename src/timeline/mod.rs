//! A recorded run, and seeking in it.
//!
//! A [`Timeline`] has no current position. The state at any event is its chunk's keyframe with the chunk's events up
//! to there applied, so every route to an event gives the same state, and each costs about one chunk.

mod bytes;
mod cache;
mod overlays;

pub use crate::model::{Cell, Place};

use crate::model::event::{Event, Phase};
use crate::model::{Batch, Bookmark, EventIndex, Footprint, Manifest, Patch, Recipe, State, Summary, summarise};
use crate::symbols::Symbols;
use crate::target::Target;
use crate::trace::{self, Ending, Entry, Extent, Index, PackedChunk, Store, Topic, TraceError};
use cache::Cache;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// A chunk that has been read, with what is worked out from it when first needed.
pub struct OpenChunk {
    pub first: EventIndex,
    pub events: Vec<Event>,
    keyframe: State,
    depths: OnceLock<Vec<u32>>,
    residents: OnceLock<Vec<overlays::Residents>>,
}

impl OpenChunk {
    /// The events that lie in `range`, each with its index.
    pub fn within(&self, range: &Range<EventIndex>) -> impl DoubleEndedIterator<Item = (EventIndex, &Event)> + use<'_> {
        let [start, end] =
            [range.start, range.end].map(|index| index.saturating_sub(self.first).min(self.events.len() as u64));
        (start..end).map(|offset| (self.first + offset, &self.events[offset as usize]))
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
            (self.first..).zip(&self.events).map(depth_then_apply).collect()
        });
        depths.get(index.wrapping_sub(self.first) as usize).copied().unwrap_or(0)
    }
}

/// An event, borrowed from its chunk.
#[derive(Clone)]
pub struct EventRef {
    chunk: Arc<OpenChunk>,
    pub index: EventIndex,
}

impl std::ops::Deref for EventRef {
    type Target = Event;
    fn deref(&self) -> &Event {
        &self.chunk.events[(self.index - self.chunk.first) as usize]
    }
}

impl EventRef {
    pub fn depth(&self) -> u32 {
        self.chunk.depth(self.index)
    }
}

/// Lets another thread follow a long query, and cancel it.
#[derive(Debug, Default)]
pub struct Watch {
    position: AtomicU64,
    cancelled: AtomicBool,
}

impl Watch {
    /// About which event the query has reached.
    pub fn position(&self) -> EventIndex {
        self.position.load(Ordering::Relaxed)
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub(crate) fn reach(&self, position: EventIndex) -> Result<(), TraceError> {
        self.position.store(position, Ordering::Relaxed);
        if self.cancelled.load(Ordering::Relaxed) { Err(TraceError::Cancelled) } else { Ok(()) }
    }
}

struct Shared {
    manifest: Arc<Manifest>,
    symbols: Symbols,
    store: Store,
    chunks: Cache<OpenChunk>,
    patches: Cache<Patch>,
}

/// A recorded run. Clones are cheap, and can go to other threads.
#[derive(Clone)]
pub struct Timeline {
    shared: Arc<Shared>,
    index: Arc<Index>,
    watch: Arc<Watch>,
}

impl Timeline {
    /// Opens a saved trace. No engine runs.
    pub fn open(store: Store) -> Result<Self, TraceError> {
        let (manifest, index) = trace::read(&store)?;
        let symbols = Symbols::of(&manifest.recipe);
        Ok(Self::new(Arc::new(manifest), symbols, store, index))
    }

    pub(crate) fn new(manifest: Arc<Manifest>, symbols: Symbols, store: Store, index: Index) -> Self {
        let shared = Shared { manifest, symbols, store, chunks: Cache::new(24 << 20), patches: Cache::new(24 << 20) };
        Self { shared: Arc::new(shared), index: Arc::new(index), watch: Arc::default() }
    }

    pub(crate) fn with_index(&self, index: Index) -> Self {
        Self { index: Arc::new(index), ..self.clone() }
    }

    /// The same run, with its reads reported to `watch`.
    pub fn watched(&self, watch: Arc<Watch>) -> Self {
        Self { watch, ..self.clone() }
    }

    pub fn manifest(&self) -> &Manifest {
        &self.shared.manifest
    }

    pub fn recipe(&self) -> &Recipe {
        &self.shared.manifest.recipe
    }

    /// Where overlays share addresses, [`Timeline::symbols_at`] knows which is in memory.
    pub fn symbols(&self) -> &Symbols {
        &self.shared.symbols
    }

    pub fn target(&self) -> &Target {
        &self.recipe().target
    }

    pub fn store(&self) -> &Store {
        &self.shared.store
    }

    pub fn ending(&self) -> Ending {
        self.index.ending
    }

    pub fn bookmarks(&self) -> &[Bookmark] {
        &self.index.bookmarks
    }

    /// The number of events.
    pub fn count(&self) -> u64 {
        self.index.entries.last().map_or(0, |entry| entry.summary.events.end)
    }

    pub fn last(&self) -> EventIndex {
        self.count().saturating_sub(1)
    }

    pub fn summaries(&self) -> impl DoubleEndedIterator<Item = &Summary> {
        self.index.entries.iter().map(|entry| &entry.summary)
    }

    /// The summaries of the chunks that hold an event in `range`.
    pub fn summaries_in(&self, range: &Range<EventIndex>) -> impl DoubleEndedIterator<Item = &Summary> + use<'_> {
        let entries = &self.index.entries[self.chunk_number(range.start)..];
        let count =
            if range.is_empty() { 0 } else { entries.partition_point(|entry| entry.summary.events.start < range.end) };
        entries[..count].iter().map(|entry| &entry.summary)
    }

    /// The phases that the run reached, with their events.
    pub fn phases(&self) -> Vec<(Phase, Range<EventIndex>)> {
        let runs = self.index.entries.chunk_by(|one, next| one.summary.phase == next.summary.phase);
        let phase = |run: &[Arc<Entry>]| {
            (run[0].summary.phase, run[0].summary.events.start..run[run.len() - 1].summary.events.end)
        };
        runs.map(phase).collect()
    }

    /// The events of one phase; none if the run did not reach it.
    pub fn phase(&self, wanted: Phase) -> Range<EventIndex> {
        self.phases().into_iter().find(|(phase, _)| *phase == wanted).map_or(0..0, |(_, events)| events)
    }

    fn chunk_number(&self, index: EventIndex) -> usize {
        self.index.entries.partition_point(|entry| entry.summary.events.end <= index)
    }

    fn entry_of(&self, index: EventIndex) -> Result<&Entry, TraceError> {
        self.watch.reach(index)?;
        let entry = self.index.entries.get(self.chunk_number(index));
        entry.map(Arc::as_ref).ok_or(TraceError::NoSuchEvent { index, count: self.count() })
    }

    fn damaged(&self, entry: &Entry) -> TraceError {
        TraceError::DamagedEvents { file: self.store().name(), events: entry.summary.events.clone() }
    }

    fn body(&self, entry: &Entry, block: Extent, topic: Topic) -> Result<Vec<u8>, TraceError> {
        block.body(self.store(), topic)?.ok_or_else(|| self.damaged(entry))
    }

    fn raw(&self, entry: &Entry, block: Extent, topic: Topic) -> Result<Vec<u8>, TraceError> {
        trace::unpack(&self.body(entry, block, topic)?).ok_or_else(|| self.damaged(entry))
    }

    /// The chunk that holds event `index`.
    pub fn chunk(&self, index: EventIndex) -> Result<Arc<OpenChunk>, TraceError> {
        let entry = self.entry_of(index)?;
        let Range { start: first, end } = entry.summary.events;
        self.shared.chunks.get_or_load(first, || {
            let raw = self.raw(entry, entry.events, Topic::Events)?;
            let decoded = trace::decode_chunk(&raw).filter(|(_, events)| events.len() as u64 == end - first);
            let (keyframe, events) = decoded.ok_or_else(|| self.damaged(entry))?;
            let weight = raw.len() + size_of_val(&events[..]);
            Ok((OpenChunk { first, events, keyframe, depths: OnceLock::new(), residents: OnceLock::new() }, weight))
        })
    }

    pub(crate) fn is_decoded(&self, summary: &Summary) -> bool {
        self.shared.chunks.holds(summary.events.start)
    }

    pub fn footprint(&self, summary: &Summary) -> Result<Footprint, TraceError> {
        let entry = self.entry_of(summary.events.start)?;
        entry.footprint.value(self.store(), Topic::Footprint)?.ok_or_else(|| self.damaged(entry))
    }

    fn patch(&self, entry: &Entry) -> Result<Arc<Patch>, TraceError> {
        self.shared.patches.get_or_load(entry.summary.events.start, || {
            let raw = self.raw(entry, entry.patch, Topic::Patch)?;
            Ok((postcard::from_bytes(&raw).map_err(|_| self.damaged(entry))?, 4096 + 2 * raw.len()))
        })
    }

    pub fn event(&self, index: EventIndex) -> Result<EventRef, TraceError> {
        Ok(EventRef { chunk: self.chunk(index)?, index })
    }

    /// The state after event `index`.
    pub fn state_after(&self, index: EventIndex) -> Result<State, TraceError> {
        self.fold(index, index.saturating_add(1))
    }

    pub fn state_before(&self, index: EventIndex) -> Result<State, TraceError> {
        self.fold(index, index)
    }

    fn fold(&self, index: EventIndex, end: EventIndex) -> Result<State, TraceError> {
        let chunk = self.chunk(index)?;
        let mut state = chunk.keyframe.clone();
        chunk.within(&(0..end)).for_each(|(index, event)| state.apply(index, event));
        Ok(state)
    }

    /// Writes the run to the empty store `to`, checking each block on the way.
    pub fn save(&self, to: Store, bookmarks: Vec<Bookmark>) -> Result<(), TraceError> {
        let mut writer = trace::Writer::new(to, self.manifest())?;
        for entry in &self.index.entries {
            self.watch.reach(entry.summary.events.start)?;
            writer.chunk(self.packed(entry)?)?;
        }
        writer.finish(if self.ending() == Ending::Complete { Ending::Complete } else { Ending::Interrupted }, bookmarks)
    }

    fn packed(&self, entry: &Entry) -> Result<PackedChunk, TraceError> {
        Ok(PackedChunk {
            summary: entry.summary.clone(),
            events: self.body(entry, entry.events, Topic::Events)?,
            patch: self.body(entry, entry.patch, Topic::Patch)?,
            footprint: self.body(entry, entry.footprint, Topic::Footprint)?,
        })
    }

    /// Checks every checksum of a saved trace.
    pub fn check(&self) -> Result<(), TraceError> {
        self.index.entries.iter().try_for_each(|entry| self.packed(entry).map(drop))?;
        if self.ending() == Ending::Truncated {
            return Err(TraceError::DamagedContainer {
                file: self.store().name(),
                part: "it is cut short, or its index is unreadable",
            });
        }
        trace::check_container(self.store())
    }

    /// Whether the keyframe, patch and summaries saved with a chunk are those of `batch`.
    pub(crate) fn is_indexed_like(&self, batch: &Batch) -> Result<bool, TraceError> {
        let first = batch.summary.events.start;
        let (entry, (summary, footprint)) =
            (self.entry_of(first)?, summarise(batch.summary.clone(), &batch.chunk.events, &batch.changes));
        Ok(entry.summary == summary
            && self.footprint(&summary)? == footprint
            && self.chunk(first)?.keyframe == batch.chunk.keyframe
            && *self.patch(entry)? == batch.changes.patch)
    }
}
