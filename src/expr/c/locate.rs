//! Where a variable is kept at some moment, by its DWARF expression.

use super::context::{Context, FrameState, Storage, Value};
use super::{Absence, ValueError};
use crate::address::{Addr, CoreId, Region};
use crate::isa::{AddressRegister, Instruction, Op, word_of};
use crate::model::event::Event;
use crate::model::{Cell, CoreState, EventIndex, Footprint, Register, Scope, Summary};
use crate::program::FileId;
use crate::program::dwarf::{BlockKind, Count, DwarfExpression, Entities, Locator, Type, Variable};
use crate::timeline::{Probe, Timeline, first_match_in};
use gimli::{EvaluationResult as Needs, Location};

pub(super) const GONE: ValueError = ValueError::Unavailable(Absence::OptimisedOut);
const UNREAD: ValueError = ValueError::Unavailable(Absence::Unread);
const NOT_SET: ValueError = ValueError::Unavailable(Absence::NotSet);
/// The most events, other cores' included, that a function may take to get through its prologue.
const LONGEST_PROLOGUE: u64 = 1 << 16;
pub(super) const MOST_OPERATIONS: u32 = 1000;
/// The most bytes of a local that is checked for unset bytes, or that is put together from pieces.
const LARGEST_LOCAL: u32 = 1 << 20;

/// A core's address registers, as the function at its pc names them.
#[derive(Clone, Copy)]
struct Registers<'s> {
    core: &'s CoreState,
    /// The size of the frame, if the next instruction is `entry`. Until that has run, the arguments
    /// lie in a10 and up.
    entering: Option<u32>,
}

/// The register that DWARF's `number` means. While a function `is_entering`, that is in its caller's window.
pub(super) fn register_numbered(
    gimli::Register(number): gimli::Register,
    is_entering: bool,
) -> Option<AddressRegister> {
    AddressRegister::all().nth(usize::from(number) + if is_entering { 8 } else { 0 })
}

impl Registers<'_> {
    fn place(self, number: gimli::Register) -> Result<Register, ValueError> {
        let named = register_numbered(number, self.entering.is_some()).ok_or(GONE)?;
        Ok(self.core.window().register(named))
    }

    fn get(self, number: gimli::Register) -> Result<u32, ValueError> {
        match self.entering {
            Some(size) if number.0 == 1 => Ok(self
                .core
                .a(AddressRegister::STACK_POINTER)
                .wrapping_sub(size)),
            _ => Ok(self.core.get(self.place(number)?)),
        }
    }
}

/// What an expression is evaluated with.
#[derive(Clone, Copy)]
struct Setting<'s> {
    file: Option<FileId>,
    registers: Option<Registers<'s>>,
    /// The object's address, which the expression for a virtual base starts with.
    object: Option<Addr>,
    depth: u8,
}

impl<'a> Context<'a> {
    /// The size of the frame that the instruction at `pc` makes, if that is an `entry`.
    pub(super) fn frame_entered_at(&self, pc: Addr) -> Result<Option<u32>, ValueError> {
        let FrameState {
            timeline,
            core: id,
            next,
            ..
        } = *self.machine()?;
        let word = word_of(&Cell::values(&timeline.read_as(
            next,
            id,
            Region::new(pc, 3),
        )?));
        let is_entry = Instruction::decode(word).is_some_and(|first| first.op == Op::Entry);
        Ok(is_entry.then_some(8 * (word >> 12)))
    }

    fn registers<'s>(&self, core: &'s CoreState, pc: Addr) -> Result<Registers<'s>, ValueError> {
        Ok(Registers {
            core,
            entering: self.frame_entered_at(pc)?,
        })
    }

    /// The address at which variables are looked up. For a caller that is the end of its call,
    /// where DWARF's location lists leave out what the call destroys.
    pub(super) fn debug_address(&self) -> Addr {
        let rest_of_call = self
            .machine
            .as_ref()
            .and_then(|machine| machine.frame.waits_in)
            .map_or(0, |call| call.length.saturating_sub(1));
        self.activation()
            .map_or(Addr(0), |own| own.address + rest_of_call.into())
    }

    /// The variable itself, even if it is a reference.
    pub(super) fn variable(
        &self,
        file: FileId,
        entities: &'a Entities,
        variable: &Variable,
    ) -> Result<Value<'a>, ValueError> {
        let declared = entities.type_of(variable);
        let storage = self.storage_of(file, entities, variable);
        let of_type = match declared.with_lengths(&|count| self.length_of(file, entities, count)) {
            Ok(of_type) => of_type.unwrap_or(declared),
            Err(error) => return Value::or_absent(declared, Err(error)),
        };
        let value = Value::or_absent(of_type, storage)?;
        if let Storage::Memory(address) = value.storage {
            self.note_local(Region::new(address, of_type.size()), variable)?;
        }
        Ok(value)
    }

    fn setting(&self, file: FileId) -> Result<Setting<'_>, ValueError> {
        let machine = self.machine()?;
        let registers = Some(self.registers(machine.registers(), machine.frame.pc)?);
        Ok(Setting {
            file: Some(file),
            registers,
            object: None,
            depth: 0,
        })
    }

    pub(super) fn device_address(
        &self,
        file: Option<FileId>,
        address: Addr,
    ) -> Result<Addr, ValueError> {
        let spot = self
            .symbols
            .program()
            .spot_of_debug_address(file.ok_or(UNREAD)?, address);
        Ok(spot.ok_or(GONE)?.address)
    }

    pub(super) fn storage_of(
        &self,
        file: FileId,
        entities: &Entities,
        variable: &Variable,
    ) -> Result<Storage, ValueError> {
        match &variable.locator {
            Locator::Discarded => Err(ValueError::Unavailable(Absence::Discarded)),
            Locator::Constant(bytes) => Ok(held(bytes, None)),
            &Locator::Fixed(address) => self
                .device_address(Some(file), address)
                .map(Storage::Memory),
            locator => match self.machine().map(|_| {
                self.prologue_end()
                    .filter(|_| locator.frame_offset().is_some())
            })? {
                // DWARF gives only the place to which the prologue will store it, so this looks ahead to see what that is.
                Some(end) if variable.is_argument => self.after_prologue(end, |later| {
                    let stored =
                        Value::new(Type::CHAR, later.storage_of(file, entities, variable)?);
                    let size = entities.type_of(variable).size().min(LARGEST_LOCAL);
                    Ok(Storage::Held {
                        bytes: later.bytes_of(&stored, size).collect(),
                        register: None,
                    })
                }),
                Some(_) => Err(NOT_SET),
                None => self.storage(
                    locator.at(self.debug_address()).ok_or(GONE)?,
                    self.setting(file)?,
                ),
            },
        }
    }

    /// Where the frame's prologue ends, if it is still in that.
    pub(super) fn prologue_end(&self) -> Option<Addr> {
        let pc = self.machine.as_ref()?.frame.pc;
        let prologue = self
            .symbols
            .program()
            .prologue_around(self.symbols.spot(pc))?;
        prologue.contains(pc).then(|| prologue.base + prologue.size)
    }

    /// Shows `look` this frame as it will be when it has come to the `end` of its prologue.
    pub(super) fn after_prologue<T>(
        &self,
        end: Addr,
        look: impl FnOnce(&Context) -> Result<T, ValueError>,
    ) -> Result<T, ValueError> {
        let FrameState {
            timeline,
            core,
            next,
            frame,
            ..
        } = *self.machine()?;
        let body = Execution(core, end);
        let at = first_match_in(timeline, &body, next.until(next + LONGEST_PROLOGUE))?
            .ok_or(NOT_SET)?
            - 1;
        let timeline = timeline.latest();
        let frames = timeline.source_frames(&timeline.state_after(at)?, core, self.symbols, 16)?;
        let later = frames
            .into_iter()
            .find(|later| later.call == frame.call && later.pc == end && !later.is_inlined);
        look(&Context::new(
            &timeline,
            self.symbols,
            at,
            core,
            later.ok_or(NOT_SET)?,
        )?)
    }

    fn bytes_of<'s>(
        &'s self,
        start: &'s Value,
        count: u32,
    ) -> impl Iterator<Item = Option<u8>> + 's {
        (0..count).map(|offset| {
            self.raw(&start.part(Type::CHAR, offset, None))
                .ok()
                .map(|byte| byte as u8)
        })
    }

    fn length_of(
        &self,
        file: FileId,
        entities: &'a Entities,
        count: &Count,
    ) -> Result<u32, ValueError> {
        let (bound, added) = match *count {
            Count::Known(count) => return Ok(count),
            Count::Computed(ref expression, added) => {
                (self.word(expression, self.setting(file)?)?, added)
            }
            Count::InVariable(id, added) => {
                let storage =
                    self.storage_of(file, entities, entities.variable_at(id).ok_or(UNREAD)?)?;
                (
                    self.raw(&Value::new(Type::UNSIGNED, storage))? as u32,
                    added,
                )
            }
        };
        Ok(bound.wrapping_add(added))
    }

    /// Where a virtual base of the object at `object` lies.
    pub(super) fn base_of(
        &self,
        object: Addr,
        way: &DwarfExpression,
    ) -> Result<Storage, ValueError> {
        self.storage(
            way,
            Setting {
                file: None,
                registers: None,
                object: Some(object),
                depth: 0,
            },
        )
    }

    /// Notes which bytes of a local this call has written. The others hold what an earlier call
    /// left.
    fn note_local(&self, region: Region, variable: &Variable) -> Result<(), ValueError> {
        const LARGEST_FRAME: u32 = 1 << 24;
        let Some(
            machine @ FrameState {
                timeline, frame, ..
            },
        ) = &self.machine
        else {
            return Ok(());
        };
        if let Some(call) = frame.call
            && region.size <= LARGEST_LOCAL
            && (1..LARGEST_FRAME).contains(&(call.stack_pointer - region.base))
            && variable.locator.frame_offset().is_some()
            && self
                .locals
                .borrow()
                .iter()
                .all(|(start, known)| (*start, known.len()) != (region.base, region.size as usize))
        {
            let is_written = timeline.written_during(
                call.event.until(machine.next),
                timeline.locate(machine.core, region.base).span(region.size),
            )?;
            self.locals.borrow_mut().push((region.base, is_written));
        }
        Ok(())
    }

    fn word(&self, expression: &DwarfExpression, setting: Setting) -> Result<u32, ValueError> {
        Ok(
            match self.storage(
                expression,
                Setting {
                    depth: setting.depth + 1,
                    ..setting
                },
            )? {
                Storage::Memory(address) => address.0,
                other => self.raw(&Value::new(Type::UNSIGNED, other))? as u32,
            },
        )
    }

    /// The address from which the locals of a function in `file` count.
    pub(super) fn frame_base_in(&self, file: FileId) -> Result<Addr, ValueError> {
        self.frame_base(self.setting(file)?).map(Addr)
    }

    fn frame_base(&self, setting: Setting) -> Result<u32, ValueError> {
        let own = self.activation().ok_or(GONE)?;
        let BlockKind::Function { frame_base } = &own.entities[own.function].kind else {
            return Err(GONE);
        };
        let base = self.word(frame_base.at(self.debug_address()).ok_or(GONE)?, setting)?;
        // Before the frame is set up, and once it is taken down, a frame pointer is the caller's.
        let is_register = matches!(
            frame_base.only_operation(),
            Some(gimli::Operation::Register { .. })
        );
        match self.machine()?.frame.call {
            Some(call) if is_register && base >= call.stack_pointer.0 => Err(GONE),
            _ => Ok(base),
        }
    }

    /// The call that has entered the function. There is none after a tail call, since the call on the stack is then
    /// another function's.
    fn own_call(&self) -> Result<Scope, ValueError> {
        let frame = self.machine()?.frame.physical();
        let frame = frame.filter(|own| own.function(self.symbols) == own.call.to);
        Ok(frame.ok_or(GONE)?.call)
    }

    /// Evaluates `expression` as it was on entry to the function.
    fn on_entry(&self, expression: &DwarfExpression, setting: Setting) -> Result<u32, ValueError> {
        let (FrameState { timeline, core, .. }, call) = (self.machine()?, self.own_call()?);
        let state = timeline.state_after(call.event)?;
        self.word(
            expression,
            Setting {
                registers: Some(self.registers(state.core(*core), call.to)?),
                ..setting
            },
        )
    }

    fn storage(
        &self,
        expression: &DwarfExpression,
        setting: Setting,
    ) -> Result<Storage, ValueError> {
        let registers = || setting.registers.ok_or(GONE);
        let generic = |word: u32| gimli::Value::Generic(word.into());
        let mut evaluation = expression.for_gimli().evaluation(expression.encoding);
        evaluation.set_max_iterations(MOST_OPERATIONS);
        if let Some(object) = setting.object {
            evaluation.set_initial_value(object.0.into());
        }
        let mut needs = evaluation.evaluate();
        loop {
            needs = match needs.map_err(|_| GONE)? {
                _ if setting.depth > 2 => return Err(GONE),
                Needs::Complete => break,
                Needs::RequiresRegister {
                    register,
                    base_type: gimli::UnitOffset(0),
                } => evaluation.resume_with_register(generic(registers()?.get(register)?)),
                Needs::RequiresMemory {
                    address,
                    size,
                    base_type: gimli::UnitOffset(0),
                    ..
                } => {
                    let word =
                        Type::built_in("", size.into(), crate::program::dwarf::Number::Unsigned);
                    evaluation.resume_with_memory(gimli::Value::Generic(
                        self.raw(&Value::at(word, Addr(address as u32)))?,
                    ))
                }
                Needs::RequiresFrameBase => {
                    evaluation.resume_with_frame_base(self.frame_base(setting)?.into())
                }
                Needs::RequiresCallFrameCfa => evaluation.resume_with_call_frame_cfa(
                    self.machine()?
                        .frame
                        .call
                        .ok_or(GONE)?
                        .stack_pointer
                        .0
                        .into(),
                ),
                Needs::RequiresRelocatedAddress(address) => evaluation
                    .resume_with_relocated_address(
                        self.device_address(setting.file, Addr(address as u32))?
                            .0
                            .into(),
                    ),
                Needs::RequiresIndexedAddress { index, relocate } => {
                    let address = Addr(expression.address_at(index).ok_or(UNREAD)? as u32);
                    let address = if relocate {
                        self.device_address(setting.file, address)?
                    } else {
                        address
                    };
                    evaluation.resume_with_indexed_address(address.0.into())
                }
                Needs::RequiresEntryValue(gimli::Expression(bytes)) => evaluation
                    .resume_with_entry_value(generic(self.on_entry(
                        &DwarfExpression {
                            bytes: bytes.to_vec(),
                            ..expression.clone()
                        },
                        setting,
                    )?)),
                Needs::RequiresParameterRef(_) => return Err(GONE),
                _ => return Err(UNREAD),
            };
        }
        let storage_of = |location: &Location<_>| {
            Ok::<_, ValueError>(match *location {
                Location::Address { address } => Storage::Memory(Addr(address as u32)),
                Location::Register { register } => held(
                    &registers()?.get(register)?.to_le_bytes(),
                    Some(registers()?.place(register)?),
                ),
                Location::Value { value } => held(
                    &value
                        .to_u64(u32::MAX.into())
                        .map_err(|_| UNREAD)?
                        .to_le_bytes()[..4],
                    None,
                ),
                Location::Bytes { value } => held(gimli::EndianSlice::slice(&value), None),
                Location::Empty | Location::ImplicitPointer { .. } => {
                    Storage::Absent(Absence::OptimisedOut)
                }
            })
        };
        let mut bytes = Vec::new();
        for piece in evaluation.as_result() {
            let Some(bits) = piece.size_in_bits else {
                return storage_of(&piece.location);
            };
            if bits % 8 != 0
                || piece.bit_offset.is_some()
                || bytes.len() as u64 + bits / 8 > LARGEST_LOCAL.into()
            {
                return Err(UNREAD);
            }
            let part = Value::new(
                Type::CHAR,
                storage_of(&piece.location).unwrap_or(Storage::Absent(Absence::OptimisedOut)),
            );
            bytes.extend(self.bytes_of(&part, bits as u32 / 8));
        }
        Ok(Storage::Held {
            bytes: bytes.into(),
            register: None,
        })
    }
}

pub(super) fn held(bytes: &[u8], register: Option<Register>) -> Storage {
    Storage::Held {
        bytes: bytes.iter().copied().map(Some).collect(),
        register: register.map(|register| (register, 0)),
    }
}

/// Matches a core's instruction at one address.
struct Execution(CoreId, Addr);

impl Probe for Execution {
    fn matches(&self, _: &Timeline, _: EventIndex, event: &Event) -> bool {
        event
            .step()
            .is_some_and(|step| (step.core, step.pc) == (self.0, self.1))
    }

    fn may_match(&self, summary: &Summary, _: Option<&Footprint>) -> bool {
        summary.has_core(self.0)
    }
}
