//! Functions, their blocks and their variables. Addresses here are the debug sections' own.

use super::SourceLine;
use super::types::{Entry, Type};
use crate::address::{Addr, Region};
use crate::program::nested::Nested;
use std::collections::HashMap;

/// Where an entry lies in `.debug_info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct EntryId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId(pub(super) usize);

#[derive(Clone, Debug)]
pub struct Expression {
    pub bytes: Vec<u8>,
    pub encoding: gimli::Encoding,
}

/// Where a variable is kept.
#[derive(Clone, Debug, Default)]
pub enum Locator {
    #[default]
    Nowhere,
    Constant(Vec<u8>),
    Always(Expression),
    List(Vec<(Region, Expression)>),
}

#[derive(Debug)]
pub struct Variable {
    pub(super) id: EntryId,
    pub is_argument: bool,
    pub locator: Locator,
}

#[derive(Debug)]
pub enum BlockKind {
    Function { frame_base: Locator },
    Inlined { called_at: Option<SourceLine> },
    Lexical,
}

#[derive(Debug)]
pub struct Block {
    pub(super) id: EntryId,
    pub kind: BlockKind,
    pub regions: Vec<Region>,
    pub children: Vec<BlockId>,
    pub variables: Vec<Variable>,
}

/// What an entry says about itself. The rest is in the entry that it refers to.
#[derive(Debug, Default)]
pub(super) struct Declaration {
    pub name: Option<String>,
    pub of_type: Option<EntryId>,
    pub origin: Option<EntryId>,
}

#[derive(Debug, Default)]
pub struct Entities {
    /// Where each starts.
    pub(super) units: Vec<EntryId>,
    pub(super) blocks: Vec<Block>,
    pub(super) functions: Nested<BlockId>,
    /// Outside any function.
    pub(super) globals: Vec<Variable>,
    /// All that have a fixed address, by that.
    pub(super) statics: Vec<(Addr, EntryId)>,
    pub(super) declarations: HashMap<EntryId, Declaration>,
    pub(super) types: HashMap<EntryId, Entry>,
    /// The complete ones, as in `struct dev` or `size_t`.
    pub(super) type_names: HashMap<String, EntryId>,
    pub(super) enumerators: HashMap<String, (EntryId, i64)>,
    pub(super) damage: Option<gimli::Error>,
}

impl Expression {
    pub fn for_gimli(&self) -> gimli::Expression<super::Slice<'_>> {
        gimli::Expression(super::Slice::new(&self.bytes, gimli::LittleEndian))
    }

    /// `None` if it has several.
    pub fn only_operation(&self) -> Option<gimli::Operation<super::Slice<'_>>> {
        let mut operations = self.for_gimli().operations(self.encoding);
        let first = operations.next().ok()??;
        matches!(operations.next(), Ok(None)).then_some(first)
    }
}

impl Locator {
    pub fn at(&self, address: Addr) -> Option<&Expression> {
        match self {
            Self::Always(expression) => Some(expression),
            Self::List(list) => list
                .iter()
                .find(|(region, _)| region.contains(address))
                .map(|(_, expression)| expression),
            Self::Nowhere | Self::Constant(_) => None,
        }
    }

    pub fn only_operation(&self) -> Option<gimli::Operation<super::Slice<'_>>> {
        if let Self::Always(expression) = self {
            expression.only_operation()
        } else {
            None
        }
    }

    pub fn fixed_address(&self) -> Option<Addr> {
        match self.only_operation()? {
            gimli::Operation::Address { address } => Some(Addr(address as u32)),
            _ => None,
        }
    }
}

impl Block {
    pub fn contains(&self, address: Addr) -> bool {
        self.regions.iter().any(|region| region.contains(address))
    }
}

impl std::ops::Index<BlockId> for Entities {
    type Output = Block;
    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.0]
    }
}

impl Entities {
    fn declared(&self, id: EntryId) -> impl Iterator<Item = &Declaration> {
        const LONGEST_CHAIN: usize = 8;
        std::iter::successors(self.declarations.get(&id), |known| {
            self.declarations.get(&known.origin?)
        })
        .take(LONGEST_CHAIN)
    }

    fn name_of_entry(&self, id: EntryId) -> &str {
        self.declared(id)
            .find_map(|known| known.name.as_deref())
            .unwrap_or_default()
    }

    fn type_of_entry(&self, id: EntryId) -> Type<'_> {
        Type::described(self, self.declared(id).find_map(|known| known.of_type))
    }

    pub fn name_of(&self, variable: &Variable) -> &str {
        self.name_of_entry(variable.id)
    }
    pub fn type_of(&self, variable: &Variable) -> Type<'_> {
        self.type_of_entry(variable.id)
    }
    pub fn function_name(&self, block: BlockId) -> &str {
        self.name_of_entry(self[block].id)
    }
    pub fn return_type(&self, block: BlockId) -> Type<'_> {
        self.type_of_entry(self[block].id)
    }

    pub fn functions(&self) -> impl Iterator<Item = BlockId> {
        (0..self.blocks.len())
            .map(BlockId)
            .filter(|&id| matches!(self[id].kind, BlockKind::Function { .. }))
    }

    /// The block and all inside it, but not functions that are defined there.
    pub fn blocks_within(&self, outer: BlockId) -> Vec<BlockId> {
        let mut found = vec![outer];
        let mut done = 0;
        while let Some(&block) = found.get(done) {
            found.extend(&self[block].children);
            done += 1;
        }
        found
    }

    /// From the function inwards.
    pub(super) fn blocks_at(&self, address: Addr) -> Vec<BlockId> {
        let inner = |&outer: &BlockId| {
            self[outer]
                .children
                .iter()
                .copied()
                .find(|&child| self[child].contains(address))
        };
        std::iter::successors(self.functions.covering(address).next().copied(), inner).collect()
    }

    /// A C++ name may be given without its namespace.
    pub fn globals_named(&self, name: &str) -> impl Iterator<Item = &Variable> {
        let in_functions = self
            .blocks
            .iter()
            .flat_map(|block| &block.variables)
            .filter(|variable| variable.locator.fixed_address().is_some());
        self.globals
            .iter()
            .chain(in_functions)
            .filter(move |variable| crate::text::ends_in_name(self.name_of(variable), name))
    }

    pub fn are_in_one_unit(&self, block: BlockId, variable: &Variable) -> bool {
        let unit = |id: EntryId| self.units.partition_point(|&start| start <= id);
        unit(self[block].id) == unit(variable.id)
    }

    pub fn has_variable(&self, name: &str) -> bool {
        self.declarations.values().any(|known| {
            known
                .name
                .as_deref()
                .is_some_and(|known| crate::text::ends_in_name(known, name))
        })
    }

    pub fn type_named(&self, name: &str) -> Option<Type<'_>> {
        Some(Type::described(self, Some(*self.type_names.get(name)?)))
    }

    pub fn enumerator(&self, name: &str) -> Option<(Type<'_>, i64)> {
        self.enumerators
            .get(name)
            .map(|&(id, value)| (Type::described(self, Some(id)), value))
    }

    /// `devs[1].handler`: the outermost part that starts at `address` and, if `size` is given, is
    /// no larger.
    pub(super) fn member_at(&self, address: Addr, size: Option<u32>) -> Option<String> {
        let &(start, id) =
            self.statics[..self.statics.partition_point(|&(start, _)| start <= address)].last()?;
        let path = self.type_of_entry(id).path_to(address - start, size)?;
        Some(format!("{}{path}", self.name_of_entry(id)))
    }
}
