//! Parsers for the values of options.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

/// A parser for one of an enum's names, which help and completions list.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames
        + std::str::FromStr<Err = strum::ParseError>
        + Clone
        + Send
        + Sync
        + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|word| word.parse::<T>())
}

/// Splits `FILE@REST` at its last `@`.
pub(crate) fn file_and_place(word: &OsString) -> Option<(PathBuf, String)> {
    let bytes = word.as_bytes();
    let split = bytes.iter().rposition(|&byte| byte == b'@')?;
    Some((
        OsString::from_vec(bytes[..split].to_vec()).into(),
        String::from_utf8_lossy(&bytes[split + 1..]).into_owned(),
    ))
}
