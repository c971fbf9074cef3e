//! Recording, and searching what was recorded.

use crate::measure::*;
use crate::toolchain::{self, compile_workload, output_of};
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

fn rate_of(cost: Cost) -> f64 {
    LONG as f64 / cost.seconds
}

/// Gives the rate, in instructions a second.
pub fn recording(folder: &Path) -> f64 {
    let qemu = qemu_trace(folder);
    let cost = usual_cost_of(folder, &record_line("workload.elf", 1, LONG, "long.q7t"));
    let rate = rate_of(cost);
    let figure = format!(
        "{:.1} million instructions a second; QEMU {:.2}; {:.0} times",
        rate / 1e6,
        qemu.rate / 1e6,
        rate / qemu.rate
    );
    row(
        "`record` to a file",
        figure,
        "70 times QEMU",
        rate >= 70.0 * qemu.rate,
    );
    let bytes = folder.join("long.q7t").metadata().expect("the trace").len() as f64 / LONG as f64;
    row(
        "Trace size",
        format!(
            "{bytes:.2} bytes an instruction; QEMU {:.0}",
            qemu.bytes_each
        ),
        "1 byte",
        bytes <= 1.0,
    );
    memory_row("Peak memory, recording", cost.peak_mib);

    // Each core needs its own data and stack, which it has in DRAM.
    let private = compile_workload(folder, 100_000, "-O2 -Wl,-Tdata=0x80000");
    std::fs::rename(private, folder.join("private.elf")).expect("it is renamed");
    assemble(folder, "bundles.elf", include_str!("../bundles.s"));
    for (measure, elf, cores, least) in [
        (
            "`record` of eight cores that take turns",
            "private.elf",
            8,
            0.8,
        ),
        (
            "`record` of code that is mostly bundles",
            "bundles.elf",
            1,
            0.5,
        ),
    ] {
        let share = rate_of(usual_cost_of(
            folder,
            &record_line(elf, cores, LONG, "rate.q7t"),
        )) / rate;
        assert_eq!(
            cost_of(folder, "log rate.q7t --where error").printed,
            0,
            "{elf} ends early"
        );
        let figure = format!(
            "{:.1} million instructions a second; {share:.2} of the first rate",
            share * rate / 1e6
        );
        row(measure, figure, &least.to_string(), share >= least);
    }
    rate
}

pub fn searching(folder: &Path, recording_rate: f64) {
    for (query, least) in [
        ("value:0xfeedf00d", 3.0),
        ("read:written_once", 3.0),
        ("op:nsau", 3.0),
        ("\"nowhere\"", 0.5),
        ("\"0xfeedf00d\"", 0.5),
    ] {
        let cost = usual_cost_of(folder, &format!("log long.q7t --where {query}"));
        assert_eq!(cost.printed, 0, "{query} matches");
        let times = rate_of(cost) / recording_rate;
        let figure = format!(
            "{:.0} million events a second, on {:.1} cores; {times:.1} times recording",
            rate_of(cost) / 1e6,
            cost.busy_cores
        );
        row(
            &format!("A search for `{query}`"),
            figure,
            &format!("{least} times"),
            times >= least,
        );
    }
}
