//! C expressions, and the variables of a frame.
//!
//! A debugger on a live target unwinds the stack to guess a caller's registers. A recording has
//! them: they are those from just before the call. It also knows whether this call has written a
//! local yet.

mod arithmetic;
mod assign;
mod classes;
mod context;
mod evaluate;
mod literal;
mod locate;
mod names;
mod syntax;
mod text;
mod type_name;

pub(crate) use assign::Assignment;
pub use context::{Context, Value};
pub use syntax::Expression;
pub use text::Part;

use crate::trace::TraceError;

#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("{0}")]
    Wrong(String),
    #[error("`{0}` is not a variable, a register or a symbol")]
    Unknown(String),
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
    #[strum(to_string = "discarded by the linker")]
    Discarded,
    /// DWARF says where it is, in a way that this reader does not follow.
    #[strum(to_string = "kept in a way that is not read")]
    Unread,
    /// Only addresses and types are being worked out.
    #[strum(to_string = "not known before the run")]
    NoMoment,
    #[strum(to_string = "divided by zero")]
    DividedByZero,
    #[strum(to_string = "undefined in C")]
    Undefined,
}

fn wrong<T>(message: impl Into<String>) -> Result<T, ValueError> {
    Err(ValueError::Wrong(message.into()))
}
