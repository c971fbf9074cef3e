//! What the host does around the cores: staging, release, claim, load and requests.

use super::payload::Payload;
use crate::address::{Addr, CoreId, Region};
pub use crate::isa::pool::KernelId;
use crate::model::Location;
use strum::{Display, EnumString, VariantNames};

/// A failure that the user asks for with `--inject`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Injection {
    /// Staging cannot allocate its bookkeeping record.
    StageRecord,
    /// Staging cannot allocate device memory for the library.
    StageLibrary,
    /// Staging cannot allocate the ucode table.
    StageTable,
    /// Staging cannot look up the EXTRAM image.
    StageExtramLookup,
    /// Staging cannot allocate memory for the EXTRAM image.
    StageExtramAlloc,
    /// Staging cannot copy the EXTRAM image in.
    StageCopy,
    /// Core 0's claim word says that it has been claimed already.
    SecondClaim,
    /// Core 0's claim word holds a value that the host does not know.
    BadMagic,
    /// The host's read of the claim word fails.
    ClaimRead,
    /// The host's write of the claim word fails.
    ClaimWrite,
    /// The cores are never released from their stall.
    StallHeld,
}

/// Something that staging allocates, and frees again if a later step fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, strum::VariantArray)]
pub enum Allocation {
    /// The runtime's bookkeeping record.
    #[strum(to_string = "bookkeeping record")]
    Record,
    /// The device memory that holds the library.
    #[strum(to_string = "library memory")]
    Library,
    /// The ucode table.
    #[strum(to_string = "ucode table")]
    Table,
    /// The aligned memory for the EXTRAM image.
    #[strum(to_string = "EXTRAM memory")]
    Extram,
}

/// One of the six steps of staging, which puts a library in device memory. They run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Display, strum::VariantArray)]
pub enum StageStep {
    /// The host allocates its bookkeeping record.
    #[strum(to_string = "allocate the bookkeeping record")]
    Record,
    /// The host allocates device memory for the library.
    #[strum(to_string = "allocate device memory for the library")]
    Library,
    /// The host allocates the ucode table.
    #[strum(to_string = "allocate the ucode table")]
    Table,
    /// The host looks up the EXTRAM image.
    #[strum(to_string = "look up the EXTRAM image")]
    ExtramLookup,
    /// The host allocates aligned memory for the EXTRAM image.
    #[strum(to_string = "allocate aligned memory for it")]
    ExtramAlloc,
    /// The host copies the EXTRAM image into that memory.
    #[strum(to_string = "copy the EXTRAM image in")]
    Copy,
}

impl StageStep {
    /// The step's position, counted from 1.
    pub fn number(self) -> u8 {
        self as u8 + 1
    }

    /// What the step allocates, if anything.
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

/// What staging reports to its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum StageReturn {
    /// Every step succeeded.
    #[strum(to_string = "0, with its result set")]
    Success,
    /// A step failed, and staging says so.
    #[strum(to_string = "4 (out of resources), with its result unset")]
    OutOfResources,
    /// A step failed, but staging reports success. This is the defect in the shipped runtime.
    #[strum(to_string = "0 although it failed, with its result unwritten")]
    FalseSuccess,
    /// The model has more than 9 libraries, so no step ran.
    #[strum(to_string = "1 before its first step, as a model has at most 9 libraries")]
    TooManyLibraries,
}

impl StageReturn {
    /// The number that staging returns, where 0 means success.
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

/// Something that happens during staging.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The step succeeds.
    Done(StageStep),
    /// The step fails.
    Failed(StageStep),
    /// An earlier step's allocation is freed after a failure.
    Freed(Allocation),
    /// Staging ends and reports to its caller.
    Returned(StageReturn),
}

/// The host writes part of the firmware to one memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirmwareWrite {
    /// The position, among the run's firmware files, of the one that it comes from.
    pub file: u32,
    /// Where the first byte goes.
    pub to: Location,
    /// The bytes from the file, or a run of zeros.
    pub payload: Payload,
}

/// How the cores are let out of their stall, so that they can boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// The host writes 0x00 over the run-stall register's 0xFF.
    RunStall,
    /// The sequencer core releases the others.
    Semaphore,
    /// Nobody releases the cores, so they stay stalled.
    Held,
}

impl Release {
    /// The local offset of the run-stall register.
    pub const REGISTER_OFFSET: u32 = 0x3000;
}

/// A word that an injection writes behind the host's back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InjectedWrite {
    pub(crate) injection: Injection,
    /// Where the word goes.
    pub at: Location,
    /// The value that is written.
    pub word: u32,
}

/// What the host concludes from a core's claim word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimVerdict {
    /// The word is [`Claim::READY`], so the core can be claimed.
    Ready,
    /// The word is [`Claim::CLAIMED`], so someone has claimed the core already.
    Taken,
    /// The word is neither of the two that the host knows.
    Incompatible,
}

/// A step in claiming a core. The host reads, decides and then writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimAction {
    /// The host reads this value from the claim word.
    Read(u32),
    /// The host judges the value that it read.
    Decide(u32, ClaimVerdict),
    /// The host writes this value to mark the core as claimed.
    Write(u32),
    /// The host could not read the claim word.
    ReadFailed,
    /// The host could not write the claim word.
    WriteFailed,
}

impl ClaimAction {
    /// The value that is read, judged or written. It is `None` if the access failed.
    pub fn word(self) -> Option<u32> {
        match self {
            Self::Read(word) | Self::Decide(word, _) | Self::Write(word) => Some(word),
            Self::ReadFailed | Self::WriteFailed => None,
        }
    }
}

/// The host takes a step in claiming a core for its own use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    /// The core that is being claimed.
    pub core: CoreId,
    /// Where the claim word lies: the first word of the core's DRAM.
    pub at: Location,
    /// What the host does.
    pub action: ClaimAction,
}

impl Claim {
    /// The claim word of a core that is free to be claimed.
    pub const READY: u32 = crate::target::READY_WORD;
    /// The claim word that the host writes to take a core.
    pub const CLAIMED: u32 = 0x502B_2DA1;

    /// Whether this step makes the claim fail.
    pub fn is_refusal(&self) -> bool {
        !matches!(
            self.action,
            ClaimAction::Read(_)
                | ClaimAction::Write(_)
                | ClaimAction::Decide(_, ClaimVerdict::Ready)
        )
    }
}

/// A step in loading a staged library into the windows, or in unloading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// The host sends the 64-byte load record.
    Record {
        /// Where the staged image lies in device memory. The model makes this address up.
        image_address: u64,
        /// The number that names the library. The model uses its position among the run's
        /// libraries.
        selector: u32,
        /// The image's size in bytes.
        size: u32,
    },
    /// The device checks the header after the copy, and refuses a start symbol of 0.
    Checked {
        /// The device address of the init function, or 0 if there is none.
        init: Addr,
        /// The device address of the start symbol.
        start: Addr,
    },
    /// The host sends a record of the same layout to unload a library.
    Unload {
        /// The number under which the library was loaded.
        selector: u32,
    },
}

impl Load {
    /// The opcode of the load and unload records.
    pub const OPCODE: u16 = 0x1095;
}

/// What the host asks the built-in firmware to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Call init, unless it is 0, and then the start symbol.
    Start {
        /// The device address of the library's init function, or 0 if it has none.
        init: Addr,
        /// The device address of the start symbol.
        start: Addr,
    },
    /// Look a kernel up in the library's table, and call it.
    Kernel {
        /// The key to look for.
        id: KernelId,
        /// The device addresses of the kernel table. It is empty if the host found none.
        table: Region,
    },
}

/// The host fills in the built-in firmware's mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostRequest {
    pub(crate) mailbox: Location,
    /// What the firmware is to do.
    pub task: Task,
}

impl HostRequest {
    pub(crate) const STATUS_OFFSET: u32 = 16;
    pub(crate) const RESULT_OFFSET: u32 = 20;

    /// The mailbox's words: a command, three arguments, and a status and a result that the firmware
    /// fills in.
    pub fn words(&self) -> [u32; 6] {
        match self.task {
            Task::Start { init, start } => [1, init.0, start.0, 0, 0, 0],
            Task::Kernel { id, table } => [2, id.key(), table.base.0, table.end() as u32, 0, 0],
        }
    }
}

/// What comes of a request to the built-in firmware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The function ran, and returned this value.
    Returned(u32),
    /// The kernel table has no row for the kernel.
    Miss,
    /// Core 0 is not waiting, or stopped before it was done.
    Silence,
    /// A miss, because the host found no kernel table to name in its request.
    NoTable {
        /// Whether the blob has any section headers, through which the host finds the table.
        has_sections: bool,
    },
}

/// The host reads the outcome of a request from the mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reply {
    /// The kernel that was requested. It is `None` for the start request.
    pub kernel: Option<KernelId>,
    /// What came of the request.
    pub answer: Answer,
}
