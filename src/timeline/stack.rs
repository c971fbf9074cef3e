//! A core's whole call stack, of which a state has only the innermost part.

use super::Timeline;
use crate::address::{Addr, CoreId};
use crate::model::event::Site;
use crate::model::{EventIndex, Scope, ScopeKind, Scopes, State};
use crate::program::Function;
use crate::symbols::Symbols;
use crate::trace::Result;

/// A function that is under way.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// The call, or the entry into the vector, that began the frame.
    pub call: Scope,
    /// The frame's next instruction, or for a caller the call that it waits in.
    pub pc: Addr,
}

impl Frame {
    /// Where the function that now runs in it starts. After a tail call that is not the one that
    /// was called.
    pub fn function(&self, symbols: &Symbols) -> Addr {
        match symbols.function_at(self.pc) {
            Some(running) if !running.region().contains(self.call.to) => running.start.address,
            _ => self.call.to,
        }
    }

    /// The name of the frame's function, noting any tail call, or the cause of a vector entry.
    pub fn name(&self, symbols: &Symbols) -> String {
        if let ScopeKind::Vector(cause) = self.call.kind {
            return cause.name();
        }
        let called = symbols.name(self.call.to);
        match self.function(symbols) {
            function if function == self.call.to => called,
            function => format!("{} (by a tail call from {called})", symbols.name(function)),
        }
    }
}

impl Symbols {
    /// The function that holds `address`. Labels do not count, since a jump to one is no tail call.
    pub fn function_at(&self, address: Addr) -> Option<Function> {
        let spot = self.spot(address);
        let mut covering = self.program()[spot.section?].symbols_covering(address);
        let function = covering.find(|symbol| symbol.is_function && !symbol.is_label)?;
        Some(Function {
            start: function.spot,
            size: function.size,
        })
    }
}

impl Timeline {
    /// The nearest call that led to the instruction at `site`, which is event `index`, from a source file
    /// other than its own. Only the files whose paths are `wanted` count.
    pub(crate) fn call_from_another_file(
        &self,
        index: EventIndex,
        site: Site,
        symbols: &Symbols,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<Addr>> {
        const REACH: usize = 8;
        let file_of = |pc| symbols.line_at(pc).map(|line| &line.path);
        let is_other = |path| Some(path) != file_of(site.pc);
        let frames = self.frames(&self.state_before(index)?, site.core, REACH)?;
        let mut calls = frames.iter().take(REACH).map(|frame| frame.call.from);
        Ok(calls.find(|&from| file_of(from).is_some_and(|path| is_other(path) && wanted(path))))
    }

    /// The calls and loops that a core is in, innermost first, until `is_enough` accepts their
    /// count.
    pub(super) fn scopes_of(
        &self,
        state: &State,
        core: CoreId,
        is_enough: impl Fn(usize) -> bool,
    ) -> Result<Vec<Scope>> {
        let mut part = state.core(core).scopes.clone();
        let mut found = Vec::new();
        let mut before = EventIndex(u64::MAX);
        loop {
            found.extend(part.kept.iter().rev().filter(|scope| scope.event < before));
            match found.last() {
                Some(&Scope { event, .. })
                    if part.left_out > 0 && event < before && !is_enough(found.len()) =>
                {
                    before = event
                }
                _ => return Ok(found),
            }
            part = self.state_after(before)?.core(core).scopes.clone();
        }
    }

    pub(super) fn all_scopes(&self, state: &State, core: CoreId) -> Result<Scopes> {
        let mut kept = self.scopes_of(state, core, |_| false)?;
        kept.reverse();
        Ok(Scopes { kept, left_out: 0 })
    }

    /// A core's frames, innermost first: all of them, or at least those among the innermost `most`
    /// calls and loops.
    pub fn frames(&self, state: &State, core: CoreId, most: usize) -> Result<Vec<Frame>> {
        let mut pc = state.core(core).resting_pc();
        let scopes = self.scopes_of(state, core, |count| count >= most)?;
        let frame = |call: Scope| Frame {
            call,
            pc: std::mem::replace(&mut pc, call.from),
        };
        Ok(scopes
            .into_iter()
            .filter(Scope::is_call)
            .map(frame)
            .collect())
    }
}
