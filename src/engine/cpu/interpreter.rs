//! Keeps the runner going: it fetches blocks for it, and runs what it cannot through the bus.

use super::analysed::{Route, Tally};
use super::blocks::{Block, BlockInstruction, Blocks};
use super::bus::{self, Bus};
use super::datapath::{Break, Datapath};
use super::execute::execute;
use super::handlers::{Collected, handle};
use super::pages::PageCache;
use super::runner;
use crate::address::{Addr, CoreId};
use crate::engine::checks::{StackUse, Suspect, windows};
use crate::engine::core::{Core, FollowUp, Pending, Trap, Underway};
use crate::engine::plan::Plan;
use crate::engine::progress::Progress;
use crate::engine::recorder::Recorder;
use crate::isa::Code;
use crate::model::Sink;
use crate::model::event::{EffectKind, FlatEffect, Polled, SlotId, StopReason};
use crate::target::Runtime;

/// An instruction that did not complete, with its code if it could be fetched.
pub type Trapped = Box<(Trap, Option<Code>)>;

/// One core, during its turn.
pub struct Interpreter<'a, S> {
    pub plan: &'a Plan<'a>,
    pub recorder: &'a mut Recorder<S>,
    pub progress: &'a mut Progress,
    pub pages: &'a mut PageCache,
    pub underway: &'a mut Underway,
    pub id: CoreId,
    pub runtime: Option<&'a Runtime>,
}

impl<S: Sink + 'static> Interpreter<'_, S> {
    #[inline(always)]
    pub fn bus(&mut self) -> Bus<'_> {
        let Progress {
            reported,
            checks,
            uart,
            timing,
            ..
        } = self.progress;
        let core = Core {
            plan: self.plan,
            recorder: self.recorder,
            id: self.id,
            runtime: self.runtime,
            reported,
            underway: self.underway,
            timing,
        };
        Bus {
            core,
            pages: self.pages,
            checks,
            uart,
        }
    }

    /// Lends out the parts that the runner works on.
    #[inline(always)]
    fn parts(&mut self, budget: u32) -> (&mut S, Datapath<'_>, &mut Pending) {
        let Recorder {
            state,
            memory,
            summary,
            sink,
            ..
        } = self.recorder;
        let (core, checks) = (state.core_mut(self.id), &mut self.progress.checks);
        let path = Datapath {
            id: self.id,
            runtime: self.runtime,
            window: core.window(),
            straight: core.scopes.straight(),
            watched: checks.watched_lines(self.id, memory, self.plan.memory_limit),
            taken: 0,
            tally: Tally::default(),
            clocked: 0,
            timing: &mut self.progress.timing,
            recipe: self.plan.recipe,
            done: 0,
            budget,
            reason: Break::Done,
            must_stop: false,
            core,
            memory,
            polling: &mut checks.polling[self.id.index()],
            stack: &mut checks.stacks[self.id.index()],
            kernel: &mut checks.kernel,
            summary,
            pages: self.pages,
            pending: None,
            results: &mut self.underway.results.0,
            jump: None,
        };
        (sink, path, &mut self.underway.effects)
    }

    /// Tells the sink where the instructions go on after some other event, and gives the chunk's room.
    #[inline]
    fn begin(&mut self) -> u64 {
        let room = self.recorder.make_room();
        let Recorder {
            state,
            summary,
            sink,
            ..
        } = self.recorder;
        let core = state.core(self.id);
        sink.go_to(self.id, core.window(), core.pc, &core.address_registers);
        summary.shallowest = summary.shallowest.min(core.depth());
        room
    }

    /// Lets `work` use the bus for the instruction at the core's pc, which has not completed. If
    /// something else happens meanwhile, that instruction is the last of the `budget`.
    #[inline(always)]
    fn with_bus<T>(
        &mut self,
        budget: &mut u32,
        work: impl FnOnce(&mut Self) -> Result<T, Trap>,
    ) -> Result<T, Trap> {
        self.underway.pc = self.recorder.state.core(self.id).pc;
        let next = self.recorder.next();
        let result = work(self)?;
        if self.recorder.next() != next || !self.underway.follow_ups.is_empty() {
            *budget = 1;
            self.begin();
        }
        Ok(result)
    }

    /// Runs at most `budget` instructions, and stops after one that may change what must be checked
    /// between instructions. `edit` is shown each one that an edit has to do with. If it says that it
    /// has changed something, the run stops before that instruction, and this gives false.
    pub fn run(
        &mut self,
        blocks: &mut Blocks<S>,
        budget: u64,
        mut edit: impl FnMut(&mut Self, &BlockInstruction) -> bool,
    ) -> Result<bool, Trapped> {
        let mut budget = budget.min(self.begin()) as u32;
        let (mut fetched, mut worked_out) = (None, None);
        while budget > 0 || worked_out.is_some() {
            let (sink, mut path, pending) = self.parts(budget);
            if let Some(position) = worked_out.take() {
                runner::complete_after_bus(sink, &mut path, blocks.instruction(position), pending);
            }
            path.pending = Some(pending);
            runner::run(sink, &mut path, blocks, fetched.take());
            path.advance_clock(path.done);
            let Datapath {
                done,
                reason,
                must_stop,
                tally,
                ..
            } = path;
            budget = if must_stop { 0 } else { budget - done };
            self.recorder.count_steps(self.id, done);
            self.recorder.summary.assumed += tally.assumed;
            self.recorder.summary.unconfirmed += tally.unconfirmed;
            self.recorder.wide_bytes += tally.wide_bytes;
            match reason {
                Break::Fetch => {
                    let block = fetched.insert(self.fetch(blocks, &mut budget)?);
                    let first = &blocks.instructions(block)[0];
                    if self.plan.has_edit_at(first.pc()) && edit(self, first) {
                        return Ok(false);
                    }
                }
                Break::Bus(position) => {
                    self.begin_with_bus(blocks.instruction(position), &mut budget)?;
                    (budget, worked_out) = (budget - 1, Some(position));
                }
                Break::Yield => {
                    self.bus().end_turn_early();
                    return Ok(false);
                }
                Break::Spin(pc) => return Ok(self.wait(pc, StopReason::Spin, Vec::new())),
                Break::Suspect(pc, suspect) if self.waits_in_loop(pc, suspect) => return Ok(true),
                Break::Done | Break::Suspect(..) => {}
            }
        }
        Ok(true)
    }

    #[inline(never)]
    fn fetch(&mut self, blocks: &mut Blocks<S>, budget: &mut u32) -> Result<Block, Trapped> {
        Ok(self
            .with_bus(budget, |cpu| blocks.fetch(&mut cpu.bus()))
            .map_err(|trap| (trap, None))?)
    }

    /// Works out an instruction and counts it. The runner then completes it.
    #[inline(never)]
    fn begin_with_bus(&mut self, own: &BlockInstruction, budget: &mut u32) -> Result<(), Trapped> {
        let result = self.with_bus(budget, |cpu| cpu.work_out(own));
        self.recorder.summary.touches_windows |=
            result.map_err(|trap| (trap, Some(own.analysed.code)))?;
        // An instruction that writes `CCOUNT` does so after it has been counted.
        self.recorder.count_steps(self.id, 1);
        Ok(())
    }

    /// Works out the effects of an instruction with any number of them, and changes no register. It says
    /// whether the instruction accesses a window.
    fn work_out(&mut self, instruction: &BlockInstruction) -> Result<bool, Trap> {
        let (analysed, mut jump) = (&instruction.analysed, None);
        let (usage, id) = (instruction.only.stack_use, self.id.index());
        self.underway.effects.clear();
        for (operation, (slot, meaning)) in
            instruction.operations().iter().zip(&analysed.operations)
        {
            self.underway.slot = *slot;
            // The handler of a scalar instruction has refused already, though perhaps only for the stack.
            let is_handled = operation.has_definition()
                && (matches!(analysed.code, Code::Bundle { .. })
                    || instruction.route == Route::Bus
                    || usage != StackUse::None)
                && {
                    let (_, mut path, pending) = self.parts(0);
                    handle::<Collected>(pending, &mut path, std::slice::from_ref(operation))
                };
            if !is_handled {
                execute(&mut self.bus(), meaning, operation, &analysed.code)?;
            }
            let target = self.underway.effects.jump.take();
            if let Some((earlier, _)) = target.and_then(|target| jump.replace((*slot, target))) {
                return Err(Trap::Clash([earlier, *slot]));
            }
        }
        self.underway.effects.jump = jump.map(|(_, target)| target);
        if analysed.operations.len() > 1
            && let Some(slots) = clashing_slots(self.underway.effects.list())
        {
            return Err(Trap::Clash(slots));
        }
        for position in
            (0..self.underway.effects.list().len()).take_while(|_| usage != StackUse::None)
        {
            let effect = self.underway.effects.list()[position];
            if !self.progress.checks.stacks[id].is_routine(usage, effect, self.runtime) {
                let Bus { core, checks, .. } = &mut self.bus();
                checks.stacks[id].check(core, usage, Addr(effect.value))?;
            }
        }
        let Bus { core, checks, .. } = &mut self.bus();
        Ok(windows::note_step(
            core,
            &mut checks.kernel.hangs,
            analysed.code,
            instruction.tally.stall,
        ))
    }

    /// Says whether the loop that the instruction at `pc` closes is polling, so that the core waits.
    #[cold]
    fn waits_in_loop(&mut self, pc: Addr, suspect: Suspect) -> bool {
        let Progress { checks, uart, .. } = &mut *self.progress;
        let peek = |at| bus::peek(&self.plan.memory_map, &self.recorder.memory, uart, at);
        let core = self.recorder.state.core(self.id);
        let polled = checks.polling[self.id.index()].look_closely(suspect, core, peek);
        polled.is_some_and(|words| self.wait(pc, StopReason::Polling, words))
    }

    #[cold]
    fn wait(&mut self, pc: Addr, reason: StopReason, words: Vec<Polled>) -> bool {
        self.underway.pc = pc;
        self.underway.follow_ups.push(FollowUp::Wait(reason, words));
        true
    }
}

/// The first two slots that write one register: a0 to a15, a wide one, `SAR`, `BR` or those of the loop.
fn clashing_slots(effects: &[FlatEffect]) -> Option<[SlotId; 2]> {
    let written_by = |effect: &FlatEffect| match effect.shape.kind() {
        EffectKind::Set | EffectKind::Load => Some((0, effect.shape.number())),
        EffectKind::Implicit | EffectKind::Loop => Some((1, effect.shape.number())),
        EffectKind::SetWide => Some((effect.shape.width(), effect.shape.number())),
        _ => None,
    };
    effects.iter().enumerate().find_map(|(position, second)| {
        let (register, slot) = (written_by(second)?, second.shape.slot());
        let clashes =
            |first: &&FlatEffect| first.shape.slot() != slot && written_by(first) == Some(register);
        Some([effects[..position].iter().find(clashes)?.shape.slot(), slot])
    })
}
