//! C's conversions and operators on values, and the types that they give.

use super::context::{Context, Storage, Value};
use super::literal::Literal;
use super::scalar::{Operator, Representation, Scalar};
use super::{ValueError, wrong};
use crate::program::dwarf::{Type, TypeForm};

fn integer_type(is_unsigned: bool, is_long: bool) -> Type<'static> {
    match (is_unsigned, is_long) {
        (false, false) => Type::INT,
        (true, false) => Type::UNSIGNED,
        (false, true) => Type::LONG_LONG,
        (true, true) => Type::UNSIGNED_LONG_LONG,
    }
}

/// What a pointer points to. An array or a function stands for its address.
pub(super) fn target_of(of_type: Type) -> Option<Type> {
    match of_type.form() {
        TypeForm::Pointer(to) | TypeForm::Array { of: to, .. } => Some(to),
        TypeForm::Function => Some(of_type),
        _ => None,
    }
}

impl Value<'_> {
    pub(super) fn of_literal(literal: Literal) -> Self {
        match literal {
            Literal::Integer {
                value,
                is_unsigned,
                is_long,
            } => Self::of(integer_type(is_unsigned, is_long), value),
            Literal::Float(value) => Self::of(Type::FLOAT, value.to_bits().into()),
            Literal::Double(value) => Self::of(Type::DOUBLE, value.to_bits()),
            Literal::Character(letter) => Self::of(Type::CHAR, letter.into()),
            Literal::Bool(truth) => Self::of(Type::BOOL, truth.into()),
        }
    }

    /// The value's type after the integer promotions.
    fn promoted(&self) -> Type<'static> {
        let size = self.of_type.size();
        let bits = self
            .bits
            .map_or(size.saturating_mul(8), |field| field.count);
        match self.of_type.form() {
            _ if self.of_type.is_float() => {
                if size <= 4 {
                    Type::FLOAT
                } else {
                    Type::DOUBLE
                }
            }
            _ if target_of(self.of_type).is_some() => Type::UNSIGNED,
            TypeForm::Enum { values, is_cpp, .. }
                if size <= 4
                    && (is_cpp || self.is_enumerator)
                    && values
                        .iter()
                        .all(|(_, value)| i32::try_from(*value).is_ok()) =>
            {
                Type::INT
            }
            _ if bits < 32 => Type::INT,
            _ => integer_type(!self.of_type.is_signed(), bits > 32),
        }
    }
}

/// The type that C's usual arithmetic conversions give to both operands.
fn common_type(left: &Value, right: &Value) -> Type<'static> {
    let rank = |of_type: &Type| (of_type.is_float(), of_type.size(), !of_type.is_signed());
    std::cmp::max_by_key(left.promoted(), right.promoted(), rank)
}

/// Makes the result of an operation, which is absent if an operand is.
pub(super) fn computed(
    of_type: Type,
    scalar: Result<Scalar, ValueError>,
) -> Result<Value, ValueError> {
    from_bits(
        of_type,
        scalar.and_then(|scalar| Ok(Representation::of(of_type, None).encode(scalar)?)),
    )
}

fn from_bits(of_type: Type, bits: Result<u64, ValueError>) -> Result<Value, ValueError> {
    Value::or_absent(of_type, bits.map(|bits| Value::of(of_type, bits).storage))
}

/// The operator `symbol` on numbers like these two, and the type of its result.
pub(super) fn operator_between(
    symbol: &'static str,
    left: &Value,
    right: &Value,
) -> (Operator, Type<'static>) {
    let types = match symbol {
        "<<" | ">>" => [left.promoted(), right.promoted()],
        _ => [common_type(left, right); 2],
    };
    let operands = types.map(|own| Representation::of(own, None));
    let operator = Operator::new(symbol, operands);
    let result = if operator.comparison.is_some() {
        Type::INT
    } else {
        types[0]
    };
    (operator, result)
}

impl<'a> Context<'a> {
    pub(super) fn require_scalar(&self, value: &Value) -> Result<(), ValueError> {
        match value.of_type.is_scalar() || target_of(value.of_type).is_some() {
            true => Ok(()),
            false => wrong(format!("{} is not a number or a pointer", value.of_type)),
        }
    }

    fn require_integer(&self, value: &Value) -> Result<(), ValueError> {
        self.require_scalar(value)?;
        match value.of_type.is_float() {
            true => wrong(format!("{} is not an integer", value.of_type)),
            false => Ok(()),
        }
    }

    pub(super) fn scalar(&self, value: &Value) -> Result<Scalar, ValueError> {
        self.require_scalar(value)?;
        let of_type = value.of_type;
        Ok(match (of_type.form(), &value.storage) {
            (_, &Storage::Absent(absence)) => return Err(ValueError::Unavailable(absence)),
            (TypeForm::Array { .. } | TypeForm::Function, Storage::Memory(address)) => {
                Scalar::Integer(address.0.into())
            }
            (TypeForm::Array { .. } | TypeForm::Function, _) => {
                return wrong(format!(
                    "this {of_type} is not in memory, so it has no address; pick one element, as with [0]"
                ));
            }
            _ => Representation::of(of_type, value.bits).decode(self.raw(value)?),
        })
    }

    /// Reads `value` as an integer, or a pointer as its address. A float or a record is an error.
    pub fn integer(&self, value: &Value) -> Result<i128, ValueError> {
        self.require_integer(value)?;
        Ok(match self.scalar(value)? {
            Scalar::Integer(number) => number,
            Scalar::Float(number) => number as i128,
        })
    }

    pub(crate) fn is_true(&self, value: &Value) -> Result<bool, ValueError> {
        self.scalar(value).map(Scalar::is_true)
    }

    /// Converts a pointer between a class and its base, which moves it. Gives `None` if the pointer
    /// is null or the classes are not related.
    fn moved_pointer(
        &self,
        value: &Value<'a>,
        class: Type<'a>,
        may_descend: bool,
    ) -> Result<Option<Value<'a>>, ValueError> {
        if target_of(value.of_type).is_none() || matches!(self.integer(value), Ok(0)) {
            return Ok(None);
        }
        let object = self.pointee(value)?;
        let moved = match self.as_base(&object, class)? {
            None if may_descend => self.as_derived(&object, class)?,
            base => base,
        };
        moved.map(|moved| self.address_of(&moved)).transpose()
    }

    pub(crate) fn convert(&self, value: &Value<'a>, to: Type<'a>) -> Result<Value<'a>, ValueError> {
        match to.form() {
            TypeForm::Pointer(class) => {
                self.require_integer(value)?;
                let moved = self.moved_pointer(value, class, true)?;
                computed(to, self.scalar(moved.as_ref().unwrap_or(value)))
            }
            _ if to.is_scalar() => computed(to, self.scalar(value)),
            _ => Ok(self
                .as_base(value, to)?
                .unwrap_or_else(|| value.part(to, 0, None))),
        }
    }

    pub(super) fn unary(
        &self,
        operator: char,
        operand: &Value<'a>,
    ) -> Result<Value<'a>, ValueError> {
        if operator == '~' {
            self.require_integer(operand)?;
        }
        let of_type = if operator == '!' {
            Type::INT
        } else {
            operand.promoted()
        };
        computed(of_type, self.scalar(operand).map(|own| own.unary(operator)))
    }

    pub(super) fn choose(
        &self,
        condition: &Value<'a>,
        first: Value<'a>,
        second: Value<'a>,
    ) -> Result<Value<'a>, ValueError> {
        let is_same = first.of_type.to_string() == second.of_type.to_string()
            && first.is_enumerator == second.is_enumerator;
        let pointer = target_of(first.of_type)
            .or(target_of(second.of_type))
            .map(Type::pointer);
        let common = match first.of_type.form() {
            TypeForm::Record { .. } | TypeForm::Enum { .. } if is_same => None,
            _ => {
                self.require_scalar(&first)
                    .and(self.require_scalar(&second))?;
                Some(pointer.unwrap_or_else(|| common_type(&first, &second)))
            }
        };
        let chosen = match self.is_true(condition) {
            Ok(true) => first,
            Ok(false) => second,
            Err(error) => Value::or_absent(first.of_type, Err(error))?,
        };
        common.map_or(Ok(chosen.clone()), |common| self.convert(&chosen, common))
    }

    /// Applies `operator` to pointers, or gives `None` if plain arithmetic on numbers will do.
    fn with_pointers(
        &self,
        operator: &'static str,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> Result<Option<Value<'a>>, ValueError> {
        let step = |to| size_of_type(to).map(|size| i128::from(size.max(1)));
        let both = || Ok::<_, ValueError>((self.integer(left)?, self.integer(right)?));
        match (operator, target_of(left.of_type), target_of(right.of_type)) {
            ("+", None, Some(_)) => self.with_pointers(operator, right, left),
            ("+" | "-", Some(to), None) => {
                self.require_integer(right)?;
                let step = if operator == "+" {
                    step(to)?
                } else {
                    -step(to)?
                };
                computed(
                    to.pointer(),
                    both().map(|(start, count)| Scalar::Integer(start + count * step)),
                )
                .map(Some)
            }
            ("-", Some(to), Some(_)) => {
                let step = step(to)?;
                computed(
                    Type::INT,
                    both().map(|(end, start)| {
                        Scalar::Integer(i128::from((end - start) as i32) / step)
                    }),
                )
                .map(Some)
            }
            (_, Some(ours), Some(theirs)) => match (
                self.moved_pointer(left, theirs, false)?,
                self.moved_pointer(right, ours, false)?,
            ) {
                (Some(left), _) => self.with_numbers(operator, &left, right).map(Some),
                (_, Some(right)) => self.with_numbers(operator, left, &right).map(Some),
                _ => Ok(None),
            },
            _ => Ok(None),
        }
    }

    fn with_numbers(
        &self,
        operator: &'static str,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> Result<Value<'a>, ValueError> {
        if matches!(operator, "%" | "&" | "|" | "^" | "<<" | ">>") {
            self.require_integer(left)
                .and(self.require_integer(right))?;
        }
        let (operator, of_type) = operator_between(operator, left, right);
        let bits = || Ok(operator.apply(self.scalar(left)?, self.scalar(right)?)?);
        from_bits(of_type, bits())
    }

    pub(super) fn binary(
        &self,
        operator: &'static str,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> Result<Value<'a>, ValueError> {
        self.require_scalar(left).and(self.require_scalar(right))?;
        if let "&&" | "||" = operator {
            let truth = self.is_true(left).and_then(|truth| {
                if truth == (operator == "||") {
                    Ok(truth)
                } else {
                    self.is_true(right)
                }
            });
            return computed(Type::INT, truth.map(Scalar::of_truth));
        }
        match self.with_pointers(operator, left, right)? {
            Some(result) => Ok(result),
            None => self.with_numbers(operator, left, right),
        }
    }
}

pub(crate) fn size_of_type(of_type: Type) -> Result<u32, ValueError> {
    match of_type.form() {
        TypeForm::Unknown => wrong(format!(
            "the DWARF has no one definition of {of_type}, so its size and its members are not known"
        )),
        _ => Ok(of_type.size()),
    }
}
