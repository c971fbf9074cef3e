//! Running the program, and timing it.

use crate::pty::{self, Pty};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_q7dbg");
pub const SHORT: u64 = 1_000_000;
pub const LONG: u64 = 100_000_000;
pub const HUGE: u64 = 1_000_000_000;

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

pub fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent / 100).min(samples.len() - 1)]
}

pub fn median(runs: usize, mut measure: impl FnMut() -> f64) -> f64 {
    percentile((0..runs).map(|_| measure()).collect(), 50)
}

pub fn row(measure: &str, figure: String, target: &str, is_met: bool) {
    println!(
        "| {measure} | {figure} | {target} | {} |",
        if is_met { "met" } else { "MISSED" }
    );
}

pub fn session(folder: &Path, args: &[&str]) -> Pty {
    Pty::spawn(pty::command(PROGRAM, args, folder), 120, 36)
}

pub fn wait_for_event(session: &mut Pty, event: u64) {
    let title = format!("event {event}/");
    session.wait_until(&title, |screen| {
        screen
            .rows(0, 120)
            .next()
            .is_some_and(|row| row.contains(&title))
            && screen.contents().contains("q quit")
    });
}

pub fn assemble(folder: &Path, name: &str, source: &str) {
    let elf = q7dbg::asm::assemble(name, source, &[]).expect("it assembles");
    std::fs::write(folder.join(name), elf).expect("it is written");
}

/// What one run of the program took.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub busy_cores: f64,
    pub peak_mib: f64,
    /// In bytes, on standard output.
    pub printed: usize,
}

/// Runs the program, whatever its verdict.
pub fn cost_of(folder: &Path, line: &str) -> Cost {
    let mut command = Command::new("time");
    command
        .args(["-q", "-f", "%U %S %M", "-o", "cost", PROGRAM])
        .args(line.split(' '))
        .current_dir(folder);
    let mut printed = 0;
    let seconds = seconds(|| {
        let output = command.output().expect("GNU time");
        assert_ne!(
            output.status.code(),
            Some(2),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        printed = output.stdout.len();
    });
    let report = std::fs::read_to_string(folder.join("cost")).expect("GNU time's report");
    let figures: Vec<f64> = report
        .split_whitespace()
        .map(|figure| figure.parse().expect("a number"))
        .collect();
    Cost {
        seconds,
        busy_cores: (figures[0] + figures[1]) / seconds,
        peak_mib: figures[2] / 1024.0,
        printed,
    }
}

/// Of three runs, the one that is neither the quickest nor the slowest.
pub fn usual_cost_of(folder: &Path, line: &str) -> Cost {
    let mut costs = [(); 3].map(|()| cost_of(folder, line));
    costs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
    costs[1]
}

pub fn memory_row(measure: &str, peak_mib: f64) {
    row(
        measure,
        format!("{peak_mib:.0} MiB"),
        "256 MiB",
        peak_mib < 256.0,
    );
}

/// From the launch to the frame that shows `event`, in milliseconds.
pub fn time_to_open(folder: &Path, args: &[&str], event: u64) -> f64 {
    let mut running = None;
    1e3 * seconds(|| wait_for_event(running.insert(session(folder, args)), event))
}
