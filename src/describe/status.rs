//! Why the loader gave up, what the runtime logs, and what to try.

use crate::formats::elf::{ByteOrder, FileKind, HeaderMismatch, HeaderRole, Identity, RelocType};
use crate::isa::flix;
use crate::model::event::{OrderHint, Rejection};
use crate::text;

impl Rejection {
    /// Says why the loader refused the library.
    pub fn cause(&self) -> String {
        match self {
            Self::NotElf32(Identity { class: 1, data, .. }) => {
                format!("EI_DATA is {data}, which is no byte order")
            }
            Self::NotElf32(Identity { class: 2, .. }) => {
                "this is a 64-bit ELF, and the loader takes only 32-bit ones".into()
            }
            Self::NotElf32(Identity { class, .. }) => {
                format!("EI_CLASS is {class}, so this is not a 32-bit ELF")
            }
            Self::HeaderOrder(_, OrderHint::Unlinked) => {
                "this is an unlinked object file, with no program headers".into()
            }
            Self::HeaderOrder(_, OrderHint::NoHeaders) => "the file has no program headers".into(),
            Self::HeaderOrder(
                HeaderMismatch {
                    position,
                    expected,
                    found,
                },
                hint,
            ) => {
                let found = found.map_or("missing".into(), |header| {
                    format!("{} {}", header.kind_name(), header.rights())
                });
                let lead = match hint {
                    OrderHint::NullHeaders => "PT_NULL headers stand between the segments: ".into(),
                    OrderHint::OneSegment => format!("this is {}: ", FileKind::OneSegmentLibrary),
                    OrderHint::Overlay => format!("this is {}: ", FileKind::Overlay),
                    _ => String::new(),
                };
                let expected = if *hint == OrderHint::ScratchFlags {
                    HeaderRole::Scratch
                } else {
                    *expected
                };
                format!(
                    "{lead}program header {position} is {found}, where the loader needs the \
                     {expected} header ({})",
                    expected.requirement()
                )
            }
            Self::SegmentTooLarge {
                side,
                lead,
                size,
                window,
            } => {
                let lead_text = if *lead > 0 {
                    format!(" after a lead of {lead:#x}")
                } else {
                    String::new()
                };
                let excess = (u64::from(*lead) + u64::from(*size)).saturating_sub((*window).into());
                format!(
                    "the {side} segment is {size:#x} bytes{lead_text}, {} too many for its \
                     window of {window:#x}",
                    text::grouped(excess)
                )
            }
            Self::NamesSymbol { reloc, info } => {
                format!(
                    "relocation #{reloc} names symbol {} (r_info {info:#x}), and the loader \
                     resolves no symbols",
                    info >> 8
                )
            }
            Self::UnknownType {
                reloc,
                number: RelocType(number),
            } => {
                format!("relocation #{reloc} has type {number}; the loader knows 0, 5 and 20 to 49")
            }
            Self::SiteOutside {
                reloc,
                linked_at,
                site,
            } => {
                format!(
                    "the instruction for relocation #{reloc}, linked at {linked_at}, moves to \
                     {site}, which is not wholly in a window"
                )
            }
            Self::UnknownSignature {
                reloc,
                site,
                bundle,
                ..
            } => {
                let bits = flix::bits_of(bundle);
                let w0 = bits as u32;
                let w3 = (bits >> 96) as u32;
                format!(
                    "the bundle at {site} (relocation #{reloc}) matches none of the eleven \
                     formats: its first dword is {w0:#010x} and its last {w3:#010x}"
                )
            }
            Self::UnknownFormat {
                reloc,
                order: ByteOrder::Big,
                ..
            } => {
                format!(
                    "relocation #{reloc} patches an instruction in a big-endian file, and no \
                     big-endian encoding is known"
                )
            }
            Self::UnknownFormat {
                reloc, site, w0, ..
            } => format!(
                "relocation #{reloc} points at {w0:#010x} ({site}), which starts neither a \
                 3-byte instruction nor a bundle; the code may be in FLIX encoding A"
            ),
            Self::LibraryTooLarge { size } => {
                format!(
                    "the image would be {size:#x} bytes, and the runtime has room for {:#x}",
                    Self::MAX_LIBRARY
                )
            }
        }
    }

    /// The line in the runtime's own log, if it writes one.
    pub fn log_line(&self) -> Option<String> {
        Some(match self {
            Self::NotElf32(_) | Self::HeaderOrder(..) => {
                "Failed to validate ELF shared object file".into()
            }
            Self::NamesSymbol { .. } => return None,
            Self::LibraryTooLarge { .. } => {
                "Prelinked library would be larger than the available buffer on device".into()
            }
            Self::UnknownType {
                number: RelocType(number),
                ..
            } => format!("Unknown relocation type {number}"),
            Self::SiteOutside { site, .. } => format!("Invalid relocation address {}", site.0),
            Self::UnknownSignature { slot, .. } => {
                format!("Failed to set large immediate field in instruction slot {slot}")
            }
            Self::UnknownFormat { w0, .. } => format!("Unknown instruction format [{w0:#x}]"),
            Self::SegmentTooLarge { .. } => {
                "Segment exceeds the size of the split region on device".into()
            }
        })
    }

    /// What to try so that the loader accepts the library.
    pub fn advice(&self) -> &'static str {
        match self {
            Self::NotElf32(_) => "Build it with the 32-bit Xtensa toolchain.",
            Self::HeaderOrder(_, OrderHint::NullHeaders) => {
                "It looks like a library for another Vision Q7 chip: try --target generic, which \
                 skips PT_NULL headers."
            }
            Self::HeaderOrder(_, OrderHint::KernelLibrary) => {
                "It looks like a Trainium 3 kernel library: try --target trn3, which sets notes \
                 aside."
            }
            Self::HeaderOrder(_, OrderHint::Unlinked) => "Link it as a split-load library first.",
            Self::HeaderOrder(_, OrderHint::Firmware) => {
                "It has no dynamic table. If it is firmware, boot it with --firmware."
            }
            Self::HeaderOrder(_, OrderHint::OneSegment) => FileKind::OneSegmentLibrary
                .loader_needs()
                .unwrap_or_default(),
            Self::HeaderOrder(_, OrderHint::Overlay) => {
                FileKind::Overlay.loader_needs().unwrap_or_default()
            }
            Self::HeaderOrder(_, OrderHint::ScratchFlags) => {
                "Give the scratch segment the flags -WX: FLAGS(3) in the linker script's PHDRS."
            }
            Self::HeaderOrder(..) => {
                "Link with PHDRS in this order: code, data, an optional scratch segment, dynamic."
            }
            Self::SegmentTooLarge { .. } | Self::LibraryTooLarge { .. } => {
                "Make it smaller, or try --target generic if it is for another chip."
            }
            Self::NamesSymbol { .. } => {
                "Define every symbol in the library, and link with -Bsymbolic and hidden \
                 visibility."
            }
            Self::UnknownType { .. } => {
                "Link it as a position-independent split-load library, which needs no other type."
            }
            Self::SiteOutside { .. } => {
                "Check r_offset: the RELA table may belong to another link of this code."
            }
            Self::UnknownFormat {
                order: ByteOrder::Big,
                ..
            } => "Build it little-endian, as the core is.",
            Self::UnknownSignature { .. } | Self::UnknownFormat { .. } => {
                "Check r_offset with q7dbg disasm, and that the code was built for FLIX encoding B."
            }
        }
    }
}
