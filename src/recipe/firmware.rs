//! Firmware: the built-in one in a variant, or the user's ELF and flat images.

use super::Input;
use crate::address::Addr;

macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $default:ident, $other:ident }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[derive(strum::Display, strum::EnumString, strum::VariantNames)]
        #[strum(serialize_all = "lowercase", ascii_case_insensitive)]
        pub enum $name {
            #[default]
            $default,
            $other,
        }
    };
}

choice! {
    /// How the reset vector finds its handler.
    Reset { Shared, Plain }
}
choice! {
    /// Where the MPU's entries come from.
    MpuPath { Table, Cacheattr }
}
choice! {
    /// The C runtime.
    Crt { Boards, Tiny }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    pub reset: Reset,
    pub mpu: MpuPath,
    pub crt: Crt,
    pub rom_unpack: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirmwareFile {
    pub input: Input,
    /// Where a flat image goes; `None` for an ELF file.
    pub at: Option<Addr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Firmware {
    pub files: Vec<FirmwareFile>,
    pub entry: Addr,
    /// `None` for the user's own.
    pub variant: Option<Variant>,
}

impl Firmware {
    pub fn elf(&self) -> Option<&Input> {
        self.files
            .iter()
            .find(|file| file.at.is_none())
            .map(|file| &file.input)
    }
}
