//! How instructions are coded, which the writer and the reader must agree on.
//!
//! Nearly all events are instructions, and a general serialiser spends some twenty bytes on each.
//! But an instruction mostly does what it did the last time it ran: the same code, the same kinds
//! of effect, and the same successor. So both ends keep those templates for each address, and one
//! control byte stands for all the instructions up to a jump. The templates start empty in each chunk.
//!
//! Most operands take no bytes. The address of a load, or the result of an `add` or a shift, is a sum of
//! registers, so its template says which, and the reader follows the address registers. Any other
//! operand is coded against the value that it had the last time.

use crate::isa::word_of;
use crate::model::SITES;
use crate::model::event::Shape;
use std::hint::select_unpredictable as select;

// A control byte has a number of instructions, and flags that say how the last of them ends.
pub const LONGEST_RUN: u8 = 0x1F;
pub const JUMPS: u8 = 0x80;
pub const NEW_TARGET: u8 = 0x40;
pub const LOOPED: u8 = 0x20;

// One that has other flags but does not jump is a directive. It changes what both ends know.
pub const OTHER_EVENT: u8 = 0x20;
pub const NEW_CONTEXT: u8 = 0x21;
pub const NEW_PC: u8 = 0x22;
pub const NEW_CODE: u8 = 0x23;
pub const NEW_TEMPLATES: u8 = 0x24;
pub const NEW_REGISTER: u8 = 0x25;

/// Whether a control byte stands for some instructions.
#[inline(always)]
pub fn is_run(control: u8) -> bool {
    control & LONGEST_RUN != 0 && !(OTHER_EVENT..JUMPS).contains(&control)
}

// An operand is coded, or these flags say which parts its sum has. Bits 0 and 1 stand for its terms.
pub const HAS_CONSTANT: u8 = 4;
pub const HAS_FIELD: u8 = 8;
pub const CODED: u8 = 16;
/// This marks the exponent of a factor that is negative.
pub const NEGATIVE: u8 = 0x80;

// These are the modes of a coded operand. Modes 2 to 4 give its distance from the last value.
const SAME: u8 = 0;
const STRIDE: u8 = 1;

/// The instruction does not have the operand's effect this time.
pub const ABSENT: u8 = 5;

/// The track of operand `which` of the effect at `position` among those of its slot. `site` is the
/// instruction's plus the slot. Two operands that share a track only take more bytes.
#[inline(always)]
pub fn track_of(site: usize, position: usize, which: usize) -> usize {
    (site + 677 * (2 * position + which)) % SITES
}

/// The tracks of the two operands of an effect of the instruction at `site`, after those with `earlier` shapes.
pub fn tracks_of(site: usize, earlier: impl Iterator<Item = Shape>, shape: Shape) -> [u16; 2] {
    let position = earlier.filter(|other| other.slot() == shape.slot()).count();
    [0, 1].map(|which| track_of(site + shape.slot().index(), position, which) as u16)
}

/// An operand that waits to be coded, which the thread that packs its chunk does.
#[derive(Clone, Copy)]
pub struct Operand {
    track: u32,
    value: u32,
}

impl Operand {
    pub const ABSENT: Self = Self {
        track: u32::MAX,
        value: 0,
    };

    #[inline(always)]
    pub fn new(track: usize, value: u32) -> Self {
        Self {
            track: track as u32,
            value,
        }
    }
}

/// The value that an operand had the last time, and how far that was from the one before.
#[derive(Clone, Copy, Default)]
pub struct Track {
    last: u32,
    stride: u32,
}

/// How many bytes an operand takes in that mode.
#[inline(always)]
pub fn length_of(mode: u8) -> usize {
    const LENGTHS: [u8; 8] = [0, 0, 1, 2, 4, 0, 0, 0];
    LENGTHS[usize::from(mode % 8)].into()
}

// An operand's mode cannot be predicted, so nothing here branches on it.
impl Track {
    #[inline(always)]
    fn advance(&mut self, distance: u32) {
        self.last = self.last.wrapping_add(distance);
        self.stride = select(distance == 0, self.stride, distance);
    }

    #[inline(always)]
    pub fn take(&mut self, mode: u8, column: &mut &[u8]) -> Option<u32> {
        let coded = word_of(column);
        *column = column.get(length_of(mode)..)?;
        let unused = 32 - 8 * length_of(mode) as u32;
        let far = ((coded.wrapping_shl(unused) as i32).wrapping_shr(unused)) as u32;
        self.advance(select(
            mode == SAME,
            0,
            select(mode == STRIDE, self.stride, far),
        ));
        Some(self.last)
    }
}

/// The mode of an operand that lies at `distance` from its last value, and how many bytes it takes.
#[inline(always)]
fn mode_for(distance: u32, stride: u32) -> (u8, u8) {
    let exceeds = |bits: u32| u8::from(distance.wrapping_add(1 << (bits - 1)) >> bits != 0);
    let (is_new, is_far) = (
        u8::from(distance != 0),
        u8::from(distance != 0) & u8::from(distance != stride),
    );
    let (two, four) = (is_far & exceeds(8), is_far & exceeds(16));
    (is_new + is_far + two + four, is_far + two + 2 * four)
}

/// Gives the modes of a chunk's operands, and the bytes that they take.
#[multiversion::multiversion(targets("x86_64+avx2+bmi2"))]
pub fn code_operands(operands: &[Operand]) -> (Vec<u8>, Vec<u8>) {
    const BATCH: usize = 128;
    let mut tracks = [Track::default(); SITES];
    let (mut all_modes, mut all_bytes) = (
        Vec::with_capacity(operands.len()),
        Vec::with_capacity(4 * operands.len()),
    );
    let (mut distances, mut strides, mut lengths, mut bytes) =
        ([0; BATCH], [0; BATCH], [0; BATCH], [0; 4 * BATCH + 4]);
    // The work is split in three loops so that the compiler can vectorise the second.
    for batch in operands.chunks(BATCH) {
        let mut modes = [SAME; BATCH];
        for (at, &Operand { track, value }) in batch[..batch.len().min(BATCH)].iter().enumerate() {
            let Some(track) = tracks.get_mut(track as usize) else {
                (modes[at], distances[at]) = (ABSENT, 0);
                continue;
            };
            (distances[at], strides[at]) = (value.wrapping_sub(track.last), track.stride);
            track.advance(distances[at]);
        }
        for at in 0..BATCH {
            let (mode, length) = mode_for(distances[at], strides[at]);
            (modes[at], lengths[at]) = (modes[at] | mode, length);
        }
        let mut end = 0;
        for (distance, &length) in distances.iter().zip(&lengths).take(batch.len()) {
            bytes[end % (4 * BATCH)..][..4].copy_from_slice(&distance.to_le_bytes());
            end += usize::from(length);
        }
        all_modes.extend_from_slice(&modes[..batch.len()]);
        all_bytes.extend_from_slice(&bytes[..end]);
    }
    (all_modes, all_bytes)
}
