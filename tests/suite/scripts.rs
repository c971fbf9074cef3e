//! Host scripts, and the scripts that a session writes.

use crate::common::*;
use q7dbg::asm;
use q7dbg::recipe::EditOption;
use q7dbg::session::{self, BranchId, Session};

const MAILBOX: &str = "q7dbg run sample:mailbox --script a.host";

fn play(script: &str) -> Ran {
    Shell::new().write("a.host", script).run(MAILBOX)
}

fn with_firmware(code: &str) -> Shell {
    let shell = Shell::new();
    shell.write(
        "a.elf",
        asm::assemble("a.s", &format!(".firmware; {code}"), &[]).unwrap(),
    );
    shell
}

#[test]
fn the_samples_script_passes_however_it_is_saved() {
    let clean = std::fs::read_to_string(in_project("examples/mailbox.host")).unwrap();
    let expected = play(&clean).expect(0, &["pong\n", "edited (3 edits)"]);
    let typed = format!(
        "\u{feff}{}",
        clean
            .replace('\n', " \r\n")
            .replace("wait", "\tWAIT")
            .replace("console", "Console")
    );
    assert_eq!(play(&typed).err, expected.err);
    assert_eq!(play(&clean.replace('\n', "\r")).err, expected.err);
    play("# nothing yet\n").expect(2, &["a.host has no command"]);
}

#[test]
fn a_failure_starts_with_its_line_and_gives_the_values() {
    for (script, message) in [
        (
            "wait\nset handshake=0x101\nwait\nexpect handshake == 0x304 && !answered",
            "a.host:4: error failed-expect: `handshake == 0x304 && !answered` is false; with its values, it is 771 (0x303) == 772 (0x304) && !0",
        ),
        (
            "wait\nexpect console \"pong\"",
            "a.host:2: error failed-expect: expected console \"pong\", but it printed nothing",
        ),
        (
            "\nuntil on_request\nwait\nexpect 1",
            "a.host:2: error unreached-line: the run never got to `until on_request`, or to the 2 lines after it",
        ),
    ] {
        let ran = play(script).expect(1, &["1 error"]);
        assert!(
            ran.err.lines().any(|line| line.starts_with(message)),
            "{}",
            ran.err
        );
    }
}

#[test]
fn printed_text_meets_only_one_expectation() {
    let start = "set handshake=0x101\nset request=\"ping\"\nwait\ninterrupt 3\nwait\nexpect console \"po\"\n";
    play(&format!("{start}expect console \"ng\"")).expect(0, &[]);
    play(&format!("{start}expect console \"po\"")).expect(1, &["a.host:7", "printed \"ng\\n\""]);
    play(&format!("{start}wait\nexpect console \"ng\""))
        .expect(1, &["a.host:8", "printed nothing"]);
}

#[test]
fn every_mistake_is_shown_under_its_line_before_anything_runs() {
    let script = "wiat\n  set handshak=1\ninterrupt 200\nexpect answerd == 1\nset answered=1@5\ncore 3\nload no.bin@request\nset request={1,256}\nset request=\"\\q\"\nwait 5";
    let words = [
        "a.host:1:1: `wiat` is not a command; did you mean `wait`?\n    wiat\n    ^",
        "a.host:2:7: ",
        "did you mean `handshake`?\n      set handshak=1\n          ^",
        "a.host:3:11: ",
        "a.host:4:8: ",
        "has no @WHEN",
        "has no core 3",
        "cannot read no.bin",
        "256 does not fit",
        "`\\q` is not",
        "wait takes nothing",
    ];
    assert_eq!(play(script).expect(2, &words).out, "");
    play(&"wait\n".repeat(10_001)).expect(2, &["limit of 10,000"]);
}

#[test]
fn values_may_be_lists_and_take_escapes_and_a_hash_in_quotes_is_text() {
    let script = "set request=\"#\\x41\\n\\0\\\"\" # a comment\nexpect *(unsigned *)&request == 0x0a4123 && ((char *)&request)[4] == '\"'\n\
        set request={1, '#', -1,}\nexpect *(unsigned *)&request == 0xff2301";
    play(script).expect(0, &["0 errors"]);
}

#[test]
fn a_trace_needs_neither_the_script_nor_the_files_that_it_loads() {
    let shell = Shell::new();
    shell.run("mkdir host");
    shell.write("host/ping.bin", "ping").write("host/a.host", "wait\nset handshake=0x101\nwait\nload ping.bin@request\ninterrupt 3\nwait\nexpect answered == 1");
    for input in ["host/a.host", "host/ping.bin"] {
        shell
            .run(&format!(
                "q7dbg record sample:mailbox --script host/a.host -o {input}"
            ))
            .expect(2, &["is an input"]);
    }
    shell.run("q7dbg record sample:mailbox --script host/a.host -o a.q7t && rm -r host && q7dbg verify a.q7t").expect(0, &[]);
    shell.run("q7dbg run a.q7t").expect(0, &["pong"]);
    shell
        .run("q7dbg run a.q7t --set answered=4@8")
        .expect(1, &["host/a.host:7", "5 == 1"]);
}

#[test]
fn each_until_takes_one_arrival_and_chooses_its_core() {
    let shell = with_firmware("movi a2, 0; again: addi a2, a2, 1; bnei a2, 5, again; halt 0");
    let script = format!(
        "{}expect a2 == 2\nset a2=4\nuntil again\nexpect a2 == 0\ncore 0\nexpect a2 == 5",
        "until again\n".repeat(3)
    );
    shell
        .write("a.host", script)
        .run("q7dbg run a.elf --cores 2 --script a.host")
        .expect(0, &["edited (1 edit)"]);
}

const TICKS: &str = "movi a2, 0; movi a5, 0x122; slli a5, a5, 12; addi a5, a5, 4 * 28; movi a4, 0x101; wer a4, a5
    1: rsr.ccount a3; addmi a3, a3, 0x1000; wsr.ccompare0 a3; waiti 0; addi a2, a2, 1; bnei a2, 6, 1b; halt 0";

#[test]
fn each_wait_lets_one_tick_of_a_timer_pass() {
    let script = "wait\nexpect a2 == 0\nwait\nwait\nexpect a2 == 2";

    let recipe = &mut firmware_recipe(firmware(TICKS), target("generic"));
    let symbols = q7dbg::symbols::Symbols::of(recipe);
    recipe
        .add_script_text("a".as_ref(), script, &symbols)
        .unwrap();
    let run = recipe.clone().record().unwrap();
    assert_eq!(
        (finding_codes(&run, "finding"), final_core(&run, 0).a(2)),
        (Vec::new(), 6)
    );
}

#[test]
fn a_script_can_follow_a_kernel_of_the_built_in_firmware() {
    let script = "until answer\nexpect $pc == answer\nwait\nexpect pointer != 0";
    Shell::new()
        .write("a.host", script)
        .run("q7dbg run sample:tiny --dispatch 0x7e --script a.host")
        .expect(0, &["0 errors"]);
}

fn edit_at(session: &mut Session, query: &str, option: EditOption, typed: &str) {
    let debugger = &mut session.branch_mut().debugger;
    let found = matching(&debugger.timeline().whole().unwrap(), query)
        .last()
        .unwrap()
        .0;
    debugger.catch_up().unwrap();
    debugger.seek(found);
    session.edit(option, typed).unwrap();
}

#[test]
fn a_sessions_edits_extend_one_branch_and_become_a_script() {
    let recipe = firmware_recipe(
        q7dbg::samples::find("mailbox").unwrap().input(),
        target("generic"),
    );
    let mut session = Session::open(recipe.into(), None, None).unwrap();
    let script = |session: &Session| {
        session::script_of(
            &session.branch().debugger.timeline().whole().unwrap(),
            ".".as_ref(),
        )
        .unwrap()
    };
    edit_at(&mut session, "stop", EditOption::Set, "handshake=0x101");
    edit_at(&mut session, "stop", EditOption::Interrupt, "3");
    edit_at(&mut session, "call", EditOption::Set, "request=\"ping\"");
    assert_eq!(session.current(), BranchId(2));
    assert_eq!(
        script(&session),
        "wait\nset handshake=0x101\nwait\ninterrupt 3\nuntil on_request\nset request=\"ping\"\n"
    );

    edit_at(&mut session, "event:28", EditOption::Set, "answered=1");
    assert_eq!(session.current(), BranchId(3));
    assert!(
        script(&session).starts_with("until shake_hands+0x9\nuntil shake_hands+0x9\n"),
        "{}",
        script(&session)
    );
    assert!(session.undo().unwrap().contains("This is branch 1 again"));
    session.switch(BranchId(2)).unwrap();
    session.undo().unwrap();
    assert_eq!(
        (session.branches().count(), session.branch().edits().len()),
        (2, 2)
    );
}
