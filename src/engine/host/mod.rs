//! The host: it stages the image, boots and claims the cores, loads the library and posts requests.

mod claim;
mod dispatch;
mod kernels;
mod stage;

pub use dispatch::has_reply;

use super::Plan;
use super::plan::{HostWork, Piece};
use crate::address::CoreId;
use crate::engine::progress::{HostTask, Progress};
use crate::engine::recorder::Recorder;
use crate::model::Bank;
use crate::model::event::*;
use crate::target::{Releaser, Sharing, Side};

/// Where the staged image lies in device memory. Assumed: the real address comes from the driver's
/// allocator.
const STAGED_ADDRESS: u64 = 0x1_0000_0000;

pub struct Host<'a> {
    pub plan: &'a Plan<'a>,
    pub recorder: &'a mut Recorder,
    pub progress: &'a mut Progress,
}

impl<'a> Host<'a> {
    /// Does one task, and gives the next. A task that waits for the cores is done once none of them
    /// can run.
    pub fn perform(&mut self, task: HostTask) -> HostTask {
        let recipe = self.plan.recipe;
        let headers = || {
            Vec::from_iter(
                self.plan
                    .libraries
                    .iter()
                    .filter_map(|library| library.placed.header()),
            )
        };
        let is_built_in = self.plan.is_built_in();
        let next = match task {
            HostTask::Stage => stage::record(self.recorder, &recipe.options, &headers())
                .then_some(HostTask::WriteFirmware { done: 0 }),
            HostTask::WriteFirmware { done } => Some(self.write_firmware(done)),
            HostTask::Release => Some(self.release()),
            HostTask::AwaitBoot => Some(if is_built_in || !recipe.target.sparse {
                HostTask::Claim
            } else {
                HostTask::Load { done: 0 }
            }),
            HostTask::Claim => claim::record(self.recorder, &recipe.target, &recipe.options)
                .then_some(HostTask::Load { done: 0 }),
            HostTask::Load { done } => self.load(done),
            HostTask::Request { done } => self.work(done),
            HostTask::AwaitReply { done } => self
                .await_reply(done)
                .then_some(HostTask::Request { done: done + 1 }),
            HostTask::Prelink | HostTask::AwaitEnd | HostTask::Finished => None,
        };
        next.unwrap_or(HostTask::Finished)
    }

    fn work(&mut self, done: u32) -> Option<HostTask> {
        match self.plan.work.get(done as usize)? {
            &HostWork::Request(kernel) => self.request(kernel)?,
            HostWork::Call {
                kernel, argument, ..
            } => self.call(kernel, *argument)?,
            &HostWork::Input(piece) => {
                self.write_input(piece);
                return Some(HostTask::Request { done: done + 1 });
            }
            &HostWork::Unload(library) => {
                self.recorder.emit(Event::Load(Load::Unload {
                    selector: library as u32,
                }));
                return Some(HostTask::Request { done: done + 1 });
            }
            HostWork::Memset { record, memset } => {
                self.memset(*record, memset)?;
                return Some(HostTask::Request { done: done + 1 });
            }
        }
        Some(HostTask::AwaitReply { done })
    }

    /// Records the answer to a piece of work, and says whether the run goes on.
    fn await_reply(&mut self, done: u32) -> bool {
        match self.plan.work.get(done as usize) {
            Some(&HostWork::Request(kernel)) => self
                .reply(kernel)
                .is_some_and(|answer| answer != Answer::Silence),
            Some(HostWork::Call { kernel, starts, .. }) => self.end_call(kernel, *starts),
            _ => false,
        }
    }

    /// The banks of one kind of memory: one for shared RAM, or one for each core's DRAM.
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
        // The user's own firmware takes no requests, so its inputs must be there from the start.
        for work in self.plan.work.iter().filter(|_| !self.plan.is_built_in()) {
            if let HostWork::Input(piece) = work {
                self.write_input(*piece);
            }
        }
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

    /// Copies the next staged library into its windows. On hardware the device does this; how it is
    /// asked to is not published, so the host model does it.
    fn load(&mut self, done: u32) -> Option<HostTask> {
        let Some(library) = self.plan.libraries.get(done as usize) else {
            return Some(if self.plan.is_built_in() {
                HostTask::Request { done: 0 }
            } else {
                HostTask::AwaitEnd
            });
        };
        let header = library.placed.header()?;
        self.recorder.emit(Event::Load(Load::Record {
            image_address: STAGED_ADDRESS + u64::from(header.at.0),
            selector: done,
            size: header.image_size(),
        }));
        for side in Side::BOTH {
            let window = library.placed.target.window(side);
            for bank in self.banks(
                self.plan
                    .memory_map
                    .ram_holding(self.plan.recipe.target.window(side))
                    .unwrap_or(Sharing::Shared),
            ) {
                self.recorder.transfer(
                    Route::Dma,
                    side.into(),
                    Bank::Staged.span(header.part(side)),
                    bank.at(window.base),
                );
            }
        }
        self.recorder.emit(Event::Load(Load::Checked {
            init: header.init,
            start: header.start,
        }));
        (header.start.0 != 0).then_some(HostTask::Load { done: done + 1 })
    }
}
