//! Unpacks a chunk's events, to keep them or only to look at them.

use super::*;
use crate::address::CoreId;
use crate::isa::flix;
use crate::model::event::{Effects, MOST_EFFECTS};
use crate::model::{CHUNK_EVENTS, Chunk, Window};
use crate::trace::prediction::{take, take_distance};
use crate::trace::v2::shape::shape_of;
use crate::trace::wire::Wire;
use arrayvec::ArrayVec;
use std::mem::ManuallyDrop;
use std::ops::ControlFlow;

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
            slot.set_shapes(
                shapes
                    .collect::<Option<ArrayVec<_, MOST_EFFECTS>>>()?
                    .into_iter(),
            );
        }
        Some(())
    }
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

/// `None` for bytes that `encode_chunk` cannot have made.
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
    let ChunkHead {
        keyframe,
        progress,
        asides,
    } = minicbor::decode(head).ok()?;
    Some(Chunk {
        keyframe: keyframe.into_model()?,
        progress: progress.into_model()?,
        asides: asides.into_model()?,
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
    let parts = Parts::of(raw).filter(|parts| parts.columns.controls.len() as u64 == count)?;
    parts
        .columns
        .each_event(passes, |position, event| each(position, &event))
}
