//! The engine: the loader, the host and the cores, and the [`Machine`] that gives each its turn.
//!
//! It works on its own registers and pages, and tells a sink what it did. That its state equals a
//! reader's fold of those events is a tested property, which `verify` checks at every chunk.

mod checks;
mod core;
mod cpu;
mod devices;
mod edits;
mod host;
mod loader;
mod machine;
mod plan;
mod progress;
mod recorder;
mod script;
mod timing;

pub(crate) use machine::{Machine, Pause};
pub(crate) use plan::{Plan, misfit};

use crate::recipe::EngineRevision;

/// Raise it whenever some input would give other events, or the saved progress changes its form.
pub const REVISION: EngineRevision = EngineRevision(11);
