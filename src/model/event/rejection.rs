//! The loader's statuses, each with the values that made it give up.

use crate::address::{Addr, LinkAddr};
use crate::formats::elf::{ByteOrder, HeaderMismatch, Identity, RelocId, RelocType};
use crate::target::Side;

/// What a file with headers in the wrong order probably is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrderHint {
    /// The file would pass without its `PT_NULL` headers.
    NullHeaders,
    /// The file is an object file that has not been linked.
    Unlinked,
    /// The file has no program headers.
    NoHeaders,
    /// The file has no dynamic table at all, so it may be firmware.
    Firmware,
    /// Nothing suggests what the file is.
    None,
    /// The file is a library with one segment, where the loader needs code and data apart.
    OneSegment,
    /// The file is an overlay, linked at a fixed address.
    Overlay,
    /// The file has a third `PT_LOAD` that would be the scratch segment, but for its flags.
    ScratchFlags,
    /// The file has the note headers of a Trainium 3 library.
    KernelLibrary,
}

/// Why the loader refuses a blob.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The file is not a 32-bit ELF, or has no known byte order.
    NotElf32(Identity),
    /// The program headers are not code, data, optional scratch and dynamic, in that order.
    HeaderOrder(HeaderMismatch, OrderHint),
    /// A segment does not fit in its window.
    SegmentTooLarge {
        /// Whether it is the code or the data segment.
        side: Side,
        /// How many bytes of the window lie before the segment.
        lead: u32,
        /// The segment's size in memory, in bytes.
        size: u32,
        /// The window's size in bytes.
        window: u32,
    },
    /// A relocation names a symbol, which the loader cannot resolve.
    NamesSymbol {
        /// The relocation that is refused.
        reloc: RelocId,
        /// Its `r_info`, which holds the symbol's index and the type.
        info: u32,
    },
    /// A relocation has a type that the loader does not know.
    UnknownType {
        /// The relocation that is refused.
        reloc: RelocId,
        /// The unknown type.
        number: RelocType,
    },
    /// The instruction to patch does not lie wholly in a window.
    SiteOutside {
        /// The relocation that is refused.
        reloc: RelocId,
        /// The link address of the instruction.
        linked_at: LinkAddr,
        /// The device address that it was moved to.
        site: Addr,
    },
    /// The bundle to patch matches none of the loader's formats.
    UnknownSignature {
        /// The relocation that is refused.
        reloc: RelocId,
        /// The device address of the bundle.
        site: Addr,
        /// The slot that the relocation's type names.
        slot: u8,
        /// The bundle's bytes.
        bundle: Vec<u8>,
    },
    /// The site starts neither a 3-byte instruction nor a bundle, or the blob is big-endian.
    UnknownFormat {
        /// The relocation that is refused.
        reloc: RelocId,
        /// The device address of the site.
        site: Addr,
        /// The first word at the site, from which the loader works out the length.
        w0: u32,
        /// The blob's byte order.
        order: ByteOrder,
    },
    /// The image is larger than the runtime's cap of 64 KiB.
    LibraryTooLarge {
        /// The image's size in bytes.
        size: u32,
    },
}

impl Rejection {
    /// The runtime's cap on an image.
    pub(crate) const MAX_LIBRARY: u32 = 0x1_0000;

    /// The status number that the real loader returns.
    pub fn status(&self) -> u8 {
        match self {
            Self::NotElf32(_) => 1,
            Self::NamesSymbol { .. } => 5,
            Self::HeaderOrder(..) | Self::LibraryTooLarge { .. } => 7,
            Self::UnknownType { .. } | Self::SiteOutside { .. } | Self::UnknownSignature { .. } => {
                8
            }
            Self::UnknownFormat { .. } => 12,
            Self::SegmentTooLarge { .. } => 13,
        }
    }

    /// The relocation that caused the refusal, if one did.
    pub fn reloc(&self) -> Option<RelocId> {
        match *self {
            Self::NamesSymbol { reloc, .. }
            | Self::UnknownType { reloc, .. }
            | Self::SiteOutside { reloc, .. }
            | Self::UnknownSignature { reloc, .. }
            | Self::UnknownFormat { reloc, .. } => Some(reloc),
            _ => None,
        }
    }
}
