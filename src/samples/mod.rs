//! The samples that are built into the program, each with its source.

mod tiles;

use crate::formats::elf::Elf;
use crate::model::event::KernelId;
use crate::run::Input;
use crate::text;

/// Names a sample wherever a file can stand.
pub const PREFIX: &str = "sample:";

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub name: &'static str,
    pub source: &'static str,
    contents: Contents,
    /// The run options that it needs, as they would be typed.
    pub options: &'static [&'static str],
}

#[derive(Clone, Copy, Debug)]
enum Contents {
    Elf(&'static [u8]),
    HostLibrary(&'static [u8]),
    /// Built when it is asked for, with this `MISTAKE`.
    Neff {
        mistake: u32,
        summary: &'static str,
    },
}

macro_rules! samples {
    ($($folder:literal: $($name:literal),*;)*) => {
        &[$($(Sample {
            name: $name,
            source: include_str!(concat!("../../samples/", $folder, $name, ".s")),
            contents: Contents::Elf(include_bytes!(concat!("../../samples/", $folder, $name, ".elf"))),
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
    contents: Contents::Elf(include_bytes!("../../samples/devices.elf")),
    options: &[],
};

const HOST_LIBRARY: Sample = Sample {
    name: "host",
    source: include_str!("../../samples/host/host.c"),
    contents: Contents::HostLibrary(include_bytes!("../../samples/host/host.so")),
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
            Contents::Elf(bytes) => Input::new(&format!("{}.elf", self.name), bytes),
            Contents::HostLibrary(bytes) => Input::new(&format!("{}.so", self.name), bytes),
            Contents::Neff { mistake, .. } => Input::new(
                &format!("{}.neff", self.name),
                tiles::build(mistake).unwrap_or_default(),
            ),
        }
    }

    /// For a library, the first line of its source.
    pub fn summary(&self) -> &'static str {
        if let Contents::Neff { summary, .. } = self.contents {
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
