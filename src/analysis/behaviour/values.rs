//! Compares one object of the two builds, part by part.

use super::Behaviour;
use super::build::Build;
use super::pairing::Pair;
use super::pointers::Pointers;
use super::report::{Difference, Likeness, Witness};
use crate::address::{Addr, CoreId};
use crate::expr::{Context, Value};
use crate::isa::{AddressRegister, word_of};
use crate::model::{Bank, Cell, Origin, Span};
use crate::program::dwarf::{BitField, Type, TypeForm, TypeMember};
use crate::text;
use crate::trace::Result;

/// The limit on nesting, which is needed because damaged DWARF can make a type part of itself.
const DEEPEST: usize = 24;
const MOST_PARTS: usize = 1 << 26;

/// A part of an object, in one build.
#[derive(Clone, Copy)]
struct Part<'a> {
    of_type: Option<Type<'a>>,
    offset: u32,
    size: u32,
    bits: Option<BitField>,
}

/// The part of an object that has compared worst so far.
struct Discrepancy<'a> {
    likeness: Likeness,
    /// The path from the object to the part, as in `[1].handler`.
    path: String,
    parts: [Part<'a>; 2],
}

struct Comparison<'a, 'b> {
    builds: &'b [Build<'a>; 2],
    core: CoreId,
    objects: [Span; 2],
    cells: [Vec<Cell>; 2],
    parts_left: std::cell::Cell<usize>,
}

impl<'a> Part<'a> {
    fn inner(self, of_type: Type<'a>, offset: u32, bits: Option<BitField>) -> Self {
        let size = bits.map_or(of_type.size(), |bits| (bits.low + bits.count).div_ceil(8));
        Self {
            of_type: Some(of_type),
            offset: self.offset.saturating_add(offset),
            size,
            bits,
        }
    }
}

/// Whether equal bytes may still mean different things.
fn has_pointers(of_type: Type, budget: &mut u32) -> bool {
    *budget = budget.saturating_sub(1);
    match of_type.form() {
        _ if *budget == 0 || is_address(of_type) => true,
        TypeForm::Array { of, .. } => has_pointers(of, budget),
        TypeForm::Record {
            members, entities, ..
        } => members
            .iter()
            .any(|member| has_pointers(member.of_type(entities), budget)),
        _ => false,
    }
}

fn is_address(of_type: Type) -> bool {
    matches!(
        of_type.form(),
        TypeForm::Pointer(_) | TypeForm::Reference(_)
    ) || (of_type.size() == 4 && of_type.is_called(&["uintptr_t", "intptr_t"]))
}

/// Finds the first part that differs, or else the first that cannot be compared.
fn worst<'a>(
    parts: impl Iterator<Item = Result<Option<Discrepancy<'a>>>>,
) -> Result<Option<Discrepancy<'a>>> {
    let mut unknown = None;
    for found in parts {
        match found? {
            Some(found) if found.likeness == Likeness::Different => return Ok(Some(found)),
            found => unknown = unknown.or(found),
        }
    }
    Ok(unknown)
}

impl<'a> Comparison<'a, '_> {
    fn span(&self, side: usize, part: Part) -> Span {
        self.objects[side]
            .bank
            .at(self.objects[side].region.base + part.offset)
            .span(part.size)
    }

    fn cells(&self, side: usize, part: Part) -> &[Cell] {
        let rest = self.cells[side]
            .get(part.offset as usize..)
            .unwrap_or_default();
        &rest[..rest.len().min(part.size as usize)]
    }

    fn has_same_bytes(&self, parts: [Part; 2]) -> bool {
        let [ours, theirs] =
            [0, 1].map(|side| self.cells(side, parts[side]).iter().map(|cell| cell.value));
        ours.eq(theirs)
    }

    fn number(&self, side: usize, part: Part) -> i128 {
        let all = self
            .cells(side, part)
            .iter()
            .take(9)
            .rfold(0, |number, cell| number << 8 | i128::from(cell.value));
        let BitField { low, count } = part.bits.unwrap_or(BitField {
            low: 0,
            count: 8 * part.size.clamp(1, 8),
        });
        let unused = 128 - count;
        match part.of_type.is_some_and(Type::is_signed) {
            true => all >> low << unused >> unused,
            false => all >> low & ((1 << count) - 1),
        }
    }

    fn pointers(&self, parts: [Part; 2]) -> Pointers {
        Pointers {
            core: self.core,
            values: [0, 1].map(|side| Addr(word_of(&Cell::values(self.cells(side, parts[side]))))),
            homes: Some([0, 1].map(|side| self.span(side, parts[side]))),
        }
    }

    fn words(&self, whole: [Part<'a>; 2]) -> Result<Option<Discrepancy<'a>>> {
        let size = whole[0].size.min(whole[1].size);
        let is_relocated = |side: usize, part| {
            self.cells(side, part)
                .iter()
                .all(|cell| cell.origin == Origin::Relocated)
        };
        worst((0..size).step_by(4).map(|offset| {
            let parts = whole.map(|part| Part {
                offset: part.offset + offset,
                size: (size - offset).min(4),
                ..part
            });
            let likeness = match parts[0].size {
                4 if is_relocated(0, parts[0]) && is_relocated(1, parts[1]) => {
                    self.pointers(parts).compare(self.builds, true)?
                }
                _ if self.has_same_bytes(parts) => Likeness::Same,
                4 => self.pointers(parts).compare_as_words(self.builds)?,
                _ => Likeness::Different,
            };
            let path = || {
                if offset == 0 {
                    String::new()
                } else {
                    format!("+{offset:#x}")
                }
            };
            Ok((likeness != Likeness::Same).then(|| Discrepancy {
                likeness,
                path: path(),
                parts,
            }))
        }))
    }

    fn inside(
        &self,
        step: impl FnOnce() -> String,
        parts: [Part<'a>; 2],
        depth: usize,
    ) -> Result<Option<Discrepancy<'a>>> {
        Ok(self.part(parts, depth + 1)?.map(|found| Discrepancy {
            path: step() + &found.path,
            ..found
        }))
    }

    fn members(
        &self,
        parts: [Part<'a>; 2],
        forms: [TypeForm<'a>; 2],
        depth: usize,
    ) -> Result<Option<Discrepancy<'a>>> {
        let unknown = |reason| Discrepancy {
            likeness: Likeness::Unknown(reason),
            path: String::new(),
            parts,
        };
        let [
            TypeForm::Record {
                members: ours,
                entities: here,
                is_union,
                ..
            },
            TypeForm::Record {
                members: theirs,
                entities: there,
                ..
            },
        ] = forms
        else {
            return Ok(Some(unknown("its types differ")));
        };
        let partner = |(position, member): (usize, &TypeMember)| {
            let at_same_place = theirs
                .get(position)
                .filter(|other| other.name == member.name);
            at_same_place.or_else(|| {
                theirs
                    .iter()
                    .find(|other| other.name == member.name && !member.name.is_empty())
            })
        };
        let each =
            ours.iter()
                .enumerate()
                .map(|(position, member)| match partner((position, member)) {
                    Some(_) if member.virtual_base.is_some() => {
                        Ok(Some(unknown("it has a virtual base")))
                    }
                    Some(other) => {
                        let step = || {
                            if member.name.is_empty() {
                                String::new()
                            } else {
                                format!(".{}", member.name)
                            }
                        };
                        let inner = [(parts[0], member, here), (parts[1], other, there)];
                        self.inside(
                            step,
                            inner.map(|(part, member, entities)| {
                                part.inner(member.of_type(entities), member.offset, member.bits)
                            }),
                            depth,
                        )
                    }
                    None => Ok(Some(unknown("it has members that the other build lacks"))),
                });
        let extra = (theirs.len() > ours.len())
            .then(|| Ok(Some(unknown("it has members that the other build lacks"))));
        if !is_union {
            return worst(each.chain(extra));
        }
        let all = each.collect::<Result<Vec<_>, _>>()?;
        Ok(
            match all
                .iter()
                .flatten()
                .filter(|found| found.likeness == Likeness::Different)
                .count()
            {
                differing if differing > 0 && differing < all.len() => Some(unknown(
                    "it is a union, and only some of its members differ",
                )),
                _ => all.into_iter().flatten().next(),
            },
        )
    }

    fn part(&self, parts: [Part<'a>; 2], depth: usize) -> Result<Option<Discrepancy<'a>>> {
        let Some((ours, theirs)) = parts[0].of_type.zip(parts[1].of_type) else {
            return self.words(parts);
        };
        let same_if = |is_same| {
            if is_same {
                Likeness::Same
            } else {
                Likeness::Different
            }
        };
        self.parts_left.update(|left| left.saturating_sub(1));
        let likeness = match (ours.form(), theirs.form()) {
            _ if depth > DEEPEST || self.parts_left.get() == 0 => {
                Likeness::Unknown("it has too many parts")
            }
            _ if ours.is_called(&["jmp_buf", "sigjmp_buf"]) => {
                Likeness::Unknown("a jmp_buf holds registers, which the compiler chooses")
            }
            (form, _) if is_address(ours) && is_address(theirs) => {
                let is_text = matches!(form, TypeForm::Pointer(to) if to.is_char());
                self.pointers(parts).compare(self.builds, is_text)?
            }
            (
                TypeForm::Array { of, count },
                TypeForm::Array {
                    of: other,
                    count: other_count,
                },
            ) if count == other_count => {
                if !has_pointers(of, &mut 256) && self.has_same_bytes(parts) {
                    return Ok(None);
                }
                let sizes = [of.size(), other.size()];
                let elements = |index: u32| {
                    [
                        parts[0].inner(of, index.saturating_mul(sizes[0]), None),
                        parts[1].inner(other, index.saturating_mul(sizes[1]), None),
                    ]
                };
                let indexes = (0..count).take_while(|_| self.parts_left.get() > 0);
                return worst(
                    indexes
                        .map(|index| self.inside(|| format!("[{index}]"), elements(index), depth)),
                );
            }
            (TypeForm::Array { .. }, TypeForm::Array { .. }) => Likeness::Different,
            (form @ TypeForm::Record { .. }, other) => {
                return self.members(parts, [form, other], depth);
            }
            (
                TypeForm::Number { .. } | TypeForm::Enum { .. },
                TypeForm::Number { .. } | TypeForm::Enum { .. },
            ) => {
                let is_integer = |of_type: Type| {
                    of_type.is_scalar() && !of_type.is_float() && !of_type.is_big_endian()
                };
                match is_integer(ours) && is_integer(theirs) {
                    true => same_if(self.number(0, parts[0]) == self.number(1, parts[1])),
                    false if ours.is_like(theirs) => same_if(self.has_same_bytes(parts)),
                    false => Likeness::Unknown("its types differ"),
                }
            }
            _ => Likeness::Unknown("its types differ, or are not known"),
        };
        Ok((likeness != Likeness::Same).then(|| Discrepancy {
            likeness,
            path: String::new(),
            parts,
        }))
    }

    fn side(&self, side: usize, part: Part<'a>) -> Result<Witness> {
        let (build, span) = (&self.builds[side], self.span(side, part));
        let frames =
            build
                .timeline
                .source_frames(&build.end, self.core, build.symbols(), usize::MAX)?;
        let Some((of_type, &frame)) = part.of_type.zip(frames.first()) else {
            return build.untyped_side(span);
        };
        let context = Context::new(
            build.timeline,
            build.symbols(),
            build.timeline.last(),
            self.core,
            frame,
        )?;
        let text = match of_type.form() {
            TypeForm::Array { count, .. } => text::counted(count, "element"),
            _ => context.text(&Value::object(of_type, span.region.base, part.bits)),
        };
        build.side(span, text)
    }
}

pub(super) fn compare(builds: &[Build; 2], pair: Pair, behaviour: &mut Behaviour) -> Result<()> {
    let objects = [0, 1].map(|side| &builds[side].objects[pair[side]]);
    let name = |path: &str| format!("{}{path}{}", objects[0].name, objects[0].title(&builds[0]));
    let holds_stack = |side: usize| {
        let pointers = builds[side].cores().map(|core| {
            Addr(
                builds[side]
                    .end
                    .core(core)
                    .a(AddressRegister::STACK_POINTER),
            )
        });
        pointers
            .filter(|&pointer| pointer != Addr(0))
            .any(|pointer| objects[side].region.contains(pointer - 1))
    };
    if holds_stack(0) || holds_stack(1) {
        behaviour.leave_out(name(""), "it holds a stack");
        return Ok(());
    }
    behaviour.objects_compared += 1;
    let sizes = objects.map(|object| object.region.size);
    let types = objects.map(|object| object.of_type);
    if sizes[0] != sizes[1] && !objects[0].is_label && types.iter().any(Option::is_none) {
        let sides = sizes.map(|size| Witness {
            text: text::counted(size, "byte"),
            event: None,
        });
        behaviour.differences.push(Difference {
            subject: name(""),
            sides,
        });
        return Ok(());
    }
    let whole = [0, 1].map(|side| Part {
        of_type: types[side].or(types[1 - side]),
        offset: 0,
        size: sizes[side],
        bits: None,
    });
    let mut unknown = None;
    for (core, _) in builds[0].cores().zip(builds[1].cores()) {
        let spans = [0, 1].map(|side| {
            builds[side].span(
                core,
                objects[side].region.base,
                sizes[side].min(MOST_PARTS as u32),
            )
        });
        let cells = [0, 1].map(|side| builds[side].cells(spans[side]));
        let comparison = Comparison {
            builds,
            core,
            objects: spans,
            cells,
            parts_left: MOST_PARTS.into(),
        };
        match comparison.part(whole, 0)? {
            Some(Discrepancy {
                likeness: Likeness::Unknown(reason),
                path,
                ..
            }) => unknown = unknown.or(Some((path, reason))),
            Some(Discrepancy { path, parts, .. }) => {
                let sides = [comparison.side(0, parts[0])?, comparison.side(1, parts[1])?];
                behaviour.differences.push(Difference {
                    subject: builds[0].subject(name(&path), spans[0]),
                    sides,
                });
                return Ok(());
            }
            None if sizes[0] as usize > MOST_PARTS => {
                unknown = Some((String::new(), "only its first 64 MiB are compared"))
            }
            None => {}
        }
        if spans.iter().all(|span| span.bank == Bank::Shared) {
            break;
        }
    }
    if let Some((path, reason)) = unknown {
        behaviour.leave_out(name(&path), reason);
    }
    Ok(())
}
