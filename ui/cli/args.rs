//! Arguments that several commands share.

use super::{progress, report};
use clap::builder::{PathBufValueParser, TypedValueParser};
use color_eyre::eyre::{Report, Result};
use q7dbg::files::Output;
use q7dbg::search::Position;
use q7dbg::session::{Debugger, Provenance, RunArgs, RunDepth, Sources, Subject, output};
use q7dbg::text::number;
use q7dbg::timeline::Timeline;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Reads the name of a file to write, where `-` stands for the standard output.
pub fn output_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(|path| {
        if path.as_os_str() == "-" {
            "/dev/stdout".into()
        } else {
            path
        }
    })
}

#[derive(clap::Args)]
pub struct FileArgs {
    /// A blob, a NEFF, firmware, a saved trace, a host library, or sample:NAME
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub run: RunArgs,
}

impl FileArgs {
    pub fn subject(&self, reach: RunDepth) -> Result<Subject> {
        Ok(self.run.subject(self.file.as_deref(), reach)?)
    }

    pub fn inputs(&self) -> Vec<PathBuf> {
        self.run.inputs(self.file.as_deref())
    }

    /// Creates the output at `path`, which may not replace a file that `subject` was made from.
    pub fn output(&self, path: &Path, subject: &Subject) -> Result<Output> {
        let inputs = self.inputs();
        Ok(output::create(
            path,
            &inputs,
            subject.recipe(),
            &Sources::of_builds(Vec::new(), &inputs),
        )?)
    }

    /// Opens the subject and says where it came from. The file may be a pipe, so it is read once.
    pub fn with_origin(&self) -> Result<(Subject, Provenance)> {
        let contents = self.file.as_deref().map(q7dbg::session::read).transpose()?;
        Ok(self.run.traced_subject(self.file.clone(), contents)?)
    }

    pub fn timeline(&self) -> Result<Timeline> {
        let timeline = finished(self.subject(RunDepth::Whole)?)?;
        report::early_stops(&timeline)?;
        Ok(timeline)
    }
}

/// Returns the whole run, showing a progress bar while it records and a note if it is incomplete.
pub fn finished(mut subject: Subject) -> Result<Timeline> {
    report::remark(&mut subject);
    let timeline = match subject {
        Subject::Trace(timeline) => timeline,
        Subject::Recipe { recipe, past, .. } => {
            progress::finish(q7dbg::session::start(*recipe, past)?, || false)?
        }
    };
    report::ending(&timeline);
    Ok(timeline)
}

#[derive(clap::Args)]
pub struct MomentArgs {
    /// The state after this event: a number, a percentage, `end`, a bookmark, or a query for its
    /// first match
    #[arg(long, value_name = "N", default_value = "end")]
    at: Position,
    /// Which core; `print` also takes `all` [default: that of the event that a query matched, else 0]
    #[arg(long, value_name = "C", value_parser = cores)]
    core: Option<Cores>,
}

#[derive(Clone, Copy, PartialEq)]
enum Cores {
    One(u8),
    All,
}

fn cores(word: &str) -> Result<Cores, String> {
    Ok(if word.eq_ignore_ascii_case("all") {
        Cores::All
    } else {
        Cores::One(number(word)?)
    })
}

impl MomentArgs {
    /// Takes `--core all` away, for a command that answers for each core in turn, and says whether it was given.
    pub fn take_all_cores(&mut self) -> bool {
        self.core
            .take_if(|&mut cores| cores == Cores::All)
            .is_some()
    }

    pub fn debugger(&self, timeline: Timeline) -> Result<Debugger> {
        let (at, landing) = self.at.resolve(&timeline).map_err(Report::msg)?;
        let mut debugger = Debugger::at(timeline, &at)?;
        let core = match self.core {
            Some(Cores::One(number)) => Some(debugger.core_numbered(number.into())?),
            Some(Cores::All) => {
                color_eyre::eyre::bail!("--core all is for print; give one core's number")
            }
            None => None,
        };
        debugger.pick_core(Some(
            core.or(landing.and_then(|landing| landing.core))
                .unwrap_or_default(),
        ));
        landing
            .into_iter()
            .for_each(|landing| debugger.land(landing));
        Ok(debugger)
    }
}

#[derive(clap::Args, Clone, Default)]
pub struct SourceArgs {
    /// Where to look for source files, besides their recorded paths and the ELF file's folder. A
    /// trace's are looked for only here. Repeatable
    #[arg(long, value_name = "DIR")]
    pub source_dir: Vec<PathBuf>,
}

impl SourceArgs {
    pub fn sources(&self, inputs: &[PathBuf], is_trace: bool) -> Result<Sources> {
        if let Some(missing) = self.source_dir.iter().find(|folder| !folder.is_dir()) {
            color_eyre::eyre::bail!(
                "--source-dir: {} is not a folder",
                q7dbg::text::path(missing)
            );
        }
        let folders = self.source_dir.clone();
        Ok(if is_trace {
            Sources::within(folders, inputs)
        } else {
            Sources::of_builds(folders, inputs)
        })
    }
}

/// Splits `[FILE] WORD` into its parts. The file may be left out when firmware is given.
pub fn file_and_word(words: &[OsString], run: RunArgs) -> Option<(FileArgs, String)> {
    let (file, word) = match words {
        [word] if run.has_firmware() => (None, word),
        [file, word] => (Some(file.into()), word),
        _ => return None,
    };
    Some((FileArgs { file, run }, word.to_string_lossy().into_owned()))
}
