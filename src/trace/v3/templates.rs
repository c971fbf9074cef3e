//! The templates of effects as a reader keeps them.

use super::registers::{Registers, View, Visible, ZERO};
use super::steps::*;
use crate::address::Addr;
use crate::model::SITES;
use crate::model::event::{EffectKind, FlatEffect, Shape};
use crate::trace::columns::take;
use deranged::RangedU16;

/// Where an operand comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The effect has no such operand, so it counts as 0.
    Nowhere,
    Sum,
    Coded,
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
        registers: [ZERO; 2],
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

    pub fn register(register: Visible) -> Self {
        Self {
            registers: [register, ZERO],
            factors: [1, 0],
            ..Self::constant(0)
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
                return Some((ZERO, 0));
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
    pub fn value(&self, view: &View, is_address: bool) -> u32 {
        let held = |term: usize| view[usize::from(self.registers[term].get())];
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
    /// How many bytes its value takes, if it is wide.
    pub data_size: u16,
    pub operands: [Formula; 2],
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

impl Template {
    pub const EMPTY: Self = Self {
        shape: Shape::NOTHING,
        data_size: 0,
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
            data_size: shape.data_size().unwrap_or(0).try_into().ok()?,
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
        let (shape, [first, address], view) = (self.shape, &self.operands, registers.view());
        let (value, second) = match form {
            Form::Nothing => return Some(FlatEffect::default()),
            Form::Sum => (first.value(view, false), 0),
            Form::Coded => match first.take(tracks, coded)? {
                Some(value) => (value, address.value(view, true)),
                None => return Some(FlatEffect::default()),
            },
            Form::Store => {
                return Some(FlatEffect {
                    shape,
                    value: first.value(view, false),
                    second: address.value(view, true),
                });
            }
            Form::Other => {
                return self
                    .effect(followed, coded)
                    .inspect(|&effect| followed.registers.apply(effect, end));
            }
        };
        view[usize::from(shape.number() % 16)] = value;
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
                _ => operand.value(registers.view(), which == 1),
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
