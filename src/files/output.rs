//! Writing a file so that it appears whole, or not at all.

use super::FileError;
use crate::text;
use atomic_write_file::AtomicWriteFile;
use std::fs::{self, File, Metadata};
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The most symbolic links that we follow, which is as many as Linux does.
const MOST_LINKS: usize = 40;
/// A longer name leaves no room for what a temporary file adds to it.
const LONGEST_STAGED_NAME: usize = 200;

enum Pending {
    /// A file that will replace `target`. On Linux it has no name until it is committed, so even a
    /// killed process leaves nothing behind. It is committed as `staged`, which is a short name
    /// beside `target` if that is too long.
    Replacement {
        file: AtomicWriteFile,
        staged: PathBuf,
        target: PathBuf,
    },
    /// A pipe, a device or an open descriptor cannot be replaced. The output goes to `copy`, which
    /// is appended to `to` once it is whole.
    Addition { copy: File, to: File },
}

/// A file that is being written. Nothing reaches its path until it is committed.
pub struct Output {
    pending: Pending,
    path: PathBuf,
}

/// `path`, and where each link leads in turn. The last need not exist.
fn hops(path: &Path) -> Vec<PathBuf> {
    let next = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), next)
        .take(MOST_LINKS)
        .collect()
}

/// The descriptor that a path such as `/dev/stdout` or `/dev/fd/3` stands for.
fn descriptor_named(path: &Path) -> Option<u32> {
    let folder = path.parent()?.canonicalize().ok()?;
    let is_descriptors =
        folder.ends_with("fd") && (folder.starts_with("/proc") || folder.starts_with("/dev"));
    path.file_name()?
        .to_str()?
        .parse()
        .ok()
        .filter(|_| is_descriptors)
}

fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

impl Pending {
    fn addition(path: &Path, descriptor: Option<u32>) -> io::Result<Self> {
        // Opening them again would give a position of our own, and others would write over what we
        // add.
        let to = match descriptor {
            Some(1) => io::stdout().as_fd().try_clone_to_owned()?.into(),
            Some(2) => io::stderr().as_fd().try_clone_to_owned()?.into(),
            _ => File::options().append(true).open(path)?,
        };
        Ok(Self::Addition {
            copy: tempfile::tempfile()?,
            to,
        })
    }

    fn replacement(target: PathBuf) -> io::Result<Self> {
        let is_long = target
            .file_name()
            .is_some_and(|name| name.len() > LONGEST_STAGED_NAME);
        let staged = match is_long {
            true => target.with_file_name(format!(".q7dbg-{}", std::process::id())),
            false => target.clone(),
        };
        let file = AtomicWriteFile::options().read(true).open(&staged)?;
        if is_long && let Ok(existing) = target.metadata() {
            file.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Self::Replacement {
            file,
            staged,
            target,
        })
    }
}

impl Output {
    /// Starts to write `path`. It refuses a directory, a read-only file, and any of `inputs`.
    pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<Self, FileError> {
        let existing = path.metadata().ok();
        let mut hops = hops(path);
        let descriptor = hops.iter().find_map(|hop| descriptor_named(hop));
        let is_input = |file: &Metadata| {
            inputs
                .iter()
                .flat_map(fs::metadata)
                .any(|input| is_same_file(&input, file))
        };
        let pending = match existing {
            Some(file) if file.is_dir() => return Err(FileError::Directory(text::path(path))),
            Some(file) if file.is_file() && is_input(&file) => {
                return Err(FileError::OverInput(text::path(path)));
            }
            Some(file) if !file.is_file() || descriptor.is_some() => {
                Pending::addition(path, descriptor)
            }
            Some(file) if file.permissions().readonly() => {
                return Err(FileError::ReadOnly(text::path(path)));
            }
            _ if hops.len() == MOST_LINKS => {
                Err(io::Error::other("its links go round in a circle"))
            }
            // Writing through a link keeps the link.
            _ => Pending::replacement(hops.pop().unwrap_or_default()),
        };
        let pending = pending.map_err(|cause| FileError::write(path, cause))?;
        Ok(Self {
            pending,
            path: path.to_owned(),
        })
    }

    /// A handle through which to write the contents.
    pub fn handle(&self) -> Result<File, FileError> {
        let file = match &self.pending {
            Pending::Replacement { file, .. } => file.as_file(),
            Pending::Addition { copy, .. } => copy,
        };
        file.try_clone()
            .map_err(|cause| FileError::write(&self.path, cause))
    }

    /// Writes all of its contents, and commits it.
    pub fn fill(self, bytes: &[u8]) -> Result<(), FileError> {
        self.handle()?
            .write_all(bytes)
            .map_err(|cause| FileError::write(&self.path, cause))?;
        self.commit()
    }

    /// Puts the finished contents at the path. A pipe whose reader has gone is not an error.
    pub fn commit(self) -> Result<(), FileError> {
        let committed = match self.pending {
            Pending::Replacement {
                file,
                staged,
                target,
            } => file.commit().and_then(|()| fs::rename(staged, target)),
            Pending::Addition { mut copy, mut to } => copy
                .rewind()
                .and_then(|()| io::copy(&mut copy, &mut to).map(drop)),
        };
        match committed {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(FileError::write(&self.path, cause))
            }
            _ => Ok(()),
        }
    }
}

/// Writes `bytes` to `path` whole or not at all, and never over one of `inputs`.
pub fn write(path: &Path, bytes: &[u8], inputs: &[PathBuf]) -> Result<(), FileError> {
    Output::create(path, inputs)?.fill(bytes)
}
