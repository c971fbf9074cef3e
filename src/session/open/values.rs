//! Parsers for the values of options.

use clap::builder::{PossibleValuesParser, TypedValueParser};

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
