//! Firmware: the built-in one in a variant, or the user's ELF and flat images.

use super::Input;
use crate::address::Addr;

macro_rules! choice {
    ($(#[$doc:meta])* $name:ident {
        $(#[$default_doc:meta])* $default:ident,
        $(#[$other_doc:meta])* $other:ident,
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[derive(strum::Display, strum::EnumString, strum::VariantNames)]
        #[strum(serialize_all = "lowercase", ascii_case_insensitive)]
        pub enum $name {
            $(#[$default_doc])*
            #[default]
            $default,
            $(#[$other_doc])*
            $other,
        }
    };
}

choice! {
    /// How the reset vector finds its handler.
    Reset {
        /// The core's number picks a handler from a table.
        Shared,
        /// Every core jumps to the same handler.
        Plain,
    }
}
choice! {
    /// Where the MPU's entries come from.
    MpuPath {
        /// The firmware has a table of entries.
        Table,
        /// The firmware derives the entries from a word of cache attributes.
        Cacheattr,
    }
}
choice! {
    /// The C runtime.
    Crt {
        /// The fuller runtime, which also calls the `__stack_init` hook.
        Boards,
        /// The minimal runtime, which clears `.bss` as one range.
        Tiny,
    }
}

/// The choices with which the built-in firmware is assembled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// How the reset vector finds its handler.
    pub reset: Reset,
    /// Where the MPU's entries come from.
    pub mpu: MpuPath,
    /// Which C runtime starts the program.
    pub crt: Crt,
    /// Whether the reset code copies initialised data out of ROM.
    pub rom_unpack: bool,
}

/// One file of firmware: an ELF file or a flat image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirmwareFile {
    /// The file's name and contents.
    pub input: Input,
    /// Where a flat image goes; `None` for an ELF file.
    pub at: Option<Addr>,
}

/// The code that the cores boot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Firmware {
    /// The files that are loaded before the cores start.
    pub files: Vec<FirmwareFile>,
    /// The address at which the cores start.
    pub entry: Addr,
    /// The variant of the built-in firmware, or `None` for any other firmware.
    pub variant: Option<Variant>,
}

impl Firmware {
    /// The first of the files that is an ELF file, or `None` if all are flat images.
    pub fn elf(&self) -> Option<&Input> {
        self.files
            .iter()
            .find(|file| file.at.is_none())
            .map(|file| &file.input)
    }
}
