//! Forks and reloads.

use super::*;

#[test]
fn a_rela_entry_is_repaired_on_a_branch_and_the_old_one_stays() {
    let mut screen = Screen::open("sample:bad-addend --dispatch 0x7e", NARROW);
    screen
        .press("w end enter A")
        .shows("set reloc:0.addend=0x")
        .press("ctrl-w")
        .enter("0x2000000")
        .shows("branch 2")
        .shows("edited")
        .shows("kernel 0x7e:0 returned");
    insta::assert_snapshot!("branches", screen.press("F").text());
    screen
        .press("up V")
        .shows("behave differently")
        .press("esc Y")
        .shows("--set reloc:0.addend=0x2000000");
    screen
        .enter(":branch 1")
        .shows("1 error")
        .is_at("reloc:0", 0);
}

#[test]
fn a_variable_is_set_at_the_fault_that_it_causes() {
    let mut screen = Screen::open("sample:devices", WIDE);
    screen
        .enter("/devices.c:37 if value == 3")
        .enter(":set device->handler=on_request")
        .shows("0 errors")
        .shows("exits (simcall) with code 0");
    screen
        .press("(")
        .enter(":stub serve=100")
        .shows("Still branch 2")
        .press("home")
        .enter(":stub copy_text")
        .shows("Branch 3");
}

#[test]
fn one_key_goes_on_from_polling_and_from_the_step_limit_and_one_reloads() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.elf");
    let build = |padding: &str| {
        let source = format!(
            ".firmware; {padding}; movi a3, 0x400; 1: l32i a2, a3, 0; beqz a2, 1b; count: addi \
             a2, a2, -1; bnez a2, count; halt 0"
        );
        std::fs::write(&path, q7dbg::asm::assemble("a.s", &source, &[]).unwrap()).unwrap()
    };
    build("");
    let mut screen = Screen::open(&format!("{} --max-steps 100", path.display()), NARROW);
    screen
        .shows("R give the value")
        .press("home R")
        .shows("set 0x400:4=")
        .enter("")
        .shows("the value is missing")
        .enter("80")
        .shows("step limit")
        .press("R")
        .shows("halts");
    let mut screen = Screen::open(&format!("{} --set 0x400=9", path.display()), NARROW);
    screen.enter("bcount").press("c c c");
    build("nop; nop");
    std::fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    screen
        .shows("changed: Ctrl-R reloads")
        .press("ctrl-r")
        .is_at("count", 2)
        .press("c")
        .is_at("count", 3);
}

#[test]
fn the_command_line_finds_an_action_by_a_word() {
    Screen::open(POOL, NARROW)
        .enter(":last event")
        .shows("The last event")
        .press("enter")
        .shows("dispatch  0 errors");
}

#[test]
fn the_host_is_played_on_one_branch_which_a_script_makes_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ping.host");
    let mut screen = Screen::open("sample:mailbox", NARROW);
    screen
        .shows("until `handshake` is 0x101")
        .press("R")
        .enter("0x101")
        .enter(":set request=\"ping\"");
    screen
        .enter(":interrupts")
        .shows("line 3   enabled  priority 1  → on_request")
        .press("enter")
        .shows("Still branch 2");
    screen
        .enter(":branch name ping")
        .enter(&format!(":script {}", path.display()))
        .shows("Wrote 5 lines");
    let script = "wait\nset handshake:4=0x101\nwait\nset request=\"ping\"\ninterrupt 3\n";
    assert_eq!(std::fs::read_to_string(&path).unwrap(), script);
    screen
        .enter(":undo")
        .shows("took back --interrupt 3")
        .enter(":branch 1")
        .enter(":branch delete ping");
    screen
        .enter(&format!(":load {}", path.display()))
        .shows("Branch 3")
        .enter(":console")
        .shows("pong");
    std::fs::write(&path, format!("{script}wait\nexpect answered == 2")).unwrap();
    screen
        .press("ctrl-r")
        .shows("branch 4")
        .shows("1 error")
        .shows("1 == 2");
}

#[test]
fn the_interrupts_pane_says_why_a_line_is_not_taken() {
    let mut screen = Screen::open("sample:mailbox", WIDE);
    screen
        .enter(":interrupt 3")
        .enter(":interrupt 5")
        .enter(":interrupts");
    insta::assert_snapshot!(
        "interrupts",
        screen
            .shows("not taken: PS.DI is set")
            .shows("not taken: it is not enabled")
            .text()
    );
}
