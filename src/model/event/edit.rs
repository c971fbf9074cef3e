//! The event at which one of the user's edits takes effect.

use super::{Location, Register};
use crate::address::{Addr, CoreId};
use crate::formats::elf::RelocId;
use crate::isa::{AddressRegister, Line, Special};
use crate::model::place::{RegisterName, Window};
use serde::{Deserialize, Serialize};

/// It stays the same when other edits come or go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EditId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum RelaField {
    Offset,
    Type,
    Addend,
}

/// An edit takes effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edited {
    pub id: EditId,
    pub core: Option<CoreId>,
    pub effect: EditEffect,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EditEffect {
    Bytes {
        to: Location,
        bytes: Vec<u8>,
    },
    Register {
        window: Window,
        register: RegisterName,
        value: u32,
    },
    Jump {
        to: Addr,
    },
    Rela {
        number: RelocId,
        field: RelaField,
        old: u32,
        value: u32,
    },
    /// The function returns, with `value` in `register`.
    Stub {
        function: Addr,
        to: Addr,
        window: Window,
        register: AddressRegister,
        value: u32,
    },
    /// With the new `LCOUNT`, if a hardware loop ends there.
    Skip {
        pc: Addr,
        to: Addr,
        loop_count: Option<u32>,
    },
    /// With the line's register, now pending.
    Pulse {
        line: Line,
        word: u32,
    },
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
            Self::Bytes { .. } | Self::Jump { .. } | Self::Rela { .. } => None,
        }
    }
}
