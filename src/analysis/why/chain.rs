//! The answer to why: a chain of links, each an event.

use crate::expr::Question;
use crate::model::event::Kind;
use crate::model::{EventIndex, Place};
use std::fmt;

/// An input that the chain does not follow, and that the user can ask about next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OtherInput {
    /// A short name for the input, such as `a3` or "the immediate".
    pub label: String,
    /// The question that follows this input back.
    pub question: Question,
}

/// Whether a link is an event, or the state from before the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    /// An event of this kind.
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

/// One step of an explanation: an event, and where it took its value from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// The event, or the latest of them if the link stands for several executions.
    pub event: EventIndex,
    /// The kind of that event, or that no event wrote the place.
    pub kind: LinkKind,
    /// What the event did, in words.
    pub text: String,
    /// What the event wrote that matters here.
    pub place: Option<Place>,
    /// The links that its value came from.
    pub sources: Vec<LinkId>,
    /// What else it read: addresses, conditions, masks and other constants.
    pub other_inputs: Vec<OtherInput>,
    /// How often the chain passes through this instruction again, further back.
    pub repeats: u64,
    /// Whether all of the repeats are turns of a loop.
    pub(crate) is_loop: bool,
    /// The name of its operation, if that runs only with `--unconfirmed`.
    pub unconfirmed: Option<&'static str>,
}

impl Link {
    /// The link's text, with the number of its earlier repeats if it has any.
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

/// The events that explain a value, back to its origins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chain {
    /// The links, newest first.
    pub links: Vec<Link>,
    /// The links that wrote the place itself.
    pub(crate) roots: Vec<LinkId>,
    /// The first few things that were still unexplained, if the chain grew too large to finish.
    pub rest: Vec<OtherInput>,
}

impl Chain {
    /// A warning, if the value has passed through operations that no known answer confirms.
    pub fn caveat(&self) -> Option<String> {
        let names = std::collections::BTreeSet::from_iter(
            self.links.iter().filter_map(|link| link.unconfirmed),
        );
        let names = Vec::from_iter(names).join(", ");
        (!names.is_empty()).then(|| {
            format!("This value passed through unconfirmed operations, and may be wrong: {names}")
        })
    }
}
