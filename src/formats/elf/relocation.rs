//! RELA entries and their types.

use super::{Elf, ElfError, ElfSection};
use crate::address::LinkAddr;
use goblin::elf::section_header::SHT_RELA;
use serde::{Deserialize, Serialize};

const MAX_RELOCATIONS: usize = 4_000_000;
const FIRST_LOW_HALF: u8 = 20;
const FIRST_HIGH_HALF: u8 = 35;
const SLOTS: u8 = 15;
/// The names of the types whose numbers lie below those for slots; `UPPER_TYPES` has those above.
/// An empty name is a number that is not in use.
const LOWER_TYPES: [&str; 20] = [
    "NONE",
    "32",
    "RTLD",
    "GLOB_DAT",
    "JMP_SLOT",
    "RELATIVE",
    "PLT",
    "",
    "OP0",
    "OP1",
    "OP2",
    "ASM_EXPAND",
    "ASM_SIMPLIFY",
    "",
    "32_PCREL",
    "GNU_VTINHERIT",
    "GNU_VTENTRY",
    "DIFF8",
    "DIFF16",
    "DIFF32",
];
const UPPER_TYPES: [&str; 13] = [
    "TLSDESC_FN",
    "TLSDESC_ARG",
    "TLS_DTPOFF",
    "TLS_TPOFF",
    "TLS_FUNC",
    "TLS_ARG",
    "TLS_CALL",
    "PDIFF8",
    "PDIFF16",
    "PDIFF32",
    "NDIFF8",
    "NDIFF16",
    "NDIFF32",
];

/// An entry's position in its RELA table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RelocId(pub u32);

impl std::fmt::Display for RelocId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// An entry of a RELA table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rela {
    /// The entry's position in its table.
    pub number: RelocId,
    /// Where the entry itself lies in the ELF file.
    pub file_offset: u32,
    /// The address of the word or the instruction to patch (`r_offset`).
    pub site: LinkAddr,
    /// The type in the low byte, and the index of a symbol above it (`r_info`).
    pub info: u32,
    /// The constant that goes into the patched value (`r_addend`).
    pub addend: u32,
}

/// What the loader makes of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocKind {
    /// The entry is unused, and the loader skips it.
    None,
    /// `R_XTENSA_RELATIVE`: the loader patches an address in a 32-bit word.
    Word,
    /// `R_XTENSA_SLOTn_OP`: the loader puts the low 16 bits of an address into an instruction.
    LowHalf,
    /// `R_XTENSA_SLOTn_ALT`: the loader puts the high 16 bits of an address into an instruction.
    HighHalf,
    /// The entry names a symbol, which the loader rejects.
    NamesSymbol,
    /// The entry has any other type, which the loader rejects.
    Unknown,
}

/// The low byte of `r_info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RelocType(pub u8);

impl RelocType {
    /// The name without `R_XTENSA_`, unless the rest would then read as a number.
    pub fn short_name(self) -> String {
        let name = self.to_string();
        name.strip_prefix("R_XTENSA_")
            .filter(|short| !short.starts_with("32"))
            .unwrap_or(&name)
            .into()
    }

    /// `R_XTENSA_NONE`, the type of an entry that does nothing.
    pub const NONE: Self = Self(0);
    pub(crate) const WORD: Self = Self(1);
    pub(crate) const RELATIVE: Self = Self(5);

    /// The type's name without `R_XTENSA_`, or `None` for a number that is not in use.
    pub fn name(self) -> Option<String> {
        let upper = || UPPER_TYPES.get(usize::from(self.0.checked_sub(FIRST_HIGH_HALF + SLOTS)?));
        match self.slot() {
            Some(slot) => Some(format!(
                "SLOT{slot}_{}",
                if self.is_high_half() { "ALT" } else { "OP" }
            )),
            None => {
                let name = LOWER_TYPES.get(usize::from(self.0)).or_else(upper)?;
                (!name.is_empty()).then(|| name.to_string())
            }
        }
    }

    /// The inverse of [`RelocType::name`].
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|known| known.name().as_deref() == Some(name))
    }

    /// All 256 numbers, whether or not they have a name.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..=u8::MAX).map(Self)
    }

    /// The slot whose operand it fills in, if it is for an instruction.
    pub fn slot(self) -> Option<u8> {
        self.0
            .checked_sub(FIRST_LOW_HALF)
            .filter(|&number| number < 2 * SLOTS)
            .map(|number| number % SLOTS)
    }

    pub(crate) fn is_high_half(self) -> bool {
        (FIRST_HIGH_HALF..FIRST_HIGH_HALF + SLOTS).contains(&self.0)
    }

    /// Whether it adds to the word that is at its site.
    pub(crate) fn adds_to_word(self) -> bool {
        self == Self::WORD || self == Self::RELATIVE
    }

    /// Whether it makes the word at its site an address.
    pub(crate) fn is_pointer(self) -> bool {
        matches!(self.0, 1 | 3..=6)
    }
}

impl std::fmt::Display for RelocType {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&self.name().map_or(format!("type {}", self.0), |name| {
            format!("R_XTENSA_{name}")
        }))
    }
}

impl Rela {
    /// The size of an entry in bytes.
    pub const SIZE: u32 = 12;

    /// What the loader makes of this entry.
    pub fn kind(&self) -> RelocKind {
        match self.reloc_type() {
            _ if self.symbol() != 0 => RelocKind::NamesSymbol,
            RelocType::NONE => RelocKind::None,
            RelocType::RELATIVE => RelocKind::Word,
            other if other.is_high_half() => RelocKind::HighHalf,
            other if other.slot().is_some() => RelocKind::LowHalf,
            _ => RelocKind::Unknown,
        }
    }

    /// The entry's type, from the low byte of `info`.
    pub fn reloc_type(&self) -> RelocType {
        RelocType(self.info as u8)
    }

    /// The index in the symbol table of the symbol that it names, or 0 if it names none.
    pub fn symbol(&self) -> usize {
        self.info as usize >> 8
    }
}

/// The bytes of a RELA table, and where they lie in the file.
#[derive(Clone, Copy, Debug)]
pub struct RelaTable<'a> {
    /// Where the first entry lies in the ELF file.
    pub file_offset: u32,
    bytes: &'a [u8],
}

impl RelaTable<'_> {
    /// Whether `other` starts among its entries.
    pub fn holds(self, other: Self) -> bool {
        (other.file_offset.wrapping_sub(self.file_offset) as usize) < self.bytes.len()
    }
}

impl<'a> Elf<'a> {
    pub(crate) fn rela_table(
        &self,
        file_offset: u32,
        size: u32,
    ) -> Result<RelaTable<'a>, ElfError> {
        let count = size / Rela::SIZE;
        let bytes = self.slice(file_offset, count * Rela::SIZE, "the RELA table")?;
        if count as usize > MAX_RELOCATIONS {
            return Err(ElfError::TooMany {
                what: "relocations",
                count: count as usize,
                limit: MAX_RELOCATIONS,
            });
        }
        Ok(RelaTable { file_offset, bytes })
    }

    /// Decodes the entries of one of this file's RELA tables.
    pub fn entries(&self, table: RelaTable<'a>) -> impl ExactSizeIterator<Item = Rela> + use<'a> {
        self.order
            .rows(table.bytes)
            .enumerate()
            .map(move |(number, [site, info, addend])| {
                let number = number as u32;
                let site = LinkAddr(site);
                Rela {
                    number: RelocId(number),
                    file_offset: table.file_offset + number * Rela::SIZE,
                    site,
                    info,
                    addend,
                }
            })
    }

    /// The sections that hold relocations.
    pub(crate) fn rela_sections(&self) -> impl Iterator<Item = RelaSection<'a>> {
        let rela = |section: &ElfSection<'a>| RelaSection {
            table: RelaTable {
                file_offset: section.header.sh_offset as u32,
                bytes: section.bytes,
            },
            symbols: section.header.sh_link as usize,
            applies_to: (!section.is_loaded()).then_some(section.header.sh_info as usize),
        };
        self.sections
            .iter()
            .filter(|section| section.header.sh_type == SHT_RELA)
            .map(rela)
    }
}

pub struct RelaSection<'a> {
    pub table: RelaTable<'a>,
    /// The index of its symbol table.
    pub symbols: usize,
    /// The index of the section that holds its sites; `None` for a loader's table, whose sites lie
    /// anywhere.
    pub(crate) applies_to: Option<usize>,
}
