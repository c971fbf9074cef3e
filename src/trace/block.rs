//! Blocks: the checksummed, mostly compressed messages of a trace.

use super::{Result, Store};
use crate::files::{AlignedBytes, MIB};
use crate::isa::word_of;
use crc32fast::Hasher;
use std::cell::RefCell;
use std::io;
use std::ops::Range;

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

/// A block that is ready to be written. Its end may be bytes that are not compressed, which stay where they were made.
pub struct Block {
    pub packed: Vec<u8>,
    pub stored: AlignedBytes,
    pub stored_crc: Hasher,
}

/// What a block holds: the bytes that were compressed, and then those that were not.
#[derive(PartialEq)]
pub struct Contents<'a> {
    pub unpacked: Vec<u8>,
    pub stored: &'a [u8],
}

impl From<Vec<u8>> for Block {
    fn from(packed: Vec<u8>) -> Self {
        Self {
            packed,
            stored: AlignedBytes::new(0),
            stored_crc: Hasher::new(),
        }
    }
}

impl Block {
    pub fn contents(&self) -> Option<Contents<'_>> {
        unpack(&self.packed, &self.stored)
    }

    /// Whether the two hold the same, however they were compressed.
    pub fn has_contents_of(&self, other: &Self) -> bool {
        let is_same = |[one, other]: [&Self; 2]| {
            one.stored.is_empty()
                && one.packed.strip_suffix(&other.stored[..]) == Some(&other.packed)
        };
        [[self, other], [other, self]].into_iter().any(is_same)
            || self.contents() == other.contents()
    }
}

fn checksum(topic: Topic, body: &[u8]) -> Hasher {
    let mut crc = Hasher::new();
    crc.update(&[topic as u8]);
    crc.update(body);
    crc
}

/// A block starts with its checksum.
const HEAD: usize = 4;

/// A zstd frame that starts with this and its length is passed over by the library.
const SKIPPABLE: u32 = zstd::zstd_safe::MAGIC_SKIPPABLE_START;
const SKIPPABLE_HEAD: usize = 8;

pub(crate) fn seal(topic: Topic, body: &[u8]) -> Block {
    [&checksum(topic, body).finalize().to_le_bytes(), body]
        .concat()
        .into()
}

pub(crate) fn body_of(block: &[u8]) -> &[u8] {
    block.get(HEAD..).unwrap_or_default()
}

impl BlockSpan {
    /// Where all of it but its checksum lies.
    pub(crate) fn body(self) -> Range<u64> {
        self.offset.saturating_add(HEAD as u64)..self.offset.saturating_add(self.length.into())
    }

    /// The CRC that its body has if its checksum holds. That covers the topic too, and adding that again takes it out.
    pub(crate) fn crc_of_body(self, store: &Store, topic: Topic) -> Result<Hasher> {
        let length = u64::from(self.length).saturating_sub(HEAD as u64);
        let stated = word_of(&store.read(self.offset, HEAD as u64)?);
        let mut crc = checksum(topic, &[]);
        crc.combine(&Hasher::new_with_initial_len(stated, length));
        Ok(Hasher::new_with_initial_len(crc.finalize(), length))
    }

    /// The block, or `None` if it is not all there or fails its checksum.
    pub(crate) fn checked(self, store: &Store, topic: Topic) -> Result<Option<Vec<u8>>> {
        let block = store.read(self.offset, u64::from(self.length).min(MAX_BLOCK))?;
        Ok(block
            .starts_with(&checksum(topic, body_of(&block)).finalize().to_le_bytes())
            .then_some(block))
    }

    /// What `read` makes of the contents of a compressed block.
    pub fn read<T>(
        self,
        store: &Store,
        topic: Topic,
        read: impl FnOnce(&Contents) -> Option<T>,
    ) -> Result<Option<T>> {
        Ok(self
            .checked(store, topic)?
            .and_then(|block| read(&unpack(&block, &[])?)))
    }
}

pub fn compress(topic: Topic, raw: &[u8]) -> io::Result<Block> {
    compress_at(topic, &[(LEVEL, raw)])
}

pub fn compress_at(topic: Topic, pieces: &[(i32, &[u8])]) -> io::Result<Block> {
    compress_before(topic, pieces, AlignedBytes::new(0))
}

/// Makes a block whose contents are `pieces` and then `stored`, end to end. Each piece has a level of compression, and
/// a frame of its own.
pub fn compress_before(
    topic: Topic,
    pieces: &[(i32, &[u8])],
    stored: AlignedBytes,
) -> io::Result<Block> {
    let lengths = pieces.iter().map(|(_, raw)| raw.len());
    let length = lengths.clone().sum::<usize>() + stored.len();
    if length as u64 > MAX_BLOCK {
        return Err(io::Error::other(format!(
            "one record of the run is larger than the limit of {} MiB",
            MAX_BLOCK / MIB
        )));
    }
    // The frames are written in their places, so that they need not be copied.
    let room = HEAD + 4 + lengths.map(zstd::zstd_safe::compress_bound).sum::<usize>();
    let mut block = io::Cursor::new(Vec::with_capacity(room));
    block
        .get_mut()
        .extend([0, length as u32].map(u32::to_le_bytes).as_flattened());
    for &(level, raw) in pieces.iter().filter(|(_, raw)| !raw.is_empty()) {
        block.set_position(block.get_ref().len() as u64);
        COMPRESSOR.with_borrow_mut(|compressor| {
            compressor.set_compression_level(level)?;
            compressor.set_parameter(zstd::zstd_safe::CParameter::MinMatch(7))?;
            // A table that stays in the nearest cache finds nearly as much in a short block. 0 is the
            // level's own.
            compressor.set_parameter(zstd::zstd_safe::CParameter::HashLog(
                if raw.len() < 1 << 17 { 12 } else { 0 },
            ))?;
            compressor.compress_to_buffer(raw, &mut block)
        })?;
    }
    let (mut packed, mut stored_crc) = (block.into_inner(), Hasher::new());
    if !stored.is_empty() {
        packed.extend(
            [SKIPPABLE, stored.len() as u32]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
    }
    let mut crc = checksum(topic, body_of(&packed));
    stored_crc.update(&stored);
    crc.combine(&stored_crc);
    packed[..HEAD].copy_from_slice(&crc.finalize().to_le_bytes());
    Ok(Block {
        packed,
        stored,
        stored_crc,
    })
}

/// The bytes that are not compressed may lie `apart`, or else at the end of the `block`. They are not copied.
fn unpack<'a>(block: &'a [u8], apart: &'a [u8]) -> Option<Contents<'a>> {
    let (length, frames) = body_of(block).split_first_chunk()?;
    let length = Some(u32::from_le_bytes(*length))
        .filter(|&length| u64::from(length) <= MAX_BLOCK)? as usize;
    let head = if apart.is_empty() { 0 } else { SKIPPABLE_HEAD };
    let unpacked = DECOMPRESSOR.with_borrow_mut(|decompressor| {
        decompressor
            .decompress(frames.get(..frames.len().checked_sub(head)?)?, length)
            .ok()
    })?;
    let stored = match apart {
        [] => {
            &frames[frames
                .len()
                .checked_sub(length.checked_sub(unpacked.len())?)?..]
        }
        _ => apart,
    };
    Some(Contents { unpacked, stored })
}
