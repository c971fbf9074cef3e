//! Requests to the built-in firmware. The real protocol is not published, so the mailbox is the
//! model's own.

use super::Host;
use crate::address::{CoreId, Region};
use crate::elf::{Blob, KERNEL_TABLE_SECTION};
use crate::engine::{Plan, Recorder};
use crate::model::event::*;
use crate::model::{Activity, Bank, HostTask, Location};

// These three are shared with `samples/firmware.s`.
const MAILBOX_SYMBOL: &str = "host_mailbox";
const SERVED: u32 = 1;
const MISSED: u32 = 2;

const SERVING_CORE: CoreId = CoreId::FIRST;

/// Whether the firmware has posted its answer and gone back to sleep.
pub fn has_reply(plan: &Plan, recorder: &Recorder) -> bool {
    let status = |mailbox: Location| {
        recorder
            .memory()
            .word(mailbox.bank.at(mailbox.address + Request::STATUS_OFFSET))
    };
    recorder.state().core(SERVING_CORE).activity != Activity::Running
        && plan.mailbox().is_some_and(|mailbox| status(mailbox) != 0)
}

impl Plan<'_> {
    fn mailbox(&self) -> Option<Location> {
        let program = &self.placed.program;
        let library = self.placed.library;
        let mut named = program
            .find(MAILBOX_SYMBOL)
            .into_iter()
            .map(|named| named.spot);
        let in_firmware = named.find(|spot| {
            spot.section
                .is_some_and(|id| Some(program[id].file) != library)
        })?;
        Some(Bank::Private(SERVING_CORE).at(in_firmware.address))
    }
}

impl Host<'_> {
    fn blob(&self) -> Option<&Blob<'_>> {
        self.plan.blob.as_ref()?.as_ref().ok()
    }

    /// On the device.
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

    /// The first request is for the start symbol, and so names no kernel.
    fn kernel_of(&self, request: u32) -> Option<KernelId> {
        self.plan
            .recipe
            .options
            .dispatch
            .get(request.checked_sub(1)? as usize)
            .copied()
    }

    pub(super) fn request(&mut self, header: &Header, done: u32) -> Option<HostTask> {
        let task = match done {
            0 => Task::Start {
                init: header.init,
                start: header.start,
            },
            _ => Task::Kernel {
                id: self.kernel_of(done)?,
                table: self.kernel_table().unwrap_or_default(),
            },
        };
        self.recorder.emit(Event::Request(Box::new(Request {
            mailbox: self.plan.mailbox()?,
            task,
        })));
        let activity = self.recorder.state().core(SERVING_CORE).activity;
        if matches!(
            activity,
            Activity::Stopped(Stop {
                reason: StopReason::Waiti,
                ..
            }) | Activity::Asleep(Stop {
                reason: StopReason::Waiti,
                ..
            })
        ) {
            self.recorder.emit(Event::Wake(SERVING_CORE));
        }
        Some(HostTask::AwaitReply { done })
    }

    pub(super) fn reply(&mut self, done: u32) -> Option<HostTask> {
        let mailbox = self.plan.mailbox()?;
        let word = |offset| {
            self.recorder
                .memory()
                .word(mailbox.bank.at(mailbox.address + offset))
        };
        let answer = match word(Request::STATUS_OFFSET) {
            SERVED => Answer::Returned(word(Request::RESULT_OFFSET)),
            MISSED if self.kernel_table().is_none() => Answer::NoTable {
                has_sections: !self.blob()?.elf.sections.is_empty(),
            },
            MISSED => Answer::Miss,
            _ => Answer::Silence,
        };
        self.recorder.emit(Event::Reply(Reply {
            kernel: self.kernel_of(done),
            answer,
        }));
        (answer != Answer::Silence).then_some(HostTask::Request { done: done + 1 })
    }
}
