use crate::common::*;
use q7dbg::asm::{self, SourcePosition};
use q7dbg::formats::elf::{Blob, Elf};

fn data_of(source: &str) -> Vec<u8> {
    let input = assemble(&format!(".data\n{source}"));
    Elf::parse(&input.bytes)
        .unwrap()
        .section(".data")
        .unwrap()
        .bytes
        .to_vec()
}

#[test]
fn expressions_have_gnu_precedence() {
    assert_eq!(
        data_of(
            ".byte 1 + 2 * 3, (1 + 2) * 3, 1 << 2 + 1, 2 + 3 & 1, -1, ~0x0f, 7 % 4, 010, 0b11, \
             'a', 2 < 3, !5"
        ),
        [7, 9, 5, 3, 0xff, 0xf0, 3, 8, 3, b'a', 0xff, 0]
    );
}

#[test]
fn data_labels_and_blocks() {
    assert_eq!(
        data_of("a: .short b - a, 0x1234; .asciz \"x;#\\n\\x41\\101\" // text\nb:"),
        *b"\x0b\x00\x34\x12x;#\nAA\0"
    );
    assert_eq!(
        data_of(
            ".byte 1; .align 4; .fill 2, 2, 0x102; .space 1, 9; .org 10; .byte size\nsize = late \
             + 1; late = 2"
        ),
        [1, 0, 0, 0, 2, 1, 2, 1, 9, 0, 3]
    );
    assert_eq!(
        data_of(
            ".macro pair a, b=7\n.byte \\a, \\b\n.endm\n.set n, 0\n.rept 2\npair n\n.set n, n + \
             1\n.endr\npair 4, 5"
        ),
        [0, 7, 1, 7, 4, 5]
    );
    assert_eq!(
        data_of(
            ".if 0\n.byte 1\n.elseif 1\n.byte 2\n.else\n.byte 3\n.endif\n.ifndef x /* no\n x \
             */\n.byte 4\n.endif"
        ),
        [2, 4]
    );
}

#[test]
fn addresses_in_a_library_get_relocations() {
    let input = assemble(
        "const16 a2, x@h\nconst16 a2, x + 4@l\nconst16 a3, 0x12345678@h\n.data\n.word 1\nx: \
         .word x, 1f - x\n1:",
    );
    let elf = Elf::parse(&input.bytes).unwrap();
    let found: Vec<_> = Blob::lenient(&elf)
        .unwrap()
        .relocations()
        .map(|rela| (rela.site.0, rela.info, rela.addend))
        .collect();
    assert_eq!(
        found,
        [
            (0x0100_0000, 35, 0x0200_0004),
            (0x0100_0003, 20, 0x0200_0008),
            (0x0200_0004, 5, 0)
        ]
    );
    assert_eq!(
        elf.section(".text").unwrap().bytes,
        [0x24, 0, 2, 0x24, 8, 0, 0x34, 0x34, 0x12]
    );
}

#[test]
fn execution_can_run_through_an_alignment() {
    for nops in 0..4 {
        let run = run_code(&format!(".rept {nops}\nnop\n.endr\n.align 4\nhere: halt 0"));
        assert_eq!(final_core(&run, 0).pc, symbol(&run, "here").base + 3);
        assert_eq!(symbol(&run, "here").base.0 % 4, 0);
    }
}

#[test]
fn a_source_saved_on_windows_gives_the_same_file() {
    let source = q7dbg::samples::find("tiny").unwrap().source;
    assert_eq!(
        assemble(&format!("\u{feff}{}", source.replace('\n', "\r\n"))),
        assemble(source)
    );
    assert_eq!(assemble(&source.replace('\n', "\r")), assemble(source));
    assert_eq!(data_of("\n\n\t.BYTE 0XaB\n"), [0xab]);
}

#[test]
fn errors_give_line_and_column() {
    let cases = [
        ("nop\n  mvoi a2, 1", 2, 3, "did you mean `movi`"),
        ("movi a2, 5000", 1, 10, "two const16"),
        ("l32i a2, a3, 6", 1, 14, "0 to 1020 in steps of 4"),
        ("add a2, a16, a3", 1, 9, "a0 to a15"),
        ("add a2, a3", 1, 11, "expected `,`"),
        ("start: j strat", 1, 10, "did you mean `start`"),
        ("x: nop\nx: nop", 2, 1, "already defined"),
        ("beqz a2, far\n.space 5000\nfar:", 1, 10, "5003 bytes away"),
        ("x: movi a2, x", 1, 13, "cannot move an address"),
        (".bundle \"4f000001\"", 1, 1, "is 8 bytes, not 4"),
        (".if 1\nnop", 1, 1, "no `.endif`"),
        ("# only a comment", 1, 1, "no instruction and no data"),
        (".byte 256", 1, 7, "does not fit"),
        (".bss\n.word 1", 2, 1, "only zeros"),
        (".byte 1 / 0", 1, 9, "division by zero"),
        ("a: .space 1 - (b - a)\nb:", 1, 1, "never settle"),
        (".space 0x7fffffff", 1, 1, "limit of 64 MiB"),
        (".macro m\nm\n.endm\nm", 2, 1, "nested more than 64"),
        (
            ".rept 8000000\n.rept 8000000\n.endr\n.endr",
            2,
            1,
            "expand to more than",
        ),
        (
            ".macro m a\nm \\a\\a\n.endm\nm xx",
            2,
            1,
            "expand to more than",
        ),
        (
            &format!(".byte {}1", "(".repeat(100_000)),
            1,
            72,
            "nested more than 64",
        ),
    ];
    for (source, line, column, words) in cases {
        let error = asm::assemble("bad.s", source, &[]).unwrap_err();
        assert_eq!(
            error.problems[0].at,
            SourcePosition { line, column },
            "{error}"
        );
        assert!(
            error
                .to_string()
                .starts_with(&format!("bad.s:{line}:{column}: "))
                && error.to_string().contains(words),
            "{error}"
        );
    }
}

#[test]
fn it_agrees_with_gnu_as_on_odd_corners() {
    let cases: [(&str, &[u8]); 4] = [
        (
            r#".ascii "\b\f\v", "\X41", "\x414243""#,
            &[0x08, 0x0C, 0x0B, 0x41, 0x43],
        ),
        (".word ~0>>40", &[0xFF, 0xFF, 0xFF, 0]),
        (r".macro m; .byte \@; .endm; m; m", &[0, 1]),
        (".byte x; .set x,1; .set x,2; .byte x", &[1, 2]),
    ];
    for (source, bytes) in cases {
        assert!(data_of(source).starts_with(bytes), "{source}");
    }
    assert!(asm::assemble("", "extui a2,a3,20,16", &[]).is_err());
    let run = run_code(
        "movi a2, 1; .literal seven, 7; l32r a3, seven; li a4, 0x50000; srli a4, a4, 16
        bbci.l a2, 1, 1f; ill; 1: bbsi.l a2, 0, 1f; ill; 1: beqi a5, 0, 1f; ill; 1: halt 0",
    );
    assert!(matching(&run, "fault").is_empty());
    assert_eq!([3, 4].map(|number| final_core(&run, 0).a(number)), [7, 5]);
}
