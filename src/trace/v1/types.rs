//! The types of format 1 that differ from today's. It shares the others with [`crate::trace::tables`]:
//! postcard stores fields by position and variants by number, and neither ever changes there.

use crate::isa::{self, flix, mpu};
use crate::model::{self, event};
use crate::trace::tables::*;
use crate::trace::wire::{Unit, ranges_of};
use crate::{address, recipe, target, trace};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::ops::Range;
use std::sync::Arc;

/// A struct whose fields the model's has too. After `+` come values for those that only the model
/// has.
macro_rules! record {
    ($name:ident = $model:ty { $($field:ident: $wire:ty),* $(,)? }
        $(+ { $($later:ident: $value:expr),* $(,)? })?
    ) => {
        #[derive(Deserialize)]
        pub struct $name {
            $(pub $field: $wire),*
        }

        impl Wire for $name {
            type Model = $model;
            fn into_model(self) -> Option<$model> {
                type Model = $model;
                Some(Model { $($field: self.$field.into_model()?,)* $($($later: $value),*)? })
            }
        }
    };
}

/// An enum whose variants the model's has too.
macro_rules! choice {
    ($name:ident = $model:ty {
        $($variant:ident
            $({ $($field:ident: $wire:ty),* $(,)? })?
            $(($($item:ident: $part:ty),*))?),* $(,)?
    }) => {
        #[derive(Deserialize)]
        pub enum $name {
            $($variant
                $({ $($field: $wire),* })?
                $(($($part),*))?),*
        }

        impl Wire for $name {
            type Model = $model;
            fn into_model(self) -> Option<$model> {
                type Model = $model;
                Some(match self {
                    $(Self::$variant
                        $({ $($field),* })?
                        $(($($item),*))? => {
                        Model::$variant
                            $({ $($field: $field.into_model()?),* })?
                            $(($($item.into_model()?),*))?
                    })*
                })
            }
        }
    };
}

/// One value, with a conversion of its own.
macro_rules! converted {
    ($name:ident($wire:ty) = $model:ty, $convert:expr) => {
        #[derive(Deserialize)]
        pub struct $name($wire);

        impl Wire for $name {
            type Model = $model;
            fn into_model(self) -> Option<$model> {
                let convert: fn($wire) -> Option<$model> = $convert;
                convert(self.0)
            }
        }
    };
}

pub fn read<W: Wire + DeserializeOwned>(raw: &[u8]) -> Option<W::Model> {
    postcard::from_bytes::<W>(raw).ok()?.into_model()
}

converted!(CoreId(u8) = address::CoreId, |number| number
    .try_into()
    .ok());
converted!(Window(u8) = model::Window, |pane| Some(model::Window::at(
    pane
)));
converted!(Code(u32) = isa::Code, |word| Some(isa::Code::Scalar(word)));

pub type Cells = Vec<Cell>;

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

converted!(WholeCells(Cells) = Vec<model::Contents>, |cells| {
    Some(vec![model::Contents::Cells(cells.into_model()?)])
});

record!(
    FrameMove = event::FrameMove {
        core: CoreId,
        window: Window,
        at: Location,
        values: [u32; 8] } + { mover: event::Mover::Model { window_base: None } }
);

record!(Fault = event::Fault {
    core: CoreId,
    pc: Addr,
    code: Option<Code>,
    cause: FaultCause, address: Addr,
} + { handling: event::Handling::Stops });

choice!(Event = event::Event {
    Poison { side: Side, window: Region },
    Validate(validation: Box<Validation>),
    Place(placement: Placement),
    Descriptor(descriptor: Box<Descriptor>),
    Segment(write: Box<SegmentWrite>),
    Reloc(rela: Rela),
    WindowSelect(decision: Decision),
    Splice(splice: Box<Splice>),
    Transfer(transfer: Box<Transfer>),
    Header(header: Box<Header>),
    Finding(finding: Box<Finding>),
    Status(rejection: Box<Rejection>),
    Stage(stage: Stage),
    Firmware(write: Box<FirmwareWrite>),
    Release(release: Release),
    Start { core: CoreId, pc: Addr },
    Step(step: InColumns),
    Spill(frame: Box<FrameMove>),
    Fill(frame: Box<FrameMove>),
    Fault(fault: Box<Fault>),
    Stop(stop: Stop),
    Inject(write: InjectedWrite),
    Claim(claim: Claim),
    Load(load: Load),
    Request(request: Box<Request>),
    Wake(core: CoreId),
    Reply(reply: Reply),
});

record!(Options = recipe::Options {
    flix: Option<Encoding>,
    dispatch: Vec<KernelId>,
    inject: Set<Injection>,
    shipped_defect: bool,
    max_steps: u64,
} + { kernels: Vec::new(), loads: Vec::new(), ring: None, sources: Vec::new(), edits: Vec::new(),
    unload: false, unconfirmed: false, tiles: Vec::new(), expected: Vec::new(), flags: Vec::new(), schedule: None,
    num_libs: Default::default(), shipped: Default::default() });

record!(Recipe = recipe::Recipe {
    target: Target,
    blob: Option<Input>,
    firmware: Option<Firmware>,
    options: Options,
} + { neff: None });

#[derive(Deserialize)]
pub struct Target {
    name: String,
    cores: u8,
    rules: String,
    flix: String,
    released_by: String,
    sparse: bool,
    iram: Region,
    dram: Region,
    code_window: Region,
    data_window: Region,
}

impl Wire for Target {
    type Model = target::Target;
    fn into_model(self) -> Option<target::Target> {
        Some(target::Target {
            name: self.name,
            cores: self.cores,
            rules: if self.rules == "stock" {
                target::Rules::Stock
            } else {
                target::Rules::Neuron
            },
            flix: if self.flix == "A" {
                flix::Encoding::A
            } else {
                flix::Encoding::B
            },
            released_by: if self.released_by == "host" {
                target::Releaser::Host
            } else {
                target::Releaser::Sequencer
            },
            sparse: self.sparse,
            iram: self.iram.into_model()?,
            dram: self.dram.into_model()?,
            code_window: self.code_window.into_model()?,
            data_window: self.data_window.into_model()?,
            uart: None,
            memories: Vec::new(),
            runtime: None,
            cycles: None,
            mpu_overlap: mpu::Overlap::Fault,
            interrupts: Default::default(),
        })
    }
}

record!(HostState = model::HostState {
    header: Option<Header>,
    image_size: u32,
    staged_size: u32,
    allocations: [AllocationState; 4],
    staged_through: Option<StageStep>,
    stage_failure: Option<StageStep>,
    stage_return: Option<StageReturn>,
    released: bool,
    claimed: [bool; 8],
});

choice!(Activity = model::Activity {
    Stalled,
    Running,
    Stopped(stop: Stop),
    Faulted(fault: Fault),
});

record!(State = model::State { phase: Phase, host: HostState, cores: Box<[CoreState; 8]> });
choice!(Contents = model::Contents { Fill(cell: Cell, length: u32), Cells(cells: Cells) });
record!(
    Run = crate::trace::wire::Run {
        to: Location,
        contents: Contents
    }
);
converted!(Patch(Vec<Run>) = model::Patch, |runs| runs.into_model().map(crate::trace::wire::patch_of));

#[derive(Deserialize)]
pub struct CoreState {
    pc: Addr,
    instructions: u64,
    activity: Activity,
    address_registers: [[u32; 8]; 8],
    special_registers: [[u32; 32]; 8],
    mpu_entries: [MpuEntry; 16],
    resident_callers: u8,
    spilled_callers: u64,
    monitor: Option<Addr>,
    /// Only the engine used this, and what came of it is in the events.
    _exclusive_stored: bool,
    scopes: Vec<Scope>,
    forgotten_scopes: u32,
}

impl Wire for CoreState {
    type Model = model::CoreState;
    fn into_model(self) -> Option<model::CoreState> {
        Some(model::CoreState {
            pc: self.pc.into_model()?,
            instructions: self.instructions,
            activity: self.activity.into_model()?,
            address_registers: self.address_registers.as_flattened().try_into().ok()?,
            special_registers: self.special_registers.as_flattened().try_into().ok()?,
            mpu_entries: self.mpu_entries.into_model()?,
            resident_callers: self.resident_callers,
            spilled_callers: self.spilled_callers,
            monitor: self.monitor.into_model()?,
            scopes: model::Scopes {
                kept: self.scopes.into_model()?,
                left_out: self.forgotten_scopes,
            },
            ..model::CoreState::at_reset(Default::default())
        })
    }
}

#[derive(Deserialize)]
pub struct Scope {
    is_call: bool,
    event: EventIndex,
    from: Addr,
    to: Addr,
}

impl Wire for Scope {
    type Model = model::Scope;
    fn into_model(self) -> Option<model::Scope> {
        Some(model::Scope {
            kind: if self.is_call {
                model::ScopeKind::Call
            } else {
                model::ScopeKind::Loop
            },
            event: self.event.into_model()?,
            from: self.from.into_model()?,
            length: 3,
            to: self.to.into_model()?,
            // This was not kept. With the highest address, no `longjmp` counts as leaving the call.
            stack_pointer: address::Addr(u32::MAX),
        })
    }
}

record!(
    Summary = model::Summary {
        events: EventRange,
        kinds: KindSet,
        cores: u8,
        has_host_events: bool,
        phase: Phase,
        failures: u32,
        warnings: u32,
        shallowest: u32,
        pages: PageSet,
        whole_pages: PageSet } + { assumed: 0, unconfirmed: 0, touches_windows: false }
);

record!(
    Entry = trace::ChunkEntry {
        summary: Summary,
        events: Extent,
        patch: Extent,
        footprint: Extent
    }
);

record!(Index = trace::Index {
    entries: Vec<SharedEntry>,
    ending: Ending,
    bookmarks: Vec<Bookmark>,
} + { breakpoints: Vec::new(), displays: Vec::new() });

converted!(SharedEntry(Entry) = Arc<trace::ChunkEntry>, |entry| entry.into_model().map(Arc::new));
converted!(PageSet(Vec<u64>) = model::RangeSet, |distances| keyed(&distances, Unit::Page));
converted!(KindSet(u64) = event::KindSet, |bits| {
    let mut numbers = (0..64u8).filter(|number| bits >> number & 1 == 1);
    numbers.try_fold(event::KindSet::default(), |set, number| {
        Some(set.with(read::<Kind>(&[number])?))
    })
});

/// Reads a set of keys. A byte's key is `bank << 33 | address`, and a page's is that `>> 12`.
fn keyed(distances: &[u64], unit: Unit) -> Option<model::RangeSet> {
    let shift = 33 - unit as u32;
    let in_bank = |keys: Range<u64>| {
        let bank = match keys.start >> shift {
            0 => model::Bank::Scratch(target::Side::Code),
            1 => model::Bank::Scratch(target::Side::Data),
            2 => model::Bank::Image,
            3 => model::Bank::Staged,
            4 => model::Bank::Shared,
            number => model::Bank::Private(u8::try_from(number - 5).ok()?.try_into().ok()?),
        };
        let first = keys.start >> shift << shift;
        Some((bank, keys.start - first..keys.end - first))
    };
    Some(
        unit.set_of(
            ranges_of(distances)
                .map(in_bank)
                .collect::<Option<Vec<_>>>()?
                .into_iter(),
        ),
    )
}

#[derive(Deserialize)]
pub struct Footprint {
    written: Vec<u64>,
    executed: Vec<u64>,
    /// Bits for the 64 address registers, the 256 special registers and the MPU entries.
    registers: [u64; 6],
    named_registers: u16,
}

impl Wire for Footprint {
    type Model = model::Footprint;
    fn into_model(self) -> Option<model::Footprint> {
        let [address_registers, special_registers @ .., mpu_entries] = self.registers;
        Some(model::Footprint {
            written: keyed(&self.written, Unit::Byte)?,
            executed: ranges_of(&self.executed)
                .map(|range| range.start..range.end.min(1 << 32))
                .collect(),
            address_registers,
            special_registers,
            mpu_entries: mpu_entries as u16,
            named_registers: self.named_registers,
        })
    }
}
