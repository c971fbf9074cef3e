//! One entry of `.debug_info`, and what its attributes say.

use super::SourceLine;
use super::entities::{
    BitField, Count, DieId, DwarfExpression, Locator, Number, TypeEntry, TypeMember,
};
use super::sections::Slice;
use crate::address::{Addr, Region};
use crate::text;
use gimli::{AttributeValue, DwAt, constants as dw};
use std::collections::HashMap;

/// The most address ranges, or locations, that are read for one entry.
const LONGEST_LIST: usize = 4096;
/// Stands for an entry that cannot be found, such as one in a supplementary file.
const UNREAD: DieId = DieId(u32::MAX, 0);

/// A unit, with what its entries refer to.
#[derive(Clone, Copy)]
pub(super) struct UnitSource<'a, 'b> {
    pub(crate) unit: gimli::UnitRef<'a, Slice<'b>>,
    /// The unit that has its line table: itself, or its skeleton if it is split.
    pub lines: gimli::UnitRef<'a, Slice<'b>>,
    /// Which file holds the unit: 0 for the ELF file, and from 1 for the `.dwo` files.
    pub file: u32,
    pub(crate) type_units: &'a HashMap<gimli::DebugTypeSignature, DieId>,
}

pub(super) struct Die<'a, 'b> {
    pub source: UnitSource<'a, 'b>,
    pub entry: &'a gimli::DebuggingInformationEntry<Slice<'b>>,
    pub id: DieId,
}

pub(super) fn entry_id(
    file: u32,
    unit: &gimli::UnitHeader<Slice>,
    offset: gimli::UnitOffset,
) -> DieId {
    let is_in_types = unit.section() == gimli::SectionId::DebugTypes;
    DieId(
        2 * file + u32::from(is_in_types),
        unit.offset().0.wrapping_add(offset.0),
    )
}

fn region(range: gimli::Range) -> Region {
    Region::new(
        Addr(range.begin as u32),
        range.end.saturating_sub(range.begin) as u32,
    )
}

impl<'b> Die<'_, 'b> {
    fn string(&self, value: AttributeValue<Slice<'b>>) -> Option<&'b [u8]> {
        Some(self.source.unit.attr_string(value).ok()?.slice())
    }

    pub fn name(&self) -> Option<String> {
        self.string(self.entry.attr_value(dw::DW_AT_name)?)
            .map(text::name)
    }

    pub fn number(&self, name: DwAt) -> Option<u32> {
        Some(self.entry.attr(name)?.udata_value()? as u32)
    }

    pub(crate) fn constant(&self) -> Option<i128> {
        match self.entry.attr_value(dw::DW_AT_const_value)? {
            AttributeValue::Sdata(value) => Some(value.into()),
            other => other.udata_value().map(i128::from),
        }
    }

    pub fn reference(&self, name: DwAt) -> Option<DieId> {
        let UnitSource {
            unit,
            file,
            type_units,
            ..
        } = self.source;
        Some(match self.entry.attr_value(name)? {
            AttributeValue::UnitRef(offset) => entry_id(file, &unit.header, offset),
            AttributeValue::DebugInfoRef(offset) => DieId(2 * file, offset.0),
            AttributeValue::DebugTypesRef(signature) => {
                type_units.get(&signature).copied().unwrap_or(UNREAD)
            }
            _ => UNREAD,
        })
    }

    fn expression(&self, gimli::Expression(bytes): gimli::Expression<Slice>) -> DwarfExpression {
        let unit = self.source.unit;
        let plain = DwarfExpression {
            bytes: bytes.to_vec(),
            encoding: unit.encoding(),
            indexed: Vec::new(),
        };
        let indexed = plain.operations().filter_map(|operation| match operation {
            gimli::Operation::AddressIndex { index }
            | gimli::Operation::ConstantIndex { index } => {
                Some((index.0, unit.address(index).ok()?))
            }
            _ => None,
        });
        DwarfExpression {
            indexed: indexed.collect(),
            ..plain.clone()
        }
    }

    pub fn regions(&self) -> gimli::Result<Vec<Region>> {
        let mut regions = Vec::new();
        let mut ranges = self.source.unit.die_ranges(self.entry)?;
        while let Some(range) = ranges.next()?.filter(|_| regions.len() < LONGEST_LIST) {
            regions.push(region(range));
        }
        Ok(regions)
    }

    pub(crate) fn entry_address(&self) -> Option<Addr> {
        let address = self
            .source
            .unit
            .attr_address(self.entry.attr_value(dw::DW_AT_entry_pc)?);
        Some(Addr(address.ok()?? as u32))
    }

    /// The number of elements in the dimension of an array that this entry describes.
    pub fn count(&self) -> Count {
        let bound = |name, added: u32| {
            Some(match (self.number(name), self.entry.attr_value(name)?) {
                (Some(number), _) => Count::Known(number.wrapping_add(added)),
                (_, AttributeValue::Sdata(_)) => Count::Known(0),
                (_, value) => match value.exprloc_value() {
                    Some(expression) => Count::Computed(self.expression(expression), added),
                    None => Count::InVariable(self.reference(name)?, added),
                },
            })
        };
        bound(dw::DW_AT_count, 0)
            .or(bound(dw::DW_AT_upper_bound, 1))
            .unwrap_or(Count::Known(0))
    }

    pub(crate) fn locator(&self, name: DwAt) -> gimli::Result<Locator> {
        let Some(value) = self.entry.attr_value(name) else {
            return Ok(
                match (
                    self.entry.attr_value(dw::DW_AT_const_value),
                    self.constant(),
                ) {
                    (Some(AttributeValue::Block(bytes)), _) => Locator::Constant(bytes.to_vec()),
                    (_, Some(number)) => Locator::Constant(number.to_le_bytes().to_vec()),
                    (Some(value), _) if let Some(text) = self.string(value) => {
                        Locator::Constant([text, &[0]].concat())
                    }
                    _ => Locator::Nowhere,
                },
            );
        };
        if let Some(expression) = value.exprloc_value() {
            let expression = self.expression(expression);
            return Ok(expression
                .fixed_address()
                .map_or(Locator::Always(expression), Locator::Fixed));
        }
        let Some(mut entries) = self.source.unit.attr_locations(value)? else {
            return Ok(Locator::Nowhere);
        };
        let mut list = Vec::new();
        while let Some(entry) = entries.next()?.filter(|_| list.len() < LONGEST_LIST) {
            list.push((region(entry.range), self.expression(entry.data)));
        }
        Ok(Locator::List(list))
    }

    pub(crate) fn call_line(&self) -> Option<SourceLine> {
        let header = self.source.lines.line_program.as_ref()?.header();
        let AttributeValue::FileIndex(index) = self.entry.attr_value(dw::DW_AT_call_file)? else {
            return None;
        };
        Some(SourceLine {
            path: super::lines::path_of(self.source.lines, header.file(index)?)?,
            // Clang gives line 0 to a call into which it has merged several.
            number: self
                .number(dw::DW_AT_call_line)
                .filter(|&number| number != 0)?,
        })
    }

    pub(crate) fn member(&self) -> TypeMember {
        let location = self.entry.attr_value(dw::DW_AT_data_member_location);
        let mut virtual_base =
            location.and_then(|value| Some(self.expression(value.exprloc_value()?)));
        let offset = match virtual_base
            .as_ref()
            .and_then(DwarfExpression::only_operation)
        {
            Some(gimli::Operation::PlusConstant { value }) => {
                virtual_base = None;
                value as u32
            }
            _ => self.number(dw::DW_AT_data_member_location).unwrap_or(0),
        };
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
            Some(BitField {
                low: self
                    .number(dw::DW_AT_data_bit_offset)
                    .or_else(|| from_top(count))?,
                count: count.clamp(1, 64),
            })
        });
        TypeMember {
            name: self.name().unwrap_or_default(),
            offset: field.map_or(offset, |bits| bits.low / 8),
            bits: field.map(|bits| BitField {
                low: bits.low % 8,
                ..bits
            }),
            is_base: self.entry.tag() == dw::DW_TAG_inheritance,
            virtual_base,
            of_type: self.reference(dw::DW_AT_type),
        }
    }

    pub(crate) fn as_type(&self, prefix: &str, is_cpp: bool) -> Option<TypeEntry> {
        if let Some(of) = self.reference(dw::DW_AT_signature) {
            return Some(TypeEntry::Qualified {
                word: "",
                of: Some(of),
            });
        }
        let of = self.reference(dw::DW_AT_type);
        let size = self.number(dw::DW_AT_byte_size);
        let name = |keyword: &str| {
            self.name().map_or(format!("{keyword}{{...}}"), |name| {
                format!("{keyword}{prefix}{name}")
            })
        };
        let record = |keyword| TypeEntry::Record {
            name: name(keyword),
            size: size.filter(|_| !self.entry.has_attr(dw::DW_AT_declaration)),
            members: Vec::new(),
            is_union: keyword == "union ",
            has_methods: false,
        };
        let qualified = |word| TypeEntry::Qualified { word, of };
        Some(match self.entry.tag() {
            dw::DW_TAG_base_type => TypeEntry::Base {
                name: self.name()?,
                size: size?,
                number: match self.entry.attr_value(dw::DW_AT_encoding)? {
                    AttributeValue::Encoding(dw::DW_ATE_signed) => Number::Signed,
                    AttributeValue::Encoding(dw::DW_ATE_signed_char) => Number::SignedChar,
                    AttributeValue::Encoding(dw::DW_ATE_unsigned_char) => Number::UnsignedChar,
                    AttributeValue::Encoding(dw::DW_ATE_boolean) => Number::Bool,
                    AttributeValue::Encoding(dw::DW_ATE_float) if self.name()?.contains("bf16") => {
                        Number::Opaque
                    }
                    AttributeValue::Encoding(dw::DW_ATE_float) => Number::Float,
                    AttributeValue::Encoding(dw::DW_ATE_complex_float) => Number::Complex,
                    AttributeValue::Encoding(
                        dw::DW_ATE_unsigned | dw::DW_ATE_UTF | dw::DW_ATE_address,
                    ) => Number::Unsigned,
                    _ => Number::Opaque,
                },
                is_big_endian: self.entry.attr_value(dw::DW_AT_endianity)
                    == Some(AttributeValue::Endianity(dw::DW_END_big)),
            },
            dw::DW_TAG_ptr_to_member_type | dw::DW_TAG_unspecified_type => TypeEntry::Base {
                name: self.name().unwrap_or("pointer to member".into()),
                size: size.unwrap_or(4),
                number: Number::Opaque,
                is_big_endian: false,
            },
            dw::DW_TAG_pointer_type => TypeEntry::Pointer {
                to: of,
                is_reference: false,
            },
            dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => TypeEntry::Pointer {
                to: of,
                is_reference: true,
            },
            dw::DW_TAG_array_type => TypeEntry::Array {
                of,
                counts: Vec::new(),
            },
            dw::DW_TAG_structure_type => record("struct "),
            dw::DW_TAG_union_type => record("union "),
            dw::DW_TAG_class_type => record("class "),
            dw::DW_TAG_enumeration_type => TypeEntry::Enum {
                name: name("enum "),
                size: size.unwrap_or(4),
                of,
                is_cpp,
                values: Vec::new(),
            },
            dw::DW_TAG_typedef => TypeEntry::Typedef { name: name(""), of },
            dw::DW_TAG_const_type => qualified("const"),
            dw::DW_TAG_volatile_type => qualified("volatile"),
            dw::DW_TAG_restrict_type => qualified("restrict"),
            dw::DW_TAG_atomic_type => qualified("_Atomic"),
            dw::DW_TAG_subroutine_type => TypeEntry::Function {
                returns: of,
                parameters: Vec::new(),
            },
            _ => return None,
        })
    }
}
