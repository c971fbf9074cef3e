//! What happens on a core besides its instructions.

use crate::address::{Addr, CoreId};
use crate::isa::Code;
use crate::isa::flix::{self, Bundle, Encoding, Format};
use crate::isa::mpu::{Access, EntryId, Ring};
use crate::model::{Location, Window};

/// Bytes that a core writes to the console.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConsoleOutput {
    pub core: CoreId,
    pub bytes: Vec<u8>,
}

/// A frame's a0 to a7 go to the stack, or come back from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameMove {
    pub core: CoreId,
    pub window: Window,
    pub at: Location,
    pub values: [u32; 8],
}

impl FrameMove {
    pub const SIZE: u32 = 32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultCause {
    Ill,
    IllegalOpcode,
    DivideByZero,
    WindowsOff,
    Break,
    BreakNarrow,
    Syscall,
    Privileged,
    Unaligned {
        width: u8,
    },
    NoMemory(Access),
    StackLimit {
        limit: Addr,
    },
    /// `entry` is `None` for the background.
    MpuRights {
        access: Access,
        ring: Ring,
        entry: Option<EntryId>,
    },
    MpuDoubleMatch(EntryId, EntryId),
}

impl FaultCause {
    pub fn exccause(self) -> u32 {
        match self {
            Self::Ill => 0x101,
            Self::IllegalOpcode => 0x201,
            Self::DivideByZero => 0x121,
            Self::WindowsOff => 0x221,
            Self::Break => 0x314,
            Self::BreakNarrow => 0x214,
            Self::Syscall => 0x005,
            Self::Privileged => 0x111,
            Self::Unaligned { .. } => 0x102,
            Self::NoMemory(Access::Fetch) => 0x112,
            Self::NoMemory(_) => 0x103,
            Self::StackLimit { .. } => 0x064,
            Self::MpuRights { .. } => 0x107,
            Self::MpuDoubleMatch(..) => 0x127,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub core: CoreId,
    pub pc: Addr,
    /// `None` when the instruction could not be fetched.
    pub code: Option<Code>,
    pub cause: FaultCause,
    /// `EXCVADDR`: 0 for a fault that concerns no address.
    pub address: Addr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum StopReason {
    Waiti,
    Halt,
    /// A jump to itself.
    Spin,
    Exit(u32),
    /// As format 1 has it, without its bytes. `format` is known only for encoding B.
    Bundle {
        length: u8,
        format: Option<Format>,
    },
    NotModelled {
        word: u32,
    },
    StepLimit,
    MemoryLimit,
    /// Zeros follow a short bundle's bytes.
    #[strum(serialize = "bundle")]
    AtBundle {
        encoding: Encoding,
        bytes: [u8; flix::LONGEST],
    },
}

impl StopReason {
    pub fn bundle(self) -> Option<Bundle> {
        let Self::AtBundle { encoding, bytes } = self else {
            return None;
        };
        Some(Bundle::at_start_of(&bytes, encoding))
    }

    /// The instruction that the model could not run.
    pub fn code(self) -> Option<Code> {
        match self {
            Self::NotModelled { word } => Some(Code::Scalar(word)),
            Self::AtBundle { encoding, bytes } => Some(Code::Bundle { encoding, bytes }),
            _ => None,
        }
    }

    /// Whether the model chose it, rather than the program.
    pub fn is_the_models(self) -> bool {
        !self.follows_its_instruction()
    }

    /// Whether the program chose it. The instruction that did so has completed.
    pub fn follows_its_instruction(self) -> bool {
        matches!(self, Self::Waiti | Self::Halt | Self::Spin | Self::Exit(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stop {
    pub core: CoreId,
    /// The instruction that stopped the core, or that it could not go on to.
    pub pc: Addr,
    pub reason: StopReason,
}
