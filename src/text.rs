//! Numbers and names, as users type them and as they are shown.

use std::path::Path;

/// Longer names are cut: they are labels on a screen, not content.
const LONGEST_NAME: usize = 200;

fn steers_a_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `value` as JSON. Serde leaves some of the characters that could steer a terminal as they are.
pub fn json(value: &serde_json::Value) -> String {
    let plain = value.to_string();
    if !plain.contains(steers_a_terminal) {
        return plain;
    }
    let escaped = |c| match steers_a_terminal(c) {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.into(),
    };
    plain.chars().map(escaped).collect()
}

/// `text` with everything that could steer a terminal written as an escape.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers_a_terminal(c) {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
    }
    shown
}

/// [`printable`] for text of several lines.
pub fn printable_lines(text: &str) -> String {
    text.lines()
        .map(|line| printable(&line.replace('\t', "    ")))
        .collect::<Vec<_>>()
        .join("\n")
}

/// A name from a user's file, fit to be shown.
pub fn name(bytes: &[u8]) -> String {
    match bytes
        .get(..LONGEST_NAME)
        .filter(|_| bytes.len() > LONGEST_NAME)
    {
        Some(head) => printable(&String::from_utf8_lossy(head)) + "...",
        None => printable(&String::from_utf8_lossy(bytes)),
    }
}

/// A path, fit to be shown.
pub fn path(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// Why a word cannot be read as a number.
#[derive(Debug, thiserror::Error)]
pub enum NumberError {
    /// The word is neither a decimal number nor a hex one with `0x`.
    #[error("`{0}` is not a number; write it in decimal, or in hex with 0x")]
    Malformed(String),
    /// The number does not fit the type that was asked for.
    #[error("`{0}` is too large here")]
    TooLarge(String),
}

impl From<NumberError> for String {
    fn from(error: NumberError) -> Self {
        error.to_string()
    }
}

/// Reads a decimal or `0x` number, in either letter case, with `_` allowed.
pub fn number<T: TryFrom<u64>>(text: &str) -> Result<T, NumberError> {
    let plain = text.trim().replace('_', "").to_ascii_lowercase();
    let (digits, radix) = plain
        .strip_prefix("0x")
        .map_or((plain.as_str(), 10), |digits| (digits, 16));
    if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(NumberError::Malformed(name(text.as_bytes())));
    }
    let value = u64::from_str_radix(digits, radix)
        .ok()
        .and_then(|value| T::try_from(value).ok());
    value.ok_or_else(|| NumberError::TooLarge(name(text.as_bytes())))
}

/// Writes a number with commas, as in `1,234,567`.
pub fn grouped(number: impl Into<u64>) -> String {
    let digits = number.into().to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// Writes a count with its noun, as in `1 byte` and `2 bytes`.
pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!(
        "{} {noun}{}",
        grouped(count),
        if count == 1 { "" } else { "s" }
    )
}

/// Writes bytes as pairs of hex digits with spaces between them, as in `36 41 00`.
pub fn hex_bytes(bytes: &[u8]) -> String {
    bytes
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Reads pairs of hex digits, with or without spaces between them.
pub fn bytes_from_hex(text: &str) -> Option<Vec<u8>> {
    let digits = text
        .chars()
        .filter(|c| !c.is_whitespace())
        .map(|c| c.to_digit(16))
        .collect::<Option<Vec<_>>>()?;
    let (pairs, odd) = digits.as_chunks();
    odd.is_empty().then(|| {
        pairs
            .iter()
            .map(|[high, low]| (high << 4 | low) as u8)
            .collect()
    })
}

/// "; did you mean `x`?" when one of `known` is close to `word`, else nothing.
pub fn suggestion<S: AsRef<str>>(word: &str, known: impl IntoIterator<Item = S>) -> String {
    let word = name(word.to_lowercase().as_bytes());
    let scored = known.into_iter().map(|known| {
        (
            strsim::damerau_levenshtein(&word, &known.as_ref().to_lowercase()),
            known,
        )
    });
    match scored.min_by_key(|(distance, _)| *distance) {
        Some((distance, known)) if distance <= word.len().div_ceil(3) => {
            format!("; did you mean `{}`?", known.as_ref())
        }
        _ => String::new(),
    }
}

/// Splits at each `:` that is no part of a `::`, as in a C++ name.
pub fn fields(word: &str) -> Vec<&str> {
    let is_lone =
        |&(at, _): &(usize, &str)| !word[..at].ends_with(':') && !word[at + 1..].starts_with(':');
    let ends = word
        .match_indices(':')
        .filter(is_lone)
        .map(|(at, _)| at)
        .chain([word.len()]);
    let mut start = 0;
    ends.map(|end| &word[std::mem::replace(&mut start, end + 1)..end])
        .collect()
}

/// A symbol's name without what a compiler adds for a function's copies and its static variables,
/// as in `scale$constprop$0` and `count.1`.
pub(crate) fn without_suffix(name: &str) -> &str {
    name.split(['.', '$'])
        .next()
        .filter(|stem| !stem.is_empty())
        .unwrap_or(name)
}

/// The name of the function that a symbol such as `scale.isra.0` is a whole copy of.
pub(crate) fn cloned_function(name: &str) -> Option<&str> {
    let is_of_a_copy = |suffix: &str| {
        ["constprop", "isra", "lto_priv", "llvm", "specialized"].contains(&suffix)
            || suffix.parse::<u64>().is_ok()
    };
    let stem = without_suffix(name);
    let mut suffixes = name.split(['.', '$']).skip(1);
    (stem != name && suffixes.all(is_of_a_copy)).then_some(stem)
}

/// A C++ name without its parameters, such as `queue::push`; `None` for any other name.
pub(crate) fn demangled(name: &str) -> Option<String> {
    let symbol =
        cpp_demangle::Symbol::new(name.as_bytes().strip_prefix(b"_Z").and(Some(name))?).ok()?;
    let text = symbol
        .demangle_with_options(
            &cpp_demangle::DemangleOptions::new()
                .no_params()
                .no_return_type(),
        )
        .ok()?;
    Some(self::name(text.as_bytes()))
}

/// Whether `typed` is the mangled name with its parameters, as in `push(int)`.
pub(crate) fn is_signature_of(mangled: &str, typed: &str) -> bool {
    let whole = cpp_demangle::Symbol::new(mangled).ok().and_then(|symbol| {
        symbol
            .demangle_with_options(&cpp_demangle::DemangleOptions::new().no_return_type())
            .ok()
    });
    whole.is_some_and(|whole| ends_in_name(&whole, typed))
}

/// Whether `typed` is `name`, perhaps without its spaces or its outer namespaces.
pub(crate) fn ends_in_name(name: &str, typed: &str) -> bool {
    let mut rest = name.bytes().rev().filter(|&byte| byte != b' ');
    typed
        .bytes()
        .rev()
        .filter(|&byte| byte != b' ')
        .all(|byte| rest.next() == Some(byte))
        && rest.next().is_none_or(|byte| byte == b':')
}

/// The message that `word` is not `what`, with a suggestion if one of `known` is close to it.
pub fn unknown<S: AsRef<str>>(
    what: &str,
    word: &str,
    known: impl IntoIterator<Item = S>,
) -> String {
    format!(
        "`{}` is not {what}{}",
        name(word.as_bytes()),
        suggestion(word, known)
    )
}

/// Reads text from a trace, and makes it fit to be shown.
pub(crate) fn printable_field<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<String, D::Error> {
    serde::Deserialize::deserialize(from).map(|text: String| printable(&text))
}

/// The shortest text for `value` that still gives it after `rounded`, which narrows a number to its type.
pub(crate) fn shortest_float(value: f32, rounded: fn(f32) -> f32) -> String {
    let mut candidates = (0..6).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
    format!(
        "{:?}",
        candidates
            .find(|&short| rounded(short) == value)
            .unwrap_or(value)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_every_spelling() {
        for text in ["4096", "4_096", "0x1000", "0X10_00", " 4096 "] {
            assert_eq!(number::<u32>(text).unwrap(), 4096);
        }
        assert_eq!(number::<u32>("0xAbC").unwrap(), 0xabc);
        assert!(matches!(number::<u8>("256"), Err(NumberError::TooLarge(_))));
        for text in ["", "0x", "-1", "+1", "12a"] {
            assert!(
                matches!(number::<u32>(text), Err(NumberError::Malformed(_))),
                "{text}"
            );
        }
    }

    #[test]
    fn names_cannot_steer_a_terminal() {
        assert_eq!(name(b"a\x1b[2J\xffb\n"), "a\\u{1b}[2J\u{fffd}b\\n");
        assert_eq!(name(&[b'x'; 5000]).len(), LONGEST_NAME + 3);
    }
}
