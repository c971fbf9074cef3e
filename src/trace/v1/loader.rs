//! The loader's events, findings and statuses.

use super::*;

record!(
    Validation = event::Validation {
        order: ByteOrder,
        rules: Rules,
        split: Split,
        encoding: Encoding
    }
);

record!(
    Placement = event::Placement {
        side: Side,
        window: Region,
        linked_at: LinkAddr,
        size: u32,
        alignment: u32
    }
);

record!(
    Descriptor = event::Descriptor {
        code: Placement,
        data: Placement,
        entry: LinkAddr,
        dynamic: Dynamic,
        rela_offset: u32,
        has_scratch: bool,
    }
);

record!(
    SegmentWrite = event::SegmentWrite {
        side: Side,
        to: Addr,
        payload: Payload
    }
);
choice!(Purpose = event::Purpose { Site, Value });

record!(
    Decision = event::Decision {
        reloc: RelocId,
        role: Purpose,
        address: LinkAddr,
        bias: u16,
        boundary: LinkAddr,
        window: Side,
        result: Addr,
    }
);

choice!(Half = event::Half { Low, High });

choice!(Form = event::Form {
    Word(order: ByteOrder),
    Scalar(half: Half),
    Bundle(format: Format, half: Half),
});

record!(
    Splice = event::Splice {
        reloc: RelocId,
        side: Side,
        site: Addr,
        form: Form,
        value: Addr,
        before: Bytes16
    }
);

choice!(Route = event::Route { Image, Upload, Dma });
choice!(
    ImagePart = event::ImagePart {
        Header,
        Code,
        Padding,
        Data
    }
);

record!(Transfer = event::Transfer {
    route: Route,
    part: ImagePart,
    from: Option<Location>,
    to: Location,
    contents: WholeCells,
});

record!(
    Header = event::Header {
        code_length: u32,
        data_length: u32,
        init: Addr,
        fini: Addr, start: Addr,
} + { at: address::Addr(0) }
);

choice!(Finding = event::Finding {
    InvalidAccess { reloc: RelocId, site: Addr, value: Addr },
    NotConst16 {
        reloc: RelocId,
        site: Location,
        half: Half,
        held: u16,
        expected: u16,
        opcode: Option<u8>,
    },
    WrongEncoding { reloc: RelocId, site: Location },
    SegmentCut { side: Side, lead: u32, lost: u32 },
    PoisonSite { reloc: RelocId, site: Location },
    Overlap { reloc: RelocId, earlier: RelocId, site: Location },
    BiasedCode { reloc: RelocId, role: Purpose, address: LinkAddr },
    UnpairedHalf { reloc: RelocId, addend: LinkAddr, half: Half },
    StrayPointer { reloc: RelocId, value: LinkAddr },
    BigEndian,
    PoisonUse { core: CoreId, pc: Addr, access: Access, at: Location },
    UseAfterFree,
    ClaimedUnbooted,
});

choice!(
    OrderHint = event::OrderHint {
        NullHeaders,
        Unlinked,
        NoHeaders,
        Firmware,
        None
    }
);

choice!(Rejection = event::Rejection {
    NotElf32(identity: Identity),
    HeaderOrder(mismatch: HeaderMismatch, hint: OrderHint),
    SegmentTooLarge { side: Side, lead: u32, size: u32, window: u32 },
    NamesSymbol { reloc: RelocId, info: u32 },
    UnknownType { reloc: RelocId, number: RelocType },
    SiteOutside { reloc: RelocId, linked_at: LinkAddr, site: Addr },
    UnknownSignature { reloc: RelocId, site: Addr, slot: u8, bundle: Bytes },
    UnknownFormat { reloc: RelocId, site: Addr, w0: u32, order: ByteOrder },
    LibraryTooLarge { size: u32 },
});

converted!(WholeCells(Cells) = Vec<model::Contents>, |cells| {
    Some(vec![model::Contents::Cells(cells.into_model()?)])
});
