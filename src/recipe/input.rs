//! A file that goes into a run.

use crate::files::MIB;
use crate::text;

/// A file that goes into a run. Traces keep it whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// The file's name without its folder, which says nothing about the run.
    pub name: String,
    /// The whole contents of the file.
    pub bytes: Vec<u8>,
    /// The contents of the separate files that hold an ELF file's DWARF.
    pub debug_files: Vec<Vec<u8>>,
}

impl Input {
    /// An input with no debug files. The name is made safe to show.
    pub fn new(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            name: text::printable(name),
            bytes: bytes.into(),
            debug_files: Vec::new(),
        }
    }
}

/// The size limit in bytes for a blob, and for all firmware files together.
pub const MAX_INPUT: u64 = 64 * MIB;
/// The size limit for all the files and tiles that the host writes into memory. It is all of SBUF and 256 MiB
/// of HBM, with room for the files' headers.
pub const MAX_LOADED: u64 = 289 * MIB;
