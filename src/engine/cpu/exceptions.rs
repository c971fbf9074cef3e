//! What hardware does about a fault, an interrupt or a full register file: it enters the vector.

use super::bus::Bus;
use super::interrupts;
use super::port::Port;
use crate::address::Addr;
use crate::engine::core::{Core, FollowUp};
use crate::engine::cpu::KernelRules;
use crate::isa::dispatch::{self, DispatchState, Stack};
use crate::isa::{Code, Field, Line, Special};
use crate::model::event::*;

#[inline(always)]
pub fn set_dispatch_state(port: &mut impl Port, state: DispatchState) {
    port.set_special(
        Special::Ms,
        Field::MS_STATE.with(port.special(Special::Ms), state as u32),
    );
}

#[inline]
pub fn enter_vector_if_due(bus: &mut Bus) {
    if !bus.state().may_enter_vector() || !interrupts::can_be_interrupted(bus) {
        return;
    }
    let is_full = bus.state().is_register_file_full();
    let interrupt = interrupts::takeable_line(bus.state()).map(EntryCause::Interrupt);
    if let Some(cause) = is_full.then_some(EntryCause::Overflow).or(interrupt) {
        enter_vector(bus, cause);
    }
}

pub fn enter_vector(bus: &mut Bus, cause: EntryCause) {
    let ms = bus.special(Special::Ms);
    let in_state = |state: DispatchState| Field::MS_STATE.with(ms, state as u32);
    let (offset, state) = match cause {
        EntryCause::Fault | EntryCause::Interrupt(_) => {
            (dispatch::SAVE, in_state(DispatchState::Save))
        }
        EntryCause::Overflow => (dispatch::SAVE, in_state(DispatchState::Overflow)),
        EntryCause::SpillAll => (dispatch::SAVE, in_state(DispatchState::SpillAll)),
        EntryCause::Underflow => (dispatch::UNDERFLOW, in_state(DispatchState::Underflow)),
        EntryCause::DoubleFault => (dispatch::DOUBLE_EXCEPTION, Field::MS_DOUBLE.with(ms, 1)),
    };
    if let EntryCause::Interrupt(_) = cause {
        bus.polling().give_up();
    }
    bus.core.recorder.emit(Event::Vector(VectorEntry {
        core: bus.id,
        cause,
        from: bus.underway.pc,
        to: bus.in_vector(offset),
        state,
    }));
}

pub fn fault(bus: &mut Bus, cause: FaultCause, address: Addr, code: Option<Code>) {
    let has_vector = bus.has_vector() && !KernelRules::is_left_to_runtime(bus, cause);
    let state = bus.state().dispatch_state();
    let handling = match state {
        _ if !has_vector => Handling::Stops,
        Some(DispatchState::Save) => Handling::KeepsPc,
        _ => Handling::Dispatched,
    };
    bus.core.recorder.emit(Event::Fault(Box::new(Fault {
        core: bus.id,
        pc: bus.underway.pc,
        code,
        cause,
        address,
        handling,
    })));
    match state {
        _ if !has_vector => {}
        _ if bus.state().is_in_double_exception() => halt(bus),
        Some(DispatchState::Normal) => enter_vector(bus, EntryCause::Fault),
        _ => enter_vector(bus, EntryCause::DoubleFault),
    }
}

pub fn halt(core: &mut Core) {
    core.stop(match core.state().open_fault.map(|open| open.fault) {
        Some(Fault {
            cause, pc, address, ..
        }) => StopReason::Fault { cause, pc, address },
        None => StopReason::Halt,
    });
}

/// Whether a return or a `jx` to `target` is a handler's way back into the vector.
#[inline]
pub fn is_tail_chain(bus: &Bus, target: Addr) -> bool {
    dispatch::is_handlers_return(target - bus.in_vector(0))
        && bus.state().dispatch_state() == Some(DispatchState::Normal)
        && bus.has_vector()
}

pub fn jump_through_register(bus: &mut Bus, target: Addr) {
    bus.underway.effects.jump = Some(target);
    if bus
        .runtime
        .is_some_and(|runtime| runtime.return_address == target)
    {
        bus.afterwards(FollowUp::Return);
    }
    if !is_tail_chain(bus, target) {
        return;
    }
    bus.core.add(Effect::LeaveHandler);
    if target == bus.in_vector(dispatch::EXCEPTION_RETURN) {
        return set_dispatch_state(bus, DispatchState::ChainNoInterrupt);
    }
    set_dispatch_state(bus, DispatchState::Completed);
    if let Some(line) = bus.state().externals.highest_active() {
        interrupts::change_line(bus, line, |word| Line::ACTIVE.with(word, 0));
    }
    let ps = bus.special(Special::Ps);
    if Stack::of(ps) == Some(Stack::Cross) {
        bus.core.set_special(Special::Ps, Stack::Kernel.put_in(ps));
    }
}
