//! C expressions, and the variables of a frame.
//!
//! A debugger on a live target unwinds the stack to guess a caller's registers. A recording has
//! them: they are those from just before the call. It also knows whether this call has written a
//! local yet.

mod arithmetic;
mod assign;
mod classes;
mod compile;
mod compile_lengths;
mod compile_locations;
mod compile_names;
mod compile_prologue;
mod compiled;
mod compiled_place;
mod context;
mod evaluate;
mod frame_top;
mod literal;
mod locate;
mod names;
mod scalar;
mod syntax;
mod text;
mod type_name;

pub(crate) use assign::Assignment;
pub(crate) use compiled::{Compiled, Inputs, Unanswered};
pub use context::{Context, Value};
pub(crate) use frame_top::Anchors;
pub(crate) use literal::unescaped;
pub use syntax::Expression;
pub use text::Part;

use crate::trace::TraceError;

/// Why an expression has no value.
#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    /// The expression is malformed or makes no sense, as the message explains.
    #[error("{0}")]
    Wrong(String),
    /// The expression uses this name, which stands for nothing here.
    #[error("`{0}` is not a variable, a register or a symbol")]
    Unknown(String),
    /// The expression is valid, but a value that it needs cannot be had at this event.
    #[error("a value that it needs is {0}")]
    Unavailable(Absence),
    /// The recording could not be read.
    #[error(transparent)]
    Trace(#[from] TraceError),
}

/// Why a value that has a type has no bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Absence {
    /// The compiler has kept no copy of the value at this point.
    #[strum(to_string = "optimised out")]
    OptimisedOut,
    /// The value is a local that this call has not written yet.
    #[strum(to_string = "not set yet")]
    NotSet,
    /// There is no memory at the value's address.
    #[strum(to_string = "outside memory")]
    NoMemory,
    /// The linker has discarded the variable.
    #[strum(to_string = "discarded by the linker")]
    Discarded,
    /// DWARF says where it is, in a way that this reader does not follow.
    #[strum(to_string = "kept in a way that is not read")]
    Unread,
    /// The value depends on a moment of a run, and only addresses and types are being worked out.
    #[strum(to_string = "not known before the run")]
    NoMoment,
    /// The value comes from an integer division by zero.
    #[strum(to_string = "divided by zero")]
    DividedByZero,
    /// C gives no result, as for a shift by too many bits or a float that does not fit its new
    /// type.
    #[strum(to_string = "undefined in C")]
    Undefined,
}

impl From<Absence> for ValueError {
    fn from(absence: Absence) -> Self {
        Self::Unavailable(absence)
    }
}

fn wrong<T>(message: impl Into<String>) -> Result<T, ValueError> {
    Err(ValueError::Wrong(message.into()))
}
