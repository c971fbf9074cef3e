//! Keeps the runner going: it fetches blocks for it, and runs what it cannot through the bus.

use super::blocks::{BlockInstruction, Blocks};
use super::bus::{self, Bus};
use super::datapath::{Datapath, Hot};
use super::execute::execute;
use super::handlers::handle;
use super::pages::PageCache;
use super::runner::{self, Break, Exit, Start};
use crate::address::Addr;
use crate::engine::checks::{StackUse, Suspect};
use crate::engine::core::{Core, FollowUp, MAX_WRITTEN_MEMORY, Pending, Trap, Underway};
use crate::engine::plan::Plan;
use crate::engine::progress::Progress;
use crate::engine::recorder::Recorder;
use crate::isa::Code;
use crate::model::event::{EffectKind, EffectKinds, FlatEffect, Polled, SlotId, StopReason};
use crate::model::{CoreState, Sink};

/// These effects change nothing that the checks between instructions look at.
const ORDINARY: EffectKinds = {
    use EffectKind::*;
    EffectKinds::of(&[Set, Load, Store, SetWide, Read, StoreWide, Call, Return])
};
/// Nor do these, unless a call fills the register file.
const WINDOWED: EffectKinds = {
    use EffectKind::*;
    EffectKinds::of(&[Entry, WindowReturn, Loop])
};

/// An instruction that did not complete, with its code if it could be fetched.
pub type Trapped = Box<(Trap, Option<Code>)>;

/// One core, during its turn.
pub struct Interpreter<'a, S> {
    pub plan: &'a Plan<'a>,
    pub recorder: &'a mut Recorder<S>,
    pub progress: &'a mut Progress,
    pub pages: &'a mut PageCache,
    pub underway: &'a mut Underway,
    pub hot: Hot<'a>,
}

impl<'p, S: Sink + 'static> Interpreter<'p, S> {
    /// The core's state must be settled.
    #[inline(always)]
    pub fn bus(&mut self) -> Bus<'_> {
        let Progress {
            reported,
            checks,
            uart,
            ..
        } = self.progress;
        let core = Core {
            plan: self.plan,
            recorder: self.recorder,
            id: self.hot.id,
            runtime: self.hot.runtime,
            reported,
            underway: self.underway,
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
    fn parts<'b>(
        &'b mut self,
        blocks: &'b Blocks,
    ) -> (&'b mut S, &'b mut Hot<'p>, Datapath<'b>, &'b mut Pending) {
        let Recorder {
            state,
            memory,
            summary,
            sink,
            ..
        } = self.recorder;
        let (core, checks) = (state.core_mut(self.hot.id), &mut self.progress.checks);
        let path = Datapath {
            core,
            memory,
            checks,
            summary,
            pages: self.pages,
            blocks,
            pending: None,
        };
        (sink, &mut self.hot, path, &mut self.underway.effects)
    }

    #[inline(always)]
    fn core(&mut self) -> &mut CoreState {
        self.recorder.state.core_mut(self.hot.id)
    }

    /// Brings the core's state up to date.
    #[inline]
    fn settle(&mut self) {
        let (hot, core) = (&self.hot, self.recorder.state.core_mut(self.hot.id));
        let panes = core.address_registers.as_chunks_mut::<8>().0;
        for (pane, values) in hot
            .window
            .panes()
            .into_iter()
            .zip(hot.registers.as_chunks().0)
        {
            panes[pane] = *values;
        }
        if hot.done != hot.settled {
            self.recorder.count_steps(hot.id, hot.done - hot.settled);
            self.hot.settled = self.hot.done;
        }
    }

    /// Does the inverse of [`Self::settle`].
    #[inline]
    fn take_up(&mut self) {
        let core = self.recorder.state.core(self.hot.id);
        self.hot.window = core.window();
        let registers = self.hot.registers.as_chunks_mut::<8>().0;
        for (pane, values) in core.window().panes().into_iter().zip(registers) {
            *values = core.address_registers.as_chunks().0[pane];
        }
        let is_watching = self.progress.checks.polling[self.hot.id.index()].is_watching();
        let is_past_limit = self.recorder.memory.bytes_on_cores() > MAX_WRITTEN_MEMORY;
        self.hot.watched = u32::MAX * u32::from(is_watching || is_past_limit);
    }

    /// Lets `work` use the bus for the instruction at the core's pc, which has not completed.
    #[inline]
    fn with_bus<T>(&mut self, work: impl FnOnce(&mut Bus) -> Result<T, Trap>) -> Result<T, Trap> {
        self.settle();
        self.underway.pc = self.core().pc;
        let next = self.recorder.next();
        let result = work(&mut self.bus());
        if self.recorder.next() != next || !self.underway.follow_ups.is_empty() {
            self.take_up();
            self.hot.budget = self.hot.done + 1;
            result.as_ref().ok().map(|_| self.begin());
        }
        result
    }

    /// Tells the sink where the instructions go on after some other event, and gives the chunk's room.
    #[inline]
    fn begin(&mut self) -> u64 {
        let (room, pc) = (self.recorder.make_room(), self.core().pc);
        self.recorder.sink.go_to(self.hot.id, self.hot.window, pc);
        // A recording keeps all of its scopes.
        let depth = self.core().scopes.kept.len() as u32;
        self.recorder.summary.shallowest = depth.min(self.recorder.summary.shallowest);
        room
    }

    /// Runs at most `budget` instructions, and stops after one that may change what must be checked
    /// between instructions. `edit` is shown each one that an edit has to do with. If it says that it
    /// has changed something, the run stops before that instruction, and this gives false.
    pub fn run(
        &mut self,
        blocks: &mut Blocks,
        budget: u64,
        mut edit: impl FnMut(&mut Self, &BlockInstruction) -> bool,
    ) -> Result<bool, Trapped> {
        self.take_up();
        self.hot.budget = budget.min(self.begin()) as u32;
        (self.hot.done, self.hot.settled) = (0, 0);
        let mut fetched = None;
        let result = loop {
            match self.run_known_blocks(blocks, Start::Block(fetched)) {
                Ok(Break::Fetch) => {}
                other => break other.map(|_| true),
            }
            let block = match self.with_bus(|bus| blocks.fetch(bus)) {
                Ok(block) => *fetched.insert(block),
                Err(trap) => break Err(Box::new((trap, None))),
            };
            let first = &blocks.instructions(block)[0];
            let is_edited = self.plan.has_edit_at(first.pc) && edit(self, first);
            self.take_up();
            if is_edited {
                break Ok(false);
            }
        };
        self.settle();
        result
    }

    #[inline(always)]
    fn run_known_blocks<'b>(
        &mut self,
        blocks: &'b Blocks,
        mut start: Start<'b>,
    ) -> Result<Break<'b>, Trapped> {
        loop {
            let (sink, hot, mut path, pending) = self.parts(blocks);
            path.pending = Some(pending);
            let reason = runner::run(sink, hot, &mut path, blocks, start);
            start = Start::Block(None);
            match reason {
                Break::Bus(own) => {
                    let onward = self.step_through_bus(own, blocks);
                    start =
                        Start::After(own, onward.map_err(|trap| (trap, Some(own.analysed.code)))?);
                }
                Break::Spin(pc) => self.wait(pc, StopReason::Spin, Vec::new()),
                Break::Suspect(pc, suspect) => self.look_for_polling(pc, suspect),
                Break::Done | Break::Fetch => return Ok(reason),
            }
        }
    }

    /// Runs an instruction with any number of effects. No slot changes the state until all have been
    /// worked out.
    fn step_through_bus(
        &mut self,
        instruction: &BlockInstruction,
        blocks: &Blocks,
    ) -> Result<Exit, Trap> {
        let BlockInstruction {
            pc, end, analysed, ..
        } = instruction;
        self.underway.effects.clear();
        let mut jump = None;
        for (operation, (slot, meaning)) in blocks
            .operations(instruction)
            .iter()
            .zip(&analysed.operations)
        {
            let (_, hot, mut path, pending) = self.parts(blocks);
            if !handle(pending, hot, &mut path, operation, &[]) {
                self.underway.slot = *slot;
                self.with_bus(|bus| execute(bus, meaning, analysed.code))?;
            }
            let target = self.underway.effects.jump.take();
            if let Some((earlier, _)) = target.and_then(|target| jump.replace((*slot, target))) {
                return Err(Trap::Clash([earlier, *slot]));
            }
        }
        if analysed.operations.len() > 1
            && let Some(slots) = clashing_slots(self.underway.effects.list())
        {
            return Err(Trap::Clash(slots));
        }
        if instruction.only.stack_use != StackUse::None {
            self.check_stack(instruction.only.stack_use)?;
        }
        let Underway { effects, .. } = &self.underway;
        self.recorder.summary.assumed += analysed.assumed;
        self.recorder
            .sink
            .step(*pc, *end, &analysed.code, effects.list(), &effects.data);
        self.underway.pc = *pc;
        self.hot.done += 1;
        self.commit(*end, blocks);
        let (jump, kinds) = (jump.map(|(_, target)| target), self.underway.effects.kinds);
        Ok(Exit::new(jump, kinds, 0))
    }

    fn check_stack(&mut self, usage: StackUse) -> Result<(), Trap> {
        for position in 0..self.underway.effects.list().len() {
            let effect = self.underway.effects.list()[position];
            let (id, new) = (self.hot.id.index(), Addr(effect.value));
            if !self.progress.checks.stacks[id].is_routine(usage, effect, self.hot.runtime) {
                self.with_bus(|bus| bus.checks.stacks[id].check(&mut bus.core, usage, new))?;
            }
        }
        Ok(())
    }

    /// Applies the effects of the instruction that is underway.
    #[inline(always)]
    fn commit(&mut self, end: Addr, blocks: &Blocks) {
        let (kinds, window) = (self.underway.effects.kinds, self.hot.window);
        let is_ordinary = kinds.is_within(ORDINARY);
        let (_, hot, mut path, pending) = self.parts(blocks);
        let mut goes_on = true;
        for &effect in pending.list() {
            goes_on &= is_ordinary && path.apply(hot, effect, end)
                || path.apply_to_memory(hot, effect, &pending.data);
        }
        if !(is_ordinary && goes_on) {
            self.settle();
            let (core, pending) = (
                self.recorder.state.core_mut(self.hot.id),
                &self.underway.effects,
            );
            if !is_ordinary {
                core.apply_effects(window, end, pending.list(), &pending.data);
                goes_on &= kinds.is_within(WINDOWED) && !core.is_register_file_full();
            }
            self.take_up();
        }
        if !goes_on {
            self.hot.budget = 0;
        }
    }

    #[cold]
    fn look_for_polling(&mut self, pc: Addr, suspect: Suspect) {
        self.settle();
        let Progress { checks, uart, .. } = &mut *self.progress;
        let peek = |at| bus::peek(&self.plan.memory_map, &self.recorder.memory, uart, at);
        let (detector, core) = (
            &mut checks.polling[self.hot.id.index()],
            self.recorder.state.core(self.hot.id),
        );
        if let Some(words) = detector.look_closely(suspect, core, peek) {
            self.wait(pc, StopReason::Polling, words);
        }
        self.take_up();
    }

    #[cold]
    fn wait(&mut self, pc: Addr, reason: StopReason, words: Vec<Polled>) {
        self.underway.pc = pc;
        self.underway.follow_ups.push(FollowUp::Wait(reason, words));
        self.hot.budget = 0;
    }
}

/// The first two slots that write one register: a0 to a15, `SAR`, `BR` or those of the loop.
fn clashing_slots(effects: &[FlatEffect]) -> Option<[SlotId; 2]> {
    let written_by = |effect: &FlatEffect| match effect.shape.kind() {
        EffectKind::Set | EffectKind::Load => 1u32 << (effect.shape.number() % 16),
        EffectKind::Implicit | EffectKind::Loop => 1 << (16 + effect.shape.number() % 16),
        _ => 0,
    };
    let mut written = 0;
    let second = effects.iter().find(|effect| {
        let before = written;
        written |= written_by(effect);
        before & written_by(effect) != 0
    })?;
    let first = effects
        .iter()
        .find(|effect| written_by(effect) == written_by(second))?;
    Some([first.shape.slot(), second.shape.slot()])
}
