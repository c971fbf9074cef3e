//! Why a run's inputs cannot be used, and what to try.

use crate::formats::elf::{ElfError, FileKind};
use crate::recipe::Input;
use crate::target::TargetError;

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("{file} cannot be used: {cause}. {advice}")]
    Elf {
        file: String,
        cause: ElfError,
        advice: &'static str,
    },
    #[error("{file}: {cause}")]
    Firmware { file: String, cause: String },
    #[error("{0}")]
    Options(&'static str),
    #[error("{option}: {cause}")]
    Place { option: &'static str, cause: String },

    #[error("{edit}: {cause}")]
    Edit { edit: String, cause: String },
    #[error(transparent)]
    Target(#[from] TargetError),
}

impl Input {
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
