//! Compiles the size of an array, and the distance between its elements. Both can vary with the lengths of arrays.

use super::arithmetic::target_of;
use super::compiled::CompiledNode;
use super::compiled_place::CompiledPlace;
use super::context::Context;
use super::scalar::{Operator, Representation};
use super::syntax::Node;
use crate::program::dwarf::{Count, Type, TypeForm, Variable};
use crate::program::{Found, NameMeaning};
use std::cell::RefCell;

const LONG: Representation = Representation::Integer {
    bits: 64,
    is_signed: false,
};

/// An index that has no value unless it is one of the first `count`.
pub(super) fn bounded(index: CompiledNode, count: u32) -> Option<CompiledNode> {
    let is_within = index.copy()?.binary(
        Operator::new("<", [LONG; 2]),
        CompiledNode::of_address(count),
        Representation::ADDRESS,
    );
    Some(is_within.choice(index, CompiledNode::NO_VALUE))
}

/// A length that is not set yet can be anything. The size then stops at the largest word, as that of a type does.
fn size_of_array(element: CompiledNode, length: CompiledNode) -> Option<CompiledNode> {
    let on_long = |symbol| Operator::new(symbol, [LONG; 2]);
    let (size, largest) = (
        element.binary(on_long("*"), length, LONG),
        CompiledNode::of_address(u32::MAX),
    );
    let is_too_large = size
        .copy()?
        .binary(on_long(">"), largest.clone(), Representation::ADDRESS);
    Some(is_too_large.choice(largest, size))
}

/// Whether a type that was found without a run is an array of variable length. Such a length is 0 there.
fn varies(of_type: Type) -> bool {
    of_type.size() == 0 && matches!(of_type.form(), TypeForm::Array { .. })
}

impl Context<'_> {
    /// The size of what `node`, an array or a pointer, leads to.
    pub(super) fn try_step(&self, node: &Node) -> Option<CompiledNode> {
        let element = target_of(self.timeless().node(node).ok()?.of_type)?;
        match varies(element) {
            true => self.try_varying_size(element, node),
            false => Some(CompiledNode::of_address(element.size().max(1))),
        }
    }

    /// The value of `size_of`, whose operand is `node`.
    pub(super) fn try_size(&self, size_of: &Node, node: &Node) -> Option<CompiledNode> {
        let context = self.timeless();
        match context.node(node) {
            Ok(value) if varies(value.of_type) => {
                let size = self.try_varying_size(value.of_type, node)?;
                Some(size.copy()?.choice(size, CompiledNode::NO_VALUE))
            }
            _ => self.try_constant(&context.node(size_of).ok()?),
        }
    }

    /// The size of an array that is the local within `node`, or an element of that.
    fn try_varying_size(&self, mut element: Type, node: &Node) -> Option<CompiledNode> {
        let (local, variable) = self.local_within(node)?;
        let (lengths, mut depth) = (self.try_lengths(local, variable)?, 0);
        while let TypeForm::Array { of, .. } = element.form() {
            (element, depth) = (of, depth + 1);
        }
        let mut own = lengths.into_iter().rev().take(depth);
        // The last lengths could be those of an array that an element points to.
        own.try_fold(CompiledNode::of_address(element.size()), size_of_array)
            .filter(|_| target_of(element).is_none())
    }

    /// The local of which `node` is an element.
    fn local_within(&self, node: &Node) -> Option<(Found<'_>, &Variable)> {
        match node {
            Node::Unary('*', array) => self.local_within(array),
            Node::Binary("[", operands) => self.local_within(&operands[0]),
            Node::Name(name) => match self.activation()?.local(&name.word, |_| true)? {
                local @ Found {
                    meaning: NameMeaning::Variable(variable),
                    ..
                } => Some((local, variable)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The lengths of the arrays in a local's type, the outermost first.
    pub(super) fn try_lengths(
        &self,
        local: Found,
        variable: &Variable,
    ) -> Option<Vec<CompiledNode>> {
        let lengths = RefCell::new(Vec::new());
        let note = |count: &Count| {
            lengths.borrow_mut().push(self.try_length(local, count));
            Ok::<_, ()>(0)
        };
        local.entities.type_of(variable).with_lengths(&note).ok()?;
        lengths.into_inner().into_iter().collect()
    }

    fn try_length(&self, local: Found, count: &Count) -> Option<CompiledNode> {
        let word = |place: CompiledPlace| place.read(4, 0, Representation::ADDRESS);
        let (bound, added) = match *count {
            Count::Known(count) => return Some(CompiledNode::of_address(count)),
            Count::Computed(ref formula, added) => {
                match self.try_location(Some(local.file), formula, None, false)? {
                    CompiledPlace::Memory(number) => (number, added),
                    held => (word(held), added),
                }
            }
            Count::InVariable(id, added) => (
                word(self.try_storage(local, local.entities.variable_at(id)?, false)?),
                added,
            ),
        };
        Some(match bound.has_no_value() {
            true => bound,
            false => bound.on_addresses("+", CompiledNode::of_address(added)),
        })
    }
}
