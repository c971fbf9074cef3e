//! Positions in a run.

use std::fmt;
use std::ops::{Add, Range, Sub};

/// An event's number, from 0. It also stands for the moment just before that event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct EventIndex(pub u64);

impl EventIndex {
    pub const FIRST: Self = Self(0);

    /// From this event up to `end`, which is left out.
    #[inline]
    pub fn until(self, end: Self) -> EventRange {
        EventRange { start: self, end }
    }

    /// All the events before this one.
    #[inline]
    pub fn past(self) -> EventRange {
        Self::FIRST.until(self)
    }

    /// It and so many events on each side.
    pub fn around(self, reach: u64) -> EventRange {
        (self - reach).until(self + reach + 1)
    }

    /// This one and all that follow.
    #[inline]
    pub(crate) fn counting_up(self) -> impl Iterator<Item = Self> {
        (self.0..).map(Self)
    }
}

impl Add<u64> for EventIndex {
    type Output = Self;

    #[inline]
    fn add(self, events: u64) -> Self {
        Self(self.0.saturating_add(events))
    }
}

/// It stops at the first event.
impl Sub<u64> for EventIndex {
    type Output = Self;

    #[inline]
    fn sub(self, events: u64) -> Self {
        Self(self.0.saturating_sub(events))
    }
}

/// How many events later it is; 0 if it is earlier.
impl Sub for EventIndex {
    type Output = u64;

    #[inline]
    fn sub(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl fmt::Display for EventIndex {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Consecutive events. `end` is not one of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EventRange {
    pub start: EventIndex,
    pub end: EventIndex,
}

impl EventRange {
    pub fn count(self) -> u64 {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    pub fn last(self) -> EventIndex {
        self.end - 1
    }

    #[inline]
    pub fn contains(self, index: EventIndex) -> bool {
        self.start <= index && index < self.end
    }

    pub fn intersection(self, other: Self) -> Self {
        self.start.max(other.start).until(self.end.min(other.end))
    }

    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = EventIndex> {
        (self.start.0..self.end.0).map(EventIndex)
    }
}

impl From<Range<u64>> for EventRange {
    fn from(numbers: Range<u64>) -> Self {
        EventIndex(numbers.start).until(EventIndex(numbers.end))
    }
}
