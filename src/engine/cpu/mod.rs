//! The cores. A turn alternates between the checks that come between instructions, which are here,
//! and as many instructions as cannot change their outcome, which the interpreter runs.

mod analysed;
mod blocks;
mod bus;
mod datapath;
mod dispatch;
mod exceptions;
mod execute;
mod flow;
mod handlers;
mod interpreter;
mod interrupts;
mod pages;
mod port;
mod resolved;
mod runner;
mod simcall;
mod slots;
mod sums;
mod timed;
mod vectors;
mod windows;

use super::checks::KernelRules;
use super::core::{FollowUp, Trap, Underway};
use super::devices::Channel;
use super::edits::Editor;
use super::plan::Plan;
use super::progress::{HostTask, Progress};
use super::recorder::Recorder;
use crate::address::{CoreId, MAX_CORES};
use crate::isa::Code;
use crate::isa::meaning::Action;
use crate::model::event::{Event, Phase, StopReason};
use crate::model::{Activity, Sink};
use blocks::{BlockInstruction, Blocks};
use bus::Bus;
use interpreter::{Interpreter, Trapped};
use pages::PageCache;

/// What the interpreter remembers about one core, so as not to work it out again.
struct Caches<S> {
    blocks: Blocks<S>,
    pages: PageCache,
    /// The phase for which they were filled, how many edits had been made, and whether a hang was being proved.
    filled_for: (Phase, usize, bool),
}

impl<S: Sink + 'static> Caches<S> {
    /// They are large, so a function that makes them inline would need a large frame on each call.
    #[cold]
    #[inline(never)]
    fn new() -> Box<Self> {
        Box::new(Self {
            blocks: Blocks::new(),
            pages: PageCache::default(),
            filled_for: Default::default(),
        })
    }
}

/// Runs the cores.
pub struct Cores<S> {
    caches: [Option<Box<Caches<S>>>; MAX_CORES],
    underway: Underway,
}

impl<S: Sink + 'static> Cores<S> {
    pub fn new() -> Self {
        Self {
            caches: Default::default(),
            underway: Underway::default(),
        }
    }

    /// Gives the core `id` a turn of so many instructions. Says whether it could use it.
    pub fn turn(
        &mut self,
        plan: &Plan,
        recorder: &mut Recorder<S>,
        progress: &mut Progress,
        id: CoreId,
        instructions: u32,
    ) -> bool {
        if !matches!(
            recorder.state.core(id).activity,
            Activity::Running | Activity::Asleep(_)
        ) {
            return false;
        }
        let Caches {
            blocks,
            pages,
            filled_for,
        } = &mut **self.caches[id.index()].get_or_insert_with(Caches::new);
        // Some checks begin with a phase, and an edit between turns may have changed the core's rights.
        let now = (
            recorder.state.phase,
            progress.edits_made.len() + progress.script.done,
            progress.checks.kernel.hangs.is_proving(),
        );
        if std::mem::replace(filled_for, now) != now {
            blocks.forget();
            pages.forget_rights();
        }
        let runtime = plan
            .runtime()
            .filter(|_| recorder.state.phase == Phase::Dispatch);
        let underway = &mut self.underway;
        let mut cpu = Interpreter {
            plan,
            recorder,
            progress,
            pages,
            underway,
            id,
            runtime,
        };
        let is_running = |cpu: &Interpreter<S>| {
            matches!(cpu.recorder.state.core(id).activity, Activity::Running)
                && cpu.progress.host != HostTask::Finished
        };
        if !is_running(&cpu) {
            interrupts::wake_if_due(&mut cpu.bus());
        }
        let is_awake = is_running(&cpu);
        let done = |cpu: &Interpreter<S>| cpu.recorder.state.core(id).instructions;
        let end = done(&cpu) + u64::from(instructions);
        cpu.progress.checks.polling[id.index()].begin_turn(end);
        cpu.underway.ends_turn = false;
        while is_running(&cpu) && done(&cpu) < end && !cpu.underway.ends_turn {
            if let Err(trapped) = stretch(&mut cpu, blocks, end) {
                let (trap, code) = *trapped;
                if !take(&mut cpu.bus(), trap, code) {
                    cpu.progress.host = HostTask::Finished;
                }
            }
        }
        let done = done(&cpu);
        cpu.bus().polling().expire(done);
        is_awake
    }
}

fn editor<'e, S: Sink + 'static>(cpu: &'e mut Interpreter<S>) -> Editor<'e> {
    Editor {
        plan: cpu.plan,
        recorder: cpu.recorder,
        progress: cpu.progress,
    }
}

/// Makes the checks that come before an instruction, and then runs as many as cannot change their
/// outcome, until the core has run `end` in all.
#[inline(always)]
fn stretch<S: Sink + 'static>(
    cpu: &mut Interpreter<S>,
    blocks: &mut Blocks<S>,
    end: u64,
) -> Result<(), Trapped> {
    let mut until_an_edit = u64::MAX;
    if !cpu.plan.edits().is_empty() {
        if editor(cpu).make_due() {
            cpu.pages.forget_rights();
        }
        until_an_edit = editor(cpu).instructions_until_next();
    }
    let bus = &mut cpu.bus();
    bus.underway.pc = bus.state().pc;
    let (done, max_steps) = (bus.state().instructions, bus.plan.recipe.options.max_steps);
    if done >= max_steps {
        return Err(Box::new((Trap::Stop(StopReason::StepLimit), None)));
    }
    let until_a_timer = interrupts::until_a_timer(bus);
    exceptions::enter_vector_if_due(bus);
    bus.pages.use_ring(bus.state().ring());
    bus.polling().expire(done);
    blocks.refresh(bus);
    let budget = (end.min(max_steps) - done)
        .min(until_a_timer)
        .min(until_an_edit);
    let edit = |cpu: &mut Interpreter<S>, instruction: &BlockInstruction| {
        let is_entry = instruction
            .analysed
            .operations
            .first()
            .is_some_and(|(_, meaning)| matches!(meaning.action, Action::Entry));
        let id = cpu.id;
        if editor(cpu).make_on_reaching(id, instruction.pc()) {
            cpu.pages.forget_rights();
            return true;
        }
        editor(cpu).replace(id, instruction.end, is_entry)
    };
    if cpu.run(blocks, budget, edit)? {
        follow_up(&mut cpu.bus()).map_err(|trap| (trap, None))?;
    }
    Ok(())
}

/// Does what the last instruction has left to do. A timer fires before the core rests.
#[inline]
fn follow_up(bus: &mut Bus) -> Result<(), Trap> {
    if bus.underway.follow_ups.is_empty() {
        interrupts::fire_timers(bus);
        return Ok(());
    }
    let all = std::mem::take(&mut bus.underway.follow_ups).into_iter();
    let (rests, others): (Vec<_>, Vec<_>) = all.partition(|next| {
        matches!(
            next,
            FollowUp::Wait(..) | FollowUp::Stop(_) | FollowUp::Halt
        )
    });
    others
        .into_iter()
        .try_for_each(|next| carry_out(bus, next))?;
    interrupts::fire_timers(bus);
    rests.into_iter().try_for_each(|next| carry_out(bus, next))
}

fn carry_out(bus: &mut Bus, follow_up: FollowUp) -> Result<(), Trap> {
    let Bus {
        core,
        pages,
        checks,
        ..
    } = bus;
    match follow_up {
        FollowUp::StartCopies => {
            let polling = &mut checks.polling[core.id.index()];
            if let Some(mut channel) = Channel::of(core, &mut checks.kernel) {
                channel.run(|core, copy| {
                    polling.give_up();
                    pages.forget_if(|page| KernelRules::may_copy(core, copy, page));
                })?;
            }
            let later = std::mem::take(&mut core.underway.follow_ups);
            return later.into_iter().try_for_each(|next| carry_out(bus, next));
        }
        FollowUp::Return => checks.kernel.check_return(core)?,
        FollowUp::Log(stored) => checks.ring.show(core, stored),
        FollowUp::Stop(reason) => core.stop(reason),
        FollowUp::Halt => exceptions::halt(core),
        FollowUp::Wait(reason, polled) => interrupts::wait(bus, reason, polled),
        FollowUp::Emit(event) => core.recorder.emit(event),
        FollowUp::EndTurn => core.underway.ends_turn = true,
        FollowUp::NewRights => pages.forget_rights(),
    }
    Ok(())
}

/// Deals with an instruction that did not complete, and says whether the run goes on.
fn take(bus: &mut Bus, trap: Trap, code: Option<Code>) -> bool {
    bus.underway.follow_ups.clear();
    match (
        KernelRules::as_mistake(bus, trap),
        code.unwrap_or(Code::Scalar(0)),
    ) {
        (Trap::Mistake(finding), _) => {
            bus.recorder.emit(Event::Finding(finding));
            return false;
        }
        (Trap::Fault(cause, address), _) => exceptions::fault(bus, cause, address, code),
        (Trap::Window(cause), _) => exceptions::enter_vector(bus, cause),
        (Trap::Yield, _) => bus.end_turn_early(),
        (Trap::Stop(reason), _) => bus.stop(reason),
        (Trap::Clash(slots), Code::Bundle { encoding, bytes }) => {
            bus.stop(StopReason::SlotsClash {
                encoding,
                bytes,
                slots,
            })
        }
        (_, Code::Bundle { encoding, bytes }) => bus.stop(StopReason::AtBundle { encoding, bytes }),
        (_, Code::Scalar(word)) => bus.stop(StopReason::NotModelled { word }),
    }
    true
}
