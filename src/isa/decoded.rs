//! Any instruction, as far as it can be read: scalar or bundle, known or not, for this core or
//! another.

use super::flix::{Bundle, Encoding};
use super::{Family, Instruction, Operation, Syntax, TokenKind, scalar_length, word_of};
use crate::address::Addr;

/// Which instruction set some code is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The Vision Q7, with its bundles in this encoding.
    Q7(Encoding),
    /// Another Xtensa core, of which only the public scalar instructions are certain.
    OtherCore,
}

impl Dialect {
    /// The encoding of the bundles, or `None` for another core.
    pub fn encoding(self) -> Option<Encoding> {
        match self {
            Self::Q7(encoding) => Some(encoding),
            Self::OtherCore => None,
        }
    }

    /// The length of the instruction at the start of `bytes`; `None` for another core's bundle.
    pub fn length(self, bytes: &[u8]) -> Option<u32> {
        match self {
            Self::Q7(encoding) => Some(encoding.length(word_of(bytes))),
            Self::OtherCore => scalar_length(*bytes.first()?),
        }
    }
}

/// An instruction, decoded as far as the tables allow.
#[derive(Clone, Copy, Debug)]
pub enum Decoded {
    /// A scalar instruction that the table has.
    Scalar(Operation),
    /// A scalar word that the table lacks.
    Unknown {
        /// The instruction's bytes, as a little-endian word.
        word: u32,
        /// The part of the opcode space in which it lies, or `None` if it lies in no known family.
        family: Option<Family>,
    },
    /// A bundle of the Q7. Its format, or some of its slots, may still be unknown.
    Bundle(Bundle),
    /// Bytes that start with a bundle of another core. Where that ends is not known.
    Foreign {
        /// How many bytes are left unread.
        length: usize,
    },
}

impl Decoded {
    /// Decodes `bytes`, which must be the whole instruction and no more.
    pub fn new(bytes: &[u8], dialect: Dialect) -> Self {
        let word = word_of(bytes);
        match (scalar_length(word as u8), dialect) {
            (Some(_), Dialect::Q7(_)) => Self::scalar(word),
            (Some(_), Dialect::OtherCore) => {
                match Instruction::decode(word).filter(|found| found.op.is_universal()) {
                    Some(instruction) => Self::Scalar(instruction.operation()),
                    None => Self::Unknown {
                        word,
                        family: Some(Family::OtherCore),
                    },
                }
            }
            (None, Dialect::Q7(encoding)) => Self::Bundle(Bundle::decode(bytes, encoding)),
            (None, Dialect::OtherCore) => Self::Foreign {
                length: bytes.len(),
            },
        }
    }

    /// A Q7 instruction of 2 or 3 bytes.
    pub(crate) fn scalar(word: u32) -> Self {
        match Instruction::decode(word) {
            Some(instruction) => Self::Scalar(instruction.operation()),
            None => Self::Unknown {
                word,
                family: Family::of(word),
            },
        }
    }

    pub(crate) fn is_bundle(&self) -> bool {
        matches!(self, Self::Bundle(_) | Self::Foreign { .. })
    }

    /// The instruction's operations, with `None` for each that is unknown.
    pub fn operations(&self) -> Vec<Option<Operation>> {
        match self {
            Self::Scalar(operation) => vec![Some(*operation)],
            Self::Bundle(bundle) => bundle.operations(),
            Self::Unknown { .. } | Self::Foreign { .. } => vec![None],
        }
    }

    /// Whether every operation in it has a name.
    pub fn is_known(&self) -> bool {
        self.operations().iter().all(Option::is_some)
    }

    /// The instruction at `pc` as assembly text. `name_of` gives the text for a target address.
    pub fn syntax(&self, pc: Addr, name_of: &dyn Fn(Addr) -> String) -> Syntax {
        let unknown = |text: String| Syntax::of(TokenKind::Unknown, text);
        match self {
            Self::Scalar(operation) => operation.syntax(pc, name_of),
            Self::Bundle(bundle) => bundle.syntax(pc, name_of),
            Self::Unknown {
                word,
                family: Some(family),
            } => unknown(format!("({family}: {word:#08x})")),
            Self::Unknown { word, family: None } => {
                unknown(format!("(unknown opcode {word:#08x})"))
            }
            Self::Foreign { length } => unknown(format!(
                "{{ ? }} (a bundle of another core; {length} bytes are left unread)"
            )),
        }
    }
}
