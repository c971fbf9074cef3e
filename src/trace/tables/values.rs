//! Addresses, places and what ELF files hold.

use super::*;
use crate::trace::wire::{Wire, Written};

choice!(Side = target::Side { 0 Code, 1 Data });
choice!(Rules = target::Rules { 0 Neuron, 1 Stock, 2 Kernel });
choice!(Encoding = flix::Encoding { 0 A, 1 B });

choice!(Format = flix::Format {
    0 F3, 1 F0, 2 F1, 3 F2, 4 F6, 5 F7, 6 F4, 7 F11, 8 N0, 9 N1, 10 N2, 11 X10,
});

choice!(ByteOrder = elf::ByteOrder { 0 Little, 1 Big });
choice!(HeaderRole = elf::HeaderRole { 0 Code, 1 Data, 2 Scratch, 3 Dynamic });
record!(Region = address::Region { 0 base: Addr, 1 size: u32 });
record!(Identity = elf::Identity { 0 class: u8, 1 data: u8, 2 machine: u16 });

record!(Segment = elf::Segment {
    0 kind: u32,
    1 flags: u32,
    2 offset: u32,
    3 virtual_address: LinkAddr,
    4 physical_address: LinkAddr,
    5 file_size: u32,
    6 memory_size: u32,
});

record!(HeaderMismatch = elf::HeaderMismatch {
    0 position: u32,
    1 expected: HeaderRole,
    2 found: Option<Segment>,
});

record!(Split = elf::Split {
    0 code: Segment,
    1 data: Segment,
    2 scratch: Option<Segment>,
    3 dynamic: Segment,
});

record!(Dynamic = elf::Dynamic {
    0 text: Option<LinkAddr>,
    1 init: Option<LinkAddr>,
    2 fini: Option<LinkAddr>,
    3 rela: Option<LinkAddr>,
    4 rela_size: u32,
    5 hash: Option<LinkAddr>,
    6 symbols: Option<LinkAddr>,
    7 strings: Option<LinkAddr>,
});

record!(Rela = elf::Rela {
    0 number: RelocId,
    1 file_offset: u32,
    2 site: LinkAddr,
    3 info: u32,
    4 addend: u32,
});

choice!(Bank = model::Bank {
    0 Scratch(0 side: Side),
    1 Image,
    2 Staged,
    3 Shared,
    4 Private(0 core: CoreId),
});

record!(Location = model::Location { 0 bank: Bank, 1 address: Addr });

choice!(Origin = model::Origin {
    0 Unwritten, 1 Poison, 2 Copied, 3 Zeroed, 4 Relocated, 5 Header, 6 Firmware, 7 Host, 8 Stored,
});

record!(Cell = model::Cell { 0 value: u8, 1 origin: Origin });

choice!(Payload = event::Payload {
    0 File { 0 offset: u32, 1 bytes: Bytes },
    1 Zeros(0 length: u32),
});

choice!(Access = mpu::Access { 0 Load, 1 Store, 2 Fetch });

converted!(
    Addr(u32) = address::Addr,
    |number| Some(address::Addr(number)),
    |address| address.0
);
converted!(
    LinkAddr(u32) = address::LinkAddr,
    |number| Some(address::LinkAddr(number)),
    |address| address.0
);
converted!(
    CoreId(u8) = address::CoreId,
    |number| number.try_into().ok(),
    |&core| core.into()
);
converted!(
    RelocId(u32) = elf::RelocId,
    |number| Some(elf::RelocId(number)),
    |id| id.0
);
converted!(
    Opcode(u8) = isa::pool::Opcode,
    |number| Some(isa::pool::Opcode(number)),
    |opcode| opcode.0
);
converted!(
    RelocType(u8) = elf::RelocType,
    |number| Some(elf::RelocType(number)),
    |kind| kind.0
);
converted!(
    EventIndex(u64) = model::EventIndex,
    |number| Some(model::EventIndex(number)),
    |index| index.0
);
converted!(
    Window(u8) = model::Window,
    |number| Some(model::Window::numbered(number)),
    |window| window.number()
);
converted!(
    EntryId(u8) = mpu::EntryId,
    |number| mpu::EntryId::numbered(number.into()),
    |id| id.index() as u8
);
converted!(
    Attributes(u32) = mpu::Attributes,
    |word| Some(mpu::Attributes(word)),
    |word| word.0
);
converted!(Bytes(ByteVec) = Vec<u8>, |bytes| Some(bytes.0), |bytes| ByteVec(bytes.clone()));
converted!(
    Bytes16(ByteArray) = [u8; 16],
    |bytes| Some(bytes.0),
    |&bytes| ByteArray(bytes)
);
converted!(Cells([ByteVec; 2]) = Vec<model::Cell>, joined_cells, |cells| split_cells(cells));

fn joined_cells([ByteVec(values), ByteVec(origins)]: [ByteVec; 2]) -> Option<Vec<model::Cell>> {
    let known: Vec<_> = (0..)
        .map_while(|tag| Origin::tagged(tag)?.into_model())
        .collect();
    let cell = |(&value, &tag): (&u8, &u8)| {
        let origin = *known.get(usize::from(tag))?;
        Some(model::Cell { value, origin })
    };
    if values.len() != origins.len() {
        return None;
    }
    values.iter().zip(origins.iter()).map(cell).collect()
}

fn split_cells(cells: &[model::Cell]) -> [ByteVec; 2] {
    let tag = |cell: &model::Cell| Origin::from_model(&cell.origin).tag() as u8;
    let origins: Vec<u8> = cells.iter().map(tag).collect();
    [model::Cell::values(cells), origins].map(ByteVec)
}

#[derive(Encode, Decode, Deserialize)]
#[cbor(transparent)]
pub struct Set<W>(#[n(0)] Vec<W>);

impl<W: Wire<Model: Ord>> Wire for Set<W> {
    type Model = BTreeSet<W::Model>;
    fn into_model(self) -> Option<Self::Model> {
        self.0.into_iter().map(W::into_model).collect()
    }
}

impl<W: Written<Model: Ord>> Written for Set<W> {
    fn from_model(set: &Self::Model) -> Self {
        Self(set.iter().map(W::from_model).collect())
    }
}

/// A field that earlier files lack. It is stored as an `Option` that is absent for the default.
pub struct Added<W>(Option<W>);

/// Format 1 has no added fields, so this reads nothing.
impl<'de, W> Deserialize<'de> for Added<W> {
    fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Ok(Self(None))
    }
}

impl<C, W: Encode<C>> Encode<C> for Added<W> {
    fn encode<T: minicbor::encode::Write>(
        &self,
        to: &mut minicbor::Encoder<T>,
        context: &mut C,
    ) -> Result<(), minicbor::encode::Error<T::Error>> {
        self.0.encode(to, context)
    }

    fn is_nil(&self) -> bool {
        self.0.is_none()
    }
}

impl<'a, C, W: Decode<'a, C>> Decode<'a, C> for Added<W> {
    fn decode(
        from: &mut minicbor::Decoder<'a>,
        context: &mut C,
    ) -> Result<Self, minicbor::decode::Error> {
        Option::decode(from, context).map(Self)
    }

    fn nil() -> Option<Self> {
        Some(Self(None))
    }
}

impl<W: Wire<Model: Default>> Wire for Added<W> {
    type Model = W::Model;
    fn into_model(self) -> Option<Self::Model> {
        Some(self.0.into_model()?.unwrap_or_default())
    }
}

impl<W: Written<Model: Default + PartialEq>> Written for Added<W> {
    fn from_model(model: &Self::Model) -> Self {
        Self((*model != Default::default()).then(|| W::from_model(model)))
    }
}

converted!(
    Line(u8) = isa::Line,
    |number| number.try_into().ok(),
    |line| line.number()
);
converted!(
    Special(u8) = isa::Special,
    isa::Special::from_repr,
    |&special| special as u8
);
converted!(
    SlotId(u8) = event::SlotId,
    |number| Some(event::SlotId(number)),
    |slot| slot.0
);
converted!(Externals(Vec<[u32; 2]>) = model::Externals,
 |pairs| Some(pairs.into_iter().map(|[address, value]| (isa::External(address), value)).collect()),
 |externals| externals.iter().map(|(register, value)| [register.0, value]).collect());
converted!(
    Name(String) = String,
    |name| Some(crate::text::printable(&name)),
    String::clone
);

#[derive(Encode, Decode, Deserialize)]
#[cbor(transparent)]
pub struct ByteVec(
    #[cbor(n(0), with = "minicbor::bytes")]
    #[serde(with = "serde_bytes")]
    pub Vec<u8>,
);

#[derive(Encode, Decode, Deserialize)]
#[cbor(transparent)]
pub struct ByteArray(#[cbor(n(0), with = "minicbor::bytes")] [u8; 16]);
