//! The host: it stages the image, boots and claims the cores, loads the library and posts requests.

mod claim;
mod dispatch;
mod firmware;
mod stage;

pub use dispatch::has_reply;
pub use firmware::Piece;

use super::{Plan, Recorder};
use crate::address::CoreId;
use crate::model::event::*;
use crate::model::{Bank, HostTask};
use crate::target::{Releaser, Sharing, Side};

/// Where the staged image lies in device memory. Assumed: the real address comes from the driver's
/// allocator.
const STAGED_ADDRESS: u64 = 0x1_0000_0000;

pub struct Host<'a> {
    pub plan: &'a Plan<'a>,
    pub recorder: &'a mut Recorder,
}

impl<'a> Host<'a> {
    /// Does one task, and gives the next. A task that waits for the cores is done once none of them
    /// can run.
    pub fn perform(&mut self, task: HostTask) -> HostTask {
        let recipe = self.plan.recipe;
        let header = self.recorder.state().host.header;
        let is_built_in = recipe
            .firmware
            .as_ref()
            .is_some_and(|firmware| firmware.variant.is_some());
        let next = match task {
            HostTask::Stage => {
                let is_staged = header
                    .is_some_and(|header| stage::record(self.recorder, &recipe.options, &header));
                is_staged.then_some(HostTask::WriteFirmware { done: 0 })
            }
            HostTask::WriteFirmware { done } => Some(self.write_firmware(done)),
            HostTask::Release => Some(self.release()),
            HostTask::AwaitBoot => Some(if is_built_in || !recipe.target.sparse {
                HostTask::Claim
            } else {
                HostTask::Load { done: 0 }
            }),
            HostTask::Claim => claim::record(self.recorder, &recipe.target, &recipe.options)
                .then_some(HostTask::Load { done: 0 }),
            HostTask::Load { done } => header
                .and_then(|header| self.load(&header, done))
                .or(Some(HostTask::AwaitEnd)),
            HostTask::Request { done } => header.and_then(|header| self.request(&header, done)),
            HostTask::AwaitReply { done } => self.reply(done),
            HostTask::Prelink | HostTask::AwaitEnd | HostTask::Finished => None,
        };
        next.unwrap_or(HostTask::Finished)
    }

    /// One bank for shared RAM, and one for each core's DRAM.
    fn banks(&self, sharing: Sharing) -> impl Iterator<Item = Bank> + use<> {
        CoreId::first(if sharing == Sharing::Private {
            self.plan.recipe.target.cores
        } else {
            1
        })
        .map(move |core| Bank::of(sharing, core))
    }

    fn write_firmware(&mut self, done: u32) -> HostTask {
        let memories = self
            .plan
            .pieces
            .chunk_by(|one, next| one.sharing == next.sharing);
        let in_each_bank = |pieces: &'a [Piece<'a>]| {
            self.banks(pieces[0].sharing)
                .flat_map(move |bank| pieces.iter().map(move |piece| (bank, piece)))
        };
        let Some((bank, piece)) = memories.flat_map(in_each_bank).nth(done as usize) else {
            return HostTask::Release;
        };
        let payload = match piece.bytes {
            Some(bytes) => Payload::File {
                offset: piece.file_offset,
                bytes: bytes.to_vec(),
            },
            None => Payload::Zeros(piece.region.size),
        };
        let write = FirmwareWrite {
            file: piece.file as u32,
            to: bank.at(piece.region.base),
            payload,
        };
        self.recorder.emit(Event::Firmware(Box::new(write)));
        HostTask::WriteFirmware { done: done + 1 }
    }

    fn release(&mut self) -> HostTask {
        let release = match self.plan.recipe.target.released_by {
            _ if self
                .plan
                .recipe
                .options
                .inject
                .contains(&Injection::StallHeld) =>
            {
                Release::Held
            }
            Releaser::Host => Release::RunStall,
            Releaser::Sequencer => Release::Semaphore,
        };
        self.recorder.emit(Event::Release(release));
        HostTask::AwaitBoot
    }

    /// On hardware the device does this; how it is asked to is not published, so the host model
    /// does it.
    fn load(&mut self, header: &Header, done: u32) -> Option<HostTask> {
        let target = &self.plan.recipe.target;
        if done == 0 {
            let size = header.image_size();
            self.recorder.emit(Event::Load(Load::Record {
                image_address: STAGED_ADDRESS,
                selector: 0,
                size,
            }));
        }
        let into_each_bank = |side: Side| {
            let sharing = self
                .plan
                .memory_map
                .ram_holding(target.window(side))
                .unwrap_or(Sharing::Shared);
            self.banks(sharing).map(move |bank| (side, bank))
        };
        if let Some((side, bank)) = Side::BOTH
            .into_iter()
            .flat_map(into_each_bank)
            .nth(done as usize)
        {
            let from = Bank::Staged.span(header.part(side));
            self.recorder.transfer(
                Route::Dma,
                side.into(),
                from,
                bank.at(target.window(side).base),
            );
            return Some(HostTask::Load { done: done + 1 });
        }
        self.recorder.emit(Event::Load(Load::Checked {
            init: header.init,
            start: header.start,
        }));
        (header.start.0 != 0 && !self.plan.recipe.options.dispatch.is_empty())
            .then_some(HostTask::Request { done: 0 })
    }
}
