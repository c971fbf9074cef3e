//! The cores: an interpreter of each operation's [`crate::isa::meaning::Meaning`].

mod access;
mod cache;
mod devices;
mod execute;
mod windows;

use super::{Plan, Recorder};
use crate::address::{Addr, CoreId, MAX_CORES};

use crate::isa::mpu::Ring;
use crate::isa::{Code, Field, Special};
use crate::model::event::*;
use crate::model::{CoreState, Progress};
use cache::{CodeCache, Fetched, PageCache};

/// A run that has written to more than this stops, before it can exhaust the host.
pub const MAX_WRITTEN_MEMORY: usize = 96 << 20;

/// Why an instruction did not complete.
enum Trap {
    Fault(FaultCause, Addr),
    Stop(StopReason),
    NotModelled,
}

impl From<FaultCause> for Trap {
    fn from(cause: FaultCause) -> Self {
        Self::Fault(cause, Addr(0))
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
    /// The rest are about the instruction that is being worked out.
    pc: Addr,
    effects: Effects,
    jump: Option<Addr>,
    /// What follows once it has completed.
    consequence: Option<Consequence>,
}

enum Consequence {
    Stop(StopReason),
    Console(Vec<u8>),
    /// It changed something that decides which accesses are allowed.
    NewRights,
}

impl Interpreter {
    /// Runs `core` for `instructions`, or until it stops or faults.
    pub fn run(
        &mut self,
        plan: &Plan,
        recorder: &mut Recorder,
        progress: &mut Progress,
        core: CoreId,
        instructions: u32,
    ) {
        let (code, pages) = &mut **self.caches[core.index()].get_or_insert_default();
        let mut cpu = Cpu {
            plan,
            recorder,
            progress,
            core,
            pages,
            pc: Addr(0),
            effects: Effects::default(),
            jump: None,
            consequence: None,
        };
        let Err(trap) = cpu.run(code, instructions.into()) else {
            return;
        };
        let pc = cpu.pc;
        let fetched = code.slot(pc);
        recorder.emit(match trap {
            Trap::Fault(cause, address) => {
                let code = (fetched.pc == pc).then_some(fetched.code);
                Event::Fault(Box::new(Fault {
                    core,
                    pc,
                    code,
                    cause,
                    address,
                }))
            }
            Trap::Stop(reason) => Event::Stop(Stop { core, pc, reason }),
            Trap::NotModelled => Event::Stop(Stop {
                core,
                pc,
                reason: stop_at(fetched.code),
            }),
        });
    }
}

fn stop_at(code: Code) -> StopReason {
    match code {
        Code::Scalar(word) => StopReason::NotModelled { word },
        Code::Bundle { encoding, bytes } => StopReason::AtBundle { encoding, bytes },
    }
}

impl Cpu<'_> {
    #[inline(always)]
    fn state(&self) -> &CoreState {
        self.recorder.state().core(self.core)
    }

    fn run(&mut self, code: &mut CodeCache, instructions: u64) -> Result<(), Trap> {
        let allowed = self
            .plan
            .recipe
            .options
            .max_steps
            .saturating_sub(self.state().instructions);
        for _ in 0..instructions.min(allowed) {
            self.pc = self.state().pc;
            let fetched = code.slot(self.pc);
            if fetched.pc != self.pc || fetched.changes != Some(self.changes()) {
                // Nothing of another instruction may be taken for this one's if the fetch fails.
                fetched.pc = self.pc + 1;
                fetched.changes = None;
                self.fetch(fetched)?;
            }
            self.step(fetched)?;
        }
        if allowed < instructions {
            self.pc = self.state().pc;
            return Err(Trap::Stop(StopReason::StepLimit));
        }
        Ok(())
    }

    #[inline(always)]
    fn step(&mut self, fetched: &Fetched) -> Result<(), Trap> {
        self.jump = None;
        match (
            self.execute_common(SlotId(0), &fetched.meaning)?,
            fetched.code,
        ) {
            (Some(effect), Code::Scalar(word)) => {
                if self.jump == Some(self.pc) && effect.shape.is(EffectKind::Nothing) {
                    self.consequence = Some(Consequence::Stop(StopReason::Spin));
                }
                let special = |special| self.state().special(special);
                let hardware_loop = [
                    special(Special::Lbeg),
                    special(Special::Lend),
                    special(Special::Lcount),
                ];
                self.complete(fetched, Body::Short { word, effect }, hardware_loop)
            }
            _ => self.rarer_step(fetched),
        }
    }

    #[inline(never)]
    fn rarer_step(&mut self, fetched: &Fetched) -> Result<(), Trap> {
        self.effects.clear();
        if fetched.meaning.is_privileged && self.ring() == Ring::User {
            return Err(FaultCause::Privileged.into());
        }
        self.execute_rarer(SlotId(0), &fetched.meaning, fetched.length)?;
        let hardware_loop = [Special::Lbeg, Special::Lend, Special::Lcount]
            .map(|special| self.special_afterwards(special));
        self.complete(
            fetched,
            Body::new(fetched.code, &self.effects),
            hardware_loop,
        )
    }

    /// Once the effects so far have been applied.
    fn special_afterwards(&self, wanted: Special) -> u32 {
        let written = self
            .effects
            .iter()
            .rev()
            .find_map(|flat| match flat.effect()? {
                Effect::Special { special, value } if special == wanted => Some(value),
                _ => None,
            });
        written.unwrap_or(self.state().special(wanted))
    }

    fn ring(&self) -> Ring {
        match Field::PS_RING.of(self.state().special(Special::Ps)) {
            0 => Ring::Kernel,
            _ => Ring::User,
        }
    }

    /// The step is put together only as it is emitted: a reference to it would keep it out of the
    /// processor's registers.
    #[inline(always)]
    fn complete(
        &mut self,
        fetched: &Fetched,
        body: Body,
        [loop_start, loop_end, count]: [u32; 3],
    ) -> Result<(), Trap> {
        let state = self.state();
        let end = self.pc + fetched.length;
        let is_at_loop_end = end == Addr(loop_end) && self.jump.is_none();
        let looped = is_at_loop_end && count != 0;
        let next = match looped {
            true => Addr(loop_start),
            false => self.jump.unwrap_or(end),
        };
        let window = state.window();
        self.recorder.emit_step(Step {
            core: self.core,
            window,
            pc: self.pc,
            next,
            looped,
            body,
        });
        if self.consequence.is_some() {
            self.follow_up()?;
        }
        Ok(())
    }

    #[cold]
    fn follow_up(&mut self) -> Result<(), Trap> {
        match self.consequence.take() {
            Some(Consequence::Stop(reason)) => return Err(Trap::Stop(reason)),
            Some(Consequence::Console(bytes)) => {
                let output = ConsoleOutput {
                    core: self.core,
                    bytes,
                };
                self.recorder.emit(Event::Console(Box::new(output)));
            }
            Some(Consequence::NewRights) => self.pages.forget(),
            None => {}
        }
        Ok(())
    }
}
