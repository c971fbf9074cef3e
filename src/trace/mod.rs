//! The `.q7t` file, which `docs/trace-format.md` specifies. A live run is kept in the same form, so
//! a session on a blob and one on its trace go through the same reader.
//!
//! The container is MCAP. Its own chunks are not used, because its indexed reader checks no
//! checksums; each message is instead a block that carries a CRC-32, which is checked on every
//! read. What the blocks hold is the business of `v1`, `v2` and `v3`.

mod block;
mod columns;
mod prediction;
#[macro_use]
mod tables;
mod reader;
mod store;
mod v1;
mod v2;
mod v3;
mod wire;
mod writer;

pub(crate) use block::BlockSpan;
pub(crate) use reader::Reader;
pub use store::Store;
pub(crate) use v3::{ColumnWriter, RawChunk};
pub(crate) use writer::{PackedChunk, Writer};

use crate::files::FileError;
use crate::model::{Bookmark, Chunk, EventIndex, EventRange, Footprint, Patch, Summary};
use crate::recipe::Manifest;

pub const MAGIC: &[u8] = mcap::MAGIC;
pub const FORMAT_VERSION: u32 = 3;
/// The first release that knows every tag that this one writes.
const OLDEST_READER: &str = "0.3.0";
const PROFILE: &str = "q7dbg-trace";

/// Turns each kind of block of one format into the model. `None` means that it is damaged.
struct Decoder {
    manifest: fn(&[u8]) -> Option<Manifest>,
    chunk: fn(&[u8]) -> Option<Chunk>,
    patch: fn(&[u8]) -> Option<Patch>,
    footprint: fn(&[u8]) -> Option<Footprint>,
    entry: fn(&[u8]) -> Option<Entry>,
    index: fn(&[u8]) -> Option<Index>,
}

/// By format, from 1.
const DECODERS: [Decoder; FORMAT_VERSION as usize] = [v1::DECODER, v2::DECODER, v3::DECODER];

#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{file}: {cause}")]
    Io { file: String, cause: std::io::Error },
    #[error("{0} is an MCAP file, but not a q7dbg trace; save one with q7dbg record")]
    NotTrace(String),
    #[error(
        "{file} is in trace format {format} as a later release writes it; it needs q7dbg \
         {reader} or later"
    )]
    Newer {
        file: String,
        format: u32,
        reader: String,
    },
    #[error(
        "{file} is damaged or truncated: {part} cannot be read, so none of its events can be \
         shown; copy or record it again"
    )]
    DamagedHead { file: String, part: &'static str },
    #[error("{file} is damaged: the record of events {} to {} fails its check; copy or record it \
             again", events.start, events.last())]
    DamagedEvents { file: String, events: EventRange },
    #[error("{file} is damaged: {part}; copy or record it again")]
    DamagedContainer { file: String, part: &'static str },
    #[error("there is no event {index}; the run has events 0 to {}", count.saturating_sub(1))]
    NoSuchEvent { index: EventIndex, count: u64 },
    #[error("cancelled")]
    Cancelled,
}

impl TraceError {
    /// Whether the trace itself is at fault, rather than the request or the machine.
    pub fn is_damage(&self) -> bool {
        matches!(
            self,
            Self::DamagedHead { .. } | Self::DamagedEvents { .. } | Self::DamagedContainer { .. }
        )
    }
}

/// How a timeline ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Complete,
    /// The user stopped the recording.
    Interrupted,
    /// The file lacks its end, or its index is damaged. All whole chunks were found.
    Truncated,
    Recording,
}

/// A chunk's summary, and where its three blocks lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub summary: Summary,
    pub events: BlockSpan,
    pub patch: BlockSpan,
    pub footprint: BlockSpan,
}

impl Entry {
    /// For a chunk that has not been kept.
    pub fn unwritten(summary: Summary) -> Self {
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
    pub entries: Vec<std::sync::Arc<Entry>>,
    pub ending: Ending,
    pub bookmarks: Vec<Bookmark>,
}
