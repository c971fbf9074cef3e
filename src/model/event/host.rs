//! What the host does around the cores: staging, release, claim, load and requests.

use super::payload::Payload;
use crate::address::{Addr, CoreId, Region};
pub use crate::isa::pool::KernelId;
use crate::model::Location;
use strum::{Display, EnumString, VariantNames};

/// A failure on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Injection {
    StageRecord,
    StageLibrary,
    StageTable,
    StageExtramLookup,
    StageExtramAlloc,
    StageCopy,
    SecondClaim,
    BadMagic,
    ClaimRead,
    ClaimWrite,
    StallHeld,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, strum::VariantArray)]
pub enum Allocation {
    #[strum(to_string = "bookkeeping record")]
    Record,
    #[strum(to_string = "library memory")]
    Library,
    #[strum(to_string = "ucode table")]
    Table,
    #[strum(to_string = "EXTRAM memory")]
    Extram,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Display, strum::VariantArray)]
pub enum StageStep {
    #[strum(to_string = "allocate the bookkeeping record")]
    Record,
    #[strum(to_string = "allocate device memory for the library")]
    Library,
    #[strum(to_string = "allocate the ucode table")]
    Table,
    #[strum(to_string = "look up the EXTRAM image")]
    ExtramLookup,
    #[strum(to_string = "allocate aligned memory for it")]
    ExtramAlloc,
    #[strum(to_string = "copy the EXTRAM image in")]
    Copy,
}

impl StageStep {
    pub fn number(self) -> u8 {
        self as u8 + 1
    }

    pub fn allocates(self) -> Option<Allocation> {
        match self {
            Self::Record => Some(Allocation::Record),
            Self::Library => Some(Allocation::Library),
            Self::Table => Some(Allocation::Table),
            Self::ExtramAlloc => Some(Allocation::Extram),
            Self::ExtramLookup | Self::Copy => None,
        }
    }

    pub(crate) fn injection(self) -> Injection {
        match self {
            Self::Record => Injection::StageRecord,
            Self::Library => Injection::StageLibrary,
            Self::Table => Injection::StageTable,
            Self::ExtramLookup => Injection::StageExtramLookup,
            Self::ExtramAlloc => Injection::StageExtramAlloc,
            Self::Copy => Injection::StageCopy,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum StageReturn {
    #[strum(to_string = "0, with its result set")]
    Success,
    #[strum(to_string = "4 (out of resources), with its result unset")]
    OutOfResources,
    /// The shipped defect.
    #[strum(to_string = "0 although it failed, with its result unwritten")]
    FalseSuccess,
    #[strum(to_string = "1 before its first step, as a model has at most 9 libraries")]
    TooManyLibraries,
}

impl StageReturn {
    pub fn status(self) -> u32 {
        match self {
            Self::Success | Self::FalseSuccess => 0,
            Self::TooManyLibraries => 1,
            Self::OutOfResources => 4,
        }
    }
}

/// The runtime's `num_libs`: AWS's blob, and up to eight libraries of custom ops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LibraryCount(pub u32);

impl LibraryCount {
    pub(crate) const MOST: u32 = 9;
}

impl Default for LibraryCount {
    fn default() -> Self {
        Self(1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Done(StageStep),
    Failed(StageStep),
    Freed(Allocation),
    Returned(StageReturn),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirmwareWrite {
    /// The position, among the run's firmware files, of the one that it comes from.
    pub file: u32,
    pub to: Location,
    pub payload: Payload,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// The host writes 0x00 over the run-stall register's 0xFF.
    RunStall,
    /// The sequencer core releases the others.
    Semaphore,
    /// Nobody does.
    Held,
}

impl Release {
    pub const REGISTER_OFFSET: u32 = 0x3000;
}

/// A word that an injection writes behind the host's back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InjectedWrite {
    pub(crate) injection: Injection,
    pub at: Location,
    pub word: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimVerdict {
    Ready,
    Taken,
    Incompatible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimAction {
    Read(u32),
    Decide(u32, ClaimVerdict),
    Write(u32),
    ReadFailed,
    WriteFailed,
}

impl ClaimAction {
    pub fn word(self) -> Option<u32> {
        match self {
            Self::Read(word) | Self::Decide(word, _) | Self::Write(word) => Some(word),
            Self::ReadFailed | Self::WriteFailed => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    pub core: CoreId,
    /// DRAM\[0\].
    pub at: Location,
    pub action: ClaimAction,
}

impl Claim {
    pub const READY: u32 = crate::target::READY_WORD;
    pub const CLAIMED: u32 = 0x502B_2DA1;

    pub fn is_refusal(&self) -> bool {
        !matches!(
            self.action,
            ClaimAction::Read(_)
                | ClaimAction::Write(_)
                | ClaimAction::Decide(_, ClaimVerdict::Ready)
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// The host sends the 64-byte load record.
    Record {
        image_address: u64,
        selector: u32,
        size: u32,
    },
    /// After the copy: the device refuses a start symbol of 0.
    Checked { init: Addr, start: Addr },
    /// The host sends the same record to unload that library.
    Unload { selector: u32 },
}

impl Load {
    pub const OPCODE: u16 = 0x1095;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Call init, unless it is 0, and then the start symbol.
    Start {
        init: Addr,
        start: Addr,
    },
    Kernel {
        id: KernelId,
        table: Region,
    },
}

/// The host fills in the built-in firmware's mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostRequest {
    pub(crate) mailbox: Location,
    pub task: Task,
}

impl HostRequest {
    pub(crate) const STATUS_OFFSET: u32 = 16;
    pub(crate) const RESULT_OFFSET: u32 = 20;

    /// A command, three arguments, and a status and a result that the firmware fills in.
    pub fn words(&self) -> [u32; 6] {
        match self.task {
            Task::Start { init, start } => [1, init.0, start.0, 0, 0, 0],
            Task::Kernel { id, table } => [2, id.key(), table.base.0, table.end() as u32, 0, 0],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Returned(u32),
    Miss,
    /// Core 0 is not waiting, or stopped before it was done.
    Silence,
    /// A miss, because the host found no kernel table to name in its request.
    NoTable {
        has_sections: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reply {
    /// `None` for the start request.
    pub kernel: Option<KernelId>,
    pub answer: Answer,
}
