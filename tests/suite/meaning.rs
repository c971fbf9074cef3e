//! What an operation declares that it read must account for what it writes.
use crate::common::*;
use proptest::prelude::*;
use q7dbg::isa::meaning::{Action, Meaning, OperandValues, Produced, ReadFrom, Taint};
use q7dbg::isa::{AddressRegister, Instruction, TABLE};

fn result(meaning: &Meaning, registers: &[u32; 16], special: u32) -> Option<(OperandValues, u32)> {
    let Action::Compute(formula, _) = meaning.action else {
        return None;
    };
    let values = meaning.values(
        |register| registers[usize::from(register.number())],
        |_| special,
    );
    Some((values, formula(values.operands, special)))
}

fn computing_operation() -> impl Strategy<Value = Instruction> {
    let computes = |instruction: &Instruction| {
        matches!(
            instruction.operation().meaning().action,
            Action::Compute(..)
        )
    };
    let rows = TABLE
        .iter()
        .filter(|row| Instruction::decode(row.pattern).is_some_and(|plain| computes(&plain)));
    let words = (prop::sample::select(rows.collect::<Vec<_>>()), any::<u32>());
    words.prop_filter_map("a computation", move |(row, bits)| {
        let free = !row.fixed_bits()
            & (u32::MAX >> (32 - 8 * q7dbg::isa::Code::Scalar(row.pattern).length()));
        Instruction::decode(row.pattern | bits & free).filter(computes)
    })
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_register_that_is_not_declared_does_not_change_the_result(
        instruction in computing_operation(),
        registers: [u32; 16],
        other: u32,
        sar in 0..33u32,
    ) {
        let meaning = instruction.operation().meaning();
        let (values, expected) = result(&meaning, &registers, sar).unwrap();
        let inputs = meaning.inputs(Produced::Register, values, u32::MAX);
        let mut changed = registers;
        for register in AddressRegister::all() {
            if inputs
                .iter()
                .all(|input| input.source != ReadFrom::Register(register))
            {
                changed[usize::from(register.number())] = other;
            }
        }
        prop_assert_eq!(result(&meaning, &changed, sar).unwrap().1, expected);
    }

    #[test]
    fn which_single_bits_reach_a_result_does_not_depend_on_their_values(
        instruction in computing_operation(),
        registers: [[u32; 16]; 2],
        wanted: u32,
        sar in 0..33u32,
    ) {
        let meaning = instruction.operation().meaning();
        let [one, other] = registers.map(|own| meaning.inputs(Produced::Register, result(&meaning, &own, sar).unwrap().0, wanted));
        prop_assert!(one == other || !matches!(meaning.action, Action::Compute(_, Taint::Bits)));
    }
}
