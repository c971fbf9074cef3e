//! Requests to the built-in firmware. The real protocol is not published, so the mailbox is the
//! model's own.

use super::Host;
use crate::address::{CoreId, Region};
use crate::engine::Plan;
use crate::engine::plan::HostWork;
use crate::engine::recorder::Recorder;
use crate::formats::elf::{Blob, KERNEL_TABLE_SECTION};
use crate::model::event::*;
use crate::model::{Activity, Bank, Location};

// These two are shared with `samples/firmware.s`.

const SERVED: u32 = 1;
const MISSED: u32 = 2;

const SERVING_CORE: CoreId = CoreId::FIRST;

/// Whether the firmware has posted its answer to that piece of work, and gone back to sleep.
pub fn has_reply(plan: &Plan, recorder: &Recorder, done: u32) -> bool {
    let is_call = matches!(plan.work.get(done as usize), Some(HostWork::Call { .. }));
    CoreId::first(if is_call { plan.calling_cores() } else { 1 }).all(|core| {
        recorder.state.core(core).activity != Activity::Running && plan.has_served(recorder, core)
    })
}

impl Plan<'_> {
    /// How many cores a kernel is called on.
    pub(super) fn calling_cores(&self) -> u8 {
        if self.runtime().is_some() {
            self.recipe.target.cores
        } else {
            1
        }
    }

    pub(super) fn has_served(&self, recorder: &Recorder, core: CoreId) -> bool {
        self.mailbox.is_some_and(|mailbox| {
            recorder
                .memory
                .word(Bank::Private(core).at(mailbox + HostRequest::STATUS_OFFSET))
                != 0
        })
    }

    fn serving_mailbox(&self) -> Option<Location> {
        Some(Bank::Private(SERVING_CORE).at(self.mailbox?))
    }
}

impl Host<'_> {
    fn blob(&self) -> Option<&Blob<'_>> {
        self.plan.libraries.first()?.admission.as_ref().ok()
    }

    /// The device addresses of the first library's kernel table, if it has one.
    fn kernel_table(&self) -> Option<Region> {
        let blob = self.blob()?;
        let section = blob.elf.section(KERNEL_TABLE_SECTION)?;
        let descriptor = Descriptor::of(blob, &self.plan.recipe.target);
        let placement = if blob.split.code.contains(section.address) {
            descriptor.code
        } else {
            descriptor.data
        };
        Some(Region::new(
            placement.moved(section.address),
            section.size & !7,
        ))
    }

    pub(super) fn request(&mut self, kernel: Option<KernelId>) -> Option<()> {
        let header = self.plan.libraries.first()?.placed.header()?;
        let task = match kernel {
            None => Task::Start {
                init: header.init,
                start: header.start,
            },
            Some(id) => Task::Kernel {
                id,
                table: self.kernel_table().unwrap_or_default(),
            },
        };
        self.recorder.emit(Event::Request(Box::new(HostRequest {
            mailbox: self.plan.serving_mailbox()?,
            task,
        })));
        self.wake(SERVING_CORE);
        Some(())
    }

    pub(super) fn wake(&mut self, core: CoreId) {
        if let Activity::Stopped(stop) | Activity::Asleep(stop) =
            self.recorder.state.core(core).activity
            && stop.reason == StopReason::Waiti
        {
            self.recorder.emit(Event::Wake(core));
        }
    }

    pub(super) fn reply(&mut self, kernel: Option<KernelId>) -> Option<Answer> {
        let mailbox = self.plan.serving_mailbox()?;
        let word = |offset| {
            self.recorder
                .memory
                .word(mailbox.bank.at(mailbox.address + offset))
        };
        let answer = match word(HostRequest::STATUS_OFFSET) {
            SERVED => Answer::Returned(word(HostRequest::RESULT_OFFSET)),
            MISSED if self.kernel_table().is_none() => Answer::NoTable {
                has_sections: !self.blob()?.elf.sections.is_empty(),
            },
            MISSED => Answer::Miss,
            _ => Answer::Silence,
        };
        let has_used_context = self
            .plan
            .context_used
            .is_some_and(|address| self.recorder.memory.word(mailbox.bank.at(address)) != 0);
        self.recorder.emit(Event::Reply(Reply { kernel, answer }));
        if let (None, Answer::Returned(result @ 1..), true) = (kernel, answer, has_used_context) {
            self.recorder
                .emit(Event::Finding(Box::new(Finding::StartRefused { result })));
        }
        Some(answer)
    }
}
