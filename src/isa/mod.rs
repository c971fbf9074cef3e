//! The instruction set. One table, in `table.rs`, is behind decoding, encoding and listing, and
//! `meaning` says what each operation does.

mod code;
mod decoded;
pub mod dispatch;
mod external;
pub mod flix;
mod grade;

mod bits;
pub mod idma;
mod lane;
pub mod meaning;
pub mod mpu;
mod operand;
mod operation;
pub mod pool;
mod register;
mod special;
mod syntax;
mod table;

pub(crate) use bits::{replace_bits, sign_extend};
pub use code::Code;
pub use decoded::{Decoded, Dialect};
pub use external::{External, Line};
pub use grade::Grade;
pub use lane::{Lane, LaneType};
pub use operand::{Anchor, Operand, Role};
pub use operation::{Argument, Operation};
pub use register::{AddressRegister, FileRow, RegisterFile, WideRegister};
pub use special::{Field, Special};
pub use syntax::{Syntax, Token, TokenKind};
pub use table::{Op, Row, TABLE};

use std::sync::LazyLock;

/// A decoded scalar instruction. Targets are kept as distances, so it does not depend on its
/// address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Which instruction it is.
    pub op: Op,
    /// The operands' values, in the order of the row's operands. The rest are 0.
    pub operands: [i32; 4],
}

/// An operand that its field cannot hold.
#[derive(Debug, PartialEq, Eq)]
pub struct BadOperand {
    /// Which operand it is, counted from 0 in assembly order.
    pub position: usize,
}

/// The length of the scalar instruction that starts with `first_byte`, or `None` for a bundle.
#[inline]
pub fn scalar_length(first_byte: u8) -> Option<u32> {
    match first_byte & 0xF {
        0..=7 => Some(3),
        8..=0xD => Some(2),
        _ => None,
    }
}

/// Reads up to four bytes as a little-endian word. Missing bytes count as 0.
#[inline]
pub fn word_of(bytes: &[u8]) -> u32 {
    if let Some(&word) = bytes.first_chunk() {
        return u32::from_le_bytes(word);
    }
    bytes
        .iter()
        .rev()
        .fold(0, |word, &byte| word << 8 | u32::from(byte))
}

/// What a load gives its register, when it has read `width` bytes that hold `value`.
#[inline(always)]
pub(crate) fn loaded(value: u32, width: u8, is_signed: bool) -> u32 {
    if is_signed {
        sign_extend(value, 8 * u32::from(width) - 1)
    } else {
        value
    }
}

/// The low `width` bytes of `value`.
#[inline(always)]
pub(crate) fn low_bytes(value: u32, width: u8) -> u32 {
    value & u32::MAX >> (32 - 8 * u32::from(width))
}

impl Instruction {
    /// Decodes `word`, which holds the instruction's bytes and nothing above them. Returns `None`
    /// if no row of the table matches.
    pub fn decode(word: u32) -> Option<Self> {
        static FIXED_BITS: LazyLock<Vec<u32>> =
            LazyLock::new(|| TABLE.iter().map(Row::fixed_bits).collect());
        let (row, _) = TABLE
            .iter()
            .zip(&*FIXED_BITS)
            .find(|(row, fixed)| word & **fixed == row.pattern)?;
        let mut operands = [0; 4];
        for (value, operand) in operands.iter_mut().zip(row.operands) {
            *value = operand.read(word);
        }
        Some(Self {
            op: row.op,
            operands,
        })
    }

    /// The instruction as a little-endian word, or the first operand that does not fit.
    pub fn encode(&self) -> Result<u32, BadOperand> {
        self.typed_operands().enumerate().try_fold(
            self.op.row().pattern,
            |word, (position, (operand, value))| {
                Ok(word | operand.write(value).ok_or(BadOperand { position })?)
            },
        )
    }

    pub(crate) fn typed_operands(&self) -> impl Iterator<Item = (&'static Operand, i32)> + use<> {
        self.op.row().operands.iter().zip(self.operands)
    }

    /// The instruction in the form that it shares with the operations of a bundle.
    pub fn operation(&self) -> Operation {
        let arguments = self.typed_operands().map(|(operand, value)| Argument {
            role: operand.role,
            value,
        });
        Operation::new(self.op.row().mnemonic, Some(self.op), arguments)
    }
}

/// A part of the opcode space that holds real instructions whose encodings the table lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Family {
    /// The opcodes that are set aside for floating point.
    #[strum(to_string = "floating point")]
    FloatingPoint,
    /// The opcodes that hold instructions whose encodings are not published.
    #[strum(to_string = "an unpublished instruction")]
    Extension,
    /// The start of a bundle that belongs to another Xtensa core.
    #[strum(to_string = "an instruction of another core")]
    OtherCore,
}

impl Family {
    /// The family in which an unknown `word` lies, or `None` if it lies in none.
    pub fn of(word: u32) -> Option<Self> {
        match (word & 0xF, word >> 16 & 0xF, word >> 20) {
            (3, ..) | (0, 0x8 | 0xE | 0xF, _) => Some(Self::FloatingPoint),
            (0, 0x6 | 0x7 | 0x9 | 0xC | 0xD, _) => Some(Self::Extension),
            // What is left of the space that `call12` has on other cores.
            (5, ..) => Some(Self::Extension),
            // Another core's code is read only as far as its first bundle, which starts like this.
            (0xE | 0xF, ..) => Some(Self::OtherCore),
            _ => None,
        }
    }
}
