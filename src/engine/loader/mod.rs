//! The loader: poison, validate, read the dynamic table, copy, relocate, emit.

mod checks;
mod image;
mod relocate;

use super::Plan;
use super::plan::PlannedLibrary;
use super::recorder::{LARGEST_COPY, Recorder};
use crate::address::Addr;
use crate::formats::elf::{Blob, ByteOrder};
use crate::isa::flix::Encoding;
use crate::model::event::*;
use crate::recipe::Edit;
use crate::target::{Side, Target};
use image::ImageWriter;
use relocate::Relocator;

/// How many relocations the loader applies in one turn.
const TURN_RELOCATIONS: usize = 1000;

/// The loader, between two of its turns.
pub struct Loader<'a> {
    relocator: Relocator<'a>,
    /// The library that the loader is working on, and those that follow.
    libraries: &'a [PlannedLibrary<'a>],
    /// The writer of the library's image, which exists once all its relocations are done.
    image: Option<ImageWriter>,
}

pub enum Prelink<'a> {
    GoesOn(Box<Loader<'a>>),
    Done,
    Refused,
}

impl<'a> Loader<'a> {
    /// Does all that comes before the first relocation.
    pub fn start(recorder: &mut Recorder, plan: &'a Plan) -> Prelink<'a> {
        for side in Side::BOTH {
            recorder.emit(Event::Poison {
                side,
                window: plan.recipe.target.window(side),
            });
        }
        plan.findings
            .iter()
            .for_each(|finding| recorder.emit(Event::Finding(Box::new(finding.clone()))));
        if plan
            .findings
            .iter()
            .any(|finding| finding.severity() == Severity::Error)
        {
            return Prelink::Refused;
        }
        Self::at_first_of(recorder, &plan.libraries)
    }

    fn at_first_of(recorder: &mut Recorder, libraries: &'a [PlannedLibrary]) -> Prelink<'a> {
        let Some(library) = libraries.first() else {
            return Prelink::Done;
        };
        let admitted = library.admission.as_ref().map_err(Rejection::clone);
        let relocator = admitted
            .and_then(|blob| place(recorder, blob, &library.placed.target, library.encoding));
        or_status(recorder, relocator).map_or(Prelink::Refused, |relocator| {
            Prelink::GoesOn(Box::new(Self {
                relocator,
                libraries,
                image: None,
            }))
        })
    }

    /// Takes one turn, which is a short one if `is_edit_near`. Edits of RELA entries apply only to
    /// the first library.
    pub fn go_on(
        mut self: Box<Self>,
        recorder: &mut Recorder,
        edits: &[Edit],
        is_edit_near: bool,
    ) -> Prelink<'a> {
        if self.image.is_some() {
            return self.write_image(recorder);
        }
        let edits = if self.libraries[0].placed.image_at == Addr(0) {
            edits
        } else {
            &[]
        };
        let has_more = self.relocator.apply_next(
            recorder,
            if is_edit_near { 1 } else { TURN_RELOCATIONS },
            edits,
        );
        let library = &self.libraries[0].placed;
        match or_status(recorder, has_more) {
            None => Prelink::Refused,
            Some(true) => Prelink::GoesOn(self),
            Some(false) => {
                let image = ImageWriter::new(
                    &self.relocator.descriptor,
                    library.target.rules,
                    library.image_at,
                );
                self.image = or_status(recorder, image);
                self.write_image(recorder)
            }
        }
    }

    fn write_image(mut self: Box<Self>, recorder: &mut Recorder) -> Prelink<'a> {
        let descriptor = &self.relocator.descriptor;
        match self
            .image
            .as_mut()
            .map(|image| image.go_on(recorder, descriptor))
        {
            None => Prelink::Refused,
            Some(false) => Prelink::GoesOn(self),
            Some(true) => Self::at_first_of(recorder, &self.libraries[1..]),
        }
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
    let contents = blob.elf.contents(segment);
    for start in (0..contents.len().max(1)).step_by(LARGEST_COPY) {
        let bytes = contents[start..contents.len().min(start + LARGEST_COPY)].to_vec();
        write(
            to + start as u32,
            Payload::File {
                offset: segment.offset + start as u32,
                bytes,
            },
        );
    }
    if size > segment.file_size {
        write(
            to + segment.file_size,
            Payload::Zeros(size - segment.file_size),
        );
    }
    Ok(())
}
