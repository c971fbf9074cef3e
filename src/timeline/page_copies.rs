//! Copies of a few pages, which a scan keeps up to date so that it can read memory without opening its chunk.

use super::Timeline;
use crate::address::{Addr, CoreId, Region};
use crate::model::event::{Event, Step};
use crate::model::{Cell, EventIndex, EventRange, PAGE_SIZE, Selector, Span, Summary};
use crate::trace::Result;

use std::ops::Range;

/// Each store is compared with every copy.
const MOST_COPIES: usize = 32;
/// A copy has so many cells more than its page, so that any read can take that many.
const LONGEST_READ: usize = 8;

struct PageCopy {
    /// The core that has asked for it.
    core: CoreId,
    span: Span,
    cells: Vec<Cell>,
    /// The event from which its writes have been followed.
    since: EventIndex,
    /// For each byte, an event that its last write is not before, if one is known.
    written: Vec<Option<EventIndex>>,
    /// How many chunks have begun since it was last read.
    age: u8,
}

impl PageCopy {
    fn fill(&mut self, cells: Vec<Cell>) {
        self.cells = cells;
        self.cells.extend([Cell::default(); LONGEST_READ]);
    }
    fn offsets_of(&self, bytes: Region) -> Range<usize> {
        let start = (bytes.base - self.span.region.base) as usize;
        start..start + bytes.size as usize
    }
}

/// A read of at most eight bytes of a core.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub core: CoreId,
    pub bytes: Region,
    /// It is just before this event.
    pub next: EventIndex,
}

#[derive(Default)]
pub(crate) struct PageCopies {
    copies: Vec<PageCopy>,
    /// The event after the last write that the copies have.
    next: EventIndex,
    /// The events of the chunk that is being scanned.
    chunk: EventRange,
    /// Whether no memory has been asked for since the first chunk began, and whether this chunk's writes are followed.
    is_unwanted: bool,
    are_followed: bool,
}

impl PageCopies {
    /// Brings the copies to the start of a chunk, which may lie on either side of the last.
    pub fn begin_chunk(&mut self, timeline: &Timeline, summary: &Summary) -> Result<()> {
        const MOST_IDLE_CHUNKS: u8 = 64;
        let (last, next) = (self.chunk, summary.events);
        let between = last.start.min(next.start).until(last.end.max(next.start));
        (self.chunk, self.are_followed) = (next, !self.is_unwanted);
        self.next = next.start;
        self.is_unwanted |= last.is_empty();
        let oldest = if self.copies.len() < MOST_COPIES {
            MOST_IDLE_CHUNKS
        } else {
            1
        };
        self.copies.retain(|copy| copy.age < oldest);
        for copy in &mut self.copies {
            (copy.since, copy.age) = (next.start, copy.age + 1);
            copy.written.fill(None);
            let is_written = |own: &Summary| own.touches_pages_of(copy.span);
            if timeline.summaries_in(between).any(is_written) {
                copy.fill(timeline.read_keyframe(next.start, copy.span)?);
            }
        }
        Ok(())
    }

    /// Whether [`Self::follow`] must be shown every write of this chunk.
    pub fn are_followed(&self) -> bool {
        self.are_followed
    }

    /// The same. It also sees to it that later chunks are followed.
    pub fn keep_following(&mut self) -> bool {
        self.is_unwanted = false;
        self.are_followed
    }

    /// Applies the writes of an event, unless it has been shown that already.
    #[inline(always)]
    pub fn follow(&mut self, index: EventIndex, event: &Event) {
        let may_store = |step: &Step| step.effect_kinds().intersects(Selector::STORES.kinds);
        if index >= self.next && self.are_followed && event.step().is_none_or(may_store) {
            self.apply(index, event);
        }
    }

    fn apply(&mut self, index: EventIndex, event: &Event) {
        self.next = index + 1;
        event.writes(
            #[inline(always)]
            |write| {
                for copy in &mut self.copies {
                    if let Some(common) = write.span().intersection(copy.span) {
                        write.apply_to(copy.span.start(), &mut copy.cells);
                        let offsets = copy.offsets_of(common.region);
                        copy.written[offsets].fill(Some(index));
                    }
                }
            },
        );
    }

    /// The number that is read. It is `None` unless the bytes lie in one page that is followed.
    #[inline(always)]
    pub fn load(&mut self, timeline: &Timeline, reading: Reading) -> Option<u64> {
        let copy = self.copy_for(timeline, reading)?;
        let cells =
            copy.cells[copy.offsets_of(reading.bytes).start..].first_chunk::<LONGEST_READ>()?;
        let number = u64::from_le_bytes(cells.map(|cell| cell.value));
        Some(number & !u64::MAX.unbounded_shl(8 * reading.bytes.size))
    }

    /// Whether each byte that is read has been written by event `first` or a later one.
    pub fn is_written_since(
        &mut self,
        timeline: &Timeline,
        reading: Reading,
        first: EventIndex,
    ) -> Option<bool> {
        let copy = self.copy_for(timeline, reading)?;
        let (span, offsets) = (
            copy.span
                .bank
                .at(reading.bytes.base)
                .span(reading.bytes.size),
            copy.offsets_of(reading.bytes),
        );
        let written = &mut copy.written[offsets];
        if first < copy.since && written.contains(&None) {
            let earlier = timeline
                .written_during(first.until(copy.since), span)
                .ok()?;
            for (known, is_written) in written.iter_mut().zip(earlier) {
                *known = known.or(Some(if is_written { first } else { EventIndex::FIRST }));
            }
        }
        Some(written.iter().all(|&known| known >= Some(first)))
    }

    #[inline(always)]
    fn copy_for(&mut self, timeline: &Timeline, reading: Reading) -> Option<&mut PageCopy> {
        if reading.next < self.next {
            return None;
        }
        let holds =
            |copy: &PageCopy| copy.core == reading.core && copy.span.region.holds(reading.bytes);
        let position = match self.copies.iter().position(holds) {
            Some(position) => position,
            None => self.add(timeline, reading)?,
        };
        let copy = &mut self.copies[position];
        copy.age = 0;
        Some(copy)
    }

    #[cold]
    fn add(
        &mut self,
        timeline: &Timeline,
        Reading { core, bytes, next }: Reading,
    ) -> Option<usize> {
        let is_followed = self.keep_following();
        let size = PAGE_SIZE as u32;
        let page = Region::new(Addr(bytes.base.0 / size * size), size);
        let row = timeline.memory_map().at(bytes.base)?;
        let bank = timeline.locate(core, bytes.base).bank;
        let [page, row] = [page, row.region].map(|own| bank.at(own.base).span(own.size));
        let span = page
            .intersection(row)
            .filter(|own| own.region.holds(bytes))?;
        if !is_followed || self.copies.len() == MOST_COPIES {
            return None;
        }
        let mut copy = PageCopy {
            core,
            span,
            cells: Vec::new(),
            since: next,
            written: vec![None; span.region.size as usize],
            age: 0,
        };
        copy.fill(timeline.read(next, span).ok()?);
        self.copies.push(copy);
        Some(self.copies.len() - 1)
    }
}
