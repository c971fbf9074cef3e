//! Addresses. Link addresses and device addresses are distinct types, so that they cannot mix.

use serde::{Deserialize, Serialize};
use std::{fmt, ops};

macro_rules! address_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl ops::Add<u32> for $name {
            type Output = Self;
            fn add(self, bytes: u32) -> Self {
                Self(self.0.wrapping_add(bytes))
            }
        }

        impl ops::Sub<u32> for $name {
            type Output = Self;
            fn sub(self, bytes: u32) -> Self {
                Self(self.0.wrapping_sub(bytes))
            }
        }

        impl ops::Sub for $name {
            type Output = u32;
            fn sub(self, earlier: Self) -> u32 {
                self.0.wrapping_sub(earlier.0)
            }
        }

        /// `{}` is short and `{:#}` has all eight digits.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                match f.alternate() {
                    true => write!(f, "{:#010x}", self.0),
                    false => f.pad(&format!("{:#x}", self.0)),
                }
            }
        }
    };
}

address_type! {
    /// An address as a core sees it. Arithmetic wraps at 32 bits.
    Addr
}
address_type! {
    /// An address in a library as it was linked, before the loader moves it.
    LinkAddr
}

/// A stretch of device addresses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    /// The first address.
    pub base: Addr,
    /// The length in bytes.
    pub size: u32,
}

impl Region {
    /// The `size` bytes that start at `base`.
    pub const fn new(base: Addr, size: u32) -> Self {
        Self { base, size }
    }

    /// One past the last address, which may be 2³².
    pub fn end(self) -> u64 {
        u64::from(self.base.0) + u64::from(self.size)
    }

    /// Whether `address` lies in this region.
    #[inline]
    pub fn contains(self, address: Addr) -> bool {
        address - self.base < self.size
    }

    /// Whether all of `inner` lies in this region.
    pub fn holds(self, inner: Region) -> bool {
        inner.base >= self.base && inner.end() <= self.end()
    }

    pub(crate) fn overlaps(self, other: Region) -> bool {
        u64::from(self.base.max(other.base).0) < self.end().min(other.end())
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}..{:#x}", self.base, self.end())
    }
}

/// The most cores that a target can have. The run-stall register has eight bits, one a core.
pub const MAX_CORES: usize = 8;

/// The number of a core, always below [`MAX_CORES`].
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "u8", into = "u8")]
pub struct CoreId(u8);

impl CoreId {
    /// Core 0, which every target has.
    pub const FIRST: Self = Self(0);

    /// The first `count` cores, in order, and never more than [`MAX_CORES`].
    pub fn first(count: u8) -> impl Iterator<Item = Self> + Clone {
        (0..count.min(MAX_CORES as u8)).map(Self)
    }

    /// The core's number, as an index into an array of [`MAX_CORES`] elements.
    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0) % MAX_CORES
    }
}

/// The error for a core number that is not below [`MAX_CORES`].
#[derive(Debug, thiserror::Error)]
#[error("cores are numbered 0 to 7")]
pub struct NoSuchCore;

impl TryFrom<u8> for CoreId {
    type Error = NoSuchCore;
    fn try_from(number: u8) -> Result<Self, NoSuchCore> {
        if usize::from(number) < MAX_CORES {
            Ok(Self(number))
        } else {
            Err(NoSuchCore)
        }
    }
}

impl From<CoreId> for u8 {
    fn from(core: CoreId) -> u8 {
        core.0
    }
}

impl fmt::Display for CoreId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How the bytes of a tile lie in memory: so many to a row, and rows so far apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    /// How many bytes a row has.
    pub size: u32,
    /// The distance in bytes from the start of one row to the start of the next.
    pub pitch: u32,
}

impl Rows {
    /// Cuts bytes into words.
    pub(crate) const WORDS: Self = Self { size: 4, pitch: 4 };

    /// The rows that hold `length` bytes from `start`; the last may be short.
    pub fn regions(self, start: Addr, length: u32) -> impl Iterator<Item = Region> {
        let size = self.size.max(1);
        (0..length.div_ceil(size)).map(move |row| {
            Region::new(
                start + row.wrapping_mul(self.pitch),
                size.min(length - row * size),
            )
        })
    }
}

impl std::str::FromStr for Rows {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        let (size, pitch) = word
            .split_once(':')
            .ok_or("expected ROW:PITCH, such as 16:0x40000")?;
        let number = |word| crate::text::number(word).map_err(|error| error.to_string());
        let rows = Self {
            size: number(size)?,
            pitch: number(pitch)?,
        };
        if rows.size == 0 {
            Err("a row has at least one byte".into())
        } else {
            Ok(rows)
        }
    }
}

impl fmt::Display for Rows {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{:#x}", self.size, self.pitch)
    }
}
