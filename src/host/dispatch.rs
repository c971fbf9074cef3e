//! Requests to the built-in firmware. The real protocol is not published, so the mailbox is the model's own.

use crate::address::{CoreId, Region};
use crate::device::Device;
use crate::elf::{Blob, KERNEL_TABLE_SECTION};
use crate::prelink;
use crate::run::Manifest;
use crate::timeline::event::*;
use crate::timeline::{Activity, Bank, Halt, Recorder};

// These three are shared with `samples/firmware.s`.
const MAILBOX_SYMBOL: &str = "host_mailbox";
const SERVED: u32 = 1;
const MISSED: u32 = 2;

pub fn record(
    recorder: &mut Recorder,
    device: &mut Device,
    manifest: &Manifest,
    blob: &Blob,
    header: &Header,
) -> Result<(), Halt> {
    let core = CoreId::FIRST;
    let (program, library) = (manifest.symbols.program(), manifest.symbols.library);
    let mut named = program.find(MAILBOX_SYMBOL).into_iter().map(|named| named.spot);
    let Some(mailbox) = named.find(|spot| spot.section.is_some_and(|id| Some(program[id].file) != library)) else {
        return Ok(());
    };
    let mailbox = Bank::Dram(core).at(mailbox.address);
    let descriptor = prelink::describe(blob, &manifest.recipe.target);
    let section = blob.elf.section(KERNEL_TABLE_SECTION);
    let table = section.map_or(Region::default(), |section| {
        let placement = if blob.split.code.contains(section.address) { descriptor.code } else { descriptor.data };
        Region::new(placement.moved(section.address), section.size & !7)
    });

    let kernels = manifest.recipe.options.dispatch.iter().map(|&id| (Some(id), Task::Kernel { id, table }));
    for (kernel, task) in std::iter::once((None, Task::Start { init: header.init, start: header.start })).chain(kernels)
    {
        recorder.emit(Event::Request(Box::new(Request { mailbox, task })))?;
        if matches!(recorder.state().core(core).activity, Activity::Stopped(Stop { reason: StopReason::Waiti, .. })) {
            recorder.emit(Event::Wake(core))?;
            device.run(recorder, core)?;
        }
        let word = |offset| recorder.memory().word(mailbox.bank.at(mailbox.address + offset));
        let answer = match word(Request::STATUS_OFFSET) {
            SERVED => Answer::Returned(word(Request::RESULT_OFFSET)),
            MISSED if section.is_none() => Answer::NoTable { has_sections: !blob.elf.sections.is_empty() },
            MISSED => Answer::Miss,
            _ => Answer::Silence,
        };
        recorder.emit(Event::Reply(Reply { kernel, answer }))?;
        if answer == Answer::Silence {
            break;
        }
    }
    Ok(())
}
