//! The registers before each event of a chunk, from its last event back.

use super::OpenChunk;
use crate::address::CoreId;
use crate::model::event::Event;
use crate::model::{CoreState, EventIndex, Register, State};
use std::hash::{BuildHasher, Hash, Hasher};

/// Which calls led to an instruction, as a hash. One address under one path comes round again only
/// in a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CallPath(u64);

impl CallPath {
    fn of(core: &CoreState) -> Self {
        const INNERMOST: usize = 32;
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        for (_, call) in core
            .scopes
            .iter()
            .filter(|(_, scope)| scope.is_call())
            .take(INNERMOST)
        {
            (call.from, call.stack_pointer).hash(&mut hasher);
        }
        Self(hasher.finish())
    }
}

struct Overwritten {
    event: EventIndex,
    core: CoreId,
    register: Register,
    value: u32,
}

pub(crate) struct Rewind {
    first: EventIndex,
    state: State,
    overwritten: Vec<Overwritten>,
    paths: Vec<CallPath>,
}

impl Rewind {
    pub fn of(chunk: &OpenChunk) -> Self {
        let mut state = chunk.keyframe.clone();
        let mut current = state.cores.each_ref().map(CallPath::of);
        let mut overwritten = Vec::with_capacity(chunk.events.len());
        let mut paths = Vec::with_capacity(chunk.events.len());
        for (index, event) in chunk.first.counting_up().zip(&chunk.events) {
            // Most steps write one register at most, and saving one that they leave alone does no harm.
            if let Event::Step(step) = event
                && let Some(register) = step.sole_register()
            {
                let core = state.core_mut(step.core);
                overwritten.push(Overwritten {
                    event: index,
                    core: step.core,
                    register: Register::Address(register),
                    value: core.physical(register),
                });
                paths.push(current[step.core.index()]);
                core.apply_step(index, step);
                continue;
            }
            let core = event.core().unwrap_or_default();
            event.register_writes(|register, _| {
                let value = state.core(core).get(register);
                overwritten.push(Overwritten {
                    event: index,
                    core,
                    register,
                    value,
                });
            });
            paths.push(current[core.index()]);
            let depth = state.core(core).depth();
            state.apply(index, event);

            if event
                .step()
                .is_none_or(|step| state.core(core).depth() != depth && step.may_change_calls())
            {
                current[core.index()] = CallPath::of(state.core(core));
            }
        }
        Self {
            first: chunk.first,
            state,
            overwritten,
            paths,
        }
    }

    /// The core's state, of which only the address and special registers are as before event
    /// `index`. Each call must ask for the same event as the last, or an earlier one.
    pub fn before(&mut self, index: EventIndex, core: CoreId) -> &CoreState {
        while let Some(old) = self.overwritten.pop_if(|old| old.event >= index) {
            self.state
                .core_mut(old.core)
                .write(old.register, Some(old.value));
        }
        self.state.core(core)
    }

    pub(crate) fn path_to(&self, index: EventIndex) -> CallPath {
        self.paths[(index - self.first) as usize]
    }
}
