//! Which overlay is in memory at an event, and so whose names its addresses go by.
//!
//! Firmware copies overlays in as it likes and tells nobody. The one that counts is that whose
//! bytes memory holds.

use super::chunk::Residents;
use super::{OpenChunk, Timeline};
use crate::address::CoreId;
use crate::model::event::{Event, Kind, Phase};
use crate::model::{Cell, EventIndex, Origin, Span};
use crate::program::{Section, SectionId};
use crate::symbols::Symbols;
use crate::trace::TraceError;
use std::sync::{Arc, Mutex, PoisonError};

/// The most overlays that are followed. Addresses of further ones go by all their names.
const MOST_OVERLAYS: usize = 256;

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
        let chunk = symbols
            .program()
            .has_overlays()
            .then(|| self.chunk(index).ok())
            .flatten();
        let Some(chunk) = chunk else {
            return symbols;
        };
        // Where memory cannot be read, an address goes by the names of all its overlays.
        let changes = chunk
            .residents
            .get_or_init(|| self.residents_in(&chunk).unwrap_or_default());
        let current = changes[..changes.partition_point(|change| change.from <= index)].last();
        symbols.with_resident(
            current
                .map(|change| change.sections.clone())
                .unwrap_or_default(),
        )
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

    fn residents_in(&self, chunk: &OpenChunk) -> Result<Vec<Residents>, TraceError> {
        let sections = self.symbols().program().sections();
        let mut overlays = Vec::new();
        for section in sections
            .filter(|section| section.is_overlay && !section.bytes.is_empty())
            .take(MOST_OVERLAYS)
        {
            let span = self
                .locate(CoreId::FIRST, section.region.base)
                .span(section.bytes.len() as u32);
            let mut overlay = Watched {
                section,
                span,
                cells: self.read(chunk.first, span)?,
                matching: 0,
            };
            overlay.matching = overlay.count_matching(0..section.bytes.len());
            overlays.push(overlay);
        }
        let mut changes = vec![Residents {
            from: chunk.first,
            sections: best_matches(&overlays),
        }];
        for (from, event) in chunk.first.counting_up().zip(&chunk.events) {
            if overlays
                .iter_mut()
                .map(|overlay| overlay.apply(event))
                .filter(|&is_written| is_written)
                .count()
                > 0
            {
                changes.push(Residents {
                    from,
                    sections: best_matches(&overlays),
                });
            }
        }
        Ok(changes)
    }
}

/// The events that wrote an image's header, among those before `read`.
#[derive(Default)]
struct Headers {
    read: EventIndex,
    found: Vec<EventIndex>,
}
