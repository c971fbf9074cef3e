//! The loader's statuses, each with the values that made it give up.

use crate::address::{Addr, LinkAddr};
use crate::formats::elf::{ByteOrder, HeaderMismatch, Identity, RelocId, RelocType};
use crate::target::Side;

/// What a file with headers in the wrong order probably is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrderHint {
    /// It would pass without its `PT_NULL` headers.
    NullHeaders,
    Unlinked,
    NoHeaders,
    /// It has no dynamic table at all.
    Firmware,
    None,
    OneSegment,
    Overlay,
    /// A third `PT_LOAD` that would be the scratch segment, but for its flags.
    ScratchFlags,
    /// It has the note headers of a Trainium 3 library.
    KernelLibrary,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    NotElf32(Identity),
    HeaderOrder(HeaderMismatch, OrderHint),
    SegmentTooLarge {
        side: Side,
        lead: u32,
        size: u32,
        window: u32,
    },
    NamesSymbol {
        reloc: RelocId,
        info: u32,
    },
    UnknownType {
        reloc: RelocId,
        number: RelocType,
    },
    SiteOutside {
        reloc: RelocId,
        linked_at: LinkAddr,
        site: Addr,
    },
    UnknownSignature {
        reloc: RelocId,
        site: Addr,
        slot: u8,
        bundle: Vec<u8>,
    },
    UnknownFormat {
        reloc: RelocId,
        site: Addr,
        w0: u32,
        order: ByteOrder,
    },
    LibraryTooLarge {
        size: u32,
    },
}

impl Rejection {
    /// The runtime's cap on an image.
    pub(crate) const MAX_LIBRARY: u32 = 0x1_0000;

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
