//! C expressions, and the variables of a frame.
//!
//! A debugger on a live target unwinds the stack to guess a caller's registers. A recording has
//! them: they are those from just before the call. It also knows whether this call has written a
//! local yet.

mod arithmetic;
mod context;
mod evaluate;
mod locate;
mod syntax;
mod text;

pub use context::{Context, Value};
pub use syntax::Expression;
pub use text::Part;

use crate::trace::TraceError;

#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("{0}")]
    Wrong(String),
    /// It is right, and its value cannot be had at this event.
    #[error("a value that it needs is {0}")]
    Unavailable(Absence),
    #[error(transparent)]
    Trace(#[from] TraceError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Absence {
    #[strum(to_string = "optimised out")]
    OptimisedOut,
    #[strum(to_string = "not set yet")]
    NotSet,
    #[strum(to_string = "outside memory")]
    NoMemory,
}

fn wrong<T>(message: impl Into<String>) -> Result<T, ValueError> {
    Err(ValueError::Wrong(message.into()))
}
