//! What the names in an expression stand for.

use super::context::{Context, Storage, Value};
use super::locate::held;
use super::syntax::{Name, Untyped};
use super::type_name::TypeName;
use super::{Absence, ValueError, wrong};
use crate::expr::extent::Extent;
use crate::isa::{Lane, LaneType, WideRegister};
use crate::model::{Register, RegisterName};
use crate::program::dwarf::{Number, Type};
use crate::program::{Found, NameMeaning};
use crate::text;

const MOST_CANDIDATES: usize = 8;

fn is_value(meaning: NameMeaning) -> bool {
    !matches!(meaning, NameMeaning::Type(_))
}

impl<'a> Context<'a> {
    /// The names of the frame's arguments and then its locals, without those that an inner one
    /// hides.
    pub fn local_names(&self) -> Vec<&'a str> {
        let Some(own) = self.activation() else {
            return Vec::new();
        };
        let entities = own.entities;
        let variables = own
            .blocks
            .iter()
            .flat_map(|&block| entities.variables_of(&entities[block]));
        let mut all: Vec<_> = variables
            .map(|variable| (entities.name_of(variable), variable))
            .collect();
        all.retain(|(name, _)| {
            !name.is_empty()
                && !["__func", "__PRETTY", "__vla"]
                    .iter()
                    .any(|start| name.starts_with(start))
        });
        all.sort_by_key(|(_, variable)| !variable.is_argument);
        let mut seen = std::collections::HashSet::new();
        all.into_iter()
            .map(|(name, _)| name)
            .filter(|name| seen.insert(*name))
            .collect()
    }

    /// The data symbols that have been read as words, for want of a type.
    pub fn untyped_names(&self) -> Vec<String> {
        self.untyped.borrow().clone()
    }

    fn value_found(&self, found: Found<'a>) -> Result<Value<'a>, ValueError> {
        match found.meaning {
            NameMeaning::Variable(variable) => {
                self.behind_reference(self.variable(found.file, found.entities, variable)?)
            }
            NameMeaning::Enumerator(of_type, value) => Ok(Value {
                is_enumerator: true,
                ..Value::of(of_type, value as u64)
            }),
            NameMeaning::Type(of_type) => wrong(format!("{of_type} is a type")),
        }
    }

    /// Finds a local. Gives `None` if there is none, or if it is an `extern` that leads to a
    /// global.
    fn local(&self, name: &str) -> Option<Result<Value<'a>, ValueError>> {
        let found = self.activation()?.local(name, is_value)?;
        let is_extern =
            matches!(found.meaning, NameMeaning::Variable(variable) if variable.is_declaration);
        (!is_extern).then(|| self.value_found(found))
    }

    fn member_of_this(&self, name: &str) -> Option<Result<Value<'a>, ValueError>> {
        let object = self.pointee(&self.local("this")?.ok()?).ok()?;
        self.find_member(&object, name).transpose()
    }

    pub(super) fn global(&self, name: &str) -> Option<Result<Value<'a>, ValueError>> {
        let program = self.symbols.program();
        let found = program.outer(name, self.activation(), is_value);
        if let [only] = found[..] {
            return Some(self.value_found(only));
        }
        let spelled = |found: &Found| match found.meaning {
            NameMeaning::Variable(variable) => Some(format!(
                "*({}){}",
                found.entities.type_of(variable).pointer(),
                program
                    .spot_of_debug_address(found.file, variable.locator.fixed_address()?)?
                    .address
            )),
            NameMeaning::Enumerator(_, value) => Some(value.to_string()),
            NameMeaning::Type(_) => None,
        };
        (!found.is_empty()).then(|| {
            wrong(format!(
                "`{name}` names {} variables or enumerators; choose a frame in its file, or one of: {}",
                found.len(),
                Vec::from_iter(found.iter().filter_map(spelled).take(MOST_CANDIDATES)).join(", ")
            ))
        })
    }

    /// Finds a symbol that DWARF does not describe. Its type is not known, so data reads as a word,
    /// or as a narrower integer if it has 1 or 2 bytes.
    fn symbol(&self, name: &Name) -> Option<Result<Value<'a>, ValueError>> {
        let found = name.symbol.get_or_init(|| {
            let named = *self.symbols.find(&name.word).first()?;
            let found = Extent::of_symbol(&name.word, self.symbols);
            let region = found.and_then(|found| Extent::only(&name.word, found, self.symbols));
            Some(region.map(|region| {
                Untyped {
                    address: region.base,
                    size: region.size,
                    is_code: named.is_code,
                    other_case: (named.name != name.word
                        && named.name.eq_ignore_ascii_case(&name.word))
                    .then(|| named.name.into()),
                }
            }))
        });
        let symbol = match found.clone()? {
            Ok(symbol) => symbol,
            Err(message) => return Some(wrong(message)),
        };
        if let Some(described) = symbol.other_case.and_then(|spelled| self.global(&spelled)) {
            return Some(described);
        }
        self.untyped
            .borrow_mut()
            .extend((!symbol.is_code).then(|| name.word.clone()));
        let of_type = match symbol.size {
            _ if symbol.is_code => Type::FUNCTION,
            1 => Type::built_in("unsigned char", 1, Number::Unsigned),
            2 => Type::built_in("unsigned short", 2, Number::Unsigned),
            _ => Type::UNSIGNED,
        };
        Some(Ok(Value::at(of_type, symbol.address)))
    }

    fn register(&self, name: &Name) -> Option<Result<Value<'a>, ValueError>> {
        let absent = || Storage::Absent(Absence::NoMoment);
        if name.register.is_none() && RegisterName::is_pc(&name.word) {
            let pc = self
                .machine
                .as_ref()
                .map(|machine| held(&machine.frame.pc.0.to_le_bytes(), None));
            return Some(Ok(Value::new(
                Type::FUNCTION.pointer(),
                pc.unwrap_or_else(absent),
            )));
        }
        let name = name.register?;
        if let RegisterName::Wide(register) = name {
            return Some(Ok(self.lanes(register, LaneType::U32)));
        }
        let storage = self.machine.as_ref().map_or_else(absent, |machine| {
            let register = name.in_window(machine.registers().window());
            held(
                &machine.registers().get(register).to_le_bytes(),
                Some(register),
            )
        });
        Some(Ok(Value::new(Type::UNSIGNED, storage)))
    }

    /// A wide register as an array of lanes. A lane whose size no C type has is extended to the next that does.
    pub(super) fn lanes(&self, register: WideRegister, of_type: LaneType) -> Value<'a> {
        let element = match of_type {
            LaneType::U32 => Type::UNSIGNED,
            LaneType::I8 => Type::built_in("int8_t", 1, Number::Signed),
            LaneType::I16 => Type::built_in("short", 2, Number::Signed),
            LaneType::U16 => Type::built_in("unsigned short", 2, Number::Unsigned),
            LaneType::I24 | LaneType::I32 => Type::built_in("int", 4, Number::Signed),
            LaneType::I48 | LaneType::I64 => Type::built_in("long long", 8, Number::Signed),
            LaneType::I96 => Type::built_in("int96_t", 12, Number::Signed),
            LaneType::F16 => Type::built_in("_Float16", 2, Number::Float),
            LaneType::F32 => Type::built_in("float", 4, Number::Float),
            _ => Type::built_in("uint8_t", 1, Number::Unsigned),
        };
        let bytes = |lane: Lane| {
            let held = self
                .machine
                .as_ref()
                .map(|machine| lane.read(machine.registers().wide.bytes(register)));
            of_type
                .integer(held.unwrap_or(0))
                .to_le_bytes()
                .into_iter()
                .take(element.size() as usize)
                .map(move |byte| held.map(|_| byte))
        };
        let first = Register::Lane(register.lane_at(of_type, 0));
        let storage = Storage::Held {
            bytes: register.lanes(of_type).flat_map(bytes).collect(),
            register: Some((first, 0)),
        };
        Value::new(element.array(register.lane_count(of_type) as u32), storage)
    }

    fn tile(&self, name: &str) -> Option<Value<'a>> {
        use crate::expr::Element::*;
        let tile = self.symbols.tile(name)?;
        let (name, number) = match tile.element {
            Int8 => ("int8_t", Number::Signed),
            Int16 => ("short", Number::Signed),
            Int32 => ("int", Number::Signed),
            Int64 => ("long long", Number::Signed),
            Uint8 => ("uint8_t", Number::Unsigned),
            Uint16 => ("unsigned short", Number::Unsigned),
            Uint32 => ("unsigned int", Number::Unsigned),
            Uint64 => ("unsigned long long", Number::Unsigned),
            Float16 => ("_Float16", Number::Float),
            Bfloat16 => (Type::BFLOAT_NAME, Number::Float),
            Float32 => ("float", Number::Float),
        };
        let of_type = tile.shape.iter().copied().rfold(
            Type::built_in(name, tile.element.size(), number),
            Type::array,
        );
        Some(Value {
            pitch: (!tile.is_dense()).then_some(tile.pitch),
            ..Value::at(of_type, tile.start)
        })
    }

    pub(super) fn name(&self, name: &Name) -> Result<Value<'a>, ValueError> {
        let word = name.word.as_str();
        let found = match word.starts_with('$') {
            true => self.register(name),
            false => self
                .tile(word)
                .map(Ok)
                .or_else(|| self.local(word))
                .or_else(|| self.member_of_this(word))
                .or_else(|| self.global(word))
                // Where only an address is wanted, a register could give none.
                .or_else(|| self.machine.as_ref().and_then(|_| self.register(name)))
                .or_else(|| self.symbol(name))
                .or_else(|| self.register(name)),
        };
        found.unwrap_or_else(|| Err(ValueError::Unknown(word.to_owned())))
    }

    pub(super) fn type_named(&self, name: &TypeName) -> Result<Type<'a>, ValueError> {
        if let Some(built_in) = name.built_in() {
            return Ok(name.derived_from(built_in));
        }
        let (keyword, tag) = name.tag().unwrap_or_default();
        let frame = self.activation();
        let nearest = |is_wanted: &dyn Fn(NameMeaning) -> bool| match frame
            .and_then(|own| own.local(tag, is_wanted))
        {
            Some(local) => vec![local],
            None => self.symbols.program().outer(tag, frame, is_wanted),
        };
        let mut found = nearest(&|meaning| name.is_spelled_like(meaning));
        if found.is_empty() && keyword.is_none() {
            found = nearest(&|meaning| !is_value(meaning));
        }
        match found[..] {
            [
                Found {
                    meaning: NameMeaning::Type(only),
                    ..
                },
            ] => Ok(name.derived_from(only)),
            [] => wrong(format!(
                "the DWARF has no type `{}`",
                format!("{} {tag}", keyword.unwrap_or_default()).trim()
            )),
            _ => wrong(format!(
                "`{tag}` names {} different types; choose a frame in the file that defines it",
                found.len()
            )),
        }
    }

    /// Adds advice to an error about a name that is not known.
    pub(super) fn explained(&self, error: ValueError) -> ValueError {
        let ValueError::Unknown(name) = &error else {
            return error;
        };
        let program = self.symbols.program();
        let hint = match program.dwarf_gaps().next() {
            _ if program.meanings(name).any(is_value) => {
                " in this frame; choose another frame or event".into()
            }
            Some(gap) => format!("; {gap}"),
            None => {
                let symbols = self.symbols.all().map(|named| named.name);
                text::suggestion(name, self.local_names().into_iter().chain(symbols))
            }
        };
        ValueError::Wrong(format!("{error}{hint}"))
    }
}
