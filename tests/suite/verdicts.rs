//! Comparisons and assertions that must not pass, edits, files that must not be lost, and limits.

use crate::common::*;
use q7dbg::formats::neff::{self, Memset, Record};
use serde_json::Value;

const SBUF: &str = "--memory 0xD0000000:0x2000000";

fn shop() -> Shell {
    workshop("verdicts", "-O0 -nostdlib -Wl,-Ttext=0x100000,-e,_start")
}

fn with_firmware(code: &str) -> Shell {
    let shell = Shell::new();
    shell.write("a.elf", firmware(code).bytes);
    shell
}

fn with_neff(program: &[Record]) -> Shell {
    let shell = shop();
    let library = assemble(&String::from_utf8(shell.read("nothing.s")).unwrap()).bytes;
    let program = Vec::from_iter(program.iter().flat_map(|record| record.bytes()));
    let members: [(&str, &[u8]); 5] = [
        (
            "sg00/def.json",
            br#"{"pool": "Pool0.json", "pool_instr": "Pool0.bin"}"#,
        ),
        (
            "sg00/Pool0.json",
            br#"{"gpsimd_kernels_def": "kernels.json"}"#,
        ),
        (
            "sg00/kernels.json",
            br#"[{"name": "nothing", "lib": "/sg00/ops.so"}]"#,
        ),
        ("sg00/Pool0.bin", &program),
        ("sg00/ops.so", &library),
    ];
    shell.write("a.neff", neff::pack(&members).unwrap());
    shell
}

/// Fills so many words in each of the 128 partitions with 3.
fn memset(words: u16, step: u16, offset: u32) -> Record {
    Record::Memset(Memset {
        width: 4,
        partitions: 128,
        value: 3,
        offset,
        steps: [step, 0, 0, 0],
        counts: [words, 1, 1, 1],
    })
}

const CALL: Record = Record::Call { row: 0 };

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn builds_that_differ_are_not_the_same() {
    let shell = shop();
    for (case, subject) in (1..).zip([
        "total:",
        "halves[0]:",
        "count of differs.c:",
        "0x40000000",
        "the end of core 0",
    ]) {
        let files = format!("-DCASE={case} differs.c other-count.c");
        shell
            .build(&format!("{files} -DB=1 -o b.elf"))
            .build(&format!("{files} -DB=0"));
        shell
            .ask("diff", "b.elf --behaviour")
            .expect(1, &["in 1 place", subject]);
    }
}

#[test]
fn an_assertion_finds_a_late_write_beside_many_others() {
    let shell = Shell::new();
    let source = "li a2, 200000; li a7, 0x90000; 1: s32i a2, a7, 0; addi a2, a2, -1; bnez a2, 1b; s8i a7, a7, 7; halt 0";
    shell.write("a.elf", firmware(source).bytes);
    let run = |assertion| shell.run(&format!("q7dbg run a.elf --target generic {assertion}"));
    run("--expect write:0x90004:4 --fail-on write:0x90008:4").expect(0, &[]);
    run("--fail-on write:0x90007:1").expect(1, &["matches", "s8i"]);
    run("--expect write:0x90004:3").expect(1, &["no event matches"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn an_assertion_never_passes_for_want_of_an_answer() {
    let shell = shop();
    shell.build("asserts.c");
    for (assertion, code, words) in [
        (
            "--fail-on 'write:out if device.servd == 1'",
            2,
            "did you mean `served`",
        ),
        ("--fail-on 'write:out if device'", 2, "not a number"),
        ("--fail-on 'write:out if n->next'", 2, "no member"),
        ("--fail-on 'write:out if n == 3'", 2, "`n` is not in scope"),
        (
            "--expect 'write:out if out / guard'",
            2,
            "never had a value",
        ),
        ("--fail-on 'store if n == 4'", 0, "had no value at"),
        ("--fail-on 'store if n == 3'", 1, "matches"),
        (
            "--fail-on 'warning in:sum'",
            1,
            "matches: warning uninitialised-local",
        ),
        ("--fail-on '\"acc in sum\"'", 1, "matches"),
        ("--fail-on 'warning in:run'", 0, ""),
        ("--fail-on 'warning phase:prelink'", 0, ""),
        ("--fail-on 'warning core:3'", 0, ""),
        ("--expect write:guard", 1, "loading of a file"),
        (
            "--expect 'firmware write:guard' --fail-on write:guard",
            0,
            "",
        ),
    ] {
        shell.ask("run", assertion).expect(code, &[words]);
    }
    let warning = shell
        .ask("log", "--json --kind finding --where in:sum")
        .json()
        .remove(0);
    assert_eq!(
        shell.ask("state", "--json --at warning").json()[0]["event"],
        warning["index"]
    );
    shell
        .ask("log", "--where 'write:out if n == 3'")
        .expect(2, &["never had a value"]);
    shell
        .ask("export", "-o /dev/stdout")
        .expect(0, &["uninitialised-local"]);
    shell
        .build("large-local.c")
        .ask("run", "--fail-on warning")
        .expect(1, &["table in pick"]);
}

#[test]
fn a_neff_says_what_did_not_run() {
    with_neff(&[Record::Other])
        .run("q7dbg run a.neff")
        .expect(0, &["no kernel ran", "1 record skipped"]);
    let shell = with_neff(&[memset(8, 1, 0x100), CALL]);
    shell
        .run("q7dbg run a.neff")
        .expect(0, &["1 record skipped"]);
    shell
        .run("q7dbg run a.neff --memory 0xD0000000:0x100000")
        .expect(1, &["memset-cut", "124 of the 128 partitions"]);
}

#[test]
fn large_memsets_are_whole_and_stop_at_the_memory_limit() {
    with_neff(&[memset(300, 2, 0), CALL])
        .run(&format!(
            "q7dbg dump a.neff {SBUF} --range 0xD1FC0954:16 --as int32"
        ))
        .expect(0, &["0 3 0 0"]);
    let program = Vec::from_iter(
        (0..4)
            .map(|window| memset(65535, 1, window << 25))
            .chain([CALL]),
    );
    with_neff(&program)
        .run("q7dbg run a.neff --memory 0xD0000000:0x8000000")
        .expect(3, &["more memory than the model keeps"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn edits_take_the_type_of_their_place() {
    let shell = shop();
    shell
        .build("edits.c")
        .prints("--set 'samples[1+1]=-1'", &[("samples", "{0, 0, -1, 0}")])
        .prints("--set '*(samples+1)=-1'", &[("samples", "{0, -1, 0, 0}")])
        .prints(
            "--stub read_ticks=0 --stub read_gain=3",
            &[("ticks", "0"), ("gain", "3.0")],
        )
        .prints("--stub read_gain=1.5", &[("gain", "1.5"), ("010", "8")])
        .prints(
            "--set bits.low=-2 --set bits.high=1",
            &[("bits", "{low = -2, high = 1}")],
        );
    shell.ask("run", "--set bits.low=9").expect(2, &["3 bits"]);
    shell
        .write("two", [5, 0])
        .prints("--load 'two@samples[3]'", &[("samples", "{0, 0, 0, 5}")]);
}

#[test]
fn an_edit_that_is_never_made_fails_the_run() {
    let shell = with_firmware("_start: halt 0; never: nop");
    for edit in [
        "--set a2=1@pc:never",
        "--set a2=1@999",
        "--stub never",
        "--skip never",
    ] {
        shell
            .ask("run", edit)
            .expect(1, &["had no effect", "1 error"]);
    }
    shell
        .ask("diff", "a.elf --behaviour --skip never")
        .expect(1, &["had no effect"]);
}

#[test]
fn many_edits_are_each_made_at_their_event() {
    let shell = with_firmware("_start: li a2, 9000; 1: addi a2, a2, -1; bnez a2, 1b; halt 0");
    let edits: String = (1..=100)
        .rev()
        .map(|number| format!(" --set 0x500000={number}@{number}50"))
        .collect();
    let made = shell
        .ask("log", &format!("--json --kind edit {edits}"))
        .json();
    assert_eq!(
        Vec::from_iter(made.iter().map(|edit| edit["index"].as_u64().unwrap())),
        Vec::from_iter((1..=100).map(|number| 100 * number + 51))
    );
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn sources_are_inputs_and_a_trace_shows_no_local_file() {
    let shell = shop();
    let source = shell.build("edits.c").read("edits.c");
    for (command, options) in [
        ("record", "--embed-source -o edits.c"),
        ("record", "-o edits.c"),
        ("export", "-o ./edits.c"),
    ] {
        shell.ask(command, options).expect(2, &["is an input"]);
    }
    assert_eq!(shell.read("edits.c"), source);

    shell.build(r#"-DPATH="\"$PWD/outside.txt\"" outside.c"#);
    shell
        .run("mkdir other; q7dbg record a.elf -o t.q7t")
        .expect(0, &[]);
    for line in [
        "cd other; q7dbg disasm ../t.q7t --source",
        "q7dbg disasm t.q7t --source --source-dir other",
    ] {
        assert!(
            !shell
                .run(line)
                .expect(0, &["outside.txt:1"])
                .out
                .contains("no source")
        );
    }
    shell
        .run("q7dbg disasm t.q7t --source --source-dir .")
        .expect(0, &["This file is no source"]);
    shell
        .ask("record", "--embed-source -o t.q7t")
        .expect(0, &["/outside.txt\n", "/outside.c\n"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn a_condition_has_the_same_answer_in_both_directions() {
    use q7dbg::query::Direction;
    use q7dbg::search::Query;
    use q7dbg::timeline::find;
    let run = run_elf(shop().build("busy.c").read("a.elf"));
    let query = "write:table[5] if round % 100 == 7 && once == 7";
    let all = matching(&run, query);
    assert_eq!(all.len(), 4);
    let last = find(
        &run,
        &Query::parse(query, &run).unwrap(),
        all[3].0.past(),
        Direction::Backward,
    );
    assert_eq!(last.unwrap().unwrap().index, all[2].0);
}

#[test]
fn a_limit_on_a_files_size_is_a_message() {
    let shell = Shell::new();
    for command in ["export", "record"] {
        shell
            .run(&format!("ulimit -f 2; q7dbg {command} sample:pool -o out"))
            .expect(2, &["cannot write out"]);
    }
    assert_eq!(shell.files(), [""; 0]);
}

#[test]
fn an_archive_with_bytes_after_it_gets_a_sentence() {
    let archive = std::fs::read(in_project("tests/vectors/files/objects.a")).unwrap();
    let ran = Shell::new()
        .write("a.a", [archive, vec![0; 1024]].concat())
        .run("q7dbg disasm a.a");
    assert!(
        !ran.expect(2, &["bytes after its last member"])
            .err
            .contains('{')
    );
}

#[test]
fn every_command_takes_every_register() {
    let shell = with_firmware("_start: li a2, 0x80010; s32i a2, a2, 0; halt 0");
    for name in ["a2", "ar2", "$a2", "reg:a2", "$AR2"] {
        shell.prints(
            &format!("--set '{name}=7@99' --max-steps 9").replace("@99", "@pc:_start+9"),
            &[("$ar2", "7")],
        );
        shell
            .ask("why", &format!("'{name}'"))
            .expect(0, &["const16"]);
        shell
            .ask("dump", &format!("--range '{name}:4' --as uint32"))
            .expect(0, &["524304"]);
        for query in [
            name.to_owned(),
            format!("reg:{name}"),
            format!("write:{name}"),
        ] {
            assert_eq!(
                shell
                    .ask("log", &format!("--where '{query}'"))
                    .expect(0, &[])
                    .out
                    .lines()
                    .count(),
                2,
                "{query}"
            );
        }
    }
    let edits = "--set v3=1 --set v3.2=9";
    shell.prints(edits, &[("v3.2", "9"), ("$v3[15] + v3.0", "2")]);
    shell
        .ask("why", &format!("v3.2 {edits}"))
        .expect(0, &["an edit sets v3.2"]);
    assert_eq!(
        shell
            .ask("log", &format!("--where reg:v3.2 {edits}"))
            .out
            .lines()
            .count(),
        2
    );
}

#[test]
fn a_log_ring_leaves_the_events_numbers_as_they_are() {
    let shell = workshop("trn3", "");
    let run = format!(
        "model.neff {SBUF} --memory 0xE0000000:0x1000000 --load tile.bin@0xD0000100:16:0x40000"
    );
    shell
        .run(&format!(
            "q7dbg record {run} -o a.q7t && q7dbg record {run} --ring ring+32:64:ring+12 -o b.q7t"
        ))
        .expect(0, &[]);
    assert!(
        shell.run("q7dbg log a.q7t").out == shell.run("q7dbg log b.q7t --where 'not console'").out
    );
    let text = shell
        .run("q7dbg log b.q7t --json --where 'console core:3'")
        .json()
        .remove(0);
    let store = shell
        .run(&format!(
            "q7dbg log a.q7t --json --where event:{}",
            text["index"]
        ))
        .json()
        .remove(0);
    assert_eq!(
        (&store["kind"], &store["core"]),
        (&"store".into(), &3.into())
    );
    shell
        .run("q7dbg verify b.q7t && q7dbg run b.q7t --expect 'console core:7'")
        .expect(0, &["core 7\n"]);
}

#[test]
fn a_call_through_a_null_pointer_names_its_caller() {
    let calls_null = "_start: call0 serve; halt 0; .align 4; serve: movi a2, 0; callx0 a2";
    for code in [
        calls_null.to_owned(),
        format!(".place .text, 0x1000\n{calls_null}"),
    ] {
        let shell = with_firmware(&code);
        shell
            .ask("run", "")
            .expect(1, &["null-call", "<serve+0x", "1 error"]);
        shell.ask("why", "pc").expect(0, &["callx0"]);
    }
}

#[test]
fn the_export_charges_a_call_with_its_own_cores_events() {
    let shell = with_firmware(
        "_start: call0 work; halt 0; .align 4; work: movi a2, 2000; 1: addi a2, a2, -1; bnez a2, 1b; ret",
    );
    for cores in [1, 3] {
        shell
            .ask("export", &format!("--cores {cores} -o a.json"))
            .expect(0, &[]);
        let export: Value = serde_json::from_slice(&shell.read("a.json")).unwrap();
        let calls = export["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["name"] == "work");
        assert_eq!(
            Vec::from_iter(calls.map(|call| call["dur"].as_u64().unwrap())),
            vec![4003; cores]
        );
    }
}

#[test]
fn a_note_section_holds_notes() {
    let source = |kind| {
        format!(
            ".section .mine, \"a\", {kind}\n.word 4, 4, 3\n.asciz \"GNU\"\n.word 1\n.note \"Neuron\", 2, _start, \"k\"\n.text\n_start: entry a1, 32; retw"
        )
    };
    let shell = Shell::new();
    shell
        .write("a.s", source("@note"))
        .run("q7dbg asm a.s -o a.so && q7dbg check a.so")
        .expect(0, &["0 errors"]);
    shell
        .write("a.s", source("@nonsense"))
        .run("q7dbg asm a.s -o a.so")
        .expect(2, &["@note"]);
}

#[test]
fn json_cannot_steer_a_terminal() {
    let shell = with_firmware(
        "_start: movi a2, 4; movi a3, 1; li a4, text; movi a5, 5; simcall; halt 0\n.data\ntext: .byte 0xC2, 0x9B, 0xE2, 0x80, 0xAE",
    );
    let ran = shell.ask("log", "--json --kind console");
    assert!(ran.out.is_ascii());
    assert_eq!(ran.json()[0]["output"], "\u{9b}\u{202e}");
}
