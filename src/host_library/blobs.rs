//! Finds the Xtensa ELF files that lie in a host library.

use crate::formats::elf::{Elf, ElfError, ElfSection, Identity, MAGIC, Segment, XTENSA};
use goblin::elf::header::ELFCLASS32;
use std::ops::Range;

const MAX_BLOBS: usize = 1024;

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
            && elf.sections.iter().any(ElfSection::is_loaded)
            && elf.segments.iter().any(Segment::is_load)
    })
}

/// The blobs in file order. The magic alone proves nothing: the loader's own code holds it too.
pub fn find(library: &[u8]) -> Result<Vec<Range<usize>>, ElfError> {
    let mut found: Vec<Range<usize>> = Vec::new();
    let candidates = memchr::memmem::find_iter(library, MAGIC)
        .filter_map(|offset| Some(offset..offset + claimed_length(&library[offset..])?))
        .filter(|range| range.end <= library.len());
    for (count, candidate) in candidates.enumerate() {
        if count == MAX_BLOBS {
            return Err(ElfError::TooMany {
                what: "or more Xtensa ELF headers",
                count: count + 1,
                limit: MAX_BLOBS,
            });
        }
        let is_inside_last = found.last().is_some_and(|last| candidate.start < last.end);
        if !is_inside_last && is_whole_file(&library[candidate.clone()]) {
            found.push(candidate);
        }
    }
    Ok(found)
}
