//! Blocks: the checksummed, mostly compressed messages of a trace.

use super::{Result, Store};
use crate::files::MIB;
use std::cell::RefCell;
use std::io;

/// The most bytes in a block, which is more than inputs within their limits can give.
const MAX_BLOCK: u64 = 1024 * MIB;
const LEVEL: i32 = 1;

thread_local! {
    // These are kept, since making one costs as much as packing a small block.
    static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

/// What a block holds. It is also the MCAP channel's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Topic {
    Version = 1,
    Manifest,
    Events,
    Patch,
    Footprint,
    Entry,
    Index,
    Locator,
}

/// Where a block lies in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockSpan {
    pub offset: u64,
    pub length: u32,
}

fn checksum(topic: Topic, body: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(&[topic as u8]);
    crc.update(body);
    crc.finalize().to_le_bytes()
}

pub(crate) fn seal(topic: Topic, body: &[u8]) -> Vec<u8> {
    [&checksum(topic, body), body].concat()
}

impl BlockSpan {
    /// The block's body, or `None` if it is not all there or fails its checksum.
    pub(crate) fn body(self, store: &Store, topic: Topic) -> Result<Option<Vec<u8>>> {
        let block = store.read(self.offset, u64::from(self.length).min(MAX_BLOCK))?;
        let checked = block
            .split_first_chunk()
            .filter(|(crc, body)| **crc == checksum(topic, body));
        Ok(checked.map(|(_, body)| body.to_vec()))
    }

    /// The contents of a compressed block.
    pub fn contents(self, store: &Store, topic: Topic) -> Result<Option<Vec<u8>>> {
        Ok(self.body(store, topic)?.and_then(|body| unpack(&body)))
    }
}

/// Compresses the lengths of `parts`, followed by the parts.
pub(crate) fn compress_parts(parts: &[impl AsRef<[u8]>], level: i32) -> io::Result<Vec<u8>> {
    let lengths = Vec::from_iter(
        parts
            .iter()
            .map(|part| (part.as_ref().len() as u32).to_le_bytes()),
    );
    let pieces: Vec<&[u8]> = [lengths.as_flattened()]
        .into_iter()
        .chain(parts.iter().map(AsRef::as_ref))
        .collect();
    compress_at(level, &pieces.concat())
}

pub fn compress(raw: &[u8]) -> io::Result<Vec<u8>> {
    compress_at(LEVEL, raw)
}

pub fn compress_at(level: i32, raw: &[u8]) -> io::Result<Vec<u8>> {
    if raw.len() as u64 > MAX_BLOCK {
        return Err(io::Error::other(format!(
            "one record of the run is larger than the limit of {} MiB",
            MAX_BLOCK / MIB
        )));
    }
    // The frame is written after its length, so that it need not be copied.
    let mut body = io::Cursor::new(Vec::with_capacity(
        4 + zstd::zstd_safe::compress_bound(raw.len()),
    ));
    io::Write::write_all(&mut body, &(raw.len() as u32).to_le_bytes())?;
    COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_compression_level(level)?;
        compressor.set_parameter(zstd::zstd_safe::CParameter::MinMatch(7))?;
        // A table that stays in the nearest cache finds nearly as much in a short block. 0 is the
        // level's own.
        compressor.set_parameter(zstd::zstd_safe::CParameter::HashLog(
            if raw.len() < 1 << 17 { 12 } else { 0 },
        ))?;
        compressor.compress_to_buffer(raw, &mut body)
    })?;
    Ok(body.into_inner())
}

pub fn unpack(body: &[u8]) -> Option<Vec<u8>> {
    let (length, frame) = body.split_first_chunk()?;
    let length =
        Some(u32::from_le_bytes(*length)).filter(|&length| u64::from(length) <= MAX_BLOCK)?;
    DECOMPRESSOR
        .with_borrow_mut(|decompressor| decompressor.decompress(frame, length as usize).ok())
}
