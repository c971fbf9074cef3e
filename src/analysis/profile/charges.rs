//! Follows the clocks again from the events, and charges each cycle to an instruction and a call stack.

use super::names::{NamedStack, NamedStacks};
use super::{CallCycles, Cost};
use crate::address::{Addr, CoreId, MAX_CORES, Region};
use crate::isa::meaning::Action;
use crate::isa::{Code, flix};
use crate::model::event::{Event, Kind, KindSet, Step, StopReason, Task};
use crate::model::{Activity, Cell, Clocks, EventIndex, LOOKAHEAD, Scope, State, stall_of};
use crate::timeline::{Timeline, ahead, visit};
use crate::trace::{ReadyChunk, Result};
use foldhash::HashMap;

/// Calls that go deeper than this are charged to the stack at this depth.
const DEEPEST: usize = 256;

/// Where a run's cycles go, by address.
pub struct Charges<'a> {
    pub calls: Vec<CallCycles>,
    pub stacks: NamedStacks<'a>,
    /// What each instruction costs under each stack of callers, in the order of their addresses.
    pub costs: Vec<(Addr, NamedStack, Cost)>,
}

#[derive(Default)]
struct Thread {
    /// The calls that the core is in within the kernel, each by its event, and with the stack that it made.
    calls: Vec<(EventIndex, NamedStack)>,
    context: Context,
    /// The account of the last instruction, which is charged with any sleep that follows it, and whether it jumped.
    last: usize,
    has_jumped: bool,
    /// The cycles that it has been charged with since the call began.
    spent: u64,
}

/// What an instruction is charged to: a call stack, or none outside every kernel. Its core may not be among those
/// that are asked for.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Context(usize);

impl Context {
    fn new(stack: Option<NamedStack>, is_counted: bool) -> Self {
        Self(stack.map_or(0, |stack| 2 * (stack.0 + 1) + usize::from(is_counted)))
    }

    fn stack(self) -> Option<NamedStack> {
        (self.0 / 2).checked_sub(1).map(NamedStack)
    }

    fn is_counted(self) -> bool {
        self.0 % 2 == 1
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    pc: Addr,
    code: Code,
    context: Context,
}

struct Account {
    place: Place,
    /// The instruction's stall, and whether it has a `memw`.
    timing: (u32, bool),
    cost: Cost,
    /// The accounts that were last charged after this one, without a jump and with one. Trying them first saves most lookups.
    next: [usize; 2],
}

impl Account {
    /// No instruction has this code, since a scalar one has at most three bytes.
    const BEFORE_THE_FIRST: Self = Self {
        place: Place {
            pc: Addr(0),
            code: Code::Scalar(u32::MAX),
            context: Context(0),
        },
        timing: (0, false),
        cost: Cost {
            cycles: 0,
            instructions: 0,
        },
        next: [0; 2],
    };
}

struct Profiler<'a> {
    timeline: &'a Timeline,
    /// Whether each core's costs are asked for.
    is_counted: [bool; MAX_CORES],
    /// What a jump costs beyond its cycle, and whether there are windows that cost more.
    taken_branch: u32,
    has_windows: bool,
    /// Whether the run calls no kernel, so that all of it counts.
    is_whole: bool,
    is_in_call: bool,
    clocks: Clocks,
    threads: [Thread; MAX_CORES],
    stacks: NamedStacks<'a>,
    accounts: Vec<Account>,
    account_ids: HashMap<Place, usize>,
    /// Each instruction's stall, and whether it has a `memw`.
    timings: HashMap<(Addr, Code), (u32, bool)>,
    calls: Vec<CallCycles>,
}

/// The kernel that `event` calls. The runtime's own calls of a library are left out.
fn kernel_called(event: &Event) -> Option<String> {
    match event {
        Event::KernelCall(call) if !["_start", "fini"].contains(&&*call.name) => {
            Some(call.name.clone())
        }
        Event::Request(request) if let Task::Kernel { id, .. } = request.task => Some(id.label()),
        _ => None,
    }
}

impl<'a> Profiler<'a> {
    fn timing_of(&mut self, index: EventIndex, step: &Step) -> Result<(u32, bool)> {
        let (target, code) = (self.timeline.target(), step.code());
        let Some(cycles) = &target.cycles else {
            return Ok((0, false));
        };
        if let Some(&known) = self.timings.get(&(step.pc, code)) {
            return Ok(known);
        }
        let after = Region::new(step.end(), ((LOOKAHEAD + 1) * flix::LONGEST) as u32);
        let bytes = Cell::values(&self.timeline.read_as(index, step.core, after)?);
        let encoding = target.runtime.as_ref().map(|_| target.flix).or(self
            .timeline
            .symbols()
            .dialect_at(step.pc)
            .encoding());
        let mut rest = bytes.into_iter();
        let later = std::iter::from_fn(|| Code::read(encoding, |_| rest.next().ok_or(())).ok());
        let is_fence = code
            .decoded()
            .operations()
            .into_iter()
            .flatten()
            .any(|own| matches!(own.meaning().action, Action::Fence));
        let timing = (
            stall_of(cycles, [code].into_iter().chain(later.take(LOOKAHEAD))),
            is_fence,
        );
        self.timings.insert((step.pc, code), timing);
        Ok(timing)
    }

    /// Finds the account of an instruction that was not expected, and expects it the next time.
    #[inline(never)]
    fn account_of(&mut self, index: EventIndex, step: &Step) -> Result<usize> {
        let place = Place {
            pc: step.pc,
            code: step.code(),
            context: self.threads[step.core.index()].context,
        };
        let account = match self.account_ids.get(&place) {
            Some(&known) => known,
            None => {
                let timing = self.timing_of(index, step)?;
                self.accounts.push(Account {
                    place,
                    timing,
                    cost: Cost::default(),
                    next: [0; 2],
                });
                *self
                    .account_ids
                    .entry(place)
                    .or_insert(self.accounts.len() - 1)
            }
        };
        let thread = &self.threads[step.core.index()];
        self.accounts[thread.last].next[usize::from(thread.has_jumped)] = account;
        Ok(account)
    }

    /// Moves the core's clock on by what an instruction waits for windows, and gives those cycles.
    #[inline(never)]
    fn wait_for_windows(&mut self, step: &Step, (stall, is_fence): (u32, bool)) -> u64 {
        let start = self.clocks.cores[step.core.index()].now;
        if is_fence {
            self.clocks.cores[step.core.index()].fence();
        }
        self.clocks.charge(
            step.core,
            self.timeline.target(),
            step.flat_effects(),
            stall,
        );
        self.clocks.cores[step.core.index()].now - start
    }

    #[inline(always)]
    fn charge(&mut self, core: CoreId, cost: Cost) {
        let thread = &mut self.threads[core.index()];
        let account = &mut self.accounts[thread.last];
        account.cost += cost;
        thread.spent += if account.place.context.stack().is_some() {
            cost.cycles
        } else {
            0
        };
    }

    /// Gives the latest call the cycles that have been charged since it began.
    fn end_call(&mut self) {
        let cores = self
            .calls
            .last_mut()
            .into_iter()
            .flat_map(|call| &mut call.cores);
        cores
            .zip(&mut self.threads)
            .for_each(|(cycles, thread)| *cycles += std::mem::take(&mut thread.spent));
    }

    #[inline(always)]
    fn see_step(&mut self, index: EventIndex, step: &Step) -> Result<()> {
        let (core, thread) = (step.core, &self.threads[step.core.index()]);
        let mut account = self.accounts[thread.last].next[usize::from(thread.has_jumped)];
        let expected = &self.accounts[account].place;
        if expected.pc != step.pc
            || expected.context != thread.context
            || !step.has_code(&expected.code)
        {
            account = self.account_of(index, step)?;
        }
        let timing @ (stall, is_fence) = self.accounts[account].timing;
        let may_wait = is_fence
            || (self.has_windows && step.any_effect(|effect| effect.shared_access().is_some()));
        let waited = if may_wait {
            self.wait_for_windows(step, timing)
        } else {
            0
        };
        let has_jumped = step.next != step.end();
        let cycles =
            u64::from(1 + stall + self.taken_branch * u32::from(has_jumped && !step.looped));
        self.clocks.cores[core.index()].now += cycles;
        let thread = &mut self.threads[core.index()];
        (thread.last, thread.has_jumped) = (account, has_jumped);
        self.charge(
            core,
            Cost {
                cycles: cycles + waited,
                instructions: 1,
            },
        );
        Ok(())
    }

    /// Follows the core into and out of calls, after event `index` has left it in `scopes`.
    fn follow(&mut self, index: EventIndex, core: CoreId, scopes: &[Scope]) {
        let (Thread { calls, context, .. }, is_counted) = (
            &mut self.threads[core.index()],
            self.is_counted[core.index()],
        );
        let is_open = |event| {
            scopes
                .binary_search_by_key(&event, |scope| scope.event)
                .is_ok()
        };
        while calls.pop_if(|&mut (event, _)| !is_open(event)).is_some() {}
        *context = Context::new(
            calls
                .last()
                .map(|&(_, stack)| stack)
                .or(self.is_whole.then_some(NamedStacks::EMPTY)),
            is_counted,
        );
        let Some(call) = scopes
            .last()
            .filter(|scope| scope.event == index && scope.is_call())
        else {
            return;
        };
        let callee = match context.stack() {
            Some(stack) if calls.len() >= DEEPEST => stack,
            Some(caller) => self.stacks.within(caller, call.from),
            None if self.is_in_call && !self.timeline.symbols().is_built_in(call.to) => {
                NamedStacks::EMPTY
            }
            None => return,
        };
        *context = Context::new(Some(callee), is_counted);
        calls.push((index, callee));
    }

    fn see_chunk(&mut self, chunk: &ReadyChunk, state: &mut State) -> Result<()> {
        let mut outcome = Ok(());
        chunk.each(
            #[inline(always)]
            |index, event| {
                if outcome.is_ok() {
                    outcome = self.see(index, event, state);
                }
            },
        )?;
        outcome
    }

    #[inline(always)]
    fn see(&mut self, index: EventIndex, event: &Event, state: &mut State) -> Result<()> {
        let Event::Step(step) = event else {
            self.see_other(index, event, state);
            return Ok(());
        };
        self.see_step(index, step)?;
        let core = state.core_mut(step.core);
        if core.apply_step(index, step) {
            self.follow(index, step.core, &core.scopes.kept);
        }
        Ok(())
    }

    #[inline(never)]
    fn see_other(&mut self, index: EventIndex, event: &Event, state: &mut State) {
        let target = self.timeline.target();
        match event {
            Event::Copy(copy) => self.clocks.start_copy(copy, target, false),
            Event::Wake(core) if matches!(state.core(*core).activity, Activity::Asleep(stop) if stop.reason == StopReason::Polling) =>
            {
                let start = self.clocks.cores[core.index()].now;
                self.clocks.wake(*core);
                self.charge(
                    *core,
                    Cost {
                        cycles: self.clocks.cores[core.index()].now - start,
                        instructions: 0,
                    },
                );
            }
            Event::KernelCall(_) | Event::Request(_) => {
                self.clocks.begin_call();
                self.end_call();
                let kernel = kernel_called(event);
                self.is_in_call = kernel.is_some();
                self.calls.extend(kernel.map(|kernel| CallCycles {
                    kernel,
                    cores: vec![0; target.cores.into()],
                }));
            }
            _ => {}
        }
        state.apply(index, event);
        if let Some(core) = event.core() {
            self.follow(index, core, &state.core(core).scopes.kept);
        }
    }

    fn into_charges(mut self) -> Charges<'a> {
        self.end_call();
        let charged = self.accounts.iter().filter(|account| {
            account.place.context.is_counted() && account.cost != Cost::default()
        });
        let mut costs = Vec::from_iter(charged.filter_map(|account| {
            Some((
                account.place.pc,
                account.place.context.stack()?,
                account.cost,
            ))
        }));
        costs.sort_by_key(|&(pc, stack, _)| (pc, stack));
        Charges {
            calls: self.calls,
            stacks: self.stacks,
            costs,
        }
    }
}

impl<'a> Charges<'a> {
    /// Reads the whole run. With `only`, the costs are of that core alone.
    pub fn of(timeline: &'a Timeline, only: Option<CoreId>) -> Result<Self> {
        let mut is_whole = true;
        visit(
            timeline,
            &KindSet::of(&[Kind::Request]),
            timeline.events(),
            |_, event| is_whole &= kernel_called(event).is_none(),
        )?;
        let whole = CallCycles {
            kernel: timeline.recipe().subject().into(),
            cores: vec![0; timeline.target().cores.into()],
        };
        let is_counted = std::array::from_fn(|core| only.is_none_or(|only| only.index() == core));
        let mut profiler = Profiler {
            timeline,
            is_counted,
            taken_branch: timeline
                .target()
                .cycles
                .map_or(0, |cycles| cycles.taken_branch),
            has_windows: timeline.target().cycles.is_some()
                && !timeline.target().memories.is_empty(),
            is_whole,
            is_in_call: false,
            clocks: Clocks::default(),
            threads: is_counted.map(|is_counted| Thread {
                context: Context::new(is_whole.then_some(NamedStacks::EMPTY), is_counted),
                ..Thread::default()
            }),
            stacks: NamedStacks::new(timeline.symbols()),
            accounts: vec![Account::BEFORE_THE_FIRST],
            account_ids: HashMap::default(),
            timings: HashMap::default(),
            calls: Vec::from_iter(is_whole.then_some(whole)),
        };
        let mut state = State::default();
        let read = |summary| timeline.ready(summary, true);
        ahead(
            timeline.summaries(),
            || read,
            |chunks| {
                for chunk in chunks {
                    profiler.see_chunk(&chunk?, &mut state)?;
                }
                Ok(profiler.into_charges())
            },
        )
    }
}
