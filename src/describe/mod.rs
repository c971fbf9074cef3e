//! Words for events: sentences, messages and what to try. They are made when they are shown, never
//! stored.

mod core;
mod fault;
mod finding;
mod host;
mod kernel;
mod loader;
mod neff;
mod sentence;
mod status;

pub use core::{awaited, outcomes};
pub use kernel::{BAD_CHECKSUM, cores, inventory};
