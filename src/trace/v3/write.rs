//! The sink that writes a chunk's columns as the instructions complete.

use super::keyframe::ChunkHead;
use super::steps::*;
use crate::address::{Addr, CoreId};
use crate::isa::meaning::Vector;
use crate::isa::{AddressRegister, Code, Special};
use crate::model::event::{Effect, EffectKind, Event, FlatEffect, Kind, KindSet, Shape, SlotId};
use crate::model::{
    ChunkEnd, Completed, EventIndex, Footprint, InstructionKey, Register, SITES, Sink, Sum, Sums,
    Window, site_of,
};
use crate::trace::columns::put_code;
use crate::trace::tables;
use crate::trace::wire::Written;
use std::collections::VecDeque;
use std::io;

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

/// The instruction that a site last had, in this chunk or an earlier one.
#[derive(Clone, Default)]
struct Site {
    code: Option<(Addr, Code)>,
    /// Its [`InstructionKey::identity`], if this chunk has given all that is here.
    given: Option<u64>,
    /// The shape of each effect, and the tracks of those of its operands that are coded.
    templates: Vec<(Shape, [Option<u16>; 2])>,
    /// The templates as they are written.
    bytes: Vec<u8>,
}

/// What a chunk's events come to, before anything is coded or compressed.
#[derive(Default)]
struct Columns {
    controls: Vec<u8>,
    /// How many instructions have completed since the last control byte.
    run: u32,
    /// The core and the window of the next one.
    context: [u8; 2],
    details: Vec<u8>,
    operands: Vec<Operand>,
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

/// Adds to a column unless that has to grow, and says whether it has.
#[inline(always)]
fn push_if_room<T>(column: &mut Vec<T>, item: T) -> bool {
    let has_room = column.len() != column.capacity();
    if has_room {
        column.push(item);
    }
    has_room
}

impl Site {
    #[inline(always)]
    fn has(&self, key: &InstructionKey, code: &Code) -> bool {
        self.given == Some(key.identity)
            && (key.word() != 0 || self.code.as_ref().is_some_and(|own| own.1 == *code))
    }

    fn add_template(&mut self, site: usize, shape: Shape, sums: [Option<Sum>; 2]) {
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
    fn end_run(&mut self, ending: u8) {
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
    fn direct<const N: usize>(&mut self, directive: u8, details: [u8; N]) {
        self.end_run(0);
        self.controls.push(directive);
        self.details.extend_from_slice(&details);
    }

    fn new_register(&mut self, core: CoreId, number: usize, value: u32) {
        self.direct(NEW_REGISTER, [core.into(), number as u8]);
        self.details.extend(value.to_le_bytes());
    }

    /// Adds the coded operands of an instruction, and says whether its effects fit the templates.
    #[inline(always)]
    fn add_operands(&mut self, known: &Site, mut effects: &[FlatEffect]) -> bool {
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
    fn add_operand(&mut self, key: &InstructionKey, effect: FlatEffect, sums: [bool; 2]) -> bool {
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
    fn add_absence(&mut self, effect: FlatEffect, is_set_expected: bool) -> bool {
        effect.shape.is(EffectKind::Nothing)
            && is_set_expected
            && push_if_room(&mut self.operands, Operand::ABSENT)
    }

    /// Follows an effect into the window that it gives, if it gives one.
    #[inline(always)]
    fn follow_window(&mut self, effect: &FlatEffect) {
        if let Some(window) = effect.new_window() {
            self.context[1] = window.number();
            self.windows |= 1 << window.number();
        }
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
        self.before_bundle = [self.columns.operands.len(), self.columns.data.len()];
        self.sites[key.site()].has(key, code)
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
            Ok(vector) => self.columns.data.extend_from_slice(vector),
            Err(_) => self.columns.data.extend_from_slice(bytes),
        }
    }

    #[inline(always)]
    fn end_bundle(&mut self, end: Option<Addr>) {
        if let Some(end) = end {
            (self.columns.run, self.next) = (self.columns.run + 1, end);
        } else {
            self.columns.operands.truncate(self.before_bundle[0]);
            self.columns.data.truncate(self.before_bundle[1]);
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
            self.columns.data.extend_from_slice(step.data);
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
            data: like(&last.data),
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

impl RawChunk {
    /// Whether most of it is the values of wide effects, so that it takes longer to move than to pack.
    pub fn is_bulky(&self) -> bool {
        self.columns.data.len() > 1 << 18
    }

    /// The parts of its events block.
    pub fn parts(&self) -> io::Result<[std::borrow::Cow<'_, [u8]>; 7]> {
        let Columns {
            controls,
            details,
            operands,
            data,
            ..
        } = &self.columns;
        let (modes, operands) = code_operands(operands);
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
            controls.into(),
            modes.into(),
            operands.into(),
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
        let mut addresses = Vec::from_iter(
            executed
                .iter()
                .copied()
                .chain(others.iter().filter_map(Event::pc)),
        );
        // They are mostly in order already, which this sort gains from.
        addresses.sort();
        let executed = addresses
            .iter()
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
