//! Reads an address, a symbol or a range as users type it.

use super::c::Context;
use super::parse::{number, unknown};
use crate::address::{Addr, Region};
use crate::program::{SectionId, Spot};
use crate::symbols::Symbols;

/// A listing's first column has this many hex digits, and no `0x`.
const LISTED_DIGITS: usize = 8;
const MOST_CANDIDATES: usize = 12;

#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub region: Region,
    pub is_code: bool,
    /// For a source line, whether this is only a later part of its code.
    pub is_continuation: bool,
    /// The name means these addresses only while this overlay is in memory.
    pub overlay: Option<SectionId>,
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
        None => unknown(
            "an address or a symbol",
            name,
            symbols.all().map(|named| named.name),
        ),
    }
}

/// `FILE:LINE`. A line starts after its function's prologue.
fn of_line(word: &str, symbols: &Symbols) -> Option<Result<Vec<Stretch>, String>> {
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
    let stretches = |parts: Vec<(Spot, u32)>| {
        let prologue = program
            .prologue_around(parts[0].0)
            .filter(|prologue| prologue.contains(parts[0].0.address));
        let start = prologue.map_or(parts[0].0.address, |prologue| prologue.base + prologue.size);
        let overlay = parts[0]
            .0
            .section
            .filter(|&section| program[section].is_overlay);
        let stretch = |region, is_continuation| Stretch {
            region,
            is_code: true,
            is_continuation,
            overlay,
        };
        let mut all: Vec<_> = parts
            .iter()
            .map(|&(spot, size)| stretch(Region::new(spot.address, size), spot.address != start))
            .collect();
        all.extend(
            all.iter()
                .all(|part| part.is_continuation)
                .then(|| stretch(Region::new(start, 1), false)),
        );
        all
    };
    Some(found.map(|groups| groups.into_iter().flat_map(stretches).collect()))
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
    Ok(Stretch {
        region,
        is_code: false,
        is_continuation: false,
        overlay: None,
    })
}

pub fn is_expression(word: &str) -> bool {
    word.contains(['[', '*', '&', '>']) || word.contains('.') && !word.starts_with('.')
}

/// Every place of that name. A bare symbol covers all its bytes.
pub(super) fn ranges(word: &str, symbols: &Symbols) -> Result<Vec<Stretch>, String> {
    if let Some(found) = of_line(word, symbols) {
        return found;
    }
    of_name(word, symbols).or_else(|error| {
        if is_expression(word) && symbols.program().find(Parts::of(word).name).is_empty() {
            of_expression(word, symbols).map(|only| vec![only])
        } else {
            Err(error)
        }
    })
}

fn of_name(word: &str, symbols: &Symbols) -> Result<Vec<Stretch>, String> {
    let Parts {
        name,
        offset,
        length,
    } = Parts::of(word);
    let with_hint = |error: String| link_address_hint(word, symbols).unwrap_or(error);
    let mut found = if name.starts_with(|c: char| c.is_ascii_digit()) {
        vec![Stretch {
            region: Region::new(Addr(number(name).map_err(with_hint)?), 1),
            is_code: false,
            is_continuation: false,
            overlay: None,
        }]
    } else {
        let stretch = |named: crate::program::Named| {
            let overlay = named
                .spot
                .section
                .filter(|&section| symbols.program()[section].is_overlay);
            Stretch {
                region: named.region(),
                is_code: named.is_code,
                is_continuation: false,
                overlay,
            }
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
    let mut found = ranges(word.trim(), symbols)?;
    found.retain(|stretch| !stretch.is_continuation);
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
    let name = Parts::of(word.trim()).name;
    Err(format!(
        "`{name}` names {} places; choose one by its address: {}",
        found.len(),
        listed.join(", or ")
    ))
}
