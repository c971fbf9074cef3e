//! The inputs of a run of kernels.

use super::Input;
use crate::address::Rows;
use crate::formats::neff::{ListedKernel, Record};
use crate::target::Chip;

/// What a run keeps of a NEFF: one graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NeffRun {
    /// The name of the NEFF file.
    pub name: String,
    /// The libraries after the first, which is the blob, each named as the kernel list names it.
    pub further_libraries: Vec<Input>,
    /// The graph's kernel list, whose rows the program's calls refer to.
    pub kernels: Vec<ListedKernel>,
    /// The records of the graph's program, in order.
    pub program: Vec<Record>,
    /// Whether the digest in the NEFF's header fails to match its contents.
    pub has_wrong_digest: bool,
    /// The chip that it was compiled for, if it names a known one.
    pub chip: Option<Chip>,
}

/// A file that the host writes into memory before the first kernel runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadedFile {
    /// The file's name and contents.
    pub input: Input,
    /// Where the file goes: an address or a symbol, with an optional `+OFFSET`.
    pub place: String,
    /// How the bytes are spread over rows, or `None` if they lie in one stretch.
    pub rows: Option<Rows>,
}

/// A circular buffer into which a core writes text, with a count of all the bytes ever written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogRing {
    /// Where the buffer is: an address or a symbol, with an optional `+OFFSET`.
    pub text: String,
    /// The size of the buffer in bytes.
    pub size: u32,
    /// Where the 32-bit count is, in the same form as `text`.
    pub count: String,
}
