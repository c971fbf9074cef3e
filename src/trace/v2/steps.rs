//! The columns of a chunk's events, which `docs/trace-format-2.md` describes.

use super::{ChunkHead, take_event};
use crate::address::{Addr, CoreId};
use crate::isa::{Code, RegisterFile};
use crate::model::event::{self, Body, Effect, EffectKind, Effects, FlatEffect, Shape, Step};
use crate::model::{self, CHUNK_EVENTS, Chunk, Window};
use crate::trace::columns::{parts, take, take_code};
use crate::trace::prediction::{Recent, Track, take_distance};
use crate::trace::wire::Wire;
use std::mem::ManuallyDrop;
use std::ops::ControlFlow;

const MOST_EFFECTS: usize = 40;
const HISTORY_SLOTS: usize = 4096;

// The control byte: two bits for each operand of the first effect, two for the successor, and two
// flags.
const FALLS_THROUGH: u8 = 0;
const SAME_TARGET: u8 = 1;
const LOOPED: u8 = 0x40;
const HAS_DETAILS: u8 = 0x80;

// The details byte.
const NOT_A_STEP: u8 = 1;
const NEW_CONTEXT: u8 = 2;
const NEW_PC: u8 = 4;
const NEW_CODE: u8 = 8;
const NEW_SHAPES: u8 = 16;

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

/// What the writer and the reader both know from the steps so far.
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
        };
        Self {
            slots: Box::new(std::array::from_fn(blank)),
            recent: [0; 256],
            context: [0; 2],
            next: Addr(0),
        }
    }
}

impl EffectHistory {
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

impl History {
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
            slot.set_shapes(shapes.collect::<Option<Vec<_>>>()?.into_iter());
        }
        Some(())
    }
}

/// Tags 20 and 21 set and load one word of a vector register. They get the shapes of today's
/// `SetWide` and `Read`, but with that register's number, until [`join_vectors`] replaces them.
fn shape_of(bytes @ [tag, register, _, slot]: [u8; 4]) -> Option<Shape> {
    Shape::from_bytes(match tag {
        20 | 21 => [tag, register, RegisterFile::VECTOR.index() as u8, slot],
        22.. => return None,
        _ => bytes,
    })
}

/// This format has a vector operation as sixteen effects, one for each word.
fn join_vectors(list: &[FlatEffect]) -> Option<Effects> {
    let mut effects = Effects::default();
    for group in list.chunk_by(|one, next| one.shape == next.shape) {
        let FlatEffect { shape, second, .. } = group[0];
        let (slot, sharing, address) = (shape.slot(), shape.sharing(), Addr(second));
        let is_vector = matches!(
            shape.kind(),
            EffectKind::SetWide | EffectKind::Read | EffectKind::Store
        ) && group.len() == 16;
        if !is_vector {
            (!shape.is(EffectKind::SetWide)).then_some(())?;
            group.iter().for_each(|&effect| effects.push(effect));
            continue;
        }
        if shape.is(EffectKind::Read) {
            effects.push(
                Effect::Read {
                    width: 64,
                    sharing,
                    address,
                }
                .flat(slot),
            );
        }
        let data = effects.keep(&Vec::from_iter(
            group.iter().flat_map(|effect| effect.value.to_le_bytes()),
        ));
        let effect = match shape.kind() {
            EffectKind::Store => Effect::StoreWide {
                width: 64,
                sharing,
                address,
                data,
            },
            _ => Effect::SetWide {
                register: RegisterFile::VECTOR.register(shape.number()),
                lanes: Default::default(),
                data,
            },
        };
        effects.push(effect.flat(slot));
    }
    Some(effects)
}

#[inline(never)]
fn take_long_body(
    slot: &mut Slot,
    recent: &mut Recent,
    control: u8,
    columns: &mut Columns<&[u8]>,
) -> Option<Body> {
    let mut effects = arrayvec::ArrayVec::<_, MOST_EFFECTS>::new();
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
    let effects = join_vectors(&effects)?;
    Some(Body::new(slot.code, effects.list(), effects.all_data()))
}

/// A chunk's head and its columns.
fn columns_of(raw: &[u8]) -> Option<(&[u8], Columns<&[u8]>)> {
    let [head, controls, details, first, second, modes, others] = parts(raw, &[])?;
    let columns = Columns {
        controls,
        details,
        operands: [first, second],
        modes,
        others,
    };
    (controls.len() <= CHUNK_EVENTS).then_some((head, columns))
}

impl Columns<&[u8]> {
    /// Gives `each` the events and their positions, but for steps that `passes` holds back. What
    /// the rarer cases change goes to them as a copy, so that the rest can stay in registers.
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
                    if each(position, take_event(&mut others)?).is_break() {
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
            let flow = if let (Code::Scalar(word), 0 | 1, false) = (
                slot.code,
                slot.count,
                slot.first.shape.is(EffectKind::SetWide),
            ) {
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

/// Decodes a whole chunk. It gives `None` for bytes that no writer can have made.
pub fn decode_chunk(raw: &[u8]) -> Option<Chunk> {
    let (head, columns) = columns_of(raw)?;
    let mut events = Vec::with_capacity(columns.controls.len());
    columns.each_event(
        |_| true,
        #[inline(always)]
        |_, event| {
            events.push(event);
            ControlFlow::Continue(())
        },
    )?;
    let ChunkHead(keyframe) = minicbor::decode(head).ok()?;
    Some(Chunk {
        head: model::ChunkHead::of(keyframe.into_model()?),
        events,
    })
}

/// Shows `each` the `count` events of a chunk with their positions, but for steps that `passes`
/// holds back, and keeps none.
#[inline]
pub fn scan_chunk(
    raw: &[u8],
    count: u64,
    passes: impl FnMut(&Step) -> bool,
    mut each: impl FnMut(usize, &event::Event) -> ControlFlow<()>,
) -> Option<()> {
    let (_, columns) =
        columns_of(raw).filter(|(_, columns)| columns.controls.len() as u64 == count)?;
    columns.each_event(passes, |position, event| each(position, &event))
}
