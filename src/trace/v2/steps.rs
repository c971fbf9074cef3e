//! Packs a chunk's events into columns.
//!
//! Nearly all events are instructions, and a general serialiser spends some twenty bytes on each.
//! But an instruction mostly does what it did the last time it ran: same code, same successor,
//! operands that are the same or one stride on. So both ends keep that history for each address,
//! and a step is one control byte that says which guesses held. The history starts empty in each
//! chunk. Other events are rare, and are CBOR.

use super::shape::{Shape, flatten, unflatten};
use super::{ChunkHead, Event};
use crate::address::{Addr, CoreId};
use crate::isa::Code;
use crate::isa::flix::{self, Encoding};
use crate::model::event::{self, Body, Effects, MOST_EFFECTS, Step};
use crate::model::{CHUNK_EVENTS, Chunk, Window};
use crate::trace::prediction::{Recent, Track, put_distance, take, take_distance};
use crate::trace::wire::{Wire, Written};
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
    target: Addr,
    count: u8,
    first: EffectHistory,
    /// Few instructions have more than one effect, so room for the rest is made when one does.
    further: Option<Box<[EffectHistory; MOST_EFFECTS - 1]>>,
}

impl Slot {
    #[inline]
    fn effect(&mut self, position: usize) -> &mut EffectHistory {
        match position.checked_sub(1) {
            None => &mut self.first,
            Some(further) => &mut self.further.get_or_insert_default()[further],
        }
    }
}

/// What both ends know.
struct History {
    slots: Vec<Slot>,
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
        let slot = Slot {
            code: Code::Scalar(0),
            target: Addr(0),
            count: 0,
            first: EffectHistory::default(),
            further: None,
        };
        Self {
            slots: vec![slot; HISTORY_SLOTS],
            recent: [0; 256],
            context: [0; 2],
            next: Addr(0),
        }
    }

    #[inline]
    fn put(&mut self, step: &Step, columns: &mut Columns<Vec<u8>>) {
        let slot = &mut self.slots[slot_of(step.pc)];
        let code = step.code();
        let effects = step.effects();
        let mut first_modes = 0;
        let mut has_new_shapes = effects.len() != usize::from(slot.count);
        for (position, &effect) in effects.iter().enumerate() {
            let (shape, [first, second]) = flatten(effect, step.slot_of(position));
            let history = slot.effect(position);
            has_new_shapes |= std::mem::replace(&mut history.shape, shape) != shape;
            let modes = history.tracks[0].put(&mut self.recent, &mut columns.operands[0], first)
                | history.tracks[1].put(&mut self.recent, &mut columns.operands[1], second) << 2;
            if position == 0 {
                first_modes = modes
            } else {
                columns.modes.push(modes)
            }
        }

        let details = &mut columns.details;
        let context = [step.core.into(), step.window.pane()];
        let changes = flag(context != self.context, NEW_CONTEXT)
            | flag(step.pc != self.next, NEW_PC)
            | flag(code != slot.code, NEW_CODE)
            | flag(has_new_shapes, NEW_SHAPES);
        if changes != 0 {
            self.context = context;
            slot.code = code;
            slot.count = effects.len() as u8;
            put_details(details, changes, context, step.pc - self.next, slot);
        }
        let successor = if step.next == step.pc + code.length() {
            FALLS_THROUGH
        } else if std::mem::replace(&mut slot.target, step.next) == step.next {
            SAME_TARGET
        } else {
            put_distance(details, step.next - step.pc);
            NEW_TARGET
        };
        self.next = step.next;
        columns.controls.push(
            first_modes
                | successor << 4
                | flag(step.looped, LOOPED)
                | flag(changes != 0, HAS_DETAILS),
        );
    }

    /// `effects` is room to work in.
    #[inline]
    fn take(
        &mut self,
        control: u8,
        changes: u8,
        columns: &mut Columns<&[u8]>,
        effects: &mut Effects,
    ) -> Option<Step> {
        let details = &mut columns.details;
        if changes & NEW_CONTEXT != 0 {
            self.context = take(details)?;
        }
        let pc = if changes & NEW_PC != 0 {
            self.next + take_distance(details)?
        } else {
            self.next
        };
        let slot = &mut self.slots[slot_of(pc)];
        if changes & NEW_CODE != 0 {
            slot.code = take_code(details)?;
        }
        if changes & NEW_SHAPES != 0 {
            [slot.count] = take(details).filter(|&[count]| usize::from(count) <= MOST_EFFECTS)?;
            for position in 0..slot.count.into() {
                slot.effect(position).shape = take(details)?;
            }
        }
        self.next = match control >> 4 & 3 {
            FALLS_THROUGH => pc + slot.code.length(),
            SAME_TARGET => slot.target,
            _ => {
                slot.target = pc + take_distance(details)?;
                slot.target
            }
        };
        effects.clear();
        for position in 0..slot.count.into() {
            let [modes] = if position == 0 {
                [control]
            } else {
                take(&mut columns.modes)?
            };
            let history = slot.effect(position);
            let operands = [
                history.tracks[0].take(&mut self.recent, &mut columns.operands[0], modes & 3)?,
                history.tracks[1].take(
                    &mut self.recent,
                    &mut columns.operands[1],
                    modes >> 2 & 3,
                )?,
            ];
            let (effect, owner) = unflatten(history.shape, operands)?;
            effects.push(owner, effect);
        }
        let core = CoreId::try_from(self.context[0]).ok()?;
        let window = Window::at(self.context[1]);
        Some(Step {
            core,
            window,
            pc,
            next: self.next,
            looped: control & LOOPED != 0,
            body: Body::new(slot.code, effects),
        })
    }
}

fn put_details(
    details: &mut Vec<u8>,
    changes: u8,
    context: [u8; 2],
    pc_distance: u32,
    slot: &mut Slot,
) {
    details.push(changes);
    if changes & NEW_CONTEXT != 0 {
        details.extend(context);
    }
    if changes & NEW_PC != 0 {
        put_distance(details, pc_distance);
    }
    if changes & NEW_CODE != 0 {
        put_code(details, slot.code);
    }
    if changes & NEW_SHAPES != 0 {
        details.push(slot.count);
        (0..slot.count.into()).for_each(|position| details.extend(slot.effect(position).shape));
    }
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
    let mut effects = Effects::default();
    let mut others = minicbor::Decoder::new(columns.others);
    let mut events = Vec::with_capacity(controls.len());
    for &control in controls {
        let [changes] = if control & HAS_DETAILS != 0 {
            take(&mut columns.details)?
        } else {
            [0]
        };
        events.push(match changes & NOT_A_STEP {
            0 => event::Event::Step(history.take(control, changes, &mut columns, &mut effects)?),
            _ => others.decode::<Event>().ok()?.into_model()?,
        });
    }
    let ChunkHead { keyframe, progress } = minicbor::decode(head?).ok()?;
    Some(Chunk {
        keyframe: keyframe.into_model()?,
        progress: progress.into_model()?,
        events,
    })
}
