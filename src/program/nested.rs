//! Finds the regions that cover an address, among regions that may lie inside each other.

use crate::address::{Addr, Region};
use std::cmp::Reverse;

/// A lookup goes no further outwards than this, so that it stays quick in any file.
const DEEPEST: usize = 256;

#[derive(Debug)]
struct Entry<T> {
    region: Region,
    /// The nearest entry before it that covers its start.
    outer: Option<u32>,
    value: T,
}

#[derive(Debug)]
pub(super) struct Nested<T>(Vec<Entry<T>>);

impl<T> Default for Nested<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Nested<T> {
    /// Indexes the regions. Where two are equal, the later counts as the inner.
    pub fn new(regions: impl Iterator<Item = (Region, T)>) -> Self {
        let entry = |(region, value)| Entry {
            region,
            outer: None,
            value,
        };
        let mut entries: Vec<_> = regions
            .filter(|(region, _)| region.size > 0)
            .map(entry)
            .collect();
        entries.sort_by_key(|entry| (entry.region.base, Reverse(entry.region.size)));
        for position in 1..entries.len() {
            let start = entries[position].region.base;
            let mut outwards = std::iter::successors(Some(position as u32 - 1), |&inner| {
                entries[inner as usize].outer
            });
            entries[position].outer =
                outwards.find(|&outer| entries[outer as usize].region.contains(start));
        }
        Self(entries)
    }

    /// The values of the regions that cover `address`, with the innermost first.
    pub(crate) fn covering(&self, address: Addr) -> impl Iterator<Item = &T> {
        let nearest = self
            .0
            .partition_point(|entry| entry.region.base <= address)
            .checked_sub(1);
        let outwards = std::iter::successors(nearest, |&inner| Some(self.0[inner].outer? as usize))
            .take(DEEPEST);
        let entries = outwards.map(|position| &self.0[position]);
        entries
            .filter(move |entry| entry.region.contains(address))
            .map(|entry| &entry.value)
    }

    /// The values of the regions that share an address with another.
    pub(crate) fn overlapping(&self) -> impl Iterator<Item = &T> {
        self.0
            .iter()
            .flat_map(|entry| {
                entry
                    .outer
                    .map(|outer| [&self.0[outer as usize].value, &entry.value])
            })
            .flatten()
    }
}

/// The part of a sorted list whose addresses lie in `region`.
pub(super) fn within<T>(list: &[T], region: Region, address: impl Fn(&T) -> Addr) -> &[T] {
    let list = &list[list.partition_point(|item| address(item) < region.base)..];
    &list[..list.partition_point(|item| u64::from(address(item).0) < region.end())]
}
