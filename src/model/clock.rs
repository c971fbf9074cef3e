//! The cores' clocks. The engine takes its schedule from them, and a profile follows them again from
//! the events, so the rules are here, where both find them.

use super::event::{DmaCopy, FlatEffect};
use crate::address::{Addr, CoreId, MAX_CORES};
use crate::isa::Code;
use crate::isa::meaning::{Action, Meaning};
use crate::isa::mpu::Access;
use crate::target::{Cycles, Target};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// How many instructions after a load are looked at, to see which of them wait for it.
pub(crate) const LOOKAHEAD: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Clock {
    pub now: u64,
    /// When the core's last store to a window will have landed, or 0 if a `memw` has waited for that.
    pub store_lands: u64,
    /// When each of the core's copies ends, the earliest first.
    copies: VecDeque<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Clocks {
    pub cores: [Clock; MAX_CORES],
    /// When a window was last written.
    last_write: u64,
}

impl Clock {
    /// How many copies have not ended yet.
    pub fn copies_under_way(&mut self) -> u32 {
        while self
            .copies
            .pop_front_if(|&mut end| end <= self.now)
            .is_some()
        {}
        self.copies.len() as u32
    }

    /// Waits as `memw` does, for all but the instruction's own cycle.
    pub fn fence(&mut self) {
        self.now = self
            .now
            .max(std::mem::take(&mut self.store_lands).saturating_sub(1));
    }
}

impl Clocks {
    /// A call starts with all clocks at the highest.
    pub fn begin_call(&mut self) {
        let highest = self.cores.iter().map(|clock| clock.now).max().unwrap_or(0);
        self.cores.iter_mut().for_each(|clock| clock.now = highest);
    }

    /// A core that polls wakes with the clock of the write that woke it.
    pub fn wake(&mut self, core: CoreId) {
        let clock = &mut self.cores[core.index()];
        clock.now = clock.now.max(self.last_write);
    }

    /// Adds what an instruction's accesses to windows cost, beyond its own cycle and its `stall`.
    #[inline(always)]
    pub fn charge(&mut self, core: CoreId, target: &Target, effects: &[FlatEffect], stall: u32) {
        let (clock, mut dearest, mut has_stored) = (&mut self.cores[core.index()], 0, false);
        for (access, bytes) in effects.iter().filter_map(FlatEffect::shared_access) {
            let Some(cost) = target.cycles_at(bytes.base) else {
                continue;
            };
            if access == Access::Store {
                (clock.store_lands, has_stored) = (clock.now + u64::from(cost.load), true);
            }
            dearest = dearest.max(if access == Access::Store {
                cost.store
            } else {
                cost.load
            });
        }
        if has_stored {
            self.last_write = clock.now;
        }
        clock.now += u64::from(dearest.saturating_sub(1 + stall));
    }

    /// Takes note of a copy. Only the first event of a descriptor starts one.
    pub fn start_copy(&mut self, copy: &DmaCopy, target: &Target, is_first: bool) {
        let (Some(cycles), clock, descriptor) = (
            target.cycles,
            &mut self.cores[copy.core.index()],
            &copy.descriptor,
        ) else {
            return;
        };
        let cost_at = |address: Addr| target.cycles_at(address).map(|cost| cost.dma_kib);
        let written = cost_at(descriptor.destination.start);
        if written.is_some() {
            self.last_write = clock.now;
        }
        if is_first {
            let rate = written
                .max(cost_at(descriptor.source.start))
                .unwrap_or(cycles.sbuf.dma_kib);
            let bytes = u64::from(descriptor.rows) * u64::from(descriptor.row_size);
            clock.copies_under_way();
            let start = clock.copies.back().copied().unwrap_or(clock.now);
            clock.copies.push_back(
                start
                    + u64::from(cycles.dma_start)
                    + (bytes.saturating_mul(rate.into())).div_ceil(1024),
            );
        }
    }
}

fn meanings_of(code: Code) -> Vec<Meaning> {
    code.decoded()
        .operations()
        .into_iter()
        .flatten()
        .map(|operation| operation.meaning())
        .collect()
}

/// How long straight-line code waits for its own loads.
fn waits_in(run: &[Vec<Meaning>], local_load: u32) -> u32 {
    let (mut ready, mut now) = ([0; 16], 0);
    for operations in run {
        let read = operations.iter().flat_map(Meaning::registers_read);
        now = read
            .map(|register| ready[usize::from(register.number())])
            .fold(now, u32::max);
        for load in operations
            .iter()
            .filter(|own| matches!(own.action, Action::Load { .. }))
        {
            ready[usize::from(load.register(0).number())] = now + local_load;
        }
        now += 1;
    }
    now - run.len() as u32
}

/// The cycles beyond the first that the first instruction of `code` always costs.
///
/// A load is charged with the wait that it adds to the code after it, up to the next branch or jump. So the
/// cost follows from the code alone, and the interpreter needs to keep no scoreboard.
pub(crate) fn stall_of(cycles: &Cycles, mut code: impl Iterator<Item = Code>) -> u32 {
    let mut run = Vec::from_iter(code.next().map(meanings_of));
    let has = |run: &[Vec<Meaning>], test: fn(Action) -> bool| {
        run.last()
            .is_some_and(|last| last.iter().any(|own| test(own.action)))
    };
    let division =
        u32::from(has(&run, |action| matches!(action, Action::Divide(_)))) * (cycles.divide - 1);
    if !has(&run, |action| matches!(action, Action::Load { .. })) {
        return division;
    }
    while run.len() <= LOOKAHEAD
        && !has(&run, Action::can_jump)
        && let Some(next) = code.next()
    {
        run.push(meanings_of(next));
    }
    division
        + waits_in(&run, cycles.local_load).saturating_sub(waits_in(&run[1..], cycles.local_load))
}
