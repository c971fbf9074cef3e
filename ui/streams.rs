//! Standard output and standard error.

use std::io::{self, BufWriter, Write};

/// A line on standard error. If that is closed there is nobody to tell.
pub fn note(message: impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "{message}");
}

/// Standard output. A closed pipe ends the output of a command that gives a verdict, but not the
/// command.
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
