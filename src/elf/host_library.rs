//! Host libraries: x86-64 shared objects with blobs lying uncompressed inside them.

use super::{Elf, ElfError, Identity, MAGIC, Section, Segment, XTENSA};
use crate::files::MIB;
use goblin::elf::header::{ELFCLASS32, ELFCLASS64, EM_X86_64};
use sha2::Digest;

pub const MAX_SIZE: u64 = 256 * MIB;
const MAX_BLOBS: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub struct Embedded<'a> {
    pub offset: usize,
    pub bytes: &'a [u8],
}

impl Embedded<'_> {
    /// In lower-case hex.
    pub fn sha256(&self) -> String {
        sha2::Sha256::digest(self.bytes)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }
}

pub fn is_host_library(bytes: &[u8]) -> bool {
    Identity::of(bytes)
        .is_ok_and(|identity| identity.class == ELFCLASS64 && identity.machine == EM_X86_64)
}

/// The length that an Xtensa ELF header at the start of `bytes` claims for its file.
fn claimed_length(bytes: &[u8]) -> Option<usize> {
    Identity::of(bytes)
        .ok()
        .filter(|identity| identity.class == ELFCLASS32 && identity.machine == XTENSA)?;
    let header = goblin::elf::Elf::parse_header(bytes).ok()?;
    let length = header.e_shoff + u64::from(header.e_shentsize) * u64::from(header.e_shnum);
    (header.e_phnum > 0 && header.e_shnum > 0).then_some(length as usize)
}

/// A stray header can claim a length that fits, but then no real tables lie where it says they do.
fn is_whole_file(bytes: &[u8]) -> bool {
    Elf::parse(bytes).is_ok_and(|elf| {
        let starts_with_null = elf
            .sections
            .first()
            .is_some_and(|first| first.is_empty() && first.address.0 == 0);
        starts_with_null
            && elf.sections.iter().any(Section::is_loaded)
            && elf.segments.iter().any(Segment::is_load)
    })
}

/// The blobs in file order. The magic alone proves nothing: the loader's own code holds it too.
pub fn blobs(library: &[u8]) -> Result<Vec<Embedded<'_>>, ElfError> {
    let mut found: Vec<Embedded> = Vec::new();
    let candidates = memchr::memmem::find_iter(library, MAGIC).filter_map(|offset| {
        let rest = &library[offset..];
        Some(Embedded {
            offset,
            bytes: rest.get(..claimed_length(rest)?)?,
        })
    });
    for (count, candidate) in candidates.enumerate() {
        if count == MAX_BLOBS {
            return Err(ElfError::TooMany {
                what: "or more Xtensa ELF headers",
                count: count + 1,
                limit: MAX_BLOBS,
            });
        }
        let is_inside_last = found
            .last()
            .is_some_and(|last| candidate.offset < last.offset + last.bytes.len());
        if !is_inside_last && is_whole_file(candidate.bytes) {
            found.push(candidate);
        }
    }
    Ok(found)
}
