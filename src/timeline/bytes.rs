//! The bytes at any event: the patches of earlier chunks, then the writes of the event's own chunk.

use super::Timeline;
use crate::address::{Addr, CoreId, Region};
use crate::model::{
    Bank, Cell, EventIndex, EventRange, Location, PAGE_BITS, Patch, Selector, Span, Write,
};
use crate::trace::Result;
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

const MOST_RECENT: usize = 32;
const LARGEST_RECENT: u32 = 4096;

/// Some answers that were given lately, each with the events that it covers. A condition asks the
/// same at one event after another, and so pays only for the events in between.
struct Answers<T>(Mutex<Vec<(Span, EventRange, Vec<T>)>>);

#[derive(Default)]
pub(super) struct RecentBytes {
    cells: Answers<Cell>,
    written: Answers<bool>,
}

impl<T> Default for Answers<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Answers<T> {
    /// Takes out an answer that covers the start of `events`, and gives it with the events left.
    fn take(&self, span: Span, events: EventRange) -> Option<(Vec<T>, EventRange)> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let position = all.iter().rposition(|(known, covered, _)| {
            *known == span && covered.start == events.start && covered.end <= events.end
        })?;
        let (_, covered, answer) = all.remove(position);
        Some((answer, covered.end.until(events.end)))
    }

    fn keep(&self, span: Span, events: EventRange, answer: &[T]) {
        if span.region.size <= LARGEST_RECENT {
            let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            if all.len() == MOST_RECENT {
                all.remove(0);
            }
            all.push((span, events, answer.to_vec()));
        }
    }
}

impl Timeline {
    /// The bytes of `span` just before event `next`, which may be one past the last.
    pub fn read(&self, next: EventIndex, span: Span) -> Result<Vec<Cell>> {
        let in_chunk = self
            .entry(self.reach(next - 1)?)
            .summary
            .events
            .start
            .until(next);
        let (mut cells, rest) = match self.recent.bytes.cells.take(span, in_chunk) {
            Some(known) => known,
            None => (self.read_keyframe(next - 1, span)?, in_chunk),
        };
        self.for_each_later_write(rest, span, |write| write.apply_to(span.start(), &mut cells))?;
        self.recent.bytes.cells.keep(span, in_chunk, &cells);
        Ok(cells)
    }

    /// The bytes of `span` at the start of the chunk that holds event `index`.
    pub(super) fn read_keyframe(&self, index: EventIndex, span: Span) -> Result<Vec<Cell>> {
        let mut cells = vec![Cell::default(); span.region.size as usize];
        self.for_each_patch(index + 1, span.pages(), |patch| {
            patch.apply_to(span.start(), &mut cells)
        })?;
        Ok(cells)
    }

    /// Does what [`Timeline::read`] does, for single bytes far apart. `addresses` must be in rising
    /// order.
    pub fn sample(&self, next: EventIndex, bank: Bank, addresses: &[Addr]) -> Result<Vec<Cell>> {
        let mut cells = vec![Cell::default(); addresses.len()];
        let (Some(&first), Some(&last)) = (addresses.first(), addresses.last()) else {
            return Ok(cells);
        };
        let pages: BTreeSet<u64> = addresses
            .iter()
            .map(|&address| bank.at(address).key() >> PAGE_BITS)
            .collect();
        self.for_each_patch(next, pages, |patch| {
            for (&address, cell) in addresses.iter().zip(cells.chunks_mut(1)) {
                patch.apply_to(bank.at(address), cell);
            }
        })?;
        self.for_each_later_write(
            next.past(),
            bank.at(first).span((last - first).saturating_add(1)),
            |write| {
                let from = addresses.partition_point(|&address| address < write.to.address);
                let covered = addresses[from..]
                    .iter()
                    .take_while(|&&address| write.span().contains(bank.at(address)));
                for (&address, cell) in covered.zip(cells[from..].chunks_mut(1)) {
                    write.apply_to(bank.at(address), cell);
                }
            },
        )?;
        Ok(cells)
    }

    /// The patches that bring `pages` up to the keyframe of the event before `next`, oldest first.
    /// Each is decoded once, however many of the pages it touches.
    fn for_each_patch(
        &self,
        next: EventIndex,
        pages: impl IntoIterator<Item = u64>,
        mut each: impl FnMut(&Patch),
    ) -> Result<()> {
        let end = self.chunk_of(next - 1);
        let mut needed = BTreeSet::new();
        for page in pages {
            for (id, summary) in self
                .chunks_before(end)
                .rev()
                .filter(|(_, summary)| summary.pages.contains(page))
            {
                needed.insert(id);
                if summary.whole_pages.contains(page) {
                    break;
                }
            }
        }
        needed
            .into_iter()
            .try_for_each(|id| self.patch(id).map(|patch| each(&patch)))
    }

    /// Shows `each` the writes of those `events` that lie in the last one's chunk, unless none can
    /// touch `span`.
    fn for_each_later_write(
        &self,
        events: EventRange,
        span: Span,
        mut each: impl FnMut(Write),
    ) -> Result<()> {
        let last = events.end - 1;
        if self.entry(self.reach(last)?).summary.touches_pages_of(span) {
            self.chunk(last)?
                .within(events)
                .for_each(|(_, event)| event.writes(&mut each));
        }
        Ok(())
    }

    /// Says for each byte of `span` whether one of the events in `all` writes it.
    pub(crate) fn written_during(&self, all: EventRange, span: Span) -> Result<Vec<bool>> {
        let known = self.recent.bytes.written.take(span, all);
        let (mut is_written, events) =
            known.unwrap_or_else(|| (vec![false; span.region.size as usize], all));
        let keys = span.keys();
        for summary in self
            .summaries_in(events)
            .filter(|summary| summary.touches_pages_of(span))
        {
            if !is_written.contains(&false) {
                break;
            }
            let mut mark = |written: std::ops::Range<u64>| {
                let [start, end] = [written.start, written.end]
                    .map(|key| (key.clamp(keys.start, keys.end) - keys.start) as usize);
                is_written[start..end].fill(true);
            };
            if summary.events.intersection(events) == summary.events {
                self.footprint(summary)?.written.ranges().for_each(mark);
                continue;
            }
            self.each_selected(
                summary,
                events,
                Selector::storing(span.region),
                |_, event| event.writes(|write| mark(write.span().keys())),
            )?;
        }
        self.recent.bytes.written.keep(span, all, &is_written);
        Ok(is_written)
    }

    /// Where `core` finds `address`. An address with no memory behind it counts as shared, and is
    /// never written.
    pub fn locate(&self, core: CoreId, address: Addr) -> Location {
        Bank::of(self.memory_map().sharing_at(address), core).at(address)
    }

    /// Does what [`Timeline::read`] does, at the addresses of a core, across IRAM and its own DRAM.
    pub fn read_as(&self, next: EventIndex, core: CoreId, region: Region) -> Result<Vec<Cell>> {
        let mut cells = Vec::new();
        for piece in self.memory_map().split(region) {
            cells.extend(self.read(next, self.locate(core, piece.base).span(piece.size))?);
        }
        Ok(cells)
    }
}
