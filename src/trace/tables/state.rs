//! The parts of a keyframe.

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
record!(MpuEntry = mpu::MpuEntry { 0 start: Addr, 1 attributes: Attributes });

choice!(Contents = model::Contents {
    0 Fill(0 cell: Cell, 1 length: u32),
    1 Cells(0 cells: Cells),
});

record!(Aside = model::Aside { 0 index: EventIndex, 1 event: Event });
