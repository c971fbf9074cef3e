//! Packs a chunk's events into columns.
//!
//! Nearly all events are instructions, and a general serialiser spends some twenty bytes on each.
//! But an instruction mostly does what it did the last time it ran: same code, same successor,
//! operands that are the same or one stride on. So both ends keep that history for each address,
//! and a step is one control byte that says which guesses held. The history starts empty in each
//! chunk. Other events are rare, and are CBOR.

mod pack;
mod unpack;

pub use pack::encode_chunk;
pub use unpack::{decode_chunk, scan_chunk};

use super::{ChunkHead, Event};
use crate::address::Addr;
use crate::isa::Code;
use crate::isa::flix::Encoding;
use crate::model::event::{self, Body, FlatEffect, Shape, Step};
use crate::trace::prediction::{Recent, Track};
use pack::Outline;

const HISTORY_SLOTS: usize = 4096;

// The control byte: two bits for each operand of the first effect, two for the successor, and two
// flags.
const FALLS_THROUGH: u8 = 0;
const SAME_TARGET: u8 = 1;
const NEW_TARGET: u8 = 2;
const LOOPED: u8 = 0x40;
const HAS_DETAILS: u8 = 0x80;

// The details byte.
const NOT_A_STEP: u8 = 1;
const NEW_CONTEXT: u8 = 2;
const NEW_PC: u8 = 4;
const NEW_CODE: u8 = 8;
const NEW_SHAPES: u8 = 16;

/// In the byte that gives a bundle's length.
const ENCODING_A: u8 = 0x80;

#[derive(Clone, Copy, Default)]
struct Columns<T> {
    controls: T,
    details: T,
    operands: [T; 2],
    /// One byte for each effect of a step after its first.
    modes: T,
    others: T,
}

#[derive(Clone, Copy, Default)]
struct EffectHistory {
    shape: Shape,
    tracks: [Track; 2],
}

/// What the instruction at one address did last time.
#[derive(Clone)]
struct Slot {
    code: Code,
    length: u8,
    target: Addr,
    count: u8,
    first: EffectHistory,
    /// Few instructions have more than one effect, so room for the rest is made when one does.
    further: Vec<EffectHistory>,
    /// While packing: the last step here, if a repeat of it is of no interest.
    repeatable: Outline,
}

impl Slot {
    fn set_shapes(&mut self, shapes: impl ExactSizeIterator<Item = Shape>) {
        self.count = shapes.len() as u8;
        self.first.shape = Shape::default();
        for (position, shape) in shapes.enumerate() {
            self.effect(position).shape = shape;
        }
    }

    #[inline]
    fn effect(&mut self, position: usize) -> &mut EffectHistory {
        match position.checked_sub(1) {
            None => &mut self.first,
            Some(further) => {
                if further >= self.further.len() {
                    self.further.resize(further + 1, EffectHistory::default());
                }
                &mut self.further[further]
            }
        }
    }
}

/// What both ends know.
struct History {
    slots: Box<[Slot; HISTORY_SLOTS]>,
    recent: Recent,
    /// The core and window of the last step.
    context: [u8; 2],
    next: Addr,
}

/// No two instructions start within two bytes of each other.
#[inline]
fn slot_of(pc: Addr) -> usize {
    (pc.0 >> 1) as usize % HISTORY_SLOTS
}

impl History {
    fn new() -> Self {
        let blank = |_| Slot {
            code: Code::Scalar(0),
            length: 3,
            target: Addr(0),
            count: 0,
            first: EffectHistory::default(),
            further: Vec::new(),
            repeatable: Outline::NONE,
        };
        Self {
            slots: Box::new(std::array::from_fn(blank)),
            recent: [0; 256],
            context: [0; 2],
            next: Addr(0),
        }
    }
}
