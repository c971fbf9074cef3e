//! How far the engine has got, beyond what the events' state says.

use super::event::{FindingCode, Polled, Site};
use crate::address::{Addr, CoreId, MAX_CORES, Region};
use crate::isa::idma;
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
    /// So many of the libraries are loaded.
    Load {
        done: u32,
    },
    /// So many of its requests and inputs are done.
    Request {
        done: u32,
    },
    AwaitReply {
        done: u32,
    },
    /// It has no more to do, and the user's firmware runs on.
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

/// With the state and the memory, all that a machine needs to go on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub host: HostTask,

    /// So that a loop gives one finding, and not one a turn.
    pub reported: BTreeSet<Reported>,
    /// The first that may have the next turn.
    pub next_core: CoreId,
    pub cores: [Pacing; MAX_CORES],
    /// The libraries' constructors that have run.
    pub constructed: BTreeSet<Addr>,
    pub edits_made: BTreeSet<EditMade>,
    pub uart: Uart,
}

/// What a UART holds besides the last byte that was written to each register.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Uart {
    /// How often the spacing of its registers has been halved, from 4 bytes.
    pub closeness: u8,
    pub divisor: [u8; 2],
    pub interrupt_enable: u8,
    /// Whether it has still to report that its transmitter became empty.
    pub is_empty_pending: bool,
    /// What it has sent to itself in loopback, oldest first.
    pub received: Vec<u8>,
}

impl Uart {
    pub fn spacing(&self) -> u32 {
        4 >> self.closeness.min(2)
    }
}

/// What the scheduler knows about one core.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pacing {
    /// Whether it has ever slept or stopped.
    pub has_rested: bool,
    /// By a hash of their addresses.
    pub visits: Vec<Visit>,
    pub watch: Option<LoopWatch>,
    pub conduct: Conduct,
}

/// What a core has done that a later check depends on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conduct {
    /// The end of the nearest data below its stack.
    pub stack_floor: Addr,
    /// The last sum of a1 that went to another register, from where it may be copied back.
    pub stack_sum: Addr,
    /// `CURR_DESC` when the kernel was called.
    pub descriptor_on_entry: Addr,
    /// The copies that it has started and not waited for.
    pub copies: Vec<idma::Descriptor>,
    /// Its last stores, since a `memw`.
    pub unfenced: Vec<Region>,
    /// Sorted by address.
    pub borrowed: Vec<Borrowed>,
    /// How many bytes of its log ring are on the console.
    pub ring_shown: u32,
    /// Whether it has written to the ring's text since.
    pub is_ring_written: bool,
}

/// A word of the firmware's data that a kernel has written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Borrowed {
    pub address: Addr,
    pub original: u32,
    /// The last instruction to do so.
    pub writer: Site,
}

/// The last jump back to some address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Visit {
    /// Of the address and the registers.
    pub hash: u32,
    /// The low half of the core's count of instructions.
    pub instructions: u32,
    /// How many in a row have had this hash before.
    pub repeats: u32,
}

/// One turn of a loop that may be polling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopWatch {
    pub head: Addr,
    /// The count of instructions by which it must be back.
    pub deadline: u64,
    pub registers: Vec<u32>,
    /// Sorted by location.
    pub words: Vec<Polled>,
}

/// An instruction that has had a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reported {
    pub code: FindingCode,
    pub core: CoreId,
    pub pc: Addr,
}

/// An edit that is made once, and has been. Without a core, it has been for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EditMade {
    pub id: super::EditId,
    pub core: Option<CoreId>,
}
