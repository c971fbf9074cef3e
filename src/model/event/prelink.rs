//! Where the loader places a library, and which window it chooses for each address.

use super::payload::Payload;
use crate::address::{Addr, LinkAddr, Region};
use crate::formats::elf::{ByteOrder, Dynamic, Rela, RelocId, Split};
use crate::isa::flix::Encoding;
use crate::target::{Rules, Side};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// The headers passed the loader's checks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Validation {
    /// The blob's byte order.
    pub order: ByteOrder,
    /// Which loader's rules the headers were checked by.
    pub rules: Rules,
    /// The program headers, each in its role.
    pub split: Split,
    /// The FLIX encoding of the blob's code, as far as can be told. The loader itself never asks.
    pub encoding: Encoding,
}

/// Where a segment goes in its window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// Whether this is the code or the data segment.
    pub side: Side,
    /// The device addresses that are set aside for the segment.
    pub window: Region,
    /// The address at which the segment was linked.
    pub linked_at: LinkAddr,
    /// The segment's size in memory, in bytes.
    pub size: u32,
    /// The alignment to keep, in bytes. 0 counts as 1.
    pub alignment: u32,
}

impl Placement {
    /// The device address of the segment's first byte: the first aligned address in the window,
    /// plus the link address's offset from that alignment.
    pub fn destination(&self) -> Addr {
        let alignment = self.alignment.max(1);
        let aligned = u64::from(self.window.base.0).next_multiple_of(alignment.into());
        Addr(aligned as u32) + (self.linked_at.0 & (alignment - 1))
    }

    /// How many bytes of the window lie before the segment.
    pub fn lead(&self) -> u32 {
        self.destination() - self.window.base
    }

    /// What is added to a link address in the segment, with wrapping, to get its device address.
    pub fn delta(&self) -> u32 {
        self.destination().0.wrapping_sub(self.linked_at.0)
    }

    pub(crate) fn moved(&self, address: LinkAddr) -> Addr {
        Addr(address.0) + self.delta()
    }

    /// The part of the window that the segment fills.
    pub fn filled(&self) -> Region {
        Region::new(self.destination(), self.size)
    }
}

/// What the loader gathers before it copies anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor {
    /// Where the code segment goes.
    pub code: Placement,
    /// Where the data segment goes.
    pub data: Placement,
    /// The link address of the start symbol, from `e_entry`.
    pub entry: LinkAddr,
    /// The tags that the loader reads from the dynamic table.
    pub dynamic: Dynamic,
    /// Where the RELA table lies in the file.
    pub(crate) rela_offset: u32,
    pub(crate) has_scratch: bool,
}

/// A field of the descriptor or of the image header.
#[derive(Clone, Debug)]
pub struct RecordField {
    /// The field's position in its record, in bytes.
    pub offset: u32,
    /// What the field is called when it is shown.
    pub name: &'static str,
    /// The word that it holds.
    pub value: u32,
    /// How it was worked out.
    pub source: &'static str,
}

pub(super) fn fields<const N: usize>(
    rows: [(u32, &'static str, u32, &'static str); N],
) -> [RecordField; N] {
    rows.map(|(offset, name, value, source)| RecordField {
        offset,
        name,
        value,
        source,
    })
}

impl Descriptor {
    pub(crate) const BIAS: u32 = 0x400;

    /// Where that side's segment goes.
    pub fn placement(&self, side: Side) -> &Placement {
        if side == Side::Code {
            &self.code
        } else {
            &self.data
        }
    }

    /// What is added to an address for the window comparison alone: 0x400 if the blob has a scratch
    /// segment, and otherwise 0.
    pub fn bias(&self) -> u32 {
        if self.has_scratch { Self::BIAS } else { 0 }
    }

    /// How many entries the RELA table has.
    pub fn relocations(&self) -> u32 {
        self.dynamic.rela_size / Rela::SIZE
    }

    /// The device address of the start symbol.
    pub fn start(&self) -> Addr {
        self.code.moved(self.entry)
    }

    /// A tag's address on the device; 0 when the tag is absent.
    pub(crate) fn tag(&self, side: Side, tag: Option<LinkAddr>) -> Addr {
        tag.map_or(Addr(0), |address| self.placement(side).moved(address))
    }

    /// The loader's one function from link addresses to device addresses.
    pub fn select(&self, reloc: RelocId, role: Purpose, address: LinkAddr) -> Decision {
        let bias = self.bias();
        let boundary = self.data.linked_at;
        let window = if address + bias >= boundary {
            Side::Data
        } else {
            Side::Code
        };
        Decision {
            reloc,
            role,
            address,
            bias: bias as u16,
            boundary,
            window,
            result: self.placement(window).moved(address),
        }
    }

    /// The descriptor's fields in order of offset, for display.
    pub fn fields(&self) -> [RecordField; 15] {
        let (tags, code_at, data_at) = (
            &self.dynamic,
            self.code.destination(),
            self.data.destination(),
        );
        let [text, init, fini] =
            [tags.text, tags.init, tags.fini].map(|tag| self.tag(Side::Code, tag).0);
        let [hash, symbols, strings] =
            [tags.hash, tags.symbols, tags.strings].map(|tag| self.tag(Side::Data, tag).0);
        let (data, rela) = (self.data.linked_at.0, self.rela_offset);
        let (align, scratch) = (self.code.alignment, self.has_scratch.into());
        fields([
            (0x00, "code destination", code_at.0, "in the code window"),
            (0x04, "code p_paddr", self.code.linked_at.0, ""),
            (0x08, "data destination", data_at.0, "in the data window"),
            (0x0C, "data p_paddr", data, "the window boundary"),
            (0x10, "start symbol", self.start().0, "e_entry + code delta"),
            (0x14, "text address", text, "tag 0x70000002 + code delta"),
            (0x18, "init", init, "DT_INIT + code delta"),
            (0x1C, "fini", fini, "DT_FINI + code delta"),
            (0x20, "RELA table", rela, "DT_RELA, as a file offset"),
            (0x28, "relocations", self.relocations(), "DT_RELASZ / 12"),
            (0x2C, "hash table", hash, "DT_HASH + data delta"),
            (0x30, "symbol table", symbols, "DT_SYMTAB + data delta"),
            (0x34, "string table", strings, "DT_STRTAB + data delta"),
            (0x38, "align", align, "the largest sh_addralign"),
            (0x3C, "scratch flag", scratch, "1 turns the bias on"),
        ])
    }
}

/// The loader writes part of a segment into a scratch buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SegmentWrite {
    /// Whether the buffer is for code or for data.
    pub side: Side,
    /// The device address of the first byte.
    pub to: Addr,
    /// The bytes from the file, or the zeros that follow them.
    pub payload: Payload,
}

/// Which of a relocation's two addresses a decision is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Purpose {
    /// The address of the word or instruction to patch.
    Site,
    /// The address that is written there.
    Value,
}

/// One choice of window for a link address, with the operands of its comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    /// The relocation that needs the address.
    pub reloc: RelocId,
    /// Whether the address is the relocation's site or its value.
    pub role: Purpose,
    /// The link address to move.
    pub address: LinkAddr,
    /// What is added to `address` for the comparison alone.
    pub bias: u16,
    /// The data segment's link address. A biased address at or above it goes to the data window.
    pub boundary: LinkAddr,
    /// The window that was chosen.
    pub window: Side,
    /// The device address that results.
    pub result: Addr,
}

impl Decision {
    /// How far the address moved, with wrapping.
    pub fn delta(&self) -> u32 {
        self.result.0.wrapping_sub(self.address.0)
    }

    /// Whether the address went to the data side only because of the bias.
    pub fn is_in_bias_band(&self) -> bool {
        self.window == Side::Data && self.address < self.boundary
    }
}
