//! The sample libraries that are built into the program, as source and as ELF.

use crate::elf::Elf;
use crate::model::event::KernelId;
use crate::run::Input;
use crate::text;

/// Names a sample wherever a file can stand.
pub const PREFIX: &str = "sample:";

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub name: &'static str,
    pub source: &'static str,
    pub elf: &'static [u8],
}

macro_rules! samples {
    ($($folder:literal: $($name:literal),*;)*) => {
        &[$($(Sample {
            name: $name,
            source: include_str!(concat!("../samples/", $folder, $name, ".s")),
            elf: include_bytes!(concat!("../samples/", $folder, $name, ".elf")),
        },)*)*]
    };
}

pub const ALL: &[Sample] = samples! {
    "": "tiny", "pool";
    "broken/": "not-elf32", "names-symbol", "null-headers", "unknown-type", "site-outside",
        "unknown-signature", "unknown-format", "segment-too-large", "invalid-access",
        "not-const16", "wrong-encoding", "segment-cut", "poison-site", "overlap", "biased-code",
        "poison-use", "bad-addend";
};

#[derive(Debug, thiserror::Error)]
#[error("there is no sample `{name}`{hint} (q7dbg show samples lists them)")]
pub struct UnknownSample {
    name: String,
    hint: String,
}

pub fn find(name: &str) -> Result<&'static Sample, UnknownSample> {
    ALL.iter()
        .find(|sample| sample.name.eq_ignore_ascii_case(name))
        .ok_or_else(|| UnknownSample {
            name: text::printable(name),
            hint: text::suggestion(name, ALL.iter().map(|sample| sample.name)),
        })
}

impl Sample {
    pub fn input(&self) -> Input {
        Input::new(&format!("{}.elf", self.name), self.elf)
    }

    /// The first line of its source.
    pub fn summary(&self) -> &'static str {
        self.source
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("# ")
    }

    /// The first kernel in its table, if it has one.
    pub fn first_kernel(&self) -> Option<KernelId> {
        let kernels = Elf::parse(self.elf).ok()?.kernels();
        kernels.first().map(|row| KernelId {
            opcode: row.opcode,
            spec: row.spec,
        })
    }
}
