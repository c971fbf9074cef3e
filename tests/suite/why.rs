//! `why` names the true origins, and no others.
use crate::common::*;
use proptest::prelude::*;
use q7dbg::address::Addr;
use q7dbg::analysis::{self, Chain};
use q7dbg::model::Place;
use q7dbg::search::At;
use q7dbg::session::{Debugger, Where};
use q7dbg::timeline::Timeline;

fn why(run: &Timeline, place: &str) -> Chain {
    let debugger = Debugger::at(run.clone(), &At::End).unwrap();
    analysis::follow(run, debugger.question(place, Where::Usual).unwrap().1).unwrap()
}

/// The bytes of data at which the chain ends, as `NAME+OFFSET:LENGTH`.
fn data_origins(run: &Timeline, place: &str) -> Vec<String> {
    let symbols = run.symbols();
    let is_data = |address: Addr| {
        symbols
            .program()
            .symbol_at(symbols.spot(address))
            .is_some_and(|symbol| !symbol.is_code)
    };
    let origin = |link: &analysis::Link| match link.place? {
        Place::Bytes(span)
            if link.sources.is_empty()
                && link.kind.to_string() == "firmware"
                && is_data(span.region.base) =>
        {
            Some(format!(
                "{}:{}",
                symbols.name(span.region.base),
                span.region.size
            ))
        }
        _ => None,
    };
    let mut found: Vec<_> = why(run, place).links.iter().filter_map(origin).collect();
    found.sort();
    found.dedup();
    found
}

fn text(chain: &Chain) -> String {
    chain
        .tree()
        .iter()
        .map(|branch| branch.lead.clone() + &branch.sentence() + "\n")
        .collect()
}

#[test]
fn the_bytes_that_carried_the_value() {
    let cases: [(&str, &str, &[&str]); 7] = [
        ("why-max-loop.s", "best", &["table+0x4:4"]),
        ("why-byte-of-word.s", "dst:1", &["src:1"]),
        ("why-and-mask.s", "a4", &["input:1"]),
        ("why-and-mask.s", "a9", &["input:4"]),
        ("why-and-mask.s", "a7", &["input+0x4:4", "input+0x8:4"]),
        ("why-two-copies.s", "c:1", &["a:1"]),
        ("why-across-banks.s", "0x80000:4", &[]),
    ];
    for (name, place, expected) in cases {
        assert_eq!(
            data_origins(&run_case(name, ""), place),
            expected,
            "{name} {place}"
        );
    }
}

#[test]
fn a_mask_or_a_divisor_is_offered_and_not_followed() {
    let run = run_case("why-and-mask.s", "");
    for (place, constant) in [("a4", "a5"), ("a9", "a10")] {
        let chain = why(&run, place);
        assert!(!text(&chain).contains("movi"), "{}", text(&chain));
        assert_eq!(chain.links[0].other_inputs[0].label, constant);
    }
    assert!(!text(&why(&run_case("why-byte-of-word.s", ""), "dst:1")).contains("s8i"));
}

#[test]
fn only_a_loop_is_called_one() {
    let copies = text(&why(&run_case("why-two-copies.s", ""), "c:1"));
    assert!(
        !copies.contains("earlier") && copies.matches("l8ui").count() == 2,
        "{copies}"
    );

    let patched = why(&run_case("why-selfmod.s", ""), "a2");
    let steps: Vec<_> = patched.links.iter().map(|link| link.sentence()).collect();
    for (step, words) in steps
        .iter()
        .zip(["addi a2, a2, 100", "addi a2, a2, 1 ", "movi a2, 1 "])
    {
        assert!(
            step.contains(words) && !step.contains("earlier"),
            "{steps:#?}"
        );
    }

    let looped = text(&why(
        &run_case("why-slow-loop.s", "--defsym TURNS=30000"),
        "word",
    ));
    assert!(
        looped.contains("29,999 earlier turns of this loop"),
        "{looped}"
    );
    assert!(looped.contains("<word+0x1> was copied") && looped.contains("<word> was copied"));
}

#[test]
fn each_input_shows_its_own_element_if_one_loop_filled_both() {
    let timeline = run_code(
        "li a7, 0x80000; mov a2, a7; movi a5, 32
        1: s32i a5, a2, 0; addi a2, a2, 4; addi a5, a5, -1; bnez a5, 1b
        addi a3, a7, 64; { ivp_lanx8s_ip v0, u0, a7; ivp_lanx8s_ip v1, u1, a3 }; { ivp_addnx16 v4, v0, v1 }",
    );
    let answer = text(&why(&timeline, "v4.i16[0]"));
    let below = |words: &str| {
        answer
            .lines()
            .skip_while(|line| !line.contains(words))
            .nth(1)
            .unwrap()
    };
    assert!(
        below("v0.i16[0] = 32").contains("[0x80000] = 0x20"),
        "{answer}"
    );
    assert!(
        below("v1.i16[0] = 16").contains("[0x80040] = 0x10"),
        "{answer}"
    );
}

#[test]
fn it_crosses_cores_and_banks_and_shows_every_origin() {
    let words = [
        "on core 2",
        "on core 1",
        "a2 = 0x29",
        "<cnt> was copied from offset",
    ];
    let ran =
        case("why-cores.s", "").run("q7dbg why test.elf a2 --target generic --cores 3 --core 2");
    assert!(!ran.expect(0, &words).out.contains("earlier"));

    let words = ["├ ", "movi a2, 102", "movi a2, 119", "1,022 earlier turns"];
    case("why-range-silent-cut.s", "")
        .run("q7dbg why test.elf buf:1024")
        .expect(0, &words);
    let words = [
        "0x7fffc..0x80000 was never written",
        "0x80000..0x80004 <.data> was copied",
    ];
    case("why-across-banks.s", "")
        .run("q7dbg why test.elf 0x7fffc:8")
        .expect(0, &words);
    let shell = case("why-cut-no-progress.s", "");
    shell
        .run("q7dbg why test.elf a2 --max-steps 300000")
        .expect(0, &["movi a2, 7"]);
}

#[test]
fn an_mpu_entry_comes_from_its_write() {
    let run = run_code("li a3, 0xf770f; li a4, 0x2001; wptlb a3, a4; rptlb1 a2, a3; halt 0");
    assert_eq!(why(&run, "a2").links[1].event, first(&run, "op:wptlb"));
}

#[test]
fn a_cut_says_how_to_go_on_and_that_gets_further() {
    let shell = Shell::new();
    shell.write(
        "test.elf",
        firmware("movi a2, 7; .rept 2500; addi a2, a2, 1; .endr; halt 0").bytes,
    );
    let cut = shell
        .run("q7dbg why test.elf a2")
        .expect(0, &["the answer is cut"]);
    assert!(!cut.out.contains("movi"));
    let advice = cut.err.lines().last().unwrap();
    assert!(
        !shell
            .run(&format!("q7dbg why test.elf {advice}"))
            .expect(0, &["movi a2, 7"])
            .err
            .contains("cut")
    );
}

#[test]
#[ignore = "needs gcc-xtensa-lx106 and picolibc-xtensa-lx106-elf"]
fn bytes_through_compiled_code() {
    for options in ["-O0", "-O2"] {
        let run = run_elf(compile_case(&["answers/why-byte-lane.c"], options));
        assert_eq!(data_origins(&run, "word:1"), ["src:1"]);
        assert_eq!(data_origins(&run, "field"), ["src+0x10:2"]);
        for offset in 0..16 {
            assert_eq!(
                data_origins(&run, &format!("dst+{offset}")),
                [format!("src+{:#x}:1", offset + 1)]
            );
        }
    }
}

/// An instruction or a few that only move whole bytes about, or clear them.
fn shuffle() -> impl Strategy<Value = String> {
    let registers = prop::array::uniform3(2..7u32);
    (0..16, registers, 0..32u32, 1..4u32, 1..15u32).prop_map(
        |(choice, [to, x, y], offset, bytes, lanes)| {
            let mask =
                u32::from_le_bytes([0, 1, 2, 3].map(|lane| 0xFF * (lanes >> lane & 1) as u8));
            let shift = 8 * bytes;
            let width = 8 * (offset % (4 - bytes) + 1).min(2);
            match choice {
                0 => format!("l8ui a{to}, a14, {offset}"),
                1 => format!("l16ui a{to}, a14, {}", offset & !1),
                2..=4 => format!("l32i a{to}, a14, {}", offset & !3),
                5 => format!("l32i a{to}, a15, {}", offset & 12),
                6 => format!("s8i a{x}, a15, {}", offset & 15),
                7 => format!("s32i a{x}, a15, {}", offset & 12),
                8 => format!("slli a{to}, a{x}, {shift}"),
                9 => format!("extui a{to}, a{x}, {shift}, {width}"),
                10 => format!("depbits a{to}, a{x}, {shift}, {width}"),
                11 => format!("ssai {shift}; src a{to}, a{x}, a{y}"),
                12 => format!("li a8, {mask}; and a{to}, a{x}, a8"),
                13 => format!(
                    "li a8, {mask}; and a9, a{x}, a8; li a8, {}; and a8, a8, a{y}; or a{to}, a8, \
                     a9",
                    !mask
                ),
                14 => format!(
                    "{} a{to}, a{x}, a{y}",
                    ["min", "max", "minu", "maxu"][offset as usize % 4]
                ),
                _ => format!("movnez a{to}, a{x}, a{y}"),
            }
        },
    )
}

proptest! {
    #![proptest_config(seeded(60))]

    /// Source byte `n` holds `n + 1`, so a result's value says where it came from.
    #[test]
    fn each_byte_leads_to_the_one_source_that_has_its_value(
        program in prop::collection::vec(shuffle(), 10..60),
    ) {
        let values: Vec<_> = (1..=32).map(|value: u8| value.to_string()).collect();
        let run = run_code(&format!(
            "li a14, src; li a15, dst\n{}\ns32i a2, a15, 0; s32i a3, a15, 4; s16i a4, a15, 8; halt 0
            .data; src: .byte {}; dst: .space 16",
            program.join("\n"),
            values.join(", ")
        ));
        let source = symbol(&run, "src").base;
        for (offset, cell) in final_cells(&run, 0, symbol(&run, "dst")).iter().enumerate() {
            let mut origins = data_origins(&run, &format!("dst+{offset}"));
            origins.retain(|origin| origin.starts_with("src"));
            let expected = cell
                .value
                .checked_sub(1)
                .map(|number| run.symbols().name(source + number.into()) + ":1");
            prop_assert_eq!(origins, Vec::from_iter(expected), "byte {}", offset);
        }
    }
}
