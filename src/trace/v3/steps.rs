//! How instructions are coded, which the writer and the reader must agree on.
//!
//! Nearly all events are instructions, and a general serialiser spends some twenty bytes on each.
//! But an instruction mostly does what it did the last time it ran: the same code, the same kinds
//! of effect, the same successor, and operands that are the same or one stride on. So both ends
//! keep that template for each address, and an effect is one control byte that says which guesses
//! held. The templates start empty in each chunk.
//!
//! Half of all operands need no guess. The address of a load is always one register plus one
//! constant, so its template says which, and the reader follows the address registers.

use crate::address::Addr;
use crate::isa::word_of;
use crate::model::event::Shape;
use std::hint::select_unpredictable as select;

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
pub const NEW_REGISTER: u8 = DIRECTIVE | 7;

// These are the modes of an operand. The last three give its distance from the last value.
const SAME: u8 = 0;
const STRIDE: u8 = 1;
const RECENT: u8 = 2;
const ONE_BYTE: u8 = 3;
// Mode 4 takes two bytes.
const FOUR_BYTES: u8 = 5;

/// No two instructions start within two bytes of each other. The second term keeps apart code that
/// lies a power of two apart, as a library and the dispatch vector do.
#[inline(always)]
pub fn site_of(pc: Addr) -> usize {
    ((pc.0 >> 1) + (pc.0 >> 13) * 1237) as usize % SITES
}

/// Values that were seen lately at any address, each placed by a hash of itself.
/// The upper half takes the values that are not to be kept, which spares the coding a branch.
pub type Recent = [u32; 512];

/// The size of a column's staging area. Half of it holds what a whole turn of instructions with one
/// effect each can add.
const STAGED: usize = 1 << 14;

/// The bytes of one column. The newest go to a staging area, which needs no test for room.
#[derive(Default)]
pub struct Column {
    pub earlier: Vec<u8>,
    staged: Staging,
    length: usize,
}

struct Staging(Box<[u8; STAGED + 4]>);

impl Default for Staging {
    fn default() -> Self {
        Self(Box::new([0; _]))
    }
}

impl Column {
    /// Adds the first `count` of `bytes`.
    #[inline(always)]
    fn add<const N: usize>(&mut self, bytes: [u8; N], count: usize) {
        let length = self.length;
        self.staged.0[length % STAGED..][..N].copy_from_slice(&bytes);
        self.length = length + count;
    }

    #[inline(always)]
    pub fn make_room(&mut self) {
        if self.length > STAGED / 2 {
            self.flush();
        }
    }

    #[cold]
    fn flush(&mut self) {
        self.earlier
            .extend(&self.staged.0[..std::mem::take(&mut self.length)]);
    }

    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.add([byte], 1);
    }

    #[inline(always)]
    pub fn mark_last(&mut self, bits: u8) {
        self.staged.0[self.length.wrapping_sub(1) % STAGED] |= bits;
    }

    /// A directive stands before the control byte that it applies to.
    #[inline]
    pub fn insert_before_last(&mut self, directive: u8) {
        self.push(directive);
        self.staged.0.swap(self.length - 2, self.length - 1);
    }

    /// Gives an empty column for the next chunk. All the bytes of this one are then earlier ones.
    pub fn start_anew(&mut self) -> Self {
        self.flush();
        let earlier = Vec::with_capacity(self.earlier.len() + STAGED);
        Self {
            earlier,
            ..Self::default()
        }
    }
}

#[inline(always)]
fn hash_of(value: u32) -> u8 {
    (value.wrapping_mul(0x9E37_79B1) >> 24) as u8
}

/// One operand of one effect of the instruction at some address.
#[derive(Clone, Copy, Default)]
pub struct Track {
    /// The value that it had the last time or, for a sum, the constant.
    pub last: u32,
    stride: u32,
}

/// How many bytes an operand takes in that mode.
#[inline(always)]
fn length_of(mode: u8) -> usize {
    0x0442_1100_usize >> (4 * (mode % 8)) & 7
}

// An operand's mode cannot be predicted, so nothing here branches on it.
impl Track {
    #[inline(always)]
    fn advance(&mut self, recent: &mut Recent, value: u32, is_same: bool) {
        self.stride = select(is_same, self.stride, value.wrapping_sub(self.last));
        self.last = value;
        recent[usize::from(hash_of(value)) + 256 * usize::from(is_same)] = value;
    }

    /// Gives the operand's mode.
    #[inline(always)]
    pub fn put(&mut self, recent: &mut Recent, column: &mut Column, value: u32) -> u8 {
        let distance = value.wrapping_sub(self.last);
        let fits = |bits: u32| distance.wrapping_add(1 << (bits - 1)) < 1 << bits;
        let is_recent = recent[usize::from(hash_of(value))] == value;
        let far = select(is_recent, RECENT, FOUR_BYTES - u8::from(fits(16)));
        let mode = select(
            distance == self.stride,
            STRIDE,
            select(fits(8), ONE_BYTE, far),
        );
        let mode = select(distance == 0, SAME, mode);
        let coded = select(mode == RECENT, hash_of(value).into(), distance);
        column.add(coded.to_le_bytes(), length_of(mode));
        self.advance(recent, value, distance == 0);
        mode
    }

    #[inline(always)]
    pub fn take(&mut self, recent: &mut Recent, column: &mut &[u8], mode: u8) -> Option<u32> {
        let coded = column
            .first_chunk()
            .map_or_else(|| word_of(column), |&word| u32::from_le_bytes(word));
        *column = column.get(length_of(mode)..)?;
        let unused = 32 - 8 * length_of(mode) as u32;
        let far = ((coded.wrapping_shl(unused) as i32).wrapping_shr(unused)) as u32;
        let distance = select(mode == SAME, 0, select(mode == STRIDE, self.stride, far));
        let value = select(
            mode == RECENT,
            recent[coded as usize % 256],
            self.last.wrapping_add(distance),
        );
        self.advance(recent, value, mode == SAME);
        Some(value)
    }
}

// An operand's base is one of a0 to a15 if it is a sum, or one of these.
pub const CONSTANT: u8 = 16;
pub const CODED: u8 = 17;

/// What one effect of an instruction was the last time.
#[derive(Clone, Copy)]
pub struct Template {
    pub shape: Shape,
    pub bases: [u8; 2],
    pub tracks: [Track; 2],
}

impl Template {
    pub const EMPTY: Self = Self {
        shape: Shape::NOTHING,
        bases: [CONSTANT; 2],
        tracks: [Track { last: 0, stride: 0 }; 2],
    };

    /// Starts afresh. `base_of` gives the base and the constant of each operand that the shape has.
    pub fn new(shape: Shape, mut base_of: impl FnMut(usize) -> Option<(u8, u32)>) -> Option<Self> {
        let mut template = Self {
            shape,
            ..Self::EMPTY
        };
        for which in (0..2).filter(|&which| shape.operands()[which]) {
            (template.bases[which], template.tracks[which].last) = base_of(which)?;
        }
        Some(template)
    }
}

/// Few instructions have more than one effect, so room for the further ones is made when one does.
#[inline(always)]
pub fn further(templates: &mut Vec<Template>, position: usize) -> &mut Template {
    if position >= templates.len() {
        templates.resize(position + 1, Template::EMPTY);
    }
    &mut templates[position]
}
