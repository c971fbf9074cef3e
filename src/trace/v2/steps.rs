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
use std::mem::ManuallyDrop;
use std::ops::ControlFlow;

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

/// A step without its operands and its successor, in two words that compare at once. That of a long step lacks its code and shapes too.
#[derive(Clone, Copy, PartialEq)]
struct Outline {
    word_and_shape: u64,
    place: u64,
}

impl Outline {
    const NONE: Self = Self {
        word_and_shape: u64::MAX,
        place: u64::MAX,
    };

    #[inline(always)]
    fn of(step: &Step) -> Self {
        let context = u64::from(u16::from_le_bytes(context_of(step))) << 8 | u64::from(step.looped);
        let word_and_shape = match step.body {
            Body::Short { word, effect } => u64::from(effect.shape.bits()) << 32 | u64::from(word),
            Body::Long(_) => u64::MAX,
        };
        Self {
            word_and_shape,
            place: context << 32 | u64::from(step.pc.0),
        }
    }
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
    /// Gives the modes of the first. The slot must have their shapes.
    #[inline(always)]
    fn put_effects(
        &mut self,
        effects: &[FlatEffect],
        recent: &mut Recent,
        columns: &mut Columns<Vec<u8>>,
    ) -> u8 {
        let Some((first, further)) = effects.split_first() else {
            return 0;
        };
        let modes = self.first.put(recent, &mut columns.operands, first);
        for (history, effect) in self.further.iter_mut().zip(further) {
            columns
                .modes
                .push(history.put(recent, &mut columns.operands, effect));
        }
        modes
    }

    /// `None` if its code or its shapes are new.
    #[inline(never)]
    fn put_long_repeat(
        &mut self,
        step: &Step,
        recent: &mut Recent,
        columns: &mut Columns<Vec<u8>>,
    ) -> Option<u8> {
        let effects = step.flat_effects();
        (self.code == step.code() && self.has_shapes_of(effects))
            .then(|| self.put_effects(effects, recent, columns))
    }

    #[inline(always)]
    fn put_successor(&mut self, step: &Step, details: &mut Vec<u8>) -> u8 {
        let successor = if step.next == step.pc + self.length.into() {
            FALLS_THROUGH
        } else if std::mem::replace(&mut self.target, step.next) == step.next {
            SAME_TARGET
        } else {
            put_distance(details, step.next - step.pc);
            NEW_TARGET
        };
        successor << 4 | flag(step.looped, LOOPED)
    }

    fn set_shapes(&mut self, shapes: impl ExactSizeIterator<Item = Shape>) {
        self.count = shapes.len() as u8;
        self.first.shape = Shape::default();
        for (position, shape) in shapes.enumerate() {
            self.effect(position).shape = shape;
        }
    }

    #[inline]
    fn has_shapes_of(&self, effects: &[FlatEffect]) -> bool {
        let is_same =
            |(history, effect): (&EffectHistory, &FlatEffect)| history.shape == effect.shape;
        effects.len() == usize::from(self.count)
            && effects.split_first().is_none_or(|(first, further)| {
                is_same((&self.first, first)) && self.further.iter().zip(further).all(is_same)
            })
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
            repeatable: Outline::NONE,
        };
        Self {
            slots: Box::new(std::array::from_fn(blank)),
            recent: [0; 256],
            context: [0; 2],
            next: Addr(0),
        }
    }

    /// Gives the control byte, if `event` repeats the last step at its address and follows on from the one before.
    #[inline(always)]
    fn put_repeat(&mut self, event: &event::Event, columns: &mut Columns<Vec<u8>>) -> Option<u8> {
        let step = event.step()?;
        let slot = &mut self.slots[slot_of(step.pc)];
        if slot.repeatable != Outline::of(step)
            || step.pc != self.next
            || context_of(step) != self.context
        {
            return None;
        }
        let modes = match &step.body {
            Body::Short { .. } if slot.count == 0 => 0,
            Body::Short { effect, .. } => {
                slot.first
                    .put(&mut self.recent, &mut columns.operands, effect)
            }
            Body::Long(_) => slot.put_long_repeat(step, &mut self.recent, columns)?,
        };
        self.next = step.next;
        Some(modes | slot.put_successor(step, &mut columns.details))
    }

    /// Gives the control byte.
    #[inline(always)]
    fn put(&mut self, step: &Step, may_be_repeated: bool, columns: &mut Columns<Vec<u8>>) -> u8 {
        let has_details = self.put_details(step, &mut columns.details);
        let slot = &mut self.slots[slot_of(step.pc)];
        let modes = slot.put_effects(step.flat_effects(), &mut self.recent, columns);
        slot.repeatable = if may_be_repeated {
            Outline::of(step)
        } else {
            Outline::NONE
        };
        self.next = step.next;
        modes | slot.put_successor(step, &mut columns.details) | flag(has_details, HAS_DETAILS)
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
}

impl Slot {
    #[inline(always)]
    fn take_successor(&mut self, pc: Addr, control: u8, details: &mut &[u8]) -> Option<Addr> {
        Some(match control >> 4 & 3 {
            FALLS_THROUGH => pc + self.length.into(),
            SAME_TARGET => self.target,
            _ => {
                self.target = pc + take_distance(details)?;
                self.target
            }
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

#[inline(never)]
fn put_event(
    event: &event::Event,
    history: &mut History,
    columns: &mut Columns<Vec<u8>>,
    each: &mut impl FnMut(&event::Event) -> bool,
) -> io::Result<u8> {
    let may_be_repeated = each(event);
    if let event::Event::Step(step) = event {
        return Ok(history.put(step, may_be_repeated, columns));
    }
    columns.details.push(NOT_A_STEP);
    minicbor::encode(Event::from_model(event), &mut columns.others).map_err(io::Error::other)?;
    Ok(HAS_DETAILS)
}

/// Shows `each` the events, which spares the caller a pass of its own. Where that gives true for a step, it may be spared the same step with other operands.
pub fn encode_chunk(
    chunk: &Chunk,
    mut each: impl FnMut(&event::Event) -> bool,
) -> io::Result<Vec<u8>> {
    let mut columns = Columns::<Vec<u8>>::default();
    let mut history = History::new();
    let mut controls = vec![0; chunk.events.len()];
    for (control, event) in controls.iter_mut().zip(&chunk.events) {
        *control = match history.put_repeat(event, &mut columns) {
            Some(control) => control,
            None => put_event(event, &mut history, &mut columns, &mut each)?,
        };
    }
    let head = ChunkHead {
        keyframe: Written::from_model(&chunk.keyframe),
        progress: Written::from_model(&chunk.progress),
    };
    let Columns {
        details,
        operands: [first, second],
        modes,
        others,
        ..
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
    let lengths = parts
        .each_ref()
        .map(|part| (part.len() as u32).to_le_bytes());
    let pieces: Vec<&[u8]> = [lengths.as_flattened()]
        .into_iter()
        .chain(parts.iter().map(Vec::as_slice))
        .collect();
    Ok(pieces.concat())
}

/// A chunk's bytes, cut into their parts.
struct Parts<'a> {
    head: &'a [u8],
    columns: Columns<&'a [u8]>,
}

impl<'a> Parts<'a> {
    fn of(mut raw: &'a [u8]) -> Option<Self> {
        let lengths: [Option<[u8; 4]>; 7] = std::array::from_fn(|_| take(&mut raw));
        let [head, controls, details, first, second, modes, others] =
            lengths.map(|length| raw.split_off(..u32::from_le_bytes(length?) as usize));
        let columns = Columns {
            controls: controls.filter(|controls| controls.len() <= CHUNK_EVENTS)?,
            details: details?,
            operands: [first?, second?],
            modes: modes?,
            others: others?,
        };
        Some(Self {
            head: head?,
            columns,
        })
    }
}

impl Columns<&[u8]> {
    /// Gives `each` the events and their positions, but for steps that `passes` holds back. What the rarer cases change goes to them as a copy, so that the rest can stay in registers.
    #[inline(always)]
    fn each_event(
        mut self,
        mut passes: impl FnMut(&Step) -> bool,
        mut each: impl FnMut(usize, event::Event) -> ControlFlow<()>,
    ) -> Option<()> {
        let mut history = History::new();
        let mut others = minicbor::Decoder::new(self.others);
        let mut pc = history.next;
        let mut core = CoreId::default();
        let mut window = Window::numbered(0);
        for (position, &control) in self.controls.iter().enumerate() {
            if control & HAS_DETAILS != 0 {
                let [changes] = take(&mut self.details)?;
                if changes & NOT_A_STEP != 0 {
                    if each(position, others.decode::<Event>().ok()?.into_model()?).is_break() {
                        break;
                    }
                    continue;
                }
                let mut details = self.details;
                history.next = pc;
                history.take_details(changes, &mut details)?;
                self.details = details;
                pc = history.next;
                core = CoreId::try_from(history.context[0]).ok()?;
                window = Window::numbered(history.context[1]);
            }
            let slot = &mut history.slots[slot_of(pc)];
            let next = slot.take_successor(pc, control, &mut self.details)?;
            let step = |body| {
                ManuallyDrop::new(Step {
                    core,
                    window,
                    pc,
                    next,
                    looped: control & LOOPED != 0,
                    body,
                })
            };
            let flow = if let (Code::Scalar(word), 0 | 1) = (slot.code, slot.count) {
                let effect = match slot.count {
                    0 => FlatEffect::default(),
                    _ => slot
                        .first
                        .take(&mut history.recent, &mut self.operands, control)?,
                };
                let step = step(Body::Short { word, effect });
                passes(&step)
                    .then(|| each(position, event::Event::Step(ManuallyDrop::into_inner(step))))
            } else {
                let mut columns = self;
                let step = ManuallyDrop::into_inner(step(take_long_body(
                    slot,
                    &mut history.recent,
                    control,
                    &mut columns,
                )?));
                self = columns;
                passes(&step).then(|| each(position, event::Event::Step(step)))
            };
            if flow.is_some_and(|flow| flow.is_break()) {
                break;
            }
            pc = next;
        }
        Some(())
    }
}

/// `None` for bytes that [`encode_chunk`] cannot have made.
pub fn decode_chunk(raw: &[u8]) -> Option<Chunk> {
    let Parts { head, columns } = Parts::of(raw)?;
    let mut events = Vec::with_capacity(columns.controls.len());
    columns.each_event(
        |_| true,
        #[inline(always)]
        |_, event| {
            events.push(event);
            ControlFlow::Continue(())
        },
    )?;
    let ChunkHead { keyframe, progress } = minicbor::decode(head).ok()?;
    Some(Chunk {
        keyframe: keyframe.into_model()?,
        progress: progress.into_model()?,
        events,
    })
}

/// Shows `each` the `count` events of a chunk with their positions, but for steps that `passes` holds back, and keeps none.
#[inline]
pub fn scan_chunk(
    raw: &[u8],
    count: u64,
    passes: impl FnMut(&Step) -> bool,
    mut each: impl FnMut(usize, &event::Event) -> ControlFlow<()>,
) -> Option<()> {
    let parts = Parts::of(raw).filter(|parts| parts.columns.controls.len() as u64 == count)?;
    parts
        .columns
        .each_event(passes, |position, event| each(position, &event))
}
