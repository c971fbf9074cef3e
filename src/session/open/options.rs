//! The run options, and the recipe that they make of a file.

use super::contents::input;
use super::given::Given;
use super::kernels::KernelArgs;
use super::values::choice;
use super::{HostFile, NeffFile, OpenedFile, RunDepth, Subject, read, sample_name};
use crate::address::Addr;
use crate::files::{self, MIB};
use crate::formats::elf::FileKind;
use crate::formats::records::{self, Records};
use crate::isa::flix::Encoding;
use crate::model::event::{Injection, KernelId, LibraryCount};
use crate::recipe::Shipped;
use crate::run::{
    self, Crt, Firmware, FirmwareFile, Input, MpuPath, Options, Recipe, Reset, TargetChoice,
    Variant,
};
use crate::samples;
use crate::session::config::DefaultTarget;
use crate::session::error::Result;
use crate::target::Target;
use crate::text::{self, number};
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{ArgMatches, Args};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub struct ImageOption {
    path: PathBuf,
    at: Addr,
}

fn flat_image(word: OsString) -> Result<ImageOption, String> {
    let (path, at) =
        files::file_and_place(&word).ok_or("expected FILE@ADDRESS, such as itcm.bin@0")?;
    Ok(ImageOption {
        path,
        at: Addr(number(&at)?),
    })
}

fn library_count(word: &str) -> Result<u32, String> {
    match number(word)? {
        0 => Err("a model has at least one library, which is AWS's blob".into()),
        count => Ok(count),
    }
}

#[derive(Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Run options")]
#[allow(missing_docs, reason = "clap would show it as help")]
pub struct RunArgs {
    // It comes first, since parsing takes each of the other fields out of the matches.
    #[command(flatten)]
    given: Given,
    /// cayman, mariana, sunda, trn3, generic, or a TOML file [default: the one that the file is
    /// for, else $Q7DBG_TARGET, the config file's, or cayman]
    #[arg(long, value_name = "NAME|FILE")]
    pub(crate) target: Option<PathBuf>,
    /// Boot this instead of the built-in firmware. A blob is then optional
    #[arg(long, value_name = "ELF")]
    firmware: Option<PathBuf>,
    /// The same for a flat image. Repeatable
    #[arg(
        long,
        value_name = "FILE@ADDRESS",
        value_parser = OsStringValueParser::new().try_map(flat_image)
    )]
    image: Vec<ImageOption>,
    /// Where your firmware starts [default: its entry point, or 0 for flat images]
    #[arg(long, value_name = "ADDRESS", value_parser = number::<u32>)]
    entry: Option<u32>,
    /// How many cores run, 1 to 8 [default: the target's]
    #[arg(long, value_name = "N", value_parser = number::<u8>)]
    pub(super) cores: Option<u8>,
    /// The FLIX encoding of the code [default: what the file shows, else the target's]
    #[arg(
        long,
        value_name = "a|b",
        value_parser = |word: &str| word.parse::<Encoding>().map_err(|_| "expected a or b")
    )]
    pub(super) flix: Option<Encoding>,
    /// A 16550 UART, whose output is the console
    #[arg(long, value_name = "ADDRESS", value_parser = number::<u32>)]
    pub(super) uart: Option<u32>,
    /// The built-in firmware's reset vector [default: shared]
    #[arg(long, ignore_case = true, value_parser = choice::<Reset>())]
    reset: Option<Reset>,
    /// How it sets up the MPU [default: table]
    #[arg(long, ignore_case = true, value_parser = choice::<MpuPath>())]
    mpu: Option<MpuPath>,
    /// Its C runtime [default: boards]
    #[arg(long, ignore_case = true, value_parser = choice::<Crt>())]
    crt: Option<Crt>,
    /// Have it copy its data out of ROM
    #[arg(long)]
    rom_unpack: bool,
    /// Run that kernel after the load. The opcode is a number or a name. Repeatable
    #[arg(long, value_name = "OPCODE[:SPEC]")]
    pub dispatch: Vec<KernelId>,
    /// After the last request, unload each library, last first
    #[arg(long)]
    unload: bool,
    /// Stage as for a model with that many libraries [default: 1]
    #[arg(long, value_name = "N", value_parser = library_count)]
    num_libs: Option<u32>,
    /// Also run the vector operations that no known answer has confirmed
    #[arg(long)]
    unconfirmed: bool,
    /// Fail on purpose. Repeatable
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = choice::<Injection>())]
    inject: Vec<Injection>,
    /// Report a staging failure as the shipped runtime does: as success
    #[arg(long)]
    shipped_defect: bool,
    /// Instructions a core may run before it is stopped [default: 100,000,000]
    #[arg(long, value_name = "N", value_parser = number::<u64>)]
    max_steps: Option<u64>,
    /// Which blob of a host library: its number from 0, or its name
    #[arg(long, value_name = "N|NAME")]
    pub blob: Option<String>,
    /// Boot that firmware of the host library instead of the built-in one. A blob is then optional
    #[arg(long, value_name = "NAME", conflicts_with_all = ["firmware", "image"])]
    pub boot: Option<String>,
    #[command(flatten)]
    pub kernels: KernelArgs,
    #[command(flatten)]
    pub edits: super::edits::EditArgs,
    #[arg(skip)]
    pub(super) ignores_default_target: bool,
}

impl Subject {
    /// The file that has `contents`, to be run as the file of `recipe` was.
    pub fn like(recipe: &Recipe, contents: OpenedFile) -> Result<Self> {
        let mut recipe = recipe.clone();
        recipe.options.edits.clear();
        recipe.options.shipped.blob = false;
        match contents {
            OpenedFile::Other(input) if input.kind() == Some(FileKind::Firmware) => {
                recipe.firmware =
                    Some(Firmware::new(vec![FirmwareFile { input, at: None }], None)?);
            }
            OpenedFile::Other(input) => (recipe.blob, recipe.neff) = (Some(input), None),
            OpenedFile::Neff(file) => _ = KernelArgs::default().unpack(&file, &mut recipe)?,
            other => return RunArgs::default().subject_of(Some(other), RunDepth::Whole),
        }
        Ok(recipe.into())
    }
}

impl clap::FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self::among(
            matches,
            &RunArgs::augment_args(clap::Command::new("")),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl Args for Given {
    fn augment_args(command: clap::Command) -> clap::Command {
        command
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        command
    }
}

impl RunArgs {
    /// Makes `kernel` the one to dispatch, unless the user has chosen one or has given firmware.
    pub fn dispatching(mut self, kernel: Option<KernelId>) -> Self {
        if self.dispatch.is_empty() && !self.has_firmware() {
            self.dispatch.extend(kernel);
        }
        self
    }

    /// The options that were typed, but for those that fork a trace.
    fn lasting(&self) -> impl Iterator<Item = &(String, Option<String>)> {
        let forks = ["set", "stub", "skip", "interrupt", "script", "max-steps"];
        self.given
            .0
            .iter()
            .filter(move |(name, _)| !forks.contains(&&**name))
    }

    /// Refuses any option that a run of that depth would ignore, since giving it is a mistake.
    pub fn refuse_ignored(&self, depth: RunDepth) -> Result<()> {
        let is_prelink = depth == RunDepth::Prelink;
        for (name, value) in self.given.0.iter().filter(|_| depth != RunDepth::Whole) {
            let is_of_reloc = value
                .iter()
                .any(|own| own.to_ascii_lowercase().starts_with("reloc:"));
            let option = match &**name {
                "target" | "flix" | "blob" | "library" | "graph" => continue,
                "firmware" | "image" | "boot" if !is_prelink => continue,
                "entry" if !is_prelink && self.has_firmware() => continue,
                "kernel" if is_prelink => continue,
                "set" if is_prelink && is_of_reloc => continue,
                "set" | "stub" | "skip" | "interrupt" => "an edit".into(),
                _ => format!("--{name}"),
            };
            refuse!(
                "{option} would be ignored, since nothing boots here; leave it out, or use q7dbg record"
            );
        }
        Ok(())
    }

    /// Whether the user has given their own firmware, with `--firmware` or `--image`.
    pub fn has_firmware(&self) -> bool {
        self.firmware.is_some() || !self.image.is_empty()
    }

    fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let target_file = self
            .target
            .iter_mut()
            .filter(|target| Target::built_in(&target.to_string_lossy()).is_err());
        target_file
            .chain(&mut self.firmware)
            .chain(self.image.iter_mut().map(|image| &mut image.path))
            .chain(self.kernels.paths_mut())
            .chain(&mut self.edits.script)
    }

    /// Adapts the options to a walkthrough: its files lie in `folder`, and its text is not written
    /// for the user's default target.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.paths_mut()
            .for_each(|path| *path = folder.join(&*path));
        self.ignores_default_target = true;
        self
    }

    /// Adds `--unconfirmed`, as if it had been typed.
    pub(crate) fn allow_unconfirmed(&mut self) {
        self.unconfirmed = true;
        self.given.0.push(("unconfirmed".into(), None));
    }

    /// Adds `--uart`, as if it had been typed.
    pub(crate) fn add_uart(&mut self, address: Addr) {
        self.uart = Some(address.0);
        self.given
            .0
            .push(("uart".into(), Some(address.to_string())));
    }

    /// The options as they would be typed, but for the edits and the step limit.
    pub fn words(&self) -> Vec<String> {
        // A menu or a remedy may have chosen these four.
        let chosen = [
            (
                "target",
                self.target.as_ref().map(|path| path.display().to_string()),
            ),
            ("blob", self.blob.clone()),
            ("boot", self.boot.clone()),
        ];
        let kernels = self
            .dispatch
            .iter()
            .map(|id| ("dispatch", Some(id.to_string())));
        let chosen = chosen.into_iter().filter(|(_, value)| value.is_some());
        let others = self.lasting().map(|(name, value)| (&**name, value.clone()));
        let others =
            others.filter(|(name, _)| !["target", "blob", "boot", "dispatch"].contains(name));
        let all = chosen.chain(others).chain(kernels);
        all.flat_map(|(name, value)| [Some(format!("--{name}")), value])
            .flatten()
            .collect()
    }

    /// The files that no output may replace.
    pub fn inputs(&self, file: Option<&Path>) -> Vec<PathBuf> {
        let mut args = self.clone();
        args.target = args
            .target
            .or_else(|| Some(DefaultTarget::find().ok()?.name_or_path));
        args.paths_mut()
            .map(|path| path.clone())
            .chain(file.map(Path::to_owned))
            .chain(
                self.edits
                    .script
                    .iter()
                    .flat_map(|script| run::files_of_script(script)),
            )
            .collect()
    }

    fn firmware(&self, target: &Target) -> Result<Firmware> {
        if !self.has_firmware() {
            if self.entry.is_some() {
                refuse!("--entry is for your own firmware; give --firmware or --image too");
            }
            let reset = self.reset.unwrap_or_default();
            let mpu = self.mpu.unwrap_or_default();
            let crt = self.crt.unwrap_or_default();
            return Ok(Firmware::built_in(
                Variant {
                    reset,
                    mpu,
                    crt,
                    rom_unpack: self.rom_unpack,
                },
                target,
            )?);
        }
        self.own_firmware(Vec::new())
    }

    /// Gathers the user's own firmware. `found` is the firmware that `FILE` is or holds.
    fn own_firmware(&self, mut found: Vec<FirmwareFile>) -> Result<Firmware> {
        if self.reset.is_some() || self.mpu.is_some() || self.crt.is_some() || self.rom_unpack {
            refuse!(
                "--reset, --mpu, --crt and --rom-unpack choose a variant of the built-in \
                 firmware; leave them out with your own"
            );
        }
        let listed = self
            .firmware
            .iter()
            .map(|path| (path, None))
            .chain(self.image.iter().map(|image| (&image.path, Some(image.at))));

        let mut room = run::MAX_INPUT;
        for (path, at) in listed {
            let bytes = match sample_name(path) {
                Some(name) => samples::find(name)?.input().bytes,
                None => files::read(path, run::MAX_INPUT)?,
            };
            let too_large = || {
                refusal!(
                    "with {} the firmware is larger than the limit of {} MiB",
                    text::path(path),
                    run::MAX_INPUT / MIB
                )
            };
            room = room.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
            found.push(FirmwareFile {
                input: input(path, bytes),
                at,
            });
        }
        let mut entry = self.entry.map(Addr);
        let mut files = Vec::new();
        for file in found {
            if file.at.is_some() || !records::is_records(&file.input.bytes) {
                files.push(file);
                continue;
            }
            let name = &file.input.name;
            let records = Records::parse(&file.input.bytes)
                .map_err(|cause| refusal!("{name} cannot be used: {cause}"))?;
            entry = entry.or(records.entry);
            let segments = records.segments.into_iter();
            files.extend(segments.map(|(at, bytes)| FirmwareFile {
                input: Input::new(name, bytes),
                at: Some(at),
            }));
        }
        Ok(Firmware::new(files, entry)?)
    }

    /// The run of `blob` under these options, without their edits. Firmware may stand in for a
    /// blob.
    pub fn of_blob(&self, blob: Option<Input>, reach: RunDepth) -> Result<Subject> {
        if blob.is_none() && !self.has_firmware() {
            refuse!("there is nothing to run; give a FILE, such as sample:pool, or --firmware");
        }
        self.kernels.refuse_without_neff()?;
        let choice = blob
            .as_ref()
            .and_then(|blob| TargetChoice::for_blob(&blob.bytes, None, self.flix));
        // Only the built-in firmware can call a user's kernels.
        let choice = choice
            .filter(|&choice| !(self.has_firmware() && choice == TargetChoice::KernelLibrary));
        let recipe = self.recipe_on(self.target_for(choice)?, blob, reach)?;
        let remark = self.remark_on(recipe.subject(), choice, &recipe.target);
        Ok(Subject::remarked(recipe, remark))
    }

    fn of_host_library(&self, file: &HostFile, reach: RunDepth) -> Result<Subject> {
        self.kernels.refuse_without_neff()?;
        let firmware = self
            .boot
            .as_deref()
            .map(|name| file.find_firmware(name))
            .transpose()?;
        let has_blob = firmware.is_none() || self.blob.is_some();
        let number = has_blob
            .then(|| file.find_blob(self.blob.as_deref()))
            .transpose()?;
        let choice = self.choice_in(file, number, firmware.map(|(_, chip)| chip))?;
        let mut recipe = match firmware {
            Some((firmware, _)) => {
                self.refuse_ignored(reach)?;
                let target = self.target_for(choice)?;
                let firmware = self.own_firmware(file.images(firmware, &target))?;
                self.recipe_with(target, Some(firmware))?
            }
            None => self.recipe_on(self.target_for(choice)?, None, reach)?,
        };
        recipe.blob = number.map(|number| file.blob(number));
        recipe.options.shipped = Shipped {
            blob: has_blob,
            firmware: firmware.is_some(),
        };
        let remark = self.remark_on(recipe.subject(), choice, &recipe.target);
        Ok(Subject::remarked(recipe, remark))
    }

    fn recipe_with(&self, target: Target, firmware: Option<Firmware>) -> Result<Recipe> {
        let mut recipe = Recipe {
            target,
            blob: None,
            firmware,
            options: self.options()?,
            neff: None,
        };
        super::tiles::add(&self.kernels.tile, &self.kernels.expect_tile, &mut recipe)?;
        Ok(recipe)
    }

    fn recipe_on(&self, target: Target, blob: Option<Input>, reach: RunDepth) -> Result<Recipe> {
        self.refuse_ignored(reach)?;
        let has_firmware =
            reach == RunDepth::Whole || (reach == RunDepth::Listing && self.has_firmware());
        // The tiles may add windows to the target, for which the firmware is then built.
        let recipe = self.recipe_with(target, None)?;
        let firmware = has_firmware
            .then(|| self.firmware(&recipe.target))
            .transpose()?;
        Ok(Recipe {
            blob,
            firmware,
            ..recipe
        })
    }

    /// The run of one of a NEFF's graphs under these options, without their edits.
    pub fn of_neff(&self, file: &NeffFile, reach: RunDepth) -> Result<Subject> {
        let mut args = self.clone();
        if reach == RunDepth::Whole {
            args.kernels.imply(file.implied)?;
        }
        let mut recipe = args.recipe_on(
            args.target_for(Some(TargetChoice::KernelLibrary))?,
            None,
            reach,
        )?;
        let remark = args.kernels.unpack(file, &mut recipe)?;
        Ok(Subject::remarked(recipe, remark))
    }

    fn options(&self) -> Result<Options> {
        Ok(Options {
            flix: self.flix,
            dispatch: self.dispatch.clone(),
            inject: self.inject.iter().copied().collect(),
            shipped_defect: self.shipped_defect,
            max_steps: self.max_steps.unwrap_or(run::DEFAULT_MAX_STEPS),
            kernels: self
                .kernels
                .kernel
                .iter()
                .map(|name| text::printable(name.trim()))
                .collect(),
            loads: self.kernels.loaded_files()?,
            ring: self.kernels.ring.clone(),
            unload: self.unload,
            flags: self
                .kernels
                .flag
                .iter()
                .map(|place| text::printable(place.trim()))
                .collect(),
            schedule: self.kernels.schedule,
            unconfirmed: self.unconfirmed,
            num_libs: self.num_libs.map(LibraryCount).unwrap_or_default(),
            ..Options::default()
        })
    }

    /// The run that boots `file` as firmware. Without `--target`, it boots on the default target
    /// only if it is made for that.
    fn boot(&self, file: Input) -> Result<Subject> {
        self.kernels.refuse_without_neff()?;
        let name = file.name.clone();
        let firmware = self.own_firmware(vec![FirmwareFile {
            input: file,
            at: None,
        }])?;
        let mut target = self.target()?;
        let generic = self.adjusted(Target::generic()?)?;
        let mut reason = String::new();
        if self.target.is_none()
            && target != generic
            && let Some(misfit) = firmware.misfit(&target)
        {
            target = generic;
            reason = format!(", since {misfit}");
        }
        let remark = self
            .target
            .is_none()
            .then(|| format!("{name} is firmware, and boots on {}{reason}", target.name));
        Ok(Subject::remarked(
            self.recipe_with(target, Some(firmware))?,
            remark,
        ))
    }

    /// The run of an opened file under these options. Edits or a step limit make a fork of a trace.
    pub fn subject_of(&self, contents: Option<OpenedFile>, reach: RunDepth) -> Result<Subject> {
        let mut subject = self.unedited(contents, reach)?;
        match &mut subject {
            Subject::Recipe { recipe, .. } => self.edits.add_to(recipe)?,
            Subject::Trace(past)
                if self.max_steps.is_some() || self.edits != Default::default() =>
            {
                self.refuse_ignored(reach)?;
                let mut recipe = Box::new(past.recipe().clone());
                recipe.options.max_steps = self.max_steps.unwrap_or(recipe.options.max_steps);
                self.edits.add_to(&mut recipe)?;
                let remark = (!run::is_by_this_engine(past)).then(|| super::OTHER_ENGINE.into());
                return Ok(Subject::Recipe {
                    recipe,
                    remark,
                    past: Some(past.clone()),
                });
            }
            Subject::Trace(_) => {}
        }
        Ok(subject)
    }

    fn unedited(&self, contents: Option<OpenedFile>, reach: RunDepth) -> Result<Subject> {
        let blob = match contents {
            Some(OpenedFile::Trace(timeline)) if self.lasting().next().is_none() => {
                return Ok(Subject::Trace(timeline));
            }
            Some(OpenedFile::Trace(timeline)) => {
                refuse!(
                    "{} is a trace, which has its options built in; leave out the run options, \
                     but for edits and --max-steps",
                    timeline.store().name()
                )
            }
            Some(OpenedFile::HostLibrary(file)) => return self.of_host_library(&file, reach),
            _ if self.blob.is_some() || self.boot.is_some() => {
                refuse!(
                    "--blob and --boot pick from a host library, and none was given; give one, such as libnrtucode_extisa.so, or leave them out"
                )
            }
            Some(OpenedFile::Neff(file)) => return self.of_neff(&file, reach),
            Some(OpenedFile::Other(file)) if records::is_records(&file.bytes) => match reach {
                RunDepth::Prelink => refuse!(
                    "{} is firmware, which is not prelinked; use q7dbg run",
                    file.name
                ),
                _ => return self.refuse_ignored(reach).and_then(|()| self.boot(file)),
            },
            Some(OpenedFile::Other(file)) => match file.kind().filter(|_| reach == RunDepth::Whole)
            {
                Some(FileKind::Firmware) if self.firmware.is_none() => return self.boot(file),
                Some(FileKind::Object) => refuse!(
                    "{0} is not linked, so it cannot run. Link it first, or read it with q7dbg \
                     disasm {0}",
                    file.name
                ),
                _ => Some(file),
            },
            None => None,
        };
        self.of_blob(blob, reach)
    }

    /// Opens `file`, and gives its run as [`RunArgs::subject_of`] does.
    pub fn subject(&self, file: Option<&Path>, reach: RunDepth) -> Result<Subject> {
        self.subject_of(file.map(read).transpose()?, reach)
    }
}
