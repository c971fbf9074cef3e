//! Runs one block after another, and tells a sink about each instruction, until something needs the
//! bus.
//!
//! A bundle collects the effects of its slots before it applies any, so that all read the old state. A
//! scalar instruction has one effect, and applies it at once.

use super::blocks::{Block, BlockInstruction, Resolved};
use super::datapath::{Break, Datapath};
use super::handlers::{Chain, Outcome, handle};
use crate::address::Addr;
use crate::engine::checks::StackUse;
use crate::engine::core::Pending;
use crate::isa::{Code, Special};
use crate::model::event::{Body, EffectKind, EffectKinds, Effects, Step};
use crate::model::{Completed, CoreState, Flow, Sink};

/// The slots of one bundle. The exit says whether all could be worked out.
impl Chain for Pending {
    type Link = Resolved;
    type Exit = bool;
    const IS_ALONE: bool = false;

    #[inline(always)]
    fn then(
        &mut self,
        path: &mut Datapath,
        _: &Resolved,
        rest: &[Resolved],
        outcome: Outcome,
    ) -> bool {
        if !outcome.effect.shape.is(EffectKind::Nothing) {
            self.push(outcome.effect);
        }
        if outcome.jump.is_some() {
            self.jump = outcome.jump;
        }
        rest.split_first()
            .is_none_or(|(next, rest)| handle(self, path, next, rest))
    }

    fn refuse(&mut self, path: &mut Datapath, slot: &Resolved, rest: &[Resolved]) -> bool {
        path.operate_on_vectors(slot, self).is_some()
            && self.then(path, slot, rest, Outcome::default())
    }
}

/// The instructions of one block. The exit is the address at which the core goes on.
impl<S: Sink + 'static> Chain for S {
    type Link = BlockInstruction;
    type Exit = Addr;
    const IS_ALONE: bool = true;

    #[inline(always)]
    fn then(
        &mut self,
        path: &mut Datapath,
        own: &BlockInstruction,
        rest: &[BlockInstruction],
        outcome: Outcome,
    ) -> Addr {
        let Outcome { effect, jump, sums } = outcome;
        // A call that returns here would cost every handler the saving of its registers.
        if !self.is_ready_for(own.pc, own.word, effect) {
            return run_slots(self, path, own, rest);
        }
        self.short_step(own.pc, own.end, effect, sums);
        path.set_register(effect, own.only.written, own.end);
        let Some(target) = jump else {
            return go_on(self, path, own, rest);
        };
        path.done -= rest.len() as u32;
        match effect.shape.kind() {
            EffectKind::Call => jump_with::<S, { EffectKind::Call as u8 }>(self, path, own, target),
            EffectKind::Return => {
                jump_with::<S, { EffectKind::Return as u8 }>(self, path, own, target)
            }
            _ => jump_with::<S, { EffectKind::Nothing as u8 }>(self, path, own, target),
        }
    }

    #[inline(always)]
    fn refuse(
        &mut self,
        path: &mut Datapath,
        own: &BlockInstruction,
        rest: &[BlockInstruction],
    ) -> Addr {
        match own.is_simple_bundle {
            true => run_slots(self, path, own, rest),
            false => path.leave_to_bus(own, rest.len()),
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
) -> Addr {
    match rest.split_first() {
        Some((next, rest)) => handle(sink, path, next, rest),
        None => fall_out(sink, path, own),
    }
}

/// Runs a bundle, or a scalar instruction that the sink wants in full.
#[inline(never)]
fn run_slots<S: Sink + 'static>(
    sink: &mut S,
    path: &mut Datapath,
    own: &BlockInstruction,
    rest: &[BlockInstruction],
) -> Addr {
    let Some(pending) = path.pending.take() else {
        return path.leave_to_bus(own, rest.len());
    };
    pending.clear();
    let (slots, usage) = (
        path.blocks.operations(own).split_first(),
        own.only.stack_use,
    );
    let can_complete = slots.is_none_or(|(first, rest)| handle(pending, path, first, rest))
        && (usage == StackUse::None
            || pending
                .list()
                .iter()
                .all(|&one| path.is_routine(usage, one)));
    if can_complete {
        complete(sink, path, own, pending, rest.len());
    }
    let (jump, kinds) = (pending.jump, pending.kinds);
    path.pending = Some(pending);
    if !can_complete {
        path.leave_to_bus(own, rest.len())
    } else if jump.is_none() && path.budget > 0 {
        go_on(sink, path, own, rest)
    } else {
        path.done -= rest.len() as u32;
        leave_with(sink, path, own, jump, kinds)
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
    let (pc, end, code) = (own.pc, own.end, &own.analysed.code);
    let (effects, data) = (pending.list(), &pending.data[..]);
    sink.inspect(path.core, effects, || {
        let body = Body::new(*code, Effects::of(effects, data));
        let (core, window, next) = (path.id, path.window, pending.jump.unwrap_or(end));
        (
            path.last_event() - after as u64,
            Step {
                core,
                window,
                pc,
                next,
                looped: false,
                body,
            },
        )
    });
    sink.step(
        Completed {
            pc,
            end,
            code,
            effects,
            data,
        },
        &|shape| own.sums(shape),
    );
    path.summary.assumed += own.analysed.assumed;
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
    // A special register may hold a timer, and the other two are checked between instructions.
    if pending.kinds.has(EffectKind::Special)
        || path.core.may_enter_vector()
        || path.core.ring() != path.pages.ring
    {
        path.stop();
    }
    let goes_on = path.budget > 0;
    path.window = path.core.window();
    path.core.pc = leave_with(sink, path, own, pending.jump, pending.kinds);
    if goes_on {
        sink.go_to(
            path.id,
            path.window,
            path.core.pc,
            &path.core.address_registers,
        );
    }
}

/// Runs from the core's pc. The first block is `fetched`, if it was fetched for one use.
#[inline(always)]
pub fn run<S: Sink + 'static>(sink: &mut S, path: &mut Datapath, mut fetched: Option<Block>) {
    let (mut pc, blocks, window) = (path.core.pc, path.blocks, path.window);
    while path.done < path.budget {
        let Some(block) = fetched.take().or_else(|| blocks.at(pc, window)) else {
            path.pause(Break::Fetch);
            break;
        };
        // Only the end of a block looks at loops, so the block is cut where one could end.
        let loop_end = (Addr(path.core.special(Special::Lend)) - pc).wrapping_sub(1);
        let (reach, most) = (
            path.straight.beyond(pc).min(loop_end),
            (path.budget - path.done) as usize,
        );
        let mut all = blocks.instructions(block);
        if u32::from(block.reach) > reach || all.len() > most {
            all = &all[..all
                .iter()
                .take(most)
                .take_while(|own| own.pc - pc <= reach)
                .count()];
        }
        path.done += all.len() as u32;
        pc = handle(sink, path, &all[0], &all[1..]);
    }
    path.core.pc = pc;
}

// These three are copies of `leave`, of which the first two are compiled for the commonest cases.

#[inline(never)]
fn jump_with<S: Sink, const KIND: u8>(
    sink: &mut S,
    path: &mut Datapath,
    last: &BlockInstruction,
    target: Addr,
) -> Addr {
    leave(sink, path, last, Some(target), EffectKinds(1 << KIND))
}

#[inline(never)]
fn fall_out(sink: &mut impl Sink, path: &mut Datapath, last: &BlockInstruction) -> Addr {
    leave(sink, path, last, None, EffectKinds::default())
}

#[inline(never)]
fn leave_with(
    sink: &mut impl Sink,
    path: &mut Datapath,
    last: &BlockInstruction,
    jump: Option<Addr>,
    kinds: EffectKinds,
) -> Addr {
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
) -> Addr {
    let &BlockInstruction { pc, end, .. } = last;
    let special = |special| path.core.special(special);
    let looped = jump.is_none() && end.0 == special(Special::Lend) && special(Special::Lcount) != 0;
    let next = jump.unwrap_or(if looped {
        Addr(special(Special::Lbeg))
    } else {
        end
    });
    if next != end || looped {
        sink.jump(pc, next, looped);
    }
    let is_indirect = jump.is_some() && Code::Scalar(last.word).is_indirect_jump();
    if kinds.intersects(CoreState::CHANGING_CALLS)
        || looped | is_indirect | !path.straight.keeps(pc, next)
    {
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
    let is_idle = kinds.is_within(const { EffectKinds::of(&[EffectKind::Nothing]) });
    if jump.is_some() && (is_idle || end - pc > 3) && next <= pc {
        let done = path.core.instructions + u64::from(path.done);
        if next == pc && is_idle {
            path.pause(Break::Spin(pc));
        } else if let Some(suspect) =
            path.checks.polling[path.id.index()].jump_back(next, done, path.core, path.window)
        {
            path.pause(Break::Suspect(pc, suspect));
        }
    }
    next
}
