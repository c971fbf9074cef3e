//! Reads a chunk's columns, to keep its events or only to look at them.

use super::keyframe::ChunkHead;
use super::steps::*;
use crate::address::{Addr, CoreId, MAX_CORES};
use crate::isa::Code;
use crate::model::event::{
    Body, EffectKind, EffectKinds, Effects, Event, FlatEffect, MOST_EFFECTS, Shape, Step,
};
use crate::model::{CHUNK_EVENTS, Chunk, Physical, SITES, Window, site_of};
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
    /// Whether its step cannot be short: it is a bundle, or has a wide effect or several.
    is_long: bool,
    target: Addr,
    first: Template,
}

/// How an operand follows from the registers, unless it is coded.
#[derive(Clone, Copy)]
struct Formula {
    track: Option<u16>,
    shift: u8,
    /// A term that the sum lacks has a register that is always 0.
    registers: [u8; 2],
    factors: [u32; 2],
    constant: u32,
    mask: u32,
}

impl Formula {
    const ZERO: Self = Self {
        track: None,
        shift: 0,
        registers: [16; 2],
        factors: [0; 2],
        constant: 0,
        mask: u32::MAX,
    };

    fn read(details: &mut &[u8], track: u16) -> Option<Self> {
        let [flags] = take(details)?;
        let mut own = Self {
            track: (flags == CODED).then_some(track),
            ..Self::ZERO
        };
        for term in (0..2).filter(|term| flags >> term & 1 == 1) {
            let [register, exponent] = take(details)?;
            let one = if exponent & NEGATIVE == 0 {
                1
            } else {
                u32::MAX
            };
            (own.registers[term], own.factors[term]) = (register % 16, one << (exponent % 32));
        }
        if flags & HAS_CONSTANT != 0 {
            own.constant = u32::from_le_bytes(take(details)?);
        }
        if flags & HAS_FIELD != 0 {
            let [shift, bits] = take(details)?;
            (own.shift, own.mask) = (shift, !u32::MAX.unbounded_shl(bits.into()));
        }
        Some(own)
    }

    #[inline(always)]
    fn value(&self, registers: &Registers, is_address: bool) -> u32 {
        let held = |term: usize| registers.visible[usize::from(self.registers[term]) % 32];
        if is_address {
            return held(0).wrapping_add(held(1)).wrapping_add(self.constant);
        }
        let terms = held(0)
            .wrapping_mul(self.factors[0])
            .wrapping_add(held(1).wrapping_mul(self.factors[1]));
        terms
            .wrapping_add(self.constant)
            .wrapping_shr(self.shift.into())
            & self.mask
    }
}

/// One effect of an instruction.
#[derive(Clone, Copy)]
struct Template {
    shape: Shape,
    operands: [Formula; 2],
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
    fn turn_to(&mut self, core: CoreId, window: Window) {
        self.change(|all| (all.core, all.window) = (core, window));
    }

    #[inline(never)]
    fn set(&mut self, core: CoreId, register: Physical, value: u32) {
        self.change(|all| all.panes[core.index()].as_flattened_mut()[register.index()] = value);
    }

    /// Follows an effect of the instruction that ends at `end`.
    #[inline(always)]
    fn apply(&mut self, effect: FlatEffect, end: Addr) {
        use EffectKind::{Call, Entry, Load, Set};
        let FlatEffect { shape, value, .. } = effect;
        if let Some(window) = effect.new_window() {
            self.turn_to(self.core, window);
        }
        let sets = shape
            .kinds()
            .intersects(const { EffectKinds::of(&[Set, Load, Call, Entry]) });
        // Which kind of effect comes next is hard to predict, so this does not branch on the usual ones.
        self.visible[usize::from(select(sets, shape.number() % 16, 31))] =
            select(shape.is(Call), end.0, value);
    }
}

/// What the writer knew, and the columns that only the rarer cases read.
struct History<'a> {
    sites: Box<[KnownCode; SITES]>,
    /// For each site, its code and all its templates.
    whole: Vec<(Code, Vec<Template>)>,
    tracks: Box<[Track; SITES]>,
    registers: Registers,
    details: &'a [u8],
    data: &'a [u8],
}

impl Template {
    const EMPTY: Self = Self {
        shape: Shape::NOTHING,
        operands: [Formula::ZERO; 2],
    };

    fn read(details: &mut &[u8], site: usize, earlier: &[Self]) -> Option<Self> {
        let shape = Shape::from_bytes(take(details)?)?;
        let tracks = tracks_of(site, earlier.iter().map(|template| template.shape), shape);
        let mut template = Self {
            shape,
            ..Self::EMPTY
        };
        for which in (0..2).filter(|&which| shape.operands()[which]) {
            template.operands[which] = Formula::read(details, tracks[which])?;
        }
        Some(template)
    }

    /// An effect that is absent has no shape.
    #[inline(always)]
    fn effect(
        &self,
        tracks: &mut [Track; SITES],
        registers: &Registers,
        coded: &mut Coded,
    ) -> Option<FlatEffect> {
        let mut values = [0; 2];
        for (which, value) in values.iter_mut().enumerate() {
            *value = match self.operands[which].track {
                Some(track) => match take(&mut coded.modes)? {
                    [ABSENT] => return Some(FlatEffect::default()),
                    [mode] => tracks[usize::from(track) % SITES].take(mode, &mut coded.bytes)?,
                },
                None => self.operands[which].value(registers, which == 1),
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

/// What is left of the two columns of coded operands.
#[derive(Clone, Copy)]
struct Coded<'a> {
    modes: &'a [u8],
    bytes: &'a [u8],
}

impl History<'_> {
    /// Follows a directive that comes before the instruction at `pc`.
    #[inline(never)]
    fn follow(&mut self, directive: u8, pc: Addr) -> Option<()> {
        match directive {
            NEW_CONTEXT => {
                let [core, window] = take(&mut self.details)?;
                self.registers
                    .turn_to(core.try_into().ok()?, Window::numbered(window));
            }
            NEW_REGISTER => {
                let [core, number, value @ ..] = take::<6>(&mut self.details)?;
                self.registers.set(
                    core.try_into().ok()?,
                    Physical::numbered(number)?,
                    u32::from_le_bytes(value),
                );
            }
            NEW_CODE | NEW_TEMPLATES => {
                let (site, (code, templates)) =
                    (&mut self.sites[site_of(pc)], &mut self.whole[site_of(pc)]);
                if directive == NEW_CODE {
                    *code = take_code(&mut self.details)?;
                }
                let [count] = take(&mut self.details)
                    .filter(|&[count]| usize::from(count) <= MOST_EFFECTS)?;
                templates.clear();
                for _ in 0..count {
                    templates.push(Template::read(&mut self.details, site_of(pc), templates)?);
                }
                site.word = if let Code::Scalar(word) = *code {
                    word
                } else {
                    0
                };
                site.length = code.length() as u8;
                site.first = templates.first().copied().unwrap_or(Template::EMPTY);
                site.is_long =
                    site.length > 3 || count > 1 || site.first.shape.data_size().is_some();
            }
            _ => return None,
        }
        Some(())
    }

    /// Reads the effects of an instruction whose step may not be short.
    #[inline(never)]
    fn take_long(&mut self, pc: Addr, coded: &mut Coded) -> Option<Body> {
        let (mut effects, (code, templates)) = (Effects::default(), &self.whole[site_of(pc)]);
        for template in templates {
            let effect = template.effect(&mut self.tracks, &self.registers, coded)?;
            match effect.shape.data_size() {
                Some(size) => {
                    effects.push_wide(effect.shape, self.data.split_off(..size)?, effect.second)
                }
                None if effect.shape.is(EffectKind::Nothing) => {}
                None => effects.push(effect),
            }
        }
        let end = pc + self.sites[site_of(pc)].length.into();
        effects
            .list()
            .iter()
            .for_each(|&effect| self.registers.apply(effect, end));
        Some(Body::new(*code, effects))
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
    let [head, details, others, controls, modes, bytes, data] = parts(raw)?;
    let (mut others, mut coded) = (minicbor::Decoder::new(others), Coded { modes, bytes });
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
        whole: vec![(Code::Scalar(0), Vec::new()); SITES],
        tracks: Box::new([Track::default(); _]),
        registers: Registers::default(),
        details,
        data,
    };
    let (mut pc, mut position) = (Addr(0), 0);
    for &control in controls {
        let count = match control {
            OTHER_EVENT => {
                if each(
                    position,
                    others.decode::<tables::Event>().ok()?.into_model()?,
                )
                .is_break()
                {
                    return Some((head, None));
                }
                position += 1;
                0
            }
            NEW_PC => {
                pc = Addr(u32::from_le_bytes(take(&mut history.details)?));
                0
            }
            _ if (OTHER_EVENT..JUMPS).contains(&control) => {
                history.follow(control, pc).map(|()| 0)?
            }
            _ => control & LONGEST_RUN,
        };
        if position + usize::from(count) > CHUNK_EVENTS {
            return None;
        }
        for left in (0..count).rev() {
            let (ending, site) = (
                select(left == 0, control, 0),
                &mut history.sites[site_of(pc)],
            );
            if ending & NEW_TARGET != 0 {
                site.target = pc + u32::from_le_bytes(take(&mut history.details)?);
            }
            let end = pc + site.length.into();
            let next = select(ending & JUMPS == 0, end, site.target);
            let Registers { core, window, .. } = history.registers;
            let step = |body| Step {
                core,
                window,
                pc,
                next,
                looped: ending & LOOPED != 0,
                body,
            };
            let flow = if site.is_long {
                // This goes as a copy, so that the original can stay in registers.
                let mut own = coded;
                let step = step(history.take_long(pc, &mut own)?);
                coded = own;
                passes(&step).then(|| each(position, Event::Step(step)))
            } else {
                let effect =
                    site.first
                        .effect(&mut history.tracks, &history.registers, &mut coded)?;
                history.registers.apply(effect, end);
                // Whatever a panic would drop needs an address, and so cannot stay in registers.
                let step = ManuallyDrop::new(step(Body::Short {
                    word: site.word,
                    effect,
                }));
                passes(&step).then(|| each(position, Event::Step(ManuallyDrop::into_inner(step))))
            };
            if flow.is_some_and(|flow| flow.is_break()) {
                return Some((head, None));
            }
            (pc, position) = (next, position + 1);
        }
    }
    Some((head, Some(position)))
}

pub fn decode_head(raw: &[u8]) -> Option<crate::model::ChunkHead> {
    tables::read::<ChunkHead>(parts::<7>(raw)?[0])
}

/// It is `None` for bytes that no writer can have made.
pub fn decode_chunk(raw: &[u8]) -> Option<Chunk> {
    let mut events = Vec::with_capacity(
        (usize::from(LONGEST_RUN) * parts::<7>(raw)?[3].len()).min(CHUNK_EVENTS),
    );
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
    let (_, found) = each_event(
        raw,
        passes,
        #[inline(always)]
        |position, event| {
            if (position as u64) < count {
                each(position, &event)
            } else {
                ControlFlow::Continue(())
            }
        },
    )?;
    found
        .is_none_or(|found| found as u64 == count)
        .then_some(())
}
