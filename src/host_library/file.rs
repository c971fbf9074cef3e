//! An x86-64 shared object as the dynamic linker would lay it out, without laying it out.

use crate::formats::elf::ElfError;
use goblin::elf::program_header::PT_LOAD;
use goblin::elf::reloc::{R_X86_64_64, R_X86_64_RELATIVE};
use goblin::elf::section_header::{SHN_UNDEF, SHT_PROGBITS};
use goblin::elf::{Elf, Sym};
use std::ops::Range;

/// A section, or a segment of a file that has none.
pub struct Part<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
    pub is_code: bool,
    pub(crate) is_writable: bool,
}

pub struct HostElf<'a> {
    pub(super) bytes: &'a [u8],
    pub parts: Vec<Part<'a>>,
    elf: Elf<'a>,
    /// The addresses that relocations fill, in rising order, each with its value.
    relocated: Vec<(u64, u64)>,
}

fn is_defined(symbol: &Sym) -> bool {
    symbol.st_shndx != SHN_UNDEF as usize
}

impl<'a> HostElf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ElfError> {
        let header = Elf::parse_header(bytes)?;
        let table_end = header
            .e_shoff
            .saturating_add(u64::from(header.e_shnum) * u64::from(header.e_shentsize));
        if table_end > bytes.len() as u64 {
            return Err(ElfError::Malformed(format!(
                "it is cut short: its section table ends at {table_end:#x}, and the file at {:#x}",
                bytes.len()
            )));
        }
        let elf = Elf::parse(bytes)?;
        let target = |relocation: goblin::elf::Reloc| {
            let base = match relocation.r_type {
                R_X86_64_RELATIVE => Some(0),
                R_X86_64_64 => elf
                    .dynsyms
                    .get(relocation.r_sym)
                    .filter(is_defined)
                    .map(|symbol| symbol.st_value),
                _ => None,
            };
            // A pointer to an undefined symbol is null.
            let addend = relocation.r_addend.unwrap_or(0);
            (
                relocation.r_offset,
                base.map_or(0, |base| base.wrapping_add_signed(addend)),
            )
        };
        let mut relocated: Vec<_> = elf.dynrelas.iter().map(target).collect();
        relocated.sort_unstable();
        Ok(Self {
            bytes,
            parts: parts(&elf, bytes)?,
            elf,
            relocated,
        })
    }

    pub(super) fn code(&self) -> impl Iterator<Item = &Part<'a>> {
        self.parts.iter().filter(|part| part.is_code)
    }

    /// Where in the file the `size` bytes at `address` lie. Addresses are not file offsets.
    pub(super) fn range_at(&self, address: u64, size: u64) -> Option<Range<usize>> {
        let mut segments = self
            .elf
            .program_headers
            .iter()
            .filter(|segment| segment.p_type == PT_LOAD);
        segments.find_map(|segment| {
            let skipped = address.checked_sub(segment.p_vaddr)?;
            let start = (skipped.checked_add(size)? <= segment.p_filesz)
                .then(|| segment.p_offset + skipped)?;
            Some(start as usize..(start + size) as usize)
        })
    }

    /// The qword at `address`, once it is relocated.
    pub(super) fn qword(&self, address: u64) -> Option<u64> {
        match self
            .relocated
            .binary_search_by_key(&address, |&(site, _)| site)
        {
            Ok(position) => Some(self.relocated[position].1),
            Err(_) => Some(u64::from_le_bytes(
                *self.bytes[self.range_at(address, 8)?].first_chunk()?,
            )),
        }
    }

    /// Each aligned qword that may be a pointer, with its address. Packed relocations leave their
    /// values in place, so those count too.
    pub(super) fn pointers(&self) -> impl Iterator<Item = (u64, u64)> {
        let in_place = self
            .parts
            .iter()
            .filter(|part| part.is_writable)
            .flat_map(Part::qwords);
        self.relocated.iter().copied().chain(in_place)
    }

    /// The functions that it defines, by name, from both of its symbol tables.
    pub(super) fn functions(&self) -> impl Iterator<Item = (&'a str, Sym)> {
        let elf = &self.elf;
        [(&elf.syms, &elf.strtab), (&elf.dynsyms, &elf.dynstrtab)]
            .into_iter()
            .flat_map(|(symbols, names)| {
                let defined = symbols
                    .iter()
                    .filter(|symbol| symbol.is_function() && is_defined(symbol));
                defined.filter_map(|symbol| Some((names.get_at(symbol.st_name)?, symbol)))
            })
    }
}

impl Part<'_> {
    /// Its aligned qwords, as bytes, and the address of the first.
    pub(crate) fn aligned(&self) -> (u64, &[[u8; 8]]) {
        let skipped = self.address.wrapping_neg() % 8;
        let qwords = self
            .bytes
            .get(skipped as usize..)
            .unwrap_or_default()
            .as_chunks()
            .0;
        (self.address.wrapping_add(skipped), qwords)
    }

    fn qwords(&self) -> impl Iterator<Item = (u64, u64)> {
        let (start, qwords) = self.aligned();
        (0u64..).zip(qwords).map(move |(number, &qword)| {
            (start.wrapping_add(8 * number), u64::from_le_bytes(qword))
        })
    }
}

fn parts<'a>(elf: &Elf, bytes: &'a [u8]) -> Result<Vec<Part<'a>>, ElfError> {
    let part = |[address, offset, size]: [u64; 3], is_code, is_writable| {
        let held = bytes
            .get(offset as usize..)
            .and_then(|rest| rest.get(..size as usize));
        let past_the_end = || {
            ElfError::Malformed(format!(
                "it is cut short or damaged: what it loads at {address:#x} reaches past its end"
            ))
        };
        Ok::<_, ElfError>(Part {
            address,
            bytes: held.ok_or_else(past_the_end)?,
            is_code,
            is_writable,
        })
    };
    let (mut segments, mut sections) = (Vec::new(), Vec::new());
    for own in elf.program_headers.iter().filter(|p| p.p_type == PT_LOAD) {
        let place = [own.p_vaddr, own.p_offset, own.p_filesz];
        segments.push(part(place, own.is_executable(), own.is_write())?);
    }
    for own in &elf.section_headers {
        if own.is_alloc() && own.sh_type == SHT_PROGBITS {
            let place = [own.sh_addr, own.sh_offset, own.sh_size];
            sections.push(part(place, own.is_executable(), own.is_writable())?);
        }
    }
    let parts = if sections.is_empty() {
        segments
    } else {
        sections
    };
    if parts.iter().map(|part| part.bytes.len()).sum::<usize>() > 2 * bytes.len() {
        return Err(ElfError::Malformed(
            "its sections or segments overlap".into(),
        ));
    }
    Ok(parts)
}
