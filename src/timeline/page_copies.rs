//! Copies of a few pages, which a scan keeps up to date so that it can read memory without opening its chunk.

use super::Timeline;
use crate::address::{Addr, CoreId, Region};
use crate::model::event::Event;
use crate::model::{Cell, EventIndex, EventRange, PAGE_SIZE, Span, Summary};
use crate::trace::Result;

/// Each store is compared with every copy.
const MOST_COPIES: usize = 32;

struct PageCopy {
    /// The core that has asked for it.
    core: CoreId,
    span: Span,
    cells: Vec<Cell>,
    /// How many chunks have begun since it was last read.
    age: u8,
}

#[derive(Default)]
pub(crate) struct PageCopies {
    copies: Vec<PageCopy>,
    /// The events of the chunk that is being scanned.
    chunk: EventRange,
    /// Whether memory has been asked for, and whether that was so before this chunk began.
    is_wanted: bool,
    are_followed: bool,
}

impl PageCopies {
    /// Brings the copies to the start of a chunk, which may lie on either side of the last.
    pub fn begin_chunk(&mut self, timeline: &Timeline, summary: &Summary) -> Result<()> {
        const MOST_IDLE_CHUNKS: u8 = 64;
        let (last, next) = (self.chunk, summary.events);
        let between = last.start.min(next.start).until(last.end.max(next.start));
        (self.chunk, self.are_followed) = (next, self.is_wanted);
        let oldest = if self.copies.len() < MOST_COPIES {
            MOST_IDLE_CHUNKS
        } else {
            1
        };
        self.copies.retain(|copy| copy.age < oldest);
        for copy in &mut self.copies {
            copy.age += 1;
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

    #[inline(always)]
    pub fn follow(&mut self, event: &Event) {
        if !self.copies.is_empty() {
            event.writes(|write| {
                for copy in &mut self.copies {
                    write.apply_to(copy.span.start(), &mut copy.cells);
                }
            });
        }
    }

    /// The number in at most eight `bytes`, just before event `next`, or after it if it is given as `since`. It is `None`
    /// unless they lie in one page that is followed.
    pub fn load(
        &mut self,
        timeline: &Timeline,
        next: EventIndex,
        core: CoreId,
        bytes: Region,
        since: Option<&Event>,
    ) -> Option<u64> {
        let holds = |copy: &PageCopy| copy.core == core && copy.span.region.holds(bytes);
        let position = match self.copies.iter().position(holds) {
            Some(position) => position,
            None => self.add(timeline, next, core, bytes)?,
        };
        let copy = &mut self.copies[position];
        copy.age = 0;
        let mut cells = [Cell::default(); 8];
        let cells = cells.get_mut(..bytes.size as usize)?;
        let offset = (bytes.base - copy.span.region.base) as usize;
        cells.copy_from_slice(&copy.cells[offset..][..cells.len()]);
        if let Some(event) = since {
            event.writes(|write| write.apply_to(copy.span.bank.at(bytes.base), cells));
        }
        let append = |number: u64, cell: &Cell| number << 8 | u64::from(cell.value);
        Some(cells.iter().rfold(0, append))
    }

    #[cold]
    fn add(
        &mut self,
        timeline: &Timeline,
        next: EventIndex,
        core: CoreId,
        bytes: Region,
    ) -> Option<usize> {
        self.is_wanted = true;
        let size = PAGE_SIZE as u32;
        let page = Region::new(Addr(bytes.base.0 / size * size), size);
        let row = timeline.memory_map().at(bytes.base)?;
        let bank = timeline.locate(core, bytes.base).bank;
        let [page, row] = [page, row.region].map(|own| bank.at(own.base).span(own.size));
        let span = page
            .intersection(row)
            .filter(|own| own.region.holds(bytes))?;
        if !self.are_followed || self.copies.len() == MOST_COPIES {
            return None;
        }
        self.copies.push(PageCopy {
            core,
            span,
            cells: timeline.read(next, span).ok()?,
            age: 0,
        });
        Some(self.copies.len() - 1)
    }
}
