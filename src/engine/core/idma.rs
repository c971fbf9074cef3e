//! The iDMA channel. A descriptor runs whole, straight after the `wer` that lets it (assumed).

use super::{Consequence, Cpu, MAX_WRITTEN_MEMORY, Trap};
use crate::address::{Addr, Region};
use crate::isa::idma::{self, Control, Descriptor};
use crate::isa::mpu::Access;
use crate::isa::{External, Line};
use crate::model::event::*;
use crate::model::{Bank, Cell, Location, Origin, RangeSet};
use crate::target::{Device, RegionKind, Runtime};

/// Of one `wer`, in descriptors and rows together. A ring that never ends has more.
const MOST_WORK: u64 = 1 << 22;
const MOST_JUMPS: usize = 1024;
const MOST_UNWAITED: usize = 256;

impl Cpu<'_> {
    fn channel(&self, register: External) -> u32 {
        self.state().externals.get(register)
    }

    fn is_channel(&self, register: External) -> bool {
        self.plan.runtime().is_some() && idma::NAMES.iter().any(|&(known, _)| known == register)
    }

    /// `None` for a register that is not the channel's.
    pub(super) fn read_channel(&mut self, register: External) -> Option<u32> {
        if !self.is_channel(register) {
            return None;
        }
        if matches!(register, idma::STATUS | idma::NUM_DESC) {
            self.conduct().copies.clear();
        }
        Some(match register {
            idma::STATUS => idma::DONE * idma::ENABLE.of(self.channel(idma::CONTROL)),
            _ => self.channel(register),
        })
    }

    /// Says whether the register is the channel's.
    pub(super) fn write_channel(&mut self, register: External, written: u32) -> bool {
        if !self.is_channel(register) {
            return false;
        }
        self.add(Effect::Reach {
            register,
            is_modelled: true,
        });
        let changes: &[_] = match register {
            idma::SETTINGS | idma::TIMEOUT | idma::DESC_START | idma::PRIVILEGE => {
                &[(register, written)]
            }
            idma::DESC_INC => &[(
                idma::NUM_DESC,
                self.channel(idma::NUM_DESC).wrapping_add(written),
            )],
            idma::CONTROL if idma::RESET.of(written) == 1 => {
                &[(register, idma::ENABLE.of(written)), (idma::NUM_DESC, 0)]
            }
            idma::CONTROL => &[(register, idma::ENABLE.of(written))],
            _ => &[],
        };
        changes
            .iter()
            .for_each(|&(register, value)| self.add(Effect::External { register, value }));
        self.afterwards(Consequence::StartCopies);
        true
    }

    pub(super) fn run_descriptors(&mut self) -> Result<(), Trap> {
        let Some(runtime) = self.plan.runtime() else {
            return Ok(());
        };
        let mut work = 0;
        let mut bytes = 0;
        while idma::ENABLE.of(self.channel(idma::CONTROL)) == 1 && self.channel(idma::NUM_DESC) > 0
        {
            self.abandon_watch();
            let descriptor = self.next_descriptor(runtime)?;
            work += 1 + u64::from(descriptor.rows);
            bytes =
                (u64::from(descriptor.rows) * u64::from(descriptor.row_size)).saturating_add(bytes);
            if work > MOST_WORK
                || bytes > MAX_WRITTEN_MEMORY as u64
                || self.recorder.memory().bytes_on_cores() > MAX_WRITTEN_MEMORY
            {
                return Err(Trap::Stop(StopReason::MemoryLimit));
            }
            self.copy(runtime, descriptor)?;
        }
        Ok(())
    }

    fn next_descriptor(&mut self, runtime: &Runtime) -> Result<Descriptor, Trap> {
        let mut at = match Control::of(self.channel(idma::CURR_TYPE)) {
            Control::Copy { size, .. }
                if idma::FETCH_START.of(self.channel(idma::SETTINGS)) == 0 =>
            {
                Addr(self.channel(idma::CURR_DESC)) + size
            }
            _ => Addr(self.channel(idma::DESC_START)),
        };
        let site = self.site();
        for _ in 0..MOST_JUMPS {
            let (owner, address) = runtime.seen_by_dma(self.core, at);
            if !self.plan.recipe.target.dram.holds(Region::new(address, 16)) || address.0 % 4 != 0 {
                break;
            }
            let word = |number: u32| {
                self.recorder
                    .memory()
                    .word(Bank::Private(owner).at(address + 4 * number))
            };
            match Control::of(word(0)) {
                Control::Jump(target) => at = target,
                Control::NotModelled => {
                    return Err(Trap::Stop(StopReason::Descriptor {
                        at,
                        control: word(0),
                    }));
                }
                Control::Unknown => {
                    return Err(Finding::DmaError {
                        site,
                        descriptor: at,
                        control: Some(word(0)),
                        null_end: None,
                    }
                    .into());
                }
                Control::Copy { has_rows, .. } => {
                    let descriptor = Descriptor::read(at, has_rows, word);
                    let ends = [
                        (Access::Load, descriptor.source),
                        (Access::Store, descriptor.destination),
                    ];
                    if let Some((access, _)) =
                        ends.into_iter().find(|(_, end)| end.start == Addr(0))
                    {
                        return Err(Finding::DmaError {
                            site,
                            descriptor: at,
                            control: Some(descriptor.control),
                            null_end: Some(access),
                        }
                        .into());
                    }
                    self.check_fenced(at, Region::new(address, if has_rows { 28 } else { 16 }));
                    return Ok(descriptor);
                }
            }
        }
        Err(Finding::DmaError {
            site,
            descriptor: at,
            control: None,
            null_end: None,
        }
        .into())
    }

    fn check_fenced(&mut self, descriptor: Addr, read: Region) {
        let stored = self
            .conduct()
            .unfenced
            .iter()
            .find(|stored| stored.overlaps(read))
            .map(|stored| stored.base.max(read.base));
        if let Some(stored) = stored {
            self.warn(
                self.pc,
                Finding::DmaNoMemw {
                    site: self.site(),
                    descriptor,
                    stored,
                },
            );
        }
    }

    /// Where the bytes of `row` start, and how many of them lie in that one memory.
    fn reach(
        &mut self,
        runtime: &Runtime,
        access: Access,
        row: Region,
    ) -> Result<(Location, u32), Trap> {
        let (owner, address) = runtime.seen_by_dma(self.core, row.base);
        self.check_published(access, address)?;
        let site = self.site();
        let missing = || Finding::NoWindow {
            site,
            touch: Reaching {
                access,
                address: row.base,
                is_by_dma: true,
            },
        };
        let memory = self
            .plan
            .memory_map
            .at(address)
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
        let deep = Region::new(
            runtime.stack.base,
            runtime.lowest_stack_for_dma - runtime.stack.base,
        );
        if deep.overlaps(Region::new(address, size)) {
            self.warn(
                self.pc,
                Finding::StackOverflow {
                    site,
                    address: address.max(deep.base),
                    limit: runtime.lowest_stack_for_dma,
                    kind: StackProblem::TooDeepForDma,
                },
            );
        }
        Ok((Bank::of(memory.kind.sharing(), owner).at(address), size))
    }

    fn runs_of(
        &mut self,
        runtime: &Runtime,
        descriptor: &Descriptor,
    ) -> Result<Vec<CopiedRun>, Trap> {
        let mut runs = Vec::new();
        for number in 0..descriptor.rows {
            let [source, destination] = [descriptor.source, descriptor.destination]
                .map(|end| descriptor.row(end, number).base);
            let mut done = 0;
            while done < descriptor.row_size {
                let (from, readable) = self.reach(
                    runtime,
                    Access::Load,
                    Region::new(source + done, descriptor.row_size - done),
                )?;
                let (to, size) = self.reach(
                    runtime,
                    Access::Store,
                    Region::new(destination + done, readable),
                )?;
                runs.push(CopiedRun { from, to, size });
                done += size;
            }
        }
        Ok(runs)
    }

    fn copy(&mut self, runtime: &Runtime, descriptor: Descriptor) -> Result<(), Trap> {
        let runs = self.runs_of(runtime, &descriptor)?;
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
        let pending = self.channel(idma::NUM_DESC) - 1;
        let last = batches.len() - 1;
        let notifies = idma::NOTIFY.of(descriptor.control) == 1
            && self.plan.recipe.target.interrupts.has(Line::IDMA_DONE);
        for (number, batch) in batches.into_iter().enumerate() {
            let notified = (notifies && number == last)
                .then(|| Line::PENDING.with(self.channel(Line::IDMA_DONE.register()), 1));
            let mut cells = Vec::new();
            for run in batch {
                self.read_run(&descriptor, run, &mut cells)?;
            }
            let settings = idma::FETCH_START.with(self.channel(idma::SETTINGS), 0);
            self.recorder.emit(Event::Copy(Box::new(DmaCopy {
                core: self.core,
                descriptor,
                runs: batch.to_vec(),
                cells,
                settings,
                pending,
                notified,
            })));
        }
        let copies = &mut self.conduct().copies;
        copies.drain(..copies.len().saturating_sub(MOST_UNWAITED));
        copies.push(descriptor);
        Ok(())
    }

    fn read_run(
        &mut self,
        descriptor: &Descriptor,
        run: &CopiedRun,
        cells: &mut Vec<Cell>,
    ) -> Result<(), Trap> {
        if let Some(runtime) = self.runtime {
            self.check_bytes(runtime, Access::Load, run.from, run.size, true)?;
            self.check_bytes(runtime, Access::Store, run.to, run.size, true)?;
            if run.from == self.find(run.from.address) {
                self.check_fenced(descriptor.at, Region::new(run.from.address, run.size));
            }
        }
        let is_ram = self
            .plan
            .memory_map
            .ram_holding(Region::new(run.from.address, run.size))
            .is_some();
        cells.extend(self.recorder.memory().cells(run.from, run.size).map(
            |cell| match cell.origin {
                Origin::Poison => cell,
                _ => Cell {
                    value: if is_ram { cell.value } else { 0 },
                    origin: Origin::Stored,
                },
            },
        ));
        Ok(())
    }
}
