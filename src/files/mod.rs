//! Reading inputs under a size limit, and writing outputs so that nothing is lost.

mod output;

pub use output::{Output, write};

use crate::text;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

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
    #[error("{0} is read-only, and is left as it is; choose another name, or make it writable")]
    ReadOnly(String),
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
pub(crate) fn read_rest(
    file: &File,
    path: &Path,
    limit: u64,
    mut bytes: Vec<u8>,
) -> Result<Vec<u8>, FileError> {
    let too_large = || FileError::TooLarge {
        file: text::path(path),
        limit,
    };
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    if length > limit {
        return Err(too_large());
    }
    // Growing by halves would need half as much memory again.
    bytes.reserve_exact((length as usize + 1).saturating_sub(bytes.len()));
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
