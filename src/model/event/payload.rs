//! The bytes that loading a segment writes.

use super::{Cell, Data, Origin};

/// What a copy from a file or a zero-fill puts in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Payload {
    /// Bytes that are copied from a file.
    File {
        /// Where the bytes start in the file.
        offset: u32,
        /// The bytes themselves.
        bytes: Vec<u8>,
    },
    /// That many zero bytes.
    Zeros(u32),
}

impl Payload {
    /// The payload as data to write. A file's bytes are marked with `origin`, and zeros as zeroed.
    pub fn data(&self, origin: Origin) -> Data<'_> {
        match self {
            Self::File { bytes, .. } => Data::Bytes(bytes, origin),
            Self::Zeros(length) => Data::Fill(Cell::ZEROED, *length),
        }
    }

    /// How many bytes it writes.
    pub fn size(&self) -> u32 {
        match self {
            Self::File { bytes, .. } => bytes.len() as u32,
            Self::Zeros(length) => *length,
        }
    }
}
