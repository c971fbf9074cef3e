//! The figures of docs/performance.md, all taken from the real program. Run it with `cargo bench`,
//! or some parts with `cargo bench -- every huge`.
//! It needs gcc-xtensa-lx106, picolibc-xtensa-lx106-elf, qemu-system-misc and GNU time.

#![allow(dead_code, reason = "the tests use the rest of the shared modules")]

mod browsing;
mod building;
mod every;
mod inputs;
mod measure;
#[path = "../../tests/support/pty.rs"]
mod pty;
mod recording;
mod searching;
mod subjects;
#[path = "../../tests/support/toolchain.rs"]
mod toolchain;

use measure::{LONG, cost_of, memory_row, with_both};
use proptest::test_runner::{RngAlgorithm, TestRng};

fn main() {
    let parts: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let is_wanted = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a folder to work in");
    let folder = folder.path();
    let random = &mut TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let workload = toolchain::compile_workload(folder, 100_000, "-O2");
    std::fs::rename(workload, folder.join("workload.elf")).expect("it is renamed");

    println!("| Measure | Figure | 0.2.0 | Target |\n|---|---|---|---|");
    if is_wanted("record") {
        recording::recording(folder);
    }
    with_both(|| {
        if is_wanted("browse") {
            let line = recording::record_line("workload.elf", 1, LONG, "long.q7t");
            memory_row("Peak memory, recording", cost_of(folder, &line).peak_mib);
            browsing::long_trace(folder, random);
        }
        if is_wanted("inputs") {
            inputs::relocating(folder);
            inputs::large_inputs(folder);
            inputs::tracing_back(folder);
        }
    });
    if is_wanted("huge") {
        browsing::huge_trace(folder, random);
        searching::searching(folder);
    }
    if is_wanted("inputs") {
        inputs::conditions_and_edits(folder);
        inputs::shipped_files(folder, random);
        inputs::profiling(folder);
        building::building(folder);
    }
    if is_wanted("launch") {
        browsing::launching(folder);
    }
    if is_wanted("every") {
        every::table(folder, random);
    }
}
