//! The dispatch vector of XEA3: its layout, its states, and what its instructions name.
//!
//! Hardware only sets `EPC` and a state, and jumps. The vector's own instructions do the rest, and
//! what they do depends on that state.

use super::{AddressRegister, Field, Special};

// From `VECBASE`.
pub(crate) const DOUBLE_EXCEPTION: u32 = 6;
pub(crate) const INTERRUPT_RETURN: u32 = 12;
pub(crate) const EXCEPTION_RETURN: u32 = 15;
pub(crate) const UNDERFLOW: u32 = 36;
pub(crate) const SAVE: u32 = 60;

/// The frame lies below the interrupted stack pointer.
pub const FRAME_SIZE: u32 = 96;

/// What its first words hold. a8 to a15 follow.
pub const FRAME_WORDS: [&str; 8] = [
    "spare", "LCOUNT", "LEND", "LBEG", "PC", "PS", "EXCCAUSE", "EXCVADDR",
];

/// `MS.DISPST`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u32)]
pub enum DispatchState {
    Normal = 0,
    First = 1,
    FirstNoInterrupt = 2,
    FirstInterrupt = 3,
    Chain = 5,
    ChainNoInterrupt = 6,
    ChainInterrupt = 7,
    Completed = 9,
    Save = 10,
    Restore = 11,
    SpillAll = 12,
    Overflow = 14,
    Underflow = 15,
}

impl DispatchState {
    /// `None` for one that the model never enters.
    #[inline]
    pub fn of(ms: u32) -> Option<Self> {
        Self::from_repr(Field::MS_STATE.of(ms))
    }

    pub(crate) fn has_interrupt(self) -> bool {
        matches!(self, Self::FirstInterrupt | Self::ChainInterrupt)
    }
}

/// `PS.STACK`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u32)]
pub enum Stack {
    Interrupt = 0,
    Cross = 1,
    Kernel = 3,
    FirstInterrupt = 4,
    FirstKernel = 5,
}

impl Stack {
    #[inline]
    pub fn of(ps: u32) -> Option<Self> {
        Self::from_repr(Field::PS_STACK.of(ps))
    }

    pub(crate) fn put_in(self, ps: u32) -> u32 {
        Field::PS_STACK.with(ps, self as u32)
    }
}

/// What the immediate of `s32e` and `l32e` names while a frame is saved or restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saved {
    Special(Special),
    Register(AddressRegister),
    /// `PS`, with `SAR` and the low byte of `EXCCAUSE`.
    StatusWord,
}

impl Saved {
    pub(crate) fn read_by(immediate: u32) -> Option<Self> {
        Some(match immediate as i32 {
            -52 => Self::Special(Special::Excvaddr),
            -32 => Self::Register(AddressRegister::STACK_POINTER),
            -28 => Self::StatusWord,
            -24 => Self::Special(Special::Exccause),
            _ => return Self::both_ways(immediate),
        })
    }

    pub(crate) fn written_by(immediate: u32) -> Option<Self> {
        if immediate as i32 == -60 {
            Some(Self::StatusWord)
        } else {
            Self::both_ways(immediate)
        }
    }

    fn both_ways(immediate: u32) -> Option<Self> {
        Some(Self::Special(match immediate as i32 {
            -48 => Special::Epc,
            -44 => Special::Lbeg,
            -40 => Special::Lend,
            -36 => Special::Lcount,
            _ => return None,
        }))
    }
}

/// The instructions whose effect depends on the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DispatchOp {
    Save,
    Restore,
    SelectInterrupt,
    /// The handler at offset 0 of the line's row, or its argument at 4.
    LoadFromTable {
        offset: u32,
    },
    NewStack,
    EnterHandler,
    LoadPc,
}

/// Firmware has a vector if this holds of the word at [`SAVE`].
pub(crate) fn starts_a_vector(word: u32) -> bool {
    let row = super::Op::S32e.row();
    word & 0xFF_FFFF & row.fixed_bits() == row.pattern
}

/// Whether a handler returns to this offset in the vector.
#[inline(always)]
pub(crate) fn is_handlers_return(offset: u32) -> bool {
    matches!(offset, INTERRUPT_RETURN | EXCEPTION_RETURN)
}
