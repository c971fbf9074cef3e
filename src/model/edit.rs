//! Changes that the user makes to a run. They are among its inputs, and each shows as an event
//! where it takes effect.

use super::{EventIndex, Location, Register, Window};
use crate::address::{Addr, CoreId};
use crate::elf::RelocId;
use crate::isa::{AddressRegister, Line, Special};

/// It stays the same when other edits come or go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EditId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum EditOption {
    Set,
    Stub,
    Skip,
    Interrupt,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub id: EditId,
    /// What follows its option, as it was typed.
    pub text: String,
    pub change: Change,
    pub when: When,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditedRegister {
    Named(AddressRegister),
    Special(Special),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum RelaField {
    Offset,
    Type,
    Addend,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Bytes {
        address: Addr,
        bytes: Vec<u8>,
    },
    /// In the loader's scratch or its image.
    HostBytes {
        to: Location,
        bytes: Vec<u8>,
    },
    Register {
        register: EditedRegister,
        value: u32,
    },
    Pc(Addr),
    Rela {
        number: RelocId,
        field: RelaField,
        value: u32,
    },
    Stub {
        function: Addr,
        value: u32,
    },
    Skip(Addr),
    Pulse(Line),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Usual,
    /// Without a core, it is for that event's.
    After {
        event: EventIndex,
        core: Option<CoreId>,
    },
    Reaching(Addr),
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
        register: EditedRegister,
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

impl EditedRegister {
    pub fn in_window(self, window: Window) -> Register {
        match self {
            Self::Named(name) => window.register(name),
            Self::Special(special) => Register::Special(special),
        }
    }
}

impl Edit {
    pub fn option(&self) -> EditOption {
        match self.change {
            Change::Stub { .. } => EditOption::Stub,
            Change::Skip(_) => EditOption::Skip,
            Change::Pulse(_) => EditOption::Interrupt,
            _ => EditOption::Set,
        }
    }

    /// The events up to this one are those of the run without it.
    pub fn last_unchanged(&self) -> Option<EventIndex> {
        if let When::After { event, .. } = self.when {
            Some(event)
        } else {
            None
        }
    }
}

impl std::fmt::Display for Edit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "--{} {}", self.option(), self.text)
    }
}

impl EditEffect {
    pub fn register_write(&self) -> Option<(Register, u32)> {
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
