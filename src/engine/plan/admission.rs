//! Decides whether the loader takes a file at all.

use crate::formats::elf::{Blob, Elf, ElfError, FileKind, HeaderRole, Split};
use crate::model::event::{OrderHint, Rejection};
use crate::target::Rules;

/// A blob that the loader can work on, or the status with which it turns the file away at once.
pub type Admission<'a> = Result<Blob<'a>, Rejection>;

/// Validates a file as the loader would. It fails for a file that is no blob at all, or that the
/// vendor's loader would read past the end of.
pub fn admit(bytes: &[u8], rules: Rules) -> Result<Admission<'_>, ElfError> {
    let elf = match Elf::parse(bytes) {
        Err(ElfError::NotElf32(identity)) => return Ok(Err(Rejection::NotElf32(identity))),
        other => other?,
    };
    elf.require_code()?;
    let mismatch = match Split::of(&elf.segments, rules) {
        Ok(split) => return Ok(Ok(Blob::new(elf, split)?)),
        Err(mismatch) => mismatch,
    };
    let is_third_load = mismatch.expected == HeaderRole::Dynamic
        && mismatch
            .found
            .is_some_and(|found| found.is_load() && found.rights().starts_with("RW"))
        && elf
            .segments
            .iter()
            .take(mismatch.position as usize)
            .filter(|earlier| earlier.is_load())
            .count()
            == 2;
    let hint = match elf.kind() {
        FileKind::Object => OrderHint::Unlinked,
        _ if elf.segments.is_empty() => OrderHint::NoHeaders,
        _ if Split::of(&elf.segments, Rules::Stock).is_ok() => OrderHint::NullHeaders,
        _ if rules != Rules::Kernel && Split::of(&elf.segments, Rules::Kernel).is_ok() => {
            OrderHint::KernelLibrary
        }
        FileKind::OneSegmentLibrary => OrderHint::OneSegment,
        FileKind::Overlay => OrderHint::Overlay,
        _ if elf.dynamic_segment().is_none() => OrderHint::Firmware,
        _ if is_third_load => OrderHint::ScratchFlags,
        _ => OrderHint::None,
    };
    Ok(Err(Rejection::HeaderOrder(mismatch, hint)))
}
