//! Takes a trace apart and puts it together again, by docs/trace-format.md alone.

use std::ops::Range;

pub const VERSION: u8 = 1;
pub const MANIFEST: u8 = 2;
pub const EVENTS: u8 = 3;
pub const ENTRY: u8 = 6;
const MESSAGE: u8 = 5;
const DATA_END: u8 = 0x0F;
const MESSAGE_HEAD: usize = 31;

pub struct Block {
    pub channel: u8,
    pub at: Range<usize>,
}

pub fn blocks(trace: &[u8]) -> Vec<Block> {
    let mut found = Vec::new();
    let mut offset = 8;
    while trace[offset] != DATA_END {
        let end =
            offset + 9 + u64::from_le_bytes(trace[offset + 1..][..8].try_into().unwrap()) as usize;
        found.extend((trace[offset] == MESSAGE).then(|| Block {
            channel: trace[offset + 9],
            at: offset + MESSAGE_HEAD..end,
        }));
        offset = end;
    }
    found
}

/// As they end an entry: three CBOR arrays of an offset and a length.
fn extents(blocks: &[Block]) -> Vec<u8> {
    blocks
        .iter()
        .flat_map(|block| minicbor::to_vec([block.at.start, block.at.len()]).unwrap())
        .collect()
}

/// The trace with the contents of a channel's first block changed, every checksum good, and no
/// index.
pub fn forged(trace: &[u8], channel: u8, change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let old = blocks(trace);
    let mut new = Vec::new();
    let mut change = Some(change);
    let mut file = trace[..old[0].at.start - MESSAGE_HEAD].to_vec();
    for (number, block) in old
        .iter()
        .enumerate()
        .filter(|(_, block)| block.channel <= ENTRY)
    {
        let body = &trace[block.at.clone()][4..];
        let mut contents = if block.channel == VERSION {
            body.to_vec()
        } else {
            zstd::decode_all(&body[4..]).unwrap()
        };
        if block.channel == ENTRY {
            contents.truncate(contents.len() - extents(&old[number - 3..number]).len());
            contents.extend(extents(&new[number - 3..]));
        }
        if let Some(change) = change.take_if(|_| block.channel == channel) {
            change(&mut contents);
        }
        if block.channel != VERSION {
            contents = [
                &(contents.len() as u32).to_le_bytes()[..],
                &zstd::bulk::compress(&contents, 1).unwrap(),
            ]
            .concat();
        }
        let checksum = crc32fast::hash(&[&[block.channel], &contents[..]].concat());
        file.extend(
            [
                &[MESSAGE][..],
                &(26 + contents.len() as u64).to_le_bytes(),
                &[block.channel],
                &[0; 21],
            ]
            .concat(),
        );
        new.push(Block {
            channel: block.channel,
            at: file.len()..file.len() + 4 + contents.len(),
        });
        file.extend(checksum.to_le_bytes().into_iter().chain(contents));
    }
    file
}
