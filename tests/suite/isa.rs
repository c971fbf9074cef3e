use crate::common::*;
use proptest::prelude::*;
use q7dbg::address::Addr;
use q7dbg::elf::Elf;
use q7dbg::isa::flix::Encoding;
use q7dbg::isa::listing::Content;
use q7dbg::isa::{self, Instruction, Op, TABLE};
use q7dbg::symbols::Module;
use q7dbg::text::bytes_from_hex;

const PC: u32 = 0x5_0000;

fn assemble_at_pc(statement: &str) -> Vec<u8> {
    let elf = assemble(&format!(".firmware\n.place .text, {PC}\npc: {statement}"));
    Elf::parse(&elf.bytes).unwrap().section(".text").unwrap().bytes.to_vec()
}

#[test]
fn every_instruction_vector_assembles_and_lists() {
    let rows = table("instructions.tsv");
    assert_eq!(rows.len(), 219);
    for row in rows {
        let (bytes, written) = (bytes_from_hex(&row[0]).unwrap(), &row[1]);
        assert_eq!(assemble_at_pc(written), bytes, "{written}");

        let instruction = Instruction::decode(isa::word_of(&bytes)).unwrap().operation();
        let listed = instruction.syntax(Addr(PC), &|target| target.to_string()).to_string();
        assert_eq!(listed.split(' ').next(), written.split(' ').next());
        assert_eq!(assemble_at_pc(&listed), bytes, "{written} lists as {listed}");
        if instruction.target(Addr(PC)).is_none() {
            assert_eq!(listed.replace(", ", ","), *written);
        }
    }
}

const MIXED_CODE: &str = r#"
    .firmware
    .flix FLIX
    j start
    .literal value, 0x0f0f0f0f
start:
    l32r a2, value
    .bundle "BUNDLE"
    beqz a2, 1f
    j 2f
    .byte 0
1:  ssl a5
    ret.n
    .byte 0, 0
2:  isync
    ret
"#;

#[test]
fn a_listing_keeps_its_place_with_and_without_properties() {
    for (encoding, bundle) in [(Encoding::A, "4f000000 00000000"), (Encoding::B, "4f000001 00000042")] {
        let input = assemble(&MIXED_CODE.replace("FLIX", &encoding.to_string()).replace("BUNDLE", bundle));
        let elf = Elf::parse(&input.bytes).unwrap();
        assert_eq!(elf.encoding(), Some(encoding));
        let described = Module::of(&elf, encoding, |address| Some(Addr(address.0))).unwrap();
        for module in [described, Module::bare(encoding)] {
            let mut code = module.code(Addr(0), elf.section(".text").unwrap().bytes);
            code.starts.insert(Addr(0));
            let items = code
                .list()
                .into_iter()
                .filter(|item| matches!(item.content, Content::Instructions | Content::Literals));
            let words: Vec<_> = items
                .map(|item| item.text(encoding, |_| String::new()).split(' ').next().unwrap().to_owned())
                .collect();
            assert_eq!(words, ["j", ".word", "l32r", "{", "beqz", "j", "ssl", "ret.n", "isync", "ret"]);
        }
    }
}

proptest! {
    #![proptest_config(seeded(4000))]


    #[test]
    fn decoding_inverts_encoding(row in 0..TABLE.len(), bits: u32) {
        let row = &TABLE[row];
        let mut instruction = Instruction { op: row.op, operands: [0; 4] };
        instruction.operands.iter_mut().zip(row.operands).for_each(|(value, operand)| *value = operand.read(bits));
        let word = instruction.encode().unwrap();
        let decoded = Instruction::decode(word).unwrap();
        prop_assert_eq!(decoded.encode(), Ok(word));
        prop_assert_eq!(isa::scalar_length(word as u8), Some(row.length()));
        // Two rows are general forms of rows before them.
        let is_shadowed = matches!((row.op, decoded.op),  (Op::Rur, Op::RurThreadptr) | (Op::Wur, Op::WurThreadptr));
        prop_assert!(decoded == instruction || is_shadowed, "{:?} decodes as {:?}", instruction, decoded);
    }

    #[test]
    fn any_bytes_list_whole(bytes in prop::collection::vec(any::<u8>(), 0..200), base: u32, is_a: bool) {
        let module = Module::bare(if is_a { Encoding::A } else { Encoding::B });
        let mut code = module.code(Addr(base), &bytes);
        code.starts.insert(Addr(base));
        let items = code.list();
        prop_assert!(items.iter().all(|item| !item.text(module.encoding, |target| target.to_string()).is_empty()));
        prop_assert_eq!(items.iter().flat_map(|item| item.bytes).copied().collect::<Vec<_>>(), bytes.clone());
    }
}
