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
    /// The core that writes.
    pub core: CoreId,
    /// The output, which need not be valid UTF-8.
    pub bytes: Vec<u8>,
    /// Where the bytes lie in a log ring. If `None`, the instruction before the event wrote them.
    pub from: Option<Location>,
}

/// A frame's a0 to a7 go to the stack, or come back from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameMove {
    /// The core whose registers move.
    pub core: CoreId,
    /// The register window of the frame that moves.
    pub window: Window,
    /// The start of the frame's save area on the stack.
    pub at: Location,
    /// The values of a0 to a7.
    pub values: [u32; 8],
    /// Whether this event moves the frame, or only reports a move.
    pub mover: Mover,
}

/// What moves a frame between the registers and the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mover {
    /// The event itself moves the frame, for firmware that has no vector.
    Model {
        /// The new `WB`. It is `None` in traces of format 1, which do not record it.
        window_base: Option<u32>,
    },
    /// The instructions before the event have moved it.
    Vector,
}

/// Why a core goes to the dispatch vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryCause {
    /// An instruction faulted.
    Fault,
    /// An instruction faulted while the core was not in the normal dispatch state.
    DoubleFault,
    /// The core takes an interrupt on that line.
    Interrupt(Line),
    /// No register window is free, so the oldest frame must be spilled.
    Overflow,
    /// A `spillw` asks for the callers' frames to be spilled.
    SpillAll,
    /// The caller's frame is needed, and must be filled from the stack.
    Underflow,
}

/// A core enters the dispatch vector. This is all that hardware does for an exception, an interrupt
/// or a spill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorEntry {
    /// The core that enters the vector.
    pub core: CoreId,
    /// Why it does.
    pub cause: EntryCause,
    /// The address of the instruction that has not run.
    pub from: Addr,
    /// The address in the vector at which the core goes on.
    pub to: Addr,
    /// The new `MS`.
    pub state: u32,
}

/// `CCOUNT` has reached a `CCOMPARE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tick {
    /// The core whose timer it is.
    pub core: CoreId,
    /// The `CCOMPARE` register that was reached.
    pub timer: Special,
    /// The interrupt line that the timer raises.
    pub line: Line,
    /// The new value of the line's register, with its pending bit set.
    pub word: u32,
    /// The value that `CCOUNT` has run on to, if the core was asleep.
    pub(crate) skipped_to: Option<u32>,
}

/// A word that a polling loop loads or stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Polled {
    /// Where the word lies.
    pub at: Location,
    /// What the word holds.
    pub value: u32,
    /// One bit for each byte that the loop touches.
    pub(crate) touched: u8,
    /// One bit for each byte that the loop reads as data without writing it first.
    pub(crate) awaited: u8,
    /// How many instructions before the end of the loop it was last touched.
    pub(crate) age: u32,
}

impl Polled {
    /// Bytes of a window that a loop waits on, and their value. Those beyond the first one's word are left out.
    pub(crate) fn of(bytes: crate::address::Region, value: u32) -> Self {
        let (first, word) = (bytes.base.0 % 4, Addr(bytes.base.0 & !3));
        let mask = (((1_u32 << bytes.size.min(4)) - 1) << first & 0xF) as u8;
        Self {
            at: Bank::Shared.at(word),
            value: value << (8 * first),
            touched: mask,
            awaited: mask,
            age: 0,
        }
    }

    /// Whether the bytes that a loop touches still hold what they did. `peek` reads a word.
    pub(crate) fn are_unchanged(words: &[Self], peek: impl Fn(Location) -> u32) -> bool {
        words.iter().all(|word| {
            let changed = (peek(word.at) ^ word.value).to_le_bytes();
            (0..4).all(|byte| word.touched >> byte & 1 == 0 || changed[byte] == 0)
        })
    }

    /// The bytes that a loop waits on, with their values. The likeliest to end the loop come first:
    /// those that cores share, and then the last to be read.
    pub fn awaited_among(words: &[Self]) -> Vec<(Span, u32)> {
        let mut awaited: Vec<_> = words.iter().filter(|word| word.awaited != 0).collect();
        awaited.sort_by_key(|word| (word.at.bank != Bank::Shared, word.age));
        awaited.into_iter().map(Self::awaited_part).collect()
    }
    /// The span from the word's first awaited byte to its last, with the value that those hold.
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
    /// The stop that the sleep becomes if nothing wakes the core.
    pub stop: Stop,
    /// The words that the core's loop touches, if it is polling.
    pub polled: Vec<Polled>,
}

impl FrameMove {
    /// The size of a frame's save area in bytes.
    pub const SIZE: u32 = 32;
}

/// Why an instruction faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultCause {
    /// The instruction is `ill`, which is also what zeros decode as.
    Ill,
    /// The opcode is one that this core does not have.
    IllegalOpcode,
    /// The instruction divides by zero.
    DivideByZero,
    /// An `entry` or a `retw` runs while register windows are off.
    WindowsOff,
    /// The instruction is `break`.
    Break,
    /// The instruction is `break.n`.
    BreakNarrow,
    /// The instruction is `syscall`.
    Syscall,
    /// A privileged instruction runs in the user ring.
    Privileged,
    /// The address of an access is not a multiple of its size.
    Unaligned {
        /// The size of the access in bytes.
        width: u8,
    },
    /// The address of a vector access is not aligned.
    UnalignedVector(Access),
    /// There is no memory at the address.
    NoMemory(Access),
    /// The stack pointer would fall below its limit.
    StackLimit {
        /// The lowest address allowed, from `KSL` or `ISL`.
        limit: Addr,
    },
    /// The MPU does not allow the access.
    MpuRights {
        /// Whether it was a load, a store or a fetch.
        access: Access,
        /// The ring whose rights were checked.
        ring: Ring,
        /// The entry that covers the address, or `None` if the MPU's background does.
        entry: Option<EntryId>,
    },
    /// These two MPU entries both cover the address.
    MpuDoubleMatch(EntryId, EntryId),
}

/// What follows a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    /// There is no vector, so the fault stops the core.
    Stops,
    /// The core enters the dispatch vector, with the faulting instruction's address in `EPC`.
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

    /// The value that the fault puts in `EXCCAUSE`.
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

/// An instruction cannot complete, and raises an exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The core that faults.
    pub core: CoreId,
    /// The address of the instruction.
    pub pc: Addr,
    /// The instruction's bytes, or `None` if they could not be fetched.
    pub code: Option<Code>,
    /// What went wrong.
    pub cause: FaultCause,
    /// The address for `EXCVADDR`. It is 0 for a fault that concerns no address.
    pub address: Addr,
    pub(crate) handling: Handling,
}

/// Why a core stops running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum StopReason {
    /// The core waits at a `waiti`.
    Waiti,
    /// The core ran a `halt`.
    Halt,
    /// The core ran a jump to itself.
    Spin,
    /// The program exited through `simcall`, with this exit code.
    Exit(u32),
    /// The core reached a bundle that the model did not run. This is how trace format 1 records
    /// that, without the bundle's bytes.
    Bundle {
        /// The bundle's length in bytes.
        length: u8,
        /// The bundle's format, which is known only for encoding B.
        format: Option<Format>,
    },
    /// The core reached a scalar instruction that the model cannot run.
    NotModelled {
        /// The instruction's bytes.
        word: u32,
    },
    /// The core reached the limit that `--max-steps` sets.
    StepLimit,
    /// The run has written more memory than the model keeps, or asked for too large a transfer.
    MemoryLimit,
    /// The core reached a bundle that the model cannot run.
    #[strum(serialize = "bundle")]
    AtBundle {
        /// The FLIX encoding in which the bundle was read.
        encoding: Encoding,
        /// The bundle's bytes, followed by zeros if it is a short one.
        bytes: [u8; flix::LONGEST],
    },
    /// Two slots of a bundle write one register, or both branch.
    #[strum(serialize = "bundle")]
    SlotsClash {
        /// The FLIX encoding in which the bundle was read.
        encoding: Encoding,
        /// The bundle's bytes, followed by zeros if it is a short one.
        bytes: [u8; flix::LONGEST],
        /// The two slots that clash.
        slots: [SlotId; 2],
    },
    /// The core is in a polling loop, which cannot end unless something else changes.
    Polling,
    /// The core halted, and no handler had returned from the fault at `pc`.
    Fault {
        /// What caused that fault.
        cause: FaultCause,
        /// The address of the instruction that faulted.
        pc: Addr,
        /// The address that the fault concerns, or 0 if there is none.
        address: Addr,
    },
    /// The core made a `simcall` with this service number, which is neither an exit nor output to
    /// the console.
    #[strum(serialize = "not-modelled")]
    Service(u32),
    /// iDMA reached a descriptor of a kind that is not modelled.
    #[strum(serialize = "not-modelled")]
    Descriptor {
        /// The descriptor's address.
        at: Addr,
        /// The descriptor's first word, which gives its kind.
        control: u32,
    },
    /// The core reached an address in the real firmware's code, which the model does not have.
    #[strum(serialize = "not-modelled")]
    FirmwareCode,
    /// The core made an access to something that nobody has published.
    #[strum(serialize = "not-modelled")]
    Unpublished {
        /// What the access reached.
        what: Unpublished,
        /// Whether it was a load, a store or a fetch.
        access: Access,
        /// The address, as the core sees it.
        address: Addr,
    },
}

impl StopReason {
    /// The bundle that the model could not run, decoded. It is `None` if the stop has no such
    /// bytes.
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

    /// Whether the model chose to stop, rather than the program.
    pub(crate) fn is_the_models(self) -> bool {
        !self.follows_its_instruction()
    }

    /// Whether the program chose to stop. The instruction that did so has completed.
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

/// A core stops running, by the program's choice or by the model's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stop {
    /// The core that stops.
    pub core: CoreId,
    /// The instruction that stopped the core, or that it could not go on to.
    pub pc: Addr,
    /// Why it stops.
    pub reason: StopReason,
}
