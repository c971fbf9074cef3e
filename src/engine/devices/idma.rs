//! The iDMA channel. A descriptor's bytes all move straight after the `wer` that lets it run, and only the
//! channel's registers lag (assumed).

use crate::address::{Addr, CoreId, Region};
use crate::engine::checks::{Accessor, KernelRules, windows};
use crate::engine::core::{Core, FollowUp, MAX_WRITTEN_MEMORY, Trap};
use crate::isa::idma::{self, Control, DmaDescriptor};
use crate::isa::mpu::Access;
use crate::isa::{External, Line};
use crate::model::event::*;
use crate::model::{Bank, Cell, Location, Origin, RangeSet};
use crate::target::{Device, RegionKind, Runtime};

/// How many descriptors and rows together one `wer` may start. A ring that never ends has more.
const MOST_WORK: u64 = 1 << 22;
const MOST_JUMPS: usize = 1024;

/// One core's channel.
pub struct Channel<'c, 'a> {
    core: &'c mut Core<'a>,
    rules: &'c mut KernelRules,
    runtime: &'a Runtime,
}

impl<'c, 'a> Channel<'c, 'a> {
    /// It is `None` on a target that has no iDMA.
    pub fn of(core: &'c mut Core<'a>, rules: &'c mut KernelRules) -> Option<Self> {
        Some(Self {
            runtime: core.plan.runtime()?,
            core,
            rules,
        })
    }

    pub fn has(register: External) -> bool {
        idma::NAMES.iter().any(|&(known, _)| known == register)
    }

    fn held(&self, register: External) -> u32 {
        self.core.state().externals.get(register)
    }

    pub fn read(&mut self, register: External) -> u32 {
        let under_way = self.core.clock().copies_under_way();
        match register {
            idma::STATUS if under_way > 0 => idma::BUSY,
            idma::NUM_DESC => self.held(register).wrapping_add(under_way),
            idma::STATUS => idma::DONE * idma::ENABLE.of(self.held(idma::CONTROL)),
            _ => self.held(register),
        }
    }

    pub fn write(&mut self, register: External, written: u32) -> Result<(), Trap> {
        let is_enabled = idma::ENABLE.of(if register == idma::CONTROL {
            written
        } else {
            self.held(idma::CONTROL)
        }) == 1;
        if is_enabled && (register == idma::DESC_INC || self.held(idma::NUM_DESC) > 0) {
            self.core.give_way()?;
        }
        let changes: &[_] = match register {
            idma::SETTINGS | idma::TIMEOUT | idma::DESC_START | idma::PRIVILEGE => {
                &[(register, written)]
            }
            idma::DESC_INC => &[(
                idma::NUM_DESC,
                self.held(idma::NUM_DESC).wrapping_add(written),
            )],
            idma::CONTROL if idma::RESET.of(written) == 1 => {
                &[(register, idma::ENABLE.of(written)), (idma::NUM_DESC, 0)]
            }
            idma::CONTROL => &[(register, idma::ENABLE.of(written))],
            _ => &[],
        };
        changes
            .iter()
            .for_each(|&(register, value)| self.core.add(Effect::External { register, value }));
        self.core.afterwards(FollowUp::StartCopies);
        Ok(())
    }

    /// Runs the descriptors that are pending, and shows each to `started`.
    pub fn run(&mut self, mut started: impl FnMut(&Core, &DmaDescriptor)) -> Result<(), Trap> {
        let (mut work, mut bytes) = (0, 0);
        while idma::ENABLE.of(self.held(idma::CONTROL)) == 1 && self.held(idma::NUM_DESC) > 0 {
            let descriptor = self.next_descriptor()?;
            work += 1 + u64::from(descriptor.rows);
            bytes =
                (u64::from(descriptor.rows) * u64::from(descriptor.row_size)).saturating_add(bytes);
            if work > MOST_WORK
                || bytes > MAX_WRITTEN_MEMORY as u64
                || self.core.memory().bytes_on_cores() > self.core.plan.memory_limit
            {
                return Err(Trap::Stop(StopReason::MemoryLimit));
            }
            self.copy(descriptor)?;
            self.rules.start_copy(self.core.id, descriptor);
            started(self.core, &descriptor);
        }
        Ok(())
    }

    fn next_descriptor(&mut self) -> Result<DmaDescriptor, Trap> {
        let mut at = match Control::of(self.held(idma::CURR_TYPE)) {
            Control::Copy { size, .. } if idma::FETCH_START.of(self.held(idma::SETTINGS)) == 0 => {
                Addr(self.held(idma::CURR_DESC)) + size
            }
            _ => Addr(self.held(idma::DESC_START)),
        };
        let site = self.core.site();
        let error = |descriptor, control, null_end| {
            Err(Finding::DmaError {
                site,
                descriptor,
                control,
                null_end,
            }
            .into())
        };
        for _ in 0..MOST_JUMPS {
            let (owner, address) = self.runtime.seen_by_dma(self.core.id, at);
            let (dram, memory) = (self.core.plan.recipe.target.dram, self.core.memory());
            if !dram.holds(Region::new(address, 16)) || address.0 % 4 != 0 {
                break;
            }
            let word = |number: u32| memory.word(Bank::Private(owner).at(address + 4 * number));
            let control = word(0);
            match Control::of(control) {
                Control::Jump(target) => at = target,
                Control::NotModelled => {
                    return Err(Trap::Stop(StopReason::Descriptor { at, control }));
                }
                Control::Unknown => return error(at, Some(word(0)), None),
                Control::Copy { has_rows, .. } => {
                    let descriptor = DmaDescriptor::read(at, has_rows, word);
                    let ends = [
                        (Access::Load, descriptor.source),
                        (Access::Store, descriptor.destination),
                    ];
                    if let Some((access, _)) =
                        ends.into_iter().find(|(_, end)| end.start == Addr(0))
                    {
                        return error(at, Some(descriptor.control), Some(access));
                    }
                    let bytes = Region::new(address, if has_rows { 28 } else { 16 });
                    self.rules.check_fenced(self.core, at, bytes);
                    return Ok(descriptor);
                }
            }
        }
        error(at, None, None)
    }

    /// Where the bytes of `row` start, and how many of them lie in that one memory.
    fn locate(&mut self, access: Access, row: Region) -> Result<(Location, u32), Trap> {
        let (owner, address) = self.runtime.seen_by_dma(self.core.id, row.base);
        self.core.check_published(access, address)?;
        let site = self.core.site();
        let missing = || Finding::NoWindow {
            site,
            touch: Touch {
                access,
                address: row.base,
                is_by_dma: true,
            },
        };
        let memory = self.core.plan.memory_map.at(address);
        let memory = memory
            .filter(|memory| {
                !matches!(
                    memory.kind,
                    RegionKind::Device(Device::Uart | Device::UartStatus)
                )
            })
            .ok_or_else(missing)?;
        let size = row
            .size
            .min(memory.region.size - (address - memory.region.base));
        let (bottom, limit) = (self.runtime.stack.base, self.runtime.lowest_stack_for_dma);
        if Region::new(bottom, limit - bottom).overlaps(Region::new(address, size)) {
            let finding = Finding::StackOverflow {
                site,
                address: address.max(bottom),
                limit,
                kind: StackProblem::TooDeepForDma,
            };
            self.core.report(CoreId::FIRST, site.pc, finding);
        }
        Ok((Bank::of(memory.kind.sharing(), owner).at(address), size))
    }

    fn runs_of(&mut self, descriptor: &DmaDescriptor) -> Result<Vec<CopiedRun>, Trap> {
        let mut runs = Vec::new();
        for number in 0..descriptor.rows {
            let [source, destination] = [descriptor.source, descriptor.destination]
                .map(|end| descriptor.row(end, number).base);
            let mut done = 0;
            while done < descriptor.row_size {
                let (from, readable) = self.locate(
                    Access::Load,
                    Region::new(source + done, descriptor.row_size - done),
                )?;
                let (to, size) =
                    self.locate(Access::Store, Region::new(destination + done, readable))?;
                runs.push(CopiedRun { from, to, size });
                done += size;
            }
        }
        Ok(runs)
    }

    fn copy(&mut self, descriptor: DmaDescriptor) -> Result<(), Trap> {
        let runs = self.runs_of(&descriptor)?;
        let written: RangeSet = runs
            .iter()
            .map(|run| run.to.span(run.size).keys())
            .collect();
        let reads_its_output = runs
            .iter()
            .any(|run| written.overlaps(&run.from.span(run.size).keys()));
        let mut batches: Vec<_> = runs
            .chunks(if reads_its_output { 1 } else { usize::MAX })
            .collect();
        batches.resize(batches.len().max(1), &[]);
        let (pending, last) = (self.held(idma::NUM_DESC) - 1, batches.len() - 1);
        let notifies = idma::NOTIFY.of(descriptor.control) == 1
            && self.core.plan.recipe.target.interrupts.has(Line::IDMA_DONE);
        for (number, batch) in batches.into_iter().enumerate() {
            let notified = (notifies && number == last)
                .then(|| Line::PENDING.with(self.held(Line::IDMA_DONE.register()), 1));
            let mut cells = Vec::new();
            for run in batch {
                self.read_run(&descriptor, run, &mut cells)?;
            }
            let settings = idma::FETCH_START.with(self.held(idma::SETTINGS), 0);
            let copy = DmaCopy {
                core: self.core.id,
                descriptor,
                runs: batch.to_vec(),
                cells,
                settings,
                pending,
                notified,
            };
            windows::note_copy(self.core, &mut self.rules.hangs, &copy, number == 0);
            self.core.recorder.emit(Event::Copy(Box::new(copy)));
        }
        Ok(())
    }

    fn read_run(
        &mut self,
        descriptor: &DmaDescriptor,
        run: &CopiedRun,
        cells: &mut Vec<Cell>,
    ) -> Result<(), Trap> {
        let (core, source) = (&mut *self.core, run.from.span(run.size));
        if let Some(runtime) = core.runtime {
            self.rules
                .check_bytes(core, runtime, Access::Load, source, Accessor::Dma)?;
            self.rules.check_bytes(
                core,
                runtime,
                Access::Store,
                run.to.span(run.size),
                Accessor::Dma,
            )?;
            if run.from == core.find(run.from.address) {
                self.rules.check_fenced(core, descriptor.at, source.region);
            }
        }
        let is_ram = core.plan.memory_map.ram_holding(source.region).is_some();
        cells.extend(
            core.memory()
                .cells(run.from, run.size)
                .map(|cell| match cell.origin {
                    Origin::Poison => cell,
                    _ => Cell {
                        value: if is_ram { cell.value } else { 0 },
                        origin: Origin::Stored,
                    },
                }),
        );
        Ok(())
    }
}
