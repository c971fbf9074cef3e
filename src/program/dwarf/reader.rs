//! Reads `.debug_info` into [`Entities`], in one pass.

use super::entities::{
    Block, BlockId, BlockKind, Declaration, Entities, EntryId, Expression, Locator, Variable,
};
use super::types::{Bits, Entry, Member, Number};
use super::{Slice, SourceLine};
use crate::address::{Addr, Region};
use crate::program::nested::Nested;
use crate::text;
use gimli::{AttributeValue, DwAt, constants as dw};

const DEEPEST: usize = 512;
/// Of ranges, or of places, for one entry.
const LONGEST_LIST: usize = 4096;

/// What the entries inside an entry belong to.
#[derive(Clone, Default)]
struct Parent {
    block: Option<BlockId>,
    is_in_function: bool,
    of_type: Option<EntryId>,
    /// The namespaces and classes around them, each with `::`.
    prefix: String,
}

/// One entry.
struct Die<'a, 'b> {
    unit: gimli::UnitRef<'a, Slice<'b>>,
    entry: &'a gimli::DebuggingInformationEntry<Slice<'b>>,
    id: EntryId,
}

impl Entities {
    pub(super) fn read(dwarf: gimli::Dwarf<Slice>) -> Self {
        let mut entities = Self::default();
        let mut headers = dwarf.units();
        while let Some(header) = headers.next().transpose() {
            let read = header
                .and_then(|header| dwarf.unit(header))
                .and_then(|unit| entities.read_unit(unit.unit_ref(&dwarf)));
            entities.damage = entities.damage.or(read.err());
        }
        entities.functions = Nested::new(
            entities
                .functions()
                .flat_map(|id| entities[id].regions.iter().map(move |&region| (region, id))),
        );
        entities.statics.sort_unstable();
        entities
    }

    fn read_unit(&mut self, unit: gimli::UnitRef<Slice>) -> gimli::Result<()> {
        let mut entries = unit.entries();
        let mut parents: Vec<Parent> = Vec::new();
        while let Some(entry) = entries.next_dfs()? {
            parents.truncate(entry.depth().clamp(0, DEEPEST as isize) as usize);
            let Some(id) = entry.offset().to_debug_info_offset(&unit.header) else {
                break;
            };
            self.units
                .extend(parents.is_empty().then_some(EntryId(id.0)));
            let inside = self.read_entry(
                &Die {
                    unit,
                    entry,
                    id: EntryId(id.0),
                },
                parents.last().unwrap_or(&Parent::default()),
            )?;
            parents.extend(entry.has_children().then_some(inside));
        }
        Ok(())
    }

    fn read_entry(&mut self, die: &Die, parent: &Parent) -> gimli::Result<Parent> {
        let mut inside = Parent {
            of_type: None,
            ..parent.clone()
        };
        let owner = parent.of_type.and_then(|id| self.types.get_mut(&id));
        match (die.entry.tag(), owner) {
            (dw::DW_TAG_member | dw::DW_TAG_inheritance, Some(Entry::Record { members, .. }))
                if !die.entry.has_attr(dw::DW_AT_declaration) =>
            {
                members.push(die.member())
            }
            (dw::DW_TAG_subrange_type, Some(Entry::Array { counts, .. })) => counts.push(
                die.number(dw::DW_AT_count)
                    .or(die
                        .number(dw::DW_AT_upper_bound)
                        .map(|last| last.wrapping_add(1)))
                    .unwrap_or(0),
            ),
            (dw::DW_TAG_formal_parameter, Some(Entry::Function { parameters, .. })) => {
                parameters.push(die.reference(dw::DW_AT_type))
            }
            (dw::DW_TAG_enumerator, Some(Entry::Enum { values, .. })) => {
                let name = die.name().unwrap_or_default();
                let value = die.constant().unwrap_or(0);
                self.enumerators
                    .extend(parent.of_type.map(|id| (name.clone(), (id, value))));
                values.push((name, value));
            }
            (dw::DW_TAG_variable | dw::DW_TAG_formal_parameter | dw::DW_TAG_member, _) => {
                self.read_variable(die, parent)?
            }
            (
                dw::DW_TAG_subprogram | dw::DW_TAG_inlined_subroutine | dw::DW_TAG_lexical_block,
                _,
            ) => {
                inside = Parent {
                    block: self.read_block(die, parent)?,
                    is_in_function: true,
                    ..Parent::default()
                }
            }
            (dw::DW_TAG_namespace, _) => {
                inside.prefix = die.name().map_or(inside.prefix, |name| {
                    text::name(format!("{}{name}::", parent.prefix).as_bytes())
                })
            }
            _ => {
                if let Some(entry) = die.as_type(&parent.prefix) {
                    if let Entry::Record {
                        name,
                        size: Some(_),
                        ..
                    }
                    | Entry::Enum { name, .. }
                    | Entry::Typedef { name, .. } = &entry
                    {
                        self.type_names.entry(name.clone()).or_insert(die.id);
                    }
                    inside.prefix.extend(die.name().map(|name| name + "::"));
                    inside.of_type = Some(die.id);
                    self.types.insert(die.id, entry);
                }
            }
        }
        Ok(inside)
    }

    fn declare(&mut self, die: &Die, parent: &Parent) {
        let origin = die
            .reference(dw::DW_AT_abstract_origin)
            .or(die.reference(dw::DW_AT_specification));
        self.declarations.insert(
            die.id,
            Declaration {
                name: die.name().map(|name| format!("{}{name}", parent.prefix)),
                of_type: die.reference(dw::DW_AT_type),
                origin,
            },
        );
    }

    fn read_variable(&mut self, die: &Die, parent: &Parent) -> gimli::Result<()> {
        self.declare(die, parent);
        let variable = Variable {
            id: die.id,
            is_argument: die.entry.tag() == dw::DW_TAG_formal_parameter,
            locator: die.locator(dw::DW_AT_location)?,
        };
        self.statics.extend(
            variable
                .locator
                .fixed_address()
                .map(|address| (address, die.id)),
        );
        match parent.block {
            Some(block) if !die.entry.has_attr(dw::DW_AT_declaration) => {
                self.blocks[block.0].variables.push(variable)
            }
            None if !matches!(variable.locator, Locator::Nowhere)
                && (!parent.is_in_function || variable.locator.fixed_address().is_some()) =>
            {
                self.globals.push(variable)
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives the block that its variables belong to.
    fn read_block(&mut self, die: &Die, parent: &Parent) -> gimli::Result<Option<BlockId>> {
        self.declare(die, parent);
        let mut regions = Vec::new();
        let mut ranges = die.unit.die_ranges(die.entry)?;
        while let Some(range) = ranges.next()?.filter(|_| regions.len() < LONGEST_LIST) {
            regions.push(region(range));
        }
        let kind = match die.entry.tag() {
            dw::DW_TAG_lexical_block if regions.is_empty() => return Ok(parent.block),
            _ if regions.is_empty() => return Ok(None),
            dw::DW_TAG_subprogram => BlockKind::Function {
                frame_base: die.locator(dw::DW_AT_frame_base)?,
            },
            dw::DW_TAG_inlined_subroutine => BlockKind::Inlined {
                called_at: die.call_line(),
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
        self.blocks.push(Block {
            id: die.id,
            kind,
            regions,
            children: Vec::new(),
            variables: Vec::new(),
        });
        Ok(Some(id))
    }
}

fn region(range: gimli::Range) -> Region {
    Region::new(
        Addr(range.begin as u32),
        range.end.saturating_sub(range.begin) as u32,
    )
}

impl<'b> Die<'_, 'b> {
    fn string(&self, value: AttributeValue<Slice<'b>>) -> Option<&'b [u8]> {
        Some(self.unit.attr_string(value).ok()?.slice())
    }

    fn name(&self) -> Option<String> {
        self.string(self.entry.attr_value(dw::DW_AT_name)?)
            .map(text::name)
    }

    fn number(&self, name: DwAt) -> Option<u32> {
        Some(self.entry.attr(name)?.udata_value()? as u32)
    }

    fn constant(&self) -> Option<i64> {
        match self.entry.attr_value(dw::DW_AT_const_value)? {
            AttributeValue::Sdata(value) => Some(value),
            other => other.udata_value().map(|value| value as i64),
        }
    }

    fn reference(&self, name: DwAt) -> Option<EntryId> {
        match self.entry.attr_value(name)? {
            AttributeValue::UnitRef(offset) => {
                Some(EntryId(offset.to_debug_info_offset(&self.unit.header)?.0))
            }
            AttributeValue::DebugInfoRef(offset) => Some(EntryId(offset.0)),
            _ => None,
        }
    }

    fn expression(&self, gimli::Expression(bytes): gimli::Expression<Slice>) -> Expression {
        Expression {
            bytes: bytes.to_vec(),
            encoding: self.unit.encoding(),
        }
    }

    fn locator(&self, name: DwAt) -> gimli::Result<Locator> {
        let Some(value) = self.entry.attr_value(name) else {
            return Ok(
                match (
                    self.entry.attr_value(dw::DW_AT_const_value),
                    self.constant(),
                ) {
                    (Some(AttributeValue::Block(bytes)), _) => Locator::Constant(bytes.to_vec()),
                    (_, Some(number)) => Locator::Constant(number.to_le_bytes().to_vec()),
                    _ => Locator::Nowhere,
                },
            );
        };
        if let Some(expression) = value.exprloc_value() {
            return Ok(Locator::Always(self.expression(expression)));
        }
        let Some(mut entries) = self.unit.attr_locations(value)? else {
            return Ok(Locator::Nowhere);
        };
        let mut list = Vec::new();
        while let Some(entry) = entries.next()?.filter(|_| list.len() < LONGEST_LIST) {
            list.push((region(entry.range), self.expression(entry.data)));
        }
        Ok(Locator::List(list))
    }

    fn call_line(&self) -> Option<SourceLine> {
        let header = self.unit.line_program.as_ref()?.header();
        let AttributeValue::FileIndex(index) = self.entry.attr_value(dw::DW_AT_call_file)? else {
            return None;
        };
        let file = header.file(index)?;
        let folder = file
            .directory(header)
            .filter(|_| file.directory_index() != 0)
            .and_then(|folder| self.string(folder));
        let parts = [
            self.unit.comp_dir.map(|folder| folder.slice()),
            folder,
            self.string(file.path_name()),
        ];
        let path: std::path::PathBuf = parts
            .into_iter()
            .flatten()
            .map(|part| String::from_utf8_lossy(part).into_owned())
            .collect();
        Some(SourceLine {
            path: text::path(&path).into(),
            number: self.number(dw::DW_AT_call_line)?,
        })
    }

    fn member(&self) -> Member {
        let by_expression = || {
            let expression = self.expression(
                self.entry
                    .attr_value(dw::DW_AT_data_member_location)?
                    .exprloc_value()?,
            );
            match expression.only_operation()? {
                gimli::Operation::PlusConstant { value } => Some(value as u32),
                _ => None,
            }
        };
        let offset = self
            .number(dw::DW_AT_data_member_location)
            .or_else(by_expression)
            .unwrap_or(0);
        // Before version 4, bits count down from the top of a storage unit.
        let from_top = |count: u32| {
            let above = self.entry.attr(dw::DW_AT_bit_offset)?;
            let above = above
                .udata_value()
                .map(|bits| bits as u32)
                .or(above.sdata_value().map(|bits| bits as u32))?;
            Some(
                self.number(dw::DW_AT_byte_size)
                    .unwrap_or(4)
                    .wrapping_add(offset)
                    .wrapping_mul(8)
                    .wrapping_sub(above)
                    .wrapping_sub(count),
            )
        };
        let field = self.number(dw::DW_AT_bit_size).and_then(|count| {
            Some(Bits {
                low: self
                    .number(dw::DW_AT_data_bit_offset)
                    .or_else(|| from_top(count))?,
                count: count.clamp(1, 64),
            })
        });
        Member {
            name: self.name().unwrap_or_default(),
            offset: field.map_or(offset, |bits| bits.low / 8),
            bits: field.map(|bits| Bits {
                low: bits.low % 8,
                ..bits
            }),
            of_type: self.reference(dw::DW_AT_type),
        }
    }

    fn as_type(&self, prefix: &str) -> Option<Entry> {
        let of = self.reference(dw::DW_AT_type);
        let size = self.number(dw::DW_AT_byte_size);
        let name = |keyword: &str| {
            self.name().map_or(format!("{keyword}{{...}}"), |name| {
                format!("{keyword}{prefix}{name}")
            })
        };
        let record = |keyword| Entry::Record {
            name: name(keyword),
            size,
            members: Vec::new(),
        };
        let qualified = |word| Entry::Qualified { word, of };
        Some(match self.entry.tag() {
            dw::DW_TAG_base_type => Entry::Base {
                name: self.name()?,
                size: size?,
                number: match self.entry.attr_value(dw::DW_AT_encoding)? {
                    AttributeValue::Encoding(dw::DW_ATE_signed) => Number::Signed,
                    AttributeValue::Encoding(dw::DW_ATE_signed_char) => Number::SignedChar,
                    AttributeValue::Encoding(dw::DW_ATE_unsigned_char) => Number::UnsignedChar,
                    AttributeValue::Encoding(dw::DW_ATE_boolean) => Number::Bool,
                    AttributeValue::Encoding(dw::DW_ATE_float) => Number::Float,
                    _ => Number::Unsigned,
                },
            },
            dw::DW_TAG_pointer_type => Entry::Pointer {
                to: of,
                is_reference: false,
            },
            dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => Entry::Pointer {
                to: of,
                is_reference: true,
            },
            dw::DW_TAG_array_type => Entry::Array {
                of,
                counts: Vec::new(),
            },
            dw::DW_TAG_structure_type => record("struct "),
            dw::DW_TAG_union_type => record("union "),
            dw::DW_TAG_class_type => record("class "),
            dw::DW_TAG_enumeration_type => Entry::Enum {
                name: name("enum "),
                size: size.unwrap_or(4),
                values: Vec::new(),
            },
            dw::DW_TAG_typedef => Entry::Typedef { name: name(""), of },
            dw::DW_TAG_const_type => qualified("const"),
            dw::DW_TAG_volatile_type => qualified("volatile"),
            dw::DW_TAG_restrict_type => qualified("restrict"),
            dw::DW_TAG_atomic_type => qualified("_Atomic"),
            dw::DW_TAG_subroutine_type => Entry::Function {
                returns: of,
                parameters: Vec::new(),
            },
            _ => return None,
        })
    }
}
