//! Appends a run to a store, chunk by chunk.

use super::block::{self, BlockSpan, Topic};
use super::error::TraceError;
use super::index::{ChunkEntry, Ending, Index};
use super::{FORMAT_VERSION, OLDEST_READER, PROFILE, Result, Store};
use crate::model::event::Event;
use crate::model::{Annotations, Chunk, ChunkEnd, Footprint, Patch, Sink, Summary};
use crate::recipe::Manifest;
use crate::trace::{ColumnWriter, RawChunk, tables, v3};
use mcap::write::NoSeek;
use std::io::{self, BufWriter};
use std::sync::Arc;
use strum::VariantArray;

/// At a negative level zstd only looks for repeats, which is much quicker and loses little here.
const LEVEL: i32 = -1;

/// Packs the lengths of an events block's parts, and then the parts. The lower the level, the less zstd looks. In values
/// of real data it would look long, and find little.
fn pack_parts(parts: [&[u8]; 7]) -> io::Result<Vec<u8>> {
    let [ref others @ .., data] = parts;
    let sample = data.as_chunks::<8>().0.iter().step_by(61);
    // Scalar floats and sparse vectors are mostly zeros, and worth the time.
    let is_dense = 4 * sample.clone().filter(|word| **word == [0; 8]).count() < sample.len();
    let data_level = if is_dense && data.len() > 1 << 17 {
        -1000
    } else {
        LEVEL
    };
    let [.., modes, operands] = others;
    let level = if 2 * operands.len() > 3 * modes.len().max(1000) {
        -7
    } else {
        LEVEL
    };
    let lengths = parts.map(|part| (part.len() as u32).to_le_bytes());
    let first = [&[lengths.as_flattened()], &others[..]].concat().concat();
    block::compress_at(Topic::Events, &[(level, &first), (data_level, data)])
}

/// The bytes that MCAP puts before a block.
const MESSAGE_HEADER: u64 = 31;

/// A chunk's blocks, ready to be written.
pub struct PackedChunk {
    pub summary: Summary,
    pub events: Vec<u8>,
    pub(crate) patch: Vec<u8>,
    pub(crate) footprint: Vec<u8>,
}

impl PackedChunk {
    pub fn of(chunk: RawChunk) -> io::Result<Self> {
        let footprint = chunk.footprint();
        let mut summary = chunk.end.summary.clone();
        summary.kinds = summary.kinds.union(chunk.kinds());
        Self::new(summary, &chunk, &chunk.end.changes.patch, &footprint)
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
        Self::new(summary.clone(), &chunk, patch, footprint)
    }

    /// Whether the two hold the same, however they were compressed.
    pub(crate) fn has_contents_of(&self, other: &Self) -> bool {
        let pairs = [
            (&self.events, &other.events),
            (&self.patch, &other.patch),
            (&self.footprint, &other.footprint),
        ];
        self.summary == other.summary
            && pairs.iter().all(|(ours, theirs)| {
                ours == theirs || block::unpack(ours) == block::unpack(theirs)
            })
    }

    pub fn events(&self) -> Option<Vec<Event>> {
        Some((v3::DECODER.chunk)(&block::unpack(&self.events)?)?.events)
    }

    fn new(
        summary: Summary,
        chunk: &RawChunk,
        patch: &Patch,
        footprint: &Footprint,
    ) -> io::Result<Self> {
        let parts = chunk.parts()?;
        Ok(Self {
            summary,
            events: pack_parts(parts.each_ref().map(AsRef::as_ref))?,
            patch: block::compress_at(Topic::Patch, &[(LEVEL, &v3::encode_patch(patch)?)])?,
            footprint: block::compress_at(
                Topic::Footprint,
                &[(LEVEL, &tables::write::<tables::Footprint>(footprint)?)],
            )?,
        })
    }
}

pub struct Writer {
    store: Store,
    container: mcap::Writer<NoSeek<BufWriter<Store>>>,
    entries: Vec<Arc<ChunkEntry>>,
    /// How many bytes the store will hold after the next flush.
    size: u64,
}

fn container_failed(store: &Store, error: mcap::McapError) -> TraceError {
    store.failed(if let mcap::McapError::Io(cause) = error {
        cause
    } else {
        io::Error::other(error)
    })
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
        let options = mcap::WriteOptions::new()
            .profile(PROFILE)
            .library("q7dbg")
            .use_chunks(false)
            .disable_seeking(true)
            .emit_summary_records(false)
            .emit_summary_offsets(false)
            .calculate_summary_section_crc(false)
            .calculate_data_section_crc(true);
        let failed = |error| container_failed(&store, error);
        let mut container = options
            .create(NoSeek::new(BufWriter::with_capacity(
                1 << 16,
                store.clone(),
            )))
            .map_err(failed)?;
        for &topic in Topic::VARIANTS {
            container
                .add_channel_with_id(
                    topic as u16,
                    0,
                    &topic.to_string(),
                    PROFILE,
                    &Default::default(),
                )
                .map_err(failed)?;
        }
        let mut writer = Self {
            store,
            container,
            entries: Vec::new(),
            size: 0,
        };
        writer.flush()?;
        writer.plain(
            Topic::Version,
            &[&FORMAT_VERSION.to_le_bytes(), OLDEST_READER.as_bytes()].concat(),
        )?;
        Ok(writer)
    }

    /// Lets readers see all that has been written.
    fn flush(&mut self) -> Result<()> {
        self.container
            .flush()
            .map_err(|error| container_failed(&self.store, error))?;
        self.size = self.store.size()?;
        Ok(())
    }

    fn plain(&mut self, topic: Topic, body: &[u8]) -> Result<BlockSpan> {
        self.block(topic, &block::seal(topic, body))
    }

    fn block(&mut self, topic: Topic, block: &[u8]) -> Result<BlockSpan> {
        // Time is the number of the chunk's first event, so the same run gives the same bytes.
        let time = self
            .entries
            .last()
            .map_or(0, |entry| entry.summary.events.end.0);
        let header = mcap::records::MessageHeader {
            channel_id: topic as u16,
            sequence: 0,
            log_time: time,
            publish_time: time,
        };
        let written = self.container.write_to_known_channel(&header, block);
        written.map_err(|error| container_failed(&self.store, error))?;
        self.size += MESSAGE_HEADER + block.len() as u64;
        Ok(BlockSpan {
            offset: self.size - block.len() as u64,
            length: block.len() as u32,
        })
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
            .map_err(|error| container_failed(&self.store, error))?;
        io::Write::flush(&mut self.container.into_inner()).map_err(|cause| self.store.failed(cause))
    }
}
