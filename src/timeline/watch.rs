//! Lets one thread follow, and cancel, what another reads.

use crate::model::{CHUNK_EVENTS, EventIndex};
use crate::trace::TraceError;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// The position moves by at least so many events.
const STEP: u64 = 4 * CHUNK_EVENTS as u64;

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
        // The threads of a search would otherwise take this cache line from each other at every read.
        if self.position().0.abs_diff(position.0) > STEP {
            self.position.store(position.0, Ordering::Relaxed);
        }
        if self.cancelled.load(Ordering::Relaxed) {
            Err(TraceError::Cancelled)
        } else {
            Ok(())
        }
    }
}
