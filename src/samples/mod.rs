//! The samples that are built into the program, each with its source.

mod sample;
mod tiles;

pub use sample::Sample;

use crate::formats::elf::Elf;
use crate::model::event::KernelId;
use crate::run::Input;
use crate::text;
use sample::SampleFile;

/// The prefix that names a sample wherever a file can stand, as in `sample:tiny`.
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

/// The sample libraries that are written in assembly and have no deliberate mistake.
pub const LIBRARIES: &[Sample] = samples! {
    "": "tiny", "pool", "bundles", "vectors", "timer";
};

/// The sample libraries that each have one deliberate mistake.
pub const BROKEN_LIBRARIES: &[Sample] = samples! {
    "broken/": "not-elf32", "names-symbol", "null-headers", "unknown-type", "site-outside",
        "unknown-signature", "unknown-format", "segment-too-large", "invalid-access",
        "not-const16", "wrong-encoding", "segment-cut", "poison-site", "overlap", "biased-code",
        "poison-use", "bad-addend";
};

const FIRMWARE: &[Sample] = samples! {
    "": "mailbox";
};

const IN_C: Sample = Sample {
    name: "devices",
    source: include_str!("../../samples/devices.c"),
    contents: SampleFile::Elf(include_bytes!("../../samples/devices.elf")),
    options: &[],
};

const RACE: Sample = Sample {
    name: "race",
    source: include_str!("../../samples/race.c"),
    contents: SampleFile::Elf(include_bytes!("../../samples/race.elf")),
    options: &[],
};

const HOST_LIBRARY: Sample = Sample {
    name: "host",
    source: include_str!("../../samples/host/host.c"),
    contents: SampleFile::HostLibrary(include_bytes!("../../samples/host/host.so")),
    options: &[],
};

/// The source that a sample's DWARF records under this path. Every library from `q7dbg cc` has the header's.
pub fn source_at(path: &str) -> Option<&'static str> {
    let sources = [
        ("devices.c", IN_C.source),
        ("race.c", RACE.source),
        ("kernel.h", crate::compiler::HEADER),
    ];
    let found = sources.into_iter().find(|(name, _)| path.ends_with(name));
    found
        .filter(|_| path.contains(PREFIX))
        .map(|(_, source)| source)
}

/// The error for a name that no sample has. It suggests a similar name if there is one.
#[derive(Debug, thiserror::Error)]
#[error("there is no sample `{name}`{hint} (q7dbg show samples lists them)")]
pub struct UnknownSample {
    name: String,
    hint: String,
}

/// Every built-in sample.
pub fn all() -> impl Iterator<Item = &'static Sample> {
    LIBRARIES
        .iter()
        .chain([&HOST_LIBRARY])
        .chain(BROKEN_LIBRARIES)
        .chain(tiles::VARIANTS)
        .chain([&IN_C, &RACE])
        .chain(FIRMWARE)
}

/// The sample with this name, in either case. The name is given without [`PREFIX`].
pub fn find(name: &str) -> Result<&'static Sample, UnknownSample> {
    all()
        .find(|sample| sample.name.eq_ignore_ascii_case(name))
        .ok_or_else(|| UnknownSample {
            name: text::printable(name),
            hint: text::suggestion(name, all().map(|sample| sample.name)),
        })
}

impl Sample {
    /// The sample's file, as the input to a run. A NEFF is built anew on each call.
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

    /// A one-line description of the sample. For a library it is the first line of the source.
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

    /// The first kernel in the sample's kernel table, if it has one.
    pub fn first_kernel(&self) -> Option<KernelId> {
        let kernels = Elf::parse(&self.input().bytes).ok()?.kernels();
        kernels.first().map(|row| row.id)
    }
}
