//! The query language, which says what a search, a filter, a breakpoint or an assertion matches.

mod calls;
mod compiled_conditions;
mod condition;
mod filter;
mod followed_state;
mod outcome;
mod parse;
mod phrase;
mod position;
mod problems;
mod query;
mod scan_inputs;
mod sites;
mod stored_names;
mod term;
mod verdict;
mod vocabulary;

pub use condition::{Landing, Unevaluated};
pub use outcome::{Outcome, image};
pub use parse::QueryError;
pub use position::{At, Position};
pub use problems::{Problem, Problems};
pub use query::Query;
pub use vocabulary::vocabulary;
