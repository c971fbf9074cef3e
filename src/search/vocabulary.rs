//! The words that a query may have, for completion and for suggestions.

use super::term::{FormatClass, Term};
use crate::address::CoreId;
use crate::formats::elf::RelocType;
use crate::isa::flix::{self, Format};
use crate::isa::{Special, TABLE};
use crate::model::event::{FindingCode, Kind, Phase};
use crate::timeline::Timeline;
use strum::{VariantArray, VariantNames};

pub(super) const KEYS: [&str; 19] = [
    "kind", "phase", "core", "pc", "in", "op", "reloc", "type", "format", "role", "window",
    "windows", "reg", "write", "read", "value", "finding", "text", "event",
];
pub(super) const SHAPES: [(&str, FormatClass); 4] = [
    ("word", FormatClass::Word),
    ("straddling", FormatClass::Straddling),
    ("scalar", FormatClass::Scalar),
    ("bundle", FormatClass::AnyBundle),
];
pub(super) const FLAGS: [(&str, Term); 4] = [
    ("error", Term::Failure),
    ("warning", Term::Warning),
    ("biased", Term::Biased),
    ("host", Term::Host),
];

pub(super) fn values_of(key: &str, timeline: &Timeline) -> Vec<String> {
    let listed = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
    match key {
        "" => {
            let keyed = ["kind", "phase", "finding", "format", "pc", "reg", "op"]
                .into_iter()
                .flat_map(|key| values_of(key, timeline));
            FLAGS
                .iter()
                .map(|(name, _)| name.to_string())
                .chain(keyed)
                .collect()
        }
        "kind" => listed(<Kind as VariantNames>::VARIANTS),
        "phase" => listed(<Phase as VariantNames>::VARIANTS),
        "finding" => listed(<FindingCode as VariantNames>::VARIANTS),
        "role" => listed(&["site", "value"]),
        "window" => listed(&["code", "data"]),
        "windows" => listed(&["code-code", "code-data", "data-code", "data-data"]),
        "core" => CoreId::first(timeline.target().cores)
            .map(|core| core.to_string())
            .collect(),
        "op" => TABLE
            .iter()
            .map(|row| row.mnemonic)
            .chain(flix::mnemonics())
            .map(str::to_owned)
            .collect(),
        "type" => RelocType::all()
            .filter_map(RelocType::name)
            .map(|name| name.to_lowercase())
            .collect(),
        "format" => SHAPES
            .iter()
            .map(|(name, _)| name.to_string())
            .chain(Format::VARIANTS.iter().map(Format::to_string))
            .collect(),
        "reg" => (0..16)
            .map(|number| format!("a{number}"))
            .chain(Special::ALL.iter().map(|special| special.name().to_owned()))
            .collect(),
        "pc" | "in" | "write" | "read" => timeline
            .symbols()
            .all()
            .map(|named| named.name.to_owned())
            .collect(),
        _ => Vec::new(),
    }
}

/// Every word of a query that starts with `partial`, sorted.
pub fn vocabulary(partial: &str, timeline: &Timeline) -> Vec<String> {
    let key = partial
        .split_once(':')
        .map_or(String::new(), |(key, _)| key.to_ascii_lowercase());
    let (head, typed) = partial.split_at(
        partial
            .rfind([':', ','])
            .map_or(0, |separator| separator + 1),
    );
    let keys = KEYS
        .iter()
        .filter(|_| head.is_empty())
        .map(|key| format!("{key}:"));
    let fitting = keys
        .chain(values_of(&key, timeline))
        .filter(|word| word.to_lowercase().starts_with(&typed.to_lowercase()));
    fitting
        .map(|word| format!("{head}{word}"))
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}
