//! A file that goes into a run.

use crate::files::MIB;
use crate::text;

/// A file that goes into a run. Traces keep it whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// Without its folder, which says nothing about the run.
    pub name: String,
    pub bytes: Vec<u8>,
    /// The files to which an ELF file has left its DWARF.
    pub debug_files: Vec<Vec<u8>>,
}

impl Input {
    pub fn new(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            name: text::printable(name),
            bytes: bytes.into(),
            debug_files: Vec::new(),
        }
    }
}

/// For a blob, and for all firmware files together.
pub const MAX_INPUT: u64 = 64 * MIB;
