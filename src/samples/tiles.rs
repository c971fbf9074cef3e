//! The sample NEFF, and its broken variants.

use super::{Sample, SampleFile};
use crate::asm::{self, Define};
use crate::formats::neff::{self, Memset, Record};

const SOURCE: &str = include_str!("../../samples/tiles.s");

const fn variant(name: &'static str, mistake: u32, summary: &'static str) -> Sample {
    Sample {
        name,
        source: SOURCE,
        contents: SampleFile::Neff { mistake, summary },
        options: &[
            "--memory",
            "0xD0000000:0x2000000",
            "--ring",
            "log_text:64:log_count",
        ],
    }
}

pub const VARIANTS: &[Sample] = &[
    variant(
        "tiles",
        0,
        "A Trainium 3 NEFF: eight cores square a tile, and sum it.",
    ),
    variant(
        "skipped-barrier",
        1,
        "One core returns without passing the barrier.",
    ),
    variant("kept-lock", 2, "One core never frees the lock."),
    variant(
        "unwaited-copy",
        3,
        "The kernel reads a buffer before iDMA has filled it.",
    ),
    variant(
        "kept-dma",
        4,
        "The kernel does not give iDMA back to the firmware.",
    ),
    variant(
        "trn1-address",
        5,
        "The kernel uses an address that only trn1 has.",
    ),
];

fn words(partitions: u8, offset: u32, count: u16, value: u32) -> Record {
    Record::Memset(Memset {
        width: 4,
        partitions,
        value,
        offset,
        steps: [1, 0, 0, 0],
        counts: [count, 1, 1, 1],
    })
}

/// Builds the NEFF with this mistake, or with none for 0. A test shows that each variant builds.
pub fn build(mistake: u32) -> Option<Vec<u8>> {
    let library = asm::assemble(
        "tiles.s",
        SOURCE,
        &[Define {
            name: "MISTAKE".into(),
            value: mistake,
        }],
    )
    .ok()?;
    let program = [
        words(128, 0x100, 8, 3),
        Record::Call { row: 0 },
        words(1, 0x200, 16, 0),
        Record::Call { row: 1 },
    ];
    let kernels = r#"[
        {"name": "square", "lib": "/sg00/tiles.so"},
        {"name": "sum", "lib": "/sg00/tiles.so"}
    ]"#;
    neff::pack(&[
        (
            "sg00/def.json",
            br#"{"pool": "Pool0.json", "pool_instr": "Pool0.bin"}"#,
        ),
        (
            "sg00/Pool0.json",
            br#"{"gpsimd_kernels_def": "kernels.json"}"#,
        ),
        ("sg00/kernels.json", kernels.as_bytes()),
        ("sg00/Pool0.bin", program.map(Record::bytes).as_flattened()),
        ("sg00/tiles.so", &library),
    ])
    .ok()
}
