//! C's numbers and its operators on them, once the types have been settled.

use super::Absence;
use crate::program::dwarf::{BitField, Number, Type, TypeForm};
use std::cmp::Ordering::{Equal, Greater, Less};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Scalar {
    Integer(i128),
    Float(f64),
}

impl Scalar {
    fn float(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    #[inline]
    pub fn of_truth(holds: bool) -> Self {
        Self::Integer(holds.into())
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self != Self::Integer(0) && self != Self::Float(0.0)
    }

    /// Applies `!`, `~`, `-` or `+`. The result has still to be converted to its type.
    #[inline]
    pub fn unary(self, operator: char) -> Self {
        match (operator, self) {
            ('!', _) => Self::of_truth(!self.is_true()),
            ('~', Self::Integer(value)) => Self::Integer(!value),
            ('-', Self::Integer(value)) => Self::Integer(-value),
            ('-', Self::Float(value)) => Self::Float(-value),
            _ => self,
        }
    }
}

/// How a scalar is held in bits.
#[derive(Clone, Copy)]
pub(super) enum Representation {
    Integer { bits: u32, is_signed: bool },
    Bool(u32),
    Float(FloatFormat),
}

#[derive(Clone, Copy)]
pub(super) enum FloatFormat {
    Half,
    Bfloat,
    Single,
    Double,
}

impl FloatFormat {
    fn encode(self, scalar: Scalar) -> u64 {
        match (self, scalar) {
            (Self::Half, _) => half::f16::from_f64(scalar.float()).to_bits().into(),
            (Self::Bfloat, _) => half::bf16::from_f64(scalar.float()).to_bits().into(),
            (Self::Single, Scalar::Integer(value)) => (value as f32).to_bits().into(),
            (Self::Single, Scalar::Float(value)) => (value as f32).to_bits().into(),
            (Self::Double, _) => scalar.float().to_bits(),
        }
    }

    fn decode(self, raw: u64) -> f64 {
        match self {
            Self::Half => half::f16::from_bits(raw as u16).into(),
            Self::Bfloat => half::bf16::from_bits(raw as u16).into(),
            Self::Single => f32::from_bits(raw as u32).into(),
            Self::Double => f64::from_bits(raw),
        }
    }
}

/// The whole part of `value`, if an integer of so many bits holds that.
fn whole_part(value: f64, bits: u32, is_signed: bool) -> Option<u64> {
    let lowest = -i128::from(is_signed) << (bits - 1);
    let fits = |whole: &i128| (lowest..lowest + (1 << bits)).contains(whole) && !value.is_nan();
    Some(value as i128).filter(fits).map(|whole| whole as u64)
}

impl Representation {
    pub const ADDRESS: Self = Self::Integer {
        bits: 32,
        is_signed: false,
    };

    /// That of a variable of `of_type`, if it is that `field` of its bytes.
    pub fn of(of_type: Type, field: Option<BitField>) -> Self {
        let size = of_type.size().clamp(1, 8);
        let bits = field.map_or(8 * size, |field| field.count);
        match of_type.form() {
            TypeForm::Number {
                number: Number::Float,
                ..
            } => Self::Float(match size {
                2 if of_type.is_bfloat() => FloatFormat::Bfloat,
                2 => FloatFormat::Half,
                4 => FloatFormat::Single,
                _ => FloatFormat::Double,
            }),
            TypeForm::Number {
                number: Number::Bool,
                ..
            } => Self::Bool(bits),
            _ => Self::Integer {
                bits,
                is_signed: of_type.is_signed(),
            },
        }
    }

    /// Bits whose low ones stand for `scalar`.
    #[inline(always)]
    pub fn encode(self, scalar: Scalar) -> Result<u64, Absence> {
        match (self, scalar) {
            (Self::Integer { .. }, Scalar::Integer(value)) => Ok(value as u64),
            (Self::Integer { bits, is_signed }, Scalar::Float(value)) => {
                whole_part(value, bits, is_signed).ok_or(Absence::Undefined)
            }
            (Self::Bool(_), _) => Ok(scalar.is_true().into()),
            (Self::Float(format), _) => Ok(format.encode(scalar)),
        }
    }

    /// What the low bits of `raw` stand for.
    #[inline(always)]
    pub fn decode(self, raw: u64) -> Scalar {
        match self {
            Self::Integer {
                bits,
                is_signed: true,
            } => Scalar::Integer(((raw << (64 - bits)) as i64 >> (64 - bits)).into()),
            Self::Integer { bits, .. } | Self::Bool(bits) => {
                Scalar::Integer((raw << (64 - bits) >> (64 - bits)).into())
            }
            Self::Float(format) => Scalar::Float(format.decode(raw)),
        }
    }
}

/// A binary operator on numbers, with what each operand is converted to first.
#[derive(Clone, Copy)]
pub(super) struct Operator {
    symbol: &'static str,
    operands: [Representation; 2],
    /// For a comparison, whether it holds if the left operand is less, equal, greater, or none of those.
    pub comparison: Option<[bool; 4]>,
}

impl Operator {
    pub fn new(symbol: &'static str, operands: [Representation; 2]) -> Self {
        let comparison = match symbol {
            "!=" => Some([true, false, true, true]),
            "==" | "<" | ">" | "<=" | ">=" => {
                Some(['<', '=', '>', '!'].map(|sign| symbol.contains(sign)))
            }
            _ => None,
        };
        Self {
            symbol,
            operands,
            comparison,
        }
    }

    /// Gives 0 or 1, or else the bits of a number that is held as the left operand is.
    #[inline(always)]
    pub fn apply(&self, left: Scalar, right: Scalar) -> Result<u64, Absence> {
        let [ours, theirs] = self.operands;
        let (left, right) = (
            ours.decode(ours.encode(left)?),
            theirs.decode(theirs.encode(right)?),
        );
        let Some([less, equal, greater, unordered]) = self.comparison else {
            return ours.encode(self.calculate(left, right)?);
        };
        Ok(u64::from(match left.partial_cmp(&right) {
            Some(Less) => less,
            Some(Equal) => equal,
            Some(Greater) => greater,
            None => unordered,
        }))
    }

    #[inline(always)]
    fn calculate(self, left: Scalar, right: Scalar) -> Result<Scalar, Absence> {
        let (Scalar::Integer(a), Scalar::Integer(b), Representation::Integer { bits, .. }) =
            (left, right, self.operands[0])
        else {
            let (a, b) = (left.float(), right.float());
            return Ok(Scalar::Float(match self.symbol {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                _ => a / b,
            }));
        };
        Ok(Scalar::Integer(match self.symbol {
            "/" | "%" if b == 0 => return Err(Absence::DividedByZero),
            "<<" | ">>" if !(0..bits.into()).contains(&b) => return Err(Absence::Undefined),
            "+" => a + b,
            "-" => a - b,
            "*" => a.wrapping_mul(b),
            "/" => a / b,
            "%" => a % b,
            "&" => a & b,
            "|" => a | b,
            "^" => a ^ b,
            "<<" => a << b,
            _ => a >> b,
        }))
    }
}
