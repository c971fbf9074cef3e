//! The data objects of each build, and which of them are the same object.

use crate::address::Region;
use crate::program::Symbol;
use crate::program::dwarf::Type;
use crate::symbols::Symbols;
use crate::text;
use std::collections::HashSet;

pub struct Object<'a> {
    /// The object's name. For a function's static, it includes the function's name.
    pub name: String,
    /// The source file of the unit that defines the object, or empty if DWARF does not say.
    pub file: &'a str,
    pub region: Region,
    pub of_type: Option<Type<'a>>,
    /// Whether its size is only the distance to the next symbol.
    pub is_label: bool,
    pub(crate) is_global: bool,
    pub(crate) is_in_overlay: bool,
    /// The number that this object shares with its match in the other build, once it has one.
    pub(crate) pair: Option<usize>,
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Lists the data objects of the user's files, sorted by address.
pub(super) fn all(symbols: &Symbols) -> Vec<Object<'_>> {
    let program = symbols.program();
    let section_of = |spot: crate::program::Spot| {
        spot.section
            .map(|id| &program[id])
            .filter(|section| section.is_on_device)
    };
    let mut objects = Vec::new();
    for (file, entities) in program.all_entities() {
        objects.extend(entities.statics().filter_map(|(address, variable, unit)| {
            let spot = program.spot_of_debug_address(file, address)?;
            let of_type = entities.type_of(variable);
            Some(Object {
                name: Some(entities.whole_name_of(variable))
                    .filter(|_| !entities.name_of(variable).is_empty())?,
                file: &unit.name,
                region: Region::new(spot.address, of_type.size()),
                of_type: Some(of_type),
                is_label: false,
                is_global: program
                    .symbol_at(spot)
                    .is_some_and(|symbol| symbol.is_global),
                is_in_overlay: section_of(spot)?.is_overlay,
                pair: None,
            })
        }));
    }
    objects.retain(|object| object.region.size > 0);
    let typed: HashSet<_> = objects.iter().map(|object| object.region.base).collect();
    let is_data = |symbol: &&Symbol| {
        !symbol.is_code && symbol.size > 0 && !symbols.is_built_in(symbol.spot.address)
    };
    // If some objects have sizes, a label is only a marker that the linker has left.
    let has_sizes = program
        .symbols()
        .filter(is_data)
        .any(|symbol| !symbol.is_label);
    let untyped = program
        .symbols()
        .filter(is_data)
        .filter(|symbol| !(typed.contains(&symbol.spot.address) || has_sizes && symbol.is_label));
    objects.extend(untyped.filter_map(|symbol| {
        Some(Object {
            name: text::without_suffix(&symbol.name).to_owned(),
            file: "",
            region: symbol.named().region(),
            of_type: None,
            is_label: symbol.is_label,
            is_global: symbol.is_global,
            is_in_overlay: section_of(symbol.spot)?.is_overlay,
            pair: None,
        })
    }));
    // The compiler's own tables and names say nothing of what the program did.
    objects.retain(|object| {
        !["CSWTCH", "__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"]
            .iter()
            .any(|own| object.name.ends_with(own))
    });
    objects.sort_by_key(|object| (object.region.base, object.region.size));
    objects.dedup_by(|one, other| one.region == other.region && one.name == other.name);
    objects
}
