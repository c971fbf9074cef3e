//! What a `FILE` is, told by its first bytes.

use super::{HostFile, NeffFile};
use crate::files::{self, FileError, MIB};
use crate::formats::neff;
use crate::run::{self, Input};
use crate::session::error::Result;
use crate::timeline::Timeline;
use crate::trace::{self, Store};
use crate::{host_library, samples, text};
use std::fs::File;
use std::io::{Cursor, Read, Write};
use std::path::Path;
use std::rc::Rc;

/// A trace or a NEFF on a pipe is copied to a temporary file first.
const MAX_PIPED: u64 = 4096 * MIB;

/// What a `FILE` turned out to be.
pub enum OpenedFile {
    /// A saved run.
    Trace(Timeline),
    /// A library of AWS's runtime, which holds blobs and firmware.
    HostLibrary(Rc<HostFile>),
    /// A NEFF, which is a compiled model and may hold kernel libraries.
    Neff(NeffFile),
    /// A blob, firmware, objects, or something that a run will refuse.
    Other(Input),
}

impl OpenedFile {
    /// The file as a `UCPL ` image, if it starts as one does or `path` names it as one.
    pub fn as_image(&self, path: &Path) -> Option<&Input> {
        let Self::Other(input) = self else {
            return None;
        };
        let is_named = path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("ucpl"));
        (is_named
            || input
                .bytes
                .starts_with(&crate::model::event::Header::MAGIC[..4]))
        .then_some(input)
    }

    /// The recipe that a trace was recorded from, or `None` for any other file.
    pub fn stored_recipe(&self) -> Option<&run::Recipe> {
        if let Self::Trace(timeline) = self {
            Some(timeline.recipe())
        } else {
            None
        }
    }
}

/// The `NAME` in `sample:NAME`, or `None` for an ordinary path.
pub fn sample_name(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix(samples::PREFIX)
}

pub(super) fn file_name(path: &Path) -> String {
    text::path(path.file_name().map_or(path, Path::new))
}

pub(super) fn input(path: &Path, bytes: Vec<u8>) -> Input {
    let debug_files = crate::program::dwarf::find_debug_files(path, &bytes);
    Input {
        debug_files: debug_files.into_iter().map(|(_, bytes)| bytes).collect(),
        ..Input::new(&file_name(path), bytes)
    }
}

/// Gives `file` itself, or a copy if it is a pipe. `head` is what has been read from it already.
fn seekable(file: File, path: &Path, head: &[u8]) -> Result<File, FileError> {
    let unreadable = |cause| FileError::read(path, cause);
    if file.metadata().map_err(unreadable)?.is_file() {
        return Ok(file);
    }
    let mut copy = tempfile::tempfile().map_err(unreadable)?;
    copy.write_all(head).map_err(unreadable)?;
    match std::io::copy(&mut file.take(MAX_PIPED), &mut copy).map_err(unreadable)? {
        MAX_PIPED => Err(FileError::TooLarge {
            file: text::path(path),
            limit: MAX_PIPED,
        }),
        _ => Ok(copy),
    }
}

/// Opens a file or a built-in sample, and tells from its first bytes what it is.
pub fn read(path: &Path) -> Result<OpenedFile> {
    if let Some(name) = sample_name(path) {
        let sample = samples::find(name)?;
        let input = sample.input();
        return Ok(if neff::is_neff(&input.bytes) {
            OpenedFile::Neff(NeffFile::read(
                input.name,
                Cursor::new(input.bytes),
                sample.options,
            )?)
        } else if host_library::is_host_library(&input.bytes) {
            OpenedFile::HostLibrary(HostFile::read(input)?.into())
        } else {
            OpenedFile::Other(input)
        });
    }
    let file = files::open(path)?;
    let mut head = Vec::new();
    (&file)
        .take(neff::HEAD_SIZE as u64)
        .read_to_end(&mut head)
        .map_err(|cause| FileError::read(path, cause))?;
    Ok(if head.starts_with(trace::MAGIC) {
        let store = Store::file(&text::path(path), seekable(file, path, &head)?);
        let timeline = Timeline::open(store)?;
        run::allow_trials(&timeline);
        OpenedFile::Trace(timeline)
    } else if neff::is_neff(&head) {
        OpenedFile::Neff(NeffFile::read(
            file_name(path),
            seekable(file, path, &head)?,
            &[],
        )?)
    } else if host_library::is_host_library(&head) {
        let bytes = files::read_rest(&file, path, host_library::MAX_SIZE, head)?;
        OpenedFile::HostLibrary(HostFile::read(Input::new(&file_name(path), bytes))?.into())
    } else {
        OpenedFile::Other(input(
            path,
            files::read_rest(&file, path, run::MAX_INPUT, head)?,
        ))
    })
}
