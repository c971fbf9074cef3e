//! Stepping by instruction, over a call and out of one, either way. It follows one core.

use crate::address::{Addr, CoreId};
use crate::model::event::{EffectKind, Event, Kind, KindSet, Step};
use crate::model::{EventIndex, Scope};
use crate::search::Query;
use crate::timeline::{Direction, EventRef, Timeline, find};
use crate::trace::Result;

/// How a step treats calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// One step, which goes into a call.
    Instruction,
    /// One step, which passes over a whole call.
    Over,
    /// A step out of the innermost call.
    Out,
}

/// What comes between a core's instructions when nothing is amiss.
pub(super) const INTERLUDES: KindSet = KindSet::of(&[
    Kind::Spill,
    Kind::Fill,
    Kind::Console,
    Kind::Exception,
    Kind::Interrupt,
    Kind::Overflow,
    Kind::Underflow,
    Kind::Timer,
    Kind::Sleep,
    Kind::Idma,
    Kind::Edit,
]);

/// A search among the calls and loops of one core.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub core: CoreId,
    pub depth: u32,
    /// Whether an event of another core, or of none, ends the search.
    pub(crate) stops_at_others: bool,
}

impl Level {
    /// The nearest event beyond `from` that lies in at most so many calls and loops.
    pub fn nearest(
        self,
        timeline: &Timeline,
        from: EventIndex,
        direction: Direction,
    ) -> Result<Option<EventRef>> {
        let range = timeline.beyond(from, direction);
        for summary in direction.order(timeline.summaries_in(range)) {
            let has_others = summary.has_host_events || summary.cores != 1 << self.core.index();
            let may_hold = (summary.has_core(self.core) && summary.shallowest <= self.depth)
                || (self.stops_at_others && has_others);
            if !may_hold {
                continue;
            }
            let chunk = timeline.chunk(summary.events.start)?;
            let ends_it =
                |&(index, event): &(EventIndex, &Event)| match event.core() == Some(self.core) {
                    true => chunk.depth(index) <= self.depth,
                    false => self.stops_at_others,
                };
            if let Some((index, _)) = direction.nearest(chunk.within(range).filter(ends_it)) {
                return timeline.event(index).map(Some);
            }
        }
        Ok(None)
    }
}

/// The next event at `depth` or further out, past interrupts and all else that only comes between.
fn next_at_depth(
    timeline: &Timeline,
    mut from: EventIndex,
    core: CoreId,
    depth: u32,
) -> Result<Option<EventIndex>> {
    let level = Level {
        core,
        depth,
        stops_at_others: false,
    };
    while let Some(event) = level.nearest(timeline, from, Direction::Forward)? {
        let is_passing = INTERLUDES.with(Kind::Wake).contains(event.kind())
            || (event.kind() == Kind::Fault
                && crate::timeline::Gravity::of(timeline, event.index, &event).is_none());
        if !is_passing {
            return Ok(Some(event.index));
        }
        from = event.index;
    }
    Ok(None)
}

/// The innermost call that `core` is in before event `index`, with the depth outside it.
fn enclosing_call(
    timeline: &Timeline,
    index: EventIndex,
    core: CoreId,
) -> Result<Option<(u32, Scope)>> {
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
) -> Result<Option<EventIndex>> {
    let before = timeline.state_before(index)?;
    let depth = timeline.state_after(index)?.core(core).depth();
    let ended = before
        .core(core)
        .scopes
        .iter()
        .take_while(|&(outside, _)| outside >= depth);
    Ok(ended
        .filter(|(_, scope)| scope.is_call())
        .last()
        .map(|(_, call)| call.event))
}

fn instruction_beyond(
    timeline: &Timeline,
    from: EventIndex,
    core: CoreId,
    direction: Direction,
) -> Result<Option<EventRef>> {
    find(
        timeline,
        &Query::instructions_of(core),
        timeline.beyond(from, direction),
        direction,
    )
}

fn back_over(
    timeline: &Timeline,
    mut from: EventIndex,
    core: CoreId,
) -> Result<Option<EventIndex>> {
    while let Some(previous) = instruction_beyond(timeline, from, core, Direction::Backward)? {
        let resumes = previous
            .step()
            .is_some_and(|step| step.has_effect(EffectKind::Resume));
        match call_ended_by(timeline, previous.index, core)? {
            Some(entry) if resumes => from = entry,
            call => return Ok(call.or(Some(previous.index))),
        }
    }
    Ok(None)
}

/// Where a stride from event `from` lands on `core`. A finding, a failure or a stop inside a call
/// ends it early.
pub fn step(
    timeline: &Timeline,
    from: EventIndex,
    core: CoreId,
    stride: Stride,
    direction: Direction,
) -> Result<Option<EventIndex>> {
    match (stride, direction) {
        (Stride::Instruction, _) => {
            Ok(instruction_beyond(timeline, from, core, direction)?.map(|event| event.index))
        }
        (Stride::Over, Direction::Backward) => back_over(timeline, from, core),
        (Stride::Over, Direction::Forward) => {
            let current = timeline.event(from)?;
            let opens = current.core() == Some(core)
                && (current.kind() == Kind::Call || matches!(*current, Event::Vector(_)));
            let depth = if opens {
                current.depth()
            } else {
                timeline.state_after(from)?.core(core).depth()
            };
            next_at_depth(timeline, from, core, depth)
        }
        (Stride::Out, _) => match enclosing_call(timeline, from, core)? {
            Some((_, call)) if direction == Direction::Backward => Ok(Some(call.event)),
            Some((outside, _)) => next_at_depth(timeline, from, core, outside),
            None => Ok(None),
        },
    }
}

/// The handler that an entry into the vector comes to: an interrupt's is called, and an exception's
/// is jumped to through a register.
pub fn handler_of(timeline: &Timeline, entry: &EventRef) -> Result<Option<Addr>> {
    const LONGEST_DISPATCH: usize = 64;
    let core = entry.core().unwrap_or_default();
    let mut from = entry.index;
    for _ in 0..LONGEST_DISPATCH {
        let Some(event) = instruction_beyond(timeline, from, core, Direction::Forward)? else {
            break;
        };
        from = event.index;
        let leaves = |step: &&Step| {
            step.code().is_indirect_jump() || (step.is_call() && step.next != step.end())
        };
        if let Some(step) = event.step().filter(leaves) {
            return Ok(Some(step.next));
        }
    }
    Ok(None)
}
