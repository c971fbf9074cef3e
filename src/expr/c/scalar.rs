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
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Representation {
    Integer { bits: u32, is_signed: bool },
    Bool(u32),
    Float(FloatFormat),
}

#[derive(Clone, Copy, PartialEq)]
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

    pub const SIGNED_WORD: Self = Self::Integer {
        bits: 32,
        is_signed: true,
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

/// The integers for which a comparison with a constant holds, which take few host instructions to test for.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Interval {
    /// The high bits that are no part of the integer.
    unused: u32,
    /// The first of them, and how far it is to the last, which may be round the end. Both are in the high bits.
    first: u64,
    more: u64,
}

impl Interval {
    #[inline(always)]
    pub fn contains(self, raw: u64) -> bool {
        (raw << self.unused).wrapping_sub(self.first) <= self.more
    }
}

/// A binary operator on numbers, with what each operand is converted to first.
#[derive(Clone, Copy, PartialEq)]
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

    /// The left operands for which a comparison with `right` holds, if they are integers that are `held_as` so. It is
    /// `None` if it holds for all or for none.
    pub fn interval(&self, held_as: Representation, right: Scalar) -> Option<Interval> {
        use Representation::Integer;
        let (Integer { bits, .. }, Integer { bits: wider, .. }, Some(_)) =
            (held_as, self.operands[0], self.comparison)
        else {
            return None;
        };
        let (unused, constant) = (64 - bits, self.operands[1].encode(right).ok()?);
        let holds = |raw: u64| self.apply(held_as.decode(raw), right).ok() == Some(1);
        // The answer can change only beside the constant, and where the sign does.
        let edges = [0, 1 << (bits - 1), constant, constant.wrapping_add(1)];
        let edge = |is_start| {
            let changes =
                |&raw: &u64| holds(raw) == is_start && holds(raw.wrapping_sub(1)) != is_start;
            edges.into_iter().find(changes).map(|raw| raw << unused)
        };
        let (first, end) = (edge(true)?, edge(false)?);
        (wider >= bits).then(|| Interval {
            unused,
            first,
            more: end.wrapping_sub(first) - 1,
        })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_holds_what_its_comparison_does() {
        let integer = |bits, is_signed| Representation::Integer { bits, is_signed };
        let wider = [(32, true), (32, false), (64, true), (64, false)];
        let constants = [
            0,
            1,
            -1,
            100,
            127,
            128,
            -128,
            -129,
            255,
            256,
            1 << 31,
            1 << 40,
            -1 << 40,
        ];
        for held_as in [integer(8, true), integer(8, false)] {
            for common in wider.map(|(bits, is_signed)| integer(bits, is_signed)) {
                for symbol in ["==", "!=", "<", "<=", ">", ">="] {
                    let operator = Operator::new(symbol, [common; 2]);
                    for right in constants.map(Scalar::Integer) {
                        let holds = |raw| operator.apply(held_as.decode(raw), right) == Ok(1);
                        let interval = operator.interval(held_as, right);
                        let expected = |raw| interval.map_or(holds(0), |own| own.contains(raw));
                        assert!((0..512).all(|raw| holds(raw) == expected(raw)), "{symbol}");
                    }
                }
            }
        }
    }
}
