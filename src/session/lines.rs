//! Stepping by source line. It stops where a line is about to begin, so the state is that before
//! the line.

use super::stepping::{Stride, step};
use crate::address::CoreId;
use crate::model::event::{EffectKind, Event, Kind, KindSet, Step};
use crate::model::{EventIndex, Footprint, Scope, Summary};
use crate::program::dwarf::BlockId;
use crate::search::{Landing, Query};
use crate::symbols::Symbols;
use crate::timeline::{Direction, Probe, Timeline, find};
use crate::trace::Result;

const REACH: usize = 256;
const ENDINGS: KindSet = KindSet::of(&[Kind::Stop, Kind::Fault]);

/// Matches where a line may begin next, and where the core comes to an end.
struct Boundaries {
    core: CoreId,
    has_lines: bool,
}

fn begins_a_line(step: &Step, symbols: &Symbols) -> bool {
    let program = symbols.program();
    let spot = symbols.spot(step.next);
    let Some((line, true)) = program
        .statement_at(spot)
        .filter(|_| !step.has_effect(EffectKind::Resume))
    else {
        return false;
    };
    let is_new_since = |address| {
        program
            .statement_at(symbols.spot(address))
            .is_none_or(|(last, _)| last != line)
    };
    match program.prologue_around(spot) {
        Some(prologue) if prologue.contains(step.next) => false,
        Some(prologue) if prologue.contains(step.pc) => true,
        _ if step.is_return() => is_new_since(step.next - 1),
        _ => step.is_call() || is_new_since(step.pc),
    }
}

/// The frame in which a line begins after `step`, if that line starts with the inlined call in frame `callee`.
fn line_begun_by_call(step: &Step, callee: usize, symbols: &Symbols) -> Option<usize> {
    let (program, caller) = (symbols.program(), callee + 1);
    let [from, to] = [step.pc, step.next].map(|address| symbols.spot(address));
    let (before, after) = (program.activations(from), program.activations(to));
    let earlier = before.get(program.same_frame_at(caller, to, from));
    let is_new = after.get(callee)?.is_at_entry()
        && earlier.and_then(|own| own.line) != after.get(caller)?.line;
    match program.prologue_around(to) {
        Some(prologue) if prologue.contains(step.next) => None,
        Some(prologue) if prologue.contains(step.pc) => Some(caller),
        _ => is_new.then_some(caller),
    }
}

impl Probe for Boundaries {
    fn matches(&self, timeline: &Timeline, index: EventIndex, event: &Event) -> bool {
        event.core() == Some(self.core)
            && match event {
                Event::Step(step) => {
                    let symbols = timeline.symbols_at(index);
                    self.has_lines
                        && (step.is_return()
                            || begins_a_line(step, &symbols)
                            || symbols
                                .program()
                                .begins_inlined_call(symbols.spot(step.next)))
                }
                _ => {
                    event.is_failure()
                        || event.kind() == Kind::Stop
                        || (event.kind() == Kind::Fault
                            && crate::timeline::Gravity::of(timeline, index, event).is_some())
                }
            }
    }

    fn may_match(&self, summary: &Summary, _: Option<&Footprint>) -> bool {
        let may_begin_a_line = self.has_lines && summary.kinds.intersects(KindSet::INSTRUCTIONS);
        summary.has_core(self.core)
            && (may_begin_a_line || summary.kinds.intersects(ENDINGS) || summary.failures > 0)
    }
}

/// The calls that a core is in after some event, innermost first.
struct Position {
    calls: Vec<Scope>,
    inlined: Vec<BlockId>,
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
                .map(|own| own.blocks[0])
                .collect(),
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

/// Where a stride lands from event `from`, at which so many inlined calls are still `unentered`.
/// [`Stride::Instruction`] goes into calls, but not into interrupts, nor from code whose source is at
/// hand into code whose source is not.
pub(crate) fn step_line(
    timeline: &Timeline,
    sources: &super::Sources,
    (mut from, unentered): (EventIndex, usize),
    core: CoreId,
    mut stride: Stride,
    direction: Direction,
) -> Result<Option<Landing>> {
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
    start.inlined.drain(..unentered.min(start.inlined.len()));
    let symbols = timeline.symbols_at(from);
    let is_from_a_line = |call: &Scope| symbols.line_at(call.from).is_some();
    // Where no frame has a line, all lines lie in calls, so a step over those would find none.
    if stride == Stride::Over && start.line.is_none() && !start.calls.iter().any(is_from_a_line) {
        stride = Stride::Instruction;
    }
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
        let skipped = deeper
            .iter()
            .rfind(|call| stride != Stride::Instruction || call.is_in_vector());
        let skipped = skipped.or(deeper
            .first()
            .filter(|_| here.line.is_some() && !has_source(&here) && has_source(&start)));
        // The outermost of the inlined calls that the stride passes over.
        let passed = here.inlined.iter().rposition(|block| {
            is_same_frame
                && match stride {
                    Stride::Instruction => false,
                    Stride::Over => !start.inlined.contains(block),
                    Stride::Out => *block == start.inlined[0],
                }
        });
        let symbols = timeline.symbols_at(from);
        let frame = match passed {
            None => begins_a_line(last, &symbols).then_some(0),
            Some(callee) if stride == Stride::Over => line_begun_by_call(last, callee, &symbols),
            Some(_) => None,
        };
        match (skipped, direction) {
            (Some(call), Direction::Backward) => from = call.event,
            (Some(call), Direction::Forward) => {
                from =
                    end_of(timeline, call, core)?.map_or(timeline.last(), |end| from.max(end - 1))
            }
            (None, Direction::Forward) if has_left && here.line.is_some() => return land(from, 0),
            (None, _) if let Some(frame) = frame => {
                return land(from, frame);
            }
            (None, _) => {}
        }
    }
    Ok(None)
}
