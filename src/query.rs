//! The questions that most programs ask about a run, gathered from the modules that answer them.

pub use crate::analysis::why;
pub use crate::search::Query;
pub use crate::timeline::{Direction, find};
