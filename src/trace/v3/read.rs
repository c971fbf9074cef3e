//! Reads a chunk's columns, to keep its events or only to look at them.

use super::keyframe::ChunkHead;
use super::steps::*;
use crate::address::{Addr, CoreId, MAX_CORES};
use crate::isa::Code;
use crate::model::event::{
    Body, EffectKind, EffectKinds, Effects, Event, FlatEffect, MOST_EFFECTS, Shape, Step,
};
use crate::model::{CHUNK_EVENTS, Chunk, Physical, Window};
use crate::trace::columns::{parts, take, take_code};
use crate::trace::tables;
use crate::trace::wire::Wire;
use std::hint::select_unpredictable as select;
use std::mem::ManuallyDrop;
use std::ops::ControlFlow;

#[derive(Clone, Copy)]
struct KnownCode {
    /// The word of a scalar instruction.
    word: u32,
    length: u8,
    /// Whether its step cannot be short, even with one effect: it is a bundle, or that effect is wide.
    is_long: bool,
    target: Addr,
    first: Template,
}

/// The address registers, from which sums are worked out.
#[derive(Default)]
struct Registers {
    core: CoreId,
    window: Window,
    /// That core's a0 to a15, then zeros, and last a place for results that go to no register.
    visible: [u32; 32],
    /// Each core's panes of eight. The two that are visible are stale.
    panes: [[[u32; 8]; Window::PANES as usize]; MAX_CORES],
}

impl Registers {
    /// Lets `change` set any register, the core or the window.
    #[inline(always)]
    fn change(&mut self, change: impl FnOnce(&mut Self)) {
        for (pane, values) in self
            .window
            .panes()
            .into_iter()
            .zip(self.visible.as_chunks().0)
        {
            self.panes[self.core.index()][pane] = *values;
        }
        change(self);
        for (pane, values) in self
            .window
            .panes()
            .into_iter()
            .zip(self.visible.as_chunks_mut().0)
        {
            *values = self.panes[self.core.index()][pane];
        }
    }

    #[inline(never)]
    fn set(&mut self, core: CoreId, register: Physical, value: u32) {
        self.change(|all| all.panes[core.index()].as_flattened_mut()[register.index()] = value);
    }

    /// Follows an effect of the instruction that ends at `end`.
    #[inline(always)]
    fn apply(
        &mut self,
        FlatEffect {
            shape,
            value,
            second,
        }: FlatEffect,
        end: Addr,
    ) {
        use EffectKind::{Call, Entry, Load, Set};
        let sets = shape
            .kinds()
            .intersects(const { EffectKinds::of(&[Set, Load, Call]) });
        // Which kind of effect comes next is hard to predict, so this does not branch on the usual ones.
        self.visible[usize::from(select(sets, shape.number() % 16, 31))] =
            select(shape.is(Call), end.0, value);
        if shape.is(Entry) {
            self.set(
                self.core,
                Window::of(second).physical(shape.number().into()),
                value,
            );
        }
    }
}

/// What the writer knew, and the columns that only the rarer cases read.
struct History<'a> {
    sites: Box<[KnownCode; SITES]>,
    /// For each site, its code and the templates of the effects after the first.
    rest: Vec<(Code, Vec<Template>)>,
    recent: Recent,
    registers: Registers,
    looped: bool,
    details: &'a [u8],
    data: &'a [u8],
}

impl Template {
    #[inline(always)]
    fn take(
        &mut self,
        recent: &mut Recent,
        registers: &Registers,
        operands: &mut [&[u8]; 2],
        control: u8,
    ) -> Option<FlatEffect> {
        let mut values = [0; 2];
        for which in 0..2 {
            let track = &mut self.tracks[which];
            values[which] = match self.bases[which] {
                CODED => track.take(recent, &mut operands[which], control >> (3 * which) & 7)?,
                base => track
                    .last
                    .wrapping_add(registers.visible[usize::from(base) % 32]),
            };
        }
        let [value, second] = values;
        Some(FlatEffect {
            shape: self.shape,
            value,
            second,
        })
    }
}

impl History<'_> {
    /// Follows a directive about the effect at `position` of the instruction at `pc`.
    #[inline(never)]
    fn follow(&mut self, directive: u8, pc: Addr, position: usize) -> Option<()> {
        let (site, (code, rest)) = (&mut self.sites[site_of(pc)], &mut self.rest[site_of(pc)]);
        match directive {
            NEW_CONTEXT => {
                let [core, window] = take(&mut self.details)?;
                let context = (core.try_into().ok()?, Window::numbered(window));
                self.registers
                    .change(|all| (all.core, all.window) = context);
            }
            NEW_REGISTER => {
                let [core, number, value @ ..] = take::<6>(&mut self.details)?;
                self.registers.set(
                    core.try_into().ok()?,
                    Physical::numbered(number)?,
                    u32::from_le_bytes(value),
                );
            }
            NEW_CODE => {
                *code = take_code(&mut self.details)?;
                site.word = if let Code::Scalar(word) = *code {
                    word
                } else {
                    0
                };
                site.length = code.length() as u8;
            }
            NEW_SHAPE => {
                let template = if position == 0 {
                    &mut site.first
                } else {
                    further(rest, position - 1)
                };
                let shape = Shape::from_bytes(take(&mut self.details)?)?;
                *template = Template::new(shape, |_| match take(&mut self.details)? {
                    [CODED] => Some((CODED, 0)),
                    [base @ ..CODED] => Some((base, u32::from_le_bytes(take(&mut self.details)?))),
                    _ => None,
                })?;
            }
            NEW_TARGET => site.target = pc + u32::from_le_bytes(take(&mut self.details)?),
            LOOPED => self.looped = true,
            _ => return None,
        }
        site.is_long = site.length > 3 || site.first.shape.data_size().is_some();
        Some(())
    }

    /// Reads on from an instruction's first control byte, and gives its last with its effects.
    #[inline(never)]
    fn take_long(
        &mut self,
        pc: Addr,
        mut control: u8,
        controls: &mut &[u8],
        operands: &mut [&[u8]; 2],
    ) -> Option<(u8, Body)> {
        let mut effects = Effects::default();
        while control & 7 != NO_EFFECT {
            let template = match effects.list().len() {
                0 => &mut self.sites[site_of(pc)].first,
                MOST_EFFECTS => return None,
                position => further(&mut self.rest[site_of(pc)].1, position - 1),
            };
            let effect = template.take(&mut self.recent, &self.registers, operands, control)?;
            match effect.shape.data_size() {
                Some(size) => {
                    effects.push_wide(effect.shape, self.data.split_off(..size)?, effect.second)
                }
                None => effects.push(effect),
            }
            if control & HAS_MORE == 0 {
                break;
            }
            [control] = take(controls)?;
            while control & DIRECTIVE == DIRECTIVE {
                self.follow(control, pc, effects.list().len())?;
                [control] = take(controls)?;
            }
        }
        let end = pc + self.sites[site_of(pc)].length.into();
        effects
            .list()
            .iter()
            .for_each(|&effect| self.registers.apply(effect, end));
        Some((control, Body::new(self.rest[site_of(pc)].0, effects)))
    }
}

/// Gives `each` the events and their positions, but for steps that `passes` holds back. It gives
/// the head, and the number of events unless `each` breaks off.
#[inline(always)]
fn each_event(
    raw: &[u8],
    mut passes: impl FnMut(&Step) -> bool,
    mut each: impl FnMut(usize, Event) -> ControlFlow<()>,
) -> Option<(&[u8], Option<usize>)> {
    let [head, details, others, mut controls, first, second, data] = parts(raw)?;
    let (mut others, mut operands) = (minicbor::Decoder::new(others), [first, second]);
    let mut history = History {
        sites: Box::new(
            [KnownCode {
                word: 0,
                length: 3,
                is_long: false,
                target: Addr(0),
                first: Template::EMPTY,
            }; SITES],
        ),
        rest: vec![(Code::Scalar(0), Vec::new()); SITES],
        recent: [0; _],
        registers: Registers::default(),
        looped: false,
        details,
        data,
    };
    let (mut pc, mut position) = (Addr(0), 0);
    while let Some([control]) = take(&mut controls) {
        let flow = if control & DIRECTIVE == DIRECTIVE {
            match control {
                OTHER_EVENT => Some(each(
                    position,
                    others.decode::<tables::Event>().ok()?.into_model()?,
                )),
                NEW_PC => {
                    pc = Addr(u32::from_le_bytes(take(&mut history.details)?));
                    continue;
                }
                _ => {
                    history.follow(control, pc, 0)?;
                    continue;
                }
            }
        } else {
            let step = |history: &mut History, control: u8, body| {
                let site = &history.sites[site_of(pc)];
                let next = if control & JUMPS == 0 {
                    pc + site.length.into()
                } else {
                    site.target
                };
                Step {
                    core: history.registers.core,
                    window: history.registers.window,
                    pc,
                    next,
                    looped: std::mem::take(&mut history.looped),
                    body,
                }
            };
            let site = &mut history.sites[site_of(pc)];
            if site.is_long | (control & HAS_MORE != 0) {
                // These go as copies, so that the originals can stay in registers.
                let (mut own_controls, mut own_operands) = (controls, operands);
                let (control, body) =
                    history.take_long(pc, control, &mut own_controls, &mut own_operands)?;
                (controls, operands) = (own_controls, own_operands);
                let step = step(&mut history, control, body);
                pc = step.next;
                passes(&step).then(|| each(position, Event::Step(step)))
            } else {
                let effect = if control & 7 == NO_EFFECT {
                    FlatEffect::default()
                } else {
                    site.first.take(
                        &mut history.recent,
                        &history.registers,
                        &mut operands,
                        control,
                    )?
                };
                history.registers.apply(effect, pc + site.length.into());
                let body = Body::Short {
                    word: site.word,
                    effect,
                };
                // Whatever a panic would drop needs an address, and so cannot stay in registers.
                let step = ManuallyDrop::new(step(&mut history, control, body));
                pc = step.next;
                passes(&step).then(|| each(position, Event::Step(ManuallyDrop::into_inner(step))))
            }
        };
        if flow.is_some_and(|flow| flow.is_break()) {
            return Some((head, None));
        }
        position += 1;
        if position > CHUNK_EVENTS {
            return None;
        }
    }
    Some((head, Some(position)))
}

/// It is `None` for bytes that no writer can have made.
pub fn decode_chunk(raw: &[u8]) -> Option<Chunk> {
    let mut events = Vec::with_capacity(parts::<7>(raw)?[3].len().min(CHUNK_EVENTS));
    let (head, _) = each_event(
        raw,
        |_| true,
        #[inline(always)]
        |_, event| {
            events.push(event);
            ControlFlow::Continue(())
        },
    )?;
    Some(Chunk {
        head: tables::read::<ChunkHead>(head)?,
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
    mut each: impl FnMut(usize, &Event) -> ControlFlow<()>,
) -> Option<()> {
    let each = |position: usize, event| {
        if (position as u64) < count {
            each(position, &event)
        } else {
            ControlFlow::Continue(())
        }
    };
    let (_, found) = each_event(raw, passes, each)?;
    found
        .is_none_or(|found| found as u64 == count)
        .then_some(())
}
