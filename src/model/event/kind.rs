//! The names by which users sort events: phases and kinds.

use strum::{Display, EnumString, VariantArray, VariantNames};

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
    #[default]
    Prelink,
    Stage,
    Boot,
    Claim,
    Load,
    Dispatch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Kind {
    Poison,
    Validate,
    Place,
    Descriptor,
    Segment,
    Reloc,
    WindowSelect,
    Splice,
    Image,
    Header,
    Finding,
    Status,
    Stage,
    Upload,
    Firmware,
    RunStall,
    Semaphore,
    Start,
    Exec,
    Store,
    Call,
    Return,
    SrWrite,
    MpuWrite,
    Cache,
    Spill,
    Fill,
    Fault,
    Stop,
    Inject,
    Claim,
    Load,
    Dma,
    Request,
    Wake,
    Reply,
    Console,
    Exception,
    Interrupt,
    Overflow,
    Underflow,
    Timer,
    Sleep,
    External,
    Input,
    Memset,
    Idma,
    Edit,
}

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

    pub const fn of(kinds: &[Kind]) -> Self {
        match kinds {
            [] => Self(0),
            [first, rest @ ..] => Self::of(rest).with(*first),
        }
    }

    #[inline]
    pub const fn with(self, kind: Kind) -> Self {
        Self(self.0 | 1 << kind as u8)
    }

    pub fn iter(self) -> impl Iterator<Item = Kind> {
        <Kind as strum::VariantArray>::VARIANTS
            .iter()
            .copied()
            .filter(move |&kind| self.contains(kind))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn contains(self, kind: Kind) -> bool {
        self.0 >> kind as u8 & 1 == 1
    }

    pub(crate) fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
