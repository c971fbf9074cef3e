//! The templates of effects as a reader keeps them, and the registers from which their sums are worked out.

use super::steps::*;
use crate::address::{Addr, CoreId, MAX_CORES};
use crate::model::event::{EffectKind, EffectKinds, FlatEffect, Shape};
use crate::model::{Physical, SITES, Window};
use crate::trace::columns::take;
use deranged::{RangedU8, RangedU16};

/// How an operand follows from the registers, unless it is coded.
#[derive(Clone, Copy)]
struct Formula {
    is_coded: bool,
    track: RangedU16<0, { SITES as u16 - 1 }>,
    shift: u8,
    /// A term that the sum lacks has a register that is always 0.
    registers: [RangedU8<0, 16>; 2],
    factors: [u32; 2],
    constant: u32,
    mask: u32,
}

impl Formula {
    const ZERO: Self = Self {
        is_coded: false,
        track: RangedU16::MIN,
        shift: 0,
        registers: [RangedU8::MAX; 2],
        factors: [0; 2],
        constant: 0,
        mask: u32::MAX,
    };

    fn read(details: &mut &[u8], track: u16) -> Option<Self> {
        let [flags] = take(details)?;
        let mut own = Self {
            is_coded: flags == CODED,
            track: RangedU16::new(track)?,
            ..Self::ZERO
        };
        for term in (0..2).filter(|term| flags >> term & 1 == 1) {
            let [register, exponent] = take(details)?;
            let one = if exponent & NEGATIVE == 0 {
                1
            } else {
                u32::MAX
            };
            (own.registers[term], own.factors[term]) =
                (RangedU8::new(register % 16)?, one << (exponent % 32));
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

    /// It is `Some(None)` if the instruction does not have the operand's effect this time.
    #[inline(always)]
    fn take(&self, tracks: &mut [Track; SITES], coded: &mut Coded) -> Option<Option<u32>> {
        match take(&mut coded.modes)? {
            [ABSENT] => Some(None),
            [mode] => tracks[usize::from(self.track.get())]
                .take(mode, &mut coded.bytes)
                .map(Some),
        }
    }

    #[inline(always)]
    fn value(&self, registers: &Registers, is_address: bool) -> u32 {
        let held = |term: usize| registers.visible[usize::from(self.registers[term].get())];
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

/// The commonest templates of a scalar instruction, each of which is read by code of its own.
#[derive(Clone, Copy)]
pub enum Form {
    Nothing,
    /// It sets a register to a sum.
    Sum,
    /// It sets a register to a coded value, or loads that from an address that is a sum.
    Coded,
    /// It stores a sum at an address that is one too.
    Store,
    Other,
}

/// One effect of an instruction.
#[derive(Clone, Copy)]
pub struct Template {
    pub shape: Shape,
    operands: [Formula; 2],
}

/// The address registers, from which sums are worked out.
#[derive(Default)]
pub struct Registers {
    pub core: CoreId,
    pub window: Window,
    /// That core's a0 to a15, and then a zero.
    visible: [u32; 17],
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
    pub fn turn_to(&mut self, core: CoreId, window: Window) {
        self.change(|all| (all.core, all.window) = (core, window));
    }

    #[inline(never)]
    pub fn set(&mut self, core: CoreId, register: Physical, value: u32) {
        self.change(|all| all.panes[core.index()].as_flattened_mut()[register.index()] = value);
    }

    /// Follows an effect of the instruction that ends at `end`.
    #[inline(always)]
    pub fn apply(&mut self, effect: FlatEffect, end: Addr) {
        use EffectKind::{Call, Entry, Load, Set};
        let FlatEffect { shape, value, .. } = effect;
        if let Some(window) = effect.new_window() {
            self.turn_to(self.core, window);
        }
        if shape
            .kinds()
            .intersects(const { EffectKinds::of(&[Set, Load, Call, Entry]) })
        {
            self.visible[usize::from(shape.number() % 16)] =
                if shape.is(Call) { end.0 } else { value };
        }
    }
}

impl Template {
    pub const EMPTY: Self = Self {
        shape: Shape::NOTHING,
        operands: [Formula::ZERO; 2],
    };

    pub fn read(details: &mut &[u8], site: usize, earlier: &[Self]) -> Option<Self> {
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

    pub fn form(&self) -> Form {
        match (
            self.shape.kind(),
            self.operands.map(|operand| operand.is_coded),
        ) {
            (EffectKind::Nothing, _) => Form::Nothing,
            (EffectKind::Set, [false, _]) => Form::Sum,
            (EffectKind::Set | EffectKind::Load, [true, false]) => Form::Coded,
            (EffectKind::Store, [false, false]) => Form::Store,
            _ => Form::Other,
        }
    }

    /// Gives the only effect of an instruction that ends at `end`, and applies it to the registers.
    #[inline(always)]
    pub fn follow(
        &self,
        form: Form,
        end: Addr,
        tracks: &mut [Track; SITES],
        registers: &mut Registers,
        coded: &mut Coded,
    ) -> Option<FlatEffect> {
        let (shape, [first, address]) = (self.shape, &self.operands);
        let (value, second) = match form {
            Form::Nothing => return Some(FlatEffect::default()),
            Form::Sum => (first.value(registers, false), 0),
            Form::Coded => match first.take(tracks, coded)? {
                Some(value) => (value, address.value(registers, true)),
                None => return Some(FlatEffect::default()),
            },
            Form::Store => {
                return Some(FlatEffect {
                    shape,
                    value: first.value(registers, false),
                    second: address.value(registers, true),
                });
            }
            Form::Other => {
                return self
                    .effect(tracks, registers, coded)
                    .inspect(|&effect| registers.apply(effect, end));
            }
        };
        registers.visible[usize::from(shape.number() % 16)] = value;
        Some(FlatEffect {
            shape,
            value,
            second,
        })
    }

    /// An effect that is absent has no shape.
    #[inline(always)]
    pub fn effect(
        &self,
        tracks: &mut [Track; SITES],
        registers: &Registers,
        coded: &mut Coded,
    ) -> Option<FlatEffect> {
        let mut values = [0; 2];
        for (which, (value, operand)) in values.iter_mut().zip(&self.operands).enumerate() {
            *value = match operand.is_coded {
                true => match operand.take(tracks, coded)? {
                    Some(value) => value,
                    None => return Some(FlatEffect::default()),
                },
                false => operand.value(registers, which == 1),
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
pub struct Coded<'a> {
    pub modes: &'a [u8],
    pub bytes: &'a [u8],
}
