//! Stepping by instruction, over a call and out of one, either way.

use super::{Direction, Query, find};
use crate::address::CoreId;
use crate::model::EventIndex;
use crate::model::event::Kind;
use crate::timeline::{EventRef, Timeline};
use crate::trace::TraceError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Instruction,
    Over,
    Out,
}

/// The nearest event beyond `from` that lies in at most `depth` calls and loops.
pub(super) fn nearest_at_depth(
    timeline: &Timeline,
    from: EventIndex,
    depth: u32,
    direction: Direction,
) -> Result<Option<EventRef>, TraceError> {
    let range = timeline.beyond(from, direction);
    for summary in direction
        .order(timeline.summaries_in(range))
        .filter(|summary| summary.shallowest <= depth)
    {
        let chunk = timeline.chunk(summary.events.start)?;
        let mut shallow = chunk
            .within(range)
            .map(|(index, _)| index)
            .filter(|&index| chunk.depth(index) <= depth);
        if let Some(index) = if direction == Direction::Forward {
            shallow.next()
        } else {
            shallow.next_back()
        } {
            return timeline.event(index).map(Some);
        }
    }
    Ok(None)
}

/// Where a stride from event `from` lands on `core`. A finding, a fault or a stop inside a call
/// ends it early.
pub fn step(
    timeline: &Timeline,
    from: EventIndex,
    core: CoreId,
    stride: Stride,
    direction: Direction,
) -> Result<Option<EventIndex>, TraceError> {
    let index = |event: Option<EventRef>| event.map(|event| event.index);
    let instruction = || {
        find(
            timeline,
            &Query::instructions_of(core),
            timeline.beyond(from, direction),
            direction,
        )
    };
    let current = timeline.event(from)?;
    match (stride, direction) {
        (Stride::Over, Direction::Forward)
            if current.kind() == Kind::Call && current.core() == Some(core) =>
        {
            nearest_at_depth(timeline, from, current.depth(), direction).map(index)
        }
        (Stride::Over, Direction::Backward) => match instruction()? {
            Some(previous) if previous.kind() == Kind::Return => {
                Ok(
                    step(timeline, previous.index, core, Stride::Out, direction)?
                        .or(Some(previous.index)),
                )
            }
            other => Ok(index(other)),
        },
        (Stride::Out, _) => match timeline
            .state_before(from)?
            .core(core)
            .scopes()
            .find(|(_, scope)| scope.is_call)
        {
            Some((_, call)) if direction == Direction::Backward => Ok(Some(call.event)),
            Some((outside, _)) => nearest_at_depth(timeline, from, outside, direction).map(index),
            None => Ok(None),
        },
        _ => instruction().map(index),
    }
}
