//! Runs the commands that the manual and `--help` show.
//!
//! In a `console` block, each `$ ` line is run, and the lines under it must appear in its output;
//! `...` stands for any text. A block whose fence names a file, such as `toml mine.toml`, is saved
//! under that name first.

use crate::common::*;
use crate::pty::{self, Pty};
use std::path::PathBuf;

const HOST_LIBRARY: &str = "libnrtucode_extisa.so";

fn pages() -> Vec<PathBuf> {
    let manual = in_project("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    manual
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([in_project("README.md")])
        .collect()
}

/// A folder with a stand-in under the host library's name, where one can be compiled.
fn folder() -> Shell {
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    {
        let shell = crate::host_library::stand_in("-O1");
        std::fs::rename(shell.path("host.so"), shell.path(HOST_LIBRARY)).unwrap();
        shell
    }
    #[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
    Shell::new()
}

fn run(shell: &Shell, command: &str, expected: &[&str]) {
    if command.contains(HOST_LIBRARY) && !shell.path(HOST_LIBRARY).exists() {
        return;
    }
    // It needs a compiler for Xtensa, and has a test of its own.
    if command.starts_with("q7dbg cc ") {
        return;
    }
    let ran = shell.run(command);
    if ran.err.contains("needs a terminal") {
        let line = command.replacen("q7dbg", &format!("exec '{PROGRAM}'"), 1);
        return Pty::spawn(
            pty::command("sh", &["-c", &line], shell.folder.path()),
            80,
            24,
        )
        .wait_for("q quit");
    }
    let output = ran.out + &ran.err;
    assert!(
        ran.code < 2 || (ran.code == 2 && !expected.is_empty()),
        "{command}:\n{output}"
    );
    for line in expected {
        let has_line = output.lines().any(|actual| {
            line.split("...")
                .try_fold(actual, |rest, piece| {
                    rest.split_once(piece).map(|(_, after)| after)
                })
                .is_some()
        });
        assert!(has_line, "{command} does not print\n{line}\nbut\n{output}");
    }
}

#[test]
fn the_manuals_commands_do_what_it_shows() {
    let mut count = 0;
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let shell = folder();
        for (fence, body) in text
            .split("\n```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| block.split_once('\n'))
        {
            if let Some((_, file)) = fence.split_once(' ') {
                shell.write(file, format!("{body}\n"));
            } else if fence == "console" {
                for example in format!("\n{body}").split("\n$ ").skip(1) {
                    let lines: Vec<&str> = example.lines().collect();
                    run(&shell, lines[0], &lines[1..]);
                    count += 1;
                }
            }
        }
    }
    assert!(count > 30, "{count}");
}

#[test]
fn every_command_has_examples_that_run() {
    let shell = folder();
    shell.run(
        "q7dbg record sample:pool -o pool.q7t; q7dbg prelink sample:pool -o pool.ucpl; mkdir -p \
         .local/share/bash-completion/completions .local/share/man/man1",
    );
    let help = shell.run("q7dbg --help").out;
    let commands = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .take_while(|line| !line.is_empty());
    let names = commands
        .filter(|line| !line.starts_with("   "))
        .map(|line| line.split_whitespace().next().unwrap());
    for name in names.chain([""]) {
        let help = shell.run(&format!("q7dbg {name} --help")).out;
        let examples = help
            .split("Examples:\n")
            .nth(1)
            .unwrap_or_else(|| panic!("{name} has no example"));
        for example in examples.lines().take_while(|line| !line.is_empty()) {
            run(&shell, example.trim().split("   ").next().unwrap(), &[]);
        }
    }
}

#[test]
fn the_manuals_links_lead_somewhere() {
    for page in pages() {
        for target in std::fs::read_to_string(&page)
            .unwrap()
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
        {
            assert!(
                page.parent().unwrap().join(target).exists(),
                "{}: {target}",
                page.display()
            );
        }
    }
}

#[test]
fn help_prints_every_page_without_its_markup() {
    let shell = Shell::new();
    let topics = shell.run("q7dbg help topics").expect(0, &[]).out;
    for page in pages()
        .into_iter()
        .filter(|page| !page.ends_with("README.md"))
    {
        let topic = page.file_stem().unwrap().to_str().unwrap();
        let source = std::fs::read_to_string(&page).unwrap();
        let headings = source
            .split("\n```")
            .step_by(2)
            .flat_map(str::lines)
            .filter(|line| line.starts_with('#'));
        let text = shell.run(&format!("q7dbg help {topic}")).expect(0, &[]).out;
        assert!(topics.contains(topic), "{topic}");
        for heading in headings {
            assert!(
                text.contains(heading.trim_start_matches(['#', ' '])),
                "{topic}: {heading}"
            );
        }
        for markup in ["|---", "```", "](", "\n**"] {
            assert!(!text.contains(markup), "{topic}: {markup}");
        }
    }
}

#[test]
fn help_knows_commands_and_terms_and_points_the_way() {
    let shell = Shell::new();
    let help = |topic: &str| shell.run(&format!("q7dbg help {topic}"));
    help("").expect(0, &["Commands:", "Debugging in C"]);
    assert_eq!(help("record").out, shell.run("q7dbg record --help").out);
    assert_eq!(help("Kernels").out, help("docs/kernels.md").out);
    help("queries").expect(0, &["(q7dbg help findings)"]);
    help("spin-wait").expect(0, &["Pages that speak of it"]);
    help("link address").expect(0, &["link address ("]);
    help("segment-too-large").expect(0, &["13", "q7dbg sample:segment-too-large"]);
    help("kernles").expect(2, &["did you mean `kernels`"]);
    help("perfetto").expect(2, &["these pages have the word: commands"]);
}

#[test]
#[ignore = "needs man-db"]
fn man_reads_the_man_page_without_a_warning() {
    let ran = Shell::new()
        .run("q7dbg man > q7dbg.1 && LC_ALL=C.UTF-8 MANWIDTH=120 man --warnings -l q7dbg.1");
    assert_eq!(ran.err, "");
    ran.expect(
        0,
        &[
            "SYNOPSIS",
            "q7dbg record",
            "--embed-source",
            "Exit codes",
            "Step over a call",
            "Q7DBG_TARGET",
        ],
    );
}
