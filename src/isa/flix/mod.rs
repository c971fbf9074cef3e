//! FLIX bundles: several operations in one instruction, a slot each.
//!
//! No slot encoding is published. The tables in `a/` and `b/` were inferred from real code and are
//! model-labelled; `docs/bundles.md` describes their columns. Nothing here knows an opcode.

mod bundle;
mod encode;
mod immediate;
mod tables;

use strum::{Display, EnumString, VariantArray, VariantNames};

pub use bundle::{Bundle, Obstacle, Slot};
pub use encode::{EncodeError, Request, Written, encode};
pub use immediate::Immediate;
pub use tables::{Field, FormatTable, OperationRow, Pattern, Runs, SlotTable};

/// The most bytes that an instruction has.
pub const LONGEST: usize = 16;

/// Vision Q7 chips lay out their bundles in one of two incompatible ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(ascii_case_insensitive)]
pub enum Encoding {
    /// The encoding of Sunda (trn1) and the TH1520.
    A,
    /// The encoding of Cayman, Mariana, the EIC7700 and the AX650.
    B,
}

impl Encoding {
    /// The two encodings, with A first.
    pub const BOTH: [Self; 2] = [Self::A, Self::B];

    /// The length in bytes of the instruction whose first four bytes are `w0`.
    pub fn length(self, w0: u32) -> u32 {
        let [first, _, _, fourth] = w0.to_le_bytes();
        if let Some(length) = super::scalar_length(first) {
            return length;
        }
        match (first & 0xF, self, fourth & 3) {
            (0xF, Self::A, 0 | 2) | (0xF, Self::B, 1) => 8,
            (0xF, Self::B, 3) => 10,
            _ => 16,
        }
    }

    /// The table of the format that a whole bundle matches, or `None` if it matches none.
    pub fn format_of(self, bundle: &[u8]) -> Option<&'static FormatTable> {
        let bits = bits_of(bundle);
        self.formats()
            .iter()
            .find(|table| table.length as usize == bundle.len() && table.pattern.matches(bits))
    }

    /// The table of `format`, or `None` if this encoding has no such format.
    pub fn table(self, format: Format) -> Option<&'static FormatTable> {
        self.formats().iter().find(|table| table.format == format)
    }
}

/// The mnemonic of every row of both encodings, with repeats.
pub(crate) fn mnemonics() -> impl Iterator<Item = &'static str> {
    let slots = Encoding::BOTH
        .into_iter()
        .flat_map(Encoding::formats)
        .flat_map(|format| &format.slots);
    slots.flat_map(|slot| &slot.rows).map(|row| row.mnemonic)
}

/// The names of the bundle formats. Each encoding has its own layout for a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(ascii_case_insensitive)]
pub enum Format {
    /// A 16-byte format whose low four bits are 0xE.
    F3,
    /// A 16-byte format whose low four bits are 0xF.
    F0,
    /// A 16-byte format whose low four bits are 0xF.
    F1,
    /// A 16-byte format whose low four bits are 0xF.
    F2,
    /// A 16-byte format whose low four bits are 0xF.
    F6,
    /// A 16-byte format whose low four bits are 0xF.
    F7,
    /// A 16-byte format whose low four bits are 0xF.
    F4,
    /// A 16-byte format whose low four bits are 0xE in encoding A, and 0xF in B.
    F11,
    /// An 8-byte format.
    N0,
    /// An 8-byte format.
    N1,
    /// An 8-byte format.
    N2,
    /// A 10-byte format that only encoding B has. Its slots are unknown.
    X10,
}

/// An instruction of up to 16 bytes as one number: its bit `n` is bit `n % 8` of byte `n / 8`.
pub fn bits_of(instruction: &[u8]) -> u128 {
    instruction
        .iter()
        .take(LONGEST)
        .rev()
        .fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

/// The bits of `instruction` at `positions`, the first of them lowest.
fn gather(positions: &[u8], instruction: u128) -> u32 {
    positions.iter().rev().fold(0, |field, &position| {
        field << 1 | (instruction >> position & 1) as u32
    })
}

/// The inverse of [`gather`].
fn scatter(positions: &[u8], field: u32) -> u128 {
    let placed = positions
        .iter()
        .enumerate()
        .map(|(bit, &position)| u128::from(field >> bit & 1) << position);
    placed.fold(0, |bits, bit| bits | bit)
}
