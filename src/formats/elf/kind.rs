//! What an ELF file is for, told from its headers and its first instruction.

use super::{Blob, Elf, ElfError, Segment, Split};
use crate::isa::{Instruction, Op, word_of};

/// What a file is for, which decides whether it can be loaded, booted or only listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum FileKind {
    /// A file for the loader, which may still reject its headers.
    #[strum(to_string = "a library")]
    Library,
    /// A library whose code and data share one segment, which the loader cannot take.
    #[strum(to_string = "a one-segment library")]
    OneSegmentLibrary,
    /// A library as `gcc -shared` links one, with its RELA table beside its code.
    #[strum(to_string = "an ordinary shared object")]
    SharedObject,
    /// Code that is linked at a fixed address and is called, rather than booted.
    #[strum(to_string = "a fixed-address overlay")]
    Overlay,
    /// Code that is linked at a fixed address and runs from reset.
    #[strum(to_string = "firmware")]
    Firmware,
    /// An object file that was never linked.
    #[strum(to_string = "an object file")]
    Object,
    /// The bytes of a memory, with no ELF headers.
    #[strum(to_string = "a flat image")]
    FlatImage,
}

impl FileKind {
    /// What the loader needs instead, for a file that it cannot take.
    pub fn loader_needs(self) -> Option<&'static str> {
        match self {
            Self::Library | Self::Firmware | Self::FlatImage => None,
            Self::OneSegmentLibrary => Some(
                "The loader needs a split-load library: link the code (R-X) and the data (RW) as \
                 separate segments.",
            ),
            Self::SharedObject => Some(
                "The loader needs a split-load library: link with PHDRS that put the RELA table \
                 in the data segment, or in a scratch segment (-WX) after it.",
            ),
            Self::Overlay => Some(
                "The loader needs a position-independent split-load library, with a dynamic \
                 table: link it as one.",
            ),
            Self::Object => Some("The loader needs a linked split-load library: link it first."),
        }
    }
}

impl Elf<'_> {
    /// Works out what the file is for, from its headers and its first instruction.
    pub fn kind(&self) -> FileKind {
        let loaded = self
            .segments
            .iter()
            .filter(|segment| segment.is_load() && segment.memory_size > 0)
            .count();
        let as_blob = Split::lenient(&self.segments).map(|split| Blob::rela_table(self, &split));
        match as_blob {
            _ if self.is_unlinked => FileKind::Object,
            Ok(Err(ElfError::RelaBesideCode)) => FileKind::SharedObject,
            Ok(_) => FileKind::Library,
            Err(_) if loaded == 0 => FileKind::Library,
            Err(_) if self.dynamic_segment().is_some() && loaded == 1 => {
                FileKind::OneSegmentLibrary
            }
            Err(_) if self.dynamic_segment().is_some() => FileKind::Library,
            Err(_) if self.starts_with_entry() => FileKind::Overlay,
            Err(_) => FileKind::Firmware,
        }
    }

    /// A core leaves reset with its windows off, so only code that is called can start with
    /// `entry`.
    fn starts_with_entry(&self) -> bool {
        let bytes = self
            .file_offset_of(self.entry)
            .and_then(|offset| self.slice(offset, 3, "").ok());
        bytes
            .and_then(|bytes| Instruction::decode(word_of(bytes)))
            .is_some_and(|first| first.op == Op::Entry)
    }

    /// Refuses what `objcopy --only-keep-debug` leaves: every header, and none of the bytes.
    pub(crate) fn require_code(&self) -> Result<(), ElfError> {
        let mut code = self
            .sections
            .iter()
            .filter(|section| section.is_code())
            .peekable();
        let is_hollow = code.peek().is_some() && code.all(|section| section.is_zeroed());
        let is_hollow_segment =
            |segment: &Segment| segment.memory_size > 0 && segment.file_size == 0;
        let mut loaded = self
            .segments
            .iter()
            .filter(|segment| segment.is_load())
            .peekable();
        if is_hollow || (loaded.peek().is_some() && loaded.all(is_hollow_segment)) {
            return Err(ElfError::NoCode);
        }
        Ok(())
    }
}
