//! Reads an address, a symbol or a range as users type it.

use super::c::Context;
use super::condition::Stop;
use super::parse::{number, unknown};
use crate::address::{Addr, Region};
use crate::program::dwarf::{Locator, Meaning, NamedCode, Variable};
use crate::program::{SectionId, Spot};
use crate::symbols::Symbols;

/// A listing's first column has this many hex digits, and no `0x`.
const LISTED_DIGITS: usize = 8;
const MOST_CANDIDATES: usize = 12;

#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub region: Region,
    pub is_code: bool,
    /// Whether what the word names begins here. A line or a function may have other stretches.
    pub is_start: bool,
    /// For such a beginning in code that DWARF describes.
    pub stop: Option<Stop>,
    /// The name means these addresses only while this overlay is in memory.
    pub overlay: Option<SectionId>,
}

impl Stretch {
    fn of(region: Region) -> Self {
        Self {
            region,
            is_code: false,
            is_start: true,
            stop: None,
            overlay: None,
        }
    }

    fn at(spot: Spot, size: u32, is_code: bool, symbols: &Symbols) -> Self {
        let overlay = spot
            .section
            .filter(|&section| symbols.program()[section].is_overlay);
        Self {
            is_code,
            overlay,
            ..Self::of(Region::new(spot.address, size))
        }
    }

    fn all_of(code: &NamedCode, is_line: bool, symbols: &Symbols) -> Vec<Self> {
        let starts = code.entries.iter().map(|entry| {
            let size = code
                .parts
                .iter()
                .find(|(spot, _)| *spot == entry.spot)
                .map_or(0, |&(_, size)| size);
            let stop = Some(Stop {
                address: entry.spot.address,
                frame: entry.inner,
                is_line,
            });
            Self {
                stop,
                ..Self::at(entry.spot, size, true, symbols)
            }
        });
        let parts = code.parts.iter().map(|&(spot, size)| Self {
            is_start: false,
            ..Self::at(spot, size, true, symbols)
        });
        starts.chain(parts).collect()
    }
}

/// `NAME[+OFFSET][:LENGTH]`.
struct Parts<'a> {
    name: &'a str,
    offset: Option<&'a str>,
    length: Option<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(word: &'a str) -> Self {
        let split = |text: &'a str, at| {
            text.split_once(at)
                .map_or((text, None), |(head, rest)| (head, Some(rest)))
        };
        let start = crate::text::fields(word)[0];
        let length = word.get(start.len() + 1..);
        let (name, offset) = split(start, '+');
        Self {
            name,
            offset,
            length,
        }
    }
}

fn as_listed(word: &str) -> Option<Addr> {
    u32::from_str_radix(word, 16)
        .ok()
        .filter(|_| word.len() == LISTED_DIGITS)
        .map(Addr)
}

/// If the word may have been copied from `disasm`, what the user probably means.
pub fn link_address_hint(word: &str, symbols: &Symbols) -> Option<String> {
    let name = Parts::of(word.rsplit('@').next()?).name;
    let Some(listed) = as_listed(name) else {
        return symbols.link_address_hint(Addr(number(name).ok()?));
    };
    let in_hex = || {
        symbols
            .known_name(listed)
            .map(|_| format!("that is {}", symbols.describe(listed)))
    };
    Some(format!(
        "{name} is hex only with 0x: {}",
        symbols.link_address_hint(listed).or_else(in_hex)?
    ))
}

fn no_such_place(name: &str, symbols: &Symbols) -> String {
    let is_discarded = |meaning| {
        matches!(
            meaning,
            Meaning::Variable(Variable {
                locator: Locator::Discarded,
                ..
            })
        )
    };
    let program = symbols.program();
    match program.find(name).first() {
        _ if program.is_thread_local(name) => {
            format!(
                "`{name}` is thread-local: its value is an offset from THREADPTR, not an \
                 address; give the address"
            )
        }
        Some(named) => {
            format!(
                "`{name}`, linked at {}, is never loaded, so it has no device address",
                named.spot.address
            )
        }
        None if program.meanings(name).any(is_discarded) => {
            format!("the linker has discarded `{name}`, so it has no address")
        }
        None => unknown(
            "an address or a symbol",
            name,
            symbols.all().map(|named| named.name),
        ),
    }
}

/// The code of `FILE:LINE`; `None` if `word` is something else.
pub fn parse_line(word: &str, symbols: &Symbols) -> Option<Result<NamedCode, String>> {
    const EXTENSIONS: [&str; 9] = ["c", "h", "cc", "cpp", "cxx", "hpp", "s", "inc", "inl"];
    let (path, line) = word.rsplit_once(':')?;
    let program = symbols.program();
    let extension = path.rsplit_once('.')?.1.to_ascii_lowercase();
    let found = program.code_of_line(
        path,
        line.parse()
            .ok()
            .filter(|_| symbols.find(path).is_empty())?,
    );
    if found.is_err()
        && (!EXTENSIONS.contains(&extension.as_str()) || of_expression(word, symbols).is_ok())
    {
        return None;
    }
    Some(found)
}

/// A C expression whose address is the same at every event, with an optional `:LENGTH`.
fn of_expression(word: &str, symbols: &Symbols) -> Result<Stretch, String> {
    let fields = crate::text::fields(word);
    let context = Context::without_run(symbols);
    let mut region = context
        .value_of(fields[0])
        .and_then(|value| context.region(&value))
        .map_err(|error| error.to_string())?;
    region.size = fields
        .get(1)
        .map_or(Ok(region.size), |length| number(length))?;
    if region.end() > 1 << 32 {
        return Err(format!("{region} passes the top of memory"));
    }
    Ok(Stretch::of(region))
}

pub fn is_expression(word: &str) -> bool {
    word.contains(['[', '*', '&', '>']) || word.contains('.') && !word.starts_with('.')
}

/// Every place of that name. A bare symbol covers all its bytes.
pub(super) fn ranges(word: &str, symbols: &Symbols) -> Result<Vec<Stretch>, String> {
    if let Some(found) = parse_line(word, symbols) {
        return Ok(Stretch::all_of(&found?, true, symbols));
    }
    of_name(word, symbols).or_else(|error| {
        if is_expression(word) && symbols.program().find(Parts::of(word).name).is_empty() {
            of_expression(word, symbols).map(|only| vec![only])
        } else {
            Err(error)
        }
    })
}

/// [`ranges`] where code is meant, so that a function's inlined copies count too.
pub(super) fn code_ranges(word: &str, symbols: &Symbols) -> Result<Vec<Stretch>, String> {
    let described = match word.starts_with(|c: char| c.is_ascii_digit()) {
        true => NamedCode::default(),
        false => symbols.program().code_of_function(word),
    };
    let mut found = Stretch::all_of(&described, false, symbols);
    match ranges(word, symbols) {
        Err(error) if found.is_empty() => return Err(error),
        named => found.extend(named.unwrap_or_default()),
    }
    Ok(found)
}

/// The one instruction with which a line or a function begins, or an address.
pub fn parse_entry(word: &str, symbols: &Symbols) -> Result<Addr, String> {
    only(word, code_ranges(word.trim(), symbols)?, symbols).map(|region| region.base)
}

fn of_name(word: &str, symbols: &Symbols) -> Result<Vec<Stretch>, String> {
    let Parts {
        name,
        offset,
        length,
    } = Parts::of(word);
    let with_hint = |error: String| link_address_hint(word, symbols).unwrap_or(error);
    let mut found = if name.starts_with(|c: char| c.is_ascii_digit()) {
        vec![Stretch::of(Region::new(
            Addr(number(name).map_err(with_hint)?),
            1,
        ))]
    } else {
        let stretch = |named: crate::program::Named| {
            Stretch::at(named.spot, named.size, named.is_code, symbols)
        };
        symbols.find(name).into_iter().map(stretch).collect()
    };
    for Stretch { region, .. } in &mut found {
        if let Some(offset) = offset {
            *region = Region::new(region.base + number::<u32>(offset)?, 1);
        }
        region.size = length.map_or(Ok(region.size.max(1)), number)?;
        if region.end() > 1 << 32 {
            return Err(format!("{region} passes the top of memory"));
        }
    }
    if found.is_empty() {
        Err(with_hint(no_such_place(name, symbols)))
    } else {
        Ok(found)
    }
}

/// A name must have one place. The built-in firmware's names give way to the user's.
pub fn parse_range(word: &str, symbols: &Symbols) -> Result<Region, String> {
    let found = ranges(word.trim(), symbols)
        .or_else(|error| code_ranges(word.trim(), symbols).map_err(|_| error))?;
    only(word, found, symbols)
}

fn only(word: &str, mut found: Vec<Stretch>, symbols: &Symbols) -> Result<Region, String> {
    found.retain(|stretch| stretch.is_start);
    found
        .iter_mut()
        .filter(|stretch| stretch.stop.is_some())
        .for_each(|stretch| stretch.region.size = stretch.region.size.max(1));
    if found
        .iter()
        .any(|stretch| !symbols.is_built_in(stretch.region.base))
    {
        found.retain(|stretch| !symbols.is_built_in(stretch.region.base));
    }
    found.sort_by_key(|stretch| (stretch.region.base, std::cmp::Reverse(stretch.region.size)));
    found.dedup_by_key(|stretch| stretch.region.base);
    if let [only] = found[..] {
        return Ok(only.region);
    }
    let candidate = |Stretch { region, .. }: &Stretch| {
        let section = symbols
            .spot(region.base)
            .section
            .map(|id| &symbols.program()[id]);
        let home = section.map(|section| {
            format!(
                " (in {} of {})",
                section.name,
                symbols.program()[section.file].name
            )
        });
        format!(
            "{}:{}{}",
            region.base,
            region.size,
            home.unwrap_or_default()
        )
    };
    let listed: Vec<_> = found.iter().take(MOST_CANDIDATES).map(candidate).collect();
    let is_line = found
        .iter()
        .any(|stretch| stretch.stop.is_some_and(|stop| stop.is_line));
    let name = if is_line {
        word.trim()
    } else {
        Parts::of(word.trim()).name
    };
    Err(format!(
        "`{name}` names {} places; choose one by its address: {}",
        found.len(),
        listed.join(", or ")
    ))
}
