//! Large inputs, and how the time grows with them.

use crate::measure::*;
use crate::recording::record_line;
use crate::toolchain::{compile_firmware, output_of};
use proptest::prelude::Rng;
use proptest::test_runner::TestRng;
use std::path::Path;
use std::process::{Command, Stdio};

pub fn large_inputs(folder: &Path) {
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
    memory_row(
        "`diff` of a wrong image of 16 MiB",
        cost_of(folder, "diff large.elf wrong.ucpl --target generic").peak_mib,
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
    memory_row(
        "A `.bss` of 16 MiB on eight cores",
        cost_of(folder, "record bss.elf --target wide.toml -o bss.q7t").peak_mib,
    );
}

/// The compiler's own shared library stands for a large host library, since it is real code.
pub fn shipped_files(folder: &Path, random: &mut TestRng) {
    let sysroot = output_of(Command::new("rustc").args(["--print", "sysroot"]));
    let libraries = Path::new(String::from_utf8_lossy(&sysroot).trim()).join("lib");
    let driver = libraries
        .read_dir()
        .expect("Rust's libraries")
        .flatten()
        .find(|entry| {
            entry
                .file_name()
                .to_string_lossy()
                .starts_with("librustc_driver")
        })
        .expect("the compiler's library");
    let size = std::fs::copy(driver.path(), folder.join("host.so")).expect("it is copied");
    let cost = usual_cost_of(folder, "blobs host.so");
    row(
        &format!("`blobs` of a host library of {} MB", size / 1_000_000),
        format!("{:.2} s, {:.0} MiB", cost.seconds, cost.peak_mib),
        "1 s, 256 MiB",
        cost.seconds < 1.0 && cost.peak_mib < 256.0,
    );

    let [small, large] = [25, 250].map(|mebibytes| {
        let mut weights = vec![0; mebibytes << 20];
        random.fill_bytes(&mut weights);
        let members = [
            ("sg00/def.json", &b"{}"[..]),
            ("sg00/weights.bin", &weights),
        ];
        let neff = q7dbg::formats::neff::pack(&members).expect("it is packed");
        std::fs::write(folder.join("model.neff"), neff).expect("it is written");
        usual_cost_of(folder, "check model.neff")
    });
    row(
        "`check` of a NEFF with 250 MiB of weights",
        format!(
            "{:.2} s, {:.0} MiB; {:.0} MiB with a tenth of them",
            large.seconds, large.peak_mib, small.peak_mib
        ),
        "No growth in memory",
        large.peak_mib < small.peak_mib + 4.0,
    );
}

/// A condition reads memory at each match, and an edit is looked for at each instruction.
pub fn conditions_and_edits(folder: &Path) {
    let code = ".firmware; const16 a3, word@h; const16 a3, word@l; const16 a4, 16; const16 a4, 0
        1: s32i a4, a3, 0; addi a4, a4, -1; bnez a4, 1b; waiti 0
        .data; word: .word 0; once: .word 0";
    assemble(folder, "stores.elf", code);
    let time = |arguments: &str| 1e3 * usual_cost_of(folder, arguments).seconds;
    let [variable, register] = ["once==5", "$a2==-7"]
        .map(|condition| time(&format!("log stores.elf --where store\tif\t{condition}")));
    row(
        "A search with a condition on a variable",
        format!("{variable:.0} ms; {register:.0} on a register"),
        "2 times",
        variable <= 2.0 * register,
    );
    let edits = String::from_iter((1..=100).map(|n| format!(" --set once={n}@{n}000")));
    let [edited, plain] = [&edits, ""].map(|edits| time(&format!("run stores.elf{edits}")));
    row(
        "`run` with 100 edits",
        format!("{edited:.0} ms; {plain:.0} with none"),
        "2 times",
        edited <= 2.0 * plain,
    );
}

pub fn tracing_back(folder: &Path) {
    let time = |turns: u32| {
        let code = format!(
            ".firmware; const16 a3, word@h; const16 a3, word@l; const16 a4, {turns}@h; const16 a4, {turns}@l
            1: l32i a2, a3, 0; addi a2, a2, 1; s8i a2, a3, 0; addi a4, a4, -1; bnez a4, 1b; waiti 0
            .data; word: .word 0"
        );
        assemble(folder, "turns.elf", &code);
        1e3 * usual_cost_of(folder, "why turns.elf word").seconds
    };
    growth_row(
        "`why` through 1 million turns of a loop",
        [100_000, 1_000_000].map(time),
        "100,000",
    );
}

pub fn profiling(folder: &Path) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/recursion.c");
    let elf = compile_firmware(folder, &[source], "-O0 -g");
    std::fs::rename(elf, folder.join("recursion.elf")).expect("it is renamed");
    let [short, long] = [1_000_000, 10_000_000].map(|steps| {
        cost_of(
            folder,
            &record_line("recursion.elf", 1, steps, "recursion.q7t"),
        );
        usual_cost_of(folder, "profile recursion.q7t")
    });
    let measure = "`profile` of a recursion of 10 million instructions";
    growth_row(
        measure,
        [short.seconds, long.seconds].map(|seconds| 1e3 * seconds),
        "a tenth",
    );
    memory_row("The same: peak memory", long.peak_mib);
}

/// Four in ten relocations are halves, and one in ten gives a finding.
pub fn relocating_source(relocations: u32) -> String {
    let body = ".text\n const16 a2, here@h\n const16 a2, here@l\n const16 a3, here@h\n const16 a3, here@l\n\
                    .data\n .word here, here, here, here\n .byte 0\n .word here, here + 0x4000000\n";
    format!(
        ".data\n.rept {}\n.data\n.set here, .\n{body}.endr\n",
        relocations / 10
    )
}

pub fn relocating(folder: &Path) {
    let time = |relocations: u32| {
        assemble(folder, "many.elf", &relocating_source(relocations));
        let blob = folder.join("many.elf");
        let mut check = Command::new(program());
        check
            .args(["check", "--json", "--target", "generic"])
            .arg(&blob)
            .stdout(Stdio::null());
        1e3 * median(5, || seconds(|| drop(output_of(&mut check))))
    };
    growth_row(
        "1 million relocations",
        [100_000, 1_000_000].map(time),
        "100,000",
    );
}
