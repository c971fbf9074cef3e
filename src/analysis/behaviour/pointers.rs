//! Whether two addresses, one of each build, mean the same.

use super::build::Build;
use super::report::Likeness;
use crate::address::{Addr, CoreId};
use crate::model::Span;
use crate::program::SectionKind;
use crate::program::dwarf::TypeForm;
use crate::text;
use crate::trace::Result;

const LONGEST_TEXT: u32 = 1 << 20;

/// What an address stands for, in words that two builds can share.
#[derive(PartialEq)]
enum Target<'a> {
    /// An object, by its pair's number or else its name, and the path to a part of it.
    Object(Result<usize, &'a str>, String),
    /// A symbol that is no object, and the distance from its start.
    Symbol(&'a str, u32),
    /// A string that has no name.
    Text(Vec<u8>),
}

/// A pointer of each build.
#[derive(Clone, Copy)]
pub(super) struct Pointers {
    pub core: CoreId,
    pub values: [Addr; 2],
    /// Where the two pointers are stored, if they are in memory.
    pub(crate) homes: Option<[Span; 2]>,
}

/// Lists what `address` may stand for. An address just past an array has two meanings.
fn targets<'a>(build: &'a Build, core: CoreId, address: Addr) -> Vec<Target<'a>> {
    let program = build.symbols().program();
    let spot = build.symbols().spot(address);
    let is_array = |object: &&super::objects::Object| {
        object
            .of_type
            .is_none_or(|of_type| matches!(of_type.form(), TypeForm::Array { .. }))
    };
    let ended = build
        .object_at(address - 1)
        .filter(|object| !object.region.contains(address))
        .filter(is_array);
    let mut found = Vec::from_iter(build.object_at(address).into_iter().chain(ended).map(
        |object| {
            let offset = address - object.region.base;
            let way = object
                .of_type
                .and_then(|of_type| of_type.path_to(offset, None));
            Target::Object(
                object.pair.ok_or(object.name.as_str()),
                way.unwrap_or_else(|| format!("+{offset:#x}")),
            )
        },
    ));
    if build.object_at(address).is_some() {
        return found;
    }
    let section = spot.section.map(|id| &program[id]);
    let is_string = section.is_some_and(|section| section.kind == SectionKind::Data);
    let symbols = section
        .into_iter()
        .flat_map(|section| section.symbols_covering(address).take(4));
    let symbols = symbols.filter(|symbol| !is_string || !symbol.is_label || symbol.spot == spot);
    found.extend(symbols.map(|symbol| {
        Target::Symbol(
            text::without_suffix(&symbol.name),
            address - symbol.spot.address,
        )
    }));
    found.extend(
        program
            .loose_symbols_at(address)
            .iter()
            .map(|symbol| Target::Symbol(&symbol.name, 0)),
    );
    if is_string || section.is_some_and(|_| program.symbol_at(spot).is_none()) {
        let bytes = build
            .memory
            .cells(build.timeline.locate(core, address), LONGEST_TEXT)
            .map(|cell| cell.value);
        found.push(Target::Text(bytes.take_while(|&byte| byte != 0).collect()));
    }
    found
}

impl Pointers {
    fn targets<'a>(&self, builds: &'a [Build; 2]) -> [Vec<Target<'a>>; 2] {
        [0, 1].map(|side| targets(&builds[side], self.core, self.values[side]))
    }

    /// Whether each pointed into the stack when it was written.
    fn are_on_the_stack(&self, builds: &[Build; 2]) -> Result<bool> {
        for side in [0, 1] {
            let stack = self
                .homes
                .map(|homes| builds[side].stack_at_write(homes[side]))
                .transpose()?
                .flatten();
            if !stack.is_some_and(|stack| stack.contains(self.values[side])) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Compares what the two pointers point to. `is_text` says that they point to characters.
    pub fn compare(&self, builds: &[Build; 2], is_text: bool) -> Result<Likeness> {
        let is_same_number = self.values[0] == self.values[1];
        let [ours, theirs] = self.targets(builds);
        let is_nameless = |targets: &[Target]| !is_text && matches!(targets, [Target::Text(_)]);
        let is_in_heap =
            |side: usize| builds[side].is_after_a_section(self.core, self.values[side]);
        Ok(match (&ours[..], &theirs[..]) {
            _ if self.values.contains(&Addr(0)) => {
                if is_same_number {
                    Likeness::Same
                } else {
                    Likeness::Different
                }
            }
            _ if is_nameless(&ours) && is_nameless(&theirs) => {
                Likeness::Unknown("it points to data that has no name")
            }
            _ if ours.iter().any(|target| theirs.contains(target)) => Likeness::Same,
            ([], []) if is_same_number => Likeness::Same,
            ([Target::Symbol(one, 1..), ..], [Target::Symbol(other, 1..), ..]) if one == other => {
                Likeness::Unknown("it points into the middle of a function, whose code differs")
            }
            _ if self.are_on_the_stack(builds)? => Likeness::Unknown("it points into the stack"),
            ([], []) if is_in_heap(0) && is_in_heap(1) => {
                Likeness::Unknown("it points into what may be a heap")
            }
            _ => Likeness::Different,
        })
    }

    /// Compares two words that have no type, and so may be either pointers or numbers.
    pub(crate) fn compare_as_words(&self, builds: &[Build; 2]) -> Result<Likeness> {
        const NO_TYPE: Likeness = Likeness::Unknown(
            "it has no type, and is the same only if it is a pointer; build with -g",
        );
        if self.values[0] == self.values[1] {
            return Ok(Likeness::Same);
        }
        let [ours, theirs] = self.targets(builds);
        let is_shared = ours
            .iter()
            .any(|target| theirs.contains(target) && *target != Target::Text(Vec::new()));
        Ok(if is_shared || self.are_on_the_stack(builds)? {
            NO_TYPE
        } else {
            Likeness::Different
        })
    }
}
