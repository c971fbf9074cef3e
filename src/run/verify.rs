//! Checks a trace's checksums, then runs its inputs again and compares.
//!
//! The engine does not apply its instructions with the reader's code. So this also folds the events
//! as a reader does, and compares the result with the engine's own state at the end of each chunk.
//!
//! The run is cut into parts, one for each thread. A part begins at one of the trace's own checkpoints. That takes nothing
//! on trust, since the part before it runs on through the chunk that holds the checkpoint, and must arrive at the same.

use super::RunError;
use super::plan::plan_of;
use crate::engine::{self, Machine, Pause, Plan};
use crate::model::event::{Event, Phase, Step};
use crate::model::{EventIndex, EventRange, Memory, PAGE_SIZE, RangeSet, Selector, State, Summary};
use crate::recipe::EngineRevision;
use crate::timeline::{THREADS, Timeline, first_answer};
use crate::trace::{ColumnWriter, Ending, PackedChunk, RawChunk, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Each part holds the cores' memory twice. There are more than two parts only while the written pages, counted once for
/// each part, come to no more than this.
const MOST_PAGES: usize = (64 << 20) / PAGE_SIZE;

/// What [`verify`] has found.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// Every checksum holds, and a new run gives the same.
    Same,
    /// Every checksum holds, but another revision of the engine made the trace.
    NotComparable(EngineRevision),
    /// A new run gives another event. `None` stands for a run that has ended.
    Diverged {
        /// The first event that differs.
        index: EventIndex,
        /// That event in the trace.
        stored: Option<Event>,
        /// That event in the new run.
        replayed: Option<Event>,
    },
    /// The events agree, but the keyframe, memory or summary that is saved with them does not
    /// follow from them.
    StateDiffers(EventRange),
}

/// Checks a saved trace, and compares it with a new run of its inputs.
pub fn verify(timeline: &Timeline) -> Result<Verdict, RunError> {
    if timeline.manifest().engine != engine::REVISION {
        timeline.check()?;
        return Ok(Verdict::NotComparable(timeline.manifest().engine));
    }
    let verdict = compare_with_new_run(timeline);
    // Where the runs are the same, every block has been checked on the way. Damage is the likeliest cause of any difference.
    match (&verdict, timeline.ending()) {
        (Ok(Verdict::Same), Ending::Complete) => timeline.check_container()?,
        _ => timeline.check()?,
    }
    verdict
}

/// The first chunk of each part. The prelink has no checkpoints, so all of it lies in the first.
fn starts_of_parts(timeline: &Timeline) -> Vec<&Summary> {
    let on_cores = timeline.summaries().filter(|own| own.phase >= Phase::Boot);
    let chunks = Vec::from_iter(on_cores);
    let written = RangeSet::from_iter(chunks.iter().flat_map(|own| own.pages.ranges()));
    let pages = written.ranges().map(|run| run.end - run.start).sum::<u64>();
    let parts = (MOST_PAGES / pages.max(1) as usize).max(2).min(*THREADS);
    let later = chunks.chunks(chunks.len().div_ceil(parts).max(1)).skip(1);
    let first = timeline.summaries().take(1);
    first.chain(later.map(|part| part[0])).collect()
}

fn compare_with_new_run(timeline: &Timeline) -> Result<Verdict, RunError> {
    let starts = starts_of_parts(timeline);
    let rerun = Rerun {
        timeline,
        plan: plan_of(timeline.recipe())?,
        compared: AtomicU64::new(0),
        first_failed: AtomicU64::new(u64::MAX),
    };
    let compare = |start: &Summary| {
        let mut firsts = starts.iter().map(|own| own.events.start);
        let next = firsts.find(|&first| first > start.events.start);
        let outcome = rerun.compare_part(start.events.start, next);
        if !matches!(outcome, Ok(Verdict::Same)) {
            let first = start.events.start.0;
            rerun.first_failed.fetch_min(first, Ordering::Relaxed);
        }
        Ok(Some(outcome?).filter(|verdict| *verdict != Verdict::Same))
    };
    let difference: Result<_> = first_answer(starts.iter().copied(), || compare);
    Ok(difference?.unwrap_or(Verdict::Same))
}

/// What the parts have in common.
struct Rerun<'a> {
    timeline: &'a Timeline,
    plan: Plan<'a>,
    /// How many events they have compared between them.
    compared: AtomicU64,
    /// The first event of the first part that has failed. The later parts no longer matter.
    first_failed: AtomicU64,
}

impl Rerun<'_> {
    /// Compares from event `first` through the chunk at which the `next` part begins, or else to the end.
    fn compare_part(&self, first: EventIndex, next: Option<EventIndex>) -> Result<Verdict> {
        // The parts read in different places, which would make the progress jump about.
        let timeline = &self.timeline.watched(Arc::default()).for_worker();
        let checkpoint = match first {
            EventIndex::FIRST => None,
            _ => timeline.checkpoint_before(first)?,
        };
        let mut fold = checkpoint.as_ref().map_or_else(Fold::default, |from| Fold {
            state: from.state.clone(),
            memory: from.memory.clone(),
            events: EventRange::default(),
        });
        let mut machine = Machine::new(&self.plan, checkpoint, ColumnWriter::default());
        let mut pause = Pause::ChunkEnded;
        while pause == Pause::ChunkEnded {
            pause = machine.run();
            for chunk in machine.sink().finished.drain(..) {
                let verdict = fold.take(timeline, chunk)?;
                let events = fold.events;
                let before = self.compared.fetch_add(events.count(), Ordering::Relaxed);
                self.timeline.report_progress(EventIndex(before))?;
                if verdict != Verdict::Same
                    || next.is_some_and(|next| events.end > next)
                    || (timeline.ending() == Ending::Interrupted && events.end >= timeline.end())
                    || self.first_failed.load(Ordering::Relaxed) < first.0
                {
                    return Ok(verdict);
                }
            }
        }
        Ok(if fold.events.end < timeline.end() {
            Verdict::Diverged {
                index: fold.events.end,
                stored: Some(Event::clone(&*timeline.event(fold.events.end)?)),
                replayed: None,
            }
        } else if *machine.state() == fold.state {
            Verdict::Same
        } else {
            Verdict::StateDiffers(fold.events)
        })
    }
}

/// The state and the memory as a reader has them, after the chunk that holds `events`.
#[derive(Default)]
struct Fold {
    state: State,
    memory: Memory,
    events: EventRange,
}

impl Fold {
    #[inline(always)]
    fn apply(&mut self, index: EventIndex, event: &Event) {
        self.state.apply(index, event);
        let kinds = event.step().map(Step::effect_kinds);
        if kinds.is_none_or(|kinds| kinds.intersects(Selector::STORES.kinds)) {
            event.writes(|write| self.memory.write(write));
        }
    }

    /// Compares a chunk of the new run with the trace's, and goes past it.
    fn take(&mut self, timeline: &Timeline, chunk: RawChunk) -> Result<Verdict> {
        if !self.state.agrees_with(&chunk.end.head.keyframe) {
            return Ok(Verdict::StateDiffers(self.events));
        }
        let patch = chunk.end.changes.patch.clone();
        let new = PackedChunk::of(chunk).map_err(|cause| timeline.store().failed(cause))?;
        self.events = new.summary.events;
        let stored = (self.events.start < timeline.end())
            .then(|| timeline.packed(self.events.start))
            .transpose()?;
        let same = stored.filter(|stored| stored.has_contents_of(&new));
        let folded = same.and_then(|stored| {
            stored.stream(
                #[inline(always)]
                |index, event| self.apply(index, event),
            )
        });
        if folded.is_none() {
            return first_difference(timeline, self.events, new.events().unwrap_or_default());
        }
        Ok(if self.memory.take_changes(true).patch == patch {
            Verdict::Same
        } else {
            Verdict::StateDiffers(self.events)
        })
    }
}

fn first_difference(
    timeline: &Timeline,
    events: EventRange,
    replayed: Vec<Event>,
) -> Result<Verdict> {
    for (index, replayed) in events.iter().zip(replayed) {
        let stored = (index < timeline.end())
            .then(|| timeline.event(index))
            .transpose()?;
        if stored.as_deref() != Some(&replayed) {
            return Ok(Verdict::Diverged {
                index,
                stored: stored.as_deref().cloned(),
                replayed: Some(replayed),
            });
        }
    }
    Ok(Verdict::StateDiffers(events))
}
