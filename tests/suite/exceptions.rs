//! Exceptions, interrupts and spills, through the built-in firmware's vector.

use crate::common::*;
use crate::takeover;
use q7dbg::analysis;
use q7dbg::isa::Special;
use q7dbg::model::event::{Kind, StopReason};
use q7dbg::model::{Activity, EventIndex};
use q7dbg::query::Direction;
use q7dbg::run::{Firmware, Variant};
use q7dbg::search::Outcome;
use q7dbg::session::{self, Outline, Stride};
use q7dbg::target::Target;
use q7dbg::timeline::Timeline;

fn built_in() -> Vec<u8> {
    Firmware::built_in(Variant::default(), &target("generic"))
        .unwrap()
        .files
        .remove(0)
        .input
        .bytes
}

/// `handle CAUSE, LABEL` and `enable LINE, PRIORITY, LABEL` install handlers.
fn run_main(code: &str) -> Timeline {
    let firmware = built_in();
    let table = takeover::symbol(&firmware, "exception_table").unwrap();
    let source = format!(
        r"
        .macro handle cause, label
        li a2, TABLE; li a3, \label; s32i a3, a2, 4 * \cause
        .endm
        .macro line number, word
        li a2, 0x122000 + 4 * \number; li a3, \word; wer a3, a2
        .endm
        .macro enable number, priority, label
        rsr.isb a2; li a3, \label; s32i a3, a2, 8 * \number
        line \number, 0x8101 | \priority << 16
        .endm
        .macro log digit
        li a14, DATA; l32i a15, a14, 0; slli a15, a15, 4; addi a15, a15, \digit; s32i a15, a14, 0
        .endm
        entry a1, 32; {code}"
    );
    takeover::run(&firmware, &source, &[("TABLE", table)], &[]).unwrap()
}

/// The digits that `log` has written, in order.
fn logged(run: &Timeline) -> u32 {
    q7dbg::isa::word_of(&takeover::results(run, 4).unwrap())
}

fn unhandled(run: &Timeline) -> u32 {
    assert_eq!(Outcome::of(run).failures, 1);
    match final_core(run, 0).activity {
        Activity::Stopped(stop) if let StopReason::Fault { cause, .. } = stop.reason => {
            cause.exccause()
        }
        other => panic!("{other:?}"),
    }
}

const SKIP: &str =
    ".align 4; skip: entry a1, 32; log 1; l32i a3, a2, 16; addi a3, a3, 3; s32i a3, a2, 16; retw";

#[test]
fn an_interrupt_at_every_step_leaves_a_recursion_unchanged() {
    let found = takeover::interrupt_every_step(&built_in()).unwrap();
    assert!(found.steps > 500, "{found:?}");
    assert_eq!((found.interrupts, found.wrong_results), (found.steps, 0));
}

#[test]
fn a_default_handler_that_breaks_takes_two_dispatches_and_the_first_fault_counts() {
    let run = run_main("handle 1, default; ill; .align 4; default: entry a1, 32; break 1, 1");
    assert_eq!(matching(&run, "exception").len(), 2);
    assert_eq!(
        (
            unhandled(&run),
            final_core(&run, 0).special(Special::Exccause)
        ),
        (0x101, 0x314)
    );
    assert_eq!(
        Outcome::first_failure(&run).unwrap().unwrap().index,
        first(&run, "fault op:ill")
    );
}

#[test]
fn an_interrupt_with_no_handler_takes_two_dispatches() {
    let run = run_main("line 25, 0x303; nop; retw");
    assert_eq!(
        (
            matching(&run, "interrupt or exception").len(),
            unhandled(&run)
        ),
        (2, 0x314)
    );
}

#[test]
fn a_fault_with_a1_in_no_memory_is_a_double_exception() {
    let run = recipe(
        assemble("_start: entry a1, 32; const16 a1, 0; const16 a1, 0; addmi a1, a1, -256; ill"),
        &["1"],
    )
    .record()
    .unwrap();
    let core = final_core(&run, 0);
    assert_eq!(
        (
            unhandled(&run),
            core.special(Special::Exccause),
            core.special(Special::Ms) >> 5
        ),
        (0x101, 0x103, 1)
    );
    assert_eq!(
        core.special(Special::Epc),
        matching(&run, "op:ill")[0].1.pc().unwrap().0
    );
}

#[test]
fn endless_recursion_ends_in_a_double_exception_at_the_stack_limit() {
    let run = run_main("call8 1f; .align 4; 1: entry a1, 32; call8 1b");
    let core = final_core(&run, 0);
    assert_eq!(
        (
            unhandled(&run),
            core.special(Special::Exccause),
            core.special(Special::Ms) >> 5
        ),
        (0x064, 0x064, 1)
    );
}

#[test]
fn an_unhandled_fault_leaves_the_registers_as_they_were() {
    let run = run_main("movi a4, 4; movi a9, 9; movi a15, 15; ill");
    assert_eq!(
        [4, 9, 15].map(|number| final_core(&run, 0).a(number)),
        [4, 9, 15]
    );
}

#[test]
fn a_fault_that_a_handler_repairs_is_no_failure() {
    let run = run_main(&format!(
        "handle 1, skip; handle 2, skip; handle 5, skip; movi a9, 0x101; ill; l32i a9, a9, 0; \
         syscall; log 2; retw; {SKIP}"
    ));
    assert_eq!((logged(&run), Outcome::of(&run).failures), (0x1112, 0));
    let entry = run.event(first(&run, "exception")).unwrap();
    let outline = Outline {
        timeline: &run,
        filter: None,
        folds: true,
        patience: 9,
    };
    let after = entry.index + outline.row(entry.index).unwrap().hidden + 1;
    assert_eq!(after, first(&run, "fault op:l32i"));
    let handler = session::handler_of(&run, &entry).unwrap().unwrap();
    let inside = run
        .state_after(first(&run, &format!("pc:{handler}")))
        .unwrap();
    let frames = run.frames(&inside, core(0), 99).unwrap();
    assert_eq!(frames[1].name(run.symbols()), "<exception>");
}

#[test]
fn why_goes_through_the_frame() {
    let run = run_main(&format!(
        "handle 1, skip; movi a12, 0x123; ill; mov a2, a12; halt 0; {SKIP}"
    ));
    let place = q7dbg::model::Place::Register(core(0), final_core(&run, 0).window().register(2));
    let chain = analysis::why(&run, place, run.last()).unwrap();
    assert!(
        chain
            .links
            .iter()
            .any(|link| link.text.contains("movi a12, 291")),
        "{chain:#?}"
    );
}

const HANDLERS: &str = "
    .align 4; low: entry a1, 32; log 1; line 26, 0x202; line 27, 0x202; log 2; retw
    .align 4; high: entry a1, 32; log 3; retw
    .align 4; equal: entry a1, 32; log 4; retw";

#[test]
fn a_higher_priority_nests_and_an_equal_one_chains() {
    let run = run_main(&format!(
        "enable 25, 1, low; enable 26, 2, high; enable 27, 1, equal; line 25, 0x202; log 5; \
         retw; {HANDLERS}"
    ));
    assert_eq!(
        (logged(&run), matching(&run, "interrupt").len()),
        (0x13245, 2)
    );
}

#[test]
fn curpri_and_di_hold_an_interrupt_back() {
    let run = run_main(&format!("enable 26, 2, high; li a4, 0x120008; movi a5, 2; wer a5, a4; line 26, 0x202; log 1
        movi a5, 8; movi a6, 8; xps a5, a6; movi a5, 0; wer a5, a4; log 2; xps a5, a6; log 4; retw; {HANDLERS}"));
    assert_eq!(logged(&run), 0x1234);
}

#[test]
fn a_timer_ends_a_waiti_and_a_spin() {
    let arm =
        "enable 28, 1, tick; rsr.ccount a2; li a3, 1000000000; add a2, a2, a3; wsr.ccompare0 a2";
    let tick = ".align 4; tick: entry a1, 32; log 3; line 28, 0x100; retw";
    let run = run_main(&format!("{arm}; waiti 0; log 1; retw; {tick}"));
    assert_eq!(logged(&run), 0x31);
    assert!(final_core(&run, 0).special(Special::Ccount) > 1_000_000_000 && run.count() < 5000);
    let run = run_main(&format!("{arm}; j .; {tick}"));
    assert!(sentences(&run, "stop")[0].contains("jumps to itself"));
    assert_eq!(final_word(&run, 0, takeover::DATA), 3);
}

#[test]
fn step_over_does_not_land_in_an_interrupt() {
    let run = run_main(&format!(
        "enable 26, 2, high; line 26, 0x202; movi a7, 77; retw; {HANDLERS}"
    ));
    let raising = first(&run, "interrupt") - 1;
    let after = first(&run, "reg:a7 value:77");
    let over = |from: EventIndex, direction| {
        session::step(&run, from, core(0), Stride::Over, direction).unwrap()
    };
    assert_eq!(
        (
            over(raising, Direction::Forward),
            over(after, Direction::Backward)
        ),
        (Some(after), Some(raising))
    );
}

#[test]
fn the_vector_moves_a_frame_and_one_event_says_so() {
    let run = run_main("movi a2, 0; wsr.sar a2; spillw; log 1; retw");
    let spills = matching(&run, "spill");
    assert_eq!(
        (logged(&run), spills.len(), matching(&run, "op:s32e").len()),
        (1, 2, 16)
    );
    assert_eq!(run.event(spills[0].0 - 1).unwrap().kind(), Kind::Store);
    assert_eq!(matching(&run, "fill").len(), 1);
}

#[test]
fn the_built_in_firmware_fits_its_vector_to_the_target() {
    let boot = |target: Target| {
        q7dbg::run::Recipe::new(assemble("_start: ill"), target)
            .unwrap()
            .record()
            .unwrap()
    };
    let region = |base, size| q7dbg::address::Region::new(q7dbg::address::Addr(base), size);
    assert_eq!(
        final_core(&boot(target("cayman")), 0).special(Special::Isb),
        0x8_FED0
    );
    assert!(final_core(&boot(target("sunda")), 0).special(Special::Isb) < 0x8_1000);
    let cramped = boot(Target {
        code_window: region(0x400, 0x400),
        ..target("cayman")
    });
    assert!(cramped.symbols().find("vector_save").is_empty());
    assert_eq!(Outcome::of(&cramped).failures, 0);
}

#[test]
fn on_generic_the_lowest_enabled_mpu_entry_applies_to_whole_firmware() {
    let run = run_main(
        "li a3, 0x6701; li a4, 0x70000000; wptlb a3, a4; li a3, 0x6400; li a4, 0x60100001; wptlb \
         a3, a4; li a2, DATA; l32i a3, a2, 0; s32i a3, a2, 0",
    );
    assert!(sentences(&run, "fault")[0].contains("MPU entry 0 allows no kernel store"));
}
