//! A core's iDMA channel: its registers and its descriptors.

use super::{External, Field};
use crate::address::{Addr, Region};
use std::fmt;

const BASE: u32 = 0x11_0000;

pub(crate) const SETTINGS: External = External(BASE);
pub(crate) const TIMEOUT: External = External(BASE + 0x04);
pub(crate) const DESC_START: External = External(BASE + 0x08);
pub(crate) const NUM_DESC: External = External(BASE + 0x0C);
pub(crate) const DESC_INC: External = External(BASE + 0x10);
/// The register that enables and resets the channel.
pub const CONTROL: External = External(BASE + 0x14);
pub(crate) const PRIVILEGE: External = External(BASE + 0x18);
pub(crate) const STATUS: External = External(BASE + 0x40);
pub(crate) const CURR_DESC: External = External(BASE + 0x44);
pub(crate) const CURR_TYPE: External = External(BASE + 0x48);
pub(crate) const CURR_SOURCE: External = External(BASE + 0x4C);
pub(crate) const CURR_DESTINATION: External = External(BASE + 0x50);

pub(crate) const NAMES: [(External, &str); 12] = [
    (SETTINGS, "SETTINGS"),
    (TIMEOUT, "TIMEOUT"),
    (DESC_START, "DESC_START"),
    (NUM_DESC, "NUM_DESC"),
    (DESC_INC, "DESC_INC"),
    (CONTROL, "CONTROL"),
    (PRIVILEGE, "PRIVILEGE"),
    (STATUS, "STATUS"),
    (CURR_DESC, "CURR_DESC"),
    (CURR_TYPE, "CURR_TYPE"),
    (CURR_SOURCE, "CURR_SOURCE"),
    (CURR_DESTINATION, "CURR_DESTINATION"),
];

/// The bit of `SETTINGS` that says that the next descriptor is at `DESC_START`.
pub(crate) const FETCH_START: Field = Field::new("fetch start", 7, 7, &[]);
pub(crate) const ENABLE: Field = Field::new("enable", 0, 0, &[]);
pub(crate) const RESET: Field = Field::new("reset", 1, 1, &[]);
/// The value of `STATUS` when the channel is enabled and has finished its work.
pub const DONE: u32 = 3;
/// The value of `STATUS` while a copy is under way.
pub(crate) const BUSY: u32 = 2;

/// The channel that `register` belongs to, and the same register of channel 0. Firmware for chips with up to four
/// channels has them 0x400 apart.
pub(crate) fn in_any_channel(register: External) -> Option<(u32, External)> {
    let offset = register
        .0
        .checked_sub(BASE)
        .filter(|&offset| offset < 0x1000)?;
    Some((offset / 0x400, External(BASE + offset % 0x400)))
}

/// How many of its latest copies may still be under way, for a core that has read `value` in `register`.
/// It is `None` for a register that does not say.
pub(crate) fn copies_left(register: External, value: u32) -> Option<usize> {
    match register {
        NUM_DESC => Some(value as usize),
        STATUS => Some(if value == BUSY { usize::MAX } else { 0 }),
        _ => None,
    }
}

/// The bit of a descriptor's first word that pulses [`super::Line::IDMA_DONE`] when it is done.
pub(crate) const NOTIFY: Field = Field::new("notify", 31, 31, &[]);

/// The kind of a descriptor, which its first word decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// The word is the address to go on from.
    Jump(Addr),
    /// The descriptor asks for a copy.
    Copy {
        /// The size of the descriptor itself, in bytes.
        size: u32,
        /// Whether the copy is two-dimensional, with a count of rows and a pitch for each end.
        has_rows: bool,
    },
    /// A kind that the model does not carry out, such as one with long addresses or a trigger.
    NotModelled,
    /// The word matches no known kind of descriptor.
    Unknown,
}

impl Control {
    /// Classifies a descriptor by its first word.
    pub fn of(word: u32) -> Self {
        const LONG_ADDRESSES_OR_TRIGGER: u32 = 1 << 10 | 1 << 29;
        let (size, has_rows) = match (word & 7, word >> 4 & 7) {
            (0 | 4, _) => return Self::Jump(Addr(word)),
            (3, _) => (16, false),
            (7, _) => (32, true),
            (1, subtype @ (0 | 1)) => (64, subtype == 1),
            (1, _) => return Self::NotModelled,
            _ => return Self::Unknown,
        };
        if word & LONG_ADDRESSES_OR_TRIGGER == 0 {
            Self::Copy { size, has_rows }
        } else {
            Self::NotModelled
        }
    }
}

/// One end of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct End {
    /// The address of the first row.
    pub start: Addr,
    /// The signed distance in bytes from the start of one row to the start of the next.
    pub pitch: u32,
}

/// A copy that iDMA is asked to make, as read from a descriptor in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct DmaDescriptor {
    /// The address of the descriptor itself.
    pub at: Addr,
    /// The descriptor's first word, which gives its kind and its flags.
    pub control: u32,
    /// Where the bytes are read.
    pub source: End,
    /// Where the bytes are written.
    pub destination: End,
    /// How many bytes each row has.
    pub row_size: u32,
    /// How many rows are copied. It is 1 for a one-dimensional copy.
    pub rows: u32,
}

impl DmaDescriptor {
    /// Reads the descriptor at `at`. `word` gives each of its words by number.
    pub fn read(at: Addr, has_rows: bool, word: impl Fn(u32) -> u32) -> Self {
        let end = |start, pitch| End {
            start: Addr(word(start)),
            pitch: if has_rows { word(pitch) } else { 0 },
        };
        Self {
            at,
            control: word(0),
            source: end(1, 4),
            destination: end(2, 5),
            row_size: word(3),
            rows: if has_rows { word(6) } else { 1 },
        }
    }

    /// The memory of one row at this end of the copy. Rows are numbered from 0.
    pub fn row(&self, end: End, number: u32) -> Region {
        Region::new(end.start + number.wrapping_mul(end.pitch), self.row_size)
    }

    /// Whether `region` overlaps the stretch from the first row to the last, at either end.
    pub(crate) fn may_reach(&self, region: Region) -> bool {
        [self.source, self.destination].into_iter().any(|end| {
            let first = i64::from(end.start.0);
            let last = first + i64::from(end.pitch as i32) * i64::from(self.rows.saturating_sub(1));
            let (low, high) = (first.min(last), first.max(last) + i64::from(self.row_size));
            let wraps = low < 0 || high > 1 << 32;
            wraps || (low < region.end() as i64 && i64::from(region.base.0) < high)
        })
    }

    /// Whether some row at this end of the copy contains `address`.
    pub(crate) fn covers(&self, end: End, address: Addr) -> bool {
        let Some(last) = self.rows.checked_sub(1) else {
            return false;
        };
        let pitch = (end.pitch as i32).unsigned_abs();
        let lowest = self
            .row(end, if (end.pitch as i32) < 0 { last } else { 0 })
            .base;
        let offset = address - lowest;
        offset - offset.checked_div(pitch).unwrap_or(0).min(last) * pitch < self.row_size
    }
}

/// Most external registers that have a name are the iDMA's.
impl fmt::Display for External {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (*self, self.line()) {
            (Self::CURRENT_PRIORITY, _) => f.pad("CURPRI"),
            (Self::SELECTED_LINE, _) => f.pad("selected line"),
            (_, Some(line)) => f.pad(&format!("line {line}")),
            _ if let Some((_, name)) = NAMES.iter().find(|(known, _)| known == self) => {
                f.pad(&format!("iDMA {name}"))
            }
            _ => f.pad(&format!("external {:#x}", self.0)),
        }
    }
}
