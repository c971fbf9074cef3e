//! Works out something about a whole run on a thread of its own, for a screen that cannot wait.

use super::Timeline;
use std::sync::{Arc, Once, OnceLock};

/// The work starts so much later, so that it does not slow the frame that asks for it.
const FRAME: std::time::Duration = std::time::Duration::from_millis(16);

struct Pending<T> {
    start: Once,
    result: OnceLock<Arc<T>>,
}

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self {
            start: Once::new(),
            result: OnceLock::new(),
        }
    }
}

impl Timeline {
    /// Gives the run's one `T`, or `None` while `work` is still finding it. The first call starts the work, and waits
    /// for it if the run has no more than `quick` events.
    pub(crate) fn in_background<T: Send + Sync + 'static>(
        &self,
        quick: u64,
        work: fn(&Timeline) -> T,
    ) -> Option<Arc<T>> {
        let pending = self.memo::<Pending<T>>();
        pending.start.call_once(|| {
            // Cancelling a search must not cancel this.
            let (pending, whole) = (pending.clone(), self.watched(Arc::default()));
            let finish = move || _ = pending.result.set(work(&whole).into());
            if self.count() <= quick {
                finish()
            } else {
                std::thread::spawn(move || {
                    std::thread::sleep(FRAME);
                    finish()
                });
            }
        });
        pending.result.get().cloned()
    }
}
