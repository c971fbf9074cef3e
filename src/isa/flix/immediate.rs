//! The 16 bits that a relocation replaces in an instruction.

use super::{gather, scatter};

/// Where an instruction keeps each bit of a `const16` immediate, from bit 0 up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Immediate(pub [u8; 16]);

impl Immediate {
    /// The layout of a scalar `const16`, which keeps its immediate in bits 8 to 23.
    pub const SCALAR: Self = Self([8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23]);

    /// The bits of an instruction that the immediate occupies.
    pub fn mask(self) -> u128 {
        scatter(&self.0, u32::MAX)
    }

    /// The immediate that `instruction` holds.
    pub fn read(self, instruction: u128) -> u16 {
        gather(&self.0, instruction) as u16
    }

    /// Returns `instruction` with its immediate replaced by `value`.
    pub fn write(self, instruction: u128, value: u16) -> u128 {
        instruction & !self.mask() | scatter(&self.0, value.into())
    }
}
