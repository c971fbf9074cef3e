//! Register windows. Hardware spills and fills through code in the dispatch vector, under rules
//! that are not published, so the model does both directly, as events.

use super::{Cpu, Trap};
use crate::address::Addr;
use crate::isa::mpu::Access;
use crate::isa::{AddressRegister, Field, Special};
use crate::model::event::{Effect, Event, FaultCause, FrameMove};
use crate::model::{Location, Window};

/// Seven frames fit in 64 registers: the running one and six callers.
const MAX_RESIDENT_CALLERS: u8 = 6;

impl Cpu<'_> {
    pub(super) fn enter(
        &mut self,
        register: AddressRegister,
        stack_pointer: u32,
    ) -> Result<Effect, Trap> {
        self.require_windows()?;
        self.check_stack_limit(stack_pointer)?;
        self.spill_if_full()?;
        Ok(Effect::Entry {
            register,
            value: stack_pointer,
            window_base: self.rotated_base(1),
        })
    }

    pub(super) fn leave(&mut self) -> Result<Effect, Trap> {
        self.require_windows()?;
        self.fill_caller()?;
        self.jump = Some(Addr(self.state().a(AddressRegister::RETURN_ADDRESS)));
        Ok(Effect::WindowReturn {
            window_base: self.rotated_base(-1),
        })
    }

    pub(super) fn move_stack_pointer(
        &mut self,
        register: AddressRegister,
        value: u32,
    ) -> Result<Effect, Trap> {
        self.check_stack_limit(value)?;
        // The caller's save area hangs from this stack pointer, so it must be emptied before that
        // moves.
        self.fill_caller()?;
        Ok(Effect::Set { register, value })
    }

    fn rotated_base(&self, calls: i8) -> u32 {
        let pane = self.state().window().rotated(calls).pane();
        Field::WB_POSITION.with(self.state().special(Special::Wb), pane.into())
    }
    fn require_windows(&self) -> Result<(), Trap> {
        if Field::WB_STATE.of(self.state().special(Special::Wb)) == 0 {
            Err(FaultCause::WindowsOff.into())
        } else {
            Ok(())
        }
    }

    fn check_stack_limit(&self, stack_pointer: u32) -> Result<(), Trap> {
        let limit = self.state().special(Special::Isl) & !7;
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

    /// Makes room for one more frame.
    fn spill_if_full(&mut self) -> Result<(), Trap> {
        if self.state().resident_callers < MAX_RESIDENT_CALLERS {
            return Ok(());
        }
        let window = self.state().window().rotated(-(MAX_RESIDENT_CALLERS as i8));
        let at = self.save_area(window, Access::Store)?;
        let values = std::array::from_fn(|number| self.state().get(window.register(number as u8)));
        self.recorder.emit(Event::Spill(Box::new(FrameMove {
            core: self.core,
            window,
            at,
            values,
        })));
        Ok(())
    }

    /// Brings the caller's frame back, if it was spilled.
    fn fill_caller(&mut self) -> Result<(), Trap> {
        if self.state().resident_callers > 0 || self.state().spilled_callers == 0 {
            return Ok(());
        }
        let window = self.state().window().rotated(-1);
        let at = self.save_area(window, Access::Load)?;
        let mut values = [0; 8];
        for (offset, value) in (0..).step_by(4).zip(&mut values) {
            (_, *value) = self.load(at.address + offset, 4)?;
        }
        self.recorder.emit(Event::Fill(Box::new(FrameMove {
            core: self.core,
            window,
            at,
            values,
        })));
        Ok(())
    }
}
