//! The changes that a user asks for in a run.

use crate::address::{Addr, CoreId, Region};
use crate::formats::elf::RelocId;
use crate::isa::Line;
use crate::model::{EditId, EventIndex, Location, RegisterName, RelaField};

pub const MOST_EDITED_BYTES: u32 = 1 << 20;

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
