//! Words for events: sentences, messages and what to try. They are made when they are shown, never
//! stored.

mod core;
mod fault;
mod finding;
mod host;
mod kernel;
mod loader;
mod neff;
mod parts;
mod sentence;
mod status;
mod tiles;

pub(crate) use core::{awaited, named_addresses, routine_wording, wording};
pub use core::{caveat, outcomes};
pub use kernel::{BAD_CHECKSUM, cores, inventory};
pub use parts::{Consequence, Sentence};
