//! Who says which encoding a file's code has.

use crate::isa::flix::Encoding;

/// What the user and the target say about the encoding.
#[derive(Clone, Copy, Debug)]
pub struct FlixChoice {
    pub option: Option<Encoding>,
    pub target: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Option,
    /// `.xtensa.info`.
    CoreInfo,
    /// `.xt.prop`.
    Properties,
    Code,
    Target,
}
