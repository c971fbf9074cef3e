//! The figures of docs/performance.md, all taken from the real program. Run it with `cargo bench`.
//! It needs gcc-xtensa-lx106, picolibc-xtensa-lx106-elf, qemu-system-misc and GNU time.

#![allow(dead_code, reason = "the tests use the rest of the shared modules")]

#[path = "../tests/support/pty.rs"]
mod pty;
#[path = "../tests/support/toolchain.rs"]
mod toolchain;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use pty::Pty;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use toolchain::{compile_workload, output_of};

const PROGRAM: &str = env!("CARGO_BIN_EXE_q7dbg");
const LONG: u64 = 100_000_000;
const SHORT: u64 = 1_000_000;
const SEEKS: usize = 1000;

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent / 100).min(samples.len() - 1)]
}

fn median(runs: usize, mut measure: impl FnMut() -> f64) -> f64 {
    percentile((0..runs).map(|_| measure()).collect(), 50)
}

fn row(measure: &str, figure: String, target: &str, is_met: bool) {
    println!(
        "| {measure} | {figure} | {target} | {} |",
        if is_met { "met" } else { "MISSED" }
    );
}

fn session(folder: &Path, args: &[&str]) -> Pty {
    Pty::spawn(pty::command(PROGRAM, args, folder), 120, 36)
}

fn wait_for_event(session: &mut Pty, event: u64) {
    let title = format!("event {event}/");
    session.wait_until(&title, |screen| {
        screen
            .rows(0, 120)
            .next()
            .is_some_and(|row| row.contains(&title))
            && screen.contents().contains("q quit")
    });
}

/// Runs the program, whatever its verdict, and gives its peak memory in MiB.
fn peak_of(folder: &Path, line: &str) -> f64 {
    let mut command = Command::new("time");
    command
        .args(["-q", "-f", "%M", "-o", "peak", PROGRAM])
        .args(line.split(' '));
    let output = command
        .current_dir(folder)
        .stdout(Stdio::null())
        .output()
        .expect("GNU time");
    assert_ne!(
        output.status.code(),
        Some(2),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let report = std::fs::read_to_string(folder.join("peak")).expect("GNU time's report");
    report.trim().parse::<f64>().expect("kilobytes") / 1024.0
}

/// Records `instructions` of `elf` beside `trace`, and gives the peak memory.
fn record(elf: &Path, instructions: u64, trace: &Path) -> f64 {
    let name = |path: &Path| {
        path.file_name()
            .expect("a name")
            .to_string_lossy()
            .into_owned()
    };
    let line = format!(
        "record {} --target generic --max-steps {instructions} -o {}",
        name(elf),
        name(trace)
    );
    peak_of(trace.parent().expect("a folder"), &line)
}

fn assemble(folder: &Path, name: &str, source: &str) {
    let elf = q7dbg::asm::assemble(name, source, &[]).expect("it assembles");
    std::fs::write(folder.join(name), elf).expect("it is written");
}

fn large_inputs(folder: &Path) {
    const MIB: usize = 1 << 20;
    assemble(
        folder,
        "large.elf",
        &format!("nop\n.data\n.space {}, 0x11", 16 * MIB - 64),
    );
    let wrong: Vec<u8> = (0..16 * MIB)
        .map(|offset| if offset % 2 == 0 { 0x22 } else { 0x11 })
        .collect();
    std::fs::write(folder.join("wrong.ucpl"), wrong).expect("it is written");
    let peak = peak_of(folder, "diff large.elf wrong.ucpl --target generic");
    row(
        "`diff` of a wrong image of 16 MiB",
        format!("{peak:.0} MiB"),
        "256 MiB",
        peak < 256.0,
    );

    let target = "name = 'wide'; cores = 8; rules = 'stock'; flix = 'b'; released_by = 'host'
        iram = { base = 0, size = 0x20000 }; dram = { base = 0x80000, size = 0x2000000 }
        code_window = { base = 0x18000, size = 0x8000 }; data_window = { base = 0x100000, size = 0x1000000 }";
    std::fs::write(folder.join("wide.toml"), target.replace(';', "\n")).expect("it is written");
    assemble(
        folder,
        "bss.elf",
        &format!("nop\n.data\n.word 1\n.bss\n.space {}", 16 * MIB - 64),
    );
    let peak = peak_of(folder, "record bss.elf --target wide.toml -o bss.q7t");
    row(
        "A `.bss` of 16 MiB on eight cores",
        format!("{peak:.0} MiB"),
        "256 MiB",
        peak < 256.0,
    );
}

fn tracing_back(folder: &Path) {
    let time = |turns: u32| {
        let code = format!(
            ".firmware; const16 a3, word@h; const16 a3, word@l; const16 a4, {turns}@h; const16 a4, {turns}@l
            1: l32i a2, a3, 0; addi a2, a2, 1; s8i a2, a3, 0; addi a4, a4, -1; bnez a4, 1b; waiti 0
            .data; word: .word 0"
        );
        assemble(folder, "turns.elf", &code);
        1e3 * median(3, || seconds(|| _ = peak_of(folder, "why turns.elf word")))
    };
    let fewer = time(100_000);
    let more = time(1_000_000);
    let figure = format!(
        "{more:.0} ms; {:.1} times the {fewer:.0} ms for 100,000",
        more / fewer
    );
    row(
        "`why` through 1 million turns of a loop",
        figure,
        "12 times",
        more <= 12.0 * fewer,
    );
}

/// Instructions a second, and bytes an instruction.
fn qemu_trace(folder: &Path) -> (f64, f64) {
    let elf = compile_workload(folder, 40, "-O2");
    let log = folder.join("qemu.log");
    let time = median(3, || {
        seconds(|| {
            drop(output_of(
                toolchain::qemu(&elf)
                    .args(["-singlestep", "-d", "exec,nochain", "-D"])
                    .arg(&log),
            ))
        })
    });
    let text = std::fs::read(&log).expect("QEMU's log");
    let instructions = text.iter().filter(|&&byte| byte == b'\n').count() as f64;
    (instructions / time, text.len() as f64 / instructions)
}

fn recording(folder: &Path) {
    let (qemu_rate, qemu_bytes) = qemu_trace(folder);
    let elf = compile_workload(folder, 100_000, "-O2");
    let long = folder.join("long.q7t");
    record(&elf, SHORT, &folder.join("short.q7t"));
    let mut peak = 0.0;
    let rate = LONG as f64 / median(3, || seconds(|| peak = record(&elf, LONG, &long).max(peak)));
    let bytes = long.metadata().expect("the trace").len() as f64 / LONG as f64;
    let figure = format!(
        "{:.1} million instructions a second; QEMU {:.2}; {:.0} times",
        rate / 1e6,
        qemu_rate / 1e6,
        rate / qemu_rate
    );
    row(
        "`record` to a file",
        figure,
        "20 times QEMU",
        rate >= 20.0 * qemu_rate,
    );
    row(
        "Trace size",
        format!("{bytes:.2} bytes an instruction; QEMU {qemu_bytes:.0}"),
        "3 bytes",
        bytes <= 3.0,
    );
    row(
        "Peak memory, recording",
        format!("{peak:.0} MiB"),
        "256 MiB",
        peak < 256.0,
    );
    bundles(folder, rate);
}

/// The rate of some code on so many cores, in instructions a second.
fn rate_of(folder: &Path, elf: &str, cores: u64) -> f64 {
    let line = format!(
        "record {elf} --target generic --cores {cores} --max-steps {} -o rate.q7t",
        LONG / cores
    );
    LONG as f64 / median(3, || seconds(|| _ = peak_of(folder, &line)))
}

fn bundles(folder: &Path, scalar_rate: f64) {
    assemble(folder, "bundles.elf", include_str!("bundles.s"));
    let rate = rate_of(folder, "bundles.elf", 1);
    let figure = format!(
        "{:.1} million instructions a second; {:.2} of the scalar rate",
        rate / 1e6,
        rate / scalar_rate
    );
    row(
        "`record` of code that is mostly bundles",
        figure,
        "0.5",
        rate >= 0.5 * scalar_rate,
    );
}

fn browsing(folder: &Path, random: &mut TestRng) {
    let mut open = |trace: &str, events: u64| {
        let mut once = || {
            let event = random.random_range(0..events);
            let mut running = None;
            1e3 * seconds(|| {
                wait_for_event(
                    running.insert(session(folder, &[trace, "--at", &event.to_string()])),
                    event,
                )
            })
        };
        let samples: Vec<_> = (0..40).map(|_| once()).collect();
        (percentile(samples.clone(), 50), percentile(samples, 100))
    };
    let (short, _) = open("short.q7t", SHORT);
    let (long, slowest) = open("long.q7t", LONG);
    let figure = format!(
        "{long:.1} ms, slowest {slowest:.1}; {:.1} times the {short:.1} ms for 1 million",
        long / short
    );
    row(
        "Open and draw a random event",
        figure,
        "3 times; 100 ms",
        long <= 3.0 * short && slowest < 100.0,
    );

    let mut session = session(folder, &["long.q7t"]);
    wait_for_event(&mut session, 0);
    let mut timed = |keys: &str, event: u64| {
        1e3 * seconds(|| {
            session.press(keys);
            wait_for_event(&mut session, event);
        })
    };
    let events: Vec<u64> = (0..SEEKS).map(|_| random.random_range(1..LONG)).collect();
    let (seeks, steps): (Vec<_>, Vec<_>) = events
        .iter()
        .map(|&event| (timed(&format!("g{event}\r"), event), timed("h", event - 1)))
        .unzip();
    for (measure, samples) in [
        ("Random seek, with the redraw", seeks),
        ("Backward step, with the redraw", steps),
    ] {
        let middle = percentile(samples.clone(), 50);
        let tail = percentile(samples, 99);
        row(
            measure,
            format!("{tail:.1} ms at the 99th percentile; median {middle:.1}"),
            "16 ms",
            tail <= 16.0,
        );
    }

    timed(&format!("g{LONG}\r"), LONG);
    session.press(":hex written_once\r");
    session.wait_for("<written_once");
    let time = 1e3
        * seconds(|| {
            session.press(",");
            session.wait_for("A write of");
        });
    row(
        "Previous write of a byte written near the start",
        format!("{time:.0} ms"),
        "100 ms",
        time < 100.0,
    );

    let status = std::fs::read_to_string(format!(
        "/proc/{}/status",
        session.child.process_id().expect("a process")
    ))
    .expect("its status");
    let peak = status
        .lines()
        .find_map(|line| {
            line.strip_prefix("VmHWM:")?
                .trim()
                .trim_end_matches(" kB")
                .parse::<f64>()
                .ok()
        })
        .expect("a peak")
        / 1024.0;
    row(
        "Peak memory, browsing",
        format!("{peak:.0} MiB"),
        "256 MiB",
        peak < 256.0,
    );
}

/// Four in ten relocations are halves, and one in ten gives a finding.
fn relocating(folder: &Path) {
    let time = |relocations: u32| {
        let body = ".text\n const16 a2, here@h\n const16 a2, here@l\n const16 a3, here@h\n const16 a3, here@l\n\
                    .data\n .word here, here, here, here\n .byte 0\n .word here, here + 0x4000000\n";
        let source = format!(
            ".data\n.rept {}\n.data\n.set here, .\n{body}.endr\n",
            relocations / 10
        );
        let blob = folder.join("many.elf");
        std::fs::write(
            &blob,
            q7dbg::asm::assemble("many.s", &source, &[]).expect("it assembles"),
        )
        .expect("it is written");
        let mut check = Command::new(PROGRAM);
        check
            .args(["check", "--json", "--target", "generic"])
            .arg(&blob)
            .stdout(Stdio::null());
        1e3 * median(5, || seconds(|| drop(output_of(&mut check))))
    };
    let fewer = time(100_000);
    let more = time(1_000_000);
    row(
        "1 million relocations",
        format!(
            "{more:.0} ms; {:.1} times the {fewer:.0} ms for 100,000",
            more / fewer
        ),
        "12 times",
        more <= 12.0 * fewer,
    );
}

fn main() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a folder to work in");
    let folder = folder.path();
    println!("| Measure | Figure | Target | |\n|---|---|---|---|");
    recording(folder);
    browsing(
        folder,
        &mut TestRng::deterministic_rng(RngAlgorithm::ChaCha),
    );
    relocating(folder);
    large_inputs(folder);
    tracing_back(folder);
    let launch = 1e3
        * median(20, || {
            let mut running = None;
            seconds(|| wait_for_event(running.insert(session(folder, &["sample:pool"])), 0))
        });
    row(
        "`sample:pool`, from launch to first frame",
        format!("{launch:.0} ms"),
        "50 ms",
        launch < 50.0,
    );
}
