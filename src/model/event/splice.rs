//! How the loader writes a relocation's value into a word or an instruction.

use crate::address::{Addr, Region};
use crate::formats::elf::{ByteOrder, RelocId};
use crate::isa::flix::{self, Encoding, Format, FormatTable, Immediate};
use crate::model::{Bank, Data, Location, Origin};
use crate::target::Side;
use serde::{Deserialize, Serialize};
use std::fmt;
use strum::Display;

/// The 16 bits of a 32-bit value that an instruction's immediate takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum Half {
    /// Bits 0 to 15.
    Low,
    /// Bits 16 to 31.
    High,
}

impl Half {
    /// This half of `value`.
    pub fn of(self, value: u32) -> u16 {
        if self == Self::High {
            (value >> 16) as u16
        } else {
            value as u16
        }
    }
}

/// What the loader takes a relocation's site to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A 32-bit word in that byte order, which need not be aligned.
    Word(ByteOrder),
    /// A 3-byte instruction, whose immediate takes that half of the value.
    Scalar(Half),
    /// A FLIX bundle of that format in encoding B, whose immediate takes that half.
    Bundle(Format, Half),
    /// A FLIX bundle of that format in encoding A, whose immediate takes that half.
    BundleInA(Format, Half),
}

impl Form {
    pub(crate) fn in_bundle(encoding: Encoding, format: Format, half: Half) -> Self {
        match encoding {
            Encoding::A => Self::BundleInA(format, half),
            Encoding::B => Self::Bundle(format, half),
        }
    }

    /// The encoding and the format that the loader took a bundle for.
    pub fn layout(self) -> Option<(Encoding, Format)> {
        match self {
            Self::Word(_) | Self::Scalar(_) => None,
            Self::Bundle(format, _) => Some((Encoding::B, format)),
            Self::BundleInA(format, _) => Some((Encoding::A, format)),
        }
    }

    fn table(self) -> Option<&'static FormatTable> {
        self.layout()
            .and_then(|(encoding, format)| encoding.table(format))
    }

    /// Where the immediate lies and which half goes there; `None` for a word.
    pub fn field(self) -> Option<(Immediate, Half)> {
        match self {
            Self::Word(_) => None,
            Self::Scalar(half) => Some((Immediate::SCALAR, half)),
            Self::Bundle(_, half) | Self::BundleInA(_, half) => {
                Some((self.table()?.immediate?, half))
            }
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Word(_) => f.pad("word"),
            Self::Scalar(_) => f.pad("scalar"),
            Self::Bundle(format, _) | Self::BundleInA(format, _) => format.fmt(f),
        }
    }
}

/// A relocated value goes into a word or into an instruction's immediate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    /// The relocation that is applied.
    pub reloc: RelocId,
    /// The scratch buffer that holds the site.
    pub side: Side,
    /// The device address of the word or instruction.
    pub site: Addr,
    /// What the loader takes the site to be.
    pub form: Form,
    /// The whole relocated value, even if only half of it is written.
    pub value: Addr,
    /// The bytes that the loader read, from [`Splice::region`]'s start: the instruction, or the
    /// aligned words.
    pub before: [u8; 16],
}

impl Splice {
    /// The bytes that the loader reads: the instruction, or the one or two aligned words that hold
    /// the site.
    pub fn region(&self) -> Region {
        match self.form {
            Form::Word(_) => Region::new(
                Addr(self.site.0 & !3),
                if self.shift() == 0 { 4 } else { 8 },
            ),
            _ => Region::new(self.site, self.form.table().map_or(3, |table| table.length)),
        }
    }

    /// How many bits into its aligned word a word site starts.
    pub fn shift(&self) -> u32 {
        8 * (self.site.0 & 3)
    }

    /// The bits of [`Splice::before`] that take the value.
    pub fn mask(&self) -> u128 {
        self.form
            .field()
            .map_or(u128::from(u32::MAX) << self.shift(), |(immediate, _)| {
                immediate.mask()
            })
    }

    /// The bytes of [`Splice::before`] with the value written in.
    pub fn after(&self) -> [u8; 16] {
        let before = flix::bits_of(&self.before);
        let after = match (self.form, self.form.field()) {
            (_, Some((immediate, half))) => immediate.write(before, half.of(self.value.0)),
            (Form::Word(order), _) => {
                before & !self.mask() | flix::bits_of(&order.write(self.value.0)) << self.shift()
            }
            _ => before,
        };
        after.to_le_bytes()
    }

    /// Calls `write` with the new bytes. Only those that hold a bit of the value count as written.
    pub(super) fn writes(&self, mut write: impl FnMut(Location, Data)) {
        let after = self.after();
        let mut offset = 0;
        for run in self
            .mask()
            .to_le_bytes()
            .chunk_by(|one, next| (*one == 0) == (*next == 0))
        {
            if run[0] != 0 {
                let to = Bank::Scratch(self.side).at(self.region().base + offset as u32);
                write(
                    to,
                    Data::Bytes(&after[offset..][..run.len()], Origin::Relocated),
                );
            }
            offset += run.len();
        }
    }
}
