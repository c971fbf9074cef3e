//! A kernel library as the loader reads it: the split-load headers, the dynamic table and the RELA
//! table.

use super::{Elf, ElfError, Rela, RelaTable, Segment};
use crate::address::LinkAddr;
use crate::target::{Rules, Side};
use goblin::elf::dynamic::{
    DT_FINI, DT_HASH, DT_INIT, DT_NULL, DT_RELA, DT_RELASZ, DT_STRTAB, DT_SYMTAB,
};
use goblin::elf::program_header::{PF_R, PT_DYNAMIC, PT_LOAD, PT_NOTE, PT_NULL};

const DT_XTENSA_TEXT: u64 = 0x7000_0002;

/// What the loader takes a program header for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum HeaderRole {
    /// The segment that is copied into the code window.
    Code,
    /// The segment that is copied into the data window.
    Data,
    /// An optional segment of tables, which the loader reads but never copies.
    Scratch,
    /// The dynamic table, which says where the entry points and the other tables are.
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

    pub(crate) fn requirement(self) -> &'static str {
        match self {
            Self::Code => "PT_LOAD with flags R-X",
            Self::Data => "PT_LOAD with flags RW",
            Self::Scratch => "PT_LOAD with flags -WX",
            Self::Dynamic => "PT_DYNAMIC with flags RW-",
        }
    }
}

/// The first program header that is out of the split-load order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeaderMismatch {
    /// The index in the program header table at which the order breaks.
    pub position: u32,
    /// The header that the loader needs at that position.
    pub expected: HeaderRole,
    /// The header that is there instead, or `None` when the table ends too early.
    pub found: Option<Segment>,
}

/// The program headers that the loader uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split {
    /// The segment that is copied into the code window.
    pub code: Segment,
    /// The segment that is copied into the data window.
    pub data: Segment,
    pub(crate) scratch: Option<Segment>,
    /// The segment that holds the dynamic table.
    pub dynamic: Segment,
}

impl Split {
    /// Takes the headers in the split-load order, skipping those that `rules` ignore.
    pub fn of(headers: &[Segment], rules: Rules) -> Result<Self, HeaderMismatch> {
        let seen = |(_, header): &(usize, &Segment)| match rules {
            Rules::Neuron => true,
            Rules::Stock => header.kind != PT_NULL,
            Rules::Kernel => {
                header.kind != PT_NOTE && !(header.is_load() && header.flags & 7 == PF_R)
            }
        };
        let mut rest = headers.iter().enumerate().filter(seen).peekable();
        let mut take =
            |expected: HeaderRole| match rest.next_if(|(_, header)| expected.fits(header)) {
                Some((_, header)) => Ok(*header),
                None => Err(HeaderMismatch {
                    position: rest.peek().map_or(headers.len(), |(position, _)| *position) as u32,
                    expected,
                    found: rest.peek().map(|(_, header)| **header),
                }),
            };
        let code = take(HeaderRole::Code)?;
        let data = take(HeaderRole::Data)?;
        Ok(Self {
            code,
            data,
            scratch: take(HeaderRole::Scratch).ok(),
            dynamic: take(HeaderRole::Dynamic)?,
        })
    }

    /// Splits the headers under any rules that accept them.
    pub fn lenient(headers: &[Segment]) -> Result<Self, HeaderMismatch> {
        Self::of(headers, Rules::Kernel).or_else(|_| Self::of(headers, Rules::Stock))
    }

    /// The code segment or the data segment, as `side` says.
    pub fn segment(&self, side: Side) -> &Segment {
        if side == Side::Code {
            &self.code
        } else {
            &self.data
        }
    }

    /// Each header that is present, with its role, in the split-load order.
    pub fn roles(&self) -> impl Iterator<Item = (HeaderRole, Segment)> + use<> {
        let roles = [
            HeaderRole::Code,
            HeaderRole::Data,
            HeaderRole::Scratch,
            HeaderRole::Dynamic,
        ];
        let headers = [
            Some(self.code),
            Some(self.data),
            self.scratch,
            Some(self.dynamic),
        ];
        roles
            .into_iter()
            .zip(headers)
            .filter_map(|(role, header)| Some((role, header?)))
    }
}

/// The dynamic tags that the loader reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dynamic {
    /// The text address, from Xtensa's own tag 0x70000002.
    pub text: Option<LinkAddr>,
    /// The address of the initialisation function (`DT_INIT`).
    pub init: Option<LinkAddr>,
    /// The address of the finalisation function (`DT_FINI`).
    pub fini: Option<LinkAddr>,
    /// The address of the RELA table (`DT_RELA`).
    pub rela: Option<LinkAddr>,
    /// The size of the RELA table in bytes (`DT_RELASZ`), or 0 if the tag is absent.
    pub rela_size: u32,
    /// The address of the symbols' hash table (`DT_HASH`).
    pub hash: Option<LinkAddr>,
    /// The address of the dynamic symbol table (`DT_SYMTAB`).
    pub symbols: Option<LinkAddr>,
    /// The address of the table of symbol names (`DT_STRTAB`).
    pub strings: Option<LinkAddr>,
}

impl Dynamic {
    /// Reads the tags in `segment`, up to the first `DT_NULL`.
    pub fn of(elf: &Elf, segment: &Segment) -> Self {
        let mut dynamic = Self::default();
        for [tag, value] in elf.order.rows(elf.contents(segment)) {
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
        dynamic
    }
}

impl<'a> Elf<'a> {
    /// The table that `DT_RELA` names, whether or not the loader could take the file.
    pub(crate) fn dynamic_rela_table(&self) -> Option<RelaTable<'a>> {
        let as_loaded = Split::lenient(&self.segments)
            .ok()
            .and_then(|split| Blob::rela_table(self, &split).ok());
        as_loaded.or_else(|| {
            let dynamic = Dynamic::of(self, self.dynamic_segment()?);
            self.rela_table(self.file_offset_of(dynamic.rela?)?, dynamic.rela_size)
                .ok()
        })
    }
}

/// An ELF file whose headers are in the split-load order.
#[derive(Clone, Debug)]
pub struct Blob<'a> {
    /// The whole file.
    pub elf: Elf<'a>,
    /// The program headers that the loader uses.
    pub split: Split,
    /// The tags of the dynamic table.
    pub dynamic: Dynamic,
    pub(crate) rela_table: RelaTable<'a>,
}

impl<'a> Blob<'a> {
    /// Reads the dynamic table, and finds the RELA table where the loader would look for it.
    pub fn new(elf: Elf<'a>, split: Split) -> Result<Self, ElfError> {
        let dynamic = Dynamic::of(&elf, &split.dynamic);
        let rela_table = Self::rela_table(&elf, &split)?;
        Ok(Self {
            elf,
            split,
            dynamic,
            rela_table,
        })
    }

    /// The loader finds the table through the scratch segment, or else through the data segment,
    /// wherever it lies.
    pub(super) fn rela_table(elf: &Elf<'a>, split: &Split) -> Result<RelaTable<'a>, ElfError> {
        let dynamic = Dynamic::of(elf, &split.dynamic);
        let has_entries = dynamic.rela_size >= Rela::SIZE;
        let Some(table) = dynamic.rela else {
            let missing =
                ElfError::Malformed("the dynamic table has DT_RELASZ but no DT_RELA".into());
            return if has_entries {
                Err(missing)
            } else {
                elf.rela_table(0, 0)
            };
        };
        let offset = split.scratch.unwrap_or(split.data).offset_of(table);
        let is_beside_code = table - split.code.virtual_address < split.code.file_size;
        if has_entries && is_beside_code && offset != split.code.offset_of(table) {
            return Err(ElfError::RelaBesideCode);
        }
        elf.rela_table(offset, dynamic.rela_size)
    }

    /// Takes `elf` as a blob under the most lenient rules, for reading rather than loading.
    pub fn lenient(elf: &Elf<'a>) -> Option<Self> {
        Self::new(elf.clone(), Split::lenient(&elf.segments).ok()?).ok()
    }

    /// Takes `elf` as a blob, unless a loader with these rules would not get as far as copying it.
    pub(crate) fn under(elf: &Elf<'a>, rules: Rules) -> Option<Self> {
        Self::new(elf.clone(), Split::of(&elf.segments, rules).ok()?).ok()
    }

    /// The entries of the RELA table, in the table's order.
    pub fn relocations(&self) -> impl ExactSizeIterator<Item = Rela> + use<'a> {
        self.elf.entries(self.rela_table)
    }

    /// The alignment that the loader gives both segments.
    pub(crate) fn alignment(&self) -> u32 {
        self.elf
            .sections
            .iter()
            .filter(|section| !section.is_empty())
            .map(|section| section.alignment)
            .fold(1, u32::max)
    }
}
