//! Compiles where DWARF says that a local is, or how it is worked out.

use super::compiled::{CompiledNode, FrameShape};
use super::context::{Context, FrameState, Storage};
use super::locate::register_numbered;
use super::scalar::Representation;
use crate::address::Addr;
use crate::isa::{AddressRegister, Code};
use crate::model::Register;
use crate::program::dwarf::{DwarfExpression, Variable};
use crate::program::{FileId, Found};
use gimli::{Operation, UnitOffset};

/// The frame pointer is a7 with register windows, and a15 without.
const FRAME_POINTERS: [u8; 2] = [7, 15];

impl<'a> Context<'a> {
    /// The word that a DWARF expression works out, if that is simple arithmetic on registers.
    pub(super) fn try_formula(
        &self,
        file: FileId,
        formula: &DwarfExpression,
    ) -> Option<CompiledNode> {
        let word = |number: u64| CompiledNode::of_address(number as u32);
        let mut stack = Vec::new();
        for operation in formula.operations() {
            let (symbol, right) = match operation {
                Operation::StackValue => continue,
                Operation::UnsignedConstant { value } => (None, word(value)),
                Operation::SignedConstant { value } => (None, word(value as u64)),
                Operation::RegisterOffset {
                    register,
                    offset,
                    base_type: UnitOffset(0),
                } => {
                    let register = self.named_at(self.machine().ok()?.frame.pc, register)?;
                    stack.push(CompiledNode::register(register, Representation::ADDRESS));
                    (Some("+"), word(offset as u64))
                }
                Operation::FrameOffset { offset } => (
                    None,
                    self.try_in_frame(self.frame_base_in(file).ok()? + offset as u32, false)?,
                ),
                Operation::EntryValue { expression } => {
                    let inner = DwarfExpression {
                        bytes: expression.to_vec(),
                        ..formula.clone()
                    };
                    (None, self.try_entry_value(&inner)?)
                }
                Operation::PlusConstant { value } => (Some("+"), word(value)),
                Operation::Plus => (Some("+"), stack.pop()?),
                Operation::Minus => (Some("-"), stack.pop()?),
                Operation::Mul => (Some("*"), stack.pop()?),
                Operation::And => (Some("&"), stack.pop()?),
                _ => return None,
            };
            let result = match symbol {
                Some(symbol) => stack.pop()?.on_addresses(symbol, right),
                None => right,
            };
            stack.push(result);
        }
        stack.pop()
    }

    /// The register that DWARF means before the instruction at `pc`. Before an `entry`, none holds the new stack pointer.
    fn named_at(&self, pc: Addr, number: gimli::Register) -> Option<AddressRegister> {
        let is_entering = self.frame_entered_at(pc).ok()?.is_some();
        register_numbered(number, is_entering).filter(|_| !(is_entering && number.0 == 1))
    }

    fn try_entry_value(&self, location: &DwarfExpression) -> Option<CompiledNode> {
        let Operation::Register { register } = location.only_operation()? else {
            return None;
        };
        let call = self.own_call().ok()?;
        let top = self.try_in_frame(call.stack_pointer, false)?;
        Some(top.register_at_call(call.to, self.named_at(call.to, register)?))
    }

    /// A local lies at a fixed distance from a1, unless `alloca` has moved that. A function that can do so has a frame
    /// pointer, which lies within its frame.
    pub(super) fn try_in_frame(&self, address: Addr, may_be_unset: bool) -> Option<CompiledNode> {
        let machine = self.machine().ok()?;
        let core = machine.registers();
        let stack = Addr(core.a(AddressRegister::STACK_POINTER));
        let size = machine.frame.call?.stack_pointer - stack;
        let pointers = FRAME_POINTERS
            .map(AddressRegister::from)
            .map(|pointer| (pointer, Addr(core.a(pointer)) - stack))
            .into_iter()
            .filter(|&(_, above)| above < size);
        Some(CompiledNode::in_frame(
            address - stack,
            FrameShape {
                // An argument above the frame was written by the caller.
                size: (may_be_unset && address < stack + size).then_some(size),
                pointers: pointers.collect(),
            },
        ))
    }

    /// An argument of `size` bytes during the prologue. The evaluator looks ahead at what is stored in its place, and
    /// this follows that back through the same events to where it is now.
    pub(super) fn try_argument(
        &self,
        local: Found,
        variable: &Variable,
        size: u32,
    ) -> Option<CompiledNode> {
        let &FrameState {
            timeline,
            core,
            next,
            frame,
            ..
        } = self.machine().ok()?;
        let end = self.prologue_end()?;
        let (place, body) = self
            .after_prologue(end, |later| {
                Ok((
                    later.storage_of(local.file, local.entities, variable)?,
                    later.machine()?.next,
                ))
            })
            .ok()?;
        // An edit could change a register on the way.
        let (Storage::Memory(place), []) = (place, &timeline.recipe().options.edits[..]) else {
            return None;
        };
        let (bytes, mut source, mut pc) = (timeline.locate(core, place).span(size), None, end);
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
        let window = self.machine().ok()?.registers().window();
        match source {
            _ if pc != frame.pc => None,
            Some(source) => Some(CompiledNode::register(
                window.name_of(source)?,
                Representation::ADDRESS,
            )),
            None => Some(
                self.try_in_frame(place, false)?
                    .load(size, 0, Representation::ADDRESS),
            ),
        }
    }
}
