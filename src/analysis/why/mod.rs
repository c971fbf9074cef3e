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

mod copy;
mod graph;
mod step;
mod sweep;
mod text;
mod tree;
mod wanted;

use crate::expr::Question;
use crate::model::event::Kind;
use crate::model::{EventIndex, Place};
use crate::timeline::Timeline;
use crate::trace::TraceError;
use std::fmt;

/// The longest range that can be asked about.
pub const MOST_BYTES: u32 = 1 << 20;

/// Something that the chain does not go on through.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub label: String,
    pub question: Question,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    Event(Kind),
    /// No event wrote the place.
    Initial,
}

impl fmt::Display for LinkKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Event(kind) => kind.fmt(f),
            Self::Initial => f.pad("initial"),
        }
    }
}

/// A link's position in its chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct LinkId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub event: EventIndex,
    pub kind: LinkKind,
    pub text: String,
    /// What the event wrote that matters here.
    pub place: Option<Place>,
    /// The links that its value came from.
    pub sources: Vec<LinkId>,
    /// What else it read: addresses, conditions, masks and other constants.
    pub other_inputs: Vec<Input>,
    /// How often the chain passes through this instruction again, further back.
    pub repeats: u64,
    /// Whether all of those are turns of a loop.
    pub is_loop: bool,
}

impl Link {
    pub fn sentence(&self) -> String {
        let earlier = |noun| crate::text::counted(self.repeats, noun);
        match self.repeats {
            0 => self.text.clone(),
            _ if self.is_loop => format!(
                "{} (and {} of this loop)",
                self.text,
                earlier("earlier turn")
            ),
            _ => format!("{} (and {})", self.text, earlier("earlier execution")),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chain {
    /// Newest first.
    pub links: Vec<Link>,
    /// The links that wrote the place itself.
    pub roots: Vec<LinkId>,
    /// If it grew too large to follow to its end, the first few things that were still unexplained.
    pub rest: Vec<Input>,
}

/// Why `place` holds what it does after event `at`.
pub fn why(timeline: &Timeline, place: Place, at: EventIndex) -> Result<Chain, TraceError> {
    follow(timeline, Question::before(at + 1, place))
}

pub fn follow(timeline: &Timeline, question: Question) -> Result<Chain, TraceError> {
    sweep::Sweep::new(timeline).answer(question)
}
