//! Reads a trace: its version, its manifest and its index on opening, and its chunks as they are
//! needed.

use super::block::{self, Block, BlockSpan, Topic};
use super::error::TraceError;
use super::index::{ChunkEntry, Ending, Index};
use super::{
    DECODERS, Decoder, Descriptions, FORMAT_VERSION, MAGIC, PROFILE, PackedChunk, Result, Store,
    Visitor,
};
use crate::files::MIB;
use crate::model::event::{Event, Step};
use crate::model::{
    CHUNK_EVENTS, Chunk, ChunkHead, EventIndex, Footprint, Patch, Scanned, Selector,
};
use crate::recipe::Manifest;
use crate::text;
use crc32fast::Hasher;
use mcap::records::{Record, op};
use std::ops::Range;
use std::sync::Arc;

/// The size of an MCAP record's head, which is an opcode and a length.
const RECORD_HEAD: u64 = 9;
/// The size of a message's head, which is a channel, a sequence number and two times.
const MESSAGE_HEAD: u64 = 22;
const LOCATOR_BLOCK: u32 = 16;
/// The size of the data-end record, the footer and the closing magic together.
const TAIL: u64 = 13 + 29 + 8;
/// The most records to pass over in looking for a message. The header and the channels stand before
/// the first message, and nothing stands between messages.
const MAX_OTHER_RECORDS: usize = 64;

/// Walks the messages from the start of the file, reading only their heads.
struct Messages<'a> {
    store: &'a Store,
    offset: u64,
}

struct Message {
    channel: u16,
    block: BlockSpan,
}

impl Messages<'_> {
    fn next(&mut self) -> Result<Option<Message>> {
        for _ in 0..MAX_OTHER_RECORDS {
            let head = self.store.read(self.offset, RECORD_HEAD + 2)?;
            let Ok([opcode, length @ .., low, high]) =
                <[u8; RECORD_HEAD as usize + 2]>::try_from(head)
            else {
                break;
            };
            let length = u64::from_le_bytes(length);
            let offset = self.offset + RECORD_HEAD + MESSAGE_HEAD;
            let Ok(length) = u32::try_from(length) else {
                break;
            };
            self.offset += RECORD_HEAD + u64::from(length);
            if opcode == op::MESSAGE {
                let block = BlockSpan {
                    offset,
                    length: length.saturating_sub(MESSAGE_HEAD as u32),
                };
                return Ok(Some(Message {
                    channel: u16::from_le_bytes([low, high]),
                    block,
                }));
            }
        }
        Ok(None)
    }
}

/// A trace in any format.
#[derive(Clone)]
pub struct Reader {
    pub store: Store,
    pub format: u32,
}

/// Splits a release such as `0.2.0` into its numbers.
fn release(text: &str) -> Vec<u32> {
    text.split('.')
        .map_while(|number| number.parse().ok())
        .collect()
}

impl Reader {
    /// A reader for a store that this release is writing.
    pub(crate) fn of_new(store: Store) -> Self {
        Self {
            store,
            format: FORMAT_VERSION,
        }
    }

    pub fn open(store: Store) -> Result<(Self, Manifest, Index)> {
        let damaged = |part| TraceError::DamagedHead {
            file: store.name(),
            part,
        };
        let mut messages = Messages {
            store: &store,
            offset: MAGIC.len() as u64,
        };

        let version = messages
            .next()?
            .map(|message| message.block.checked(&store, Topic::Version))
            .transpose()?
            .flatten();
        let Some((format, oldest_reader)) = version
            .as_deref()
            .and_then(|version| block::body_of(version).split_first_chunk())
        else {
            return Err(if has_other_profile(&store)? {
                TraceError::NotTrace(store.name())
            } else {
                damaged("its version")
            });
        };
        let format = u32::from_le_bytes(*format);
        let oldest_reader = text::name(oldest_reader);
        if !(1..=FORMAT_VERSION).contains(&format)
            || release(&oldest_reader) > release(env!("CARGO_PKG_VERSION"))
        {
            return Err(TraceError::Newer {
                file: store.name(),
                format,
                reader: oldest_reader,
            });
        }
        let reader = Self {
            store: store.clone(),
            format,
        };

        let block = messages.next()?.map(|message| message.block);
        let manifest = block
            .map(|block| reader.decoded(block, Topic::Manifest, reader.decoder().manifest))
            .transpose()?;
        let manifest = manifest
            .flatten()
            .and_then(Manifest::checked)
            .ok_or_else(|| damaged("the record of its inputs"))?;
        let mut index = match reader.located_index()? {
            Some(index) => index,
            None => Index::bare(reader.whole_chunks(messages)?, Ending::Truncated),
        };
        if index.entries.is_empty()
            || !is_in_order(&index.entries)
            || index.ending == Ending::Recording
        {
            return Err(damaged("its first chunk"));
        }
        for bookmark in &mut index.bookmarks {
            bookmark.name = text::printable(&bookmark.name);
            bookmark.note = text::printable(&bookmark.note);
        }
        index
            .breakpoints
            .iter_mut()
            .chain(&mut index.displays)
            .for_each(|words| *words = text::printable(words));
        Ok((reader, manifest, index))
    }

    fn decoder(&self) -> &'static Decoder {
        &DECODERS[self.format as usize - 1]
    }

    fn decoded<T>(
        &self,
        block: BlockSpan,
        topic: Topic,
        decode: fn(&[u8]) -> Option<T>,
    ) -> Result<Option<T>> {
        block.read(&self.store, topic, |raw| decode(&raw.unpacked))
    }

    pub(super) fn damaged(&self, entry: &ChunkEntry) -> TraceError {
        TraceError::DamagedEvents {
            file: self.store.name(),
            events: entry.summary.events,
        }
    }

    pub fn chunk(&self, entry: &ChunkEntry) -> Result<Chunk> {
        let chunk = entry
            .events
            .read(&self.store, Topic::Events, self.decoder().chunk)?;
        let count = entry.summary.events.count();
        chunk
            .filter(|chunk| chunk.events.len() as u64 == count)
            .ok_or_else(|| self.damaged(entry))
    }

    pub(crate) fn head(&self, entry: &ChunkEntry) -> Result<ChunkHead> {
        entry
            .events
            .read(&self.store, Topic::Events, self.decoder().head)?
            .ok_or_else(|| self.damaged(entry))
    }

    /// The readers of older formats follow no registers.
    pub(crate) fn follows_registers(&self) -> bool {
        self.format > 2
    }

    /// Shows `each` the chunk's events in order, but for steps that `selector` leaves out, until it
    /// breaks off.
    pub fn scan<'a>(
        &self,
        entry: &ChunkEntry,
        selector: Selector,
        earlier: &mut Option<Descriptions>,
        each: Visitor<'a>,
    ) -> Result<()> {
        let passes = |step: &Step| selector.selects(step);
        let events = entry.summary.events;

        let plainly = |each: Visitor<'a>| {
            move |position: usize, event: &Event| {
                let index = events.start + position as u64;
                each(&Scanned {
                    index,
                    event,
                    registers: Default::default(),
                    counted: 0,
                })
                .map_continue(drop)
            }
        };
        if self.format == 1 {
            let mut plainly = plainly(each);
            let chunk = self.chunk(entry)?;
            let mut events = chunk
                .events
                .iter()
                .enumerate()
                .filter(|(_, event)| event.step().is_none_or(passes));
            _ = events.try_for_each(|(position, event)| plainly(position, event));
            return Ok(());
        }
        entry
            .events
            .read(&self.store, Topic::Events, |raw| match self.format {
                2 => super::v2::scan_chunk(&raw.unpacked, events.count(), passes, plainly(each)),
                _ => super::v3::scan_chunk(earlier, raw, events, selector, each),
            })?
            .ok_or_else(|| self.damaged(entry))
    }

    pub(crate) fn patch(&self, entry: &ChunkEntry) -> Result<Patch> {
        self.decoded(entry.patch, Topic::Patch, self.decoder().patch)?
            .ok_or_else(|| self.damaged(entry))
    }

    pub(crate) fn footprint(&self, entry: &ChunkEntry) -> Result<Footprint> {
        self.decoded(entry.footprint, Topic::Footprint, self.decoder().footprint)?
            .ok_or_else(|| self.damaged(entry))
    }

    /// One of a chunk's blocks as it is stored, with its checksum checked.
    pub(super) fn block(&self, entry: &ChunkEntry, span: BlockSpan, topic: Topic) -> Result<Block> {
        let checked = span.checked(&self.store, topic)?;
        checked.map(Block::from).ok_or_else(|| self.damaged(entry))
    }

    /// All three of them.
    pub(crate) fn stored(&self, entry: &ChunkEntry) -> Result<PackedChunk> {
        Ok(PackedChunk {
            summary: entry.summary.clone(),
            events: self.block(entry, entry.events, Topic::Events)?,
            patch: self.block(entry, entry.patch, Topic::Patch)?,
            footprint: self.block(entry, entry.footprint, Topic::Footprint)?,
        })
    }

    pub fn check(&self, entry: &ChunkEntry) -> Result<()> {
        self.stored(entry).map(drop)
    }

    /// A chunk's blocks in the format that is written today.
    pub(crate) fn packed(&self, entry: &ChunkEntry) -> Result<PackedChunk> {
        if self.format == FORMAT_VERSION {
            return self.stored(entry);
        }
        let converted = PackedChunk::converted(
            &entry.summary,
            self.chunk(entry)?,
            &self.patch(entry)?,
            &self.footprint(entry)?,
        );
        converted.map_err(|cause| self.store.failed(cause))
    }

    fn located_index(&self) -> Result<Option<Index>> {
        let offset = self
            .store
            .size()?
            .saturating_sub(TAIL + u64::from(LOCATOR_BLOCK));
        let locator = BlockSpan {
            offset,
            length: LOCATOR_BLOCK,
        }
        .checked(&self.store, Topic::Locator)?;
        let Some(Ok([offset @ .., a, b, c, d])) =
            locator.map(|block| <[u8; 12]>::try_from(block::body_of(&block)))
        else {
            return Ok(None);
        };
        let block = BlockSpan {
            offset: u64::from_le_bytes(offset),
            length: u32::from_le_bytes([a, b, c, d]),
        };
        self.decoded(block, Topic::Index, self.decoder().index)
    }

    fn whole_chunks(&self, mut messages: Messages) -> Result<Vec<Arc<ChunkEntry>>> {
        let mut entries: Vec<Arc<ChunkEntry>> = Vec::new();
        while let Some(message) = messages.next()? {
            if message.channel == Topic::Entry as u16 {
                let next = entries
                    .last()
                    .map_or(EventIndex::FIRST, |entry| entry.summary.events.end);
                let entry = self.decoded(message.block, Topic::Entry, self.decoder().entry)?;
                let Some(entry) = entry.filter(|entry| entry.summary.events.start == next) else {
                    break;
                };
                entries.push(Arc::new(entry));
            }
        }
        Ok(entries)
    }

    /// Checks the bytes that lie between blocks too, against the checksum of the whole container. It takes the word of the
    /// checksum in each events block, and so does not read most of the file.
    pub(crate) fn check_container(&self, entries: &[Arc<ChunkEntry>]) -> Result<()> {
        let store = &self.store;
        let data_end = store.size()?.saturating_sub(TAIL);
        let (mut crc, mut done) = (Hasher::new(), 0);
        let add = |crc: &mut Hasher, bytes: Range<u64>| {
            let mut starts = bytes.clone().step_by(MIB as usize);
            starts.try_for_each(|start| {
                store
                    .read(start, MIB.min(bytes.end - start))
                    .map(|read| crc.update(&read))
            })
        };
        for block in entries.iter().map(|entry| entry.events) {
            let body = block.body();
            if done <= block.offset && body.end <= data_end && !body.is_empty() {
                add(&mut crc, done..body.start)?;
                crc.combine(&block.crc_of_body(store, Topic::Events)?);
                done = body.end;
            }
        }
        add(&mut crc, done..data_end)?;
        if store.read(data_end, TAIL)? == super::container::tail(crc.finalize()) {
            return Ok(());
        }
        Err(TraceError::DamagedContainer {
            file: store.name(),
            part: "the checksum of the whole file is wrong",
        })
    }
}

fn has_other_profile(store: &Store) -> Result<bool> {
    let start = store.read(0, 4096)?;
    let first =
        mcap::read::LinearReader::sans_magic(start.get(MAGIC.len()..).unwrap_or_default()).next();
    Ok(matches!(first, Some(Ok(Record::Header(header))) if header.profile != PROFILE))
}

/// Whether the chunks hold events 0, 1, 2 and so on, phase by phase, as every reader assumes.
fn is_in_order(entries: &[Arc<ChunkEntry>]) -> bool {
    let follows = |next: EventIndex, entry: &Arc<ChunkEntry>| {
        let events = &entry.summary.events;
        (events.start == next && (1..=CHUNK_EVENTS as u64).contains(&events.count()))
            .then_some(events.end)
    };
    entries
        .iter()
        .try_fold(EventIndex::FIRST, follows)
        .is_some()
        && entries.is_sorted_by_key(|entry| entry.summary.phase)
}
