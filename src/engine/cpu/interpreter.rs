//! Runs blocks, and tells a sink about each instruction.
//!
//! Every operation goes to [`Interpreter::operate`], which needs only a0 to a15 and a page without
//! flags. Where that is not enough it changes nothing, and [`execute`] works the operation out with
//! the whole [`Bus`]. A bundle collects the effects of its slots before it applies any. A scalar
//! instruction has one, and so can apply it at once.

use super::blocks::{Block, BlockInstruction, Blocks, Resolved};
use super::bus::{self, Bus};
use super::execute::execute;
use super::pages::{AllowedPage, LINE, PageCache};
use crate::address::{Addr, CoreId, Region};
use crate::engine::checks::StackUse;
use crate::engine::core::{Core, FollowUp, MAX_WRITTEN_MEMORY, Trap, Underway};
use crate::engine::plan::Plan;
use crate::engine::progress::Progress;
use crate::engine::recorder::Recorder;
use crate::isa::meaning::{Action, Vector, VectorOperands};
use crate::isa::mpu::Access;
use crate::isa::{Code, Special, dispatch, low_bytes, sign_extend};
use crate::model::event::{Effect, EffectKind, EffectKinds, FlatEffect, SlotId, StopReason};
use crate::model::{Bank, CoreState, Flow, Sink, Window, Write};
use crate::target::Runtime;

/// The effects that need nothing but a0 to a15, the wide registers and memory.
const ORDINARY: EffectKinds = {
    use EffectKind::*;
    EffectKinds::of(&[Set, Load, Store, SetWide, Read, StoreWide])
};

/// What an operation comes to, before it has touched anything.
#[derive(Clone, Copy)]
enum Outcome {
    Nothing,
    Set(u32),
    SetSpecial(Special, u32),
    Load { width: u8, is_signed: bool },
    Store { width: u8 },
    Jump,
    CountDown,
    Call(crate::isa::AddressRegister),
    Return,
    Fence,
    NeedsTheBus,
}

/// The instruction at which the core left a block.
struct Exit<'b> {
    instruction: &'b BlockInstruction,
    jump: Option<Addr>,
    kinds: EffectKinds,
}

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
    pub hot: Hot,
}

/// What the interpreter keeps beside the core's state while it runs blocks.
#[derive(Default)]
pub struct Hot {
    /// a0 to a15, and then zeros. The core's own copies are stale until [`Interpreter::settle`].
    registers: [u32; 32],
    window: Window,
    /// All ones while some check must see every access.
    watched: u32,
    /// How many instructions have run, how many of those the core's state counts, and how many may run.
    done: u32,
    settled: u32,
    budget: u32,
}

impl<S: Sink + 'static> Interpreter<'_, S> {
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
            id: self.id,
            runtime: self.runtime,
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

    #[inline(always)]
    fn core(&mut self) -> &mut CoreState {
        self.recorder.state.core_mut(self.id)
    }

    /// Brings the core's state up to date.
    #[inline]
    fn settle(&mut self) {
        let Hot {
            registers,
            window,
            done,
            settled,
            ..
        } = &mut self.hot;
        let panes = self
            .recorder
            .state
            .core_mut(self.id)
            .address_registers
            .as_chunks_mut::<8>()
            .0;
        for (pane, values) in window.panes().into_iter().zip(registers.as_chunks().0) {
            panes[pane] = *values;
        }
        if done != settled {
            self.recorder
                .count_steps(self.id, *done - std::mem::replace(settled, *done));
        }
    }

    /// The inverse of [`Self::settle`].
    #[inline]
    fn take_up(&mut self) {
        let core = self.recorder.state.core(self.id);
        self.hot.window = core.window();
        for (pane, values) in core
            .window()
            .panes()
            .into_iter()
            .zip(self.hot.registers.as_chunks_mut::<8>().0)
        {
            *values = core.address_registers.as_chunks().0[pane];
        }
        let is_watching = self.progress.checks.polling[self.id.index()].is_watching();
        self.hot.watched = if is_watching || self.is_past_memory_limit() {
            u32::MAX
        } else {
            0
        };
    }

    #[inline(always)]
    fn is_past_memory_limit(&self) -> bool {
        self.recorder.memory.bytes_on_cores() > MAX_WRITTEN_MEMORY
    }

    /// Lets `work` use the bus for the instruction at `pc`, which has not completed.
    #[inline]
    fn with_bus<T>(
        &mut self,
        pc: Addr,
        work: impl FnOnce(&mut Bus) -> Result<T, Trap>,
    ) -> Result<T, Trap> {
        self.settle();
        (self.core().pc, self.underway.pc) = (pc, pc);
        let next = self.recorder.next();
        let result = work(&mut self.bus());
        self.take_up();
        if result.is_ok() && (self.recorder.next() != next || !self.underway.follow_ups.is_empty())
        {
            self.hot.budget = self.hot.done + 1;
            self.begin_at(pc);
        }
        result
    }

    /// Tells the sink where the instructions go on after some other event, and gives the chunk's room.
    #[inline]
    fn begin_at(&mut self, pc: Addr) -> u64 {
        let room = self.recorder.make_room();
        self.recorder.sink.go_to(self.id, self.hot.window, pc);
        self.note_depth();
        room
    }

    #[inline(always)]
    fn note_depth(&mut self) {
        // A recording keeps all of its scopes.
        let depth = self.core().scopes.kept.len() as u32;
        let shallowest = &mut self.recorder.summary.shallowest;
        *shallowest = depth.min(*shallowest);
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
        let pc = self.core().pc;
        self.hot.budget = budget.min(self.begin_at(pc)) as u32;
        (self.hot.done, self.hot.settled) = (0, 0);
        let result = self.run_blocks(blocks, pc, &mut edit);
        self.settle();
        result
    }

    #[inline(always)]
    fn run_blocks(
        &mut self,
        blocks: &mut Blocks,
        mut pc: Addr,
        edit: &mut impl FnMut(&mut Self, &BlockInstruction) -> bool,
    ) -> Result<bool, Trapped> {
        while self.hot.done < self.hot.budget {
            let block = match blocks.at(pc) {
                Some(block) => block,
                None => match self.fetch(blocks, pc, edit)? {
                    Some(block) => block,
                    None => return Ok(false),
                },
            };
            self.note_depth();
            // Only the end of a block looks at loops, so the block is cut where one could end.
            let core = self.core();
            let reach = core
                .scopes
                .straight_line(pc)
                .min((Addr(core.special(Special::Lend)) - pc).wrapping_sub(1));
            let instructions = blocks.instructions(block);
            let mut count = instructions.len();
            if u32::from(block.reach) > reach {
                count = instructions
                    .iter()
                    .take_while(|instruction| instruction.pc - pc <= reach)
                    .count();
            }
            let count = count.min((self.hot.budget - self.hot.done) as usize);
            let Some(exit) = self.run_block(&instructions[..count], blocks)? else {
                break;
            };
            pc = self.leave(exit);
        }
        Ok(true)
    }

    /// It is `None` if an edit has changed something, so that the core must look again at what comes next.
    #[cold]
    fn fetch(
        &mut self,
        blocks: &mut Blocks,
        pc: Addr,
        edit: &mut impl FnMut(&mut Self, &BlockInstruction) -> bool,
    ) -> Result<Option<Block>, Trapped> {
        let block = self
            .with_bus(pc, |bus| blocks.fetch(bus))
            .map_err(|trap| (trap, None))?;
        let is_edited = self.plan.has_edit_at(pc) && edit(self, &blocks.instructions(block)[0]);
        self.take_up();
        Ok((!is_edited).then_some(block))
    }

    #[inline(always)]
    fn run_block<'b>(
        &mut self,
        instructions: &'b [BlockInstruction],
        blocks: &Blocks,
    ) -> Result<Option<Exit<'b>>, Trapped> {
        let before = self.hot.done;
        for (position, instruction) in instructions.iter().enumerate() {
            let done = before + position as u32;
            let short = self.operate::<true, _>(
                &instruction.only,
                instruction.stack_use,
                #[inline(always)]
                |this, effect, jump| {
                    this.apply(effect, instruction.end);
                    this.recorder.sink.short_step(
                        instruction.pc,
                        instruction.end,
                        instruction.word,
                        effect,
                    );
                    jump.map(|_| Exit {
                        instruction,
                        jump,
                        kinds: effect.shape.kinds(),
                    })
                },
            );
            let exit = match short {
                Some(exit) => exit,
                None => {
                    self.hot.done = done;
                    let exit = self.long_step(instruction, blocks);
                    exit.map_err(|trap| (trap, Some(instruction.analysed.code)))?
                }
            };
            if exit.is_some() {
                self.hot.done = done + 1;
                return Ok(exit);
            }
        }
        self.hot.done = before + instructions.len() as u32;
        Ok(instructions.last().map(|instruction| Exit {
            instruction,
            jump: None,
            kinds: EffectKinds::default(),
        }))
    }

    /// The page of an access, if no check needs to see that.
    #[inline(always)]
    fn plain_page(&self, access: Access, address: Addr, size: u8) -> Option<AllowedPage> {
        let page = self.pages.get(access, address, size.into())?;
        ((page.watched | self.hot.watched) >> (address.0 / LINE % u32::BITS) & 1 == 0)
            .then_some(*page)
    }

    #[inline(always)]
    fn operand(&self, operation: &Resolved, position: usize) -> u32 {
        let register = operation
            .registers
            .get(position)
            .map_or(0, |&number| self.hot.registers[usize::from(number) % 32]);
        register.wrapping_add(operation.constants[position])
    }

    #[inline(always)]
    fn evaluate(&self, action: Action, operation: &Resolved) -> Outcome {
        let operand = |position| self.operand(operation, position);
        let operands @ [_, second, third, _] = [operand(0), operand(1), operand(2), operand(3)];
        let special = self.recorder.state.core(self.id).special(operation.special);
        match action {
            Action::Compute(formula, _) => Outcome::Set(formula(operands, special)),
            Action::Divide(formula) if third != 0 => Outcome::Set(formula(operands, special)),
            Action::MoveIf(test) if test(operands, special) => Outcome::Set(second),
            Action::Branch(test) if test(operands, special) => Outcome::Jump,
            Action::MoveIf(_) | Action::Branch(_) | Action::Nothing => Outcome::Nothing,
            Action::SetImplicit(written, formula) => {
                Outcome::SetSpecial(written, formula(operands, special))
            }
            Action::Load { width, is_signed } => Outcome::Load { width, is_signed },
            Action::Store { width } => Outcome::Store { width },
            Action::Jump => Outcome::Jump,
            Action::CountDown => Outcome::CountDown,
            Action::Call { link } => Outcome::Call(link),
            Action::Return => Outcome::Return,
            Action::Fence => Outcome::Fence,
            _ => Outcome::NeedsTheBus,
        }
    }

    /// Gives `then` the operation's effect, and its target if it jumps. Each kind of effect gets a
    /// copy of `then` that is compiled for it. A scalar instruction `IS_ALONE`, and its store is
    /// made here, since nothing can fail after that.
    #[inline(always)]
    fn operate<const IS_ALONE: bool, T>(
        &mut self,
        operation: &Resolved,
        stack_use: StackUse,
        mut then: impl FnMut(&mut Self, FlatEffect, Option<Addr>) -> T,
    ) -> Option<T> {
        let outcome = operation.definition?.with_action(
            #[inline(always)]
            |action| self.evaluate(action, operation),
        );
        let (register, slot) = (
            operation.result,
            if IS_ALONE { SlotId(0) } else { operation.slot },
        );
        let named = Addr(operation.constants[3]);
        // `l32r` has its address as a target, and its other operands are 0.
        let address = |this: &Self| named + this.operand(operation, 1) + this.operand(operation, 2);
        let target = |this: &Self| {
            if operation.has_target {
                named
            } else {
                Addr(this.operand(operation, 0))
            }
        };
        let is_routine = |this: &mut Self, effect| {
            !IS_ALONE
                || stack_use == StackUse::None
                || this.progress.checks.stacks[this.id.index()].is_routine(
                    stack_use,
                    effect,
                    this.runtime,
                )
        };
        let may_be_a_handlers_return = |this: &mut Self, target: Addr| {
            dispatch::is_handlers_return(target - Addr(this.core().special(Special::Vecbase)))
        };
        Some(match outcome {
            Outcome::Nothing => then(self, FlatEffect::default(), None),
            Outcome::Set(value) => {
                let effect = Effect::Set { register, value }.flat(slot);
                is_routine(self, effect).then_some(())?;
                then(self, effect, None)
            }
            Outcome::SetSpecial(special, value) => {
                then(self, Effect::Implicit { special, value }.flat(slot), None)
            }
            Outcome::Load { width, is_signed } => {
                let address = address(self);
                let AllowedPage {
                    id,
                    sharing,
                    must_be_written,
                    ..
                } = self.plain_page(Access::Load, address, width)?;
                let memory = &self.recorder.memory;
                let value = match width {
                    4 => u32::from_le_bytes(memory.load(id, address, must_be_written)?),
                    2 => u16::from_le_bytes(memory.load(id, address, must_be_written)?).into(),
                    _ => u8::from_le_bytes(memory.load(id, address, must_be_written)?).into(),
                };
                let value = if is_signed {
                    sign_extend(value, 8 * u32::from(width) - 1)
                } else {
                    value
                };
                let effect = Effect::Load {
                    register,
                    width,
                    sharing,
                    address,
                    value,
                }
                .flat(slot);
                is_routine(self, effect).then_some(())?;
                then(self, effect, None)
            }
            Outcome::Store { width } => {
                let (address, value) =
                    (address(self), low_bytes(self.operand(operation, 0), width));
                let page = self.plain_page(Access::Store, address, width)?;
                if IS_ALONE {
                    self.recorder
                        .memory
                        .store_word(page.id, address, width, value)?;
                }
                self.note_store(address, width);
                then(
                    self,
                    Effect::Store {
                        width,
                        sharing: page.sharing,
                        address,
                        value,
                    }
                    .flat(slot),
                    None,
                )
            }
            Outcome::Jump => {
                let target = target(self);
                (operation.has_target || !may_be_a_handlers_return(self, target)).then_some(())?;
                then(self, FlatEffect::default(), Some(target))
            }
            Outcome::CountDown => {
                let value = self.operand(operation, 0).wrapping_sub(1);
                then(
                    self,
                    Effect::Set { register, value }.flat(slot),
                    (value != 0).then_some(named),
                )
            }
            Outcome::Call(register) => {
                let target = target(self);
                then(self, Effect::Call { register }.flat(slot), Some(target))
            }
            Outcome::Return => {
                let target = Addr(self.hot.registers[0]);
                (!may_be_a_handlers_return(self, target)).then_some(())?;
                then(self, Effect::Return.flat(slot), Some(target))
            }
            Outcome::Fence => {
                self.progress.checks.kernel.fence(self.id);
                then(self, FlatEffect::default(), None)
            }
            Outcome::NeedsTheBus => return None,
        })
    }

    #[inline(always)]
    fn note_store(&mut self, address: Addr, width: u8) {
        if self.runtime.is_some() {
            self.progress
                .checks
                .kernel
                .note_store(self.id, Region::new(address, width.into()));
        }
    }

    /// [`Self::operate`] for an operation on wide registers, which adds its own effects.
    #[inline(always)]
    fn operate_on_vectors(
        &mut self,
        operation: &Resolved,
        meaning: &crate::isa::meaning::Meaning,
    ) -> Option<()> {
        const WIDTH: u8 = size_of::<Vector>() as u8;
        let (register, slot, address) = (
            meaning.wide(0)?,
            operation.slot,
            Addr(self.operand(operation, 1)),
        );
        let core = self.recorder.state.core(self.id);
        let result: Vector = match meaning.action {
            Action::Vector(formula, _) => {
                let registers = std::array::from_fn(|position| {
                    meaning
                        .wide(position)
                        .map_or(&[][..], |register| core.wide(register))
                });
                formula(&VectorOperands {
                    registers,
                    numbers: std::array::from_fn(|position| self.operand(operation, position)),
                })
            }
            Action::LoadVector { .. } => {
                let AllowedPage {
                    id,
                    sharing,
                    must_be_written,
                    ..
                } = self.plain_page(Access::Load, address, WIDTH)?;
                let bytes = self.recorder.memory.load(id, address, must_be_written)?;
                self.underway.effects.push(
                    Effect::Read {
                        width: WIDTH,
                        sharing,
                        address,
                    }
                    .flat(slot),
                );
                bytes
            }
            _ => *core.wide(register).first_chunk()?,
        };
        let effect = if matches!(meaning.action, Action::StoreVector { .. }) {
            let sharing = self.plain_page(Access::Store, address, WIDTH)?.sharing;
            self.note_store(address, WIDTH);
            Effect::StoreWide {
                width: WIDTH,
                sharing,
                address,
                data: self.underway.effects.keep(&result),
            }
        } else {
            Effect::SetWide {
                register,
                data: self.underway.effects.keep(&result),
            }
        };
        self.underway.effects.push(effect.flat(slot));
        if let Action::LoadVector { advances: true } | Action::StoreVector { advances: true } =
            meaning.action
        {
            self.underway.effects.push(
                Effect::Set {
                    register: meaning.register(1),
                    value: (address + WIDTH.into()).0,
                }
                .flat(slot),
            );
        }
        Some(())
    }

    /// Applies what an effect of [`Self::operate`] does to the registers.
    #[inline(always)]
    fn apply(&mut self, effect: FlatEffect, end: Addr) {
        let number = usize::from(effect.shape.number());
        match effect.shape.kind() {
            EffectKind::Set | EffectKind::Load => self.hot.registers[number % 16] = effect.value,
            EffectKind::Call => self.hot.registers[number % 16] = end.0,
            EffectKind::Implicit => self.core().special_registers[number] = effect.value,
            _ => {}
        }
    }

    /// Runs an instruction with any number of effects. No slot changes the state until all have
    /// been worked out, so all read the old one. It gives an exit if the block cannot go on.
    #[inline(never)]
    fn long_step<'b>(
        &mut self,
        instruction: &'b BlockInstruction,
        blocks: &Blocks,
    ) -> Result<Option<Exit<'b>>, Trap> {
        let &BlockInstruction {
            pc,
            end,
            stack_use,
            ref analysed,
            ..
        } = instruction;
        (self.core().pc, self.underway.pc) = (pc, pc);
        self.underway.effects.clear();
        let mut jump = None;
        for (operation, (slot, meaning)) in blocks
            .operations(instruction)
            .iter()
            .zip(&analysed.operations)
        {
            let target = self.operate::<false, _>(
                operation,
                stack_use,
                #[inline(always)]
                |this, effect, jump| {
                    if !effect.shape.is(EffectKind::Nothing) {
                        this.underway.effects.push(effect);
                    }
                    jump
                },
            );
            let target = match target
                .or_else(|| self.operate_on_vectors(operation, meaning).map(|()| None))
            {
                Some(target) => target,
                None => {
                    (self.underway.slot, self.underway.jump) = (*slot, None);
                    self.with_bus(pc, |bus| execute(bus, meaning, analysed.code))?;
                    self.underway.jump
                }
            };
            if let Some((earlier, _)) = target.and_then(|target| jump.replace((*slot, target))) {
                return Err(Trap::Clash([earlier, *slot]));
            }
        }
        if analysed.operations.len() > 1
            && let Some(slots) = clashing_slots(self.underway.effects.list())
        {
            return Err(Trap::Clash(slots));
        }
        if stack_use != StackUse::None {
            self.check_stack(pc, stack_use)?;
        }
        self.recorder.summary.assumed += analysed.assumed;
        self.recorder
            .sink
            .step(pc, end, &analysed.code, &self.underway.effects);
        self.hot.done += 1;
        self.commit(end, blocks);
        let (jump, kinds) = (
            jump.map(|(_, target)| target),
            self.underway.effects.kinds(),
        );
        Ok(
            (jump.is_some() || self.hot.done >= self.hot.budget).then_some(Exit {
                instruction,
                jump,
                kinds,
            }),
        )
    }

    fn check_stack(&mut self, pc: Addr, usage: StackUse) -> Result<(), Trap> {
        for position in 0..self.underway.effects.list().len() {
            let effect = self.underway.effects.list()[position];
            if !self.progress.checks.stacks[self.id.index()].is_routine(usage, effect, self.runtime)
            {
                self.with_bus(pc, |bus| {
                    bus.checks.stacks[bus.core.id.index()].check(
                        &mut bus.core,
                        usage,
                        Addr(effect.value),
                    )
                })?;
            }
        }
        Ok(())
    }

    /// Applies the effects of the instruction that is underway.
    #[inline(always)]
    fn commit(&mut self, end: Addr, blocks: &Blocks) {
        let is_ordinary = self.underway.effects.kinds().is_within(ORDINARY);
        if !is_ordinary {
            self.settle();
            let effects = &self.underway.effects;
            self.recorder.state.core_mut(self.id).apply_effects(
                self.hot.window,
                end,
                effects.list(),
                effects,
            );
            self.take_up();
            self.hot.budget = self.hot.done;
        }
        let effects = &self.underway.effects;
        for &effect in effects.list() {
            let FlatEffect {
                shape,
                value,
                second,
            } = effect;
            match shape.kind() {
                EffectKind::Set | EffectKind::Load if is_ordinary => {
                    self.hot.registers[usize::from(shape.number()) % 16] = value
                }
                EffectKind::SetWide
                    if let Some(Effect::SetWide { register, .. }) = effect.effect() =>
                {
                    self.recorder
                        .state
                        .core_mut(self.id)
                        .wide_mut(register)
                        .copy_from_slice(effects.data(effect));
                }
                EffectKind::Store | EffectKind::StoreWide => {
                    let (memory, address) = (&mut self.recorder.memory, Addr(second));
                    let page = memory.page_of(Bank::of(shape.sharing(), self.id).at(address));
                    let stored = match Vector::try_from(effects.data(effect)) {
                        _ if shape.is(EffectKind::Store) => {
                            memory.store_word(page, address, shape.width(), value)
                        }
                        vector => vector
                            .ok()
                            .and_then(|vector| memory.store(page, address, vector)),
                    };
                    if stored.is_none() {
                        effect.memory_write(self.id, Some(effects), |to, data| {
                            memory.write(Write { to, data })
                        });
                        if blocks.is_stale(memory) || memory.bytes_on_cores() > MAX_WRITTEN_MEMORY {
                            self.hot.budget = self.hot.done;
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Follows the last instruction of a block to the next, and gives that one's address.
    #[inline(always)]
    fn leave(
        &mut self,
        Exit {
            instruction,
            jump,
            kinds,
        }: Exit,
    ) -> Addr {
        let &BlockInstruction { pc, end, word, .. } = instruction;
        let unsettled = u64::from(self.hot.done - self.hot.settled);
        let event = crate::model::EventIndex(self.recorder.next().0 + unsettled - 1);
        let core = self.recorder.state.core_mut(self.id);
        let looped = jump.is_none()
            && end.0 == core.special(Special::Lend)
            && core.special(Special::Lcount) != 0;
        let next = if looped {
            Addr(core.special(Special::Lbeg))
        } else {
            jump.unwrap_or(end)
        };
        let flow = Flow {
            event,
            pc,
            length: (end - pc) as u8,
            next,
        };
        core.go_on(
            flow,
            looped,
            kinds,
            Code::Scalar(word).is_indirect_jump(),
            |_| self.hot.registers[1],
        );
        let (done, count) = (core.instructions + unsettled, core.special(Special::Lcount));
        if next != end || looped {
            self.recorder.sink.jump(pc, next, looped);
        }
        let is_idle = kinds.is_within(const { EffectKinds::of(&[EffectKind::Nothing]) });
        if jump.is_some() && next <= pc && (is_idle || end - pc > 3) {
            if next == pc && is_idle {
                self.wait(pc, StopReason::Spin, Vec::new());
            } else if let Some(suspect) = self.progress.checks.polling[self.id.index()].jump_back(
                next,
                done,
                &self.hot.registers,
                count,
            ) {
                self.look_for_polling(pc, suspect);
            }
        }
        next
    }

    #[cold]
    fn look_for_polling(&mut self, pc: Addr, suspect: crate::engine::checks::Suspect) {
        self.settle();
        let Progress { checks, uart, .. } = &mut *self.progress;
        let peek = |at| bus::peek(&self.plan.memory_map, &self.recorder.memory, uart, at);
        if let Some(words) = checks.polling[self.id.index()].look_closely(
            suspect,
            self.recorder.state.core(self.id),
            peek,
        ) {
            self.wait(pc, StopReason::Polling, words);
        }
        self.take_up();
    }

    #[cold]
    fn wait(&mut self, pc: Addr, reason: StopReason, words: Vec<crate::model::event::Polled>) {
        self.underway.pc = pc;
        self.underway.follow_ups.push(FollowUp::Wait(reason, words));
        self.hot.budget = self.hot.done;
    }
}

/// The first two slots that write one register: a0 to a15, `SAR`, `BR` or those of the loop.
#[inline(always)]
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
