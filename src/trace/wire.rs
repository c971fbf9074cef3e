//! How a format's own types turn into the model's.

use crate::model::{Bank, Contents, Location, PAGE_BITS, RangeSet, Write};
use crate::trace::Patch;
use std::ops::Range;

/// A type of one format version.
pub(super) trait Wire: Sized {
    type Model;

    /// Converts the value, or gives `None` for one that no recording can have had.
    fn into_model(self) -> Option<Self::Model>;
}

/// A type of the format that is written today.
pub(super) trait Written: Wire {
    fn from_model(model: &Self::Model) -> Self;
}

macro_rules! as_they_are {
    ($($plain:ty),*) => {$(
        impl Wire for $plain {
            type Model = Self;
            fn into_model(self) -> Option<Self> {
                Some(self)
            }
        }

        impl Written for $plain {
            fn from_model(model: &Self) -> Self {
                model.to_owned()
            }
        }
    )*};
}

as_they_are!(bool, u8, u16, u32, u64, String);

impl<W: Wire> Wire for Vec<W> {
    type Model = Vec<W::Model>;
    fn into_model(self) -> Option<Self::Model> {
        self.into_iter().map(W::into_model).collect()
    }
}

impl<W: Written> Written for Vec<W> {
    fn from_model(model: &Self::Model) -> Self {
        model.iter().map(W::from_model).collect()
    }
}

impl<W: Wire, const N: usize> Wire for [W; N] {
    type Model = [W::Model; N];
    fn into_model(self) -> Option<Self::Model> {
        Vec::from(self).into_model()?.try_into().ok()
    }
}

impl<W: Written, const N: usize> Written for [W; N] {
    fn from_model(model: &Self::Model) -> Self {
        model.each_ref().map(W::from_model)
    }
}

impl<W: Wire> Wire for Option<W> {
    type Model = Option<W::Model>;
    fn into_model(self) -> Option<Self::Model> {
        self.map_or(Some(None), |wire| wire.into_model().map(Some))
    }
}

impl<W: Written> Written for Option<W> {
    fn from_model(model: &Self::Model) -> Self {
        model.as_ref().map(W::from_model)
    }
}

impl<W: Wire> Wire for Box<W> {
    type Model = Box<W::Model>;
    fn into_model(self) -> Option<Self::Model> {
        (*self).into_model().map(Box::new)
    }
}

impl<W: Written> Written for Box<W> {
    fn from_model(model: &Self::Model) -> Self {
        Box::new(W::from_model(model))
    }
}

/// A part of a patch, as formats 1 and 2 have it.
pub(super) struct Run {
    pub to: Location,
    pub contents: Contents,
}

pub(super) fn patch_of(runs: Vec<Run>) -> Patch {
    let mut patch = Patch::default();
    runs.iter().for_each(|run| {
        patch.push(Write {
            to: run.to,
            data: run.contents.data(),
        })
    });
    patch
}

/// Every format stores a set of numbers as the distances between its edges, which are small.
pub(super) fn ranges_of(distances: &[u64]) -> impl Iterator<Item = Range<u64>> {
    distances
        .as_chunks()
        .0
        .iter()
        .scan(0u64, |position, &[gap, length]| {
            let start = position.saturating_add(gap);
            *position = start.saturating_add(length);
            Some(start..*position)
        })
}

pub(super) fn distances_of(ranges: impl Iterator<Item = Range<u64>>) -> Vec<u64> {
    let edges = ranges.flat_map(|range| [range.start, range.end]);
    edges
        .scan(0, |previous, edge| {
            Some(edge - std::mem::replace(previous, edge))
        })
        .collect()
}

/// Whether a set counts bytes or pages.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    Byte = 0,
    Page = PAGE_BITS as isize,
}

impl Unit {
    /// The model's numbers for all of a bank's bytes or pages.
    pub(crate) fn keys_of(self, bank: Bank) -> Range<u64> {
        let first = bank.at(Default::default()).key() >> self as u32;
        first..first + (1 << (32 - self as u32))
    }

    /// Joins ranges that each count from the start of a bank.
    pub(crate) fn set_of(self, parts: impl Iterator<Item = (Bank, Range<u64>)>) -> RangeSet {
        let keyed = |(bank, part): (Bank, Range<u64>)| {
            let all = self.keys_of(bank);
            let [start, end] =
                [part.start, part.end].map(|offset| all.start.saturating_add(offset).min(all.end));
            start..end
        };
        parts.map(keyed).collect()
    }
}
