//! The cores: an interpreter for the scalar instructions.

mod access;
mod execute;
mod windows;

use crate::address::{Addr, CoreId};
use crate::engine::Plan;
use crate::engine::Recorder;
use crate::isa::flix;
use crate::isa::{Family, Instruction, Special, word_of};
use crate::model::CoreState;
use crate::model::Progress;
use crate::model::event::*;
use access::Permissions;

/// A run that has written to more than this stops, before it can exhaust the host.
pub const MAX_WRITTEN_MEMORY: usize = 96 << 20;
const DECODE_SLOTS: usize = 1 << 12;

/// Why an instruction did not complete.
enum Trap {
    Fault(FaultCause, Addr),
    Stop(StopReason),
}

impl From<FaultCause> for Trap {
    fn from(cause: FaultCause) -> Self {
        Self::Fault(cause, Addr(0))
    }
}

/// Keeps what it has decoded, and nothing that a run depends on.
pub struct Interpreter {
    /// Keyed by the word rather than its address, so code that changes needs no flush.
    decoded: Vec<(u32, Option<Instruction>)>,
}

/// One core, during its turn.
struct Cpu<'a> {
    interpreter: &'a mut Interpreter,
    plan: &'a Plan<'a>,
    recorder: &'a mut Recorder,
    progress: &'a mut Progress,
    core: CoreId,
    pc: Addr,
    /// The instruction at `pc`, once it is fetched.
    word: Option<u32>,
    permissions: Permissions,
}

impl Default for Interpreter {
    fn default() -> Self {
        Self { decoded: vec![(u32::MAX, None); DECODE_SLOTS] }
    }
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
        let permissions = Permissions::default();
        let mut cpu = Cpu { interpreter: self, plan, recorder, progress, core, pc: Addr(0), word: None, permissions };
        let Err(trap) = (0..instructions).try_for_each(|_| cpu.step()) else { return };
        let (pc, word) = (cpu.pc, cpu.word);
        recorder.emit(match trap {
            Trap::Fault(cause, address) => Event::Fault(Fault { core, pc, word, cause, address }),
            Trap::Stop(reason) => Event::Stop(Stop { core, pc, reason }),
        });
    }

    #[inline]
    fn decode(&mut self, word: u32) -> Option<Instruction> {
        let slot = &mut self.decoded[(word.wrapping_mul(0x9E37_79B1) >> 20) as usize % DECODE_SLOTS];
        if slot.0 != word {
            *slot = (word, Instruction::decode(word));
        }
        slot.1
    }
}

impl Cpu<'_> {
    #[inline]
    fn state(&self) -> &CoreState {
        self.recorder.state().core(self.core)
    }

    #[inline]
    fn step(&mut self) -> Result<(), Trap> {
        (self.pc, self.word) = (self.state().pc, None);
        if self.state().instructions >= self.plan.recipe.options.max_steps {
            return Err(Trap::Stop(StopReason::StepLimit));
        }
        let word = self.fetch()?;
        self.word = Some(word);
        let Some(instruction) = self.interpreter.decode(word) else {
            return Err(Family::of(word).map_or(FaultCause::IllegalOpcode.into(), |_| self.not_modelled()));
        };
        let outcome = self.execute(instruction)?;

        let (state, pc) = (self.state(), self.pc);
        let mut step =
            Step { core: self.core, window: state.window(), pc, word, next: pc, looped: false, effect: outcome.effect };
        step.looped = step.end() == Addr(state.special(Special::Lend))
            && state.special(Special::Lcount) != 0
            && outcome.jump.is_none()
            && !matches!(outcome.effect, Effect::Loop { .. });
        step.next = if step.looped { Addr(state.special(Special::Lbeg)) } else { outcome.jump.unwrap_or(step.end()) };
        self.recorder.emit(Event::Step(step));

        match outcome.effect {
            Effect::Special { .. } | Effect::Exchange { .. } | Effect::Mpu { .. } => {
                self.permissions = Permissions::default()
            }
            Effect::None if outcome.jump == Some(pc) => return Err(Trap::Stop(StopReason::Spin)),
            _ => {}
        }
        outcome.stop.map_or(Ok(()), |reason| Err(Trap::Stop(reason)))
    }

    #[cold]
    fn not_modelled(&self) -> Trap {
        Trap::Stop(StopReason::NotModelled { word: self.word.unwrap_or_default() })
    }

    /// A bundle can be read, but not executed.
    #[cold]
    fn bundle(&self) -> Trap {
        let mut bytes: [u8; flix::LONGEST] = std::array::from_fn(|offset| self.peek(self.pc + offset as u32).value);
        let Some(encoding) = self.plan.placed.dialect_at(self.pc).encoding() else {
            return Trap::Stop(StopReason::NotModelled { word: word_of(&bytes[..3]) });
        };
        let length = encoding.length(word_of(&bytes));
        bytes[length as usize..].fill(0);
        Trap::Stop(StopReason::AtBundle { encoding, bytes })
    }
}
