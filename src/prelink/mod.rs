//! The loader: poison, validate, read the dynamic table, copy, relocate, emit.

mod relocate;
mod scrutiny;

use crate::address::{Addr, Region};
use crate::elf::{Blob, ByteOrder, Elf, ElfError, FileKind, HeaderRole, Split};
use crate::isa::flix::Encoding;
use crate::target::{Rules, Side, Target};
use crate::timeline::event::*;
use crate::timeline::{Bank, Cell, Halt, Recorder};

/// A blob that the loader can work on, or the status with which it turns the file away at once.
pub type Admission<'a> = Result<Blob<'a>, Rejection>;

/// Fails for a file that is no blob at all, or that the vendor's loader would read past the end of.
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
        && mismatch.found.is_some_and(|found| found.is_load() && found.rights().starts_with("RW"))
        && elf.segments.iter().take(mismatch.position as usize).filter(|earlier| earlier.is_load()).count() == 2;
    let hint = match elf.kind() {
        FileKind::Object => OrderHint::Unlinked,
        _ if elf.segments.is_empty() => OrderHint::NoHeaders,
        _ if Split::of(&elf.segments, Rules::Stock).is_ok() => OrderHint::NullHeaders,
        FileKind::OneSegmentLibrary => OrderHint::OneSegment,
        FileKind::Overlay => OrderHint::Overlay,
        _ if elf.dynamic_segment().is_none() => OrderHint::Firmware,
        _ if is_third_load => OrderHint::ScratchFlags,
        _ => OrderHint::None,
    };
    Ok(Err(Rejection::HeaderOrder(mismatch, hint)))
}

pub fn describe(blob: &Blob, target: &Target) -> Descriptor {
    let alignment = blob.alignment();
    let [code, data] = Side::BOTH.map(|side| {
        let segment = blob.split.segment(side);
        Placement {
            side,
            window: target.window(side),
            linked_at: segment.physical_address,
            size: segment.memory_size,
            alignment,
        }
    });
    let has_scratch = blob.split.scratch.is_some();
    Descriptor {
        code,
        data,
        entry: blob.elf.entry,
        dynamic: blob.dynamic,
        rela_offset: blob.rela_table.file_offset,
        has_scratch,
    }
}

/// Why the loader went no further.
enum Abort {
    Status(Rejection),
    Halt(Halt),
}

impl From<Halt> for Abort {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl From<Rejection> for Abort {
    fn from(rejection: Rejection) -> Self {
        Self::Status(rejection)
    }
}

/// Records the prelink. Gives the image's header unless a status ended it.
pub(crate) fn record(
    recorder: &mut Recorder,
    blob: &Admission,
    target: &Target,
    encoding: Encoding,
) -> Result<Option<Header>, Halt> {
    for side in Side::BOTH {
        recorder.emit(Event::Poison { side, window: target.window(side) })?;
    }
    let admitted = blob.as_ref().map_err(|rejection| Abort::Status(rejection.clone()));
    match admitted.and_then(|blob| load(recorder, blob, target, encoding)) {
        Ok(header) => Ok(Some(header)),
        Err(Abort::Status(rejection)) => recorder.emit(Event::Status(Box::new(rejection))).map(|()| None),
        Err(Abort::Halt(halt)) => Err(halt),
    }
}

fn load(recorder: &mut Recorder, blob: &Blob, target: &Target, encoding: Encoding) -> Result<Header, Abort> {
    let order = blob.elf.order;
    recorder.emit(Event::Validate(Box::new(Validation { order, rules: target.rules, split: blob.split, encoding })))?;
    if order == ByteOrder::Big {
        recorder.emit(Event::Finding(Box::new(Finding::BigEndian)))?;
    }
    let descriptor = describe(blob, target);
    recorder.emit(Event::Place(descriptor.code))?;
    recorder.emit(Event::Place(descriptor.data))?;
    recorder.emit(Event::Descriptor(Box::new(descriptor.clone())))?;
    copy(recorder, blob, &descriptor.code)?;
    copy(recorder, blob, &descriptor.data)?;
    relocate::all(recorder, blob, &descriptor, target.rules, encoding)?;
    emit_image(recorder, &descriptor, target.rules)
}

fn copy(recorder: &mut Recorder, blob: &Blob, placement: &Placement) -> Result<(), Abort> {
    let Placement { side, window, size, .. } = *placement;
    let (segment, lead, to) = (blob.split.segment(side), placement.lead(), placement.destination());
    if u64::from(lead) + u64::from(size) > window.size.into() {
        return Err(Rejection::SegmentTooLarge { side, lead, size, window: window.size }.into());
    }
    let mut write = |to, payload| recorder.emit(Event::Segment(Box::new(SegmentWrite { side, to, payload })));
    write(to, Payload::File { offset: segment.offset, bytes: blob.elf.contents(segment).to_vec() })?;
    if size > segment.file_size {
        write(to + segment.file_size, Payload::Zeros(size - segment.file_size))?;
    }
    Ok(())
}

fn emit_image(recorder: &mut Recorder, descriptor: &Descriptor, rules: Rules) -> Result<Header, Abort> {
    let length = |placement: &Placement| {
        (placement.size + if rules == Rules::Stock { placement.lead() } else { 0 }).next_multiple_of(4)
    };
    let header = Header {
        code_length: length(&descriptor.code),
        data_length: length(&descriptor.data),
        init: descriptor.tag(Side::Code, descriptor.dynamic.init),
        fini: descriptor.tag(Side::Code, descriptor.dynamic.fini),
        start: descriptor.start(),
    };
    if rules == Rules::Neuron && header.image_size() > Rejection::MAX_LIBRARY {
        return Err(Rejection::LibraryTooLarge { size: header.image_size() }.into());
    }
    for side in Side::BOTH {
        let (placement, part) = (descriptor.placement(side), header.part(side));
        let from = Bank::Scratch(side).span(Region::new(placement.window.base, part.size));
        recorder.transfer(Route::Image, side.into(), from, Bank::Image.at(part.base))?;
        let lost = (placement.lead() + placement.size).saturating_sub(part.size).min(placement.size);
        if lost > 0 {
            recorder.emit(Event::Finding(Box::new(Finding::SegmentCut { side, lead: placement.lead(), lost })))?;
        }
        let gap = Addr(part.end() as u32)..header.part(Side::Data).base;
        if !gap.is_empty() {
            let (to, cells) = (Bank::Image.at(gap.start), vec![Cell::ZEROED; (gap.end - gap.start) as usize]);
            recorder.emit(Event::Transfer(Box::new(Transfer {
                route: Route::Image,
                part: ImagePart::Padding,
                from: None,
                to,
                cells,
            })))?;
        }
    }
    recorder.emit(Event::Header(Box::new(header)))?;
    Ok(header)
}
