//! The bytes that an edit writes. A value takes the type of its place, and never reaches past it.

use crate::address::{Addr, Region};
use crate::expr::{self, Assignment, Context, PlaceText, Start, Value};
use crate::isa::Lane;
use crate::program::dwarf::{Number, Type, TypeForm};
use crate::recipe::MOST_EDITED_BYTES;
use crate::symbols::Symbols;
use crate::text;

/// A number, a C expression that needs no run, or a symbol for its address. `wanted` is the type
/// of its place, if DWARF gives one.
pub(super) fn operand<'a>(
    typed: &str,
    wanted: Option<Type>,
    symbols: &'a Symbols,
) -> Result<Value<'a>, String> {
    let context = Context::without_run(symbols);
    let address = || expr::parse_range(typed, symbols).map(|region| Value::of_address(region.base));
    let is_pointer = |of_type: Type| matches!(of_type.form(), TypeForm::Pointer(_));
    match context.value_of(typed) {
        Ok(value) if context.is_known(&value) => Ok(value),
        Ok(value) if value.of_type.is_scalar() && context.untyped_names().is_empty() => {
            // In C this is what the variable holds, and for an edit a symbol has always been its address.
            let wants_an_address =
                wanted.is_none_or(|wanted| is_pointer(wanted) && !is_pointer(value.of_type));
            address().ok().filter(|_| wants_an_address && !PlaceText::looks_like_c(typed)).ok_or_else(|| {
                format!("the value of `{typed}` is not known before the run; give a number, or &{typed} for its address")
            })
        }
        Ok(_) => address(),
        Err(error) => address().map_err(|_| error.to_string()),
    }
}

/// A number of `size` bytes, for a place that has no type.
pub(super) fn untyped(typed: &str, size: u32, symbols: &Symbols) -> Result<Vec<u8>, String> {
    let value = Context::without_run(symbols)
        .integer(&operand(typed, None, symbols)?)
        .map_err(|error| error.to_string())?;
    let bits = 8 * size.min(8);
    if !(-(1 << (bits - 1))..1 << bits).contains(&value) {
        return Err(format!(
            "{value} does not fit {}",
            text::counted(size, "byte")
        ));
    }
    let sign = std::iter::repeat(if value < 0 { 0xFF } else { 0 });
    Ok(value
        .to_le_bytes()
        .into_iter()
        .chain(sign)
        .take(size as usize)
        .collect())
}

/// The bytes of a value for `lane`. A mask's lane takes 0 or 1.
pub(super) fn of_lane(lane: Lane, typed: &str, symbols: &Symbols) -> Result<Vec<u8>, String> {
    let (context, bits) = (Context::without_run(symbols), lane.of_type.bits());
    let value = operand(typed, None, symbols)?;
    if lane.of_type.is_float() {
        let words = context.words(
            Type::built_in("float", bits as u32 / 8, Number::Float),
            &value,
        );
        return Ok(words.map_err(|error| error.to_string())?[0]
            .to_le_bytes()
            .into());
    }
    match context.integer(&value).map_err(|error| error.to_string())? {
        number @ (0 | 1) if lane.of_type.is_mask() => Ok(vec![0xFF * number as u8]),
        _ if lane.of_type.is_mask() => Err("a mask's lane is 0 or 1".into()),
        number if (-(1 << (bits - 1))..1 << bits).contains(&number) => {
            Ok(number.to_le_bytes().into())
        }
        number => Err(format!("{number} does not fit {bits} bits")),
    }
}

/// The memory that an edit writes to.
struct Destination<'a> {
    start: Addr,
    /// How many bytes from `start` on belong to it. It is `None` for a bare address or a label.
    room: Option<u32>,
    has_length: bool,
    variable: Option<Value<'a>>,
}

impl<'a> Destination<'a> {
    fn of(place: &PlaceText, symbols: &'a Symbols) -> Result<Self, String> {
        let context = Context::without_run(symbols);
        let (typed, has_length) = (place.text, place.length.is_some());
        let is_c = PlaceText::looks_like_c(typed);
        // `NAME+4` is 4 bytes further on, and no sum.
        let has_offset = matches!(place.start, Start::Name(_, Some(_)));
        let variable = context.value_of(typed).ok().filter(|value| {
            let is_typed = context.untyped_names().is_empty() || is_c;
            value.is_in_memory()
                && is_typed
                && !has_length
                && !has_offset
                && !matches!(value.of_type.form(), TypeForm::Function)
        });
        let region = match &variable {
            Some(value) => context.region(value).map_err(|error| error.to_string())?,
            None => place.region()?,
        };
        let named = symbols
            .program()
            .symbol_at(symbols.spot(region.base))
            .filter(|_| !typed.starts_with(|c: char| c.is_ascii_digit()));
        let room = match named {
            _ if has_length || variable.is_some() || is_c => Some(region.size),
            Some(symbol) if !symbol.is_label || !has_offset => Some(
                symbol
                    .size
                    .saturating_sub(region.base - symbol.spot.address),
            ),
            _ => None,
        };
        Ok(Self {
            start: region.base,
            room,
            has_length,
            variable,
        })
    }

    /// The bytes of `{1, 2, 0xff}`, which is given without its braces. The rest of the place stays as it is.
    fn list(&self, inside: &str, symbols: &Symbols) -> Result<Vec<u8>, String> {
        let byte = |typed: &str| match text::number(typed) {
            Ok(byte) if !typed.starts_with('0') || typed.starts_with("0x") => Ok(byte),
            _ if typed.is_empty() => Err("a list of bytes looks like {1, 2, 0xff}".into()),
            _ => untyped(typed, 1, symbols).map(|bytes| bytes[0]),
        };
        let inside = inside.trim();
        let parts = super::script::split_unquoted(inside.strip_suffix(',').unwrap_or(inside), ',');
        let bytes = parts
            .map(|typed| byte(typed.trim()))
            .collect::<Result<Vec<u8>, String>>()?;
        match self.room.filter(|&room| bytes.len() > room as usize) {
            Some(room) => Err(format!(
                "the list is longer than the {} there",
                text::counted(room, "byte")
            )),
            None => Ok(bytes),
        }
    }

    fn text(&self, text: &str) -> Result<Vec<u8>, String> {
        let mut bytes = expr::unescaped(text)?;
        match self.variable.as_ref().map(|variable| variable.of_type) {
            Some(of_type) if of_type.is_scalar() && !of_type.is_char() => {
                Err(format!("text goes into an array, and this is {of_type}"))
            }
            _ if let Some(room) = self.room.filter(|&room| bytes.len() > room as usize) => {
                Err(format!(
                    "the text is longer than the {} there",
                    text::counted(room, "byte")
                ))
            }
            _ => {
                bytes.resize(
                    self.room
                        .map_or(bytes.len() + 1, |room| room.min(MOST_EDITED_BYTES) as usize),
                    0,
                );
                Ok(bytes)
            }
        }
    }
}

/// Where `place = typed` writes, and what.
pub(super) fn assigned(
    place: &PlaceText,
    typed: &str,
    symbols: &Symbols,
) -> Result<(Addr, Assignment), String> {
    let place = Destination::of(place, symbols)?;
    let size = match place.room {
        Some(room) if place.has_length => room,
        room => room.unwrap_or(4).min(4),
    };
    if !(1..=MOST_EDITED_BYTES).contains(&size) || Region::new(place.start, size).end() > 1 << 32 {
        return Err("an edit writes 1 byte to 1 MiB".into());
    }
    let whole = |bytes| Assignment {
        bytes,
        kept: Vec::new(),
    };
    let assignment = match (
        typed
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"')),
        &place.variable,
    ) {
        (Some(text), _) => whole(place.text(text)?),
        _ if let Some(rest) = typed.strip_prefix('{') => whole(
            place.list(
                rest.strip_suffix('}')
                    .ok_or("the list of bytes lacks its }")?,
                symbols,
            )?,
        ),
        _ if typed.starts_with('"') => return Err("the text lacks its closing \"".into()),
        (_, Some(variable)) => {
            let value = operand(typed, Some(variable.of_type), symbols)?;
            Context::without_run(symbols)
                .assignment(variable, &value)
                .map_err(|error| error.to_string())?
        }
        (_, None) => whole(untyped(typed, size, symbols)?),
    };
    Ok((place.start, assignment))
}
