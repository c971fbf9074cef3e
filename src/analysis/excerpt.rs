//! The few events of a chunk that the analyses are expected to watch.
//!
//! Building every event and folding the state takes most of an analysis's time, and most instructions are not watched. But
//! what is watched depends on all that came before, so it is not known to the threads that read ahead. They go by what was
//! watched lately. If that turns out to be too little, the rest of the chunk is read in full.

use super::pass::{Callees, Watch};
use crate::address::Addr;
use crate::isa::AddressRegister;
use crate::model::event::Event;
use crate::model::{EventIndex, Repeats, Scanned, Summary};
use crate::timeline::Timeline;
use crate::trace::{Descriptions, TraceError};
use std::ops::ControlFlow;

/// A watch is expected again for at least so many chunks, and at most twice as many.
const REMEMBERED_CHUNKS: u32 = 16;

/// All that has been watched lately.
#[derive(Default)]
pub(super) struct Forecast {
    older: Watch,
    newer: Watch,
    /// How many chunks `newer` stands for.
    chunks: u32,
}

impl Forecast {
    pub fn note(&mut self, watch: &Watch) {
        self.newer = self.newer.clone().union(watch.clone());
    }

    /// Goes past a chunk, at whose end the analyses have that `watch`.
    pub fn end_chunk(&mut self, watch: &Watch) {
        self.chunks += 1;
        if self.chunks == REMEMBERED_CHUNKS {
            (self.older, self.chunks) = (std::mem::replace(&mut self.newer, watch.clone()), 0);
        }
    }

    pub fn watch(&self) -> Watch {
        self.older.clone().union(self.newer.clone())
    }
}

pub(super) struct Excerpt {
    pub watch: Watch,
    /// Its instructions, each with a0 to a15 before it, and all other events.
    pub events: Vec<(EventIndex, Event, [u32; 16])>,
}

impl Excerpt {
    /// It is `None` where the whole chunk is needed. Each core has a watch of its own, so that is so if several run in it.
    pub fn read(
        timeline: &Timeline,
        earlier: &mut Option<Descriptions>,
        chunk: &Summary,
        watch: Watch,
        callees: &Callees,
    ) -> Result<Option<Self>, TraceError> {
        if watch.covers(&Watch::ALL)
            || chunk.sole_core().is_none()
            || !timeline.follows_registers(chunk)
        {
            return Ok(None);
        }
        let mut events = Vec::new();
        let keep = |&Scanned {
                        index,
                        event,
                        registers,
                        ..
                    }: &Scanned| {
            let before = registers.before.unwrap_or(&[0; _]);
            let stack_pointer = Addr(before[usize::from(AddressRegister::STACK_POINTER.number())]);
            if event
                .step()
                .is_none_or(|step| watch.wants_step(step, stack_pointer, callees))
            {
                events.push((index, event.clone(), *before));
            }
            ControlFlow::Continue(Repeats::Wanted)
        };
        timeline.scan_on(earlier, chunk, watch.selector(), keep)?;
        Ok(Some(Self { watch, events }))
    }
}
