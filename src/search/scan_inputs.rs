//! What a compiled condition reads at one instruction of a scan.

use super::calls::{Call, Calls};
use super::followed_state::FollowedState;
use crate::address::{Addr, Region};
use crate::expr::{Anchors, Inputs, Unanswered};
use crate::isa::AddressRegister;
use crate::model::event::Step;
use crate::model::{Around, CoreState, Register, Scanned};
use crate::timeline::{PageCopies, Reading, Timeline};

pub(super) struct ScanInputs<'a> {
    pub timeline: &'a Timeline,
    pub scanned: &'a Scanned<'a>,
    pub step: &'a Step,
    pub is_before: bool,
    pub pages: &'a mut PageCopies,
    pub anchors: &'a Anchors,
    pub calls: &'a mut Calls,
    pub state: &'a mut Option<FollowedState>,
    pub has_read_unset: bool,
    /// Whether the anchors have not led to the frame.
    pub has_lost_frame: bool,
}

impl Inputs for ScanInputs<'_> {
    #[inline(always)]
    fn register(&self, register: AddressRegister) -> Option<u32> {
        let Around { before, after } = self.scanned.registers;
        let all = if self.is_before { before } else { after }?;
        Some(all[usize::from(register.number()) % 16])
    }

    #[inline(always)]
    fn core(&mut self, register: Register) -> Option<&CoreState> {
        self.state
            .as_mut()?
            .core(self.step.core, register, self.scanned, self.is_before)
    }

    #[inline(always)]
    fn load(&mut self, bytes: Region) -> Result<u64, Unanswered> {
        let reading = self.reading(bytes);
        self.pages.load(self.timeline, reading).ok_or_else(|| {
            match self.timeline.memory_map().at(bytes.base) {
                Some(_) => Unanswered::TooHard,
                None => Unanswered::NoValue,
            }
        })
    }

    #[inline(always)]
    fn frame_top(&mut self) -> Option<Addr> {
        let top = self.anchors.top(|register| self.register(register));
        self.has_lost_frame |= top.is_none();
        top
    }

    fn at_call(&mut self, function: Region, register: AddressRegister) -> Result<u32, Unanswered> {
        let (timeline, core) = (self.timeline, self.step.core);
        match self.call() {
            Some(call) if call.to == function.base => call
                .register(timeline, core, register)
                .ok_or(Unanswered::TooHard),
            Some(call) if !function.contains(call.to) => Err(Unanswered::NoValue),
            _ => Err(Unanswered::TooHard),
        }
    }

    fn note_local(&mut self, local: Region) -> Option<()> {
        let call = self.call()?.event;
        let reading = self.reading(local);
        self.has_read_unset |= !self.pages.is_written_since(self.timeline, reading, call)?;
        Some(())
    }
}

impl ScanInputs<'_> {
    /// The call of the running function.
    #[inline(always)]
    fn call(&mut self) -> Option<&mut Call> {
        // Calls are followed in the same chunks as the writes.
        if !self.pages.keep_following() {
            return None;
        }
        if !self.is_before {
            self.calls.follow(self.scanned);
        }
        let top = self.frame_top()?;
        self.calls
            .of_frame(self.timeline, self.scanned.index, self.step.core, top)
    }

    /// Brings the pages to the moment of the condition, and gives the reading of `bytes` then.
    #[inline(always)]
    fn reading(&mut self, bytes: Region) -> Reading {
        if !self.is_before {
            self.pages.follow(self.scanned.index, self.scanned.event);
        }
        Reading {
            core: self.step.core,
            bytes,
            next: self.scanned.index + u64::from(!self.is_before),
        }
    }
}
