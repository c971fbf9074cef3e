//! Changes that the user makes to a run. They are among its inputs, and each shows as an event
//! where it takes effect.

use super::{EventIndex, Location, Physical, Register, WidePart, Window};
use crate::address::{Addr, CoreId, Region};
use crate::elf::RelocId;
use crate::isa::{AddressRegister, Line, Special, WideRegister};

pub const MOST_EDITED_BYTES: u32 = 1 << 20;

/// It stays the same when other edits come or go.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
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

/// A register as users name it, before a window says which `a2` that is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterName {
    Named(AddressRegister),
    Special(Special),
    Physical(Physical),
    Wide(WidePart),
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
        /// For a bit field, the bits of each byte that stay as they are.
        kept: Vec<u8>,
    },
    /// In the loader's scratch or its image.
    HostBytes {
        to: Location,
        bytes: Vec<u8>,
    },
    Register {
        register: RegisterName,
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
        /// The further words of a result that takes several registers.
        rest: Vec<u32>,
        /// The size of a result that goes to memory, where the first argument points.
        zeroed: u32,
    },
    /// The instructions that start from `at` to `further` bytes beyond it.
    Skip {
        at: Addr,
        further: u32,
    },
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

impl RegisterName {
    fn bare(word: &str) -> String {
        let word = word.to_ascii_lowercase();
        word.trim_start_matches("reg:")
            .trim_start_matches('$')
            .to_owned()
    }

    /// Whether `word` can only mean a register, as `$ms` and `reg:ms` do.
    pub fn is_marked(word: &str) -> bool {
        Self::bare(word).len() < word.len()
    }

    pub fn is_pc(word: &str) -> bool {
        Self::bare(word) == "pc"
    }

    /// Reads `a2`, a special register, `v3`, `v3.15` for its last word, or `ar0` to `ar63` for the
    /// address registers whatever the window. `$` or `reg:` may come first.
    pub fn parse(word: &str) -> Option<Self> {
        let word = Self::bare(word);
        let physical = || Physical::numbered(word.strip_prefix("ar")?.parse().ok()?);
        let wide = || {
            let (register, number) = word
                .split_once('.')
                .map_or((&word[..], None), |(name, word)| (name, Some(word)));
            let register: WideRegister = register.parse().ok()?;
            let word = number.map(str::parse).transpose().ok()?;
            word.is_none_or(|word| word < register.words())
                .then_some(WidePart { register, word })
        };
        let named = word.parse().ok().map(Self::Named);
        named
            .or_else(|| word.parse().ok().map(Self::Special))
            .or_else(|| physical().map(Self::Physical))
            .or_else(|| wide().map(Self::Wide))
    }

    pub fn in_window(self, window: Window) -> Register {
        match self {
            Self::Named(name) => window.register(name),
            Self::Special(special) => Register::Special(special),
            Self::Physical(physical) => Register::Address(physical),
            Self::Wide(lanes) => Register::Wide(lanes),
        }
    }
}

impl Change {
    /// The instructions that a stub or a skip stands in for.
    pub fn replaced_code(&self) -> Option<Region> {
        match *self {
            Self::Stub { function, .. } => Some(Region::new(function, 1)),
            Self::Skip { at, further } => Some(Region::new(at, further.saturating_add(1))),
            _ => None,
        }
    }
}

impl Edit {
    pub fn option(&self) -> EditOption {
        match self.change {
            Change::Stub { .. } => EditOption::Stub,
            Change::Skip { .. } => EditOption::Skip,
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
