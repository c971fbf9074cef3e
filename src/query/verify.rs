//! Checks a trace's checksums, then runs its inputs again and compares.

use crate::run::{EngineRevision, Manifest, RunError};
use crate::timeline::event::Event;
use crate::timeline::{Batch, EventIndex, Halt, Recorder, Timeline};
use crate::trace::{Ending, TraceError};
use std::ops::Range;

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
    /// The events agree, but the keyframe, memory or summary that is saved with them does not follow from them.
    StateDiffers(Range<EventIndex>),
}

pub fn verify(timeline: &Timeline) -> Result<Verdict, RunError> {
    timeline.check()?;
    if timeline.manifest().engine != EngineRevision::CURRENT {
        return Ok(Verdict::NotComparable(timeline.manifest().engine));
    }
    let manifest = Manifest::new(timeline.manifest().recipe.clone())?;
    let (mut verdict, mut replayed) = (Ok(Verdict::Same), 0);
    let mut sink = |batch: Batch| {
        replayed = batch.summary.events.end;
        verdict = compare(timeline, &batch);
        let has_all = timeline.ending() == Ending::Interrupted && replayed >= timeline.count();
        if has_all || !matches!(verdict, Ok(Verdict::Same)) { Err(Halt) } else { Ok(()) }
    };
    let ran_to_its_end = manifest.play(&manifest.recipe.plan()?, &mut Recorder::new(&mut sink)).is_ok();
    if ran_to_its_end && replayed < timeline.count() {
        return Ok(Verdict::Diverged {
            index: replayed,
            stored: Some(Event::clone(&*timeline.event(replayed)?)),
            replayed: None,
        });
    }
    Ok(verdict?)
}

fn compare(timeline: &Timeline, batch: &Batch) -> Result<Verdict, TraceError> {
    let events = batch.summary.events.clone();
    let mut replayed = events.clone().zip(&batch.events);
    for summary in timeline.summaries_in(&events) {
        let chunk = timeline.chunk(summary.events.start)?;
        if let Some(((index, stored), (_, replayed))) =
            chunk.within(&events).zip(&mut replayed).find(|(stored, replayed)| stored != replayed)
        {
            return Ok(Verdict::Diverged { index, stored: Some(stored.clone()), replayed: Some(replayed.clone()) });
        }
        if summary.events == events && !timeline.is_indexed_like(batch)? {
            return Ok(Verdict::StateDiffers(events));
        }
    }
    Ok(match replayed.next().filter(|_| timeline.ending() == Ending::Complete) {
        Some((index, event)) => Verdict::Diverged { index, stored: None, replayed: Some(event.clone()) },
        None => Verdict::Same,
    })
}
