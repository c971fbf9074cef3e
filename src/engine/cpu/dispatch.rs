//! Exception dispatch: the instructions that only the dispatch vector uses.

use super::bus::Bus;
use super::{exceptions, interrupts, windows};
use crate::address::Addr;
use crate::engine::core::{FollowUp, Trap};
use crate::isa::dispatch::{self, DispatchOp, DispatchState, FRAME_SIZE, Saved, Stack};
use crate::isa::{AddressRegister, External, Field, Line, Special};
use crate::model::event::{Effect, Event, FrameMove, Mover};

// The status word is `PS` with these two. Where `SAR` lies is assumed.
const CAUSE_IN_STATUS: Field = Field::new("EXCCAUSE", 19, 12, &[]);
const SAR_IN_STATUS: Field = Field::new("SAR", 29, 24, &[]);

// Below the interrupted stack pointer.
const SAVED_PC: u32 = 80;
const SAVED_STATUS: u32 = 76;
/// Where a0 would lie if all sixteen registers were spilled.
const SPILLED_REGISTERS: u32 = 64;

/// `at, as, immediate`.
#[derive(Clone, Copy)]
pub struct Operands {
    pub register: AddressRegister,
    pub value: u32,
    pub base: Addr,
    pub immediate: u32,
}

impl Operands {
    /// Of its register, among sixteen that start so far below the base.
    fn slot(self, below: u32) -> Addr {
        self.base - below + 4 * u32::from(self.register.number())
    }

    fn offset_address(self) -> Addr {
        self.base + self.immediate - SPILLED_REGISTERS
    }

    fn ends_the_sequence(self) -> bool {
        self.register.number() == AddressRegister::COUNT - 1
    }
}

pub fn dispatch(bus: &mut Bus, op: DispatchOp, operands: Operands) -> Result<(), Trap> {
    use DispatchState::*;
    let state = bus.state().dispatch_state().ok_or(Trap::NotModelled)?;
    match (op, state) {
        (DispatchOp::Save, Overflow | SpillAll) | (DispatchOp::Restore, Underflow) => {
            move_frame(bus, operands, state == Underflow)
        }
        (DispatchOp::Save, Save) => save(bus, operands),
        (DispatchOp::Save, _) => bus.store(operands.offset_address(), 4, operands.value),
        (DispatchOp::Restore, Restore) => restore(bus, operands),
        (DispatchOp::Restore, _) => bus.load_word(operands.register, operands.offset_address()),
        (DispatchOp::SelectInterrupt, _) => select_interrupt(bus, operands, state),
        (DispatchOp::LoadFromTable { offset }, _) if state.has_interrupt() => bus.load_word(
            operands.register,
            operands.base + bus.special(Special::Isb) + offset,
        ),
        (DispatchOp::LoadFromTable { .. }, _)
        | (DispatchOp::NewStack | DispatchOp::EnterHandler, ChainNoInterrupt) => Ok(()),
        (DispatchOp::NewStack, _) => new_stack(bus, operands, state),
        (DispatchOp::EnterHandler, _) => enter_handler(bus, operands, state),
        (DispatchOp::LoadPc, _) => {
            exceptions::set_dispatch_state(bus, Restore);
            bus.load_word(operands.register, operands.base - SAVED_PC)
        }
    }
}

fn resume(bus: &mut Bus) {
    exceptions::set_dispatch_state(bus, DispatchState::Normal);
    bus.core.add(Effect::Resume);
    bus.underway.effects.jump = Some(Addr(bus.special(Special::Epc)));
}

fn move_frame(bus: &mut Bus, operands: Operands, is_fill: bool) -> Result<(), Trap> {
    let address = operands.slot(SPILLED_REGISTERS);
    if is_fill {
        bus.load_word(operands.register, address)?
    } else {
        bus.store(address, 4, operands.value)?
    }
    if !operands.ends_the_sequence() {
        return Ok(());
    }
    let access = bus.underway.effects.list()[0];
    let mut values = std::array::from_fn(|number| bus.state().a(8 + number as u8));
    values[7] = access.value;
    let frame = Box::new(FrameMove {
        core: bus.id,
        window: bus.state().window().rotated(-1),
        at: bus.locate(access.shape.sharing(), operands.base - FrameMove::SIZE),
        values,
        mover: Mover::Vector,
    });
    bus.core.set_special(
        Special::Wb,
        windows::with_oldest_moved(bus, if is_fill { -1 } else { 1 }),
    );
    resume(bus);
    bus.afterwards(FollowUp::Emit(if is_fill {
        Event::Fill(frame)
    } else {
        Event::Spill(frame)
    }));
    Ok(())
}

fn in_frame(bus: &Bus, operands: Operands) -> Addr {
    operands.slot(if bus.state().has_windows() {
        FRAME_SIZE
    } else {
        SPILLED_REGISTERS
    })
}

fn save(bus: &mut Bus, operands: Operands) -> Result<(), Trap> {
    bus.store(in_frame(bus, operands), 4, operands.value)?;
    if let Some(saved) = Saved::read_by(operands.immediate) {
        let value = read_saved(bus, saved);
        bus.core.add(Effect::Set {
            register: operands.register,
            value,
        });
    }
    if operands.ends_the_sequence() {
        exceptions::set_dispatch_state(bus, DispatchState::First);
    }
    Ok(())
}

/// Two of these reads also make the state fit for a handler (assumed).
fn read_saved(bus: &mut Bus, saved: Saved) -> u32 {
    match saved {
        Saved::Register(register) => bus.state().a(register),
        Saved::Special(special) => {
            if special == Special::Lcount {
                bus.core.set_special(special, 0);
            }
            bus.special(special)
        }
        Saved::StatusWord => {
            let ps = bus.special(Special::Ps);
            let cleared = [
                Field::PS_RING,
                Field::PS_SINGLE_STEP,
                Field::PS_ENTRY_NO_ROTATE,
            ]
            .iter()
            .fold(ps, |ps, field| field.with(ps, 0));
            bus.core.set_special(
                Special::Ps,
                match Stack::of(ps) {
                    Some(Stack::FirstKernel) => Stack::Kernel.put_in(cleared),
                    Some(Stack::FirstInterrupt | Stack::Cross) => Stack::Interrupt.put_in(cleared),
                    _ => cleared,
                },
            );
            let word = CAUSE_IN_STATUS.with(ps, bus.special(Special::Exccause));
            SAR_IN_STATUS.with(word, bus.special(Special::Sar))
        }
    }
}

fn restore(bus: &mut Bus, operands: Operands) -> Result<(), Trap> {
    bus.load_word(operands.register, in_frame(bus, operands))?;
    match Saved::written_by(operands.immediate) {
        Some(Saved::Special(special)) => bus.core.set_special(special, operands.value),
        Some(Saved::StatusWord) => {
            bus.core
                .set_special(Special::Ps, operands.value & Special::Ps.writable_bits());
            bus.core
                .set_special(Special::Sar, SAR_IN_STATUS.of(operands.value));
        }
        _ => {}
    }
    if operands.ends_the_sequence() {
        resume(bus);
    }
    Ok(())
}

fn select_interrupt(bus: &mut Bus, operands: Operands, state: DispatchState) -> Result<(), Trap> {
    let is_first = state == DispatchState::First;
    if is_first {
        bus.store(operands.base - SAVED_PC, 4, operands.value)?;
    }
    let line = interrupts::takeable_line(bus);
    if let Some(number) = line.map(|line| u32::from(line.number())) {
        bus.core.add(Effect::Set {
            register: operands.register,
            value: 8 * number,
        });
        bus.core.add(Effect::External {
            register: External::SELECTED_LINE,
            value: number,
        });
    }
    exceptions::set_dispatch_state(
        bus,
        match (is_first, line) {
            (true, Some(_)) => DispatchState::FirstInterrupt,
            (true, None) => DispatchState::FirstNoInterrupt,
            (false, Some(_)) => DispatchState::ChainInterrupt,
            (false, None) => DispatchState::ChainNoInterrupt,
        },
    );
    Ok(())
}

fn new_stack(bus: &mut Bus, operands: Operands, state: DispatchState) -> Result<(), Trap> {
    if matches!(
        state,
        DispatchState::FirstNoInterrupt | DispatchState::FirstInterrupt
    ) {
        bus.store(operands.base - SAVED_STATUS, 4, operands.value)?;
    }
    let mut ps = bus.special(Special::Ps);
    let mut value = (operands.base - operands.immediate).0;
    if state.has_interrupt() && Stack::of(ps) == Some(Stack::Kernel) {
        value = bus.special(Special::Isb);
        ps = Stack::Cross.put_in(ps);
        bus.core.set_special(Special::Ps, ps);
    }
    windows::check_stack_limit(bus, value, ps)?;
    bus.core.add(Effect::Set {
        register: if bus.state().has_windows() { 9 } else { 1 }.into(),
        value,
    });
    Ok(())
}

fn enter_handler(bus: &mut Bus, operands: Operands, state: DispatchState) -> Result<(), Trap> {
    let is_fault = Field::CAUSE.of(bus.special(Special::Exccause)) != 0;
    let way_back = match state {
        _ if state.has_interrupt() => {
            let selected = bus.state().externals.get(External::SELECTED_LINE);
            let line = Line::try_from(selected as u8).map_err(|_| Trap::NotModelled)?;
            interrupts::change_line(bus, line, |word| {
                Line::ACTIVE.with(Line::PENDING.with(word, 0), 1)
            });
            bus.underway.effects.jump = Some(operands.base);
            dispatch::INTERRUPT_RETURN
        }
        DispatchState::FirstNoInterrupt if is_fault => dispatch::EXCEPTION_RETURN,
        // The interrupt has gone away.
        DispatchState::FirstNoInterrupt => {
            exceptions::set_dispatch_state(bus, DispatchState::Chain);
            bus.underway.effects.jump = Some(bus.in_vector(dispatch::INTERRUPT_RETURN));
            return Ok(());
        }
        _ => return Err(Trap::NotModelled),
    };
    bus.core.add(Effect::EnterHandler);
    bus.core.add(Effect::Set {
        register: operands.register,
        value: bus.in_vector(way_back).0,
    });
    exceptions::set_dispatch_state(bus, DispatchState::Normal);
    bus.core.add(Effect::Disarm);
    if bus.state().has_windows() {
        bus.core
            .set_special(Special::Wb, windows::rotated_base(bus.state(), 1));
        bus.core.set_special(
            Special::Ps,
            Field::PS_ENTRY_NO_ROTATE.with(bus.special(Special::Ps), 1),
        );
    }
    Ok(())
}
