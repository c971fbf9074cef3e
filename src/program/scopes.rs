//! What a name means in a frame: it is looked up from the innermost block outwards, then in the
//! function's namespaces, its own file, and the whole program.
//!
//! A name that C would not see from there is still found, if nothing nearer has it and it has only
//! one meaning.

use super::Program;
use super::debug_lookup::Activation;
use super::dwarf::{BlockId, Defined, Entities, Locator, NameDefinition, Type, Variable};
use super::spot::FileId;
use crate::text;

#[derive(Clone, Copy)]
pub(crate) enum NameMeaning<'a> {
    Variable(&'a Variable),
    Type(Type<'a>),
    Enumerator(Type<'a>, i128),
}

/// One meaning of a name.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    /// The file whose DWARF defines it.
    pub file: FileId,
    pub(crate) entities: &'a Entities,
    pub(crate) meaning: NameMeaning<'a>,
}

/// The positions of each `::` that is not among a template's arguments.
fn separators(name: &str) -> impl DoubleEndedIterator<Item = usize> {
    let is_outside =
        |&at: &usize| name[..at].matches('<').count() <= name[..at].matches('>').count();
    name.rmatch_indices("::")
        .map(|(at, _)| at)
        .filter(is_outside)
        .collect::<Vec<_>>()
        .into_iter()
}

fn key_of(name: &str) -> String {
    separators(name)
        .next()
        .map_or(name, |at| &name[at + 2..])
        .replace(' ', "")
}

impl Found<'_> {
    /// Whether two meanings count as one, since each unit has its own copy of what a header
    /// defines.
    fn is_like(&self, other: &Self) -> bool {
        match (self.meaning, other.meaning) {
            (NameMeaning::Variable(one), NameMeaning::Variable(another)) => {
                match (&one.locator, &another.locator) {
                    (Locator::Fixed(here), Locator::Fixed(there)) => {
                        here == there && self.file == other.file
                    }
                    (Locator::Constant(one), Locator::Constant(other)) => one == other,
                    _ => one
                        .locator
                        .fixed_address()
                        .or(another.locator.fixed_address())
                        .is_none(),
                }
            }
            (NameMeaning::Type(one), NameMeaning::Type(other)) => one.is_like(other),
            (NameMeaning::Enumerator(_, one), NameMeaning::Enumerator(_, other)) => one == other,
            _ => false,
        }
    }
}

impl Entities {
    pub(super) fn define(&mut self, definition: NameDefinition) {
        if !definition.name.is_empty() {
            self.definitions
                .entry(key_of(&definition.name))
                .or_default()
                .push(definition);
        }
    }

    /// The definitions of `name`. A C++ name may be given without its outer namespaces.
    fn definitions_of(&self, name: &str) -> impl Iterator<Item = &NameDefinition> {
        let all = self.definitions.get(&key_of(name)).into_iter().flatten();
        all.filter(move |definition| text::ends_in_name(&definition.name, name))
    }

    pub(super) fn functions_named(&self, name: &str) -> Vec<BlockId> {
        let functions =
            self.definitions_of(name)
                .filter_map(|definition| match definition.defined {
                    Defined::Function(id) => Some((definition.name == name, id)),
                    _ => None,
                });
        let functions: Vec<_> = functions.collect();
        let has_exact = functions.iter().any(|&(is_exact, _)| is_exact);
        functions
            .into_iter()
            .filter(|&(is_exact, _)| is_exact == has_exact)
            .map(|(_, id)| id)
            .collect()
    }

    fn found(&self, file: FileId, definition: &NameDefinition) -> Option<Found<'_>> {
        let meaning = match definition.defined {
            Defined::Variable(id) => NameMeaning::Variable(&self.variables[id.0]),
            Defined::Type(id) => NameMeaning::Type(Type::described(self, Some(id))),
            Defined::Enumerator(id, value) => {
                NameMeaning::Enumerator(Type::described(self, Some(id)), value)
            }
            Defined::Function(_) => return None,
        };
        Some(Found {
            file,
            entities: self,
            meaning,
        })
    }
}

impl<'a> Activation<'a> {
    /// The innermost meaning that the function's own blocks give to `name`.
    pub(crate) fn local(
        &self,
        name: &str,
        is_wanted: impl Fn(NameMeaning) -> bool,
    ) -> Option<Found<'a>> {
        let entities = self.entities;
        let mut owners = self
            .blocks
            .iter()
            .rev()
            .flat_map(|&block| entities.origins(entities[block].id));
        owners.find_map(|owner| {
            let own = entities
                .definitions_of(name)
                .filter(|definition| definition.owner == Some(owner));
            own.filter_map(|definition| entities.found(self.file, definition))
                .find(|found| is_wanted(found.meaning))
        })
    }
}

impl Program {
    /// Every meaning of `name`, in any scope.
    pub(crate) fn meanings<'a>(&'a self, name: &str) -> impl Iterator<Item = NameMeaning<'a>> {
        self.all_entities().flat_map(move |(file, entities)| {
            entities
                .definitions_of(name)
                .filter_map(move |definition| Some(entities.found(file, definition)?.meaning))
        })
    }

    /// The nearest meanings of `name` outside the blocks of `frame`. There are several if it is
    /// ambiguous.
    pub(crate) fn outer<'a>(
        &'a self,
        name: &str,
        frame: Option<&Activation>,
        is_wanted: impl Fn(NameMeaning) -> bool,
    ) -> Vec<Found<'a>> {
        if !self.has_dwarf() {
            return Vec::new();
        }
        let bare = name.strip_prefix("::").unwrap_or(name);
        let function = frame.filter(|_| bare == name).map_or("", Activation::name);
        let namespaces: Vec<_> = separators(function)
            .map(|at| &function[..at + 2])
            .chain([""])
            .collect();
        let mut ranked = Vec::new();
        for (file, entities) in self.all_entities() {
            for definition in entities.definitions_of(bare) {
                let Some(found) = entities
                    .found(file, definition)
                    .filter(|found| is_wanted(found.meaning))
                else {
                    continue;
                };
                let (is_external, has_place) = match found.meaning {
                    NameMeaning::Variable(variable) => match variable.locator {
                        Locator::Fixed(_) | Locator::Discarded => (
                            entities
                                .declared(variable.id)
                                .any(|known| known.is_external),
                            variable.locator.fixed_address().is_some(),
                        ),
                        _ if definition.owner.is_some() => continue,
                        Locator::Nowhere if variable.is_declaration => continue,
                        Locator::Nowhere => (false, false),
                        _ => (
                            entities
                                .declared(variable.id)
                                .any(|known| known.is_external),
                            true,
                        ),
                    },
                    _ => (false, true),
                };
                let is_in_file = frame.is_none_or(|own| own.file == file);
                let is_in_unit = frame
                    .is_none_or(|own| is_in_file && entities[own.function].unit == definition.unit);
                let namespace = namespaces
                    .iter()
                    .position(|namespace| definition.name.strip_prefix(namespace) == Some(bare));
                let is_visible = (is_in_unit || is_external)
                    && definition.owner.is_none()
                    && namespace.is_some();
                let is_own = is_in_unit && !is_external && frame.is_some();
                let rank = (
                    !is_visible,
                    namespace.unwrap_or(usize::MAX),
                    !is_own,
                    !has_place,
                    !is_in_file,
                );
                ranked.push((rank, found));
            }
        }
        let best = ranked.iter().map(|&(rank, _)| rank).min();
        let mut nearest: Vec<Found> = Vec::new();
        for (_, found) in ranked.into_iter().filter(|&(rank, _)| Some(rank) == best) {
            if !nearest.iter().any(|known| known.is_like(&found)) {
                nearest.push(found);
            }
        }
        nearest
    }
}
