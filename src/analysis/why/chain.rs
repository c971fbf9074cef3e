//! The answer to why: a chain of links, each an event.

use crate::expr::Question;
use crate::model::event::Kind;
use crate::model::{EventIndex, Place};
use std::fmt;

/// Something that the chain does not go on through.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OtherInput {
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
    pub other_inputs: Vec<OtherInput>,
    /// How often the chain passes through this instruction again, further back.
    pub repeats: u64,
    /// Whether all of those are turns of a loop.
    pub(crate) is_loop: bool,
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
    pub(crate) roots: Vec<LinkId>,
    /// If it grew too large to follow to its end, the first few things that were still unexplained.
    pub rest: Vec<OtherInput>,
}
