//! Works an expression out.
//!
//! An operand whose value cannot be had still has its type, and so does whatever is made of it. So
//! the branch of `?:` that is not taken can be typed, and an expression can be checked with no run
//! at all.

use super::arithmetic::{computed, size_of_type};
use super::context::{Context, Storage, Value};
use super::scalar::Scalar;
use super::syntax::{Expression, Node};
use super::{Absence, ValueError, wrong};
use crate::address::Addr;
use crate::model::Register;
use crate::program::Activation;
use crate::program::dwarf::{Type, TypeForm};
use crate::symbols::Symbols;

impl Expression {
    /// Checks that the expression has a meaning in at least one of `frames`, or in some frame of
    /// the program if that list is empty. A condition sets `must_be_scalar`.
    pub fn check<'a>(
        &self,
        symbols: &'a Symbols,
        frames: Vec<Option<Activation<'a>>>,
        must_be_scalar: bool,
    ) -> Result<(), ValueError> {
        let attempt = |activation| {
            let context = Context::in_scope(symbols, activation);
            let value = context.node(&self.root)?;
            if must_be_scalar {
                context.require_scalar(&value)
            } else {
                Ok(())
            }
        };
        let outside = Context::without_run(symbols);
        let locals: Vec<_> = self
            .names
            .iter()
            .filter(|name| outside.value_of(name).is_err())
            .collect();
        let may_know = |own: &Activation| {
            let has = |name: &str| own.local(name, |_| true).is_some();
            has("this")
                || locals.iter().all(|name| {
                    has(name)
                        || !symbols
                            .program()
                            .outer(name, Some(own), |_| true)
                            .is_empty()
                })
        };
        let is_anywhere = frames.is_empty();
        let anywhere = [None].into_iter().chain(
            symbols
                .program()
                .all_activations()
                .filter(may_know)
                .map(Some),
        );
        let (mut first, usual) = (None, frames.first().cloned().flatten());
        for activation in
            frames
                .into_iter()
                .chain(anywhere.take(if is_anywhere { usize::MAX } else { 0 }))
        {
            match attempt(activation) {
                Ok(()) => return Ok(()),
                // A frame that knows all the names has the more telling complaint.
                Err(error) if matches!(first, None | Some(ValueError::Unknown(_))) => {
                    first = Some(error)
                }
                Err(_) => {}
            }
        }
        first.map_or(Ok(()), |error| {
            Err(Context::in_scope(symbols, usual).explained(error))
        })
    }
}

impl<'a> Context<'a> {
    pub(crate) fn evaluate(&self, expression: &Expression) -> Result<Value<'a>, ValueError> {
        let value = self
            .node(&expression.root)
            .map_err(|error| self.explained(error))?;
        match value.storage {
            Storage::Absent(Absence::DividedByZero) => wrong("it divides by zero"),
            Storage::Absent(Absence::Undefined) => wrong(
                "C gives no result for a shift by so many bits, or for a float that does not fit its new type; use a wider type",
            ),
            _ => Ok(value),
        }
    }

    /// Parses the C expression `typed` and evaluates it.
    pub fn value_of(&self, typed: &str) -> Result<Value<'a>, ValueError> {
        self.evaluate(&Expression::parse(typed, self.symbols.program()).map_err(ValueError::Wrong)?)
    }

    /// Says whether `condition` is true. It fails faster than [`Context::value_of`], since it adds
    /// no advice to an error.
    pub fn holds(&self, condition: &Expression) -> Result<bool, ValueError> {
        let holds = self.is_true(&self.node(&condition.root)?);
        let Err(ValueError::Unavailable(absence)) = holds else {
            return holds;
        };
        let is_cause = |name: &&String| {
            let bits = self.value_of(name).and_then(|value| self.raw(&value));
            matches!(bits, Err(ValueError::Unavailable(own)) if own == absence)
        };
        condition
            .names
            .iter()
            .find(is_cause)
            .map_or(holds, |name| wrong(format!("`{name}` is {absence}")))
    }

    /// Writes `condition` with a value in place of each operand of its comparisons, as in `2 == 3`.
    pub(crate) fn with_values(&self, condition: &Expression) -> String {
        self.values_in(&condition.root, false)
    }

    fn values_in(&self, node: &Node, is_operand: bool) -> String {
        match node {
            Node::Binary(
                operator @ ("&&" | "||" | "==" | "!=" | "<" | ">" | "<=" | ">="),
                operands,
            ) => {
                let is_logical = |node: &Node| matches!(node, Node::Binary("&&" | "||", _));
                let [left, right] = operands
                    .each_ref()
                    .map(|own| self.values_in(own, is_logical(own) || !is_logical(node)));
                if is_operand {
                    format!("({left} {operator} {right})")
                } else {
                    format!("{left} {operator} {right}")
                }
            }
            Node::Unary('!', operand) => format!("!{}", self.values_in(operand, true)),
            _ => match self.node(node).map(|value| (self.text(&value), value)) {
                Ok((text, value))
                    if text.parse().is_ok_and(|number: u64| number > 9)
                        && !value.of_type.is_float() =>
                {
                    format!("{text} ({:#x})", self.raw(&value).unwrap_or_default())
                }
                Ok((text, _)) => text,
                Err(_) => "?".into(),
            },
        }
    }

    pub(super) fn behind_reference(&self, value: Value<'a>) -> Result<Value<'a>, ValueError> {
        if matches!(value.of_type.form(), TypeForm::Reference(_)) {
            self.pointee(&value)
        } else {
            Ok(value)
        }
    }

    /// What `value` points to, which is absent if the pointer is. An integer points to a word.
    pub(super) fn pointee(&self, value: &Value<'a>) -> Result<Value<'a>, ValueError> {
        let of_type = match value.of_type.form() {
            TypeForm::Array { of, .. } => return Ok(value.part(of, 0, None)),
            TypeForm::Function => return Ok(value.clone()),
            TypeForm::Pointer(to) | TypeForm::Reference(to) => to,
            TypeForm::Number { .. } if value.of_type.is_scalar() && !value.of_type.is_float() => {
                Type::UNSIGNED
            }
            _ => return wrong(format!("{} is not a pointer", value.of_type)),
        };
        Value::or_absent(
            of_type,
            self.raw(value)
                .map(|address| Storage::Memory(Addr(address as u32))),
        )
    }

    pub(super) fn address_of(&self, value: &Value<'a>) -> Result<Value<'a>, ValueError> {
        let pointer = value.of_type.pointer();
        match value.storage {
            Storage::Memory(address) if value.bits.is_none() => {
                Ok(Value::of(pointer, address.0.into()))
            }
            Storage::Absent(absence) if value.bits.is_none() => {
                Ok(Value::new(pointer, Storage::Absent(absence)))
            }
            _ => wrong(
                "& needs something in memory, and this is in a register, a bit field or nowhere",
            ),
        }
    }

    fn element(&self, base: &Value<'a>, index: &Value<'a>) -> Result<Value<'a>, ValueError> {
        let has_elements = |value: &Value| {
            matches!(
                value.of_type.form(),
                TypeForm::Pointer(_) | TypeForm::Array { .. }
            )
        };
        match (has_elements(base), has_elements(index)) {
            (true, false) => {}
            (false, true) => return self.element(index, base),
            _ => {
                return wrong(format!(
                    "{} is not an array or a pointer; cast it, as in (char *)&name",
                    base.of_type
                ));
            }
        }
        if let (Some((Register::Wide(register), _)), TypeForm::Array { count, .. }, Ok(number)) =
            (base.register(), base.of_type.form(), self.integer(index))
            && !(0..count.into()).contains(&number)
        {
            return wrong(format!(
                "{register} has lanes 0 to {} of that type",
                count - 1
            ));
        }
        let first = self.pointee(base)?;
        let size = base.pitch.unwrap_or(size_of_type(first.of_type)?);
        if let (TypeForm::Array { count, .. }, &Storage::Memory(start), Ok(number)) =
            (base.of_type.form(), &base.storage, self.integer(index))
            && let Some(tile) = self
                .symbols
                .tile_at(start)
                .filter(|_| !(0..count.into()).contains(&number))
        {
            return wrong(format!(
                "{} is {}, so that index must be 0 to {}",
                tile.name,
                tile.form(),
                count.saturating_sub(1)
            ));
        }
        let element = |index: i128| {
            first
                .part(first.of_type, (index as u32).wrapping_mul(size), None)
                .storage
        };
        Value::or_absent(first.of_type, self.integer(index).map(element))
    }

    /// NumPy's `base[first:end]`: the elements from `first` up to just before `end`.
    fn slice(
        &self,
        base: &Value<'a>,
        first: Option<&Node>,
        end: Option<&Node>,
    ) -> Result<Value<'a>, ValueError> {
        let count = if let TypeForm::Array {
            count: count @ 1.., ..
        } = base.of_type.form()
        {
            Some(i128::from(count))
        } else {
            None
        };
        let element = self.element(base, &Value::of(Type::INT, 0))?;
        let bound = |node: Option<&Node>, usual: Option<i128>| match node {
            Some(node) => self.integer(&self.node(node)?).map(|index| {
                if index < 0 {
                    index + count.unwrap_or(0)
                } else {
                    index
                }
            }),
            None => usual.map_or_else(|| wrong("a pointer has no end; give one, as in p[0:4]"), Ok),
        };
        let bounds = bound(first, Some(0)).and_then(|first| {
            Ok((
                first,
                bound(end, count)?.min(count.unwrap_or(u32::MAX.into())),
            ))
        });
        match bounds {
            Ok((first, end)) if (0..end).contains(&first) => {
                let offset =
                    (first as u32).wrapping_mul(base.pitch.unwrap_or(element.of_type.size()));
                let pitch = base.pitch.filter(|_| end - first > 1);
                Ok(Value {
                    pitch,
                    ..element.part(element.of_type.array((end - first) as u32), offset, None)
                })
            }
            Ok(_) => {
                wrong("that slice has no elements; [2:5] takes those with the indexes 2, 3 and 4")
            }
            Err(error) => Value::or_absent(element.of_type.array(0), Err(error)),
        }
    }

    /// GDB's `first@count`: an array that starts with `first`.
    fn repeated(&self, first: &Value<'a>, count: &Value<'a>) -> Result<Value<'a>, ValueError> {
        self.address_of(first)?;
        match self.integer(count).map(u32::try_from) {
            Ok(Ok(count @ 1..)) => Ok(first.part(first.of_type.array(count), 0, None)),
            Ok(_) => wrong("after @ comes how many elements there are, from 1 up"),
            Err(error) => Value::or_absent(first.of_type.array(0), Err(error)),
        }
    }

    /// An operand that C passes over if `test` has that `truth`. It then needs only a type, so an index in it may be wrong.
    fn unless_passed_over(
        &self,
        node: &Node,
        test: &Value,
        truth: bool,
    ) -> Result<Value<'a>, ValueError> {
        self.node(node).or_else(|error| match self.is_true(test) {
            Ok(own) if own == truth => self.timeless().node(node).or(Err(error)),
            _ => Err(error),
        })
    }

    pub(super) fn node(&self, node: &Node) -> Result<Value<'a>, ValueError> {
        match node {
            Node::Literal(literal) => Ok(Value::of_literal(*literal)),
            Node::Name(name) => self.name(name),
            Node::Slice(base, first, end) => {
                self.slice(&self.node(base)?, first.as_deref(), end.as_deref())
            }
            Node::Member(record, name) => self.member(self.node(record)?, name),
            Node::SizeOf(operand) => {
                let value = match &**operand {
                    Node::Cast(name, _) => Value::of(self.type_named(name)?, 0),
                    other => self.node(other)?,
                };
                let size = match (&value.storage, size_of_type(value.of_type)?) {
                    // An array of variable length has no size while its bound is absent.
                    (&Storage::Absent(absence), 0) => Err(ValueError::Unavailable(absence)),
                    (_, 0) if matches!(value.of_type.form(), TypeForm::Array { .. }) => {
                        wrong("the length of this array is not known here, so neither is its size")
                    }
                    (_, size) => Ok(Scalar::Integer(size.into())),
                };
                computed(Type::UNSIGNED, size)
            }
            Node::Unary('*', operand) => self.pointee(&self.node(operand)?),
            Node::Unary('&', operand) => self.address_of(&self.node(operand)?),
            Node::Unary(operator, operand) => self.unary(*operator, &self.node(operand)?),
            Node::Cast(name, operand) => self.convert(&self.node(operand)?, self.type_named(name)?),
            Node::Choice(parts) => {
                let [condition, first, second] = &**parts;
                let condition = self.node(condition)?;
                let case = |node, truth| self.unless_passed_over(node, &condition, truth);
                self.choose(&condition, case(first, false)?, case(second, true)?)
            }
            Node::Binary(operator, operands) => {
                let left = self.node(&operands[0])?;
                let right = match *operator {
                    "&&" | "||" => {
                        self.unless_passed_over(&operands[1], &left, *operator == "||")?
                    }
                    _ => self.node(&operands[1])?,
                };
                match *operator {
                    "[" => self.element(&left, &right),
                    "@" => self.repeated(&left, &right),
                    _ => self.binary(operator, &left, &right),
                }
            }
        }
    }
}
