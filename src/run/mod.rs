//! Making runs: recording a recipe, verifying a trace, and trying again with other options.

mod choice;
mod edits;
mod firmware;
mod fork;
mod pipeline;
mod plan;
mod recording;
mod remedy;
mod skim;
mod trials;
mod verify;

pub use crate::engine::REVISION as ENGINE_REVISION;
pub(crate) use crate::inputs::InputError;
pub use crate::recipe::{
    Crt, EngineRevision, Firmware, FirmwareFile, Input, MpuPath, Options, Recipe, Reset, Variant,
};
pub(crate) use crate::recipe::{DEFAULT_MAX_STEPS, MAX_INPUT};
pub(crate) use choice::TargetChoice;
pub(crate) use edits::{LoadOption, files_of_script, split_when};
pub use firmware::FIRMWARE_SOURCE;
pub(crate) use fork::is_by_this_engine;
pub use recording::Recording;
pub use remedy::Remedy;
pub(crate) use trials::allow_trials;
pub use verify::{Verdict, verify};

use crate::target::Target;
use crate::timeline::Timeline;
use crate::trace::{Store, TraceError};

/// Why a run cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The files or the options cannot be run.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A trace cannot be read or written.
    #[error(transparent)]
    Trace(#[from] TraceError),
}

impl Recipe {
    /// A whole run of `blob` with the built-in firmware.
    pub fn new(blob: Input, target: Target) -> Result<Self, InputError> {
        let firmware = Some(Firmware::built_in(Variant::default(), &target)?);
        Ok(Self {
            target,
            blob: Some(blob),
            firmware,
            options: Options::default(),
            neff: None,
        })
    }

    /// Records the whole run before it returns.
    pub fn record(self) -> Result<Timeline, RunError> {
        Ok(Recording::start(self, Store::temporary())?.finish()?)
    }
}
