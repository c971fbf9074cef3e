//! Bytes read as the elements of a tile.

use crate::isa::{LaneType, word_of};

/// The type as which the elements of a tile are read. It has NumPy's name, and the short one that lanes have.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumMessage,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(ascii_case_insensitive)]
pub enum Element {
    /// A signed 32-bit integer.
    #[default]
    #[strum(to_string = "int32", serialize = "i32")]
    Int32,
    /// An unsigned 32-bit integer.
    #[strum(to_string = "uint32", serialize = "u32")]
    Uint32,
    /// A signed 16-bit integer.
    #[strum(to_string = "int16", serialize = "i16")]
    Int16,
    /// An unsigned 16-bit integer.
    #[strum(to_string = "uint16", serialize = "u16")]
    Uint16,
    /// A signed 8-bit integer.
    #[strum(to_string = "int8", serialize = "i8")]
    Int8,
    /// An unsigned 8-bit integer.
    #[strum(to_string = "uint8", serialize = "u8")]
    Uint8,
    /// An IEEE 754 single-precision float.
    #[strum(to_string = "float32", serialize = "f32")]
    Float32,
    /// An IEEE 754 half-precision float.
    #[strum(to_string = "float16", serialize = "f16")]
    Float16,
    /// A 16-bit float that is the upper half of a single-precision one.
    #[strum(to_string = "bfloat16", serialize = "bf16")]
    Bfloat16,
    /// A signed 64-bit integer.
    #[strum(to_string = "int64", serialize = "i64")]
    Int64,
    /// An unsigned 64-bit integer.
    #[strum(to_string = "uint64", serialize = "u64")]
    Uint64,
}

impl Element {
    /// The size of one element, in bytes.
    pub fn size(self) -> u32 {
        match self {
            Self::Int8 | Self::Uint8 => 1,
            Self::Int16 | Self::Uint16 | Self::Float16 | Self::Bfloat16 => 2,
            Self::Int32 | Self::Uint32 | Self::Float32 => 4,
            Self::Int64 | Self::Uint64 => 8,
        }
    }

    /// An array of this type as it is typed, as in `int32:32x16`.
    pub fn with_shape(self, shape: &[u32]) -> String {
        format!(
            "{self}:{}",
            Vec::from_iter(shape.iter().map(u32::to_string)).join("x")
        )
    }

    /// The length of the longest text that an element of this type can have.
    pub fn widest(self) -> usize {
        match self {
            Self::Int8 | Self::Uint8 => 4,
            Self::Int16 | Self::Uint16 => 6,
            Self::Int32 | Self::Uint32 | Self::Float16 => 11,
            Self::Bfloat16 | Self::Float32 => 14,
            Self::Int64 | Self::Uint64 => 20,
        }
    }

    /// The shortest text that reads back as the same value.
    pub fn text(self, bytes: &[u8]) -> String {
        let word = word_of(bytes);
        let long = u64::from(word) | u64::from(word_of(bytes.get(4..).unwrap_or_default())) << 32;
        match self {
            Self::Int64 => (long as i64).to_string(),
            Self::Uint64 => long.to_string(),
            Self::Int32 => (word as i32).to_string(),
            Self::Int16 => (word as i16).to_string(),
            Self::Int8 => (word as i8).to_string(),
            Self::Uint32 | Self::Uint16 | Self::Uint8 => word.to_string(),
            Self::Float32 => format!("{:?}", f32::from_bits(word)),
            Self::Float16 => LaneType::F16.text(word.into()),
            Self::Bfloat16 => {
                crate::text::shortest_float(half::bf16::from_bits(word as u16).into(), |value| {
                    half::bf16::from_f32(value).into()
                })
            }
        }
    }
}
