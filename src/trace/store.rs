//! The bytes of a trace, wherever they are kept.

use super::Result;
use super::error::TraceError;
use crate::files::{DirectFile, MIB};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A longer run moves to a file without a name, which the system removes however the process ends.
const KEPT_IN_MEMORY: usize = 16 * MIB as usize;

trait Medium: Read + Write + Seek + Send {}
impl<T: Read + Write + Seek + Send> Medium for T {}

/// The bytes of a trace. Clones share them, so a run can be read while it is written. Writes
/// append.
#[derive(Clone)]
pub struct Store {
    name: Arc<str>,
    medium: Arc<Mutex<dyn Medium>>,
}

impl Store {
    /// An empty store in memory, which moves to a temporary file if it grows large.
    pub fn temporary() -> Self {
        let name = format!(
            "the recording in {} (TMPDIR chooses another folder)",
            crate::text::path(&std::env::temp_dir())
        );
        Self {
            name: name.into(),
            medium: Arc::new(Mutex::new(tempfile::spooled_tempfile(KEPT_IN_MEMORY))),
        }
    }

    /// A store in an open file. `name` stands for the file in errors.
    pub fn file(name: &str, file: File) -> Self {
        Self {
            name: name.into(),
            medium: Arc::new(Mutex::new(DirectFile(file))),
        }
    }

    /// A store in memory that starts with `bytes`. `name` stands for it in errors.
    pub fn bytes(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            name: name.into(),
            medium: Arc::new(Mutex::new(io::Cursor::new(bytes))),
        }
    }

    /// The name by which errors call the store.
    pub fn name(&self) -> String {
        self.name.to_string()
    }

    fn lock(&self) -> MutexGuard<'_, dyn Medium + 'static> {
        self.medium.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn failed(&self, cause: io::Error) -> TraceError {
        TraceError::Io {
            file: self.name(),
            cause,
        }
    }

    /// How many bytes the store holds.
    pub fn size(&self) -> Result<u64> {
        self.lock()
            .seek(SeekFrom::End(0))
            .map_err(|cause| self.failed(cause))
    }

    /// Reads `length` bytes from `offset` on, or fewer at the end of the store.
    pub fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut medium = self.lock();
        let mut read = || {
            let left = medium.seek(SeekFrom::End(0))?.saturating_sub(offset);
            let mut bytes = vec![0; length.min(left) as usize];
            if !bytes.is_empty() {
                medium.seek(SeekFrom::Start(offset))?;
                medium.read_exact(&mut bytes)?;
            }
            Ok(bytes)
        };
        read().map_err(|cause| self.failed(cause))
    }
}

impl Write for Store {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut medium = self.lock();
        medium.seek(SeekFrom::End(0))?;
        medium.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.lock().flush()
    }
}
