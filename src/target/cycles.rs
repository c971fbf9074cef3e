//! What each kind of work costs a core, in cycles.

use super::Target;
use crate::address::{Addr, Region};
use serde::Deserialize;

/// How many bytes SBUF has.
pub(crate) const SBUF_SIZE: u32 = 32 << 20;
/// The distance between two of SBUF's partitions.
pub const PARTITION_SIZE: u32 = 0x4_0000;
const DEAREST: u32 = 1 << 20;

/// The `[cycles]` table of a target. Any instruction that it does not name takes one cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cycles {
    /// How many cycles there are in a microsecond.
    pub megahertz: u32,
    /// What a jump, a call, a return or a branch that is taken costs beyond its one cycle.
    pub(crate) taken_branch: u32,
    /// How long after a load from the core's own memory its result can be used.
    pub(crate) local_load: u32,
    pub(crate) divide: u32,
    /// How long a copy of no bytes takes.
    pub(crate) dma_start: u32,
    pub(crate) sbuf: WindowCycles,
    pub(crate) other_windows: WindowCycles,
}

/// What the accesses to one window cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WindowCycles {
    pub load: u32,
    pub store: u32,
    /// What each KiB adds to a copy.
    pub dma_kib: u32,
}

impl Cycles {
    pub(super) fn validate(&self) -> Result<(), String> {
        let windows = [self.sbuf, self.other_windows];
        let at_least_one = [self.megahertz, self.local_load, self.divide]
            .into_iter()
            .chain(windows.into_iter().flat_map(|own| [own.load, own.store]));
        let others = [self.taken_branch, self.dma_start]
            .into_iter()
            .chain(windows.map(|own| own.dma_kib));
        if at_least_one.clone().any(|cycles| cycles == 0)
            || self.local_load > 16
            || at_least_one.chain(others).any(|cycles| cycles > DEAREST)
        {
            return Err(format!(
                "in [cycles], megahertz, divide and each load and store are 1 to {DEAREST}, local_load is 1 to 16, and the others are 0 to {DEAREST}"
            ));
        }
        Ok(())
    }

    /// No instruction takes longer than this.
    pub(crate) fn dearest(&self) -> u32 {
        let of = |window: WindowCycles| 2 * window.load + window.store;
        of(self.sbuf).max(of(self.other_windows))
            + self.taken_branch
            + self.local_load
            + self.divide
    }
}

impl Target {
    /// The window that holds `address`. The windows are the memory through which kernels share data.
    #[inline]
    pub fn window_at(&self, address: Addr) -> Option<Region> {
        self.memories
            .iter()
            .copied()
            .find(|window| window.contains(address))
    }

    /// Whether it runs kernels, and has a window through which they could race.
    pub(crate) fn has_kernel_windows(&self) -> bool {
        self.runtime.is_some() && !self.memories.is_empty()
    }

    /// Whether `address` lies where SBUF would, whether or not a window maps it.
    pub fn is_in_sbuf(&self, address: Addr) -> bool {
        self.runtime
            .as_ref()
            .is_some_and(|runtime| address - runtime.sbuf < SBUF_SIZE)
    }

    /// What an access at `address` costs, if that is in a window and the target has a table.
    #[inline]
    pub(crate) fn cycles_at(&self, address: Addr) -> Option<WindowCycles> {
        let cycles = self.window_at(address).and(self.cycles.as_ref())?;
        Some(if self.is_in_sbuf(address) {
            cycles.sbuf
        } else {
            cycles.other_windows
        })
    }
}
