//! Reading and writing the integer lanes of a register's bytes.

use super::Vector;
use crate::isa::LaneType;

/// The bytes from the start of a register. The largest has 192, and a lane is read as a whole word. Two of these fill
/// whole cache lines.
pub type Bytes = [u8; 224];

/// A type of integer lane, as a type, so that a formula is compiled for it.
pub trait Integer: 'static {
    const TYPE: LaneType;
    const BITS: u32 = Self::TYPE.bits() as u32;
    const BYTES: usize = Self::TYPE.bits() / 8;
    /// How many such lanes a register has.
    const COUNT: usize = if Self::BYTES % 3 == 0 { 192 } else { 64 } / Self::BYTES;
    const LEAST: i64;
    const MOST: i64;
    /// The lanes of the same width that have no sign.
    type Unsigned: Integer;

    fn get(bytes: &[u8], lane: usize) -> i64;

    /// Keeps the low bits of `value`. It may spoil the next lane, so lanes are written in order.
    fn put(bytes: &mut Bytes, lane: usize, value: i64);

    #[inline(always)]
    fn saturated(value: i64) -> i64 {
        value.clamp(Self::LEAST, Self::MOST)
    }

    /// Sets each lane to what `formula` gives for its number.
    #[inline(always)]
    fn fill(bytes: &mut Bytes, formula: impl Fn(usize) -> i64) {
        for lane in 0..Self::COUNT {
            Self::put(bytes, lane, formula(lane));
        }
    }
}

/// Each line has a type, the host's type that holds it, and its unsigned twin.
macro_rules! integers {
    ($($name:ident $host:ident $unsigned:ident;)*) => {$(
        pub struct $name;

        impl Integer for $name {
            const TYPE: LaneType = LaneType::$name;
            const LEAST: i64 = ($host::MIN >> ($host::BITS - Self::BITS)) as i64;
            const MOST: i64 = ($host::MAX >> ($host::BITS - Self::BITS)) as i64;
            type Unsigned = $unsigned;

            #[inline(always)]
            fn get(bytes: &[u8], lane: usize) -> i64 {
                let held = bytes[lane * Self::BYTES..].first_chunk().map_or(0, |&own| $host::from_le_bytes(own));
                let unused = $host::BITS - Self::BITS;
                (held << unused >> unused).into()
            }

            #[inline(always)]
            fn put(bytes: &mut Bytes, lane: usize, value: i64) {
                bytes[lane * Self::BYTES..][..size_of::<$host>()].copy_from_slice(&(value as $host).to_le_bytes());
            }
        }
    )*};
}

integers! {
    I8 i8 U8;
    U8 u8 U8;
    I16 i16 U16;
    U16 u16 U16;
    I32 i32 U32;
    U32 u32 U32;
    I64 i64 I64;
    I24 i32 I24;
    I48 i64 I48;
}

/// The first 64 bits.
#[inline(always)]
pub fn mask_of(bytes: &Bytes) -> u64 {
    I64::get(bytes, 0) as u64
}

#[inline(always)]
pub fn put_mask(bytes: &mut Bytes, mask: u64) {
    I64::put(bytes, 0, mask as i64);
}

/// Gives each bit of a mask's lane the value of the lowest.
#[inline(always)]
pub fn spread(mask: u64, lanes: LaneType) -> u64 {
    let ones = (1 << lanes.mask().bits()) - 1;
    (mask & (u64::MAX / ones)) * ones
}

const LOW_BITS: u64 = u64::MAX / 0xFF;

/// Writes a mask whose lanes of type `L` are true where `test` holds.
#[inline(always)]
pub fn fill_mask<L: Integer>(bytes: &mut Bytes, test: impl Fn(usize) -> bool) {
    L::fill(bytes, |lane| -i64::from(test(lane)));
    // The product has the low bit of each of eight bytes in its top byte.
    let eight = |word: usize| {
        (I64::get(bytes, word) as u64 & LOW_BITS).wrapping_mul(0x0102_0408_1020_4080) >> 56
    };
    put_mask(
        bytes,
        (0..8).fold(0, |mask, word| mask | eight(word) << (8 * word)),
    );
}

/// Takes each byte from `new` if `mask` has its bit set, and else from `old`.
#[inline(always)]
pub fn choose(mask: u64, new: &Bytes, old: &Bytes, result: &mut Bytes) {
    let (masks, bits) = (
        mask.to_le_bytes().map(|own| [own; 8]),
        [[1, 2, 4, 8, 16, 32, 64, 128]; 8],
    );
    let (masks, bits) = (masks.as_flattened(), bits.as_flattened());
    for byte in 0..size_of::<Vector>() {
        result[byte] =
            std::hint::select_unpredictable(masks[byte] & bits[byte] != 0, new[byte], old[byte]);
    }
}
