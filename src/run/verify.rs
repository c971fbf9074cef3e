//! Checks a trace's checksums, then runs its inputs again and compares.
//!
//! The engine does not apply its instructions with the reader's code. So this also folds the events
//! as a reader does, and compares the result with the engine's own state at the end of each chunk.

use super::RunError;
use super::plan::plan_of;
use crate::engine::{self, Machine, Pause};
use crate::model::event::Event;
use crate::model::{EventIndex, EventRange, Memory, State};
use crate::recipe::EngineRevision;
use crate::timeline::Timeline;
use crate::trace::{ColumnWriter, Ending, PackedChunk, RawChunk, Result};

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
    let mut machine = Machine::new(&plan, None, ColumnWriter::default());
    let mut fold = Fold::default();
    loop {
        let pause = machine.run();
        for chunk in machine.sink().finished.drain(..) {
            if timeline.ending() == Ending::Interrupted && fold.events.end >= timeline.end() {
                return Ok(Verdict::Same);
            }
            let verdict = fold.compare(timeline, chunk)?;
            if verdict != Verdict::Same {
                return Ok(verdict);
            }
        }
        match pause {
            Pause::ChunkEnded => {}
            Pause::Finished if fold.events.end < timeline.end() => {
                let stored = Some(Event::clone(&*timeline.event(fold.events.end)?));
                return Ok(Verdict::Diverged {
                    index: fold.events.end,
                    stored,
                    replayed: None,
                });
            }
            Pause::Finished if fold.state == *machine.state() => return Ok(Verdict::Same),
            Pause::Finished => return Ok(Verdict::StateDiffers(fold.events)),
        }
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
    fn compare(&mut self, timeline: &Timeline, chunk: RawChunk) -> Result<Verdict> {
        if !self.state.agrees_with(&chunk.end.head.keyframe) {
            return Ok(Verdict::StateDiffers(self.events));
        }
        self.events = chunk.end.summary.events;
        let patch = chunk.end.changes.patch.clone();
        let new = PackedChunk::of(chunk).map_err(|cause| timeline.store().failed(cause))?;
        let stored = (self.events.start < timeline.end())
            .then(|| timeline.packed(self.events.start))
            .transpose()?;
        if !stored.is_some_and(|stored| stored.has_contents_of(&new)) {
            return first_difference(timeline, self.events, new.events().unwrap_or_default());
        }
        for (index, event) in timeline.chunk(self.events.start)?.within(self.events) {
            self.state.apply(index, event);
            event.writes(|write| self.memory.write(write));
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
