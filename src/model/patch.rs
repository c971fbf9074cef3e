//! What one chunk did to memory.
//!
//! A whole copy of memory in every keyframe would grow with the run times its memory. Instead each
//! chunk keeps a patch: the final value of every byte that it wrote. So that a reader need not go
//! back through every patch, a page is saved whole on every sixteenth patch that touches it.

use super::{Cell, Data, Location, Origin, RangeSet, Span, Write};

/// Neighbouring bytes of a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub span: Span,
    /// Whether the patch holds one byte for all of them.
    pub(crate) is_fill: bool,
    /// Where its bytes start among the patch's.
    pub start: usize,
}

/// The bytes that a chunk left behind, in the order of banks and then addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Patch {
    pub runs: Vec<Run>,
    pub values: Vec<u8>,
    pub origins: Vec<Origin>,
}

impl Patch {
    /// Roughly how many bytes of memory the patch takes.
    pub(crate) fn weight(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.runs[..]) + 2 * self.values.len()
    }

    fn write_of(
        &self,
        &Run {
            span,
            is_fill,
            start,
        }: &Run,
    ) -> Write<'_> {
        let (values, origins, size) = (
            &self.values[start..],
            &self.origins[start..],
            span.region.size,
        );
        let data = match is_fill {
            true => Data::Fill(
                Cell {
                    value: values[0],
                    origin: origins[0],
                },
                size,
            ),
            false => Data::Planes(&values[..size as usize], &origins[..size as usize]),
        };
        Write {
            to: span.start(),
            data,
        }
    }

    pub fn writes(&self) -> impl Iterator<Item = Write<'_>> {
        self.runs.iter().map(|run| self.write_of(run))
    }

    pub fn apply_to(&self, at: Location, cells: &mut [Cell]) {
        let wanted = at.span(cells.len() as u32).keys();
        let first = self
            .runs
            .partition_point(|run| run.span.keys().end <= wanted.start);
        for run in self.runs[first..]
            .iter()
            .take_while(|run| run.span.keys().start < wanted.end)
        {
            self.write_of(run).apply_to(at, cells);
        }
    }

    /// Adds a write that lies after all the others.
    pub fn push(&mut self, write: Write) {
        let (span, start) = (write.span(), self.values.len());
        let is_fill = matches!(write.data, Data::Fill(..));
        if let (Data::Fill(cell, more), Some(last)) = (write.data, self.runs.last_mut())
            && last.is_fill
            && (self.values[last.start], self.origins[last.start]) == (cell.value, cell.origin)
            && last.span.keys().end == span.keys().start
            && let Some(longer) = last.span.region.size.checked_add(more)
        {
            return last.span.region.size = longer;
        }
        let end = start
            + if is_fill {
                1
            } else {
                span.region.size as usize
            };
        self.values.resize(end, 0);
        self.origins.resize(end, Origin::Unwritten);
        write
            .data
            .copy_to(0, &mut self.values[start..], &mut self.origins[start..]);
        self.runs.push(Run {
            span,
            is_fill,
            start,
        });
    }
}

/// A patch, with the sets that index it.
#[derive(Default)]
pub(crate) struct Changes {
    pub(crate) patch: Patch,
    /// Exactly the bytes that were written, as [`Location::key`] numbers them.
    pub written: RangeSet,
    pub(crate) pages: RangeSet,
    /// The pages of which the patch holds every byte.
    pub(crate) whole_pages: RangeSet,
}
