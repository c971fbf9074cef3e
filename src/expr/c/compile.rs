//! Compiles an expression for one instruction, so that a search can try it millions of times.
//!
//! Evaluating an expression finds its frame, its names, their places and their types. At one instruction all of that
//! comes out the same each time. So it is done once, in a real context there, and what is left is arithmetic on
//! registers and on memory. Whatever is not that simple is left to the evaluator.

use super::arithmetic::{operator_between, target_of};
use super::compiled::{Compiled, CompiledNode, Unanswered};
use super::compiled_place::CompiledPlace;
use super::context::{Context, Value};
use super::scalar::{Operator, Representation};
use super::syntax::{Expression, Node};
use super::{Anchors, ValueError};
use crate::model::Register;
use crate::program::dwarf::{Type, TypeForm};

/// A pointer moves when it is converted between a class and its base.
fn may_move(from: Type, to: Type) -> bool {
    let class = |pointer| match target_of(pointer)?.form() {
        TypeForm::Record { name, .. } => Some(name),
        _ => None,
    };
    class(from)
        .zip(class(to))
        .is_some_and(|(one, other)| one != other)
}

impl<'a> Context<'a> {
    pub(crate) fn compile(&self, condition: &Expression) -> Compiled {
        let is_running = self.machine().is_ok_and(|own| own.frame.waits_in.is_none());
        // With overlays, a name may stand for something else the next time.
        if !is_running || (self.symbols.program().has_overlays() && !condition.is_of_registers()) {
            return Compiled::TOO_HARD;
        }
        Compiled(match self.node(&condition.root) {
            Err(ValueError::Unknown(_)) => CompiledNode::unanswered(Unanswered::NoValue),
            // A name has another type here, and no value can mend that.
            Err(ValueError::Wrong(_)) if self.timeless().node(&condition.root).is_err() => {
                CompiledNode::unanswered(Unanswered::NoValue)
            }
            _ => self.compile_number(&condition.root),
        })
    }

    /// The registers that lead to the top of its frame.
    pub(crate) fn anchors(&self) -> Anchors {
        let of_call = self
            .machine()
            .ok()
            .and_then(|own| Some((own.registers(), own.frame.call?)));
        of_call.map_or_else(Anchors::default, |(core, call)| {
            Anchors::of(core, call.stack_pointer)
        })
    }

    fn compile_number(&self, node: &Node) -> CompiledNode {
        self.try_number(node).unwrap_or(CompiledNode::TOO_HARD)
    }

    pub(super) fn try_number(&self, node: &Node) -> Option<CompiledNode> {
        let value = self.node(node).ok()?;
        if let TypeForm::Array { .. } | TypeForm::Function = value.of_type.form() {
            return self.try_place(node)?.address();
        }
        if !value.of_type.is_scalar() || value.of_type.is_big_endian() || value.size() > 8 {
            return None;
        }
        let held_as = Representation::of(value.of_type, value.bits);

        Some(match node {
            Node::Literal(_) => self.try_constant(&value)?,
            Node::SizeOf(_) => self.try_constant(&self.timeless().node(node).ok()?)?,
            Node::Member(..) | Node::Binary("[", _)
                if let Some((lane @ Register::Lane(_), _)) = value.register() =>
            {
                self.is_one_place(node)
                    .then(|| CompiledNode::fixed(lane, held_as))?
            }
            Node::Name(_) | Node::Member(..) | Node::Unary('*', _) | Node::Binary("[", _) => {
                let low = value.bits.map_or(0, |field| field.low);
                self.try_place(node)?.read(value.size(), low, held_as)
            }
            Node::Unary('&', operand) => self.try_place(operand)?.address()?,
            Node::Unary(operator, operand) => {
                self.compile_number(operand).unary(*operator, held_as)
            }
            Node::Cast(_, operand) => self.try_converted(operand, value.of_type)?,
            Node::Binary(symbol, operands) => self.try_binary(symbol, operands)?,
            Node::Choice(parts) => {
                let [test, one, other] = &**parts;
                let [one, other] = [one, other].map(|case| self.try_converted(case, value.of_type));
                self.compile_number(test).choice(one?, other?)
            }
            _ => return None,
        })
    }

    /// A pointer that is not null moves between a class and its base. That is not compiled for a virtual base.
    fn try_converted(&self, node: &Node, to: Type<'a>) -> Option<CompiledNode> {
        const SOMEWHERE: u32 = 1 << 31;
        let (from, number) = (
            self.node(node).ok()?.of_type,
            self.compile_number(node)
                .unary('+', Representation::of(to, None)),
        );
        if !may_move(from, to) {
            return Some(number);
        }
        let (context, pointer) = (self.timeless(), target_of(from)?.pointer());
        let moved = context
            .convert(&Value::of(pointer, SOMEWHERE.into()), to)
            .ok()?;
        let distance = (context.raw(&moved).ok()? as u32).wrapping_sub(SOMEWHERE);
        Some(number.moved_unless_null(distance))
    }

    fn try_binary(&self, symbol: &'static str, operands: &[Node; 2]) -> Option<CompiledNode> {
        let (left, right) = (self.node(&operands[0]).ok()?, self.node(&operands[1]).ok()?);
        let [first, second] = operands.each_ref().map(|own| self.compile_number(own));
        let step = |pointer: usize| self.try_step(&operands[pointer]);
        Some(
            match (symbol, target_of(left.of_type), target_of(right.of_type)) {
                ("&&" | "||", ..) => first.logical(symbol == "||", second),
                ("+" | "-", Some(_), None) => {
                    first.on_addresses(symbol, second.on_addresses("*", step(0)?))
                }
                ("+", None, Some(_)) => {
                    second.on_addresses(symbol, first.on_addresses("*", step(1)?))
                }
                ("-", Some(_), Some(_)) => {
                    let signed = Representation::SIGNED_WORD;
                    first.on_addresses(symbol, second).binary(
                        Operator::new("/", [signed; 2]),
                        step(0)?,
                        signed,
                    )
                }
                _ if may_move(left.of_type, right.of_type) => return None,
                _ => {
                    let (operator, of_type) = operator_between(symbol, &left, &right);
                    first.binary(operator, second, Representation::of(of_type, None))
                }
            },
        )
    }

    pub(super) fn try_constant(&self, value: &Value) -> Option<CompiledNode> {
        let held_as = Representation::of(value.of_type, value.bits);
        Some(CompiledNode::constant(self.raw(value).ok()?, held_as))
    }

    /// Whether it picks the same part of the same name each time.
    fn is_one_place(&self, node: &Node) -> bool {
        match node {
            Node::Member(record, _) => self.is_one_place(record),
            Node::Binary("[", operands) => {
                self.is_one_place(&operands[0])
                    && self.compile_number(&operands[1]).constant_bits().is_some()
            }
            _ => matches!(node, Node::Name(_)),
        }
    }

    fn try_place(&self, node: &Node) -> Option<CompiledPlace> {
        // An array holds its elements, and a pointer only leads to them.
        let elements = |node: &Node| match self.node(node).ok()?.of_type.form() {
            TypeForm::Array { .. } => self.try_place(node),
            _ => self.try_number(node).map(CompiledPlace::Memory),
        };
        match node {
            Node::Name(name) => self.try_name(name),
            Node::Unary('*', pointer) => elements(pointer),
            Node::Binary("[", operands) => {
                let (base, [start, index]) = (self.node(&operands[0]).ok()?, &**operands);
                let step = base
                    .pitch
                    .map(CompiledNode::of_address)
                    .or_else(|| self.try_step(start))?;
                let distance = self.try_number(index)?.on_addresses("*", step);
                elements(start)?.moved_by(distance)
            }
            Node::Member(record, name) => {
                let of_type = self.node(record).ok()?.of_type;
                let (record, start) = match target_of(of_type) {
                    Some(to) => (to, elements(record)?),
                    None => (of_type, self.try_place(record)?),
                };
                self.try_member(record, start, name)
            }
            _ => None,
        }
    }
}
