//! An instruction's bytes.

use super::flix::{self, Bundle, Encoding};
use super::{Decoded, scalar_length, word_of};

/// The bytes of one instruction, before they are decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// A scalar instruction, with its 2 or 3 bytes as a little-endian word.
    Scalar(u32),
    /// A FLIX bundle.
    Bundle {
        /// The encoding in which the bytes are to be read.
        encoding: Encoding,
        /// The bytes in memory order. Zeros follow those of a short bundle.
        bytes: [u8; flix::LONGEST],
    },
}

impl Code {
    /// The bundle at the start of `bytes`.
    pub fn bundle(encoding: Encoding, mut bytes: [u8; flix::LONGEST]) -> Self {
        let length = encoding.length(word_of(&bytes));
        bytes[length as usize..].fill(0);
        Self::Bundle { encoding, bytes }
    }

    /// Reads one instruction. `byte_at` is asked for each of its bytes, by offset, and for no others.
    /// Without an encoding there are no bundles.
    pub(crate) fn read<E>(
        encoding: Option<Encoding>,
        mut byte_at: impl FnMut(u32) -> Result<u8, E>,
    ) -> Result<Self, E> {
        let (mut bytes, mut length) = ([0; flix::LONGEST], 0);
        // The first byte gives a scalar instruction's length, and the fourth a bundle's.
        while length
            < encoding.map_or(scalar_length(bytes[0]).unwrap_or(3), |known| {
                known.length(word_of(&bytes))
            })
        {
            bytes[length as usize] = byte_at(length)?;
            length += 1;
        }
        Ok(
            match encoding.filter(|_| scalar_length(bytes[0]).is_none()) {
                Some(encoding) => Self::Bundle { encoding, bytes },
                None => Self::Scalar(word_of(&bytes)),
            },
        )
    }

    /// The instruction's length in bytes.
    #[inline]
    pub fn length(&self) -> u32 {
        match self {
            Self::Scalar(word) => 3 - (word >> 3 & 1),
            Self::Bundle { encoding, bytes } => encoding.length(word_of(bytes)),
        }
    }

    /// Whether it is a `jx`.
    #[inline]
    pub(crate) fn is_indirect_jump(self) -> bool {
        const JX: u32 = 0x00_00A0;
        const REGISTER: u32 = 0xF00;
        matches!(self, Self::Scalar(word) if word & !REGISTER == JX)
    }

    /// Decodes the bytes as an instruction of the Q7.
    pub fn decoded(&self) -> Decoded {
        match self {
            Self::Scalar(word) => Decoded::scalar(*word),
            Self::Bundle { encoding, bytes } => {
                Decoded::Bundle(Bundle::at_start_of(bytes, *encoding))
            }
        }
    }
}
