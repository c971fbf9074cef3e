//! Compiles the way to a register, a variable or a member, as that is at one instruction.

use super::arithmetic::target_of;
use super::compiled::{CompiledNode, FrameShape, Unanswered};
use super::context::{Context, Storage, Value};
use super::scalar::Representation;
use super::syntax::{Name, Node};
use crate::address::Addr;
use crate::isa::AddressRegister;
use crate::model::{Register, RegisterName};
use crate::program::dwarf::{DwarfExpression, Type, TypeForm, Variable};
use crate::program::{Found, NameMeaning};
use gimli::{Operation, UnitOffset};

/// The frame pointer is a7 with register windows, and a15 without.
const FRAME_POINTERS: [u8; 2] = [7, 15];

fn is_reference(of_type: Type) -> bool {
    matches!(of_type.form(), TypeForm::Reference(_))
}

/// The address of what a variable or a member stands for, if that is `declared` so and lies at `address`.
fn behind_reference(address: CompiledNode, declared: Type) -> CompiledNode {
    match is_reference(declared) {
        true => address.load(declared.size(), 0, Representation::ADDRESS),
        false => address,
    }
}

impl<'a> Context<'a> {
    /// What `name` stands for without a run, which is the same at every moment.
    fn timeless(&self, name: &Name) -> Option<Value<'a>> {
        let context = Context::in_scope(self.symbols, self.activation().cloned());
        context.name(name).ok()
    }

    fn local_named(&self, word: &str) -> Option<Found<'a>> {
        self.activation()?.local(word, |_| true)
    }

    /// Compiles a name whose `value` is not in memory.
    pub(super) fn try_held(&self, name: &Name, value: &Value) -> Option<CompiledNode> {
        let window = self.machine().ok()?.registers().window();
        let held_as = Representation::of(value.of_type, None);
        let local = self.local_named(&name.word);
        let is_local = local.is_some();
        match (value.register(), name.register.filter(|_| !is_local)) {
            (Some((held, _)), Some(RegisterName::Physical(_) | RegisterName::Special(_))) => {
                Some(CompiledNode::fixed(held, held_as))
            }
            (Some((held @ Register::Address(_), 0)), _) if value.size() <= 4 => {
                let named = AddressRegister::all().find(|&own| window.register(own) == held)?;
                Some(CompiledNode::register(named, held_as))
            }
            _ if !is_local && RegisterName::is_pc(&name.word) => self.try_constant(value),
            _ if let Some(NameMeaning::Variable(variable)) = local.map(|own| own.meaning)
                && let Some(location) = variable.locator.at(self.debug_address())
                && value.size() <= 4
                && let Some(word) = self.try_formula(location) =>
            {
                Some(word.read_as(held_as))
            }
            _ => {
                let constant = self.timeless(name).filter(|own| !own.is_in_memory())?;
                self.try_constant(&constant)
            }
        }
    }

    /// The address of a member of the `record` at `start`, unless it lies in a virtual base.
    pub(super) fn try_member(
        &self,
        record: Type<'a>,
        start: CompiledNode,
        name: &str,
    ) -> Option<CompiledNode> {
        let context = Context::in_scope(self.symbols, self.activation().cloned());
        let within = |start| {
            context
                .member_as_declared(&Value::at(record, Addr(start)), name)
                .ok()?
        };
        let (member, moved) = (within(0)?, within(1)?);
        let address = match (&member.storage, moved.storage) {
            // A static member does not move with its record.
            (&Storage::Memory(one), Storage::Memory(other)) if one == other => {
                CompiledNode::of_address(one.0)
            }
            (Storage::Memory(offset), _) => {
                start.on_addresses("+", CompiledNode::of_address(offset.0))
            }
            _ => return None,
        };
        Some(behind_reference(address, member.of_type))
    }

    pub(super) fn try_address_of_name(&self, name: &Name) -> Option<CompiledNode> {
        let storage = self.name(name).ok()?.storage;
        if let (Storage::Memory(now), Some(Storage::Memory(always))) =
            (&storage, self.timeless(name).map(|own| own.storage))
        {
            return (*now == always).then(|| CompiledNode::of_address(always.0));
        }
        let Some(local) = self.local_named(&name.word) else {
            let this = Node::Name(Name::new("this".into()));
            let class = target_of(self.node(&this).ok()?.of_type)?;
            return self.try_member(class, self.try_number(&this)?, &name.word);
        };
        let NameMeaning::Variable(variable) = local.meaning else {
            return None;
        };
        let value = self.variable(local.file, local.entities, variable).ok()?;
        let declared = local.entities.type_of(variable);
        match value.storage {
            Storage::Held { .. } if is_reference(declared) => self.try_held(name, &value),
            storage => Some(behind_reference(
                self.try_address_of_local(variable, declared, storage)?,
                declared,
            )),
        }
    }

    fn try_address_of_local(
        &self,
        variable: &Variable,
        declared: Type,
        storage: Storage,
    ) -> Option<CompiledNode> {
        let has_fixed_size = matches!(declared.with_lengths(&|_| Ok::<_, ()>(0)), Ok(None));
        let location = variable.locator.at(self.debug_address());
        // In the prologue, an argument is looked for in the events to come.
        let is_in_frame = variable.locator.frame_offset().is_some() && !variable.is_argument;
        match (location, storage) {
            (_, Storage::Absent(_)) if location.is_none() || is_in_frame => {
                Some(CompiledNode::unanswered(Unanswered::NoValue))
            }
            _ if !has_fixed_size => None,
            (Some(location), Storage::Memory(address)) => match location.only_operation() {
                Some(Operation::FrameOffset { .. }) => {
                    self.try_in_frame(address, variable.locator.frame_offset().is_some())
                }
                _ => self.try_formula(location),
            },
            _ => None,
        }
    }

    /// The word that a DWARF expression works out, if that is simple arithmetic on registers.
    fn try_formula(&self, formula: &DwarfExpression) -> Option<CompiledNode> {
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

    /// The register that DWARF means before the instruction at `pc`. Before an `entry`, that is in the caller's window.
    fn named_at(
        &self,
        pc: Addr,
        gimli::Register(number): gimli::Register,
    ) -> Option<AddressRegister> {
        let shift = match self.frame_entered_at(pc).ok()? {
            Some(_) if number == 1 => return None,
            Some(_) => 8,
            None => 0,
        };
        AddressRegister::all().nth(usize::from(number) + shift)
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
    fn try_in_frame(&self, address: Addr, may_be_unset: bool) -> Option<CompiledNode> {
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
}
