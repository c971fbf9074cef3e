//! One core's registers, MPU and call stack: the fold of its events.

use super::EditEffect;
use super::Externals;
use super::Lanes;
use super::event::{
    Body, Effect, EffectKind, Event, Fault, Handling, Polled, Step, Stop, VectorEntry,
};
use super::{EventIndex, Physical, Register, Scope, ScopeKind, Scopes, Window};
use crate::address::{Addr, CoreId};
use crate::isa::VectorRegister;
use crate::isa::mpu::{self, Mpu};
use crate::isa::{AddressRegister, Code, Special};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Stalled,
    Running,
    Stopped(Stop),
    Faulted(Fault),
    /// With the stop that it comes to unless something wakes it.
    Asleep(Stop),
}

/// A fault that no handler has returned from yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenFault {
    pub event: EventIndex,
    pub fault: Fault,
    /// How many entries into the vector were open before it.
    pub(crate) outer_entries: u32,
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
    pub externals: Externals,
    /// The entries into the vector that have not gone back.
    pub(crate) open_entries: u32,
    /// The first such.
    pub open_fault: Option<OpenFault>,
    /// While it polls.
    pub polled: Vec<Polled>,
    /// The words of the vector registers, as far as any has been written.
    pub(crate) vectors: Vec<u32>,
}

fn position_of(Lanes { register, word }: Lanes) -> usize {
    usize::from(register.number()) * usize::from(VectorRegister::WORDS)
        + usize::from(word.unwrap_or(0))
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
            externals: Externals::default(),
            open_entries: 0,
            open_fault: None,
            polled: Vec::new(),
            vectors: Vec::new(),
        };
        *state.special_mut(Special::Prid) = core.index() as u32;
        *state.special_mut(Special::Mpucfg) = mpu::ENTRIES as u32;
        *state.special_mut(Special::Configid0) = 0xC401_9686;
        *state.special_mut(Special::Configid1) = 0x2908_E4E3;
        state
    }

    #[inline]
    pub fn window(&self) -> Window {
        Window::in_state(self.special(Special::Wb), self.special(Special::Ms))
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
            Register::External(external) => self.externals.get(external),
            Register::Vector(lanes) => self.vectors.get(position_of(lanes)).copied().unwrap_or(0),
        }
    }

    /// Its next instruction, or the one that it has stopped at.
    pub fn resting_pc(&self) -> Addr {
        match self.activity {
            Activity::Stopped(stop) | Activity::Asleep(stop) => stop.pc,
            _ => self.pc,
        }
    }

    pub fn vector(&self, register: VectorRegister) -> [u32; VectorRegister::WORDS as usize] {
        std::array::from_fn(|word| self.get(Lanes::word(register, word as u8)))
    }

    /// Up to the highest that has been written.
    pub fn vectors_in_use(&self) -> impl Iterator<Item = VectorRegister> + use<> {
        VectorRegister::all().take(self.vectors.len().div_ceil(VectorRegister::WORDS.into()))
    }

    /// Of a0 to a15 and `LCOUNT`.
    #[inline]
    pub(crate) fn visible_hash(&self) -> u32 {
        const WEIGHTS: [u32; 8] = [
            3,
            1021,
            8191,
            65_521,
            131_071,
            524_287,
            6_700_417,
            2_147_483_647,
        ];
        let panes = self.address_registers.as_chunks::<8>().0;
        let pane = usize::from(self.window().pane());
        let [low, high] = [&panes[pane], &panes[(pane + 1) % 8]];
        let weighted = |number: usize| {
            low[number]
                .wrapping_add(high[number].rotate_left(13))
                .wrapping_mul(WEIGHTS[number])
        };
        (0..8)
            .map(weighted)
            .fold(self.special(Special::Lcount), u32::wrapping_add)
    }

    /// All that an instruction can read on the core, in some fixed order.
    pub(crate) fn all_registers_but(&self, left_out: Special) -> Vec<u32> {
        let specials = Special::ALL
            .iter()
            .filter(|&&special| special != left_out)
            .map(|&special| self.special(special));
        let mpu = self
            .mpu_entries
            .iter()
            .flat_map(|entry| [entry.start.0, entry.attributes.0]);
        let externals = self.externals.iter().map(|(_, value)| value);
        let others = specials
            .chain(mpu)
            .chain(externals)
            .chain(self.monitor.map(|address| address.0));
        self.address_registers
            .into_iter()
            .chain(others)
            .chain(self.vectors.iter().copied())
            .collect()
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
            (Register::External(external), Some(value)) => self.externals.set(external, value),
            (Register::Vector(lanes), Some(value)) => {
                let position = position_of(lanes);
                self.vectors.resize(self.vectors.len().max(position + 1), 0);
                self.vectors[position] = value;
            }
            _ => {}
        }
    }

    pub(super) fn apply(&mut self, index: EventIndex, event: &Event) {
        event.register_writes(|register, value| self.write(register, value));
        match event {
            Event::Start { pc, .. } => (self.pc, self.activity) = (*pc, Activity::Running),
            Event::Wake(_) => {
                self.activity = Activity::Running;
                self.polled.clear();
            }
            Event::Sleep(sleep) => {
                self.activity = Activity::Asleep(sleep.stop);
                self.polled.clone_from(&sleep.polled);
            }
            Event::Vector(entry) => self.enter_vector(index, entry),
            Event::Edit(edited) => self.apply_edit(&edited.effect),
            Event::Fault(fault) if fault.handling != Handling::Stops => {
                self.open_fault.get_or_insert(OpenFault {
                    event: index,
                    fault: **fault,
                    outer_entries: self.open_entries,
                });
            }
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

    /// What stands in for an instruction counts as one, so that the step limit still holds.
    fn apply_edit(&mut self, effect: &EditEffect) {
        match *effect {
            EditEffect::Jump { to } => self.pc = to,
            EditEffect::Skip { to, .. } | EditEffect::Stub { to, .. } => {
                self.pc = to;
                self.instructions = self.instructions.wrapping_add(1);
                if matches!(effect, EditEffect::Stub { .. }) {
                    self.scopes
                        .return_to(to, Addr(self.a(AddressRegister::STACK_POINTER)));
                }
            }
            _ => {}
        }
    }

    fn enter_vector(&mut self, index: EventIndex, entry: &VectorEntry) {
        self.pc = entry.to;
        self.open_entries = self.open_entries.saturating_add(1);
        let frame = Window::of(self.special(Special::Wb));
        self.scopes.call(Scope {
            kind: ScopeKind::Vector(entry.cause),
            event: index,
            from: entry.from,
            length: 0,
            to: entry.to,
            stack_pointer: Addr(self.get(frame.register(AddressRegister::STACK_POINTER))),
        });
    }

    fn resume(&mut self) {
        self.open_entries = self.open_entries.saturating_sub(1);
        self.open_fault
            .take_if(|open| open.outer_entries >= self.open_entries);
        self.scopes.back_to_vector(true);
    }

    #[inline(always)]
    pub(crate) fn apply_step(&mut self, index: EventIndex, step: &Step) {
        self.pc = step.next;
        self.instructions = self.instructions.wrapping_add(1);
        *self.special_mut(Special::Ccount) = self.special(Special::Ccount).wrapping_add(1);
        match step.body {
            Body::Short { effect, word }
                if effect.shape.kind() <= EffectKind::Load
                    && !step.looped
                    && !(effect.shape.is(EffectKind::Nothing)
                        && Code::Scalar(word).is_indirect_jump()) =>
            {
                // Whether an instruction sets a register is hard to predict, so this does not
                // branch.
                let register = step.window.physical(effect.shape.number().into());
                let held = &mut self.address_registers[register.index()];
                let is_set = effect.shape.kind() >= EffectKind::Set;
                *held = std::hint::select_unpredictable(is_set, effect.value, *held);
                self.scopes.follow(index, step);
            }
            Body::Long(ref long) if !step.looped && long.is_plain() => {
                for flat in step
                    .flat_effects()
                    .iter()
                    .filter(|flat| !flat.shape.is(EffectKind::Store))
                {
                    self.address_registers
                        [step.window.physical(flat.shape.number().into()).index()] = flat.value;
                }
                self.scopes.follow(index, step);
            }
            // Only the copy needs an address, so the commoner steps stay in registers.
            Body::Short { .. } => self.apply_rarer_step(index, &step.clone()),
            Body::Long(_) => self.apply_rarer_step(index, step),
        }
    }

    #[inline(never)]
    fn apply_rarer_step(&mut self, index: EventIndex, step: &Step) {
        let pane = Window::of(self.special(Special::Wb)).pane();
        for effect in step.effects() {
            step.registers_written_by(effect, |register, value| self.write(register, value));
            match effect {
                Effect::Special {
                    special: Special::Wb,
                    ..
                } if self.window() != step.window => {
                    self.resident_callers = 0;
                    self.spilled_callers = 0;
                }
                Effect::Entry { .. }
                | Effect::WindowReturn { .. }
                | Effect::Implicit {
                    special: Special::Wb,
                    ..
                } => {
                    let turned = Window::of(self.special(Special::Wb))
                        .pane()
                        .wrapping_sub(pane);
                    // The low three bits, with their sign.
                    self.resident_callers = self
                        .resident_callers
                        .saturating_add_signed((turned << 5) as i8 >> 5);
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
        if step.has_effect(EffectKind::Resume) {
            self.resume();
        } else if step.has_effect(EffectKind::LeaveHandler) {
            self.scopes.back_to_vector(false);
        } else if step.is_call() {
            self.scopes.call(Scope::opened_by(
                ScopeKind::Call,
                index,
                step,
                stack_pointer,
            ));
        } else if step.is_return()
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
