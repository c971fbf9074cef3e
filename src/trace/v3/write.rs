//! The sink that writes a chunk's columns as the instructions complete.

use super::keyframe::ChunkHead;
use super::steps::*;
use crate::address::{Addr, CoreId};
use crate::isa::{AddressRegister, Code, Special};
use crate::model::event::{Effect, EffectKind, Event, FlatEffect, Kind, KindSet, Shape};
use crate::model::{ChunkEnd, Completed, EventIndex, Footprint, Register, Sink, Sum, Window};
use crate::trace::columns::put_code;
use crate::trace::tables;
use crate::trace::wire::Written;
use std::collections::VecDeque;
use std::io;

/// In a site's key, this stands in place of a scalar instruction's word.
const BUNDLE: u32 = 1 << 24;

/// The part of a site that every instruction needs. Two of these fill a cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct CodeSlot {
    /// The instruction's address and word.
    key: u64,
    first: Template,
}

impl CodeSlot {
    const EMPTY: Self = Self {
        key: u64::MAX,
        first: Template::EMPTY,
    };

    #[inline(always)]
    fn key(pc: Addr, word: u32) -> u64 {
        u64::from(word) << 32 | u64::from(pc.0)
    }
}

/// What a chunk's events come to, before anything is compressed.
#[derive(Default)]
struct Columns {
    controls: Column,
    details: Vec<u8>,
    operands: [Column; 2],
    data: Vec<u8>,
    others: Vec<Event>,
    /// The address of each instruction, the shape of each effect, and one bit for each window, as
    /// they first came. The chunk's footprint follows from these.
    executed: Vec<Addr>,
    shapes: Vec<Shape>,
    windows: u16,
    /// One bit for each core whose address registers the chunk has given.
    cores: u8,
    has_looped: bool,
}

impl Columns {
    #[inline(always)]
    fn make_room(&mut self) {
        let [first, second] = &mut self.operands;
        for column in [&mut self.controls, first, second] {
            column.make_room();
        }
    }

    #[cold]
    fn new_shape(&mut self, shape: Shape, sums: [Option<Sum>; 2]) -> Template {
        self.shapes.push(shape);
        self.controls.push(NEW_SHAPE);
        self.details.extend(shape.bytes());
        let base_of = |which: usize| {
            let Some(Sum { register, offset }) = sums[which] else {
                self.details.push(CODED);
                return Some((CODED, 0));
            };
            let base = register.map_or(CONSTANT, AddressRegister::number);
            self.details.push(base);
            self.details.extend(offset.to_le_bytes());
            Some((base, offset))
        };
        Template::new(shape, base_of).unwrap_or(Template::EMPTY)
    }

    #[cold]
    fn new_register(&mut self, core: CoreId, number: usize, value: u32) {
        self.controls.push(NEW_REGISTER);
        self.details.extend([core.into(), number as u8]);
        self.details.extend(value.to_le_bytes());
    }

    /// Gives the modes of its operands, of which only those that `are_coded` have any.
    #[inline(always)]
    fn put(
        &mut self,
        template: &mut Template,
        recent: &mut Recent,
        effect: FlatEffect,
        are_coded: [bool; 2],
    ) -> u8 {
        let mut put = |which: usize, value| match are_coded[which] {
            true => template.tracks[which].put(recent, &mut self.operands[which], value),
            false => 0,
        };
        put(0, effect.value) | put(1, effect.second) << 3
    }
}

/// A whole chunk, which any thread can go on to pack.
pub struct RawChunk {
    columns: Columns,
    pub end: ChunkEnd,
}

/// Makes a [`RawChunk`] of each chunk. Its bytes depend only on the events, and not on how the
/// engine came to run them.
pub struct ColumnWriter {
    columns: Columns,
    sites: Box<[CodeSlot; SITES]>,
    /// For each site, the code of a bundle and the templates of the effects after the first.
    rest: Vec<(Code, Vec<Template>)>,
    targets: Box<[Addr; SITES]>,
    recent: Recent,
    /// The core and the window of the last instruction, and the address that it went on to.
    context: [u8; 2],
    next: Addr,
    pub finished: VecDeque<RawChunk>,
}

impl Default for ColumnWriter {
    fn default() -> Self {
        Self {
            columns: Columns::default(),
            sites: Box::new([CodeSlot::EMPTY; SITES]),
            rest: vec![(Code::Scalar(0), Vec::new()); SITES],
            targets: Box::new([Addr(0); SITES]),
            recent: [0; _],
            context: [0; 2],
            next: Addr(0),
            finished: VecDeque::new(),
        }
    }
}

impl ColumnWriter {
    #[cold]
    fn new_code(&mut self, pc: Addr, word: u32, code: Code) {
        // The same shapes may have other sums now, so they will be given again.
        self.sites[site_of(pc)] = CodeSlot {
            key: CodeSlot::key(pc, word),
            ..CodeSlot::EMPTY
        };
        let (known, rest) = &mut self.rest[site_of(pc)];
        *known = code;
        rest.clear();
        self.columns.executed.push(pc);
        self.columns.controls.push(NEW_CODE);
        put_code(&mut self.columns.details, code);
    }
}

impl Sink for ColumnWriter {
    #[inline]
    fn go_to(&mut self, core: CoreId, window: Window, pc: Addr, registers: &[u32]) {
        let (columns, context) = (&mut self.columns, [core.into(), window.number()]);
        columns.windows |= 1 << window.number();
        columns.make_room();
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
        if std::mem::replace(&mut self.context, context) != context {
            columns.controls.push(NEW_CONTEXT);
            columns.details.extend(context);
        }
        if std::mem::replace(&mut self.next, pc) != pc {
            columns.controls.push(NEW_PC);
            columns.details.extend(pc.0.to_le_bytes());
        }
    }

    #[inline(always)]
    fn is_ready_for(&self, pc: Addr, word: u32, FlatEffect { shape, .. }: FlatEffect) -> bool {
        let site = &self.sites[site_of(pc)];
        site.key == CodeSlot::key(pc, word)
            && (shape.is(EffectKind::Nothing) || site.first.shape == shape)
    }

    #[inline(always)]
    fn short_step(&mut self, pc: Addr, end: Addr, effect: FlatEffect, sums: [bool; 2]) {
        let are_coded = [0, 1].map(|which| effect.shape.operands()[which] && !sums[which]);
        self.next = end;
        let control = match effect.shape.is(EffectKind::Nothing) {
            true => NO_EFFECT,
            false => self.columns.put(
                &mut self.sites[site_of(pc)].first,
                &mut self.recent,
                effect,
                are_coded,
            ),
        };
        self.columns.controls.push(control);
    }

    #[inline(always)]
    fn step(&mut self, step: Completed, sums: &dyn Fn(Shape) -> [Option<Sum>; 2]) {
        let Completed {
            pc,
            end,
            code,
            effects: list,
            data,
        } = step;
        let word = if let Code::Scalar(word) = *code {
            word
        } else {
            BUNDLE
        };
        if self.sites[site_of(pc)].key != CodeSlot::key(pc, word)
            || (word == BUNDLE && self.rest[site_of(pc)].0 != *code)
        {
            self.new_code(pc, word, *code);
        }
        self.next = end;
        if list.len() > 1 {
            self.columns.make_room();
        }
        if list.is_empty() {
            self.columns.controls.push(NO_EFFECT);
        }
        let (site, (_, rest)) = (&mut self.sites[site_of(pc)], &mut self.rest[site_of(pc)]);
        for (position, &effect) in list.iter().enumerate() {
            let template = if position == 0 {
                &mut site.first
            } else {
                further(rest, position - 1)
            };
            if template.shape != effect.shape {
                *template = self.columns.new_shape(effect.shape, sums(effect.shape));
            }
            let are_coded = template.bases.map(|base| base == CODED);
            let modes = self
                .columns
                .put(template, &mut self.recent, effect, are_coded);
            let more = HAS_MORE * u8::from(position + 1 < list.len());
            self.columns.controls.push(modes | more);
        }
        if !data.is_empty() {
            self.columns.data.extend_from_slice(data);
        }
    }

    #[inline(always)]
    fn jump(&mut self, pc: Addr, next: Addr, looped: bool) {
        let Columns {
            controls,
            details,
            has_looped,
            ..
        } = &mut self.columns;
        self.next = next;
        let is_new = std::mem::replace(&mut self.targets[site_of(pc)], next) != next;
        if is_new {
            controls.insert_before_last(NEW_TARGET);
            details.extend((next - pc).to_le_bytes());
        }
        if looped {
            controls.insert_before_last(LOOPED);
            *has_looped = true;
        }
        controls.mark_last(JUMPS);
    }

    fn event(&mut self, _: EventIndex, event: Event) {
        self.columns.make_room();
        self.columns.controls.push(OTHER_EVENT);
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
        for &pc in &self.columns.executed {
            self.sites[site_of(pc)] = CodeSlot::EMPTY;
            self.targets[site_of(pc)] = Addr(0);
        }
        (self.recent, self.context, self.next) = ([0; _], [0; 2], Addr(0));
        let Columns {
            controls,
            operands,
            data,
            ..
        } = &mut self.columns;
        let next = Columns {
            controls: controls.start_anew(),
            operands: operands.each_mut().map(Column::start_anew),
            data: Vec::with_capacity(data.len()),
            ..Columns::default()
        };
        RawChunk {
            columns: std::mem::replace(&mut self.columns, next),
            end,
        }
    }
}

impl RawChunk {
    /// The parts of its events block.
    pub fn parts(&self) -> io::Result<[std::borrow::Cow<'_, [u8]>; 7]> {
        let Columns {
            controls,
            details,
            operands: [first, second],
            data,
            ..
        } = &self.columns;
        let mut others = Vec::new();
        for event in &self.columns.others {
            minicbor::encode(tables::Event::from_model(event), &mut others)
                .map_err(io::Error::other)?;
        }
        let head = tables::write::<ChunkHead>(&self.end.head)?;
        Ok([
            head.into(),
            details.into(),
            others.into(),
            controls.earlier[..].into(),
            first.earlier[..].into(),
            second.earlier[..].into(),
            data.into(),
        ])
    }

    /// The kinds that its instructions may have.
    pub fn kinds(&self) -> KindSet {
        let special = self
            .columns
            .shapes
            .iter()
            .filter_map(|shape| shape.kind().event_kind());
        special
            .chain(self.columns.executed.first().map(|_| Kind::Exec))
            .fold(KindSet::default(), KindSet::with)
    }

    /// An address register counts as written in each window that the chunk has had.
    pub fn footprint(&self) -> Footprint {
        let Columns {
            others,
            executed,
            shapes,
            windows,
            has_looped,
            ..
        } = &self.columns;
        let executed = executed
            .iter()
            .copied()
            .chain(others.iter().filter_map(Event::pc));
        let executed = executed
            .map(|pc| u64::from(pc.0)..u64::from(pc.0) + 1)
            .collect();
        let mut footprint = Footprint {
            written: self.end.changes.written.clone(),
            executed,
            ..Footprint::default()
        };
        let mut entered = 0u16;
        for effect in shapes.iter().filter_map(|&shape| {
            FlatEffect {
                shape,
                ..FlatEffect::default()
            }
            .effect()
        }) {
            match effect {
                Effect::Entry { register, .. } => entered |= 1 << register.number(),
                Effect::Mpu { .. } => footprint.mpu_entries = u16::MAX,
                _ => {}
            }
            effect.register_writes(Window::at(0), Addr(0), |register, _| match register {
                Register::Address(physical) => {
                    footprint.named_registers |= 1 << (physical.index() % 16)
                }
                _ => footprint.note_write(register),
            });
        }
        let named = footprint.named_registers;
        for window in (0..16)
            .filter(|number| windows >> number & 1 == 1)
            .map(Window::numbered)
        {
            for (names, window) in [(named, window), (entered, window.rotated(1))] {
                let registers =
                    AddressRegister::all().filter(|register| names >> register.number() & 1 == 1);
                registers.for_each(|register| footprint.note_write(window.register(register)));
            }
        }
        others
            .iter()
            .for_each(|event| event.register_writes(|register, _| footprint.note_write(register)));
        if *has_looped {
            footprint.note_write(Register::Special(Special::Lcount));
        }
        footprint
    }
}
