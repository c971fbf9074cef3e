//! Where a run's cycles go, by function and by line.

mod charges;
mod names;

use crate::address::CoreId;
use crate::program::dwarf::SourceLine;
use crate::symbols::Symbols;
use crate::timeline::Timeline;
use crate::trace::Result;
use charges::Charges;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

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

fn cost_of<'a>(all: &'a mut BTreeMap<String, FunctionCost>, name: &str) -> &'a mut FunctionCost {
    all.entry(name.into()).or_insert_with(|| FunctionCost {
        name: name.into(),
        ..FunctionCost::default()
    })
}

impl Profile {
    /// Reads the whole run. With `only`, the functions, lines and stacks are of that core alone.
    pub fn of(timeline: &Timeline, only: Option<CoreId>) -> Result<Self> {
        Charges::of(timeline, only).map(|charges| Self::named(charges, timeline.symbols()))
    }

    fn named(
        Charges {
            calls,
            stacks: mut named,
            costs,
        }: Charges,
        symbols: &Symbols,
    ) -> Self {
        let mut profile = Self::default();
        let (mut functions, mut lines) = (BTreeMap::<String, FunctionCost>::new(), BTreeMap::new());
        let mut cycles = BTreeMap::<_, u64>::new();
        for at_one_address in costs.chunk_by(|(one, ..), (other, ..)| one == other) {
            let mut own = Cost::default();
            for &(pc, stack, cost) in at_one_address {
                *cycles.entry(named.within(stack, pc)).or_default() += cost.cycles;
                own += cost;
            }
            let pc = at_one_address[0].0;
            let (name, line) = (named.innermost_at(pc), symbols.line_at(pc).cloned());
            let function = cost_of(&mut functions, &name);
            function.own += own;
            function.line = function.line.take().or(line.clone());
            let key = (
                name.clone(),
                line.as_ref().map(|line| (line.path.clone(), line.number)),
            );
            let unused = || LineCost {
                function: name,
                line,
                own: Cost::default(),
            };
            lines.entry(key).or_insert_with(unused).own += own;
        }
        for (stack, cycles) in cycles {
            let names = named.names_in(stack);
            for name in BTreeSet::from_iter(&names) {
                cost_of(&mut functions, name).total += cycles;
            }
            profile.stacks.insert(names, cycles);
        }
        (profile.calls, profile.functions, profile.lines) = (
            calls,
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

    /// The profile of a run whose target has a `[cycles]` table, for a screen that cannot wait. A long
    /// run's is worked out on another thread, and this gives `None` until that is done.
    pub fn if_ready(timeline: &Timeline) -> Option<Arc<Self>> {
        /// A run of no more events than this is profiled within a frame.
        const QUICK: u64 = 100_000;
        let is_timed =
            timeline.target().cycles.is_some() && timeline.recipe().options.schedule.is_none();
        let work = |whole: &Timeline| Self::of(whole, None).ok().map(Arc::new);
        let kept = (is_timed && timeline.ending() != crate::trace::Ending::Recording)
            .then(|| timeline.in_background(QUICK, work))??;
        Option::clone(&kept)
    }
}
