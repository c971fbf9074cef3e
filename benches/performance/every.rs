//! Every command, and every action of the session that can take longer than a frame.

use crate::measure::*;
use crate::pty::Pty;
use crate::subjects::{NAMES, Subject, subjects};
use proptest::test_runner::TestRng;
use std::path::Path;

/// Whether a command reads the whole trace, and so must take no longer than recording it did.
const WHOLE: bool = true;

/// The commands. A tab keeps the words of one argument together.
const COMMANDS: &[(&str, bool)] = &[
    ("record FILE OPTIONS -o TRACE", !WHOLE),
    ("run FILE OPTIONS", !WHOLE),
    ("disasm FILE", !WHOLE),
    ("run TRACE", WHOLE),
    ("check TRACE", WHOLE),
    ("verify TRACE", WHOLE),
    ("why TRACE PLACE", WHOLE),
    ("diff TRACE TRACE", WHOLE),
    ("diff TRACE TRACE --behaviour", WHOLE),
    ("export TRACE -o out.json", WHOLE),
    ("export TRACE -o out.html", WHOLE),
    ("profile TRACE", WHOLE),
    ("log TRACE --where value:0xfeedf00d", !WHOLE),
    ("log TRACE --where \"0xfeedf00d\"", !WHOLE),
    ("log TRACE --where store\tif\t$a2==-7", !WHOLE),
    ("log TRACE --from 99%", !WHOLE),
    ("state TRACE", !WHOLE),
    ("print TRACE $a2", !WHOLE),
    ("dump TRACE --range 0x80000:4096", !WHOLE),
];

/// The session's actions, each a key or a command. Each begins where the one before has ended.
const ACTIONS: &[&str] = &[
    ":goto 50%",
    "h",
    "o",
    "O",
    "u",
    "U",
    "}",
    "{",
    "z",
    "z",
    ":find value:0xfeedf00d",
    ":find store",
    ":filter store",
    ":filter",
    "c",
    "C",
    ":goto 100%",
    ":why PLACE",
    ",",
    "!",
    "E",
    "y",
    ":listing",
    "K",
    "X",
    ":relocations",
    ":poison",
    ":interrupts",
    ":diff TRACE",
    ":save! saved.q7t",
    ":goto 99%",
    ":set a9=1",
];

fn line_for(pattern: &str, subject: &Subject) -> String {
    let words = [
        ("FILE", &*subject.file),
        ("OPTIONS", &subject.options),
        ("TRACE", "every.q7t"),
        ("PLACE", subject.place),
    ];
    words
        .iter()
        .fold(pattern.into(), |line, (word, own)| line.replace(word, own))
}

/// The milliseconds until the session first answers, with its result or with progress, and until it has finished.
fn time_of_action(session: &mut Pty, action: &str) -> [f64; 2] {
    let last_row = |screen: &vt100::Screen| screen.rows(0, 120).last().unwrap_or_default();
    // The last row has text that the answer is sure to replace: the command itself, or a notice.
    let (before, shown, key) = if action.starts_with(':') {
        (action, action, "\r")
    } else {
        (":print 7777\r", "(int) 7777", action)
    };
    session.press(before);
    session.wait_until(shown, |screen| last_row(screen).contains(shown));
    let first = seconds(|| {
        session.press(key);
        session.wait_until("an answer", |screen| !last_row(screen).contains(shown));
    });
    let rest = seconds(|| {
        session.wait_until("the end", |screen| {
            !last_row(screen).contains("Esc cancels")
        })
    });
    // A list would take the next command's keys.
    if session.screen().contents().contains("Esc close") {
        session.press("\x1b");
        session.wait_until("the list to close", |screen| {
            !screen.contents().contains("Esc close")
        });
    }
    [1e3 * first, 1e3 * (first + rest)]
}

struct Figures {
    /// The seconds that version 0.2.0 takes to record the run, or this build if that one cannot.
    recording: f64,
    commands: Vec<Cost>,
    actions: Vec<[f64; 2]>,
}

fn figures_of(folder: &Path, subject: &Subject) -> Figures {
    let record = || usual_cost_of(folder, &line_for(COMMANDS[0].0, subject)).seconds;
    let recording = if subject.has_baseline {
        with_baseline(record)
    } else {
        record()
    };
    let commands = COMMANDS
        .iter()
        .map(|(pattern, _)| usual_cost_of(folder, &line_for(pattern, subject)))
        .collect();
    let sessions = [(); 3].map(|()| times_of_session(folder, subject));
    let median = |row: usize| {
        let mut times = sessions.each_ref().map(|session| session[row]);
        times.sort_by(|[_, one], [_, other]| one.total_cmp(other));
        times[1]
    };
    Figures {
        recording,
        commands,
        actions: (0..=ACTIONS.len()).map(median).collect(),
    }
}

/// The times of one session's opening, and then of each action.
fn times_of_session(folder: &Path, subject: &Subject) -> Vec<[f64; 2]> {
    let mut running = None;
    let opening = 1e3
        * seconds(|| {
            running
                .insert(session(folder, &["every.q7t"]))
                .wait_for("q quit")
        });
    let session = running.as_mut().expect("a session");
    session.wait_until("the checks", |screen| {
        !screen.contents().contains("checking")
    });
    let actions = ACTIONS
        .iter()
        .map(|pattern| time_of_action(session, &line_for(pattern, subject)));
    [[opening; 2]].into_iter().chain(actions).collect()
}

/// A cell of the table. Start-up and noise would hide the growth of a time that is less than a frame.
fn cell([usual, large]: [f64; 2], is_met: bool) -> String {
    let text = format!("{usual:.0} → {large:.0}");
    if is_met && large <= 12.0 * usual.max(16.0) {
        text
    } else {
        format!("**{text}**")
    }
}

pub fn table(folder: &Path, random: &mut TestRng) {
    let [usual, large] = [1, 10]
        .map(|scale| subjects(folder, scale, random).map(|subject| figures_of(folder, &subject)));
    let print = |name: &str, cell: &dyn Fn([&Figures; 2]) -> String, last: String| {
        let cells = Vec::from_iter(
            usual
                .iter()
                .zip(&large)
                .map(|(usual, large)| cell([usual, large])),
        );
        println!(
            "| {} | {} | {last} |",
            name.replace('\t', " "),
            cells.join(" | ")
        );
    };
    let heading = |first: &str, last: &str| {
        println!(
            "\n| {first} | {} | {last} |\n{}|",
            NAMES.join(" | "),
            "|---".repeat(NAMES.len() + 2)
        )
    };

    heading("Command", "Most MiB");
    print(
        "The time to beat",
        &|both| {
            format!(
                "{:.0} → {:.0}",
                1e3 * both[0].recording,
                1e3 * both[1].recording
            )
        },
        String::new(),
    );
    for (row, (pattern, is_whole)) in COMMANDS.iter().enumerate() {
        let [least, most] = [&usual, &large].map(|all| {
            all.iter()
                .map(|own| own.commands[row].peak_mib)
                .fold(0.0, f64::max)
        });
        let time = |both: [&Figures; 2]| {
            cell(
                both.map(|own| 1e3 * own.commands[row].seconds),
                !is_whole
                    || both
                        .iter()
                        .all(|own| own.commands[row].seconds <= own.recording),
            )
        };
        print(
            &format!("`{pattern}`"),
            &time,
            format!("{least:.0} → {most:.0}"),
        );
    }

    heading("In the session", "Slowest first frame");
    for (row, name) in ["Opening".into()]
        .into_iter()
        .chain(ACTIONS.iter().map(|action| format!("`{action}`")))
        .enumerate()
    {
        let slowest = usual
            .iter()
            .chain(&large)
            .map(|own| own.actions[row][0])
            .fold(0.0, f64::max);
        // Where the first frame is not the last, it has shown progress. A run is given a moment to end before it shows any.
        let starts_a_run = row == 0 || name.contains(":set");
        let is_met = |[first, last]: [f64; 2]| {
            first
                <= if starts_a_run || last > first + 1.0 {
                    100.0
                } else {
                    16.0
                }
        };
        print(
            &name,
            &|both| {
                cell(
                    both.map(|own| own.actions[row][1]),
                    both.iter().all(|own| is_met(own.actions[row])),
                )
            },
            format!("{slowest:.0}"),
        );
    }
}
