//! The event at which one of the user's edits takes effect.

use super::{Location, Register};
use crate::address::{Addr, CoreId};
use crate::formats::elf::RelocId;
use crate::isa::{AddressRegister, Line, Special};
use crate::model::{RegisterName, Window};
use serde::{Deserialize, Serialize};

/// The number of an edit, which stays the same when other edits come or go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EditId(pub u32);

/// A field of a RELA entry that an edit can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum RelaField {
    /// `r_offset`, the link address of the site.
    Offset,
    /// The relocation's type, which is part of `r_info`.
    Type,
    /// `r_addend`, from which the relocated value is worked out.
    Addend,
}

/// An edit takes effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edited {
    /// The edit that makes the change.
    pub id: EditId,
    /// The core that it changes, or `None` if the change is made on no particular core.
    pub core: Option<CoreId>,
    /// What changes.
    pub effect: EditEffect,
}

/// A change of state that an edit makes, with all its new values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EditEffect {
    /// Memory is overwritten.
    Bytes {
        /// Where the first byte goes.
        to: Location,
        /// The new contents.
        bytes: Vec<u8>,
    },
    /// A register takes a value.
    Register {
        /// The core's register window, through which `a0` to `a15` are named.
        window: Window,
        /// The register, as the edit names it.
        register: RegisterName,
        /// The new value.
        value: u32,
    },
    /// The core goes on from another address.
    Jump {
        /// The new `pc`.
        to: Addr,
    },
    /// A field of a RELA entry is changed before the loader uses it.
    Rela {
        /// The entry's position in the table.
        number: RelocId,
        /// The field that changes.
        field: RelaField,
        /// The value that the field had.
        old: u32,
        /// The value that it has now.
        value: u32,
    },
    /// A function returns at once, with `value` in `register`.
    Stub {
        /// The address of the function that does not run.
        function: Addr,
        /// The return address.
        to: Addr,
        /// The register window through which `register` is named.
        window: Window,
        /// The register in which the caller expects the result.
        register: AddressRegister,
        /// The result.
        value: u32,
    },
    /// The core passes over an instruction without running it.
    Skip {
        /// The address of the skipped instruction.
        pc: Addr,
        /// The address at which the core goes on.
        to: Addr,
        /// The new `LCOUNT`, if the instruction ends a hardware loop that goes round again.
        loop_count: Option<u32>,
    },
    /// An interrupt line becomes pending.
    Pulse {
        /// The line that is pulsed.
        line: Line,
        /// The new value of the line's register, with its pending bit set.
        word: u32,
    },
    /// Nothing changes: a script has come to a line that waits or checks.
    Mark,
}

impl EditEffect {
    pub(crate) fn register_write(&self) -> Option<(Register, u32)> {
        match *self {
            Self::Register {
                window,
                register,
                value,
            } => Some((register.in_window(window), value)),
            Self::Stub {
                window,
                register,
                value,
                ..
            } => Some((window.register(register), value)),
            Self::Skip { loop_count, .. } => {
                Some((Register::Special(Special::Lcount), loop_count?))
            }
            Self::Pulse { line, word } => Some((Register::External(line.register()), word)),
            Self::Bytes { .. } | Self::Jump { .. } | Self::Rela { .. } | Self::Mark => None,
        }
    }
}
