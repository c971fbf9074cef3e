//! One built-in sample.

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub name: &'static str,
    pub source: &'static str,
    pub(crate) contents: SampleFile,
    /// The run options that it needs, as they would be typed.
    pub options: &'static [&'static str],
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum SampleFile {
    Elf(&'static [u8]),
    HostLibrary(&'static [u8]),
    /// Built when it is asked for, with this `MISTAKE`.
    Neff {
        mistake: u32,
        summary: &'static str,
    },
}
