//! C's conversions and operators.

use super::context::{Context, Storage, Value};
use super::{ValueError, wrong};
use crate::program::dwarf::{Form, Number, Type};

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
}

pub(super) fn integer_type(is_unsigned: bool, is_long: bool) -> Type<'static> {
    [
        [Type::INT, Type::UNSIGNED],
        [Type::LONG_LONG, Type::UNSIGNED_LONG_LONG],
    ][usize::from(is_long)][usize::from(is_unsigned)]
}

fn is_signed(of_type: Type) -> bool {
    match of_type.form() {
        Form::Number { number, .. } => matches!(number, Number::Signed | Number::SignedChar),
        Form::Enum { values, .. } => values.iter().any(|(_, value)| *value < 0),
        _ => false,
    }
}

fn target_of(of_type: Type) -> Option<Type> {
    match of_type.form() {
        Form::Pointer(to) | Form::Array { of: to, .. } => Some(to),
        Form::Function => Some(of_type),
        _ => None,
    }
}

/// By the usual arithmetic conversions.
fn common_type(operands: &[&Value]) -> Type<'static> {
    let floats = operands.iter().filter(|value| value.of_type.is_float());
    if let Some(size) = floats.map(|value| value.of_type.size()).max() {
        return if size == 4 { Type::FLOAT } else { Type::DOUBLE };
    }
    let bits = |value: &Value| {
        value.bits.map_or(
            if target_of(value.of_type).is_some() {
                32
            } else {
                value.of_type.size().saturating_mul(8)
            },
            |field| field.count,
        )
    };
    let widest = operands.iter().map(|value| bits(value)).fold(32, u32::max);
    let is_unsigned = |value: &&Value| {
        bits(value) == widest
            && !is_signed(value.of_type)
            && !matches!(value.of_type.form(), Form::Enum { .. })
    };
    integer_type(operands.iter().any(is_unsigned), widest > 32)
}

fn stored(scalar: Scalar, of_type: Type) -> Value {
    Value::of(
        of_type,
        match (of_type.form(), scalar) {
            (
                Form::Number {
                    number: Number::Float,
                    size: 4,
                },
                _,
            ) => (scalar.float() as f32).to_bits().into(),
            (
                Form::Number {
                    number: Number::Float,
                    ..
                },
                _,
            ) => scalar.float().to_bits(),
            (
                Form::Number {
                    number: Number::Bool,
                    ..
                },
                _,
            ) => (scalar.float() != 0.0).into(),
            (_, Scalar::Float(value)) => value as i128 as u64,
            (_, Scalar::Integer(value)) => value as u64,
        },
    )
}

impl<'a> Context<'a> {
    /// An array or a function stands for its address.
    pub(super) fn scalar(&self, value: &Value) -> Result<Scalar, ValueError> {
        let of_type = value.of_type;
        Ok(match (of_type.form(), &value.storage) {
            (Form::Array { .. } | Form::Function, Storage::Memory(address)) => {
                Scalar::Integer(address.0.into())
            }
            _ if !of_type.is_scalar() || !(1..=8).contains(&of_type.size()) => {
                return wrong(format!("{of_type} is not a number or a pointer"));
            }
            (
                Form::Number {
                    number: Number::Float,
                    size,
                },
                _,
            ) => {
                let bits = self.raw(value)?;
                Scalar::Float(match size {
                    2 => half::f16::from_bits(bits as u16).into(),
                    4 => f32::from_bits(bits as u32).into(),
                    _ => f64::from_bits(bits),
                })
            }
            _ if is_signed(of_type) => {
                let unused = 64 - value.bits.map_or(8 * of_type.size(), |field| field.count);
                Scalar::Integer(((self.raw(value)? << unused) as i64 >> unused).into())
            }
            _ => Scalar::Integer(self.raw(value)?.into()),
        })
    }

    pub fn integer(&self, value: &Value) -> Result<i128, ValueError> {
        match self.scalar(value)? {
            Scalar::Integer(number) => Ok(number),
            Scalar::Float(_) => wrong(format!("{} is not an integer", value.of_type)),
        }
    }

    pub fn is_true(&self, value: &Value) -> Result<bool, ValueError> {
        Ok(self.scalar(value)?.float() != 0.0)
    }

    pub(super) fn convert(&self, value: &Value<'a>, to: Type<'a>) -> Result<Value<'a>, ValueError> {
        Ok(if to.is_scalar() {
            stored(self.scalar(value)?, to)
        } else {
            value.part(to, 0, None)
        })
    }

    /// The bytes that a variable like `like` would hold after `like = value`.
    pub fn bytes_for(&self, value: &Value<'a>, like: &Value<'a>) -> Result<Vec<u8>, ValueError> {
        if !like.of_type.is_scalar() || like.is_bit_field() {
            return wrong(format!(
                "{} cannot be set whole; set a member, or its bytes as START:LENGTH",
                like.of_type
            ));
        }
        Ok(self
            .raw(&self.convert(value, like.of_type)?)?
            .to_le_bytes()
            .into_iter()
            .take(like.size() as usize)
            .collect())
    }

    pub(super) fn unary(
        &self,
        operator: char,
        operand: &Value<'a>,
    ) -> Result<Value<'a>, ValueError> {
        let result = match (operator, self.scalar(operand)?) {
            ('!', _) => return Ok(Value::of(Type::INT, (!self.is_true(operand)?).into())),
            ('-', Scalar::Float(value)) => Scalar::Float(-value),
            ('-', Scalar::Integer(value)) => Scalar::Integer(-value),
            ('~', _) => Scalar::Integer(!self.integer(operand)?),
            (_, same) => same,
        };
        Ok(stored(result, common_type(&[operand])))
    }

    pub(super) fn binary(
        &self,
        operator: &str,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> Result<Value<'a>, ValueError> {
        let step = |to: Type| i128::from(to.size().max(1));
        match (operator, target_of(left.of_type), target_of(right.of_type)) {
            ("+", None, Some(_)) => return self.binary(operator, right, left),
            ("+" | "-", Some(to), None) => {
                let distance = self.integer(right)? * step(to);
                return Ok(stored(
                    Scalar::Integer(
                        self.integer(left)? + if operator == "+" { distance } else { -distance },
                    ),
                    to.pointer(),
                ));
            }
            ("-", Some(to), Some(_)) => {
                return Ok(stored(
                    Scalar::Integer((self.integer(left)? - self.integer(right)?) / step(to)),
                    Type::INT,
                ));
            }
            _ => {}
        }
        let of_type = if matches!(operator, "<<" | ">>") {
            common_type(&[left])
        } else {
            common_type(&[left, right])
        };
        let [a, b] = [left, right].map(|operand| self.scalar(&self.convert(operand, of_type)?));
        let a = a?;
        let b = b?;
        let truth = |holds: bool| Ok(Value::of(Type::INT, holds.into()));
        let result = match (operator, a, b) {
            ("==", ..) => return truth(a == b),
            ("!=", ..) => return truth(a != b),
            ("<", ..) => return truth(a < b),
            (">", ..) => return truth(a > b),
            ("<=", ..) => return truth(a <= b),
            (">=", ..) => return truth(a >= b),
            ("/" | "%", _, Scalar::Integer(0)) => return wrong("it divides by zero"),
            (_, Scalar::Integer(a), Scalar::Integer(b)) => Scalar::Integer(match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a.wrapping_mul(b),
                "/" => a / b,
                "%" => a % b,
                "&" => a & b,
                "|" => a | b,
                "^" => a ^ b,
                "<<" => a << b.clamp(0, 64),
                _ => a >> b.clamp(0, 64),
            }),
            _ => {
                let a = a.float();
                let b = b.float();
                Scalar::Float(match operator {
                    "+" => a + b,
                    "-" => a - b,
                    "*" => a * b,
                    "/" => a / b,
                    _ => return wrong(format!("{operator} needs integers")),
                })
            }
        };
        Ok(stored(result, of_type))
    }
}
