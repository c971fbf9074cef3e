//! Recording and running, beside the baseline and QEMU.

use crate::measure::*;
use crate::toolchain::{self, compile_firmware, compile_workload, output_of};
use std::path::Path;

struct QemuTrace {
    /// In instructions a second.
    rate: f64,
    bytes_each: f64,
}

fn qemu_trace(folder: &Path) -> QemuTrace {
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
    QemuTrace {
        rate: instructions / time,
        bytes_each: text.len() as f64 / instructions,
    }
}

/// The command that records so many instructions of `elf`, shared among the cores.
pub fn record_line(elf: &str, cores: u64, instructions: u64, trace: &str) -> String {
    format!(
        "record {elf} --target generic --cores {cores} --max-steps {} -o {trace}",
        instructions / cores
    )
}

/// The instructions of each further workload. They are fewer, so that the whole takes minutes.
const FEWER: u64 = LONG / 4;

/// The nanoseconds of CPU time that each instruction takes, with the baseline and with this build.
fn times_of(folder: &Path, line: &str, instructions: u64) -> [f64; 2] {
    costs_of(|| cost_of(folder, line)).map(|cost| cost.cpu * 1e9 / instructions as f64)
}

/// The nanoseconds that each of so many operations takes, and how many of the main workload's instructions are
/// recorded in that time.
fn beside_scalar(folder: &Path, line: &str, operations: f64) -> (f64, f64) {
    let scalar = record_line("workload.elf", 1, LONG / 2, "scalar.q7t");
    let [own, scalar] = usual_pair(|| [line, &scalar].map(|line| cost_of(folder, line)));
    let time = own.cpu / operations;
    (time * 1e9, time / scalar.cpu * (LONG / 2) as f64)
}

/// A row for a command that must keep a share of the scalar rate.
fn share_row(folder: &Path, measure: &str, line: &str, instructions: u64, least: f64) {
    let before = with_baseline(|| cost_of(folder, line)).cpu * 1e9 / instructions as f64;
    let (time, slowness) = beside_scalar(folder, line, instructions as f64);
    time_row(
        measure,
        [before, time],
        slowness.recip(),
        "of the scalar rate",
        least,
    );
}

/// The command that records with these arguments, which must run until its step limit.
fn endless_line(folder: &Path, arguments: &str, cores: u64, instructions: u64) -> String {
    let limit = instructions / cores;
    let line = format!("record {arguments} --cores {cores} --max-steps {limit} -o rate.q7t");
    cost_of(folder, &line);
    let errors = cost_of(folder, "log rate.q7t --where error");
    assert_eq!(errors.printed, 0, "{arguments} ends early");
    line
}

/// A row with both builds' times, and a ratio that must be at least `least`.
fn time_row(measure: &str, times: [f64; 2], ratio: f64, unit: &str, least: f64) {
    let mut figures = times.map(|time| format!("{time:.1} ns"));
    figures[1] += &format!("; {ratio:.2} {unit}");
    row_of_both(measure, figures, &least.to_string(), ratio >= least);
}

fn speedup_row(measure: &str, times: [f64; 2], least: f64) {
    time_row(measure, times, times[0] / times[1], "times as fast", least);
}

pub fn recording(folder: &Path) {
    workload(folder);
    for (name, source) in [
        ("bundles.elf", include_str!("../bundles.s")),
        ("halves.elf", include_str!("../halves.s")),
        ("integers.elf", include_str!("../integers.s")),
        ("interrupts.elf", include_str!("../interrupts.s")),
        ("kernel.elf", include_str!("../kernel.s")),
        ("local.elf", include_str!("../local.s")),
        ("vectors.elf", include_str!("../vectors.s")),
        ("windows.elf", include_str!("../windows.s")),
    ] {
        assemble(folder, name, source);
    }
    let pointers = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/pointers.c");
    compile_firmware(folder, &[pointers], "-O2");
    for (measure, arguments) in [
        ("pointers and branches", "firmware.elf --target generic"),
        ("calls through windows", "windows.elf --dispatch 0x7e"),
    ] {
        let times = times_of(folder, &endless_line(folder, arguments, 1, FEWER), FEWER);
        speedup_row(&format!("`record` of {measure}"), times, 3.0);
    }
    let ring = "workload.elf --target generic --ring numbers:64:written_once";
    let kernel = "local.elf --kernel mix --memory 0xD0000000:0x2000000";
    for (measure, arguments, cores) in [
        ("of a kernel on eight cores", kernel, 8),
        ("with `--ring`", ring, 1),
        ("of interrupts", "interrupts.elf --dispatch 0x7e", 1),
        ("of bundles", "bundles.elf --target generic", 1),
    ] {
        let line = endless_line(folder, arguments, cores, FEWER);
        share_row(folder, &format!("`record` {measure}"), &line, FEWER, 0.6);
    }
    let instructions = FEWER / 5;
    let line = endless_line(folder, &kernel.replace("local", "kernel"), 8, instructions);
    let measure = "`record` of a kernel that keeps touching SBUF";
    share_row(folder, measure, &line, instructions, 0.2);
    running(folder);
    vectors(folder);
}

/// Measures vector code against the time that a scalar instruction takes to record.
fn vectors(folder: &Path) {
    /// With more instructions a trace would take gigabytes.
    const RECORDED: u64 = FEWER / 5;
    /// The instructions that make the data. Then a turn's instructions, operations and bytes of results.
    const LOOPS: [(&str, [f64; 4]); 3] = [
        ("vectors", [5e3, 6.0, 6.0, 384.0]),
        ("integers", [164e3, 10.0, 17.0, 1284.0]),
        ("halves", [180e3, 6.0, 9.0, 460.0]),
    ];
    for (name, [setup, instructions, operations, results]) in LOOPS {
        let turns = |steps: u64| (steps as f64 - setup) / instructions;
        let row_of = |command: &str, options: &str, steps: u64, most: f64| {
            let line = format!("{command} {name}.elf {options} --max-steps {steps}");
            let (time, scalars) = beside_scalar(folder, &line, turns(steps) * operations);
            let figure = format!("{time:.1} ns; {scalars:.1} scalar instructions");
            let measure = format!("`{command}` of an operation in `{name}.s`");
            row(&measure, figure, &most.to_string(), scalars <= most);
        };
        row_of("record", "--target generic -o rate.q7t", RECORDED, 4.0);
        let size = folder.join("rate.q7t").metadata().expect("a trace").len();
        let share = size as f64 / (turns(RECORDED) * results);
        let figure = format!("{share:.2} of the results' bytes");
        row(
            &format!("The trace of `{name}.s`"),
            figure,
            "1.25",
            share <= 1.25,
        );
        row_of("run", "--target generic", FEWER, 2.0);
    }
}

/// Measures the main workload.
fn workload(folder: &Path) {
    let line = record_line("workload.elf", 1, LONG, "rate.q7t");
    let mut sizes = Vec::new();
    let costs = costs_of(|| {
        let cost = cost_of(folder, &line);
        sizes.push(folder.join("rate.q7t").metadata().expect("a trace").len());
        cost
    });
    let times = costs.map(|cost| cost.cpu * 1e9 / LONG as f64);
    speedup_row("`record` of the workload", times, 3.0);

    let qemu = qemu_trace(folder);
    let rates = costs.map(|cost| LONG as f64 / cost.seconds);
    let figures = rates.map(|rate| {
        let times = rate / qemu.rate;
        format!("{:.1} million a second; {times:.0} times QEMU", rate / 1e6)
    });
    let is_met = rates[1] >= 150.0 * qemu.rate;
    row_of_both("The same, by the clock", figures, "150", is_met);
    let figures = [0, 1].map(|build| format!("{:.3}", sizes[build] as f64 / LONG as f64));
    let measure = "Its trace's bytes for each instruction";
    row_of_both(measure, figures, "No more", sizes[1] <= sizes[0]);
    let (rate, bytes) = (qemu.rate / 1e6, qemu.bytes_each);
    let figure = format!("{rate:.2} million a second, in {bytes:.0} bytes each");
    row("QEMU's PC trace", figure, "", true);
}

/// Measures `run` of a workload that ends, and passes.
fn running(folder: &Path) {
    let [plain, described] = ["-O2", "-O2 -g"].map(|options| {
        let name = format!("passing{}.elf", options.len());
        let elf = compile_workload(folder, 300, options);
        std::fs::rename(elf, folder.join(&name)).expect("it is renamed");
        format!("run {name} --target generic")
    });
    cost_of(
        folder,
        &(plain.replacen("run", "record", 1) + " -o rate.q7t"),
    );
    let file = std::fs::File::open(folder.join("rate.q7t")).expect("a trace");
    let store = q7dbg::trace::Store::file("rate.q7t", file);
    let count = q7dbg::timeline::Timeline::open(store)
        .expect("it opens")
        .count();
    speedup_row("`run` that passes", times_of(folder, &plain, count), 8.0);
    for (measure, line) in [
        (
            "`run` with `--expect stop`",
            format!("{plain} --expect stop"),
        ),
        (
            "`run` with `--expect write:result`",
            format!("{plain} --expect write:result"),
        ),
        ("`run` of a build with `-g`", described),
    ] {
        share_row(folder, measure, &line, count, 1.0);
    }
}
