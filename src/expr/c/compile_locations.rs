//! Compiles where DWARF says that a local is, or how it is worked out.

use super::ValueError;
use super::compiled::CompiledNode;
use super::compiled_place::CompiledPlace;
use super::context::Context;
use super::locate::{MOST_OPERATIONS, register_numbered};
use super::scalar::{Operator, Representation};
use crate::address::Addr;
use crate::isa::AddressRegister;
use crate::program::FileId;
use crate::program::dwarf::DwarfExpression;
use gimli::{Operation, Reader, UnitOffset};

/// Each choice in a formula can double the work of compiling it.
const MOST_CHOICES: u32 = 5;

/// What the operations of a formula have come to so far.
#[derive(Clone, Default)]
struct Progress {
    /// Where the next operation starts, and how many choices have been made on the way there.
    offset: usize,
    choices: u32,
    stack: Vec<CompiledNode>,
    /// The place that the operations since the last piece have named, unless that is the address on the stack.
    named: Option<CompiledPlace>,
    pieces: Vec<(CompiledPlace, u32)>,
}

/// Applies an operation of DWARF that needs only the words on its `stack`. It is `None` for any other.
fn calculate(operation: &Operation<impl Reader>, stack: &mut Vec<CompiledNode>) -> Option<()> {
    use Operation::*;
    const UNSIGNED: Representation = Representation::ADDRESS;
    const SIGNED: Representation = Representation::SIGNED_WORD;
    let word = |number: u64| CompiledNode::of_address(number as u32);
    let (symbol, held_as, right) = match *operation {
        PlusConstant { value } => ("+", UNSIGNED, word(value)),
        Abs => {
            let number = stack.pop()?;
            let is_negative = number.copy()?.on_addresses(">", word(i32::MAX as u64));
            stack.push(number);
            ("*", UNSIGNED, is_negative.choice(word(u64::MAX), word(1)))
        }
        Neg => ("*", UNSIGNED, word(u64::MAX)),
        Not => ("^", UNSIGNED, word(u64::MAX)),
        Plus => ("+", UNSIGNED, stack.pop()?),
        Minus => ("-", UNSIGNED, stack.pop()?),
        Mul => ("*", UNSIGNED, stack.pop()?),
        Div => ("/", SIGNED, stack.pop()?),
        Mod => ("%", UNSIGNED, stack.pop()?),
        And => ("&", UNSIGNED, stack.pop()?),
        Or => ("|", UNSIGNED, stack.pop()?),
        Xor => ("^", UNSIGNED, stack.pop()?),
        Shl => ("<<", UNSIGNED, stack.pop()?),
        Shr => (">>", UNSIGNED, stack.pop()?),
        Shra => (">>", SIGNED, stack.pop()?),
        Eq => ("==", SIGNED, stack.pop()?),
        Ne => ("!=", SIGNED, stack.pop()?),
        Lt => ("<", SIGNED, stack.pop()?),
        Le => ("<=", SIGNED, stack.pop()?),
        Gt => (">", SIGNED, stack.pop()?),
        Ge => (">=", SIGNED, stack.pop()?),
        _ => return None,
    };
    let left = stack.pop()?;
    let operator = Operator::new(symbol, [held_as; 2]);
    stack.push(match symbol {
        "+" => left.on_addresses(symbol, right),
        // DWARF gives a result for a shift by 32 bits or more, and C does not.
        "<<" | ">>" => {
            let is_short = right.copy()?.on_addresses("<", word(32));
            is_short.choice(
                left.binary(operator, right, UNSIGNED),
                CompiledNode::TOO_HARD,
            )
        }
        _ => left.binary(operator, right, UNSIGNED),
    });
    Some(())
}

impl<'a> Context<'a> {
    /// The place that a DWARF expression of `file` gives, unless it has a loop. That of a virtual base starts with the
    /// address of its `object`.
    pub(super) fn try_location(
        &self,
        file: Option<FileId>,
        location: &DwarfExpression,
        object: Option<CompiledNode>,
        may_be_unset: bool,
    ) -> Option<CompiledPlace> {
        let start = Progress {
            stack: Vec::from_iter(object),
            ..Progress::default()
        };
        self.try_rest(file, location, start, may_be_unset)
    }

    fn try_rest(
        &self,
        file: Option<FileId>,
        location: &DwarfExpression,
        mut progress: Progress,
        may_be_unset: bool,
    ) -> Option<CompiledPlace> {
        use Operation::*;
        let word = |number: u64| CompiledNode::of_address(number as u32);
        let register = |number| {
            Some(CompiledNode::register(
                self.named_at(self.machine().ok()?.frame.pc, number)?,
            ))
        };
        let relocated = |address: u64| {
            Some(word(
                self.device_address(file, Addr(address as u32))
                    .ok()?
                    .0
                    .into(),
            ))
        };
        let last_place = |named: &mut Option<CompiledPlace>, stack: &mut Vec<CompiledNode>| {
            named
                .take()
                .or_else(|| stack.pop().map(CompiledPlace::Memory))
        };
        let mut allowed = 0..MOST_OPERATIONS;
        while progress.offset < location.bytes.len() {
            let operation = allowed
                .next()
                .and(location.take_operation(&mut progress.offset))?;
            let Progress {
                offset,
                choices,
                stack,
                named,
                pieces,
            } = &mut progress;
            match operation {
                Skip { target } => *offset += usize::try_from(target).ok()?,
                Bra { target } if *choices < MOST_CHOICES => {
                    let test = stack.pop()?;
                    *choices += 1;
                    let taken = Progress {
                        offset: *offset + usize::try_from(target).ok()?,
                        ..progress.clone()
                    };
                    let [one, other] = [taken, progress]
                        .map(|own| self.try_rest(file, location, own, may_be_unset));
                    return one?.or_else(test, other?);
                }
                UnsignedConstant { value } => stack.push(word(value)),
                SignedConstant { value } => stack.push(word(value as u64)),
                Address { address } => stack.push(relocated(address)?),
                AddressIndex { index } => stack.push(relocated(location.address_at(index)?)?),
                RegisterOffset {
                    register: number,
                    offset,
                    base_type: UnitOffset(0),
                } => stack.push(register(number)?.on_addresses("+", word(offset as u64))),
                FrameOffset { offset } => match self.frame_base_in(file?) {
                    Err(ValueError::Unavailable(_)) => return Some(CompiledPlace::ABSENT),
                    base => {
                        stack.push(self.try_in_frame(base.ok()? + offset as u32, may_be_unset)?)
                    }
                },
                EntryValue { expression } => {
                    let inner = DwarfExpression {
                        bytes: expression.to_vec(),
                        ..location.clone()
                    };
                    let function = self
                        .symbols
                        .function_at(self.machine().ok()?.frame.pc)?
                        .region();
                    match inner.only_operation()? {
                        Register { register } => stack.push(CompiledNode::at_call(
                            function,
                            self.named_at(function.base, register)?,
                        )),
                        RegisterOffset {
                            base_type: UnitOffset(1..),
                            ..
                        } => return Some(CompiledPlace::ABSENT),
                        _ => return None,
                    }
                }
                Deref {
                    size: size @ 1..=4,
                    space: false,
                    base_type: UnitOffset(0),
                } => {
                    let address = stack.pop()?;
                    stack.push(address.load(size.into(), 0, Representation::ADDRESS))
                }
                Pick { index } => stack.push(stack.iter().nth_back(index.into())?.copy()?),
                Swap => stack.last_chunk_mut::<2>()?.reverse(),
                Drop => _ = stack.pop()?,
                Register { register: number } if register_numbered(number, false).is_some() => {
                    *named = Some(CompiledPlace::word(register(number)?))
                }
                Register { .. } | ImplicitPointer { .. } => *named = Some(CompiledPlace::ABSENT),
                StackValue => *named = Some(CompiledPlace::word(stack.pop()?)),
                ImplicitValue { data } => *named = Some(CompiledPlace::constant(data.slice())),
                Piece {
                    size_in_bits,
                    bit_offset: None,
                } if size_in_bits % 8 == 0 => {
                    let place = last_place(named, stack).unwrap_or(CompiledPlace::ABSENT);
                    pieces.push((place, u32::try_from(size_in_bits / 8).ok()?))
                }
                // The evaluator reads neither a caller's parameters nor values that have types.
                ParameterRef { .. }
                | Convert { .. }
                | Reinterpret { .. }
                | TypedLiteral { .. }
                | RegisterOffset { .. } => {
                    return Some(CompiledPlace::ABSENT);
                }
                other => calculate(&other, stack)?,
            }
        }
        match progress.pieces.is_empty() {
            true => last_place(&mut progress.named, &mut progress.stack),
            false => CompiledPlace::joined(progress.pieces),
        }
    }

    /// The register that DWARF means before the instruction at `pc`. Before an `entry`, none holds the new stack pointer.
    fn named_at(&self, pc: Addr, number: gimli::Register) -> Option<AddressRegister> {
        let is_entering = self.frame_entered_at(pc).ok()?.is_some();
        register_numbered(number, is_entering).filter(|_| !(is_entering && number.0 == 1))
    }

    /// An `address` that moves with the frame. It `may_be_unset` unless it lies above that, where the caller has written.
    pub(super) fn try_in_frame(&self, address: Addr, may_be_unset: bool) -> Option<CompiledNode> {
        let top = self.machine().ok()?.frame.call?.stack_pointer;
        Some(CompiledNode::in_frame(
            address - top,
            may_be_unset && address < top,
        ))
    }
}
