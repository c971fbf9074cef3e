//! Cores that take turns, polling, and the console.

use crate::common::*;
use q7dbg::analysis;
use q7dbg::model::event::StopReason;
use q7dbg::model::{Activity, Place};
use q7dbg::query::Direction;
use q7dbg::search::Outcome;
use q7dbg::session::{self, Stride};
use q7dbg::target::Target;
use q7dbg::timeline::Timeline;

fn on_cores(cores: u8, code: &str) -> Timeline {
    firmware_recipe(
        firmware(code),
        Target {
            cores,
            ..target("generic")
        },
    )
    .record()
    .unwrap()
}

fn reason(run: &Timeline, core: u8) -> StopReason {
    match final_core(run, core).activity {
        Activity::Stopped(stop) => stop.reason,
        other => panic!("{other:?}"),
    }
}

const HANDSHAKE: &str = "li a3, 0x200000; rsr.prid a2; bnez a2, 2f
    1: l32i a4, a3, 0; beqz a4, 1b; halt 0
    2: li a5, 2500; 3: addi a5, a5, -1; bnez a5, 3b; movi a4, 42; s32i a4, a3, 0; halt 0";

#[test]
fn one_core_waits_for_another_and_why_crosses_to_it() {
    let run = on_cores(2, HANDSHAKE);
    assert_eq!(
        (reason(&run, 0), final_core(&run, 0).a(4)),
        (StopReason::Halt, 42)
    );
    assert!(final_core(&run, 0).instructions < 20);
    let place = Place::Register(core(0), final_core(&run, 0).window().register(4));
    assert!(
        analysis::why(&run, place, run.last()).unwrap().links[1]
            .text
            .contains("on core 1")
    );
}

#[test]
fn cores_take_turns_and_a_step_follows_one() {
    let run = on_cores(3, "li a5, 1200; 1: addi a5, a5, -1; bnez a5, 1b; halt 0");
    let steps = matching(&run, "exec");
    let turns = steps.chunk_by(|one, next| one.1.core() == next.1.core());
    let lengths: Vec<_> = turns
        .map(|turn| (turn[0].1.core().unwrap().index(), turn.len()))
        .collect();
    assert_eq!(lengths[..4], [(0, 1000), (1, 1000), (2, 1000), (0, 1000)]);
    assert_eq!(
        session::step(
            &run,
            steps[999].0,
            core(0),
            Stride::Over,
            Direction::Forward
        )
        .unwrap(),
        Some(steps[3000].0)
    );
}

#[test]
fn polling_stops_within_a_few_turns_and_names_its_bytes() {
    let loops = [
        ("l16ui a4, a3, 2; beqz a4, 1b", 20),
        (
            "{ l16ui a4, a3, 2; movi a6, 1 }; { beqz.w15 a4, 1b; movi a7, 1 }",
            20,
        ),
        (
            "s32i a3, a1, 0; call0 2f; s32i a1, a1, 0; beqz a4, 1b; .align 4; 2: l16ui a4, a3, \
             2; ret",
            40,
        ),
        (
            "li a5, 50000; 2: addi a5, a5, -1; bnez a5, 2b; l16ui a4, a3, 2; beqz a4, 1b",
            1_500_000,
        ),
    ];
    for (body, most) in loops {
        let run = run_code(&format!("li a1, 0x90000; li a3, 0x200000; 1: {body}"));
        assert_eq!(
            (reason(&run, 0), Outcome::of(&run)),
            (
                StopReason::Polling,
                Outcome {
                    assumed: Outcome::of(&run).assumed,
                    ..Outcome::default()
                }
            ),
            "{body}"
        );
        assert!(final_core(&run, 0).instructions < most, "{body}");
        assert!(
            sentences(&run, "stop")[0].contains("it waits on 2 bytes at 0x200002 = 0x0"),
            "{body}"
        );
    }
}

#[test]
fn a_loop_that_gets_somewhere_is_not_polling() {
    for body in [
        "l32i a4, a3, 0; addi a4, a4, 1; s32i a4, a3, 0; beqi a4, 256, 2f; movi a4, 0; j 1b",
        "rsr.ccount a4; bbsi a4, 12, 2f; movi a4, 0; j 1b",
        "rsr.misc0 a4; addi a4, a4, 1; wsr.misc0 a4; beqi a4, 256, 2f; movi a4, 0; j 1b",
    ] {
        assert_eq!(
            reason(
                &run_code(&format!("li a3, 0x200000; 1: {body}; 2: halt 0")),
                0
            ),
            StopReason::Halt,
            "{body}"
        );
    }
}

#[test]
fn firmware_that_polls_for_its_claim_runs_on_after_it() {
    let code = "li a3, 0x80000; l32i a4, a3, 0; 1: l32i a5, a3, 0; beq a4, a5, 1b; halt 0; \
                .data; .word 0x6099cb34";
    let run = firmware_recipe(firmware(code), target("cayman"))
        .record()
        .unwrap();
    assert_eq!(
        (reason(&run, 7), final_core(&run, 7).a(5)),
        (StopReason::Halt, 0x502B_2DA1)
    );
}

#[test]
fn a_kernel_that_polls_fails() {
    let shell = Shell::new();
    shell.write(
        "k.elf",
        assemble("_start: entry a1, 32; 1: l32i a2, a1, 0; beqz a2, 1b; retw").bytes,
    );
    shell
        .run("q7dbg run k.elf --dispatch 1")
        .expect(1, &["it polls at"]);
}

const PRINTING: &str = r#"movi a2, 4; movi a3, 1; li a4, text; movi a5, 13; simcall; mov a6, a2
    li a2, 0xffff0000; movi a3, 0xc3; s8i a3, a2, 0; movi a3, 0xa9; s8i a3, a2, 0; movi a2, 1; movi a3, 0; simcall
    .data; text: .ascii "one\r\n\x1b[2J\ttwo""#;

#[test]
fn run_prints_the_console_as_text() {
    let shell = Shell::new();
    shell.write("f.elf", firmware(PRINTING).bytes);
    shell
        .run("q7dbg record f.elf --uart 0xffff0000 -o f.q7t")
        .expect(0, &[]);
    for subject in ["f.elf --uart 0xffff0000", "f.q7t"] {
        let ran = shell
            .run(&format!("q7dbg run {subject}"))
            .expect(0, &["exits (simcall) with code 0"]);
        assert_eq!(ran.out, "one\n\\u{1b}[2J\ttwoé");
    }
    assert_eq!(shell.run("q7dbg state f.q7t --json").json()[0]["a"][6], 13);
    shell
        .run("q7dbg run f.elf --uart 0x80000")
        .expect(2, &["outside IRAM and DRAM"]);
}

#[test]
fn the_console_scrubs_with_time() {
    let with_uart = Target {
        uart: Some(q7dbg::address::Addr(0xFFFF_0000)),
        ..target("generic")
    };
    let run = firmware_recipe(firmware(PRINTING), with_uart)
        .record()
        .unwrap();
    let shown = |next| Vec::from_iter(run.console(next, 9).unwrap().iter().map(|line| line.text()));
    assert!(shown(first(&run, "console")).is_empty());
    assert_eq!(shown(run.end()), ["one", "\\u{1b}[2J    twoé"]);
    assert_eq!(
        run.console(run.end(), 1).unwrap()[0]
            .glyphs
            .last()
            .unwrap()
            .event
            - 1,
        first(&run, "op:s8i")
    );
}

#[test]
fn no_other_service_is_reached() {
    for code in ["movi a2, 5", "movi a2, 4; movi a3, 3"] {
        assert!(matches!(
            reason(&run_code(&format!("{code}; simcall")), 0),
            StopReason::Service(_)
        ));
    }
}

#[test]
fn a_polling_stop_leads_with_the_test_that_would_end_it() {
    for (body, test) in [
        ("l32i a4, a3, 0; beqz a4, 1b", "`bell` is not 0"),
        (
            "l32i a4, a3, 0; movi a5, 0x101; bne a4, a5, 1b",
            "`bell` is 0x101",
        ),
        ("l32i a4, a3, 0; bbci a4, 20, 1b", "bit 20 of `bell` is set"),
        (
            "l32i a4, a3, 0; extui a4, a4, 8, 4; bnei a4, 5, 1b",
            "`bell` & 0xf00 is 0x500",
        ),
        (
            "l32i a4, a3, 0; movi a5, 0x30; bnone a4, a5, 1b",
            "`bell` & 0x30 is not 0",
        ),
        ("l32i a4, a3, 0; bltui a4, 8, 1b", "`bell` is at least 8"),
        (
            "l32i a4, a3, 0; movi a5, -7; bge a4, a5, 1b",
            "`bell` is at most -8",
        ),
        ("mov a5, a4; l32i a4, a3, 0; beqz a5, 1b", "`bell` is not 0"),
        (
            "l32i a4, a3, 0; s32i a4, a3, 8; movi a4, 0; l32i a5, a3, 8; beqz a5, 1b",
            "`bell` is not 0",
        ),
        // The last word is tested too, but no value would last in it.
        (
            "l32i a4, a3, 0; bnez a4, 2f; l32i a5, a3, 8; s32i a4, a3, 8; beqz a5, 1b",
            "`bell` is not 0; it reads 1 other word too",
        ),
        // The pointer is read last, and is tested too.
        (
            "l32i a5, a3, 4; l32i a4, a5, 0; l32i a5, a3, 4; beqz a5, 2f; beqz a4, 1b",
            "`bell` is not 0; it reads 1 other word too",
        ),
    ] {
        let run = run_code(&format!(
            "li a3, bell; 1: {body}; 2: halt 0; .data; bell: .word 0; to: .word bell; copy: .word 0"
        ));
        let sentence = sentences(&run, "stop").remove(0);
        assert!(
            sentence.ends_with(&format!("<bell> = 0x0, until {test}")),
            "{body}: {sentence}"
        );
    }
}

#[test]
fn a_run_that_the_model_cannot_finish_is_shown_where_it_stopped() {
    Shell::new()
        .write(
            "a.elf",
            firmware("call0 hang; .align 4; hang: addi a2, a2, 1; j hang").bytes,
        )
        .run("q7dbg run a.elf --target generic --max-steps 100")
        .expect(
            3,
            &[
                "step limit",
                "to look at it: q7dbg a.elf --target generic --max-steps 100 --at ",
            ],
        );
}

#[test]
fn a_sleep_after_starting_an_unknown_device_is_no_normal_wait() {
    let pause = "movi a4, 200; 1: addi a4, a4, -1; bnez a4, 1b";
    let warnings = |code: &str| sentences(&run_code(&format!("{code}; waiti 0")), "finding");
    assert!(
        warnings("li a2, 0x130004; wer a2, a2")[0]
            .ends_with("it wrote the external register 0x130004")
    );
    assert!(
        warnings(&format!("li a2, 0x110410; wer a2, a2; {pause}"))[0]
            .ends_with("0x110410 (DESC_INC of iDMA channel 1)")
    );
    assert_eq!(
        warnings(&format!("li a2, 0x110414; wer a2, a2; {pause}")),
        [""; 0]
    );
}

#[test]
fn the_outcome_suggests_a_uart_where_text_goes_or_where_its_status_is_polled() {
    let guess = |code: &str| {
        analysis::likely_uart(&run_code(code))
            .unwrap()
            .map(|uart| uart.address.0)
    };
    let text = "li a2, 0xFFFF0000; li a3, text; 1: l8ui a4, a3, 0; beqz a4, 2f; s32i a4, a2, 0; addi a3, a3, 1; j 1b; 2: halt 0; text: .asciz \"hello\"";
    assert_eq!(guess(text), Some(0xFFFF_0000));
    assert_eq!(
        guess("li a2, 0xFFFF0000; 1: l32i a3, a2, 0x14; bbci a3, 5, 1b"),
        Some(0xFFFF_0000)
    );
    assert_eq!(
        guess("li a2, 0xFFFF0000; 1: l32i a3, a2, 0x14; beqz a3, 1b"),
        None
    );
    assert_eq!(
        guess(
            "li a2, 0xFFFF0000; movi a3, 60; 1: s32i a3, a2, 0; addi a3, a3, 1; bnei a3, 128, 1b; halt 0"
        ),
        None
    );
}

#[test]
fn a_carriage_return_goes_back_in_the_console_pane() {
    let run = run_code(
        r#"movi a2, 4; movi a3, 1; li a4, text; movi a5, 16; simcall; halt 0; text: .ascii "10% done\r99\n\rx\n\r""#,
    );
    let lines = run.console(run.end(), 5).unwrap();
    assert_eq!(
        Vec::from_iter(lines.iter().map(|line| line.text())),
        ["99% done", "x"]
    );
}
