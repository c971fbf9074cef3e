//! The `.q7t` file, which `docs/trace-format.md` specifies. A live run is kept in the same form, so
//! a session on a blob and one on its trace go through the same reader.
//!
//! The container is MCAP. Its own chunks are not used, because its indexed reader checks no
//! checksums; each message is instead a block that carries a CRC-32, which is checked on every
//! read. What the blocks hold is the business of `v1`, `v2` and `v3`.

mod block;
mod columns;
mod container;
mod prediction;
#[macro_use]
mod tables;
mod error;
mod index;
mod reader;
mod ready;
mod store;
mod v1;
mod v2;
mod v3;
mod wire;
mod writer;

pub(crate) use block::BlockSpan;
pub use error::{Result, TraceError};
pub use index::Ending;
pub(crate) use index::{ChunkEntry, Index};
pub(crate) use reader::Reader;
pub(crate) use ready::ReadyChunk;
pub use store::Store;
pub(crate) use v3::{ColumnWriter, Descriptions, RawChunk};
pub(crate) use writer::{PackedChunk, Writer};

use crate::model::{Patch, Repeats, Scanned};
use index::Decoder;

/// The bytes that every trace starts with, as does any other MCAP file.
pub const MAGIC: &[u8] = mcap::MAGIC;
pub(crate) const FORMAT_VERSION: u32 = 3;
/// The first release that knows every tag that this one writes.
const OLDEST_READER: &str = "0.3.0";
const PROFILE: &str = "q7dbg-trace";

/// The decoder of each format, starting with format 1.
const DECODERS: [Decoder; FORMAT_VERSION as usize] = [v1::DECODER, v2::DECODER, v3::DECODER];

/// Is shown an event, and says whether to go on.
pub(crate) type Visitor<'a> = &'a mut dyn FnMut(&Scanned) -> std::ops::ControlFlow<(), Repeats>;
