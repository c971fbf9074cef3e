//! The sink that writes a chunk's columns as the instructions complete.

use super::RawChunk;
use super::columns::{Columns, Data, Site, push_if_room};
use super::steps::*;
use crate::address::{Addr, CoreId};
use crate::files::AlignedBytes;
use crate::isa::Code;
use crate::isa::meaning::Vector;
use crate::model::event::{EffectKind, Event, FlatEffect, Shape, SlotId};
use crate::model::{
    ChunkEnd, Completed, EventIndex, InstructionKey, Register, SITES, Sink, Sums, Window, site_of,
};
use crate::trace::columns::put_code;
use std::collections::VecDeque;

/// No instruction has this signature.
const UNKNOWN: u64 = u64::MAX;

/// One number for a scalar instruction and the template of its only effect. Its bytes say all the
/// rest about that template.
#[inline(always)]
fn signature(key: &InstructionKey, shape: Shape) -> u64 {
    let [kind, _, _, sharing] = shape.bytes();
    key.identity | u64::from(kind | sharing) << 56
}

/// The same for the first effect of a bundle's slot. The bundle's bytes are compared apart from this.
#[inline(always)]
fn slot_signature(key: &InstructionKey, shape: Shape) -> u64 {
    key.identity | u64::from(u32::from_le_bytes(shape.bytes())) << 32
}

/// Makes a [`RawChunk`] of each chunk. Its bytes depend only on the events, and not on how the
/// engine came to run them.
pub struct ColumnWriter {
    columns: Columns,
    sites: Box<[Site; SITES]>,
    /// For each site, all that a short step has to compare, and the target of its last jump.
    signatures: Box<[u64; SITES]>,
    targets: Box<[Addr; SITES]>,
    slot_signatures: Box<[u64; SITES]>,
    /// How many operands and bytes of data there were before the bundle that is under way.
    before_bundle: [usize; 2],
    /// The address that the last instruction went on to.
    next: Addr,
    pub finished: VecDeque<RawChunk>,
}

impl Default for ColumnWriter {
    fn default() -> Self {
        Self {
            columns: Columns::default(),
            sites: Box::new(std::array::from_fn(|_| Site::default())),
            signatures: Box::new([UNKNOWN; _]),
            targets: Box::new([Addr(0); _]),
            slot_signatures: Box::new([UNKNOWN; _]),
            before_bundle: [0; 2],

            next: Addr(0),
            finished: VecDeque::new(),
        }
    }
}

impl ColumnWriter {
    /// Gives the code and the templates of an instruction that its site does not describe.
    #[cold]
    fn describe(&mut self, key: &InstructionKey, &code: &Code, effects: &[FlatEffect], sums: Sums) {
        let (columns, known) = (&mut self.columns, &mut self.sites[key.site()]);
        let is_same = known.code.replace((key.pc(), code)) == Some((key.pc(), code));
        let shapes = effects.iter().map(|effect| effect.shape);
        if !is_same
            || !shapes
                .clone()
                .eq(known.templates.iter().map(|template| template.0))
        {
            known.templates.clear();
            known.bytes.clear();
            for (position, shape) in shapes.clone().enumerate() {
                known.add_template(key.site(), shape, sums(position));
            }
        }
        if known.given.replace(key.identity).is_some() && is_same {
            columns.direct(NEW_TEMPLATES, []);
        } else {
            columns.direct(NEW_CODE, []);
            columns.executed.push(key.pc());
            put_code(&mut columns.details, code);
        }
        columns.details.push(effects.len() as u8);
        columns.details.extend(&known.bytes);
        columns.shapes.extend(shapes);
        columns.add_operands(known, effects);
        let slots = if let Code::Scalar(_) = code {
            0
        } else {
            code.length() as u8 / 2
        };
        for slot in (0..slots).map(SlotId) {
            let own = || {
                effects
                    .iter()
                    .map(|effect| effect.shape)
                    .filter(|shape| shape.slot() == slot)
            };
            // The first effect of an access in several parts does not say what the others are.
            let is_split = own()
                .filter(|shape| shape.is(EffectKind::Read) || shape.is(EffectKind::StoreWide))
                .count()
                > 1;
            let signature = slot_signature(key, own().next().unwrap_or(Shape::NOTHING));
            self.slot_signatures[key.of_slot(slot).site()] =
                if is_split { UNKNOWN } else { signature };
        }
        self.signatures[key.site()] = match (code, effects) {
            (Code::Scalar(_), []) => signature(key, Shape::NOTHING),
            (Code::Scalar(_), [only]) => signature(key, only.shape),
            _ => UNKNOWN,
        };
    }
}

impl Sink for ColumnWriter {
    #[inline(always)]
    fn go_to(&mut self, core: CoreId, window: Window, pc: Addr, registers: &[u32]) {
        let (columns, context) = (&mut self.columns, [core.into(), window.number()]);
        columns.windows |= 1 << window.number();
        if columns.cores >> core.index() & 1 == 0 {
            columns.cores |= 1 << core.index();
            for (number, &value) in registers
                .iter()
                .enumerate()
                .filter(|(_, value)| **value != 0)
            {
                columns.new_register(core, number, value);
            }
        }
        if std::mem::replace(&mut columns.context, context) != context {
            columns.direct(NEW_CONTEXT, context);
        }
        if std::mem::replace(&mut self.next, pc) != pc {
            columns.direct(NEW_PC, pc.0.to_le_bytes());
        }
    }

    #[inline(always)]
    fn short_step(
        &mut self,
        key: &InstructionKey,
        end: Addr,
        effect: FlatEffect,
        sums: [bool; 2],
    ) -> bool {
        let known = self.signatures[key.site()];
        let is_taken = match known == signature(key, effect.shape) {
            true => self.columns.add_operand(key, effect, sums),
            false => self.columns.add_absence(
                effect,
                known == key.identity | (EffectKind::Set as u64) << 56,
            ),
        };
        if is_taken {
            self.columns.run += 1;
            self.columns.follow_window(&effect);
            self.next = end;
        }
        is_taken
    }

    #[inline(always)]
    fn begin_bundle(&mut self, key: &InstructionKey, code: &Code) -> bool {
        self.before_bundle = [self.columns.operands.len(), self.columns.data.0.len()];
        // A scalar instruction's signature has a lower last byte.
        let (known, signature) = (
            &mut self.signatures[key.site()],
            0xFE << 56 | u64::from(key.serial),
        );
        if *known != signature && self.sites[key.site()].has(key, code) {
            *known = signature;
        }
        *known == signature
    }

    #[inline(always)]
    fn short_slot(&mut self, key: &InstructionKey, effect: FlatEffect, sums: [bool; 2]) -> bool {
        let known = self.slot_signatures[key.site()];
        match known == slot_signature(key, effect.shape) {
            true => self.columns.add_operand(key, effect, sums),
            false => self.columns.add_absence(
                effect,
                known << 24 == (key.identity | (EffectKind::Set as u64) << 32) << 24,
            ),
        }
    }

    #[inline(always)]
    fn add_data(&mut self, bytes: &[u8], size: u8) {
        let bytes = &bytes[..size.into()];
        // A copy whose size is known needs no call.
        match <&Vector>::try_from(bytes) {
            Ok(vector) => self.columns.data.0.extend_from_slice(vector),
            Err(_) => self.columns.data.0.extend_from_slice(bytes),
        }
    }

    #[inline(always)]
    fn end_bundle(&mut self, end: Option<Addr>) {
        if let Some(end) = end {
            (self.columns.run, self.next) = (self.columns.run + 1, end);
        } else {
            self.columns.operands.truncate(self.before_bundle[0]);
            self.columns.data.0.truncate(self.before_bundle[1]);
        }
    }

    #[inline(always)]
    fn step(&mut self, step: Completed, sums: Sums) {
        let (known, before) = (&self.sites[step.key.site()], self.columns.operands.len());
        if !(known.has(step.key, step.code) && self.columns.add_operands(known, step.effects)) {
            self.columns.operands.truncate(before);
            self.describe(step.key, step.code, step.effects, sums);
        }
        if !step.data.is_empty() {
            self.columns.data.0.extend_from_slice(step.data);
        }
        self.columns.run += 1;
        self.next = step.end;
    }

    #[inline(always)]
    fn jump(&mut self, key: &InstructionKey, next: Addr, looped: bool) {
        let is_new = std::mem::replace(&mut self.targets[key.site()], next) != next;
        if is_new {
            self.columns
                .details
                .extend_from_slice(&(next - key.pc()).to_le_bytes());
        }
        self.columns
            .end_run(JUMPS | (NEW_TARGET * u8::from(is_new)) | (LOOPED * u8::from(looped)));
        self.columns.has_looped |= looped;
        self.next = next;
    }

    #[inline(always)]
    fn short_jump(&mut self, key: &InstructionKey, next: Addr) -> bool {
        let Columns { controls, run, .. } = &mut self.columns;
        let is_taken = self.targets[key.site()] == next
            && *run <= LONGEST_RUN.into()
            && push_if_room(controls, JUMPS | *run as u8);
        if is_taken {
            (*run, self.next) = (0, next);
        }
        is_taken
    }

    fn event(&mut self, _: EventIndex, event: Event) {
        self.columns.direct(OTHER_EVENT, []);
        event.register_writes(|register, value| {
            if let (Register::Address(physical), Some(value), Some(core)) =
                (register, value, event.core())
            {
                self.columns.new_register(core, physical.index(), value);
            }
        });
        self.columns.others.push(event);
    }

    fn end_chunk(&mut self, end: ChunkEnd) {
        let chunk = self.finish(end);
        self.finished.push_back(chunk);
    }
}

impl ColumnWriter {
    /// Gives the chunk, and forgets all about it.
    pub fn finish(&mut self, end: ChunkEnd) -> RawChunk {
        self.columns.end_run(0);
        for site in self.columns.executed.iter().copied().map(site_of) {
            (
                self.sites[site].given,
                self.signatures[site],
                self.targets[site],
            ) = (None, UNKNOWN, Addr(0));
        }
        self.next = Addr(0);
        // The next chunk is likely to be much like this one.
        fn like<T>(column: &[T]) -> Vec<T> {
            Vec::with_capacity(column.len() + column.len() / 4)
        }
        let last = &self.columns;
        let next = Columns {
            controls: like(&last.controls),
            details: like(&last.details),
            operands: like(&last.operands),
            data: Data(AlignedBytes::with_capacity(
                0,
                last.data.0.len() + last.data.0.len() / 4,
            )),
            others: like(&last.others),
            executed: like(&last.executed),
            shapes: like(&last.shapes),
            ..Columns::default()
        };
        RawChunk {
            columns: std::mem::replace(&mut self.columns, next),
            end,
        }
    }
}
