//! A chunk as the sink has left it, and what is worked out from it when it is packed.

use super::columns::Columns;
use super::keyframe::ChunkHead;
use super::steps::*;
use crate::address::Addr;
use crate::files::AlignedBytes;
use crate::isa::{AddressRegister, Special};
use crate::model::event::{Effect, Event, FlatEffect, Kind, KindSet};
use crate::model::{ChunkEnd, Footprint, Register, Window};
use crate::trace::tables;
use crate::trace::wire::Written;
use std::io;

/// A whole chunk, which any thread can go on to pack.
pub struct RawChunk {
    pub(super) columns: Columns,
    pub end: ChunkEnd,
}

impl RawChunk {
    /// Whether most of it is the values of wide effects, and those are not worth a search for repeats. Scalar floats and
    /// sparse vectors are, since they are mostly zeros.
    pub fn is_bulky(&self) -> bool {
        let data = &self.columns.data.0;
        let sample = data.as_chunks::<8>().0.iter().step_by(251);
        data.len() > 1 << 17
            && 4 * sample.clone().filter(|word| **word == [0; 8]).count() < sample.len()
    }

    /// The values of its wide effects, which are the last part of its events block.
    pub fn take_data(&mut self) -> AlignedBytes {
        std::mem::take(&mut self.columns.data).0
    }

    /// The other parts.
    pub fn parts(&self) -> io::Result<[std::borrow::Cow<'_, [u8]>; 6]> {
        let Columns {
            controls,
            details,
            operands,
            ..
        } = &self.columns;
        let (modes, operands) = code_operands(operands);
        let mut others = Vec::new();
        for event in &self.columns.others {
            minicbor::encode(tables::Event::from_model(event), &mut others)
                .map_err(io::Error::other)?;
        }
        let head = tables::write::<ChunkHead>(&self.end.head)?;
        Ok([
            head.into(),
            details.into(),
            others.into(),
            controls.into(),
            modes.into(),
            operands.into(),
        ])
    }

    /// The kinds that its instructions may have.
    pub fn kinds(&self) -> KindSet {
        let special = self
            .columns
            .shapes
            .iter()
            .filter_map(|shape| shape.kind().event_kind());
        special
            .chain(self.columns.executed.first().map(|_| Kind::Exec))
            .fold(KindSet::default(), KindSet::with)
    }

    /// An address register counts as written in each window that the chunk has had.
    pub fn footprint(&self) -> Footprint {
        let Columns {
            others,
            executed,
            shapes,
            windows,
            has_looped,
            ..
        } = &self.columns;
        let mut addresses = Vec::from_iter(
            executed
                .iter()
                .copied()
                .chain(others.iter().filter_map(Event::pc)),
        );
        // They are mostly in order already, which this sort gains from.
        addresses.sort();
        let executed = addresses
            .iter()
            .map(|pc| u64::from(pc.0)..u64::from(pc.0) + 1)
            .collect();
        let mut footprint = Footprint {
            written: self.end.changes.written.clone(),
            executed,
            ..Footprint::default()
        };
        let mut entered = 0u16;
        for effect in shapes.iter().filter_map(|&shape| {
            FlatEffect {
                shape,
                ..FlatEffect::default()
            }
            .effect()
        }) {
            match effect {
                Effect::Entry { register, .. } => entered |= 1 << register.number(),
                Effect::Mpu { .. } => footprint.mpu_entries = u16::MAX,
                _ => {}
            }
            effect.register_writes(Window::at(0), Addr(0), |register, _| match register {
                Register::Address(physical) => {
                    footprint.named_registers |= 1 << (physical.index() % 16)
                }
                _ => footprint.note_write(register),
            });
        }
        let named = footprint.named_registers;
        for window in (0..16)
            .filter(|number| windows >> number & 1 == 1)
            .map(Window::numbered)
        {
            for (names, window) in [(named, window), (entered, window.rotated(1))] {
                let registers =
                    AddressRegister::all().filter(|register| names >> register.number() & 1 == 1);
                registers.for_each(|register| footprint.note_write(window.register(register)));
            }
        }
        others
            .iter()
            .for_each(|event| event.register_writes(|register, _| footprint.note_write(register)));
        if *has_looped {
            footprint.note_write(Register::Special(Special::Lcount));
        }
        footprint
    }
}
