//! Verdicts, queries and the model's edges, each with its right answer.
use crate::common::*;
use q7dbg::isa::Special;
use q7dbg::model::EventIndex;
use q7dbg::query::Direction::Forward;
use q7dbg::run::Recording;
use q7dbg::search::{At, Query};
use q7dbg::session::{Debugger, Motion};
use q7dbg::target::Target;
use q7dbg::trace::Store;

#[test]
fn a_kernel_that_does_not_return_fails_the_run() {
    let shell = case("kernels.s", "");
    let cases = [
        (
            1,
            [
                "kernel 0x01:0: it exited with code 7",
                "kernel 0x03:0 did not run",
            ],
        ),
        (2, ["kernel 0x02:0: it spins", "kernel 0x03:0 did not run"]),
        (4, ["kernel 0x04:0: it faulted", "1 error"]),
        (5, ["kernel 0x05:0: it waits", "kernel 0x03:0 did not run"]),
        (
            9,
            ["kernel 0x09:0 is not in", "kernel 0x03:0 returned 0x2a"],
        ),
    ];
    for (kernel, words) in cases {
        shell
            .run(&format!(
                "q7dbg record test.elf --dispatch {kernel} --dispatch 3 -o run.q7t"
            ))
            .expect(1, &words);
        shell.run("q7dbg check run.q7t").expect(1, &words);
    }
    shell
        .run("q7dbg log test.elf --dispatch 4 --where op:ill")
        .expect(0, &["fault", "<k_bad+0x3>"]);
}

#[test]
fn exit_codes_follow_the_verdict() {
    let shell = Shell::new();
    shell.write("exit.bin", [0x0C, 0x12, 0x0C, 0x73, 0x00, 0x51, 0x00]);
    shell.write("unknown.bin", [0x00, 0x08, 0x06]);
    shell.write("loop.elf", firmware("1: addi a2, a2, 1; j 1b").bytes);
    let record = "q7dbg record --target generic -o run.q7t";
    let cases = [
        (format!("{record} --image exit.bin@0"), 1, "with code 7"),
        (format!("{record} --image unknown.bin@0"), 3, "no verdict"),
        (format!("{record} loop.elf --max-steps 99"), 3, "step limit"),
        ("q7dbg check run.q7t".into(), 3, "step limit"),
        ("q7dbg export run.q7t -o run.json".into(), 3, "no verdict"),
        ("q7dbg log run.q7t".into(), 0, "step limit"),
        (
            "q7dbg record sample:tiny -o run.q7t; head -c -60 run.q7t > cut.q7t".into(),
            0,
            "0 errors",
        ),
        ("q7dbg check cut.q7t".into(), 1, "truncated"),
        ("q7dbg record cut.q7t -o copy.q7t".into(), 1, "truncated"),
        (
            "q7dbg check sample:tiny --dispatch 1".into(),
            2,
            "--dispatch would be ignored",
        ),
        (
            "q7dbg prelink sample:tiny -o x --cores 2".into(),
            2,
            "--cores would be ignored",
        ),
        (
            "q7dbg disasm sample:tiny --max-steps 2".into(),
            2,
            "--max-steps would be ignored",
        ),
    ];
    for (line, code, words) in cases {
        shell.run(&line).expect(code, &[words]);
    }
}

#[test]
fn diff_keeps_its_verdict() {
    let shell = Shell::new();
    for name in ["one", "other"] {
        shell.write(
            name,
            assemble(&format!(".header class, 2\n{name}: nop")).bytes,
        );
    }
    shell
        .run("q7dbg diff one other")
        .expect(3, &["no runs to compare"]);
    // The pipe's reader is gone before the command starts.
    let closed = "mkfifo pipe; exec 4<>pipe 3>pipe 4<&-; q7dbg diff sample:tiny sample:pool >&3";
    shell.run(closed).expect(1, &[]);
}

#[test]
fn a_search_waits_for_the_recording() {
    let code =
        "li a2, 400000; 1: addi a2, a2, -1; bnez a2, 1b; done: waiti 0; .data; .word 0x6099cb34";
    let recipe = firmware_recipe(
        firmware(code),
        Target {
            cores: 1,
            ..target("cayman")
        },
    );
    let start =
        || Debugger::of_recording(Recording::start(recipe.clone(), Store::temporary()).unwrap());
    let query = |debugger: &Debugger, text| Query::parse(text, debugger.timeline()).unwrap();
    let whole = recipe.clone().record().unwrap();

    let mut debugger = start();
    debugger
        .marks
        .add_breakpoint(query(&debugger, "phase:claim"));
    debugger.go(Motion::Continue(Forward)).unwrap();
    assert_eq!(debugger.cursor(), first(&whole, "claim"));
    for (text, expected) in [
        ("pc:done", Some(first(&whole, "pc:done"))),
        ("phase:boot kind:claim", None),
    ] {
        let mut debugger = start();
        assert_eq!(
            debugger
                .go(Motion::Find(query(&debugger, text), Forward))
                .unwrap()
                .landing
                .map(|landing| landing.event),
            expected
        );
    }
    let mut debugger = start();
    debugger
        .go(Motion::To(At::Event(EventIndex(700_000))))
        .unwrap();
    assert_eq!(debugger.cursor(), EventIndex(700_000));
}

#[test]
fn a_register_and_a_symbol_of_one_name_are_told_apart() {
    let shell = Shell::new();
    shell.write("test.elf", firmware("halt 0; .data; ms: .word 5").bytes);
    shell
        .run("q7dbg why test.elf ms")
        .expect(2, &["reg:ms", "ms:4"]);
    shell
        .run("q7dbg why test.elf reg:ms")
        .expect(0, &["from reset"]);
    shell
        .run("q7dbg why test.elf ms:4")
        .expect(0, &["was copied"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn two_statics_of_one_name_are_both_listed() {
    let shell = Shell::new();
    shell.write(
        "test.elf",
        compile_case(
            &["answers/two-statics-a.c", "answers/two-statics-b.c"],
            "-O1",
        ),
    );
    let refusal = shell
        .run("q7dbg why test.elf count")
        .expect(2, &["names 2 places", ", or 0x"])
        .err;
    let first = refusal
        .split("address: ")
        .nth(1)
        .unwrap()
        .split(' ')
        .next()
        .unwrap();
    shell
        .run(&format!("q7dbg why test.elf {first}"))
        .expect(0, &["111"]);
    shell
        .run("q7dbg why test.elf ms")
        .expect(2, &["both a register and a symbol"]);
}

#[test]
fn disabled_mpu_entries_match_too() {
    let run = run_case("mpu-disabled-entry.s", "");
    assert!(sentences(&run, "fault")[0].contains("MPU entries 0 and 15 both cover"));
}

#[test]
fn the_user_ring_cannot_use_what_is_privileged() {
    let allow_all = "li a3, 0x6f0f; movi a4, 1; wptlb a3, a4; movi a5, 0x10; wsr.ps a5";
    for (code, exccause) in [
        ("rsr.ps a2", 0x111),
        ("waiti 0", 0x111),
        ("iii a2, 0", 0x111),
        ("rsr.sar a2; ihi a2, 0; halt 0", 0),
    ] {
        let run = run_code(&format!("{allow_all}; {code}"));
        assert_eq!(
            final_core(&run, 0).special(Special::Exccause),
            exccause,
            "{code}"
        );
    }
}

#[test]
fn a_loop_goes_round_by_the_count_after_its_last_instruction() {
    let run = run_code("movi a3, 5; loop a3, 1f; addi a2, a2, 1; wsr.lcount a4; 1: halt 0");
    assert_eq!(
        (
            final_core(&run, 0).a(2),
            final_core(&run, 0).special(Special::Lcount)
        ),
        (1, 0)
    );
}

#[test]
fn advice_fits_the_cause() {
    let advice = |code: &str| {
        let run = run_code(code);
        run.event(first(&run, "fault"))
            .unwrap()
            .advice(run.symbols())
            .unwrap()
    };
    assert!(advice("movi a3, 1; l32i a2, a3, 0").contains("multiple of the size"));
    assert!(advice("rsr a2, 12").contains("no special register"));
    assert!(advice("li a2, 0x5000; jx a2").contains("why of pc"));
}

#[test]
fn a_pointer_into_the_scratch_segment_is_a_warning() {
    let source =
        "_start: entry a1, 32; const16 a2, (x + 0x1000000)@h; const16 a2, (x + 0x1000000)@l
        l32i a2, a2, 0; retw; .data; x: .word 1";
    let run = recipe(assemble(source), &["1"]).record().unwrap();
    assert_eq!(finding_codes(&run, "warning"), ["scratch-pointer"]);
}

#[test]
fn the_same_problem_on_eight_cores_is_one_line() {
    let shell = Shell::new();
    shell.write("test.elf", firmware("ill; .data; .word 0x6099cb34").bytes);
    let ran = shell
        .run("q7dbg record test.elf -o run.q7t")
        .expect(1, &["the same on cores 1, 2, 3, 4, 5, 6 and 7"]);
    assert_eq!(ran.err.matches("faults at").count(), 1);
}
