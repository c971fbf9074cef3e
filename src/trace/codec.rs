//! Packs a chunk's events into columns.
//!
//! Nearly all events are instructions, and a general serialiser spends some twenty bytes on each. But an instruction
//! mostly does what it did the last time it ran: same word, same successor, an operand that is the same or one stride
//! on. So both ends keep that history for each address, and a step is one control byte that says which guesses held.
//! The history starts empty in each chunk. Other events are rare, and go through postcard.

use crate::address::{Addr, CoreId};
use crate::isa::Special;
use crate::isa::mpu::Attributes;
use crate::model::event::{Effect, Event, Step};
use crate::model::{CHUNK_EVENTS, State};
use crate::target::Ram;

const HISTORY_SLOTS: usize = 4096;

// The control byte: two bits for each operand, two for the successor, and two flags.
const SAME: u8 = 0;
const STRIDE: u8 = 1;
const RECENT: u8 = 2;
const DELTA: u8 = 3;
const FALLS_THROUGH: u8 = 0;
const SAME_TARGET: u8 = 1;
const NEW_TARGET: u8 = 2;
const LOOPED: u8 = 0x40;
const HAS_DETAILS: u8 = 0x80;

// The details byte.
const NOT_A_STEP: u8 = 1;
const NEW_CONTEXT: u8 = 2;
const NEW_PC: u8 = 4;
const NEW_SHAPE: u8 = 8;

/// An effect as a tag with three small numbers, and two words.
#[derive(Clone, Copy)]
struct Flat {
    shape: [u8; 4],
    operands: [u32; 2],
}

#[inline]
fn flatten(effect: Effect) -> Flat {
    let (shape, operands) = match effect {
        Effect::None => ([0; 4], [0, 0]),
        Effect::Set { register, value } => ([1, register, 0, 0], [value, 0]),
        Effect::Load { register, width, ram, address, value } => ([2, register, width, ram as u8], [value, address.0]),
        Effect::Store { width, ram, address, value } => ([3, 0, width, ram as u8], [value, address.0]),
        Effect::Special { special, value } => ([4, 0, special as u8, 0], [value, 0]),
        Effect::Exchange { register, special, old, value } => ([5, register, special as u8, 0], [value, old]),
        Effect::Implicit { special, value } => ([6, 0, special as u8, 0], [value, 0]),
        Effect::Loop { count, end } => ([7, 0, 0, 0], [count, end.0]),
        Effect::Call { register } => ([8, register, 0, 0], [0, 0]),
        Effect::Return { rotates } => ([9, 0, rotates.into(), 0], [0, 0]),
        Effect::Entry { register, value } => ([10, register, 0, 0], [value, 0]),
        Effect::Mpu { attributes, address } => ([11, 0, 0, 0], [attributes.0, address]),
        Effect::Cache { address } => ([12, 0, 0, 0], [0, address.0]),
        Effect::LoadExclusive { register, ram, address, value } => ([13, register, 0, ram as u8], [value, address.0]),
        Effect::StoreExclusive { ram, address, value } => ([14, 0, 0, ram as u8], [value, address.0]),
        Effect::Disarm { failed } => ([15, 0, failed.into(), 0], [0, 0]),
    };
    Flat { shape, operands }
}

#[inline]
fn unflatten(Flat { shape: [tag, register, small, ram], operands: [value, second] }: Flat) -> Option<Effect> {
    let (register, address) = (register % 16, Addr(second));
    let ram = if ram == 0 { Ram::Shared } else { Ram::Local };
    let width = || matches!(small, 1 | 2 | 4).then_some(small);
    Some(match tag {
        0 => Effect::None,
        1 => Effect::Set { register, value },
        2 => Effect::Load { register, width: width()?, ram, address, value },
        3 => Effect::Store { width: width()?, ram, address, value },
        4 => Effect::Special { special: Special::from_repr(small)?, value },
        5 => Effect::Exchange { register, special: Special::from_repr(small)?, old: second, value },
        6 => Effect::Implicit { special: Special::from_repr(small)?, value },
        7 => Effect::Loop { count: value, end: address },
        8 => Effect::Call { register },
        9 => Effect::Return { rotates: small != 0 },
        10 => Effect::Entry { register, value },
        11 => Effect::Mpu { attributes: Attributes(value), address: second },
        12 => Effect::Cache { address },
        13 => Effect::LoadExclusive { register, ram, address, value },
        14 => Effect::StoreExclusive { ram, address, value },
        15 => Effect::Disarm { failed: small != 0 },
        _ => return None,
    })
}

#[inline]
fn put_distance(column: &mut Vec<u8>, distance: u32) {
    let mut zigzag = distance << 1 ^ ((distance as i32) >> 31) as u32;
    while zigzag >= 0x80 {
        column.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    column.push(zigzag as u8);
}

#[inline]
fn take_distance(column: &mut &[u8]) -> Option<u32> {
    let mut zigzag = 0;
    for shift in (0..32).step_by(7) {
        let [byte] = take(column)?;
        zigzag |= u32::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(zigzag >> 1 ^ (zigzag & 1).wrapping_neg());
        }
    }
    None
}

#[inline]
fn take<const N: usize>(column: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = column.split_first_chunk()?;
    *column = rest;
    Some(*taken)
}

/// One operand of the instruction at one address.
#[derive(Clone, Copy, Default)]
struct Track {
    last: u32,
    stride: u32,
}

/// Values seen lately at any address, by a hash of themselves.
type Recent = [u32; 256];

#[inline]
fn recent_slot(value: u32) -> u8 {
    (value.wrapping_mul(0x9E37_79B1) >> 24) as u8
}

impl Track {
    #[inline]
    fn advance(&mut self, recent: &mut Recent, value: u32) {
        *self = Self { last: value, stride: value.wrapping_sub(self.last) };
        recent[usize::from(recent_slot(value))] = value;
    }

    #[inline]
    fn put(&mut self, recent: &mut Recent, column: &mut Vec<u8>, value: u32) -> u8 {
        let mode = match value.wrapping_sub(self.last) {
            0 => return SAME,
            distance if distance == self.stride => STRIDE,
            distance if distance.wrapping_add(64) >= 128 && recent[usize::from(recent_slot(value))] == value => {
                column.push(recent_slot(value));
                RECENT
            }
            distance => {
                put_distance(column, distance);
                DELTA
            }
        };
        self.advance(recent, value);
        mode
    }

    #[inline]
    fn take(&mut self, recent: &mut Recent, column: &mut &[u8], mode: u8) -> Option<u32> {
        let value = match mode {
            SAME => return Some(self.last),
            STRIDE => self.last.wrapping_add(self.stride),
            RECENT => recent[usize::from(take::<1>(column)?[0])],
            _ => self.last.wrapping_add(take_distance(column)?),
        };
        self.advance(recent, value);
        Some(value)
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    word: u32,
    shape: [u8; 4],
    target: Addr,
    tracks: [Track; 2],
}

/// What both ends know.
struct History {
    slots: Vec<Slot>,
    recent: Recent,
    /// The core and window of the last step.
    context: [u8; 2],
    next: Addr,
}

impl History {
    fn new() -> Self {
        Self { slots: vec![Slot::default(); HISTORY_SLOTS], recent: [0; 256], context: [0; 2], next: Addr(0) }
    }

    /// No two instructions start within two bytes of each other.
    #[inline]
    fn slot_of(pc: Addr) -> usize {
        (pc.0 >> 1) as usize % HISTORY_SLOTS
    }

    #[inline]
    fn put(&mut self, step: &Step, [controls, details, first, second, _]: &mut Columns<Vec<u8>>) {
        let (flat, context) = (flatten(step.effect), [step.core.into(), step.window]);
        let slot = &mut self.slots[Self::slot_of(step.pc)];
        let flag = |changed: bool, flag: u8| if changed { flag } else { 0 };
        let changes = flag(context != self.context, NEW_CONTEXT)
            | flag(step.pc != self.next, NEW_PC)
            | flag(step.word != slot.word || flat.shape != slot.shape, NEW_SHAPE);
        if changes != 0 {
            details.push(changes);
            if changes & NEW_CONTEXT != 0 {
                details.extend(context);
            }
            if changes & NEW_PC != 0 {
                put_distance(details, step.pc - self.next);
            }
            if changes & NEW_SHAPE != 0 {
                details.extend(step.word.to_le_bytes().into_iter().chain(flat.shape));
            }
            (self.context, slot.word, slot.shape) = (context, step.word, flat.shape);
        }
        let successor = if step.next == step.end() {
            FALLS_THROUGH
        } else if std::mem::replace(&mut slot.target, step.next) == step.next {
            SAME_TARGET
        } else {
            put_distance(details, step.next - step.pc);
            NEW_TARGET
        };
        self.next = step.next;
        let modes = slot.tracks[0].put(&mut self.recent, first, flat.operands[0])
            | slot.tracks[1].put(&mut self.recent, second, flat.operands[1]) << 2;
        controls.push(modes | successor << 4 | flag(step.looped, LOOPED) | flag(changes != 0, HAS_DETAILS));
    }

    #[inline]
    fn take(&mut self, control: u8, changes: u8, [_, details, first, second, _]: &mut Columns<&[u8]>) -> Option<Step> {
        if changes & NEW_CONTEXT != 0 {
            self.context = take(details)?;
        }
        let pc = if changes & NEW_PC != 0 { self.next + take_distance(details)? } else { self.next };
        let slot = &mut self.slots[Self::slot_of(pc)];
        if changes & NEW_SHAPE != 0 {
            (slot.word, slot.shape) = (u32::from_le_bytes(take(details)?), take(details)?);
        }
        let operands = [
            slot.tracks[0].take(&mut self.recent, first, control & 3)?,
            slot.tracks[1].take(&mut self.recent, second, control >> 2 & 3)?,
        ];
        let effect = unflatten(Flat { shape: slot.shape, operands })?;
        let (core, window) = (CoreId::try_from(self.context[0]).ok()?, self.context[1]);
        let step = Step { core, window, pc, word: slot.word, next: pc, looped: control & LOOPED != 0, effect };
        self.next = match control >> 4 & 3 {
            FALLS_THROUGH => step.end(),
            SAME_TARGET => slot.target,
            _ => {
                slot.target = pc + take_distance(details)?;
                slot.target
            }
        };
        Some(Step { next: self.next, ..step })
    }
}

/// Control bytes, details, first operands, second operands, and the events that are not steps.
type Columns<T> = [T; 5];

pub fn encode_chunk(keyframe: &State, events: &[Event]) -> postcard::Result<Vec<u8>> {
    let mut columns = Columns::<Vec<u8>>::default();
    let mut history = History::new();
    for event in events {
        if let Event::Step(step) = event {
            history.put(step, &mut columns);
        } else {
            let [controls, details, .., others] = &mut columns;
            controls.push(HAS_DETAILS);
            details.push(NOT_A_STEP);
            postcard::to_io(event, others)?;
        }
    }
    let mut raw = postcard::to_stdvec(&(keyframe, columns.each_ref().map(Vec::len)))?;
    columns.iter().for_each(|column| raw.extend_from_slice(column));
    Ok(raw)
}

/// The keyframe and the events; `None` for bytes that [`encode_chunk`] cannot have made.
pub fn decode_chunk(raw: &[u8]) -> Option<(State, Vec<Event>)> {
    let ((keyframe, lengths), mut rest) = postcard::take_from_bytes::<(State, Columns<usize>)>(raw).ok()?;
    let mut columns = Columns::<&[u8]>::default();
    for (column, length) in columns.iter_mut().zip(lengths) {
        (*column, rest) = rest.split_at_checked(length)?;
    }
    let controls = Some(columns[0]).filter(|controls| controls.len() <= CHUNK_EVENTS)?;
    let mut events = Vec::with_capacity(controls.len());
    let mut history = History::new();
    for &control in controls {
        let [changes] = if control & HAS_DETAILS != 0 { take(&mut columns[1])? } else { [0] };
        if changes & NOT_A_STEP == 0 {
            events.push(Event::Step(history.take(control, changes, &mut columns)?));
        } else {
            let (event, rest) =
                postcard::take_from_bytes::<Event>(columns[4]).ok().filter(|(event, _)| event.step().is_none())?;
            columns[4] = rest;
            events.push(event);
        }
    }
    Some((keyframe, events))
}
