//! The reference tools: GCC for Xtensa with picolibc, and QEMU. Shared by tests and the benchmark.

use std::path::{Path, PathBuf};
use std::process::Command;

pub const WORKLOAD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/workload.c");

pub fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?} cannot start: {error}"));
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// Compiles for the core, with everything in RAM from 0x100000.
pub fn compile(elf: &Path, sources: &[PathBuf], options: &str) {
    let picolibc = "/usr/lib/xtensa-lx106-elf";
    let mut gcc = Command::new("xtensa-lx106-elf-gcc");
    gcc.args([
        "-nostdlib",
        "-mtext-section-literals",
        "-Wl,-Ttext=0x100000,-e,_start",
    ]);
    gcc.args([
        format!("-isystem{picolibc}/include"),
        format!("-L{picolibc}/lib"),
    ]);
    gcc.args(options.split_whitespace()).args(sources);
    output_of(gcc.args(["-lc", "-lgcc", "-o"]).arg(elf));
}

pub fn compile_workload(folder: &Path, rounds: u32, optimisation: &str) -> PathBuf {
    let elf = folder.join(format!("workload-{rounds}{optimisation}.elf"));
    let options = format!("{optimisation} -DROUNDS={rounds} -Wl,--defsym=vfprintf=__i_vfprintf");
    compile(&elf, &[WORKLOAD.into()], &options);
    elf
}

/// With start-up code that calls `run` and then waits.
pub fn compile_firmware(folder: &Path, sources: &[PathBuf], options: &str) -> PathBuf {
    let start = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/vectors/start.S");
    let elf = folder.join("firmware.elf");
    compile(&elf, &[&[start], sources].concat(), options);
    elf
}

/// QEMU running `elf` until it exits through `simcall`, for a minute at most.
pub fn qemu(elf: &Path) -> Command {
    let mut command = Command::new("timeout");
    command.args([
        "60",
        "qemu-system-xtensa",
        "-M",
        "sim",
        "-cpu",
        "de233_fpu",
        "-semihosting",
        "-display",
        "none",
        "-device",
    ]);
    command.arg(format!("loader,file={},cpu-num=0", elf.display()));
    command
}
