//! Operand fields. Each way of writing one sits beside its inverse.

use crate::address::Addr;

/// What an operand means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An address register that is read.
    Read,
    /// An address register that is written.
    Write,
    /// An address register that is read and written.
    Update,
    Boolean,
    Special,
    Number,
    /// The immediate of `const16`.
    Half,
    Target(Anchor),
}

/// What a target's distance is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Pc,
    WordBelow,
    WordAbove,
}

impl Anchor {
    #[inline]
    pub fn of(self, pc: Addr) -> Addr {
        match self {
            Self::Pc => pc,
            Self::WordBelow => Addr(pc.0 & !3),
            Self::WordAbove => Addr((pc + 3).0 & !3),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Bits {
    pub shift: u32,
    pub width: u32,
}

#[derive(Clone, Copy, Debug)]
enum Coding {
    /// `raw * scale + offset`, where the top `negatives` raw values stand for those below zero.
    Linear {
        negatives: i32,
        scale: i32,
        offset: i32,
    },
    Table(&'static [i32; 16]),
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub role: Role,
    /// The field's pieces, least significant first.
    pieces: &'static [Bits],
    coding: Coding,
}

impl Operand {
    pub(super) const fn new(role: Role, pieces: &'static [Bits]) -> Self {
        Self { role, pieces, coding: Coding::Linear { negatives: 0, scale: 1, offset: 0 } }
    }

    pub(super) const fn linear(self, negatives: i32, scale: i32, offset: i32) -> Self {
        Self { coding: Coding::Linear { negatives, scale, offset }, ..self }
    }

    pub(super) const fn table(self, values: &'static [i32; 16]) -> Self {
        Self { coding: Coding::Table(values), ..self }
    }

    pub fn mask(&self) -> u32 {
        self.scatter(u32::MAX)
    }

    fn raw_values(&self) -> i32 {
        1 << self.mask().count_ones()
    }

    fn gather(&self, word: u32) -> u32 {
        self.pieces.iter().rev().fold(0, |raw, bits| raw << bits.width | word >> bits.shift & ((1 << bits.width) - 1))
    }

    fn scatter(&self, mut raw: u32) -> u32 {
        let mut word = 0;
        for bits in self.pieces {
            word |= (raw & ((1 << bits.width) - 1)) << bits.shift;
            raw >>= bits.width;
        }
        word
    }

    pub fn read(&self, word: u32) -> i32 {
        let raw = self.gather(word) as i32;
        match self.coding {
            Coding::Table(values) => values[raw as usize],
            Coding::Linear { negatives, scale, offset } => {
                let steps = if raw >= self.raw_values() - negatives { raw - self.raw_values() } else { raw };
                steps * scale + offset
            }
        }
    }

    /// The field's bits for `value`, if it has any.
    pub fn write(&self, value: i32) -> Option<u32> {
        let raw = match self.coding {
            Coding::Table(values) => values.iter().position(|&listed| listed == value)? as u32,
            Coding::Linear { scale, offset, .. } => value.checked_sub(offset)?.checked_div(scale)? as u32,
        };
        Some(self.scatter(raw)).filter(|&bits| self.read(bits) == value)
    }

    /// The values that fit, in words.
    pub fn allowed(&self) -> String {
        match self.coding {
            Coding::Table(values) => format!("one of {}", values.map(|value| value.to_string()).join(", ")),
            Coding::Linear { negatives, scale, offset } => {
                let [one, other] = [-negatives, self.raw_values() - negatives - 1].map(|steps| steps * scale + offset);
                let steps = if scale.abs() > 1 { format!(" in steps of {}", scale.abs()) } else { String::new() };
                format!("{} to {}{steps}", one.min(other), one.max(other))
            }
        }
    }
}
