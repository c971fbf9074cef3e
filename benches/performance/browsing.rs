//! The session, from a key to its frame.

use crate::measure::*;
use crate::pty::Pty;
use crate::recording::record_line;
use crate::toolchain::compile_workload;
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use std::path::Path;

const OPENINGS: usize = 40;
const SEEKS: usize = 1000;

fn openings(folder: &Path, trace: &str, events: u64, random: &mut TestRng) -> Vec<f64> {
    let once = |_| {
        let event = random.random_range(0..events);
        time_to_open(folder, &[trace, "--at", &event.to_string()], event)
    };
    (0..OPENINGS).map(once).collect()
}

fn time_to_reach(session: &mut Pty, keys: &str, event: u64) -> f64 {
    1e3 * seconds(|| {
        session.press(keys);
        wait_for_event(session, event);
    })
}

fn time_to_show(session: &mut Pty, keys: &str, text: &str) -> f64 {
    1e3 * seconds(|| {
        session.press(keys);
        session.wait_for(text);
    })
}

fn peak_mib(session: &Pty) -> f64 {
    let process = session.child.process_id().expect("a process");
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).expect("its status");
    let kilobytes = |line: &str| {
        line.strip_prefix("VmHWM:")?
            .trim()
            .trim_end_matches(" kB")
            .parse::<f64>()
            .ok()
    };
    status.lines().find_map(kilobytes).expect("a peak") / 1024.0
}

/// Opens a session, and goes to random events and one back from each.
fn seeking(folder: &Path, trace: &str, events: u64, random: &mut TestRng) -> Pty {
    let mut session = session(folder, &[trace, "--at", "0"]);
    wait_for_event(&mut session, 0);
    let (seeks, steps): (Vec<_>, Vec<_>) = (0..SEEKS)
        .map(|_| random.random_range(1..events))
        .map(|event| {
            (
                time_to_reach(&mut session, &format!("g{event}\r"), event),
                time_to_reach(&mut session, "h", event - 1),
            )
        })
        .unzip();
    for (measure, samples) in [("random seek", seeks), ("backward step", steps)] {
        let middle = percentile(samples.clone(), 50);
        let tail = percentile(samples, 99);
        row(
            &format!(
                "{} million: {measure}, with the redraw",
                q7dbg::text::grouped(events / SHORT)
            ),
            format!("{tail:.1} ms at the 99th percentile; median {middle:.1}"),
            "16 ms",
            tail <= 16.0,
        );
    }
    session
}

pub fn long_trace(folder: &Path, random: &mut TestRng) {
    cost_of(folder, &record_line("workload.elf", 1, SHORT, "short.q7t"));
    let short = percentile(openings(folder, "short.q7t", SHORT, random), 50);
    let samples = openings(folder, "long.q7t", LONG, random);
    let long = percentile(samples.clone(), 50);
    let slowest = percentile(samples, 100);
    let figure = format!(
        "{long:.1} ms, slowest {slowest:.1}; {:.1} times the {short:.1} ms for 1 million",
        long / short
    );
    row(
        "100 million: open and draw a random event",
        figure,
        "3 times; 100 ms",
        long <= 3.0 * short && slowest < 100.0,
    );

    let mut session = seeking(folder, "long.q7t", LONG, random);
    time_to_reach(&mut session, &format!("g{LONG}\r"), LONG);
    time_to_show(&mut session, ":hex written_once\r", "<written_");
    let time = time_to_show(&mut session, ",", "A write of");
    row(
        "100 million: previous write of a byte written near the start",
        format!("{time:.0} ms"),
        "100 ms",
        time < 100.0,
    );
    memory_row("100 million: peak memory, browsing", peak_mib(&session));

    let late = LONG - 1000;
    time_to_reach(&mut session, &format!(":goto {late}\r"), late);
    let time = time_to_show(&mut session, ":set written_once=2\r", "Branch 2");
    row(
        "100 million: a fork near the end",
        format!("{time:.0} ms"),
        "200 ms",
        time < 200.0,
    );
}

pub fn huge_trace(folder: &Path, random: &mut TestRng) {
    memory_row(
        "1,000 million: peak memory, recording",
        cost_of(folder, &record_line("workload.elf", 1, HUGE, "huge.q7t")).peak_mib,
    );
    let samples = openings(folder, "huge.q7t", HUGE, random);
    let slowest = percentile(samples.clone(), 100);
    row(
        "1,000 million: open and draw a random event",
        format!("{:.1} ms, slowest {slowest:.1}", percentile(samples, 50)),
        "100 ms",
        slowest < 100.0,
    );
    memory_row(
        "1,000 million: peak memory, browsing",
        peak_mib(&seeking(folder, "huge.q7t", HUGE, random)),
    );
}

pub fn launching(folder: &Path) {
    let launch = |args: &[&str]| median(OPENINGS, || time_to_open(folder, args, 0));
    let pool = launch(&["sample:pool"]);
    row(
        "`sample:pool`, from launch to first frame",
        format!("{pool:.0} ms"),
        "50 ms",
        pool < 50.0,
    );

    let [plain, described] = ["-O2", "-O2 -g"].map(|options| {
        let elf = compile_workload(folder, 1, options);
        launch(&[&elf.to_string_lossy(), "--target", "generic", "--at", "0"])
    });
    row(
        "The workload's first frame, built with `-g`",
        format!("{described:.1} ms; {plain:.1} without"),
        "Within a fifth",
        described <= 1.2 * plain,
    );
}
