//! What `why` can be asked about.

use crate::address::CoreId;
use crate::model::{Bank, EventIndex, Place, Span};

/// Something to explain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// A place as `core` sees it, just before event `next`.
    Place {
        place: Place,
        core: CoreId,
        next: EventIndex,
    },
    /// One of the loader's decisions, a RELA entry, or where an instruction went next.
    Event(EventIndex),
}

impl Question {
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
