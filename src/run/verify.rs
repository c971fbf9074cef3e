//! Checks a trace's checksums, then runs its inputs again and compares.
//!
//! The engine does not apply its instructions with the reader's code. So this also folds the events
//! as a reader does, and compares the result with the engine's own state at the end of each chunk.

use super::RunError;
use super::plan::plan_of;
use crate::engine::{self, Machine, Pause};
use crate::model::event::Event;
use crate::model::{EventIndex, EventRange, Events, Memory, Patch, Selector, State};
use crate::recipe::EngineRevision;
use crate::timeline::Timeline;
use crate::trace::{ColumnWriter, Ending, PackedChunk, RawChunk, Result};
use std::sync::mpsc;
use std::thread;

/// Running, comparing and folding have a thread each, since any of them can be the slowest. Each is at most so many
/// chunks ahead of the next.
const WAITING: usize = 3;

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
    match verdict {
        // Every block has been read and checked on the way.
        Ok(Verdict::Same) if timeline.ending() == Ending::Complete => timeline.check_container()?,
        // Damage is the likeliest cause of any difference.
        _ => timeline.check()?,
    }
    verdict
}

fn compare_with_new_run(timeline: &Timeline) -> Result<Verdict, RunError> {
    let plan = plan_of(timeline.recipe())?;
    let (sender, chunks) = mpsc::sync_channel(WAITING);
    let run_again = move || {
        let mut machine = Machine::new(&plan, None, ColumnWriter::default());
        loop {
            let pause = machine.run();
            for chunk in machine.sink().finished.drain(..) {
                sender.send(chunk).ok()?;
            }
            if matches!(pause, Pause::Finished) {
                return Some(machine.state().clone());
            }
        }
    };
    let (passer, compared) = mpsc::sync_channel(WAITING);
    let compare_all = move || {
        chunks
            .into_iter()
            .try_for_each(|chunk| passer.send(compare(timeline, chunk)).ok())
    };
    thread::scope(|scope| {
        let (running, mut fold) = (scope.spawn(run_again), Fold::default());
        scope.spawn(compare_all);
        // The threads end when this is dropped.
        let compared = compared;
        for chunk in compared {
            if timeline.ending() == Ending::Interrupted && fold.events.end >= timeline.end() {
                return Ok(Verdict::Same);
            }
            let verdict = fold.take(chunk?);
            if verdict != Verdict::Same {
                return Ok(verdict);
            }
        }
        let last = running
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(if fold.events.end < timeline.end() {
            let stored = Some(Event::clone(&*timeline.event(fold.events.end)?));
            Verdict::Diverged {
                index: fold.events.end,
                stored,
                replayed: None,
            }
        } else if last == Some(fold.state) {
            Verdict::Same
        } else {
            Verdict::StateDiffers(fold.events)
        })
    })
}

/// A chunk of the new run, beside the trace's.
struct Compared {
    range: EventRange,
    keyframe: State,
    patch: Patch,
    /// The events as a reader has them, or else how the two chunks differ.
    events: Result<Events, Verdict>,
}

fn compare(timeline: &Timeline, chunk: RawChunk) -> Result<Compared> {
    let (keyframe, patch) = (
        chunk.end.head.keyframe.clone(),
        chunk.end.changes.patch.clone(),
    );
    let new = PackedChunk::of(chunk).map_err(|cause| timeline.store().failed(cause))?;
    let range = new.summary.events;
    let stored = (range.start < timeline.end())
        .then(|| timeline.packed(range.start))
        .transpose()?;
    let events = match stored
        .filter(|stored| stored.has_contents_of(&new))
        .and_then(|stored| stored.events())
    {
        Some(events) => Ok(Events(events)),
        None => Err(first_difference(
            timeline,
            range,
            new.events().unwrap_or_default(),
        )?),
    };
    Ok(Compared {
        range,
        keyframe,
        patch,
        events,
    })
}

/// The state and the memory as a reader has them, after the chunk that holds `events`.
#[derive(Default)]
struct Fold {
    state: State,
    memory: Memory,
    events: EventRange,
}

impl Fold {
    fn take(&mut self, chunk: Compared) -> Verdict {
        if !self.state.agrees_with(&chunk.keyframe) {
            return Verdict::StateDiffers(self.events);
        }
        self.events = chunk.range;
        let events = match chunk.events {
            Ok(events) => events,
            Err(verdict) => return verdict,
        };
        for (index, event) in self.events.iter().zip(&events.0) {
            self.state.apply(index, event);
            if event
                .step()
                .is_none_or(|step| Selector::STORES.selects(step))
            {
                event.writes(|write| self.memory.write(write));
            }
        }
        if self.memory.take_changes(true).patch == chunk.patch {
            Verdict::Same
        } else {
            Verdict::StateDiffers(self.events)
        }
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
