//! The inputs of a run of kernels.

use super::Input;
use crate::address::Rows;
use crate::formats::neff::{ListedKernel, Record};
use crate::target::Chip;

/// What a run keeps of a NEFF: one graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NeffRun {
    pub name: String,
    /// Each is named as the kernel list names it.
    pub further_libraries: Vec<Input>,
    pub kernels: Vec<ListedKernel>,
    pub program: Vec<Record>,
    pub has_wrong_digest: bool,
    /// The chip that it was compiled for, if it names a known one.
    pub chip: Option<Chip>,
}

/// A file that the host writes into memory before the first kernel runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadedFile {
    pub input: Input,
    /// An address or a symbol, with an optional `+OFFSET`.
    pub place: String,
    pub rows: Option<Rows>,
}

/// Text that a core writes round and round, and the count of the bytes that it has ever written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogRing {
    pub text: String,
    pub size: u32,
    pub count: String,
}
