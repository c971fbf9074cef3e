//! Where things are kept: banks of bytes, stretches of them, and registers.

use super::memory::PAGE_BITS;
use crate::address::{Addr, CoreId, Region};
use crate::isa::Special;
use crate::target::{Ram, Side};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Range;

/// An array of bytes with addresses of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Bank {
    /// The host's buffer for a window, addressed by the window's device addresses.
    Scratch(Side),
    /// The `UCPL ` image on the host, addressed from 0.
    Image,
    /// The image's copy in device memory, addressed from 0.
    Staged,
    /// IRAM, and all other RAM that the cores share.
    Shared,
    Dram(CoreId),
}

impl Bank {
    pub(crate) const COUNT: usize = 5 + crate::address::MAX_CORES;

    #[inline]
    pub fn of(ram: Ram, core: CoreId) -> Self {
        if ram == Ram::Local { Self::Dram(core) } else { Self::Shared }
    }

    #[inline]
    pub(crate) fn number(self) -> usize {
        match self {
            Self::Scratch(Side::Code) => 0,
            Self::Scratch(Side::Data) => 1,
            Self::Image => 2,
            Self::Staged => 3,
            Self::Shared => 4,
            Self::Dram(core) => 5 + core.index(),
        }
    }

    pub fn is_on_a_core(self) -> bool {
        matches!(self, Self::Shared | Self::Dram(_))
    }

    #[inline]
    pub fn at(self, address: Addr) -> Location {
        Location { bank: self, address }
    }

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
            Self::Dram(core) => write!(f, "core {core} DRAM"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub bank: Bank,
    pub address: Addr,
}

impl Location {
    /// A number that orders all bytes of all banks, with a gap between one bank and the next.
    #[inline]
    pub(crate) fn key(self) -> u64 {
        (self.bank.number() as u64) << 33 | u64::from(self.address.0)
    }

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub bank: Bank,
    pub region: Region,
}

impl Span {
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

    pub fn contains(self, location: Location) -> bool {
        self.bank == location.bank && self.region.contains(location.address)
    }

    #[inline]
    pub fn intersection(self, other: Span) -> Option<Span> {
        let base = self.region.base.max(other.region.base);
        let size = self.region.end().min(other.region.end()).saturating_sub(base.0.into());
        (size > 0 && self.bank == other.bank).then(|| self.bank.at(base).span(size as u32))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.region.size == 1 { self.start().fmt(f) } else { write!(f, "{} {}", self.bank, self.region) }
    }
}

/// One of the 64 address registers. The window decides which of them a0 to a15 are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Physical(u8);

impl Physical {
    /// Register `a<number>` while `WB.P` is `window`.
    #[inline]
    pub fn of(window: u8, number: u8) -> Self {
        Self(window.wrapping_mul(8).wrapping_add(number) % 64)
    }

    /// Its number among a0 to a15 while `WB.P` is `window`, if it is in view.
    pub fn seen_from(self, window: u8) -> Option<u8> {
        Some(self.0.wrapping_sub(window.wrapping_mul(8)) % 64).filter(|&number| number < 16)
    }

    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0 % 64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    Address(Physical),
    Special(Special),
    MpuEntry(u8),
}

impl Register {
    /// Its name while `WB.P` is `window`.
    pub fn name(self, window: u8) -> String {
        match self {
            Self::Address(physical) => {
                physical.seen_from(window).map_or(format!("ar{}", physical.index()), |number| format!("a{number}"))
            }
            Self::Special(special) => special.to_string(),
            Self::MpuEntry(entry) => format!("MPU entry {entry}"),
        }
    }
}

/// Something that holds a value, and so has a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Bytes(Span),
    Register(CoreId, Register),
}

impl Place {
    /// Its name while the core's `WB.P` is `window`.
    pub fn name(self, window: u8) -> String {
        match self {
            Self::Bytes(span) => span.to_string(),
            Self::Register(core, register) => format!("{} of core {core}", register.name(window)),
        }
    }
}
