//! Looking at some of a chunk's events, without opening it.

use super::Timeline;
use crate::model::event::{Event, Kind};
use crate::model::{EventIndex, EventRange, Repeats, Scanned, Selector, Summary};
use crate::trace::{Descriptions, Result};
use std::ops::ControlFlow;
use std::sync::Arc;

impl Timeline {
    /// Shows `each` the events of a chunk in order, until it breaks off. That is quicker than
    /// opening the chunk, and leaves the open ones open.
    pub(crate) fn scan(
        &self,
        summary: &Summary,
        selector: Selector,
        each: impl FnMut(&Scanned) -> ControlFlow<(), Repeats>,
    ) -> Result<()> {
        self.scan_on(&mut None, summary, selector, each)
    }

    /// The same for one of several chunks. `earlier` keeps what the reader has learned of their instructions, and what
    /// `each` has said about their repeats.
    pub(crate) fn scan_on(
        &self,
        earlier: &mut Option<Descriptions>,
        summary: &Summary,
        selector: Selector,
        mut each: impl FnMut(&Scanned) -> ControlFlow<(), Repeats>,
    ) -> Result<()> {
        let id = self.reach(summary.events.start)?;
        self.reader(id)
            .scan(&*self.located(id)?, selector, earlier, &mut each)
    }

    /// Shows `each` at least those of a chunk's `events` that `selector` takes. It scans the chunk unless that is open.
    pub(super) fn each_selected(
        &self,
        summary: &Summary,
        events: EventRange,
        selector: Selector,
        mut each: impl FnMut(EventIndex, &Event),
    ) -> Result<()> {
        if self.is_decoded(summary) {
            let chunk = self.chunk(summary.events.start)?;
            chunk
                .within(events)
                .for_each(|(index, event)| each(index, event));
            return Ok(());
        }
        self.scan(summary, selector, |scanned| {
            if events.contains(scanned.index) {
                each(scanned.index, scanned.event);
            }
            ControlFlow::Continue(Repeats::Wanted)
        })
    }

    /// Whether a scan of the chunk can give [`Scanned::registers`].
    pub(crate) fn follows_registers(&self, summary: &Summary) -> bool {
        self.reader(self.chunk_of(summary.events.start))
            .follows_registers()
    }

    /// Shows `each` the events, other than instructions, of every chunk that has one of `kind`. It
    /// cannot be cancelled, since its results are kept. It says whether those chunks could all be
    /// read.
    pub(super) fn each_of_kind(
        &self,
        kind: Kind,
        events: EventRange,
        mut each: impl FnMut(EventIndex, &Event),
    ) -> bool {
        let whole = self.watched(Arc::default());
        let mut chunks = self
            .summaries_in(events)
            .filter(|summary| summary.kinds.contains(kind));
        let mut each = |&Scanned { index, event, .. }: &Scanned| {
            each(index, event);
            ControlFlow::Continue(Repeats::Wanted)
        };
        chunks.all(|summary| whole.scan(summary, Selector::NONE, &mut each).is_ok())
    }
}
