//! Operand fields. Each way of writing one sits beside its inverse.

use crate::address::Addr;
use crate::isa::RegisterFile;

/// What an operand means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An address register that is read.
    Read,
    /// An address register that is written.
    Write,
    /// An address register that is read and written.
    Update,
    /// A boolean register, b0 to b15.
    Boolean,
    /// A register of this file, whose registers are wider than a word.
    Wide(RegisterFile),
    /// A special register, by its number.
    Special,
    /// A constant that the instruction holds.
    Number,
    /// The immediate of `const16`.
    Half,
    /// An address, which the instruction holds as a distance from this anchor.
    Target(Anchor),
}

/// What a target's distance is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// The instruction's own address.
    Pc,
    /// The instruction's address, rounded down to a multiple of 4. Calls count from here.
    WordBelow,
    /// The instruction's address, rounded up to a multiple of 4. `l32r` counts from here.
    WordAbove,
}

impl Anchor {
    /// The address that distances are counted from, for an instruction at `pc`.
    #[inline]
    pub fn of(self, pc: Addr) -> Addr {
        // The interpreter asks this of every jump, and would mispredict a match.
        let above = u32::from(matches!(self, Self::WordAbove));
        let aligned = u32::from(!matches!(self, Self::Pc));
        Addr((pc + 3 * above).0 & !(3 * aligned))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Bits {
    pub shift: u32,
    pub width: u32,
}

pub(super) const BRANCH_CONSTANTS: [i32; 16] =
    [-1, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32, 64, 128, 256];
pub(super) const UNSIGNED_BRANCH_CONSTANTS: [i32; 16] = [
    32768, 65536, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32, 64, 128, 256,
];

/// How the raw bits of a field stand for a value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Coding {
    /// The value is `raw * scale + offset`, where the top `negatives` raw values stand for those
    /// below zero.
    Linear {
        negatives: i32,
        scale: i32,
        offset: i32,
    },
    Table(&'static [i32; 16]),
}

impl Coding {
    pub fn value(self, raw: u32, width: u32) -> i32 {
        match self {
            Self::Table(values) => values[raw as usize % values.len()],
            Self::Linear {
                negatives,
                scale,
                offset,
            } => {
                let raw = raw as i32;
                let count = 1 << width;
                let steps = if raw >= count - negatives {
                    raw - count
                } else {
                    raw
                };
                steps * scale + offset
            }
        }
    }

    /// The inverse of [`Coding::value`], where a field of `width` bits can hold `value`.
    pub fn raw(self, value: i32, width: u32) -> Option<u32> {
        let raw = match self {
            Self::Table(values) => values.iter().position(|&listed| listed == value)? as u32,
            Self::Linear { scale, offset, .. } => {
                value.checked_sub(offset)?.checked_div(scale)? as u32
            }
        };
        Some(raw & ((1 << width) - 1)).filter(|&raw| self.value(raw, width) == value)
    }

    /// Describes the values that fit, for an error message.
    pub(crate) fn allowed(self, width: u32) -> String {
        match self {
            Self::Table(values) => format!(
                "one of {}",
                values.map(|value| value.to_string()).join(", ")
            ),
            Self::Linear {
                negatives,
                scale,
                offset,
            } => {
                let [one, other] =
                    [-negatives, (1 << width) - negatives - 1].map(|steps| steps * scale + offset);
                let steps = if scale.abs() > 1 {
                    format!(" in steps of {}", scale.abs())
                } else {
                    String::new()
                };
                format!("{} to {}{steps}", one.min(other), one.max(other))
            }
        }
    }
}

/// An operand field of a scalar instruction: where its bits lie, and how they stand for a value.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// What the operand means.
    pub role: Role,
    /// The field's pieces, least significant first.
    pieces: &'static [Bits],
    coding: Coding,
}

impl Operand {
    pub(super) const fn new(role: Role, pieces: &'static [Bits]) -> Self {
        Self {
            role,
            pieces,
            coding: Coding::Linear {
                negatives: 0,
                scale: 1,
                offset: 0,
            },
        }
    }

    pub(super) const fn linear(self, negatives: i32, scale: i32, offset: i32) -> Self {
        Self {
            coding: Coding::Linear {
                negatives,
                scale,
                offset,
            },
            ..self
        }
    }

    pub(super) const fn table(self, values: &'static [i32; 16]) -> Self {
        Self {
            coding: Coding::Table(values),
            ..self
        }
    }

    /// The bits of an instruction word that the field occupies.
    pub fn mask(&self) -> u32 {
        self.scatter(u32::MAX)
    }

    fn width(&self) -> u32 {
        self.pieces.iter().map(|bits| bits.width).sum()
    }

    fn gather(&self, word: u32) -> u32 {
        self.pieces.iter().rev().fold(0, |raw, bits| {
            raw << bits.width | word >> bits.shift & ((1 << bits.width) - 1)
        })
    }

    fn scatter(&self, mut raw: u32) -> u32 {
        let mut word = 0;
        for bits in self.pieces {
            word |= (raw & ((1 << bits.width) - 1)) << bits.shift;
            raw >>= bits.width;
        }
        word
    }

    /// The operand's value in the instruction `word`.
    pub fn read(&self, word: u32) -> i32 {
        self.coding.value(self.gather(word), self.width())
    }

    /// The instruction bits that encode `value`, or `None` if the field cannot hold it.
    pub fn write(&self, value: i32) -> Option<u32> {
        Some(self.scatter(self.coding.raw(value, self.width())?))
    }

    /// Describes the values that fit, for an error message.
    pub(crate) fn allowed(&self) -> String {
        self.coding.allowed(self.width())
    }
}
