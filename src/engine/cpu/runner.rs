//! Runs one block after another, and tells a sink about each instruction, until something needs the
//! bus.
//!
//! A scalar instruction has one effect, which its handler applies at once. One that the sink wants in
//! full, or that has several, collects them first.

use super::blocks::{Block, BlockInstruction, Blocks};
use super::datapath::{Break, Datapath};
use super::flow::{fall_out, follow_jump, is_check_due, settle};
use super::handlers::{Chain, Collected, Handler, Link, Outcome, Position, handle, handler_for};
use super::resolved::{HandlerId, Resolved};
use super::{slots, timed};
use crate::address::Addr;
use crate::engine::checks::{StackUse, Witness};
use crate::engine::core::Pending;
use crate::isa::Special;
use crate::model::event::{Body, EffectKind, EffectKinds, FlatEffect, Step};
use crate::model::{Completed, Sink};
use std::hint::cold_path;
use std::marker::PhantomData;
use std::num::NonZeroU64;

/// The effects after which the rest of a block still comes next, and sees the same registers.
const PLAIN: EffectKinds = EffectKinds::of(&[EffectKind::Set, EffectKind::Load, EffectKind::Store]);

/// After these it does unless they have changed a register that the runner depends on.
const UNSEEN: EffectKinds =
    EffectKinds(PLAIN.0 | EffectKinds::of(&[EffectKind::Implicit, EffectKind::External]).0);

/// An instruction with its handler, so that the one before it can jump straight there.
pub struct Threaded<S> {
    handler: fn(&mut S, &mut Datapath, Links<S>) -> Option<Jump>,
    pub instruction: BlockInstruction,
}

impl<S: Sink + 'static> Threaded<S> {
    pub fn new(handler: HandlerId, instruction: BlockInstruction) -> Self {
        Self {
            handler: handler_for::<Instructions<S>>(handler),
            instruction,
        }
    }
}

impl<S> std::ops::Deref for Threaded<S> {
    type Target = BlockInstruction;

    #[inline(always)]
    fn deref(&self) -> &BlockInstruction {
        &self.instruction
    }
}

impl<S: 'static> Link for Threaded<S> {
    #[inline(always)]
    fn operation(&self) -> &Resolved {
        &self.only
    }
}

/// The instructions of a block, from the one that runs now to the last.
type Links<'a, S> = &'a [Threaded<S>];

/// A jump out of a block, which has still to be followed. It is one number, since a handler that returned two would
/// call the next handler rather than jump to it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Jump(NonZeroU64);

impl Jump {
    #[inline(always)]
    fn from_first<S>(links: Links<S>, target: Addr) -> Option<Self> {
        NonZeroU64::new((links.len() as u64) << 32 | u64::from(target.0)).map(Self)
    }

    /// How many instructions the block has from the jump on.
    #[inline(always)]
    fn left(self) -> u32 {
        (self.0.get() >> 32) as u32
    }

    #[inline(always)]
    fn target(self) -> Addr {
        Addr(self.0.get() as u32)
    }
}

/// The instructions of one block. Unless they end with a [`Jump`], they leave the core's pc where it goes on.
struct Instructions<S>(PhantomData<S>);

impl<S: Sink + 'static> Chain for Instructions<S> {
    type Sink = S;
    type Link = Threaded<S>;
    type Exit = Option<Jump>;
    const POSITION: Position = Position::Alone;
    const OTHERS: &[(HandlerId, Handler<Self>)] = &[
        (HandlerId::BUNDLE, run_bundle),
        (HandlerId::IN_FULL, run_in_full),
    ];

    #[inline(always)]
    fn handler(link: &Threaded<S>) -> Handler<Self> {
        link.handler
    }

    #[inline(always)]
    fn then(sink: &mut S, path: &mut Datapath, links: Links<S>, outcome: Outcome) -> Option<Jump> {
        let (
            Outcome {
                effect,
                jump,
                sums,
                may_stall,
            },
            own,
        ) = (outcome, links.first()?);
        // A call that returns here would cost every handler the saving of its registers.
        if !sink.short_step(&own.key, own.end, effect, sums) {
            cold_path();
            return run_in_full(sink, path, links);
        }
        path.set_register(effect, own.only.written, own.end);
        if may_stall {
            path.tally.stall += own.tally.stall;
        }
        let Some(target) = jump else {
            return go_on(sink, path, links);
        };
        if effect.shape.is(EffectKind::Nothing)
            && usize::from(own.skips) < links.len() - 1
            && sink.short_jump(&own.key, target)
        {
            path.done -= u32::from(own.skips);
            path.taken += u32::from(own.skips != 0);
            return handle::<Self>(sink, path, &links[1..][own.skips.into()..]);
        }
        Jump::from_first(links, target)
    }

    #[inline(always)]
    fn refuse(sink: &mut S, path: &mut Datapath, links: Links<S>) -> Option<Jump> {
        run_timed(sink, path, links)
    }
}

/// Goes on from an instruction that does not jump.
#[inline(always)]
fn go_on<S: Sink + 'static>(sink: &mut S, path: &mut Datapath, links: Links<S>) -> Option<Jump> {
    match links {
        [_, _, ..] => handle::<Instructions<S>>(sink, path, &links[1..]),
        _ => {
            cold_path();
            end_block(sink, path, links)
        }
    }
}

#[inline(never)]
fn end_block<S: Sink>(sink: &mut S, path: &mut Datapath, links: Links<S>) -> Option<Jump> {
    path.done -= links.len() as u32 - 1;
    fall_out(sink, path, links.first()?);
    None
}

/// Ends the block before the first of `links`.
#[inline(never)]
fn leave_to_bus<S>(path: &mut Datapath, links: Links<S>) -> Option<Jump> {
    break_off(path, links, Break::Bus(links.first()?.position))
}

#[inline(always)]
fn break_off<S>(path: &mut Datapath, links: Links<S>, reason: Break) -> Option<Jump> {
    path.done -= links.len() as u32;
    path.pause(reason);
    path.core.pc = links.first()?.pc();
    None
}

/// Takes an instruction that its handler has refused, perhaps only because it accesses a window.
#[inline(never)]
fn run_timed<S: Sink + 'static>(
    sink: &mut S,
    path: &mut Datapath,
    links: Links<S>,
) -> Option<Jump> {
    let Some((own, rest)) = links.split_first().filter(|(own, _)| own.may_be_timed) else {
        return leave_to_bus(path, links);
    };
    match timed::access(path, own, path.done - links.len() as u32) {
        Ok(effect) => {
            let sums = [effect.shape.is(EffectKind::Store), true];
            show(sink, path, own, (&[effect], &[], None), rest.len());
            if !sink.short_step(&own.key, own.end, effect, sums) {
                cold_path();
                tell(sink, path, own, &[effect], &[]);
            }
            path.apply(&effect, own.end, &[]);
        }
        Err(reason) => return break_off(path, links, reason),
    }
    path.tally.stall += own.tally.stall;
    if path.budget > 0 {
        go_on(sink, path, links)
    } else {
        end_block(sink, path, links)
    }
}

#[inline(never)]
fn run_bundle<S: Sink + 'static>(
    sink: &mut S,
    path: &mut Datapath,
    links: Links<S>,
) -> Option<Jump> {
    let own = links.first()?;
    let is_done =
        sink.begin_bundle(&own.key, &own.analysed.code) && slots::run(sink, path, &own.slots);
    sink.end_bundle(is_done.then_some(own.end));
    let jump = path.jump.take();
    if !is_done {
        return leave_to_bus(path, links);
    }
    path.tally.add(&own.tally);
    match jump {
        Some(target) => Jump::from_first(links, target),
        None if path.budget > 0 => go_on(sink, path, links),
        None => end_block(sink, path, links),
    }
}

#[inline(never)]
fn run_in_full<S: Sink + 'static>(
    sink: &mut S,
    path: &mut Datapath,
    links: Links<S>,
) -> Option<Jump> {
    if collect_and_complete(sink, path, links) {
        go_on(sink, path, links)
    } else {
        None
    }
}

/// Runs a scalar instruction by collecting its effects, and says whether its block goes on.
#[inline(never)]
fn collect_and_complete<S: Sink>(sink: &mut S, path: &mut Datapath, links: Links<S>) -> bool {
    let (Some((own, rest)), Some(pending)) = (links.split_first(), path.pending.take()) else {
        return leave_to_bus(path, links).is_some();
    };
    pending.clear();
    let (usage, loop_end) = (own.only.stack_use, path.core.special(Special::Lend));
    let can_complete = handle::<Collected>(pending, path, std::slice::from_ref(&own.only))
        && (usage == StackUse::None
            || pending
                .list()
                .iter()
                .all(|&one| path.is_routine(usage, one)));
    if can_complete {
        complete(sink, path, own, pending.outcome(), rest.len());
        path.tally.stall += own.tally.stall;
    }
    let (jump, kinds) = (pending.jump, pending.kinds);
    path.pending = Some(pending);
    if !can_complete {
        return leave_to_bus(path, links).is_some();
    }
    let is_undisturbed = || {
        kinds.is_within(UNSEEN)
            && !is_check_due(path)
            && (path.core.window(), path.core.special(Special::Lend)) == (path.window, loop_end)
    };
    let goes_on = jump.is_none() && path.budget > 0 && (kinds.is_within(PLAIN) || is_undisturbed());
    if !goes_on {
        path.done -= rest.len() as u32;
        settle(sink, path, own, jump, kinds);
    }
    goes_on
}

/// Tells the sink about an instruction whose effects have all been worked out, and applies them. The
/// count already has it, and so many instructions `after` it.
#[inline(always)]
fn complete(
    sink: &mut impl Sink,
    path: &mut Datapath,
    own: &BlockInstruction,
    (effects, data, jump): (&[FlatEffect], &[u8], Option<Addr>),
    after: usize,
) {
    show(sink, path, own, (effects, data, jump), after);
    tell(sink, path, own, effects, data);
    for effect in effects {
        path.apply(effect, own.end, data);
    }
}

/// Lets the sink look at the core as it is before the instruction.
#[inline(always)]
fn show(
    sink: &mut impl Sink,
    path: &Datapath,
    own: &BlockInstruction,
    (effects, data, jump): (&[FlatEffect], &[u8], Option<Addr>),
    after: usize,
) {
    sink.inspect(path.core, effects, || {
        let body = Body::new(own.analysed.code, effects, data);
        let (core, window, next) = (path.id, path.window, jump.unwrap_or(own.end));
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
}

#[inline(always)]
fn tell(
    sink: &mut impl Sink,
    path: &Datapath,
    own: &BlockInstruction,
    effects: &[FlatEffect],
    data: &[u8],
) {
    let (key, end, code) = (&own.key, own.end, &own.analysed.code);
    sink.step(
        Completed {
            key,
            end,
            code,
            effects,
            data,
        },
        &|position| super::sums::of(own, effects, position, path.core),
    );
}

/// Completes an instruction that has been worked out with the bus.
#[inline(always)]
pub fn complete_after_bus(
    sink: &mut impl Sink,
    path: &mut Datapath,
    own: &BlockInstruction,
    pending: &Pending,
) {
    complete(sink, path, own, pending.outcome(), 0);
    path.tally.add(&own.tally);
    // It was counted before this stretch began, but its cycle was not.
    path.tally.stall += 1;
    settle(sink, path, own, pending.jump, pending.kinds);
}

/// Runs from the core's pc. The first block is `fetched`, if it was fetched for one use.
#[inline(never)]
pub fn run<S: Sink + 'static>(
    sink: &mut S,
    path: &mut Datapath,
    blocks: &Blocks<S>,
    fetched: Option<Block>,
) {
    if let Some(block) = &fetched {
        run_part(sink, path, blocks.instructions(block));
    }
    while path.done < path.budget {
        let pc = path.core.pc;
        let Some(block) = blocks.at(pc, path.window) else {
            return path.pause(Break::Fetch);
        };
        let all = blocks.instructions(block);
        if path.done + all.len() as u32 > path.budget || path.reach_from(pc) < block.reach.into() {
            run_part(sink, path, all);
            continue;
        }
        path.done += all.len() as u32;
        let mut exit = handle::<Instructions<S>>(sink, path, all);
        while let Some(jump) = exit
            && let Some(witness) = follow(sink, path, all, jump)
            && jump.target() == pc
        {
            exit = go_round(sink, path, all, jump, witness);
        }
    }
}

/// Runs a loop of one block for as long as it ends with the same jump and its witness changes. It gives the jump
/// that has then to be followed.
#[inline(always)]
fn go_round<S: Sink + 'static>(
    sink: &mut S,
    path: &mut Datapath,
    all: Links<S>,
    again: Jump,
    witness: Witness,
) -> Option<Jump> {
    let last = all.last().filter(|_| again.left() == 1)?;
    let mut held = path.core.physical(witness.register);
    let exit = loop {
        if path.done + all.len() as u32 > path.budget {
            break None;
        }
        path.done += all.len() as u32;
        let exit = handle::<Instructions<S>>(sink, path, all);
        let now = path.core.physical(witness.register);
        if exit != Some(again) || now == held || !sink.short_jump(&last.key, again.target()) {
            break exit;
        }
        (held, path.taken) = (now, path.taken + 1);
    };
    path.polling.note_witness(witness, held);
    exit
}

/// Runs as much of a block as the budget allows. Only the end of a block looks at loops, so this also
/// cuts it where one could end.
#[inline(never)]
fn run_part<S: Sink + 'static>(sink: &mut S, path: &mut Datapath, all: Links<S>) {
    let (pc, most) = (all[0].pc(), (path.budget - path.done) as usize);
    let reach = path.reach_from(pc);
    let part = &all[..all
        .iter()
        .take(most)
        .take_while(|own| own.pc() - pc <= reach)
        .count()];
    path.done += part.len() as u32;
    if let Some(jump) = handle::<Instructions<S>>(sink, path, part) {
        follow(sink, path, part, jump);
    }
}

/// Follows a jump out of the block `all`. If that only goes round a loop that is at work, it gives the loop's witness.
#[inline(always)]
fn follow<S: Sink>(
    sink: &mut S,
    path: &mut Datapath,
    all: Links<S>,
    jump: Jump,
) -> Option<Witness> {
    let (last, target) = (
        all.get(all.len().wrapping_sub(jump.left() as usize))?,
        jump.target(),
    );
    path.done -= jump.left() - 1;
    follow_jump(sink, path, last, target)
}
