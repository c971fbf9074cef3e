//! The last turn of a polling loop, which can be worked out again with another value in memory.

use crate::isa::meaning::{Action, Meaning, OperandValues};
use crate::model::event::{Event, Sleep, Step};
use crate::model::{EventIndex, Location, Register, Span};
use crate::timeline::Timeline;
use crate::trace::Result;
use std::collections::BTreeSet;

/// A longer turn is not followed.
const LONGEST_TURN: usize = 500;
/// How many events, those of other cores included, are searched for the turn's instructions.
const REACH: u64 = 20_000;

/// One operation as it ran.
struct Ran {
    meaning: Meaning,
    values: OperandValues,
    /// The bytes that it loaded or stored, and their value.
    accessed: Option<(Span, u32)>,
}

pub struct Turn {
    instructions: Vec<(Step, Vec<Ran>)>,
}

/// What differs from the recorded turn.
#[derive(Default)]
struct Differences {
    registers: Vec<(Register, u32)>,
    bytes: Vec<(Location, u8)>,
    has_moved_an_access: bool,
}

fn bytes_of(span: Span, value: u32) -> impl Iterator<Item = (Location, u8)> {
    (0..span.region.size)
        .map(move |offset| span.bank.at(span.region.base + offset))
        .zip(value.to_le_bytes())
}

impl Differences {
    fn register(&self, register: Register) -> Option<u32> {
        self.registers
            .iter()
            .find(|(own, _)| *own == register)
            .map(|&(_, value)| value)
    }

    fn store(&mut self, span: Span, value: u32) {
        self.bytes.retain(|&(at, _)| !span.contains(at));
        self.bytes.extend(bytes_of(span, value));
    }

    fn load(&self, span: Span, recorded: u32, is_signed: bool) -> u32 {
        let byte = |(at, recorded)| {
            self.bytes
                .iter()
                .find(|(own, _)| *own == at)
                .map_or(recorded, |&(_, byte)| byte)
        };
        let word = bytes_of(span, recorded)
            .map(byte)
            .enumerate()
            .fold(0, |word, (number, byte)| {
                word | u32::from(byte) << (8 * number)
            });
        let unused = 32 - 8 * span.region.size.clamp(1, 4);
        if is_signed {
            ((word << unused) as i32 >> unused) as u32
        } else {
            word
        }
    }

    /// Works one instruction out again, and says whether it branches the other way.
    fn run(&mut self, step: &Step, operations: &[Ran]) -> bool {
        let mut results = smallvec::SmallVec::<[_; 4]>::new();
        for Ran {
            meaning,
            values: old,
            accessed,
        } in operations
        {
            let mut operands = old.operands;
            for (position, operand) in operands.iter_mut().enumerate().take(3) {
                let read = meaning.operand(position).ok();
                *operand = read
                    .and_then(|own| self.register(step.window.register(own)))
                    .unwrap_or(*operand);
            }
            let special = meaning
                .special
                .and_then(|own| self.register(Register::Special(own)))
                .unwrap_or(old.special);
            let result = step.window.register(meaning.register(0));
            match (meaning.action, *accessed) {
                (Action::Branch(test) | Action::Loop(test), _)
                    if test(operands, special) != test(old.operands, old.special) =>
                {
                    return true;
                }
                (Action::Compute(formula, _), _) => {
                    results.push((result, formula(operands, special)))
                }
                (Action::Divide(formula), _) if operands[2] != 0 => {
                    results.push((result, formula(operands, special)))
                }
                (Action::SetImplicit(set, formula), _) => {
                    results.push((Register::Special(set), formula(operands, special)))
                }
                (Action::MoveIf(test), _) => {
                    results.push((result, operands[usize::from(test(operands, special))]))
                }
                (_, Some(_)) if operands[1..] != old.operands[1..] => {
                    self.has_moved_an_access = true
                }
                (Action::Load { is_signed, .. }, Some((span, value))) => {
                    results.push((result, self.load(span, value, is_signed)))
                }
                (Action::LoadExclusive, Some((span, value))) => {
                    results.push((result, self.load(span, value, false)))
                }
                (Action::Store { .. }, Some((span, _))) => self.store(span, operands[0]),
                _ => {}
            }
        }
        step.register_writes(|written, _| self.registers.retain(|(own, _)| *own != written));
        self.registers
            .retain(|(own, _)| results.iter().all(|(written, _)| written != own));
        self.registers.extend(results);
        false
    }
}

impl Turn {
    /// The turn that ends in `sleep`, which is event `index`. It is `None` if that is too long to follow.
    pub fn before(timeline: &Timeline, index: EventIndex, sleep: &Sleep) -> Result<Option<Self>> {
        let (core, head) = (sleep.stop.core, sleep.stop.pc);
        let mut untouched = BTreeSet::from_iter(sleep.polled.iter().map(|word| word.at.key()));
        let mut steps = Vec::new();
        for earlier in (index.0.saturating_sub(REACH)..index.0)
            .rev()
            .map(EventIndex)
        {
            let event = timeline.event(earlier)?;
            let Event::Step(step) = &*event else { continue };
            if step.core != core {
                continue;
            }
            step.effects()
                .filter_map(|effect| step.bytes_of(effect))
                .for_each(|span| _ = untouched.remove(&(span.start().key() & !3)));
            steps.push((earlier, step.clone()));
            if step.pc == head && untouched.is_empty() {
                return Self::of(timeline, earlier, steps).map(Some);
            } else if steps.len() > LONGEST_TURN {
                break;
            }
        }
        Ok(None)
    }

    /// `steps` has the last first, and ends with event `first`.
    fn of(timeline: &Timeline, first: EventIndex, steps: Vec<(EventIndex, Step)>) -> Result<Self> {
        let mut state = timeline.state_before(first)?;
        let instruction = |(index, step): (EventIndex, Step)| {
            let core = state.core(step.core);
            let ran = |executed: crate::model::event::Executed| {
                let meaning = executed.operation.meaning();
                let mut values =
                    meaning.values(|register| core.a(register), |special| core.special(special));
                if let Action::MoveIf(_) = meaning.action {
                    values.operands[0] = core.a(meaning.register(0));
                }
                let access = |&effect| {
                    Some((
                        step.bytes_of(effect)?,
                        step.result_of(effect).map_or(0, |(_, value)| value),
                    ))
                };
                Ran {
                    meaning,
                    values,
                    accessed: executed.effects.iter().find_map(access),
                }
            };
            let operations = step.operations().into_iter().map(ran).collect();
            state.core_mut(step.core).apply_step(index, &step);
            (step, operations)
        };
        Ok(Self {
            instructions: steps.into_iter().rev().map(instruction).collect(),
        })
    }

    /// Runs two turns with `value` in `bytes`, since a loop may test what its last turn read.
    fn run(&self, bytes: Span, value: u32) -> (bool, Differences) {
        let mut differences = Differences::default();
        differences.store(bytes, value);
        let mut twice = self.instructions.iter().chain(&self.instructions);
        (
            twice.any(|(step, operations)| differences.run(step, operations)),
            differences,
        )
    }

    /// Whether a branch would go the other way if `bytes` held `value`.
    pub fn ends_with(&self, bytes: Span, value: u32) -> bool {
        self.run(bytes, value).0
    }

    /// Whether the loop uses `bytes`, which hold `value`, to work out an address.
    pub fn is_pointer(&self, bytes: Span, value: u32) -> bool {
        self.run(bytes, value ^ 4).1.has_moved_an_access
    }

    /// Whether the loop itself stores to `bytes`, so that no value from outside would last there.
    pub fn overwrites(&self, bytes: Span) -> bool {
        let mut all = self
            .instructions
            .iter()
            .flat_map(|(_, operations)| operations);
        all.any(|ran| {
            matches!(ran.meaning.action, Action::Store { .. })
                && ran
                    .accessed
                    .is_some_and(|(stored, _)| stored.intersection(bytes).is_some())
        })
    }

    /// The numbers that the loop may compare a value with.
    pub fn constants(&self) -> Vec<u32> {
        let all = self
            .instructions
            .iter()
            .flat_map(|(_, operations)| operations);
        let mut numbers = Vec::new();
        for wants_branches in [true, false] {
            let own = all.clone().filter(|ran| {
                ran.accessed.is_none()
                    && matches!(ran.meaning.action, Action::Branch(_)) == wants_branches
            });
            for number in own.flat_map(|ran| ran.values.operands) {
                if !numbers.contains(&number) {
                    numbers.push(number);
                }
            }
        }
        numbers
    }
}
