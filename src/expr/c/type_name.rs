//! The name of a type, as a cast or `sizeof` has it.

use crate::program::NameMeaning;
use crate::program::dwarf::{Number, Type};

const KEYWORDS: [&str; 4] = ["struct", "class", "union", "enum"];

#[derive(Clone, Copy, Debug)]
enum Derivation {
    Pointer,
    Array(u32),
    Function,
}

#[derive(Clone, Debug)]
pub(super) struct TypeName {
    /// The words that name the base type, without `const` and `volatile`.
    words: Vec<String>,
    /// The pointers, arrays and functions that are made of the base type, the innermost first.
    derivations: Vec<Derivation>,
}

/// Reads what follows a type's words, such as `(*)[3]`, and leaves the rest of `tokens`.
fn derivations(tokens: &mut &[&str]) -> Option<Vec<Derivation>> {
    let mut found = Vec::new();
    while let [token @ ("*" | "const" | "volatile"), rest @ ..] = *tokens {
        found.extend((*token == "*").then_some(Derivation::Pointer));
        *tokens = rest;
    }
    let mut inner = Vec::new();
    if let ["(", "*", ..] = tokens {
        *tokens = &tokens[1..];
        inner = derivations(tokens)?;
        *tokens = tokens.strip_prefix(&[")"])?;
        if let ["(", ..] = tokens {
            *tokens = &tokens[tokens.iter().position(|&token| token == ")")? + 1..];
            found.push(Derivation::Function);
        }
    }
    let mut arrays = Vec::new();
    while let ["[", count, "]", rest @ ..] = *tokens {
        arrays.push(Derivation::Array(crate::text::number(count).ok()?));
        *tokens = rest;
    }
    Some(
        found
            .into_iter()
            .chain(arrays.into_iter().rev())
            .chain(inner)
            .collect(),
    )
}

impl TypeName {
    /// Reads `(TYPE)` from the start of `tokens`, and gives what follows it.
    pub fn parse<'t>(tokens: &'t [&'t str]) -> Option<(Self, &'t [&'t str])> {
        let inside = tokens.strip_prefix(&["("])?;
        let is_word =
            |token: &&&str| token.starts_with(|c: char| c.is_alphabetic() || "_:".contains(c));
        let (words, mut rest) = inside.split_at(inside.iter().take_while(is_word).count());
        let words = words
            .iter()
            .filter(|word| !["const", "volatile"].contains(word));
        let name = Self {
            words: words.map(|word| crate::text::printable(word)).collect(),
            derivations: derivations(&mut rest)?,
        };
        Some((name, rest.strip_prefix(&[")"])?))
    }

    /// The type's keyword, if it has one, and the name that DWARF would have for it.
    pub(crate) fn tag(&self) -> Option<(Option<&str>, &str)> {
        match &self.words[..] {
            [keyword, name] if KEYWORDS.contains(&keyword.as_str()) => Some((Some(keyword), name)),
            [name] => Some((None, name)),
            _ => None,
        }
    }

    /// Whether it could be a variable in brackets as well.
    pub(crate) fn is_lone(&self) -> bool {
        self.words.len() == 1
            && self
                .derivations
                .iter()
                .all(|one| matches!(one, Derivation::Array(_)))
    }

    /// Whether `meaning` is a type with this name's keyword. A name without one asks for a typedef.
    pub(crate) fn is_spelled_like(&self, meaning: NameMeaning) -> bool {
        let NameMeaning::Type(found) = meaning else {
            return false;
        };
        let spelled = found.to_string();
        let keyword = spelled
            .split(' ')
            .next()
            .filter(|first| KEYWORDS.contains(first));
        let unified =
            |keyword: Option<&str>| keyword.map(|keyword| keyword.replace("class", "struct"));
        unified(keyword) == unified(self.tag().and_then(|(keyword, _)| keyword))
    }

    pub(crate) fn derived_from<'a>(&self, base: Type<'a>) -> Type<'a> {
        self.derivations
            .iter()
            .fold(base, |inner, derivation| match *derivation {
                Derivation::Pointer => inner.pointer(),
                Derivation::Array(count) => inner.array(count),
                Derivation::Function => Type::FUNCTION,
            })
    }

    /// The built-in type that the words name without any DWARF. C takes them in any order.
    pub fn built_in(&self) -> Option<Type<'static>> {
        use Number::*;
        let mut words: Vec<_> = self.words.iter().map(String::as_str).collect();
        words.sort_unstable();
        if words.len() > 1 {
            words.retain(|&word| word != "int");
        }
        let (name, size, number) = match words[..] {
            ["void"] => return Some(Type::VOID),
            ["char"] => return Some(Type::CHAR),
            ["float"] => return Some(Type::FLOAT),
            ["double"] | ["double", "long"] => return Some(Type::DOUBLE),
            ["int" | "signed" | "long" | "int32_t" | "intptr_t" | "ptrdiff_t"]
            | ["long", "signed"] => return Some(Type::INT),
            ["unsigned" | "uint32_t" | "size_t" | "uintptr_t"] | ["long", "unsigned"] => {
                return Some(Type::UNSIGNED);
            }
            ["int64_t"] | ["long", "long"] | ["long", "long", "signed"] => {
                return Some(Type::LONG_LONG);
            }
            ["uint64_t"] | ["long", "long", "unsigned"] => return Some(Type::UNSIGNED_LONG_LONG),
            ["bool" | "_Bool"] => return Some(Type::BOOL),
            ["short" | "int16_t"] | ["short", "signed"] => ("short", 2, Signed),
            ["uint16_t"] | ["short", "unsigned"] => ("unsigned short", 2, Unsigned),
            ["int8_t"] | ["char", "signed"] => ("signed char", 1, SignedChar),
            ["uint8_t"] | ["char", "unsigned"] => ("unsigned char", 1, UnsignedChar),
            _ => return None,
        };
        Some(Type::built_in(name, size, number))
    }
}
