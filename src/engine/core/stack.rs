//! Finds a stack that grows into data.
//!
//! A stack often lies in an array, and the first push enters that. So what counts is data that
//! ended well below the stack pointer when that was last set outright, as start-up code or a
//! scheduler does.

use super::{Cpu, Trap};
use crate::address::Addr;
use crate::isa::meaning::{Action, Reach};
use crate::isa::{AddressRegister, Code, Operation, Role};
use crate::model::event::{EffectKind, Event, Finding, FindingCode, FlatEffect, StackProblem};
use crate::model::{Conduct, Reported, Scope};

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

#[inline(always)]
fn sets_a1(effect: FlatEffect) -> bool {
    effect.shape.number() == 1
        && matches!(
            effect.shape.kind(),
            EffectKind::Set | EffectKind::Load | EffectKind::Entry
        )
}

impl StackUse {
    /// Whether there is nothing to learn from `effect`, outside a kernel.
    #[inline(always)]
    pub fn is_routine(self, effect: FlatEffect, conduct: &mut Conduct) -> bool {
        if self == Self::Derives && effect.shape.is(EffectKind::Set) {
            conduct.stack_sum = Addr(effect.value);
        }
        !sets_a1(effect) || (self == Self::Adjusts && Addr(effect.value) >= conduct.stack_floor)
    }

    pub fn of(code: Code) -> Self {
        code.decoded()
            .operations()
            .iter()
            .flatten()
            .map(Self::of_operation)
            .max()
            .unwrap_or(Self::None)
    }

    fn of_operation(operation: &Operation) -> Self {
        let meaning = operation.meaning();
        let writes = operation.arguments().first().is_some_and(|first| {
            matches!(first.role, Role::Write | Role::Update) && first.value == 1
        });
        let is_sum = matches!(meaning.action, Action::Compute(_, Reach::Sum { .. }))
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

impl Cpu<'_> {
    /// Before `effect` is applied.
    #[inline]
    pub(super) fn check_stack(&mut self, usage: StackUse, effect: FlatEffect) -> Result<(), Trap> {
        let is_routine = usage.is_routine(effect, self.conduct()) && self.runtime.is_none();
        if sets_a1(effect) && !is_routine {
            self.check_stack_closely(usage, Addr(effect.value))
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn check_stack_closely(&mut self, usage: StackUse, new: Addr) -> Result<(), Trap> {
        let old = Addr(self.state().a(AddressRegister::STACK_POINTER));
        // Clang works the new stack pointer out in another register, and copies it back.
        let sum = std::mem::take(&mut self.conduct().stack_sum);
        let is_move = usage == StackUse::Adjusts || (new == sum && sum != Addr(0));
        if let Some(runtime) = self.runtime {
            // Half of an address is in a1 while two `const16` load it.
            let has_fallen = new < runtime.stack.base
                && old >= runtime.stack.base
                && (is_move || self.plan.recipe.target.dram.contains(new));
            return if has_fallen {
                Err(self.overflow(new, runtime.stack.base).into())
            } else {
                Ok(())
            };
        }
        let floor = self.conduct().stack_floor;
        if is_move && new >= floor {
            return Ok(());
        }
        let has_grown = is_move && old >= floor;
        let once = Reported {
            code: FindingCode::StackOverflow,
            core: self.core,
            pc: Addr(0),
        };
        if has_grown && self.progress.reported.insert(once) {
            self.recorder
                .emit(Event::Finding(Box::new(self.overflow(new, floor))));
        }
        let ends = &self.plan.data_ends;
        let below = &ends[..ends.partition_point(|end| end.0 <= new.0.saturating_sub(SLACK))];
        let nearest = below.last().copied().unwrap_or_default();
        // An epilogue restores a1 from its frame pointer, which may lie close above the floor.
        self.conduct().stack_floor = if new >= old && old >= floor {
            nearest.max(floor)
        } else {
            nearest
        };
        Ok(())
    }

    fn overflow(&self, address: Addr, limit: Addr) -> Finding {
        let calls = self
            .state()
            .scopes
            .iter()
            .filter(|(_, scope)| Scope::is_call(scope))
            .count() as u32;
        Finding::StackOverflow {
            site: self.site(),
            address,
            limit,
            kind: StackProblem::Below { calls },
        }
    }
}
