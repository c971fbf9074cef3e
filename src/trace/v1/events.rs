//! The host's and the cores' events, and the list of all kinds.

use super::*;

choice!(
    Injection = event::Injection {
        StageRecord,
        StageLibrary,
        StageTable,
        StageExtramLookup,
        StageExtramAlloc,
        StageCopy,
        SecondClaim,
        BadMagic,
        ClaimRead,
        ClaimWrite,
        StallHeld,
    }
);

choice!(
    Allocation = event::Allocation {
        Record,
        Library,
        Table,
        Extram
    }
);
choice!(
    StageStep = event::StageStep {
        Record,
        Library,
        Table,
        ExtramLookup,
        ExtramAlloc,
        Copy
    }
);
choice!(
    StageReturn = event::StageReturn {
        Success,
        OutOfResources,
        FalseSuccess
    }
);

choice!(Stage = event::Stage {
    Done(step: StageStep),
    Failed(step: StageStep),
    Freed(allocation: Allocation),
    Returned(returned: StageReturn),
});

record!(
    FirmwareWrite = event::FirmwareWrite {
        file: u32,
        to: Location,
        payload: Payload
    }
);
choice!(
    Release = event::Release {
        RunStall,
        Semaphore,
        Held
    }
);
record!(
    InjectedWrite = event::InjectedWrite {
        injection: Injection,
        at: Location,
        word: u32
    }
);
choice!(
    ClaimVerdict = event::ClaimVerdict {
        Ready,
        Taken,
        Incompatible
    }
);

choice!(ClaimAction = event::ClaimAction {
    Read(word: u32),
    Decide(word: u32, verdict: ClaimVerdict),
    Write(word: u32),
    ReadFailed,
    WriteFailed,
});

record!(
    Claim = event::Claim {
        core: CoreId,
        at: Location,
        action: ClaimAction
    }
);

choice!(Load = event::Load {
    Record { image_address: u64, selector: u32, size: u32 },
    Checked { init: Addr, start: Addr },
});

#[derive(Deserialize)]
pub struct KernelId {
    opcode: u8,
    spec: u8,
}

impl Wire for KernelId {
    type Model = event::KernelId;
    fn into_model(self) -> Option<Self::Model> {
        Some(event::KernelId {
            opcode: crate::isa::pool::Opcode(self.opcode),
            spec: self.spec,
        })
    }
}

choice!(Task = event::Task {
    Start { init: Addr, start: Addr },
    Kernel { id: KernelId, table: Region },
});

record!(
    Request = event::HostRequest {
        mailbox: Location,
        task: Task
    }
);
choice!(Answer = event::Answer { Returned(value: u32), Miss, Silence });
record!(Reply = event::Reply { kernel: Option<KernelId>, answer: Answer });

record!(
    FrameMove = event::FrameMove {
        core: CoreId,
        window: Window,
        at: Location,
        values: [u32; 8] } + { mover: event::Mover::Model { window_base: None } }
);

choice!(Ring = mpu::Ring { Kernel, User });

choice!(FaultCause = event::FaultCause {
    Ill,
    IllegalOpcode,
    DivideByZero,
    WindowsOff,
    Break,
    BreakNarrow,
    Syscall,
    Unaligned { width: u8 },
    NoMemory(access: Access),
    StackLimit { limit: Addr },
    MpuRights { access: Access, ring: Ring, entry: Option<EntryId> },
    MpuDoubleMatch(one: EntryId, other: EntryId),
});

record!(Fault = event::Fault {
    core: CoreId,
    pc: Addr,
    code: Option<Code>,
    cause: FaultCause, address: Addr,
} + { handling: event::Handling::Stops });

choice!(StopReason = event::StopReason {
    Waiti,
    Halt,
    Spin,
    Exit(code: u32),
    Bundle { length: u8, format: Option<Format> },
    NotModelled { word: u32 },
    StepLimit,
    MemoryLimit,
});

record!(
    Stop = event::Stop {
        core: CoreId,
        pc: Addr,
        reason: StopReason
    }
);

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

/// Steps are in the columns, and never among the other events.
#[derive(Deserialize)]
pub enum InColumns {}

impl Wire for InColumns {
    type Model = event::Step;
    fn into_model(self) -> Option<event::Step> {
        None
    }
}
