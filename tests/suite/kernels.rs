//! Kernel libraries for Trainium 3: their calls, iDMA, vectors, and each mistake.

use crate::common::*;
use q7dbg::formats::neff::{self, Record};

const SBUF: &str = "--memory 0xD0000000:0x2000000";
const INPUTS: &str = "--memory 0xD0000000:0x2000000 --memory 0xE0000000:0x1000000 --load \
                      tile.bin@0xD0000100:16:0x40000";
const NOTES: &str = ".note \"GNU\", 3, 1\n.note \"Neuron\", 2, kernel, \"kernel\"\n";
const MACROS: &str = r"
 .macro li r, v; const16 \r, (\v)@h; const16 \r, (\v)@l; .endm
 .macro submit at
  li a14, 0x110000; movi a15, 0x80; wer a15, a14
  li a15, \at; addi a14, a14, 8; wer a15, a14; addi a14, a14, 8; movi a15, 1; wer a15, a14
 .endm
 .macro await; li a14, 0x11000C; 9: rer a15, a14; bnez a15, 9b; .endm
 .macro restore; memw; submit 0x809C0; await; .endm
";

fn vectors() -> Shell {
    let shell = Shell::new();
    shell
        .run(&format!(
            "cp '{}'/* .",
            in_project("tests/vectors/trn3").display()
        ))
        .expect(0, &[]);
    shell
}

fn library(notes: &str, body: &str, rest: &str) -> Vec<u8> {
    assemble(&format!(
        "{MACROS}{notes}\n.text\n_start: entry a1, 32; retw\n.align 4\nkernel: entry a1, \
         32\n{body}\nretw\n{rest}\n.data\n.word 0"
    ))
    .bytes
}

fn shell_with(notes: &str, body: &str, rest: &str) -> Shell {
    let shell = Shell::new();
    shell.write("k.so", library(notes, body, rest));
    shell
}

fn findings(shell: &Shell, arguments: &str) -> Vec<String> {
    let ran = shell
        .run(&format!("q7dbg log {arguments} --kind finding --json"))
        .expect(0, &[]);
    let mut found: Vec<_> = ran
        .json()
        .iter()
        .map(|event| format!("{} {}", event["severity"], event["code"]).replace('"', ""))
        .collect();
    found.dedup();
    found
}

#[test]
fn the_model_gives_its_tile_its_total_and_its_log() {
    let shell = vectors();
    let dump = |range: &str| {
        shell
            .run(&format!(
                "q7dbg dump model.neff {INPUTS} --raw --range {range}"
            ))
            .expect_bytes()
    };
    assert_eq!(
        dump("0xD0000100:2048 --rows 16:0x40000"),
        shell.read("tile.expected.bin")
    );
    assert_eq!(dump("0xE0000000:4"), 0x02B0_7B00_u32.to_le_bytes());
    assert_eq!(dump("context_word:4 --core 7"), [0x10, 0, 0, 0]);
    let ran = shell
        .run(&format!(
            "q7dbg run model.neff {INPUTS} --ring ring+32:64:ring+12"
        ))
        .expect(
            0,
            &["total returned on cores 0 to 7", "0 errors, 0 warnings"],
        );
    // The cores print in the order of their clocks.
    let mut lines = Vec::from_iter(ran.out.lines());
    lines.sort();
    assert_eq!(
        lines,
        Vec::from_iter((0..8).map(|core| format!("core {core}")))
    );
    shell.run("q7dbg check model.neff").expect(
        0,
        &[
            "kernel add_k at 0x10000",
            "of 65,536 bytes",
            "2 calls: add_k, total",
        ],
    );
    shell
        .run(&format!(
            "q7dbg record model.neff {INPUTS} -o a.q7t && q7dbg verify a.q7t"
        ))
        .expect(0, &["the same"]);
    shell
        .run(&format!("q7dbg why model.neff {INPUTS} 0xD0040104:1"))
        .expect(0, &["offset 0x14 of tile.bin"]);
    shell
        .run(&format!("q7dbg why model.neff {INPUTS} 0xE0000000:4"))
        .expect(0, &["idma", "tile.bin"]);
}

#[test]
fn each_mistake_of_the_vectors_gets_its_own_finding() {
    let shell = vectors();
    for code in [
        "dma-unwaited",
        "dma-not-restored",
        "spin-wait",
        "foreign-bundle",
        "exclusive-access",
    ] {
        assert_eq!(
            findings(&shell, &format!("{code}.neff {INPUTS}")),
            [format!("error {code}")]
        );
        shell
            .run(&format!("q7dbg run {code}.neff {INPUTS}"))
            .expect(1, &["on a device", "what to try", "1 error"]);
    }
}

#[test]
fn the_sample_is_right_and_its_variants_are_not() {
    let shell = Shell::new();
    shell
        .run("q7dbg run sample:tiles")
        .expect(0, &["all eight cores", "0 errors, 0 warnings"]);
    shell
        .run("q7dbg dump sample:tiles --range 0xD0000200:4 --as I32")
        .expect(0, &[&format!(" {}", 128 * 8 * 9)]);
    for (sample, code) in [
        ("skipped-barrier", "spin-wait"),
        ("kept-lock", "spin-wait"),
        ("unwaited-copy", "dma-unwaited"),
        ("kept-dma", "dma-not-restored"),
        ("trn1-address", "no-window"),
    ] {
        assert_eq!(
            findings(&shell, &format!("sample:{sample}")),
            [format!("error {code}")]
        );
    }
}

#[test]
fn a_library_is_checked_before_it_is_loaded() {
    let kernel = ".note \"Neuron\", 2, kernel, \"kernel\"\n";
    for (notes, rest, expected) in [
        (kernel, "", "error no-build-id"),
        (
            &format!("{NOTES}.note \"Neuron\", 1, 0x7E000000, kernel"),
            "",
            "error opcode-note",
        ),
        (
            &format!("{NOTES}.note \"Neuron\", 2, 0xDEADBEEF, \"other\""),
            "",
            "error bad-kernel",
        ),
        (
            &format!("{NOTES}.note \"Neuron\", 2, kernel + 3, \"other\""),
            "",
            "error bad-kernel",
        ),
        (NOTES, ".bss; .space 8200", "error over-budget"),
        (
            NOTES,
            ".space 65000; .data; .space 2000",
            "warning over-budget",
        ),
        (
            NOTES,
            ".section .init_array, \"aw\"; .word kernel",
            "warning constructors-not-run",
        ),
    ] {
        assert_eq!(
            findings(&shell_with(notes, "", rest), "k.so"),
            [expected],
            "{notes}{rest}"
        );
    }
    shell_with(NOTES, "", "")
        .run("q7dbg check k.so --kernel absent")
        .expect(1, &["bad-kernel", "absent"]);
}

#[test]
fn each_mistake_of_a_running_kernel_is_found() {
    let copy = ".data; .align 64; copy: .word 3, buffer, 0xD0000000, 4; odd: .word 2, 0, 0, 0; \
                buffer: .word 0; null: .word 3, 0, 0xD0000000, 4";
    for (body, expected) in [
        ("li a2, 0x100000; l32i a2, a2, 0", &["error no-window"][..]),
        (
            "li a2, 0x80000000; l32i a2, a2, 0",
            &["warning runtime-window"],
        ),
        (
            "li a2, 0xD0000000; l32i a2, a2, 0",
            &["warning unloaded-input"],
        ),
        (
            "li a2, 0xD0000020; .byte 0x0f, 0x02, 0x40, 0x2d, 0x00, 0xfa, 0x0a, 0x41",
            &["error vector-misaligned"],
        ),
        (
            "j 1f; .align 4; 2: entry a1, 8000; 1: call8 2b",
            &["error stack-overflow"],
        ),
        (
            "movi a2, 0x400; s32i a2, a2, 0",
            &["error firmware-overwritten"],
        ),
        (
            "li a2, 0x80878; s32i a2, a2, 0",
            &["error firmware-overwritten"],
        ),
        (
            "li a2, 0x80878; l32i a3, a2, 0; s32i a2, a2, 0; s32i a3, a2, 0",
            &[],
        ),
        ("memw; submit odd", &["error dma-error"]),
        ("memw; submit null", &["error dma-error"]),
        (
            "li a2, buffer; s32i a2, a2, 0; submit copy; await; restore",
            &["warning dma-no-memw"],
        ),
        ("memw; submit copy", &["error dma-unwaited"]),
        ("memw; submit copy; await; restore", &[]),
        (
            "li a2, copy; li a3, 0xA0000; s32i a3, a2, 4; memw; submit copy; await; restore",
            &["warning stack-overflow"],
        ),
    ] {
        assert_eq!(
            findings(
                &shell_with(NOTES, body, copy),
                &format!("k.so --kernel kernel {SBUF}")
            ),
            expected,
            "{body}"
        );
    }
}

#[test]
fn a_descriptor_with_the_notify_bit_makes_line_35_pending() {
    for (control, pending) in [(3_u32, 0), (0x8000_0003, 2)] {
        let shell = shell_with(
            NOTES,
            "memw; submit copy; await; li a2, 0x122000 + 4 * 35; rer a3, a2; li a2, seen; s32i a3, a2, 0; restore",
            &format!(".data; .align 64; copy: .word {control}, seen, 0xD0000000, 4; seen: .word 0"),
        );
        let seen = shell.run(&format!(
            "q7dbg dump k.so --kernel kernel {SBUF} --range seen:1 --raw"
        ));
        assert_eq!(seen.expect_bytes()[0] & 2, pending);
    }
}

#[test]
fn a_kernel_is_entered_as_on_the_device() {
    let shell = shell_with(NOTES, "", "");
    let entry = &shell
        .run("q7dbg log k.so --kernel kernel --where 'pc:kernel core:3' --json")
        .json()[0]["index"];
    let state = &shell
        .run(&format!(
            "q7dbg state k.so --kernel kernel --core 3 --at {entry} --json"
        ))
        .json()[0];
    let registers: Vec<_> = (0..8)
        .map(|number| state["a"][number].as_u64().unwrap())
        .collect();
    assert_eq!(
        registers,
        [0x146B, 0xB9A50, 0x92B00, 0, 3, 0x92B3C, 0x80, 0]
    );
    assert_eq!(state["sr"]["cpenable"], 0x7F);
}

#[test]
fn a_kernels_own_handler_gets_the_frame_and_resumes() {
    let body =
        "li a2, 0x81B40 + 8; l32i a6, a2, 0; li a3, handler; s32i a3, a2, 0; li a4, 0xD0000020
  .byte 0x0f, 0x04, 0x40, 0x2d, 0x00, 0xee, 0x0a, 0x41; s32i a6, a2, 0";
    let handler =
        ".align 4; handler: entry a1, 32; l32i a3, a2, 16; addi a3, a3, 8; s32i a3, a2, 16
  l32i a3, a2, 24; li a4, cause; s32i a3, a4, 0; retw; .data; cause: .word 0";
    let shell = shell_with(NOTES, body, handler);
    shell
        .run(&format!("q7dbg run k.so --kernel kernel {SBUF}"))
        .expect(0, &[]);
    assert_eq!(
        shell
            .run(&format!(
                "q7dbg dump k.so --kernel kernel {SBUF} --range cause:4 --raw"
            ))
            .expect_bytes(),
        [2, 0x21, 0, 0]
    );
}

#[test]
fn vector_operations_work_lane_by_lane() {
    type Lane = fn(u64, u64, u32) -> u64;
    fn signed(lane: u64, bits: u32) -> i64 {
        (lane << (64 - bits)) as i64 >> (64 - bits)
    }
    let operations: [(&[u16], Lane); 12] = [
        (&[0x58B, 0x58C, 0x58D], |a, b, _| a + b),
        (&[0x784, 0x685, 0x785], |a, b, _| a.wrapping_sub(b)),
        (&[0x1A9, 0x1AD, 0x1AF], |a, b, bits| {
            signed(a, bits).max(signed(b, bits)) as u64
        }),
        (&[0x1B3, 0x1B4, 0x1B5], |a, b, _| a.max(b)),
        (&[0x1B7, 0x1BB, 0x1BD], |a, b, bits| {
            signed(a, bits).min(signed(b, bits)) as u64
        }),
        (&[0x780, 0x681, 0x781], |a, b, _| a.min(b)),
        (&[0x1A7, 0x1A8], |a, b, _| (a + b) / 2),
        (&[0x1A5, 0x1A6], |a, b, _| (a + b).div_ceil(2)),
        (&[0x589, 0x58A], |a, b, _| a.abs_diff(b)),
        (&[0x1A0], |a, b, _| a & b),
        (&[0x684], |a, b, _| a | b),
        (&[0x687], |a, b, _| a ^ b),
    ];
    let input: Vec<u8> = (0..128_u32)
        .map(|number| (number.wrapping_mul(0x9E37_79B1) >> 13) as u8)
        .collect();
    let mut body = String::from(
        "li a2, 0xD0000000; .byte 0x1f, 0x12, 0x40, 0x2d, 0x22, 0xe8, 0x12, 0x41, 0x1f, 0x22, \
         0x40, 0x2d, 0x22, 0xe8, 0x12, 0x41\n",
    );
    let mut expected = Vec::<u8>::new();
    for (codes, lane) in operations {
        for (code, size) in codes.iter().zip([1, 2, 4]) {
            let [group, operation] = code.to_be_bytes();
            body += &format!(
                ".byte 0x2f, 0x45, 0xc2, {}, 0x11, {operation}, 0x50, 0x32, 0x1f, 0x32, 0x40, \
                 0x2d, 0x44, 0xe8, 0x12, 0x41\n",
                1 | group << 5
            );
            for (a, b) in input[..64].chunks(size).zip(input[64..].chunks(size)) {
                let [a, b] = [a, b].map(|bytes| q7dbg::isa::word_of(bytes).into());
                expected.extend(&lane(a, b, 8 * size as u32).to_le_bytes()[..size]);
            }
        }
    }
    let shell = shell_with(NOTES, &body, "");
    shell.write("in.bin", &input);
    let run = format!("k.so --kernel kernel --cores 1 {SBUF} --load in.bin@0xD0000000");
    assert_eq!(
        shell
            .run(&format!(
                "q7dbg dump {run} --raw --range 0xD0000080:{}",
                expected.len()
            ))
            .expect_bytes(),
        expected
    );
    shell
        .run(&format!("q7dbg why {run} 0xD0000085:1"))
        .expect(0, &["offset 0x5 of in.bin", "offset 0x45 of in.bin"]);
    assert_eq!(
        shell.run(&format!("q7dbg state {run} --json")).json()[0]["v"]["v2"][0],
        q7dbg::isa::word_of(&input[64..])
    );
}

#[test]
fn each_vector_shift_has_its_known_answer() {
    for (shift, answer) in [
        ("sllin_2x32 v2, v1, 4", 0x765C_3210_u32),
        ("sllin_2x32 v2, v1, 31", 0x8000_0000),
        ("srlin_2x32 v2, v1, 4", 0x0876_5C32),
        ("srlin_2x32 v2, v1, 31", 1),
        ("srain_2x32 v2, v1, 0", 0x8765_C321),
        ("srain_2x32 v2, v1, 4", 0xF876_5C32),
        ("srain_2x32 v2, v1, 31", 0xFFFF_FFFF),
        ("srlinx16 v2, v1, 4", 0x0876_0C32),
        ("srlinx16 v2, v1, 15", 0x0001_0001),
    ] {
        let body = format!(
            "li a2, 0xD0000000; {{ ivp_lv2nx8_ip v1, a2, 64 }}; {{ ivp_{shift} }}
            {{ ivp_sv2nx8_i v2, a2, 0 }}"
        );
        let shell = shell_with(NOTES, &body, "");
        shell.write("in.bin", 0x8765_C321_u32.to_le_bytes().repeat(16));
        let run = format!("k.so --kernel kernel --cores 1 {SBUF} --load in.bin@0xD0000000");
        let dumped = shell.run(&format!("q7dbg dump {run} --raw --range 0xD0000040:64"));
        assert_eq!(
            dumped.expect_bytes(),
            answer.to_le_bytes().repeat(16),
            "{shift}"
        );
    }
}

#[test]
fn libraries_lie_side_by_side_and_one_may_be_outside_the_neff() {
    let stores = |offset: u32| {
        library(
            NOTES,
            &format!("li a2, 0xD0000000; li a3, mine; s32i a3, a2, {offset}"),
            ".data; mine: .word 0",
        )
    };
    let list =
        br#"[{"name": "kernel", "lib": "/sg00/a.so"}, {"name": "kernel", "external_lib": "b.so"}]"#;
    let neff = |rows: [u8; 2]| {
        neff::pack(&[
            (
                "sg00/def.json",
                br#"{"pool": "p.json", "pool_instr": "p.bin"}"#,
            ),
            ("sg00/p.json", br#"{"gpsimd_kernels_def": "k.json"}"#),
            ("sg00/k.json", list),
            (
                "sg00/p.bin",
                rows.map(|row| Record::Call { row }.bytes()).as_flattened(),
            ),
            ("sg00/a.so", &stores(0)),
        ])
        .unwrap()
    };
    let shell = Shell::new();
    shell
        .write("two.neff", neff([0, 1]))
        .write("past.neff", neff([0, 2]))
        .write("lib/b.so", stores(4));
    shell
        .run("q7dbg check two.neff")
        .expect(2, &["--library FOLDER/b.so"]);
    shell
        .run("q7dbg check past.neff --library lib/b.so")
        .expect(1, &["bad-kernel", "row 2"]);
    let bytes = shell
        .run(&format!(
            "q7dbg dump two.neff --library lib/b.so {SBUF} --raw --range 0xD0000000:8"
        ))
        .expect_bytes();
    assert_eq!(bytes, [0xBE000_u32, 0xBE008].map(u32::to_le_bytes).concat());
}
