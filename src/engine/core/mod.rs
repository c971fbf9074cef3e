//! The cores: an interpreter of each operation's [`Meaning`].

mod access;
mod devices;
mod execute;
mod windows;

use super::{Plan, Recorder};
use crate::address::{Addr, CoreId};
use crate::isa::meaning::{self, Action, Meaning};
use crate::isa::{Code, Decoded, Special};
use crate::model::event::*;
use crate::model::{CoreState, Progress};
use access::PageCache;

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
    decoded: Vec<Remembered>,
}

#[derive(Clone, Copy)]
struct Remembered {
    word: u32,
    meaning: Meaning,
}

/// One core, during its turn.
struct Cpu<'a> {
    plan: &'a Plan<'a>,
    recorder: &'a mut Recorder,
    progress: &'a mut Progress,
    core: CoreId,
    pages: PageCache,
    /// The rest are about the instruction that is being worked out.
    pc: Addr,
    code: Option<Code>,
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

impl Default for Interpreter {
    fn default() -> Self {
        let nothing = Remembered {
            word: u32::MAX,
            meaning: Meaning::without_operands(Action::NotModelled),
        };
        Self {
            decoded: vec![nothing; DECODE_SLOTS],
        }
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
        let pages = PageCache::default();
        let effects = Effects::default();
        let mut cpu = Cpu {
            plan,
            recorder,
            progress,
            core,
            pages,
            pc: Addr(0),
            code: None,
            effects,
            jump: None,
            consequence: None,
        };
        let Err(trap) = (0..instructions).try_for_each(|_| cpu.step(self)) else {
            return;
        };
        let pc = cpu.pc;
        let code = cpu.code;
        recorder.emit(match trap {
            Trap::Fault(cause, address) => Event::Fault(Box::new(Fault {
                core,
                pc,
                code,
                cause,
                address,
            })),
            Trap::Stop(reason) => Event::Stop(Stop { core, pc, reason }),
        });
    }

    #[inline]
    fn meaning_of(&mut self, word: u32) -> &Meaning {
        let slot =
            &mut self.decoded[(word.wrapping_mul(0x9E37_79B1) >> 20) as usize % DECODE_SLOTS];
        if slot.word != word {
            *slot = Remembered {
                word,
                meaning: decode(word),
            };
        }
        &slot.meaning
    }
}

#[cold]
fn decode(word: u32) -> Meaning {
    match Decoded::scalar(word) {
        Decoded::Scalar(operation) => operation.meaning(),
        Decoded::Unknown { family: None, .. } => {
            Meaning::without_operands(Action::Trap(meaning::Trap::IllegalOpcode))
        }
        _ => Meaning::without_operands(Action::NotModelled),
    }
}

impl Cpu<'_> {
    #[inline]
    fn state(&self) -> &CoreState {
        self.recorder.state().core(self.core)
    }

    #[inline]
    fn step(&mut self, interpreter: &mut Interpreter) -> Result<(), Trap> {
        self.pc = self.state().pc;
        self.code = None;
        self.jump = None;
        self.effects.clear();
        if self.state().instructions >= self.plan.recipe.options.max_steps {
            return Err(Trap::Stop(StopReason::StepLimit));
        }
        let code = self.fetch()?;
        self.code = Some(code);
        match code {
            Code::Scalar(word) => self.execute(SlotId(0), interpreter.meaning_of(word))?,
            Code::Bundle { encoding, bytes } => {
                return Err(Trap::Stop(StopReason::AtBundle { encoding, bytes }));
            }
        }
        self.complete(code)
    }

    #[inline]
    fn complete(&mut self, code: Code) -> Result<(), Trap> {
        let state = self.state();
        let pc = self.pc;
        let end = self.pc + code.length();
        let looped = end == Addr(state.special(Special::Lend))
            && state.special(Special::Lcount) != 0
            && self.jump.is_none()
            && !matches!(self.effects.as_slice(), [Effect::Loop { .. }]);
        let next = if looped {
            Addr(state.special(Special::Lbeg))
        } else {
            self.jump.unwrap_or(end)
        };
        let step = Step {
            core: self.core,
            window: state.window(),
            pc,
            next,
            looped,
            body: Body::new(code, &self.effects),
        };
        self.recorder.emit(Event::Step(step));

        if self.jump == Some(pc) && self.effects.as_slice().is_empty() {
            return Err(Trap::Stop(StopReason::Spin));
        }
        match self.consequence.take() {
            Some(Consequence::Stop(reason)) => return Err(Trap::Stop(reason)),
            Some(Consequence::Console(bytes)) => {
                self.recorder.emit(Event::Console(Box::new(ConsoleOutput {
                    core: self.core,
                    bytes,
                })))
            }
            Some(Consequence::NewRights) => self.pages = PageCache::default(),
            None => {}
        }
        Ok(())
    }

    #[cold]
    fn not_modelled(&self) -> Trap {
        let word = if let Some(Code::Scalar(word)) = self.code {
            word
        } else {
            0
        };
        Trap::Stop(StopReason::NotModelled { word })
    }
}
