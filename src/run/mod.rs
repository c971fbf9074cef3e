//! A run: what goes into it, and recording it.

mod firmware;
mod recording;
mod remedy;
mod symbols;

pub use firmware::{Crt, FIRMWARE_SOURCE, Firmware, FirmwareFile, MpuPath, Piece, Reset, Variant};
pub use recording::Recording;
pub use remedy::Remedy;

use crate::elf::{ElfError, FileKind};
use crate::files::MIB;
use crate::isa::flix::Encoding;
use crate::prelink::{self, Admission};
use crate::symbols::Symbols;
use crate::target::{Target, TargetError};
use crate::timeline::event::{Injection, KernelId};
use crate::timeline::{Halt, Recorder, Timeline};
use crate::trace::{Store, TraceError};
use crate::{host, text};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// For a blob, and for all firmware files together.
pub const MAX_INPUT: u64 = 64 * MIB;
pub const DEFAULT_MAX_STEPS: u64 = 100_000_000;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("{file} cannot be used: {cause}. {advice}")]
    Elf { file: String, cause: ElfError, advice: &'static str },
    #[error("{file}: {cause}")]
    Firmware { file: String, cause: String },
    #[error("{0}")]
    Options(&'static str),
    #[error(transparent)]
    Trace(#[from] TraceError),
    #[error(transparent)]
    Target(#[from] TargetError),
}

/// A file that goes into a run. Traces keep it whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// Without its folder, which says nothing about the run.
    pub name: String,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

impl Input {
    pub fn new(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: text::printable(name), bytes: bytes.into() }
    }

    pub fn refused(&self, cause: ElfError) -> RunError {
        let advice = match cause {
            ElfError::Empty | ElfError::NotElf(_) | ElfError::OtherMachine { .. } | ElfError::NotElf32(_) => {
                "Give an Xtensa ELF, a .q7t trace or an x86-64 host library; a flat image goes with --image FILE@ADDRESS"
            }
            ElfError::TooMany { .. } | ElfError::NoMembers => "Check that it is the right file",
            ElfError::NoCode => "The full file is needed: give the one that this was split from",
            ElfError::RelaBesideCode => FileKind::SharedObject.loader_needs().unwrap_or_default().trim_end_matches('.'),
            ElfError::Archive => "Link it first, or read it with q7dbg disasm",
            ElfError::ThinArchive => "Give one of its object files, or make the archive again without T",
            _ => "Copy or link it again",
        };
        RunError::Elf { file: self.name.clone(), cause, advice }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    /// Overrides what the files and the target say.
    pub flix: Option<Encoding>,
    pub dispatch: Vec<KernelId>,
    pub inject: BTreeSet<Injection>,
    pub shipped_defect: bool,
    /// For each core.
    pub max_steps: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            flix: None,
            dispatch: Vec::new(),
            inject: BTreeSet::new(),
            shipped_defect: false,
            max_steps: DEFAULT_MAX_STEPS,
        }
    }
}

/// Everything that decides a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    pub target: Target,
    pub blob: Option<Input>,
    /// Without firmware the run ends after the prelink.
    pub firmware: Option<Firmware>,
    pub options: Options,
}

impl Recipe {
    /// A whole run of `blob` with the built-in firmware.
    pub fn new(blob: Input, target: Target) -> Result<Self, RunError> {
        let firmware = Some(Firmware::built_in(Variant::default(), &target)?);
        Ok(Self { target, blob: Some(blob), firmware, options: Options::default() })
    }

    /// Records the whole run before it returns.
    pub fn record(self) -> Result<Timeline, RunError> {
        Ok(Recording::start(self, Store::temporary())?.finish()?)
    }

    /// The name of the file that the run is about.
    pub fn subject(&self) -> &str {
        let first_firmware = self.firmware.iter().flat_map(|firmware| &firmware.files).map(|file| &file.input);
        self.blob.iter().chain(first_firmware).next().map_or("", |input| &input.name)
    }

    fn check_options(&self) -> Result<(), RunError> {
        let (options, has_blob) = (&self.options, self.blob.is_some());
        let is_users = self.firmware.as_ref().is_some_and(|firmware| firmware.variant.is_none());
        let injects = |range: std::ops::RangeInclusive<Injection>| options.inject.range(range).next().is_some();
        let complaint = if !has_blob && self.firmware.is_none() {
            "there is nothing to run; give a blob, --firmware or --image"
        } else if !options.dispatch.is_empty() && is_users {
            "--dispatch needs the built-in firmware: how a host talks to any other is not published"
        } else if !has_blob && injects(Injection::StageRecord..=Injection::StageCopy) {
            "a staging failure needs a blob to stage; give one"
        } else if is_users && self.target.sparse && injects(Injection::SecondClaim..=Injection::ClaimWrite) {
            "on this target only the built-in firmware is claimed, so there is no claim to fail; choose another --target"
        } else {
            return Ok(());
        };
        Err(RunError::Options(complaint))
    }

    /// Reads the inputs, and refuses any that cannot be run.
    pub(crate) fn plan(&self) -> Result<Plan<'_>, RunError> {
        self.check_options()?;
        let blob = self
            .blob
            .as_ref()
            .map(|input| prelink::admit(&input.bytes, self.target.rules).map_err(|cause| input.refused(cause)));
        let pieces = self.firmware.as_ref().map(|firmware| firmware.pieces(&self.target)).transpose()?;
        Ok(Plan { blob: blob.transpose()?, pieces: pieces.unwrap_or_default() })
    }
}

/// A recipe's inputs, parsed.
pub(crate) struct Plan<'a> {
    pub blob: Option<Admission<'a>>,
    pub pieces: Vec<Piece<'a>>,
}

/// Runs of the same inputs are comparable only if the same revision of the engine made them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EngineRevision(pub u32);

impl EngineRevision {
    pub const OF_FORMAT_1: Self = Self(1);
    /// Raise it whenever some input would give other events.
    pub const CURRENT: Self = Self(2);
}

/// What is known about a run, besides its events.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub recipe: Recipe,
    pub engine: EngineRevision,
    /// Derived from the recipe's files, and never stored.
    pub symbols: Symbols,
}

impl Manifest {
    pub fn new(recipe: Recipe) -> Result<Self, RunError> {
        recipe.plan()?;
        Ok(Self { symbols: recipe.symbols()?, recipe, engine: EngineRevision::CURRENT })
    }

    /// With its text made safe to show; `None` if no recording can have had this recipe.
    pub(crate) fn of_trace(mut recipe: Recipe, engine: EngineRevision) -> Option<Self> {
        recipe.target.validate().ok()?;
        let firmware = recipe.firmware.iter_mut().flat_map(|firmware| &mut firmware.files).map(|file| &mut file.input);
        for name in recipe.blob.iter_mut().chain(firmware).map(|input| &mut input.name).chain([&mut recipe.target.name])
        {
            *name = text::printable(name);
        }
        // A file that an earlier release took and this one would refuse must not keep its trace shut.
        let symbols = recipe.symbols().unwrap_or_else(|_| recipe.no_symbols());
        Some(Self { recipe, engine, symbols })
    }

    /// Runs the engine from the first event to the last.
    pub(crate) fn play(&self, plan: &Plan, recorder: &mut Recorder) -> Result<(), Halt> {
        let recipe = &self.recipe;
        let dialect = self.symbols.library.map(|file| self.symbols.program()[file].dialect);
        let encoding = dialect.and_then(|dialect| dialect.encoding()).unwrap_or(recipe.target.flix);
        let prelink = |blob| prelink::record(recorder, blob, &recipe.target, encoding);
        let header = plan.blob.as_ref().map(prelink).transpose()?;
        if let (Some(firmware), None | Some(Some(_))) = (&recipe.firmware, header) {
            host::record(recorder, self, firmware, plan, header.flatten())?;
        }
        recorder.seal()
    }
}
