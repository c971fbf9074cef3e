//! The dispatch vector of XEA3: its layout, its states, and what its instructions name.
//!
//! Hardware only sets `EPC` and a state, and jumps. The vector's own instructions do the rest, and
//! what they do depends on that state.

use super::{AddressRegister, Field, Special};

// The entry points of the vector, as byte offsets from `VECBASE`.
pub(crate) const DOUBLE_EXCEPTION: u32 = 6;
pub(crate) const INTERRUPT_RETURN: u32 = 12;
pub(crate) const EXCEPTION_RETURN: u32 = 15;
pub(crate) const UNDERFLOW: u32 = 36;
pub(crate) const SAVE: u32 = 60;

/// The size in bytes of an exception frame, which lies below the interrupted stack pointer.
pub const FRAME_SIZE: u32 = 96;

/// What the first words of an exception frame hold. a8 to a15 follow them.
pub const FRAME_WORDS: [&str; 8] = [
    "spare", "LCOUNT", "LEND", "LBEG", "PC", "PS", "EXCCAUSE", "EXCVADDR",
];

/// The step that exception dispatch has reached, as `MS.DISPST` holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u32)]
pub enum DispatchState {
    /// No dispatch is under way: ordinary code or a handler is running.
    Normal = 0,
    /// The frame has been saved, and the vector has yet to look for an interrupt.
    First = 1,
    /// The first look found no interrupt to take.
    FirstNoInterrupt = 2,
    /// The first look selected an interrupt.
    FirstInterrupt = 3,
    /// The interrupt went away before its handler was entered, so the vector will look again.
    Chain = 5,
    /// A later look found no interrupt, or an exception's handler has returned.
    ChainNoInterrupt = 6,
    /// A later look selected an interrupt, whose handler will run with the frame already saved.
    ChainInterrupt = 7,
    /// An interrupt's handler has returned to the vector.
    Completed = 9,
    /// The vector is saving the interrupted code's registers in a frame.
    Save = 10,
    /// The vector is restoring the interrupted code's registers from the frame.
    Restore = 11,
    /// The vector is spilling a caller's registers to the stack, because `spillw` asked for it.
    SpillAll = 12,
    /// The vector is spilling a caller's registers, because the register file is full.
    Overflow = 14,
    /// The vector is loading a spilled caller's registers back from the stack.
    Underflow = 15,
}

impl DispatchState {
    /// The state in this value of `MS`, or `None` if it is one that the model never enters.
    #[inline]
    pub fn of(ms: u32) -> Option<Self> {
        Self::from_repr(Field::MS_STATE.of(ms))
    }

    pub(crate) fn has_interrupt(self) -> bool {
        matches!(self, Self::FirstInterrupt | Self::ChainInterrupt)
    }
}

/// Which stack is in use, as `PS.STACK` holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u32)]
pub enum Stack {
    /// The interrupt stack.
    Interrupt = 0,
    /// An interrupt has just crossed from the kernel stack to the interrupt stack.
    Cross = 1,
    /// The kernel stack.
    Kernel = 3,
    /// The interrupt stack, until saving a frame turns this into [`Stack::Interrupt`].
    FirstInterrupt = 4,
    /// The kernel stack, until saving a frame turns this into [`Stack::Kernel`].
    FirstKernel = 5,
}

impl Stack {
    /// The stack in this value of `PS`, or `None` if it is one that the model does not act on.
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
    /// This special register.
    Special(Special),
    /// This address register.
    Register(AddressRegister),
    /// One word that packs `PS` with `SAR` and the low byte of `EXCCAUSE`.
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
    /// `s32e` stores a register, to save a frame or to spill a window.
    Save,
    /// `l32e` loads a register, to restore a frame or to fill a window.
    Restore,
    /// `s32si.x8` selects the interrupt line to serve, if there is one.
    SelectInterrupt,
    /// `l32dis.it` and `l32dis.it4` load a word from the selected line's row of the interrupt
    /// table.
    LoadFromTable {
        /// The byte offset in the row: 0 for the handler, or 4 for its argument.
        offset: u32,
    },
    /// `s32stk` sets the handler's stack pointer.
    NewStack,
    /// `s32dis.h` enters the handler, and gives it the address at which to return to the vector.
    EnterHandler,
    /// `l32dis.epc` loads the saved PC from the frame, and starts the restore.
    LoadPc,
}

/// Whether `word` is an `s32e`. Firmware has a vector if this holds of the word at [`SAVE`].
pub(crate) fn starts_a_vector(word: u32) -> bool {
    let row = super::Op::S32e.row();
    word & 0xFF_FFFF & row.fixed_bits() == row.pattern
}

/// Whether a handler returns to this offset in the vector.
#[inline(always)]
pub(crate) fn is_handlers_return(offset: u32) -> bool {
    matches!(offset, INTERRUPT_RETURN | EXCEPTION_RETURN)
}
