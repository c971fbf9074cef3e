//! One core's registers, MPU and call stack, as its events have left them.

use super::event::{
    Body, Effect, EffectKind, Event, Fault, Handling, Polled, Step, Stop, VectorEntry,
};
use super::{
    EditEffect, EventIndex, Externals, Physical, Register, Scope, ScopeKind, Scopes, Window,
};
use crate::address::{Addr, CoreId};
use crate::isa::dispatch::DispatchState;
use crate::isa::mpu::{self, Mpu};
use crate::isa::{AddressRegister, Code, Field, LaneType, Special, WideRegister, word_of};
use crate::model::event::{EffectKinds, FlatEffect};
use crate::model::{Flow, WideFiles};

/// Whether a core is running and, if it is not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// The core has not started yet.
    Stalled,
    /// The core is executing instructions.
    Running,
    /// The core has stopped, at this instruction and for this reason.
    Stopped(Stop),
    /// The core has stopped at a fault, because there is no vector to handle it.
    Faulted(Fault),
    /// The core is waiting. It comes to this stop unless something wakes it.
    Asleep(Stop),
}

/// A fault that no handler has returned from yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenFault {
    /// The event at which the fault happened.
    pub event: EventIndex,
    /// What went wrong, and where.
    pub fault: Fault,
    /// How many entries into the vector were open before it.
    pub(crate) outer_entries: u32,
}

/// The state of one core between two events, apart from its memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoreState {
    /// The address of the next instruction.
    pub pc: Addr,
    /// How many instructions the core has completed.
    pub instructions: u64,
    /// Whether the core is running.
    pub activity: Activity,
    pub(crate) address_registers: [u32; Physical::COUNT],
    /// The special registers, indexed by their numbers.
    pub(crate) special_registers: [u32; 256],
    pub(crate) mpu_entries: [mpu::MpuEntry; mpu::ENTRIES],
    /// How many callers still have their frames in registers.
    pub resident_callers: u8,
    /// How many callers have had their frames spilled to the stack.
    pub spilled_callers: u64,
    /// The address that `l32ex` armed.
    pub(crate) monitor: Option<Addr>,
    /// The calls and loops that the core is in.
    pub scopes: Scopes,
    /// The core's external registers.
    pub externals: Externals,
    /// How many entries into the vector have not returned yet.
    pub(crate) open_entries: u32,
    /// The first fault that no handler has returned from yet, if there is one.
    pub open_fault: Option<OpenFault>,
    /// The words that the core is waiting on, while it sleeps in a polling loop.
    pub polled: Vec<Polled>,
    /// The vectors, the masks and the other registers that are wider than a word.
    pub wide: WideFiles,
}

impl CoreState {
    /// The effects that begin or end a call.
    pub(crate) const CHANGING_CALLS: EffectKinds = {
        use EffectKind::*;
        EffectKinds::of(&[
            Call,
            EnterHandler,
            LeaveHandler,
            Resume,
            Return,
            WindowReturn,
        ])
    };

    /// Whether a frame must be spilled before the next instruction.
    #[inline]
    pub(crate) fn is_register_file_full(&self) -> bool {
        self.has_windows() && self.callers() == Window::PANES - 1
    }

    /// Whether a full register file or a pending line could take the core into the vector now.
    #[inline]
    pub(crate) fn may_enter_vector(&self) -> bool {
        (self.is_register_file_full() || self.externals.has_ready_line())
            && self.dispatch_state() == Some(DispatchState::Normal)
    }

    /// The dispatch vector runs in the kernel ring, whatever `PS` says.
    #[inline]
    pub(crate) fn ring(&self) -> mpu::Ring {
        let is_user = Field::PS_RING.of(self.special(Special::Ps)) == 1
            && Field::MS_STATE.of(self.special(Special::Ms)) == 0;
        if is_user {
            mpu::Ring::User
        } else {
            mpu::Ring::Kernel
        }
    }

    pub(crate) fn at_reset(core: CoreId) -> Self {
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
            wide: WideFiles::default(),
        };
        *state.special_mut(Special::Prid) = core.index() as u32;
        *state.special_mut(Special::Mpucfg) = mpu::ENTRIES as u32;
        *state.special_mut(Special::Configid0) = 0xC401_9686;
        *state.special_mut(Special::Configid1) = 0x2908_E4E3;
        state
    }

    /// The register window that the next instruction sees.
    #[inline]
    pub fn window(&self) -> Window {
        Window::in_state(self.special(Special::Wb), self.special(Special::Ms))
    }

    /// The value of one of the 64 address registers, whatever the window.
    #[inline]
    pub fn physical(&self, register: Physical) -> u32 {
        self.address_registers[register.index()]
    }

    /// The value of one of a0 to a15 in the current window.
    #[inline]
    pub fn a(&self, register: impl Into<AddressRegister>) -> u32 {
        self.physical(self.window().physical(register.into()))
    }

    /// The value of a special register.
    #[inline]
    pub fn special(&self, special: Special) -> u32 {
        self.special_registers[special as usize]
    }

    #[inline]
    pub(crate) fn special_mut(&mut self, special: Special) -> &mut u32 {
        &mut self.special_registers[special as usize]
    }

    /// The value of any register. An MPU entry gives its attributes, and a whole wide register or
    /// a wider lane gives its first word.
    pub fn get(&self, register: Register) -> u32 {
        match register {
            Register::Address(physical) => self.physical(physical),
            Register::Special(special) => self.special(special),
            Register::MpuEntry(entry) => self.mpu_entries[entry.index()].attributes.0,
            Register::External(external) => self.externals.get(external),
            Register::Wide(register) => word_of(&self.wide.bytes(register)[..4]),
            Register::Lane(lane) => lane.read(self.wide.bytes(lane.register)) as u32,
        }
    }

    /// The address of the core's next instruction, or of the one that it has stopped at.
    pub(crate) fn resting_pc(&self) -> Addr {
        match self.activity {
            Activity::Stopped(stop) | Activity::Asleep(stop) => stop.pc,
            _ => self.pc,
        }
    }

    /// The words of a wide register.
    pub fn words(&self, register: WideRegister) -> Vec<u32> {
        self.wide.bytes(register).chunks(4).map(word_of).collect()
    }

    /// Every register that an instruction can read except `left_out`, in some fixed order.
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
            .chain(self.wide.in_use().flat_map(|register| self.words(register)))
            .collect()
    }

    /// Whether register windows are on.
    #[inline]
    pub(crate) fn has_windows(&self) -> bool {
        Field::WB_STATE.of(self.special(Special::Wb)) != 0
    }

    /// How many callers have their frames in registers, according to `WB`.
    #[inline]
    pub(crate) fn callers(&self) -> u8 {
        let base = self.special(Special::Wb);
        Field::WB_CURRENT
            .of(base)
            .wrapping_sub(Field::WB_OLDEST.of(base)) as u8
            % Window::PANES
    }

    #[inline]
    pub(crate) fn dispatch_state(&self) -> Option<DispatchState> {
        DispatchState::of(self.special(Special::Ms))
    }

    pub(crate) fn is_in_double_exception(&self) -> bool {
        Field::MS_DOUBLE.of(self.special(Special::Ms)) == 1
    }

    /// The MPU's entries, together with which of them are enabled.
    pub fn mpu(&self) -> Mpu<'_> {
        Mpu {
            entries: &self.mpu_entries,
            enabled: self.special(Special::Mpuenb),
        }
    }

    /// How many calls and loops the core is inside.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.scopes.depth()
    }

    #[inline(always)]
    pub(crate) fn write(&mut self, register: Register, value: Option<u32>) {
        match (register, value) {
            (Register::Address(physical), Some(value)) => {
                self.address_registers[physical.index()] = value
            }
            (Register::Special(special), Some(value)) => *self.special_mut(special) = value,
            (Register::External(external), Some(value)) => self.externals.set(external, value),
            (Register::Lane(lane), Some(value)) => {
                // A piece of a wider lane says nothing about the type of its register.
                let of_type = if matches!(lane.of_type, LaneType::U16 | LaneType::U32) {
                    self.wide.lane_type(lane.register)
                } else {
                    lane.of_type
                };
                lane.write(self.wide.write_as(lane.register, of_type), value.into())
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

    /// A skip or a stub counts as one instruction, so that the step limit still holds.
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

    /// Says whether the step may have begun or ended a call.
    #[inline(always)]
    pub(crate) fn apply_step(&mut self, event: EventIndex, step: &Step) -> bool {
        const PLAIN: EffectKinds = EffectKinds::of(&[
            EffectKind::Nothing,
            EffectKind::Set,
            EffectKind::Load,
            EffectKind::Store,
        ]);
        self.count(1);
        let Body::Short { word, effect } = step.body else {
            return self.apply_rare_step(event, step);
        };
        if !effect.shape.kinds().is_within(PLAIN)
            || step.looped
            || Code::Scalar(word).is_indirect_jump()
        {
            return self.apply_rare_step(event, step);
        }
        // Whether an instruction sets a register is hard to predict, so this does not branch.
        let held =
            &mut self.address_registers[step.window.physical(effect.shape.number().into()).index()];
        let is_set = effect.shape.is(EffectKind::Set) | effect.shape.is(EffectKind::Load);
        (*held, self.pc) = (
            std::hint::select_unpredictable(is_set, effect.value, *held),
            step.next,
        );
        if !self.scopes.straight().keeps(step.pc, step.next) {
            self.follow_step(event, step);
        }
        false
    }

    #[inline(never)]
    fn apply_rare_step(&mut self, event: EventIndex, step: &Step) -> bool {
        match &step.body {
            &Body::Short { effect, .. } => self.apply_effect(step.window, step.end(), effect, &[]),
            Body::Long(long) => {
                let (end, data) = (step.end(), long.1.all_data());
                for &effect in long.1.list() {
                    self.apply_inline(step.window, end, effect, data);
                }
            }
        }
        let may_change_calls = step.may_change_calls();
        self.pc = step.next;
        if may_change_calls || step.looped || !self.scopes.straight().keeps(step.pc, step.next) {
            self.follow_step(event, step);
        }
        may_change_calls
    }

    #[inline(never)]
    fn follow_step(&mut self, event: EventIndex, step: &Step) {
        let flow = Flow {
            event,
            pc: step.pc,
            length: step.code().length() as u8,
            next: step.next,
        };
        if step.looped {
            self.count_loop_down();
        }
        self.go_on(flow, step.effect_kinds(), step.code().is_indirect_jump());
    }

    /// Counts instructions that have completed.
    #[inline(always)]
    pub(crate) fn count(&mut self, instructions: u32) {
        self.instructions = self.instructions.wrapping_add(instructions.into());
        *self.special_mut(Special::Ccount) =
            self.special(Special::Ccount).wrapping_add(instructions);
    }

    /// Applies one effect of an instruction to the registers. `data` has the values of wide effects.
    #[inline(never)]
    pub(crate) fn apply_effect(
        &mut self,
        window: Window,
        end: Addr,
        flat: FlatEffect,
        data: &[u8],
    ) {
        self.apply_inline(window, end, flat, data);
    }

    /// The same, for a caller that knows the kind of the effect.
    #[inline(always)]
    pub(crate) fn apply_inline(
        &mut self,
        window: Window,
        end: Addr,
        flat: FlatEffect,
        data: &[u8],
    ) {
        let pane = Window::of(self.special(Special::Wb)).pane();
        let Some(effect) = flat.effect() else { return };
        if let Effect::SetWide {
            register, lanes, ..
        } = effect
        {
            return self.wide.set(register, lanes, &data[flat.value as usize..]);
        }
        effect.register_writes(
            window,
            end,
            #[inline(always)]
            |register, value| self.write(register, value),
        );
        match effect {
            Effect::Special {
                special: Special::Wb,
                ..
            } if self.window() != window => (self.resident_callers, self.spilled_callers) = (0, 0),
            Effect::Entry { .. }
            | Effect::WindowReturn { .. }
            | Effect::Implicit {
                special: Special::Wb,
                ..
            } => {
                let turned = Window::of(self.special(Special::Wb))
                    .pane()
                    .wrapping_sub(pane);
                // The shifts keep the low three bits, with their sign.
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

    /// The hardware loop has gone round.
    #[inline(always)]
    pub(crate) fn count_loop_down(&mut self) {
        *self.special_mut(Special::Lcount) = self.special(Special::Lcount).wrapping_sub(1);
    }

    /// Follows an instruction to the next, into and out of calls and loops. Its effects, of these
    /// `kinds`, have been applied.
    #[inline(always)]
    pub(crate) fn go_on(&mut self, flow: Flow, kinds: EffectKinds, is_indirect_jump: bool) {
        use EffectKind::{Call, EnterHandler, LeaveHandler, Resume};
        self.pc = flow.next;

        if !(kinds.intersects(Self::CHANGING_CALLS) | is_indirect_jump) {
            return self.scopes.follow(flow);
        }
        let stack_pointer = Addr(self.a(AddressRegister::STACK_POINTER));
        if kinds.has(Resume) {
            self.resume();
        } else if kinds.has(LeaveHandler) {
            self.scopes.back_to_vector(false);
        } else if kinds.has(Call) || kinds.has(EnterHandler) {
            self.scopes
                .call(flow.opening(ScopeKind::Call, stack_pointer));
        } else if kinds.intersects(Self::CHANGING_CALLS)
            || self.scopes.is_return(flow.next, stack_pointer)
        {
            self.scopes.return_to(flow.next, stack_pointer);
        } else {
            self.scopes.follow(flow);
        }
    }

    fn write_mpu(&mut self, attributes: mpu::Attributes, address: u32) {
        let number = attributes.entry();
        let Some(entry) = self.mpu_entries.get_mut(number) else {
            return;
        };
        *entry = mpu::MpuEntry {
            start: Addr(address & !0xFFF),
            attributes: attributes.stored(),
        };
        let enabled = self.special_mut(Special::Mpuenb);
        *enabled = *enabled & !(1 << number) | (address & 1) << number;
    }
}
