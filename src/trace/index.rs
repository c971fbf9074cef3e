//! What a trace's index says, and what reads the blocks of one format.

use super::block::{BlockSpan, Contents};
use crate::model::{Bookmark, Chunk, Footprint, Patch, Summary};
use crate::recipe::Manifest;

/// How a timeline ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The run was recorded to its end.
    Complete,
    /// The user stopped the recording.
    Interrupted,
    /// The file lacks its end, or its index is damaged. All whole chunks were found.
    Truncated,
    /// The run is still being recorded.
    Recording,
}

/// A chunk's summary, and where its three blocks lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ChunkEntry {
    pub summary: Summary,
    pub events: BlockSpan,
    pub(crate) patch: BlockSpan,
    pub(crate) footprint: BlockSpan,
}

impl ChunkEntry {
    /// The entry of a chunk whose blocks have not been kept.
    pub(crate) fn unwritten(summary: Summary) -> Self {
        let nowhere = BlockSpan {
            offset: 0,
            length: 0,
        };
        Self {
            summary,
            events: nowhere,
            patch: nowhere,
            footprint: nowhere,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Index {
    pub entries: Vec<std::sync::Arc<ChunkEntry>>,
    pub(crate) ending: Ending,
    pub bookmarks: Vec<Bookmark>,
    pub breakpoints: Vec<String>,
    pub displays: Vec<String>,
}

impl Index {
    /// The index of a run that the user has put nothing on.
    pub fn bare(entries: Vec<std::sync::Arc<ChunkEntry>>, ending: Ending) -> Self {
        Self {
            entries,
            ending,
            bookmarks: Vec::new(),
            breakpoints: Vec::new(),
            displays: Vec::new(),
        }
    }
}

/// Turns each kind of block of one format into the model. `None` means that it is damaged.
pub struct Decoder {
    pub(crate) manifest: fn(&[u8]) -> Option<Manifest>,
    pub(crate) chunk: fn(&Contents) -> Option<Chunk>,
    pub(crate) head: fn(&Contents) -> Option<crate::model::ChunkHead>,
    pub(crate) patch: fn(&[u8]) -> Option<Patch>,
    pub(crate) footprint: fn(&[u8]) -> Option<Footprint>,
    pub entry: fn(&[u8]) -> Option<ChunkEntry>,
    pub index: fn(&[u8]) -> Option<Index>,
}
