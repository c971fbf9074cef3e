//! Why a run's inputs cannot be used, and what to try.

use crate::formats::elf::{ElfError, FileKind};
use crate::recipe::Input;
use crate::target::TargetError;

/// Why a run's files or options cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    /// A file is not an ELF file that the run can use.
    #[error("{file} cannot be used: {cause}. {advice}")]
    Elf {
        /// The name of the file.
        file: String,
        /// What is wrong with the file.
        cause: ElfError,
        /// What the user can do about it.
        advice: &'static str,
    },
    /// The firmware cannot be built or loaded for the target.
    #[error("{file}: {cause}")]
    Firmware {
        /// The name of the firmware file.
        file: String,
        /// Why the firmware cannot be used.
        cause: String,
    },
    /// The options do not go together, for this reason.
    #[error("{0}")]
    Options(&'static str),
    /// An option names a place in memory that cannot be used.
    #[error("{option}: {cause}")]
    Place {
        /// The option that names the place.
        option: &'static str,
        /// What is wrong with the place.
        cause: String,
    },

    /// An edit cannot be made.
    #[error("{edit}: {cause}")]
    Edit {
        /// The edit, as the user gave it.
        edit: String,
        /// Why the edit cannot be made.
        cause: String,
    },
    /// A host script cannot be read, or has mistakes. The text shows each under its line.
    #[error("{0}")]
    Script(String),
    /// The target cannot be found or is not valid.
    #[error(transparent)]
    Target(#[from] TargetError),
}

impl Input {
    /// The error that refuses this file for `cause`, with advice that fits the cause.
    pub fn refused(&self, cause: ElfError) -> InputError {
        let advice = match cause {
            ElfError::Empty
            | ElfError::NotElf(_)
            | ElfError::OtherMachine { .. }
            | ElfError::NotElf32(_) => {
                "Give an Xtensa ELF, a .q7t trace or an x86-64 host library; a flat image goes \
                 with --image FILE@ADDRESS"
            }
            ElfError::TooMany { .. } | ElfError::NoMembers => "Check that it is the right file",
            ElfError::NoCode => "The full file is needed: give the one that this was split from",
            ElfError::RelaBesideCode => FileKind::SharedObject
                .loader_needs()
                .unwrap_or_default()
                .trim_end_matches('.'),
            ElfError::Archive => "Link it first, or read it with q7dbg disasm",
            ElfError::ThinArchive => {
                "Give one of its object files, or make the archive again without T"
            }
            _ => "Copy or link it again",
        };
        InputError::Elf {
            file: self.name.clone(),
            cause,
            advice,
        }
    }
}
