//! Everything that goes into a run.

mod edit;
mod firmware;
mod input;
mod kernels;
mod tile;

pub use edit::{Change, Edit, EditOption, MOST_EDITED_BYTES, ScriptLine, When};
pub use firmware::{Crt, Firmware, FirmwareFile, MpuPath, Reset, Variant};
pub use input::{Input, MAX_INPUT, MAX_LOADED};
pub use kernels::{LoadedFile, LogRing, NeffRun};
pub use tile::{ExpectedTile, MOST_AXES, Tile};

use crate::formats::neff::Record;
use crate::isa::flix::Encoding;
use crate::model::event::{Injection, KernelId, LibraryCount};
use crate::target::Target;
use crate::text;
use std::collections::BTreeSet;

/// How many instructions each core may run, unless `--max-steps` says otherwise.
pub const DEFAULT_MAX_STEPS: u64 = 100_000_000;

/// The choices that shape a run, besides its target and its main files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The FLIX encoding to use, whatever the files and the target say.
    pub flix: Option<Encoding>,
    /// The kernels to run by opcode after the load, in order.
    pub dispatch: Vec<KernelId>,
    /// The failures to cause on purpose.
    pub inject: BTreeSet<Injection>,
    /// Whether a staging failure is reported as success, as the shipped runtime does.
    pub shipped_defect: bool,
    /// How many instructions each core may run.
    pub max_steps: u64,
    /// The kernels to call by name, in place of a NEFF's own calls.
    pub kernels: Vec<String>,
    /// The files that the host writes into memory before the first kernel runs.
    pub loads: Vec<LoadedFile>,
    /// The log ring whose text goes to the console, if any.
    pub ring: Option<LogRing>,
    /// Source files that travel with the trace, each named by its recorded path.
    pub sources: Vec<Input>,
    /// The changes that the user asks for in the run.
    pub edits: Vec<edit::Edit>,
    /// Whether each library is unloaded after the last request.
    pub unload: bool,
    /// How many libraries the host takes the model to have, which decides how it stages.
    pub num_libs: LibraryCount,
    /// Which of the run's code is AWS's own.
    pub shipped: Shipped,
    /// Whether the operations run that no known answer has confirmed.
    pub unconfirmed: bool,
    /// The arrays that have names. The bytes of those that are filled are among `loads`.
    pub tiles: Vec<Tile>,
    /// What some of the tiles must hold after the last call.
    pub expected: Vec<ExpectedTile>,
    /// The places whose bytes are flags, and so never race.
    pub flags: Vec<String>,
    /// The seed of the delays that give the cores another order.
    pub schedule: Option<u64>,
}

/// Which of a run's code is AWS's own, out of a host library.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shipped {
    /// Whether the blob came out of a host library.
    pub blob: bool,
    /// Whether the firmware came out of a host library.
    pub firmware: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            flix: None,
            dispatch: Vec::new(),
            inject: BTreeSet::new(),
            shipped_defect: false,
            max_steps: DEFAULT_MAX_STEPS,
            kernels: Vec::new(),
            loads: Vec::new(),
            ring: None,
            sources: Vec::new(),
            edits: Vec::new(),
            unload: false,
            num_libs: LibraryCount::default(),
            shipped: Shipped::default(),
            unconfirmed: false,
            tiles: Vec::new(),
            expected: Vec::new(),
            flags: Vec::new(),
            schedule: None,
        }
    }
}

/// Everything that decides a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recipe {
    /// The chip that the run is on.
    pub target: Target,
    /// The library to prelink and load, if there is one.
    pub blob: Option<Input>,
    /// The firmware that the cores boot. If there is none, the run ends after the prelink.
    pub firmware: Option<Firmware>,
    /// The run's other choices.
    pub options: Options,
    /// The NEFF's graph, for a run of a NEFF. Its first library is in `blob`.
    pub neff: Option<NeffRun>,
}

impl Recipe {
    /// Whether the cores boot a variant of the built-in firmware.
    pub fn has_built_in_firmware(&self) -> bool {
        self.firmware
            .as_ref()
            .is_some_and(|firmware| firmware.variant.is_some())
    }

    /// Whether the run starts with a prelink, as it does if it has a blob or a NEFF.
    pub fn has_prelink(&self) -> bool {
        self.blob.is_some() || self.neff.is_some()
    }

    /// The edit with that id. Ids rise in the order of the edits.
    pub fn edit(&self, id: crate::model::EditId) -> Option<&Edit> {
        let edits = &self.options.edits;
        edits.get(edits.binary_search_by_key(&id, |edit| edit.id).ok()?)
    }

    /// How many of the run's edits change something.
    pub fn changes(&self) -> usize {
        self.options
            .edits
            .iter()
            .filter(|edit| !edit.change.is_mark())
            .count()
    }

    /// Whether a host script plays in this run.
    pub fn has_script(&self) -> bool {
        self.options.edits.iter().any(|edit| edit.when.is_step())
    }

    /// The run's subject, followed by "(edited)" if the run has edits.
    pub fn title(&self) -> String {
        format!(
            "{}{}",
            self.subject(),
            if self.changes() == 0 { "" } else { " (edited)" }
        )
    }

    /// The name of the file that the run is about.
    pub fn subject(&self) -> &str {
        if let Some(neff) = &self.neff {
            return &neff.name;
        }
        let first_firmware = self
            .firmware
            .iter()
            .flat_map(|firmware| &firmware.files)
            .map(|file| &file.input);
        self.blob
            .iter()
            .chain(first_firmware)
            .next()
            .map_or("", |input| match self.options.shipped.firmware {
                true => input.name.trim_end_matches(".iram"),
                false => &input.name,
            })
    }
}

/// A revision of the engine. Runs of the same inputs are comparable only if one revision made both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EngineRevision(pub u32);

/// What a trace says about its run, besides the events.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// The inputs from which the run was made.
    pub recipe: Recipe,
    /// The revision of the engine that made the run.
    pub engine: EngineRevision,
}

impl Manifest {
    /// Makes the manifest's text safe to show. Gives `None` if no recording can have had this
    /// recipe.
    pub(crate) fn checked(mut self) -> Option<Self> {
        let Recipe {
            target,
            blob,
            firmware,
            options,
            neff,
        } = &mut self.recipe;
        target.validate().ok()?;
        options.tiles.iter().all(Tile::is_possible).then_some(())?;
        let files = firmware.iter_mut().flat_map(|own| &mut own.files);
        let inputs = blob.iter_mut().chain(files.map(|file| &mut file.input));
        let inputs = inputs.chain(options.loads.iter_mut().map(|load| &mut load.input));
        let mut names = vec![&mut target.name];
        names.extend(
            inputs
                .map(|input| &mut input.name)
                .chain(&mut options.kernels),
        );
        names.extend(options.tiles.iter_mut().map(|tile| &mut tile.name));
        for Edit { text, line, .. } in &mut options.edits {
            names.push(text);
            names.extend(line.iter_mut().map(|line| &mut line.file));
        }
        if let Some(neff) = neff {
            names.push(&mut neff.name);
            names.extend(
                neff.further_libraries
                    .iter_mut()
                    .map(|input| &mut input.name),
            );
            names.extend(
                neff.kernels
                    .iter_mut()
                    .flat_map(|kernel| [&mut kernel.name, &mut kernel.library]),
            );
            if neff.program.iter().any(
                |record| matches!(record, Record::Memset(memset) if !memset.is_within_limits()),
            ) {
                return None;
            }
        }
        names
            .into_iter()
            .for_each(|name| *name = text::printable(name));
        Some(self)
    }
}

impl Recipe {
    /// The run's libraries in order: the blob, then a NEFF's further ones.
    pub fn libraries(&self) -> impl Iterator<Item = &Input> {
        self.blob
            .iter()
            .chain(self.neff.iter().flat_map(|neff| &neff.further_libraries))
    }
}
