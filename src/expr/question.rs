//! What `why` can be asked about.

use crate::address::CoreId;
use crate::model::{Bank, EventIndex, Place, Span};

/// Something to explain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// A place as `core` sees it, just before event `next`.
    Place {
        /// The register or the bytes whose value is to be explained.
        place: Place,
        /// The core whose view of memory the addresses refer to.
        core: CoreId,
        /// The first event that has not happened yet.
        next: EventIndex,
    },
    /// One of the loader's decisions, a RELA entry, or where an instruction went next.
    Event(EventIndex),
}

impl Question {
    /// Asks about `place` just before event `next`, as seen by the core that owns it or else core
    /// 0.
    pub fn before(next: EventIndex, place: Place) -> Self {
        let core = match place {
            Place::Register(core, _)
            | Place::Bytes(Span {
                bank: Bank::Private(core),
                ..
            }) => core,
            Place::Bytes(_) => CoreId::FIRST,
        };
        Self::Place { place, core, next }
    }
}
