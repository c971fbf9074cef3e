//! Compiles an expression for one instruction, so that a search can try it millions of times.
//!
//! Evaluating an expression finds its frame, its names, their places and their types. At one instruction all of that
//! comes out the same each time. So it is done once, in a real context there, and what is left is arithmetic on
//! registers and on memory. Whatever is not that simple is left to the evaluator.

use super::arithmetic::{operator_between, target_of};
use super::compile_lengths::bounded;
use super::compiled::{Compiled, CompiledNode};
use super::compiled_place::CompiledPlace;
use super::context::{Context, Storage, Value};
use super::scalar::{Operator, Representation};
use super::syntax::{Expression, Node};
use super::{Anchors, ValueError};
use crate::isa::Lane;
use crate::model::Register;
use crate::program::dwarf::{Type, TypeForm};

impl<'a> Context<'a> {
    pub(crate) fn compile(&self, condition: &Expression) -> Compiled {
        let is_running = self.machine().is_ok_and(|own| own.frame.waits_in.is_none());
        if !is_running {
            return Compiled::TOO_HARD;
        }
        Compiled(match self.node(&condition.root) {
            Err(ValueError::Unknown(_)) => CompiledNode::NO_VALUE,
            // A name has another type here, and no value can mend that.
            Err(ValueError::Wrong(_)) if self.timeless().node(&condition.root).is_err() => {
                CompiledNode::NO_VALUE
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

    /// A value that has the type of `node`. The values of this moment may make it wrong, as a lane's number can.
    fn typed(&self, node: &Node) -> Option<Value<'a>> {
        self.node(node).or_else(|_| self.timeless().node(node)).ok()
    }

    fn compile_number(&self, node: &Node) -> CompiledNode {
        self.try_number(node).unwrap_or(CompiledNode::TOO_HARD)
    }

    pub(super) fn try_number(&self, node: &Node) -> Option<CompiledNode> {
        let value = self.typed(node)?;
        if let TypeForm::Array { .. } | TypeForm::Function = value.of_type.form() {
            return self.try_place(node)?.address();
        }
        if !value.of_type.is_scalar() || value.of_type.is_big_endian() || value.size() > 8 {
            return None;
        }
        let held_as = Representation::of(value.of_type, value.bits);

        Some(match node {
            Node::Literal(_) => self.try_constant(&value)?,
            Node::SizeOf(operand) => self.try_size(node, operand)?,
            Node::Member(lanes, _)
                if self.first_lane(lanes).is_some()
                    && let Some((Register::Lane(lane), _)) = value.register() =>
            {
                CompiledNode::of_address(lane.number.into()).lane(
                    lane.register,
                    lane.of_type,
                    held_as,
                )
            }
            Node::Binary("[", operands) if let Some(first) = self.first_lane(&operands[0]) => self
                .try_number(&operands[1])?
                .lane(first.register, first.of_type, held_as),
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

    fn try_converted(&self, node: &Node, to: Type<'a>) -> Option<CompiledNode> {
        let number = self
            .compile_number(node)
            .unary('+', Representation::of(to, None));
        let Some((from, to)) = target_of(self.typed(node)?.of_type).zip(target_of(to)) else {
            return Some(number);
        };
        let context = self.timeless();
        let Some(way) = context.way_to_base(to, from) else {
            return self.try_to_base(number, from, to);
        };
        let is_fixed = way.iter().all(|step| step.virtual_base.is_none());
        let back = way
            .iter()
            .fold(0u32, |sum, step| sum.wrapping_sub(step.offset));
        let whole = number
            .copy()?
            .on_addresses("+", CompiledNode::of_address(back));
        is_fixed.then(|| number.choice(whole, CompiledNode::of_address(0)))
    }

    /// Moves a pointer to the class `from` that is not null, if `to` is a base of that.
    fn try_to_base(
        &self,
        pointer: CompiledNode,
        from: Type<'a>,
        to: Type<'a>,
    ) -> Option<CompiledNode> {
        let Some(way) = self.timeless().way_to_base(from, to) else {
            return Some(pointer);
        };
        let base = self.try_way(CompiledPlace::Memory(pointer.copy()?), &way)?;
        Some(pointer.choice(base.address()?, CompiledNode::of_address(0)))
    }

    fn try_binary(&self, symbol: &'static str, operands: &[Node; 2]) -> Option<CompiledNode> {
        let (left, right) = (self.typed(&operands[0])?, self.typed(&operands[1])?);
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
                (_, ours, theirs) => {
                    let (first, second) = match ours.zip(theirs) {
                        Some((ours, theirs)) => (
                            self.try_to_base(first, ours, theirs)?,
                            self.try_to_base(second, theirs, ours)?,
                        ),
                        None => (first, second),
                    };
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

    /// The first lane, if `node` is all the lanes of a register.
    fn first_lane(&self, node: &Node) -> Option<Lane> {
        match (node, self.typed(node)?) {
            (
                Node::Name(_) | Node::Member(..),
                Value {
                    of_type,
                    storage:
                        Storage::Held {
                            register: Some((Register::Lane(first), 0)),
                            ..
                        },
                    ..
                },
            ) => matches!(of_type.form(), TypeForm::Array { .. }).then_some(first),
            _ => None,
        }
    }

    /// Whether an array is a tile, or one of its rows. The indexes of those are checked.
    fn is_in_tile(&self, array: &Node) -> bool {
        match (array, self.typed(array).map(|value| value.storage)) {
            (_, Some(Storage::Memory(start))) => self.symbols.tile_at(start).is_some(),
            (Node::Binary("[", operands), _) => self.is_in_tile(&operands[0]),
            _ => false,
        }
    }

    fn try_place(&self, node: &Node) -> Option<CompiledPlace> {
        // An array holds its elements, and a pointer only leads to them.
        let elements = |node: &Node| match self.typed(node)?.of_type.form() {
            TypeForm::Array { .. } => self.try_place(node),
            _ => self.try_number(node).map(CompiledPlace::Memory),
        };
        match node {
            Node::Name(name) => self.try_name(name),
            Node::Unary('*', pointer) => elements(pointer),
            Node::Binary("[", operands) => {
                let (base, [start, index]) = (self.typed(&operands[0])?, &**operands);
                let step = base
                    .pitch
                    .map(CompiledNode::of_address)
                    .or_else(|| self.try_step(start))?;
                let index = match base.of_type.form() {
                    TypeForm::Array { count, .. } if self.is_in_tile(start) => {
                        bounded(self.try_number(index)?, count)?
                    }
                    _ => self.try_number(index)?,
                };
                let distance = index.on_addresses("*", step);
                elements(start)?.moved_by(distance)
            }
            Node::Member(record, name) => {
                let of_type = self.typed(record)?.of_type;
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
