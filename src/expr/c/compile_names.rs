//! Compiles the way to a register, a variable or a member, as that is at one instruction.

use super::arithmetic::target_of;
use super::compiled::CompiledNode;
use super::compiled_place::CompiledPlace;
use super::context::{Context, Storage, Value};
use super::scalar::Representation;
use super::syntax::{Name, Node};
use crate::address::Addr;
use crate::model::{Register, RegisterName};
use crate::program::dwarf::{Locator, Type, TypeForm, TypeMember, Variable};
use crate::program::{Found, NameMeaning};

/// The place of what a variable or a member stands for, if that is `declared` so and lies at `place`.
fn behind_reference(place: CompiledPlace, declared: Type) -> CompiledPlace {
    match declared.form() {
        TypeForm::Reference(_) => {
            CompiledPlace::Memory(place.read(declared.size(), 0, Representation::ADDRESS))
        }
        _ => place,
    }
}

impl<'a> Context<'a> {
    /// The same names without a run. What they stand for there is the same at every moment.
    pub(super) fn timeless(&self) -> Self {
        Context::in_scope(self.symbols, self.activation().cloned())
    }

    pub(super) fn try_name(&self, name: &Name) -> Option<CompiledPlace> {
        let value = self.name(name).ok()?;
        match (
            &value.storage,
            self.timeless().name(name).map(|own| own.storage),
        ) {
            (&Storage::Memory(now), Ok(Storage::Memory(always))) => {
                return (now == always)
                    .then(|| CompiledPlace::Memory(CompiledNode::of_address(always.0)));
            }
            (_, Ok(Storage::Held { bytes, .. })) => {
                return Some(CompiledPlace::constant(&Option::<Vec<u8>>::from_iter(
                    bytes,
                )?));
            }
            _ => {}
        }
        match self
            .activation()
            .and_then(|own| own.local(&name.word, |_| true))
        {
            Some(local) => {
                let NameMeaning::Variable(variable) = local.meaning else {
                    return None;
                };
                let declared = local.entities.type_of(variable);
                let place = match self
                    .try_lengths(local, variable)?
                    .iter()
                    .any(CompiledNode::has_no_value)
                {
                    true => CompiledPlace::ABSENT,
                    false => self.try_storage(local, variable, true)?,
                };
                Some(behind_reference(place, declared))
            }
            None if let Storage::Held { .. } = value.storage => {
                self.try_register(name, &value).map(CompiledPlace::word)
            }
            None => {
                let this = Node::Name(Name::new("this".into()));
                let class = target_of(self.node(&this).ok()?.of_type)?;
                self.try_member(
                    class,
                    CompiledPlace::Memory(self.try_number(&this)?),
                    &name.word,
                )
            }
        }
    }

    fn try_register(&self, name: &Name, value: &Value) -> Option<CompiledNode> {
        let window = self.machine().ok()?.registers().window();
        match (name.register, value.register()) {
            (Some(RegisterName::Physical(_) | RegisterName::Special(_)), Some((held, _))) => {
                Some(CompiledNode::fixed(held))
            }
            (_, Some((Register::Address(held), _))) => {
                Some(CompiledNode::register(window.name_of(held)?))
            }
            _ => self
                .try_constant(value)
                .filter(|_| RegisterName::is_pc(&name.word)),
        }
    }

    /// The place of a variable of the same file as `local`. A read of it `is_checked` for bytes that are not set yet.
    pub(super) fn try_storage(
        &self,
        local: Found,
        variable: &Variable,
        is_checked: bool,
    ) -> Option<CompiledPlace> {
        let is_in_frame = variable.locator.frame_offset().is_some();
        match (
            &variable.locator,
            self.prologue_end().filter(|_| is_in_frame),
        ) {
            (Locator::Constant(_) | Locator::Fixed(_), _) => None,
            (_, Some(end)) if variable.is_argument => self.try_argument(
                local,
                variable,
                local.entities.type_of(variable).size(),
                end,
            ),
            (locator, None) if let Some(location) = locator.at(self.debug_address()) => {
                self.try_location(Some(local.file), location, None, is_in_frame && is_checked)
            }
            _ => Some(CompiledPlace::ABSENT),
        }
    }

    /// The place of a member of the `record` at `start`.
    pub(super) fn try_member(
        &self,
        record: Type<'a>,
        start: CompiledPlace,
        name: &str,
    ) -> Option<CompiledPlace> {
        let member = self
            .timeless()
            .member_as_declared(&Value::at(record, Addr(0)), name)
            .ok()??;
        let place = match (&member.way[..], &member.value.storage) {
            ([], Storage::Memory(always)) => {
                CompiledPlace::Memory(CompiledNode::of_address(always.0))
            }
            ([], _) => return None,
            (way, _) => self.try_way(start, way)?,
        };
        Some(behind_reference(place, member.value.of_type))
    }

    /// The place that some bases and members lead to, one within the other, from the record at `start`.
    pub(super) fn try_way(
        &self,
        start: CompiledPlace,
        way: &[&TypeMember],
    ) -> Option<CompiledPlace> {
        way.iter()
            .try_fold(start, |place, step| match &step.virtual_base {
                Some(way) => self.try_location(None, way, Some(place.address()?), false),
                None => place.moved_by(CompiledNode::of_address(step.offset)),
            })
    }
}
