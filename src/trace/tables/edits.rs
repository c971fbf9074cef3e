//! The user's edits.

use super::*;
use crate::trace::wire::{Wire, Written};

converted!(
    EditId(u32) = model::EditId,
    |number| Some(model::EditId(number)),
    |id| id.0
);
converted!(
    AddressRegister(u8) = isa::AddressRegister,
    |number| Some(isa::AddressRegister::from(number)),
    |register| register.number()
);
converted!(
    Physical(u8) = model::Physical,
    model::Physical::numbered,
    |physical| physical.index() as u8
);
converted!(
    WideRegister((u8, u8)) = isa::WideRegister,
    |(file, number)| isa::WideRegister::numbered(file, number),
    |register| { (register.file().index() as u8, register.number()) }
);
converted!(Lane((WideRegister, u8, u8)) = isa::Lane, lane, |lane| {
    (
        WideRegister::from_model(&lane.register),
        lane.of_type as u8,
        lane.number,
    )
});

fn lane((register, of_type, number): (WideRegister, u8, u8)) -> Option<isa::Lane> {
    register
        .into_model()?
        .lanes(isa::LaneType::from_repr(of_type)?)
        .nth(number.into())
}

choice!(EditedRegister = model::RegisterName {
    0 Named(0 register: AddressRegister), 1 Special(0 special: Special),
    2 Physical(0 physical: Physical), 3 Wide(0 register: WideRegister), 4 Lane(0 lane: Lane),
});
choice!(RelaField = model::RelaField { 0 Offset, 1 Type, 2 Addend });
choice!(Change = recipe::Change {
    0 Bytes { 0 address: Addr, 1 bytes: Bytes, 2 kept: Added<Bytes> },
    1 HostBytes { 0 to: Location, 1 bytes: Bytes },
    2 Register { 0 register: EditedRegister, 1 value: u32 }, 3 Pc(0 address: Addr),
    4 Rela { 0 number: RelocId, 1 field: RelaField, 2 value: u32 },
    5 Stub { 0 function: Addr, 1 value: u32, 2 rest: Added<Vec<u32>>, 3 zeroed: Added<u32> },
    6 Skip { 0 at: Addr, 1 further: Added<u32> }, 7 Pulse(0 line: Line),
    8 Lane { 0 lane: Lane, 1 bytes: Bytes },
    9 Load { 0 address: Addr, 1 file: LoadedFile },
    10 Nothing,
    11 Core(0 core: CoreId),
    12 Expect,
    13 ExpectConsole(0 bytes: Bytes),
});
choice!(When = recipe::When {
    0 Usual, 1 After { 0 event: EventIndex, 1 core: Option<CoreId> }, 2 Reaching(0 address: Addr),
    3 Next,
    4 Rest,
    5 Arrival(0 addresses: Vec<Addr>),
});
record!(ScriptLine = recipe::ScriptLine { 0 file: String, 1 number: u32 });
record!(Edit = recipe::Edit {
    0 id: EditId, 1 text: String, 2 change: Change, 3 when: When, 4 line: Option<ScriptLine>,
});
choice!(EditEffect = model::EditEffect {
    0 Bytes { 0 to: Location, 1 bytes: Bytes },
    1 Register { 0 window: Window, 1 register: EditedRegister, 2 value: u32 },
    2 Jump { 0 to: Addr },
    3 Rela { 0 number: RelocId, 1 field: RelaField, 2 old: u32, 3 value: u32 },
    4 Stub {
        0 function: Addr, 1 to: Addr, 2 window: Window, 3 register: AddressRegister, 4 value: u32
    },
    5 Skip { 0 pc: Addr, 1 to: Addr, 2 loop_count: Option<u32> },
    6 Pulse { 0 line: Line, 1 word: u32 },
    7 Mark,
});
record!(Edited = model::Edited { 0 id: EditId, 1 core: Option<CoreId>, 2 effect: EditEffect });
