//! The grammar of a place, for every option, command, query and prompt.
//!
//! ```text
//! PLACE = [SPACE@] START [:LENGTH] | [SPACE@] FILE:LINE
//! START = NUMBER [+OFFSET] | NAME [+OFFSET] | a C expression
//! ```
//!
//! A name may be that of a symbol, a section, a function or a register.

use super::extent::Extent;
use super::{Context, Space, View};
use crate::address::{Addr, Region};
use crate::isa::Lane;
use crate::model::{Place, RegisterName, Window};
use crate::program::NamedCode;
use crate::symbols::Symbols;
use crate::text::{self, number};
use crate::timeline::Timeline;

/// A listing's first column has this many hex digits, and no `0x`.
const LISTED_DIGITS: usize = 8;
const SOURCE_EXTENSIONS: [&str; 9] = ["c", "h", "cc", "cpp", "cxx", "hpp", "s", "inc", "inl"];

/// How the start of a place is given.
pub enum Start<'a> {
    /// A number, with any offset added.
    Address(Addr),
    /// A name, and perhaps an offset in bytes.
    Name(&'a str, Option<u32>),
    /// The code of a source line.
    Line(NamedCode),
    /// A C expression.
    Expression,
}

/// A place as it was typed, taken apart.
pub struct PlaceText<'a> {
    /// The space before the `@`.
    pub space: Option<Space>,
    /// The text between the space and the length.
    pub text: &'a str,
    /// What kind of text that is.
    pub start: Start<'a>,
    /// The number of bytes after the colon.
    pub length: Option<u32>,
    symbols: &'a Symbols,
}

/// If `word` may have been copied from `disasm`, says what the user probably means.
pub fn link_address_hint(word: &str, symbols: &Symbols) -> Option<String> {
    let start = word.rsplit('@').next()?.split([':', '+']).next()?;
    let listed = u32::from_str_radix(start, 16).ok().map(Addr);
    let Some(listed) = listed.filter(|_| start.len() == LISTED_DIGITS) else {
        return symbols.link_address_hint(Addr(number(start).ok()?));
    };
    let known = symbols.known_name(listed);
    let in_hex = known.map(|_| format!("that is {}", symbols.describe(listed)));
    let meant = symbols.link_address_hint(listed).or(in_hex)?;
    Some(format!("{start} is hex only with 0x: {meant}"))
}

/// Reads a place that must be one range of device addresses.
pub fn parse_range(word: &str, symbols: &Symbols) -> Result<Region, String> {
    PlaceText::without_space(word, symbols)?.region()
}

/// The bytes of a C expression whose address is the same at every event.
fn region_of(expression: &str, symbols: &Symbols) -> Result<Region, String> {
    let context = Context::without_run(symbols);
    let region = context
        .value_of(expression)
        .and_then(|value| context.region(&value));
    region.map_err(|error| error.to_string())
}

/// The code of `FILE:LINE`. It is `None` if `word` is something else, such as a member and a length.
fn line_of(word: &str, symbols: &Symbols) -> Option<Result<NamedCode, String>> {
    let (path, line) = word.rsplit_once(':')?;
    let extension = path.rsplit_once('.')?.1.to_ascii_lowercase();
    let line = line
        .parse()
        .ok()
        .filter(|_| symbols.find(path).is_empty())?;
    let found = symbols.program().code_of_line(path, line);
    let is_file = || SOURCE_EXTENSIONS.contains(&&*extension) && region_of(path, symbols).is_err();
    (found.is_ok() || is_file()).then_some(found)
}

impl<'a> Start<'a> {
    fn of(text: &'a str, symbols: &Symbols) -> Result<Self, String> {
        let (name, offset) = text.split_once('+').unzip();
        let name = name.unwrap_or(text);
        let is_c = PlaceText::looks_like_c(text) && symbols.program().find(name).is_empty();
        let offset = offset.map(number).transpose();
        if !name.starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(if is_c {
                Self::Expression
            } else {
                Self::Name(name, offset?)
            });
        }
        match number(name).and_then(|base| Ok(Addr(base) + offset?.unwrap_or(0))) {
            Ok(address) => Ok(Self::Address(address)),
            Err(_) if is_c => Ok(Self::Expression),
            Err(error) => Err(link_address_hint(text, symbols).unwrap_or(error.into())),
        }
    }
}

impl<'a> PlaceText<'a> {
    /// Says whether `text` has an operator of C that no place has.
    pub fn looks_like_c(text: &str) -> bool {
        text.contains(['[', '*', '&', '>']) || text.contains('.') && !text.starts_with('.')
    }

    /// Takes `word` apart. Whether its name stands for anything shows only when that is asked.
    pub fn parse(word: &'a str, symbols: &'a Symbols) -> Result<Self, String> {
        let word = word.trim();
        let spaced = word
            .split_once('@')
            .filter(|_| symbols.find(word).is_empty());
        let unknown =
            |name| format!("`{name}` is not code-scratch, data-scratch, image, staged or memory");
        let space = spaced.map(|(name, _)| name.parse().map_err(|_| unknown(name)));
        let (space, rest) = (space.transpose()?, spaced.map_or(word, |(_, rest)| rest));
        let (text, start, length) = if let Some(code) = line_of(rest, symbols) {
            (rest, Start::Line(code?), None)
        } else {
            let text = match text::fields(rest)[..] {
                [key, name, ..]
                    if key.eq_ignore_ascii_case("reg") && symbols.find(key).is_empty() =>
                {
                    &rest[..key.len() + 1 + name.len()]
                }
                ref fields => fields[0],
            };
            let length = rest.get(text.len() + 1..).map(number).transpose()?;
            (text, Start::of(text, symbols)?, length)
        };
        Ok(Self {
            space,
            text,
            start,
            length,
            symbols,
        })
    }

    /// Takes `word` apart as `parse` does, but refuses a space, since only a device address will
    /// do.
    pub(crate) fn without_space(word: &'a str, symbols: &'a Symbols) -> Result<Self, String> {
        let place = Self::parse(word, symbols)?;
        let refusal = |space| Err(format!("this takes a device address; leave out {space}@"));
        place.space.map_or(Ok(place), refusal)
    }

    /// The bytes that `--flag` names. An address alone means a word.
    pub(crate) fn flag(word: &'a str, symbols: &'a Symbols) -> Result<Vec<Region>, String> {
        let place = Self::without_space(word, symbols)?;
        let is_address = place.length.is_none()
            && matches!(place.start, Start::Address(_) | Start::Name(_, Some(_)));
        let bytes = |Extent { region, .. }| {
            if is_address {
                Region::new(region.base, 4)
            } else {
                region
            }
        };
        Ok(place.extents()?.into_iter().map(bytes).collect())
    }

    /// What is wrong with a lane whose register is no variable, and whose number needs no working out.
    fn bad_lane(&self) -> Option<String> {
        let bare = self.text.trim_start_matches("reg:").trim_start_matches('$');
        let (name, rest) = bare.split_once('.')?;
        let index = rest.split_once('[')?.1.strip_suffix(']')?;
        let is_lane = matches!(RegisterName::parse(name)?, RegisterName::Wide(_))
            && self.symbols.find(name).is_empty();
        bare.parse::<Lane>()
            .err()
            .filter(|_| is_lane && number::<u32>(index).is_ok())
    }

    /// The register that it names, if any. A name that a symbol has too is refused.
    pub fn register(&self) -> Result<Option<RegisterName>, String> {
        let (text, found) = (self.text, self.symbols.find(self.text));
        let symbol = found.iter().find(|named| named.name == text);
        let is_only_a_register =
            RegisterName::is_marked(text) && !text.contains(['+', '-', '[', ' ']);
        match (RegisterName::parse(text), symbol) {
            _ if self.length.is_some() || self.symbols.tile(text).is_some() => Ok(None),
            (None, None) if let Some(problem) = self.bad_lane() => Err(problem),
            (None, None) if is_only_a_register => Err(text::unknown("a register", text, [""; 0])),
            (Some(_), Some(symbol)) => Err(format!(
                "`{text}` is both a register and a symbol, at {}; write reg:{text} for the one, or \
                 {text}:{} for the other",
                symbol.spot.address,
                symbol.size.max(1)
            )),
            (register, _) => Ok(register),
        }
    }

    /// Every run of addresses that it names. A symbol alone covers all of its bytes.
    pub(crate) fn extents(&self) -> Result<Vec<Extent>, String> {
        let symbols = self.symbols;
        let with_hint = |error| link_address_hint(self.text, symbols).unwrap_or(error);
        let mut found = match self.start {
            Start::Line(ref code) => return Ok(Extent::of_code(code, true, symbols)),
            Start::Address(address) => vec![Extent::of(Region::new(address, 1))],
            Start::Name(name, _) => Extent::of_symbol(name, symbols).map_err(with_hint)?,
            Start::Expression => vec![Extent::of(region_of(self.text, symbols)?)],
        };
        // An offset or a length counts from a tile's first byte.
        if matches!(self.start, Start::Name(_, Some(_))) || self.length.is_some() {
            found.retain(|extent| extent.is_start);
        }
        for Extent { region, .. } in &mut found {
            if let Start::Name(_, Some(offset)) = self.start {
                *region = Region::new(region.base + offset, 1);
            }
            region.size = self.length.unwrap_or(region.size);
            if region.end() > 1 << 32 {
                return Err(format!("{region} passes the top of memory"));
            }
        }
        Ok(found)
    }

    /// The extents of a place that is meant as code. A function's inlined copies count too.
    pub(crate) fn code_extents(&self) -> Result<Vec<Extent>, String> {
        let described = match (&self.start, self.length) {
            (Start::Name(..) | Start::Expression, None) => {
                self.symbols.program().code_of_function(self.text)
            }
            _ => NamedCode::default(),
        };
        let found = Extent::of_code(&described, false, self.symbols);
        match self.extents() {
            Err(error) if found.is_empty() => Err(error),
            named => Ok([found, named.unwrap_or_default()].concat()),
        }
    }

    fn only(&self, found: Vec<Extent>) -> Result<Region, String> {
        let name = if let Start::Name(name, _) = self.start {
            name
        } else {
            self.text
        };
        Extent::only(name, found, self.symbols)
    }

    /// The one range of addresses that it names.
    pub fn region(&self) -> Result<Region, String> {
        self.only(self.extents().or_else(|_| self.code_extents())?)
    }

    /// The one instruction with which its line or its function begins.
    pub fn entry(&self) -> Result<Addr, String> {
        Ok(self.only(self.code_extents()?)?.base)
    }

    /// Resolves the place to a register of `view`'s core in `window`, or to bytes. The bytes lie in
    /// the space that was typed, or else in that of `view`.
    pub fn place(
        &self,
        timeline: &Timeline,
        mut view: View,
        window: Window,
    ) -> Result<Place, String> {
        if let Some(register) = self.register()? {
            return Ok(Place::Register(view.core, register.in_window(window)));
        }
        let widened = |error: String| error.replace("not an address", "not a register, an address");
        let region = self.region().map_err(widened)?;
        view.space = self.space.unwrap_or(view.space);
        Ok(Place::Bytes(
            view.locate(timeline, region.base).span(region.size),
        ))
    }
}
