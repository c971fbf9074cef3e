//! Reading inputs under a size limit, and writing outputs so that nothing is lost.

use crate::text;
use atomic_write_file::AtomicWriteFile;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

pub const MIB: u64 = 1 << 20;
/// Targets, themes, walkthroughs and configuration.
pub const MAX_TOML: u64 = MIB;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot read {file}: {cause}; check the path")]
    Read { file: String, cause: io::Error },
    #[error("{0} is a directory; name a file in it")]
    Directory(String),
    #[error("{file} is larger than {} MiB, the limit for this kind of file; check that it is the \
             right file", limit / MIB)]
    TooLarge { file: String, limit: u64 },
    #[error("{0} is not UTF-8 text; save it as UTF-8")]
    NotText(String),
    #[error(
        "cannot write {file}: {cause}; check that its folder exists and has room. Any earlier \
         file there is intact"
    )]
    Write { file: String, cause: io::Error },
    #[error("{0} is an input, and is never written over; choose another name")]
    OverInput(String),
}

impl FileError {
    pub fn read(path: &Path, cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::IsADirectory => Self::Directory(text::path(path)),
            _ => Self::Read {
                file: text::path(path),
                cause,
            },
        }
    }

    pub fn write(path: &Path, cause: io::Error) -> Self {
        Self::Write {
            file: text::path(path),
            cause,
        }
    }
}

/// Whether a word that is no built-in's name was meant as a file, rather than mistyped.
pub fn looks_like_path(word: &Path) -> bool {
    word.exists() || word.extension().is_some()
}

pub fn open(path: &Path) -> Result<File, FileError> {
    File::open(path).map_err(|cause| FileError::read(path, cause))
}

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>, FileError> {
    read_rest(&open(path)?, path, limit, Vec::new())
}

/// Appends what is left of `file` to `bytes`. The limit holds for pipes too.
pub fn read_rest(
    file: &File,
    path: &Path,
    limit: u64,
    mut bytes: Vec<u8>,
) -> Result<Vec<u8>, FileError> {
    let too_large = || FileError::TooLarge {
        file: text::path(path),
        limit,
    };
    if file.metadata().is_ok_and(|metadata| metadata.len() > limit) {
        return Err(too_large());
    }
    file.take(limit + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| FileError::read(path, cause))?;
    if bytes.len() as u64 > limit {
        Err(too_large())
    } else {
        Ok(bytes)
    }
}

pub fn read_text(path: &Path, limit: u64) -> Result<String, FileError> {
    let text =
        String::from_utf8(read(path, limit)?).map_err(|_| FileError::NotText(text::path(path)))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

enum Pending {
    /// On Linux it has no name until it is committed, so even a killed process leaves nothing
    /// behind.
    Replacement(AtomicWriteFile),
    /// A pipe or a device cannot be replaced; it is sent a copy of this once this is whole.
    Copy(File),
}

/// A file that appears at its path whole, or not at all.
pub struct Output {
    pending: Pending,
    path: PathBuf,
}

impl Output {
    pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<Self, FileError> {
        // Writing through a link keeps the link.
        let resolved = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if inputs
            .iter()
            .any(|input| input.canonicalize().is_ok_and(|input| input == resolved))
        {
            return Err(FileError::OverInput(text::path(path)));
        }
        let pending = match path.metadata() {
            Ok(metadata) if metadata.is_dir() => {
                return Err(FileError::Directory(text::path(path)));
            }
            Ok(metadata) if !metadata.is_file() => tempfile::tempfile().map(Pending::Copy),
            _ => AtomicWriteFile::options()
                .read(true)
                .open(resolved)
                .map(Pending::Replacement),
        };
        Ok(Self {
            pending: pending.map_err(|cause| FileError::write(path, cause))?,
            path: path.to_owned(),
        })
    }

    /// Where to write the contents.
    pub fn handle(&self) -> Result<File, FileError> {
        let file = match &self.pending {
            Pending::Replacement(file) => file.as_file(),
            Pending::Copy(file) => file,
        };
        file.try_clone()
            .map_err(|cause| FileError::write(&self.path, cause))
    }

    pub fn commit(self) -> Result<(), FileError> {
        let committed = match self.pending {
            Pending::Replacement(file) => file.commit(),
            Pending::Copy(mut file) => file
                .rewind()
                .and_then(|()| io::copy(&mut file, &mut File::create(&self.path)?).map(drop)),
        };
        let is_closed_pipe = |cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe;
        committed.or_else(|cause| {
            if is_closed_pipe(&cause) {
                Ok(())
            } else {
                Err(FileError::write(&self.path, cause))
            }
        })
    }
}

pub fn write(path: &Path, bytes: &[u8], inputs: &[PathBuf]) -> Result<(), FileError> {
    let output = Output::create(path, inputs)?;
    output
        .handle()?
        .write_all(bytes)
        .map_err(|cause| FileError::write(path, cause))?;
    output.commit()
}
