//! What an instruction changes, and the flat form in which a step keeps that.

use crate::address::Addr;
use crate::isa::mpu::Attributes;
use crate::isa::{AddressRegister, Special};
use crate::isa::{External, VectorRegister};
use crate::target::Sharing;
use arrayvec::ArrayVec;

/// The most effects that one instruction has.
pub const MOST_EFFECTS: usize = 40;

/// An operation's position in its bundle; 0 for a scalar instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotId(pub u8);

/// One change of state. It carries every new value, so that applying it needs no knowledge of the
/// instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Set {
        register: AddressRegister,
        value: u32,
    },
    Load {
        register: AddressRegister,
        width: u8,
        sharing: Sharing,
        address: Addr,
        value: u32,
    },
    Store {
        width: u8,
        sharing: Sharing,
        address: Addr,
        value: u32,
    },
    /// A write by an instruction that is there to write it, such as `wsr`.
    Special {
        special: Special,
        value: u32,
    },
    /// A write by any other instruction, as of `SAR` by `ssl`.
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
        register: AddressRegister,
    },
    Return,
    WindowReturn {
        window_base: u32,
    },
    /// `register` is one of the new window.
    Entry {
        register: AddressRegister,
        value: u32,
        window_base: u32,
    },
    Mpu {
        attributes: Attributes,
        address: u32,
    },
    Cache {
        address: Addr,
    },
    /// The monitor for exclusive stores.
    Arm {
        address: Addr,
    },
    Disarm,
    /// The new value of an external register.
    External {
        register: External,
        value: u32,
    },
    /// `rer` or `wer` names it. One that is not modelled reads 0 and ignores writes.
    Reach {
        register: External,
        is_modelled: bool,
    },
    /// The vector calls a handler.
    EnterHandler,
    /// A handler returns to the vector.
    LeaveHandler,
    /// The vector goes back to the code that it interrupted.
    Resume,
    /// One word of a vector register.
    Lane {
        register: VectorRegister,
        word: u8,
        value: u32,
    },
    /// The word of the register that lies as far into it as the address does into 64 bytes.
    LoadLane {
        register: VectorRegister,
        sharing: Sharing,
        address: Addr,
        value: u32,
    },
}

/// Which variant of [`Effect`]. The commonest come first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::FromRepr)]
#[repr(u8)]
pub enum EffectKind {
    /// Stands in for the effect of an instruction that has none.
    #[default]
    Nothing,
    Store,
    Set,
    Load,
    Special,
    Implicit,
    Loop,
    Call,
    Return,
    WindowReturn,
    Entry,
    Mpu,
    Cache,
    Arm,
    Disarm,
    External,
    Reach,
    EnterHandler,
    LeaveHandler,
    Resume,
    Lane,
    LoadLane,
}

/// The part of an effect that seldom changes from one run of an instruction to the next: its kind,
/// a register, an access and a slot. They are one word, because copying four bytes that were
/// written one by one stalls the processor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape(u32);

/// Beside the width.
const PRIVATE: u8 = 0x80;

impl Shape {
    #[inline(always)]
    fn new(kind: EffectKind, number: u8, access: u8, slot: SlotId) -> Self {
        let [kind, number, access, slot] = [kind as u8, number, access, slot.0].map(u32::from);
        Self(kind | number << 8 | access << 16 | slot << 24)
    }

    #[inline(always)]
    pub fn kind(self) -> EffectKind {
        EffectKind::from_repr(self.0 as u8).unwrap_or_default()
    }

    #[inline(always)]
    pub fn is(self, kind: EffectKind) -> bool {
        self.0 as u8 == kind as u8
    }

    /// Of an address register or a special one.
    #[inline(always)]
    pub fn number(self) -> u8 {
        (self.0 >> 8) as u8
    }

    /// In bytes.
    #[inline(always)]
    pub fn width(self) -> u8 {
        (self.0 >> 16) as u8 & !PRIVATE
    }

    #[inline(always)]
    pub fn sharing(self) -> Sharing {
        if (self.0 >> 16) as u8 & PRIVATE == 0 {
            Sharing::Shared
        } else {
            Sharing::Private
        }
    }

    #[inline(always)]
    pub fn slot(self) -> SlotId {
        SlotId((self.0 >> 24) as u8)
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> u32 {
        self.0
    }
}

/// An effect with its fields in fixed places, so that the loops over millions of them need not
/// branch on its kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FlatEffect {
    pub shape: Shape,
    pub value: u32,
    /// An address, or a new `WB`.
    pub second: u32,
}

impl Effect {
    /// For an effect of a vector operation, which word of the register it is about.
    pub fn word(self) -> Option<u8> {
        match self {
            Self::Lane { word, .. } => Some(word),
            Self::LoadLane { address, .. } | Self::Store { address, .. } => {
                Some((address.0 / 4) as u8 % VectorRegister::WORDS)
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn flat(self, slot: SlotId) -> FlatEffect {
        use EffectKind as Kind;
        let access = |width: u8, sharing| {
            width
                | if sharing == Sharing::Private {
                    PRIVATE
                } else {
                    0
                }
        };
        let (kind, number, access, value, second) = match self {
            Self::Set { register, value } => (Kind::Set, register.number(), 0, value, 0),
            Self::Load {
                register,
                width,
                sharing,
                address,
                value,
            } => (
                Kind::Load,
                register.number(),
                access(width, sharing),
                value,
                address.0,
            ),
            Self::Store {
                width,
                sharing,
                address,
                value,
            } => (Kind::Store, 0, access(width, sharing), value, address.0),
            Self::Special { special, value } => (Kind::Special, special as u8, 0, value, 0),
            Self::Implicit { special, value } => (Kind::Implicit, special as u8, 0, value, 0),
            Self::Loop { count, end } => (Kind::Loop, 0, 0, count, end.0),
            Self::Call { register } => (Kind::Call, register.number(), 0, 0, 0),
            Self::Return => (Kind::Return, 0, 0, 0, 0),
            Self::WindowReturn { window_base } => (Kind::WindowReturn, 0, 0, 0, window_base),
            Self::Entry {
                register,
                value,
                window_base,
            } => (Kind::Entry, register.number(), 0, value, window_base),
            Self::Mpu {
                attributes,
                address,
            } => (Kind::Mpu, 0, 0, attributes.0, address),
            Self::Cache { address } => (Kind::Cache, 0, 0, 0, address.0),
            Self::Arm { address } => (Kind::Arm, 0, 0, 0, address.0),
            Self::Disarm => (Kind::Disarm, 0, 0, 0, 0),
            Self::External { register, value } => (Kind::External, 0, 0, value, register.0),
            Self::Reach {
                register,
                is_modelled,
            } => (Kind::Reach, 0, 0, is_modelled.into(), register.0),
            Self::EnterHandler => (Kind::EnterHandler, 0, 0, 0, 0),
            Self::LeaveHandler => (Kind::LeaveHandler, 0, 0, 0, 0),
            Self::Resume => (Kind::Resume, 0, 0, 0, 0),
            Self::Lane {
                register,
                word,
                value,
            } => (Kind::Lane, register.number(), word, value, 0),
            Self::LoadLane {
                register,
                sharing,
                address,
                value,
            } => (
                Kind::LoadLane,
                register.number(),
                access(4, sharing),
                value,
                address.0,
            ),
        };
        FlatEffect {
            shape: Shape::new(kind, number, access, slot),
            value,
            second,
        }
    }
}

impl FlatEffect {
    /// The inverse of [`Effect::flat`].
    #[inline(always)]
    pub fn effect(self) -> Option<Effect> {
        let Self {
            shape,
            value,
            second,
        } = self;
        let register = shape.number().into();
        let width = shape.width();
        let sharing = shape.sharing();
        let address = Addr(second);
        Some(match shape.kind() {
            EffectKind::Nothing => return None,
            EffectKind::Set => Effect::Set { register, value },
            EffectKind::Load => Effect::Load {
                register,
                width,
                sharing,
                address,
                value,
            },
            EffectKind::Store => Effect::Store {
                width,
                sharing,
                address,
                value,
            },
            EffectKind::Special => Effect::Special {
                special: Special::from_repr(shape.number())?,
                value,
            },
            EffectKind::Implicit => Effect::Implicit {
                special: Special::from_repr(shape.number())?,
                value,
            },
            EffectKind::Loop => Effect::Loop {
                count: value,
                end: address,
            },
            EffectKind::Call => Effect::Call { register },
            EffectKind::Return => Effect::Return,
            EffectKind::WindowReturn => Effect::WindowReturn {
                window_base: second,
            },
            EffectKind::Entry => Effect::Entry {
                register,
                value,
                window_base: second,
            },
            EffectKind::Mpu => Effect::Mpu {
                attributes: Attributes(value),
                address: second,
            },
            EffectKind::Cache => Effect::Cache { address },
            EffectKind::Arm => Effect::Arm { address },
            EffectKind::Disarm => Effect::Disarm,
            EffectKind::External => Effect::External {
                register: External(second),
                value,
            },
            EffectKind::Reach => Effect::Reach {
                register: External(second),
                is_modelled: value != 0,
            },
            EffectKind::EnterHandler => Effect::EnterHandler,
            EffectKind::LeaveHandler => Effect::LeaveHandler,
            EffectKind::Resume => Effect::Resume,
            EffectKind::Lane => Effect::Lane {
                register: shape.number().into(),
                word: width,
                value,
            },
            EffectKind::LoadLane => Effect::LoadLane {
                register: shape.number().into(),
                sharing,
                address,
                value,
            },
        })
    }
}

/// The effects of one instruction, in the order in which they apply.
pub type Effects = ArrayVec<FlatEffect, MOST_EFFECTS>;
