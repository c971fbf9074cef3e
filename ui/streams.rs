//! Standard output and standard error.

use std::io::{self, BufWriter, Write};

/// Writes a line to standard error. A failure is ignored, since there is nobody left to tell.
pub fn note(message: impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "{message}");
}

/// Standard output. If the pipe closes, a command that gives a verdict loses its output but still
/// runs to its end.
pub struct Stdout {
    pub outlives_its_reader: bool,
}

impl Stdout {
    fn forgiving<T>(&self, outcome: io::Result<T>, otherwise: T) -> io::Result<T> {
        match outcome {
            Err(error) if self.outlives_its_reader && error.kind() == io::ErrorKind::BrokenPipe => {
                Ok(otherwise)
            }
            outcome => outcome,
        }
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.forgiving(io::stdout().write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.forgiving(io::stdout().flush(), ())
    }
}

pub type Out = BufWriter<Stdout>;
