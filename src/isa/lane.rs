//! The types as which the bytes of a wide register are read.

use super::{RegisterFile, WideRegister};
use crate::text::shortest_float;
use half::f16;
use std::fmt;
use std::ops::Range;

/// What each lane of a wide register holds. Traces store the positions, so the order never changes.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::FromRepr,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[repr(u8)]
pub enum LaneType {
    /// A word, which is shown in hex. It stands where nothing says more.
    #[default]
    U32,
    /// A signed integer of 8 bits.
    I8,
    /// An unsigned integer of 8 bits.
    U8,
    /// A signed integer of 16 bits.
    I16,
    /// An unsigned integer of 16 bits.
    U16,
    /// A signed integer of 32 bits.
    I32,
    /// A signed integer of 64 bits.
    I64,
    /// A half-precision float.
    F16,
    /// A single-precision float.
    F32,
    /// A signed integer of 24 bits.
    I24,
    /// A signed integer of 48 bits.
    I48,
    /// A signed integer of 96 bits.
    I96,
    /// The bit of a mask that stands for a lane of 8 bits.
    B8,
    /// The two bits of a mask that stand for a lane of 16 bits.
    B16,
    /// The four bits of a mask that stand for a lane of 32 bits.
    B32,
}

impl LaneType {
    /// How many bits of its register a lane takes.
    #[inline]
    pub const fn bits(self) -> usize {
        match self {
            Self::B8 => 1,
            Self::B16 => 2,
            Self::B32 => 4,
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 | Self::F16 => 16,
            Self::I24 => 24,
            Self::U32 | Self::I32 | Self::F32 => 32,
            Self::I48 => 48,
            Self::I64 => 64,
            Self::I96 => 96,
        }
    }

    /// The type of a mask that has one lane for each of these.
    pub const fn mask(self) -> Self {
        match self.bits() {
            1 | 8 => Self::B8,
            2 | 16 => Self::B16,
            _ => Self::B32,
        }
    }

    /// Whether it is the type of a mask's lanes.
    pub fn is_mask(self) -> bool {
        self.bits() < 8
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        !(self.is_mask() || self.is_float() || matches!(self, Self::U8 | Self::U16 | Self::U32))
    }

    /// The types as which the registers of `file` can be read.
    pub fn of_file(file: RegisterFile) -> &'static [Self] {
        use LaneType::*;
        match file {
            RegisterFile::MASK => &[U32, B8, B16, B32],
            RegisterFile::ACCUMULATOR => &[U32, I24, I48, I96],
            _ => &[U32, I8, U8, I16, U16, I32, I64, F16, F32],
        }
    }

    /// The length of the longest text that a lane can have.
    pub fn widest(self) -> usize {
        match self {
            Self::U32 => 8,
            Self::F16 => 10,
            Self::F32 => 14,
            _ if self.is_mask() => 1,
            _ => self.text(1 << (self.bits() - 1)).len(),
        }
    }

    /// The integer that a lane with these bits holds. A mask's lane is true if its lowest bit is set.
    pub fn integer(self, bits: u128) -> i128 {
        let unused = 128 - self.bits();
        match self {
            _ if self.is_signed() => (bits << unused) as i128 >> unused,
            _ if self.is_mask() => bits as i128 & 1,
            _ => bits as i128,
        }
    }

    /// The shortest text that reads back as a lane with these bits.
    pub fn text(self, bits: u128) -> String {
        match self {
            Self::U32 => format!("{bits:08x}"),
            Self::F16 => shortest_float(f16::from_bits(bits as u16).into(), |value| {
                f16::from_f32(value).into()
            }),
            Self::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            _ => self.integer(bits).to_string(),
        }
    }
}

/// One lane of a wide register, such as `v3.f16[5]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lane {
    /// The register.
    pub register: WideRegister,
    /// The type as which the register is read.
    pub of_type: LaneType,
    /// The lane's position, from 0 in the lowest bytes.
    pub number: u8,
}

impl WideRegister {
    /// How many lanes of that type it has.
    pub fn lane_count(self, of_type: LaneType) -> usize {
        8 * self.size() / of_type.bits()
    }

    /// Its lanes of that type, from lane 0 on.
    pub fn lanes(
        self,
        of_type: LaneType,
    ) -> impl DoubleEndedIterator<Item = Lane> + ExactSizeIterator + Clone {
        (0..self.lane_count(of_type) as u8).map(move |number| Lane {
            register: self,
            of_type,
            number,
        })
    }

    /// The lane of that type which has the register's bit `bit`.
    pub fn lane_at(self, of_type: LaneType, bit: usize) -> Lane {
        Lane {
            register: self,
            of_type,
            number: (bit % (8 * self.size()) / of_type.bits()) as u8,
        }
    }
}

impl Lane {
    /// The bits of its register that it takes.
    pub fn bits(self) -> Range<usize> {
        let first = usize::from(self.number) * self.of_type.bits();
        first..first + self.of_type.bits()
    }

    /// Its bits among the `bytes` of its register.
    pub fn read(self, bytes: &[u8]) -> u128 {
        let Range { start, end } = self.bits();
        super::flix::bits_of(&bytes[start / 8..end.div_ceil(8)]) >> (start % 8)
            & ((1 << (end - start)) - 1)
    }

    /// Changes it among the `bytes` of its register.
    pub(crate) fn write(self, bytes: &mut [u8], value: u128) {
        let changed = (self.read(bytes) ^ value & ((1 << self.of_type.bits()) - 1))
            << (self.bits().start % 8);
        let own = bytes[self.bits().start / 8..].iter_mut();
        own.zip(changed.to_le_bytes())
            .for_each(|(byte, change)| *byte ^= change);
    }

    /// Its value among the `bytes` of its register, as text.
    pub fn text(self, bytes: &[u8]) -> String {
        self.of_type.text(self.read(bytes))
    }
}

/// A word is written `v3.5`.
impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            register,
            of_type,
            number,
        } = self;
        f.pad(&match of_type {
            LaneType::U32 => format!("{register}.{number}"),
            _ => format!("{register}.{of_type}[{number}]"),
        })
    }
}

impl std::str::FromStr for Lane {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let usage = || format!("`{text}` is not a lane, such as v3.f16[5]");
        let (register, rest) = text.split_once('.').ok_or_else(usage)?;
        let register: WideRegister = register.parse().map_err(|()| usage())?;
        let (name, number) = rest
            .strip_suffix(']')
            .and_then(|rest| rest.split_once('['))
            .unwrap_or(("u32", rest));
        let of_type = register.lane_type_named(name)?;
        let number = crate::text::number(number.trim()).map_err(|_| usage())?;
        let last = register.lane_count(of_type) - 1;
        register
            .lanes(of_type)
            .nth(number)
            .ok_or_else(|| format!("{register}.{of_type} has lanes 0 to {last}"))
    }
}

impl WideRegister {
    /// The type of lane that `name` stands for, if this register can be read as that.
    pub fn lane_type_named(self, name: &str) -> Result<LaneType, String> {
        let types = LaneType::of_file(self.file());
        name.parse()
            .ok()
            .filter(|named| types.contains(named))
            .ok_or_else(|| {
                let names = Vec::from_iter(types.iter().map(LaneType::to_string));
                format!(
                    "`{name}` is not a type of {self}'s lanes; those are {}",
                    names.join(", ")
                )
            })
    }
}
