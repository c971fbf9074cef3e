//! The mistakes that hang a Trainium 3, caught where a kernel makes them.

use super::hang::HangDetector;
use super::{Accessor, tiles};
use crate::address::{Addr, CoreId, MAX_CORES, Region};
use crate::engine::core::{Core, Trap};
use crate::isa::flix::Encoding;
use crate::isa::mpu::Access;
use crate::isa::{Code, Field, idma};
use crate::model::Location;
use crate::model::event::*;
use crate::model::{Bank, Origin, Span};
use crate::target::{Runtime, Unpublished};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// What trn1's compiler pads a loop with: 8 bytes there, and the start of 16 here.
const LOOP_PADDING: [u8; 8] = [0x2F, 0x35, 0x40, 0x08, 0x00, 0x6F, 0xA5, 0x02];
/// Older stores are taken to have left the write buffer.
const MOST_UNFENCED: usize = 64;
const MOST_UNWAITED: usize = 256;

/// What one core has done during a call, as far as a later check depends on it.
#[derive(Default, Serialize, Deserialize)]
struct CallHistory {
    /// `CURR_DESC` as it was when the kernel was called.
    descriptor_on_entry: Addr,
    /// The copies that the core has started and not waited for.
    copies: VecDeque<idma::DmaDescriptor>,
    /// What it has last read about them.
    last_read: Option<ChannelRead>,
    /// The core's last stores since a `memw`.
    unfenced: VecDeque<Region>,
    /// The words of the firmware's data that have been written, each with its first value and the
    /// last instruction to write it.
    borrowed: BTreeMap<Addr, (u32, Site)>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct KernelRules {
    cores: [CallHistory; MAX_CORES],
    /// The libraries' constructors that have run.
    pub constructed: BTreeSet<Addr>,
    pub hangs: HangDetector,
}

/// How iDMA addresses the core's own memory at `address`, if it can.
fn seen_by_dma(core: &Core, runtime: &Runtime, address: Addr) -> Option<Addr> {
    let view = runtime.dma_view;
    (address.0 < view.size)
        .then(|| view.base + view.size.wrapping_mul(core.id.index() as u32) + address.0)
}

/// What keeps the instruction at `start` from running in a kernel.
fn obstacle(core: &Core, start: Location, code: Code) -> Option<Trap> {
    let (runtime, pc) = (core.runtime?, start.address);
    if core.memory().cell(start).origin == Origin::Unwritten
        && pc < core.plan.recipe.target.code_window.base
    {
        let word = (0..)
            .zip(runtime.context_words)
            .find(|&(_, word)| word == pc.0);
        return Some(Trap::Stop(word.map_or(
            StopReason::FirmwareCode,
            |(number, _)| StopReason::Unpublished {
                what: Unpublished::ContextWord(number),
                access: Access::Fetch,
                address: pc,
            },
        )));
    }
    let Code::Bundle { bytes, .. } = code else {
        return None;
    };
    let is_padding = bytes.starts_with(&LOOP_PADDING);
    let program = &core.plan.placed.program;
    let is_foreign = is_padding
        || program
            .sections_at(pc)
            .any(|id| program[id].is_only_for(pc, Encoding::A));
    is_foreign.then(|| {
        Finding::ForeignBundle {
            site: Site { core: core.id, pc },
            is_padding,
        }
        .into()
    })
}

fn is_constructor(core: &Core, pc: Addr) -> bool {
    core.runtime.is_some()
        && core
            .plan
            .libraries
            .iter()
            .any(|library| library.constructors.contains(&pc))
}

pub(super) fn watches_code(core: &Core, start: Location, code: Code) -> bool {
    is_constructor(core, start.address) || obstacle(core, start, code).is_some()
}

impl KernelRules {
    /// A kernel is called on `core`, whose `CURR_DESC` is `descriptor`.
    pub fn begin_call(&mut self, core: CoreId, descriptor: Addr) {
        let history = &mut self.cores[core.index()];
        history.descriptor_on_entry = descriptor;
        history.borrowed.clear();
    }

    pub(super) fn watches(&self, core: &Core, access: Access, span: Span) -> bool {
        let Some(runtime) = core.runtime else {
            return false;
        };
        let is_firmwares = match span.bank {
            Bank::Private(_) => runtime.data.overlaps(span.region),
            _ => span.region.base < core.plan.recipe.target.code_window.base,
        };
        let copies = &self.cores[core.id.index()].copies;
        (access == Access::Store && is_firmwares)
            || copies
                .iter()
                .any(|copy| Self::may_copy(core, copy, span.region))
    }

    /// Whether `copy` may read or write some of `region`, as the core sees that.
    pub fn may_copy(core: &Core, copy: &idma::DmaDescriptor, region: Region) -> bool {
        let by_dma = core
            .runtime
            .and_then(|runtime| seen_by_dma(core, runtime, region.base));
        let mut starts = by_dma.into_iter().chain([region.base]);
        starts.any(|start| copy.may_reach(Region::new(start, region.size)))
    }

    pub(super) fn access(
        &mut self,
        core: &mut Core,
        access: Access,
        span: Span,
        by: Accessor,
    ) -> Result<(), Trap> {
        let Some(runtime) = core.runtime else {
            return Ok(());
        };
        let region = span.region;
        for copy in &self.cores[core.id.index()].copies {
            let mut ends = [
                Some(copy.destination),
                (access == Access::Store).then_some(copy.source),
            ]
            .into_iter()
            .flatten();
            let is_touched = |end| {
                let bytes = (0..region.size).map(|offset| region.base + offset);
                let mut views = bytes
                    .flat_map(|address| [Some(address), seen_by_dma(core, runtime, address)])
                    .flatten();
                views.any(|address| copy.covers(end, address))
            };
            if ends.any(is_touched) {
                let touch = Some(Touch {
                    access,
                    address: region.base,
                    is_by_dma: false,
                });
                return Err(Finding::DmaUnwaited {
                    site: core.site(),
                    descriptor: copy.at,
                    touch,
                    last_read: self.cores[core.id.index()].last_read,
                }
                .into());
            }
        }
        self.check_bytes(core, runtime, access, span, by)?;
        if access == Access::Store {
            self.note_store(core.id, region);
        }
        Ok(())
    }

    /// Takes note of a store, which a copy must not read before a `memw`.
    #[inline]
    pub fn note_store(&mut self, core: CoreId, stored: Region) {
        let unfenced = &mut self.cores[core.index()].unfenced;
        match unfenced
            .iter_mut()
            .rev()
            .take(8)
            .find(|known| stored.base - known.base <= known.size)
        {
            Some(known) => known.size = known.size.max(stored.base - known.base + stored.size),
            None => {
                if unfenced.len() > MOST_UNFENCED {
                    unfenced.pop_front();
                }
                unfenced.push_back(stored);
            }
        }
    }

    /// The core has run a `memw`.
    #[inline]
    pub fn fence(&mut self, core: CoreId) {
        self.cores[core.index()].unfenced.clear();
    }

    /// iDMA reads these bytes of the core's, for the descriptor at that address.
    pub fn check_fenced(&self, core: &mut Core, descriptor: Addr, read: Region) {
        if let Some(stored) = self.cores[core.id.index()]
            .unfenced
            .iter()
            .find(|stored| stored.overlaps(read))
        {
            let finding = Finding::DmaNoMemw {
                site: core.site(),
                descriptor,
                stored: stored.base.max(read.base),
            };
            core.report(CoreId::FIRST, core.underway.pc, finding);
        }
    }

    pub fn start_copy(&mut self, core: CoreId, descriptor: idma::DmaDescriptor) {
        let CallHistory {
            copies, last_read, ..
        } = &mut self.cores[core.index()];
        *last_read = None;
        copies.drain(..copies.len().saturating_sub(MOST_UNWAITED));
        copies.push_back(descriptor);
    }

    /// The core has read that all but `left` of its copies have ended. This gives those.
    pub fn wait_for_copies(
        &mut self,
        core: CoreId,
        read: ChannelRead,
        left: usize,
    ) -> Vec<idma::DmaDescriptor> {
        let CallHistory {
            copies, last_read, ..
        } = &mut self.cores[core.index()];
        *last_read = Some(read);
        copies.drain(..copies.len().saturating_sub(left)).collect()
    }

    /// The rules about which memory a kernel uses, for its own accesses and for iDMA's.
    pub fn check_bytes(
        &mut self,
        core: &mut Core,
        runtime: &Runtime,
        access: Access,
        span: Span,
        by: Accessor,
    ) -> Result<(), Trap> {
        let (site, start) = (core.site(), span.region.base);
        let touch = |address| Touch {
            access,
            address,
            is_by_dma: by == Accessor::Dma,
        };
        match span.bank {
            Bank::Private(owner)
                if access == Access::Store && runtime.data.overlaps(span.region) =>
            {
                let words = (u64::from(start.0 & !3)..span.region.end())
                    .step_by(4)
                    .map(|word| Addr(word as u32));
                for address in words.filter(|&address| runtime.owns(address)) {
                    let original = core.memory().word(span.bank.at(address));
                    let borrowed = &mut self.cores[owner.index()].borrowed;
                    borrowed.entry(address).or_insert((original, site)).1 = site;
                }
            }
            Bank::Private(_) => {}
            _ if let Some(window) = core.plan.recipe.target.window_at(start) => {
                tiles::check(core, window, access, span, by)?
            }
            _ if let Some(window) =
                runtime.windows.iter().find(|window| window.contains(start)) =>
            {
                let touch = touch(start);
                let finding = Finding::RuntimeWindow { site, touch };
                core.report(CoreId::FIRST, window.base, finding)
            }
            _ if access == Access::Store && start < core.plan.recipe.target.code_window.base => {
                return Err(Finding::FirmwareOverwritten {
                    site,
                    address: start,
                    is_code: true,
                }
                .into());
            }
            _ => {}
        }
        Ok(())
    }

    /// The kernel returns on this core.
    pub fn check_return(&mut self, core: &Core) -> Result<(), Trap> {
        let history = &mut self.cores[core.id.index()];
        let (site, on_entry) = (core.site(), history.descriptor_on_entry);
        let on_return = Addr(core.state().externals.get(idma::CURR_DESC));
        let mut borrowed = std::mem::take(&mut history.borrowed).into_iter();
        let changed = borrowed.find(|&(address, (original, _))| {
            core.memory().word(Bank::Private(core.id).at(address)) != original
        });
        Err(Trap::from(match (history.copies.front(), changed) {
            (Some(copy), _) => Finding::DmaUnwaited {
                site,
                descriptor: copy.at,
                touch: None,
                last_read: history.last_read,
            },
            _ if on_return != on_entry => Finding::DmaNotRestored {
                site,
                on_entry,
                on_return,
            },
            (_, Some((address, (_, site)))) => Finding::FirmwareOverwritten {
                site,
                address,
                is_code: false,
            },
            (None, None) => return Ok(()),
        }))
    }

    pub(super) fn code(&mut self, core: &Core, start: Location, code: Code) -> Result<(), Trap> {
        self.constructed
            .extend(is_constructor(core, start.address).then_some(start.address));
        obstacle(core, start, code).map_or(Ok(()), Err)
    }

    /// Whether the fault would go to the real firmware's handler, whose code the model lacks.
    pub fn is_left_to_runtime(core: &Core, cause: FaultCause) -> bool {
        let number = Field::CAUSE.of(cause.exccause());
        core.plan
            .runtime()
            .filter(|_| core.plan.is_built_in())
            .is_some_and(|runtime| {
                let entry = core
                    .memory()
                    .word(core.find(runtime.exception_table + 4 * number));
                runtime.exception_handlers.get(number as usize) == Some(&entry)
            })
    }

    /// In a kernel, two faults have findings of their own.
    pub fn as_mistake(core: &Core, trap: Trap) -> Trap {
        let (&Trap::Fault(cause, address), Some(_)) = (&trap, core.runtime) else {
            return trap;
        };
        let site = core.site();
        let touch = |access| Touch {
            access,
            address,
            is_by_dma: false,
        };
        match cause {
            FaultCause::NoMemory(access) if access != Access::Fetch => Finding::NoWindow {
                site,
                touch: touch(access),
            }
            .into(),
            FaultCause::UnalignedVector(access) if Self::is_left_to_runtime(core, cause) => {
                Finding::VectorMisaligned {
                    site,
                    touch: touch(access),
                }
                .into()
            }
            _ => trap,
        }
    }
}
