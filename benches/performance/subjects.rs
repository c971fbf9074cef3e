//! The five kinds of input of the table of every command, each at a usual size and at ten times that.

use crate::measure::*;
use crate::toolchain::{self, output_of};
use proptest::prelude::Rng;
use proptest::test_runner::TestRng;
use q7dbg::formats::neff::{self, Memset, Record};
use std::path::Path;
use std::process::Command;

pub struct Subject {
    pub file: String,
    /// The run options.
    pub options: String,
    /// A place whose value depends on much of the run.
    pub place: &'static str,
    /// Whether version 0.2.0 can record it.
    pub has_baseline: bool,
}

/// The instructions with which the vector loop makes its data.
const SETUP: u64 = 164_000;

pub const NAMES: [&str; 5] = ["Firmware", "Kernel", "Vectors", "Large ELF", "NEFF"];

/// The inputs, in the order of [`NAMES`]. `scale` is 1 or 10.
pub fn subjects(folder: &Path, scale: u64, random: &mut TestRng) -> [Subject; 5] {
    let subject = |file: &str, options: String, place| Subject {
        file: file.into(),
        options,
        place,
        has_baseline: true,
    };
    let generic = |steps: u64| format!("--target generic --max-steps {steps}");

    assemble(folder, "kernel.elf", include_str!("../kernel.s"));
    assemble(folder, "integers.elf", include_str!("../integers.s"));
    let kernel = format!(
        "--kernel mix --memory 0xD0000000:0x2000000 --cores 8 --max-steps {}",
        scale * SHORT / 8
    );
    [
        subject("workload.elf", generic(scale * LONG / 10), "seed"),
        subject("kernel.elf", kernel, "a4"),
        Subject {
            has_baseline: false,
            ..subject("integers.elf", generic(SETUP + scale * SHORT / 5), "v5")
        },
        subject(&large_elf(folder, scale), generic(scale * SHORT), "seed"),
        Subject {
            has_baseline: false,
            ..subject(
                &large_neff(folder, scale, random),
                "--memory 0xD0000000:0x2000000".into(),
                "0xD0000200:4",
            )
        },
    ]
}

/// The workload, linked with so many whole copies of the C library and its debug information.
fn large_elf(folder: &Path, copies: u64) -> String {
    let whole = folder.join("libc.o");
    output_of(
        Command::new("xtensa-lx106-elf-ld")
            .args([
                "-r",
                "--allow-multiple-definition",
                "--whole-archive",
                "/usr/lib/xtensa-lx106-elf/lib/libc.a",
                "-o",
            ])
            .arg(&whole),
    );
    let mut sources = vec![toolchain::WORKLOAD.into(), "-lc".into(), "-lgcc".into()];
    for copy in 0..copies {
        let object = folder.join(format!("libc{copy}.o"));
        output_of(
            Command::new("xtensa-lx106-elf-objcopy")
                .arg(format!("--prefix-symbols=c{copy}_"))
                .arg("--prefix-alloc-sections=.copy")
                .args([&whole, &object]),
        );
        sources.push(object);
    }
    // The copies never run, so the helpers that they call may be missing.
    let options = "-O2 -g -DROUNDS=100000 -Wl,--defsym=vfprintf=__i_vfprintf,--unresolved-symbols=ignore-all,--no-relax,--noinhibit-exec";
    let name = format!("large{copies}.elf");
    toolchain::compile(&folder.join(&name), &sources, options);
    name
}

/// The kernel of `sample:tiles` that squares a tile, called many times, beside weights.
fn large_neff(folder: &Path, scale: u64, random: &mut TestRng) -> String {
    let defines = [q7dbg::asm::Define {
        name: "MISTAKE".into(),
        value: 0,
    }];
    let library = q7dbg::asm::assemble("tiles.s", include_str!("../../samples/tiles.s"), &defines)
        .expect("it assembles");
    let fill = Record::Memset(Memset {
        width: 4,
        partitions: 128,
        value: 3,
        offset: 0x100,
        steps: [1, 0, 0, 0],
        counts: [8, 1, 1, 1],
    });
    let calls = (0..100 * scale).map(|_| Record::Call { row: 0 });
    let program = Vec::from_iter([fill].into_iter().chain(calls).flat_map(Record::bytes));
    let mut weights = vec![0; (25 * scale as usize) << 20];
    random.fill_bytes(&mut weights);
    let members = [
        (
            "sg00/def.json",
            &br#"{"pool": "Pool0.json", "pool_instr": "Pool0.bin"}"#[..],
        ),
        (
            "sg00/Pool0.json",
            br#"{"gpsimd_kernels_def": "kernels.json"}"#,
        ),
        (
            "sg00/kernels.json",
            br#"[{"name": "square", "lib": "/sg00/tiles.so"}]"#,
        ),
        ("sg00/Pool0.bin", &program),
        ("sg00/tiles.so", &library),
        ("sg00/weights.bin", &weights),
    ];
    let name = format!("large{scale}.neff");
    std::fs::write(
        folder.join(&name),
        neff::pack(&members).expect("it is packed"),
    )
    .expect("it is written");
    name
}
