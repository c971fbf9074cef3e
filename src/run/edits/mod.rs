//! Reads an edit as users type it.

mod code;
mod load;
mod script;
mod values;

pub use load::LoadOption;
pub use script::files_of_script;

use super::{InputError, Recipe};
use crate::address::{Addr, CoreId};
use crate::expr::{self, Assignment, PlaceText, Space, View};
use crate::formats::elf::{RelocId, RelocType};
use crate::isa::Line;
use crate::model::{EditId, EventIndex, RegisterName, RelaField};
use crate::recipe::{Change, Edit, EditOption, When};
use crate::symbols::Symbols;
use crate::text::{self, number};

use crate::engine;
use crate::recipe::ScriptLine;

const MOST_EDITS: usize = 10_000;

fn word(typed: &str, symbols: &Symbols) -> Result<u32, String> {
    Ok(crate::isa::word_of(&values::untyped(typed, 4, symbols)?))
}

fn when(word: &str, symbols: &Symbols) -> Result<When, String> {
    if let Some((key, place)) = word.split_once(':')
        && key.eq_ignore_ascii_case("pc")
    {
        return Ok(When::Reaching(
            PlaceText::without_space(place, symbols)?.entry()?,
        ));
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
        None if let Ok(region) = expr::parse_range(typed, symbols)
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

fn assignment(typed: &str, symbols: &Symbols) -> Result<Change, String> {
    let (place, typed) = typed
        .split_once('=')
        .map(|(place, value)| (place.trim(), value.trim()))
        .ok_or("expected PLACE=VALUE, such as a2=1 or 0x20280000=0x101")?;
    if let Some(entry) = place.to_ascii_lowercase().strip_prefix("reloc:") {
        return rela(entry, typed, symbols);
    }
    if RegisterName::is_pc(place) {
        return Ok(Change::Pc(Addr(word(typed, symbols)?)));
    }

    let place = PlaceText::parse(place, symbols)?;
    if let Some(register) = place.register()? {
        if let RegisterName::Lane(lane) = register {
            return Ok(Change::Lane {
                lane,
                bytes: values::of_lane(lane, typed, symbols)?,
            });
        }
        return Ok(Change::Register {
            register,
            value: word(typed, symbols)?,
        });
    }

    let (address, Assignment { bytes, kept }) = values::assigned(&place, typed, symbols)?;
    match place.space {
        None | Some(Space::Memory) => Ok(Change::Bytes {
            address,
            bytes,
            kept,
        }),
        Some(_) if !kept.is_empty() => Err("a bit field can be set only in memory".into()),
        Some(space) => Ok(Change::HostBytes {
            to: View {
                space,
                core: CoreId::FIRST,
            }
            .banks()[0]
                .at(address),
            bytes,
        }),
    }
}

/// Splits `WHAT[@WHEN]`. An `@` before the `=` names a space, one in quotes is text, and the last of a
/// `load` starts its place, unless a place comes before it.
pub(crate) fn split_when(option: EditOption, typed: &str) -> (&str, Option<&str>) {
    let is_whole = |what: &str| {
        option != EditOption::Load
            || what
                .rsplit('/')
                .next()
                .is_some_and(|name| name.contains('@'))
    };
    typed
        .rsplit_once('@')
        .filter(|(what, when)| is_whole(what) && !when.contains(['=', '"', '\'']))
        .map_or((typed, None), |(what, when)| (what, Some(when)))
}

/// Reads what an edit does, which is `what` without its time.
fn change(option: EditOption, what: &str, symbols: &Symbols) -> Result<Change, String> {
    Ok(match option {
        EditOption::Set | EditOption::Stub if what.trim_end().ends_with('=') => {
            return Err("the value is missing; type one after the `=`".into());
        }
        EditOption::Set => assignment(what, symbols)?,
        EditOption::Stub => code::stub(what, symbols)?,
        EditOption::Skip => code::skip(what, symbols)?,
        EditOption::Interrupt => Change::Pulse(Line::try_from(number::<u8>(what)?)?),
        EditOption::Load => load::change(what, symbols)?,
        EditOption::Wait | EditOption::Until => Change::Nothing,
        EditOption::Core => {
            Change::Core(CoreId::try_from(number::<u8>(what)?).map_err(|error| error.to_string())?)
        }
        EditOption::Expect => script::expectation(what, symbols)?,
    })
}

fn parse(option: EditOption, typed: &str, symbols: &Symbols) -> Result<(Change, When), String> {
    let (what, time) = split_when(option, typed);
    let time = time.map_or(Ok(When::Usual), |time| when(time.trim(), symbols))?;

    let change = change(option, what, symbols)?;
    match (&change, &time) {
        _ if change.is_mark() => {
            Err("it is a line of a host script; give one with --script".into())
        }
        (Change::Rela { .. }, When::After { .. } | When::Reaching(_)) => {
            Err("a relocation is edited before the prelink; leave out the @".into())
        }
        (Change::Stub { .. } | Change::Skip { .. }, When::Reaching(_)) => {
            Err("it holds from an event's number on, or always; pc: does not apply".into())
        }
        (Change::HostBytes { .. }, When::Usual | When::Reaching(_)) => {
            Err("the host's bytes are edited after an event; add @N".into())
        }
        _ => Ok((change, time)),
    }
}

impl Recipe {
    /// Reads `typed` as the value of `option`, and adds that edit. `symbols` must be this recipe's.
    pub fn add_edit(
        &mut self,
        option: EditOption,
        typed: &str,
        symbols: &Symbols,
    ) -> Result<(), InputError> {
        let typed = typed.trim();
        parse(option, typed, symbols)
            .and_then(|(change, when)| self.push_edit(typed, change, when, None))
            .map_err(|cause| InputError::Edit {
                edit: format!("--{option} {}", text::printable(typed)),
                cause,
            })
    }

    fn push_edit(
        &mut self,
        typed: &str,
        change: Change,
        when: When,
        line: Option<ScriptLine>,
    ) -> Result<(), String> {
        let edits = &mut self.options.edits;
        if edits.len() >= MOST_EDITS {
            return Err(format!(
                "a run has at most {} edits and lines of scripts",
                text::grouped(MOST_EDITS as u64)
            ));
        }
        let id = EditId(edits.last().map_or(0, |last| last.id.0.saturating_add(1)));
        let edit = Edit {
            id,
            text: text::printable(typed),
            change,
            when,
            line,
        };
        load::check_room(&edit, edits)?;
        engine::misfit(&edit, &self.target, &self.target.memory_map()).map_or(Ok(()), Err)?;
        edits.push(edit);
        Ok(())
    }
}
