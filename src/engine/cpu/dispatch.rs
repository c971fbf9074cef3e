//! Exception dispatch: the instructions that only the dispatch vector uses.

use super::port::Port;
use super::resolved::Resolved;
use super::{exceptions, interrupts, windows};
use crate::address::Addr;
use crate::engine::core::Trap;
use crate::isa::dispatch::{self, DispatchOp, DispatchState, FRAME_SIZE, Saved, Stack};
use crate::isa::{AddressRegister, External, Field, Line, Special};
use crate::model::Bank;
use crate::model::event::{Effect, Event, FrameMove, Mover};

// The status word is `PS` with these two. Where `SAR` lies is assumed.
const CAUSE_IN_STATUS: Field = Field::new("EXCCAUSE", 19, 12, &[]);
const SAR_IN_STATUS: Field = Field::new("SAR", 29, 24, &[]);

// Below the interrupted stack pointer.
const SAVED_PC: u32 = 80;
const SAVED_STATUS: u32 = 76;
/// Where a0 would lie if all sixteen registers were spilled.
const SPILLED_REGISTERS: u32 = 64;

/// The operands of each of these instructions, which are written `at, as, immediate`.
#[derive(Clone, Copy)]
struct Operands {
    register: AddressRegister,
    value: u32,
    base: Addr,
    immediate: u32,
}

impl Operands {
    /// The address of its register, among sixteen that start so far below the base.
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

#[inline(always)]
pub fn dispatch(port: &mut impl Port, op: DispatchOp, operation: &Resolved) -> Result<(), Trap> {
    use DispatchState::*;
    let [_, base, immediate, _] = operation.operands::<0>(port.state(), false);
    let (register, value) = (operation.result, port.state().physical(operation.written));
    let operands = Operands {
        register,
        value,
        base: Addr(base),
        immediate,
    };
    let state = port.state().dispatch_state().ok_or(Trap::NotModelled)?;
    match (op, state) {
        (DispatchOp::Save, Overflow | SpillAll) | (DispatchOp::Restore, Underflow) => {
            move_frame(port, operands, state == Underflow)
        }
        (DispatchOp::Save, Save) => save(port, operands),
        (DispatchOp::Save, _) => port.store_word(operands.offset_address(), operands.value),
        (DispatchOp::Restore, Restore) => restore(port, operands),
        (DispatchOp::Restore, _) => port.load_word(operands.register, operands.offset_address()),
        (DispatchOp::SelectInterrupt, _) => select_interrupt(port, operands, state),
        (DispatchOp::LoadFromTable { offset }, _) if state.has_interrupt() => port.load_word(
            operands.register,
            operands.base + port.special(Special::Isb) + offset,
        ),
        (DispatchOp::LoadFromTable { .. }, _)
        | (DispatchOp::NewStack | DispatchOp::EnterHandler, ChainNoInterrupt) => Ok(()),
        (DispatchOp::NewStack, _) => new_stack(port, operands, state),
        (DispatchOp::EnterHandler, _) => enter_handler(port, operands, state),
        (DispatchOp::LoadPc, _) => {
            exceptions::set_dispatch_state(port, Restore);
            port.load_word(operands.register, operands.base - SAVED_PC)
        }
    }
}

fn resume(port: &mut impl Port) {
    exceptions::set_dispatch_state(port, DispatchState::Normal);
    port.add(Effect::Resume);
    port.effects().jump = Some(Addr(port.special(Special::Epc)));
}

fn move_frame(port: &mut impl Port, operands: Operands, is_fill: bool) -> Result<(), Trap> {
    let address = operands.slot(SPILLED_REGISTERS);
    if is_fill {
        port.load_word(operands.register, address)?
    } else {
        port.store_word(address, operands.value)?
    }
    if !operands.ends_the_sequence() {
        return Ok(());
    }
    let access = port.effects().list()[0];
    let mut values = std::array::from_fn(|number| port.state().a(8 + number as u8));
    values[7] = access.value;
    let window = port.state().window().rotated(-1);
    port.set_special(
        Special::Wb,
        windows::with_oldest_moved(port.state(), if is_fill { -1 } else { 1 }),
    );
    resume(port);
    port.emit_afterwards(|core| {
        let at = Bank::of(access.shape.sharing(), core).at(operands.base - FrameMove::SIZE);
        let frame = Box::new(FrameMove {
            core,
            window,
            at,
            values,
            mover: Mover::Vector,
        });
        if is_fill {
            Event::Fill(frame)
        } else {
            Event::Spill(frame)
        }
    })
}

fn in_frame(port: &impl Port, operands: Operands) -> Addr {
    operands.slot(if port.state().has_windows() {
        FRAME_SIZE
    } else {
        SPILLED_REGISTERS
    })
}

fn save(port: &mut impl Port, operands: Operands) -> Result<(), Trap> {
    port.store_word(in_frame(port, operands), operands.value)?;
    if let Some(saved) = Saved::read_by(operands.immediate) {
        let value = read_saved(port, saved);
        port.add(Effect::Set {
            register: operands.register,
            value,
        });
    }
    if operands.ends_the_sequence() {
        exceptions::set_dispatch_state(port, DispatchState::First);
    }
    Ok(())
}

/// Two of these reads also make the state fit for a handler (assumed).
fn read_saved(port: &mut impl Port, saved: Saved) -> u32 {
    match saved {
        Saved::Register(register) => port.state().a(register),
        Saved::Special(special) => {
            if special == Special::Lcount {
                port.set_special(special, 0);
            }
            port.special(special)
        }
        Saved::StatusWord => {
            let ps = port.special(Special::Ps);
            let cleared = [
                Field::PS_RING,
                Field::PS_SINGLE_STEP,
                Field::PS_ENTRY_NO_ROTATE,
            ]
            .iter()
            .fold(ps, |ps, field| field.with(ps, 0));
            port.set_special(
                Special::Ps,
                match Stack::of(ps) {
                    Some(Stack::FirstKernel) => Stack::Kernel.put_in(cleared),
                    Some(Stack::FirstInterrupt | Stack::Cross) => Stack::Interrupt.put_in(cleared),
                    _ => cleared,
                },
            );
            let word = CAUSE_IN_STATUS.with(ps, port.special(Special::Exccause));
            SAR_IN_STATUS.with(word, port.special(Special::Sar))
        }
    }
}

fn restore(port: &mut impl Port, operands: Operands) -> Result<(), Trap> {
    port.load_word(operands.register, in_frame(port, operands))?;
    match Saved::written_by(operands.immediate) {
        Some(Saved::Special(special)) => port.set_special(special, operands.value),
        Some(Saved::StatusWord) => {
            port.set_special(Special::Ps, operands.value & Special::Ps.writable_bits());
            port.set_special(Special::Sar, SAR_IN_STATUS.of(operands.value));
        }
        _ => {}
    }
    if operands.ends_the_sequence() {
        resume(port);
    }
    Ok(())
}

fn select_interrupt(
    port: &mut impl Port,
    operands: Operands,
    state: DispatchState,
) -> Result<(), Trap> {
    let is_first = state == DispatchState::First;
    if is_first {
        port.store_word(operands.base - SAVED_PC, operands.value)?;
    }
    let line = interrupts::takeable_line(port.state());
    if let Some(number) = line.map(|line| u32::from(line.number())) {
        port.add(Effect::Set {
            register: operands.register,
            value: 8 * number,
        });
        port.add(Effect::External {
            register: External::SELECTED_LINE,
            value: number,
        });
    }
    exceptions::set_dispatch_state(
        port,
        match (is_first, line) {
            (true, Some(_)) => DispatchState::FirstInterrupt,
            (true, None) => DispatchState::FirstNoInterrupt,
            (false, Some(_)) => DispatchState::ChainInterrupt,
            (false, None) => DispatchState::ChainNoInterrupt,
        },
    );
    Ok(())
}

fn new_stack(port: &mut impl Port, operands: Operands, state: DispatchState) -> Result<(), Trap> {
    if matches!(
        state,
        DispatchState::FirstNoInterrupt | DispatchState::FirstInterrupt
    ) {
        port.store_word(operands.base - SAVED_STATUS, operands.value)?;
    }
    let mut ps = port.special(Special::Ps);
    let mut value = (operands.base - operands.immediate).0;
    if state.has_interrupt() && Stack::of(ps) == Some(Stack::Kernel) {
        value = port.special(Special::Isb);
        ps = Stack::Cross.put_in(ps);
        port.set_special(Special::Ps, ps);
    }
    windows::check_stack_limit(port.state(), value, ps)?;
    port.add(Effect::Set {
        register: if port.state().has_windows() { 9 } else { 1 }.into(),
        value,
    });
    Ok(())
}

fn enter_handler(
    port: &mut impl Port,
    operands: Operands,
    state: DispatchState,
) -> Result<(), Trap> {
    let is_fault = Field::CAUSE.of(port.special(Special::Exccause)) != 0;
    let way_back = match state {
        _ if state.has_interrupt() => {
            let selected = port.state().externals.get(External::SELECTED_LINE);
            let line = Line::try_from(selected as u8).map_err(|_| Trap::NotModelled)?;
            interrupts::change_line(port, line, |word| {
                Line::ACTIVE.with(Line::PENDING.with(word, 0), 1)
            });
            port.effects().jump = Some(operands.base);
            dispatch::INTERRUPT_RETURN
        }
        DispatchState::FirstNoInterrupt if is_fault => dispatch::EXCEPTION_RETURN,
        // The interrupt has gone away.
        DispatchState::FirstNoInterrupt => {
            exceptions::set_dispatch_state(port, DispatchState::Chain);
            port.effects().jump = Some(port.in_vector(dispatch::INTERRUPT_RETURN));
            return Ok(());
        }
        _ => return Err(Trap::NotModelled),
    };
    port.add(Effect::EnterHandler);
    port.add(Effect::Set {
        register: operands.register,
        value: port.in_vector(way_back).0,
    });
    exceptions::set_dispatch_state(port, DispatchState::Normal);
    port.add(Effect::Disarm);
    if port.state().has_windows() {
        port.set_special(Special::Wb, windows::rotated_base(port.state(), 1));
        port.set_special(
            Special::Ps,
            Field::PS_ENTRY_NO_ROTATE.with(port.special(Special::Ps), 1),
        );
    }
    Ok(())
}
