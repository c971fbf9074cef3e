//! The names by which users sort events: phases and kinds.

use strum::{Display, EnumString, VariantArray, VariantNames};

/// A part of a run. The variants are in the order in which they happen.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    VariantArray,
    VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Phase {
    /// The loader relocates the blob on the host and builds its image.
    #[default]
    Prelink,
    /// The host puts the image in device memory.
    Stage,
    /// The firmware is written, and the cores are released and start up.
    Boot,
    /// The host checks that each core is ready, and marks it as taken.
    Claim,
    /// The image is copied into the code and data windows.
    Load,
    /// The host has the cores run the start symbol and the kernels.
    Dispatch,
}

/// The sort of an event, by the name that queries and logs give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Kind {
    /// A scratch buffer is filled with poison.
    Poison,
    /// The blob's headers are accepted.
    Validate,
    /// A segment is given its place in a window.
    Place,
    /// The loader gathers its addresses and tables.
    Descriptor,
    /// Part of a segment is copied or zero-filled in a scratch buffer.
    Segment,
    /// A RELA entry is read.
    Reloc,
    /// A link address is moved into the code or the data window.
    WindowSelect,
    /// A relocated value is written into a word or an immediate.
    Splice,
    /// Bytes are copied into the image.
    Image,
    /// The image's header is written.
    Header,
    /// The model notices a mistake.
    Finding,
    /// The loader refuses the blob.
    Status,
    /// Staging takes a step, frees an allocation or returns.
    Stage,
    /// Part of the image is copied to device memory.
    Upload,
    /// Firmware is written to one memory.
    Firmware,
    /// The host releases the cores, or an injection leaves them stalled.
    RunStall,
    /// The sequencer core releases the cores.
    Semaphore,
    /// A core leaves reset.
    Start,
    /// An instruction completes that is of no more specific kind.
    Exec,
    /// An instruction stores to memory.
    Store,
    /// An instruction calls a function or a handler.
    Call,
    /// An instruction returns from a function or from the dispatch vector.
    Return,
    /// A `wsr`, `xsr` or `wur` writes a register.
    SrWrite,
    /// A `wptlb` writes an MPU entry.
    MpuWrite,
    /// An instruction works on a cache.
    Cache,
    /// A frame is saved to the stack.
    Spill,
    /// A frame is restored from the stack.
    Fill,
    /// A core faults.
    Fault,
    /// A core stops.
    Stop,
    /// An injected failure overwrites a word.
    Inject,
    /// The host reads, judges or writes a core's claim word.
    Claim,
    /// A load or unload record is sent, or the start symbol is checked.
    Load,
    /// Part of the staged image is copied into a window.
    Dma,
    /// The host posts a request to core 0, or calls a kernel.
    Request,
    /// A core goes on after a `waiti` or a sleep.
    Wake,
    /// A request is answered, or a kernel's call ends.
    Reply,
    /// A core writes to the console.
    Console,
    /// A core enters the dispatch vector after a fault.
    Exception,
    /// A core enters the dispatch vector for an interrupt.
    Interrupt,
    /// A core enters the dispatch vector to spill a frame.
    Overflow,
    /// A core enters the dispatch vector to fill a frame.
    Underflow,
    /// `CCOUNT` reaches a `CCOMPARE`.
    Timer,
    /// A core waits for something that may yet come.
    Sleep,
    /// A `rer` or `wer` reads or writes an external register.
    External,
    /// The host writes part of a `--load` file.
    Input,
    /// A `MEMSET` record fills part of SBUF.
    Memset,
    /// iDMA runs a descriptor.
    Idma,
    /// One of the user's edits takes effect.
    Edit,
}

/// A set of kinds of event, with one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KindSet(u64);

impl KindSet {
    pub(crate) const INSTRUCTIONS: Self = Self::of(&[
        Kind::Exec,
        Kind::Store,
        Kind::Call,
        Kind::Return,
        Kind::SrWrite,
        Kind::MpuWrite,
        Kind::Cache,
        Kind::External,
    ]);

    /// The set that holds exactly these kinds.
    pub const fn of(kinds: &[Kind]) -> Self {
        match kinds {
            [] => Self(0),
            [first, rest @ ..] => Self::of(rest).with(*first),
        }
    }

    /// This set with `kind` added.
    #[inline]
    pub const fn with(self, kind: Kind) -> Self {
        Self(self.0 | 1 << kind as u8)
    }

    /// The kinds in the set, in the order in which [`Kind`] declares them.
    pub fn iter(self) -> impl Iterator<Item = Kind> {
        <Kind as strum::VariantArray>::VARIANTS
            .iter()
            .copied()
            .filter(move |&kind| self.contains(kind))
    }

    /// The kinds that are in either set.
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether `kind` is in the set.
    #[inline]
    pub fn contains(self, kind: Kind) -> bool {
        self.0 >> kind as u8 & 1 == 1
    }

    pub(crate) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
