//! The mistakes that hang a Trainium 3, caught where a kernel makes them.

use super::polling::Touch;
use super::{Consequence, Cpu, Trap};
use crate::address::{Addr, CoreId, Region};
use crate::isa::flix::Encoding;
use crate::isa::mpu::Access;
use crate::isa::{Code, Field, idma};
use crate::model::event::*;
use crate::model::{Bank, Borrowed, Conduct, Location, Origin, Reported};
use crate::target::{Runtime, Unpublished};

/// What trn1's compiler pads a loop with: 8 bytes there, and the start of 16 here.
const LOOP_PADDING: [u8; 8] = [0x2F, 0x35, 0x40, 0x08, 0x00, 0x6F, 0xA5, 0x02];
/// Older stores are taken to have left the write buffer.
const MOST_UNFENCED: usize = 64;

impl Cpu<'_> {
    pub(super) fn site(&self) -> Site {
        Site {
            core: self.core,
            pc: self.pc,
        }
    }

    #[inline]
    pub(super) fn conduct(&mut self) -> &mut Conduct {
        &mut self.progress.cores[self.core.index()].conduct
    }

    /// Once in the run for each `key`, such as a window's address.
    pub(super) fn warn(&mut self, key: Addr, finding: Finding) {
        if self.progress.reported.insert(Reported {
            code: finding.code(),
            core: CoreId::FIRST,
            pc: key,
        }) {
            self.recorder.emit(Event::Finding(Box::new(finding)));
        }
    }

    /// Sees each load and store while some check needs to.
    #[inline(never)]
    pub(super) fn observe(&mut self, touch: Touch, at: Location, width: u8) -> Result<(), Trap> {
        let region = Region::new(at.address, width.into());
        if self.is_watched {
            self.note(touch, at, width);
        }
        if touch == Touch::Store && self.is_in_ring(region) {
            self.afterwards(Consequence::Log(region));
        }
        let Some(runtime) = self.runtime else {
            return Ok(());
        };
        let access = if touch == Touch::Store {
            Access::Store
        } else {
            Access::Load
        };
        self.check_copies(runtime, access, region)?;
        self.check_bytes(runtime, access, at, region.size, false)?;
        if access == Access::Store {
            self.note_unfenced(region);
        }
        Ok(())
    }

    fn note_unfenced(&mut self, stored: Region) {
        let unfenced = &mut self.conduct().unfenced;
        let touches = |known: &&mut Region| stored.base - known.base <= known.size;
        match unfenced.iter_mut().rev().take(8).find(touches) {
            Some(known) => known.size = known.size.max(stored.base - known.base + stored.size),
            None => {
                unfenced.drain(..unfenced.len().saturating_sub(MOST_UNFENCED));
                unfenced.push(stored);
            }
        }
    }

    fn check_copies(
        &mut self,
        runtime: &Runtime,
        access: Access,
        region: Region,
    ) -> Result<(), Trap> {
        let own_view =
            runtime.dma_view.base + runtime.dma_view.size.wrapping_mul(self.core.index() as u32);
        let site = self.site();
        for copy in &self.conduct().copies {
            let mut ends = [
                Some(copy.destination),
                (access == Access::Store).then_some(copy.source),
            ]
            .into_iter()
            .flatten();
            let is_touched = |end| {
                (0..region.size)
                    .map(|offset| region.base + offset)
                    .any(|address| {
                        copy.covers(end, address)
                            || (address.0 < runtime.dma_view.size
                                && copy.covers(end, own_view + address.0))
                    })
            };
            if ends.any(is_touched) {
                return Err(Finding::DmaUnwaited {
                    site,
                    descriptor: copy.at,
                    touch: Some(Reaching {
                        access,
                        address: region.base,
                        is_by_dma: false,
                    }),
                }
                .into());
            }
        }
        Ok(())
    }

    /// The rules about which memory a kernel uses, for its own accesses and for iDMA's.
    pub(super) fn check_bytes(
        &mut self,
        runtime: &Runtime,
        access: Access,
        at: Location,
        size: u32,
        is_by_dma: bool,
    ) -> Result<(), Trap> {
        let target = &self.plan.recipe.target;
        let site = self.site();
        let reaching = |address| Reaching {
            access,
            address,
            is_by_dma,
        };
        match at.bank {
            Bank::Private(owner)
                if access == Access::Store
                    && runtime.data.overlaps(Region::new(at.address, size)) =>
            {
                self.borrow(runtime, owner, Region::new(at.address, size))
            }
            Bank::Private(_) => {}
            _ if let Some(window) = target
                .memories
                .iter()
                .find(|memory| memory.contains(at.address)) =>
            {
                let unwritten = (access == Access::Load)
                    .then(|| {
                        self.recorder
                            .memory()
                            .cells(at, size)
                            .position(|cell| cell.origin == Origin::Unwritten)
                    })
                    .flatten();
                if let Some(offset) = unwritten {
                    self.warn(
                        window.base,
                        Finding::UnloadedInput {
                            site,
                            touch: reaching(at.address + offset as u32),
                        },
                    );
                }
            }
            _ if let Some(window) = runtime
                .windows
                .iter()
                .find(|window| window.contains(at.address)) =>
            {
                self.warn(
                    window.base,
                    Finding::RuntimeWindow {
                        site,
                        touch: reaching(at.address),
                    },
                )
            }
            _ if access == Access::Store && at.address < target.code_window.base => {
                return Err(Finding::FirmwareOverwritten {
                    site,
                    address: at.address,
                    is_code: true,
                }
                .into());
            }
            _ => {}
        }
        Ok(())
    }

    fn borrow(&mut self, runtime: &Runtime, owner: CoreId, region: Region) {
        let writer = self.site();
        let words = (u64::from(region.base.0 & !3)..region.end())
            .step_by(4)
            .map(|word| Addr(word as u32));
        for address in words.filter(|&address| runtime.owns(address)) {
            let original = self
                .recorder
                .memory()
                .word(Bank::Private(owner).at(address));
            let borrowed = &mut self.progress.cores[owner.index()].conduct.borrowed;
            match borrowed.binary_search_by_key(&address, |word| word.address) {
                Ok(position) => borrowed[position].writer = writer,
                Err(position) => borrowed.insert(
                    position,
                    Borrowed {
                        address,
                        original,
                        writer,
                    },
                ),
            }
        }
    }

    pub(super) fn check_return(&mut self) -> Result<(), Trap> {
        let site = self.site();
        let on_return = Addr(self.state().externals.get(idma::CURR_DESC));
        let borrowed = std::mem::take(&mut self.conduct().borrowed);
        let changed = borrowed
            .into_iter()
            .find(|word| self.peek(Bank::Private(self.core).at(word.address)) != word.original);
        let conduct = self.conduct();
        let on_entry = conduct.descriptor_on_entry;
        Err(match (conduct.copies.first(), changed) {
            (Some(copy), _) => Finding::DmaUnwaited {
                site,
                descriptor: copy.at,
                touch: None,
            },
            _ if on_return != on_entry => Finding::DmaNotRestored {
                site,
                on_entry,
                on_return,
            },
            (_, Some(word)) => Finding::FirmwareOverwritten {
                site: word.writer,
                address: word.address,
                is_code: false,
            },
            (None, None) => return Ok(()),
        }
        .into())
    }

    /// Before an instruction first runs. `origin` is that of its first byte.
    pub(super) fn check_code(&mut self, code: Code, origin: Origin) -> Result<(), Trap> {
        let Some(runtime) = self.runtime else {
            return Ok(());
        };
        if self
            .plan
            .libraries
            .iter()
            .any(|library| library.constructors.contains(&self.pc))
        {
            self.progress.constructed.insert(self.pc);
        }
        if origin == Origin::Unwritten && self.pc < self.plan.recipe.target.code_window.base {
            let word = (0..)
                .zip(runtime.context_words)
                .find(|&(_, word)| word == self.pc.0);
            return Err(Trap::Stop(word.map_or(
                StopReason::FirmwareCode,
                |(number, _)| StopReason::Unpublished {
                    what: Unpublished::ContextWord(number),
                    access: Access::Fetch,
                    address: self.pc,
                },
            )));
        }
        let Code::Bundle { bytes, .. } = code else {
            return Ok(());
        };
        let is_padding = bytes.starts_with(&LOOP_PADDING);
        let program = &self.plan.placed.program;
        if is_padding
            || program
                .sections_at(self.pc)
                .any(|id| program[id].is_only_for(self.pc, Encoding::A))
        {
            return Err(Finding::ForeignBundle {
                site: self.site(),
                is_padding,
            }
            .into());
        }
        Ok(())
    }

    /// Whether the fault would go to the real firmware's handler, whose code the model lacks.
    pub(super) fn is_left_to_runtime(&self, cause: FaultCause) -> bool {
        let number = Field::CAUSE.of(cause.exccause());
        self.plan
            .runtime()
            .filter(|_| self.plan.is_built_in())
            .is_some_and(|runtime| {
                let entry = self.peek(self.find(runtime.exception_table + 4 * number));
                runtime.exception_handlers.get(number as usize) == Some(&entry)
            })
    }

    /// Two faults have findings of their own.
    pub(super) fn as_mistake(&self, trap: Trap) -> Trap {
        let (Trap::Fault(cause, address), Some(_)) = (&trap, self.runtime) else {
            return trap;
        };
        let site = self.site();
        let reaching = |access| Reaching {
            access,
            address: *address,
            is_by_dma: false,
        };
        match *cause {
            FaultCause::NoMemory(access) if access != Access::Fetch => Finding::NoWindow {
                site,
                touch: reaching(access),
            }
            .into(),
            FaultCause::UnalignedVector(access) if self.is_left_to_runtime(*cause) => {
                Finding::VectorMisaligned {
                    site,
                    touch: reaching(access),
                }
                .into()
            }
            _ => trap,
        }
    }
}
