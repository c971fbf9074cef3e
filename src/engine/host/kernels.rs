//! A kernel's inputs, and its call on all cores at once.

use super::Host;
use crate::address::{Addr, CoreId, Region};

use crate::engine::plan::InputPiece;
use crate::engine::recorder::LARGEST_COPY;
use crate::formats::neff::Memset;
use crate::inputs::NamedKernel;
use crate::isa::idma;
use crate::model::Activity;
use crate::model::event::*;
use crate::target::Sharing;

/// A larger `MEMSET` is several events, so that no chunk of the trace grows with it.
const LARGEST_FILL: u32 = 4 << 20;
const MOST_FILLED_RUNS: u32 = 1 << 15;

impl Host<'_> {
    pub(super) fn write_input(
        &mut self,
        InputPiece {
            file,
            offset,
            region,
            sharing,
        }: InputPiece,
    ) {
        let bytes = &self.plan.recipe.options.loads[file].input.bytes[offset as usize..]
            [..region.size as usize];
        for bank in self.banks(sharing) {
            self.recorder.emit(Event::Input(Box::new(InputWrite {
                file: file as u32,
                offset,
                to: bank.at(region.base),
                bytes: bytes.to_vec(),
            })));
        }
    }

    /// Carries out a NEFF's `MEMSET` record. It gives `None` if the run ends here.
    pub(super) fn memset(&mut self, record: u32, memset: &Memset) -> Option<()> {
        let regions = memset.regions(self.plan.recipe.target.sbuf()?);
        let is_outside = |region: &Region| {
            let parts = self.plan.memory_map.split(*region).into_iter();
            parts
                .map(|part| self.plan.memory_map.ram_holding(part))
                .any(|sharing| sharing != Some(Sharing::Shared))
        };
        let is_cut = |region: &Region| {
            self.plan.memory_map.ram_holding(*region) != Some(Sharing::Shared) && is_outside(region)
        };
        if let Some(first) = regions.iter().find(|region| is_cut(region)) {
            let partitions = regions.chunks(regions.len() / usize::from(memset.partitions));
            self.recorder
                .emit(Event::Finding(Box::new(Finding::MemsetCut {
                    record,
                    outside: partitions
                        .filter(|partition| partition.iter().any(is_cut))
                        .count() as u8,
                    partitions: memset.partitions,
                    address: first.base,
                })));
            return None;
        }
        let run = regions.first().map_or(1, |region| region.size);
        for regions in regions.chunks((LARGEST_FILL / run).min(MOST_FILLED_RUNS) as usize) {
            let held = self.recorder.memory.bytes_on_cores();
            if held > self.plan.memory_limit {
                let (core, reason) = (CoreId::FIRST, StopReason::MemoryLimit);
                let pc = self.recorder.state.core(core).resting_pc();
                self.recorder.emit(Event::Stop(Stop { core, pc, reason }));
                return None;
            }
            self.recorder.emit(Event::Memset(Box::new(SbufFill {
                record,
                width: memset.width,
                value: memset.value,
                regions: regions.to_vec(),
            })));
            if self.recorder.memory.bytes_on_cores() - held >= LARGEST_COPY {
                self.recorder.end_chunk();
            }
        }
        Some(())
    }

    pub(super) fn call(&mut self, kernel: &NamedKernel, argument: u32) -> Option<()> {
        let cores = self.plan.calling_cores();
        self.recorder.emit(Event::KernelCall(Box::new(KernelCall {
            name: kernel.name.clone(),
            address: kernel.address,
            argument,
            mailbox: self.plan.mailbox?,
            cores,
        })));
        self.progress.timing.clocks.begin_call();
        self.progress.checks.kernel.hangs.note_change();
        for core in CoreId::first(cores) {
            self.progress
                .timing
                .delay(core, self.plan.recipe.options.schedule);
            let descriptor = self
                .recorder
                .state
                .core(core)
                .externals
                .get(idma::CURR_DESC);
            self.progress
                .checks
                .kernel
                .begin_call(core, Addr(descriptor));
            self.wake(core);
        }
        self.progress.next_core = CoreId::FIRST;
        Some(())
    }

    /// Ends a call, and says whether it returned on every core. If the call was of a library's
    /// `_start`, then `starts` is that library's number.
    pub(super) fn end_call(&mut self, kernel: &NamedKernel, starts: Option<usize>) -> bool {
        let cores = self.plan.calling_cores();
        let (returned, missing): (Vec<_>, Vec<_>) =
            CoreId::first(cores).partition(|&core| self.plan.has_served(self.recorder, core));
        let waiters: Option<Vec<_>> = missing.iter().map(|&core| self.waiter(core)).collect();
        let has_returned = missing.is_empty();
        if let Some(waiters) = waiters.filter(|_| !has_returned && self.plan.runtime().is_some()) {
            self.recorder
                .emit(Event::Finding(Box::new(Finding::SpinWait {
                    kernel: kernel.name.clone(),
                    waiters,
                    returned,
                    gave_up_after: None,
                })));
            return false;
        }
        let is_explained = missing.iter().any(|&core| self.has_a_problem(core));
        self.recorder.emit(Event::KernelEnd(Box::new(KernelEnd {
            name: kernel.name.clone(),
            cores,
            missing,
            is_explained,
        })));
        let constructors = starts
            .into_iter()
            .flat_map(|library| &self.plan.libraries[library].constructors);
        for &function in constructors.filter(|function| {
            has_returned && !self.progress.checks.kernel.constructed.contains(function)
        }) {
            self.recorder
                .emit(Event::Finding(Box::new(Finding::ConstructorsNotRun {
                    function,
                })));
        }
        has_returned
    }

    fn waiter(&self, core: CoreId) -> Option<Waiter> {
        let state = self.recorder.state.core(core);
        let Activity::Stopped(Stop {
            pc,
            reason: StopReason::Polling,
            ..
        }) = state.activity
        else {
            return None;
        };
        Some(Waiter {
            site: Site { core, pc },
            polled: state.polled.clone(),
        })
    }

    fn has_a_problem(&self, core: CoreId) -> bool {
        let state = self.recorder.state.core(core);
        state.open_fault.is_some()
            || match state.activity {
                Activity::Stopped(stop) => {
                    stop.reason.is_the_models() || matches!(stop.reason, StopReason::Exit(1..))
                }
                activity => matches!(activity, Activity::Faulted(_)),
            }
    }
}
