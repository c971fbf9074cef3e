//! What a relocation or an instruction refers to.

use super::{FileId, Spot};
use crate::address::Addr;
use crate::formats::elf::{RelocId, RelocType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub number: RelocId,
    pub site: Addr,
    pub kind: RelocType,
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
    /// `None` if no file of the program defines it.
    pub spot: Option<Spot>,
}

/// What an operand, a word or a relocation stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointee {
    At(Spot),
    /// A symbol that no file of the program defines.
    External {
        file: FileId,
        symbol: ReferentId,
        addend: u32,
    },
    Number(u32),
}

impl Pointee {
    pub fn spot(self) -> Option<Spot> {
        if let Self::At(spot) = self {
            Some(spot)
        } else {
            None
        }
    }
}
