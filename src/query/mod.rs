//! Questions about a run. Each reads only the timeline, so it has the same answer for a blob and
//! for its trace.

mod diff;
mod executed;
mod export;
mod language;
mod outcome;
mod parse;
mod range;
mod rows;
mod search;
mod space;
mod stepping;
mod why;

pub use crate::timeline::Direction;
pub use diff::{ByteCause, Divergence, Mismatch, first_divergence, image_mismatches};
pub use executed::{executed_addresses, spot_in_listing};
pub use export::export;
pub use language::Query;
pub use outcome::{Outcome, image};
pub use parse::{At, QueryError, parse_place, split_space, vocabulary};
pub use range::{link_address_hint, parse_range};
pub use rows::{Outline, Row};
pub use search::{Lookup, Probe, find, for_each, marks};
pub use space::{Space, View};
pub use stepping::{Stride, step};

pub use why::{Chain, Input, Link, LinkKind, Question, follow, why};
