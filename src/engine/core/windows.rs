//! Register windows. Hardware spills and fills through code in the dispatch vector, under rules that are not
//! published, so the model does both directly, as events.

use super::{Cpu, Trap};
use crate::address::Addr;
use crate::isa::mpu::Access;
use crate::isa::{Field, Special};
use crate::model::event::{Event, FaultCause, FrameMove};
use crate::model::{Location, Physical};

/// Seven frames fit in 64 registers: the running one and six callers.
const MAX_RESIDENT_CALLERS: u8 = 6;
const STACK_POINTER: u8 = 1;

impl Cpu<'_> {
    pub(super) fn require_windows(&self) -> Result<(), Trap> {
        if Field::WB_STATE.of(self.state().special(Special::Wb)) == 0 {
            Err(FaultCause::WindowsOff.into())
        } else {
            Ok(())
        }
    }

    pub(super) fn check_stack_limit(&self, stack_pointer: u32) -> Result<(), Trap> {
        let limit = self.state().special(Special::Isl) & !7;
        if stack_pointer < limit {
            Err(Trap::Fault(FaultCause::StackLimit { limit: Addr(limit) }, Addr(stack_pointer)))
        } else {
            Ok(())
        }
    }

    /// The save area of the frame at `window`: the 32 bytes below its callee's stack pointer.
    fn save_area(&mut self, window: u8, access: Access) -> Result<Location, Trap> {
        let start = Addr(self.state().physical(Physical::of(window + 1, STACK_POINTER))) - FrameMove::SIZE;
        let (ram, last) = (self.check(access, start, 4)?, start + (FrameMove::SIZE - 4));
        if self.check(access, last, 4)? != ram || last < start {
            return Err(Trap::Fault(FaultCause::NoMemory(access), last));
        }
        Ok(self.locate(ram, start))
    }

    /// Makes room for one more frame.
    pub(super) fn spill_if_full(&mut self) -> Result<(), Trap> {
        if self.state().resident_callers < MAX_RESIDENT_CALLERS {
            return Ok(());
        }
        let window = (self.state().window() + 8 - MAX_RESIDENT_CALLERS) % 8;
        let at = self.save_area(window, Access::Store)?;
        let values = std::array::from_fn(|number| self.state().physical(Physical::of(window, number as u8)));
        self.recorder.emit(Event::Spill(Box::new(FrameMove { core: self.core, window, at, values })));
        Ok(())
    }

    /// Brings the caller's frame back, if it was spilled.
    pub(super) fn fill_caller(&mut self) -> Result<(), Trap> {
        if self.state().resident_callers > 0 || self.state().spilled_callers == 0 {
            return Ok(());
        }
        let window = (self.state().window() + 7) % 8;
        let at = self.save_area(window, Access::Load)?;
        let mut values = [0; 8];
        for (offset, value) in (0..).step_by(4).zip(&mut values) {
            (_, *value) = self.load::<4>(at.address + offset)?;
        }
        self.recorder.emit(Event::Fill(Box::new(FrameMove { core: self.core, window, at, values })));
        Ok(())
    }
}
