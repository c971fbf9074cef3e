//! One core's registers, MPU and call stack: the fold of its events.

use super::event::{Body, Effect, EffectKind, Event, Fault, Step, Stop};
use super::{EventIndex, Physical, Register, Scope, ScopeKind, Scopes, Window};
use crate::address::{Addr, CoreId};
use crate::isa::mpu::{self, Mpu};
use crate::isa::{AddressRegister, Code, Special};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Stalled,
    Running,
    Stopped(Stop),
    Faulted(Fault),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoreState {
    /// The next instruction.
    pub pc: Addr,
    pub instructions: u64,
    pub activity: Activity,
    pub(crate) address_registers: [u32; Physical::COUNT],
    /// By number.
    pub(crate) special_registers: [u32; 256],
    pub(crate) mpu_entries: [mpu::Entry; mpu::ENTRIES],
    /// The callers whose frames are still in registers.
    pub resident_callers: u8,
    pub spilled_callers: u64,
    /// The address that `l32ex` armed.
    pub monitor: Option<Addr>,
    pub scopes: Scopes,
}

impl CoreState {
    pub fn at_reset(core: CoreId) -> Self {
        let mut state = Self {
            pc: Addr(0),
            instructions: 0,
            activity: Activity::Stalled,
            address_registers: [0; Physical::COUNT],
            special_registers: [0; 256],
            mpu_entries: Default::default(),
            resident_callers: 0,
            spilled_callers: 0,
            monitor: None,

            scopes: Scopes::default(),
        };
        *state.special_mut(Special::Prid) = core.index() as u32;
        *state.special_mut(Special::Mpucfg) = mpu::ENTRIES as u32;
        *state.special_mut(Special::Configid0) = 0xC401_9686;
        *state.special_mut(Special::Configid1) = 0x2908_E4E3;
        state
    }

    #[inline]
    pub fn window(&self) -> Window {
        Window::of(self.special(Special::Wb))
    }

    #[inline]
    pub fn physical(&self, register: Physical) -> u32 {
        self.address_registers[register.index()]
    }

    /// Of the current window.
    #[inline]
    pub fn a(&self, register: impl Into<AddressRegister>) -> u32 {
        self.physical(self.window().physical(register.into()))
    }

    #[inline]
    pub fn special(&self, special: Special) -> u32 {
        self.special_registers[special as usize]
    }

    #[inline]
    fn special_mut(&mut self, special: Special) -> &mut u32 {
        &mut self.special_registers[special as usize]
    }

    pub fn get(&self, register: Register) -> u32 {
        match register {
            Register::Address(physical) => self.physical(physical),
            Register::Special(special) => self.special(special),
            Register::MpuEntry(entry) => self.mpu_entries[entry.index()].attributes.0,
        }
    }

    pub fn mpu(&self) -> Mpu<'_> {
        Mpu {
            entries: &self.mpu_entries,
            enabled: self.special(Special::Mpuenb),
        }
    }

    /// How many calls and loops it is inside.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.scopes.depth()
    }

    #[inline]
    pub(crate) fn write(&mut self, register: Register, value: Option<u32>) {
        match (register, value) {
            (Register::Address(physical), Some(value)) => {
                self.address_registers[physical.index()] = value
            }
            (Register::Special(special), Some(value)) => *self.special_mut(special) = value,
            _ => {}
        }
    }

    pub(super) fn apply(&mut self, event: &Event) {
        event.register_writes(|register, value| self.write(register, value));
        match event {
            Event::Start { pc, .. } => (self.pc, self.activity) = (*pc, Activity::Running),
            Event::Wake(_) => self.activity = Activity::Running,
            Event::Stop(stop) => self.activity = Activity::Stopped(*stop),
            Event::Fault(fault) => self.activity = Activity::Faulted(**fault),
            Event::Spill(_) => {
                self.resident_callers = self.resident_callers.saturating_sub(1);
                self.spilled_callers = self.spilled_callers.wrapping_add(1);
            }
            Event::Fill(_) => {
                self.resident_callers = self.resident_callers.wrapping_add(1);
                self.spilled_callers = self.spilled_callers.saturating_sub(1);
            }
            _ => {}
        }
    }

    #[inline(always)]
    pub(super) fn apply_step(&mut self, index: EventIndex, step: &Step) {
        self.pc = step.next;
        self.instructions = self.instructions.wrapping_add(1);
        *self.special_mut(Special::Ccount) = self.special(Special::Ccount).wrapping_add(1);
        match step.body {
            Body::Short { effect, word }
                if effect.shape.kind() <= EffectKind::Load
                    && !step.looped
                    && !Code::Scalar(word).is_indirect_jump() =>
            {
                // Whether an instruction sets a register is hard to predict, so this does not
                // branch.
                let register = step.window.physical(effect.shape.number().into());
                let held = &mut self.address_registers[register.index()];
                let is_set = effect.shape.kind() >= EffectKind::Set;
                *held = std::hint::select_unpredictable(is_set, effect.value, *held);
                self.scopes.follow(index, step);
            }
            _ => self.apply_rarer_step(index, step),
        }
    }

    #[inline(never)]
    fn apply_rarer_step(&mut self, index: EventIndex, step: &Step) {
        let mut is_call = false;
        let mut is_return = false;
        for effect in step.effects() {
            step.registers_written_by(effect, |register, value| self.write(register, value));
            match effect {
                Effect::Call { .. } => is_call = true,
                Effect::Return => is_return = true,
                Effect::WindowReturn { .. } => {
                    (is_return, self.resident_callers) =
                        (true, self.resident_callers.saturating_sub(1))
                }
                Effect::Entry { .. } => {
                    self.resident_callers = self.resident_callers.wrapping_add(1)
                }
                Effect::Special {
                    special: Special::Wb,
                    ..
                } if self.window() != step.window => {
                    self.resident_callers = 0;
                    self.spilled_callers = 0;
                }
                Effect::Mpu {
                    attributes,
                    address,
                } => self.write_mpu(attributes, address),
                Effect::Arm { address } => self.monitor = Some(address),
                Effect::Disarm => self.monitor = None,
                _ => {}
            }
        }
        if step.looped {
            *self.special_mut(Special::Lcount) = self.special(Special::Lcount).wrapping_sub(1);
        }
        let stack_pointer = Addr(self.a(AddressRegister::STACK_POINTER));
        if is_call {
            self.scopes.call(Scope::opened_by(
                ScopeKind::Call,
                index,
                step,
                stack_pointer,
            ));
        } else if is_return
            || (step.code().is_indirect_jump() && self.scopes.is_return(step.next, stack_pointer))
        {
            self.scopes.return_to(step.next, stack_pointer);
        } else {
            self.scopes.follow(index, step);
        }
    }

    fn write_mpu(&mut self, attributes: mpu::Attributes, address: u32) {
        let number = attributes.entry();
        let Some(entry) = self.mpu_entries.get_mut(number) else {
            return;
        };
        *entry = mpu::Entry {
            start: Addr(address & !0xFFF),
            attributes: attributes.stored(),
        };
        let enabled = self.special_mut(Special::Mpuenb);
        *enabled = *enabled & !(1 << number) | (address & 1) << number;
    }
}
