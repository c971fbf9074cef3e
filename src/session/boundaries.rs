//! Which instructions lead to the beginning of a source line, and in which frame that line is.
//!
//! A line that starts with an inlined call begins at the same instruction as the callee's first line. A step
//! stops there in the caller's frame, and a step into the call then only changes the frame.

use super::stepping::Stride;
use crate::address::{Addr, CoreId};
use crate::model::event::{EffectKind, Event, Kind, KindSet, Step};
use crate::model::{EventIndex, Footprint, Summary};
use crate::program::dwarf::BlockId;
use crate::program::{Activation, frame_of_line};
use crate::symbols::Symbols;
use crate::timeline::{Direction, Gravity, Probe, Timeline};

const ENDINGS: KindSet = KindSet::of(&[Kind::Stop, Kind::Fault]);

/// Matches where a line may begin next, and where the core comes to an end.
pub struct Boundaries {
    pub core: CoreId,
    pub has_lines: bool,
}

impl Probe for Boundaries {
    fn matches(&self, timeline: &Timeline, index: EventIndex, event: &Event) -> bool {
        let may_begin_a_line = |step: &Step| {
            let symbols = timeline.symbols_at(index);
            step.is_return()
                || begins_a_statement(step, &symbols)
                || symbols
                    .program()
                    .begins_inlined_call(symbols.spot(step.next))
        };
        event.core() == Some(self.core)
            && match event {
                Event::Step(step) => self.has_lines && may_begin_a_line(step),
                Event::Fault(_) => {
                    event.is_failure() || Gravity::of(timeline, index, event).is_some()
                }
                _ => event.is_failure() || event.kind() == Kind::Stop,
            }
    }

    fn may_match(&self, summary: &Summary, _: Option<&Footprint>) -> bool {
        let may_begin_a_line = self.has_lines && summary.kinds.intersects(KindSet::INSTRUCTIONS);
        summary.has_core(self.core)
            && (may_begin_a_line || summary.kinds.intersects(ENDINGS) || summary.failures > 0)
    }
}

/// Where the function that runs after `step` was last. After a return, that is in its call.
fn last_address(step: &Step) -> Addr {
    if step.is_return() {
        step.next - 1
    } else {
        step.pc
    }
}

/// No line begins within a prologue, and one always does at its end. Elsewhere this is `None`.
fn ends_prologue(step: &Step, symbols: &Symbols) -> Option<bool> {
    let prologue = symbols.program().prologue_around(symbols.spot(step.next))?;
    (prologue.contains(step.next) || prologue.contains(step.pc))
        .then(|| !prologue.contains(step.next))
}

/// Whether a statement starts after `step`, on another line than the last one.
fn begins_a_statement(step: &Step, symbols: &Symbols) -> bool {
    let statement_at = |address| symbols.program().statement_at(symbols.spot(address));
    let Some((line, true)) =
        statement_at(step.next).filter(|_| !step.has_effect(EffectKind::Resume))
    else {
        return false;
    };
    ends_prologue(step, symbols).unwrap_or_else(|| {
        step.is_call() || statement_at(last_address(step)).is_none_or(|(last, _)| last != line)
    })
}

/// An instruction, with the frames of its function on both sides of it. The innermost come first.
pub struct Boundary<'a> {
    step: &'a Step,
    symbols: &'a Symbols,
    before: Vec<Activation<'a>>,
    after: Vec<Activation<'a>>,
}

impl<'a> Boundary<'a> {
    pub fn new(step: &'a Step, symbols: &'a Symbols) -> Self {
        let [before, after] = [last_address(step), step.next]
            .map(|address| symbols.program().activations(symbols.spot(address)));
        Self {
            step,
            symbols,
            before,
            after,
        }
    }

    /// Where `frame` stood before the instruction, if it was on the same line then.
    fn on_same_line(&self, frame: usize) -> Option<usize> {
        let own = self.after.get(frame)?;
        self.before
            .iter()
            .position(|earlier| (earlier.block(), earlier.line) == (own.block(), own.line))
    }

    /// The caller's frame, if a line of it begins with the inlined call in frame `callee`.
    fn line_begun_by(&self, callee: usize) -> Option<usize> {
        let caller = callee + 1;
        self.after.get(caller)?.line?;
        ends_prologue(self.step, self.symbols)
            .unwrap_or_else(|| {
                self.after[callee].is_at_entry() && self.on_same_line(caller).is_none()
            })
            .then_some(caller)
    }

    /// GCC may put an inlined call's last statement just past that call's code, where no frame has its line.
    fn is_callees_statement(&self) -> bool {
        let Some(Activation {
            line: Some(line), ..
        }) = self.after.first()
        else {
            return false;
        };
        let frame = self
            .before
            .iter()
            .position(|own| own.block() == self.after[0].block());
        frame.is_some_and(|frame| frame_of_line(line, &self.before) < frame)
    }

    /// The frame of the outermost inlined call that passes `test`.
    fn outermost(&self, test: impl Fn(&Activation) -> bool) -> Option<usize> {
        self.after
            .iter()
            .rposition(|own| own.is_inlined() && test(own))
    }

    /// The frame in which a stride stops here, if it does. It has `started` within those inlined calls.
    pub fn stop_for(
        &self,
        stride: Stride,
        direction: Direction,
        started: &[BlockId],
    ) -> Option<usize> {
        let is_new = |own: &Activation| !started.contains(&own.block());
        let new = self.outermost(is_new);
        let begins = begins_a_statement(self.step, self.symbols) && !self.is_callees_statement();
        let by_call = || self.line_begun_by(self.outermost(|own| own.is_at_entry())?);
        match (stride, direction, new) {
            (Stride::Instruction, Direction::Forward, _) => by_call().or(begins.then_some(0)),
            (Stride::Instruction, Direction::Backward, _) => {
                (begins || by_call().is_some()).then_some(0)
            }
            (Stride::Over, _, Some(callee)) => self.line_begun_by(callee),
            (Stride::Over, _, None) => {
                // A line goes on after an inlined call that the stride has passed over.
                let callee = self.on_same_line(0).and_then(|frame| frame.checked_sub(1));
                (begins && !callee.is_some_and(|callee| is_new(&self.before[callee]))).then_some(0)
            }
            (Stride::Out, ..) => {
                match self.outermost(|own| started.first() == Some(&own.block())) {
                    Some(left) => (direction == Direction::Backward
                        && self.after[left].is_at_entry())
                    .then_some(left + 1),
                    None => {
                        (begins || by_call().is_some()).then(|| new.map_or(0, |callee| callee + 1))
                    }
                }
            }
        }
    }
}
