//! Telling code from data, finding the encoding, and working out what code refers to.

use crate::common::*;
use proptest::prelude::*;
use q7dbg::address::Addr;
use q7dbg::isa::Dialect;
use q7dbg::isa::flix::Encoding;
use q7dbg::program::{
    Builder, Evidence, FlatImage, FlixChoice, Item, ItemKind, Program, ReferenceUse, SectionKind,
};
use q7dbg::run::Input;
use q7dbg::text::bytes_from_hex;

fn choice(target: Encoding) -> FlixChoice {
    FlixChoice {
        option: None,
        target,
    }
}

fn program(input: &Input) -> Program {
    input.program(choice(Encoding::B)).unwrap()
}

fn image(bytes: &[u8], at: u32, target: Encoding) -> Program {
    let mut builder = Builder::new(choice(target));
    builder.add_images(
        &[FlatImage {
            name: "image",
            at: Addr(at),
            bytes,
        }],
        Addr(at),
    );
    builder.finish()
}

fn items(program: &Program) -> Vec<Item> {
    let code = program
        .sections()
        .filter(|section| section.kind == SectionKind::Code);
    code.flat_map(|section| {
        program
            .items(&program.excerpt_of(section.id, section.region))
            .collect::<Vec<_>>()
    })
    .collect()
}

fn lines(program: &Program) -> Vec<String> {
    let describe = |target| program.describe(target);
    let line = |item: &Item| match item.note(program, &describe) {
        Some(note) => format!("{} # {note}", item.syntax(program, &describe)),
        None => item.syntax(program, &describe).to_string(),
    };
    items(program).iter().map(line).collect()
}

fn without_properties(input: &Input) -> Input {
    let mut bytes = input.bytes.clone();
    let name = bytes
        .windows(8)
        .position(|window| window == b".xt.prop")
        .unwrap();
    bytes[name + 2] = b'x';
    Input::new(&input.name, bytes)
}

#[test]
fn padding_and_ten_byte_bundles_in_flat_images() {
    let cases: [(&str, &[&str]); 6] = [
        (
            "00 00 00 00 36 41 00 0c 52 1d f0",
            &[
                "(padding, 4 bytes)",
                "entry a1, 32",
                "movi.n a2, 5",
                "retw.n",
            ],
        ),
        (
            "36 41 00 e0 03 00 0c 52 e0 02 00 00 36 41 00 0c 52 1d f0",
            &[
                "entry a1, 32",
                "callx8 a3",
                "movi.n a2, 5",
                "callx8 a2",
                "(padding, 1 byte)",
                "entry a1, 32",
                "movi.n a2, 5",
                "retw.n",
            ],
        ),
        (
            "36 41 00 0f 11 22 03 44 55 66 77 88 99 0c 52 1d f0",
            &["entry a1, 32", "{ ? } X10", "movi.n a2, 5", "retw.n"],
        ),
        (
            "c0 02 00 00 70 00 00 00 00 00",
            &["callx0 a2", "waiti 0", "(padding, 4 bytes)"],
        ),
        // Bytes that nothing reaches read as an l32r of the code at 4, which the entry point jumps
        // to.
        (
            "06 00 00 00 0c 52 0d f0 21 ff ff 0d f0",
            &[
                "j 0x4",
                "(padding, 1 byte)",
                "movi.n a2, 5",
                "ret.n",
                "l32r a2, 0x4 # 0xf00d520c",
                "ret.n",
            ],
        ),
        // An instruction may begin with a zero, even after a call.
        (
            "e0 02 00 00 20 00 00 70 00 0d f0",
            &["callx8 a2", "isync", "waiti 0", "ret.n"],
        ),
    ];
    for (hex, expected) in cases {
        assert_eq!(
            lines(&image(&bytes_from_hex(hex).unwrap(), 0, Encoding::B)),
            expected
        );
    }
}

const MIXED_CODE: &str = r#"
    .firmware
    .flix FLIX
    j start
    .literal value, 0x0f0f0f0f
start:
    l32r a2, value
    { movi a3, 1; add a4, a4, a2 }
    beqz a2, 1f
    j 2f
    .byte 0
1:  ssl a5
    ret.n
    .byte 0, 0
2:  isync
    { movi a3, 2; add a5, a4, a2 }
    ret
"#;

#[test]
fn a_listing_keeps_its_place_with_and_without_properties() {
    for (encoding, other) in [(Encoding::A, Encoding::B), (Encoding::B, Encoding::A)] {
        let input = assemble(&MIXED_CODE.replace("FLIX", &encoding.to_string()));
        for (input, evidence) in [
            (without_properties(&input), Evidence::Code),
            (input, Evidence::Properties),
        ] {
            let program = input.program(choice(other)).unwrap();
            let (_, file) = program.files().next().unwrap();
            assert_eq!(
                (file.dialect, file.evidence),
                (Dialect::Q7(encoding), evidence)
            );
            let lines = lines(&program);
            let words = lines.iter().map(|line| line.split(' ').next().unwrap());
            let words: Vec<_> = words
                .filter(|word| ![".byte", "(padding,"].contains(word))
                .collect();
            assert_eq!(
                words,
                [
                    "j", ".word", "l32r", "{", "beqz", "j", "ssl", "ret.n", "isync", "{", "ret"
                ]
            );
        }
    }
}

#[test]
fn the_option_outranks_the_file_and_the_target_comes_last() {
    let decided = |input: &Input, choice| {
        let program = input.program(choice).unwrap();
        program
            .files()
            .map(|(_, file)| (file.dialect, file.evidence))
            .next()
            .unwrap()
    };
    let in_a = assemble(&MIXED_CODE.replace("FLIX", "a"));
    let option = FlixChoice {
        option: Some(Encoding::B),
        target: Encoding::A,
    };
    assert_eq!(
        decided(&in_a, option),
        (Dialect::Q7(Encoding::B), Evidence::Option)
    );
    assert_eq!(
        decided(&firmware("nop"), choice(Encoding::A)),
        (Dialect::Q7(Encoding::A), Evidence::Target)
    );
}

const CALLS: &str = r#"
    .place .text, 0x1000
    .place .data, 0x8000
main:
    entry a1, 32
    const16 a2, table@h
    const16 a3, greeting@h
    const16 a2, table@l
    const16 a3, greeting@l
    l32i a4, a2, 4
    li a8, leaf
    callx8 a8
    call8 leaf
    li a5, leaf
    beqz a4, 1f
    li a5, main
1:  callx8 a5
2:  s32i a4, a2, 0
    addi a2, a2, 4
    bnez a4, 2b
    retw
    .align 4
leaf:
    entry a1, 32
    retw
    .data
table:
    .word 1, leaf
greeting:
    .asciz "hello"
"#;

#[test]
fn pairs_show_their_value_and_registers_are_followed_only_while_sure() {
    let lines = lines(&program(&firmware(CALLS)));
    let with = |mnemonic: &str| {
        lines
            .iter()
            .filter(|line| line.starts_with(mnemonic))
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(lines[1..3], ["const16 a2, 0x0000", "const16 a3, 0x0000"]);
    assert_eq!(lines[3], "const16 a2, 0x8000 # 0x8000 <table>");
    assert_eq!(lines[4], "const16 a3, 0x8008 # 0x8008 <greeting> \"hello\"");
    assert_eq!(with("l32i"), ["l32i a4, a2, 4 # 0x8004 <table+0x4>"]);
    // Two paths give a5 two values, and the loop moves a2.
    assert_eq!(with("callx8"), ["callx8 a8 # 0x103c <leaf>", "callx8 a5"]);
    assert_eq!(with("s32i"), ["s32i a4, a2, 0"]);
}

#[test]
fn callers_and_references() {
    let program = program(&firmware(CALLS));
    let named = |name| program.functions_named(name)[0];
    let usages = |found: Vec<q7dbg::program::Referrer>| {
        found.iter().map(|one| one.usage).collect::<Vec<_>>()
    };
    assert_eq!(
        usages(program.callers(named("leaf"))),
        [
            ReferenceUse::Call,
            ReferenceUse::Call,
            ReferenceUse::Take,
            ReferenceUse::Hold
        ]
    );
    assert_eq!(
        usages(program.referrers(named("table"))),
        [ReferenceUse::Take, ReferenceUse::Load]
    );
}

#[test]
fn disasm_of_one_function_and_as_json() {
    let shell = Shell::new();
    shell.write("calls.elf", firmware(CALLS).bytes);
    for function in ["leaf", "LEAF", "0x103f"] {
        let listed = shell
            .run(&format!(
                "q7dbg disasm calls.elf --json --function {function}"
            ))
            .expect(0, &[])
            .json();
        let keys = ["address", "bytes", "kind", "text", "known"];
        let first = keys.map(|key| listed[0][key].to_string());
        assert_eq!(
            (first.join(" ").as_str(), listed.len()),
            (r#"4156 "364100" "instruction" "entry a1, 32" true"#, 2)
        );
    }
    shell
        .run("q7dbg disasm calls.elf --function lief")
        .expect(2, &["no function `lief`", "did you mean `leaf`"]);
    let text = shell
        .run("q7dbg disasm calls.elf")
        .expect(0, &["call8 0x103c <leaf>"])
        .out;
    assert!(
        text.starts_with("calls.elf: FLIX encoding B, the target's"),
        "{text}"
    );
    let pool = shell.run("q7dbg disasm sample:pool --json").json();
    assert!(
        ["instruction", "bundle", "padding"]
            .iter()
            .all(|kind| pool.iter().any(|item| item["kind"] == *kind))
    );
}

#[test]
fn each_relocated_word_has_a_line() {
    let source = ".literal pool, _start, _start, _start, _start, _start\n_start: ret";
    let mut zeroed = assemble(source);
    let code = q7dbg::formats::elf::Elf::parse(&zeroed.bytes)
        .unwrap()
        .segments[0]
        .offset as usize;
    zeroed.bytes[code..][..20].fill(0);
    assert_eq!(
        lines(&program(&zeroed))
            .iter()
            .filter(|line| line.starts_with(".word 0x00000000"))
            .count(),
        5
    );
}

#[test]
fn what_ran_in_a_trace_lists_as_code() {
    let shell = Shell::new();
    shell.write(
        "jump.bin",
        bytes_from_hex("0c 92 a0 02 00 ff ff ff ff 0c 13 00 70 00").unwrap(),
    );
    let image = "--target generic --image jump.bin@0";
    assert!(
        !shell
            .run(&format!("q7dbg disasm {image}"))
            .out
            .contains("movi.n a3, 1")
    );
    shell
        .run(&format!(
            "q7dbg record {image} -o jump.q7t && q7dbg disasm jump.q7t"
        ))
        .expect(0, &["movi.n a3, 1"]);
}

#[test]
fn a_link_address_in_a_query_gets_its_device_address() {
    let shell = Shell::new();
    let hint = "link address in tiny.elf; on the device that is 0x18000 <_start>";
    let start = shell
        .run("q7dbg disasm sample:tiny --json --function _start")
        .json()[0]["address"]
        .as_u64()
        .unwrap();
    shell
        .run(&format!("q7dbg log sample:tiny --where pc:{start:#x}"))
        .expect(0, &[hint]);
    shell
        .run(&format!("q7dbg log sample:tiny --where pc:{start:08x}"))
        .expect(0, &["hex only with 0x", hint]);
    shell
        .run(&format!("q7dbg why sample:tiny {start:#x}"))
        .expect(2, &[hint]);
    shell
        .run(&format!(
            "q7dbg dump sample:tiny --space memory --range {start:#x}:4"
        ))
        .expect(2, &[hint]);
    assert_eq!(
        shell.run("q7dbg log sample:tiny --where pc:0x18000").err,
        ""
    );
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_bytes_list_whole(
        bytes in prop::collection::vec(prop_oneof![any::<u8>(), Just(0), Just(0x36), Just(0x41)], 1..200),
        base in prop_oneof![0..0x100u32, 0xFFFF_FE00..0xFFFF_FF30u32],
        is_a: bool,
    ) {
        let program = image(&bytes, base, if is_a { Encoding::A } else { Encoding::B });
        let items = items(&program);
        prop_assert!(lines(&program).iter().all(|line| !line.is_empty()));
        prop_assert!(items.iter().all(
            |item| item.kind() != ItemKind::Padding || item.bytes.iter().all(|&byte| byte == 0)
        ));
        prop_assert_eq!(
            items
                .iter()
                .flat_map(|item| &item.bytes)
                .copied()
                .collect::<Vec<_>>(),
            bytes
        );
    }

    #[test]
    fn a_damaged_file_lists_or_is_refused(
        name in prop::sample::select(&["objects.a", "object.o", "overlays.elf", "gnu-shared.so", "other-core.elf", "no-sections.elf"][..]),
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![any::<u8>(), Just(0xFF), Just(b'9')]), 1..6),
    ) {
        let mut bytes = std::fs::read(in_project("tests/vectors/files").join(name)).unwrap();
        changes
            .iter()
            .for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        if let Ok(program) = Input::new(name, bytes).program(choice(Encoding::B)) {
            for section in program
                .sections()
                .filter(|section| section.kind != SectionKind::Table)
            {
                let listed: u64 = program
                    .items(&program.excerpt_of(section.id, section.region))
                    .map(|item| u64::from(item.length))
                    .sum();
                prop_assert_eq!(listed, u64::from(section.region.size));
            }
            prop_assert!(lines(&program).iter().all(|line| !line.contains('\x1b')));
        }
    }
}

#[test]
fn a_profile_names_a_function_without_a_symbol_by_its_address() {
    let shell = Shell::new();
    let code = "li a2, 0x40000000; wsr.wb a2; call8 1f; .align 4; 1: entry a1, 32; waiti 0";
    shell.write("a.elf", firmware(code).bytes);
    shell
        .run("q7dbg profile a.elf --target generic")
        .expect(0, &["entry point at 0x0", "function at 0xc"]);
}
