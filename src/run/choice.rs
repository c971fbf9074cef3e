//! Which target a file is for, where the file itself says.

use crate::formats::elf::{Elf, KERNEL_TABLE_SECTION};
use crate::isa::flix::Encoding;
use crate::program::encoding_shown_by;
use crate::target::Chip;

/// Why a file goes to one of the built-in targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetChoice {
    Module,
    KernelLibrary,
    Named(Chip),
    /// The firmware that the blob runs under is for another chip than the blob, and a like one.
    Firmware(Chip),
    EncodingA,
}

impl TargetChoice {
    /// The choice that a blob makes, if any. `chip` is the chip in the blob's name, and `flix` is
    /// what the user says its encoding is.
    pub(crate) fn for_blob(
        bytes: &[u8],
        chip: Option<Chip>,
        flix: Option<Encoding>,
    ) -> Option<Self> {
        let elf = Elf::parse(bytes).ok()?;
        let notes = elf.kernel_notes();
        let is_for_sunda = || {
            elf.section(KERNEL_TABLE_SECTION).is_some()
                && flix.or_else(|| encoding_shown_by(&elf)) == Some(Encoding::A)
        };
        match chip {
            _ if notes.is_module() => Some(Self::Module),
            _ if notes.is_neurons() => Some(Self::KernelLibrary),
            Some(chip) => Some(Self::Named(chip)),
            None => is_for_sunda().then_some(Self::EncodingA),
        }
    }

    pub fn target(self) -> &'static str {
        match self {
            Self::Module | Self::KernelLibrary => "trn3",
            Self::Named(chip) | Self::Firmware(chip) => chip.target(),
            Self::EncodingA => Chip::Sunda.target(),
        }
    }
}

impl std::fmt::Display for TargetChoice {
    /// Writes the reason, as the words that follow "since" in a remark.
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Module => write!(f, "it is a built-in module of runtime 2.35"),
            Self::KernelLibrary => write!(f, "its notes name kernels"),
            Self::Named(Chip::Maverick) => {
                write!(f, "it is Maverick's, which is assumed to be like that")
            }
            Self::Named(chip) => write!(f, "it is for {chip}"),
            Self::Firmware(chip) => {
                write!(f, "the firmware is for {chip}, although the blob is not")
            }
            Self::EncodingA => write!(
                f,
                "it has a kernel_info_table and is in FLIX encoding A, as Sunda's blob is"
            ),
        }
    }
}
