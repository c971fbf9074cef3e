//! The loader: poison, validate, read the dynamic table, copy, relocate, emit.

mod checks;
mod relocate;

use crate::address::{Addr, Region};
use crate::elf::{Blob, ByteOrder, Elf, ElfError, FileKind, HeaderRole, Split};
use crate::engine::Recorder;
use crate::isa::flix::Encoding;
use crate::model::event::*;
use crate::model::{Bank, Cell, Contents};
use crate::target::{Rules, Side, Target};
use relocate::Relocator;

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
        FileKind::OneSegmentLibrary => OrderHint::OneSegment,
        FileKind::Overlay => OrderHint::Overlay,
        _ if elf.dynamic_segment().is_none() => OrderHint::Firmware,
        _ if is_third_load => OrderHint::ScratchFlags,
        _ => OrderHint::None,
    };
    Ok(Err(Rejection::HeaderOrder(mismatch, hint)))
}

/// How many relocations the loader applies in one turn.
const TURN_RELOCATIONS: usize = 1000;

/// The loader, between two of its turns.
pub struct Loader<'a> {
    relocator: Relocator<'a>,
    rules: Rules,
}

impl<'a> Loader<'a> {
    /// Does all that comes before the relocations. `None` if a status ended the prelink.
    pub fn start(
        recorder: &mut Recorder,
        blob: &'a Admission,
        target: &Target,
        encoding: Encoding,
    ) -> Option<Self> {
        for side in Side::BOTH {
            recorder.emit(Event::Poison {
                side,
                window: target.window(side),
            });
        }
        let admitted = blob.as_ref().map_err(Rejection::clone);
        let relocator = admitted.and_then(|blob| place(recorder, blob, target, encoding));
        Some(Self {
            relocator: or_status(recorder, relocator)?,
            rules: target.rules,
        })
    }

    /// `None` once the prelink has ended, with a header or a status.
    pub fn go_on(mut self, recorder: &mut Recorder) -> Option<Self> {
        let has_more = self.relocator.apply_next(recorder, TURN_RELOCATIONS);
        if or_status(recorder, has_more)? {
            return Some(self);
        }
        let emitted = emit_image(recorder, &self.relocator.descriptor, self.rules);
        or_status(recorder, emitted).and(None)
    }
}

fn or_status<T>(recorder: &mut Recorder, outcome: Result<T, Rejection>) -> Option<T> {
    outcome
        .map_err(|rejection| recorder.emit(Event::Status(Box::new(rejection))))
        .ok()
}

fn place<'a>(
    recorder: &mut Recorder,
    blob: &'a Blob,
    target: &Target,
    encoding: Encoding,
) -> Result<Relocator<'a>, Rejection> {
    let order = blob.elf.order;
    recorder.emit(Event::Validate(Box::new(Validation {
        order,
        rules: target.rules,
        split: blob.split,
        encoding,
    })));
    if order == ByteOrder::Big {
        recorder.emit(Event::Finding(Box::new(Finding::BigEndian)));
    }
    let descriptor = Descriptor::of(blob, target);
    recorder.emit(Event::Place(descriptor.code));
    recorder.emit(Event::Place(descriptor.data));
    recorder.emit(Event::Descriptor(Box::new(descriptor.clone())));
    copy(recorder, blob, &descriptor.code)?;
    copy(recorder, blob, &descriptor.data)?;
    Ok(Relocator::new(blob, descriptor, target.rules, encoding))
}

fn copy(recorder: &mut Recorder, blob: &Blob, placement: &Placement) -> Result<(), Rejection> {
    let Placement {
        side, window, size, ..
    } = *placement;
    let segment = blob.split.segment(side);
    let lead = placement.lead();
    let to = placement.destination();
    if u64::from(lead) + u64::from(size) > window.size.into() {
        return Err(Rejection::SegmentTooLarge {
            side,
            lead,
            size,
            window: window.size,
        });
    }
    let mut write =
        |to, payload| recorder.emit(Event::Segment(Box::new(SegmentWrite { side, to, payload })));
    write(
        to,
        Payload::File {
            offset: segment.offset,
            bytes: blob.elf.contents(segment).to_vec(),
        },
    );
    if size > segment.file_size {
        write(
            to + segment.file_size,
            Payload::Zeros(size - segment.file_size),
        );
    }
    Ok(())
}

fn emit_image(
    recorder: &mut Recorder,
    descriptor: &Descriptor,
    rules: Rules,
) -> Result<(), Rejection> {
    let length = |placement: &Placement| {
        (placement.size
            + if rules == Rules::Stock {
                placement.lead()
            } else {
                0
            })
        .next_multiple_of(4)
    };
    let header = Header {
        code_length: length(&descriptor.code),
        data_length: length(&descriptor.data),
        init: descriptor.tag(Side::Code, descriptor.dynamic.init),
        fini: descriptor.tag(Side::Code, descriptor.dynamic.fini),
        start: descriptor.start(),
    };
    if rules == Rules::Neuron && header.image_size() > Rejection::MAX_LIBRARY {
        return Err(Rejection::LibraryTooLarge {
            size: header.image_size(),
        });
    }
    for side in Side::BOTH {
        let placement = descriptor.placement(side);
        let part = header.part(side);
        let from = Bank::Scratch(side).span(Region::new(placement.window.base, part.size));
        recorder.transfer(Route::Image, side.into(), from, Bank::Image.at(part.base));
        let lost = (placement.lead() + placement.size)
            .saturating_sub(part.size)
            .min(placement.size);
        if lost > 0 {
            recorder.emit(Event::Finding(Box::new(Finding::SegmentCut {
                side,
                lead: placement.lead(),
                lost,
            })));
        }
        let gap = Addr(part.end() as u32)..header.part(Side::Data).base;
        if !gap.is_empty() {
            let to = Bank::Image.at(gap.start);
            let contents = vec![Contents::Fill(Cell::ZEROED, gap.end - gap.start)];
            recorder.emit(Event::Transfer(Box::new(Transfer {
                route: Route::Image,
                part: ImagePart::Padding,
                from: None,
                to,
                contents,
            })));
        }
    }
    recorder.emit(Event::Header(Box::new(header)));
    Ok(())
}
