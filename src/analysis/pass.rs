//! What an analysis must do to have its findings treated as the engine's are.

use crate::model::{Aside, Summary};
use crate::symbols::Symbols;
use crate::timeline::Timeline;
use crate::trace::TraceError;

/// One pass over a run, which makes findings that the engine does not.
pub trait Analysis: Send {
    /// Says whether a run with these files could have anything for it to find.
    fn applies_to(&self, symbols: &Symbols) -> bool;

    /// Reads the next chunk, and gives what it finds there in the order of the events.
    fn read(&mut self, timeline: &Timeline, chunk: &Summary) -> Result<Vec<Aside>, TraceError>;
}
