//! What the loader decides and writes.

use super::payload::Payload;
use crate::address::{Addr, LinkAddr, Region};
use crate::formats::elf::{ByteOrder, Dynamic, Rela, RelocId, Split};
use crate::isa::flix::{self, Encoding, Format, FormatTable, Immediate};
use crate::model::{Bank, Contents, Data, Location, Origin};
use crate::target::{Rules, Side};
use serde::{Deserialize, Serialize};
use std::fmt;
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

fn fields<const N: usize>(rows: [(u32, &'static str, u32, &'static str); N]) -> [RecordField; N] {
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

/// The 16 bits of a 32-bit value that an instruction's immediate takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum Half {
    /// Bits 0 to 15.
    Low,
    /// Bits 16 to 31.
    High,
}

impl Half {
    /// This half of `value`.
    pub fn of(self, value: u32) -> u16 {
        if self == Self::High {
            (value >> 16) as u16
        } else {
            value as u16
        }
    }
}

/// What the loader takes a relocation's site to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A 32-bit word in that byte order, which need not be aligned.
    Word(ByteOrder),
    /// A 3-byte instruction, whose immediate takes that half of the value.
    Scalar(Half),
    /// A FLIX bundle of that format in encoding B, whose immediate takes that half.
    Bundle(Format, Half),
    /// A FLIX bundle of that format in encoding A, whose immediate takes that half.
    BundleInA(Format, Half),
}

impl Form {
    pub(crate) fn in_bundle(encoding: Encoding, format: Format, half: Half) -> Self {
        match encoding {
            Encoding::A => Self::BundleInA(format, half),
            Encoding::B => Self::Bundle(format, half),
        }
    }

    /// The encoding and the format that the loader took a bundle for.
    pub fn layout(self) -> Option<(Encoding, Format)> {
        match self {
            Self::Word(_) | Self::Scalar(_) => None,
            Self::Bundle(format, _) => Some((Encoding::B, format)),
            Self::BundleInA(format, _) => Some((Encoding::A, format)),
        }
    }

    fn table(self) -> Option<&'static FormatTable> {
        self.layout()
            .and_then(|(encoding, format)| encoding.table(format))
    }

    /// Where the immediate lies and which half goes there; `None` for a word.
    pub fn field(self) -> Option<(Immediate, Half)> {
        match self {
            Self::Word(_) => None,
            Self::Scalar(half) => Some((Immediate::SCALAR, half)),
            Self::Bundle(_, half) | Self::BundleInA(_, half) => {
                Some((self.table()?.immediate?, half))
            }
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Word(_) => f.pad("word"),
            Self::Scalar(_) => f.pad("scalar"),
            Self::Bundle(format, _) | Self::BundleInA(format, _) => format.fmt(f),
        }
    }
}

/// A relocated value goes into a word or into an instruction's immediate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    /// The relocation that is applied.
    pub reloc: RelocId,
    /// The scratch buffer that holds the site.
    pub side: Side,
    /// The device address of the word or instruction.
    pub site: Addr,
    /// What the loader takes the site to be.
    pub form: Form,
    /// The whole relocated value, even if only half of it is written.
    pub value: Addr,
    /// The bytes that the loader read, from [`Splice::region`]'s start: the instruction, or the
    /// aligned words.
    pub before: [u8; 16],
}

impl Splice {
    /// The bytes that the loader reads: the instruction, or the one or two aligned words that hold
    /// the site.
    pub fn region(&self) -> Region {
        match self.form {
            Form::Word(_) => Region::new(
                Addr(self.site.0 & !3),
                if self.shift() == 0 { 4 } else { 8 },
            ),
            _ => Region::new(self.site, self.form.table().map_or(3, |table| table.length)),
        }
    }

    /// How many bits into its aligned word a word site starts.
    pub fn shift(&self) -> u32 {
        8 * (self.site.0 & 3)
    }

    /// The bits of [`Splice::before`] that take the value.
    pub fn mask(&self) -> u128 {
        self.form
            .field()
            .map_or(u128::from(u32::MAX) << self.shift(), |(immediate, _)| {
                immediate.mask()
            })
    }

    /// The bytes of [`Splice::before`] with the value written in.
    pub fn after(&self) -> [u8; 16] {
        let before = flix::bits_of(&self.before);
        let after = match (self.form, self.form.field()) {
            (_, Some((immediate, half))) => immediate.write(before, half.of(self.value.0)),
            (Form::Word(order), _) => {
                before & !self.mask() | flix::bits_of(&order.write(self.value.0)) << self.shift()
            }
            _ => before,
        };
        after.to_le_bytes()
    }

    /// Calls `write` with the new bytes. Only those that hold a bit of the value count as written.
    pub(super) fn writes(&self, mut write: impl FnMut(Location, Data)) {
        let after = self.after();
        let mut offset = 0;
        for run in self
            .mask()
            .to_le_bytes()
            .chunk_by(|one, next| (*one == 0) == (*next == 0))
        {
            if run[0] != 0 {
                let to = Bank::Scratch(self.side).at(self.region().base + offset as u32);
                write(
                    to,
                    Data::Bytes(&after[offset..][..run.len()], Origin::Relocated),
                );
            }
            offset += run.len();
        }
    }
}

/// The three hops of a library's bytes: into the image, to device memory, and into the windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// From the scratch buffers into the image on the host.
    Image,
    /// From the image to device memory.
    Upload,
    /// From device memory into the code and data windows.
    Dma,
}

/// A part of the image. The variants are in the order in which the parts lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum ImagePart {
    /// The first 32 bytes, which describe the rest.
    Header,
    /// The bytes for the code window.
    Code,
    /// The zeros that bring the data to a multiple of 32 bytes.
    Padding,
    /// The bytes for the data window.
    Data,
}

/// Some of a library's bytes make one hop on their way to the windows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// Which hop this is.
    pub route: Route,
    /// The part of the image that the bytes belong to.
    pub part: ImagePart,
    /// Where the bytes come from. It is `None` for padding, which comes from nowhere.
    pub from: Option<Location>,
    /// Where the first byte goes.
    pub to: Location,
    /// The bytes, in pieces that follow each other. A `.bss` is one fill, however large.
    pub contents: Vec<Contents>,
}

impl Transfer {
    /// How many bytes are copied.
    pub fn size(&self) -> u32 {
        self.contents
            .iter()
            .map(Contents::size)
            .fold(0, u32::saturating_add)
    }

    pub(super) fn writes(&self, mut write: impl FnMut(Location, Data)) {
        let mut to = self.to;
        for contents in &self.contents {
            write(to, contents.data());
            to.address = to.address + contents.size();
        }
    }
}

/// The first 32 bytes of a `UCPL ` image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The size of the image's code in bytes, rounded up to a multiple of 4.
    pub code_length: u32,
    /// The size of the image's data in bytes, rounded up to a multiple of 4.
    pub data_length: u32,
    /// The device address of the `DT_INIT` function, or 0 if there is none.
    pub init: Addr,
    /// The device address of the `DT_FINI` function, or 0 if there is none.
    pub fini: Addr,
    /// The device address of the start symbol.
    pub start: Addr,
    /// Where the image starts, among those of the run's libraries. It is no part of the header.
    pub at: Addr,
}

impl Header {
    /// The header's size in bytes, which is also the offset of the code.
    pub const SIZE: u32 = 0x20;
    /// The bytes that an image starts with. The space is the low byte of the code offset.
    pub const MAGIC: &[u8; 5] = b"UCPL ";

    /// The header for an image that starts at `at`. Only the stock rules count a segment's lead in
    /// its length.
    pub fn of(descriptor: &Descriptor, rules: Rules, at: Addr) -> Self {
        let length = |placement: &Placement| {
            placement
                .size
                .wrapping_add(if rules == Rules::Stock {
                    placement.lead()
                } else {
                    0
                })
                .wrapping_add(3)
                & !3
        };
        Self {
            code_length: length(&descriptor.code),
            data_length: length(&descriptor.data),
            init: descriptor.tag(Side::Code, descriptor.dynamic.init),
            fini: descriptor.tag(Side::Code, descriptor.dynamic.fini),
            start: descriptor.start(),
            at,
        }
    }

    /// The offset of the data in the image: the first multiple of 32 at or after the code's end.
    pub fn data_offset(&self) -> u32 {
        Self::SIZE.wrapping_add(self.code_length.wrapping_add(31) & !31)
    }

    /// The size of the whole image in bytes, with its header.
    pub fn image_size(&self) -> u32 {
        self.data_offset().wrapping_add(self.data_length)
    }

    /// Where a window's bytes lie in the image.
    pub fn part(&self, side: Side) -> Region {
        match side {
            Side::Code => Region::new(self.at + Self::SIZE, self.code_length),
            Side::Data => Region::new(self.at + self.data_offset(), self.data_length),
        }
    }

    /// The header's eight words in order, with their names.
    pub fn fields(&self) -> [RecordField; 8] {
        fields([
            (
                0x00,
                "magic",
                crate::isa::word_of(Self::MAGIC),
                "the bytes UCPL",
            ),
            (
                0x04,
                "code offset",
                Self::SIZE,
                "0x20, also the space after UCPL",
            ),
            (0x08, "code length", self.code_length, "rounded up to 4"),
            (
                0x0C,
                "data offset",
                self.data_offset(),
                "0x20 + code length up to 32",
            ),
            (0x10, "data length", self.data_length, "rounded up to 4"),
            (0x14, "init", self.init.0, "DT_INIT + code delta"),
            (0x18, "fini", self.fini.0, "DT_FINI + code delta"),
            (0x1C, "start symbol", self.start.0, "e_entry + code delta"),
        ])
    }

    /// The header as the image stores it, in little-endian words.
    pub fn bytes(&self) -> Vec<u8> {
        self.fields()
            .iter()
            .flat_map(|field| field.value.to_le_bytes())
            .collect()
    }
}

impl From<Side> for ImagePart {
    fn from(side: Side) -> Self {
        if side == Side::Code {
            Self::Code
        } else {
            Self::Data
        }
    }
}
