//! How far the engine has got, beyond what the events' state says.

use super::event::FindingCode;
use crate::address::{Addr, CoreId};
use std::collections::BTreeSet;

/// What the host does next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostTask {
    #[default]
    Prelink,
    Stage,
    /// So many of the writes are done.
    WriteFirmware {
        done: u32,
    },
    Release,
    AwaitBoot,
    Claim,
    /// So many of the copies are done.
    Load {
        done: u32,
    },
    /// So many requests have had their replies.
    Request {
        done: u32,
    },
    AwaitReply {
        done: u32,
    },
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

/// With the state and the memory, all that a machine needs to go on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub host: HostTask,

    /// So that a loop gives one finding, and not one a turn.
    pub reported: BTreeSet<Reported>,
}

/// An instruction that has had a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reported {
    pub code: FindingCode,
    pub core: CoreId,
    pub pc: Addr,
}
