//! Odd and broken files. Each works, or gets a message that names the cause; none panics or hangs.

use crate::common::*;
use proptest::prelude::*;
use proptest::sample::Index;
use q7dbg::address::Addr;
use q7dbg::formats::elf::Elf;
use q7dbg::model::{Bank, Place};
use q7dbg::run::{Input, Options, Recipe};
use q7dbg::search::{self, Query};
use q7dbg::target::Target;
use q7dbg::trace::TraceError;
use q7dbg::{analysis, query, samples, timeline};
use std::sync::LazyLock;

const DATA_HEADER: usize = 52 + 32;

fn tiny_with(patches: &[(usize, &[u8])]) -> Vec<u8> {
    let mut elf = samples::find("tiny").unwrap().input().bytes;
    patches
        .iter()
        .for_each(|(offset, bytes)| elf[*offset..][..bytes.len()].copy_from_slice(bytes));
    elf
}

#[test]
fn odd_elf_files() {
    let cases: [(Vec<u8>, i32, &str); 13] = [
        (Vec::new(), 2, "it is empty"),
        (b"hello, world".to_vec(), 2, "not an ELF file"),
        (
            tiny_with(&[])[..40].to_vec(),
            2,
            "the ELF header ends at byte 52",
        ),
        (
            tiny_with(&[])[..0xD0].to_vec(),
            2,
            "past the end of the file",
        ),
        (tiny_with(&[(18, &[40])]), 2, "32-bit ELF for ARM"),
        (
            tiny_with(&[(4, &[2]), (18, &[183])]),
            2,
            "64-bit ELF for AARCH64",
        ),
        (tiny_with(&[(5, &[9])]), 1, "status 1: EI_DATA is 9"),
        (tiny_with(&[(44, &[0])]), 1, "no program headers"),
        (
            tiny_with(&[(44, &[0]), (16, &[1])]),
            1,
            "unlinked object file",
        ),
        (
            tiny_with(&[(DATA_HEADER + 20, &[1])]),
            2,
            "p_filesz 0x14) than in memory (p_memsz 0x1)",
        ),
        (tiny_with(&[(32, &[0; 4]), (48, &[0; 4])]), 0, "status 0"),
        (
            tiny_with(&[(DATA_HEADER + 8, &[0x77; 4])]),
            0,
            "status 0, 0 errors",
        ),
        (firmware("nop").bytes, 1, "--firmware"),
    ];
    let shell = Shell::new();
    for (bytes, code, words) in cases {
        shell
            .write("odd.elf", bytes)
            .run("q7dbg check odd.elf")
            .expect(code, &["odd.elf", words]);
        let code = if words == "unlinked object file" {
            2
        } else {
            code
        };
        shell
            .run("q7dbg record odd.elf -o odd.q7t")
            .expect(code, &[]);
    }
    shell.run("q7dbg check .").expect(2, &["is a directory"]);
    shell.run(&format!("q7dbg check '{PROGRAM}'")).expect(
        if cfg!(all(target_arch = "x86_64", target_os = "linux")) {
            1
        } else {
            2
        },
        &[],
    );
}

#[test]
fn odd_firmware() {
    let shell = Shell::new();
    shell
        .write(
            "far.elf",
            firmware("halt 0\n.section .far\n.place .far, 0x30000000\n.word 1\n.data").bytes,
        )
        .write("flat", [0; 8])
        .write("empty", []);
    shell.run("q7dbg log --firmware far.elf").expect(
        2,
        &["far.elf", "(.far)", "fits no memory", "--target generic"],
    );
    shell
        .run("q7dbg log --firmware far.elf --target generic")
        .expect(0, &["halts"]);
    shell
        .run("q7dbg log --image flat@0 --image flat@4")
        .expect(2, &["overlaps"]);
    shell
        .run("q7dbg log --image flat@0xfffffffc --target generic")
        .expect(2, &["fits no memory"]);
    shell.run("q7dbg log --image empty@0").expect(2, &["empty"]);
    shell
        .run("q7dbg log --image flat")
        .expect(2, &["FILE@ADDRESS"]);
    shell
        .write("object.o", tiny_with(&[(44, &[0]), (16, &[1])]))
        .run("q7dbg log --firmware object.o")
        .expect(2, &["unlinked"]);
}

#[test]
fn names_and_paths_stay_text() {
    let long = "n".repeat(5000);
    let mut elf = assemble(&format!(
        "ESCAPE__: const16 a2, {long}@h\n{long}: const16 a2, {long}@l # ESCAPE__"
    ))
    .bytes;
    for start in memchr::memmem::find_iter(&elf.clone(), b"ESCAPE__") {
        elf[start..][..8].copy_from_slice(b"\x1b[2J\xff\x07\xc2\x9b");
    }
    let shell = Shell::new();
    shell.write("plain.elf", elf);
    let odd = r#""$(printf 'a b\033[2J\377.elf')""#;
    let name = if cfg!(target_os = "linux") {
        odd
    } else {
        "'a b.elf'"
    };
    shell
        .run(&format!(
            "cp plain.elf {name} && q7dbg record {name} -o t.q7t && q7dbg check {name} && q7dbg \
             check --json {name}"
        ))
        .expect(0, &[]);
    for command in ["log t.q7t", "disasm t.q7t", "why t.q7t 0x18001"] {
        let ran = shell
            .run(&format!("q7dbg {command}"))
            .expect(0, &["\\u{1b}[2J"]);
        assert!(
            ran.out
                .lines()
                .all(|line| line.len() < 700 && !line.contains(char::is_control)),
            "{command}"
        );
    }
    shell
        .run("cat plain.elf | q7dbg check /dev/stdin")
        .expect(0, &["status 0"]);
}

#[test]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let shell = Shell::new();
    std::fs::File::create(shell.path("huge"))
        .unwrap()
        .set_len(1 << 33)
        .unwrap();
    let cap = if cfg!(target_os = "linux") {
        "ulimit -v 1000000; ulimit -t 20;"
    } else {
        ""
    };
    for command in [
        "check huge",
        "check /dev/zero",
        "asm huge -o out",
        "log --image huge@0",
        "check sample:tiny --target ./huge",
    ] {
        shell
            .run(&format!("{cap} q7dbg {command}"))
            .expect(2, &["is larger than"]);
    }
    shell
        .write("bss.elf", tiny_with(&[(DATA_HEADER + 20, &[0xFF; 4])]))
        .run(&format!("{cap} q7dbg check bss.elf"))
        .expect(1, &["status 13"]);
}

#[test]
fn a_target_file_as_users_save_it() {
    let (name, toml) = q7dbg::target::BUILT_IN[2];
    let shell = Shell::new();
    let saved = format!(
        "\u{feff}\r\n{}",
        toml.replace('\n', "\r\n")
            .replace("\"neuron\"", "\"Neuron\"")
            .replace("\"a\"", "\"A\"")
    );
    assert_eq!(
        Target::load(&shell.write("mine.toml", saved).path("mine.toml")).unwrap(),
        target(name)
    );
    let mistakes = [
        ("cores = 8", "cores = 0", "1 to 8"),
        ("cores", "coers", "line 3"),
        ("0xAB00", "0xFB00", "wholly in one memory"),
        ("0x5500", "0x5501", "multiples of 4"),
    ];
    for (right, wrong, words) in mistakes {
        shell
            .write("mine.toml", toml.replace(right, wrong))
            .run("q7dbg check sample:tiny --target mine.toml")
            .expect(2, &["mine.toml", words]);
    }
}

fn mutations() -> impl Strategy<Value = Vec<(Index, u32, usize)>> {
    let value = prop_oneof![any::<u32>(), 0..64u32, Just(u32::MAX), Just(0x8000_0000)];
    prop::collection::vec((any::<Index>(), value, 1..=4usize), 1..6)
}

fn mutated(bytes: &[u8], mutations: &[(Index, u32, usize)]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for (position, value, width) in mutations {
        let position = position.index(bytes.len() - 3);
        bytes[position..][..*width].copy_from_slice(&value.to_le_bytes()[..*width]);
    }
    bytes
}

/// Small, so that most mutations land in something that is read.
static SEED_BLOB: LazyLock<Input> = LazyLock::new(|| {
    assemble(
        "_start:entry a1,32;const16 a2,x@h;.bundle \"4f00000100000042\",x@l;retw\n.section \
         kernel_info_table\nx:.word 1<<24,_start",
    )
});

static SEED_TRACE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let firmware = firmware_recipe(
        firmware("call0 1f; halt 0; .align 4; 1: ret\n.data\n.word 0x6099cb34"),
        Target {
            cores: 1,
            ..target("cayman")
        },
    );
    trace_bytes(
        &Recipe {
            blob: Some(SEED_BLOB.clone()),
            ..firmware
        }
        .record()
        .unwrap(),
    )
});

fn every_event_has_a_sentence(recipe: Recipe) -> Result<(), TestCaseError> {
    if let Ok(run) = recipe.record() {
        prop_assert!(
            sentences(&run, "host or not host")
                .iter()
                .all(|text| !text.is_empty() && !text.contains(char::is_control))
        );
    }
    Ok(())
}

fn text_from(words: &'static str) -> impl Strategy<Value = String> {
    prop::collection::vec(
        prop::sample::select(words.split('|').collect::<Vec<_>>()),
        0..24,
    )
    .prop_map(|words| words.concat())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_mutated_blob_is_run_or_refused(
        mutations in mutations(),
        name in prop::sample::select(vec!["cayman", "sunda"]),
    ) {
        let blob = Input::new("mutated", mutated(&SEED_BLOB.bytes, &mutations));
        every_event_has_a_sentence(Recipe {
            neff: None,
            target: target(name),
            blob: Some(blob),
            firmware: None,
            options: Options::default(),
        })?;
    }

    #[test]
    fn random_code_is_run_to_some_end(code in prop::collection::vec(any::<u8>(), 1..80)) {
        let bytes = code.iter().map(u8::to_string).collect::<Vec<_>>().join(",");
        let mut recipe = firmware_recipe(
            firmware(&format!(
                "li a2, 1 << 30; wsr.wb a2; movi a1, -64; movi a3, -4\n.byte {bytes}"
            )),
            target("generic"),
        );
        recipe.options.max_steps = 200;
        every_event_has_a_sentence(recipe)?;
    }

    #[test]

    fn a_mutated_trace_with_good_checksums_is_read_or_refused(
        mutations in mutations(),
        channel in 2..=6u8,
    ) {
        let trace = crate::forge::forged(&SEED_TRACE, channel, |contents| {
            *contents = mutated(contents, &mutations)
        });
        let Ok(run) = open_trace(trace) else {
            return Ok(());
        };
        let place = Place::Bytes(Bank::Private(core(0)).at(Addr(0xB_E000)).span(8));
        let answers = [
            analysis::why(&run, place, run.last()).map(drop),
            run.state_after(run.last()).map(drop),
            search::image(&run).map(drop),
        ];
        prop_assert!(
            answers
                .iter()
                .all(|answer| answer.as_ref().err().is_none_or(TraceError::is_damage)),
            "{:?}",
            answers
        );
    }

    #[test]
    fn any_source_assembles_or_has_a_problem_in_it(
        source in text_from("x|:|\n|\n| | \
                             |,|1|1f|1b|-|<<|(|)|\"|'|\\|é|.|@h|a2|0x7fffffffffffffff|movi |j \
                             |.word |.align |.org |.if |.endif|.rept |.endr|.macro |.endm|.set \
                             |.data|.bss|.firmware|.place .text,|.bundle |/*|;"),
    ) {
        match q7dbg::asm::assemble("random.s", &source, &[]) {
            Ok(elf) => prop_assert!(Elf::parse(&elf).is_ok()),
            Err(error) => {
                let lines = 1..=source.lines().count().max(1) as u32;
                prop_assert!(
                    error
                        .problems
                        .iter()
                        .all(|problem| lines.contains(&problem.at.line))
                );
            }
        }
    }

    #[test]
    fn any_query_parses_or_points_into_its_text(
        text in text_from(" | \
                           |:|,|+|@|\"|é|-|#|or|not|pc|write|reg|value|type|image|churn|a2|0x|4|ffffffff|splice"),
    ) {
        match Query::parse(&text, &BUSY) {
            Ok(parsed) => {
                prop_assert!(timeline::find(&BUSY, &parsed, 0..10, query::Direction::Forward).is_ok())
            }
            Err(error) => prop_assert!(
                text.get(error.at.clone()).is_some() && error.pointing_into(&text).contains('^')
            ),
        }
        prop_assert!(search::vocabulary(&text, &BUSY).is_sorted());
    }
}
