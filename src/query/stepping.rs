//! Stepping by instruction, over a call and out of one, either way.

use super::{Direction, Query, find};
use crate::address::CoreId;
use crate::model::event::Kind;
use crate::model::{EventIndex, Scope};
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

/// The innermost call that `core` is in before event `index`, with the depth outside it.
fn enclosing_call(
    timeline: &Timeline,
    index: EventIndex,
    core: CoreId,
) -> Result<Option<(u32, Scope)>, TraceError> {
    let state = timeline.state_before(index)?;
    let call = state
        .core(core)
        .scopes
        .iter()
        .find(|(_, scope)| scope.is_call());
    Ok(call.map(|(outside, &call)| (outside, call)))
}

/// The outermost call that event `index` ends; `None` if it ends none. A `longjmp` ends several.
fn call_ended_by(
    timeline: &Timeline,
    index: EventIndex,
    core: CoreId,
) -> Result<Option<EventIndex>, TraceError> {
    let before = timeline.state_before(index)?;
    let after = timeline.state_after(index)?;
    let depth = after.core(core).depth();
    let ended = before
        .core(core)
        .scopes
        .iter()
        .take_while(|&(outside, _)| outside >= depth);
    let calls = ended.filter(|(_, scope)| scope.is_call());
    Ok(calls.last().map(|(_, call)| call.event))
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
        let range = timeline.beyond(from, direction);
        find(timeline, &Query::instructions_of(core), range, direction).map(index)
    };
    let current = timeline.event(from)?;
    let is_own_call = current.kind() == Kind::Call && current.core() == Some(core);
    match (stride, direction) {
        (Stride::Over, Direction::Forward) if is_own_call => {
            nearest_at_depth(timeline, from, current.depth(), direction).map(index)
        }
        (Stride::Over, Direction::Backward) => match instruction()? {
            Some(previous) => Ok(call_ended_by(timeline, previous, core)?.or(Some(previous))),
            None => Ok(None),
        },
        (Stride::Out, _) => match enclosing_call(timeline, from, core)? {
            Some((_, call)) if direction == Direction::Backward => Ok(Some(call.event)),
            Some((outside, _)) => nearest_at_depth(timeline, from, outside, direction).map(index),
            None => Ok(None),
        },
        _ => instruction(),
    }
}
