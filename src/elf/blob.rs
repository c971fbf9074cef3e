//! A kernel library as the loader reads it: the split-load headers, the dynamic table and the RELA table.

use super::{Elf, ElfError, Segment};
use crate::address::LinkAddr;
use crate::target::{Rules, Side};
use goblin::elf::dynamic::{DT_FINI, DT_HASH, DT_INIT, DT_NULL, DT_RELA, DT_RELASZ, DT_STRTAB, DT_SYMTAB};
use goblin::elf::program_header::{PT_DYNAMIC, PT_LOAD, PT_NULL};
use serde::{Deserialize, Serialize};

const DT_XTENSA_TEXT: u64 = 0x7000_0002;
const MAX_RELOCATIONS: usize = 4_000_000;

/// What the loader takes a program header for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum HeaderRole {
    Code,
    Data,
    Scratch,
    Dynamic,
}

impl HeaderRole {
    fn fits(self, header: &Segment) -> bool {
        let (kind, mask, flags) = match self {
            Self::Code => (PT_LOAD, 7, 5),
            Self::Data => (PT_LOAD, 6, 6),
            Self::Scratch => (PT_LOAD, 6, 2),
            Self::Dynamic => (PT_DYNAMIC, 7, 6),
        };
        header.kind == kind && header.flags & mask == flags
    }

    pub fn requirement(self) -> &'static str {
        match self {
            Self::Code => "PT_LOAD with flags R-X",
            Self::Data => "PT_LOAD with flags RW",
            Self::Scratch => "PT_LOAD with flag W and without R",
            Self::Dynamic => "PT_DYNAMIC with flags RW-",
        }
    }
}

/// The first program header that is out of the split-load order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeaderMismatch {
    pub position: u32,
    pub expected: HeaderRole,
    /// `None` when the table ends too early.
    pub found: Option<Segment>,
}

/// The program headers that the loader uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    pub code: Segment,
    pub data: Segment,
    pub scratch: Option<Segment>,
    pub dynamic: Segment,
}

impl Split {
    pub fn of(headers: &[Segment], rules: Rules) -> Result<Self, HeaderMismatch> {
        let seen = |(_, header): &(usize, &Segment)| rules == Rules::Neuron || header.kind != PT_NULL;
        let mut rest = headers.iter().enumerate().filter(seen).peekable();
        let mut take = |expected: HeaderRole| match rest.next_if(|(_, header)| expected.fits(header)) {
            Some((_, header)) => Ok(*header),
            None => Err(HeaderMismatch {
                position: rest.peek().map_or(headers.len(), |(position, _)| *position) as u32,
                expected,
                found: rest.peek().map(|(_, header)| **header),
            }),
        };
        let (code, data) = (take(HeaderRole::Code)?, take(HeaderRole::Data)?);
        Ok(Self { code, data, scratch: take(HeaderRole::Scratch).ok(), dynamic: take(HeaderRole::Dynamic)? })
    }

    pub fn segment(&self, side: Side) -> &Segment {
        if side == Side::Code { &self.code } else { &self.data }
    }

    pub fn roles(&self) -> impl Iterator<Item = (HeaderRole, Segment)> + use<> {
        let roles = [HeaderRole::Code, HeaderRole::Data, HeaderRole::Scratch, HeaderRole::Dynamic];
        let headers = [Some(self.code), Some(self.data), self.scratch, Some(self.dynamic)];
        roles.into_iter().zip(headers).filter_map(|(role, header)| Some((role, header?)))
    }
}

/// The dynamic tags that the loader reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dynamic {
    pub text: Option<LinkAddr>,
    pub init: Option<LinkAddr>,
    pub fini: Option<LinkAddr>,
    pub rela: Option<LinkAddr>,
    pub rela_size: u32,
    pub hash: Option<LinkAddr>,
    pub symbols: Option<LinkAddr>,
    pub strings: Option<LinkAddr>,
}

/// An entry of the RELA table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rela {
    /// Its position in the table.
    pub number: u32,
    /// Where the entry itself lies in the ELF file.
    pub file_offset: u32,
    pub site: LinkAddr,
    pub info: u32,
    pub addend: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocKind {
    None,
    Word,
    LowHalf,
    HighHalf,
    NamesSymbol,
    Unknown,
}

impl Rela {
    pub const SIZE: u32 = 12;

    pub fn kind(&self) -> RelocKind {
        match self.info {
            0 => RelocKind::None,
            5 => RelocKind::Word,
            20..=34 => RelocKind::LowHalf,
            35..=49 => RelocKind::HighHalf,
            0x100.. => RelocKind::NamesSymbol,
            _ => RelocKind::Unknown,
        }
    }

    pub fn full_type_name(&self) -> String {
        reloc_name(self.type_number()).map_or(format!("type {}", self.type_number()), |name| format!("R_XTENSA_{name}"))
    }

    pub fn type_number(&self) -> u8 {
        self.info as u8
    }
}

/// The name of a relocation type that the loader knows, without `R_XTENSA_`.
pub fn reloc_name(number: u8) -> Option<String> {
    match number {
        0 => Some("NONE".into()),
        5 => Some("RELATIVE".into()),
        20..=34 => Some(format!("SLOT{}_OP", number - 20)),
        35..=49 => Some(format!("SLOT{}_ALT", number - 35)),
        _ => None,
    }
}

/// The inverse of [`reloc_name`].
pub fn reloc_number(name: &str) -> Option<u8> {
    (0..=u8::MAX).find(|&number| reloc_name(number).as_deref() == Some(name))
}

/// An ELF file whose headers are in the split-load order.
#[derive(Clone, Debug)]
pub struct Blob<'a> {
    pub elf: Elf<'a>,
    pub split: Split,
    pub dynamic: Dynamic,
    pub rela_offset: u32,
    rela_table: &'a [u8],
}

impl<'a> Blob<'a> {
    pub fn new(elf: Elf<'a>, split: Split) -> Result<Self, ElfError> {
        let mut dynamic = Dynamic::default();
        for [tag, value] in elf.order.rows(elf.contents(&split.dynamic)) {
            let address = Some(LinkAddr(value));
            match tag.into() {
                DT_NULL => break,
                DT_XTENSA_TEXT => dynamic.text = address,
                DT_INIT => dynamic.init = address,
                DT_FINI => dynamic.fini = address,
                DT_RELA => dynamic.rela = address,
                DT_RELASZ => dynamic.rela_size = value,
                DT_HASH => dynamic.hash = address,
                DT_SYMTAB => dynamic.symbols = address,
                DT_STRTAB => dynamic.strings = address,
                _ => {}
            }
        }
        let count = dynamic.rela_size / Rela::SIZE;
        let holder = split.scratch.unwrap_or(split.data);
        let rela_offset = match dynamic.rela {
            Some(table) => (table - holder.virtual_address).wrapping_add(holder.offset),
            None if count == 0 => 0,
            None => return Err(ElfError::Malformed("the dynamic table has DT_RELASZ but no DT_RELA".into())),
        };
        let rela_table = elf.slice(rela_offset, count * Rela::SIZE, "the RELA table")?;
        if count as usize > MAX_RELOCATIONS {
            return Err(ElfError::TooMany { what: "relocations", count: count as usize, limit: MAX_RELOCATIONS });
        }
        Ok(Self { elf, split, dynamic, rela_offset, rela_table })
    }

    /// `elf` as a blob under the most lenient rules, for reading rather than loading.
    pub fn lenient(elf: &Elf<'a>) -> Option<Self> {
        Self::new(elf.clone(), Split::of(&elf.segments, Rules::Stock).ok()?).ok()
    }

    pub fn relocations(&self) -> impl ExactSizeIterator<Item = Rela> + use<'a> {
        let table = self.rela_offset;
        self.elf.order.rows(self.rela_table).enumerate().map(move |(number, [site, info, addend])| {
            let number = number as u32;
            Rela { number, file_offset: table + number * Rela::SIZE, site: LinkAddr(site), info, addend }
        })
    }

    /// The alignment that the loader gives both segments.
    pub fn alignment(&self) -> u32 {
        self.elf
            .sections
            .iter()
            .filter(|section| !section.is_empty())
            .map(|section| section.alignment)
            .fold(1, u32::max)
    }
}
