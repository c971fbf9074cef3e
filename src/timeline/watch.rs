//! Lets one thread follow, and cancel, what another reads.

use crate::model::EventIndex;
use crate::trace::TraceError;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Lets another thread follow a long query, and cancel it.
#[derive(Debug, Default)]
pub struct Watch {
    position: AtomicU64,
    cancelled: AtomicBool,
}

impl Watch {
    /// About which event the query has reached.
    pub fn position(&self) -> EventIndex {
        EventIndex(self.position.load(Ordering::Relaxed))
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub(crate) fn reach(&self, position: EventIndex) -> Result<(), TraceError> {
        self.position.store(position.0, Ordering::Relaxed);
        if self.cancelled.load(Ordering::Relaxed) {
            Err(TraceError::Cancelled)
        } else {
            Ok(())
        }
    }
}
