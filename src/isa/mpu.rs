//! The memory protection unit: its entries, and which one governs an address.

use super::Field;
use crate::address::Addr;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

/// How many entries the MPU has.
pub const ENTRIES: usize = 16;

/// The number of an entry, always below [`ENTRIES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryId(u8);

impl EntryId {
    /// Every entry, from 0 up.
    pub fn all() -> impl ExactSizeIterator<Item = Self> {
        (0..ENTRIES as u8).map(Self)
    }

    /// The entry with this number, or `None` if the MPU has no such entry.
    pub fn numbered(number: usize) -> Option<Self> {
        Self::all().nth(number)
    }

    /// The entry's number, for indexing an array of entries.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl std::fmt::Display for EntryId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// A way of using memory that the MPU can allow or refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum Access {
    /// Reading data.
    Load,
    /// Writing data.
    Store,
    /// Reading an instruction to execute it.
    Fetch,
}

/// The privilege level at which a core runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Ring {
    /// The privileged level, ring 0.
    Kernel,
    /// The unprivileged level, ring 1.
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

impl Rights {
    /// The rights in words, such as `read, write`.
    pub fn words(self) -> String {
        let all = [
            (Access::Load, "read"),
            (Access::Store, "write"),
            (Access::Fetch, "execute"),
        ];
        let allowed = Vec::from_iter(
            all.into_iter()
                .filter(|&(access, _)| self.allows(access))
                .map(|(_, word)| word),
        );
        if allowed.is_empty() {
            "no access".into()
        } else {
            allowed.join(", ")
        }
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
    /// The bits that say which entry `wptlb` writes.
    pub const ENTRY: Field = Field::new("entry", 4, 0, &[]);
    /// The bits that hold a code for the access rights of both rings.
    pub const RIGHTS: Field = Field::new("rights", 11, 8, &[]);
    pub(crate) const MEMORY_TYPE: Field = Field::new("memory type", 20, 12, &[]);
    /// What applies where no enabled entry matches.
    pub(crate) const BACKGROUND: Self = Self(0x6700);

    /// The entry number that the word holds. It may be beyond the last entry.
    pub fn entry(self) -> usize {
        Self::ENTRY.of(self.0) as usize
    }

    /// The word as an entry stores it, without the entry number and the bits that are not kept.
    pub(crate) fn stored(self) -> Self {
        Self(self.0 & 0x001F_FF00)
    }

    /// What code that runs in `ring` may do to memory with these attributes.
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

    /// The name of the memory type, such as `write-back`, or its number if it has no known name.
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

/// One entry of the MPU. It covers the addresses from its start up to the start of the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MpuEntry {
    /// The first address that the entry covers.
    pub start: Addr,
    /// The access rights and the memory type of the addresses that it covers.
    pub attributes: Attributes,
}

/// The result of looking up an address in the MPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    /// No enabled entry covers the address, so the background attributes apply.
    Background,
    /// This entry governs the address.
    Entry(EntryId),
    /// More than one entry covers the address. These are the lowest two.
    Double(EntryId, EntryId),
}

/// What happens where two entries cover one address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Overlap {
    /// The lookup gives a double match, and the access faults.
    #[default]
    Fault,
    /// The enabled entry with the lowest number applies.
    Lowest,
}

/// The entries together with `MPUENB`.
#[derive(Clone, Copy, Debug)]
pub struct Mpu<'a> {
    /// The entries, in order of number.
    pub entries: &'a [MpuEntry; ENTRIES],
    pub(crate) enabled: u32,
}

impl Mpu<'_> {
    /// Whether the entry's bit is set in `MPUENB`.
    pub fn is_enabled(self, entry: usize) -> bool {
        self.enabled >> entry & 1 == 1
    }

    /// One past the last address of an entry: the start of the next, or the top of memory.
    pub(crate) fn end_of(self, entry: usize) -> u64 {
        self.entries
            .get(entry + 1)
            .map_or(1 << 32, |next| next.start.0.into())
    }

    /// The first and the last address of an entry, or `None` if it covers nothing.
    pub fn bounds_of(self, entry: usize) -> Option<(Addr, Addr)> {
        let (start, end) = (self.entries[entry].start, self.end_of(entry));
        (u64::from(start.0) < end).then(|| (start, Addr((end - 1) as u32)))
    }

    /// The entry's address range as text. One that starts at or above the next covers nothing.
    pub fn range_of(self, entry: usize) -> String {
        let start = self.entries[entry].start;
        let end = self.end_of(entry);
        match u64::from(start.0) < end {
            true => format!("{start:#}..{end:#x}"),
            false => format!("{start:#}, empty"),
        }
    }

    /// Finds the entry that governs `address`. Under [`Overlap::Fault`], even a disabled entry
    /// counts towards a double match.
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

    /// The attributes that apply after a lookup, or `None` for a double match.
    pub fn attributes(self, found: Match) -> Option<Attributes> {
        match found {
            Match::Background => Some(Attributes::BACKGROUND),
            Match::Entry(entry) => Some(self.entries[entry.index()].attributes),
            Match::Double(..) => None,
        }
    }
}
