//! Where things are kept: banks of bytes, stretches of them, and places of either kind.

use super::{Register, Window};
use crate::address::{Addr, CoreId, Region};
use crate::target::{Sharing, Side};
use std::fmt;
use std::ops::Range;

/// The number of low bits of an address that give its offset in a page.
pub(crate) const PAGE_BITS: u32 = 12;
/// The size in bytes of the pages in which memory is kept and indexed.
pub(crate) const PAGE_SIZE: usize = 1 << PAGE_BITS;

/// An array of bytes with addresses of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Bank {
    /// The host's buffer for a window, addressed by the window's device addresses.
    Scratch(Side),
    /// The `UCPL ` image on the host, addressed from 0.
    Image,
    /// The image's copy in device memory, addressed from 0.
    Staged,
    /// IRAM, and all other RAM that the cores share.
    Shared,
    /// A core's own DRAM.
    Private(CoreId),
}

impl Bank {
    pub(crate) const COUNT: usize = 5 + crate::address::MAX_CORES;

    /// The bank in which `core` finds memory that is shared, or private, as `sharing` says.
    #[inline]
    pub fn of(sharing: Sharing, core: CoreId) -> Self {
        if sharing == Sharing::Private {
            Self::Private(core)
        } else {
            Self::Shared
        }
    }

    #[inline]
    pub(crate) fn number(self) -> usize {
        match self {
            Self::Scratch(Side::Code) => 0,
            Self::Scratch(Side::Data) => 1,
            Self::Image => 2,
            Self::Staged => 3,
            Self::Shared => 4,
            Self::Private(core) => 5 + core.index(),
        }
    }

    /// Every bank, in the order of their numbers.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let on_host = [
            Self::Scratch(Side::Code),
            Self::Scratch(Side::Data),
            Self::Image,
            Self::Staged,
        ];
        on_host
            .into_iter()
            .chain([Self::Shared])
            .chain(CoreId::first(crate::address::MAX_CORES as u8).map(Self::Private))
    }

    /// Whether this is memory that the cores address, rather than one of the loader's buffers.
    pub fn is_on_a_core(self) -> bool {
        matches!(self, Self::Shared | Self::Private(_))
    }

    /// The byte at `address` in this bank.
    #[inline]
    pub fn at(self, address: Addr) -> Location {
        Location {
            bank: self,
            address,
        }
    }

    /// The bytes of `region` in this bank.
    pub fn span(self, region: Region) -> Span {
        Span { bank: self, region }
    }
}

impl fmt::Display for Bank {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scratch(side) => write!(f, "{side} scratch"),
            Self::Image => f.write_str("image"),
            Self::Staged => f.write_str("staged image"),
            Self::Shared => f.write_str("memory"),
            Self::Private(core) => write!(f, "core {core} DRAM"),
        }
    }
}

/// The position of one byte: a bank, and an address in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Location {
    /// The bank that holds the byte.
    pub bank: Bank,
    /// The byte's address, as that bank counts addresses.
    pub address: Addr,
}

impl Location {
    /// A number that orders all bytes of all banks, with a gap between one bank and the next.
    #[inline]
    pub(crate) fn key(self) -> u64 {
        (self.bank.number() as u64) << 33 | u64::from(self.address.0)
    }

    /// The `size` bytes that start here.
    #[inline]
    pub fn span(self, size: u32) -> Span {
        self.bank.span(Region::new(self.address, size))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.bank, self.address)
    }
}

/// A stretch of one bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The bank that holds the bytes.
    pub bank: Bank,
    /// The bytes' addresses, as that bank counts addresses.
    pub region: Region,
}

impl Span {
    /// The location of the first byte.
    pub fn start(self) -> Location {
        self.bank.at(self.region.base)
    }

    #[inline]
    pub(crate) fn keys(self) -> Range<u64> {
        let start = self.start().key();
        start..start + u64::from(self.region.size)
    }

    /// The numbers of the pages that it touches.
    pub(crate) fn pages(self) -> Range<u64> {
        self.keys().start >> PAGE_BITS..self.keys().end.div_ceil(1 << PAGE_BITS)
    }

    /// Whether `location` is one of these bytes.
    pub fn contains(self, location: Location) -> bool {
        self.bank == location.bank && self.region.contains(location.address)
    }

    /// The bytes that are in both spans, or `None` if there are none.
    #[inline]
    pub fn intersection(self, other: Span) -> Option<Span> {
        let base = self.region.base.max(other.region.base);
        let size = self
            .region
            .end()
            .min(other.region.end())
            .saturating_sub(base.0.into());
        (size > 0 && self.bank == other.bank).then(|| self.bank.at(base).span(size as u32))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.region.size == 1 {
            self.start().fmt(f)
        } else {
            write!(f, "{} {}", self.bank, self.region)
        }
    }
}

/// Something that holds a value, and so has a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A stretch of memory.
    Bytes(Span),
    /// A register of one core.
    Register(CoreId, Register),
}

impl Place {
    /// The place's name, with address registers named as `window` sees them.
    pub fn name(self, window: Window) -> String {
        match self {
            Self::Bytes(span) => span.to_string(),
            Self::Register(core, register) => format!("{} of core {core}", register.name(window)),
        }
    }
}
