//! What every front end needs: opening a file, moving through its run, branching and saving.

pub mod debugger;
mod lines;
mod rows;
mod stepping;

pub use debugger::{Arrival, DebugError, Marks, Moment, Motion, Where};
pub use rows::{Outline, Row};
pub use stepping::{Stride, handler_of, step};
