//! The call stack, stepping, folding and the export, where calls do not simply nest.
use crate::common::*;
use q7dbg::model::EventIndex;
use q7dbg::query::Direction::{Backward, Forward};
use q7dbg::session::{self, Outline, Stride};
use q7dbg::timeline::Timeline;
use q7dbg::{export, query};

fn stack(run: &Timeline, at: EventIndex) -> Vec<String> {
    let frames = run
        .frames(&run.state_after(at).unwrap(), core(0), usize::MAX)
        .unwrap();
    frames
        .iter()
        .map(|frame| run.symbols().name(frame.function(run.symbols())))
        .collect()
}

fn step(
    run: &Timeline,
    from: EventIndex,
    stride: Stride,
    direction: query::Direction,
) -> EventIndex {
    session::step(run, from, core(0), stride, direction)
        .unwrap()
        .unwrap()
}

fn function_of(run: &Timeline, index: EventIndex) -> String {
    let name = run.symbols().name(run.event(index).unwrap().pc().unwrap());
    name.split('+').next().unwrap().to_owned()
}

/// The end of each slice that has this name.
fn exported_ends(run: &Timeline, name: &str) -> Vec<u64> {
    let mut bytes = Vec::new();
    export::export::<Box<dyn std::error::Error>>(run, &mut bytes).unwrap();
    let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
    let entries = json["traceEvents"].as_array().unwrap();
    assert!(entries.iter().all(|entry| entry["tid"] != 0));
    let named = entries.iter().filter(|entry| entry["name"] == name);
    named
        .map(|slice| slice["ts"].as_u64().unwrap() + slice["dur"].as_u64().unwrap())
        .collect()
}

fn check_longjmp(run: &Timeline) {
    assert_eq!(
        stack(run, first(run, "pc:landed")),
        ["landed", "work", "run"]
    );
    let call = first(run, "pc:a") - 1;
    let landing = step(run, call, Stride::Over, Forward);
    assert_eq!(function_of(run, landing), "work");
    assert_eq!(step(run, landing, Stride::Over, Backward), call);
    let outline = Outline {
        timeline: run,
        filter: None,
        folds: true,
        patience: usize::MAX,
    };
    assert_eq!(call + outline.row(call).unwrap().hidden + 1, landing);
    for name in ["a", "b", "c"] {
        assert_eq!(exported_ends(run, name), [landing.0], "{name}");
    }
}

#[test]
fn a_jump_out_of_several_calls_ends_them_all() {
    for leave in ["ret", "jx a0"] {
        check_longjmp(&run_code(&format!(
            ".macro function name; .align 4; \\name: addi a1, a1, -16; s32i a0, a1, 0; .endm
            li a1, 0x90000; call0 run; halt 0
            function run; call0 work; l32i a0, a1, 0; addi a1, a1, 16; ret
            function work; mov a12, a1; call0 a; nop; 1: call0 landed; l32i a0, a1, 0; addi a1, a1, 16; ret
            function a; call0 b
            function b; call0 c
            function c; mov a1, a12; li a0, 1b; {leave}
            .align 4; landed: nop; ret"
        )));
    }
}

#[test]
#[ignore = "needs gcc-xtensa-lx106 and picolibc-xtensa-lx106-elf"]
fn picolibcs_longjmp_ends_them_too() {
    check_longjmp(&run_elf(compile_case(&["answers/longjmp.c"], "-O1")));
}

#[test]
fn a_tail_call_names_the_function_that_runs_and_is_no_loop() {
    let run = run_code(
        "call0 outer; halt 0
        .align 4; inner: .rept 12; nop; .endr; ret; .size inner, . - inner
        .align 4; outer: nop; j inner; .size outer, . - outer",
    );
    let jump = first(&run, "op:j");
    assert_eq!(
        [stack(&run, jump - 1), stack(&run, jump + 2)],
        [["outer"], ["inner"]]
    );
    let outline = Outline {
        timeline: &run,
        filter: None,
        folds: true,
        patience: usize::MAX,
    };
    assert_eq!(outline.row(jump).unwrap().hidden, 0);
    let after = first(&run, "op:halt");
    assert_eq!(step(&run, jump + 2, Stride::Out, Forward), after);
    assert_eq!(
        [exported_ends(&run, "outer"), exported_ends(&run, "inner")],
        [[jump.0], [after.0]]
    );
}

#[test]
fn recursion_of_any_depth() {
    for depth in [2000, 20_000] {
        let run = run_case("deep-recursion.s", &format!("--defsym DEPTH={depth}"));
        let after = first(&run, "pc:after");
        assert_eq!(
            step(&run, first(&run, "pc:over"), Stride::Over, Forward),
            after
        );
        assert_eq!(
            step(&run, after, Stride::Out, Forward),
            first(&run, "op:waiti")
        );
        assert_eq!(stack(&run, after), ["main"]);
        let deepest = matching(&run, "pc:f").last().unwrap().0;
        assert_eq!(stack(&run, deepest).len(), depth + 2);

        let mut recipe = run.recipe().clone();
        let edit = format!("a7=1@{}", deepest.0);
        recipe
            .add_edit(q7dbg::recipe::EditOption::Set, &edit, run.symbols())
            .unwrap();
        let fork = q7dbg::run::Recording::fork(&run, recipe.clone()).unwrap();
        assert!(saved(&fork.finish().unwrap()) == trace_bytes(&recipe.record().unwrap()));
    }
}
