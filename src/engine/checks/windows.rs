//! What follows from an access to a window: its cost, the cores that it wakes, and what it says about a hang.

use super::hang::HangDetector;
use crate::address::{Addr, CoreId, Region};
use crate::engine::core::{Core, FollowUp};
use crate::engine::timing::Timing;
use crate::isa::Code;
use crate::isa::mpu::Access;
use crate::model::event::{Body, DmaCopy, FlatEffect, Step};
use crate::model::{Activity, Bank, Data, Origin};
use crate::recipe::Recipe;

/// Whether the accesses at `address` must come here.
#[inline]
pub fn watches(core: &Core, address: Addr) -> bool {
    let target = &core.plan.recipe.target;
    (core.runtime.is_some() || target.cycles.is_some()) && target.window_at(address).is_some()
}

/// Takes note of a write, before it is made.
fn note_write(core: &mut Core, hangs: &mut HangDetector, start: Addr, values: &[u8]) {
    let changes = |(cell, &value): (crate::model::Cell, &u8)| {
        cell.value != value || cell.origin == Origin::Unwritten
    };
    if !core
        .memory()
        .cells(Bank::Shared.at(start), values.len() as u32)
        .zip(values)
        .any(changes)
    {
        return;
    }
    hangs.note_change();
    let (target, written) = (
        &core.plan.recipe.target,
        Region::new(start, values.len() as u32),
    );
    let is_woken = |id| {
        let other = core.recorder.state.core(id);
        matches!(other.activity, Activity::Asleep(_))
            && other
                .polled
                .iter()
                .any(|word| Region::new(word.at.address, 4).overlaps(written))
    };
    if target.cycles.is_some() && CoreId::first(target.cores).any(is_woken) {
        core.afterwards(FollowUp::EndTurn);
    }
}

/// Takes note of an instruction whose effects have been worked out, and says whether it accesses a window.
pub fn note_step(core: &mut Core, hangs: &mut HangDetector, code: Code, stall: u32) -> bool {
    let (target, id) = (&core.plan.recipe.target, core.id);
    let pending = &core.underway.effects;
    if let Some(finder) = hangs.finder(id) {
        let (state, pc) = (core.state(), core.underway.pc);
        let body = Body::new(code, pending.list(), &pending.data);
        let step = Step {
            core: id,
            window: state.window(),
            pc,
            next: pc,
            looped: false,
            body,
        };
        finder.see_step(core.recorder.next(), &step, state, target);
    }
    if target.memories.is_empty() {
        return false;
    }
    let mut is_shared = false;
    for position in 0..pending.list().len() {
        let effect = core.underway.effects.list()[position];
        let Some((access, bytes)) = effect
            .shared_access()
            .filter(|(_, bytes)| watches(core, bytes.base))
        else {
            continue;
        };
        is_shared = true;
        if access == Access::Load {
            hangs.note_read(id, bytes.base);
            continue;
        }
        let mut stored = arrayvec::ArrayVec::<u8, 256>::new();
        effect.memory_write(id, &core.underway.effects.data, |_, data| {
            if let Data::Bytes(values, _) = data {
                stored.extend(values.iter().copied());
            }
        });
        note_write(core, hangs, bytes.base, &stored);
    }
    if is_shared {
        charge(
            core.timing,
            core.plan.recipe,
            id,
            core.underway.effects.list(),
            stall,
        );
    }
    is_shared
}

/// Moves a core's clock on by what an instruction's accesses to windows cost beyond its `stall`.
#[inline(always)]
pub fn charge(
    timing: &mut Timing,
    recipe: &Recipe,
    core: CoreId,
    effects: &[FlatEffect],
    stall: u32,
) {
    timing.clocks.charge(core, &recipe.target, effects, stall);
    timing.delay(core, recipe.options.schedule);
}

/// Takes note of a copy, before it is made.
pub fn note_copy(core: &mut Core, hangs: &mut HangDetector, copy: &DmaCopy, is_first: bool) {
    let target = &core.plan.recipe.target;
    if let Some(finder) = hangs.finder(core.id) {
        finder.see_copy(copy, target);
    }
    for (run, cells) in copy.runs_with_cells() {
        if watches(core, run.from.address) {
            hangs.note_read(core.id, run.from.address);
        }
        if watches(core, run.to.address) {
            note_write(
                core,
                hangs,
                run.to.address,
                &crate::model::Cell::values(cells),
            );
        }
    }
    core.timing.clocks.start_copy(copy, target, is_first);
    core.timing
        .delay(core.id, core.plan.recipe.options.schedule);
}
