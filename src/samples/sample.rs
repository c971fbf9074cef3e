//! One built-in sample.

/// An example input that is built into the program, with its source.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// The name that follows `sample:` on the command line.
    pub name: &'static str,
    /// The assembly or C text from which the sample was built.
    pub source: &'static str,
    pub(crate) contents: SampleFile,
    /// The run options that it needs, as they would be typed.
    pub options: &'static [&'static str],
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum SampleFile {
    Elf(&'static [u8]),
    HostLibrary(&'static [u8]),
    /// A NEFF that is built when it is asked for, with the symbol `MISTAKE` set to `mistake`.
    Neff {
        mistake: u32,
        summary: &'static str,
    },
}
