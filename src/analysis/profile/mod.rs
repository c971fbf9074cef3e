//! Where a run's cycles go, by function and by line.

mod charges;

use crate::address::{Addr, CoreId};
use crate::program::Spot;
use crate::program::dwarf::SourceLine;
use crate::symbols::Symbols;
use crate::timeline::Timeline;
use crate::trace::Result;
use charges::Charges;
use std::cell::OnceCell;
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

struct FunctionNames<'a> {
    symbols: &'a Symbols,
    /// The starts of the functions that no symbol names, in order. Finding them reads all the code.
    unnamed: OnceCell<Vec<Spot>>,
}

impl FunctionNames<'_> {
    fn without_symbol(&self, pc: Addr) -> Option<String> {
        let (program, spot) = (self.symbols.program(), self.symbols.spot(pc));
        let starts = self.unnamed.get_or_init(|| {
            let all = program
                .sections()
                .flat_map(|section| program.unnamed_functions(section.id));
            Vec::from_iter(BTreeSet::from_iter(all))
        });
        let &start = starts[..starts.partition_point(|&start| start <= spot)].last()?;
        (start.section == spot.section).then(|| program.unnamed_function_name(start))
    }

    /// The functions that the code at `pc` is in, from the one that holds the others inlined.
    fn at(&self, pc: Addr) -> Vec<String> {
        let symbols = self.symbols;
        let described = symbols.program().activations(symbols.spot(pc));
        let names = described
            .iter()
            .rev()
            .filter(|own| own.has_instruction() && !own.name().is_empty())
            .map(|own| own.name().to_owned());
        let names = Vec::from_iter(names);
        if !names.is_empty() {
            return names;
        }
        let plain = symbols
            .function_at(pc)
            .and_then(|function| symbols.function_name(function.start.address))
            .or_else(|| symbols.function_name(pc))
            .or_else(|| self.without_symbol(pc));
        vec![plain.unwrap_or("?".into())]
    }
}

impl Profile {
    /// Reads the whole run. With `only`, the functions, lines and stacks are of that core alone.
    pub fn of(timeline: &Timeline, only: Option<CoreId>) -> Result<Self> {
        Charges::of(timeline, only).map(|charges| Self::named(charges, timeline.symbols()))
    }

    fn named(
        Charges {
            calls,
            stacks,
            costs,
        }: Charges,
        symbols: &Symbols,
    ) -> Self {
        let mut profile = Self::default();
        let functions_in = FunctionNames {
            symbols,
            unnamed: OnceCell::new(),
        };
        let mut callers = vec![Vec::new()];
        for &(caller, from) in &stacks {
            callers.push([callers[caller].clone(), functions_in.at(from)].concat());
        }
        let (mut functions, mut lines) = (BTreeMap::<String, FunctionCost>::new(), BTreeMap::new());
        for (pc, stack, cost) in costs {
            let (names, line) = (
                [callers[stack].clone(), functions_in.at(pc)].concat(),
                symbols.line_at(pc).cloned(),
            );
            for name in BTreeSet::from_iter(&names) {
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
