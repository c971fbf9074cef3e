//! The engine: the loader, the host and the cores, and the [`Machine`] that gives each its turn.
//!
//! None of them changes anything itself. Each works out what happens and emits that as an event,
//! and the recorder applies the event with the same code that a reader uses.

mod core;
mod edits;
mod host;
mod machine;
mod plan;
mod prelink;
mod recorder;
mod work;

pub use machine::Machine;
pub use plan::Plan;
use recorder::Recorder;

use crate::model::EngineRevision;

/// Raise it whenever some input would give other events.
pub const REVISION: EngineRevision = EngineRevision(4);
