//! Writes the records of an MCAP file.
//!
//! The `mcap` crate's writer wants each message in one piece, and reads it all again for the file's checksum. For a
//! run of vector code that costs a seventh of the recording. A test reads these files with the crate.

use super::block::{Block, BlockSpan, Topic};
use super::{MAGIC, PROFILE, Store};
use crate::files::{AlignedBytes, SECTOR, SHORTEST_DIRECT};
use crc32fast::Hasher;
use mcap::records::op;
use std::io::{self, BufWriter, Write};
use strum::VariantArray;

/// MCAP leaves the opcodes from this one on to applications.
const PADDING: u8 = 0x80;

/// The start of a record, whose `fields` are followed by so many `more` bytes.
fn record(opcode: u8, fields: &[&[u8]], more: usize) -> Vec<u8> {
    let fields = fields.concat();
    let length = (fields.len() + more) as u64;
    [&[opcode][..], &length.to_le_bytes(), &fields].concat()
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()
}

/// What ends a file, if all the bytes before have this checksum.
pub fn tail(crc: u32) -> Vec<u8> {
    let data_end = record(op::DATA_END, &[&crc.to_le_bytes()], 0);
    [&data_end, &record(op::FOOTER, &[&[0; 20]], 0), MAGIC].concat()
}

pub struct Container {
    output: BufWriter<Store>,
    crc: Hasher,
    /// How many bytes the store will hold after the next flush.
    size: u64,
}

impl Container {
    /// Starts a file in `store`, which must be empty, with a channel for each topic.
    pub fn new(store: Store) -> io::Result<Self> {
        let mut container = Self {
            output: BufWriter::with_capacity(1 << 16, store),
            crc: Hasher::new(),
            size: 0,
        };
        container.put(MAGIC)?;
        container.put(&record(
            op::HEADER,
            &[&string(PROFILE), &string("q7dbg")],
            0,
        ))?;
        for &topic in Topic::VARIANTS {
            let (id, name) = ((topic as u16).to_le_bytes(), string(&topic.to_string()));
            // A channel has no schema and no metadata.
            container.put(&record(
                op::CHANNEL,
                &[&id, &[0; 2], &name, &string(PROFILE), &[0; 4]],
                0,
            ))?;
        }
        Ok(container)
    }

    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.crc.update(bytes);
        self.size += bytes.len() as u64;
        self.output.write_all(bytes)
    }

    pub fn message(&mut self, topic: Topic, time: u64, block: &Block) -> io::Result<BlockSpan> {
        let (channel, time) = ((topic as u16).to_le_bytes(), time.to_le_bytes());
        let length = block.packed.len() + block.stored.len();
        let head = record(op::MESSAGE, &[&channel, &[0; 4], &time, &time], length);
        let is_long = topic == Topic::Events && length >= SHORTEST_DIRECT;
        if is_long {
            // What is stored fills whole sectors, so it can go straight to the disk if it ends with one.
            let end = self.size as usize + record(PADDING, &[], 0).len() + head.len() + length;
            self.put(&record(
                PADDING,
                &[&[0; SECTOR][..end.wrapping_neg() % SECTOR]],
                0,
            ))?;
        }
        self.put(&head)?;
        let offset = self.size;
        if is_long && block.stored.is_empty() {
            // A block in one piece, as one that was read from another trace is, must be copied
            // to an address that the disk can take.
            let (start, sectors) = block.packed.split_at(length % SECTOR);
            self.put(start)?;
            self.put(&AlignedBytes::from_slice(SECTOR, sectors))?;
        } else {
            self.put(&block.packed)?;
        }
        self.crc.combine(&block.stored_crc);
        self.size += block.stored.len() as u64;
        self.output.write_all(&block.stored)?;
        Ok(BlockSpan {
            offset,
            length: length as u32,
        })
    }

    /// Lets readers see all that has been written.
    pub fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.output.write_all(&tail(self.crc.finalize()))?;
        self.output.flush()
    }
}
