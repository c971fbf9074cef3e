//! What an expression's names, members and pointers lead to.

use super::context::{Context, Storage, Value};
use super::locate::held;
use super::syntax::{Expression, Node};
use super::{ValueError, wrong};
use crate::address::Addr;
use crate::program::dwarf::{Form, Type, Variable};
use crate::query::place::register;
use crate::symbols::Symbols;
use crate::text;

impl Expression {
    /// A name in it that nothing in the program has.
    pub fn unknown_name(&self, symbols: &Symbols) -> Option<&str> {
        let is_known = |name: &str| {
            name.trim_start_matches('$') == "pc"
                || register(name.trim_start_matches('$'), Default::default()).is_some()
                || !symbols.find(name).is_empty()
                || symbols.program().all_entities().any(|(_, entities)| {
                    entities.has_variable(name)
                        || entities.enumerator(name).is_some()
                        || entities.has_variable("this")
                })
        };
        self.names
            .iter()
            .map(String::as_str)
            .find(|name| !is_known(name))
    }
}

impl<'a> Context<'a> {
    pub fn evaluate(&self, expression: &Expression) -> Result<Value<'a>, ValueError> {
        self.node(&expression.root)
    }

    pub fn value_of(&self, typed: &str) -> Result<Value<'a>, ValueError> {
        self.evaluate(&Expression::parse(typed, self.symbols.program()).map_err(ValueError::Wrong)?)
    }

    /// The outermost first.
    fn in_scope(&self) -> impl DoubleEndedIterator<Item = (&'a str, &'a Variable)> {
        self.activation.iter().flat_map(|own| {
            let entities = own.entities;
            own.blocks
                .iter()
                .flat_map(move |&block| &entities[block].variables)
                .map(move |variable| (entities.name_of(variable), variable))
        })
    }

    /// The frame's arguments, and then its locals, but for those that an inner one hides.
    pub fn local_names(&self) -> Vec<&'a str> {
        let mut all: Vec<_> = self
            .in_scope()
            .filter(|(name, _)| {
                !name.is_empty() && !name.starts_with("__func") && !name.starts_with("__PRETTY")
            })
            .collect();
        all.sort_by_key(|(_, variable)| !variable.is_argument);
        let mut seen = std::collections::HashSet::new();
        all.into_iter()
            .map(|(name, _)| name)
            .filter(|name| seen.insert(*name))
            .collect()
    }

    fn local(&self, name: &str) -> Option<Result<Value<'a>, ValueError>> {
        let own = self.activation.as_ref()?;
        let (_, variable) = self.in_scope().rfind(|(known, _)| *known == name)?;
        Some(self.variable(own.file, own.entities, variable))
    }

    fn member_of_this(&self, name: &str) -> Option<Result<Value<'a>, ValueError>> {
        let object = self.pointee(&self.local("this")?.ok()?).ok()?;
        Some(self.behind_reference(self.find_member(&object, name, 0)?))
    }

    fn global(&self, name: &str) -> Option<Result<Value<'a>, ValueError>> {
        let program = self.symbols.program();
        let mut found: Vec<_> = program
            .all_entities()
            .flat_map(|(file, entities)| {
                entities
                    .globals_named(name)
                    .map(move |variable| (file, entities, variable))
            })
            .collect();
        found.dedup_by_key(|(file, _, variable)| (*file, variable.locator.fixed_address()));
        let own: Vec<_> = self
            .activation
            .iter()
            .flat_map(|own| {
                found.iter().filter(move |(file, _, variable)| {
                    *file == own.file && own.entities.are_in_one_unit(own.function, variable)
                })
            })
            .copied()
            .collect();
        match (&own[..], &found[..]) {
            (&[(file, entities, variable)], _) | (_, &[(file, entities, variable)]) => {
                Some(self.variable(file, entities, variable))
            }
            (_, []) => program
                .all_entities()
                .find_map(|(_, entities)| entities.enumerator(name))
                .map(|(of_type, value)| Ok(Value::of(of_type, value as u64))),
            _ => {
                let cast = |&(file, entities, variable): &(
                    _,
                    &crate::program::dwarf::Entities,
                    &Variable,
                )| {
                    Some(format!(
                        "*({}){}",
                        entities.type_of(variable).pointer(),
                        program
                            .spot_of_debug_address(file, variable.locator.fixed_address()?)?
                            .address
                    ))
                };
                Some(wrong(format!(
                    "`{name}` names {} variables; choose a frame in its file, or one of: {}",
                    found.len(),
                    Vec::from_iter(found.iter().filter_map(cast).take(8)).join(", ")
                )))
            }
        }
    }

    /// Without DWARF a symbol's type is not known, so it reads as a word.
    fn symbol(&self, name: &str) -> Option<Result<Value<'a>, ValueError>> {
        let is_code = self.symbols.find(name).first()?.is_code;
        Some(
            crate::query::parse_range(name, self.symbols)
                .map_err(ValueError::Wrong)
                .map(|region| {
                    Value::at(
                        match region.size {
                            _ if is_code => Type::FUNCTION,
                            size @ (1 | 2) => Type::built_in(
                                ["unsigned char", "unsigned short"][size as usize - 1],
                                size,
                                crate::program::dwarf::Number::Unsigned,
                            ),
                            _ => Type::UNSIGNED,
                        },
                        region.base,
                    )
                }),
        )
    }

    fn register(&self, name: &str) -> Option<Result<Value<'a>, ValueError>> {
        let machine = self.machine.as_ref()?;
        if name.eq_ignore_ascii_case("pc") {
            return Some(Ok(Value::of(
                Type::FUNCTION.pointer(),
                machine.frame.pc.0.into(),
            )));
        }
        let found = register(name, machine.registers.window())?;
        Some(Ok(Value::new(
            Type::UNSIGNED,
            held(&machine.registers.get(found).to_le_bytes(), Some(found)),
        )))
    }

    fn name(&self, name: &str) -> Result<Value<'a>, ValueError> {
        let found = name.strip_prefix('$').map_or_else(
            || {
                self.local(name)
                    .or_else(|| self.member_of_this(name))
                    .or_else(|| self.global(name))
                    .or_else(|| self.register(name))
                    .or_else(|| self.symbol(name))
            },
            |name| self.register(name),
        );
        found.unwrap_or_else(|| {
            let program = self.symbols.program();
            let hint = if program
                .all_entities()
                .any(|(_, entities)| entities.has_variable(name))
            {
                " in this frame; choose another frame or event".into()
            } else {
                text::suggestion(
                    name,
                    self.local_names()
                        .into_iter()
                        .chain(self.symbols.all().map(|named| named.name)),
                )
            };
            wrong(format!(
                "`{name}` is not a variable, a register or a symbol{hint}"
            ))
        })
    }

    pub(super) fn behind_reference(&self, value: Value<'a>) -> Result<Value<'a>, ValueError> {
        if matches!(value.of_type.form(), Form::Reference(_)) {
            self.pointee(&value)
        } else {
            Ok(value)
        }
    }

    /// What it points to is absent if the pointer is.
    pub(super) fn pointee(&self, value: &Value<'a>) -> Result<Value<'a>, ValueError> {
        let of_type = match value.of_type.form() {
            Form::Array { of, .. } => return Ok(value.part(of, 0, None)),
            Form::Pointer(to) | Form::Reference(to) => to,
            Form::Number { .. } => Type::UNSIGNED,
            _ => return wrong(format!("{} is not a pointer", value.of_type)),
        };
        match self.raw(value) {
            Err(ValueError::Unavailable(absence)) => {
                Ok(Value::new(of_type, Storage::Absent(absence)))
            }
            address => Ok(Value::at(of_type, Addr(address? as u32))),
        }
    }

    /// Also in its base classes and anonymous unions.
    fn find_member(&self, record: &Value<'a>, name: &str, depth: u8) -> Option<Value<'a>> {
        let Form::Record {
            members, entities, ..
        } = record.of_type.form()
        else {
            return None;
        };
        let parts = |name| {
            members
                .iter()
                .filter(move |member| member.name == name)
                .map(|member| record.part(member.of_type(entities), member.offset, member.bits))
        };
        parts(name).next().or_else(|| {
            parts("")
                .take(if depth < 5 { 8 } else { 0 })
                .find_map(|inner| self.find_member(&inner, name, depth + 1))
        })
    }

    fn member(&self, mut record: Value<'a>, name: &str) -> Result<Value<'a>, ValueError> {
        if matches!(record.of_type.form(), Form::Pointer(_) | Form::Array { .. }) {
            record = self.pointee(&record)?;
        }
        let Some(member) = self.find_member(&record, name, 0) else {
            let hint = if let Form::Record { members, .. } = record.of_type.form() {
                text::suggestion(name, members.iter().map(|member| &member.name))
            } else {
                String::new()
            };
            return wrong(format!("{} has no member `{name}`{hint}", record.of_type));
        };
        self.behind_reference(member)
    }

    fn node(&self, node: &Node) -> Result<Value<'a>, ValueError> {
        Ok(match node {
            &Node::Integer {
                value,
                is_unsigned,
                is_long,
            } => Value::of(super::arithmetic::integer_type(is_unsigned, is_long), value),
            Node::Float(value) => Value::of(Type::DOUBLE, value.to_bits()),
            &Node::Character(letter) => Value::of(Type::CHAR, letter.into()),
            Node::Name(name) => self.name(name)?,
            Node::Member(record, name) => self.member(self.node(record)?, name)?,
            Node::SizeOf(operand) => Value::of(
                Type::UNSIGNED,
                match &**operand {
                    Node::Cast(name, _) => {
                        name.resolve(self.symbols.program()).map_or(0, Type::size)
                    }
                    other => self.node(other)?.of_type.size(),
                }
                .into(),
            ),
            Node::Unary('*', operand) => self.pointee(&self.node(operand)?)?,
            Node::Unary('&', operand) => match self.node(operand)? {
                Value {
                    of_type,
                    storage: Storage::Memory(address),
                    bits: None,
                } => Value::of(of_type.pointer(), address.0.into()),
                _ => {
                    return wrong(
                        "& needs something in memory, and this is in a register, a bit field or \
                         nowhere",
                    );
                }
            },
            Node::Unary(operator, operand) => self.unary(*operator, &self.node(operand)?)?,
            Node::Cast(name, operand) => self.convert(
                &self.node(operand)?,
                name.resolve(self.symbols.program()).unwrap_or(Type::VOID),
            )?,
            Node::Choice(parts) => self.node(
                &parts[if self.is_true(&self.node(&parts[0])?)? {
                    1
                } else {
                    2
                }],
            )?,
            Node::Binary(operator @ ("&&" | "||"), operands) => {
                let left = self.is_true(&self.node(&operands[0])?)?;
                Value::of(
                    Type::INT,
                    if left == (*operator == "||") {
                        left
                    } else {
                        self.is_true(&self.node(&operands[1])?)?
                    }
                    .into(),
                )
            }
            Node::Binary("[", operands) => {
                let base = self.node(&operands[0])?;
                let index = self.integer(&self.node(&operands[1])?)?;
                if !matches!(base.of_type.form(), Form::Pointer(_) | Form::Array { .. }) {
                    return wrong(format!(
                        "{} is not an array or a pointer; cast it, as in (char *)&name",
                        base.of_type
                    ));
                }
                let first = self.pointee(&base)?;
                first.part(
                    first.of_type,
                    (index as u32).wrapping_mul(first.of_type.size()),
                    None,
                )
            }
            Node::Binary(operator, operands) => self.binary(
                operator,
                &self.node(&operands[0])?,
                &self.node(&operands[1])?,
            )?,
        })
    }
}
