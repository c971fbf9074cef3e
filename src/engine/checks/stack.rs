//! Finds a stack that grows into data.
//!
//! A stack often lies in an array, and the first push enters that. So what counts is data that
//! ended well below the stack pointer when that was last set outright, as start-up code or a
//! scheduler does.

use crate::address::Addr;
use crate::engine::core::{Core, Trap};
use crate::isa::meaning::{Action, Taint};
use crate::isa::{AddressRegister, Operation, Role};
use crate::model::event::{EffectKind, Finding, FlatEffect, StackProblem};
use crate::target::Runtime;
use serde::{Deserialize, Serialize};

/// A stack's top may be rounded up past the end of its own array.
const SLACK: u32 = 64;

/// What an instruction does to a1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum StackUse {
    None,
    /// It puts a sum of a1 in another register.
    Derives,
    Adjusts,
    Sets,
}

impl StackUse {
    pub fn of(operation: &Operation) -> Self {
        let meaning = operation.meaning();
        let writes = operation.arguments().first().is_some_and(|first| {
            matches!(first.role, Role::Write | Role::Update) && first.value == 1
        });
        let is_sum = matches!(meaning.action, Action::Compute(_, Taint::Sum { .. }))
            && meaning
                .registers_read()
                .contains(&AddressRegister::STACK_POINTER);
        match meaning.action {
            _ if !writes && is_sum => Self::Derives,
            _ if !writes => Self::None,
            _ if is_sum => Self::Adjusts,
            Action::Entry | Action::MoveStackPointer => Self::Adjusts,
            _ => Self::Sets,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct StackGuard {
    /// The end of the nearest data below the stack.
    floor: Addr,
    /// The last sum of a1 that went to another register. Clang copies such a sum back to a1.
    sum: Option<Addr>,
}

impl StackGuard {
    /// Whether there is nothing more to learn from `effect`. If there is, call [`Self::check`].
    #[inline(always)]
    pub fn is_routine(
        &mut self,
        usage: StackUse,
        effect: FlatEffect,
        runtime: Option<&Runtime>,
    ) -> bool {
        let FlatEffect { shape, value, .. } = effect;
        if usage == StackUse::Derives && shape.is(EffectKind::Set) {
            self.sum = Some(Addr(value));
        }
        let sets_a1 = shape.number() == 1
            && (shape.is(EffectKind::Set)
                | shape.is(EffectKind::Load)
                | shape.is(EffectKind::Entry));
        !sets_a1
            || (usage == StackUse::Adjusts
                && Addr(value) >= runtime.map_or(self.floor, |runtime| runtime.stack.base))
    }

    /// Looks at a1's `new` value, before a1 takes it.
    pub fn check(&mut self, core: &mut Core, usage: StackUse, new: Addr) -> Result<(), Trap> {
        let old = Addr(core.state().a(AddressRegister::STACK_POINTER));
        let is_move = self.sum.take() == Some(new) || usage == StackUse::Adjusts;
        if let Some(runtime) = core.runtime {
            // Half of an address is in a1 while two `const16` load it.
            let is_address = is_move || core.plan.recipe.target.dram.contains(new);
            let has_fallen = new < runtime.stack.base && old >= runtime.stack.base && is_address;
            return if has_fallen {
                Err(overflow(core, new, runtime.stack.base).into())
            } else {
                Ok(())
            };
        }
        if is_move && new >= self.floor {
            return Ok(());
        }
        if is_move && old >= self.floor {
            core.report(core.id, Addr(0), overflow(core, new, self.floor));
        }
        let ends = &core.plan.data_ends;
        let below = &ends[..ends.partition_point(|end| end.0 <= new.0.saturating_sub(SLACK))];
        let nearest = below.last().copied().unwrap_or_default();
        // An epilogue restores a1 from its frame pointer, which may lie close above the floor.
        self.floor = if new >= old && old >= self.floor {
            nearest.max(self.floor)
        } else {
            nearest
        };
        Ok(())
    }
}

fn overflow(core: &Core, address: Addr, limit: Addr) -> Finding {
    let calls = core
        .state()
        .scopes
        .iter()
        .filter(|(_, scope)| scope.is_call())
        .count() as u32;
    Finding::StackOverflow {
        site: core.site(),
        address,
        limit,
        kind: StackProblem::Below { calls },
    }
}
