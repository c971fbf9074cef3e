//! The columns of a chunk's events. `docs/trace-format-1.md` describes them.

use super::types::{Event, State};
use crate::address::{Addr, CoreId, MAX_CORES};
use crate::isa::mpu::Attributes;
use crate::isa::{Code, Special};
use crate::model::event::{self, Body, Effect, Effects, SlotId, Step};
use crate::model::{CHUNK_EVENTS, Chunk, Window};
use crate::target::Sharing;
use crate::trace::columns::take;
use crate::trace::prediction::{Recent, Track, take_distance};
use crate::trace::wire::Wire;

const HISTORY_SLOTS: usize = 4096;

// In the control byte.
const FALLS_THROUGH: u8 = 0;
const SAME_TARGET: u8 = 1;
const LOOPED: u8 = 0x40;
const HAS_DETAILS: u8 = 0x80;

// The details byte.
const NOT_A_STEP: u8 = 1;
const NEW_CONTEXT: u8 = 2;
const NEW_PC: u8 = 4;
const NEW_SHAPE: u8 = 8;

#[derive(Clone, Copy, Default)]
struct Slot {
    word: u32,
    shape: [u8; 4],
    target: Addr,
    tracks: [Track; 2],
}

struct Reader<'a> {
    details: &'a [u8],
    operands: [&'a [u8]; 2],
    slots: Vec<Slot>,
    recent: Recent,
    /// The core and window of the last step.
    context: [u8; 2],
    next: Addr,
    /// Each core's `WB`, whose rotation this format leaves to the reader.
    window_bases: [u32; MAX_CORES],
}

/// Adds what one shape stands for to `effects`.
fn effects_of(
    shape: [u8; 4],
    [value, second]: [u32; 2],
    window_base: &mut u32,
    effects: &mut Effects,
) -> Option<()> {
    let [tag, register, small, is_private] = shape;
    let register = register.into();
    let address = Addr(second);
    let sharing = if is_private == 0 {
        Sharing::Shared
    } else {
        Sharing::Private
    };
    let width = matches!(small, 1 | 2 | 4).then_some(small);
    let special = Special::from_repr(small);
    if matches!(tag, 4..=6) && special == Some(Special::Wb) {
        *window_base = value;
    }
    let mut rotated = |panes: u32| {
        *window_base = *window_base & !7 | window_base.wrapping_add(panes) & 7;
        *window_base
    };
    let set = |value| Effect::Set { register, value };
    let load = |width| Effect::Load {
        register,
        width,
        sharing,
        address,
        value,
    };
    let store = |width| Effect::Store {
        width,
        sharing,
        address,
        value,
    };
    let written = special.map(|special| Effect::Special { special, value });
    let list: &[Effect] = match tag {
        0 => &[],
        1 => &[set(value)],
        2 => &[load(width?)],
        3 => &[store(width?)],
        4 => &[written?],
        5 => &[written?, set(second)],
        6 => &[special.map(|special| Effect::Implicit { special, value })?],
        7 => &[Effect::Loop {
            count: value,
            end: address,
        }],
        8 => &[Effect::Call { register }],
        9 if small == 0 => &[Effect::Return],
        9 => &[Effect::WindowReturn {
            window_base: rotated(7),
        }],
        10 => &[Effect::Entry {
            register,
            value,
            window_base: rotated(1),
        }],
        11 => &[Effect::Mpu {
            attributes: Attributes(value),
            address: second,
        }],
        12 => &[Effect::Cache { address }],
        13 => &[load(4), Effect::Arm { address }],
        14 => &[store(4), Effect::Disarm],
        15 => &[Effect::Disarm],
        _ => return None,
    };
    list.iter()
        .for_each(|&effect| effects.push(effect.flat(SlotId(0))));
    Some(())
}

impl Reader<'_> {
    fn step(&mut self, control: u8, changes: u8) -> Option<Step> {
        let details = &mut self.details;
        if changes & NEW_CONTEXT != 0 {
            self.context = take(details)?;
        }
        let pc = if changes & NEW_PC != 0 {
            self.next + take_distance(details)?
        } else {
            self.next
        };
        let slot = &mut self.slots[(pc.0 >> 1) as usize % HISTORY_SLOTS];
        if changes & NEW_SHAPE != 0 {
            slot.word = u32::from_le_bytes(take(details)?);
            slot.shape = take(details)?;
        }
        let operands = [
            slot.tracks[0].take(&mut self.recent, &mut self.operands[0], control & 3)?,
            slot.tracks[1].take(&mut self.recent, &mut self.operands[1], control >> 2 & 3)?,
        ];
        let core = CoreId::try_from(self.context[0]).ok()?;
        let code = Code::Scalar(slot.word);
        let mut effects = Effects::default();
        effects_of(
            slot.shape,
            operands,
            &mut self.window_bases[core.index()],
            &mut effects,
        )?;
        self.next = match control >> 4 & 3 {
            FALLS_THROUGH => pc + code.length(),
            SAME_TARGET => slot.target,
            _ => {
                slot.target = pc + take_distance(details)?;
                slot.target
            }
        };
        let window = Window::at(self.context[1]);
        let looped = control & LOOPED != 0;
        Some(Step {
            core,
            window,
            pc,
            next: self.next,
            looped,
            body: Body::new(code, effects.list(), &[]),
        })
    }
}

pub fn decode_chunk(raw: &[u8]) -> Option<Chunk> {
    let ((keyframe, lengths), mut rest) =
        postcard::take_from_bytes::<(State, [usize; 5])>(raw).ok()?;
    let keyframe = keyframe.into_model()?;
    let [controls, details, first, second, others] = lengths.map(|length| rest.split_off(..length));
    let controls = controls.filter(|controls| controls.len() <= CHUNK_EVENTS)?;
    let mut others = others?;
    let mut reader = Reader {
        details: details?,
        operands: [first?, second?],
        slots: vec![Slot::default(); HISTORY_SLOTS],
        recent: [0; 256],
        context: [0; 2],
        next: Addr(0),
        window_bases: keyframe
            .cores
            .each_ref()
            .map(|core| core.special(Special::Wb)),
    };
    let mut events = Vec::with_capacity(controls.len());
    for &control in controls {
        let [changes] = if control & HAS_DETAILS != 0 {
            take(&mut reader.details)?
        } else {
            [0]
        };
        if changes & NOT_A_STEP == 0 {
            events.push(event::Event::Step(reader.step(control, changes)?));
        } else {
            let (event, rest) = postcard::take_from_bytes::<Event>(others).ok()?;
            others = rest;
            events.push(event.into_model()?);
        }
    }
    Some(Chunk {
        head: crate::model::ChunkHead::of(keyframe),
        events,
    })
}
