//! Shows a log ring on the console. Code may write a byte and then count it, or the other way
//! round.

use crate::address::{CoreId, MAX_CORES, Region};
use crate::engine::core::Core;
use crate::isa::mpu::Access;
use crate::model::event::{ConsoleOutput, Event};
use crate::target::Sharing;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Position {
    /// How many bytes of the ring are on the console.
    shown: u32,
    /// Whether the ring's text has been written since.
    is_written: bool,
}

/// Each core has a ring of its own, unless the ring is in shared memory.
#[derive(Default, Serialize, Deserialize)]
pub struct RingReader([Position; MAX_CORES]);

pub(super) fn watches(core: &Core, access: Access, region: Region) -> bool {
    let ring = core.plan.ring.filter(|_| access == Access::Store);
    ring.is_some_and(|ring| {
        ring.text.overlaps(region) || Region::new(ring.count, 4).overlaps(region)
    })
}

impl RingReader {
    /// Shows what is new, after a store to the ring.
    pub fn show(&mut self, core: &mut Core, stored: Region) {
        let Some(ring) = core.plan.ring else { return };
        let count = core.memory().word(core.find(ring.count));
        let is_private = core.plan.memory_map.sharing_at(ring.text.base) == Sharing::Private;
        let position = &mut self.0[if is_private { core.id } else { CoreId::FIRST }.index()];
        let size = ring.text.size;
        let is_text = ring.text.overlaps(stored);
        position.is_written |= is_text;
        let is_ready = position.is_written
            && (!is_text || stored.contains(ring.text.base + count.wrapping_sub(1) % size));
        // A count that goes back starts the log afresh.
        if count < position.shown {
            position.shown = 0;
        }
        if !is_ready || count == position.shown {
            return;
        }
        let mut next = position.shown.max(count.saturating_sub(size));
        *position = Position {
            shown: count,
            is_written: false,
        };
        while next < count {
            let length = (count - next).min(size - next % size);
            let from = core.find(ring.text.base + next % size);
            let bytes = core
                .memory()
                .cells(from, length)
                .map(|cell| cell.value)
                .collect();
            core.recorder
                .emit_aside(Event::Console(Box::new(ConsoleOutput {
                    core: core.id,
                    bytes,
                    from: Some(from),
                })));
            next += length;
        }
    }
}
