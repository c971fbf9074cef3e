//! Finds the source files that DWARF names.
//!
//! A trace may come from anyone, and its DWARF may name any path. So only a file that the user has
//! built themselves leads to its recorded paths; a trace leads only into the folders that they give.

use crate::files::{self, MIB};
use crate::program::Program;
use crate::run::Input;
use crate::{samples, text};
use md5::{Digest, Md5};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

const MAX_SOURCE: u64 = 16 * MIB;

/// A file's lines, fit to be shown.
pub type SourceText = Arc<[String]>;

#[derive(Clone)]
struct Known {
    text: SourceText,
    /// Where it was read, if that was a file.
    path: Option<PathBuf>,
    /// Why it may not be the text that was compiled.
    doubt: Option<String>,
}

/// Finds and reads source files, and keeps their text. Clones share what has been read.
#[derive(Clone, Default)]
pub struct Sources {
    folders: Vec<PathBuf>,
    follows_recorded_paths: bool,
    /// The files that the run was read from. No source of theirs is newer than they are.
    builds: Vec<PathBuf>,
    built: Option<SystemTime>,
    known: Arc<Mutex<BTreeMap<String, Option<Known>>>>,
}

/// The parts of a recorded path, with each `..` resolved.
fn parts_of(recorded: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in recorded.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts
}

/// How many of their last parts the two paths share.
fn likeness(found: &Path, recorded: &str) -> usize {
    let pairs = found.iter().rev().zip(parts_of(recorded).into_iter().rev());
    pairs.take_while(|&(ours, theirs)| ours == theirs).count()
}

/// The recorded path that ends most like `path`. Their file names at least must agree.
pub(super) fn most_like<'a>(path: &Path, program: &'a Program) -> Option<&'a str> {
    let scored = program
        .source_files()
        .map(|recorded| (likeness(path, recorded), recorded));
    scored
        .filter(|&(shared, _)| shared > 0)
        .max_by_key(|&(shared, _)| shared)
        .map(|(_, recorded)| recorded)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata()
        .ok()
        .filter(|file| file.is_file())?
        .modified()
        .ok()
}

impl Sources {
    /// Looks for files only in `folders`. This suits a run from a trace, which is among `builds`.
    pub fn within(folders: Vec<PathBuf>, builds: &[PathBuf]) -> Self {
        Self {
            folders,
            builds: builds.to_vec(),
            built: builds.iter().filter_map(|build| modified(build)).max(),
            ..Self::default()
        }
    }

    /// Looks for files at their recorded paths, in `folders`, and beside the ELF files `builds`.
    pub fn of_builds(mut folders: Vec<PathBuf>, builds: &[PathBuf]) -> Self {
        folders.extend(
            builds
                .iter()
                .filter_map(|build| Some(build.parent()?.to_owned())),
        );
        Self {
            follows_recorded_paths: true,
            ..Self::within(folders, builds)
        }
    }

    /// Says why a file's text is not at hand.
    pub fn why_missing(&self) -> &'static str {
        match self.follows_recorded_paths || !self.folders.is_empty() {
            true => "That file was not found",
            false => "A trace's source is read only from a folder that you name",
        }
    }

    /// A copy that has the same folders, and reads every file again.
    pub(crate) fn afresh(&self) -> Self {
        Self {
            follows_recorded_paths: self.follows_recorded_paths,
            ..Self::within(self.folders.clone(), &self.builds)
        }
    }

    /// The file whose path ends most like `recorded`, unless another of the program's is more like it.
    fn locate(&self, recorded: &str, program: &Program) -> Option<PathBuf> {
        if self.follows_recorded_paths && Path::new(recorded).is_file() {
            return Some(recorded.into());
        }
        let parts = parts_of(recorded);
        let in_folder = |folder: &PathBuf| {
            Vec::from_iter((0..parts.len()).map(|first| folder.join(parts[first..].join("/"))))
        };
        let candidates = self
            .folders
            .iter()
            .flat_map(in_folder)
            .filter(|path| path.is_file());
        let scored = candidates.filter_map(|path| {
            let whole = std::path::absolute(&path).ok()?;
            let own = likeness(&whole, recorded);
            program
                .source_files()
                .all(|other| likeness(&whole, other) <= own)
                .then_some((own, path))
        });
        scored
            .min_by_key(|&(own, _)| std::cmp::Reverse(own))
            .map(|(_, path)| path)
    }

    fn doubt_about(
        &self,
        path: &Path,
        bytes: &[u8],
        recorded: &str,
        program: &Program,
    ) -> Option<String> {
        let cause = match program.source_digest(recorded) {
            Some(md5) => (Md5::digest(bytes)[..] != md5)
                .then_some("differs from the source that was compiled")?,
            None => (modified(path)? > self.built?).then_some("is newer than the build")?,
        };
        Some(format!(
            "{} {cause}, so its lines may not be those that ran",
            text::path(path)
        ))
    }

    /// The bytes of a source file, and where they were found.
    fn read(&self, recorded: &str, program: &Program) -> Option<(Vec<u8>, PathBuf)> {
        if let Some(source) = samples::source_at(recorded) {
            return Some((source.into(), recorded.into()));
        }
        let path = self.locate(recorded, program)?;
        Some((files::read(&path, MAX_SOURCE).ok()?, path))
    }

    fn known(&self) -> MutexGuard<'_, BTreeMap<String, Option<Known>>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The lines of the file that DWARF names as `recorded`, if it can be found. A file that the
    /// trace holds, among `embedded`, comes before one on disk.
    pub fn text(
        &self,
        recorded: &str,
        program: &Program,
        embedded: &[Input],
    ) -> Option<SourceText> {
        let read = || {
            let (bytes, path, doubt) = match embedded.iter().find(|input| input.name == recorded) {
                Some(held) => (held.bytes.clone(), None, None),
                None => {
                    let (bytes, path) = self.read(recorded, program)?;
                    let doubt = self.doubt_about(&path, &bytes, recorded, program);
                    (
                        bytes,
                        std::path::absolute(&path).ok().filter(|_| path.is_file()),
                        doubt,
                    )
                }
            };
            let text = String::from_utf8_lossy(&bytes);
            Some(Known {
                text: text
                    .trim_start_matches('\u{feff}')
                    .lines()
                    .map(text::printable_lines)
                    .collect(),
                path,
                doubt,
            })
        };
        Some(
            self.known()
                .entry(recorded.to_owned())
                .or_insert_with(read)
                .as_ref()?
                .text
                .clone(),
        )
    }

    /// Where a file that has been read lies on disk.
    pub(super) fn path(&self, recorded: &str) -> Option<PathBuf> {
        self.known().get(recorded)?.as_ref()?.path.clone()
    }

    /// Why a file that has been read may not be the one that was compiled.
    pub fn doubt(&self, recorded: &str) -> Option<String> {
        self.known().get(recorded)?.as_ref()?.doubt.clone()
    }

    /// The result of [`Sources::doubt`] for each file that has one.
    pub fn doubts(&self) -> Vec<String> {
        self.known()
            .values()
            .flatten()
            .filter_map(|known| known.doubt.clone())
            .collect()
    }

    /// All source files that have code and can be found, to go into a trace. Each comes with a
    /// sentence that says where it was found.
    pub fn collect(&self, program: &Program) -> Vec<(Input, String)> {
        let read = |recorded| {
            let (bytes, path) = self.read(recorded, program)?;
            let sentence = self
                .doubt_about(&path, &bytes, recorded, program)
                .unwrap_or_else(|| text::path(&path));
            Some((Input::new(recorded, bytes), sentence))
        };
        program.files_with_code().filter_map(read).collect()
    }

    /// Every file that may be one of the program's sources, so that no output replaces it.
    pub(crate) fn paths(&self, program: &Program) -> Vec<PathBuf> {
        let places = |recorded: &str| [Some(recorded.into()), self.locate(recorded, program)];
        program.source_files().flat_map(places).flatten().collect()
    }
}
