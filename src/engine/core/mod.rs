//! The cores: an interpreter of each operation's [`crate::isa::meaning::Meaning`].

mod access;
mod bundle;
mod cache;
mod common;
mod conduct;
mod devices;
mod edits;
mod exceptions;
mod execute;
mod idma;
mod interrupts;
mod lanes;
mod polling;
mod ring;
mod stack;
mod streak;
mod uart;
mod vector;
mod windows;

use super::{Plan, Recorder};
use crate::address::{Addr, CoreId, MAX_CORES};
use crate::isa::mpu::Ring;
use crate::isa::{Code, Field, Special};
use crate::model::event::*;
use crate::model::{Activity, CoreState, HostTask, Progress, ScopeKind};
use crate::target::Runtime;
use cache::{CodeCache, Fetched, PageCache};
use common::{Outcome, Successor, hardware_loop};
use stack::StackUse;

/// A run that has written to more than this stops, before it can exhaust the host.
pub const MAX_WRITTEN_MEMORY: usize = 96 << 20;

/// Why an instruction did not complete.
enum Trap {
    Fault(FaultCause, Addr),
    /// The vector must move a frame first.
    Window(EntryCause),
    Stop(StopReason),
    Clash([SlotId; 2]),
    /// A mistake that ends the whole run.
    Mistake(Box<Finding>),
    NotModelled,
}

impl From<FaultCause> for Trap {
    fn from(cause: FaultCause) -> Self {
        Self::Fault(cause, Addr(0))
    }
}

impl From<Finding> for Trap {
    fn from(finding: Finding) -> Self {
        Self::Mistake(Box::new(finding))
    }
}

/// Runs the cores, and keeps a cache for each that has run.
#[derive(Default)]
pub struct Interpreter {
    caches: [Option<Box<(CodeCache, PageCache)>>; MAX_CORES],
}

/// One core, during its turn.
struct Cpu<'a> {
    plan: &'a Plan<'a>,
    recorder: &'a mut Recorder,
    progress: &'a mut Progress,
    core: CoreId,
    pages: &'a mut PageCache,
    /// Whether a loop is being watched for polling.
    is_watched: bool,
    /// For a kernel on a target that has rules for them.
    runtime: Option<&'a Runtime>,
    /// Whether any check needs to see each load and store.
    is_observed: bool,
    /// Whether the checks between instructions must be made before the next.
    must_pause: bool,
    /// The rest are about the instruction that is being worked out.
    pc: Addr,
    effects: Effects,
    jump: Option<Addr>,
    consequences: Vec<Consequence>,
}

/// What follows once an instruction has completed.
enum Consequence {
    Stop(StopReason),
    Halt,
    /// Until an interrupt, or until one of these words changes.
    Wait(StopReason, Vec<Polled>),
    Emit(Event),
    StartCopies,
    /// It stored to the log ring.
    Log(crate::address::Region),
    /// It was the kernel's last.
    Return,
    /// It changed something that decides which accesses are allowed.
    NewRights,
}

impl Interpreter {
    /// Gives `core` a turn of so many instructions. Says whether it could use it.
    pub fn turn(
        &mut self,
        plan: &Plan,
        recorder: &mut Recorder,
        progress: &mut Progress,
        core: CoreId,
        instructions: u32,
    ) -> bool {
        if !matches!(
            recorder.state().core(core).activity,
            Activity::Running | Activity::Asleep(_)
        ) {
            return false;
        }
        let (code, pages) = &mut **self.caches[core.index()].get_or_insert_default();
        let runtime = plan
            .runtime()
            .filter(|_| recorder.state().phase == Phase::Dispatch);
        let mut cpu = Cpu {
            runtime,
            is_observed: runtime.is_some() || plan.ring.is_some(),
            plan,
            recorder,
            progress,
            core,
            pages,
            is_watched: false,
            must_pause: false,
            pc: Addr(0),
            effects: Effects::default(),
            jump: None,
            consequences: Vec::new(),
        };
        // An edit between turns may have changed its rights.
        if std::mem::replace(&mut cpu.pages.edits_seen, cpu.progress.edits_made.len())
            != cpu.progress.edits_made.len()
        {
            cpu.pages.forget();
        }
        cpu.wake_if_due();
        let is_awake = cpu.is_running();
        let end = cpu.state().instructions + u64::from(instructions);
        while cpu.is_running() && cpu.state().instructions < end {
            if let Err(trap) = cpu.stretch(code, end) {
                let fetched = code.slot(cpu.pc);
                cpu.take(trap, (fetched.pc == cpu.pc).then_some(fetched.code));
            }
        }
        is_awake
    }
}

impl Cpu<'_> {
    #[inline(always)]
    fn state(&self) -> &CoreState {
        self.recorder.state().core(self.core)
    }

    #[inline(always)]
    fn special(&self, special: Special) -> u32 {
        self.state().special(special)
    }

    #[inline]
    fn is_running(&self) -> bool {
        matches!(self.state().activity, Activity::Running)
            && self.progress.host != HostTask::Finished
    }

    /// Makes the checks that come before an instruction, and then runs as many as cannot change
    /// their outcome.
    fn stretch(&mut self, code: &mut CodeCache, end: u64) -> Result<(), Trap> {
        let until_an_edit = if self.plan.edits().is_empty() {
            u64::MAX
        } else {
            self.make_due_edits()
        };
        self.pc = self.state().pc;
        let done = self.state().instructions;
        let max_steps = self.plan.recipe.options.max_steps;
        if done >= max_steps {
            return Err(Trap::Stop(StopReason::StepLimit));
        }
        self.enter_vector_if_due();
        self.pages.use_ring(self.ring());
        self.expire_watch();
        self.must_pause = false;
        let end = done
            + (end.min(max_steps) - done)
                .min(self.until_a_timer())
                .min(until_an_edit);
        loop {
            self.run_streaks(code, end);
            if self.must_pause || self.state().instructions >= end {
                break;
            }
            self.pc = self.state().pc;
            let fetched = code.slot(self.pc);
            if fetched.pc != self.pc || fetched.changes != Some(self.changes()) {
                // Nothing of another instruction may be taken for this one's if the fetch fails.
                fetched.pc = self.pc + 1;
                fetched.changes = None;
                self.check_null_call()?;
                self.fetch(fetched)?;
                if self.pc == Addr(0) {
                    fetched.changes = None;
                }
                if self.plan.has_edit_at(self.pc) {
                    fetched.changes = None;
                    if self.edit_before(fetched) {
                        return Ok(());
                    }
                }
            }
            self.step(fetched)?;
            if self.must_pause {
                break;
            }
        }
        if self.consequences.is_empty() {
            self.fire_timers();
            return Ok(());
        }
        let (waits, rest) = std::mem::take(&mut self.consequences)
            .into_iter()
            .partition::<Vec<_>, _>(|next| {
                matches!(
                    next,
                    Consequence::Wait(..) | Consequence::Stop(_) | Consequence::Halt
                )
            });
        rest.into_iter().try_for_each(|next| self.follow_up(next))?;
        self.fire_timers();
        waits.into_iter().try_for_each(|next| self.follow_up(next))
    }

    /// Whatever lies at 0 would fail somewhere else, or boot again, and so hide the cause.
    fn check_null_call(&self) -> Result<(), Trap> {
        match self.state().scopes.kept.last() {
            Some(call)
                if self.pc == Addr(0)
                    && call.kind == ScopeKind::Call
                    && call.to == Addr(0)
                    && !self.plan.has_function_at_null =>
            {
                Err(Finding::NullCall {
                    site: Site {
                        core: self.core,
                        pc: call.from,
                    },
                }
                .into())
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn step(&mut self, fetched: &Fetched) -> Result<(), Trap> {
        self.jump = None;
        let outcome = common::execute(self, self.pc, SlotId(0), &fetched.meaning, |_, outcome| {
            outcome
        })?;
        match (outcome, fetched.code) {
            (Some(Outcome { effect, jump }), Code::Scalar(word)) => {
                self.jump = jump;
                if fetched.stack_use != StackUse::None {
                    self.check_stack(fetched.stack_use, effect)?;
                }
                self.complete(
                    fetched,
                    Body::Short { word, effect },
                    hardware_loop(self.state()),
                );
                if self.jump.is_some_and(|target| target <= self.pc)
                    && effect.shape.is(EffectKind::Nothing)
                {
                    self.jumped_back(true);
                }
                Ok(())
            }
            _ => self.rarer_step(fetched),
        }
    }

    #[inline(never)]
    fn rarer_step(&mut self, fetched: &Fetched) -> Result<(), Trap> {
        self.effects.clear();
        if let Some(slots) = &fetched.slots {
            return self.bundle(fetched, slots);
        }
        if fetched.meaning.is_privileged && self.ring() == Ring::User {
            return Err(FaultCause::Privileged.into());
        }
        self.execute_rarer(SlotId(0), &fetched.meaning, fetched.length)?;
        self.must_pause = true;
        self.complete_with_effects(fetched)
    }

    #[inline]
    fn complete_with_effects(&mut self, fetched: &Fetched) -> Result<(), Trap> {
        if fetched.stack_use != StackUse::None {
            for position in 0..self.effects.len() {
                self.check_stack(fetched.stack_use, self.effects[position])?;
            }
        }
        let mut hardware_loop = hardware_loop(self.state());
        for flat in &self.effects {
            if matches!(
                flat.shape.kind(),
                EffectKind::Special | EffectKind::Implicit
            ) && let Some(written) = hardware_loop.get_mut(usize::from(flat.shape.number()))
            {
                *written = flat.value;
            }
        }
        self.complete(
            fetched,
            Body::new(fetched.code, &self.effects),
            hardware_loop,
        );
        Ok(())
    }

    /// The vector runs in the kernel ring.
    #[inline]
    fn ring(&self) -> Ring {
        let is_user = Field::PS_RING.of(self.special(Special::Ps)) == 1
            && Field::MS_STATE.of(self.special(Special::Ms)) == 0;
        if is_user { Ring::User } else { Ring::Kernel }
    }

    #[inline(always)]
    fn complete(&mut self, fetched: &Fetched, body: Body, hardware_loop: [u32; 3]) {
        let Successor { next, looped } =
            Successor::of(self.pc + fetched.length, self.jump, hardware_loop);
        let window = self.state().window();
        self.recorder.emit_step(Step {
            core: self.core,
            window,
            pc: self.pc,
            next,
            looped,
            body,
        });
    }

    /// Adds to the effects of a scalar instruction.
    fn add(&mut self, effect: Effect) {
        self.effects.push(effect.flat(SlotId(0)));
    }

    fn set_special(&mut self, special: Special, value: u32) {
        self.add(Effect::Implicit { special, value });
    }

    fn afterwards(&mut self, consequence: Consequence) {
        self.consequences.push(consequence);
        self.must_pause = true;
    }

    fn follow_up(&mut self, consequence: Consequence) -> Result<(), Trap> {
        match consequence {
            Consequence::StartCopies => self.run_descriptors()?,
            Consequence::Return => self.check_return()?,
            Consequence::Log(stored) => self.show_ring(stored),
            Consequence::Stop(reason) => self.stop(reason),
            Consequence::Halt => self.halt(),
            Consequence::Wait(reason, polled) => self.wait(reason, polled),
            Consequence::Emit(event) => self.recorder.emit(event),
            Consequence::NewRights => self.pages.forget(),
        }
        Ok(())
    }

    fn stop(&mut self, reason: StopReason) {
        self.recorder.emit(Event::Stop(Stop {
            core: self.core,
            pc: self.pc,
            reason,
        }));
    }

    /// `code` is `None` for an instruction that could not be fetched.
    fn take(&mut self, trap: Trap, code: Option<Code>) {
        self.consequences.clear();
        match (self.as_mistake(trap), code.unwrap_or(Code::Scalar(0))) {
            (Trap::Mistake(finding), _) => {
                self.recorder.emit(Event::Finding(finding));
                self.progress.host = HostTask::Finished;
            }
            (Trap::Fault(cause, address), _) => self.fault(cause, address, code),
            (Trap::Window(cause), _) => self.enter_vector(cause),
            (Trap::Stop(reason), _) => self.stop(reason),
            (Trap::Clash(slots), Code::Bundle { encoding, bytes }) => {
                self.stop(StopReason::SlotsClash {
                    encoding,
                    bytes,
                    slots,
                })
            }
            (_, Code::Bundle { encoding, bytes }) => {
                self.stop(StopReason::AtBundle { encoding, bytes })
            }
            (_, Code::Scalar(word)) => self.stop(StopReason::NotModelled { word }),
        }
    }
}
