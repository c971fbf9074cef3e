//! Arithmetic on some of a word's bits.

/// Copies bit `sign` of `value` into all the bits above it.
#[inline]
pub(crate) fn sign_extend(value: u32, sign: u32) -> u32 {
    ((value << (31 - sign)) as i32 >> (31 - sign)) as u32
}

/// `old`, with the bits under `mask` taken from `new`.
#[inline]
pub(crate) fn replace_bits(old: u32, new: u32, mask: u32) -> u32 {
    old & !mask | new & mask
}
