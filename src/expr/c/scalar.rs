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

/// How a scalar is held in bits. An integer has so many of them.
#[derive(Clone, Copy)]
pub(super) enum Representation {
    Signed(u32),
    Unsigned(u32),
    Bool(u32),
    Half,
    Bfloat,
    Single,
    Double,
}

impl Representation {
    /// That of a variable of `of_type`, if it is that `field` of its bytes.
    pub fn of(of_type: Type, field: Option<BitField>) -> Self {
        let size = of_type.size().clamp(1, 8);
        let bits = field.map_or(8 * size, |field| field.count);
        let number = match of_type.form() {
            TypeForm::Number { number, .. } => Some(number),
            _ => None,
        };
        match (number, size) {
            (Some(Number::Float), 2) if of_type.is_bfloat() => Self::Bfloat,
            (Some(Number::Float), 2) => Self::Half,
            (Some(Number::Float), 4) => Self::Single,
            (Some(Number::Float), _) => Self::Double,
            (Some(Number::Bool), _) => Self::Bool(bits),
            _ if of_type.is_signed() => Self::Signed(bits),
            _ => Self::Unsigned(bits),
        }
    }

    /// The bits that stand for `scalar`.
    #[inline(always)]
    pub fn encode(self, scalar: Scalar) -> Result<u64, Absence> {
        let whole = |value: f64, lowest: i128, bits: u32| {
            let fits = |whole: &i128| (lowest..lowest + (1 << bits)).contains(whole);
            let whole = Some(value as i128).filter(|whole| fits(whole) && !value.is_nan());
            whole.map(|whole| whole as u64).ok_or(Absence::Undefined)
        };
        Ok(match (self, scalar) {
            (Self::Signed(_) | Self::Unsigned(_), Scalar::Integer(value)) => value as u64,
            (Self::Signed(bits), Scalar::Float(value)) => whole(value, -1 << (bits - 1), bits)?,
            (Self::Unsigned(bits), Scalar::Float(value)) => whole(value, 0, bits)?,
            (Self::Bool(_), _) => scalar.is_true().into(),
            (Self::Half, _) => half::f16::from_f64(scalar.float()).to_bits().into(),
            (Self::Bfloat, _) => half::bf16::from_f64(scalar.float()).to_bits().into(),
            (Self::Single, Scalar::Integer(value)) => (value as f32).to_bits().into(),
            (Self::Single, Scalar::Float(value)) => (value as f32).to_bits().into(),
            (Self::Double, _) => scalar.float().to_bits(),
        })
    }

    /// What the low bits of `raw` stand for.
    #[inline(always)]
    pub fn decode(self, raw: u64) -> Scalar {
        match self {
            Self::Signed(bits) => {
                Scalar::Integer(((raw << (64 - bits)) as i64 >> (64 - bits)).into())
            }
            Self::Unsigned(bits) | Self::Bool(bits) => {
                Scalar::Integer((raw << (64 - bits) >> (64 - bits)).into())
            }
            Self::Half => Scalar::Float(half::f16::from_bits(raw as u16).into()),
            Self::Bfloat => Scalar::Float(half::bf16::from_bits(raw as u16).into()),
            Self::Single => Scalar::Float(f32::from_bits(raw as u32).into()),
            Self::Double => Scalar::Float(f64::from_bits(raw)),
        }
    }

    #[inline(always)]
    pub fn convert(self, scalar: Scalar) -> Result<Scalar, Absence> {
        match (self, scalar) {
            // Conditions mostly need only this, which is worth keeping apart from the floats' long code.
            (Self::Signed(_) | Self::Unsigned(_), Scalar::Integer(value)) => {
                Ok(self.decode(value as u64))
            }
            _ => self.convert_any(scalar),
        }
    }

    #[inline(never)]
    fn convert_any(self, scalar: Scalar) -> Result<Scalar, Absence> {
        self.encode(scalar).map(|raw| self.decode(raw))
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

    /// Gives a truth value, or else a number that is held as the left operand is.
    #[inline(always)]
    pub fn apply(&self, left: Scalar, right: Scalar) -> Result<Scalar, Absence> {
        let [ours, theirs] = self.operands;
        let (left, right) = (ours.convert(left)?, theirs.convert(right)?);
        let Some([less, equal, greater, unordered]) = self.comparison else {
            return ours.convert(self.calculate(left, right)?);
        };
        Ok(Scalar::of_truth(match left.partial_cmp(&right) {
            Some(Less) => less,
            Some(Equal) => equal,
            Some(Greater) => greater,
            None => unordered,
        }))
    }

    fn calculate(self, left: Scalar, right: Scalar) -> Result<Scalar, Absence> {
        use Representation::{Signed, Unsigned};
        let (Scalar::Integer(a), Scalar::Integer(b), Signed(bits) | Unsigned(bits)) =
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
