//! Copies the scratch buffers into the image, and puts the header in front.

use crate::address::{Addr, Region};
use crate::engine::recorder::Recorder;
use crate::model::event::*;
use crate::model::{Bank, Cell, Contents};
use crate::target::{Rules, Side};

pub struct ImageWriter {
    header: Header,
    /// The sides, of code and data, that are still to be finished.
    sides: &'static [Side],
    /// How many bytes of the first of `sides` have been copied.
    copied: u32,
}

impl ImageWriter {
    pub fn new(descriptor: &Descriptor, rules: Rules, at: Addr) -> Result<Self, Rejection> {
        let header = Header::of(descriptor, rules, at);
        if rules == Rules::Neuron && header.image_size() > Rejection::MAX_LIBRARY {
            return Err(Rejection::LibraryTooLarge {
                size: header.image_size(),
            });
        }
        Ok(Self {
            header,
            sides: &Side::BOTH,
            copied: 0,
        })
    }

    /// Copies some more, and says whether the image is whole. A long copy takes several calls, so
    /// that its chunks need not all be held at once.
    pub fn go_on(&mut self, recorder: &mut Recorder, descriptor: &Descriptor) -> bool {
        while let [side, rest @ ..] = self.sides {
            let placement = descriptor.placement(*side);
            let part = self.header.part(*side);
            let left = Region::new(placement.window.base + self.copied, part.size - self.copied);
            self.copied += recorder.transfer_piece(
                Route::Image,
                (*side).into(),
                Bank::Scratch(*side).span(left),
                Bank::Image.at(part.base + self.copied),
            );
            if self.copied < part.size {
                return false;
            }
            self.finish_part(recorder, placement);
            self.sides = rest;
            self.copied = 0;
        }
        recorder.emit(Event::Header(Box::new(self.header)));
        true
    }

    fn finish_part(&self, recorder: &mut Recorder, placement: &Placement) {
        let part = self.header.part(placement.side);
        let lost = (placement.lead() + placement.size)
            .saturating_sub(part.size)
            .min(placement.size);
        if lost > 0 {
            recorder.emit(Event::Finding(Box::new(Finding::SegmentCut {
                side: placement.side,
                lead: placement.lead(),
                lost,
            })));
        }
        let gap = Addr(part.end() as u32)..self.header.part(Side::Data).base;
        if !gap.is_empty() {
            recorder.emit(Event::Transfer(Box::new(Transfer {
                route: Route::Image,
                part: ImagePart::Padding,
                from: None,
                to: Bank::Image.at(gap.start),
                contents: vec![Contents::Fill(Cell::ZEROED, gap.end - gap.start)],
            })));
        }
    }
}
