//! How formats 1 and 2 code a number: by how it differs from a guess.

use super::columns::take;

// These say how an operand is coded. The fourth way is by its distance from the last.
const SAME: u8 = 0;
const STRIDE: u8 = 1;
const RECENT: u8 = 2;

#[inline(always)]
pub(crate) fn take_distance(column: &mut &[u8]) -> Option<u32> {
    let mut zigzag = 0;
    for shift in (0..32).step_by(7) {
        let [byte] = take(column)?;
        zigzag |= u32::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(zigzag >> 1 ^ (zigzag & 1).wrapping_neg());
        }
    }
    None
}

/// One operand of the instruction at one address.
#[derive(Clone, Copy, Default)]
pub struct Track {
    last: u32,
    stride: u32,
}

/// Values seen lately at any address, by a hash of themselves.
pub type Recent = [u32; 256];

#[inline]
fn recent_slot(value: u32) -> u8 {
    (value.wrapping_mul(0x9E37_79B1) >> 24) as u8
}

impl Track {
    #[inline]
    fn advance(&mut self, recent: &mut Recent, value: u32) {
        *self = Self {
            last: value,
            stride: value.wrapping_sub(self.last),
        };
        recent[usize::from(recent_slot(value))] = value;
    }

    #[inline(always)]
    pub fn take(&mut self, recent: &mut Recent, column: &mut &[u8], mode: u8) -> Option<u32> {
        let value = match mode {
            SAME => return Some(self.last),
            STRIDE => self.last.wrapping_add(self.stride),
            RECENT => recent[usize::from(take::<1>(column)?[0])],
            _ => self.last.wrapping_add(take_distance(column)?),
        };
        self.advance(recent, value);
        Some(value)
    }
}
