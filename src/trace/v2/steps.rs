//! Packs a chunk's events into columns.
//!
//! Nearly all events are instructions, and a general serialiser spends some twenty bytes on each.
//! But an instruction mostly does what it did the last time it ran: same code, same successor,
//! operands that are the same or one stride on. So both ends keep that history for each address,
//! and a step is one control byte that says which guesses held. The history starts empty in each
//! chunk. Other events are rare, and are CBOR.

use super::shape::{bytes_of, shape_of};
use super::{ChunkHead, Event};
use crate::address::{Addr, CoreId};
use crate::isa::Code;
use crate::isa::flix::{self, Encoding};
use crate::model::event::{self, Body, Effects, FlatEffect, MOST_EFFECTS, Shape, Step};
use crate::model::{CHUNK_EVENTS, Chunk, Window};
use crate::trace::prediction::{Recent, Track, put_distance, take, take_distance};
use crate::trace::wire::{Wire, Written};
use arrayvec::ArrayVec;
use std::io;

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

#[derive(Default)]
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
}

impl EffectHistory {
    /// Gives the operands' modes.
    #[inline(always)]
    fn put(&mut self, recent: &mut Recent, operands: &mut [Vec<u8>; 2], effect: &FlatEffect) -> u8 {
        let first = self.tracks[0].put(recent, &mut operands[0], effect.value);
        let second = self.tracks[1].put(recent, &mut operands[1], effect.second);
        first | second << 2
    }

    #[inline(always)]
    fn take(
        &mut self,
        recent: &mut Recent,
        operands: &mut [&[u8]; 2],
        modes: u8,
    ) -> Option<FlatEffect> {
        Some(FlatEffect {
            shape: self.shape,
            value: self.tracks[0].take(recent, &mut operands[0], modes & 3)?,
            second: self.tracks[1].take(recent, &mut operands[1], modes >> 2 & 3)?,
        })
    }
}

impl Slot {
    /// Whether it is a scalar instruction with this word and at most this one effect.
    #[inline(always)]
    fn is_short(&self, word: u32, shape: Shape) -> bool {
        matches!(self.code, Code::Scalar(known) if known == word)
            && self.count <= 1
            && self.first.shape == shape
    }

    fn set_shapes(&mut self, shapes: impl ExactSizeIterator<Item = Shape>) {
        self.count = shapes.len() as u8;
        self.first.shape = Shape::default();
        for (position, shape) in shapes.enumerate() {
            self.effect(position).shape = shape;
        }
    }

    fn has_shapes_of(&mut self, effects: &[FlatEffect]) -> bool {
        let count = usize::from(self.count);
        let is_same =
            |(position, effect): (usize, &FlatEffect)| self.effect(position).shape == effect.shape;
        effects.len() == count && effects.iter().enumerate().all(is_same)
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

fn put_code(details: &mut Vec<u8>, code: Code) {
    let length = code.length() as u8;
    let (flag, bytes) = match code {
        Code::Scalar(word) => (0, u128::from(word).to_le_bytes()),
        Code::Bundle { encoding, bytes } => (
            if encoding == Encoding::A {
                ENCODING_A
            } else {
                0
            },
            bytes,
        ),
    };
    details.push(length | flag);
    details.extend(&bytes[..length.into()]);
}

fn take_code(details: &mut &[u8]) -> Option<Code> {
    let [head] = take(details)?;
    let length = usize::from(head & !ENCODING_A);
    let bits = flix::bits_of(details.split_off(..length)?);
    let encoding = if head & ENCODING_A == 0 {
        Encoding::B
    } else {
        Encoding::A
    };
    let code = if length <= 3 {
        Code::Scalar(bits as u32)
    } else {
        Code::Bundle {
            encoding,
            bytes: bits.to_le_bytes(),
        }
    };
    (code.length() as usize == length).then_some(code)
}

/// No two instructions start within two bytes of each other.
#[inline]
fn slot_of(pc: Addr) -> usize {
    (pc.0 >> 1) as usize % HISTORY_SLOTS
}

#[inline]
fn flag(is_set: bool, flag: u8) -> u8 {
    if is_set { flag } else { 0 }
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
        };
        Self {
            slots: Box::new(std::array::from_fn(blank)),
            recent: [0; 256],
            context: [0; 2],
            next: Addr(0),
        }
    }

    #[inline(always)]
    fn put(&mut self, step: &Step, columns: &mut Columns<Vec<u8>>) {
        let slot = &self.slots[slot_of(step.pc)];
        let is_as_before = matches!(step.body, Body::Short { word, effect } if slot.is_short(word, effect.shape))
            && step.pc == self.next
            && context_of(step) == self.context;
        let has_details = !is_as_before && self.put_details(step, &mut columns.details);

        let slot = &mut self.slots[slot_of(step.pc)];
        let mut first_modes = 0;
        if let Some((first, further)) = step.flat_effects().split_first() {
            first_modes = slot
                .first
                .put(&mut self.recent, &mut columns.operands, first);
            for (position, effect) in (1..).zip(further) {
                let modes =
                    slot.effect(position)
                        .put(&mut self.recent, &mut columns.operands, effect);
                columns.modes.push(modes);
            }
        }
        let successor = if step.next == step.pc + slot.length.into() {
            FALLS_THROUGH
        } else if std::mem::replace(&mut slot.target, step.next) == step.next {
            SAME_TARGET
        } else {
            put_distance(&mut columns.details, step.next - step.pc);
            NEW_TARGET
        };
        self.next = step.next;
        let flags = flag(step.looped, LOOPED) | flag(has_details, HAS_DETAILS);
        columns.controls.push(first_modes | successor << 4 | flags);
    }

    /// Says whether there were any.
    #[inline(never)]
    fn put_details(&mut self, step: &Step, details: &mut Vec<u8>) -> bool {
        let slot = &mut self.slots[slot_of(step.pc)];
        let code = step.code();
        let effects = step.flat_effects();
        let changes = flag(context_of(step) != self.context, NEW_CONTEXT)
            | flag(step.pc != self.next, NEW_PC)
            | flag(code != slot.code, NEW_CODE)
            | flag(!slot.has_shapes_of(effects), NEW_SHAPES);
        details.extend((changes != 0).then_some(changes));
        if changes & NEW_CONTEXT != 0 {
            self.context = context_of(step);
            details.extend(self.context);
        }
        if changes & NEW_PC != 0 {
            put_distance(details, step.pc - self.next);
        }
        if changes & NEW_CODE != 0 {
            slot.code = code;
            slot.length = code.length() as u8;
            put_code(details, code);
        }
        if changes & NEW_SHAPES != 0 {
            slot.set_shapes(effects.iter().map(|effect| effect.shape));
            details.push(slot.count);
            details.extend(effects.iter().flat_map(|effect| bytes_of(effect.shape)));
        }
        changes != 0
    }

    /// The inverse of [`History::put_details`].
    #[inline(never)]
    fn take_details(&mut self, changes: u8, details: &mut &[u8]) -> Option<()> {
        if changes & NEW_CONTEXT != 0 {
            self.context = take(details)?;
        }
        if changes & NEW_PC != 0 {
            self.next = self.next + take_distance(details)?;
        }
        let slot = &mut self.slots[slot_of(self.next)];
        if changes & NEW_CODE != 0 {
            slot.code = take_code(details)?;
            slot.length = slot.code.length() as u8;
        }
        if changes & NEW_SHAPES != 0 {
            let [count] = take(details).filter(|&[count]| usize::from(count) <= MOST_EFFECTS)?;
            let shapes = (0..count).map(|_| shape_of(take(details)?));
            slot.set_shapes(
                shapes
                    .collect::<Option<ArrayVec<_, MOST_EFFECTS>>>()?
                    .into_iter(),
            );
        }
        Some(())
    }

    #[inline(always)]
    fn take(&mut self, control: u8, columns: &mut Columns<&[u8]>) -> Option<Step> {
        let pc = self.next;
        let slot = &mut self.slots[slot_of(pc)];
        self.next = match control >> 4 & 3 {
            FALLS_THROUGH => pc + slot.length.into(),
            SAME_TARGET => slot.target,
            _ => {
                slot.target = pc + take_distance(&mut columns.details)?;
                slot.target
            }
        };
        let body = match slot.code {
            Code::Scalar(word) if slot.count == 0 => Body::Short {
                word,
                effect: FlatEffect::default(),
            },
            Code::Scalar(word) if slot.count == 1 => {
                let effect = slot
                    .first
                    .take(&mut self.recent, &mut columns.operands, control)?;
                Body::Short { word, effect }
            }
            _ => take_long_body(slot, &mut self.recent, control, columns)?,
        };
        let [core, window] = self.context;
        Some(Step {
            core: CoreId::try_from(core).ok()?,
            window: Window::numbered(window),
            pc,
            next: self.next,
            looped: control & LOOPED != 0,
            body,
        })
    }
}

#[inline]
fn context_of(step: &Step) -> [u8; 2] {
    [step.core.into(), step.window.number()]
}

#[inline(never)]
fn take_long_body(
    slot: &mut Slot,
    recent: &mut Recent,
    control: u8,
    columns: &mut Columns<&[u8]>,
) -> Option<Body> {
    let mut effects = Effects::default();
    for position in 0..slot.count.into() {
        let [modes] = if position == 0 {
            [control]
        } else {
            take(&mut columns.modes)?
        };
        effects.push(
            slot.effect(position)
                .take(recent, &mut columns.operands, modes)?,
        );
    }
    Some(Body::new(slot.code, &effects))
}

pub fn encode_chunk(chunk: &Chunk) -> io::Result<Vec<u8>> {
    let mut columns = Columns::<Vec<u8>>::default();
    let mut history = History::new();
    for event in &chunk.events {
        if let event::Event::Step(step) = event {
            history.put(step, &mut columns);
        } else {
            columns.controls.push(HAS_DETAILS);
            columns.details.push(NOT_A_STEP);
            minicbor::encode(Event::from_model(event), &mut columns.others)
                .map_err(io::Error::other)?;
        }
    }
    let head = ChunkHead {
        keyframe: Written::from_model(&chunk.keyframe),
        progress: Written::from_model(&chunk.progress),
    };
    let Columns {
        controls,
        details,
        operands: [first, second],
        modes,
        others,
    } = columns;
    let parts = [
        minicbor::to_vec(head).map_err(io::Error::other)?,
        controls,
        details,
        first,
        second,
        modes,
        others,
    ];
    let mut raw: Vec<u8> = parts
        .iter()
        .flat_map(|part| (part.len() as u32).to_le_bytes())
        .collect();
    parts.iter().for_each(|part| raw.extend_from_slice(part));
    Ok(raw)
}

/// `None` for bytes that [`encode_chunk`] cannot have made.
pub fn decode_chunk(mut raw: &[u8]) -> Option<Chunk> {
    let lengths: [Option<[u8; 4]>; 7] = std::array::from_fn(|_| take(&mut raw));
    let [head, controls, details, first, second, modes, others] =
        lengths.map(|length| raw.split_off(..u32::from_le_bytes(length?) as usize));
    let controls = controls.filter(|controls| controls.len() <= CHUNK_EVENTS)?;
    let mut columns = Columns {
        controls,
        details: details?,
        operands: [first?, second?],
        modes: modes?,
        others: others?,
    };
    let mut history = History::new();
    let mut others = minicbor::Decoder::new(columns.others);
    let mut events = Vec::with_capacity(controls.len());
    for &control in controls {
        if control & HAS_DETAILS != 0 {
            let [changes] = take(&mut columns.details)?;
            if changes & NOT_A_STEP != 0 {
                events.push(others.decode::<Event>().ok()?.into_model()?);
                continue;
            }
            history.take_details(changes, &mut columns.details)?;
        }
        events.push(event::Event::Step(history.take(control, &mut columns)?));
    }
    let ChunkHead { keyframe, progress } = minicbor::decode(head?).ok()?;
    Some(Chunk {
        keyframe: keyframe.into_model()?,
        progress: progress.into_model()?,
        events,
    })
}
