//! The names by which users sort events: phases and kinds.

use super::core::EntryCause;
use super::prelink::Route;
use super::{Body, Event, Step};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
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

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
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
    pub const INSTRUCTIONS: Self = Self::of(&[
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

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl Step {
    #[inline]
    fn special_kinds(&self) -> impl Iterator<Item = Kind> {
        self.flat_effects()
            .iter()
            .filter_map(|flat| flat.shape.kind().event_kind())
    }
}

impl Event {
    /// An instruction with several effects is of each one's kind.
    #[inline]
    pub fn kinds(&self) -> KindSet {
        let first = KindSet::default().with(self.kind());
        match self {
            Self::Step(
                step @ Step {
                    body: Body::Long(_),
                    ..
                },
            ) => step.special_kinds().fold(first, KindSet::with),
            _ => first,
        }
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        match self {
            Self::Step(step) => step.special_kinds().next().unwrap_or(Kind::Exec),
            Self::Poison { .. } => Kind::Poison,
            Self::Validate(_) => Kind::Validate,
            Self::Place(_) => Kind::Place,
            Self::Descriptor(_) => Kind::Descriptor,
            Self::Segment(_) => Kind::Segment,
            Self::Reloc(_) => Kind::Reloc,
            Self::WindowSelect(_) => Kind::WindowSelect,
            Self::Splice(_) => Kind::Splice,
            Self::Transfer(transfer) => match transfer.route {
                Route::Image => Kind::Image,
                Route::Upload => Kind::Upload,
                Route::Dma => Kind::Dma,
            },
            Self::Header(_) => Kind::Header,
            Self::Finding(_) => Kind::Finding,
            Self::Status(_) => Kind::Status,
            Self::Stage(_) => Kind::Stage,
            Self::Firmware(_) => Kind::Firmware,
            Self::Release(super::Release::Semaphore) => Kind::Semaphore,
            Self::Release(_) => Kind::RunStall,
            Self::Start { .. } => Kind::Start,
            Self::Spill(_) => Kind::Spill,
            Self::Fill(_) => Kind::Fill,
            Self::Fault(_) => Kind::Fault,
            Self::Stop(_) => Kind::Stop,
            Self::Inject(_) => Kind::Inject,
            Self::Claim(_) => Kind::Claim,
            Self::Load(_) => Kind::Load,
            Self::Request(_) | Self::KernelCall(_) => Kind::Request,
            Self::Input(_) => Kind::Input,
            Self::Memset(_) => Kind::Memset,
            Self::Copy(_) => Kind::Idma,
            Self::Edit(_) => Kind::Edit,
            Self::Wake(_) => Kind::Wake,
            Self::Reply(_) | Self::KernelEnd(_) => Kind::Reply,
            Self::Console(_) => Kind::Console,
            Self::Timer(_) => Kind::Timer,
            Self::Sleep(_) => Kind::Sleep,
            Self::Vector(entry) => match entry.cause {
                EntryCause::Fault | EntryCause::DoubleFault => Kind::Exception,
                EntryCause::Interrupt(_) => Kind::Interrupt,
                EntryCause::Overflow | EntryCause::SpillAll => Kind::Overflow,
                EntryCause::Underflow => Kind::Underflow,
            },
        }
    }

    /// The phase that the event opens. Any other event belongs to the phase before it.
    pub fn opens(&self) -> Option<Phase> {
        match self {
            Self::Poison { .. } => Some(Phase::Prelink),
            Self::Stage(_) => Some(Phase::Stage),
            Self::Firmware(_) | Self::Release(_) => Some(Phase::Boot),
            Self::Inject(_) | Self::Claim(_) => Some(Phase::Claim),
            Self::Load(super::Load::Unload { .. }) => None,
            Self::Load(_) => Some(Phase::Load),
            Self::Request(_) | Self::KernelCall(_) => Some(Phase::Dispatch),
            _ => None,
        }
    }
}
