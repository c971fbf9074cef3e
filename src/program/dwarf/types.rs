//! C's types: those that DWARF describes, the built-in ones, and pointers to either.

use super::Entities;
use super::entities::{BlockId, Count, DieId, Number, TypeEntry, TypeMember, Variable};
use std::fmt;

/// Damaged DWARF can make a type part of itself.
const DEEPEST: usize = 32;
/// The most pointers and arrays that an expression may build around a type.
const MOST_LAYERS: usize = 8;

#[derive(Clone, Copy)]
enum Root<'a> {
    Void,
    Unknown,
    Function,
    BuiltIn {
        name: &'static str,
        size: u32,
        number: Number,
    },
    Described {
        entities: &'a Entities,
        entry: &'a TypeEntry,
    },
}

#[derive(Clone, Copy)]
enum Layer {
    Pointer,
    Array(u32),
}

/// A C type: a built-in one or one that DWARF describes, perhaps inside pointers and arrays.
#[derive(Clone, Copy)]
pub struct Type<'a> {
    root: Root<'a>,
    /// The pointers and arrays around the root, from the innermost. Only the first `depth` count.
    layers: [Layer; MOST_LAYERS],
    depth: usize,
}

/// What a type is, behind its typedefs and qualifiers.
#[derive(Clone, Copy)]
pub(crate) enum TypeForm<'a> {
    Void,
    /// It is only declared, or its description was not read.
    Unknown,
    Number {
        size: u32,
        number: Number,
    },
    Enum {
        size: u32,
        is_signed: bool,
        /// C++ promotes an enum to `int` if all its values fit one, and C does not.
        is_cpp: bool,
        values: &'a [(String, i128)],
    },
    Pointer(Type<'a>),
    Reference(Type<'a>),
    Array {
        of: Type<'a>,
        count: u32,
    },
    Record {
        name: &'a str,
        is_union: bool,
        has_methods: bool,
        size: u32,
        members: &'a [TypeMember],
        entities: &'a Entities,
    },
    Function,
}

impl<'a> Type<'a> {
    pub(crate) const VOID: Self = Self::of(Root::Void);
    pub(crate) const FUNCTION: Self = Self::of(Root::Function);
    pub(crate) const INT: Self = Self::built_in("int", 4, Number::Signed);
    pub(crate) const UNSIGNED: Self = Self::built_in("unsigned int", 4, Number::Unsigned);
    pub(crate) const LONG_LONG: Self = Self::built_in("long long", 8, Number::Signed);
    pub(crate) const UNSIGNED_LONG_LONG: Self =
        Self::built_in("unsigned long long", 8, Number::Unsigned);
    pub(crate) const FLOAT: Self = Self::built_in("float", 4, Number::Float);
    pub(crate) const DOUBLE: Self = Self::built_in("double", 8, Number::Float);
    pub(crate) const BOOL: Self = Self::built_in("bool", 1, Number::Bool);
    /// Plain `char`, which is unsigned on Xtensa.
    pub(crate) const CHAR: Self = Self::built_in("char", 1, Number::UnsignedChar);

    /// The name of the 16-bit float that is the upper half of a `float`.
    pub(crate) const BFLOAT_NAME: &'static str = "__bf16";

    pub(crate) fn is_bfloat(self) -> bool {
        matches!(
            self.root,
            Root::BuiltIn {
                name: Self::BFLOAT_NAME,
                ..
            }
        )
    }

    const fn of(root: Root<'a>) -> Self {
        Self {
            root,
            layers: [Layer::Pointer; MOST_LAYERS],
            depth: 0,
        }
    }

    /// A number type of `size` bytes that needs no DWARF.
    pub const fn built_in(name: &'static str, size: u32, number: Number) -> Self {
        Self::of(Root::BuiltIn { name, size, number })
    }

    pub(crate) fn described(entities: &'a Entities, id: Option<DieId>) -> Self {
        Self::of(match id.map(|id| entities.types.get(&id)) {
            None => Root::Void,
            Some(None) => Root::Unknown,
            Some(Some(entry)) => Root::Described { entities, entry },
        })
    }

    fn inside(mut self, layer: Layer) -> Self {
        let Some(free) = self.layers.get_mut(self.depth) else {
            return Self::of(Root::Unknown);
        };
        *free = layer;
        Self {
            depth: self.depth + 1,
            ..self
        }
    }

    pub(crate) fn pointer(self) -> Self {
        self.inside(Layer::Pointer)
    }

    /// The type of an array of `count` elements of this type.
    pub fn array(self, count: u32) -> Self {
        self.inside(Layer::Array(count))
    }

    fn entry(self) -> Option<(&'a Entities, &'a TypeEntry)> {
        match self.root {
            Root::Described { entities, entry } if self.depth == 0 => Some((entities, entry)),
            _ => None,
        }
    }

    /// The type itself, and then what each typedef, qualifier or declaration stands for.
    fn aliases(self) -> impl Iterator<Item = Self> {
        let next = |alias: &Self| {
            let (entities, entry) = alias.entry()?;
            let id = match entry {
                TypeEntry::Typedef { of, .. } | TypeEntry::Qualified { of, .. } => *of,
                TypeEntry::Record {
                    name, size: None, ..
                } => Some((*entities.records.get(name)?)?),
                _ => return None,
            };
            Some(Self::described(entities, id))
        };
        std::iter::successors(Some(self), next).take(DEEPEST)
    }

    #[inline]
    fn plain(self) -> Self {
        // A condition asks this of built-in types dozens of times at each event.
        self.entry()
            .and_then(|_| self.aliases().last())
            .unwrap_or(self)
    }

    /// Whether it is, or stands for, a typedef of one of these names.
    pub(crate) fn is_called(self, names: &[&str]) -> bool {
        self.aliases().any(|alias| matches!(alias.entry(), Some((_, TypeEntry::Typedef { name, .. })) if names.contains(&name.as_str())))
    }

    /// Whether it is `char`, and neither `signed char` nor `unsigned char`.
    pub(crate) fn is_plain_char(self) -> bool {
        self.is_char() && self.plain().to_string().starts_with("char")
    }

    #[inline]
    pub(crate) fn is_big_endian(self) -> bool {
        matches!(
            self.plain().entry(),
            Some((
                _,
                TypeEntry::Base {
                    is_big_endian: true,
                    ..
                }
            ))
        )
    }

    #[inline]
    pub(crate) fn is_signed(self) -> bool {
        matches!(
            self.form(),
            TypeForm::Number {
                number: Number::Signed | Number::SignedChar,
                ..
            } | TypeForm::Enum {
                is_signed: true,
                ..
            }
        )
    }

    /// Whether the two types are so alike that two units could have got them from one header.
    pub(crate) fn is_like(self, other: Self) -> bool {
        let layout = |member: &'a TypeMember| (&member.name, member.offset, member.bits);
        let has_like_parts = match (self.form(), other.form()) {
            (
                TypeForm::Record {
                    members: ours,
                    entities: here,
                    ..
                },
                TypeForm::Record {
                    members: theirs,
                    entities: there,
                    ..
                },
            ) => {
                let kind = |member: &TypeMember, entities| {
                    let of_type = member.of_type(entities);
                    (
                        of_type.is_signed(),
                        of_type.is_float(),
                        std::mem::discriminant(&of_type.form()),
                    )
                };
                ours.iter().map(layout).eq(theirs.iter().map(layout))
                    && ours
                        .iter()
                        .zip(theirs)
                        .all(|(one, other)| kind(one, here) == kind(other, there))
            }
            (TypeForm::Enum { values: ours, .. }, TypeForm::Enum { values: theirs, .. }) => {
                ours == theirs
            }
            _ => self.plain().to_string() == other.plain().to_string(),
        };
        has_like_parts && self.size() == other.size()
    }

    /// This type with the lengths that its variable-length arrays have now, or `None` if it has no
    /// such array and so stays as it is.
    pub(crate) fn with_lengths<E>(
        self,
        length_of: &impl Fn(&Count) -> Result<u32, E>,
    ) -> Result<Option<Self>, E> {
        let mut layers = Vec::new();
        let mut is_variable = false;
        let mut inner = self;
        while let Some((entities, entry)) =
            inner.plain().entry().filter(|_| layers.len() < MOST_LAYERS)
        {
            match entry {
                TypeEntry::Pointer {
                    to,
                    is_reference: false,
                } => {
                    layers.push(Layer::Pointer);
                    inner = Self::described(entities, *to);
                }
                TypeEntry::Array { of, counts } if !counts.is_empty() => {
                    for count in counts {
                        is_variable |= !matches!(count, Count::Known(_));
                        layers.push(Layer::Array(length_of(count)?));
                    }
                    inner = Self::described(entities, *of);
                }
                _ => break,
            }
        }
        Ok(is_variable.then(|| layers.into_iter().rfold(inner, Self::inside)))
    }

    #[inline]
    pub(crate) fn form(self) -> TypeForm<'a> {
        match self.root {
            Root::BuiltIn { size, number, .. } if self.depth == 0 => {
                TypeForm::Number { size, number }
            }
            _ => self.form_behind_aliases(),
        }
    }

    fn form_behind_aliases(self) -> TypeForm<'a> {
        let plain = self.plain();
        let inner = Self {
            depth: plain.depth.saturating_sub(1),
            ..plain
        };
        let (entities, entry) = match (plain.layers[..plain.depth].last(), plain.root) {
            (Some(Layer::Pointer), _) => return TypeForm::Pointer(inner),
            (Some(&Layer::Array(count)), _) => return TypeForm::Array { of: inner, count },
            (_, Root::Void) => return TypeForm::Void,
            (_, Root::Unknown) => return TypeForm::Unknown,
            (_, Root::Function) => return TypeForm::Function,
            (_, Root::BuiltIn { size, number, .. }) => return TypeForm::Number { size, number },
            (_, Root::Described { entities, entry }) => (entities, entry),
        };
        let other = |id| Self::described(entities, id);
        match *entry {
            TypeEntry::Typedef { .. }
            | TypeEntry::Qualified { .. }
            | TypeEntry::Record { size: None, .. } => TypeForm::Unknown,
            TypeEntry::Record {
                ref name,
                size: Some(size),
                ref members,
                is_union,
                has_methods,
            } => {
                let name = name.split_once(' ').map_or(name.as_str(), |(_, name)| name);
                TypeForm::Record {
                    name,
                    is_union,
                    has_methods,
                    size,
                    members,
                    entities,
                }
            }
            TypeEntry::Base { size, number, .. } => TypeForm::Number { size, number },
            TypeEntry::Enum {
                size,
                of,
                is_cpp,
                ref values,
                ..
            } => {
                let is_signed = match other(of).plain().entry() {
                    Some((_, TypeEntry::Base { number, .. })) => {
                        matches!(number, Number::Signed | Number::SignedChar)
                    }
                    _ => values.iter().any(|(_, value)| *value < 0),
                };
                TypeForm::Enum {
                    size,
                    is_signed,
                    is_cpp,
                    values,
                }
            }
            TypeEntry::Pointer {
                to,
                is_reference: false,
            } => TypeForm::Pointer(other(to)),
            TypeEntry::Pointer { to, .. } => TypeForm::Reference(other(to)),
            TypeEntry::Function { .. } => TypeForm::Function,
            TypeEntry::Array { of, ref counts } => {
                let mut counts = counts.iter().map(Count::known);
                let count = counts.next().unwrap_or(0);
                TypeForm::Array {
                    of: counts.rfold(other(of), Self::array),
                    count,
                }
            }
        }
    }

    /// The size in bytes, or 0 if it is not known. `void` and functions count as 1, as in GNU C.
    #[inline]
    pub fn size(self) -> u32 {
        match self.form() {
            TypeForm::Number { size, .. } => size,
            _ => self.size_through_arrays(),
        }
    }

    fn size_through_arrays(mut self) -> u32 {
        let mut elements = 1_u32;
        for _ in 0..DEEPEST {
            match self.form() {
                TypeForm::Array { of, count } => {
                    (self, elements) = (of, elements.saturating_mul(count))
                }
                TypeForm::Void | TypeForm::Function => return elements,
                TypeForm::Unknown => break,
                TypeForm::Pointer(_) | TypeForm::Reference(_) => return elements.saturating_mul(4),
                TypeForm::Number { size, .. }
                | TypeForm::Enum { size, .. }
                | TypeForm::Record { size, .. } => {
                    return elements.saturating_mul(size);
                }
            }
        }
        0
    }

    /// Whether it is a pointer, a reference, or a real number or an enum of at most eight bytes.
    #[inline]
    pub fn is_scalar(self) -> bool {
        match self.form() {
            TypeForm::Number {
                number: Number::Complex | Number::Opaque,
                ..
            } => false,
            TypeForm::Number { size, .. } | TypeForm::Enum { size, .. } => (1..=8).contains(&size),
            form => matches!(form, TypeForm::Pointer(_) | TypeForm::Reference(_)),
        }
    }

    #[inline]
    pub(crate) fn is_float(self) -> bool {
        matches!(
            self.form(),
            TypeForm::Number {
                number: Number::Float,
                ..
            }
        )
    }

    pub(crate) fn is_char(self) -> bool {
        matches!(
            self.form(),
            TypeForm::Number {
                size: 1,
                number: Number::SignedChar | Number::UnsignedChar
            }
        )
    }

    /// The path to the part at `offset`, such as `[1].handler`, or `None` past the type's end.
    pub(crate) fn path_to(mut self, mut offset: u32, size: Option<u32>) -> Option<String> {
        let mut path = String::new();
        if offset >= self.size() {
            return None;
        }
        for _ in 0..DEEPEST {
            if offset == 0 && size.is_none_or(|size| self.size() <= size) {
                break;
            }
            match self.form() {
                TypeForm::Array { of, .. } => {
                    let each = of.size().max(1);
                    path += &format!("[{}]", offset / each);
                    offset %= each;
                    self = of;
                }
                TypeForm::Record {
                    members, entities, ..
                } if let Some(member) = members.iter().find(|member| {
                    member.virtual_base.is_none()
                        && offset.wrapping_sub(member.offset) < member.of_type(entities).size()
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

    /// Writes the type around `inner`, as C does around a declared name. `budget` bounds the work.
    fn around(self, inner: String, budget: &mut usize) -> String {
        let bracketed = |inner: String| {
            if inner.starts_with(['*', '&']) {
                format!("({inner})")
            } else {
                inner
            }
        };
        let inner = self.layers[..self.depth]
            .iter()
            .rfold(inner, |inner, layer| match layer {
                Layer::Pointer => format!("*{inner}"),
                Layer::Array(count) => format!("{}[{count}]", bracketed(inner)),
            });
        let named = |name: &str| format!("{name} {inner}").trim_end().to_owned();
        let bracketed = || bracketed(inner.clone());
        *budget = budget.saturating_sub(1);
        let (entities, entry) = match self.root {
            _ if *budget == 0 => return named("..."),
            Root::Unknown => return named("<unread type>"),
            Root::Void => return named("void"),
            Root::Function => return format!("void {}()", bracketed()),
            Root::BuiltIn { name, .. } => return named(name),
            Root::Described { entities, entry } => (entities, entry),
        };
        let other = |id: &Option<DieId>| Self::described(entities, *id);
        match entry {
            TypeEntry::Base { name, .. }
            | TypeEntry::Record { name, .. }
            | TypeEntry::Enum { name, .. }
            | TypeEntry::Typedef { name, .. } => named(name),
            TypeEntry::Pointer { to, is_reference } => other(to).around(
                format!("{}{inner}", if *is_reference { '&' } else { '*' }),
                budget,
            ),
            TypeEntry::Qualified { word, of } => match other(of).root {
                Root::Described {
                    entry: TypeEntry::Pointer { .. },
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
            TypeEntry::Array { of, counts } => other(of).around(
                bracketed()
                    + &String::from_iter(counts.iter().map(|count| format!("[{}]", count.known()))),
                budget,
            ),
            TypeEntry::Function {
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

impl TypeMember {
    pub fn of_type<'a>(&self, entities: &'a Entities) -> Type<'a> {
        Type::described(entities, self.of_type)
    }
}

impl Count {
    /// The count, or 0 if only a running frame can tell it.
    fn known(&self) -> u32 {
        if let Self::Known(count) = *self {
            count
        } else {
            0
        }
    }
}

impl Entities {
    fn type_of_entry(&self, id: DieId) -> Type<'_> {
        Type::described(self, self.declared(id).find_map(|known| known.of_type))
    }

    pub(crate) fn type_of(&self, variable: &Variable) -> Type<'_> {
        self.type_of_entry(variable.id)
    }

    pub(crate) fn return_type(&self, block: BlockId) -> Type<'_> {
        self.type_of_entry(self[block].id)
    }
}
