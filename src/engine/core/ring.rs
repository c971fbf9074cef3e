//! Shows a log ring on the console. Code may write a byte and then count it, or the other way
//! round.

use super::Cpu;
use crate::address::{CoreId, Region};
use crate::model::event::{ConsoleOutput, Event};
use crate::target::Sharing;

impl Cpu<'_> {
    pub(super) fn is_in_ring(&self, stored: Region) -> bool {
        self.plan.ring.is_some_and(|ring| {
            ring.text.overlaps(stored) || Region::new(ring.count, 4).overlaps(stored)
        })
    }

    pub(super) fn show_ring(&mut self, stored: Region) {
        let Some(ring) = self.plan.ring else { return };
        let count_at = self.find(ring.count);
        let count = self.peek(count_at);
        let owner = if self.plan.memory_map.ram_holding(ring.text) == Some(Sharing::Private) {
            self.core
        } else {
            CoreId::FIRST
        };
        let conduct = &mut self.progress.cores[owner.index()].conduct;
        let size = ring.text.size;
        let is_ready = match ring.text.overlaps(stored) {
            true => {
                conduct.is_ring_written = true;
                stored.contains(ring.text.base + count.wrapping_sub(1) % size)
            }
            false => conduct.is_ring_written,
        };
        // A count that goes back starts the log afresh.
        if count < conduct.ring_shown {
            conduct.ring_shown = 0;
        }
        if !is_ready || count == conduct.ring_shown {
            return;
        }
        let mut next =
            std::mem::replace(&mut conduct.ring_shown, count).max(count.saturating_sub(size));
        conduct.is_ring_written = false;
        while next < count {
            let length = (count - next).min(size - next % size);
            let from = self.find(ring.text.base + next % size);
            let bytes = self
                .recorder
                .memory()
                .cells(from, length)
                .map(|cell| cell.value)
                .collect();
            self.recorder
                .emit_aside(Event::Console(Box::new(ConsoleOutput {
                    core: self.core,
                    bytes,
                    from: Some(from),
                })));
            next += length;
        }
    }
}
