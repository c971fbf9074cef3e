//! Which overlay is in memory at an event, and so whose names its addresses go by.
//!
//! Firmware copies overlays in as it likes and tells nobody. The one that counts is that whose
//! bytes memory holds.

use super::{ChunkId, Timeline};
use crate::address::{Addr, CoreId};
use crate::model::event::{Event, Kind, Phase};
use crate::model::{Cell, EventIndex, Origin, Selector, Span, Summary};
use crate::program::{Section, SectionId, Spot};
use crate::symbols::Symbols;
use crate::trace::Result;
use std::sync::{Arc, Mutex, PoisonError};

/// The most overlays that are followed. Addresses of further ones go by all their names.
const MOST_OVERLAYS: usize = 256;

/// The overlays that are in memory once event `from` has happened.
pub(super) struct Residents {
    from: EventIndex,
    sections: Arc<[SectionId]>,
}

/// An overlay, and what memory holds at its addresses.
struct Watched<'a> {
    section: &'a Section,
    span: Span,
    cells: Vec<Cell>,
    matching: usize,
}

impl Watched<'_> {
    fn count_matching(&self, part: std::ops::Range<usize>) -> usize {
        let pairs = self.cells[part.clone()]
            .iter()
            .zip(&self.section.bytes[part]);
        pairs
            .filter(|(cell, byte)| cell.value == **byte && cell.origin != Origin::Unwritten)
            .count()
    }

    /// Applies the event's writes, and says whether any of them touched the overlay's addresses.
    fn apply(&mut self, event: &Event) -> bool {
        let mut is_written = false;
        event.writes(|write| {
            let Some(common) = write.span().intersection(self.span) else {
                return;
            };
            let start = (common.region.base - self.span.region.base) as usize;
            let part = start..start + common.region.size as usize;
            self.matching -= self.count_matching(part.clone());
            write.apply_to(self.span.start(), &mut self.cells);
            self.matching += self.count_matching(part);
            is_written = true;
        });
        is_written
    }

    fn share(&self) -> f64 {
        self.matching as f64 / self.cells.len() as f64
    }
}

fn best_matches(overlays: &[Watched]) -> Arc<[SectionId]> {
    let is_best = |one: &&Watched| {
        let mut rivals = overlays
            .iter()
            .filter(|other| other.span.intersection(one.span).is_some());
        one.share() > 0.5
            && rivals.all(|other| (other.share(), other.matching) <= (one.share(), one.matching))
    };
    overlays
        .iter()
        .filter(is_best)
        .map(|overlay| overlay.section.id)
        .collect()
}

impl Timeline {
    /// The run's names as they stand after event `index`.
    pub fn symbols_at(&self, index: EventIndex) -> Symbols {
        let symbols = self.symbols().with_library(self.library_at(index));
        match symbols.program().has_overlays() {
            true => symbols.with_resident(self.residents_at(index)),
            false => symbols,
        }
    }

    /// Pairs `address` with the section that is in memory there after event `index`.
    pub(crate) fn spot_at(&self, index: EventIndex, address: Addr) -> Spot {
        let spot = self.symbols().spot(address);
        match spot.section {
            None if self.symbols().program().has_overlays() => self.symbols_at(index).spot(address),
            _ => spot,
        }
    }

    /// The overlays that are in memory after event `index`. Where memory cannot be read there are none, and so an address
    /// goes by the names of all its overlays.
    fn residents_at(&self, index: EventIndex) -> Arc<[SectionId]> {
        let changes = self.reach(index).and_then(|id| self.residents_in(id));
        let current = |changes: Arc<Vec<Residents>>| {
            let passed = changes.partition_point(|own| own.from <= index);
            Some(changes[..passed].last()?.sections.clone())
        };
        changes.ok().and_then(current).unwrap_or_default()
    }

    /// The first event after `index` at which other overlays may be in memory.
    pub(crate) fn next_overlay_change(&self, index: EventIndex) -> Result<EventIndex> {
        let id = self.reach(index)?;
        let changes = self.residents_in(id)?;
        let next = changes.get(changes.partition_point(|own| own.from <= index));
        Ok(next.map_or(self.entry(id).summary.events.end, |own| own.from))
    }

    /// Whether the section is in memory after event `index`.
    pub(crate) fn is_resident(&self, index: EventIndex, section: SectionId) -> bool {
        self.symbols().is_resident(section) || self.residents_at(index).contains(&section)
    }

    /// Whether it is at some event of the chunk.
    pub(crate) fn is_ever_resident(&self, summary: &Summary, section: SectionId) -> Result<bool> {
        if self.symbols().is_resident(section) {
            return Ok(true);
        }
        let changes = self.residents_in(self.reach(summary.events.start)?)?;
        Ok(changes.iter().any(|own| own.sections.contains(&section)))
    }

    /// The number of the library that is being prelinked at event `index`, and else of the first.
    fn library_at(&self, index: EventIndex) -> usize {
        if self.symbols().libraries().len() < 2 || self.phase_of(index) != Some(Phase::Prelink) {
            return 0;
        }
        // A library is done once the header of its image has been written.
        let memo = self.memo::<Mutex<Headers>>();
        let Headers { read, found } = &mut *memo.lock().unwrap_or_else(PoisonError::into_inner);
        let unread = std::mem::replace(read, self.end().max(*read)).until(*read);
        self.each_of_kind(Kind::Header, unread, |index, event| {
            found.extend((event.kind() == Kind::Header).then_some(index))
        });
        found.partition_point(|&header| header < index)
    }

    /// The overlays that are followed, each with its bytes in memory.
    fn overlays(&self) -> Vec<(&Section, Span)> {
        let sections = self.symbols().program().sections();
        let span = |own: &Section| {
            self.locate(CoreId::FIRST, own.region.base)
                .span(own.bytes.len() as u32)
        };
        let overlays = sections.filter(|own| own.is_overlay && !own.bytes.is_empty());
        overlays
            .take(MOST_OVERLAYS)
            .map(|own| (own, span(own)))
            .collect()
    }

    /// Which overlays are in memory at the start of a chunk, and then each change.
    fn residents_in(&self, id: ChunkId) -> Result<Arc<Vec<Residents>>> {
        self.residents.get_or_load(id, || {
            let (summary, overlays) = (&self.entry(id).summary, self.overlays());
            let may_change =
                |own: &Summary| overlays.iter().any(|&(_, span)| own.touches_pages_of(span));
            let is_known =
                |&(id, own): &(ChunkId, &Summary)| may_change(own) || self.residents.holds(id);
            if !may_change(summary)
                && let Some((earlier, _)) = self.chunks_before(id).rfind(is_known)
                && let Some(last) = self.residents_in(earlier)?.last()
            {
                let (from, sections) = (summary.events.start, last.sections.clone());
                return Ok(vec![Residents { from, sections }]);
            }
            self.follow_overlays(summary, &overlays)
        })
    }

    fn follow_overlays(
        &self,
        summary: &Summary,
        overlays: &[(&Section, Span)],
    ) -> Result<Vec<Residents>> {
        let (mut watched, mut writers) = (Vec::new(), Selector::NONE);
        for &(section, span) in overlays {
            let mut overlay = Watched {
                section,
                span,
                cells: self.read_keyframe(summary.events.start, span)?,
                matching: 0,
            };
            overlay.matching = overlay.count_matching(0..section.bytes.len());
            watched.push(overlay);
            writers = writers.union(Selector::storing(span.region));
        }
        let mut changes = vec![Residents {
            from: summary.events.start,
            sections: best_matches(&watched),
        }];
        self.each_selected(summary, summary.events, writers, |from, event| {
            let applied = watched.iter_mut().map(|overlay| overlay.apply(event));
            if applied.fold(false, |any, is_written| any | is_written)
                && let sections = best_matches(&watched)
                && changes.last().is_some_and(|last| last.sections != sections)
            {
                changes.push(Residents { from, sections });
            }
        })?;
        Ok(changes)
    }
}

/// The events that wrote an image's header, among those before `read`.
#[derive(Default)]
struct Headers {
    read: EventIndex,
    found: Vec<EventIndex>,
}
