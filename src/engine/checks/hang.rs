//! Ends a call in which every core waits, without running out the turns that the cores count.
//!
//! Proving that a core waits means following its every instruction. So each core only counts how often it
//! comes back to one address of a window, and the proof starts when all have done that for long.

use crate::address::{Addr, CoreId, MAX_CORES};
use crate::model::{Wait, WaitFinder};
use serde::{Deserialize, Serialize};

/// A core that has made so many turns since a window last changed is taken to wait for ever.
pub const ENDLESS: u32 = 1024;
/// The proof takes fewer turns than this.
const PROOF: u32 = 24;

/// Counts the turns of a loop that reads windows, by Brent's method for finding a cycle.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Turns {
    count: u32,
    /// An address that each turn reads, how many reads ago it was read, and how long to wait for it.
    anchor: Addr,
    since: u32,
    patience: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub struct HangDetector {
    turns: [Turns; MAX_CORES],
    /// The finders, while the proof is under way.
    finders: Option<Box<[WaitFinder; MAX_CORES]>>,
    /// The count of turns at which the proof is given up, or else before which none starts.
    limit: u32,
}

impl HangDetector {
    /// Whether every instruction must be shown to [`Self::finder`].
    #[inline]
    pub fn is_proving(&self) -> bool {
        self.finders.is_some()
    }

    pub(crate) fn finder(&mut self, core: CoreId) -> Option<&mut WaitFinder> {
        Some(&mut self.finders.as_mut()?[core.index()])
    }

    #[inline]
    pub fn note_read(&mut self, core: CoreId, address: Addr) {
        let turns = &mut self.turns[core.index()];
        if address == turns.anchor {
            (turns.count, turns.since) = (turns.count.saturating_add(1), 0);
        } else if turns.since < turns.patience {
            turns.since += 1;
        } else {
            *turns = Turns {
                count: 0,
                anchor: address,
                since: 0,
                patience: (2 * turns.patience + 1).min(511),
            };
        }
    }

    /// A window has changed, so every wait may end.
    #[inline]
    pub fn note_change(&mut self) {
        *self = Self::default();
    }

    /// Gives the waits of the `running` cores once all of them wait, and have made `least` turns.
    #[inline]
    pub(crate) fn review(
        &mut self,
        running: impl Iterator<Item = CoreId> + Clone,
        least: u32,
    ) -> Option<Vec<(CoreId, Wait)>> {
        let counts = running.clone().map(|core| self.turns[core.index()].count);
        if self.finders.is_none()
            && counts
                .clone()
                .any(|count| count + PROOF < least || count < 2)
        {
            return None;
        }
        let (fewest, most) = (counts.clone().min()?, counts.max()?);
        let Some(finders) = &self.finders else {
            if most >= self.limit {
                (self.finders, self.limit) = (
                    Some(Box::default()),
                    most.saturating_add(most / 4 + 3 * PROOF),
                );
            }
            return None;
        };
        let waits: Option<Vec<_>> = running
            .map(|core| Some((core, finders[core.index()].wait()?)))
            .collect();
        if waits.is_none() && most >= self.limit {
            (self.finders, self.limit) = (None, most.saturating_mul(4));
        }
        waits.filter(|_| fewest >= least)
    }
}
