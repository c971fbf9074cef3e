//! The memory protection unit: its entries, and which one governs an address.

use super::Field;
use crate::address::Addr;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

pub const ENTRIES: usize = 16;

/// The number of an entry, always below [`ENTRIES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryId(u8);

impl EntryId {
    pub fn all() -> impl ExactSizeIterator<Item = Self> {
        (0..ENTRIES as u8).map(Self)
    }

    pub fn numbered(number: usize) -> Option<Self> {
        Self::all().nth(number)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl std::fmt::Display for EntryId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum Access {
    Load,
    Store,
    Fetch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Ring {
    Kernel,
    User,
}

/// What a ring may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rights(u8);

impl Rights {
    #[inline]
    pub(crate) fn allows(self, access: Access) -> bool {
        self.0 >> access as u8 & 1 == 1
    }
}

impl std::fmt::Display for Rights {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(["---", "R--", "-W-", "RW-", "--X", "R-X", "-WX", "RWX"][usize::from(self.0 & 7)])
    }
}

/// The attribute word of `wptlb`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes(pub u32);

impl Attributes {
    pub const ENTRY: Field = Field::new("entry", 4, 0, &[]);
    pub const RIGHTS: Field = Field::new("rights", 11, 8, &[]);
    pub(crate) const MEMORY_TYPE: Field = Field::new("memory type", 20, 12, &[]);
    /// What applies where no enabled entry matches.
    pub(crate) const BACKGROUND: Self = Self(0x6700);

    pub fn entry(self) -> usize {
        Self::ENTRY.of(self.0) as usize
    }

    /// Without the entry number and the bits that are not kept.
    pub(crate) fn stored(self) -> Self {
        Self(self.0 & 0x001F_FF00)
    }

    pub fn rights(self, ring: Ring) -> Rights {
        const R: u8 = 1;
        const W: u8 = 2;
        const RW: u8 = 3;
        const RX: u8 = 5;
        const RWX: u8 = 7;
        let by_code = match ring {
            Ring::Kernel => [0, 0, 0, 0, R, RX, RW, RWX, W, RW, RW, RWX, R, RX, RW, RWX],
            Ring::User => [0, 0, 0, 0, 0, 0, 0, 0, W, RWX, R, RX, R, RX, RW, RWX],
        };
        Rights(by_code[Self::RIGHTS.of(self.0) as usize])
    }

    pub fn memory_type(self) -> String {
        match Self::MEMORY_TYPE.of(self.0) {
            0x06 => "bypass".into(),
            0xC4 => "write-through".into(),
            0xD5 => "write-back, no allocate".into(),
            0xF7 => "write-back".into(),
            other => format!("type {other:#04x}"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MpuEntry {
    pub start: Addr,
    pub attributes: Attributes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    Background,
    Entry(EntryId),
    Double(EntryId, EntryId),
}

/// What happens where two entries cover one address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Overlap {
    #[default]
    Fault,
    /// The lowest that is enabled applies.
    Lowest,
}

/// The entries together with `MPUENB`.
#[derive(Clone, Copy, Debug)]
pub struct Mpu<'a> {
    pub entries: &'a [MpuEntry; ENTRIES],
    pub(crate) enabled: u32,
}

impl Mpu<'_> {
    pub fn is_enabled(self, entry: usize) -> bool {
        self.enabled >> entry & 1 == 1
    }

    /// One past the last address of an entry: the start of the next, or the top of memory.
    pub(crate) fn end_of(self, entry: usize) -> u64 {
        self.entries
            .get(entry + 1)
            .map_or(1 << 32, |next| next.start.0.into())
    }

    /// In words. An entry that starts at or above the next covers nothing.
    pub fn range_of(self, entry: usize) -> String {
        let start = self.entries[entry].start;
        let end = self.end_of(entry);
        match u64::from(start.0) < end {
            true => format!("{start:#}..{end:#x}"),
            false => format!("{start:#}, empty"),
        }
    }

    /// Entries match whatever their enable bits.
    pub fn lookup(self, address: Addr, overlap: Overlap) -> Match {
        let covers = |entry: &EntryId| {
            self.entries[entry.index()].start <= address
                && u64::from(address.0) < self.end_of(entry.index())
        };
        let mut matches = EntryId::all().filter(covers);
        if overlap == Overlap::Lowest {
            return matches
                .find(|entry| self.is_enabled(entry.index()))
                .map_or(Match::Background, Match::Entry);
        }
        match (matches.next(), matches.next()) {
            (Some(first), Some(second)) => Match::Double(first, second),
            (Some(only), None) if self.is_enabled(only.index()) => Match::Entry(only),
            _ => Match::Background,
        }
    }

    /// `None` for a double match.
    pub fn attributes(self, found: Match) -> Option<Attributes> {
        match found {
            Match::Background => Some(Attributes::BACKGROUND),
            Match::Entry(entry) => Some(self.entries[entry.index()].attributes),
            Match::Double(..) => None,
        }
    }
}
