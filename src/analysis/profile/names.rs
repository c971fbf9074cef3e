//! Names the call stacks of a profile. A recursion makes millions that differ only in their addresses, and those are one here.

use crate::address::Addr;
use crate::program::Spot;
use crate::symbols::Symbols;
use foldhash::HashMap;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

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

/// A stack of functions' names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NamedStack(pub usize);

/// Each stack of names, once.
pub struct NamedStacks<'a> {
    functions: FunctionNames<'a>,
    at_address: HashMap<Addr, Rc<[Rc<str>]>>,
    /// Each stack from number 1 on, as its caller's and its last name.
    stacks: Vec<(NamedStack, Rc<str>)>,
    numbers: HashMap<(NamedStack, Rc<str>), NamedStack>,
    /// The answers of [`Self::within`], which is asked at every call.
    known: HashMap<(NamedStack, Addr), NamedStack>,
}

impl<'a> NamedStacks<'a> {
    pub const EMPTY: NamedStack = NamedStack(0);

    pub fn new(symbols: &'a Symbols) -> Self {
        let unnamed = OnceCell::new();
        Self {
            functions: FunctionNames { symbols, unnamed },
            at_address: HashMap::default(),
            stacks: Vec::new(),
            numbers: HashMap::default(),
            known: HashMap::default(),
        }
    }

    fn names_at(&mut self, pc: Addr) -> Rc<[Rc<str>]> {
        let look_up = || self.functions.at(pc).into_iter().map(Rc::from).collect();
        self.at_address.entry(pc).or_insert_with(look_up).clone()
    }

    /// The name of the function that the instruction at `pc` belongs to, which may be inlined.
    pub fn innermost_at(&mut self, pc: Addr) -> String {
        self.names_at(pc)
            .last()
            .map(Rc::to_string)
            .unwrap_or_default()
    }

    /// The stack at `pc`, in a function that `caller` has called.
    pub fn within(&mut self, caller: NamedStack, pc: Addr) -> NamedStack {
        if let Some(&known) = self.known.get(&(caller, pc)) {
            return known;
        }
        let stack = self.names_at(pc).iter().fold(caller, |outer, name| {
            *self
                .numbers
                .entry((outer, name.clone()))
                .or_insert_with(|| {
                    self.stacks.push((outer, name.clone()));
                    NamedStack(self.stacks.len())
                })
        });
        *self.known.entry((caller, pc)).or_insert(stack)
    }

    /// Its names, the outermost first.
    pub fn names_in(&self, stack: NamedStack) -> Vec<String> {
        let parts = |stack: NamedStack| self.stacks.get(stack.0.checked_sub(1)?);
        let outwards = std::iter::successors(parts(stack), |&&(caller, _)| parts(caller));
        let mut names = Vec::from_iter(outwards.map(|(_, name)| name.to_string()));
        names.reverse();
        names
    }
}
