//! Why a byte or a register holds its value: the events that made it, back to its origins.
//!
//! Searching back for the last write of each input in turn takes a time that grows with the square
//! of a loop's turns, and following whole words drowns one byte's story in its neighbours'. So this
//! goes through the run **once**, backwards, with the set of **bits** that are still unexplained
//! (`wanted.rs`). An event that writes some of them becomes a link, and the bits that reached them
//! take their place (`sweep.rs`, `step.rs`, `copy.rs`).
//!
//! Whether an input is a mask or data shows only once it has been followed. So all are followed,
//! and the constants are pruned at the end (`graph.rs`).

mod chain;
mod copy;
mod graph;
mod lanes;
mod sites;
mod step;
mod sweep;
mod text;
mod tree;
mod wanted;

pub use chain::{Chain, Link, LinkId, LinkKind, OtherInput};
pub(crate) use sweep::MOST_BYTES;
pub use tree::Branch;

use crate::expr::Question;
use crate::model::{EventIndex, Place};
use crate::timeline::Timeline;
use crate::trace::Result;

/// Why `place` holds what it does after event `at`.
pub fn why(timeline: &Timeline, place: Place, at: EventIndex) -> Result<Chain> {
    follow(timeline, Question::before(at + 1, place))
}

/// Answers `question` with the chain of events that led to it.
pub fn follow(timeline: &Timeline, question: Question) -> Result<Chain> {
    sweep::Sweep::new(timeline).answer(question)
}
