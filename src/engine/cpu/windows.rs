//! Register windows. The vector's code spills and fills; for firmware without one, the model does
//! both itself, as events.

use super::bus::Bus;
use super::exceptions;
use crate::address::Addr;
use crate::engine::checks::Touch;
use crate::engine::core::Trap;
use crate::isa::dispatch::Stack;
use crate::isa::mpu::Access;
use crate::isa::{AddressRegister, Field, Special};
use crate::model::event::{Effect, EntryCause, Event, FaultCause, FrameMove, Mover};
use crate::model::{CoreState, Location, Window};

/// Seven frames fit in 64 registers: the running one and six callers.
const MAX_RESIDENT_CALLERS: u8 = 6;

/// The new `WB` for an `entry` that gives this stack pointer, if it only has to rotate the window.
#[inline(always)]
pub fn plain_entry(core: &CoreState, stack_pointer: u32) -> Option<u32> {
    let ps = core.special(Special::Ps);
    let is_plain = is_outside_vector(core)
        && Field::PS_ENTRY_NO_ROTATE.of(ps) == 0
        && core.callers() < MAX_RESIDENT_CALLERS
        && stack_pointer >= stack_limit(core, ps);
    is_plain.then(|| rotated_base(core, 1))
}

/// The same for a `retw`.
#[inline(always)]
pub fn plain_return(core: &CoreState) -> Option<u32> {
    (is_outside_vector(core) && core.callers() > 0).then(|| rotated_base(core, -1))
}

#[inline(always)]
fn is_outside_vector(core: &CoreState) -> bool {
    core.has_windows() && core.special(Special::Ms) == 0
}

pub fn enter(bus: &mut Bus, register: AddressRegister, value: u32) -> Result<(), Trap> {
    require_windows(bus)?;
    let ps = bus.special(Special::Ps);
    check_stack_limit(bus.state(), value, ps)?;
    // The vector has rotated for a handler already.
    let rotates = Field::PS_ENTRY_NO_ROTATE.of(ps) == 0;
    if !rotates {
        fill_caller(bus)?;
        bus.core
            .set_special(Special::Ps, Field::PS_ENTRY_NO_ROTATE.with(ps, 0));
    } else if bus.state().callers() >= MAX_RESIDENT_CALLERS && !bus.has_vector() {
        spill(bus)?;
    }
    bus.core.add(Effect::Entry {
        register,
        value,
        window_base: rotated_base(bus.state(), rotates.into()),
    });
    Ok(())
}

pub fn leave(bus: &mut Bus) -> Result<(), Trap> {
    require_windows(bus)?;
    fill_caller(bus)?;
    let mut window_base = rotated_base(bus.state(), -1);
    // With no vector and nothing spilled, the caller is whatever the registers hold.
    if bus.state().callers() == 0 {
        window_base = Field::WB_OLDEST.with(window_base, Field::WB_CURRENT.of(window_base));
    }
    bus.core.add(Effect::WindowReturn { window_base });
    exceptions::jump_through_register(bus, Addr(bus.state().a(AddressRegister::RETURN_ADDRESS)));
    Ok(())
}

pub fn move_stack_pointer(
    bus: &mut Bus,
    register: AddressRegister,
    value: u32,
) -> Result<Effect, Trap> {
    check_stack_limit(bus.state(), value, bus.special(Special::Ps))?;
    // The caller's save area hangs from this stack pointer, so it must be emptied before that
    // moves.
    if bus.state().has_windows() {
        fill_caller(bus)?;
    }
    Ok(Effect::Set { register, value })
}

pub fn spill_all_but(bus: &mut Bus, kept: u32) -> Result<(), Trap> {
    while u32::from(bus.state().callers()) > kept {
        if bus.has_vector() {
            return Err(Trap::Window(EntryCause::SpillAll));
        }
        spill(bus)?;
    }
    Ok(())
}

#[inline(always)]
pub fn rotated_base(core: &CoreState, calls: i8) -> u32 {
    let base = core.special(Special::Wb);
    let pane = Window::of(base).rotated(calls).pane().into();
    Field::WB_CURRENT.with(Field::WB_POSITION.with(base, pane), pane)
}

/// `WB` after so many spills, or fills for a negative number.
pub fn with_oldest_moved(core: &CoreState, frames: i8) -> u32 {
    let base = core.special(Special::Wb);
    Field::WB_OLDEST.with(
        base,
        Field::WB_OLDEST.of(base).wrapping_add_signed(frames.into()),
    )
}

fn require_windows(bus: &Bus) -> Result<(), Trap> {
    if bus.state().has_windows() {
        Ok(())
    } else {
        Err(FaultCause::WindowsOff.into())
    }
}

#[inline(always)]
fn stack_limit(core: &CoreState, ps: u32) -> u32 {
    let is_kernels = matches!(Stack::of(ps), Some(Stack::Kernel | Stack::FirstKernel));
    core.special(if is_kernels {
        Special::Ksl
    } else {
        Special::Isl
    }) & !7
}

pub fn check_stack_limit(core: &CoreState, stack_pointer: u32, ps: u32) -> Result<(), Trap> {
    let limit = stack_limit(core, ps);
    if stack_pointer < limit {
        Err(Trap::Fault(
            FaultCause::StackLimit { limit: Addr(limit) },
            Addr(stack_pointer),
        ))
    } else {
        Ok(())
    }
}

/// The save area of the frame at `window`: the 32 bytes below its callee's stack pointer.
fn save_area(bus: &mut Bus, window: Window, access: Access) -> Result<Location, Trap> {
    let start = Addr(
        bus.state()
            .get(window.rotated(1).register(AddressRegister::STACK_POINTER)),
    ) - FrameMove::SIZE;
    let kind = bus.allow(access, start, 4)?;
    let last = start + (FrameMove::SIZE - 4);
    if bus.allow(access, last, 4)? != kind || last < start {
        return Err(Trap::Fault(FaultCause::NoMemory(access), last));
    }
    Ok(bus.locate(kind.sharing(), start))
}

/// Moves the oldest frame to the stack.
fn spill(bus: &mut Bus) -> Result<(), Trap> {
    let window = bus.state().window().rotated(-(bus.state().callers() as i8));
    let at = save_area(bus, window, Access::Store)?;
    let values = std::array::from_fn(|number| bus.state().get(window.register(number as u8)));
    let mover = Mover::Model {
        window_base: Some(with_oldest_moved(bus.state(), 1)),
    };
    for offset in (0..FrameMove::SIZE).step_by(4) {
        bus.note_for_polling(Touch::Store, at.bank.at(at.address + offset), 4);
    }
    bus.core.recorder.emit(Event::Spill(Box::new(FrameMove {
        core: bus.id,
        window,
        at,
        values,
        mover,
    })));
    Ok(())
}

/// Brings the caller's frame back, if it was spilled.
fn fill_caller(bus: &mut Bus) -> Result<(), Trap> {
    if bus.state().callers() > 0 {
        return Ok(());
    } else if bus.has_vector() {
        return Err(Trap::Window(EntryCause::Underflow));
    } else if bus.state().spilled_callers == 0 {
        return Ok(());
    }
    let mover = Mover::Model {
        window_base: Some(with_oldest_moved(bus.state(), -1)),
    };
    let window = bus.state().window().rotated(-1);
    let at = save_area(bus, window, Access::Load)?;
    let mut values = [0; 8];
    for (offset, value) in (0..).step_by(4).zip(&mut values) {
        (_, *value) = bus.load(Touch::Load, at.address + offset, 4)?;
    }
    bus.core.recorder.emit(Event::Fill(Box::new(FrameMove {
        core: bus.id,
        window,
        at,
        values,
        mover,
    })));
    Ok(())
}
