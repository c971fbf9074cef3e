//! Reading inputs under a size limit, and writing outputs so that nothing is lost.

mod direct;
mod output;

pub(crate) use direct::{AlignedBytes, DirectFile, SECTOR, SHORTEST_DIRECT};

pub use output::{Output, write};

use crate::text;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The number of bytes in a mebibyte.
pub const MIB: u64 = 1 << 20;
/// The size limit in bytes for targets, themes, walkthroughs and configuration.
pub const MAX_TOML: u64 = MIB;

/// Why a file cannot be read or written. Each variant holds the path, made safe to show.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// Opening or reading the file failed.
    #[error("cannot read {file}: {cause}; check the path")]
    Read {
        /// The path of the file.
        file: String,
        /// The error from the operating system.
        cause: io::Error,
    },
    /// The path names a directory.
    #[error("{0} is a directory; name a file in it")]
    Directory(String),
    /// The file is larger than the limit for its kind.
    #[error("{file} is larger than {} MiB, the limit for this kind of file; check that it is the \
             right file", limit / MIB)]
    TooLarge {
        /// The path of the file.
        file: String,
        /// The limit in bytes.
        limit: u64,
    },
    /// The file should be text, but is not UTF-8.
    #[error("{0} is not UTF-8 text; save it as UTF-8")]
    NotText(String),
    /// Creating or writing the file failed.
    #[error(
        "cannot write {file}: {cause}; {}. Any earlier file there is intact",
        advice_on(cause)
    )]
    Write {
        /// The path of the file.
        file: String,
        /// The error from the operating system.
        cause: io::Error,
    },
    /// The output would replace one of the inputs.
    #[error("{0} is an input, and is never written over; choose another name")]
    OverInput(String),
    /// The output would replace a read-only file.
    #[error("{0} is read-only, and is left as it is; choose another name, or make it writable")]
    ReadOnly(String),
}

impl FileError {
    /// The error for a failure to open or read `path`.
    pub fn read(path: &Path, cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::IsADirectory => Self::Directory(text::path(path)),
            _ => Self::Read {
                file: text::path(path),
                cause,
            },
        }
    }

    /// The error for a failure to write `path`.
    pub fn write(path: &Path, cause: io::Error) -> Self {
        Self::Write {
            file: text::path(path),
            cause,
        }
    }
}

/// What to try when a file cannot be written.
fn advice_on(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::FileTooLarge => {
            "raise the limit that `ulimit -f` shows, or choose another file system"
        }
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
            "choose a folder that you may write to"
        }
        _ => "check that its folder exists and has room",
    }
}

/// Whether a word that is no built-in's name was meant as a file, rather than mistyped.
pub fn looks_like_path(word: &Path) -> bool {
    word.exists() || word.extension().is_some()
}

/// The path by which a file in `folder` names `path`. It is absolute unless `path` lies within that folder.
pub(crate) fn seen_from(folder: &Path, path: &Path) -> PathBuf {
    let [folder, path] =
        [&folder.join("."), path].map(|own| std::path::absolute(own).unwrap_or(own.into()));
    path.strip_prefix(folder).unwrap_or(&path).into()
}

/// Splits `FILE@REST` at its last `@`.
pub(crate) fn file_and_place(word: &OsStr) -> Option<(PathBuf, String)> {
    let bytes = word.as_bytes();
    let split = bytes.iter().rposition(|&byte| byte == b'@')?;
    Some((
        OsStr::from_bytes(&bytes[..split]).into(),
        String::from_utf8_lossy(&bytes[split + 1..]).into_owned(),
    ))
}

/// Opens a file for reading, with an error that names it.
pub fn open(path: &Path) -> Result<File, FileError> {
    File::open(path).map_err(|cause| FileError::read(path, cause))
}

/// Reads a whole file, unless it has more than `limit` bytes.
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

/// Reads a UTF-8 file of at most `limit` bytes, and drops any byte order mark.
pub fn read_text(path: &Path, limit: u64) -> Result<String, FileError> {
    let text =
        String::from_utf8(read(path, limit)?).map_err(|_| FileError::NotText(text::path(path)))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
