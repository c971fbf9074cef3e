//! Stepping by source line. It stops where a line is about to begin, so the state is that before
//! the line.

use super::boundaries::{Boundaries, Boundary};
use super::stepping::{Stride, step};
use crate::address::CoreId;
use crate::model::{EventIndex, Scope};
use crate::program::Activation;
use crate::program::dwarf::BlockId;
use crate::search::{Landing, Query};
use crate::timeline::{Direction, Timeline, find};
use crate::trace::Result;

const REACH: usize = 256;

/// The calls that a core is in after some event, innermost first.
struct Position {
    calls: Vec<Scope>,
    inlined: Vec<BlockId>,
    /// How many of the inlined calls begin at the next instruction.
    beginning: usize,
    line: Option<crate::program::dwarf::SourceLine>,
}

impl Position {
    fn after(timeline: &Timeline, index: EventIndex, core: CoreId) -> Result<Self> {
        let state = timeline.state_after(index)?;
        let symbols = timeline.symbols_at(index);
        let pc = state.core(core).resting_pc();
        let activations = symbols.program().activations(symbols.spot(pc));
        Ok(Self {
            calls: timeline
                .frames(&state, core, REACH)?
                .iter()
                .map(|frame| frame.call)
                .collect(),
            inlined: activations
                .iter()
                .filter(|own| own.is_inlined())
                .map(Activation::block)
                .collect(),
            beginning: activations
                .iter()
                .take_while(|own| own.is_inlined() && own.is_at_entry())
                .count(),
            line: activations
                .first()
                .map_or_else(|| symbols.line_at(pc), |own| own.line)
                .cloned(),
        })
    }
}

/// The last instruction of `call`, or else the event at which something in it went wrong.
fn end_of(timeline: &Timeline, call: &Scope, core: CoreId) -> Result<Option<EventIndex>> {
    let Some(after) = step(timeline, call.event, core, Stride::Over, Direction::Forward)? else {
        return Ok(None);
    };
    Ok(find(
        timeline,
        &Query::instructions_of(core),
        after.past(),
        Direction::Backward,
    )?
    .map(|last| last.index))
}

/// The instruction that returns from `call`, or else the finding or the stop that comes first.
fn after_return(timeline: &Timeline, call: &Scope, core: CoreId) -> Result<Option<EventIndex>> {
    let Some(end) = end_of(timeline, call, core)? else {
        return Ok(None);
    };
    match Position::after(timeline, end, core)?.calls.contains(call) {
        true => step(timeline, call.event, core, Stride::Over, Direction::Forward),
        false => Ok(Some(end)),
    }
}

/// Where a stride from `origin` lands. [`Stride::Instruction`] goes into calls, but not into
/// interrupts, nor from code whose source is at hand into code whose source is not.
pub(crate) fn step_line(
    timeline: &Timeline,
    sources: &super::Sources,
    origin: Landing,
    core: CoreId,
    stride: Stride,
    direction: Direction,
) -> Result<Option<Landing>> {
    let (mut from, unentered) = (origin.event, origin.frame);
    let land = |event, frame| {
        Ok(Some(Landing {
            frame,
            core: Some(core),
            event,
        }))
    };
    if (stride, direction) == (Stride::Instruction, Direction::Forward) && unentered > 0 {
        return land(from, unentered - 1);
    }
    let mut start = Position::after(timeline, from, core)?;
    if direction == Direction::Backward && unentered < start.beginning {
        return land(from, unentered + 1);
    }
    start.inlined.drain(..unentered.min(start.inlined.len()));
    let symbols = timeline.symbols_at(from);
    let is_from_a_line = |call: &Scope| {
        symbols
            .program()
            .statement_at(symbols.spot(call.from))
            .is_some()
    };
    let has_source = |at: &Position| {
        at.line.as_ref().is_some_and(|line| {
            sources
                .text(
                    &line.path,
                    timeline.symbols().program(),
                    &timeline.recipe().options.sources,
                )
                .is_some()
        })
    };
    if stride == Stride::Out && start.inlined.is_empty() {
        // Where there is source, the step ends in the caller: after the return, or before the call.
        let call = start
            .calls
            .first()
            .filter(|call| start.line.is_some() || is_from_a_line(call));
        let event = match (call, direction) {
            (Some(call), Direction::Forward) => after_return(timeline, call, core)?,
            (Some(call), Direction::Backward) => {
                step(timeline, call.event, core, Stride::Instruction, direction)?
                    .or(Some(call.event))
            }
            (None, _) => step(timeline, from, core, stride, direction)?,
        };
        return Ok(event.map(Landing::at));
    }
    while let Some(found) = find(
        timeline,
        &Boundaries {
            core,
            has_lines: timeline.symbols().program().has_dwarf(),
        },
        timeline.beyond(from, direction),
        direction,
    )? {
        from = found.index;
        let Some(last) = found.step() else {
            if direction == Direction::Forward {
                return land(from, 0);
            }
            continue;
        };
        let here = Position::after(timeline, from, core)?;
        let deeper = &here.calls[..here
            .calls
            .iter()
            .take_while(|call| !start.calls.contains(call))
            .count()];
        let is_same_frame = here.calls.first() == start.calls.first();
        let has_left = deeper.is_empty() && !is_same_frame;
        // Where no outer frame has a line, all lines lie in calls, so a stride over those would find none.
        let outer = &here.calls[deeper.len().saturating_sub(1)..];
        let passes_calls = stride != Stride::Instruction && outer.iter().any(is_from_a_line);
        let skipped = deeper
            .iter()
            .rfind(|call| passes_calls || call.is_in_vector());
        let skipped = skipped.or(deeper
            .first()
            .filter(|_| here.line.is_some() && !has_source(&here) && has_source(&start)));
        let started = if is_same_frame {
            &start.inlined[..]
        } else {
            &[]
        };
        match (skipped, direction) {
            (Some(call), Direction::Backward) => from = call.event,
            (Some(call), Direction::Forward) => {
                from =
                    end_of(timeline, call, core)?.map_or(timeline.last(), |end| from.max(end - 1))
            }
            (None, Direction::Forward) if has_left && here.line.is_some() => return land(from, 0),
            (None, _) => {
                let symbols = timeline.symbols_at(from);
                if let Some(frame) =
                    Boundary::new(last, &symbols).stop_for(stride, direction, started)
                {
                    return land(from, frame);
                }
            }
        }
    }
    Ok(None)
}
