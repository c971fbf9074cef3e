//! What Xtensa tools say about a file: which bytes are code (`.xt.prop`), and for which core
//! (`.xtensa.info`).

use super::{Elf, ElfSection, PROPERTY_SECTION};
use crate::text;

const INFO_SECTION: &str = ".xtensa.info";
/// The first version of the hardware that is a Vision Q7, after `NX`.
const FIRST_Q7: [u32; 2] = [1, 1];

/// What a row of `.xt.prop` says its bytes are. Each is also its flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Constant words that the code loads with `l32r`.
    Literals = 1,
    /// Instructions and bundles.
    Instructions = 2,
    /// Any other data.
    Data = 4,
    /// Bytes that execution never reaches, such as alignment.
    Padding = 8,
}

impl Content {
    /// An assembler sets several flags on some rows; the lowest counts.
    pub(crate) fn of_flags(flags: u32) -> Option<Self> {
        [
            Self::Literals,
            Self::Instructions,
            Self::Data,
            Self::Padding,
        ]
        .into_iter()
        .find(|&one| flags & one as u32 != 0)
    }
}

impl ElfSection<'_> {
    /// Whether it is an `.xt.prop` table, with rows of address, size and flags.
    pub(crate) fn is_property_table(&self) -> bool {
        self.name
            .strip_prefix(PROPERTY_SECTION)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

/// The core that a file was built for, as far as it says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CoreInfo {
    /// The name of the core's configuration (`CORE_NAME`).
    pub name: Option<String>,
    /// The version of the hardware (`HW_VERSION`), such as `LX7.1.3`.
    pub version: Option<String>,
    pub(crate) config_id: Option<String>,
}

impl CoreInfo {
    /// Whether the core is a Vision Q7. A file that gives no version counts as a Q7's.
    pub(crate) fn is_q7(&self) -> bool {
        let Some(version) = &self.version else {
            return true;
        };
        let numbers = version
            .strip_prefix("NX")
            .into_iter()
            .flat_map(|numbers| numbers.split('.'));
        numbers
            .map_while(|number| number.parse::<u32>().ok())
            .ge(FIRST_Q7)
    }

    /// The core's name and version, such as `audio_dsp (LX7.1.3)`, as far as they are known.
    pub fn label(&self) -> Option<String> {
        let name = self
            .name
            .clone()
            .or_else(|| Some(format!("configuration {}", self.config_id.as_ref()?)));
        let version = self
            .version
            .as_ref()
            .map(|version| match version.starts_with("NX1.0") {
                true => format!("{version}, a Vision Q6"),
                false => version.clone(),
            });
        match (name, version) {
            (Some(name), Some(version)) => Some(format!("{name} ({version})")),
            (name, version) => name.or(version),
        }
    }
}

impl Elf<'_> {
    pub(crate) fn core_info(&self) -> CoreInfo {
        let note = self
            .section(INFO_SECTION)
            .map(|section| section.bytes)
            .unwrap_or_default();
        let value_of = |key: &str| {
            let mut lines = note.split(|&byte| byte == b'\n' || byte == 0);
            let value =
                lines.find_map(|line| line.strip_prefix(key.as_bytes())?.strip_prefix(b"="))?;
            Some(text::name(value).trim_matches('"').to_owned()).filter(|value| !value.is_empty())
        };
        CoreInfo {
            name: value_of("CORE_NAME"),
            version: value_of("HW_VERSION"),
            config_id: value_of("HW_CONFIGID0"),
        }
    }
}
