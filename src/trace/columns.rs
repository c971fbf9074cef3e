//! What all formats have in common in reading a block of columns.

use crate::isa::flix::{self, Encoding};
use crate::isa::{Code, word_of};

/// The flag for FLIX encoding A, which is set in the byte that gives a bundle's length.
const ENCODING_A: u8 = 0x80;

#[inline]
pub fn take<const N: usize>(column: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = column.split_first_chunk()?;
    *column = rest;
    Some(*taken)
}

/// Splits a block into its parts. It starts with the length of each. If any bytes are `stored`, they are the last part.
pub fn parts<'a, const N: usize>(mut raw: &'a [u8], mut stored: &'a [u8]) -> Option<[&'a [u8]; N]> {
    let mut lengths = raw.split_off(..4 * N)?;
    let mut parts = [&[][..]; N];
    for part in &mut parts {
        let length = u32::from_le_bytes(take(&mut lengths)?) as usize;
        let from = if raw.is_empty() {
            &mut stored
        } else {
            &mut raw
        };
        *part = from.split_off(..length)?;
    }
    Some(parts)
}

pub(crate) fn put_code(details: &mut Vec<u8>, code: Code) {
    let length = code.length() as u8;
    let (flag, bytes) = match code {
        Code::Scalar(word) => (0, u128::from(word).to_le_bytes()),
        Code::Bundle { encoding, bytes } => (
            if encoding == Encoding::A {
                ENCODING_A
            } else {
                0
            },
            bytes,
        ),
    };
    details.push(length | flag);
    details.extend(&bytes[..length.into()]);
}

pub(crate) fn take_code(details: &mut &[u8]) -> Option<Code> {
    let [head] = take(details)?;
    let length = usize::from(head & !ENCODING_A);
    let bytes = details.split_off(..length)?;
    let encoding = if head & ENCODING_A == 0 {
        Encoding::B
    } else {
        Encoding::A
    };
    let code = if length <= 3 {
        Code::Scalar(word_of(bytes))
    } else {
        Code::Bundle {
            encoding,
            bytes: flix::bits_of(bytes).to_le_bytes(),
        }
    };
    (code.length() as usize == length).then_some(code)
}
