//! The bytes that loading a segment writes.

use super::{Cell, Data, Origin};

/// What a copy from a file or a zero-fill puts in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Payload {
    File { offset: u32, bytes: Vec<u8> },
    Zeros(u32),
}

impl Payload {
    pub fn data(&self, origin: Origin) -> Data<'_> {
        match self {
            Self::File { bytes, .. } => Data::Bytes(bytes, origin),
            Self::Zeros(length) => Data::Fill(Cell::ZEROED, *length),
        }
    }

    pub fn size(&self) -> u32 {
        match self {
            Self::File { bytes, .. } => bytes.len() as u32,
            Self::Zeros(length) => *length,
        }
    }
}
