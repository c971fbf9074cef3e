//! What an operation with several effects works through: the whole bus, or only plain pages.

use super::datapath::Datapath;
use crate::address::{Addr, CoreId};
use crate::engine::core::{Pending, Trap};
use crate::isa::mpu::Access;
use crate::isa::{AddressRegister, Special};
use crate::model::CoreState;
use crate::model::event::{Effect, Event, SlotId};

/// A core during a scalar instruction, whose effects are collected until it completes.
pub trait Port {
    fn state(&self) -> &CoreState;

    fn effects(&mut self) -> &mut Pending;

    /// Adds the effect of loading a word into `register`.
    fn load_word(&mut self, register: AddressRegister, address: Addr) -> Result<(), Trap>;

    fn store_word(&mut self, address: Addr, value: u32) -> Result<(), Trap>;

    /// Makes the event that `build` gives happen once the instruction has completed.
    fn emit_afterwards(&mut self, build: impl FnOnce(CoreId) -> Event) -> Result<(), Trap>;

    #[inline(always)]
    fn special(&self, special: Special) -> u32 {
        self.state().special(special)
    }

    #[inline(always)]
    fn in_vector(&self, offset: u32) -> Addr {
        Addr(self.special(Special::Vecbase)) + offset
    }

    #[inline(always)]
    fn add(&mut self, effect: Effect) {
        self.effects().push(effect.flat(SlotId(0)));
    }

    #[inline(always)]
    fn set_special(&mut self, special: Special, value: u32) {
        self.add(Effect::Implicit { special, value });
    }
}

/// The port of the runner. Whatever it cannot do is a trap, after which the bus starts afresh.
pub struct PlainPort<'p, 'a>(pub &'p mut Datapath<'a>, pub &'p mut Pending);

impl Port for PlainPort<'_, '_> {
    #[inline(always)]
    fn state(&self) -> &CoreState {
        self.0.core
    }

    #[inline(always)]
    fn effects(&mut self) -> &mut Pending {
        self.1
    }

    #[inline(always)]
    fn load_word(&mut self, register: AddressRegister, address: Addr) -> Result<(), Trap> {
        let page = self
            .0
            .plain_page(Access::Load, address, 4)
            .ok_or(Trap::NotModelled)?;
        let value = self
            .0
            .memory
            .load_word(page.id, address, 4)
            .ok_or(Trap::NotModelled)?;
        self.add(Effect::Load {
            register,
            width: 4,
            sharing: page.sharing,
            address,
            value,
        });
        Ok(())
    }

    #[inline(always)]
    fn store_word(&mut self, address: Addr, value: u32) -> Result<(), Trap> {
        let sharing = self
            .0
            .plain_page(Access::Store, address, 4)
            .ok_or(Trap::NotModelled)?
            .sharing;
        self.0.note_store(address, 4);
        self.add(Effect::Store {
            width: 4,
            sharing,
            address,
            value,
        });
        Ok(())
    }

    fn emit_afterwards(&mut self, _: impl FnOnce(CoreId) -> Event) -> Result<(), Trap> {
        Err(Trap::NotModelled)
    }
}
