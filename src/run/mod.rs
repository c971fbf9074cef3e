//! A run: what goes into it, and recording it.

mod firmware;
mod recording;

pub use firmware::{Crt, FIRMWARE_SOURCE, Firmware, FirmwareFile, MpuPath, Piece, Reset, Variant};
pub use recording::Recording;

use crate::address::{Addr, LinkAddr};
use crate::elf::{Elf, ElfError};
use crate::files::MIB;
use crate::isa::flix::Encoding;
use crate::prelink::{self, Admission};
use crate::symbols::{Module, Names, Symbols};
use crate::target::{Side, Target};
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
            ElfError::TooMany { .. } => "Check that it is the right file",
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

    /// The option decides; else `.xt.prop`, where it fits one encoding only; else the target.
    pub fn encoding_of(&self, elf: Option<&Elf>) -> Encoding {
        self.options.flix.or_else(|| elf?.encoding()).unwrap_or(self.target.flix)
    }

    fn no_symbols(&self) -> Symbols {
        let bare = Module::bare(self.encoding_of(None));
        Symbols { firmware: bare.clone(), library: bare, linked: Names::default(), library_regions: Vec::new() }
    }

    fn symbols(&self) -> Result<Symbols, RunError> {
        let mut symbols = self.no_symbols();
        let unmoved = |address: LinkAddr| Some(Addr(address.0));
        if let Some(input) = &self.blob
            && let Ok(Ok(blob)) = prelink::admit(&input.bytes, self.target.rules)
        {
            let descriptor = prelink::describe(&blob, &self.target);
            let moved = |address| {
                let side = Side::BOTH.into_iter().find(|&side| blob.split.segment(side).contains(address))?;
                Some(descriptor.placement(side).moved(address))
            };
            let encoding = self.encoding_of(Some(&blob.elf));
            symbols.library = Module::of(&blob.elf, encoding, moved).map_err(|cause| input.refused(cause))?;
            symbols.linked = Names::of(&blob.elf, unmoved).map_err(|cause| input.refused(cause))?;
            symbols.library_regions = vec![descriptor.code.filled(), descriptor.data.filled()];
        }
        if let Some(input) = self.firmware.as_ref().and_then(Firmware::elf) {
            let module =
                Elf::parse(&input.bytes).and_then(|elf| Module::of(&elf, self.encoding_of(Some(&elf)), unmoved));
            symbols.firmware = module.map_err(|cause| input.refused(cause))?;
        }
        Ok(symbols)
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
        let prelink = |blob| prelink::record(recorder, blob, &recipe.target, self.symbols.library.encoding);
        let header = plan.blob.as_ref().map(prelink).transpose()?;
        if let (Some(firmware), None | Some(Some(_))) = (&recipe.firmware, header) {
            host::record(recorder, self, firmware, plan, header.flatten())?;
        }
        recorder.seal()
    }
}
