//! The data objects of each build, and which of them are the same object.

use super::Behaviour;
use super::build::Build;
use crate::address::Region;
use crate::program::Symbol;
use crate::program::dwarf::Type;
use crate::symbols::Symbols;
use crate::text;
use std::collections::{BTreeMap, HashSet};

pub(super) struct Object<'a> {
    /// A function's static has its function's name too.
    pub name: String,
    /// Of the unit that defines it, if DWARF says.
    pub file: &'a str,
    pub region: Region,
    pub of_type: Option<Type<'a>>,
    /// Whether its size is only the distance to the next symbol.
    pub is_label: bool,
    is_global: bool,
    is_in_overlay: bool,
    /// The position of its pair, once it has one.
    pub pair: Option<usize>,
}

/// The positions of one object in each build.
pub(super) type Pair = [usize; 2];

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

impl Object<'_> {
    /// With its file, if another object of the build has its name.
    pub fn title(&self, build: &Build) -> String {
        let is_shared = build
            .objects
            .iter()
            .filter(|other| other.name == self.name)
            .count()
            > 1;
        match self.file {
            _ if !is_shared => String::new(),
            "" => format!(" at {}", self.region.base),
            file => format!(" of {}", file_name(file)),
        }
    }
}

/// Those of the user's files, sorted by address.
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
    // Beside sized objects, a label is a mark of the linker's.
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

/// Pairs by name and path, then by name and file name, and last by name alone. The others are named
/// in `behaviour`.
pub(super) fn pair(builds: &mut [Build; 2], behaviour: &mut Behaviour) -> Vec<Pair> {
    let files = builds.each_ref().map(|build| {
        HashSet::<_>::from_iter(build.objects.iter().map(|object| file_name(object.file)))
    });
    let mut pairs = Vec::new();
    for exactness in (0..3).rev() {
        let mut by_key: BTreeMap<_, [Vec<usize>; 2]> = BTreeMap::new();
        for (side, build) in builds.iter().enumerate() {
            for (position, object) in build
                .objects
                .iter()
                .enumerate()
                .filter(|(_, object)| object.pair.is_none())
            {
                let own_file = file_name(object.file);
                // A static whose file the other build has too is no other file's static.
                let keeps_file = !object.is_global && files[1 - side].contains(own_file);
                let file = [
                    if keeps_file { own_file } else { "" },
                    own_file,
                    object.file,
                ][exactness];
                by_key.entry((object.name.clone(), file)).or_default()[side].push(position);
            }
        }
        for positions in by_key.into_values() {
            if let [&[ours], &[theirs]] = positions.each_ref().map(Vec::as_slice) {
                builds[0].objects[ours].pair = Some(pairs.len());
                builds[1].objects[theirs].pair = Some(pairs.len());
                pairs.push([ours, theirs]);
            }
        }
    }
    for (side, which) in ["first", "second"].into_iter().enumerate() {
        let other: HashSet<_> = builds[1 - side]
            .objects
            .iter()
            .filter(|object| object.pair.is_none())
            .map(|object| &object.name)
            .collect();
        for object in builds[side]
            .objects
            .iter()
            .filter(|object| object.pair.is_none())
        {
            let reason = match other.contains(&object.name) {
                true if side == 1 => continue,
                true => {
                    "several objects have this name, and without -g nothing tells them apart".into()
                }
                false => format!("only the {which} build has it"),
            };
            behaviour.leave_out(object.name.clone() + &object.title(&builds[side]), reason);
        }
    }
    pairs.retain(|&[ours, _]| {
        let object = &builds[0].objects[ours];
        if object.is_in_overlay {
            behaviour.leave_out(object.name.clone(), "it lies in an overlay");
        }
        !object.is_in_overlay
    });
    pairs.sort_by_key(|&[ours, _]| &builds[0].objects[ours].name);
    pairs
}
