//! Targets: a chip's memories, its loader's windows and rules. Each is a TOML file, the built-in
//! ones too.

mod chip;
mod cycles;
mod memory_map;
mod runtime;
mod unpublished;

pub use chip::Chip;
pub use cycles::{Cycles, PARTITION_SIZE};
pub(crate) use cycles::{SBUF_SIZE, WindowCycles};
pub use memory_map::{Device, MemoryMap, MemoryRegion, RegionKind, Sharing};
pub use runtime::{Arguments, Runtime};
pub use unpublished::Unpublished;
pub(crate) use unpublished::UnpublishedBlocks;

use crate::address::{Addr, MAX_CORES, Region};
use crate::files::{self, FileError, MAX_TOML, MIB};
use crate::isa::flix::Encoding;
use crate::isa::mpu::Overlap;
use crate::isa::{Line, Special};
use crate::text;
use serde::{Deserialize, Serialize};
use std::path::Path;
use strum::{Display, EnumString, VariantNames};

/// The first word of DRAM in firmware that the host may claim.
pub(crate) const READY_WORD: u32 = 0x6099_CB34;
const UART_SIZE: u32 = 32;
pub(crate) const MAX_WINDOW: u32 = 32 * MIB as u32;

/// The names of the built-in targets, and their TOML.
pub const BUILT_IN: [(&str, &str); 5] = [
    ("cayman", include_str!("cayman.toml")),
    ("mariana", include_str!("mariana.toml")),
    ("sunda", include_str!("sunda.toml")),
    ("trn3", include_str!("trn3.toml")),
    ("generic", include_str!("generic.toml")),
];

/// Which loader's rules a target follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Rules {
    /// The rules of AWS's loader.
    Neuron,
    /// The stock loader's rules. It skips `PT_NULL` headers, counts a segment's lead in the image,
    /// and has no size cap.
    Stock,
    /// Trainium 3's rules: those of AWS's loader, with notes set aside and budgets in place of its
    /// cap.
    Kernel,
}

/// Who releases the stalled cores, so that they boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Releaser {
    /// The host does, by clearing the run-stall register.
    Host,
    /// The sequencer core does.
    Sequencer,
}

/// One of the loader's two windows, with the segment that goes into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Side {
    /// The window for the code segment.
    Code,
    /// The window for the data segment.
    Data,
}

impl Side {
    /// Both sides, code first.
    pub const BOTH: [Self; 2] = [Self::Code, Self::Data];
}

/// A chip's memories, and its loader's windows and rules, as a TOML file gives them.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// The name by which messages refer to the target.
    pub name: String,
    /// How many cores the chip has, from 1 to 8.
    pub cores: u8,
    /// Which loader's rules apply.
    #[serde(deserialize_with = "by_name::deserialize")]
    pub rules: Rules,
    /// The FLIX encoding of code that does not show its own.
    #[serde(deserialize_with = "by_name::deserialize")]
    pub flix: Encoding,
    /// Who releases the cores, so that they boot.
    #[serde(deserialize_with = "by_name::deserialize")]
    pub released_by: Releaser,
    /// Whether every address outside IRAM and DRAM is RAM too.
    #[serde(default)]
    pub sparse: bool,
    /// The instruction RAM, which the cores share.
    pub iram: Region,
    /// The data RAM, of which each core has its own.
    pub dram: Region,
    /// The device addresses at which the loader places a library's code.
    pub code_window: Region,
    /// The device addresses at which the loader places a library's data.
    pub data_window: Region,
    /// The base address of a 16550 UART, whose output is the console.
    pub uart: Option<Addr>,
    /// The interrupt lines, priorities and timers of each core.
    #[serde(default)]
    pub interrupts: Interrupts,
    /// What happens when two MPU entries cover one address.
    #[serde(default, deserialize_with = "by_name::deserialize")]
    pub mpu_overlap: Overlap,
    /// Further RAM, which the cores share.
    #[serde(default)]
    pub memories: Vec<Region>,
    /// The layout of the runtime's firmware, if the chip runs kernel libraries.
    pub runtime: Option<Box<Runtime>>,
    /// What work costs. Without it an instruction takes one cycle, a copy takes none, and the cores take fixed turns.
    pub cycles: Option<Cycles>,
}

/// The interrupt lines, priorities and timers that a core has.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Interrupts {
    /// How many interrupt lines there are, at most 128.
    pub lines: u8,
    /// The highest priority.
    pub(crate) levels: u8,
    /// The lines of `CCOMPARE0` and up.
    pub(crate) timers: Vec<Line>,
}

impl Default for Interrupts {
    fn default() -> Self {
        Self {
            lines: Line::COUNT,
            levels: 7,
            timers: Line::USUAL_TIMERS.into(),
        }
    }
}

impl Interrupts {
    /// Whether the core has this interrupt line.
    pub fn has(&self, line: Line) -> bool {
        line.number() < self.lines
    }

    pub(crate) fn timers(&self) -> impl Iterator<Item = (Special, Line)> {
        Special::TIMERS.into_iter().zip(self.timers.iter().copied())
    }

    fn validate(&self) -> Result<(), String> {
        if self.lines > Line::COUNT || !(1..=15).contains(&self.levels) {
            return Err("interrupts has at most 128 lines, and 1 to 15 levels".into());
        }
        if self.timers.len() > Special::TIMERS.len()
            || !self.timers.iter().all(|&line| self.has(line))
        {
            return Err(format!(
                "interrupts has at most 3 timers, each on a line below {}",
                self.lines
            ));
        }
        Ok(())
    }
}

/// Reads an enum from its name, in either letter case.
mod by_name {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer};
    use strum::VariantNames;

    pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: std::str::FromStr + VariantNames>(
        from: D,
    ) -> Result<T, D::Error> {
        let name = String::deserialize(from)?;
        name.parse()
            .map_err(|_| D::Error::unknown_variant(&name, T::VARIANTS))
    }
}

/// Why a target cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    /// No built-in target has this name.
    #[error(
        "there is no target `{0}`; use cayman, mariana, sunda, trn3, generic or the path of a \
         TOML file"
    )]
    Unknown(String),
    /// The target's file cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
    /// The TOML is malformed, or describes an impossible target.
    #[error(
        "{file} is not a valid target: {cause}\nStart from a built-in one: q7dbg show target cayman"
    )]
    Invalid {
        /// The path of the file, or the name of the built-in target.
        file: String,
        /// What is wrong with the TOML.
        cause: String,
    },
}

impl Target {
    /// The built-in target that has this name, in either letter case.
    pub fn built_in(name: &str) -> Result<Self, TargetError> {
        let found = BUILT_IN
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name));
        let (name, toml) = found.ok_or_else(|| TargetError::Unknown(text::printable(name)))?;
        Self::parse(toml, name)
    }

    /// The built-in target for Vision Q7 chips other than AWS's.
    pub fn generic() -> Result<Self, TargetError> {
        Self::built_in("generic")
    }

    /// Loads the built-in target that has this name, or else the TOML file at this path.
    pub fn load(name_or_path: &Path) -> Result<Self, TargetError> {
        match Self::built_in(&name_or_path.to_string_lossy()) {
            Err(_) if files::looks_like_path(name_or_path) => Self::parse(
                &files::read_text(name_or_path, MAX_TOML)?,
                &text::path(name_or_path),
            ),
            built_in => built_in,
        }
    }

    /// Reads and checks a target's TOML. `file` names it in errors.
    pub fn parse(toml: &str, file: &str) -> Result<Self, TargetError> {
        let invalid = |cause: String| TargetError::Invalid {
            file: file.to_owned(),
            cause: text::printable_lines(&cause),
        };
        let target: Self = toml::from_str(toml).map_err(|error| invalid(error.to_string()))?;
        target.validate().map_err(invalid)?;
        Ok(Self {
            name: text::name(target.name.as_bytes()),
            ..target
        })
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        if !(1..=MAX_CORES).contains(&self.cores.into()) {
            return Err(format!(
                "cores is {}, and must be 1 to {MAX_CORES}",
                self.cores
            ));
        }
        let windows = [
            ("code_window", self.code_window),
            ("data_window", self.data_window),
        ];
        for (key, region) in [("iram", self.iram), ("dram", self.dram)]
            .into_iter()
            .chain(windows)
        {
            if region.size == 0 || region.end() > 1 << 32 {
                return Err(format!(
                    "{key} ({region}) must not be empty or pass the top of memory"
                ));
            }
            if (region.base.0 | region.size) & 3 != 0 {
                return Err(format!("the base and size of {key} must be multiples of 4"));
            }
        }
        self.interrupts.validate()?;
        self.cycles.iter().try_for_each(Cycles::validate)?;
        self.validate_memories()?;
        if self.iram.overlaps(self.dram) {
            return Err("iram and dram overlap".into());
        }
        if let Some(uart) = self.uart.map(|base| Region::new(base, UART_SIZE)) {
            let is_apart = ![self.iram, self.dram].iter().any(|ram| ram.overlaps(uart));
            if !is_apart || uart.end() > 1 << 32 || !uart.base.0.is_multiple_of(4) {
                return Err(format!(
                    "the UART ({uart}) must start at a multiple of 4, outside IRAM and DRAM"
                ));
            }
        }
        if self.code_window.overlaps(self.data_window) {
            return Err("code_window and data_window overlap".into());
        }
        for (key, window) in windows {
            if window.size > MAX_WINDOW {
                return Err(format!(
                    "{key} is larger than the limit of {MAX_WINDOW:#x} bytes"
                ));
            }
            if self.memory_map().ram_holding(window).is_none() {
                return Err(format!("{key} ({window}) must lie wholly in one memory"));
            }
        }
        Ok(())
    }

    /// Where SBUF starts, if a memory is mapped there.
    pub fn sbuf(&self) -> Option<Addr> {
        let sbuf = self.runtime.as_ref()?.sbuf;
        self.memories
            .iter()
            .any(|memory| memory.overlaps(Region::new(sbuf, SBUF_SIZE)))
            .then_some(sbuf)
    }

    fn validate_memories(&self) -> Result<(), String> {
        const MOST: usize = 256;
        let reserved = self
            .runtime
            .as_ref()
            .map_or(&[][..], |runtime| &runtime.windows);
        if self.memories.len().max(reserved.len()) > MOST {
            return Err(format!("there are more than {MOST} memories"));
        }
        let is_odd = |memory: &&Region| {
            memory.size == 0 || memory.end() > 1 << 32 || (memory.base.0 | memory.size) & 3 != 0
        };
        if let Some(memory) = self.memories.iter().chain(reserved).find(is_odd) {
            return Err(format!(
                "the memory {memory} must not be empty or pass the top, and its base and size \
                 must be multiples of 4"
            ));
        }
        let mut taken = vec![self.iram, self.dram];
        taken.extend(self.uart.map(|base| Region::new(base, UART_SIZE)));
        for &memory in &self.memories {
            if let Some(other) = taken.iter().find(|other| other.overlaps(memory)) {
                return Err(format!("the memory {memory} overlaps {other}"));
            }
            taken.push(memory);
        }
        Ok(())
    }

    /// A remark that the image is the model's own, for a target with stock rules. Under those a
    /// core relocates the ELF file itself, and no host makes an image.
    pub fn image_remark(&self) -> Option<String> {
        (self.rules == Rules::Stock).then(|| {
            format!(
                "on {} the real host prelinks nothing, so the UCPL image is the model's own",
                self.name
            )
        })
    }

    /// The loader's window for code or for data.
    pub fn window(&self, side: Side) -> Region {
        match side {
            Side::Code => self.code_window,
            Side::Data => self.data_window,
        }
    }
}
