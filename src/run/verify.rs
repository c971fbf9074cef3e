//! Checks a trace's checksums, then runs its inputs again and compares.
//!
//! The engine does not apply its instructions with the reader's code. So this also folds the events
//! as a reader does, and compares the result with the engine's own state at the end of each chunk.

use super::RunError;
use super::plan::plan_of;
use crate::engine::{self, Machine, Pause};
use crate::model::event::Event;
use crate::model::{EventIndex, EventRange, Memory, Patch, Selector, State};
use crate::recipe::EngineRevision;
use crate::timeline::Timeline;
use crate::trace::{ColumnWriter, Ending, PackedChunk, Result};
use std::sync::mpsc;
use std::thread;

/// The new run goes on another thread, at most so many chunks ahead of the comparison.
const WAITING: usize = 8;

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
    timeline.check()?;
    if timeline.manifest().engine != engine::REVISION {
        return Ok(Verdict::NotComparable(timeline.manifest().engine));
    }
    let plan = plan_of(timeline.recipe())?;
    let (sender, chunks) = mpsc::sync_channel(WAITING);
    let run_again = move || {
        let mut machine = Machine::new(&plan, None, ColumnWriter::default());
        loop {
            let pause = machine.run();
            for chunk in machine.sink().finished.drain(..) {
                let (keyframe, patch) = (
                    chunk.end.head.keyframe.clone(),
                    chunk.end.changes.patch.clone(),
                );
                sender
                    .send((keyframe, patch, PackedChunk::of(chunk)))
                    .ok()?;
            }
            if matches!(pause, Pause::Finished) {
                return Some(machine.state().clone());
            }
        }
    };
    thread::scope(|scope| {
        let (running, mut fold) = (scope.spawn(run_again), Fold::default());
        for (keyframe, patch, new) in chunks {
            if timeline.ending() == Ending::Interrupted && fold.events.end >= timeline.end() {
                return Ok(Verdict::Same);
            }
            let verdict = fold.compare(
                timeline,
                &keyframe,
                &patch,
                new.map_err(|cause| timeline.store().failed(cause))?,
            )?;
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

/// The state and the memory as a reader has them, after the chunk that holds `events`.
#[derive(Default)]
struct Fold {
    state: State,
    memory: Memory,
    events: EventRange,
}

impl Fold {
    fn compare(
        &mut self,
        timeline: &Timeline,
        keyframe: &State,
        patch: &Patch,
        new: PackedChunk,
    ) -> Result<Verdict> {
        if !self.state.agrees_with(keyframe) {
            return Ok(Verdict::StateDiffers(self.events));
        }
        self.events = new.summary.events;
        let stored = (self.events.start < timeline.end())
            .then(|| timeline.packed(self.events.start))
            .transpose()?;
        if !stored.is_some_and(|stored| stored.has_contents_of(&new)) {
            return first_difference(timeline, self.events, new.events().unwrap_or_default());
        }
        let (_, events) = timeline.decode(&new.summary)?;
        for (index, event) in self.events.iter().zip(&events.0) {
            self.state.apply(index, event);
            if event
                .step()
                .is_none_or(|step| Selector::STORES.selects(step))
            {
                event.writes(|write| self.memory.write(write));
            }
        }
        Ok(if self.memory.take_changes(true).patch == *patch {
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
