//! Addresses, places and what ELF files hold.

use super::*;

choice!(Side = target::Side { Code, Data });
choice!(Rules = target::Rules { Neuron, Stock });
choice!(Encoding = flix::Encoding { A, B });
choice!(
    Format = flix::Format {
        F3,
        F0,
        F1,
        F2,
        F6,
        F7,
        F4,
        F11,
        N0,
        N1,
        N2
    }
);
choice!(ByteOrder = elf::ByteOrder { Little, Big });
choice!(
    HeaderRole = elf::HeaderRole {
        Code,
        Data,
        Scratch,
        Dynamic
    }
);
record!(
    Region = address::Region {
        base: Addr,
        size: u32
    }
);
record!(
    Identity = elf::Identity {
        class: u8,
        data: u8,
        machine: u16
    }
);

record!(
    Segment = elf::Segment {
        kind: u32,
        flags: u32,
        offset: u32,
        virtual_address: LinkAddr,
        physical_address: LinkAddr,
        file_size: u32,
        memory_size: u32,
    }
);

record!(HeaderMismatch = elf::HeaderMismatch {
    position: u32,
    expected: HeaderRole,
    found: Option<Segment>,
});

record!(Split = elf::Split {
    code: Segment,
    data: Segment,
    scratch: Option<Segment>,
    dynamic: Segment,
});

record!(Dynamic = elf::Dynamic {
    text: Option<LinkAddr>,
    init: Option<LinkAddr>,
    fini: Option<LinkAddr>,
    rela: Option<LinkAddr>,
    rela_size: u32,
    hash: Option<LinkAddr>,
    symbols: Option<LinkAddr>,
    strings: Option<LinkAddr>,
});

record!(
    Rela = elf::Rela {
        number: RelocId,
        file_offset: u32,
        site: LinkAddr,
        info: u32,
        addend: u32
    }
);

choice!(Bank = model::Bank { Scratch(side: Side), Image, Staged, Shared, Private(core: CoreId) });
record!(
    Location = model::Location {
        bank: Bank,
        address: Addr
    }
);

choice!(
    Origin = model::Origin {
        Unwritten,
        Poison,
        Copied,
        Zeroed,
        Relocated,
        Header,
        Firmware,
        Host,
        Stored
    }
);

record!(
    Cell = model::Cell {
        value: u8,
        origin: Origin
    }
);
choice!(Payload = event::Payload { File { offset: u32, bytes: Bytes }, Zeros(length: u32) });
choice!(Access = mpu::Access { Load, Store, Fetch });

converted!(Addr(u32) = address::Addr, |number| Some(address::Addr(
    number
)));
converted!(LinkAddr(u32) = address::LinkAddr, |number| Some(
    address::LinkAddr(number)
));
converted!(CoreId(u8) = address::CoreId, |number| number
    .try_into()
    .ok());
converted!(RelocId(u32) = elf::RelocId, |number| Some(elf::RelocId(
    number
)));
converted!(RelocType(u8) = elf::RelocType, |number| Some(
    elf::RelocType(number)
));
converted!(EventIndex(u64) = model::EventIndex, |number| Some(
    model::EventIndex(number)
));
converted!(Window(u8) = model::Window, |pane| Some(model::Window::at(
    pane
)));
converted!(EntryId(u8) = mpu::EntryId, |number| mpu::EntryId::numbered(
    number.into()
));
converted!(Attributes(u32) = mpu::Attributes, |word| Some(
    mpu::Attributes(word)
));
converted!(Code(u32) = isa::Code, |word| Some(isa::Code::Scalar(word)));
converted!(Bytes(serde_bytes::ByteBuf) = Vec<u8>, |bytes| Some(bytes.into_vec()));

pub type Bytes16 = [u8; 16];
pub type Cells = Vec<Cell>;
