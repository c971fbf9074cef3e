//! What happens on a core besides its instructions.

use super::SlotId;
use crate::address::{Addr, CoreId};
use crate::isa::flix::{self, Bundle, Encoding, Format};
use crate::isa::mpu::{Access, EntryId, Ring};
use crate::isa::{Code, Line, Special};
use crate::model::{Bank, Location, Span, Window};
use crate::target::Unpublished;

/// Bytes that a core writes to the console.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConsoleOutput {
    pub core: CoreId,
    pub bytes: Vec<u8>,
    /// Where they lie in a log ring. Otherwise the instruction before the event wrote them.
    pub from: Option<Location>,
}

/// A frame's a0 to a7 go to the stack, or come back from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameMove {
    pub core: CoreId,
    pub window: Window,
    pub at: Location,
    pub values: [u32; 8],
    pub mover: Mover,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mover {
    /// The event itself moves the frame, for firmware that has no vector. Format 1 has no new `WB`.
    Model { window_base: Option<u32> },
    /// The instructions before the event have moved it.
    Vector,
}

/// Why a core goes to the dispatch vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryCause {
    Fault,
    DoubleFault,
    Interrupt(Line),
    Overflow,
    /// `spillw`.
    SpillAll,
    Underflow,
}

/// All that hardware does for an exception, an interrupt or a spill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorEntry {
    pub core: CoreId,
    pub cause: EntryCause,
    /// The instruction that has not run.
    pub from: Addr,
    pub to: Addr,
    /// The new `MS`.
    pub state: u32,
}

/// `CCOUNT` has reached a `CCOMPARE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tick {
    pub core: CoreId,
    pub timer: Special,
    pub line: Line,
    /// The line's register, now pending.
    pub word: u32,
    /// For a core that sleeps, what `CCOUNT` has run on to.
    pub(crate) skipped_to: Option<u32>,
}

/// A word that a polling loop loads or stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Polled {
    pub at: Location,
    pub value: u32,
    /// One bit for each byte that it touches, and for each that it reads as data without writing it
    /// first.
    pub(crate) touched: u8,
    pub(crate) awaited: u8,
    /// How many instructions before the end of the loop it was last touched.
    pub(crate) age: u32,
}

impl Polled {
    /// Whether the bytes that a loop touches still hold what they did. `peek` reads a word.
    pub(crate) fn are_unchanged(words: &[Self], peek: impl Fn(Location) -> u32) -> bool {
        words.iter().all(|word| {
            let changed = (peek(word.at) ^ word.value).to_le_bytes();
            (0..4).all(|byte| word.touched >> byte & 1 == 0 || changed[byte] == 0)
        })
    }

    /// The likeliest to decide a loop come first: those that cores share, and then the last to be
    /// read.
    pub fn awaited_among(words: &[Self]) -> Vec<(Span, u32)> {
        let mut awaited: Vec<_> = words.iter().filter(|word| word.awaited != 0).collect();
        awaited.sort_by_key(|word| (word.at.bank != Bank::Shared, word.age));
        awaited.into_iter().map(Self::awaited_part).collect()
    }
    /// From its first awaited byte to its last, with what those hold.
    fn awaited_part(&self) -> (Span, u32) {
        let first = self.awaited.trailing_zeros() % 4;
        let size = (u8::BITS - self.awaited.leading_zeros()).clamp(first + 1, 4) - first;
        (
            self.at.bank.at(self.at.address + first).span(size),
            self.value >> (8 * first) & u32::MAX >> (32 - 8 * size),
        )
    }
}

/// A core can only wait, and something may yet wake it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sleep {
    /// What it comes to if nothing does.
    pub stop: Stop,
    pub polled: Vec<Polled>,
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
    UnalignedVector(Access),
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

/// What follows a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    /// There is no vector, so the fault stops the core.
    Stops,
    Dispatched,
    /// A fault while the vector saves a frame leaves `EPC` as it is.
    KeepsPc,
}

impl FaultCause {
    pub(crate) fn has_address(self) -> bool {
        matches!(
            self,
            Self::Unaligned { .. }
                | Self::UnalignedVector(_)
                | Self::NoMemory(_)
                | Self::StackLimit { .. }
                | Self::MpuRights { .. }
                | Self::MpuDoubleMatch(..)
        )
    }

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
            Self::UnalignedVector(Access::Store) => 0x3102,
            Self::UnalignedVector(_) => 0x2102,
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
    pub(crate) handling: Handling,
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
    /// Two slots write one register, or both branch.
    #[strum(serialize = "bundle")]
    SlotsClash {
        encoding: Encoding,
        bytes: [u8; flix::LONGEST],
        slots: [SlotId; 2],
    },
    Polling,
    /// It halted, and no handler had returned from the fault at `pc`.
    Fault {
        cause: FaultCause,
        pc: Addr,
        address: Addr,
    },
    /// A `simcall` that is neither an exit nor output to the console.
    #[strum(serialize = "not-modelled")]
    Service(u32),
    /// An iDMA descriptor of a kind that is not modelled, with its first word.
    #[strum(serialize = "not-modelled")]
    Descriptor {
        at: Addr,
        control: u32,
    },
    /// An address in the real firmware's code.
    #[strum(serialize = "not-modelled")]
    FirmwareCode,
    /// It made an access to something that nobody has published.
    #[strum(serialize = "not-modelled")]
    Unpublished {
        what: Unpublished,
        access: Access,
        address: Addr,
    },
}

impl StopReason {
    pub fn bundle(self) -> Option<Bundle> {
        let Some(Code::Bundle { encoding, bytes }) = self.code() else {
            return None;
        };
        Some(Bundle::at_start_of(&bytes, encoding))
    }

    /// The instruction that the model could not run.
    pub fn code(self) -> Option<Code> {
        match self {
            Self::NotModelled { word } => Some(Code::Scalar(word)),
            Self::AtBundle { encoding, bytes }
            | Self::SlotsClash {
                encoding, bytes, ..
            } => Some(Code::Bundle { encoding, bytes }),
            _ => None,
        }
    }

    /// Whether the model chose it, rather than the program.
    pub(crate) fn is_the_models(self) -> bool {
        !self.follows_its_instruction()
    }

    /// Whether the program chose it. The instruction that did so has completed.
    pub fn follows_its_instruction(self) -> bool {
        matches!(
            self,
            Self::Waiti
                | Self::Halt
                | Self::Spin
                | Self::Exit(_)
                | Self::Polling
                | Self::Fault { .. }
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stop {
    pub core: CoreId,
    /// The instruction that stopped the core, or that it could not go on to.
    pub pc: Addr,
    pub reason: StopReason,
}
