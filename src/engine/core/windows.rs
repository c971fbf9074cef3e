//! Register windows. The vector's code spills and fills; for firmware without one, the model does
//! both itself, as events.

use super::polling::Touch;
use super::{Cpu, Trap};
use crate::address::Addr;
use crate::isa::dispatch::Stack;
use crate::isa::mpu::Access;
use crate::isa::{AddressRegister, Field, Special};
use crate::model::event::{Effect, EntryCause, Event, FaultCause, FrameMove, Mover};
use crate::model::{Location, Window};

/// Seven frames fit in 64 registers: the running one and six callers.
const MAX_RESIDENT_CALLERS: u8 = 6;

impl Cpu<'_> {
    #[inline]
    pub(super) fn has_windows(&self) -> bool {
        Field::WB_STATE.of(self.special(Special::Wb)) != 0
    }

    /// Those whose frames are in registers.
    #[inline]
    pub(super) fn callers(&self) -> u8 {
        let base = self.special(Special::Wb);
        Field::WB_CURRENT
            .of(base)
            .wrapping_sub(Field::WB_OLDEST.of(base)) as u8
            % Window::PANES
    }

    pub(super) fn enter(&mut self, register: AddressRegister, value: u32) -> Result<(), Trap> {
        self.require_windows()?;
        let ps = self.special(Special::Ps);
        self.check_stack_limit(value, ps)?;
        // The vector has rotated for a handler already.
        let rotates = Field::PS_ENTRY_NO_ROTATE.of(ps) == 0;
        if !rotates {
            self.fill_caller()?;
            self.set_special(Special::Ps, Field::PS_ENTRY_NO_ROTATE.with(ps, 0));
        } else if self.callers() >= MAX_RESIDENT_CALLERS && !self.has_vector() {
            self.spill()?;
        }
        self.add(Effect::Entry {
            register,
            value,
            window_base: self.rotated_base(rotates.into()),
        });
        Ok(())
    }

    pub(super) fn leave(&mut self) -> Result<(), Trap> {
        self.require_windows()?;
        self.fill_caller()?;
        let mut window_base = self.rotated_base(-1);
        // With no vector and nothing spilled, the caller is whatever the registers hold.
        if self.callers() == 0 {
            window_base = Field::WB_OLDEST.with(window_base, Field::WB_CURRENT.of(window_base));
        }
        self.add(Effect::WindowReturn { window_base });
        self.jump_through_register(Addr(self.state().a(AddressRegister::RETURN_ADDRESS)));
        Ok(())
    }

    pub(super) fn move_stack_pointer(
        &mut self,
        register: AddressRegister,
        value: u32,
    ) -> Result<Effect, Trap> {
        self.check_stack_limit(value, self.special(Special::Ps))?;
        // The caller's save area hangs from this stack pointer, so it must be emptied before that
        // moves.
        if self.has_windows() {
            self.fill_caller()?;
        }
        Ok(Effect::Set { register, value })
    }

    pub(super) fn spill_all_but(&mut self, kept: u32) -> Result<(), Trap> {
        while u32::from(self.callers()) > kept {
            if self.has_vector() {
                return Err(Trap::Window(EntryCause::SpillAll));
            }
            self.spill()?;
        }
        Ok(())
    }

    pub(super) fn rotated_base(&self, calls: i8) -> u32 {
        let base = self.special(Special::Wb);
        let pane = Window::of(base).rotated(calls).pane().into();
        Field::WB_CURRENT.with(Field::WB_POSITION.with(base, pane), pane)
    }

    /// `WB` after so many spills, or fills for a negative number.
    pub(super) fn with_oldest_moved(&self, frames: i8) -> u32 {
        let base = self.special(Special::Wb);
        Field::WB_OLDEST.with(
            base,
            Field::WB_OLDEST.of(base).wrapping_add_signed(frames.into()),
        )
    }

    fn require_windows(&self) -> Result<(), Trap> {
        if self.has_windows() {
            Ok(())
        } else {
            Err(FaultCause::WindowsOff.into())
        }
    }

    pub(super) fn check_stack_limit(&self, stack_pointer: u32, ps: u32) -> Result<(), Trap> {
        let is_kernels = matches!(Stack::of(ps), Some(Stack::Kernel | Stack::FirstKernel));
        let limit = self.special(if is_kernels {
            Special::Ksl
        } else {
            Special::Isl
        }) & !7;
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
    fn save_area(&mut self, window: Window, access: Access) -> Result<Location, Trap> {
        let start = Addr(
            self.state()
                .get(window.rotated(1).register(AddressRegister::STACK_POINTER)),
        ) - FrameMove::SIZE;
        let kind = self.check(access, start, 4)?;
        let last = start + (FrameMove::SIZE - 4);
        if self.check(access, last, 4)? != kind || last < start {
            return Err(Trap::Fault(FaultCause::NoMemory(access), last));
        }
        Ok(self.locate(kind.sharing(), start))
    }

    /// Moves the oldest frame to the stack.
    fn spill(&mut self) -> Result<(), Trap> {
        let window = self.state().window().rotated(-(self.callers() as i8));
        let at = self.save_area(window, Access::Store)?;
        let values = std::array::from_fn(|number| self.state().get(window.register(number as u8)));
        let mover = Mover::Model {
            window_base: Some(self.with_oldest_moved(1)),
        };
        if self.is_watched {
            (0..FrameMove::SIZE)
                .step_by(4)
                .for_each(|offset| self.note(Touch::Store, at.bank.at(at.address + offset), 4));
        }
        self.recorder.emit(Event::Spill(Box::new(FrameMove {
            core: self.core,
            window,
            at,
            values,
            mover,
        })));
        Ok(())
    }

    /// Brings the caller's frame back, if it was spilled.
    fn fill_caller(&mut self) -> Result<(), Trap> {
        if self.callers() > 0 {
            return Ok(());
        } else if self.has_vector() {
            return Err(Trap::Window(EntryCause::Underflow));
        } else if self.state().spilled_callers == 0 {
            return Ok(());
        }
        let mover = Mover::Model {
            window_base: Some(self.with_oldest_moved(-1)),
        };
        let window = self.state().window().rotated(-1);
        let at = self.save_area(window, Access::Load)?;
        let mut values = [0; 8];
        for (offset, value) in (0..).step_by(4).zip(&mut values) {
            (_, *value) = self.load(at.address + offset, 4, false)?;
        }
        self.recorder.emit(Event::Fill(Box::new(FrameMove {
            core: self.core,
            window,
            at,
            values,
            mover,
        })));
        Ok(())
    }
}
