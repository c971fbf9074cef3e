//! Edits that stand in for code: a stub for a function, and a skip for an instruction or a line.

use super::values::{operand, untyped};
use crate::address::Addr;
use crate::expr::{self, Context, PlaceText, Start};
use crate::isa::word_of;
use crate::program::NamedCode;
use crate::program::dwarf::{Number, Type, TypeForm};
use crate::recipe::{Change, MOST_EDITED_BYTES};
use crate::symbols::Symbols;
use crate::text;

/// A larger result goes to memory, where a hidden first argument points.
const LARGEST_IN_REGISTERS: u32 = 16;

/// The type that a function returns. It is `None` unless DWARF describes the function in C or C++.
fn result_type(function: Addr, symbols: &Symbols) -> Option<Type<'_>> {
    let own = symbols
        .program()
        .activations(symbols.spot(function))
        .pop()?;
    let is_assembly = own
        .entities
        .unit_of(&own.entities[own.function])
        .is_assembly;
    (!is_assembly).then(|| own.entities.return_type(own.function))
}

/// C++ returns a class in memory if it has a destructor or a copy constructor, however small it is.
fn has_methods(of_type: Type, depth: u8) -> bool {
    match of_type.form() {
        _ if depth > 4 => true,
        TypeForm::Array { of, .. } => has_methods(of, depth + 1),
        TypeForm::Record {
            has_methods: own,
            members,
            entities,
            ..
        } => {
            own || members
                .iter()
                .take(LARGEST_IN_REGISTERS as usize)
                .any(|member| has_methods(member.of_type(entities), depth + 1))
        }
        _ => false,
    }
}

/// The words of the result in registers, or else its size in memory.
fn result(of_type: Type, typed: &str, symbols: &Symbols) -> Result<(Vec<u32>, u32), String> {
    let context = Context::without_run(symbols);
    let value = operand(typed, Some(of_type), symbols)?;
    let size = of_type.size();
    match of_type.form() {
        _ if of_type.is_scalar() => Ok((
            context
                .words(of_type, &value)
                .map_err(|error| error.to_string())?,
            0,
        )),
        _ if !matches!(context.integer(&value), Ok(0)) => Err(format!(
            "it returns {of_type}, which takes no number; leave the value out"
        )),
        TypeForm::Unknown
        | TypeForm::Number {
            number: Number::Opaque,
            ..
        } => Err(format!(
            "it returns {of_type}, and where that goes is not known"
        )),
        _ if size > MOST_EDITED_BYTES => {
            Err("its result is larger than the 1 MiB that an edit writes".into())
        }
        _ if size > LARGEST_IN_REGISTERS => Ok((vec![0], size)),
        _ if has_methods(of_type, 0) => Err(format!(
            "it returns {of_type}, and DWARF does not say whether C++ passes that in registers"
        )),
        _ => Ok((vec![0; size.div_ceil(4) as usize], 0)),
    }
}

/// Reads a stub, which is typed as `FUNCTION[=VALUE]`.
pub(super) fn stub(what: &str, symbols: &Symbols) -> Result<Change, String> {
    let (name, typed) = what
        .split_once('=')
        .map_or((what.trim(), "0"), |(name, typed)| {
            (name.trim(), typed.trim())
        });
    if let copies @ 1.. = symbols.program().code_of_function(name).inlined {
        let address = symbols
            .find(name)
            .first()
            .map(|named| format!(", or give {} for the other calls", named.spot.address));
        return Err(format!(
            "`{name}` is inlined in {}, where there is no call to replace; build it with -fno-inline{}",
            text::counted(copies as u64, "place"),
            address.unwrap_or_default()
        ));
    }
    let function = expr::parse_range(name, symbols)?.base;
    if symbols
        .function_at(function)
        .is_some_and(|whole| whole.start.address != function)
    {
        return Err(format!(
            "{} is not the start of a function",
            symbols.describe(function)
        ));
    }
    let (words, zeroed) = match result_type(function, symbols) {
        Some(of_type) => result(of_type, typed, symbols)?,
        None => (vec![word_of(&untyped(typed, 4, symbols)?)], 0),
    };
    let mut words = words.into_iter();
    Ok(Change::Stub {
        function,
        value: words.next().unwrap_or(0),
        rest: words.collect(),
        zeroed,
    })
}

/// A line can be left out only if its code is one stretch, which holds nothing else.
fn skipped_line(typed: &str, code: NamedCode, symbols: &Symbols) -> Result<Change, String> {
    let refused = |cause: &str| {
        format!(
            "{typed} {cause}, so it cannot be skipped as a whole; skip its instructions by their addresses"
        )
    };
    let program = symbols.program();
    if code.moved_to.is_some() {
        return Err(format!(
            "no statement starts at {typed}, so there is nothing to skip"
        ));
    }
    let mut parts = code.parts;
    parts.sort_unstable();
    let (Some(&(first, _)), Some(&(last, size))) = (parts.first(), parts.last()) else {
        return Err(refused("has no instructions of its own"));
    };
    let end = last.address + size;
    if parts
        .array_windows()
        .any(|[(one, size), (next, _)]| one.address + *size != next.address)
    {
        return Err(refused("has its code in several places"));
    }
    let in_prologue = program
        .prologue_around(first)
        .is_some_and(|prologue| prologue.contains(first.address));
    let function = symbols
        .function_at(first.address)
        .map(|function| function.region());
    if in_prologue
        || function.is_some_and(|whole| whole.base == first.address || !whole.contains(end))
    {
        return Err(refused("also starts or ends its function"));
    }
    if program.is_optimised(first) {
        return Err(refused(
            "is optimised, and its instructions may serve other lines too",
        ));
    }
    Ok(Change::Skip {
        at: first.address,
        further: (end - first.address).saturating_sub(1),
    })
}

/// Reads a skip, which is typed as an address, a symbol or `FILE:LINE`.
pub(super) fn skip(what: &str, symbols: &Symbols) -> Result<Change, String> {
    let place = PlaceText::without_space(what, symbols)?;
    match place.start {
        Start::Line(code) => skipped_line(place.text, code, symbols),
        _ => Ok(Change::Skip {
            at: place.region()?.base,
            further: 0,
        }),
    }
}
