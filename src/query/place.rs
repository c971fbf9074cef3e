//! Reads a place as users type it: a register, or bytes.

use super::{Space, View, parse_range};
use crate::isa::{AddressRegister, VectorRegister};
use crate::model::{Lanes, Place, Register, Window};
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

/// `ar0` to `ar63` are the address registers, whatever the window.
pub(super) fn register(word: &str, window: Window) -> Option<Register> {
    let word = word.to_ascii_lowercase();
    let physical = word
        .strip_prefix("ar")
        .and_then(|number| number.parse::<u8>().ok());
    match (physical, word.parse::<AddressRegister>()) {
        (Some(number @ 0..64), _) => Some(Window::at(number / 8).register(number % 8)),
        (_, Ok(name)) => Some(window.register(name)),
        _ => word
            .parse()
            .ok()
            .map(Register::Special)
            .or_else(|| lanes(&word)),
    }
}

/// `v3`, or `v3.15` for its last word.
fn lanes(word: &str) -> Option<Register> {
    let Some((register, number)) = word.split_once('.') else {
        return word.parse().ok().map(Lanes::whole);
    };
    Some(Lanes::word(
        register.parse().ok()?,
        number
            .parse()
            .ok()
            .filter(|&number| number < VectorRegister::WORDS)?,
    ))
}

/// A register of `view`'s core in `window`, or bytes in `view`.
pub fn parse_place(
    word: &str,
    timeline: &Timeline,
    view: View,
    window: Window,
) -> Result<Place, String> {
    if let Some(name) = word.to_ascii_lowercase().strip_prefix("reg:") {
        let found = register(name, window)
            .ok_or_else(|| super::parse::unknown("a register", name, [""; 0]))?;
        return Ok(Place::Register(view.core, found));
    }
    let is_symbol = |named: &&crate::program::Named| named.name == word;
    match (
        register(word, window),
        timeline.symbols().find(word).iter().find(is_symbol),
    ) {
        (Some(_), Some(symbol)) => Err(format!(
            "`{word}` is both a register and a symbol, at {}; write reg:{word} for the one, or \
             {word}:{} for the other",
            symbol.spot.address,
            symbol.size.max(1)
        )),
        (Some(found), None) => Ok(Place::Register(view.core, found)),
        (None, _) => {
            let region = parse_range(word, timeline.symbols());
            let region = region
                .map_err(|error| error.replace("not an address", "not a register, an address"))?;
            Ok(Place::Bytes(
                view.locate(timeline, region.base).span(region.size),
            ))
        }
    }
}
