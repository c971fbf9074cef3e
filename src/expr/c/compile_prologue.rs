//! Compiles an argument during its function's prologue, where DWARF gives only the place that it will be stored in.
//!
//! The evaluator looks ahead at what is stored there. This follows each word of that back through the same events, to
//! where it is now.

use super::compiled::CompiledNode;
use super::compiled_place::CompiledPlace;
use super::context::{Context, FrameState, Storage};
use crate::address::Addr;
use crate::isa::Code;
use crate::model::{EventIndex, Register, Span};
use crate::program::Found;
use crate::program::dwarf::Variable;

/// A larger argument is left to the evaluator.
const LARGEST_ARGUMENT: u32 = 64;

impl Context<'_> {
    /// An argument of `size` bytes, in a prologue that goes on to `end`.
    pub(super) fn try_argument(
        &self,
        local: Found,
        variable: &Variable,
        size: u32,
        end: Addr,
    ) -> Option<CompiledPlace> {
        let &FrameState { timeline, core, .. } = self.machine().ok()?;
        let (place, body) = self
            .after_prologue(end, |later| {
                Ok((
                    later.storage_of(local.file, local.entities, variable)?,
                    later.machine()?.next,
                ))
            })
            .ok()?;
        // An edit could change a register on the way.
        let (Storage::Memory(place), [], ..=LARGEST_ARGUMENT) =
            (place, &timeline.recipe().options.edits[..], size)
        else {
            return None;
        };
        let word = |offset: u32| {
            let bytes = timeline
                .locate(core, place + offset)
                .span((size - offset).min(4));
            Some((self.try_source_of(bytes, body, end)?, bytes.region.size))
        };
        CompiledPlace::joined((0..size).step_by(4).map(word).collect::<Option<_>>()?)
    }

    /// Where the value is now that `bytes` hold before event `body`, whose instruction is at `end`.
    fn try_source_of(&self, bytes: Span, body: EventIndex, end: Addr) -> Option<CompiledPlace> {
        let machine @ &FrameState {
            timeline,
            core,
            next,
            frame,
            ..
        } = self.machine().ok()?;
        let (mut source, mut pc) = (None, end);
        for index in next.until(body).iter().rev() {
            let event = timeline.event(index).ok()?;
            let Some(step) = event.step().filter(|step| step.core == core) else {
                continue;
            };
            // Only straight code does the same each time.
            let is_straight = matches!(step.code(), Code::Scalar(_)) && step.end() == pc;
            let operation = step.operations().pop().filter(|_| is_straight)?.operation;
            let (mut stored, mut is_source_set) = (None, false);
            event.writes(|write| stored = write.span().intersection(bytes));
            step.register_writes(|written, _| {
                is_source_set |= source.is_some_and(|own| written == Register::Address(own))
            });
            let operand = |position| step.window.physical(operation.meaning().register(position));
            match stored.filter(|_| source.is_none()) {
                Some(_)
                    if step.effects().next().and_then(|own| step.bytes_of(own)) == Some(bytes) =>
                {
                    source = Some(operand(0))
                }
                None if is_source_set && operation.is_move() => source = Some(operand(1)),
                None if !is_source_set => {}
                _ => return None,
            }
            pc = step.pc;
        }
        match source {
            _ if pc != frame.pc => None,
            Some(source) => {
                let register = machine.registers().window().name_of(source)?;
                Some(CompiledPlace::word(CompiledNode::register(register)))
            }
            None => self
                .try_in_frame(bytes.region.base, false)
                .map(CompiledPlace::Memory),
        }
    }
}
