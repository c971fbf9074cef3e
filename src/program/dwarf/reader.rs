//! Reads `.debug_info` into [`Entities`], in one pass.

use super::debug_files::{split_name, units};
use super::die::{Die, UnitSource, entry_id};
use super::entities::{
    BlockId, BlockKind, CompileUnit, Declaration, Defined, DieId, Entities, LexicalBlock, Locator,
    NameDefinition, TypeEntry, UnitId, Variable, VariableId,
};
use super::sections::Slice;
use super::types::Type;
use crate::address::{Addr, Region};
use crate::program::nested::Nested;
use crate::text;
use gimli::{AttributeValue, UnitType, constants as dw};
use std::collections::HashMap;

const DEEPEST: usize = 512;

/// What the entries inside an entry belong to.
#[derive(Clone, Default)]
struct Parent {
    /// Only a function that has code has blocks.
    block: Option<BlockId>,
    owner: Option<DieId>,
    of_type: Option<DieId>,
    /// The namespaces and classes around them, each with `::`.
    prefix: String,
    /// The prefix without the enum's name, inside a plain enum, whose enumerators have both names.
    outer_prefix: Option<String>,
}

fn all_headers<'a>(
    dwarf: &gimli::Dwarf<Slice<'a>>,
) -> impl Iterator<Item = gimli::Result<gimli::UnitHeader<Slice<'a>>>> {
    dwarf.units().chain(dwarf.type_units())
}

impl Entities {
    /// `split` are the `.dwo` files. A linker gives what it drops the address 0, so `is_at_zero`
    /// says whether code (`true`) or data of some name really lies there.
    pub fn read<'a>(
        dwarf: gimli::Dwarf<Slice<'a>>,
        mut split: Vec<gimli::Dwarf<Slice<'a>>>,
        is_at_zero: impl Fn(&str, bool) -> bool,
    ) -> Self {
        let mut entities = Self::default();
        let mut skeletons: HashMap<_, _> = HashMap::new();
        split.iter_mut().for_each(|part| part.make_dwo(&dwarf));
        let files = || (0..).zip([&dwarf].into_iter().chain(&split));
        let mut type_units = HashMap::new();
        for (file, part) in files() {
            for header in all_headers(part).flatten() {
                if let UnitType::Type {
                    type_signature,
                    type_offset,
                }
                | UnitType::SplitType {
                    type_signature,
                    type_offset,
                } = header.type_()
                {
                    type_units.insert(type_signature, entry_id(file, &header, type_offset));
                }
            }
        }
        for (file, part) in files() {
            for header in all_headers(part) {
                let read = header
                    .and_then(|header| part.unit(header))
                    .and_then(|mut unit| {
                        let skeleton = match unit.dwo_id {
                            Some(id) if file == 0 => {
                                skeletons.insert(id, unit);
                                return Ok(());
                            }
                            id => id.and_then(|id| skeletons.remove(&id)),
                        };
                        skeleton
                            .iter()
                            .for_each(|skeleton| unit.copy_relocated_attributes(skeleton));
                        let unit = unit.unit_ref(part);
                        let lines = skeleton
                            .as_ref()
                            .map_or(unit, |skeleton| skeleton.unit_ref(&dwarf));
                        entities.read_unit(UnitSource {
                            unit,
                            lines,
                            file,
                            type_units: &type_units,
                        })
                    });
                entities.damage = entities.damage.or(read.err());
            }
        }
        if !skeletons.is_empty() {
            let missing = units(&dwarf)
                .filter(|unit| unit.dwo_id.is_some_and(|id| skeletons.contains_key(&id)));
            entities.missing_files = missing
                .filter_map(|unit| split_name(unit.unit_ref(&dwarf)).map(text::path))
                .collect();
        }
        entities.drop_discarded(is_at_zero);
        entities.index();
        entities
    }

    fn read_unit(&mut self, source: UnitSource) -> gimli::Result<()> {
        let mut entries = source.unit.entries();
        let mut parents: Vec<Parent> = Vec::new();
        let mut is_root = true;
        while let Some(entry) = entries.next_dfs()? {
            parents.truncate(entry.depth().clamp(0, DEEPEST as isize) as usize);
            let die = Die {
                source,
                entry,
                id: entry_id(source.file, &source.unit.header, entry.offset()),
            };
            if std::mem::take(&mut is_root) {
                self.add_unit(&die);
            }
            let inside = self.read_entry(&die, parents.last().unwrap_or(&Parent::default()))?;
            parents.extend(entry.has_children().then_some(inside));
        }
        Ok(())
    }

    fn add_unit(&mut self, root: &Die) {
        let language = match root.entry.attr_value(dw::DW_AT_language) {
            Some(AttributeValue::Language(language)) => {
                language.static_string().unwrap_or_default()
            }
            _ => "",
        };
        self.units.push(CompileUnit {
            name: root.name().unwrap_or_default(),
            is_cpp: language.contains("C_plus_plus"),
            is_assembly: language.contains("Assembl"),
            line_table: root
                .source
                .lines
                .line_program
                .as_ref()
                .map(|program| program.header().offset().0),
            has_discarded_code: false,
        });
    }

    fn unit(&self) -> UnitId {
        UnitId(self.units.len() - 1)
    }

    fn read_entry(&mut self, die: &Die, parent: &Parent) -> gimli::Result<Parent> {
        let mut inside = Parent {
            of_type: None,
            outer_prefix: None,
            ..parent.clone()
        };
        let owner = parent.of_type.and_then(|id| self.types.get_mut(&id));
        match (die.entry.tag(), owner) {
            (
                dw::DW_TAG_member | dw::DW_TAG_inheritance,
                Some(TypeEntry::Record { members, .. }),
            ) if !die.entry.has_attr(dw::DW_AT_declaration) => members.push(die.member()),
            (dw::DW_TAG_subrange_type, Some(TypeEntry::Array { counts, .. })) => {
                counts.push(die.count())
            }
            (dw::DW_TAG_formal_parameter, Some(TypeEntry::Function { parameters, .. })) => {
                parameters.push(die.reference(dw::DW_AT_type))
            }
            (dw::DW_TAG_enumerator, Some(TypeEntry::Enum { values, .. })) => {
                let name = die.name().unwrap_or_default();
                let value = die.constant().unwrap_or(0);
                values.push((name.clone(), value));
                for prefix in parent.outer_prefix.iter().chain([&parent.prefix]) {
                    let defined = Defined::Enumerator(parent.of_type.unwrap_or(die.id), value);
                    self.define_in(parent, format!("{prefix}{name}"), defined);
                }
            }
            (dw::DW_TAG_variable | dw::DW_TAG_formal_parameter | dw::DW_TAG_member, _) => {
                self.read_variable(die, parent)?
            }
            (
                dw::DW_TAG_subprogram | dw::DW_TAG_inlined_subroutine | dw::DW_TAG_lexical_block,
                owner,
            ) => {
                if let Some(TypeEntry::Record { has_methods, .. }) = owner {
                    *has_methods = true;
                }
                inside = self.read_block(die, parent)?;
            }
            (dw::DW_TAG_namespace, _) => {
                inside.prefix = die.name().map_or(inside.prefix, |name| {
                    text::name(format!("{}{name}::", parent.prefix).as_bytes())
                })
            }
            _ => self.read_type(die, parent, &mut inside),
        }
        Ok(inside)
    }

    fn define_in(&mut self, parent: &Parent, name: String, defined: Defined) {
        self.define(NameDefinition {
            name,
            unit: self.unit(),
            owner: parent.owner,
            defined,
        });
    }

    fn read_type(&mut self, die: &Die, parent: &Parent, inside: &mut Parent) {
        let Some(entry) = die.as_type(&parent.prefix, self.units[self.unit().0].is_cpp) else {
            return;
        };
        if let Some(name) = die.name() {
            let name = text::name(format!("{}{name}", parent.prefix).as_bytes());
            inside.prefix = format!("{name}::");
            inside.outer_prefix =
                (!die.entry.has_attr(dw::DW_AT_enum_class)).then(|| parent.prefix.clone());
            if !matches!(entry, TypeEntry::Record { size: None, .. }) {
                self.define_in(parent, name, Defined::Type(die.id));
            }
        }
        inside.of_type = Some(die.id);
        self.types.insert(die.id, entry);
    }

    fn declare(&mut self, die: &Die, parent: &Parent) {
        self.declarations.insert(
            die.id,
            Declaration {
                name: die.name().map(|name| format!("{}{name}", parent.prefix)),
                of_type: die.reference(dw::DW_AT_type),
                origin: die
                    .reference(dw::DW_AT_abstract_origin)
                    .or(die.reference(dw::DW_AT_specification)),
                owner: parent.owner,
                line: die.number(dw::DW_AT_decl_line),
                is_external: die.entry.has_attr(dw::DW_AT_external),
            },
        );
    }

    fn read_variable(&mut self, die: &Die, parent: &Parent) -> gimli::Result<()> {
        self.declare(die, parent);
        let variable = Variable {
            id: die.id,
            unit: self.unit(),
            owner: parent.owner,
            is_argument: die.entry.tag() == dw::DW_TAG_formal_parameter,
            is_declaration: die.entry.has_attr(dw::DW_AT_declaration),
            locator: die.locator(dw::DW_AT_location)?,
        };
        if let Some(block) = parent.block.filter(|_| !variable.is_declaration) {
            self.blocks[block.0]
                .variables
                .push(VariableId(self.variables.len()));
        }
        self.variables.push(variable);
        Ok(())
    }

    fn read_block(&mut self, die: &Die, parent: &Parent) -> gimli::Result<Parent> {
        self.declare(die, parent);
        let mut regions = die.regions()?;
        if regions.is_empty() && parent.block.is_some() {
            regions.extend(die.entry_address().map(|entry| Region::new(entry, 0)));
        }
        let inside = |block| Parent {
            block,
            owner: Some(die.id),
            ..Parent::default()
        };
        let Some(first) = regions.first() else {
            let joins_its_parent =
                die.entry.tag() == dw::DW_TAG_lexical_block && parent.block.is_some();
            return Ok(if joins_its_parent {
                parent.clone()
            } else {
                inside(None)
            });
        };
        let kind = match die.entry.tag() {
            dw::DW_TAG_subprogram => BlockKind::Function {
                frame_base: die.locator(dw::DW_AT_frame_base)?,
            },
            dw::DW_TAG_inlined_subroutine => BlockKind::Inlined {
                called_at: die.call_line(),
                column: die.number(dw::DW_AT_call_column).unwrap_or(0),
            },
            _ => BlockKind::Lexical,
        };
        let id = BlockId(self.blocks.len());
        if let Some(outer) = parent
            .block
            .filter(|_| !matches!(kind, BlockKind::Function { .. }))
        {
            self.blocks[outer.0].children.push(id);
        }
        self.blocks.push(LexicalBlock {
            id: die.id,
            unit: self.unit(),
            kind,
            entry: die.entry_address().unwrap_or(first.base),
            regions,
            children: Vec::new(),
            variables: Vec::new(),
        });
        Ok(inside(Some(id)))
    }

    /// GNU ld gives what it drops the address 0, and LLVM's may give it one of the last two.
    fn drop_discarded(&mut self, is_at_zero: impl Fn(&str, bool) -> bool) {
        let is_dropped = |entities: &Self, id, address: Addr, is_code| {
            address.0 >= u32::MAX - 1
                || (address.0 == 0 && !is_at_zero(entities.name_of_entry(id), is_code))
        };
        let dropped = |&id: &BlockId| is_dropped(self, self[id].id, self[id].entry, true);
        for function in Vec::from_iter(self.functions().filter(dropped)) {
            let unit = self[function].unit;
            self.units[unit.0].has_discarded_code = true;
            self.blocks_within(function)
                .into_iter()
                .for_each(|block| self.blocks[block.0].regions.clear());
        }
        for position in 0..self.variables.len() {
            let Variable {
                id, ref locator, ..
            } = self.variables[position];
            if locator
                .fixed_address()
                .is_some_and(|address| is_dropped(self, id, address, false))
            {
                self.variables[position].locator = Locator::Discarded;
            }
        }
    }

    /// Builds the indexes. This comes last, since a name can lie in a later entry than its use.
    fn index(&mut self) {
        self.functions = Nested::new(
            self.functions()
                .flat_map(|id| self[id].regions.iter().map(move |&region| (region, id))),
        );
        let constants: HashMap<_, _> = self
            .variables
            .iter()
            .filter(|variable| matches!(variable.locator, Locator::Constant(_) | Locator::Fixed(_)))
            .map(|variable| (variable.id, variable.locator.clone()))
            .collect();
        for position in 0..self.variables.len() {
            let variable = &self.variables[position];
            let id = VariableId(position);
            self.statics.extend(
                variable
                    .locator
                    .fixed_address()
                    .map(|address| (address, id)),
            );
            // The variable of an inlined call leaves to its origin what all calls share.
            let shared = self
                .origins(variable.id)
                .find_map(|origin| constants.get(&origin));
            let shared = shared
                .filter(|_| matches!(variable.locator, Locator::Nowhere))
                .cloned();
            let name = match variable.locator {
                Locator::Fixed(_) => self.whole_name_of(variable),
                _ => self.name_of(variable).to_owned(),
            };
            self.define(NameDefinition {
                name,
                unit: variable.unit,
                owner: variable.owner,
                defined: Defined::Variable(id),
            });
            shared
                .into_iter()
                .for_each(|shared| self.variables[position].locator = shared);
        }
        self.statics.sort_unstable();
        self.statics
            .dedup_by_key(|&mut (address, id)| (address, self.variables[id.0].unit));
        for id in Vec::from_iter(self.all_blocks()) {
            if let BlockKind::Inlined { .. } = self[id].kind {
                self.inlined_entries.insert(self[id].entry);
            }
            let name = self.function_name(id).to_owned();
            self.define(NameDefinition {
                name,
                unit: self[id].unit,
                owner: None,
                defined: Defined::Function(id),
            });
        }
        let mut records = HashMap::new();
        for (&id, entry) in &self.types {
            if let TypeEntry::Record {
                name,
                size: Some(_),
                ..
            } = entry
            {
                let known = records.entry(name.clone()).or_insert(Some(id));
                known.take_if(|&mut known| {
                    !Type::described(self, Some(known)).is_like(Type::described(self, Some(id)))
                });
                *known = known.map(|known| known.min(id));
            }
        }
        self.records = records;
    }
}
