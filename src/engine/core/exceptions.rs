//! What hardware does about a fault, an interrupt or a full register file: it enters the vector.

use super::Cpu;
use crate::address::Addr;
use crate::isa::dispatch::{self, DispatchState, Stack};
use crate::isa::{Code, Field, Line, Special};
use crate::model::Window;
use crate::model::event::*;

impl Cpu<'_> {
    #[inline]
    pub(super) fn in_vector(&self, offset: u32) -> Addr {
        Addr(self.special(Special::Vecbase)) + offset
    }

    /// Without one, hardware would run whatever lies there. The model stops at a fault instead,
    /// takes no interrupt, and moves frames itself.
    pub(super) fn has_vector(&self) -> bool {
        dispatch::starts_a_vector(
            self.recorder
                .memory()
                .word(self.find(self.in_vector(dispatch::SAVE))),
        )
    }

    pub(super) fn dispatch_state(&self) -> Option<DispatchState> {
        DispatchState::of(self.special(Special::Ms))
    }

    pub(super) fn set_dispatch_state(&mut self, state: DispatchState) {
        self.set_special(
            Special::Ms,
            Field::MS_STATE.with(self.special(Special::Ms), state as u32),
        );
    }

    pub(super) fn is_in_double_exception(&self) -> bool {
        Field::MS_DOUBLE.of(self.special(Special::Ms)) == 1
    }

    #[inline]
    pub(super) fn enter_vector_if_due(&mut self) {
        let is_full = self.has_windows() && self.callers() == Window::PANES - 1;
        if !(is_full || self.state().externals.has_ready_line()) || !self.can_be_interrupted() {
            return;
        }
        let interrupt = self.takeable_line().map(EntryCause::Interrupt);
        if let Some(cause) = is_full.then_some(EntryCause::Overflow).or(interrupt) {
            self.enter_vector(cause);
        }
    }

    pub(super) fn can_be_interrupted(&self) -> bool {
        self.dispatch_state() == Some(DispatchState::Normal)
            && !self.is_in_double_exception()
            && self.has_vector()
    }

    pub(super) fn enter_vector(&mut self, cause: EntryCause) {
        let ms = self.special(Special::Ms);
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
            self.abandon_watch();
        }
        self.recorder.emit(Event::Vector(VectorEntry {
            core: self.core,
            cause,
            from: self.pc,
            to: self.in_vector(offset),
            state,
        }));
    }

    pub(super) fn fault(&mut self, cause: FaultCause, address: Addr, code: Option<Code>) {
        let has_vector = self.has_vector() && !self.is_left_to_runtime(cause);
        let state = self.dispatch_state();
        let handling = match state {
            _ if !has_vector => Handling::Stops,
            Some(DispatchState::Save) => Handling::KeepsPc,
            _ => Handling::Dispatched,
        };
        self.recorder.emit(Event::Fault(Box::new(Fault {
            core: self.core,
            pc: self.pc,
            code,
            cause,
            address,
            handling,
        })));
        match state {
            _ if !has_vector => {}
            _ if self.is_in_double_exception() => self.halt(),
            Some(DispatchState::Normal) => self.enter_vector(EntryCause::Fault),
            _ => self.enter_vector(EntryCause::DoubleFault),
        }
    }

    pub(super) fn halt(&mut self) {
        self.stop(match self.state().open_fault.map(|open| open.fault) {
            Some(Fault {
                cause, pc, address, ..
            }) => StopReason::Fault { cause, pc, address },
            None => StopReason::Halt,
        });
    }

    /// Whether a return or a `jx` to `target` is a handler's way back into the vector.
    #[inline]
    pub(super) fn is_tail_chain(&self, target: Addr) -> bool {
        dispatch::is_handlers_return(target - self.in_vector(0))
            && self.dispatch_state() == Some(DispatchState::Normal)
            && self.has_vector()
    }

    pub(super) fn jump_through_register(&mut self, target: Addr) {
        self.jump = Some(target);
        if self
            .runtime
            .is_some_and(|runtime| runtime.return_address == target)
        {
            self.afterwards(super::Consequence::Return);
        }
        if !self.is_tail_chain(target) {
            return;
        }
        self.add(Effect::LeaveHandler);
        if target == self.in_vector(dispatch::EXCEPTION_RETURN) {
            return self.set_dispatch_state(DispatchState::ChainNoInterrupt);
        }
        self.set_dispatch_state(DispatchState::Completed);
        if let Some(line) = self.state().externals.highest_active() {
            self.change_line(line, |word| Line::ACTIVE.with(word, 0));
        }
        let ps = self.special(Special::Ps);
        if Stack::of(ps) == Some(Stack::Cross) {
            self.set_special(Special::Ps, Stack::Kernel.put_in(ps));
        }
    }
}
