//! Runs one block after another, and tells a sink about each instruction, until something needs the
//! bus.
//!
//! A bundle collects the effects of its slots before it applies any, so that all read the old state. A
//! scalar instruction has one effect, and applies it at once.

use super::blocks::{Block, BlockInstruction, Blocks, Resolved};
use super::datapath::{Datapath, Hot};
use super::handlers::{Chain, Outcome, handle};
use crate::address::Addr;
use crate::engine::checks::{StackUse, Suspect};
use crate::engine::core::Pending;
use crate::isa::{Code, Special};
use crate::model::event::{EffectKind, EffectKinds};
use crate::model::{CoreState, Flow, Sink, Straight};

/// Why the runner has returned. The core's pc says where.
pub enum Break<'b> {
    /// The budget is used up.
    Done,
    /// No block is known here.
    Fetch,
    /// This instruction has not run, and needs the bus.
    Bus(&'b BlockInstruction),
    /// The instruction at that address jumps to itself.
    Spin(Addr),
    /// The instruction at that address closes a loop that may be polling.
    Suspect(Addr, Suspect),
}

/// How the last instruction of a chain ended. It fits in two registers.
#[derive(Clone, Copy)]
pub struct Exit {
    /// The address that it jumps to in the low half, and the kinds of its effects in the high half.
    onward: u64,
    /// How many instructions of the block come after it, and these flags.
    rest: u32,
}

impl Exit {
    const JUMPS: u32 = 1 << 16;
    const HAS_NOT_RUN: u32 = 1 << 17;

    #[inline(always)]
    pub fn new(jump: Option<Addr>, kinds: EffectKinds, rest: usize) -> Self {
        Self {
            onward: u64::from(kinds.0) << 32 | u64::from(jump.unwrap_or_default().0),
            rest: rest as u32 | (Self::JUMPS * u32::from(jump.is_some())),
        }
    }
}

/// The slots of one bundle. The exit says whether all could be worked out.
impl Chain for Pending {
    type Link = Resolved;
    type Exit = bool;
    const IS_ALONE: bool = false;

    #[inline(always)]
    fn then(
        &mut self,
        hot: &mut Hot,
        path: &mut Datapath,
        _: &Resolved,
        rest: &[Resolved],
        (effect, jump): Outcome,
    ) -> bool {
        if !effect.shape.is(EffectKind::Nothing) {
            self.push(effect);
        }
        self.jump = jump.or(self.jump);
        rest.split_first()
            .is_none_or(|(next, rest)| handle(self, hot, path, next, rest))
    }

    fn refuse(
        &mut self,
        hot: &mut Hot,
        path: &mut Datapath,
        slot: &Resolved,
        rest: &[Resolved],
    ) -> bool {
        path.operate_on_vectors(hot, slot, self).is_some()
            && self.then(hot, path, slot, rest, Outcome::default())
    }
}

/// The instructions of one block.
impl<S: Sink + 'static> Chain for S {
    type Link = BlockInstruction;
    type Exit = Exit;
    const IS_ALONE: bool = true;

    #[inline(always)]
    fn then(
        &mut self,
        hot: &mut Hot,
        path: &mut Datapath,
        own: &BlockInstruction,
        rest: &[BlockInstruction],
        (effect, jump): Outcome,
    ) -> Exit {
        path.apply(hot, effect, own.end);
        // A call that returns here would cost every handler the saving of its registers.
        if !self.is_ready_for(own.pc, own.word, effect.shape) {
            hot.untold = (effect, jump);
            return then_at_length(self, hot, path, own, rest);
        }
        self.short_step(own.pc, own.end, effect);
        go_on(self, hot, path, rest, jump, effect.shape.kinds())
    }

    #[inline(never)]
    fn refuse(
        &mut self,
        hot: &mut Hot,
        path: &mut Datapath,
        own: &BlockInstruction,
        rest: &[BlockInstruction],
    ) -> Exit {
        let not_run = Exit {
            onward: 0,
            rest: rest.len() as u32 | Exit::HAS_NOT_RUN,
        };
        let Some(pending) = path.pending.take_if(|_| own.is_simple_bundle) else {
            return not_run;
        };
        let goes_on = run_bundle(self, hot, path, own, pending);
        let (jump, kinds) = (pending.jump, pending.kinds);
        path.pending = Some(pending);
        match goes_on {
            Some(true) => go_on(self, hot, path, rest, jump, kinds),
            Some(false) => Exit::new(jump, kinds, rest.len()),
            None => not_run,
        }
    }
}

/// Goes on from an instruction that the sink was not ready for.
#[inline(never)]
fn then_at_length<S: Sink + 'static>(
    sink: &mut S,
    hot: &mut Hot,
    path: &mut Datapath,
    own: &BlockInstruction,
    rest: &[BlockInstruction],
) -> Exit {
    let (effect, jump) = hot.untold;
    let effects = &[effect][..usize::from(!effect.shape.is(EffectKind::Nothing))];
    sink.step(own.pc, own.end, &Code::Scalar(own.word), effects, &[]);
    go_on(sink, hot, path, rest, jump, effect.shape.kinds())
}

#[inline(always)]
fn go_on<S: Sink + 'static>(
    sink: &mut S,
    hot: &mut Hot,
    path: &mut Datapath,
    rest: &[BlockInstruction],
    jump: Option<Addr>,
    kinds: EffectKinds,
) -> Exit {
    match rest.split_first() {
        Some((next, rest)) if jump.is_none() => handle(sink, hot, path, next, rest),
        _ => Exit::new(jump, kinds, rest.len()),
    }
}

/// Says whether the block can go on. It is `None` if some slot needs the bus.
#[inline(always)]
fn run_bundle(
    sink: &mut impl Sink,
    hot: &mut Hot,
    path: &mut Datapath,
    own: &BlockInstruction,
    pending: &mut Pending,
) -> Option<bool> {
    pending.clear();
    if let [first, rest @ ..] = path.blocks.operations(own) {
        handle(pending, hot, path, first, rest).then_some(())?;
    }
    let (effects, data, usage) = (pending.list(), &pending.data, own.only.stack_use);
    if usage != StackUse::None && !effects.iter().all(|&one| path.is_routine(hot, usage, one)) {
        return None;
    }
    path.summary.assumed += own.analysed.assumed;
    sink.step(own.pc, own.end, &own.analysed.code, effects, data);
    for &effect in effects {
        if !path.apply(hot, effect, own.end) && !path.apply_to_memory(hot, effect, data) {
            hot.budget = 0;
        }
    }
    Some(hot.budget > 0)
}

/// Where the runner starts.
pub enum Start<'b> {
    /// At the core's pc, in this block if it was fetched for one use.
    Block(Option<Block>),
    /// After an instruction that has run through the bus.
    After(&'b BlockInstruction, Exit),
}

#[inline(never)]
pub fn run<'b, S: Sink + 'static>(
    sink: &mut S,
    hot: &mut Hot,
    path: &mut Datapath,
    blocks: &'b Blocks,
    start: Start<'b>,
) -> Break<'b> {
    let mut straight = path.core.scopes.straight();
    let mut fetched = None;
    match start {
        Start::Block(block) => fetched = block,
        Start::After(last, exit) => {
            let reason = leave(sink, hot, path, &mut straight, last, exit);
            // The instruction may have turned the window.
            if hot.done < hot.budget {
                sink.go_to(hot.id, hot.window, path.core.pc);
            }
            if let Some(reason) = reason {
                return reason;
            }
        }
    }
    while hot.done < hot.budget {
        let pc = path.core.pc;
        let Some(block) = fetched.take().or_else(|| blocks.at(pc)) else {
            return Break::Fetch;
        };
        path.summary.shallowest = path.summary.shallowest.min(straight.depth);

        // Only the end of a block looks at loops, so the block is cut where one could end.
        let loop_end = (Addr(path.core.special(Special::Lend)) - pc).wrapping_sub(1);
        let (reach, most) = (
            straight.beyond(pc).min(loop_end),
            (hot.budget - hot.done) as usize,
        );
        let mut all = blocks.instructions(block);
        if u32::from(block.reach) > reach || all.len() > most {
            all = &all[..all
                .iter()
                .take(most)
                .take_while(|own| own.pc - pc <= reach)
                .count()];
        }
        let exit = handle(sink, hot, path, &all[0], &all[1..]);
        let before = all.len() - 1 - usize::from(exit.rest as u16);
        hot.done += before as u32;
        if exit.rest & Exit::HAS_NOT_RUN != 0 {
            path.core.pc = all[before].pc;
            return Break::Bus(&all[before]);
        }
        hot.done += 1;
        if let Some(reason) = leave(sink, hot, path, &mut straight, &all[before], exit) {
            return reason;
        }
    }
    Break::Done
}

/// Moves the core's pc from the last instruction of a block to the next.
#[inline(always)]
fn leave<'b>(
    sink: &mut impl Sink,
    hot: &Hot,
    path: &mut Datapath,
    straight: &mut Straight,
    last: &BlockInstruction,
    exit: Exit,
) -> Option<Break<'b>> {
    let (&BlockInstruction { pc, end, .. }, core) = (last, &mut *path.core);
    let (jumps, kinds) = (
        exit.rest & Exit::JUMPS != 0,
        EffectKinds((exit.onward >> 32) as u32),
    );
    let looped =
        end.0 == core.special(Special::Lend) && !jumps && core.special(Special::Lcount) != 0;
    let next = if looped {
        Addr(core.special(Special::Lbeg))
    } else if jumps {
        Addr(exit.onward as u32)
    } else {
        end
    };
    let (unsettled, is_indirect) = (
        u64::from(hot.done - hot.settled),
        Code::Scalar(last.word).is_indirect_jump(),
    );
    core.pc = next;
    if looped
        | is_indirect
        | kinds.intersects(CoreState::CHANGING_CALLS)
        | !straight.keeps(pc, next)
    {
        let (event, length) = (path.summary.events.end + unsettled - 1, (end - pc) as u8);
        core.go_on(
            Flow {
                event,
                pc,
                length,
                next,
            },
            looped,
            kinds,
            is_indirect,
            |_| hot.registers[1],
        );
        *straight = core.scopes.straight();
    }
    if next != end || looped {
        sink.jump(pc, next, looped);
    }
    let is_idle = kinds.is_within(const { EffectKinds::of(&[EffectKind::Nothing]) });
    if !jumps || next > pc || !(is_idle || end - pc > 3) {
        return None;
    } else if next == pc && is_idle {
        return Some(Break::Spin(pc));
    }
    let (done, count) = (core.instructions + unsettled, core.special(Special::Lcount));
    let suspect = path.checks.polling[hot.id.index()].jump_back(next, done, &hot.registers, count);
    suspect.map(|suspect| Break::Suspect(pc, suspect))
}
