//! The real program in a pseudo-terminal.

use crate::common::*;
use crate::pty::{self, Pty};

pub fn session(shell: &Shell, args: &[&str]) -> Pty {
    Pty::spawn(pty::command(PROGRAM, args, shell.folder.path()), 80, 24)
}

fn signal(session: &Pty, name: &str) {
    Shell::new()
        .run(&format!(
            "kill -{name} {}",
            session.child.process_id().unwrap()
        ))
        .expect(0, &[]);
}

fn assert_restored(session: &Pty) {
    let screen = session.screen();
    assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
    assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    assert!(format!("{:?}", session.master.get_termios().unwrap().local_flags).contains("ICANON"));
}

const ENDLESS: &str = "1: addi a2, a2, 1; j 1b";

#[test]
fn scrub_from_poison_to_the_claim_save_and_open_again() {
    let shell = Shell::new();
    let mut first = session(&shell, &["sample:pool"]);
    first.wait_for("32,752 more bytes of poison");
    first.press("/format:n2\r");
    first.wait_for("bundle bit  40 38 37 34 33 36 35 26");
    first.press("]]]ll");
    first.wait_for("[a1 2d 2b 50]");
    first.press("mclaimed the write that takes core 0\r\x13\r");
    first.wait_for("Saved pool.q7t");
    first.press("q");
    assert_eq!(first.finish(), 0);
    assert_restored(&first);

    let mut second = session(&shell, &["pool.q7t"]);
    second.wait_for("Claim core 0: write");
    second.wait_for("the write that takes core 0");
    second.press(":save! pool.q7t\r");
    second.wait_for("is an input");
}

#[test]
fn the_mouse_drags_the_timeline_and_any_size_is_survived() {
    let mut session = session(&Shell::new(), &["sample:tiny"]);
    session.wait_for("event 0/");
    session.press("\x1b[<0;3;23M\x1b[<32;79;23M\x1b[<0;79;23m");
    session.wait_for(" load  0 errors");
    session.resize(0, 0);
    session.press("l");
    session.resize(120, 36);
    session.wait_for("[Hex]");
}

#[test]
fn a_signal_restores_the_terminal() {
    let mut session = session(&Shell::new(), &["sample:tiny"]);
    session.wait_for("event 0/");
    signal(&session, "TERM");
    assert_eq!(session.finish(), 143);
    assert_restored(&session);
}

#[test]
fn a_blob_on_a_pipe_still_takes_keys() {
    let shell = Shell::new();
    shell.write(
        "tiny.elf",
        q7dbg::samples::find("tiny").unwrap().input().bytes,
    );
    let line = format!("cat tiny.elf | '{PROGRAM}' /dev/stdin");
    let mut session = Pty::spawn(
        pty::command("sh", &["-c", &line], shell.folder.path()),
        80,
        24,
    );
    session.wait_for("event 0/");
    session.press("l");
    session.wait_for("event 1/");
}

#[test]
fn an_endless_run_is_scrubbed_while_it_records_and_a_search_is_cancelled() {
    let shell = Shell::new();
    shell.write("endless.elf", firmware(ENDLESS).bytes);
    let mut session = session(
        &shell,
        &[
            "--firmware",
            "endless.elf",
            "--target",
            "generic",
            "--max-steps",
            "0xffffffffff",
            "--at",
            "4000000",
        ],
    );
    session.wait_for("event 4000000/");
    session.wait_for("recording");
    session.press("/\"nowhere\"\r");
    session.wait_for("Esc cancels");
    session.press("\x1b");
    session.wait_for("Cancelled.");
    session.press("q");
    assert_eq!(session.finish(), 0);
}

#[test]
fn ctrl_c_during_record_leaves_a_valid_trace_and_a_kill_leaves_the_old_file() {
    let shell = Shell::new();
    shell
        .write("endless.elf", firmware(ENDLESS).bytes)
        .write("run.q7t", "earlier");
    let record = || {
        let mut running = session(
            &shell,
            &[
                "record",
                "--firmware",
                "endless.elf",
                "--target",
                "generic",
                "--max-steps",
                "0xffffffffff",
                "-o",
                "run.q7t",
            ],
        );
        running.wait_for("recording");
        running
    };
    let mut killed = record();
    signal(&killed, "KILL");
    killed.finish();
    assert_eq!(shell.read("run.q7t"), b"earlier");
    if cfg!(target_os = "linux") {
        assert_eq!(shell.files(), ["endless.elf", "run.q7t"]);
    }

    let mut interrupted = record();
    interrupted.press("\x03");
    assert_eq!(interrupted.finish(), 130);
    shell
        .run("q7dbg verify run.q7t")
        .expect(0, &["interrupted", "every checksum holds"]);
}

#[test]
fn no_color_and_the_config_file() {
    let shell = Shell::new();
    let config = "\u{feff}theme = \"Dark\"\r\nascii = true\r\n[keys]\r\nstep = \"x\"\r\n";
    shell
        .write("q7dbg/config.toml", config)
        .write("Library/Application Support/q7dbg/config.toml", config);
    for no_color in [false, true] {
        // A theme in the config file outranks NO_COLOR, so it is left out for that.
        if no_color {
            let plain = config.replace("theme = \"Dark\"", "");
            shell
                .write("q7dbg/config.toml", &plain)
                .write("Library/Application Support/q7dbg/config.toml", &plain);
        }
        let mut command = pty::command(PROGRAM, &["sample:tiny"], shell.folder.path());
        command.env("NO_COLOR", if no_color { "1" } else { "" });
        let mut session = Pty::spawn(command, 80, 24);
        session.wait_for("x step");
        session.press("lxx");
        session.wait_for("event 2/");
        let mut cells = (0..24)
            .flat_map(|row| (0..80).map(move |column| (row, column)))
            .map(|(row, column)| session.screen().cell(row, column).unwrap());
        assert_eq!(
            cells.all(|cell| cell.fgcolor() == vt100::Color::Default
                && cell.bgcolor() == vt100::Color::Default),
            no_color
        );
        assert!(session.screen().contents().is_ascii());
    }
    shell
        .write("q7dbg/config.toml", "[keys]\nstpe = \"x\"")
        .write(
            "Library/Application Support/q7dbg/config.toml",
            "[keys]\nstpe = \"x\"",
        );
    shell
        .run("q7dbg sample:tiny")
        .expect(2, &["config.toml", "line 2", "stpe"]);
}

fn with_a_bookmark(shell: &Shell, file: &str) -> Pty {
    let mut session = session(shell, &[file]);
    session.wait_for("event 0/");
    session.press("lllmmine a note\r");
    session.wait_for("Bookmarked mine");
    session
}

#[test]
fn no_way_out_drops_bookmarks_silently() {
    for way_out in ["ctrl-c", "HUP", "TERM"] {
        let shell = Shell::new();
        let mut session = with_a_bookmark(&shell, "sample:tiny");
        // The first q only closes the list, and Ctrl-C in a prompt only closes that.
        session.press("Mqq");
        session.wait_for("are not saved");
        session.press(":\x03l");
        session.wait_for("event 4/");
        if way_out == "ctrl-c" {
            session.press("\x03")
        } else {
            signal(&session, way_out)
        }
        session.finish();
        let said = session.screen().contents().replace('\n', "");
        let path = said.split("are kept in ").nth(1).unwrap().trim();
        assert_eq!(
            open_trace(std::fs::read(path).unwrap())
                .unwrap()
                .bookmarks()[0]
                .note,
            "a note"
        );
    }
}

#[test]
fn ctrl_s_saves_into_the_open_trace_unless_its_format_is_older() {
    let shell = Shell::new();
    shell
        .run("q7dbg record sample:tiny -o tiny.q7t")
        .expect(0, &[]);
    let before = shell.read("tiny.q7t");
    let mut session = with_a_bookmark(&shell, "tiny.q7t");
    session.press("\x13q");
    assert_eq!(session.finish(), 0);
    let index = crate::forge::blocks(&before)
        .into_iter()
        .rfind(|block| block.channel == crate::forge::ENTRY)
        .unwrap();
    assert!(shell.read("tiny.q7t")[..index.at.end] == before[..index.at.end]);
    assert_eq!(
        open_trace(shell.read("tiny.q7t")).unwrap().bookmarks()[0].name,
        "mine"
    );

    shell.write(
        "old.q7t",
        std::fs::read(in_project("tests/fixtures/version-1/claim.q7t")).unwrap(),
    );
    let mut old = self::session(&shell, &["old.q7t"]);
    old.wait_for("q quit");
    old.press("\x13");
    old.wait_for("is in an older format");
}

#[test]
fn ctrl_z_suspends_and_fg_resumes() {
    let shell = Shell::new();
    let mut terminal = Pty::spawn(pty::command("sh", &["-i"], shell.folder.path()), 80, 24);
    terminal.press(&format!("'{PROGRAM}' sample:tiny\r"));
    terminal.wait_for("event 0/");
    terminal.press("\x1a");
    terminal.wait_for("Stopped");
    assert!(!terminal.screen().alternate_screen());
    terminal.press("fg\r");
    terminal.wait_for("event 0/");
    terminal.press("l");
    terminal.wait_for("event 1/");
}

#[test]
fn ctrl_z_does_nothing_without_job_control() {
    let mut session = session(&Shell::new(), &["sample:tiny"]);
    session.wait_for("event 0/");
    session.press("\x1al");
    session.wait_for("event 1/");
}

#[test]
fn no_way_out_drops_a_branch_silently() {
    let shell = Shell::new();
    let mut session = session(&shell, &["sample:devices", "--at", "pc:serve"]);
    session.wait_for("q7dbg");
    session.press(":set a3=77\r");
    session.wait_for("edited");
    session.press("q");
    session.wait_for("edits on branch 2");
    signal(&session, "HUP");
    session.finish();
    let said = session.screen().contents().replace('\n', "");
    let path = said.split("is kept in ").nth(1).unwrap().trim();
    let kept = open_trace(std::fs::read(path).unwrap()).unwrap();
    assert_eq!(matching(&kept, "edit").len(), 1);
}

#[test]
fn a_save_past_the_limit_on_a_files_size_is_a_message() {
    let shell = Shell::new();
    let line = format!("ulimit -f 2; exec '{PROGRAM}' sample:pool");
    let mut session = Pty::spawn(
        pty::command("sh", &["-c", &line], shell.folder.path()),
        120,
        24,
    );
    session.wait_for("event 0/");
    session.press(":save pool.q7t\r");
    session.wait_for("too large");
    session.press("l");
    session.wait_for("event 1/");
    assert!(!shell.path("pool.q7t").exists());
}

#[test]
fn the_prompt_takes_pastes_wide_letters_and_ctrl_h() {
    let mut session = session(&Shell::new(), &["sample:tiny"]);
    session.wait_for("event 0/");
    session.press("\x1b[200~lq\x1b[201~");
    session.wait_for("A paste is text");
    session.press(&format!(
        "m\x1b[200~{}\nend\x1b[201~x\x08!",
        "漢".repeat(60)
    ));
    session.wait_for("漢 end!");
    assert!(session.screen().contents().contains("event 0/"));
}

#[test]
fn a_theme_falls_back_to_the_colours_that_the_terminal_has() {
    let shell = Shell::new();
    shell.write("q7dbg/config.toml", "theme = 'dark'").write(
        "Library/Application Support/q7dbg/config.toml",
        "theme = 'dark'",
    );
    let mut command = pty::command(PROGRAM, &["sample:tiny"], shell.folder.path());
    command.env_remove("COLORTERM");
    command.env("NO_COLOR", "1");
    let mut session = Pty::spawn(command, 80, 24);
    session.wait_for("q quit");
    assert!(matches!(
        session.screen().cell(0, 2).unwrap().fgcolor(),
        vt100::Color::Idx(16..)
    ));
}

#[test]
fn a_hang_up_during_record_saves_what_ran() {
    let shell = Shell::new();
    shell.write("endless.elf", firmware(ENDLESS).bytes);
    let mut running = session(
        &shell,
        &[
            "record",
            "endless.elf",
            "--max-steps",
            "0xffffffffff",
            "-o",
            "run.q7t",
        ],
    );
    running.wait_for("recording");
    signal(&running, "HUP");
    assert_eq!(running.finish(), 129);
    shell
        .run("q7dbg log run.q7t --to 3")
        .expect(0, &["interrupted", "addi"]);
}
