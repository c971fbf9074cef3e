//! Reads an edit as users type it.

use super::{InputError, Recipe};
use crate::address::{Addr, CoreId, Region};
use crate::elf::{RelocId, RelocType};
use crate::isa::Line;
use crate::model::{Change, Edit, EditId, EditOption, EditedRegister, EventIndex, RelaField, When};
use crate::query::c::Context;
use crate::query::{self, Space, View};
use crate::symbols::Symbols;
use crate::text;

const MOST_BYTES: u32 = 1 << 20;
const MOST_EDITS: usize = 1000;

fn number<T: TryFrom<u64>>(word: &str) -> Result<T, String> {
    text::number(word).map_err(|error| error.to_string())
}

/// A number, the address of a symbol, or a C expression that needs no run.
fn value(word: &str, symbols: &Symbols) -> Result<i128, String> {
    let context = Context::without_run(symbols);
    let in_c = context
        .value_of(word)
        .and_then(|value| context.integer(&value));
    in_c.or_else(|_| query::parse_range(word, symbols).map(|region| region.base.0.into()))
}

fn fitted(value: i128, size: u32) -> Result<Vec<u8>, String> {
    let bits = 8 * size.min(8);
    if !(-(1 << (bits - 1))..1 << bits).contains(&value) {
        return Err(format!(
            "{value} does not fit {}",
            text::counted(size, "byte")
        ));
    }
    Ok(value
        .to_le_bytes()
        .into_iter()
        .chain(std::iter::repeat(if value < 0 { 0xFF } else { 0 }))
        .take(size as usize)
        .collect())
}

fn word(typed: &str, symbols: &Symbols) -> Result<u32, String> {
    Ok(crate::isa::word_of(&fitted(value(typed, symbols)?, 4)?))
}

fn when(word: &str, symbols: &Symbols) -> Result<When, String> {
    if let Some((key, place)) = word.split_once(':')
        && key.eq_ignore_ascii_case("pc")
    {
        return Ok(When::Reaching(query::parse_range(place, symbols)?.base));
    }
    let (event, core) = word
        .split_once('/')
        .map_or((word, None), |(event, core)| (event, Some(core)));
    let event =
        EventIndex(number(event).map_err(|_| "after @ comes an event's number, or pc:PLACE")?);
    Ok(When::After {
        event,
        core: core
            .map(|core| CoreId::try_from(number::<u8>(core)?).map_err(|error| error.to_string()))
            .transpose()?,
    })
}

fn rela(place: &str, typed: &str, symbols: &Symbols) -> Result<Change, String> {
    let usage = "expected reloc:N.offset, reloc:N.type or reloc:N.addend";
    let (entry, field) = place.split_once('.').ok_or(usage)?;
    let field = field.parse().map_err(|_| usage)?;
    let named = RelocType::named(typed.to_ascii_uppercase().trim_start_matches("R_XTENSA_"))
        .filter(|_| field == RelaField::Type);
    let value = match named {
        Some(kind) => kind.0.into(),
        // The loader works with link addresses.
        None if let Ok(region) = query::parse_range(typed, symbols)
            && !typed.starts_with(|c: char| c.is_ascii_digit())
            && let Some(section) = symbols
                .spot(region.base)
                .section
                .map(|id| &symbols.program()[id]) =>
        {
            (section.linked_at + (region.base - section.region.base)).0
        }
        None => word(typed, symbols)?,
    };
    Ok(Change::Rela {
        number: RelocId(number(entry)?),
        field,
        value,
    })
}

fn bytes(place: &str, typed: &str, symbols: &Symbols) -> Result<(Addr, Vec<u8>), String> {
    let Region { base, size } = query::parse_range(place, symbols)?;
    let has_length = text::fields(place).len() > 1;
    if size > MOST_BYTES && has_length || size == 0 {
        return Err("an edit writes 1 byte to 1 MiB".into());
    }
    if let Some(quoted) = typed
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        let mut bytes = quoted.as_bytes().to_vec();
        if (has_length || size > 1) && bytes.len() > size as usize {
            return Err(format!(
                "the text is longer than the {} there",
                text::counted(size, "byte")
            ));
        }
        bytes.resize(
            if has_length || size > 1 {
                size.min(MOST_BYTES) as usize
            } else {
                bytes.len() + 1
            },
            0,
        );
        return Ok((base, bytes));
    }
    let context = Context::without_run(symbols);
    let variable = context.value_of(place).ok().filter(|like| {
        !has_length
            && !place.contains('+')
            && context.region(like).is_ok_and(|region| region.base == base)
            && like.of_type.is_scalar()
    });
    let bytes = match variable {
        Some(like)
            if like.is_bit_field()
                || typed.contains('.') && value(typed, symbols).is_err()
                || like.of_type.is_float() =>
        {
            context
                .value_of(typed)
                .and_then(|value| context.bytes_for(&value, &like))
                .map_err(|error| error.to_string())?
        }
        Some(like) => fitted(value(typed, symbols)?, like.of_type.size().max(1))?,
        None => fitted(value(typed, symbols)?, if has_length { size } else { 4 })?,
    };
    Ok((base, bytes))
}

fn assignment(typed: &str, symbols: &Symbols) -> Result<Change, String> {
    let (place, typed) = typed
        .split_once('=')
        .map(|(place, value)| (place.trim(), value.trim()))
        .ok_or("expected PLACE=VALUE, such as a2=1 or 0x20280000=0x101")?;
    let lower = place.to_ascii_lowercase();
    let name = lower.trim_start_matches("reg:").trim_start_matches('$');
    let register = name
        .parse()
        .map(EditedRegister::Named)
        .or(name.parse().map(EditedRegister::Special).map_err(drop))
        .ok();
    if let Some(entry) = lower.strip_prefix("reloc:") {
        return rela(entry, typed, symbols);
    }
    match (register, query::split_space(place)?) {
        _ if name == "pc" => Ok(Change::Pc(Addr(word(typed, symbols)?))),
        (Some(_), _)
            if name == lower && symbols.find(place).iter().any(|named| named.name == place) =>
        {
            Err(format!(
                "`{place}` is both a register and a symbol; write reg:{place} or {place}:4"
            ))
        }
        (Some(register), _) => Ok(Change::Register {
            register,
            value: word(typed, symbols)?,
        }),
        (None, (None | Some(Space::Memory), place)) => {
            bytes(place, typed, symbols).map(|(address, bytes)| Change::Bytes { address, bytes })
        }
        (None, (Some(space), place)) => {
            bytes(place, typed, symbols).map(|(address, bytes)| Change::HostBytes {
                to: View {
                    space,
                    core: CoreId::FIRST,
                }
                .banks()[0]
                    .at(address),
                bytes,
            })
        }
    }
}

/// `WHAT[@WHEN]`. An `@` before the `=` names a space, and one in quotes is text.
pub fn split_when(typed: &str) -> (&str, Option<&str>) {
    typed
        .rsplit_once('@')
        .filter(|(_, when)| !when.contains(['=', '"']))
        .map_or((typed, None), |(what, when)| (what, Some(when)))
}

fn parse(option: EditOption, typed: &str, symbols: &Symbols) -> Result<(Change, When), String> {
    let (what, time) = split_when(typed);
    let time = time.map_or(Ok(When::Usual), |time| when(time.trim(), symbols))?;
    let code = |word: &str| query::parse_range(word, symbols).map(|region| region.base);
    let change = match option {
        EditOption::Set => assignment(what, symbols)?,
        EditOption::Stub => {
            let (name, value) = what.split_once('=').unwrap_or((what, "0"));
            let function = code(name)?;
            if symbols
                .function_at(function)
                .is_some_and(|whole| whole.start.address != function)
            {
                return Err(format!(
                    "{} is not the start of a function",
                    symbols.describe(function)
                ));
            }
            Change::Stub {
                function,
                value: word(value.trim(), symbols)?,
            }
        }
        EditOption::Skip => Change::Skip(code(what)?),
        EditOption::Interrupt => Change::Pulse(Line::try_from(number::<u8>(what)?)?),
    };
    match (&change, time) {
        (Change::Rela { .. }, When::After { .. } | When::Reaching(_)) => {
            Err("a relocation is edited before the prelink; leave out the @".into())
        }
        (Change::Stub { .. } | Change::Skip(_), When::Reaching(_)) => {
            Err("it holds from an event's number on, or always; pc: does not apply".into())
        }
        (Change::HostBytes { .. }, When::Usual | When::Reaching(_)) => {
            Err("the host's bytes are edited after an event; add @N".into())
        }
        _ => Ok((change, time)),
    }
}

impl Recipe {
    /// `symbols` must be this recipe's.
    pub fn add_edit(
        &mut self,
        option: EditOption,
        typed: &str,
        symbols: &Symbols,
    ) -> Result<(), InputError> {
        let edits = &mut self.options.edits;
        let text = text::printable(typed.trim());
        let parsed = if edits.len() < MOST_EDITS {
            parse(option, typed.trim(), symbols)
        } else {
            Err(format!("a run has at most {MOST_EDITS} edits"))
        };
        let (change, when) = parsed.map_err(|cause| InputError::Edit {
            edit: format!("--{option} {text}"),
            cause,
        })?;
        edits.push(Edit {
            id: EditId(
                edits
                    .iter()
                    .map(|edit| edit.id.0.saturating_add(1))
                    .max()
                    .unwrap_or(0),
            ),
            text,
            change,
            when,
        });
        Ok(())
    }
}
