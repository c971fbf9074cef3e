//! How instructions are coded, which the writer and the reader must agree on.
//!
//! Nearly all events are instructions, and a general serialiser spends some twenty bytes on each.
//! But an instruction mostly does what it did the last time it ran: the same code, the same kinds
//! of effect, the same successor, and operands that are the same or one stride on. So both ends
//! keep that template for each address, and an effect is one control byte that says which guesses
//! held. The templates start empty in each chunk.

use crate::address::Addr;
use crate::model::event::Shape;

pub const SITES: usize = 4096;

// A control byte has three bits for each of an effect's two operands, and these flags.
pub const JUMPS: u8 = 0x40;
pub const HAS_MORE: u8 = 0x80;
/// This stands for the effect of an instruction that has none.
pub const NO_EFFECT: u8 = 7;

// A control byte whose second operand has mode 7 is no effect. It changes what both ends know.
pub const DIRECTIVE: u8 = 7 << 3;
pub const OTHER_EVENT: u8 = DIRECTIVE;
pub const NEW_CONTEXT: u8 = DIRECTIVE | 1;
pub const NEW_PC: u8 = DIRECTIVE | 2;
pub const NEW_CODE: u8 = DIRECTIVE | 3;
pub const NEW_SHAPE: u8 = DIRECTIVE | 4;
pub const NEW_TARGET: u8 = DIRECTIVE | 5;
pub const LOOPED: u8 = DIRECTIVE | 6;

// These are the modes of an operand. The last three give its distance from the last value.
const SAME: u8 = 0;
const STRIDE: u8 = 1;
const RECENT: u8 = 2;
const ONE_BYTE: u8 = 3;
const TWO_BYTES: u8 = 4;
const FOUR_BYTES: u8 = 5;

/// No two instructions start within two bytes of each other.
#[inline(always)]
pub fn site_of(pc: Addr) -> usize {
    (pc.0 >> 1) as usize % SITES
}

/// Values that were seen lately at any address, each placed by a hash of itself.
pub type Recent = [u32; 256];

#[inline(always)]
fn hash_of(value: u32) -> u8 {
    (value.wrapping_mul(0x9E37_79B1) >> 24) as u8
}

/// One operand of one effect of the instruction at some address.
#[derive(Clone, Copy, Default)]
pub struct Track {
    last: u32,
    stride: u32,
}

impl Track {
    #[inline(always)]
    fn advance(&mut self, recent: &mut Recent, value: u32) {
        *self = Self {
            last: value,
            stride: value.wrapping_sub(self.last),
        };
        recent[usize::from(hash_of(value))] = value;
    }

    /// Gives the operand's mode.
    #[inline(always)]
    pub fn put(&mut self, recent: &mut Recent, column: &mut Vec<u8>, value: u32) -> u8 {
        let distance = value.wrapping_sub(self.last);
        let mode = if distance == 0 {
            return SAME;
        } else if distance == self.stride {
            STRIDE
        } else {
            // Which of these it is cannot be predicted, so there is no branch between them.
            use std::hint::select_unpredictable as select;
            let fits = |bits: u32| distance.wrapping_add(1 << (bits - 1)) < 1 << bits;
            let is_recent = !fits(8) & (recent[usize::from(hash_of(value))] == value);
            let mode = select(
                is_recent,
                RECENT,
                FOUR_BYTES - u8::from(fits(16)) - u8::from(fits(8)),
            );
            let length =
                column.len() + usize::from([0, 0, 1, 1, 2, 4, 0, 0u8][usize::from(mode) % 8]);
            column.extend_from_slice(
                &select(is_recent, hash_of(value).into(), distance).to_le_bytes(),
            );
            column.truncate(length);
            mode
        };
        self.advance(recent, value);
        mode
    }

    #[inline(always)]
    pub fn take(&mut self, recent: &mut Recent, column: &mut &[u8], mode: u8) -> Option<u32> {
        use crate::trace::columns::take;
        let distance = match mode {
            SAME => return Some(self.last),
            STRIDE => self.stride,
            RECENT => recent[usize::from(take::<1>(column)?[0])].wrapping_sub(self.last),
            ONE_BYTE => i8::from_le_bytes(take(column)?) as u32,
            TWO_BYTES => i16::from_le_bytes(take(column)?) as u32,
            _ => u32::from_le_bytes(take(column)?),
        };
        self.advance(recent, self.last.wrapping_add(distance));
        Some(self.last)
    }
}

/// What one effect of an instruction was the last time.
#[derive(Clone, Copy, Default)]
pub struct Template {
    pub shape: Shape,
    pub tracks: [Track; 2],
}

/// Few instructions have more than one effect, so room for the further ones is made when one does.
#[inline(always)]
pub fn further(templates: &mut Vec<Template>, position: usize) -> &mut Template {
    if position >= templates.len() {
        templates.resize(position + 1, Template::default());
    }
    &mut templates[position]
}
