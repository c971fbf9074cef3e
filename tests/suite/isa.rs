use crate::common::*;
use proptest::prelude::*;
use q7dbg::address::Addr;
use q7dbg::formats::elf::Elf;
use q7dbg::isa::{self, Instruction, Op, TABLE};
use q7dbg::text::bytes_from_hex;

const PC: u32 = 0x5_0000;

fn assemble_at_pc(statement: &str) -> Vec<u8> {
    let elf = assemble(&format!(".firmware\n.place .text, {PC}\npc: {statement}"));
    Elf::parse(&elf.bytes)
        .unwrap()
        .section(".text")
        .unwrap()
        .bytes
        .to_vec()
}

#[test]
fn every_instruction_vector_assembles_and_lists() {
    let rows = table("instructions.tsv");
    assert_eq!(rows.len(), 219);
    for row in rows {
        let bytes = bytes_from_hex(&row[0]).unwrap();
        let written = &row[1];
        assert_eq!(assemble_at_pc(written), bytes, "{written}");

        let instruction = Instruction::decode(isa::word_of(&bytes))
            .unwrap()
            .operation();
        let listed = instruction
            .syntax(Addr(PC), &|target| target.to_string())
            .to_string();
        assert_eq!(listed.split(' ').next(), written.split(' ').next());
        assert_eq!(
            assemble_at_pc(&listed),
            bytes,
            "{written} lists as {listed}"
        );
        if instruction.target(Addr(PC)).is_none() {
            assert_eq!(listed.replace(", ", ","), *written);
        }
    }
}

proptest! {
    #![proptest_config(seeded(4000))]


    #[test]
    fn decoding_inverts_encoding(row in 0..TABLE.len(), bits: u32) {
        let row = &TABLE[row];
        let mut instruction = Instruction {
            op: row.op,
            operands: [0; 4],
        };
        instruction
            .operands
            .iter_mut()
            .zip(row.operands)
            .for_each(|(value, operand)| *value = operand.read(bits));
        let word = instruction.encode().unwrap();
        let decoded = Instruction::decode(word).unwrap();
        prop_assert_eq!(decoded.encode(), Ok(word));
        prop_assert_eq!(isa::scalar_length(word as u8), Some(row.length()));
        // Two rows are general forms of rows before them.
        let is_shadowed = matches!(
            (row.op, decoded.op),
            (Op::Rur, Op::RurThreadptr) | (Op::Wur, Op::WurThreadptr)
        );
        prop_assert!(
            decoded == instruction || is_shadowed,
            "{:?} decodes as {:?}",
            instruction,
            decoded
        );
    }


}
