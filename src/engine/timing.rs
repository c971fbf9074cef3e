//! The cores' clocks, and whose turn it is by them. All of it applies only on a target with `[cycles]`.

use super::core::{Core, Trap};
use crate::address::{CoreId, MAX_CORES};
use crate::model::{Clock, Clocks};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Timing {
    pub(super) clocks: Clocks,
    /// The lowest clock among the other cores that can run, or `None` if this one has no rival.
    pub horizon: Option<u64>,
    /// Whether the last turn ended by giving way. It then wrote nothing that a sleeping core polls.
    pub has_yielded: bool,
    /// Whether no core sleeps, so that no store can wake one. It is worked out afresh for each turn.
    #[serde(skip)]
    pub are_all_awake: bool,
    /// Whether a script waits for the cores to rest. No timer wakes them then, or they never would.
    pub is_held: bool,
    /// `CCOUNT` counts instructions, since a trace has those. This many further cycles have been added to it.
    added: [u64; MAX_CORES],
    /// How many delays `--schedule` has drawn.
    draws: u64,
}

impl Timing {
    /// Whether another core is behind `core`, and so must run before that does anything that it could notice.
    #[inline]
    pub fn must_give_way(&self, core: CoreId) -> bool {
        self.horizon
            .is_some_and(|horizon| horizon < self.clocks.cores[core.index()].now)
    }

    /// Holds `core` up for a random time, if the run has a seed.
    #[inline]
    pub fn delay(&mut self, core: CoreId, seed: Option<u64>) {
        let Some(seed) = seed else { return };
        self.draws += 1;
        // This is SplitMix64, written out because a seed must give the same run in every release.
        let mix = |bits: u64, shift: u32, factor: u64| (bits ^ bits >> shift).wrapping_mul(factor);
        let bits = seed.wrapping_add(self.draws.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let bits = mix(
            mix(
                mix(bits, 30, 0xBF58_476D_1CE4_E5B9),
                27,
                0x94D0_49BB_1331_11EB,
            ),
            31,
            1,
        );
        self.clocks.cores[core.index()].now += bits % if bits >> 60 == 0 { 8192 } else { 256 };
    }
}

impl Core<'_> {
    #[inline]
    pub(super) fn clock(&mut self) -> &mut Clock {
        &mut self.timing.clocks.cores[self.id.index()]
    }

    /// Ends the turn before an instruction that other cores could notice, if one of those is behind.
    #[inline]
    pub fn give_way(&mut self) -> Result<(), Trap> {
        if self.timing.must_give_way(self.id) {
            Err(Trap::Yield)
        } else {
            Ok(())
        }
    }

    /// The core has given way, and its instruction has not run.
    #[inline]
    pub fn end_turn_early(&mut self) {
        self.underway.follow_ups.clear();
        (self.underway.ends_turn, self.timing.has_yielded) = (true, true);
    }

    /// How many cycles `CCOUNT` is behind the clock.
    #[inline]
    pub fn lag(&self) -> u64 {
        let id = self.id.index();
        self.timing.clocks.cores[id]
            .now
            .saturating_sub(self.state().instructions + self.timing.added[id])
    }

    /// Takes note that `CCOUNT` is being moved on by so many cycles of its lag.
    pub fn catch_up(&mut self, cycles: u64) {
        self.timing.added[self.id.index()] += cycles;
    }
}
