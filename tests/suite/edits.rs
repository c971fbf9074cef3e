//! Edits, forks, assertions on a run, and comparing two builds.

use crate::common::*;

fn shell_with(code: &str) -> Shell {
    let shell = Shell::new();
    shell.write("a.elf", firmware(code).bytes);
    shell
}

const EXIT: &str = "mov a3, a2; movi a2, 1; simcall";

#[test]
fn an_edited_rela_entry_repairs_a_library_and_why_ends_at_it() {
    let shell = Shell::new();
    shell
        .run("q7dbg record sample:bad-addend --dispatch 0x7e -o bad.q7t")
        .expect(1, &[]);
    shell
        .run("q7dbg record bad.q7t --set reloc:0.addend=0x2000000 -o good.q7t")
        .expect(0, &["0 errors", "edited"]);
    shell.run("q7dbg verify good.q7t").expect(0, &["the same"]);
    shell
        .run("q7dbg run good.q7t --expect 'reply \"returned\"'")
        .expect(0, &["edited"]);
    shell
        .run("q7dbg why good.q7t third+5:1")
        .expect(0, &["an edit changes the addend of RELA entry #0"]);
    shell
        .run("q7dbg check sample:bad-addend --set reloc:9.type=5")
        .expect(2, &["relocations"]);
}

#[test]
fn each_kind_of_edit_changes_the_run_as_it_says() {
    let shell = shell_with(&format!("li a2, 1 << 30; wsr.wb a2; li a1, 0x90000; li a4, value; l32i a2, a4, 0; movi a5, 3
  loop a5, 1f; last: addi a2, a2, 10; 1: call0 plain; call8 windowed; add a2, a2, a10; end: {EXIT}
  .align 4; plain: addi a2, a2, 100; ret; .align 4; windowed: entry a1, 32; movi a2, 1000; retw; .data; value: .word 1"));
    for (options, code) in [
        ("", 1131),
        ("--set value=2", 1132),
        ("--set value+1:1=1", 1387),
        ("--set a2=7@pc:end", 7),
        ("--set value=5@pc:end", 1131),
        ("--skip last", 1101),
        ("--stub plain=4", 1004),
        ("--stub windowed", 131),
        ("--set pc=end@pc:last", 1),
        ("--set a2=0@pc:last", 1130),
    ] {
        let state = &shell
            .run(&format!("q7dbg state a.elf {options} --json"))
            .json()[0];
        assert_eq!(
            (&state["stop"]["code"], &state["calls"]),
            (&code.into(), &serde_json::json!([])),
            "{options}"
        );
    }
    let load = shell.run("q7dbg log a.elf --where op:l32i --json").json()[0]["index"]
        .as_u64()
        .unwrap();
    assert_eq!(
        shell
            .run(&format!(
                "q7dbg log a.elf --set a2=0@{load} --kind edit --json"
            ))
            .json()[0]["index"],
        load + 1
    );
    shell
        .run(&format!("q7dbg why a.elf a3 --set a2=0@{load}"))
        .expect(0, &["an edit sets a2 of core 0 to 0x0"]);
    shell
        .run("q7dbg run a.elf --set a2=0@99999")
        .expect(1, &["had no effect"]);
    for (options, cause) in [
        ("--set a2", "PLACE=VALUE"),
        ("--set value:1=256", "does not fit"),
        ("--set valu=1", "`value`"),
        ("--interrupt 200", "0 to 127"),
        ("--set a2=1@soon", "pc:PLACE"),
    ] {
        shell
            .run(&format!("q7dbg run a.elf {options}"))
            .expect(2, &[cause]);
    }
}

#[test]
fn an_edit_without_its_value_says_so() {
    let shell = shell_with(&format!("work: {EXIT}"));
    for edit in ["--set a2=", "--set '0x400= @3'", "--stub work="] {
        shell.ask("run", edit).expect(2, &["the value is missing"]);
    }
}

#[test]
fn a_core_that_has_come_to_rest_goes_on_after_an_edit() {
    let shell = shell_with(&format!(
        "li a4, 0x20000000; 1: l32i a2, a4, 0; beqz a2, 1b; li a5, 0x122000 + 4 * 3; movi a6, \
         0x101; wer a6, a5; waiti 0; {EXIT}"
    ));
    shell.run("q7dbg record a.elf -o a.q7t");
    let end = &shell.run("q7dbg state a.q7t --json").json()[0]["event"];
    shell
        .run(&format!("q7dbg run a.q7t --set 0x20000000=9@{end}"))
        .expect(0, &["waits (waiti)"]);
    shell
        .run("q7dbg run a.elf --set 0x20000000=9 --interrupt 3")
        .expect(1, &["with code 9"]);
}

#[test]
fn a_trace_runs_further_with_a_higher_step_limit() {
    let shell = shell_with(&format!(
        "li a2, 30000; 1: addi a2, a2, -1; bnez a2, 1b; {EXIT}"
    ));
    shell
        .run("q7dbg record a.elf --max-steps 50000 -o short.q7t")
        .expect(3, &[]);
    shell
        .run("q7dbg record short.q7t --max-steps 90000 -o long.q7t && q7dbg verify long.q7t")
        .expect(0, &["the same"]);
}

#[test]
fn a_trace_by_another_engine_forks_from_the_start() {
    let fixtures = in_project("tests/fixtures/version-1")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let old = fixtures
        .filter(|path| path.extension().is_some_and(|extension| extension == "q7t"))
        .min()
        .unwrap();
    Shell::new()
        .run(&format!(
            "q7dbg log '{}' --max-steps 9999 --to 0",
            old.display()
        ))
        .expect(0, &["runs again from the start"]);
}

#[test]
fn a_failed_assertion_shows_the_event_its_stack_and_a_command() {
    let shell = Shell::new();
    let repaired = "sample:devices --set 'devices[1].handler=on_request@pc:serve'";
    shell
        .run(&format!(
            "q7dbg run {repaired} --expect 'stop \"code 0\"' --fail-on fault"
        ))
        .expect(0, &[]);
    shell
        .run(&format!("q7dbg run {repaired} --expect console"))
        .expect(1, &["no event matches"]);
    let ran = shell
        .run(&format!(
            "q7dbg run {repaired} --fail-on 'write:devices[1].handler in:copy_text'"
        ))
        .expect(
            1,
            &[
                "= 0x6e (devices.c:23)",
                "copy_text at",
                "add_device at devices.c:30",
            ],
        );
    let command = ran
        .err
        .lines()
        .find_map(|line| line.strip_prefix("to look at it: q7dbg "))
        .unwrap();
    shell
        .run(&format!("q7dbg state {command}"))
        .expect(0, &["copy_text at"]);
    shell
        .run("q7dbg run sample:devices --expect nonsense")
        .expect(2, &["nonsense"]);
}

#[test]
fn bookmarks_travel_into_the_log_the_export_and_at() {
    let store = q7dbg::trace::Store::temporary();
    let bookmark = q7dbg::model::Bookmark {
        event: q7dbg::model::EventIndex(12),
        name: "here".into(),
        note: "look at this".into(),
    };
    sample("tiny", &[])
        .save(store.clone(), vec![bookmark])
        .unwrap();
    let shell = Shell::new();
    shell
        .write("a.q7t", store.read(0, u64::MAX).unwrap())
        .run("q7dbg log a.q7t --to 13")
        .expect(0, &["here look at this"]);
    assert_eq!(
        shell.run("q7dbg log a.q7t --from 12 --json").json()[0]["bookmarks"][0]["note"],
        "look at this"
    );
    assert_eq!(
        shell.run("q7dbg state a.q7t --at here --json").json()[0]["event"],
        12
    );
    shell
        .run("q7dbg export a.q7t -o /dev/stdout")
        .expect(0, &["look at this"]);
}

#[test]
fn windows_and_replies_count_as_behaviour() {
    let shell = Shell::new();
    shell.run(
        "q7dbg record sample:tiles -o a.q7t; q7dbg record sample:tiles --set a6=1@pc:square+0x1b \
         -o b.q7t",
    );
    shell
        .run("q7dbg diff a.q7t sample:tiles --behaviour")
        .expect(0, &["behave the same"]);
    shell
        .run("q7dbg diff a.q7t b.q7t --behaviour")
        .expect(1, &["memory 0xd0000100", "(edited): 0x1", "in square"]);
    shell
        .run("q7dbg record sample:tiles --set a6=2@pc:square+0x1b -o c.q7t; q7dbg diff b.q7t c.q7t --behaviour")
        .expect(1, &["the first tiles.neff (edited): 0x1", "the second tiles.neff (edited): 0x2"]);
    shell
        .run("q7dbg diff sample:tiles sample:kept-lock --behaviour")
        .expect(1, &["replies"]);
}

#[test]
fn each_register_of_a_device_that_differs_is_named() {
    let shell = Shell::new();
    for (name, value) in [("one", 1), ("two", 2)] {
        let code = format!(
            "li a3, 0x4520000; movi a4, {value}; s32i a4, a3, 0; s32i a4, a3, 4; s32i a4, a3, 0x100; halt 0"
        );
        shell.write(name, firmware(&code).bytes);
    }
    shell
        .run("q7dbg diff one two --behaviour --target generic")
        .expect(1, &["in 2 places", "0x4520000:", "0x4520100:"]);
}

#[test]
fn a_later_edit_does_not_part_the_runs_at_the_script_that_they_share() {
    let shell = Shell::new();
    shell.write(
        "a.host",
        std::fs::read(in_project("examples/mailbox.host")).unwrap(),
    );
    shell.run("q7dbg record sample:mailbox --script a.host -o a.q7t; q7dbg record sample:mailbox --script a.host --set a15=1@pc:on_request -o b.q7t");
    shell
        .run("q7dbg diff a.q7t b.q7t")
        .expect(1, &["part at event 63"]);
}

#[test]
#[ignore = "needs gcc-xtensa-lx106"]
fn two_builds_of_one_program_behave_the_same_until_a_constant_changes() {
    let shell = Shell::new();
    for (name, options) in [
        ("one", "-O1 -DSTEP=3"),
        ("two", "-O2 -DSTEP=3"),
        ("other", "-O2 -DSTEP=4"),
    ] {
        shell.write(
            name,
            compile_case(&["source/pointers.c"], &format!("-g {options}")),
        );
    }
    shell
        .run("q7dbg diff one two --behaviour")
        .expect(0, &["behave the same"]);
    shell
        .run("q7dbg diff one other --behaviour")
        .expect(1, &["nodes[1].value", "one: 3", "other: 4", "pointers.c:"]);
}

#[test]
fn assertions_judge_a_long_run_whether_or_not_it_is_recorded() {
    let shell = shell_with(&format!(
        "li a4, 1500000; 1: addi a4, a4, -1; bnez a4, 1b; movi a2, 0; {EXIT}"
    ));
    for (options, code, words) in [
        (
            "--expect 'stop \"code 0\"' --fail-on warning",
            0,
            "0 errors",
        ),
        ("--expect reply", 1, "no event matches"),
        ("--fail-on stop", 1, "exits"),
        ("--expect stop --fail-on 'op:addi value:3'", 1, "addi"),
    ] {
        shell.ask("run", options).expect(code, &[words]);
    }
}
