//! Checks a trace's checksums, then runs its inputs again and compares.

use super::RunError;
use crate::engine::{self, Machine, Plan};
use crate::model::EngineRevision;
use crate::model::event::Event;
use crate::model::{Batch, EventIndex, EventRange};

use crate::timeline::Timeline;
use crate::trace::{Ending, TraceError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Same,
    /// Every checksum holds, but another revision of the engine made the trace.
    NotComparable(EngineRevision),
    /// `None` stands for a run that has ended.
    Diverged {
        index: EventIndex,
        stored: Option<Event>,
        replayed: Option<Event>,
    },
    /// The events agree, but the keyframe, memory or summary that is saved with them does not
    /// follow from them.
    StateDiffers(EventRange),
}

pub fn verify(timeline: &Timeline) -> Result<Verdict, RunError> {
    timeline.check()?;
    if timeline.manifest().engine != engine::REVISION {
        return Ok(Verdict::NotComparable(timeline.manifest().engine));
    }
    let plan = Plan::new(timeline.recipe())?;
    let mut replayed = EventIndex::FIRST;
    for batch in Machine::new(&plan) {
        replayed = batch.summary.events.end;
        let verdict = compare(timeline, &batch)?;
        if verdict != Verdict::Same
            || (timeline.ending() == Ending::Interrupted && replayed >= timeline.end())
        {
            return Ok(verdict);
        }
    }
    if replayed < timeline.end() {
        let stored = Some(Event::clone(&*timeline.event(replayed)?));
        return Ok(Verdict::Diverged {
            index: replayed,
            stored,
            replayed: None,
        });
    }
    Ok(Verdict::Same)
}

fn compare(timeline: &Timeline, batch: &Batch) -> Result<Verdict, TraceError> {
    let events = batch.summary.events;
    let mut replayed = events.iter().zip(&batch.chunk.events);
    for summary in timeline.summaries_in(events) {
        let chunk = timeline.chunk(summary.events.start)?;
        if let Some(((index, stored), (_, replayed))) = chunk
            .within(events)
            .zip(&mut replayed)
            .find(|(stored, replayed)| stored != replayed)
        {
            return Ok(Verdict::Diverged {
                index,
                stored: Some(stored.clone()),
                replayed: Some(replayed.clone()),
            });
        }
        if summary.events == events && !timeline.is_indexed_like(batch)? {
            return Ok(Verdict::StateDiffers(events));
        }
    }
    Ok(
        match replayed
            .next()
            .filter(|_| timeline.ending() == Ending::Complete)
        {
            Some((index, event)) => Verdict::Diverged {
                index,
                stored: None,
                replayed: Some(event.clone()),
            },
            None => Verdict::Same,
        },
    )
}
