//! Follows a block's last instruction to the next, into and out of calls and loops, and past the check for polling.

use super::analysed::JumpKind;
use super::blocks::BlockInstruction;
use super::datapath::{Break, Datapath};
use crate::address::Addr;
use crate::engine::checks::Witness;
use crate::isa::Special;
use crate::model::event::{EffectKind, EffectKinds};
use crate::model::{CoreState, Flow, Sink};

/// Whether the core's state calls for one of the checks that come between instructions.
#[inline(always)]
pub fn is_check_due(path: &Datapath) -> bool {
    path.core.may_enter_vector() || path.core.ring() != path.pages.ring
}

/// Leaves the block after an instruction that may have changed anything.
#[inline(never)]
pub fn settle(
    sink: &mut impl Sink,
    path: &mut Datapath,
    last: &BlockInstruction,
    jump: Option<Addr>,
    kinds: EffectKinds,
) {
    // A special register may hold a timer.
    if kinds.has(EffectKind::Special) || is_check_due(path) {
        path.stop();
    }
    let (goes_on, window) = (path.budget > 0, path.core.window());
    let has_turned = std::mem::replace(&mut path.window, window) != window
        || kinds
            .intersects(const { EffectKinds::of(&[EffectKind::Entry, EffectKind::WindowReturn]) });
    match jump.is_none() && !kinds.intersects(CoreState::CHANGING_CALLS) {
        true => fall_out(sink, path, last),
        false => leave_with(sink, path, last, jump, kinds),
    }
    if goes_on && has_turned {
        sink.go_to(path.id, window, path.core.pc, &path.core.address_registers);
    }
}

/// Follows the jump that `last` makes. If that only goes round a loop that is at work, it gives the loop's witness.
#[inline(always)]
pub fn follow_jump(
    sink: &mut impl Sink,
    path: &mut Datapath,
    last: &BlockInstruction,
    target: Addr,
) -> Option<Witness> {
    let only = |kind: EffectKind| EffectKinds(1 << kind as u8);
    // Most branches stay within their loop, and need little more than a new pc.
    if last.jump <= JumpKind::BusyBranch
        && path.straight.keeps(last.pc(), target)
        && sink.short_jump(&last.key, target)
    {
        path.core.pc = target;
        path.taken += u32::from(target != last.end);
        return if target <= last.pc() {
            jump_back(path, last, target, true, last.jump == JumpKind::Branch)
        } else {
            None
        };
    }
    // Each of the commonest kinds gets a copy of `leave` that is compiled for it.
    match last.jump {
        JumpKind::Branch => leave(sink, path, last, Some(target), only(EffectKind::Nothing)),
        JumpKind::Call => leave(sink, path, last, Some(target), only(EffectKind::Call)),
        JumpKind::Return => leave(sink, path, last, Some(target), only(EffectKind::Return)),
        JumpKind::WindowReturn => leave(
            sink,
            path,
            last,
            Some(target),
            only(EffectKind::WindowReturn),
        ),
        JumpKind::BusyBranch => leave_with(sink, path, last, Some(target), only(EffectKind::Set)),
        JumpKind::Indirect => leave_with(sink, path, last, Some(target), only(EffectKind::Nothing)),
    }
    None
}

/// Follows a block's last instruction to the one after it, unless a loop ends there.
#[inline(always)]
pub fn fall_out(sink: &mut impl Sink, path: &mut Datapath, last: &BlockInstruction) {
    match last.end.0 != path.core.special(Special::Lend) && path.straight.keeps(last.pc(), last.end)
    {
        true => path.core.pc = last.end,
        false => end_loop(sink, path, last),
    }
}

/// Shows the polling check a branch back to `head`, and gives the loop's witness if that alone shows it to be at work.
/// A branch that `stays` in its loop is not that loop's first.
#[inline(always)]
fn jump_back(
    path: &mut Datapath,
    last: &BlockInstruction,
    head: Addr,
    stays: bool,
    is_idle: bool,
) -> Option<Witness> {
    let may_glance = stays && head != last.pc() && path.watched == 0;
    let witness = may_glance
        .then(|| path.polling.changed_witness(head, path.core))
        .flatten();
    if witness.is_none() {
        look_for_polling(path, last, head, is_idle);
    }
    witness
}

/// A branch that `is_idle` has no effect.
#[inline(never)]
fn look_for_polling(path: &mut Datapath, last: &BlockInstruction, head: Addr, is_idle: bool) {
    let (pc, done) = (last.pc(), path.core.instructions + u64::from(path.done));
    if head == pc && is_idle {
        path.pause(Break::Spin(pc));
    } else if let Some(suspect) = path.polling.jump_back(head, done, path.core, path.window) {
        path.pause(Break::Suspect(pc, suspect));
    }
}

#[inline(never)]
fn end_loop(sink: &mut impl Sink, path: &mut Datapath, last: &BlockInstruction) {
    leave(sink, path, last, None, EffectKinds::default())
}

#[inline(never)]
fn leave_with(
    sink: &mut impl Sink,
    path: &mut Datapath,
    last: &BlockInstruction,
    jump: Option<Addr>,
    kinds: EffectKinds,
) {
    leave(sink, path, last, jump, kinds)
}

/// Follows the last instruction of a block, whose effects are of these kinds, to the next.
#[inline(always)]
fn leave(
    sink: &mut impl Sink,
    path: &mut Datapath,
    last: &BlockInstruction,
    jump: Option<Addr>,
    kinds: EffectKinds,
) {
    let (pc, end) = (last.pc(), last.end);
    let special = |special| path.core.special(special);
    let looped = jump.is_none() && end.0 == special(Special::Lend) && special(Special::Lcount) != 0;
    let next = jump.unwrap_or(if looped {
        Addr(special(Special::Lbeg))
    } else {
        end
    });
    if jump.is_some() || looped {
        sink.jump(&last.key, next, looped);
    }
    path.taken += u32::from(jump.is_some() && next != end);
    let is_indirect = jump.is_some() && last.jump == JumpKind::Indirect;
    let stays = path.straight.keeps(pc, next);
    if looped {
        path.core.count_loop_down();
    }
    if kinds.intersects(CoreState::CHANGING_CALLS) || is_indirect | !stays {
        let flow = Flow {
            event: path.last_event(),
            pc,
            length: (end - pc) as u8,
            next,
        };
        path.core.go_on(flow, kinds, is_indirect);
        path.straight = path.core.scopes.straight();
        path.summary.shallowest = path.summary.shallowest.min(path.straight.depth);
    }
    path.core.pc = next;
    let is_idle = kinds.is_within(const { EffectKinds::of(&[EffectKind::Nothing]) });
    if jump.is_some() && (is_idle || end - pc > 3) && next <= pc {
        jump_back(path, last, next, stays, is_idle);
    }
}
