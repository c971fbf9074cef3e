//! What a core does.

use crate::address::{Addr, CoreId};
use crate::isa::flix::{self, Bundle, Encoding, Format};
use crate::isa::mpu::{Access, Attributes, ENTRIES, Ring};
use crate::isa::{Instruction, Special};
use crate::model::{Bank, Location, Physical, Register, Span};
use crate::target::Ram;
use serde::{Deserialize, Serialize};

/// One completed instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub core: CoreId,
    /// `WB.P` before the instruction. Register numbers in its effect count from here.
    pub window: u8,
    pub pc: Addr,
    pub word: u32,
    pub next: Addr,
    /// Whether the hardware loop sent it back to `LBEG`, and counted `LCOUNT` down.
    pub looped: bool,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    None,
    Set {
        register: u8,
        value: u32,
    },
    Load {
        register: u8,
        width: u8,
        ram: Ram,
        address: Addr,
        value: u32,
    },
    Store {
        width: u8,
        ram: Ram,
        address: Addr,
        value: u32,
    },
    Special {
        special: Special,
        value: u32,
    },
    /// `xsr`: the register takes `old`, and the special register takes `value`.
    Exchange {
        register: u8,
        special: Special,
        old: u32,
        value: u32,
    },
    /// A write of `SAR` or `BR` by an ordinary instruction.
    Implicit {
        special: Special,
        value: u32,
    },
    /// `LBEG` becomes the address of the next instruction.
    Loop {
        count: u32,
        end: Addr,
    },
    /// The register takes the return address.
    Call {
        register: u8,
    },
    Return {
        rotates: bool,
    },
    /// The window rotates, and `register` of the new window takes `value`.
    Entry {
        register: u8,
        value: u32,
    },
    Mpu {
        attributes: Attributes,
        address: u32,
    },
    Cache {
        address: Addr,
    },
    LoadExclusive {
        register: u8,
        ram: Ram,
        address: Addr,
        value: u32,
    },
    StoreExclusive {
        ram: Ram,
        address: Addr,
        value: u32,
    },
    /// `clrex`, or an `s32ex` that failed.
    Disarm {
        failed: bool,
    },
}

impl Step {
    pub fn instruction(&self) -> Option<Instruction> {
        Instruction::decode(self.word)
    }

    #[inline]
    pub fn length(&self) -> u32 {
        if self.word & 8 == 0 { 3 } else { 2 }
    }

    /// The address after the instruction.
    #[inline]
    pub fn end(&self) -> Addr {
        self.pc + self.length()
    }

    /// The register that the instruction calls `a<number>` among its inputs.
    #[inline]
    pub fn register(&self, number: u8) -> Register {
        Register::Address(Physical::of(self.window, number))
    }

    /// The address register that it sets, by the name that the instruction gives it, and the value.
    #[inline]
    pub fn result(&self) -> Option<(u8, u32)> {
        match self.effect {
            Effect::Set { register, value }
            | Effect::Load { register, value, .. }
            | Effect::LoadExclusive { register, value, .. }
            | Effect::Entry { register, value }
            | Effect::Exchange { register, old: value, .. } => Some((register, value)),
            Effect::Call { register } => Some((register, self.end().0)),
            _ => None,
        }
    }

    #[inline]
    pub fn stored(&self) -> Option<(Span, u32)> {
        match self.effect {
            Effect::Store { width, ram, address, value } => Some((self.span(ram, address, width), value)),
            Effect::StoreExclusive { ram, address, value } => Some((self.span(ram, address, 4), value)),
            _ => None,
        }
    }

    pub fn loaded(&self) -> Option<Span> {
        match self.effect {
            Effect::Load { width, ram, address, .. } => Some(self.span(ram, address, width)),
            Effect::LoadExclusive { ram, address, .. } => Some(self.span(ram, address, 4)),
            _ => None,
        }
    }

    #[inline]
    fn span(&self, ram: Ram, address: Addr, width: u8) -> Span {
        Bank::of(ram, self.core).at(address).span(width.into())
    }

    #[inline]
    pub fn register_writes(&self, mut each: impl FnMut(Register, Option<u32>)) {
        let rotates = matches!(self.effect, Effect::Entry { .. });
        if let Some((number, value)) = self.result() {
            each(self.register(number.wrapping_add(if rotates { 8 } else { 0 })), Some(value));
        }
        let mut special = |special, value| each(Register::Special(special), value);
        if self.looped {
            special(Special::Lcount, None);
        }
        match self.effect {
            Effect::Special { special: written, value }
            | Effect::Exchange { special: written, value, .. }
            | Effect::Implicit { special: written, value } => special(written, Some(value)),
            Effect::Loop { count, end } => {
                special(Special::Lbeg, Some(self.end().0));
                special(Special::Lend, Some(end.0));
                special(Special::Lcount, Some(count));
            }
            Effect::Entry { .. } | Effect::Return { rotates: true } => special(Special::Wb, None),
            Effect::Mpu { attributes, .. } if attributes.entry() < ENTRIES => {
                special(Special::Mpuenb, None);
                each(Register::MpuEntry(attributes.entry() as u8), Some(attributes.0));
            }
            _ => {}
        }
    }
}

/// A frame's a0 to a7 go to the stack, or come back from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameMove {
    pub core: CoreId,
    /// `WB.P` of the frame.
    pub window: u8,
    pub at: Location,
    pub values: [u32; 8],
}

impl FrameMove {
    pub const SIZE: u32 = 32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultCause {
    Ill,
    IllegalOpcode,
    DivideByZero,
    WindowsOff,
    Break,
    BreakNarrow,
    Syscall,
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
        entry: Option<u8>,
    },
    MpuDoubleMatch(u8, u8),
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
            Self::Unaligned { .. } => 0x102,
            Self::NoMemory(Access::Fetch) => 0x112,
            Self::NoMemory(_) => 0x103,
            Self::StackLimit { .. } => 0x064,
            Self::MpuRights { .. } => 0x107,
            Self::MpuDoubleMatch(..) => 0x127,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub core: CoreId,
    pub pc: Addr,
    /// `None` when the instruction could not be fetched.
    pub word: Option<u32>,
    pub cause: FaultCause,
    /// `EXCVADDR`: 0 for a fault that concerns no address.
    pub address: Addr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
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
        let Self::AtBundle { encoding, bytes } = self else { return None };
        Some(Bundle::at_start_of(&bytes, encoding))
    }

    /// Whether the program chose it. The instruction that did so has completed.
    pub fn follows_its_instruction(self) -> bool {
        matches!(self, Self::Waiti | Self::Halt | Self::Spin | Self::Exit(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    pub core: CoreId,
    /// The instruction that stopped the core, or that it could not go on to.
    pub pc: Addr,
    pub reason: StopReason,
}
