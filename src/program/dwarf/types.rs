//! C's types: those that DWARF describes, the built-in ones, and pointers to either.

use super::Entities;
use super::entities::EntryId;
use std::fmt;

/// Damaged DWARF can make a type part of itself.
const DEEPEST: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Signed,
    Unsigned,
    SignedChar,
    UnsignedChar,
    Bool,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    pub low: u32,
    pub count: u32,
}

#[derive(Debug)]
pub struct Member {
    /// Empty for a base class or an anonymous union.
    pub name: String,
    pub offset: u32,
    pub bits: Option<Bits>,
    pub(super) of_type: Option<EntryId>,
}

#[derive(Debug)]
pub(super) enum Entry {
    Base {
        name: String,
        size: u32,
        number: Number,
    },
    Pointer {
        to: Option<EntryId>,
        is_reference: bool,
    },
    Array {
        of: Option<EntryId>,
        counts: Vec<u32>,
    },
    /// Without a size it is only declared.
    Record {
        name: String,
        size: Option<u32>,
        members: Vec<Member>,
    },
    Enum {
        name: String,
        size: u32,
        values: Vec<(String, i64)>,
    },
    Typedef {
        name: String,
        of: Option<EntryId>,
    },
    Qualified {
        word: &'static str,
        of: Option<EntryId>,
    },
    Function {
        returns: Option<EntryId>,
        parameters: Vec<Option<EntryId>>,
    },
}

#[derive(Clone, Copy)]
enum Root<'a> {
    Void,
    Function,
    BuiltIn {
        name: &'static str,
        size: u32,
        number: Number,
    },
    /// `indexed` of an array's dimensions are used up.
    Described {
        entities: &'a Entities,
        entry: &'a Entry,
        indexed: usize,
    },
}

#[derive(Clone, Copy)]
pub struct Type<'a> {
    root: Root<'a>,
    stars: u8,
}

/// What a type is, behind its typedefs and qualifiers.
#[derive(Clone, Copy)]
pub enum Form<'a> {
    Void,
    Number {
        size: u32,
        number: Number,
    },
    Enum {
        size: u32,
        values: &'a [(String, i64)],
    },
    Pointer(Type<'a>),
    Reference(Type<'a>),
    Array {
        of: Type<'a>,
        count: u32,
    },
    Record {
        size: u32,
        members: &'a [Member],
        entities: &'a Entities,
    },
    Function,
}

impl Member {
    pub fn of_type<'a>(&self, entities: &'a Entities) -> Type<'a> {
        Type::described(entities, self.of_type)
    }
}

impl<'a> Type<'a> {
    pub const VOID: Self = Self {
        root: Root::Void,
        stars: 0,
    };
    pub const FUNCTION: Self = Self {
        root: Root::Function,
        stars: 0,
    };
    pub const INT: Self = Self::built_in("int", 4, Number::Signed);
    pub const UNSIGNED: Self = Self::built_in("unsigned int", 4, Number::Unsigned);
    pub const LONG_LONG: Self = Self::built_in("long long", 8, Number::Signed);
    pub const UNSIGNED_LONG_LONG: Self = Self::built_in("unsigned long long", 8, Number::Unsigned);
    pub const FLOAT: Self = Self::built_in("float", 4, Number::Float);
    pub const DOUBLE: Self = Self::built_in("double", 8, Number::Float);
    /// Unsigned, as on Xtensa.
    pub const CHAR: Self = Self::built_in("char", 1, Number::UnsignedChar);

    pub const fn built_in(name: &'static str, size: u32, number: Number) -> Self {
        Self {
            root: Root::BuiltIn { name, size, number },
            stars: 0,
        }
    }

    pub(super) fn described(entities: &'a Entities, id: Option<EntryId>) -> Self {
        let entry = id.and_then(|id| entities.types.get(&id));
        Self {
            root: entry.map_or(Root::Void, |entry| Root::Described {
                entities,
                entry,
                indexed: 0,
            }),
            stars: 0,
        }
    }

    pub fn pointer(self) -> Self {
        Self {
            stars: self.stars.saturating_add(1),
            ..self
        }
    }

    pub fn form(mut self) -> Form<'a> {
        if self.stars > 0 {
            return Form::Pointer(Self {
                stars: self.stars - 1,
                ..self
            });
        }
        for _ in 0..DEEPEST {
            let (entities, entry, indexed) = match self.root {
                Root::Void => break,
                Root::Function => return Form::Function,
                Root::BuiltIn { size, number, .. } => return Form::Number { size, number },
                Root::Described {
                    entities,
                    entry,
                    indexed,
                } => (entities, entry, indexed),
            };
            let other = |id| Self::described(entities, id);
            match entry {
                Entry::Typedef { of, .. } | Entry::Qualified { of, .. } => self = other(*of),
                Entry::Record {
                    name, size: None, ..
                } => self = other(entities.type_names.get(name).copied()),
                Entry::Record {
                    size: Some(size),
                    members,
                    ..
                } => {
                    return Form::Record {
                        size: *size,
                        members,
                        entities,
                    };
                }
                &Entry::Base { size, number, .. } => return Form::Number { size, number },
                Entry::Enum { size, values, .. } => {
                    return Form::Enum {
                        size: *size,
                        values,
                    };
                }
                Entry::Pointer {
                    to,
                    is_reference: false,
                } => return Form::Pointer(other(*to)),
                Entry::Pointer { to, .. } => return Form::Reference(other(*to)),
                Entry::Function { .. } => return Form::Function,
                Entry::Array { of, counts } => {
                    let row = Self {
                        root: Root::Described {
                            entities,
                            entry,
                            indexed: indexed + 1,
                        },
                        stars: 0,
                    };
                    return Form::Array {
                        of: if indexed + 1 < counts.len() {
                            row
                        } else {
                            other(*of)
                        },
                        count: counts.get(indexed).copied().unwrap_or(0),
                    };
                }
            }
        }
        Form::Void
    }

    pub fn size(mut self) -> u32 {
        let mut elements = 1_u32;
        for _ in 0..DEEPEST {
            match self.form() {
                Form::Array { of, count } => {
                    (self, elements) = (of, elements.saturating_mul(count))
                }
                Form::Void | Form::Function => return elements,
                Form::Pointer(_) | Form::Reference(_) => return elements.saturating_mul(4),
                Form::Number { size, .. } | Form::Enum { size, .. } | Form::Record { size, .. } => {
                    return elements.saturating_mul(size);
                }
            }
        }
        0
    }

    pub fn is_scalar(self) -> bool {
        matches!(
            self.form(),
            Form::Number { .. } | Form::Enum { .. } | Form::Pointer(_) | Form::Reference(_)
        )
    }

    pub fn is_float(self) -> bool {
        matches!(
            self.form(),
            Form::Number {
                number: Number::Float,
                ..
            }
        )
    }

    pub fn is_char(self) -> bool {
        matches!(
            self.form(),
            Form::Number {
                size: 1,
                number: Number::SignedChar | Number::UnsignedChar
            }
        )
    }

    /// `[1].handler`; `None` past its end.
    pub fn path_to(mut self, mut offset: u32, size: Option<u32>) -> Option<String> {
        let mut path = String::new();
        if offset >= self.size() {
            return None;
        }
        for _ in 0..DEEPEST {
            if offset == 0 && size.is_none_or(|size| self.size() <= size) {
                break;
            }
            match self.form() {
                Form::Array { of, .. } => {
                    let each = of.size().max(1);
                    path += &format!("[{}]", offset / each);
                    offset %= each;
                    self = of;
                }
                Form::Record {
                    members, entities, ..
                } if let Some(member) = members.iter().find(|member| {
                    offset.wrapping_sub(member.offset) < member.of_type(entities).size()
                }) =>
                {
                    path.extend((!member.name.is_empty()).then(|| format!(".{}", member.name)));
                    offset -= member.offset;
                    self = member.of_type(entities);
                }
                _ => break,
            }
        }
        path.extend((offset > 0).then(|| format!("+{offset:#x}")));
        Some(path)
    }

    /// C writes a type around the name that it declares. `budget` bounds the work.
    fn around(self, inner: String, budget: &mut usize) -> String {
        let inner = "*".repeat(self.stars.into()) + &inner;
        let named = |name: &str| format!("{name} {inner}").trim_end().to_owned();
        let bracketed = || {
            if inner.starts_with(['*', '&']) {
                format!("({inner})")
            } else {
                inner.clone()
            }
        };
        *budget = budget.saturating_sub(1);
        let (entities, entry, indexed) = match self.root {
            _ if *budget == 0 => return named("..."),
            Root::Void => return named("void"),
            Root::Function => return format!("void {}()", bracketed()),
            Root::BuiltIn { name, .. } => return named(name),
            Root::Described {
                entities,
                entry,
                indexed,
            } => (entities, entry, indexed),
        };
        let other = |id: &Option<EntryId>| Self::described(entities, *id);
        match entry {
            Entry::Base { name, .. }
            | Entry::Record { name, .. }
            | Entry::Enum { name, .. }
            | Entry::Typedef { name, .. } => named(name),
            Entry::Pointer { to, is_reference } => other(to).around(
                format!("{}{inner}", if *is_reference { '&' } else { '*' }),
                budget,
            ),
            Entry::Qualified { word, of } => match other(of).root {
                Root::Described {
                    entry: Entry::Pointer { .. },
                    ..
                } => other(of).around(named(word), budget),
                _ => {
                    let plain = other(of).around(inner, budget);
                    if plain.starts_with(word) {
                        plain
                    } else {
                        format!("{word} {plain}")
                    }
                }
            },
            Entry::Array { of, counts } => other(of).around(
                bracketed()
                    + &String::from_iter(
                        counts
                            .iter()
                            .skip(indexed)
                            .map(|count| format!("[{count}]")),
                    ),
                budget,
            ),
            Entry::Function {
                returns,
                parameters,
            } => {
                let parameters: Vec<_> = parameters
                    .iter()
                    .map(|id| other(id).around(String::new(), budget))
                    .collect();
                other(returns).around(
                    format!(
                        "{}({})",
                        bracketed(),
                        if parameters.is_empty() {
                            "void".into()
                        } else {
                            parameters.join(", ")
                        }
                    ),
                    budget,
                )
            }
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.around(String::new(), &mut (4 * DEEPEST)))
    }
}
