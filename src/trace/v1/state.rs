//! Keyframes and patches.

use super::*;

choice!(
    Phase = event::Phase {
        Prelink,
        Stage,
        Boot,
        Claim,
        Load,
        Dispatch
    }
);
choice!(
    AllocationState = model::AllocationState {
        Unallocated,
        Allocated,
        Freed
    }
);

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

record!(
    MpuEntry = mpu::MpuEntry {
        start: Addr,
        attributes: Attributes
    }
);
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
            // It was not kept. With this, no `longjmp` counts as having left the call.
            stack_pointer: address::Addr(u32::MAX),
        })
    }
}
