//! Compiles the way to a register, a variable or a member, as that is at one instruction.

use super::arithmetic::target_of;
use super::compiled::{CompiledNode, Unanswered};
use super::context::{Context, Storage, Value};
use super::scalar::Representation;
use super::syntax::{Name, Node};
use crate::address::Addr;
use crate::model::{Register, RegisterName};
use crate::program::dwarf::{Type, TypeForm, Variable};
use crate::program::{FileId, Found, NameMeaning};
use gimli::Operation;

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
    /// The same names without a run. What they stand for there is the same at every moment.
    fn timeless(&self) -> Self {
        Context::in_scope(self.symbols, self.activation().cloned())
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
            (Some((Register::Address(held), 0)), _) if value.size() <= 4 => {
                Some(CompiledNode::register(window.name_of(held)?, held_as))
            }
            _ if !is_local && RegisterName::is_pc(&name.word) => self.try_constant(value),
            _ if let Some(word) =
                local.and_then(|local| self.try_worked_out(local, value.size())) =>
            {
                Some(word.read_as(held_as))
            }
            _ => {
                let constant = self
                    .timeless()
                    .name(name)
                    .ok()
                    .filter(|own| !own.is_in_memory())?;
                self.try_constant(&constant)
            }
        }
    }

    /// A local of `size` bytes that has no place of its own at present.
    fn try_worked_out(&self, local: Found, size: u32) -> Option<CompiledNode> {
        match local.meaning {
            NameMeaning::Variable(_) if size > 4 => None,
            NameMeaning::Variable(variable) if variable.locator.frame_offset().is_some() => {
                self.try_argument(local, variable, size)
            }
            NameMeaning::Variable(variable) => {
                self.try_formula(local.file, variable.locator.at(self.debug_address())?)
            }
            _ => None,
        }
    }

    /// The address of a member of the `record` at `start`, unless it lies in a virtual base.
    pub(super) fn try_member(
        &self,
        record: Type<'a>,
        start: CompiledNode,
        name: &str,
    ) -> Option<CompiledNode> {
        let context = self.timeless();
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
        if let (Storage::Memory(now), Ok(Storage::Memory(always))) =
            (&storage, self.timeless().name(name).map(|own| own.storage))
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
                self.try_address_of_local(local.file, variable, declared, storage)?,
                declared,
            )),
        }
    }

    fn try_address_of_local(
        &self,
        file: FileId,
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
                _ => self.try_formula(file, location),
            },
            _ => None,
        }
    }
}
