//! Reads a place as users type it: a register, or bytes.

use super::{Space, View, parse_range};
use crate::model::{Place, RegisterName, Window};
use crate::symbols::Symbols;
use crate::timeline::Timeline;

/// Splits `[SPACE@]REST`.
pub fn split_space(word: &str) -> Result<(Option<Space>, &str), String> {
    let Some((space, rest)) = word.split_once('@') else {
        return Ok((None, word));
    };
    let unknown =
        |_| format!("`{space}` is not code-scratch, data-scratch, image, staged or memory");
    Ok((Some(space.parse().map_err(unknown)?), rest))
}

/// `None` if `word` is no register's name. One that a symbol has too is refused.
pub fn register_named(word: &str, symbols: &Symbols) -> Result<Option<RegisterName>, String> {
    let Some(register) = RegisterName::parse(word) else {
        return match RegisterName::is_marked(word)
            && symbols.find(word).is_empty()
            && !word.contains(['+', '-', '[', ' '])
        {
            true => Err(super::parse::unknown("a register", word, [""; 0])),
            false => Ok(None),
        };
    };
    match symbols.find(word).iter().find(|named| named.name == word) {
        Some(symbol) => Err(format!(
            "`{word}` is both a register and a symbol, at {}; write reg:{word} for the one, or {word}:{} for the other",
            symbol.spot.address,
            symbol.size.max(1)
        )),
        None => Ok(Some(register)),
    }
}

/// A register of `view`'s core in `window`, or bytes in `view`.
pub fn parse_place(
    word: &str,
    timeline: &Timeline,
    view: View,
    window: Window,
) -> Result<Place, String> {
    match register_named(word, timeline.symbols())? {
        Some(register) => Ok(Place::Register(view.core, register.in_window(window))),
        None => {
            let region = parse_range(word, timeline.symbols());
            let region = region
                .map_err(|error| error.replace("not an address", "not a register, an address"))?;
            Ok(Place::Bytes(
                view.locate(timeline, region.base).span(region.size),
            ))
        }
    }
}
