//! What the bytes of an instruction mean, wherever they lie.

use crate::address::Addr;
use crate::engine::checks::StackUse;
use crate::isa::flix::{Bundle, Obstacle};
use crate::isa::meaning::{Action, Meaning, TrapKind, Vector};
use crate::isa::{Code, Decoded, Grade, WideRegister};
use crate::model::event::SlotId;

/// The quickest way in which an instruction can run. Any may have to go through the bus instead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// It is a scalar instruction, which its handler runs if it has one.
    Handler,
    /// It is a bundle, and the handlers of its slots run it.
    Slots,
    /// It is a bundle whose slots may clash, or depend on their order.
    Bus,
}

/// What else an instruction does when its handler makes it jump. The two branches come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum JumpKind {
    /// It has a target, and no effect.
    Branch,
    /// It is a bundle, or it counts a register down.
    BusyBranch,
    /// It goes where a register says, which may be a return.
    Indirect,
    Call,
    Return,
    WindowReturn,
}

/// What a bundle adds to the counts of its chunk.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub struct Tally {
    pub assumed: u32,
    pub unconfirmed: u32,
    /// The most bytes that its wide effects have.
    pub wide_bytes: u32,
    /// The cycles beyond the first that it always costs. Any instruction has this, and it depends on the code after it.
    pub stall: u32,
}

impl Tally {
    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        *self = Self {
            assumed: self.assumed + other.assumed,
            unconfirmed: self.unconfirmed + other.unconfirmed,
            wide_bytes: self.wide_bytes + other.wide_bytes,
            stall: self.stall + other.stall,
        };
    }
}

pub struct Analysed {
    pub code: Code,
    /// Those operations of a bundle that do nothing are left out.
    pub operations: Vec<(SlotId, Meaning)>,
    pub tally: Tally,
    pub stack_use: StackUse,
    pub ends_a_block: bool,
    route: Route,
}

/// One bit for each address register that it may write, then one for the pc, one for `SAR` and `BR`, one
/// for memory, and one for each wide register.
fn written_by(meaning: &Meaning) -> u128 {
    let register = |position| 1 << meaning.register(position).number();
    let wide = meaning
        .wide_results()
        .fold(0, |all, own| all | 1 << (32 + own.index()));
    wide | match meaning.action {
        Action::Branch(_) | Action::Jump => 1 << 16,
        Action::CountDown => 1 << 16 | register(0),
        Action::SetImplicit(..) => 1 << 17,
        Action::Store { .. } => 1 << 18,
        Action::Transfer(transfer) => {
            let base = meaning.base_position().filter(|_| transfer.advances());
            u128::from(transfer.is_store) << 18 | base.map_or(0, register)
        }
        _ if wide != 0 => 0,
        _ => register(0),
    }
}

fn tally_of(bundle: Bundle, operations: &[(SlotId, Meaning)]) -> Tally {
    let wide_bytes = |(_, meaning): &(_, Meaning)| match meaning.action {
        Action::Transfer(_) => size_of::<Vector>(),
        _ => meaning.wide_results().map(WideRegister::size).sum(),
    };
    Tally {
        assumed: bundle
            .slots()
            .filter(|slot| slot.has_grade(Grade::Assumed))
            .count() as u32,
        unconfirmed: bundle.slots().filter(|slot| slot.is_unconfirmed()).count() as u32,
        wide_bytes: operations.iter().map(wide_bytes).sum::<usize>() as u32,
        stall: 0,
    }
}

impl Analysed {
    pub fn of(code: Code, runs_unconfirmed: bool) -> Self {
        use Action::*;
        let decoded = code.decoded();
        let named: Vec<_> = decoded.operations().into_iter().flatten().collect();
        let mut operations = Vec::from_iter(
            (0..)
                .map(SlotId)
                .zip(named.iter().map(|operation| operation.meaning())),
        );
        let only = |action| vec![(SlotId(0), Meaning::without_operands(action))];
        let can_run = |bundle: Bundle| match bundle.obstacle() {
            Some((_, obstacle)) => runs_unconfirmed && matches!(obstacle, Obstacle::Unconfirmed(_)),
            None => bundle.table.is_some(),
        };
        let (mut tally, mut route) = (Tally::default(), Route::Handler);
        match decoded {
            Decoded::Scalar(_) => {}
            Decoded::Bundle(bundle) if can_run(bundle) => {
                operations.retain(|(_, meaning)| !matches!(meaning.action, Nothing));
                let disjoint = |all: u128, own: u128| (all & own == 0).then_some(all | own);
                let written = operations
                    .iter()
                    .map(|(_, meaning)| written_by(meaning))
                    .try_fold(0, disjoint);
                (tally, route) = (
                    tally_of(bundle, &operations),
                    written.map_or(Route::Bus, |_| Route::Slots),
                );
            }
            Decoded::Unknown { family: None, .. } => {
                operations = only(Trap(TrapKind::IllegalOpcode))
            }
            _ => operations = only(NotModelled),
        }
        let never_falls_through = |(_, meaning): &(_, Meaning)| {
            matches!(
                meaning.action,
                Jump | Call { .. }
                    | Return
                    | Entry
                    | WindowReturn
                    | Loop(_)
                    | Trap(_)
                    | NotModelled
                    | Halt
                    | Wait
                    | Simcall
            )
        };
        Self {
            code,
            ends_a_block: operations.iter().any(never_falls_through),
            operations,
            tally,
            stack_use: named
                .iter()
                .map(StackUse::of)
                .max()
                .unwrap_or(StackUse::None),
            route,
        }
    }

    pub fn jump_kind(&self) -> JumpKind {
        match (
            self.code,
            self.operations.first().map(|(_, meaning)| meaning.action),
        ) {
            (Code::Bundle { .. }, _) | (_, Some(Action::CountDown)) => JumpKind::BusyBranch,
            (_, Some(Action::Call { .. })) => JumpKind::Call,
            (_, Some(Action::Return)) => JumpKind::Return,
            (_, Some(Action::WindowReturn)) => JumpKind::WindowReturn,
            (code, _) if code.is_indirect_jump() => JumpKind::Indirect,
            _ => JumpKind::Branch,
        }
    }

    /// Only the bus can tell whether a bundle that jumps to itself has done anything else.
    pub fn route_at(&self, pc: Addr) -> Route {
        let mut meanings = self.operations.iter().map(|(_, meaning)| meaning);
        let may_be_idle = meanings.clone().all(|own| {
            matches!(
                own.action,
                Action::Branch(_) | Action::Jump | Action::MoveIf(_)
            )
        });
        match self.route {
            Route::Slots if may_be_idle && meanings.any(|own| own.target(pc) == Some(pc)) => {
                Route::Bus
            }
            route => route,
        }
    }
}
