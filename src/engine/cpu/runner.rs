//! Runs one block after another, and tells a sink about each instruction, until something needs the
//! bus.
//!
//! A scalar instruction has one effect, which its handler applies at once. One that the sink wants in
//! full, or that has several, collects them first.

use super::analysed::Route;
use super::blocks::{Block, BlockInstruction};
use super::datapath::{Break, Datapath};
use super::handlers::{Chain, Collected, Outcome, Position, handle};
use super::slots;
use crate::address::Addr;
use crate::engine::core::Pending;
use crate::isa::{Code, Special};
use crate::model::event::{Body, EffectKind, EffectKinds, Effects, Step};
use crate::model::{Completed, CoreState, Flow, Sink};
use std::marker::PhantomData;

/// The effects after which the rest of a block still comes next, and sees the same registers.
const PLAIN: EffectKinds = EffectKinds::of(&[EffectKind::Set, EffectKind::Load, EffectKind::Store]);

/// The instructions of one block. The last one to run leaves the core's pc where it goes on.
struct Instructions<S>(PhantomData<S>);

impl<S: Sink + 'static> Chain for Instructions<S> {
    type Sink = S;
    type Link = BlockInstruction;
    type Exit = ();
    const POSITION: Position = Position::Alone;

    #[inline(always)]
    fn then(
        sink: &mut S,
        path: &mut Datapath,
        own: &BlockInstruction,
        rest: &[BlockInstruction],
        outcome: Outcome,
    ) {
        let Outcome {
            effect,
            jump,
            sums,
            may_stall,
        } = outcome;
        // A call that returns here would cost every handler the saving of its registers.
        if !sink.short_step(&own.key, own.end, effect, sums) {
            return run_in_full(sink, path, own, rest);
        }
        path.set_register(effect, own.only.written, own.end);
        if may_stall {
            path.stall += own.tally.stall;
        }
        let Some(target) = jump else {
            return go_on(sink, path, own, rest);
        };
        let kind = effect.shape.kind();
        if kind == EffectKind::Nothing
            && let Some([next, rest @ ..]) = rest.get(own.skips.into()..)
            && sink.short_jump(&own.key, target)
        {
            path.done -= u32::from(own.skips);
            path.taken += u32::from(own.skips != 0);
            return handle::<Instructions<S>>(sink, path, next, rest);
        }
        path.done -= rest.len() as u32;
        match kind {
            EffectKind::WindowReturn => {
                jump_with::<S, { EffectKind::WindowReturn as u8 }>(sink, path, own, target)
            }
            EffectKind::Call => jump_with::<S, { EffectKind::Call as u8 }>(sink, path, own, target),
            EffectKind::Return => {
                jump_with::<S, { EffectKind::Return as u8 }>(sink, path, own, target)
            }
            EffectKind::Nothing if own.only.has_target => branch(sink, path, own, target, true),
            _ => leave_with(sink, path, own, jump, effect.shape.kinds()),
        }
    }

    #[inline(always)]
    fn refuse(
        sink: &mut S,
        path: &mut Datapath,
        own: &BlockInstruction,
        rest: &[BlockInstruction],
    ) {
        match own.route {
            Route::Slots => run_bundle(sink, path, own, rest),
            Route::InFull => run_in_full(sink, path, own, rest),
            Route::Handler | Route::Bus => path.leave_to_bus(own, rest.len()),
        }
    }
}

/// Goes on from an instruction that does not jump.
#[inline(always)]
fn go_on<S: Sink + 'static>(
    sink: &mut S,
    path: &mut Datapath,
    own: &BlockInstruction,
    rest: &[BlockInstruction],
) {
    match rest.split_first() {
        Some((next, rest)) => handle::<Instructions<S>>(sink, path, next, rest),
        None => end_block(sink, path, own),
    }
}

#[inline(never)]
fn run_bundle<S: Sink + 'static>(
    sink: &mut S,
    path: &mut Datapath,
    own: &BlockInstruction,
    rest: &[BlockInstruction],
) {
    let is_done = sink.begin_bundle(&own.key, &own.analysed.code)
        && slots::run(sink, path, path.blocks.operations(own));
    sink.end_bundle(is_done.then_some(own.end));
    let jump = path.jump.take();
    if !is_done {
        return path.leave_to_bus(own, rest.len());
    }
    path.count(own.tally);
    if jump.is_none() && path.budget > 0 {
        return go_on(sink, path, own, rest);
    }
    path.done -= rest.len() as u32;
    match jump {
        Some(target) => branch(sink, path, own, target, false),
        None => end_block(sink, path, own),
    }
}

/// Runs a scalar instruction by collecting its effects.
#[inline(never)]
fn run_in_full<S: Sink + 'static>(
    sink: &mut S,
    path: &mut Datapath,
    own: &BlockInstruction,
    rest: &[BlockInstruction],
) {
    let Some(pending) = path.pending.take() else {
        return path.leave_to_bus(own, rest.len());
    };
    pending.clear();
    let can_complete = handle::<Collected>(pending, path, &own.only, &[])
        && pending
            .list()
            .iter()
            .all(|&one| path.is_routine(own.only.stack_use, one));
    if can_complete {
        complete(sink, path, own, pending, rest.len());
        path.count(own.tally);
    }
    let (jump, kinds) = (pending.jump, pending.kinds);
    path.pending = Some(pending);
    if !can_complete {
        path.leave_to_bus(own, rest.len())
    } else if jump.is_none() && path.budget > 0 && kinds.is_within(PLAIN) {
        go_on(sink, path, own, rest)
    } else {
        path.done -= rest.len() as u32;
        settle(sink, path, own, jump, kinds)
    }
}

/// Tells the sink about an instruction whose effects have all been worked out, and applies them. The
/// count already has it, and so many instructions `after` it.
#[inline(always)]
fn complete(
    sink: &mut impl Sink,
    path: &mut Datapath,
    own: &BlockInstruction,
    pending: &Pending,
    after: usize,
) {
    let (key, end, code) = (&own.key, own.end, &own.analysed.code);
    let (effects, data) = (pending.list(), &pending.data[..]);
    sink.inspect(path.core, effects, || {
        let body = Body::new(*code, Effects::of(effects, data));
        let (core, window, next) = (path.id, path.window, pending.jump.unwrap_or(end));
        (
            path.last_event() - after as u64,
            Step {
                core,
                window,
                pc: own.pc(),
                next,
                looped: false,
                body,
            },
        )
    });
    sink.step(
        Completed {
            key,
            end,
            code,
            effects,
            data,
        },
        &|position| super::sums::of(own, path.blocks.operations(own), effects, position),
    );

    for effect in effects {
        path.apply(effect, end, data);
    }
}

/// Completes an instruction that has been worked out with the bus.
#[inline(always)]
pub fn complete_after_bus(
    sink: &mut impl Sink,
    path: &mut Datapath,
    own: &BlockInstruction,
    pending: &Pending,
) {
    complete(sink, path, own, pending, 0);
    path.count(own.tally);
    settle(sink, path, own, pending.jump, pending.kinds);
}

/// Leaves the block after an instruction that may have changed anything.
#[inline(never)]
fn settle(
    sink: &mut impl Sink,
    path: &mut Datapath,
    last: &BlockInstruction,
    jump: Option<Addr>,
    kinds: EffectKinds,
) {
    // A special register may hold a timer, and the other two are checked between instructions.
    if kinds.has(EffectKind::Special)
        || path.core.may_enter_vector()
        || path.core.ring() != path.pages.ring
    {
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

/// Runs from the core's pc. The first block is `fetched`, if it was fetched for one use.
#[inline(always)]
pub fn run<S: Sink + 'static>(sink: &mut S, path: &mut Datapath, fetched: Option<Block>) {
    let blocks = path.blocks;
    if let Some(block) = &fetched {
        run_part(sink, path, blocks.instructions(block));
    }
    while path.done < path.budget {
        let pc = path.core.pc;
        let Some(block) = blocks.at(pc, path.window) else {
            path.pause(Break::Fetch);
            break;
        };
        let all = blocks.instructions(block);
        let done = path.done + all.len() as u32;
        match all.split_first() {
            Some((first, rest))
                if done <= path.budget && u32::from(block.reach) <= path.reach_from(pc) =>
            {
                path.done = done;
                handle::<Instructions<S>>(sink, path, first, rest);
                // A loop of one block goes round without being looked up again.
                while std::mem::take(&mut path.has_stayed)
                    && path.core.pc == pc
                    && path.done + all.len() as u32 <= path.budget
                {
                    path.done += all.len() as u32;
                    handle::<Instructions<S>>(sink, path, first, rest);
                }
            }
            _ => run_part(sink, path, all),
        }
    }
}

/// Runs as much of a block as the budget allows. Only the end of a block looks at loops, so this also
/// cuts it where one could end.
#[inline(never)]
fn run_part<S: Sink + 'static>(sink: &mut S, path: &mut Datapath, all: &[BlockInstruction]) {
    let (pc, most) = (all[0].pc(), (path.budget - path.done) as usize);
    let reach = path.reach_from(pc);
    let count = all
        .iter()
        .take(most)
        .take_while(|own| own.pc() - pc <= reach)
        .count();
    path.done += count as u32;
    handle::<Instructions<S>>(sink, path, &all[0], &all[1..count]);
    path.has_stayed = false;
}

/// Follows a branch that is taken. Most stay within their loop, and need little more than a new pc.
#[inline(never)]
fn branch(
    sink: &mut impl Sink,
    path: &mut Datapath,
    last: &BlockInstruction,
    target: Addr,
    is_idle: bool,
) {
    if !(path.straight.keeps(last.pc(), target) && sink.short_jump(&last.key, target)) {
        return match is_idle {
            true => jump_with::<_, { EffectKind::Nothing as u8 }>(sink, path, last, target),
            false => jump_with::<_, { EffectKind::Set as u8 }>(sink, path, last, target),
        };
    }
    path.core.pc = target;
    path.taken += u32::from(target != last.end);
    if target <= last.pc() {
        path.has_stayed = true;
        jump_back(path, last, target, is_idle, true);
    }
}

/// Follows a block's last instruction to the one after it, unless a loop ends there.
#[inline(always)]
fn fall_out(sink: &mut impl Sink, path: &mut Datapath, last: &BlockInstruction) {
    match last.end.0 != path.core.special(Special::Lend) && path.straight.keeps(last.pc(), last.end)
    {
        true => path.core.pc = last.end,
        false => end_loop(sink, path, last),
    }
}

/// Shows the polling check a branch back to `head`. One that `is_idle` has no effect, and one that
/// `stays` in its loop is not that loop's first.
#[inline(always)]
fn jump_back(path: &mut Datapath, last: &BlockInstruction, head: Addr, is_idle: bool, stays: bool) {
    let [first, second, ..] = last.only.operands::<0>(path.core, false);
    let operands = first ^ second.rotate_left(16);
    if !path.polling.is_at_work(last.pc(), head, operands) || head == last.pc() || !stays {
        look_for_polling(path, last.pc(), head, is_idle);
    }
}

#[inline(never)]
fn look_for_polling(path: &mut Datapath, pc: Addr, head: Addr, is_idle: bool) {
    let done = path.core.instructions + u64::from(path.done);
    if head == pc && is_idle {
        path.pause(Break::Spin(pc));
    } else if let Some(suspect) = path.polling.jump_back(head, done, path.core, path.window) {
        path.pause(Break::Suspect(pc, suspect));
    }
}

#[inline(never)]
fn end_block(sink: &mut impl Sink, path: &mut Datapath, last: &BlockInstruction) {
    fall_out(sink, path, last)
}

// These three are copies of `leave`, of which the first two are compiled for the commonest cases.

#[inline(never)]
fn jump_with<S: Sink, const KIND: u8>(
    sink: &mut S,
    path: &mut Datapath,
    last: &BlockInstruction,
    target: Addr,
) {
    leave(sink, path, last, Some(target), EffectKinds(1 << KIND))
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
    let is_indirect = jump.is_some() && Code::Scalar(last.key.word()).is_indirect_jump();
    let stays = path.straight.keeps(pc, next);
    if kinds.intersects(CoreState::CHANGING_CALLS) || looped | is_indirect | !stays {
        let flow = Flow {
            event: path.last_event(),
            pc,
            length: (end - pc) as u8,
            next,
        };
        path.core.go_on(flow, looped, kinds, is_indirect);
        path.straight = path.core.scopes.straight();
        path.summary.shallowest = path.summary.shallowest.min(path.straight.depth);
    }
    path.core.pc = next;
    let is_idle = kinds.is_within(const { EffectKinds::of(&[EffectKind::Nothing]) });
    if jump.is_some() && (is_idle || end - pc > 3) && next <= pc {
        jump_back(path, last, next, is_idle, stays);
    }
}
