//! Positions in a run.

use std::fmt;
use std::ops::{Add, Range, Sub};

/// An event's number, from 0. It also stands for the moment just before that event.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct EventIndex(pub u64);

impl EventIndex {
    /// The first event of a run.
    pub const FIRST: Self = Self(0);

    /// The range from this event up to `end`, which is left out.
    #[inline]
    pub fn until(self, end: Self) -> EventRange {
        EventRange { start: self, end }
    }

    /// All the events before this one.
    #[inline]
    pub fn past(self) -> EventRange {
        Self::FIRST.until(self)
    }

    /// The range that holds this event and `reach` events on each side of it.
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

/// Goes back by a number of events, but no further than the first event.
impl Sub<u64> for EventIndex {
    type Output = Self;

    #[inline]
    fn sub(self, events: u64) -> Self {
        Self(self.0.saturating_sub(events))
    }
}

/// Gives how many events later the left side is, or 0 if it is earlier.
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
    /// The first event of the range.
    pub start: EventIndex,
    /// The first event after the range.
    pub end: EventIndex,
}

impl EventRange {
    /// How many events the range holds.
    pub fn count(self) -> u64 {
        self.end - self.start
    }

    /// Whether the range holds no events.
    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    /// The last event of the range, which is meaningful only if the range is not empty.
    pub fn last(self) -> EventIndex {
        self.end - 1
    }

    /// Whether `index` is one of the range's events.
    #[inline]
    pub fn contains(self, index: EventIndex) -> bool {
        self.start <= index && index < self.end
    }

    /// The events that are in both ranges. There may be none.
    pub fn intersection(self, other: Self) -> Self {
        self.start.max(other.start).until(self.end.min(other.end))
    }

    /// The index of each event, in order.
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
