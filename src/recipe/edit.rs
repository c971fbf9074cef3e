//! The changes that a user asks for in a run.

use crate::address::{Addr, CoreId, Region};
use crate::formats::elf::RelocId;
use crate::isa::{Lane, Line};
use crate::model::{EditId, EventIndex, Location, RegisterName, RelaField};

use super::LoadedFile;

/// The most bytes that one edit may write.
pub const MOST_EDITED_BYTES: u32 = 1 << 20;

/// The command-line option, or the word of a host script, that asks for an edit.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum EditOption {
    /// `--set` writes memory, a register or a field of a relocation.
    Set,
    /// `--stub` makes every call of a function return at once.
    Stub,
    /// `--skip` makes an instruction or a source line do nothing.
    Skip,
    /// `--interrupt` makes an interrupt line pending.
    Interrupt,
    /// `load` writes a file to memory.
    Load,
    /// `wait` runs until every core is at rest.
    Wait,
    /// `until` runs until a core reaches an instruction.
    Until,
    /// `core` chooses the core for the next lines.
    Core,
    /// `expect` checks a value, or the console.
    Expect,
}

/// A line of a host script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScriptLine {
    /// The script's path, as the user gave it.
    pub file: String,
    /// The number of the line, from 1.
    pub number: u32,
}

impl std::fmt::Display for ScriptLine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.number)
    }
}

/// One change that the user asks for in a run, and when to make it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The number by which the run's events refer to this edit.
    pub id: EditId,
    /// The argument of the edit's option, as it was typed.
    pub text: String,
    /// What the edit changes.
    pub change: Change,
    /// When the edit is made.
    pub when: When,
    /// The line that asks for it, if it comes from a host script.
    pub line: Option<ScriptLine>,
}

impl Edit {
    /// Each thing that the user gave for `edits`: one edit, or all those of one script.
    pub fn grouped(edits: &[Self]) -> impl DoubleEndedIterator<Item = &[Self]> {
        edits.chunk_by(|one, next| {
            let lines = one.line.as_ref().zip(next.line.as_ref());
            lines.is_some_and(|(one, next)| one.file == next.file && one.number < next.number)
        })
    }

    /// The option and the argument that ask for this edit, or for its whole script.
    pub fn arguments(&self) -> [String; 2] {
        match &self.line {
            Some(line) => ["--script".into(), line.file.clone()],
            None => [format!("--{}", self.option()), self.text.clone()],
        }
    }

    /// The edit as a line of a host script, if its text has no `@WHEN`.
    pub fn command(&self) -> String {
        format!("{} {}", self.option(), self.text).trim_end().into()
    }

    /// The option that asks for this kind of edit.
    pub fn option(&self) -> EditOption {
        match self.change {
            Change::Stub { .. } => EditOption::Stub,
            Change::Skip { .. } => EditOption::Skip,
            Change::Pulse(_) => EditOption::Interrupt,
            Change::Load { .. } => EditOption::Load,
            Change::Nothing if self.when == When::Rest => EditOption::Wait,
            Change::Nothing => EditOption::Until,
            Change::Core(_) => EditOption::Core,
            Change::Expect | Change::ExpectConsole(_) => EditOption::Expect,
            _ => EditOption::Set,
        }
    }

    /// The last event that is sure to be as in the unedited run, if the edit is timed by an event.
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
        match &self.line {
            Some(line) => write!(f, "{line}: {}", self.command()),
            None => write!(f, "--{}", self.command()),
        }
    }
}

/// What an edit does, with its names already resolved to addresses and values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Writes bytes to the memory of the cores.
    Bytes {
        /// The device address of the first byte.
        address: Addr,
        /// The bytes to write.
        bytes: Vec<u8>,
        /// The bits of each byte that stay as they are, when the edit sets a bit field.
        kept: Vec<u8>,
    },
    /// Writes bytes to the loader's scratch or to its image.
    HostBytes {
        /// Where the first byte goes.
        to: Location,
        /// The bytes to write.
        bytes: Vec<u8>,
    },
    /// Sets a register of a core.
    Register {
        /// The register, as the user named it.
        register: RegisterName,
        /// The register's new value.
        value: u32,
    },
    /// Sets one lane of a wide register.
    Lane {
        /// The lane.
        lane: Lane,
        /// Its new bits, from the lowest byte up.
        bytes: Vec<u8>,
    },
    /// Makes a core go on from this address.
    Pc(Addr),
    /// Changes a RELA entry of the first library before the prelink.
    Rela {
        /// Which entry to change.
        number: RelocId,
        /// Which of the entry's fields to change.
        field: RelaField,
        /// The field's new value.
        value: u32,
    },
    /// Makes every call of a function return at once.
    Stub {
        /// The address of the function's first instruction.
        function: Addr,
        /// The result, or its first word.
        value: u32,
        /// The further words of a result that takes several registers.
        rest: Vec<u32>,
        /// The size of a result that goes to memory, where the first argument points.
        zeroed: u32,
    },
    /// Skips the instructions that start from `at` to `further` bytes beyond it.
    Skip {
        /// The address of the first instruction to skip.
        at: Addr,
        /// How many bytes beyond `at` a skipped instruction may start; 0 skips just one.
        further: u32,
    },
    /// Makes this interrupt line pending.
    Pulse(Line),
    /// Writes a file to the memory of the cores.
    Load {
        /// The device address of the first byte.
        address: Addr,
        /// The file, and how it is spread over rows.
        file: LoadedFile,
    },
    /// Changes nothing. A script's `wait` and `until` only have a time.
    Nothing,
    /// Makes this the core of the script's next steps.
    Core(CoreId),
    /// The edit's text is a C expression, which must not be 0.
    Expect,
    /// The console must have printed these bytes.
    ExpectConsole(Vec<u8>),
}

impl Change {
    /// Whether it leaves the run as it is, and only marks a moment of a script.
    pub fn is_mark(&self) -> bool {
        matches!(
            self,
            Self::Nothing | Self::Core(_) | Self::Expect | Self::ExpectConsole(_)
        )
    }

    /// The first address that it writes in the memory of the cores, if it writes there.
    pub fn address(&self) -> Option<Addr> {
        match *self {
            Self::Bytes { address, .. } | Self::Load { address, .. } => Some(address),
            _ => None,
        }
    }

    /// The instructions that a stub or a skip stands in for.
    pub fn replaced_code(&self) -> Option<Region> {
        match *self {
            Self::Stub { function, .. } => Some(Region::new(function, 1)),
            Self::Skip { at, further } => Some(Region::new(at, further.saturating_add(1))),
            _ => None,
        }
    }
}

/// The moment at which an edit is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum When {
    /// The user gave no time, so the edit is made at the default one for its kind of change.
    Usual,
    /// The edit is made just after an event.
    After {
        /// The event that the edit follows.
        event: EventIndex,
        /// The core to edit, or `None` for the core of that event.
        core: Option<CoreId>,
    },
    /// The edit is made just before each core first runs the instruction at this address.
    Reaching(Addr),
    /// A step of a script, which is made right after the step before it.
    Next,
    /// A step that then waits until every core sleeps, polls or has stopped.
    Rest,
    /// A step that then waits until a core is about to run one of these instructions.
    Arrival(Vec<Addr>),
}

impl When {
    /// Whether the edit is a step of a script, and so comes only after the steps before it.
    pub fn is_step(&self) -> bool {
        matches!(self, Self::Next | Self::Rest | Self::Arrival(_))
    }
}
