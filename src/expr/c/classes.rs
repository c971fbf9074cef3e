//! The members of records, and the way between a class and its bases.

use super::arithmetic::size_of_type;
use super::context::{Context, Storage, Value};
use super::{ValueError, wrong};
use crate::address::Addr;
use crate::model::Register;
use crate::program::NameMeaning;
use crate::program::dwarf::{Entities, Type, TypeForm, TypeMember};
use crate::text;

/// The limit on the bases and anonymous unions in one record. Damaged DWARF can make a record part
/// of itself.
const MOST_PARTS: usize = 256;

/// A record, or one of the bases and anonymous unions inside it.
struct Subobject<'a> {
    value: Value<'a>,
    is_base: bool,
    is_virtual: bool,
    /// How many others it lies in.
    depth: usize,
    /// The members that lead to it from the record, the outermost first.
    way: Vec<&'a TypeMember>,
}

/// A member that has been looked up in a record.
pub(super) struct Member<'a> {
    pub value: Value<'a>,
    /// The bases and unions that lead to it, and then itself. That of a static member is empty.
    pub way: Vec<&'a TypeMember>,
}

fn class_name<'a>(of_type: Type<'a>) -> Option<&'a str> {
    if let TypeForm::Record { name, .. } = of_type.form() {
        Some(name)
    } else {
        None
    }
}

impl<'a> Context<'a> {
    pub(super) fn member_value(
        &self,
        record: &Value<'a>,
        member: &TypeMember,
        entities: &'a Entities,
    ) -> Result<Value<'a>, ValueError> {
        let of_type = member.of_type(entities);
        match (&member.virtual_base, &record.storage) {
            (Some(way), &Storage::Memory(object)) => {
                Value::or_absent(of_type, self.base_of(object, way))
            }
            (Some(_), Storage::Held { .. }) => Value::or_absent(of_type, Err(super::locate::GONE)),
            _ => Ok(record.part(of_type, member.offset, member.bits)),
        }
    }

    /// Lists `record` with all its bases and anonymous unions, the outermost first.
    fn subobjects(&self, record: &Value<'a>) -> Result<Vec<Subobject<'a>>, ValueError> {
        let mut all = vec![Subobject {
            value: record.clone(),
            is_base: true,
            is_virtual: false,
            depth: 0,
            way: Vec::new(),
        }];
        let mut done = 0;
        while done < all.len().min(MOST_PARTS) {
            if let TypeForm::Record {
                members, entities, ..
            } = all[done].value.of_type.form()
            {
                for member in members.iter().filter(|member| member.name.is_empty()) {
                    let outer = &all[done];
                    let inner = Subobject {
                        value: self.member_value(&outer.value, member, entities)?,
                        is_base: outer.is_base && member.is_base,
                        is_virtual: outer.is_virtual || member.virtual_base.is_some(),
                        depth: outer.depth + usize::from(member.is_base),
                        way: [&outer.way[..], &[member]].concat(),
                    };
                    // A virtual base is there once, however many ways lead to it.
                    let is_twin = |own: &Subobject| {
                        own.way
                            .last()
                            .is_some_and(|last| last.virtual_base.is_some())
                            && class_name(own.value.of_type) == class_name(inner.value.of_type)
                    };
                    if member.virtual_base.is_none() || !all.iter().any(is_twin) {
                        all.push(inner);
                    }
                }
            }
            done += 1;
        }
        Ok(all)
    }

    /// Finds a member of `record`, of its bases or of its anonymous unions. Static members count.
    pub(super) fn find_member(
        &self,
        record: &Value<'a>,
        name: &str,
    ) -> Result<Option<Value<'a>>, ValueError> {
        let member = self.member_as_declared(record, name)?;
        member
            .map(|own| self.behind_reference(own.value))
            .transpose()
    }

    /// The same, but it does not follow a reference.
    pub(super) fn member_as_declared(
        &self,
        record: &Value<'a>,
        name: &str,
    ) -> Result<Option<Member<'a>>, ValueError> {
        let (class, own_name) = name.rsplit_once("::").unzip();
        let mut found: Vec<(usize, Member)> = Vec::new();
        for part in self.subobjects(record)? {
            let TypeForm::Record {
                name: holder,
                members,
                entities,
                ..
            } = part.value.of_type.form()
            else {
                continue;
            };
            if class.is_some_and(|class| !text::ends_in_name(holder, class)) {
                continue;
            }
            let name = own_name.unwrap_or(name);
            let whole_name = format!("::{holder}::{name}");
            let is_static = || {
                self.symbols
                    .program()
                    .meanings(&whole_name[2..])
                    .any(|meaning| !matches!(meaning, NameMeaning::Type(_)))
            };
            let declared = members.iter().find(|member| member.name == name);
            let value = match declared {
                Some(member) => Some(self.member_value(&part.value, member, entities)?),
                None => is_static()
                    .then(|| self.global(&whole_name))
                    .flatten()
                    .transpose()?,
            };
            let way = declared.map_or_else(Vec::new, |own| [&part.way[..], &[own]].concat());
            found.extend(value.map(|value| (part.depth, Member { value, way })));
        }
        found.sort_by_key(|&(depth, _)| depth);
        let address = |member: &Member| {
            if let Storage::Memory(address) = member.value.storage {
                Some(address)
            } else {
                None
            }
        };
        match &found[..] {
            [(depth, one), (other_depth, other), ..]
                if depth == other_depth
                    && address(one)
                        .zip(address(other))
                        .is_some_and(|(here, there)| here != there) =>
            {
                wrong(format!(
                    "several bases of {} have `{name}`; write BASE::{name}",
                    record.of_type
                ))
            }
            _ => Ok(found.into_iter().next().map(|(_, member)| member)),
        }
    }

    pub(super) fn member(
        &self,
        mut record: Value<'a>,
        name: &str,
    ) -> Result<Value<'a>, ValueError> {
        // `v3.f16` is the lanes of a wide register, and `v3.5` is one of its words.
        if let Some((Register::Wide(register), _)) = record
            .register()
            .filter(|_| !name.starts_with(|c: char| c.is_ascii_digit()))
        {
            return Ok(self.lanes(
                register,
                register.lane_type_named(name).map_err(ValueError::Wrong)?,
            ));
        }
        if let (TypeForm::Array { of, count }, Ok(index)) =
            (record.of_type.form(), name.parse::<u32>())
            && index < count
        {
            return Ok(record.part(of, index.wrapping_mul(of.size()), None));
        }
        if matches!(
            record.of_type.form(),
            TypeForm::Pointer(_) | TypeForm::Array { .. }
        ) {
            record = self.pointee(&record)?;
        }
        size_of_type(record.of_type)?;
        if let Some(found) = self.find_member(&record, name)? {
            return Ok(found);
        }
        let members = |part: Subobject<'a>| match part.value.of_type.form() {
            TypeForm::Record { members, .. } => members,
            _ => &[],
        };
        let all = self.subobjects(&record)?.into_iter().flat_map(members);
        let names = all.map(|member| &member.name).filter(|own| !own.is_empty());
        let hint = text::suggestion(name, names);
        wrong(format!("{} has no member `{name}`{hint}", record.of_type))
    }

    fn base(&self, object: &Value<'a>, class: Type) -> Result<Option<Subobject<'a>>, ValueError> {
        let wanted = class_name(class);
        let is_it = |part: &Subobject| {
            part.is_base
                && part.depth > 0
                && wanted.is_some()
                && class_name(part.value.of_type) == wanted
        };
        Ok(self.subobjects(object)?.into_iter().find(is_it))
    }

    /// The bases that lead from the class `from` to its base `to`; `None` if it has no such base.
    pub(super) fn way_to_base(&self, from: Type<'a>, to: Type) -> Option<Vec<&'a TypeMember>> {
        Some(self.base(&Value::at(from, Addr(0)), to).ok()??.way)
    }

    /// `object` as the base `class`; `None` if it has no such base.
    pub(super) fn as_base(
        &self,
        object: &Value<'a>,
        class: Type<'a>,
    ) -> Result<Option<Value<'a>>, ValueError> {
        Ok(self.base(object, class)?.map(|base| base.value))
    }

    /// The object of `class` that has `object` as a base; `None` if `class` has no such base.
    pub(super) fn as_derived(
        &self,
        object: &Value<'a>,
        class: Type<'a>,
    ) -> Result<Option<Value<'a>>, ValueError> {
        match self.base(&Value::at(class, Addr(0)), object.of_type)? {
            Some(Subobject {
                is_virtual: true, ..
            }) => wrong(format!(
                "{} is a virtual base of {class}, and C++ cannot convert from one",
                object.of_type
            )),
            Some(Subobject {
                value:
                    Value {
                        storage: Storage::Memory(offset),
                        ..
                    },
                ..
            }) => Ok(Some(object.part(class, offset.0.wrapping_neg(), None))),
            _ => Ok(None),
        }
    }
}
