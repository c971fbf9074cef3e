//! What a command or a session is about: `FILE`, told apart by content, and the run options.

use crate::cli::args::{choice, number};
use crate::config::{self, DefaultTarget};
use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use color_eyre::eyre::{Result, bail, eyre};
use q7dbg::address::Addr;
use q7dbg::debugger::Debugger;
use q7dbg::elf::FileKind;
use q7dbg::elf::host_library::{self, Embedded};
use q7dbg::files::{self, FileError, MIB};
use q7dbg::isa::flix::Encoding;
use q7dbg::model::event::{Injection, KernelId};
use q7dbg::run::{
    self, Crt, Firmware, FirmwareFile, Input, MpuPath, Options, Recipe, Recording, Reset, Variant,
};
use q7dbg::target::Target;
use q7dbg::timeline::Timeline;
use q7dbg::trace::{self, Store};
use q7dbg::{samples, text};
use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// A trace on a pipe is copied to a temporary file first.
const MAX_PIPED_TRACE: u64 = 4096 * MIB;

#[derive(Clone, Debug, PartialEq)]
pub struct FlatImage {
    path: PathBuf,
    at: Addr,
}

fn flat_image(word: OsString) -> Result<FlatImage, String> {
    let bytes = word.as_bytes();
    let split = bytes
        .iter()
        .rposition(|&byte| byte == b'@')
        .ok_or("expected FILE@ADDRESS, such as itcm.bin@0")?;
    let at = Addr(number(&String::from_utf8_lossy(&bytes[split + 1..]))?);
    Ok(FlatImage {
        path: OsString::from_vec(bytes[..split].to_vec()).into(),
        at,
    })
}

#[derive(Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Run options")]
pub struct RunArgs {
    /// cayman, mariana, sunda, generic, or a TOML file [default: $Q7DBG_TARGET, the config file's,
    /// or cayman]
    #[arg(long, value_name = "NAME|FILE")]
    target: Option<PathBuf>,
    /// Boot this instead of the built-in firmware. A blob is then optional
    #[arg(long, value_name = "ELF")]
    firmware: Option<PathBuf>,
    /// The same for a flat image. Repeatable
    #[arg(
        long,
        value_name = "FILE@ADDRESS",
        value_parser = OsStringValueParser::new().try_map(flat_image)
    )]
    image: Vec<FlatImage>,
    /// Where your firmware starts [default: its entry point, or 0 for flat images]
    #[arg(long, value_name = "ADDRESS", value_parser = number::<u32>)]
    entry: Option<u32>,
    /// How many cores run, 1 to 8 [default: the target's]
    #[arg(long, value_name = "N", value_parser = number::<u8>)]
    cores: Option<u8>,
    /// The FLIX encoding of the code [default: what the file shows, else the target's]
    #[arg(
        long,
        value_name = "a|b",
        value_parser = |word: &str| word.parse::<Encoding>().map_err(|_| "expected a or b")
    )]
    flix: Option<Encoding>,
    /// A 16550 UART, whose output is the console
    #[arg(long, value_name = "ADDRESS", value_parser = number::<u32>)]
    uart: Option<u32>,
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
    /// Run that kernel after the load. Repeatable
    #[arg(long, value_name = "OPCODE[:SPEC]")]
    dispatch: Vec<KernelId>,
    /// Fail on purpose. Repeatable
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = choice::<Injection>())]
    inject: Vec<Injection>,
    /// Report a staging failure as the shipped runtime does: as success
    #[arg(long)]
    shipped_defect: bool,
    /// Instructions a core may run before it is stopped [default: 100,000,000]
    #[arg(long, value_name = "N", value_parser = number::<u64>)]
    max_steps: Option<u64>,
    /// Which blob of a host library, counted from 0
    #[arg(long, value_name = "N", value_parser = number::<usize>)]
    pub blob: Option<usize>,
    #[arg(skip)]
    ignores_default_target: bool,
}

/// How far a command needs the run to go.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Nothing runs: the files are only read.
    Listing,
    Prelink,
    Whole,
}

/// What a `FILE` turned out to be.
pub enum Contents {
    Trace(Timeline),
    HostLibrary(Input),
    /// A blob, firmware, objects, or something that a run will refuse.
    Other(Input),
}

pub fn sample_name(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix(samples::PREFIX)
}

fn input(path: &Path, bytes: Vec<u8>) -> Input {
    Input::new(
        &path
            .file_name()
            .unwrap_or(path.as_os_str())
            .to_string_lossy(),
        bytes,
    )
}

pub fn read(path: &Path) -> Result<Contents> {
    if let Some(name) = sample_name(path) {
        return Ok(Contents::Other(samples::find(name)?.input()));
    }
    let file = files::open(path)?;
    let unreadable = |cause| FileError::read(path, cause);
    let mut head = Vec::new();
    (&file)
        .take(64)
        .read_to_end(&mut head)
        .map_err(unreadable)?;
    if head.starts_with(trace::MAGIC) {
        if file.metadata().map_err(unreadable)?.is_file() {
            return Ok(Contents::Trace(Timeline::open(Store::file(
                &text::path(path),
                file,
            ))?));
        }
        let mut copy = tempfile::tempfile().map_err(unreadable)?;
        copy.write_all(&head).map_err(unreadable)?;
        if std::io::copy(&mut file.take(MAX_PIPED_TRACE), &mut copy).map_err(unreadable)?
            == MAX_PIPED_TRACE
        {
            return Err(FileError::TooLarge {
                file: text::path(path),
                limit: MAX_PIPED_TRACE,
            }
            .into());
        }
        return Ok(Contents::Trace(Timeline::open(Store::file(
            &text::path(path),
            copy,
        ))?));
    }
    Ok(if host_library::is_host_library(&head) {
        Contents::HostLibrary(input(
            path,
            files::read_rest(&file, path, host_library::MAX_SIZE, head)?,
        ))
    } else {
        Contents::Other(input(
            path,
            files::read_rest(&file, path, run::MAX_INPUT, head)?,
        ))
    })
}

/// The blobs of a host library, of which there is at least one.
pub fn embedded(library: &Input) -> Result<Vec<Embedded<'_>>> {
    let blobs = host_library::blobs(&library.bytes).map_err(|cause| library.refused(cause))?;
    if blobs.is_empty() {
        bail!(
            "{} is a 64-bit x86-64 ELF with no Xtensa blob in it; the runtime keeps them in \
             libnrtucode_extisa.so",
            library.name
        );
    }
    Ok(blobs)
}

pub fn embedded_input(library: &Input, number: usize, blob: &Embedded) -> Input {
    Input::new(&format!("{}#{number}", library.name), blob.bytes)
}

/// A run, or the means to make one.
pub enum Subject {
    Trace(Timeline),
    Recipe {
        recipe: Box<Recipe>,
        /// What was chosen for the user, who should know.
        remark: Option<String>,
    },
}

impl From<Recipe> for Subject {
    fn from(recipe: Recipe) -> Self {
        Self::Recipe {
            recipe: Box::new(recipe),
            remark: None,
        }
    }
}

impl Subject {
    pub fn recipe(&self) -> &Recipe {
        match self {
            Self::Trace(timeline) => timeline.recipe(),
            Self::Recipe { recipe, .. } => recipe,
        }
    }

    pub fn remark(&self) -> Option<&str> {
        if let Self::Recipe { remark, .. } = self {
            remark.as_deref()
        } else {
            None
        }
    }

    /// It does not wait for the run to end.
    pub fn into_debugger(self) -> Result<Debugger> {
        Ok(match self {
            Self::Trace(timeline) => Debugger::new(timeline),
            Self::Recipe { recipe, .. } => {
                Debugger::of_recording(Recording::start(*recipe, Store::temporary())?)
            }
        })
    }

    pub fn into_timeline(self) -> Result<Timeline> {
        Ok(match self {
            Self::Trace(timeline) => timeline,
            Self::Recipe { recipe, .. } => recipe.record()?,
        })
    }
}

impl RunArgs {
    pub fn dispatching(self, kernel: Option<KernelId>) -> Self {
        if self.dispatch.is_empty() {
            Self {
                dispatch: kernel.into_iter().collect(),
                ..self
            }
        } else {
            self
        }
    }

    fn has_options(&self) -> bool {
        *self
            != Self {
                ignores_default_target: self.ignores_default_target,
                ..Self::default()
            }
    }

    /// An option that a command would pass over is a mistake.
    pub fn refuse_ignored(&self, reach: Reach) -> Result<()> {
        let is_prelink = reach == Reach::Prelink;
        let given = [
            ("--firmware", is_prelink && self.firmware.is_some()),
            ("--image", is_prelink && !self.image.is_empty()),
            (
                "--entry",
                self.entry.is_some() && (is_prelink || !self.has_firmware()),
            ),
            ("--cores", self.cores.is_some()),
            ("--uart", self.uart.is_some()),
            ("--reset", self.reset.is_some()),
            ("--mpu", self.mpu.is_some()),
            ("--crt", self.crt.is_some()),
            ("--rom-unpack", self.rom_unpack),
            ("--dispatch", !self.dispatch.is_empty()),
            ("--inject", !self.inject.is_empty()),
            ("--shipped-defect", self.shipped_defect),
            ("--max-steps", self.max_steps.is_some()),
        ];
        match given
            .iter()
            .find(|(_, is_given)| *is_given && reach != Reach::Whole)
        {
            Some((option, _)) => bail!(
                "{option} would be ignored, since nothing boots here; leave it out, or use q7dbg \
                 record"
            ),
            None => Ok(()),
        }
    }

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
    }

    /// The same options for a walkthrough: its files lie in `folder`, and its text is not for the
    /// user's default target.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.paths_mut()
            .for_each(|path| *path = folder.join(&*path));
        self.ignores_default_target = true;
        self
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
            .collect()
    }

    pub fn target(&self) -> Result<Target> {
        self.adjusted(match &self.target {
            Some(chosen) => Target::load(chosen)?,
            None if self.ignores_default_target => Target::built_in(config::BUILT_IN_TARGET)?,
            None => DefaultTarget::find()?.load()?,
        })
    }

    /// With the options that change a target.
    fn adjusted(&self, mut target: Target) -> Result<Target> {
        if let Some(cores @ (0 | 9..)) = self.cores {
            bail!("--cores is {cores}, and must be 1 to 8");
        }
        target.cores = self.cores.unwrap_or(target.cores);
        target.uart = self.uart.map(Addr).or(target.uart);
        target
            .validate()
            .map_err(|cause| eyre!("on {}, {cause}", target.name))?;
        Ok(target)
    }

    fn firmware(&self, target: &Target) -> Result<Firmware> {
        if !self.has_firmware() {
            if self.entry.is_some() {
                bail!("--entry is for your own firmware; give --firmware or --image too");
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
        self.own_firmware(None)
    }

    /// `file` is firmware that was given as `FILE`.
    fn own_firmware(&self, file: Option<Input>) -> Result<Firmware> {
        if self.reset.is_some() || self.mpu.is_some() || self.crt.is_some() || self.rom_unpack {
            bail!(
                "--reset, --mpu, --crt and --rom-unpack choose a variant of the built-in \
                 firmware; leave them out with your own"
            );
        }
        let listed = self
            .firmware
            .iter()
            .map(|path| (path, None))
            .chain(self.image.iter().map(|image| (&image.path, Some(image.at))));
        let mut found = Vec::from_iter(file.map(|input| FirmwareFile { input, at: None }));
        let mut room = run::MAX_INPUT;
        for (path, at) in listed {
            let bytes = match sample_name(path) {
                Some(name) => samples::find(name)?.elf.to_vec(),
                None => files::read(path, run::MAX_INPUT)?,
            };
            let too_large = || {
                eyre!(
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
        Ok(Firmware::new(found, self.entry.map(Addr))?)
    }

    pub fn recipe(&self, blob: Option<Input>, reach: Reach) -> Result<Recipe> {
        if blob.is_none() && !self.has_firmware() {
            bail!("there is nothing to run; give a FILE, such as sample:pool, or --firmware");
        }
        self.refuse_ignored(reach)?;
        let target = self.target()?;
        let has_firmware =
            reach == Reach::Whole || (reach == Reach::Listing && self.has_firmware());
        let firmware = has_firmware.then(|| self.firmware(&target)).transpose()?;
        Ok(Recipe {
            target,
            blob,
            firmware,
            options: self.options(),
        })
    }

    fn options(&self) -> Options {
        Options {
            flix: self.flix,
            dispatch: self.dispatch.clone(),
            inject: self.inject.iter().copied().collect(),
            shipped_defect: self.shipped_defect,
            max_steps: self.max_steps.unwrap_or(run::DEFAULT_MAX_STEPS),
        }
    }

    /// Without `--target`, firmware boots on the default target only if it is made for that.
    fn boot(&self, file: Input) -> Result<Subject> {
        let name = file.name.clone();
        let firmware = self.own_firmware(Some(file))?;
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
        let recipe = Recipe {
            target,
            blob: None,
            firmware: Some(firmware),
            options: self.options(),
        };
        Ok(Subject::Recipe {
            recipe: Box::new(recipe),
            remark,
        })
    }

    pub fn subject_of(&self, contents: Option<Contents>, reach: Reach) -> Result<Subject> {
        let blob = match contents {
            Some(Contents::Trace(timeline)) if !self.has_options() => {
                return Ok(Subject::Trace(timeline));
            }
            Some(Contents::Trace(timeline)) => {
                bail!(
                    "{} is a trace, which has its options built in; leave out the run options",
                    timeline.store().name()
                )
            }
            Some(Contents::HostLibrary(library)) => {
                let blobs = embedded(&library)?;
                let chosen = self
                    .blob
                    .or((blobs.len() == 1).then_some(0))
                    .and_then(|number| Some((number, blobs.get(number)?)));
                let count = text::counted(blobs.len() as u64, "blob");
                let name = &library.name;
                let unchosen = || {
                    eyre!(
                        "{name} holds {count}; choose with --blob 0 to {} (q7dbg blobs lists them)",
                        blobs.len() - 1
                    )
                };
                Some(
                    chosen
                        .map(|(number, blob)| embedded_input(&library, number, blob))
                        .ok_or_else(unchosen)?,
                )
            }
            _ if self.blob.is_some() => {
                bail!("--blob picks a blob from a host library, and none was given; leave it out")
            }
            Some(Contents::Other(file)) => match file.kind().filter(|_| reach == Reach::Whole) {
                Some(FileKind::Firmware) if self.firmware.is_none() => return self.boot(file),
                Some(FileKind::Object) => bail!(
                    "{0} is not linked, so it cannot run. Link it first, or read it with q7dbg \
                     disasm {0}",
                    file.name
                ),
                _ => Some(file),
            },
            None => None,
        };
        Ok(self.recipe(blob, reach)?.into())
    }

    pub fn subject(&self, file: Option<&Path>, reach: Reach) -> Result<Subject> {
        self.subject_of(file.map(read).transpose()?, reach)
    }
}
