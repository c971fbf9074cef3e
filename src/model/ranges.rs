//! A set of numbers kept as sorted ranges.

use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RangeSet {
    /// The start and the end of each range in turn, in rising order.
    edges: Vec<u64>,
}

impl RangeSet {
    /// Adds `range`, which must not start before any range already in the set.
    pub fn push(&mut self, range: Range<u64>) {
        match self.edges.last_mut() {
            _ if range.is_empty() => {}
            Some(end) if range.start <= *end => *end = range.end.max(*end),
            _ => self.edges.extend([range.start, range.end]),
        }
    }

    pub(crate) fn overlaps(&self, range: &Range<u64>) -> bool {
        let passed = self.edges.partition_point(|&edge| edge <= range.start);
        passed % 2 == 1
            || self
                .edges
                .get(passed)
                .is_some_and(|&start| start < range.end)
    }

    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.edges
            .as_chunks()
            .0
            .iter()
            .map(|&[start, end]| start..end)
    }

    pub fn contains(&self, number: u64) -> bool {
        self.overlaps(&(number..number + 1))
    }
}

impl FromIterator<Range<u64>> for RangeSet {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(ranges: I) -> Self {
        let mut sorted: Vec<_> = ranges.into_iter().collect();
        sorted.sort_unstable_by_key(|range| range.start);
        let mut set = Self::default();
        sorted.into_iter().for_each(|range| set.push(range));
        set
    }
}
