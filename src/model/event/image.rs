//! The image that the loader makes, and the way of its bytes to the device.

use super::prelink::{Descriptor, Placement, RecordField, fields};
use crate::address::{Addr, Region};
use crate::model::{Contents, Data, Location};
use crate::target::{Rules, Side};
use strum::Display;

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
