//! FLIX bundles: how long they are, which format they have, and where slot 0 keeps its immediate.
//!
//! The slot encodings are not published, so this is all that is known about a bundle.

use serde::{Deserialize, Serialize};

/// Vision Q7 chips size their bundles by one of two incompatible rules.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(ascii_case_insensitive)]
pub enum Encoding {
    A,
    B,
}

impl Encoding {
    /// The length of the instruction whose first four bytes are `w0`; `None` if they are illegal.
    pub fn length(self, w0: u32) -> Option<u32> {
        let [first, _, _, fourth] = w0.to_le_bytes();
        match (first & 0xF, self) {
            (0xE, _) => Some(16),
            (0xF, Self::A) if fourth & 7 == 7 => None,
            (0xF, Self::B) if fourth & 3 == 3 => None,
            (0xF, Self::A) => Some(if fourth & 1 == 0 { 8 } else { 16 }),
            (0xF, Self::B) => Some(if fourth & 1 == 0 { 16 } else { 8 }),
            _ => super::scalar_length(first),
        }
    }
}

/// The bundle formats of encoding B, in the order in which the loader tests for them.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantArray,
)]
#[strum(ascii_case_insensitive)]
pub enum Format {
    F3,
    F0,
    F1,
    F2,
    F6,
    F7,
    F4,
    F11,
    N0,
    N1,
    N2,
}

/// What the loader knows about a format.
pub struct Layout {
    pub length: u32,
    /// The bundle has this format when its dword `dword`, under `mask`, is `signature`.
    pub dword: u32,
    pub mask: u32,
    pub signature: u32,
    /// The bundle bits of immediate bits 8 to 15.
    high_bits: [u8; 8],
}

impl Format {
    pub fn layout(self) -> Layout {
        let (length, dword, mask, signature, high_bits) = match self {
            Self::F3 => (16, 0, 0x0000_000F, 0x0000_000E, [26, 78, 61, 81, 82, 94, 95, 96]),
            Self::F0 => (16, 3, 0x410C_0000, 0x4100_0000, [26, 84, 61, 81, 82, 80, 83, 86]),
            Self::F1 => (16, 3, 0x410E_0000, 0x4104_0000, [26, 35, 61, 79, 80, 81, 82, 83]),
            Self::F2 => (16, 3, 0x410E_8000, 0x4108_0000, [84, 79, 80, 81, 82, 61, 62, 83]),
            Self::F6 => (16, 3, 0x410E_8000, 0x4108_8000, [84, 79, 80, 81, 82, 61, 62, 71]),
            Self::F7 => (16, 3, 0x410E_0000, 0x4106_0000, [26, 35, 61, 81, 82, 79, 80, 83]),
            Self::F4 => (16, 3, 0x4100_0000, 0x4000_0000, [78, 26, 61, 96, 97, 98, 99, 100]),
            Self::F11 => (16, 3, 0x4000_0000, 0x0000_0000, [57, 58, 59, 61, 77, 81, 82, 94]),
            Self::N0 => (8, 1, 0x4000_0000, 0x0000_0000, [16, 33, 34, 50, 51, 52, 53, 54]),
            Self::N1 => (8, 1, 0x4200_0000, 0x4000_0000, [16, 33, 34, 37, 38, 41, 42, 43]),
            Self::N2 => (8, 1, 0x4200_0000, 0x4200_0000, [26, 35, 36, 33, 34, 37, 38, 40]),
        };
        Layout { length, dword, mask, signature, high_bits }
    }

    /// The format of a whole bundle.
    pub fn of(bundle: &[u8]) -> Option<Self> {
        <Self as strum::VariantArray>::VARIANTS.iter().copied().find(|format| {
            let layout = format.layout();
            layout.length as usize == bundle.len()
                && (bits_of(bundle) >> (32 * layout.dword)) as u32 & layout.mask == layout.signature
        })
    }

    pub fn immediate(self) -> Immediate {
        let mut bits = Immediate::SCALAR.0;
        bits[8..].copy_from_slice(&self.layout().high_bits);
        Immediate(bits)
    }
}

/// An instruction of up to 16 bytes as one number: its bit `n` is bit `n % 8` of byte `n / 8`.
pub fn bits_of(instruction: &[u8]) -> u128 {
    instruction.iter().take(16).rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

/// Where an instruction keeps each bit of a `const16` immediate, from bit 0 up.
#[derive(Clone, Copy, Debug)]
pub struct Immediate(pub [u8; 16]);

impl Immediate {
    pub const SCALAR: Self = Self([8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23]);

    pub fn mask(self) -> u128 {
        self.0.iter().fold(0, |mask, &position| mask | 1 << position)
    }

    pub fn read(self, instruction: u128) -> u16 {
        self.0.iter().rev().fold(0, |value, &position| value << 1 | (instruction >> position & 1) as u16)
    }

    pub fn write(self, instruction: u128, value: u16) -> u128 {
        let placed = self.0.iter().enumerate().map(|(bit, &position)| u128::from(value >> bit & 1) << position);
        placed.fold(instruction & !self.mask(), |instruction, bit| instruction | bit)
    }

    /// The `const16` that holds this immediate, as text.
    pub fn text(self, instruction: u128) -> String {
        format!("const16 a{}, {:#06x}", instruction >> 4 & 0xF, self.read(instruction))
    }
}

/// A bundle as text. Slot 0 is known only where a relocation points at it.
pub fn bundle_text(bundle: &[u8], encoding: Encoding, relocated: bool) -> String {
    match Format::of(bundle).filter(|_| encoding == Encoding::B) {
        Some(format) if relocated => format!("{{ {}; ... }} {format}", format.immediate().text(bits_of(bundle))),
        Some(format) => format!("{{ ... }} {format}"),
        None if encoding == Encoding::A => format!("{{ ... }} {} bytes, encoding A", bundle.len()),
        None => format!("{{ ... }} {} bytes, unknown format", bundle.len()),
    }
}
