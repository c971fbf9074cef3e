//! Questions about a run. Each reads only the timeline, so it has the same answer for a blob and
//! for its trace.

mod asides;
mod at;
mod behaviour;
mod boot_steps;
pub mod c;
mod condition;
mod diff;
mod executed;
mod export;
mod language;
mod lines;
mod mismatch;
mod outcome;
mod parse;
mod phrase;
mod place;
mod problems;
mod range;
mod rows;
mod search;
mod sieve;
mod space;
mod stepping;
mod tile;
mod unset;
mod why;

pub use crate::timeline::Direction;
pub use asides::{Interest, analysed};
pub use at::{At, Position};
pub use boot_steps::{BootStep, BootStepKind, BootSteps, boot_steps};
pub use condition::{Landing, Unevaluated};
pub use diff::{Divergence, first_divergence};
pub use executed::{executed_addresses, spot_in_listing};
pub use export::export;
pub use language::Query;
pub use mismatch::{ByteCause, Mismatch, image_mismatches};
pub use outcome::{Gravity, Outcome, image};
pub use parse::{QueryError, vocabulary};
pub use place::{parse_place, register_named, split_space};
pub use problems::{Problem, Problems};
pub use range::{is_expression, link_address_hint, parse_entry, parse_line, parse_range};
pub use rows::{Outline, Row};
pub use search::{Lookup, Probe, find, first_match, first_match_in, for_each, marks, match_at};
pub use space::{Space, View};
pub use stepping::{Stride, handler_of, step};
pub use tile::Element;

pub use behaviour::{Behaviour, Difference, Uncompared, compare_behaviour};
pub use lines::step_line;
pub(crate) use unset::UnsetLocals;
pub use why::{Branch, Chain, Input, Link, LinkId, LinkKind, MOST_BYTES, Question, follow, why};
