//! What a machine needs to go on from the middle of a run.

use super::{ChunkId, Timeline};
use crate::address::CoreId;
use crate::model::{Checkpoint, EventIndex, Memory};
use crate::trace::Result;
use std::collections::HashMap;

/// A page's patches, from the latest back.
#[derive(Default)]
struct PageHistory {
    partial_patches: u8,
    has_whole_patch: bool,
}

impl Timeline {
    /// The latest checkpoint from which a machine would go on to event `index`, or `None` if it
    /// must start afresh.
    pub fn checkpoint_before(&self, index: EventIndex) -> Result<Option<Checkpoint>> {
        for (id, summary) in self.chunks_before(ChunkId(self.reach(index)?.0 + 1)).rev() {
            let chunk = self.chunk(summary.events.start)?;
            if let Some(progress) = chunk.progress.clone() {
                let mut state = chunk.keyframe.clone();
                for core in CoreId::first(self.target().cores) {
                    state.core_mut(core).scopes = self.all_scopes(&chunk.keyframe, core)?;
                }
                let memory = self.memory_before(id)?;
                return Ok(Some(Checkpoint {
                    next: chunk.first,
                    state,
                    memory,
                    progress,
                }));
            }
        }
        Ok(None)
    }

    /// All of memory after the last event.
    pub(crate) fn final_memory(&self) -> Result<Memory> {
        self.memory_before(self.chunk_of(self.end()))
    }

    fn memory_before(&self, end: ChunkId) -> Result<Memory> {
        let (mut pages, mut needed) = (HashMap::<u64, PageHistory>::new(), Vec::new());
        for (id, summary) in self.chunks_before(end).rev() {
            for page in summary.pages.ranges().flatten() {
                let history = pages.entry(page).or_default();
                if !history.has_whole_patch {
                    history.has_whole_patch = summary.whole_pages.contains(page);
                    history.partial_patches = history
                        .partial_patches
                        .saturating_add((!history.has_whole_patch).into());
                    needed.extend(Some(id).filter(|id| needed.last() != Some(id)));
                }
            }
        }
        let patches = needed.into_iter().rev().map(|id| self.patch(id));
        Memory::restored(patches, |page| {
            pages
                .get(&page)
                .map_or(0, |history| history.partial_patches)
        })
    }
}
