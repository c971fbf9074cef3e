//! What the registers are known to hold, as code is read in address order.
//!
//! Where paths join, a value is kept only if it is the same on each. At the head of a loop, the
//! registers that the loop writes are lost.

use super::Pointee;
use crate::address::Addr;
use crate::isa::{Op, Operation, Role};
use std::collections::HashMap;

const COUNT: usize = 16;
/// The first register that a `call8` gives to its callee.
const FIRST_OUTGOING: usize = 8;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Held {
    #[default]
    Unknown,
    /// What the first `const16` of a pair left.
    HighHalf(u32),
    Whole(Pointee),
}

/// An instruction's operations; `None` stands for an unknown one.
pub(super) struct Operations {
    pub pc: Addr,
    pub end: Addr,
    pub slots: Vec<Option<Operation>>,
}

impl Operations {
    fn known(&self) -> impl Iterator<Item = &Operation> {
        self.slots.iter().flatten()
    }

    fn branch_targets(&self) -> impl Iterator<Item = Addr> {
        let branches = self
            .known()
            .filter(|known| known.op != Some(Op::L32r) && !known.is_call());
        branches.filter_map(|branch| branch.target(self.pc))
    }

    /// Whether `number` may hold something else afterwards.
    fn may_write(&self, number: usize) -> bool {
        let writes = |known: &Operation| match known.op {
            Some(Op::Call8 | Op::Callx8) => number >= FIRST_OUTGOING,
            Some(Op::Entry) => true,
            _ => known.is_call() || named(known, Role::Write).any(|written| written == number),
        };
        self.known().any(writes)
    }
}

/// The registers that an operation has in `role`, or that it both reads and writes.
fn named(operation: &Operation, role: Role) -> impl Iterator<Item = usize> {
    let arguments = operation
        .arguments()
        .iter()
        .filter(move |argument| [role, Role::Update].contains(&argument.role));
    arguments.map(|argument| argument.value as usize % COUNT)
}

#[derive(Default)]
pub(super) struct Registers {
    /// What each register holds here. It is `None` after a jump, until some branch leads on.
    now: Option<[Held; COUNT]>,
    at_branch_targets: HashMap<Addr, [Held; COUNT]>,
    written_in_loop: HashMap<Addr, [bool; COUNT]>,
}

impl Registers {
    /// Finds the loops of `code`, which is then read again.
    pub(crate) fn for_code(code: impl Iterator<Item = Operations>) -> Self {
        let mut registers = Self::default();
        let mut last_write = [None; COUNT];
        let mut loop_heads_by_end = HashMap::new();
        for instruction in code {
            let is_unknown = instruction.slots.contains(&None);
            for (_, last) in last_write
                .iter_mut()
                .enumerate()
                .filter(|(n, _)| is_unknown || instruction.may_write(*n))
            {
                *last = Some(instruction.pc);
            }
            let hardware_loop = instruction
                .known()
                .find(|known| matches!(known.op, Some(Op::Loop | Op::Loopnez | Op::Loopgtz)));
            loop_heads_by_end.extend(
                hardware_loop
                    .and_then(|found| found.target(instruction.pc))
                    .map(|end| (end, instruction.end)),
            );
            let jumps_back = instruction
                .branch_targets()
                .filter(|&target| target <= instruction.pc);
            for head in jumps_back.chain(loop_heads_by_end.remove(&instruction.end)) {
                registers
                    .written_in_loop
                    .insert(head, last_write.map(|last| last >= Some(head)));
            }
        }
        registers
    }

    /// What the register that is an operation's operand at `position` holds.
    pub fn operand(&self, operation: &Operation, position: usize) -> Held {
        let number = operation
            .arguments()
            .get(position)
            .map(|argument| argument.value as usize % COUNT);
        self.now
            .zip(number)
            .map_or(Held::Unknown, |(held, number)| held[number])
    }

    pub(crate) fn forget_all(&mut self) {
        self.now = Some(Default::default());
    }

    fn forget(&mut self, is_lost: impl Fn(usize, Held) -> bool) {
        for (number, held) in self.now.iter_mut().flatten().enumerate() {
            *held = if is_lost(number, *held) {
                Held::Unknown
            } else {
                *held
            };
        }
    }

    /// Joins the paths that lead to `pc`.
    pub(crate) fn arrive_at(&mut self, pc: Addr) {
        if let Some(by_branch) = self.at_branch_targets.remove(&pc) {
            self.now.get_or_insert(by_branch);
            self.forget(|number, held| held != by_branch[number]);
        }
        if let Some(&is_written) = self.written_in_loop.get(&pc) {
            self.forget(|number, _| is_written[number]);
        }
        self.now.get_or_insert_default();
    }

    /// Applies what an instruction writes. `results` has one entry for each known operation: what
    /// it leaves in its register, where that is followed.
    pub fn leave(&mut self, instruction: &Operations, results: &[Option<Held>]) {
        // An unknown slot may write any register, but no compiler spoils a half-made address.
        if instruction.slots.contains(&None) {
            self.forget(|_, held| matches!(held, Held::Whole(_)));
        }
        // A lone `const16` whose register is used was no first half after all.
        let others = || {
            instruction
                .known()
                .zip(results)
                .filter(|(_, result)| result.is_none())
        };
        let is_used =
            |number| others().any(|(other, _)| named(other, Role::Read).any(|read| read == number));
        self.forget(|number, held| match held {
            Held::Unknown => false,
            Held::HighHalf(_) if is_used(number) => true,
            _ => instruction.may_write(number),
        });
        let now = self.now.get_or_insert_default();
        for (operation, result) in instruction.known().zip(results) {
            named(operation, Role::Write)
                .for_each(|number| now[number] = result.unwrap_or_default());
        }
        for target in instruction
            .branch_targets()
            .filter(|&target| target > instruction.pc)
        {
            let joined = self.at_branch_targets.entry(target).or_insert(*now);
            joined
                .iter_mut()
                .zip(*now)
                .filter(|(one, other)| **one != *other)
                .for_each(|(one, _)| *one = Held::Unknown);
        }
        if instruction.known().any(Operation::ends_flow) {
            self.now = None;
        }
    }
}
