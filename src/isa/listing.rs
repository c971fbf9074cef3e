//! Splits bytes into instructions, bundles, literals and padding.
//!
//! Decoding straight through fails on Xtensa: instructions have four lengths, and literals and padding lie between
//! them, so one wrong step garbles all that follows. A `.xt.prop` table settles it. Without one, the sweep starts
//! afresh at every address known to begin an instruction, and at those that the code's own branches lead to.

use super::flix::{self, Encoding};
use super::{Instruction, Op, word_of};
use crate::address::{Addr, Region};
use crate::text;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    Instructions,
    Literals,
    Data,
    Padding,
}

/// A stretch whose content a `.xt.prop` table gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub region: Region,
    pub content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item<'a> {
    pub address: Addr,
    pub bytes: &'a [u8],
    pub content: Content,
}

impl Item<'_> {
    pub fn is_bundle(&self) -> bool {
        self.content == Content::Instructions && self.bytes.len() > 3
    }

    pub fn text(&self, encoding: Encoding, name_of: impl Fn(Addr) -> String) -> String {
        match self.content {
            Content::Instructions if self.is_bundle() => {
                flix::Bundle::decode(self.bytes, encoding).syntax(self.address, &name_of).to_string()
            }
            Content::Instructions => super::word_text(word_of(self.bytes), self.address, name_of),
            Content::Literals => format!(".word {:#010x}", word_of(self.bytes)),
            Content::Data => {
                format!(".byte {}", self.bytes.iter().map(|b| format!("{b:#04x}")).collect::<Vec<_>>().join(", "))
            }
            Content::Padding => format!("(padding, {})", text::counted(self.bytes.len() as u64, "byte")),
        }
    }
}

/// Bytes to list, and what is known about them.
pub struct Code<'a> {
    pub base: Addr,
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    /// Sorted by address.
    pub blocks: &'a [Block],
    /// Symbols, relocation sites and executed addresses.
    pub starts: BTreeSet<Addr>,
    pub literals: BTreeSet<Addr>,
}

impl<'a> Code<'a> {
    pub fn list(mut self) -> Vec<Item<'a>> {
        self.follow_branches();
        let mut items = Vec::new();
        let (mut offset, mut reachable) = (0, true);
        while let Some(rest) = self.bytes.get(offset..).filter(|rest| !rest.is_empty()) {
            let item = self.item(self.base + offset as u32, rest, reachable);
            reachable =
                item.content == Content::Instructions && !scalar(item.bytes).is_some_and(|i| i.operation().ends_flow());
            offset += item.bytes.len();
            items.push(item);
        }
        items
    }

    fn block_at(&self, address: Addr) -> Option<&Block> {
        let after = self.blocks.partition_point(|block| block.region.base <= address);
        self.blocks[..after].last().filter(|block| block.region.contains(address))
    }

    /// How far it is to the next address at which an item must start.
    fn room(&self, address: Addr) -> u32 {
        let next_block = self.blocks.get(self.blocks.partition_point(|block| block.region.base <= address));
        let after = (std::ops::Bound::Excluded(address), std::ops::Bound::Unbounded);
        let marks =
            [self.starts.range(after).next(), self.literals.range(after).next(), next_block.map(|b| &b.region.base)];
        marks.into_iter().flatten().map(|&mark| mark - address).min().unwrap_or(u32::MAX)
    }

    fn item(&self, address: Addr, rest: &'a [u8], reachable: bool) -> Item<'a> {
        let block = self.block_at(address);
        let room =
            self.room(address).min(block.map_or(u32::MAX, |block| block.region.size - (address - block.region.base)));
        let rest = &rest[..rest.len().min(room as usize)];
        let zeros = || rest.iter().take_while(|&&byte| byte == 0).count();
        let content = match block {
            Some(block) => block.content,
            None if self.literals.contains(&address) => Content::Literals,
            // A bundle may hold a jump, so zeros that fill the gap to the next start are padding too.
            None if !self.starts.contains(&address) && zeros() > 0 && (!reachable || zeros() == rest.len()) => {
                Content::Padding
            }
            None => Content::Instructions,
        };
        let length = match content {
            Content::Instructions => Some(self.encoding.length(word_of(rest)) as usize),
            Content::Literals => Some(4),
            Content::Padding => Some(if block.is_some() { rest.len() } else { zeros() }),
            Content::Data => None,
        };
        match length.and_then(|length| rest.get(..length)) {
            Some(bytes) => Item { address, bytes, content },
            None => Item { address, bytes: &rest[..rest.len().min(4)], content: Content::Data },
        }
    }

    /// Adds the branch targets and literals that can be reached from the known starts.
    fn follow_branches(&mut self) {
        let mut visited = vec![false; self.bytes.len()];
        let mut pending: Vec<Addr> = self.starts.iter().rev().copied().collect();
        while let Some(pc) = pending.pop() {
            let offset = (pc - self.base) as usize;
            if visited.get(offset) != Some(&false) || self.block_at(pc).is_some() || self.literals.contains(&pc) {
                continue;
            }
            visited[offset] = true;
            let item = self.item(pc, &self.bytes[offset..], true);
            let next = pc + item.bytes.len() as u32;
            if item.is_bundle() {
                // A bundle may hold a jump, so zeros after it may be padding.
                pending.extend(Some(next).filter(|_| self.bytes.get(offset + item.bytes.len()) != Some(&0)));
            } else if let Some(instruction) =
                scalar(item.bytes).filter(|i| item.content != Content::Data && i.op != Op::Ill)
            {
                match instruction.operation().target(pc) {
                    Some(literal) if instruction.op == Op::L32r => _ = self.literals.insert(literal),
                    Some(target) if self.block_at(target).is_none() => {
                        self.starts.insert(target);
                        pending.push(target);
                    }
                    _ => {}
                }
                pending.extend(Some(next).filter(|_| !instruction.operation().ends_flow()));
            }
        }
    }
}

fn scalar(bytes: &[u8]) -> Option<Instruction> {
    if bytes.len() <= 3 { Instruction::decode(word_of(bytes)) } else { None }
}

/// The one encoding under which every instruction block ends on an instruction's end, if there is just one.
pub fn encoding_that_fits<'a>(blocks: impl Iterator<Item = &'a [u8]> + Clone) -> Option<Encoding> {
    let fits = |encoding: Encoding| {
        blocks.clone().all(|mut rest| {
            while !rest.is_empty() {
                let Some(after) = rest.get(encoding.length(word_of(rest)) as usize..) else {
                    return false;
                };
                rest = after;
            }
            true
        })
    };
    match (fits(Encoding::A), fits(Encoding::B)) {
        (true, false) => Some(Encoding::A),
        (false, true) => Some(Encoding::B),
        _ => None,
    }
}
