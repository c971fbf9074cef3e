//! Compiles the distance between an array's elements, which varies if they are arrays of variable length themselves.

use super::arithmetic::target_of;
use super::compiled::CompiledNode;
use super::compiled_place::CompiledPlace;
use super::context::Context;
use super::scalar::{Operator, Representation};
use super::syntax::Node;
use crate::program::dwarf::{Count, TypeForm, Variable};
use crate::program::{Found, NameMeaning};
use std::cell::RefCell;

/// A length that is not set yet can be anything. The size then stops at the largest word, as that of a type does.
fn size_of_array(element: CompiledNode, length: CompiledNode) -> CompiledNode {
    const LONG: Representation = Representation::Integer {
        bits: 64,
        is_signed: false,
    };
    let on_long = |symbol| Operator::new(symbol, [LONG; 2]);
    let (size, largest) = (
        element.binary(on_long("*"), length, LONG),
        CompiledNode::of_address(u32::MAX),
    );
    let is_too_large = size
        .clone()
        .binary(on_long(">"), largest.clone(), Representation::ADDRESS);
    is_too_large.choice(largest, size)
}

impl Context<'_> {
    /// The size of what `node`, an array or a pointer, leads to.
    pub(super) fn try_step(&self, node: &Node) -> Option<CompiledNode> {
        // Without a run, a length that varies is 0.
        let mut element = target_of(self.timeless().node(node).ok()?.of_type)?;
        if element.size() != 0 || !matches!(element.form(), TypeForm::Array { .. }) {
            return Some(CompiledNode::of_address(element.size().max(1)));
        }
        let (local, variable) = self.local_within(node)?;
        let (lengths, mut depth) = (self.try_lengths(local, variable)?, 0);
        while let TypeForm::Array { of, .. } = element.form() {
            (element, depth) = (of, depth + 1);
        }
        let own = lengths.into_iter().rev().take(depth);
        // The last lengths could be those of an array that an element points to.
        target_of(element)
            .is_none()
            .then(|| own.fold(CompiledNode::of_address(element.size()), size_of_array))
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
