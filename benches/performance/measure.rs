//! Running the program, and timing it.

use crate::pty::{self, Pty};
use crate::toolchain::output_of;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

/// The commit of version 0.2.0, which the targets are set against.
const BASELINE: &str = "a9c542c";
pub const SHORT: u64 = 1_000_000;
pub const LONG: u64 = 100_000_000;
pub const HUGE: u64 = 1_000_000_000;

static USES_BASELINE: AtomicBool = AtomicBool::new(false);
static BASELINE_FIGURES: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

/// The program that is being measured. The baseline is built when it is first needed.
pub fn program() -> PathBuf {
    if !USES_BASELINE.load(Relaxed) {
        return env!("CARGO_BIN_EXE_q7dbg").into();
    }
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(BASELINE);
    let program = root.join("bin/q7dbg");
    if !program.exists() {
        let repository = concat!("file://", env!("CARGO_MANIFEST_DIR"));
        let mut install = Command::new(env!("CARGO"));
        install.args([
            "install", "--locked", "--git", repository, "--rev", BASELINE,
        ]);
        output_of(install.args(["q7dbg", "--root"]).arg(&root));
    }
    program
}

pub fn with_baseline<T>(work: impl FnOnce() -> T) -> T {
    USES_BASELINE.store(true, Relaxed);
    let result = work();
    USES_BASELINE.store(false, Relaxed);
    result
}

/// Does `work` with the baseline, and then with this build.
pub fn with_both<T>(mut work: impl FnMut() -> T) -> [T; 2] {
    [with_baseline(&mut work), work()]
}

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

/// Prints a row of the table. The baseline's figure is kept, to stand beside this build's.
pub fn row(measure: &str, figure: String, target: &str, is_met: bool) {
    let mut kept = BASELINE_FIGURES.lock().expect("no thread has failed");
    if USES_BASELINE.load(Relaxed) {
        kept.insert(measure.into(), figure);
    } else {
        let before = kept.remove(measure).unwrap_or_default();
        row_of_both(measure, [before, figure], target, is_met);
    }
}

pub fn row_of_both(measure: &str, [before, figure]: [String; 2], target: &str, is_met: bool) {
    let verdict = if is_met { "" } else { ": **not met**" };
    println!("| {measure} | {figure} | {before} | {target}{verdict} |");
}

pub fn session(folder: &Path, args: &[&str]) -> Pty {
    Pty::spawn(pty::command(program(), args, folder), 120, 36)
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
    /// The CPU time of all threads, in seconds.
    pub cpu: f64,
    pub peak_mib: f64,
    /// In bytes, on standard output.
    pub printed: usize,
}

/// Runs the program, whatever its verdict.
pub fn cost_of(folder: &Path, line: &str) -> Cost {
    let mut command = Command::new("time");
    command
        .args(["-q", "-f", "%U %S %M", "-o", "cost"])
        .arg(program())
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
        cpu: figures[0] + figures[1],
        peak_mib: figures[2] / 1024.0,
        printed,
    }
}

/// Of three runs, the one that is neither the quickest nor the slowest.
fn usual(mut costs: [Cost; 3]) -> Cost {
    costs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
    costs[1]
}

pub fn usual_cost_of(folder: &Path, line: &str) -> Cost {
    usual([(); 3].map(|()| cost_of(folder, line)))
}

/// Of five pairs of runs, the one whose ratio is the median. A shared machine's speed drifts, so only runs that
/// follow each other can be compared.
pub fn usual_pair(mut pair: impl FnMut() -> [Cost; 2]) -> [Cost; 2] {
    let ratio = |[one, other]: &[Cost; 2]| one.cpu / other.cpu;
    let mut pairs = [(); 5].map(|()| pair());
    pairs.sort_by(|one, other| ratio(one).total_cmp(&ratio(other)));
    pairs[2]
}

/// The usual costs with the baseline and with this build.
pub fn costs_of(mut run: impl FnMut() -> Cost) -> [Cost; 2] {
    usual_pair(|| with_both(&mut run))
}

/// A row for two times in milliseconds. The first is for the `smaller` input, and the second for ten times that.
pub fn growth_row(measure: &str, [fewer, more]: [f64; 2], smaller: &str) {
    let figure = format!(
        "{more:.0} ms; {:.1} times the {fewer:.0} ms for {smaller}",
        more / fewer
    );
    row(measure, figure, "12 times", more <= 12.0 * fewer);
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
