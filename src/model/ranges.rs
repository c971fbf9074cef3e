//! A set of numbers kept as sorted ranges.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Saved as the distances between its edges, which are small.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<u64>", into = "Vec<u64>")]
pub struct RangeSet {
    /// Start, end, start, end, in rising order.
    edges: Vec<u64>,
}

impl RangeSet {
    /// `range` must not start before any range already in the set.
    pub fn push(&mut self, range: Range<u64>) {
        match self.edges.last_mut() {
            _ if range.is_empty() => {}
            Some(end) if range.start <= *end => *end = range.end.max(*end),
            _ => self.edges.extend([range.start, range.end]),
        }
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        let passed = self.edges.partition_point(|&edge| edge <= range.start);
        passed % 2 == 1 || self.edges.get(passed).is_some_and(|&start| start < range.end)
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.edges.as_chunks().0.iter().map(|&[start, end]| start..end)
    }

    pub fn contains(&self, number: u64) -> bool {
        self.overlaps(&(number..number + 1))
    }
}

impl From<Vec<u64>> for RangeSet {
    fn from(mut edges: Vec<u64>) -> Self {
        let mut position = 0u64;
        for edge in &mut edges {
            position = position.saturating_add(*edge);
            *edge = position;
        }
        Self { edges }
    }
}

impl From<RangeSet> for Vec<u64> {
    fn from(mut set: RangeSet) -> Self {
        let mut previous = 0;
        for edge in &mut set.edges {
            *edge -= std::mem::replace(&mut previous, *edge);
        }
        set.edges
    }
}
