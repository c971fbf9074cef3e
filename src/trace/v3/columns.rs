//! The columns of the chunk that is being written, and what they have said about each instruction.

use super::steps::*;
use crate::address::{Addr, CoreId};
use crate::files::AlignedBytes;
use crate::isa::Code;
use crate::model::event::{EffectKind, Event, FlatEffect, Shape};
use crate::model::{InstructionKey, Sum};

/// The instruction that a site last had, in this chunk or an earlier one.
#[derive(Clone, Default)]
pub struct Site {
    pub code: Option<(Addr, Code)>,
    /// Its [`InstructionKey::identity`], if this chunk has given all that is here.
    pub given: Option<u64>,
    /// The shape of each effect, and the tracks of those of its operands that are coded.
    pub templates: Vec<(Shape, [Option<u16>; 2])>,
    /// The templates as they are written.
    pub bytes: Vec<u8>,
}

/// The values of wide effects, which can be written from where they lie.
pub struct Data(pub AlignedBytes);

impl Default for Data {
    fn default() -> Self {
        Self(AlignedBytes::new(0))
    }
}

/// What a chunk's events come to, before anything is coded or compressed.
#[derive(Default)]
pub struct Columns {
    pub controls: Vec<u8>,
    /// How many instructions have completed since the last control byte.
    pub run: u32,
    /// The core and the window of the next one.
    pub context: [u8; 2],
    pub details: Vec<u8>,
    pub operands: Vec<Operand>,
    pub data: Data,
    pub others: Vec<Event>,
    /// The address of each instruction, the shape of each effect, and one bit for each window, as
    /// they first came. The chunk's footprint follows from these.
    pub executed: Vec<Addr>,
    pub shapes: Vec<Shape>,
    pub windows: u16,
    /// One bit for each core whose address registers the chunk has given.
    pub cores: u8,
    pub has_looped: bool,
}

/// Adds to a column unless that has to grow, and says whether it has.
#[inline(always)]
pub fn push_if_room<T>(column: &mut Vec<T>, item: T) -> bool {
    let has_room = column.len() != column.capacity();
    if has_room {
        column.push(item);
    }
    has_room
}

impl Site {
    #[inline(always)]
    pub fn has(&self, key: &InstructionKey, code: &Code) -> bool {
        self.given == Some(key.identity)
            && (key.word() != 0 || self.code.as_ref().is_some_and(|own| own.1 == *code))
    }

    pub fn add_template(&mut self, site: usize, shape: Shape, sums: [Option<Sum>; 2]) {
        let tracks = tracks_of(
            site,
            self.templates.iter().map(|template| template.0),
            shape,
        );
        self.bytes.extend(shape.bytes());
        let mut coded = [None; 2];
        for which in (0..2).filter(|&which| shape.operands()[which]) {
            let flags = self.bytes.len();
            self.bytes.push(CODED);
            if let Some(sum) = sums[which] {
                self.bytes[flags] = put_sum(&mut self.bytes, sum);
            }
            coded[which] = sums[which].is_none().then_some(tracks[which]);
        }
        self.templates.push((shape, coded));
    }
}

/// Adds the parts that a sum has, and gives their flags.
fn put_sum(details: &mut Vec<u8>, sum: Sum) -> u8 {
    let mut flags = 0;
    for (register, factor) in sum.terms.into_iter().flatten() {
        let sign = NEGATIVE * u8::from(!factor.is_power_of_two());
        details.extend([register.number(), factor.trailing_zeros() as u8 | sign]);
        flags = 2 * flags + 1;
    }
    if sum.constant != 0 {
        details.extend(sum.constant.to_le_bytes());
        flags |= HAS_CONSTANT;
    }
    if sum.bits != 32 {
        details.extend([sum.shift, sum.bits]);
        flags |= HAS_FIELD;
    }
    flags
}

impl Columns {
    #[inline(always)]
    pub fn end_run(&mut self, ending: u8) {
        let mut run = std::mem::take(&mut self.run);
        while run > LONGEST_RUN.into() {
            self.controls.push(LONGEST_RUN);
            run -= u32::from(LONGEST_RUN);
        }
        if run != 0 {
            self.controls.push(ending | run as u8);
        }
    }

    #[inline(always)]
    pub fn direct<const N: usize>(&mut self, directive: u8, details: [u8; N]) {
        self.end_run(0);
        self.controls.push(directive);
        self.details.extend_from_slice(&details);
    }

    pub fn new_register(&mut self, core: CoreId, number: usize, value: u32) {
        self.direct(NEW_REGISTER, [core.into(), number as u8]);
        self.details.extend(value.to_le_bytes());
    }

    /// Adds the coded operands of an instruction, and says whether its effects fit the templates.
    #[inline(always)]
    pub fn add_operands(&mut self, known: &Site, mut effects: &[FlatEffect]) -> bool {
        // With room for all, the loop calls nothing.
        self.operands.reserve(2 * known.templates.len());
        for &(shape, [first, second]) in &known.templates {
            match effects.split_first() {
                Some((effect, rest)) if effect.shape == shape => {
                    if let Some(track) = first {
                        push_if_room(&mut self.operands, Operand::new(track.into(), effect.value));
                    }
                    if let Some(track) = second {
                        push_if_room(
                            &mut self.operands,
                            Operand::new(track.into(), effect.second),
                        );
                        self.follow_window(effect);
                    }
                    effects = rest;
                }
                _ if first.is_some() => _ = push_if_room(&mut self.operands, Operand::ABSENT),
                _ => return false,
            }
        }
        effects.is_empty()
    }

    /// Adds the coded operand of an effect that fits its template, if that calls nothing.
    #[inline(always)]
    pub fn add_operand(
        &mut self,
        key: &InstructionKey,
        effect: FlatEffect,
        sums: [bool; 2],
    ) -> bool {
        let [has_value, has_second] = effect.shape.operands();
        let operand = |which, value| Operand::new(track_of(key.site(), 0, which), value);
        match (has_value && !sums[0], has_second && !sums[1]) {
            (true, false) => push_if_room(&mut self.operands, operand(0, effect.value)),
            (false, true) => push_if_room(&mut self.operands, operand(1, effect.second)),
            (are_both_coded, _) => !are_both_coded,
        }
    }

    /// Takes a conditional move that has not moved, if that is what `effect` stands for.
    #[inline(always)]
    pub fn add_absence(&mut self, effect: FlatEffect, is_set_expected: bool) -> bool {
        effect.shape.is(EffectKind::Nothing)
            && is_set_expected
            && push_if_room(&mut self.operands, Operand::ABSENT)
    }

    /// Follows an effect into the window that it gives, if it gives one.
    #[inline(always)]
    pub fn follow_window(&mut self, effect: &FlatEffect) {
        if let Some(window) = effect.new_window() {
            self.context[1] = window.number();
            self.windows |= 1 << window.number();
        }
    }
}
