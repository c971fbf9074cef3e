//! Packs a chunk's events. Each `put` has its inverse, a `take`, in `unpack.rs`.

use super::*;
use crate::model::Chunk;
use crate::trace::prediction::put_distance;
use crate::trace::v2::shape::bytes_of;
use crate::trace::wire::Written;
use std::io;

/// A step without its operands and its successor, in two words that compare at once. That of a long
/// step lacks its code and shapes too.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Outline {
    word_and_shape: u64,
    place: u64,
}

impl Outline {
    pub const NONE: Self = Self {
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

#[inline]
fn context_of(step: &Step) -> [u8; 2] {
    [step.core.into(), step.window.number()]
}

#[inline]
fn flag(is_set: bool, flag: u8) -> u8 {
    if is_set { flag } else { 0 }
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

impl EffectHistory {
    /// Gives the operands' modes.
    #[inline(always)]
    fn put(&mut self, recent: &mut Recent, operands: &mut [Vec<u8>; 2], effect: &FlatEffect) -> u8 {
        let first = self.tracks[0].put(recent, &mut operands[0], effect.value);
        let second = self.tracks[1].put(recent, &mut operands[1], effect.second);
        first | second << 2
    }
}

impl Slot {
    #[inline]
    fn has_shapes_of(&self, effects: &[FlatEffect]) -> bool {
        let is_same =
            |(history, effect): (&EffectHistory, &FlatEffect)| history.shape == effect.shape;
        effects.len() == usize::from(self.count)
            && effects.split_first().is_none_or(|(first, further)| {
                is_same((&self.first, first)) && self.further.iter().zip(further).all(is_same)
            })
    }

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
}

impl History {
    /// Gives the control byte, if `event` repeats the last step at its address and follows on from
    /// the one before.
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

/// Shows `each` the events, which spares the caller a pass of its own. Where that gives true for a
/// step, it may be spared the same step with other operands.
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
        asides: Written::from_model(&chunk.asides),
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
