//! A recorded run, and seeking in it.
//!
//! A [`Timeline`] has no current position. The state at any event is its chunk's keyframe with the
//! chunk's events up to there applied, so every route to an event gives the same state, and each
//! costs about one chunk.

mod ahead;
mod asides;
mod background;
mod bytes;
mod cache;
mod checkpoint;
mod chunk;
mod console;
mod direction;
mod find;
mod fold;
mod gravity;
mod hang;
mod interrupts;
mod live;
mod overlays;
mod page_copies;
mod polling;
mod probe;
mod relocation;
mod rewind;
mod scan;
mod sentence;
mod source_frames;
mod stack;
mod watch;

use crate::model::Annotations;
pub use crate::model::{Cell, Place};
pub(crate) use ahead::{THREADS, ahead, first_answer};
pub use chunk::{EventRef, OpenChunk};
pub use console::{ConsoleLine, Glyph};
pub use direction::Direction;
pub use find::{Lookup, find, first_match, for_each, marks, match_at, visit};
pub(crate) use find::{find_within, first_match_in, first_of_kind};
pub(crate) use gravity::ENDINGS;
pub use gravity::Gravity;
pub use hang::WaitGroup;
pub use interrupts::{Interrupts, LineState, TimerState};
pub(crate) use live::Live;
pub(crate) use page_copies::{PageCopies, Reading};
pub use polling::{Awaited, ExitTest};
pub use probe::{Interest, Probe, StepFilter};
pub use relocation::Relocation;
pub(crate) use rewind::{CallPath, Rewind};
pub use source_frames::SourceFrame;
pub use stack::Frame;
pub use watch::Watch;

use crate::model::event::{Descriptor, Event, Kind, Phase};
use crate::model::{
    Bookmark, Chunk, ChunkHead, EditId, EventIndex, EventRange, Events, Footprint, Patch, State,
    Summary,
};
use crate::recipe::{Edit, Manifest, Recipe};
use crate::symbols::Symbols;
use crate::target::{MemoryMap, Target};
use crate::trace::{
    ChunkEntry, Ending, Index, PackedChunk, Reader, ReadyChunk, Result, Store, TraceError, Writer,
};
use bytes::RecentBytes;
use cache::{Cache, ChunkId};
use fold::LastFold;
use overlays::Residents;
use std::any::{Any, TypeId};
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub(crate) struct SharedPast {
    pub timeline: Timeline,
    pub end: EventIndex,
}

/// What stands in for the trace of a run that kept only its summaries.
pub(crate) struct Replay {
    /// Records the chunk that starts at an event.
    pub record: Box<dyn Fn(EventIndex) -> Result<Arc<ChunkEntry>> + Send + Sync>,
    /// From each of these events on, no chunk's footprint has more than this.
    pub bounds: Vec<(EventIndex, Footprint)>,
}

struct Shared {
    replay: Option<Replay>,
    manifest: Arc<Manifest>,
    symbols: OnceLock<Symbols>,
    memory_map: MemoryMap,
    reader: Reader,
    /// The run that this one forks, if any. Its store holds the chunks that the two share.
    past: Option<SharedPast>,
    /// The growing index, if this process records the run.
    live: Option<Arc<Live>>,
    patches: Cache<Patch>,
    /// The faults that no handler returned from, which are known once the run has ended.
    unreturned_faults: OnceLock<Vec<EventIndex>>,
    unmade_edits: OnceLock<Vec<EditId>>,
    /// What other modules have worked out from the run, by its type.
    memos: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

/// What one reader has asked lately.
#[derive(Default)]
struct Recent {
    fold: LastFold,
    bytes: RecentBytes,
}

/// A recorded run. Clones are cheap, and can go to other threads.
#[derive(Clone)]
pub struct Timeline {
    shared: Arc<Shared>,
    index: Arc<Index>,
    chunks: Arc<Cache<OpenChunk>>,
    residents: Arc<Cache<Vec<Residents>>>,
    watch: Arc<Watch>,
    recent: Arc<Recent>,
}

impl Timeline {
    /// Opens a saved trace. No engine runs.
    pub fn open(store: Store) -> Result<Self> {
        let (reader, manifest, index) = Reader::open(store)?;
        Ok(Self::new(
            Arc::new(manifest),
            None,
            reader,
            index,
            None,
            None,
            None,
        ))
    }

    pub(crate) fn new(
        manifest: Arc<Manifest>,
        symbols: Option<Symbols>,
        reader: Reader,
        index: Index,
        live: Option<Arc<Live>>,
        past: Option<SharedPast>,
        replay: Option<Replay>,
    ) -> Self {
        let patches = Cache::new(Patch::weight);
        let shared = Shared {
            replay,
            memory_map: manifest.recipe.target.memory_map(),
            manifest,
            symbols: symbols.map_or_else(OnceLock::new, OnceLock::from),
            reader,
            past,
            live,
            patches,
            unreturned_faults: OnceLock::new(),
            unmade_edits: OnceLock::new(),
            memos: Mutex::default(),
        };
        Self {
            shared: Arc::new(shared),
            index: Arc::new(index),
            chunks: Cache::new(|chunk: &OpenChunk| chunk.events.iter().map(Event::weight).sum())
                .into(),
            residents: Arc::default(),
            watch: Arc::default(),
            recent: Arc::default(),
        }
    }

    /// The same run, with its reads reported to `watch`. It is for another thread, so it does not share
    /// the recent answers, which that would displace.
    pub fn watched(&self, watch: Arc<Watch>) -> Self {
        Self {
            watch,
            recent: Arc::default(),
            ..self.clone()
        }
    }

    /// A copy for a thread that goes through many chunks. Those do not displace the ones that the user is looking at.
    pub(crate) fn for_worker(&self) -> Self {
        Self {
            chunks: Cache::smallest().into(),
            residents: Cache::smallest().into(),
            ..self.watched(self.watch.clone())
        }
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        &self.shared.manifest
    }

    /// The inputs and the options that the run was made from.
    pub fn recipe(&self) -> &Recipe {
        &self.shared.manifest.recipe
    }

    /// The run's names. Where overlays share addresses, [`Timeline::symbols_at`] knows which is in
    /// memory.
    pub fn symbols(&self) -> &Symbols {
        // The libraries lie where the trace says, even if today's loader would put them elsewhere.
        self.shared.symbols.get_or_init(|| {
            let mut descriptors = Vec::new();
            self.each_of_kind(Kind::Descriptor, self.events(), |_, event| {
                if let Event::Descriptor(descriptor) = event {
                    descriptors.push(Descriptor::clone(descriptor));
                }
            });
            Symbols::placed_by(self.recipe(), descriptors)
        })
    }

    /// The target that the run is on.
    pub fn target(&self) -> &Target {
        &self.recipe().target
    }

    /// The bytes of the run's trace. A fork's own store lacks the chunks that it shares.
    pub fn store(&self) -> &Store {
        &self.shared.reader.store
    }

    /// The version of the format that it is stored in.
    pub fn format(&self) -> u32 {
        self.shared.reader.format
    }

    /// Which memory the cores find at each address.
    pub fn memory_map(&self) -> &MemoryMap {
        &self.shared.memory_map
    }

    /// How the run ends, or that it is still being recorded.
    pub fn ending(&self) -> Ending {
        self.index.ending
    }

    /// All that the user had put on the run when the trace was saved.
    pub fn annotations(&self) -> Annotations {
        let Index {
            bookmarks,
            breakpoints,
            displays,
            ..
        } = &*self.index;
        Annotations {
            bookmarks: bookmarks.clone(),
            breakpoints: breakpoints.clone(),
            displays: displays.clone(),
        }
    }

    /// The bookmarks that were saved with the trace.
    pub fn bookmarks(&self) -> &[Bookmark] {
        &self.index.bookmarks
    }

    /// The number of events.
    pub fn count(&self) -> u64 {
        self.events().count()
    }

    /// One past the last event.
    pub fn end(&self) -> EventIndex {
        self.index
            .entries
            .last()
            .map_or(EventIndex::FIRST, |entry| entry.summary.events.end)
    }

    /// The index of the last event.
    pub fn last(&self) -> EventIndex {
        self.end() - 1
    }

    /// The summary of each chunk, in order.
    pub fn summaries(&self) -> impl DoubleEndedIterator<Item = &Summary> {
        self.index.entries.iter().map(|entry| &entry.summary)
    }

    /// The summaries of the chunks that hold an event in `range`.
    pub(crate) fn summaries_in(
        &self,
        range: EventRange,
    ) -> impl DoubleEndedIterator<Item = &Summary> {
        let entries = &self.index.entries[self.chunk_of(range.start).0..];
        let count = if range.is_empty() {
            0
        } else {
            entries.partition_point(|entry| entry.summary.events.start < range.end)
        };
        entries[..count].iter().map(|entry| &entry.summary)
    }

    /// The phases that the run reached, with their events.
    pub fn phases(&self) -> Vec<(Phase, EventRange)> {
        let runs = self
            .index
            .entries
            .chunk_by(|one, next| one.summary.phase == next.summary.phase);
        let phase = |run: &[Arc<ChunkEntry>]| {
            (
                run[0].summary.phase,
                run[0]
                    .summary
                    .events
                    .start
                    .until(run[run.len() - 1].summary.events.end),
            )
        };
        runs.map(phase).collect()
    }

    /// The phase that event `index` is in, or `None` if the run has no such event.
    pub fn phase_of(&self, index: EventIndex) -> Option<Phase> {
        let entry = self.index.entries.get(self.chunk_of(index).0);
        entry.map(|entry| entry.summary.phase)
    }

    /// The events of one phase; none if the run did not reach it.
    pub fn phase(&self, wanted: Phase) -> EventRange {
        self.phases()
            .into_iter()
            .find(|(phase, _)| *phase == wanted)
            .map_or(EventRange::default(), |(_, events)| events)
    }

    fn chunk_of(&self, index: EventIndex) -> ChunkId {
        ChunkId(
            self.index
                .entries
                .partition_point(|entry| entry.summary.events.end <= index),
        )
    }

    fn reader(&self, id: ChunkId) -> &Reader {
        match &self.shared.past {
            Some(past) if self.entry(id).summary.events.start < past.end => {
                past.timeline.reader(id)
            }
            _ => &self.shared.reader,
        }
    }

    /// The index entries of the chunks before the one that holds event `end`.
    pub(crate) fn entries_before(&self, end: EventIndex) -> Vec<Arc<ChunkEntry>> {
        self.index.entries[..self.chunk_of(end).0].to_vec()
    }

    fn entry(&self, id: ChunkId) -> &ChunkEntry {
        &self.index.entries[id.0]
    }

    /// The chunks before `end`.
    fn chunks_before(&self, end: ChunkId) -> impl DoubleEndedIterator<Item = (ChunkId, &Summary)> {
        (0..end.0)
            .map(ChunkId)
            .map(|id| (id, &self.entry(id).summary))
    }

    /// Tells the watch that a query has got as far as event `index`. It fails if the query has been cancelled.
    pub(crate) fn report_progress(&self, index: EventIndex) -> Result<()> {
        self.watch.reach(index)
    }

    /// Finds the chunk that holds event `index`, and tells the watch that a query has got there.
    fn reach(&self, index: EventIndex) -> Result<ChunkId> {
        self.watch.reach(index)?;
        Some(self.chunk_of(index))
            .filter(|_| index < self.end())
            .ok_or(TraceError::NoSuchEvent {
                index,
                count: self.count(),
            })
    }

    /// The chunk that holds event `index`.
    pub fn chunk(&self, index: EventIndex) -> Result<Arc<OpenChunk>> {
        let id = self.reach(index)?;
        self.chunks.get_or_load(id, || {
            let Chunk {
                head:
                    ChunkHead {
                        keyframe,
                        progress,
                        asides,
                    },
                events,
            } = self.reader(id).chunk(&*self.located(id)?)?;
            let first = self.entry(id).summary.events.start;
            Ok(OpenChunk {
                first,
                events,
                keyframe,
                asides,
                progress,
                depths: OnceLock::new(),
            })
        })
    }

    /// Decodes a chunk for one reading, and does not keep it.
    pub(crate) fn decode(&self, summary: &Summary) -> Result<(ChunkHead, Events)> {
        let id = self.reach(summary.events.start)?;
        let Chunk { head, events } = self.reader(id).chunk(&*self.located(id)?)?;
        Ok((head, Events(events)))
    }

    /// Reads a chunk for one pass over its events, on this thread or on another.
    pub(crate) fn ready(
        &self,
        summary: &Summary,
        is_for_another_thread: bool,
    ) -> Result<ReadyChunk> {
        let id = self.reach(summary.events.start)?;
        ReadyChunk::read(self.reader(id), self.located(id)?, is_for_another_thread)
    }

    /// What a chunk holds beside its events, which this does not decode.
    pub(crate) fn head(&self, summary: &Summary) -> Result<ChunkHead> {
        let id = self.reach(summary.events.start)?;
        self.reader(id).head(&*self.located(id)?)
    }

    /// Whether `other` has a chunk with the very bytes of this one. If it has not, its events may still be the same.
    pub(crate) fn shares_chunk(&self, summary: &Summary, other: &Self) -> Result<bool> {
        let first = summary.events.start;
        let is_comparable =
            self.format() == other.format() && other.summaries_in(summary.events).eq([summary]);
        let stored = |own: &Self| {
            own.reach(first)
                .and_then(|id| own.reader(id).stored(&*own.located(id)?))
        };
        Ok(is_comparable && stored(self)?.has_bytes_of(&stored(other)?))
    }

    pub(crate) fn is_decoded(&self, summary: &Summary) -> bool {
        self.chunks.holds(self.chunk_of(summary.events.start))
    }

    /// A footprint that holds the chunk's own, if one is known without reading anything.
    fn bound_of(&self, summary: &Summary) -> Option<&Footprint> {
        let bounds = &self.shared.replay.as_ref()?.bounds;
        let passed = bounds.partition_point(|&(first, _)| first <= summary.events.start);
        bounds[..passed].last().map(|(_, bound)| bound)
    }

    pub(crate) fn footprint(&self, summary: &Summary) -> Result<Footprint> {
        let id = self.reach(summary.events.start)?;
        self.reader(id).footprint(&*self.located(id)?)
    }

    fn patch(&self, id: ChunkId) -> Result<Arc<Patch>> {
        self.shared
            .patches
            .get_or_load(id, || self.reader(id).patch(&*self.located(id)?))
    }

    /// Reads event `index`, which decodes its chunk if need be.
    pub fn event(&self, index: EventIndex) -> Result<EventRef> {
        Ok(EventRef {
            chunk: self.chunk(index)?,
            index,
        })
    }

    /// The first fault of each core that no handler returned from. None is known while the run goes
    /// on.
    pub(crate) fn unreturned_faults(&self) -> &[EventIndex] {
        if self.ending() == Ending::Recording {
            return &[];
        }
        self.shared.unreturned_faults.get_or_init(|| {
            let has_exceptions = self
                .summaries()
                .any(|summary| summary.kinds.contains(Kind::Exception));
            // A search that is cancelled must not leave a wrong answer behind.
            let last = has_exceptions
                .then(|| self.watched(Arc::default()).state_after(self.last()).ok())
                .flatten();
            last.iter()
                .flat_map(|state| state.cores.iter())
                .filter_map(|core| Some(core.open_fault?.event))
                .collect()
        })
    }

    /// The state after event `index`.
    pub fn state_after(&self, index: EventIndex) -> Result<State> {
        self.shared_state(index, index + 1)
            .map(Arc::unwrap_or_clone)
    }

    /// The state just before event `index`.
    pub fn state_before(&self, index: EventIndex) -> Result<State> {
        self.shared_state(index, index).map(Arc::unwrap_or_clone)
    }

    /// The state just before event `next`, which is `index` or the one after it. It is not copied.
    pub(crate) fn shared_state(&self, index: EventIndex, next: EventIndex) -> Result<Arc<State>> {
        self.recent.fold.state(self, index, next)
    }

    /// The run's one value of type `T`, in which a module can keep what it has worked out.
    pub(crate) fn memo<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let memos = self.shared.memos.lock();
        let mut memos = memos.unwrap_or_else(PoisonError::into_inner);
        let memo = memos
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Arc::<T>::default());
        memo.clone().downcast().unwrap_or_default()
    }

    /// The edits that a complete run never came to. A script's unreached steps are a finding, so of those
    /// this gives only the stubs and skips that were never used.
    pub fn unmade_edits(&self) -> impl Iterator<Item = &Edit> {
        let edits = &self.recipe().options.edits;
        let unmade = (self.ending() == Ending::Complete && !edits.is_empty()).then(|| {
            self.shared.unmade_edits.get_or_init(|| {
                let mut unmade: BTreeSet<_> = edits
                    .iter()
                    .filter(|edit| !edit.when.is_step() || edit.change.replaced_code().is_some())
                    .map(|edit| edit.id)
                    .collect();
                let is_read = self.each_of_kind(Kind::Edit, self.events(), |_, event| {
                    if let Event::Edit(made) = event {
                        unmade.remove(&made.id);
                    }
                });
                // Damage is reported by whatever needs those events.
                unmade.into_iter().filter(|_| is_read).collect()
            })
        });
        edits
            .iter()
            .filter(move |edit| unmade.is_some_and(|unmade| unmade.contains(&edit.id)))
    }

    /// Writes the run to the empty store `to`, checking each block on the way.
    pub fn save(&self, to: Store, annotations: impl Into<Annotations>) -> Result<()> {
        let mut writer = Writer::new(to, self.manifest())?;
        for summary in self.summaries() {
            writer.chunk(self.packed(summary.events.start)?)?;
        }
        writer.finish(
            if self.ending() == Ending::Complete {
                Ending::Complete
            } else {
                Ending::Interrupted
            },
            annotations.into(),
        )
    }

    /// Checks every checksum of a saved trace.
    pub fn check(&self) -> Result<()> {
        self.index
            .entries
            .iter()
            .try_for_each(|entry| self.shared.reader.check(entry))?;
        self.check_container()
    }

    /// Checks the one checksum that covers the whole file. The caller must check those of the blocks.
    pub(crate) fn check_container(&self) -> Result<()> {
        if self.ending() == Ending::Truncated {
            return Err(TraceError::DamagedContainer {
                file: self.store().name(),
                part: "it is cut short, or its index is unreadable",
            });
        }
        self.shared.reader.check_container(&self.index.entries)
    }

    /// The blocks of the chunk that starts at event `first`, as they are stored.
    pub(crate) fn packed(&self, first: EventIndex) -> Result<PackedChunk> {
        let id = self.reach(first)?;
        self.reader(id).packed(&*self.located(id)?)
    }

    /// Where a chunk's blocks lie. A run that kept nothing records the chunk now.
    fn located(&self, id: ChunkId) -> Result<Arc<ChunkEntry>> {
        match &self.shared.replay {
            Some(replay) => (replay.record)(self.entry(id).summary.events.start),
            None => Ok(self.index.entries[id.0].clone()),
        }
    }
}
