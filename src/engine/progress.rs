//! How far the engine has got, beyond what the events' state says.

use super::checks::Checks;
use super::core::Reported;
use super::devices::Uart;
use crate::address::{CoreId, MAX_CORES};
use crate::model::EditId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What the host does next. Where a task has a count, so many of its parts are done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum HostTask {
    #[default]
    Prelink,
    Stage,
    WriteFirmware {
        done: u32,
    },
    Release,
    AwaitBoot,
    Claim,
    Load {
        done: u32,
    },
    Request {
        done: u32,
    },
    AwaitReply {
        done: u32,
    },
    /// The host has no more to do, and the user's firmware runs on.
    AwaitEnd,
    Finished,
}

impl HostTask {
    pub fn opens_a_phase(self) -> bool {
        matches!(
            self,
            Self::Stage
                | Self::WriteFirmware { done: 0 }
                | Self::Claim
                | Self::Load { done: 0 }
                | Self::Request { done: 0 }
        )
    }
}

/// With the state and the memory, this is all that a machine needs to go on. Traces hold it as
/// opaque bytes, so it may change with any revision of the engine.
#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    pub host: HostTask,
    /// The first core that may have the next turn.
    pub next_core: CoreId,
    /// Whether each core has ever slept or stopped.
    pub has_rested: [bool; MAX_CORES],
    /// The edits that are made once and have been, each with its core unless it was for all.
    pub edits_made: BTreeSet<(EditId, Option<CoreId>)>,
    pub script: super::script::ScriptProgress,
    pub reported: Reported,
    pub checks: Checks,
    pub uart: Uart,
    pub timing: super::timing::Timing,
}
