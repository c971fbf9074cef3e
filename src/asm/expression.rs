//! Expressions, with the operators and precedence of GNU as.

use super::error::MAX_NESTING;
use super::layout::Value;
use super::pass::Pass;
use super::source::Cursor;
use super::{AsmProblem, SourcePosition};
use crate::text;

/// The binary operators, from the loosest binding to the tightest. Longer spellings come before
/// their prefixes.
const OPERATORS: [&[&str]; 6] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &["+", "-"],
    &["|", "&", "^"],
    &["*", "/", "%", "<<", ">>"],
];

impl Pass<'_> {
    pub fn expression(&mut self, cursor: &mut Cursor) -> Result<Value, AsmProblem> {
        self.binary(cursor, 0, 0)
    }

    /// Reads an expression that must lie in `range`. If it does not, that is reported, and the pass
    /// goes on with the range's start.
    pub fn number_in(
        &mut self,
        cursor: &mut Cursor,
        range: std::ops::RangeInclusive<i64>,
    ) -> Result<i64, AsmProblem> {
        let at = cursor.at();
        let number = self.expression(cursor)?.number;
        if range.contains(&number) {
            return Ok(number);
        }
        self.report(at.problem(format!(
            "{number} is out of range; it must be {} to {}",
            range.start(),
            range.end()
        )));
        Ok(*range.start())
    }

    fn binary(
        &mut self,
        cursor: &mut Cursor,
        level: usize,
        depth: usize,
    ) -> Result<Value, AsmProblem> {
        let Some(operators) = OPERATORS.get(level) else {
            return self.unary(cursor, depth);
        };
        let mut left = self.binary(cursor, level + 1, depth)?;
        loop {
            let at = cursor.at();
            let rest = cursor.rest();
            let is_next = |operator: &str| {
                rest.strip_prefix(operator).is_some_and(|after| {
                    !("|&<>".contains(operator) && after.starts_with(operator))
                })
            };
            let Some(operator) = operators.iter().find(|operator| is_next(operator)) else {
                return Ok(left);
            };
            cursor.eat(operator);
            let right = self.binary(cursor, level + 1, depth)?;
            left = self.apply(at, operator, left, right);
        }
    }

    fn apply(&mut self, at: SourcePosition, operator: &str, left: Value, right: Value) -> Value {
        let a = left.number;
        let b = right.number;
        let truth = |holds: bool| -i64::from(holds);
        let number = match operator {
            "+" => {
                return Value {
                    number: a.wrapping_add(b),
                    addresses: left.addresses.wrapping_add(right.addresses),
                };
            }
            "-" => {
                return Value {
                    number: a.wrapping_sub(b),
                    addresses: left.addresses.wrapping_sub(right.addresses),
                };
            }
            "==" => return Value::plain(truth(a == b)),
            "!=" => return Value::plain(truth(a != b)),
            "<=" => return Value::plain(truth(a <= b)),
            ">=" => return Value::plain(truth(a >= b)),
            "<" => return Value::plain(truth(a < b)),
            ">" => return Value::plain(truth(a > b)),
            "||" => i64::from(a != 0 || b != 0),
            "&&" => i64::from(a != 0 && b != 0),
            "|" => a | b,
            "&" => a & b,
            "^" => a ^ b,
            "*" => a.wrapping_mul(b),
            "<<" => a.unbounded_shl(u32::try_from(b).unwrap_or(u32::MAX)),
            ">>" => (a as u64).unbounded_shr(u32::try_from(b).unwrap_or(u32::MAX)) as i64,
            _ if b == 0 => {
                self.report(at.problem("division by zero"));
                0
            }
            "/" => a.wrapping_div(b),
            _ => a.wrapping_rem(b),
        };
        if (left.addresses != 0 || right.addresses != 0) && self.is_library() {
            self.report(at.problem(format!(
                "the loader cannot move `{operator}` of an address; use @h and @l for halves"
            )));
        }
        Value::plain(number)
    }

    fn unary(&mut self, cursor: &mut Cursor, depth: usize) -> Result<Value, AsmProblem> {
        let at = cursor.at();
        if depth > MAX_NESTING {
            return Err(at.problem(format!(
                "this expression is nested more than {MAX_NESTING} deep"
            )));
        }
        if cursor.eat("(") {
            let inner = self.binary(cursor, 0, depth + 1)?;
            return cursor.expect(")").map(|()| inner);
        }
        if cursor.rest().starts_with('\'') {
            return match cursor.quoted('\'')?[..] {
                [byte] => Ok(Value::plain(byte.into())),
                _ => Err(at.problem("a character constant holds one byte")),
            };
        }
        for (sign, operator, left) in [("-", "-", 0), ("+", "+", 0), ("~", "^", -1)] {
            if cursor.eat(sign) {
                let right = self.unary(cursor, depth + 1)?;
                return Ok(self.apply(at, operator, Value::plain(left), right));
            }
        }
        if cursor.eat("!") {
            return Ok(Value::plain(i64::from(
                self.unary(cursor, depth + 1)?.number == 0,
            )));
        }
        let word = cursor.word("a number or a symbol")?;
        if word == "." {
            return Ok(self.here());
        }
        if !word.starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(self.symbol(at, word));
        }
        let (digits, direction) = word.split_at(word.len() - 1);
        if matches!(direction, "b" | "f") && digits.bytes().all(|digit| digit.is_ascii_digit()) {
            return Ok(self.local_label(at, digits, direction == "f"));
        }
        let number = match word.as_bytes() {
            [b'0', b'b' | b'B', ..] => i64::from_str_radix(&word[2..], 2).ok(),
            [b'0', b'0'..=b'9', ..] => i64::from_str_radix(word, 8).ok(),
            _ => text::number(word).ok(),
        };
        number
            .map(Value::plain)
            .ok_or_else(|| at.problem(format!("`{}` is not a number", text::name(word.as_bytes()))))
    }
}
