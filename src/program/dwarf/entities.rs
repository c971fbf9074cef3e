//! Functions, their blocks and their variables. Addresses here are the debug sections' own.

use super::SourceLine;
use crate::address::{Addr, Region};
use crate::program::nested::Nested;
use std::collections::HashMap;

/// Where an entry lies: in which of the sections that hold units, and at which offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct DieId(pub(super) u32, pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BlockId(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VariableId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnitId(pub usize);

/// What one run of the compiler made.
#[derive(Debug)]
pub struct CompileUnit {
    /// The path of its main source file.
    pub name: String,
    pub(crate) is_cpp: bool,
    pub(crate) is_assembly: bool,
    /// The offset of its line table.
    pub(super) line_table: Option<usize>,
    pub(super) has_discarded_code: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct DwarfExpression {
    pub bytes: Vec<u8>,
    pub encoding: gimli::Encoding,
    /// The entries of `.debug_addr` that it uses, by their index.
    pub(crate) indexed: Vec<(usize, u64)>,
}

/// Where a variable is kept.
#[derive(Clone, Debug, Default)]
pub(crate) enum Locator {
    #[default]
    Nowhere,
    /// The linker has dropped it.
    Discarded,
    Constant(Vec<u8>),
    Fixed(Addr),
    Always(DwarfExpression),
    List(Vec<(Region, DwarfExpression)>),
}

/// A variable or an argument, as DWARF describes it.
#[derive(Debug)]
pub struct Variable {
    pub(crate) id: DieId,
    pub(super) unit: UnitId,
    /// The function or the block in which it is declared.
    pub(super) owner: Option<DieId>,
    pub(crate) is_argument: bool,
    /// Whether it only refers to a definition elsewhere, as `extern` does.
    pub(crate) is_declaration: bool,
    pub(crate) locator: Locator,
}

#[derive(Debug)]
pub(crate) enum BlockKind {
    Function {
        frame_base: Locator,
    },
    Inlined {
        called_at: Option<SourceLine>,
        column: u32,
    },
    Lexical,
}

#[derive(Debug)]
pub(crate) struct LexicalBlock {
    pub id: DieId,
    pub(crate) unit: UnitId,
    pub kind: BlockKind,
    /// The address of the first of its instructions to run.
    pub entry: Addr,
    /// The addresses of its code. There are none if the linker has dropped it.
    pub regions: Vec<Region>,
    pub(crate) children: Vec<BlockId>,
    pub(super) variables: Vec<VariableId>,
}

/// What an entry says about itself. The rest is in the entry that it refers to.
#[derive(Debug, Default)]
pub struct Declaration {
    pub name: Option<String>,
    pub of_type: Option<DieId>,
    pub origin: Option<DieId>,
    /// The function or the block around it.
    pub(crate) owner: Option<DieId>,
    pub line: Option<u32>,
    pub(crate) is_external: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Entities {
    /// The first instruction of each inlined call.
    pub(crate) inlined_entries: foldhash::HashSet<Addr>,
    pub(super) units: Vec<CompileUnit>,
    pub(super) blocks: Vec<LexicalBlock>,
    pub(in crate::program) functions: Nested<BlockId>,
    pub(crate) variables: Vec<Variable>,
    /// The variables that have a fixed address, sorted by it.
    pub(super) statics: Vec<(Addr, VariableId)>,
    pub(super) declarations: HashMap<DieId, Declaration>,
    pub(super) types: HashMap<DieId, TypeEntry>,
    /// The definitions of names, by the last part of each name.
    pub(crate) definitions: HashMap<String, Vec<NameDefinition>>,
    /// The definition for a record that is only declared; `None` where several differ.
    pub(super) records: HashMap<String, Option<DieId>>,
    pub(super) damage: Option<gimli::Error>,
    /// The `.dwo` files that were not found.
    pub(super) missing_files: Vec<String>,
}

impl DwarfExpression {
    pub(crate) fn for_gimli(&self) -> gimli::Expression<super::sections::Slice<'_>> {
        gimli::Expression(super::sections::Slice::new(
            &self.bytes,
            gimli::LittleEndian,
        ))
    }

    pub(crate) fn operations(
        &self,
    ) -> impl Iterator<Item = gimli::Operation<super::sections::Slice<'_>>> {
        self.for_gimli()
            .operations(self.encoding)
            .map_while(Result::ok)
    }

    /// The operation that starts at `offset`, which then moves past it.
    pub(crate) fn take_operation(
        &self,
        offset: &mut usize,
    ) -> Option<gimli::Operation<super::sections::Slice<'_>>> {
        let mut rest = super::sections::Slice::new(self.bytes.get(*offset..)?, gimli::LittleEndian);
        let operation = gimli::Operation::parse(&mut rest, self.encoding).ok()?;
        *offset = self.bytes.len() - rest.len();
        Some(operation)
    }

    /// The expression's one operation, or `None` if it has several.
    pub(crate) fn only_operation(&self) -> Option<gimli::Operation<super::sections::Slice<'_>>> {
        let mut operations = self.for_gimli().operations(self.encoding);
        let first = operations.next().ok()??;
        matches!(operations.next(), Ok(None)).then_some(first)
    }

    pub(crate) fn address_at(&self, index: gimli::DebugAddrIndex) -> Option<u64> {
        self.indexed
            .iter()
            .find(|(known, _)| *known == index.0)
            .map(|&(_, address)| address)
    }

    /// The address, if the expression is a constant one. Clang adds an offset for a global that it
    /// has merged with others.
    pub(super) fn fixed_address(&self) -> Option<Addr> {
        let mut operations = self.operations();
        let base = match operations.next()? {
            gimli::Operation::Address { address } => address,
            gimli::Operation::AddressIndex { index } => self.address_at(index)?,
            _ => return None,
        };
        operations.try_fold(Addr(base as u32), |address, operation| match operation {
            gimli::Operation::PlusConstant { value } => Some(address + value as u32),
            _ => None,
        })
    }
}

impl Locator {
    pub fn at(&self, address: Addr) -> Option<&DwarfExpression> {
        match self {
            Self::Always(expression) => Some(expression),
            Self::List(list) => list
                .iter()
                .find(|(region, _)| region.contains(address))
                .map(|(_, expression)| expression),
            _ => None,
        }
    }

    pub(crate) fn only_operation(&self) -> Option<gimli::Operation<super::sections::Slice<'_>>> {
        if let Self::Always(expression) = self {
            expression.only_operation()
        } else {
            None
        }
    }

    /// The distance from the frame's base, for a variable that has one place on the stack.
    pub(crate) fn frame_offset(&self) -> Option<i64> {
        match self.only_operation()? {
            gimli::Operation::FrameOffset { offset } => Some(offset),
            _ => None,
        }
    }

    pub(crate) fn fixed_address(&self) -> Option<Addr> {
        if let Self::Fixed(address) = *self {
            Some(address)
        } else {
            None
        }
    }
}

impl LexicalBlock {
    pub fn contains(&self, address: Addr) -> bool {
        self.regions.iter().any(|region| region.contains(address))
    }
}

impl std::ops::Index<BlockId> for Entities {
    type Output = LexicalBlock;
    fn index(&self, id: BlockId) -> &LexicalBlock {
        &self.blocks[id.0]
    }
}

impl Entities {
    /// An entry, and then those that it takes the rest of its description from.
    pub fn origins(&self, id: DieId) -> impl Iterator<Item = DieId> {
        const LONGEST_CHAIN: usize = 8;
        std::iter::successors(Some(id), |id| self.declarations.get(id)?.origin).take(LONGEST_CHAIN)
    }

    pub(crate) fn declared(&self, id: DieId) -> impl Iterator<Item = &Declaration> {
        self.origins(id).filter_map(|id| self.declarations.get(&id))
    }

    pub(super) fn name_of_entry(&self, id: DieId) -> &str {
        self.declared(id)
            .find_map(|known| known.name.as_deref())
            .unwrap_or_default()
    }

    pub fn name_of(&self, variable: &Variable) -> &str {
        self.name_of_entry(variable.id)
    }

    /// A variable's name, after that of the function that declares it: `received::count`.
    pub(crate) fn whole_name_of(&self, variable: &Variable) -> String {
        let owners = std::iter::successors(variable.owner, |id| self.declarations.get(id)?.owner);
        match owners
            .take(64)
            .map(|id| self.name_of_entry(id))
            .find(|name| !name.is_empty())
        {
            Some(function) => format!("{function}::{}", self.name_of(variable)),
            None => self.name_of(variable).to_owned(),
        }
    }

    pub fn function_name(&self, block: BlockId) -> &str {
        self.name_of_entry(self[block].id)
    }
    pub(crate) fn unit_of(&self, block: &LexicalBlock) -> &CompileUnit {
        &self.units[block.unit.0]
    }

    pub(crate) fn first_line_of(&self, function: BlockId) -> Option<u32> {
        self.declared(self[function].id)
            .find_map(|known| known.line)
    }

    pub(crate) fn variables_of<'a>(
        &'a self,
        block: &'a LexicalBlock,
    ) -> impl DoubleEndedIterator<Item = &'a Variable> {
        block.variables.iter().map(|id| &self.variables[id.0])
    }

    pub(crate) fn variable_at(&self, id: DieId) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.id == id)
    }

    /// Each variable that has a fixed address, with the unit that defines it.
    pub(crate) fn statics(&self) -> impl Iterator<Item = (Addr, &Variable, &CompileUnit)> {
        self.statics.iter().map(|&(address, id)| {
            let variable = &self.variables[id.0];
            (address, variable, &self.units[variable.unit.0])
        })
    }

    pub(crate) fn all_blocks(&self) -> impl Iterator<Item = BlockId> {
        (0..self.blocks.len())
            .map(BlockId)
            .filter(|&id| !self[id].regions.is_empty())
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = BlockId> {
        self.all_blocks()
            .filter(|&id| matches!(self[id].kind, BlockKind::Function { .. }))
    }

    /// The block and all inside it, but not functions that are defined there.
    pub(crate) fn blocks_within(&self, outer: BlockId) -> Vec<BlockId> {
        let mut found = vec![outer];
        let mut done = 0;
        while let Some(&block) = found.get(done) {
            found.extend(&self[block].children);
            done += 1;
        }
        found
    }

    /// The blocks at `address`, from the function inwards. An inlined call can begin at an
    /// instruction that is not its own.
    pub(crate) fn blocks_at(&self, address: Addr) -> Vec<BlockId> {
        let inner = |&outer: &BlockId| {
            let children = || self[outer].children.iter().copied();
            children()
                .find(|&child| self[child].contains(address))
                .or_else(|| children().find(|&child| self[child].entry == address))
        };
        std::iter::successors(self.functions.covering(address).next().copied(), inner).collect()
    }

    /// Whether a sequence of a line table that starts at 0 is for code that the linker dropped.
    pub(crate) fn has_discarded(&self, line_table: usize, sequence: Region) -> bool {
        let is_own = |unit: &CompileUnit| unit.line_table == Some(line_table);
        let mut kept = self.functions.covering(sequence.base).map(|&id| &self[id]);
        self.units
            .iter()
            .any(|unit| is_own(unit) && unit.has_discarded_code)
            && !kept.any(|function| {
                is_own(self.unit_of(function)) && function.regions.contains(&sequence)
            })
    }

    /// Names the outermost part of a variable that starts at `address` and, if `size` is given, is
    /// no larger. An example is `devs[1].handler`.
    pub(crate) fn member_at(&self, address: Addr, size: Option<u32>) -> Option<String> {
        let &(start, id) =
            self.statics[..self.statics.partition_point(|&(start, _)| start <= address)].last()?;
        let variable = &self.variables[id.0];
        let path = self.type_of(variable).path_to(address - start, size)?;
        Some(format!("{}{path}", self.name_of(variable)))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Defined {
    Variable(VariableId),
    Type(DieId),
    Enumerator(DieId, i128),
    Function(BlockId),
}

#[derive(Debug)]
pub struct NameDefinition {
    /// The full name, with its namespaces and classes.
    pub name: String,
    pub(crate) unit: UnitId,
    /// The function or the block in which it is declared.
    pub(crate) owner: Option<DieId>,
    pub(crate) defined: Defined,
}

#[derive(Debug)]
pub enum TypeEntry {
    Base {
        name: String,
        size: u32,
        number: Number,
        is_big_endian: bool,
    },
    Pointer {
        to: Option<DieId>,
        is_reference: bool,
    },
    Array {
        of: Option<DieId>,
        counts: Vec<Count>,
    },
    /// A struct, a class or a union. One that has no size is only declared.
    Record {
        name: String,
        size: Option<u32>,
        members: Vec<TypeMember>,
        is_union: bool,
        has_methods: bool,
    },
    Enum {
        name: String,
        size: u32,
        /// The enum's underlying type.
        of: Option<DieId>,
        is_cpp: bool,
        values: Vec<(String, i128)>,
    },
    Typedef {
        name: String,
        of: Option<DieId>,
    },
    /// A type with a qualifier such as `const`. If `word` is empty, it stands for a type unit's
    /// type.
    Qualified {
        word: &'static str,
        of: Option<DieId>,
    },
    Function {
        returns: Option<DieId>,
        parameters: Vec<Option<DieId>>,
    },
}

/// How the bytes of a base type are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// A two's complement integer.
    Signed,
    /// An integer that has no sign.
    Unsigned,
    /// A signed integer that is also a character.
    SignedChar,
    /// An unsigned integer that is also a character.
    UnsignedChar,
    /// A truth value.
    Bool,
    /// A floating-point number.
    Float,
    /// A complex number, stored as two floats.
    Complex,
    /// A value of which only the bytes can be shown.
    Opaque,
}

/// How many elements an array has. The number beside a bound is added to it.
#[derive(Debug)]
pub enum Count {
    Known(u32),
    Computed(DwarfExpression, u32),
    InVariable(DieId, u32),
}

/// Which bits a bit-field takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    /// The position of its lowest bit, counting from bit 0 of its first byte.
    pub low: u32,
    /// The field's width in bits.
    pub count: u32,
}

#[derive(Debug)]
pub(crate) struct TypeMember {
    /// The member's name, which is empty for a base class or an anonymous union.
    pub name: String,
    pub offset: u32,
    pub bits: Option<BitField>,
    pub(crate) is_base: bool,
    /// The expression that leads from the object's address to this member, if it is a virtual base.
    pub(crate) virtual_base: Option<DwarfExpression>,
    pub(super) of_type: Option<DieId>,
}
