//! The samples that are built into the program, each with its source.

mod sample;
mod tiles;

pub use sample::Sample;

use crate::formats::elf::Elf;
use crate::model::event::KernelId;
use crate::run::Input;
use crate::text;
use sample::SampleFile;

/// Names a sample wherever a file can stand.
pub const PREFIX: &str = "sample:";

macro_rules! samples {
    ($($folder:literal: $($name:literal),*;)*) => {
        &[$($(Sample {
            name: $name,
            source: include_str!(concat!("../../samples/", $folder, $name, ".s")),
            contents: SampleFile::Elf(include_bytes!(concat!("../../samples/", $folder, $name, ".elf"))),
            options: &[],
        },)*)*]
    };
}

pub const LIBRARIES: &[Sample] = samples! {
    "": "tiny", "pool", "bundles", "timer";
};

/// Each has one mistake.
pub const BROKEN_LIBRARIES: &[Sample] = samples! {
    "broken/": "not-elf32", "names-symbol", "null-headers", "unknown-type", "site-outside",
        "unknown-signature", "unknown-format", "segment-too-large", "invalid-access",
        "not-const16", "wrong-encoding", "segment-cut", "poison-site", "overlap", "biased-code",
        "poison-use", "bad-addend";
};

const IN_C: Sample = Sample {
    name: "devices",
    source: include_str!("../../samples/devices.c"),
    contents: SampleFile::Elf(include_bytes!("../../samples/devices.elf")),
    options: &[],
};

const HOST_LIBRARY: Sample = Sample {
    name: "host",
    source: include_str!("../../samples/host/host.c"),
    contents: SampleFile::HostLibrary(include_bytes!("../../samples/host/host.so")),
    options: &[],
};

/// The source that a sample's DWARF records under this path.
pub fn source_at(path: &str) -> Option<&'static str> {
    (path.starts_with(PREFIX) && path.ends_with("devices.c")).then_some(IN_C.source)
}

#[derive(Debug, thiserror::Error)]
#[error("there is no sample `{name}`{hint} (q7dbg show samples lists them)")]
pub struct UnknownSample {
    name: String,
    hint: String,
}

pub fn all() -> impl Iterator<Item = &'static Sample> {
    LIBRARIES
        .iter()
        .chain([&HOST_LIBRARY])
        .chain(BROKEN_LIBRARIES)
        .chain(tiles::VARIANTS)
        .chain([&IN_C])
}

pub fn find(name: &str) -> Result<&'static Sample, UnknownSample> {
    all()
        .find(|sample| sample.name.eq_ignore_ascii_case(name))
        .ok_or_else(|| UnknownSample {
            name: text::printable(name),
            hint: text::suggestion(name, all().map(|sample| sample.name)),
        })
}

impl Sample {
    pub fn input(&self) -> Input {
        match self.contents {
            SampleFile::Elf(bytes) => Input::new(&format!("{}.elf", self.name), bytes),
            SampleFile::HostLibrary(bytes) => Input::new(&format!("{}.so", self.name), bytes),
            SampleFile::Neff { mistake, .. } => Input::new(
                &format!("{}.neff", self.name),
                tiles::build(mistake).unwrap_or_default(),
            ),
        }
    }

    /// For a library, the first line of its source.
    pub fn summary(&self) -> &'static str {
        if let SampleFile::Neff { summary, .. } = self.contents {
            return summary;
        }
        self.source
            .lines()
            .next()
            .unwrap_or_default()
            .trim_matches(['#', '/', '*', ' '])
    }

    /// The first kernel in its table, if it has one.
    pub fn first_kernel(&self) -> Option<KernelId> {
        let kernels = Elf::parse(&self.input().bytes).ok()?.kernels();
        kernels.first().map(|row| row.id)
    }
}
