//! Finds a core that follows a bad pointer: to poison, into the scratch segment, or to address 0.

use crate::address::{Addr, Region};
use crate::engine::checks::Span;
use crate::engine::core::{Core, Trap};
use crate::isa::mpu::Access;
use crate::model::event::{Finding, Phase, Site};
use crate::model::{Location, Origin, ScopeKind};

pub fn is_scratch(core: &Core, region: Region) -> bool {
    core.plan
        .scratch
        .is_some_and(|scratch| scratch.overlaps(region))
}

fn first_poison(core: &Core, span: Span) -> Option<Location> {
    let mut cells = core.memory().cells(span.start(), span.region.size);
    let offset = cells.position(|cell| cell.origin == Origin::Poison)?;
    Some(span.bank.at(span.region.base + offset as u32))
}

pub(super) fn watches_code(core: &Core, instruction: Span) -> bool {
    instruction.region.base == Addr(0) || first_poison(core, instruction).is_some()
}

/// Whatever lies at 0 would fail somewhere else, or boot again, and so hide the cause.
pub fn check_null_call(core: &Core) -> Result<(), Trap> {
    let is_at_null = core.underway.pc == Addr(0) && !core.plan.has_function_at_null;
    match core.state().scopes.kept.last() {
        Some(call) if is_at_null && call.kind == ScopeKind::Call && call.to == Addr(0) => {
            Err(Finding::NullCall {
                site: Site {
                    core: core.id,
                    pc: call.from,
                },
            }
            .into())
        }
        _ => Ok(()),
    }
}

pub fn report_scratch_pointer(core: &mut Core, access: Access, address: Addr) {
    if is_scratch(core, Region::new(address, 1)) && core.recorder.state.phase >= Phase::Load {
        let Site { core: id, pc } = core.site();
        core.report(
            id,
            pc,
            Finding::ScratchPointer {
                core: id,
                pc,
                access,
                address,
            },
        );
    }
}

pub fn report_poison(core: &mut Core, access: Access, span: Span) {
    if let Some(at) = first_poison(core, span) {
        let Site { core: id, pc } = core.site();
        core.report(
            id,
            pc,
            Finding::PoisonUse {
                core: id,
                pc,
                access,
                at,
            },
        );
    }
}
