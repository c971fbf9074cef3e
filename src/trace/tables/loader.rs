//! The loader's events, findings and statuses.

use super::*;

record!(Validation = event::Validation {
    0 order: ByteOrder,
    1 rules: Rules,
    2 split: Split,
    3 encoding: Encoding,
});

record!(Placement = event::Placement {
    0 side: Side,
    1 window: Region,
    2 linked_at: LinkAddr,
    3 size: u32,
    4 alignment: u32,
});

record!(Descriptor = event::Descriptor {
    0 code: Placement,
    1 data: Placement,
    2 entry: LinkAddr,
    3 dynamic: Dynamic,
    4 rela_offset: u32,
    5 has_scratch: bool,
});

record!(SegmentWrite = event::SegmentWrite { 0 side: Side, 1 to: Addr, 2 payload: Payload });
choice!(Purpose = event::Purpose { 0 Site, 1 Value });

record!(Decision = event::Decision {
    0 reloc: RelocId,
    1 role: Purpose,
    2 address: LinkAddr,
    3 bias: u16,
    4 boundary: LinkAddr,
    5 window: Side,
    6 result: Addr,
});

choice!(Half = event::Half { 0 Low, 1 High });

choice!(Form = event::Form {
    0 Word(0 order: ByteOrder),
    1 Scalar(0 half: Half),
    2 Bundle(0 format: Format, 1 half: Half),
    3 BundleInA(0 format: Format, 1 half: Half),
});

record!(Splice = event::Splice {
    0 reloc: RelocId,
    1 side: Side,
    2 site: Addr,
    3 form: Form,
    4 value: Addr,
    5 before: Bytes16,
});

choice!(Route = event::Route { 0 Image, 1 Upload, 2 Dma });
choice!(ImagePart = event::ImagePart { 0 Header, 1 Code, 2 Padding, 3 Data });

record!(Transfer = event::Transfer {
    0 route: Route,
    1 part: ImagePart,
    2 from: Option<Location>,
    3 to: Location,
    4 contents: Vec<Contents>,
});

record!(Header = event::Header {
    0 code_length: u32,
    1 data_length: u32,
    2 init: Addr,
    3 fini: Addr,
    4 start: Addr, 5 at: Addr,
});

choice!(OrderHint = event::OrderHint {
    0 NullHeaders, 1 Unlinked, 2 NoHeaders, 3 Firmware, 4 None, 5 OneSegment, 6 Overlay,
    7 ScratchFlags, 8 KernelLibrary,
});

choice!(Rejection = event::Rejection {
    0 NotElf32(0 identity: Identity),
    1 HeaderOrder(0 mismatch: HeaderMismatch, 1 hint: OrderHint),
    2 SegmentTooLarge { 0 side: Side, 1 lead: u32, 2 size: u32, 3 window: u32 },
    3 NamesSymbol { 0 reloc: RelocId, 1 info: u32 },
    4 UnknownType { 0 reloc: RelocId, 1 number: RelocType },
    5 SiteOutside { 0 reloc: RelocId, 1 linked_at: LinkAddr, 2 site: Addr },
    6 UnknownSignature { 0 reloc: RelocId, 1 site: Addr, 2 slot: u8, 3 bundle: Bytes },
    7 UnknownFormat { 0 reloc: RelocId, 1 site: Addr, 2 w0: u32, 3 order: ByteOrder },
    8 LibraryTooLarge { 0 size: u32 },
});
