//! Where a run's cycles go, by function and by line. It follows the clocks again from the events.

use crate::address::{Addr, CoreId, MAX_CORES, Region};
use crate::isa::meaning::Action;
use crate::isa::{Code, flix};
use crate::model::event::{Event, Kind, KindSet, Step, StopReason, Task};
use crate::model::{Activity, Cell, Clocks, EventIndex, LOOKAHEAD, Scope, State, stall_of};
use crate::program::dwarf::SourceLine;
use crate::timeline::{Timeline, visit};
use crate::trace::Result;
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

/// Calls that go deeper than this are charged to the stack at this depth.
const DEEPEST: usize = 256;

/// Some work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// How many cycles it takes, with its stalls and its sleep.
    pub cycles: u64,
    /// How many instructions it has.
    pub instructions: u64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.cycles += other.cycles;
        self.instructions += other.instructions;
    }
}

/// How long one call of a kernel takes. A run that calls none counts as one call.
#[derive(Clone, Debug)]
pub struct CallCycles {
    /// The kernel's name.
    pub kernel: String,
    /// The cycles on each core.
    pub cores: Vec<u64>,
}

/// What one function costs, summed over cores and calls.
#[derive(Clone, Debug, Default)]
pub struct FunctionCost {
    /// The function's name.
    pub name: String,
    /// The line of its first instruction that ran, if DWARF has that.
    pub line: Option<SourceLine>,
    /// The cost of its own instructions.
    pub own: Cost,
    /// Its cycles with those of its callees.
    pub total: u64,
}

/// What one source line of one function costs, summed over cores and calls.
#[derive(Clone, Debug)]
pub struct LineCost {
    /// The function that the line is in.
    pub function: String,
    /// The line, or `None` for the function's code that has none.
    pub line: Option<SourceLine>,
    /// The cost of its instructions.
    pub own: Cost,
}

/// Where the cycles of a run went.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The calls, in order.
    pub calls: Vec<CallCycles>,
    /// The functions, the dearest first. Inlined ones count too.
    pub functions: Vec<FunctionCost>,
    /// The lines, the dearest first.
    pub lines: Vec<LineCost>,
    /// Each call stack from the kernel inwards, with the cycles that were spent in its last function.
    pub stacks: BTreeMap<Vec<String>, u64>,
}

/// A call stack, as a position among [`Profiler::stacks`].
type StackId = usize;

#[derive(Default)]
struct Thread {
    /// The calls that the core is in within the kernel, each by its event, and with the stack that it made.
    calls: Vec<(EventIndex, StackId)>,
    /// The last instruction, which is charged with any sleep that follows it.
    last: Option<usize>,
}

/// An instruction under one call stack, or outside every kernel.
type Place = (Option<StackId>, Addr, Code);

struct Account {
    place: Place,
    /// The instruction's stall, and whether it has a `memw`.
    timing: (u32, bool),
    cost: Cost,
    /// The account that was charged after this one the last time. Trying it first saves most lookups.
    next: usize,
}

struct Profiler<'a> {
    timeline: &'a Timeline,
    only: Option<CoreId>,
    /// Whether the run calls no kernel, so that all of it counts.
    is_whole: bool,
    is_in_call: bool,
    clocks: Clocks,
    threads: [Thread; MAX_CORES],
    /// Each stack but the empty one, as the stack of its caller and the address of the call.
    stacks: Vec<(StackId, Addr)>,
    stack_ids: HashMap<(StackId, Addr), StackId>,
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

impl Profiler<'_> {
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

    #[inline(never)]
    fn account_of(&mut self, place: Place, index: EventIndex, step: &Step) -> Result<usize> {
        if let Some(&known) = self.account_ids.get(&place) {
            return Ok(known);
        }
        let (timing, new) = (self.timing_of(index, step)?, self.accounts.len());
        self.accounts.push(Account {
            place,
            timing,
            cost: Cost::default(),
            next: new,
        });
        self.account_ids.insert(place, new);
        Ok(new)
    }

    #[inline(always)]
    fn charge(&mut self, core: CoreId, cost: Cost) {
        let account = self.threads[core.index()]
            .last
            .map(|last| &mut self.accounts[last]);
        let Some((account, call)) = account
            .filter(|own| own.place.0.is_some())
            .zip(self.calls.last_mut())
        else {
            return;
        };
        if let Some(cycles) = call.cores.get_mut(core.index()) {
            *cycles += cost.cycles;
        }
        if self.only.is_none_or(|only| only == core) {
            account.cost += cost;
        }
    }

    #[inline(always)]
    fn see_step(&mut self, index: EventIndex, step: &Step) -> Result<()> {
        let (target, core) = (self.timeline.target(), step.core);
        let Thread { ref calls, last } = self.threads[core.index()];
        let place = (
            calls
                .last()
                .map(|&(_, stack)| stack)
                .or(self.is_whole.then_some(0)),
            step.pc,
            step.code(),
        );
        let account = match last.map(|last| self.accounts[last].next) {
            Some(next) if self.accounts[next].place == place => next,
            _ => self.account_of(place, index, step)?,
        };
        self.accounts[last.unwrap_or(account)].next = account;
        let (start, (stall, is_fence)) = (
            self.clocks.cores[core.index()].now,
            self.accounts[account].timing,
        );
        let is_taken = step.next != step.end() && !step.looped;
        if is_fence {
            self.clocks.cores[core.index()].fence();
        }
        self.clocks.charge(core, target, step.flat_effects(), stall);
        let clock = &mut self.clocks.cores[core.index()];
        clock.now += u64::from(
            1 + stall
                + target
                    .cycles
                    .filter(|_| is_taken)
                    .map_or(0, |cycles| cycles.taken_branch),
        );
        let cycles = clock.now - start;
        self.threads[core.index()].last = Some(account);
        self.charge(
            core,
            Cost {
                cycles,
                instructions: 1,
            },
        );
        Ok(())
    }

    /// Follows the core into and out of calls, after event `index` has left it in `scopes`.
    fn follow(&mut self, index: EventIndex, core: CoreId, scopes: &[Scope]) {
        let calls = &mut self.threads[core.index()].calls;
        while calls
            .pop_if(|(event, _)| {
                scopes
                    .binary_search_by_key(event, |scope| scope.event)
                    .is_err()
            })
            .is_some()
        {}
        let Some(call) = scopes
            .last()
            .filter(|scope| scope.event == index && scope.is_call())
        else {
            return;
        };
        let stack = match calls
            .last()
            .map(|&(_, stack)| stack)
            .or(self.is_whole.then_some(0))
        {
            Some(stack) if calls.len() >= DEEPEST => stack,
            Some(caller) => *self
                .stack_ids
                .entry((caller, call.from))
                .or_insert_with(|| {
                    self.stacks.push((caller, call.from));
                    self.stacks.len()
                }),
            None if self.is_in_call && !self.timeline.symbols().is_built_in(call.to) => 0,
            None => return,
        };
        calls.push((index, stack));
    }

    #[inline(always)]
    fn see(&mut self, index: EventIndex, event: &Event, state: &mut State) -> Result<()> {
        let Event::Step(step) = event else {
            self.see_other(index, event, state);
            return Ok(());
        };
        self.see_step(index, step)?;
        let core = state.core_mut(step.core);
        let before = core.depth();
        core.apply_step(index, step);
        if step.is_call() || core.depth() < before {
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

    /// The functions that the code at `pc` is in, from the one that holds the others inlined.
    fn functions_at(&self, pc: Addr) -> Vec<String> {
        let symbols = self.timeline.symbols();
        let described = symbols.program().activations(symbols.spot(pc));
        let names = described
            .iter()
            .rev()
            .filter(|own| own.has_instruction() && !own.name().is_empty())
            .map(|own| own.name().to_owned());
        let names = Vec::from_iter(names);
        let plain = || {
            symbols
                .function_at(pc)
                .and_then(|function| symbols.function_name(function.start.address))
                .or_else(|| symbols.function_name(pc))
        };
        if names.is_empty() {
            vec![plain().unwrap_or("?".into())]
        } else {
            names
        }
    }

    fn into_profile(self) -> Profile {
        let (symbols, mut profile) = (self.timeline.symbols(), Profile::default());
        let mut callers = vec![Vec::new()];
        for &(caller, from) in &self.stacks {
            callers.push([callers[caller].clone(), self.functions_at(from)].concat());
        }
        let (mut functions, mut lines) = (BTreeMap::<String, FunctionCost>::new(), BTreeMap::new());
        let charged = self
            .accounts
            .iter()
            .filter(|account| account.cost != Cost::default());
        let mut costs = Vec::from_iter(
            charged.filter_map(|account| Some((account.place.1, account.place.0?, account.cost))),
        );
        costs.sort_by_key(|&(pc, stack, _)| (pc, stack));
        for (pc, stack, cost) in costs {
            let (names, line) = (
                [callers[stack].clone(), self.functions_at(pc)].concat(),
                symbols.line_at(pc).cloned(),
            );
            for name in std::collections::BTreeSet::from_iter(&names) {
                functions
                    .entry(name.clone())
                    .or_insert_with(|| FunctionCost {
                        name: name.clone(),
                        ..FunctionCost::default()
                    })
                    .total += cost.cycles;
            }
            if let Some(function) = names.last().and_then(|name| functions.get_mut(name)) {
                function.own += cost;
                function.line = function.line.take().or(line.clone());
                let key = (
                    function.name.clone(),
                    line.as_ref().map(|line| (line.path.clone(), line.number)),
                );
                lines
                    .entry(key)
                    .or_insert_with(|| LineCost {
                        function: function.name.clone(),
                        line,
                        own: Cost::default(),
                    })
                    .own += cost;
            }
            *profile.stacks.entry(names).or_default() += cost.cycles;
        }
        (profile.calls, profile.functions, profile.lines) = (
            self.calls,
            functions.into_values().collect(),
            lines.into_values().collect(),
        );
        profile
            .functions
            .sort_by_key(|function| std::cmp::Reverse(function.own.cycles));
        profile
            .lines
            .sort_by_key(|line| std::cmp::Reverse(line.own.cycles));
        profile
    }
}

impl Profile {
    /// Reads the whole run. With `only`, the functions, lines and stacks are of that core alone.
    pub fn of(timeline: &Timeline, only: Option<CoreId>) -> Result<Self> {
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
        let mut profiler = Profiler {
            timeline,
            only,
            is_whole,
            is_in_call: false,
            clocks: Clocks::default(),
            threads: Default::default(),
            stacks: Vec::new(),
            stack_ids: HashMap::default(),
            accounts: Vec::new(),
            account_ids: HashMap::default(),
            timings: HashMap::default(),
            calls: Vec::from_iter(is_whole.then_some(whole)),
        };
        let (mut state, mut outcome) = (State::default(), Ok(()));
        for summary in timeline.summaries() {
            timeline.scan(
                summary,
                |_| true,
                #[inline(always)]
                |index, event| {
                    outcome = profiler.see(index, event, &mut state);
                    if outcome.is_ok() {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    }
                },
            )?;
            std::mem::replace(&mut outcome, Ok(()))?;
        }
        Ok(profiler.into_profile())
    }

    /// The profile of a run whose target has a `[cycles]` table, for a screen that cannot wait. A long
    /// run's is worked out on another thread, and this gives `None` until that is done.
    pub fn if_ready(timeline: &Timeline) -> Option<std::sync::Arc<Self>> {
        /// A run of no more events than this is profiled within a frame.
        const QUICK: u64 = 100_000;
        #[derive(Default)]
        struct Kept(
            std::sync::OnceLock<()>,
            std::sync::OnceLock<std::sync::Arc<Profile>>,
        );

        let is_timed =
            timeline.target().cycles.is_some() && timeline.recipe().options.schedule.is_none();
        let kept = (is_timed && timeline.ending() != crate::trace::Ending::Recording)
            .then(|| timeline.memo::<Kept>())?;
        kept.0.get_or_init(|| {
            let (kept, whole) = (kept.clone(), timeline.watched(Default::default()));
            let work = std::thread::spawn(move || {
                Self::of(&whole, None).map(|profile| kept.1.set(profile.into()).is_ok())
            });
            if timeline.count() <= QUICK {
                _ = work.join();
            }
        });
        kept.1.get().cloned()
    }
}
