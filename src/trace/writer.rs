//! Appends a run to a store, chunk by chunk.

use super::block::{self, Block, BlockSpan, Topic};
use super::container::Container;
use super::index::{ChunkEntry, Ending, Index};
use super::{FORMAT_VERSION, OLDEST_READER, Result, Store};
use crate::files::SECTOR;
use crate::model::event::Event;
use crate::model::{Annotations, Chunk, ChunkEnd, EventIndex, Footprint, Patch, Sink, Summary};
use crate::recipe::Manifest;
use crate::trace::{ColumnWriter, RawChunk, tables, v3};
use std::io;
use std::sync::Arc;

/// At a negative level zstd only looks for repeats, which is much quicker and loses little here.
const LEVEL: i32 = -1;

/// The level at which to pack the values of a bulky chunk, unless they are better left as they are. The lower it is, the
/// less zstd looks. In values of real data it would look long and find little, and it copies them twice besides.
fn level_for_bulk(data: &[u8]) -> io::Result<Option<i32>> {
    const TRIED: usize = 1 << 15;
    // A loop that hangs gives the same values again and again.
    let tried = block::compress_at(Topic::Events, &[(-100, &data[data.len() / 2..][..TRIED])])?;
    Ok((tried.packed.len() < TRIED / 2).then_some(-1000))
}

/// Packs the lengths of an events block's parts, and then the parts.
fn pack_parts(mut chunk: RawChunk) -> io::Result<Block> {
    let (is_bulky, mut data, others) = (chunk.is_bulky(), chunk.take_data(), chunk.parts()?);
    let data_level = if is_bulky {
        level_for_bulk(&data)?
    } else {
        Some(LEVEL)
    };
    if data_level.is_none() {
        data.extend_from_slice(&[0; SECTOR][..data.len().wrapping_neg() % SECTOR]);
    }
    let [.., modes, operands] = &others;
    let level = if 2 * operands.len() > 3 * modes.len().max(1000) {
        -7
    } else {
        LEVEL
    };
    let lengths = others.iter().map(|part| part.len()).chain([data.len()]);
    let mut first = Vec::from_iter(lengths.flat_map(|length| (length as u32).to_le_bytes()));
    first.reserve(others.iter().map(|part| part.len()).sum());
    others.iter().for_each(|part| first.extend_from_slice(part));
    match data_level {
        Some(data_level) => {
            block::compress_at(Topic::Events, &[(level, &first), (data_level, &data)])
        }
        None => block::compress_before(Topic::Events, &[(level, &first)], data),
    }
}

/// A chunk's blocks, ready to be written.
pub struct PackedChunk {
    pub summary: Summary,
    pub(super) events: Block,
    pub(super) patch: Block,
    pub(super) footprint: Block,
}

impl PackedChunk {
    pub fn of(mut chunk: RawChunk) -> io::Result<Self> {
        let footprint = chunk.footprint();
        let mut summary = chunk.end.summary.clone();
        summary.kinds = summary.kinds.union(chunk.kinds());
        let patch = std::mem::take(&mut chunk.end.changes.patch);
        Self::new(summary, chunk, &patch, &footprint)
    }

    /// Packs a chunk of an older format in today's.
    pub(super) fn converted(
        summary: &Summary,
        Chunk { head, events }: Chunk,
        patch: &Patch,
        footprint: &Footprint,
    ) -> io::Result<Self> {
        let mut columns = ColumnWriter::default();
        let mut state = head.keyframe.clone();
        for (index, event) in summary.events.iter().zip(&events) {
            columns.replay(index, event, &state);
            state.apply(index, event);
        }
        let chunk = columns.finish(ChunkEnd {
            head,
            changes: Default::default(),
            summary: Summary::default(),
        });
        Self::new(summary.clone(), chunk, patch, footprint)
    }

    /// Whether the events of two chunks that have been read are packed alike.
    pub(crate) fn has_bytes_of(&self, other: &Self) -> bool {
        self.events.packed == other.events.packed
    }

    /// Whether the two hold the same, however they were compressed.
    pub(crate) fn has_contents_of(&self, other: &Self) -> bool {
        let pairs = [
            (&self.events, &other.events),
            (&self.patch, &other.patch),
            (&self.footprint, &other.footprint),
        ];
        self.summary == other.summary
            && pairs
                .iter()
                .all(|(ours, theirs)| ours.has_contents_of(theirs))
    }

    /// Shows `each` all the events, and keeps none.
    pub(crate) fn stream(&self, each: impl FnMut(EventIndex, &Event)) -> Option<()> {
        v3::stream_chunk(&self.events.contents()?, self.summary.events, each)
    }

    pub fn events(&self) -> Option<Vec<Event>> {
        Some((v3::DECODER.chunk)(&self.events.contents()?)?.events)
    }

    fn new(
        summary: Summary,
        chunk: RawChunk,
        patch: &Patch,
        footprint: &Footprint,
    ) -> io::Result<Self> {
        let quickly = |topic, raw: Vec<u8>| block::compress_at(topic, &[(LEVEL, &raw)]);
        Ok(Self {
            summary,
            events: pack_parts(chunk)?,
            patch: quickly(Topic::Patch, v3::encode_patch(patch)?)?,
            footprint: quickly(
                Topic::Footprint,
                tables::write::<tables::Footprint>(footprint)?,
            )?,
        })
    }
}

pub struct Writer {
    store: Store,
    container: Container,
    entries: Vec<Arc<ChunkEntry>>,
}

impl Writer {
    /// Starts a trace in `store`, which must be empty.
    pub fn new(store: Store, manifest: &Manifest) -> Result<Self> {
        let mut writer = Self::of_chunks(store)?;
        writer.value(Topic::Manifest, v3::encode_manifest(manifest))?;
        writer.flush().map(|()| writer)
    }

    /// Starts a store that only this process reads, and so needs no copy of the run's inputs.
    pub fn of_chunks(store: Store) -> Result<Self> {
        let mut writer = Self {
            container: Container::new(store.clone()).map_err(|cause| store.failed(cause))?,
            store,
            entries: Vec::new(),
        };
        writer.plain(
            Topic::Version,
            &[&FORMAT_VERSION.to_le_bytes(), OLDEST_READER.as_bytes()].concat(),
        )?;
        Ok(writer)
    }

    fn flush(&mut self) -> Result<()> {
        self.container
            .flush()
            .map_err(|cause| self.store.failed(cause))
    }

    fn plain(&mut self, topic: Topic, body: &[u8]) -> Result<BlockSpan> {
        self.block(topic, &block::seal(topic, body))
    }

    fn block(&mut self, topic: Topic, block: &Block) -> Result<BlockSpan> {
        // Time is the number of the chunk's first event, so the same run gives the same bytes.
        let time = self
            .entries
            .last()
            .map_or(0, |entry| entry.summary.events.end.0);
        self.container
            .message(topic, time, block)
            .map_err(|cause| self.store.failed(cause))
    }

    fn value(&mut self, topic: Topic, encoded: io::Result<Vec<u8>>) -> Result<BlockSpan> {
        let block = encoded
            .and_then(|raw| block::compress(topic, &raw))
            .map_err(|cause| self.store.failed(cause))?;
        self.block(topic, &block)
    }

    /// Appends a chunk. Its entry goes last, so a chunk that has one is whole.
    pub fn chunk(&mut self, chunk: PackedChunk) -> Result<Arc<ChunkEntry>> {
        let entry = Arc::new(ChunkEntry {
            events: self.block(Topic::Events, &chunk.events)?,
            patch: self.block(Topic::Patch, &chunk.patch)?,
            footprint: self.block(Topic::Footprint, &chunk.footprint)?,
            summary: chunk.summary,
        });
        self.value(Topic::Entry, tables::write::<tables::Entry>(&entry))?;
        self.flush()?;
        self.entries.push(entry.clone());
        Ok(entry)
    }

    pub fn finish(mut self, ending: Ending, annotations: Annotations) -> Result<()> {
        let Annotations {
            bookmarks,
            breakpoints,
            displays,
        } = annotations;
        let index = self.value(
            Topic::Index,
            tables::write::<tables::Index>(&Index {
                entries: self.entries.clone(),
                ending,
                bookmarks,
                breakpoints,
                displays,
            }),
        )?;
        self.plain(
            Topic::Locator,
            &[&index.offset.to_le_bytes()[..], &index.length.to_le_bytes()].concat(),
        )?;
        self.container
            .finish()
            .map_err(|cause| self.store.failed(cause))
    }
}
