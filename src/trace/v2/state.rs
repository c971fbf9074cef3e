//! Keyframes and patches.

use super::*;

choice!(Phase = event::Phase { 0 Prelink, 1 Stage, 2 Boot, 3 Claim, 4 Load, 5 Dispatch });
choice!(AllocationState = model::AllocationState { 0 Unallocated, 1 Allocated, 2 Freed });

record!(HostState = model::HostState {
    0 header: Option<Header>,
    1 image_size: u32,
    2 staged_size: u32,
    3 allocations: [AllocationState; 4],
    4 staged_through: Option<StageStep>,
    5 stage_failure: Option<StageStep>,
    6 stage_return: Option<StageReturn>,
    7 released: bool,
    8 claimed: [bool; 8],
});

choice!(Activity = model::Activity {
    0 Stalled,
    1 Running,
    2 Stopped(0 stop: Stop),
    3 Faulted(0 fault: Fault),
    4 Asleep(0 stop: Stop),
});

choice!(ScopeKind = model::ScopeKind { 0 Loop, 1 Call, 2 Vector(0 cause: EntryCause) });
record!(OpenFault = model::OpenFault { 0 event: EventIndex, 1 fault: Fault, 2 outer_entries: u32 });

record!(Scope = model::Scope {
    0 kind: ScopeKind,
    1 event: EventIndex,
    2 from: Addr,
    3 length: u8,
    4 to: Addr,
    5 stack_pointer: Addr,
});

record!(Scopes = model::Scopes { 0 kept: Vec<Scope>, 1 left_out: u32 });
record!(MpuEntry = mpu::Entry { 0 start: Addr, 1 attributes: Attributes });

record!(CoreState = model::CoreState {
    0 pc: Addr,
    1 instructions: u64,
    2 activity: Activity,
    3 address_registers: [u32; 64],
    4 special_registers: [u32; 256],
    5 mpu_entries: [MpuEntry; 16],
    6 resident_callers: u8,
    7 spilled_callers: u64,
    8 monitor: Option<Addr>,
    9 scopes: Scopes,
    10 externals: Externals,
    11 open_entries: u32,
    12 open_fault: Option<OpenFault>,
    13 polled: Vec<Polled>,
    14 vectors: Vec<u32>,
});

record!(State = model::State { 0 phase: Phase, 1 host: HostState, 2 cores: Box<[CoreState; 8]> });

choice!(HostTask = model::HostTask {
    0 Prelink,
    1 Stage,
    2 WriteFirmware { 0 done: u32 },
    3 Release,
    4 AwaitBoot,
    5 Claim,
    6 Load { 0 done: u32 },
    7 Request { 0 done: u32 },
    8 AwaitReply { 0 done: u32 },
    9 Finished,
    10 AwaitEnd,
});

record!(Progress = model::Progress {
    0 host: HostTask, 1 reported: Set<Reported>, 2 next_core: CoreId, 3 cores: [Pacing; 8],
    4 constructed: Set<Addr>, 5 edits_made: Set<EditMade>, 6 uart: Added<Uart>,
});
record!(Uart = model::Uart {
    0 closeness: u8, 1 divisor: [u8; 2], 2 interrupt_enable: u8, 3 is_empty_pending: bool,
    4 received: Bytes,
});
record!(Pacing = model::Pacing {
    0 has_rested: bool, 1 visits: Vec<Visit>, 2 watch: Option<LoopWatch>, 3 conduct: Conduct,
});
record!(Visit = model::Visit { 0 hash: u32, 1 instructions: u32, 2 repeats: u32 });
record!(LoopWatch = model::LoopWatch {
    0 head: Addr, 1 deadline: u64, 2 registers: Vec<u32>, 3 words: Vec<Polled>,
});
record!(Reported = model::Reported { 0 code: FindingCode, 1 core: CoreId, 2 pc: Addr });

choice!(Contents = model::Contents {
    0 Fill(0 cell: Cell, 1 length: u32),
    1 Cells(0 cells: Cells),
});

record!(Run = model::Run { 0 to: Location, 1 contents: Contents });
record!(Patch = model::Patch { 0 runs: Vec<Run> });

record!(Aside = model::Aside { 0 index: EventIndex, 1 event: Event });

/// What stands before a chunk's events.
#[derive(Encode, Decode)]
pub struct ChunkHead {
    #[n(0)]
    pub keyframe: State,
    #[n(1)]
    pub progress: Option<Progress>,
    #[n(2)]
    pub asides: Added<Vec<Aside>>,
}
