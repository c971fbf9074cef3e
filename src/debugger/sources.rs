//! Finds the source files that DWARF names.

use crate::files::{self, MIB};
use crate::program::Program;
use crate::run::Input;
use crate::{samples, text};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

const MAX_SOURCE: u64 = 16 * MIB;

/// A file's lines, fit to be shown.
pub type SourceText = Arc<[String]>;

#[derive(Clone, Default)]
pub struct Sources {
    folders: Vec<PathBuf>,
    known: Arc<Mutex<HashMap<String, Option<SourceText>>>>,
}

impl Sources {
    /// `folders` are searched in order, after the recorded path.
    pub fn new(folders: Vec<PathBuf>) -> Self {
        Self {
            folders,
            known: Arc::default(),
        }
    }

    /// The same folders, with every file to be read again.
    pub fn afresh(&self) -> Self {
        Self::new(self.folders.clone())
    }

    fn bytes(&self, recorded: &str) -> Option<Vec<u8>> {
        if let Some(source) = samples::source_at(recorded) {
            return Some(source.into());
        }
        let parts: Vec<_> = recorded
            .split(['/', '\\'])
            .filter(|part| !part.is_empty())
            .collect();
        let in_folder = |folder: &PathBuf| {
            Vec::from_iter((0..parts.len()).map(|first| folder.join(parts[first..].join("/"))))
        };
        let mut candidates = [PathBuf::from(recorded)]
            .into_iter()
            .chain(self.folders.iter().flat_map(in_folder));
        candidates.find_map(|path| {
            files::read(
                Some(path.as_path()).filter(|path| Path::is_file(path))?,
                MAX_SOURCE,
            )
            .ok()
        })
    }

    /// A file that the trace holds comes first.
    pub fn text(&self, recorded: &str, embedded: &[Input]) -> Option<SourceText> {
        let read = || {
            let held = embedded
                .iter()
                .find(|input| input.name == recorded)
                .map(|input| input.bytes.clone());
            let bytes = held.or_else(|| self.bytes(recorded))?;
            Some(
                String::from_utf8_lossy(&bytes)
                    .trim_start_matches('\u{feff}')
                    .lines()
                    .map(text::printable_lines)
                    .collect(),
            )
        };
        self.known
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(recorded.to_owned())
            .or_insert_with(read)
            .clone()
    }

    /// All of the program's that can be found, to go into a trace.
    pub fn collect(&self, program: &Program) -> Vec<Input> {
        program
            .source_paths()
            .into_iter()
            .filter_map(|path| Some(Input::new(path, self.bytes(path)?)))
            .collect()
    }
}
