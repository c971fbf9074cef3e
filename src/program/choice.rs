//! Who says which encoding a file's code has.

use crate::isa::flix::Encoding;

/// What the user and the target say about the encoding.
#[derive(Clone, Copy, Debug)]
pub struct FlixChoice {
    /// The encoding that `--flix` gives, which overrides what any file shows.
    pub option: Option<Encoding>,
    /// The target's encoding, which is used when a file does not show its own.
    pub target: Encoding,
}

/// What decided a file's encoding, or that it is for another core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// The user gave `--flix`.
    Option,
    /// The file's `.xtensa.info` names a core that is not a Vision Q7.
    CoreInfo,
    /// The blocks of instructions in `.xt.prop` fit only one encoding, or neither.
    Properties,
    /// The code decodes clearly better in one encoding than in the other.
    Code,
    /// The file does not show its encoding, so the target's is assumed.
    Target,
}
