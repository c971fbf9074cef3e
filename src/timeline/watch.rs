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
    /// The event that the query has reached, roughly.
    pub fn position(&self) -> EventIndex {
        EventIndex(self.position.load(Ordering::Relaxed))
    }

    /// Makes the query fail with [`TraceError::Cancelled`] at its next read.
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
