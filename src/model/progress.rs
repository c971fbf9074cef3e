//! How far the engine has got, beyond what the events' state says.

use crate::address::Addr;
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

    /// The instructions that have used poison; each is reported once.
    pub poison_users: BTreeSet<Addr>,
}
