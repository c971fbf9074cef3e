//! A file whose long writes go straight to the disk.
//!
//! Vector code gives a gigabyte of trace in a second. Finding pages for that in the system's cache takes longer than the
//! run itself, and pushes the user's other files out.

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

#[cfg(target_os = "linux")]
const DIRECT: OFlag = OFlag::O_DIRECT;
#[cfg(not(target_os = "linux"))]
const DIRECT: OFlag = OFlag::empty();

/// The position, the size and the address of a direct write are multiples of this.
pub(crate) const SECTOR: usize = 4096;
/// A shorter write is not worth the wait for the disk.
pub(crate) const SHORTEST_DIRECT: usize = 1 << 18;

/// Bytes that start at such an address.
pub(crate) type AlignedBytes = aligned_vec::AVec<u8, aligned_vec::ConstAlign<SECTOR>>;

/// It reads and writes as a [`File`] does.
pub(crate) struct DirectFile(pub File);

impl DirectFile {
    fn write_directly(&mut self, bytes: &[u8]) -> io::Result<usize> {
        fcntl(&self.0, FcntlArg::F_SETFL(DIRECT))?;
        let written = self.0.write(bytes);
        fcntl(&self.0, FcntlArg::F_SETFL(OFlag::empty()))?;
        written
    }
}

impl Write for DirectFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_aligned = |position| {
            (position as usize | bytes.len() | bytes.as_ptr().addr()).is_multiple_of(SECTOR)
        };
        if bytes.len() < SHORTEST_DIRECT || !is_aligned(self.0.stream_position()?) {
            return self.0.write(bytes);
        }
        // Some file systems refuse direct writes. Any other failure comes again, with its usual message.
        self.write_directly(bytes).or_else(|_| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Read for DirectFile {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes)
    }
}

impl Seek for DirectFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
