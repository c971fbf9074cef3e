//! Says which operands of an instruction's effects always follow from the address registers, so that
//! a trace can leave them out.

use super::blocks::BlockInstruction;
use crate::isa::meaning::{Action, Definition, Meaning};
use crate::model::event::{EffectKind, FlatEffect};
use crate::model::{CoreState, Sum};

/// The sums among the two operands of the effect at `position`. The `core` is as it was before the instruction.
pub fn of(
    instruction: &BlockInstruction,
    effects: &[FlatEffect],
    position: usize,
    core: &CoreState,
) -> [Option<Sum>; 2] {
    let (sums, effect) = (find(instruction, effects, position), effects[position]);
    let is_right = |which: usize| {
        let operand = [effect.value, effect.second][which];
        !effect.shape.operands()[which]
            || sums[which].is_none_or(|sum| sum.value_in(core) == operand)
    };
    debug_assert!(
        is_right(0) && is_right(1),
        "a trace would give another value for {effect:x?} at {}",
        instruction.pc()
    );
    sums
}

fn find(
    instruction: &BlockInstruction,
    effects: &[FlatEffect],
    position: usize,
) -> [Option<Sum>; 2] {
    let slot = effects[position].shape.slot();
    let mut operations = instruction
        .operations()
        .iter()
        .zip(&instruction.analysed.operations);
    let Some((resolved, (_, meaning))) = operations.find(|(own, _)| own.slot == slot) else {
        return [None; 2];
    };
    let (read, numbers) = (|at| meaning.operand(at).ok(), resolved.constants);
    let address = Some(Sum::of(read(1), numbers[1]));
    // An operation may have other effects beside its own, as a handler's `entry` has on `PS`.
    match (meaning.action, effects[position].shape.kind()) {
        (Action::Load { .. }, EffectKind::Load) => [None, address],
        (Action::Store { width }, EffectKind::Store) => [
            Some(Sum {
                bits: 8 * width,
                ..Sum::of(read(0), 0)
            }),
            address,
        ],
        // Its address depends on the state of the dispatch, but any store is of its register.
        (Action::Dispatch(_), EffectKind::Store) => [Some(Sum::of(Some(resolved.result), 0)), None],
        (Action::Entry, EffectKind::Entry) => {
            [Some(Sum::of(read(0), numbers[1].wrapping_neg())), None]
        }
        (Action::CountDown, EffectKind::Set) => [Some(Sum::of(read(0), u32::MAX)), None],
        (
            Action::Transfer(transfer),
            EffectKind::Set | EffectKind::Read | EffectKind::StoreWide,
        ) if let Some(base) = meaning.base_position() => {
            let is_access = |own: &&FlatEffect| {
                own.shape.slot() == slot
                    && matches!(own.shape.kind(), EffectKind::Read | EffectKind::StoreWide)
            };
            let widths = Vec::from_iter(
                effects
                    .iter()
                    .filter(is_access)
                    .map(|own| u32::from(own.shape.width())),
            );
            let terms = [read(base), read(base + 1)].map(|term| term.map(|register| (register, 1)));
            let both = Sum {
                terms,
                ..Sum::of(None, numbers[2])
            };
            let advanced = if transfer.steps_by_operand() {
                both
            } else {
                Sum::of(read(base), widths.iter().sum())
            };
            let address = if transfer.advances() {
                Sum::of(read(base), 0)
            } else {
                both
            };
            [Some(advanced), Some(address).filter(|_| widths.len() == 1)]
        }
        (_, EffectKind::Set) => [computed(meaning, numbers), None],
        _ => [None; 2],
    }
}

/// Finds the constant and the factors of a formula by trying it. `numbers` has 0 for each register.
fn computed(meaning: &Meaning, numbers: [u32; 4]) -> Option<Sum> {
    let definition = meaning.definition.filter(|own| own.sums()[0])?;
    let Action::Compute(formula, _) = meaning.action else {
        return None;
    };
    let with = |at: usize, value: u32| {
        let mut operands = numbers;
        operands[at] = value;
        formula(operands, 0)
    };
    if let Definition::Srli | Definition::Extui = definition {
        let (bits, shift) = (with(1, u32::MAX).count_ones() as u8, numbers[2] as u8);
        return Some(Sum {
            bits,
            shift,
            ..Sum::of(meaning.operand(1).ok(), 0)
        });
    }
    let constant = formula(numbers, 0);
    let mut terms = (0..3).filter_map(|at| {
        Some((
            meaning.operand(at).ok()?,
            with(at, 1).wrapping_sub(constant),
        ))
    });
    Some(Sum {
        terms: [terms.next(), terms.next()],
        ..Sum::of(None, constant)
    })
}
