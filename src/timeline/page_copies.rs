//! Copies of a few pages, which a scan keeps up to date so that it can read memory without opening its chunk.

use super::Timeline;
use crate::address::{Addr, CoreId, Region};
use crate::model::event::Event;
use crate::model::{Cell, EventIndex, EventRange, PAGE_SIZE, Selector, Span, Summary};
use crate::trace::Result;
use arrayvec::ArrayVec;
use std::ops::Range;

/// Each store is compared with every copy.
const MOST_COPIES: usize = 32;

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
    fn offsets_of(&self, bytes: Region) -> Range<usize> {
        let start = (bytes.base - self.span.region.base) as usize;
        start..start + bytes.size as usize
    }
}

/// A read of at most eight bytes of a core.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub core: CoreId,
    pub bytes: Region,
    /// It is just before this event, or just after it if that is given as well.
    pub next: EventIndex,
    pub after: Option<&'a Event>,
}

#[derive(Default)]
pub(crate) struct PageCopies {
    copies: Vec<PageCopy>,
    /// The last number that was read, for as long as no copy has changed.
    last: Option<(CoreId, Region, u64)>,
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
        self.last = None;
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
                copy.cells = timeline.read_keyframe(next.start, copy.span)?;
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

    #[inline(always)]
    pub fn follow(&mut self, index: EventIndex, event: &Event) {
        if self.copies.is_empty() {
            return;
        }
        event.writes(|write| {
            for copy in &mut self.copies {
                if let Some(common) = write.span().intersection(copy.span) {
                    self.last = None;
                    write.apply_to(copy.span.start(), &mut copy.cells);
                    let offsets = copy.offsets_of(common.region);
                    copy.written[offsets].fill(Some(index));
                }
            }
        });
    }

    /// The number that is read. It is `None` unless the bytes lie in one page that is followed.
    #[inline(always)]
    pub fn load(&mut self, timeline: &Timeline, reading: Reading) -> Option<u64> {
        let may_store = |event: &&Event| {
            event
                .step()
                .is_none_or(|step| step.effect_kinds().intersects(Selector::STORES.kinds))
        };
        let store = reading.after.filter(may_store);
        match self.last {
            Some((core, bytes, number))
                if (core, bytes) == (reading.core, reading.bytes) && store.is_none() =>
            {
                Some(number)
            }
            _ => self.load_anew(timeline, reading, store),
        }
    }

    fn load_anew(
        &mut self,
        timeline: &Timeline,
        reading: Reading,
        store: Option<&Event>,
    ) -> Option<u64> {
        let copy = self.copy_for(timeline, reading)?;
        let (held, start) = (
            &copy.cells[copy.offsets_of(reading.bytes)],
            copy.span.bank.at(reading.bytes.base),
        );
        let number_in = |cells: &[Cell]| {
            cells
                .iter()
                .rfold(0, |number, cell| number << 8 | u64::from(cell.value))
        };
        let before = number_in(held);
        let number = match store {
            Some(event) => {
                let mut cells = ArrayVec::<_, 8>::try_from(held).ok()?;
                event.writes(|write| write.apply_to(start, &mut cells));
                number_in(&cells)
            }
            None => before,
        };
        self.last = Some((reading.core, reading.bytes, before));
        Some(number)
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
        let is_written = |(offset, known): (u32, &Option<EventIndex>)| {
            let mut is_written = *known >= Some(first);
            if let Some(event) = reading.after.filter(|_| !is_written) {
                let at = span.bank.at(span.region.base + offset);
                event.writes(|write| is_written |= write.span().contains(at));
            }
            is_written
        };
        Some((0..).zip(&*written).all(is_written))
    }

    #[inline]
    fn copy_for(&mut self, timeline: &Timeline, reading: Reading) -> Option<&mut PageCopy> {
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
        Reading {
            core, bytes, next, ..
        }: Reading,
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
        self.copies.push(PageCopy {
            core,
            span,
            cells: timeline.read(next, span).ok()?,
            since: next,
            written: vec![None; span.region.size as usize],
            age: 0,
        });
        Some(self.copies.len() - 1)
    }
}
