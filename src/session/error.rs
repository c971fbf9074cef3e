//! Why a request cannot be met.

use crate::run::RunError;
use crate::trace::TraceError;

/// Makes a [`SessionError::Refused`], as `format!` makes a string.
macro_rules! refusal {
    ($($words:tt)*) => { $crate::session::error::SessionError::Refused(format!($($words)*)) };
}

/// Returns early with a [`SessionError::Refused`].
macro_rules! refuse {
    ($($words:tt)*) => { return Err(refusal!($($words)*)) };
}

pub(crate) type Result<T, E = SessionError> = std::result::Result<T, E>;

/// A request that cannot be met as it stands.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    /// The user's files or words are at fault. The text says why, and what to try.
    #[error("{0}")]
    Refused(String),
    /// A trace cannot be read or written.
    #[error(transparent)]
    Trace(#[from] TraceError),
}

impl From<RunError> for SessionError {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Input(error) => error.into(),
            RunError::Trace(error) => error.into(),
        }
    }
}

macro_rules! refusals {
    ($($error:ty),*) => {$(
        impl From<$error> for SessionError {
            fn from(error: $error) -> Self {
                Self::Refused(error.to_string())
            }
        }
    )*};
}

refusals! {
    String, clap::Error, crate::expr::ValueError, crate::files::FileError, crate::inputs::InputError,
    crate::samples::UnknownSample, crate::target::TargetError
}
