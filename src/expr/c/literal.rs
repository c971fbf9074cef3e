//! C's numbers and characters, each with the type that C gives it on a 32-bit core.

use crate::text;

#[derive(Clone, Copy, Debug)]
pub(super) enum Literal {
    Integer {
        value: u64,
        is_unsigned: bool,
        is_long: bool,
    },
    Float(f32),
    Double(f64),
    Character(u8),
    Bool(bool),
}

impl Literal {
    pub const ZERO: Self = Self::Integer {
        value: 0,
        is_unsigned: false,
        is_long: false,
    };

    /// Reads a literal, or gives `None` if `word` is meant as a name.
    pub fn parse(word: &str) -> Option<Result<Self, String>> {
        let malformed = |what| format!("`{}` is not {what}", text::name(word.as_bytes()));
        Some(match word.as_bytes() {
            [b'0'..=b'9' | b'.', ..] => {
                let plain = word.to_ascii_lowercase().replace(['_', '\''], "");
                integer(&plain).or_else(|| float(&plain)).ok_or_else(|| {
                    malformed(match plain.as_bytes() {
                        [b'0', b'0'..=b'9', ..] => "a number; in C one that starts with 0 is octal",
                        _ => "a number, or is too large",
                    })
                })
            }
            [b'\'', rest @ ..] => rest
                .strip_suffix(b"'")
                .and_then(character)
                .map(Self::Character)
                .ok_or_else(|| malformed("one character")),
            b"true" => Ok(Self::Bool(true)),
            b"false" => Ok(Self::Bool(false)),
            b"NULL" | b"nullptr" => Ok(Self::ZERO),
            _ => return None,
        })
    }
}

/// Reads an integer, which takes the first type that holds it. Only a decimal number passes over
/// the unsigned types.
fn integer(word: &str) -> Option<Literal> {
    let number = word.trim_end_matches(['u', 'l']);
    let suffix = Some(&word[number.len()..])
        .filter(|suffix| ["", "l", "ll"].contains(&suffix.trim_matches('u')))?;
    let (digits, radix) = match number.as_bytes() {
        [b'0', b'x', ..] => (&number[2..], 16),
        [b'0', b'b', ..] => (&number[2..], 2),
        [b'0', _, ..] => (number, 8),
        _ => (number, 10),
    };
    let value = u64::from_str_radix(digits, radix).ok()?;
    let may_be_unsigned = suffix.contains('u') || radix != 10;
    let is_long = suffix.contains("ll")
        || value
            > if may_be_unsigned {
                u32::MAX.into()
            } else {
                i32::MAX as u64
            };
    let is_unsigned = suffix.contains('u')
        || value
            > if is_long {
                i64::MAX as u64
            } else {
                i32::MAX as u64
            };
    Some(Literal::Integer {
        value,
        is_unsigned,
        is_long,
    })
}

fn float(word: &str) -> Option<Literal> {
    let number = word.strip_suffix(['f', 'l']).unwrap_or(word);
    if let Some(hex) = number.strip_prefix("0x") {
        let (digits, exponent) = hex.split_once('p')?;
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let mantissa = u64::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
        let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
        let value = mantissa as f64 * exponent.exp2();
        return Some(if word.ends_with('f') {
            Literal::Float(value as f32)
        } else {
            Literal::Double(value)
        });
    }
    match word.ends_with('f') {
        _ if !number.contains(['.', 'e']) => None,
        true => number.parse().ok().map(Literal::Float),
        false => number.parse().ok().map(Literal::Double),
    }
}

fn character(inside: &[u8]) -> Option<u8> {
    let number = |digits, radix| u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    match inside {
        [b'\\', b'x', digits @ ..] => number(digits, 16),
        [b'\\', b'0'..=b'7', ..] => number(&inside[1..], 8),
        [b'\\', letter] => {
            let position = b"abefnrtv\\'\"?".iter().position(|known| known == letter)?;
            Some(b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\"?"[position])
        }
        &[letter] => Some(letter),
        _ => None,
    }
}

/// The bytes of a C string, which is given without its quotes.
pub(crate) fn unescaped(inside: &str) -> Result<Vec<u8>, String> {
    let (mut bytes, mut rest) = (Vec::new(), inside.as_bytes());
    loop {
        let digits = |from: &[u8], radix, most| {
            from.iter()
                .take(most)
                .take_while(|&&own| char::from(own).is_digit(radix))
                .count()
        };
        let length = match rest {
            [] => return Ok(bytes),
            [b'\\', b'x', more @ ..] => 2 + digits(more, 16, usize::MAX),
            [b'\\', b'0'..=b'7', more @ ..] => 2 + digits(more, 8, 2),
            [b'\\', _, ..] => 2,
            [b'\\'] => return Err("the text lacks its closing \"".into()),
            [b'"', ..] => return Err("a \" inside the text is written \\\"".into()),
            _ => 1,
        };
        let (one, later) = rest.split_at(length);
        let unknown = || {
            format!(
                "`{}` is not one of C's escapes for a byte; a backslash is written \\\\",
                text::name(one)
            )
        };
        bytes.push(character(one).ok_or_else(unknown)?);
        rest = later;
    }
}
