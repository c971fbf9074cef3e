//! What an analysis must do to have its findings treated as the engine's are.

use crate::model::{Aside, Summary};
use crate::timeline::Timeline;
use crate::trace::TraceError;

/// One pass over a run, which makes findings that the engine does not.
pub trait Analysis: Send {
    /// Reads the next chunk, and gives what it finds there in the order of the events.
    fn read(&mut self, timeline: &Timeline, chunk: &Summary) -> Result<Vec<Aside>, TraceError>;
}
