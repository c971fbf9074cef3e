//! Opens a trace: its version, its manifest and its index. Chunks are read later, as they are needed.

use super::block::{Extent, Topic};
use super::{Ending, Entry, FORMAT_VERSION, Index, MAGIC, PROFILE, Store, TraceError};
use crate::files::MIB;
use crate::model::CHUNK_EVENTS;
use crate::model::{EngineRevision, Manifest};
use crate::text;
use mcap::records::{Record, op};
use std::sync::Arc;

/// An opcode and a length.
const RECORD_HEAD: u64 = 9;
/// A channel, a sequence number and two times.
const MESSAGE_HEAD: u64 = 22;
const LOCATOR_BLOCK: u32 = 16;
/// The data-end record, the footer and the closing magic.
const TAIL: u64 = 13 + 29 + 8;
/// The header and the channels stand before the first message, and nothing between messages.
const MAX_OTHER_RECORDS: usize = 64;

/// Walks the messages from the start of the file, reading only their heads.
struct Messages<'a> {
    store: &'a Store,
    offset: u64,
}

struct Message {
    channel: u16,
    block: Extent,
}

impl Messages<'_> {
    fn next(&mut self) -> Result<Option<Message>, TraceError> {
        for _ in 0..MAX_OTHER_RECORDS {
            let head = self.store.read(self.offset, RECORD_HEAD + 2)?;
            let Ok([opcode, length @ .., low, high]) = <[u8; RECORD_HEAD as usize + 2]>::try_from(head) else { break };
            let (length, offset) = (u64::from_le_bytes(length), self.offset + RECORD_HEAD + MESSAGE_HEAD);
            let Ok(length) = u32::try_from(length) else { break };
            self.offset += RECORD_HEAD + u64::from(length);
            if opcode == op::MESSAGE {
                let block = Extent { offset, length: length.saturating_sub(MESSAGE_HEAD as u32) };
                return Ok(Some(Message { channel: u16::from_le_bytes([low, high]), block }));
            }
        }
        Ok(None)
    }
}

pub fn read(store: &Store) -> Result<(Manifest, Index), TraceError> {
    let damaged = |part| TraceError::DamagedHead { file: store.name(), part };
    let mut messages = Messages { store, offset: MAGIC.len() as u64 };

    let version = messages.next()?.map(|message| message.block.body(store, Topic::Version)).transpose()?.flatten();
    let Some((format, reader)) = version.as_deref().and_then(|version| version.split_first_chunk()) else {
        return Err(if has_other_profile(store)? {
            TraceError::NotTrace(store.name())
        } else {
            damaged("its version")
        });
    };
    let format = u32::from_le_bytes(*format);
    if !(1..=FORMAT_VERSION).contains(&format) {
        return Err(TraceError::Newer { file: store.name(), format, reader: text::name(reader) });
    }

    let block = messages.next()?.map(|message| message.block);
    let manifest = block.map(|block| read_manifest(store, block, format)).transpose()?.flatten();
    let manifest = manifest.ok_or_else(|| damaged("the record of its inputs"))?;
    let mut index = match located_index(store)? {
        Some(index) => index,
        None => Index { entries: whole_chunks(messages)?, ending: Ending::Truncated, bookmarks: Vec::new() },
    };
    if index.entries.is_empty() || !is_in_order(&index.entries) || index.ending == Ending::Recording {
        return Err(damaged("its first chunk"));
    }
    for bookmark in &mut index.bookmarks {
        (bookmark.name, bookmark.note) = (text::printable(&bookmark.name), text::printable(&bookmark.note));
    }
    Ok((manifest, index))
}

fn read_manifest(store: &Store, block: Extent, format: u32) -> Result<Option<Manifest>, TraceError> {
    // Format 1 has symbols after the recipe. They are passed over, since the stored files give better ones.
    let stored = match format {
        1 => block.value(store, Topic::Manifest)?.map(|recipe| (recipe, EngineRevision(1))),
        _ => block.value(store, Topic::Manifest)?,
    };
    Ok(stored.and_then(|(recipe, engine)| Manifest { recipe, engine }.checked()))
}

fn has_other_profile(store: &Store) -> Result<bool, TraceError> {
    let start = store.read(0, 4096)?;
    let first = mcap::read::LinearReader::sans_magic(start.get(MAGIC.len()..).unwrap_or_default()).next();
    Ok(matches!(first, Some(Ok(Record::Header(header))) if header.profile != PROFILE))
}

fn located_index(store: &Store) -> Result<Option<Index>, TraceError> {
    let offset = store.size()?.saturating_sub(TAIL + u64::from(LOCATOR_BLOCK));
    let locator = Extent { offset, length: LOCATOR_BLOCK }.body(store, Topic::Locator)?;
    let Some(Ok([offset @ .., a, b, c, d])) = locator.map(<[u8; 12]>::try_from) else { return Ok(None) };
    Extent { offset: u64::from_le_bytes(offset), length: u32::from_le_bytes([a, b, c, d]) }.value(store, Topic::Index)
}

fn whole_chunks(mut messages: Messages) -> Result<Vec<Arc<Entry>>, TraceError> {
    let mut entries: Vec<Arc<Entry>> = Vec::new();
    while let Some(message) = messages.next()? {
        if message.channel == Topic::Entry as u16 {
            let next = entries.last().map_or(0, |entry| entry.summary.events.end);
            let entry = message.block.value::<Entry>(messages.store, Topic::Entry)?;
            let Some(entry) = entry.filter(|entry| entry.summary.events.start == next) else { break };
            entries.push(Arc::new(entry));
        }
    }
    Ok(entries)
}

/// Whether the chunks hold events 0, 1, 2 and so on, phase by phase, as every reader assumes.
fn is_in_order(entries: &[Arc<Entry>]) -> bool {
    let follows = |next: u64, entry: &Arc<Entry>| {
        let events = &entry.summary.events;
        (events.start == next && (next + 1..=next + CHUNK_EVENTS as u64).contains(&events.end)).then_some(events.end)
    };
    entries.iter().try_fold(0, follows).is_some() && entries.is_sorted_by_key(|entry| entry.summary.phase)
}

/// Checks the bytes that lie between blocks too, against the checksum of the whole container.
pub fn check_container(store: &Store) -> Result<(), TraceError> {
    let data_end = store.size()?.saturating_sub(TAIL);
    let mut crc = crc32fast::Hasher::new();
    for offset in (0..data_end).step_by(MIB as usize) {
        crc.update(&store.read(offset, MIB.min(data_end - offset))?);
    }
    let record = |opcode: u8, body: &[u8]| [&[opcode][..], &(body.len() as u64).to_le_bytes(), body].concat();
    let tail = [&record(op::DATA_END, &crc.finalize().to_le_bytes()), &record(op::FOOTER, &[0; 20]), MAGIC].concat();
    if store.read(data_end, TAIL)? == tail {
        return Ok(());
    }
    Err(TraceError::DamagedContainer { file: store.name(), part: "the checksum of the whole file is wrong" })
}
