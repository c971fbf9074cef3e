//! What a relocation or an instruction refers to.

use super::{FileId, Spot};
use crate::address::Addr;
use crate::formats::elf::{RelocId, RelocType};

/// A RELA entry, placed in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The entry's position in its table.
    pub number: RelocId,
    /// The address that it patches, in the terms of its section's `region` if it has a section.
    pub site: Addr,
    /// The entry's type, such as `R_XTENSA_RELATIVE`.
    pub kind: RelocType,
    /// The entry's own addend, without what the word at the site may add.
    pub addend: u32,
    pub(super) referent: Option<ReferentId>,
}

/// A position in a file's referents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReferentId(pub(super) u32);

/// A symbol, as a relocation names it.
#[derive(Clone, Debug)]
pub struct Referent {
    pub name: String,
    /// Where it is defined, or `None` if no file of the program defines it.
    pub spot: Option<Spot>,
}

/// What an operand, a word or a relocation stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointee {
    /// A place in the program, or a device address.
    At(Spot),
    /// A symbol that no file of the program defines.
    External {
        /// The file that refers to the symbol.
        file: FileId,
        /// The symbol, among those that the file's relocations name.
        symbol: ReferentId,
        /// The distance in bytes from the symbol.
        addend: u32,
    },
    /// A number that is not known to be an address.
    Number(u32),
}

impl Pointee {
    /// The place that it points at, or `None` for an external symbol or a number.
    pub fn spot(self) -> Option<Spot> {
        if let Self::At(spot) = self {
            Some(spot)
        } else {
            None
        }
    }
}
