//! The templates of effects as a reader keeps them, and the registers from which their sums are worked out.

use super::steps::*;
use crate::address::{Addr, CoreId, MAX_CORES};
use crate::model::event::{EffectKind, EffectKinds, FlatEffect, Shape};
use crate::model::{Physical, SITES, Window};
use crate::trace::columns::take;
use deranged::{RangedU8, RangedU16};

/// The number of one of a0 to a15, or of one of the two places after those.
pub type Visible = RangedU8<0, 17>;

/// Where an operand comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The effect has no such operand, so it counts as 0.
    Nowhere,
    Sum,
    Coded,
    /// It is the sum of a store's address, which a scan that passes over the store must look at. No template has this.
    Address,
}

/// How an operand follows from the registers, unless it is coded.
#[derive(Clone, Copy)]
pub struct Formula {
    pub source: Source,
    pub track: RangedU16<0, { SITES as u16 - 1 }>,
    pub shift: u8,
    /// A term that the sum lacks has a register that is always 0.
    pub registers: [Visible; 2],
    pub factors: [u32; 2],
    pub constant: u32,
    pub mask: u32,
}

impl Formula {
    const ZERO: Self = Self {
        source: Source::Nowhere,
        track: RangedU16::MIN,
        shift: 0,
        registers: [Registers::ZERO; 2],
        factors: [0; 2],
        constant: 0,
        mask: u32::MAX,
    };

    pub fn constant(constant: u32) -> Self {
        Self {
            source: Source::Sum,
            constant,
            ..Self::ZERO
        }
    }

    #[inline(always)]
    pub fn is_coded(&self) -> bool {
        self.source == Source::Coded
    }

    #[inline(always)]
    fn read(details: &mut &[u8], track: u16) -> Option<Self> {
        let [flags] = take(details)?;
        let mut term = |flag: u8| {
            if flags & flag == 0 {
                return Some((Registers::ZERO, 0));
            }
            let [register, exponent] = take(details)?;
            let one = if exponent & NEGATIVE == 0 {
                1
            } else {
                u32::MAX
            };
            Some((Visible::new(register % 16)?, one << (exponent % 32)))
        };
        let (first, second) = (term(1)?, term(2)?);
        let constant = if flags & HAS_CONSTANT == 0 {
            [0; 4]
        } else {
            take(details)?
        };
        let [shift, bits] = if flags & HAS_FIELD == 0 {
            [0, 32]
        } else {
            take(details)?
        };
        Some(Self {
            source: if flags == CODED {
                Source::Coded
            } else {
                Source::Sum
            },
            track: RangedU16::new(track)?,
            shift,
            registers: [first.0, second.0],
            factors: [first.1, second.1],
            constant: u32::from_le_bytes(constant),
            mask: !u32::MAX.unbounded_shl(bits.into()),
        })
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
    pub fn value(&self, registers: &Registers, is_address: bool) -> u32 {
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
    pub operands: [Formula; 2],
}

/// The address registers, from which sums are worked out.
#[derive(Default)]
pub struct Registers {
    pub core: CoreId,
    pub window: Window,
    /// That core's a0 to a15, and then [`Self::ZERO`] and [`Self::UNUSED`].
    visible: [u32; 18],
    /// Each core's panes of eight. The two that are visible are stale.
    panes: [[[u32; 8]; Window::PANES as usize]; MAX_CORES],
}

/// All that the operands and the jumps of the coming instructions are worked out from.
pub struct Followed {
    pub registers: Registers,
    pub tracks: [Track; SITES],
    /// Where each site's last jump went.
    pub targets: [Addr; SITES],
}

impl Default for Followed {
    #[inline(always)]
    fn default() -> Self {
        Self {
            registers: Registers::default(),
            tracks: [Track::default(); _],
            targets: [Addr(0); _],
        }
    }
}

impl Registers {
    /// A place that always holds 0, and one that is never read.
    const ZERO: Visible = Visible::new_static::<16>();
    pub const UNUSED: Visible = Visible::MAX;

    #[inline(always)]
    pub fn put(&mut self, register: Visible, value: u32) {
        self.visible[usize::from(register.get())] = value;
    }

    /// The core's a0 to a15.
    #[inline(always)]
    pub fn visible(&self) -> &[u32; 16] {
        self.visible.first_chunk().unwrap_or(&[0; 16])
    }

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
        let FlatEffect { shape, value, .. } = effect;
        if let Some(window) = effect.new_window() {
            self.turn_to(self.core, window);
        }
        if shape.kinds().intersects(EffectKinds::RESULTS) {
            self.visible[usize::from(shape.number() % 16)] = if shape.is(EffectKind::Call) {
                end.0
            } else {
                value
            };
        }
    }
}

impl Template {
    pub const EMPTY: Self = Self {
        shape: Shape::NOTHING,
        operands: [Formula::ZERO; 2],
    };

    #[inline(always)]
    pub fn read(details: &mut &[u8], site: usize, earlier: &[Self]) -> Option<Self> {
        let shape = Shape::from_bytes(take(details)?)?;
        let tracks = tracks_of(site, earlier.iter().map(|template| template.shape), shape);
        let [has_value, has_second] = shape.operands();
        let value = if has_value {
            Formula::read(details, tracks[0])?
        } else {
            Formula::ZERO
        };
        let second = if has_second {
            Formula::read(details, tracks[1])?
        } else {
            Formula::ZERO
        };
        Some(Self {
            shape,
            operands: [value, second],
        })
    }

    pub fn form(&self) -> Form {
        match (
            self.shape.kind(),
            self.operands.map(|operand| operand.is_coded()),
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
        followed: &mut Followed,
        coded: &mut Coded,
    ) -> Option<FlatEffect> {
        let Followed {
            registers, tracks, ..
        } = followed;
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
                    .effect(followed, coded)
                    .inspect(|&effect| followed.registers.apply(effect, end));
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
        Followed {
            registers, tracks, ..
        }: &mut Followed,
        coded: &mut Coded,
    ) -> Option<FlatEffect> {
        let mut values = [0; 2];
        for (which, (value, operand)) in values.iter_mut().zip(&self.operands).enumerate() {
            *value = match operand.source {
                Source::Coded => match operand.take(tracks, coded)? {
                    Some(value) => value,
                    None => return Some(FlatEffect::default()),
                },
                Source::Nowhere => 0,
                _ => operand.value(registers, which == 1),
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
