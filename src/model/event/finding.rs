//! Findings: what is wrong although the loader, the host or the core carries on.

use super::core::Polled;
use super::prelink::{Half, Purpose};
use crate::address::{Addr, CoreId, LinkAddr};
use crate::formats::elf::RelocId;
use crate::isa::mpu::Access;
use crate::isa::pool::Opcode;
use crate::model::Location;
use crate::target::{Chip, Side};
use serde::{Deserialize, Serialize};
use strum::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, strum::EnumDiscriminants)]
#[strum_discriminants(name(FindingCode), doc = "The name of a finding.")]
#[strum_discriminants(derive(
    PartialOrd,
    Ord,
    Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames
))]
#[strum_discriminants(derive(Serialize, Deserialize))]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum_discriminants(strum(serialize_all = "kebab-case", ascii_case_insensitive))]
pub enum Finding {
    InvalidAccess {
        reloc: RelocId,
        site: Addr,
        value: Addr,
    },
    /// `opcode` is the low nibble of a 3-byte site that is not a `const16`.
    NotConst16 {
        reloc: RelocId,
        site: Location,
        half: Half,
        held: u16,
        expected: u16,
        opcode: Option<u8>,
    },
    WrongEncoding {
        reloc: RelocId,
        site: Location,
    },
    SegmentCut {
        side: Side,
        lead: u32,
        lost: u32,
    },
    PoisonSite {
        reloc: RelocId,
        site: Location,
    },
    Overlap {
        reloc: RelocId,
        earlier: RelocId,
        site: Location,
    },
    BiasedCode {
        reloc: RelocId,
        role: Purpose,
        address: LinkAddr,
    },
    UnpairedHalf {
        reloc: RelocId,
        addend: LinkAddr,
        half: Half,
    },
    StrayPointer {
        reloc: RelocId,
        value: LinkAddr,
    },
    BigEndian,
    PoisonUse {
        core: CoreId,
        pc: Addr,
        access: Access,
        at: Location,
    },
    UseAfterFree,
    ClaimedUnbooted,
    ScratchPointer {
        core: CoreId,
        pc: Addr,
        access: Access,
        address: Addr,
    },
    BadChecksum,
    /// The NEFF is for that chip, and runs on the model of trn3.
    OtherChip(Chip),
    NoBuildId {
        #[serde(deserialize_with = "crate::text::printable_field")]
        library: String,
    },
    /// `is_module` is for one of the runtime's own modules, in a file of its own.
    OpcodeNote {
        #[serde(deserialize_with = "crate::text::printable_field")]
        library: String,
        opcode: Opcode,
        is_module: bool,
    },
    /// The start symbol used its context, and returned this.
    StartRefused {
        result: u32,
    },
    OverBudget {
        part: BudgetPart,
        needed: u64,
        limit: u32,
    },
    BadKernel {
        #[serde(deserialize_with = "crate::text::printable_field")]
        name: String,
        flaw: KernelFlaw,
    },
    ConstructorsNotRun {
        function: Addr,
    },
    /// `is_padding` is for the compiler's padding of a loop.
    ForeignBundle {
        site: Site,
        is_padding: bool,
    },
    ExclusiveAccess {
        site: Site,
    },
    NoWindow {
        site: Site,
        touch: Touch,
    },
    RuntimeWindow {
        site: Site,
        touch: Touch,
    },
    UnloadedInput {
        site: Site,
        touch: Touch,
    },
    VectorMisaligned {
        site: Site,
        touch: Touch,
    },
    StackOverflow {
        site: Site,
        address: Addr,
        limit: Addr,
        kind: StackProblem,
    },
    /// `site` is the store. One to data counts only if it still stands on return.
    FirmwareOverwritten {
        site: Site,
        address: Addr,
        is_code: bool,
    },
    DmaNotRestored {
        site: Site,
        on_entry: Addr,
        on_return: Addr,
    },
    /// Without an access, the kernel returned.
    DmaUnwaited {
        site: Site,
        descriptor: Addr,
        touch: Option<Touch>,
    },
    /// Without a first word, the descriptor could not be fetched.
    DmaError {
        site: Site,
        descriptor: Addr,
        control: Option<u32>,
        /// The end of the copy whose address is 0, if that is the error.
        null_end: Option<Access>,
    },
    DmaNoMemw {
        site: Site,
        descriptor: Addr,
        stored: Addr,
    },
    SpinWait {
        #[serde(deserialize_with = "crate::text::printable_field")]
        kernel: String,
        waiters: Vec<Waiter>,
        returned: Vec<CoreId>,
    },
    /// `site` is the call.
    NullCall {
        site: Site,
    },
    /// `outside` of the record's partitions reach beyond the windows, the first at `address`.
    MemsetCut {
        record: u32,
        outside: u8,
        partitions: u8,
        address: Addr,
    },
    /// `name` has the variable and its function.
    UninitialisedLocal {
        site: Site,
        #[serde(deserialize_with = "crate::text::printable_field")]
        name: String,
        usage: Usage,
    },
}

/// What is done with a value that was never set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Usage {
    Branch,
    Address,
    Result,
}

/// An instruction on a core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub core: CoreId,
    pub pc: Addr,
}

/// An access by an instruction, or by the copy that it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Touch {
    pub(crate) access: Access,
    pub address: Addr,
    pub(crate) is_by_dma: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum BudgetPart {
    Code,
    Data,
    Image,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum KernelFlaw {
    OutsideCode(LinkAddr),
    NoEntry(LinkAddr),
    NoSuchKernel,
    NoSuchLibrary(#[serde(deserialize_with = "crate::text::printable_field")] String),
    PastTheList { row: u8, rows: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StackProblem {
    /// The stack pointer fell below the limit, inside so many calls.
    Below { calls: u32 },
    /// iDMA touched the stack there.
    TooDeepForDma,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiter {
    pub site: Site,
    pub polled: Vec<Polled>,
}

impl Finding {
    pub fn code(&self) -> FindingCode {
        self.into()
    }

    pub fn severity(&self) -> Severity {
        match self {
            Self::UnpairedHalf { .. }
            | Self::StrayPointer { .. }
            | Self::ScratchPointer { .. }
            | Self::BigEndian
            | Self::BadChecksum
            | Self::OtherChip(_)
            | Self::OpcodeNote {
                is_module: true, ..
            }
            | Self::StartRefused { .. }
            | Self::OverBudget {
                part: BudgetPart::Image,
                ..
            }
            | Self::ConstructorsNotRun { .. }
            | Self::RuntimeWindow { .. }
            | Self::UnloadedInput { .. }
            | Self::StackOverflow {
                kind: StackProblem::TooDeepForDma,
                ..
            }
            | Self::UninitialisedLocal { .. }
            | Self::DmaNoMemw { .. } => Severity::Warning,
            _ => Severity::Error,
        }
    }

    /// The instruction that it is about; of several, the first.
    pub fn site(&self) -> Option<Site> {
        match *self {
            Self::PoisonUse { core, pc, .. } | Self::ScratchPointer { core, pc, .. } => {
                Some(Site { core, pc })
            }
            Self::ForeignBundle { site, .. }
            | Self::ExclusiveAccess { site }
            | Self::NoWindow { site, .. }
            | Self::RuntimeWindow { site, .. }
            | Self::UnloadedInput { site, .. }
            | Self::VectorMisaligned { site, .. }
            | Self::StackOverflow { site, .. }
            | Self::FirmwareOverwritten { site, .. }
            | Self::DmaNotRestored { site, .. }
            | Self::DmaUnwaited { site, .. }
            | Self::DmaError { site, .. }
            | Self::NullCall { site }
            | Self::UninitialisedLocal { site, .. }
            | Self::DmaNoMemw { site, .. } => Some(site),
            Self::SpinWait { ref waiters, .. } => waiters.first().map(|waiter| waiter.site),
            _ => None,
        }
    }

    pub fn core(&self) -> Option<CoreId> {
        self.site().map(|site| site.core)
    }

    /// The address, as its core sees it, that it is about.
    pub fn address(&self) -> Option<Addr> {
        match *self {
            Self::RuntimeWindow { touch, .. }
            | Self::UnloadedInput { touch, .. }
            | Self::VectorMisaligned { touch, .. }
            | Self::DmaUnwaited {
                touch: Some(touch), ..
            } => Some(touch.address),
            Self::StackOverflow { address, .. }
            | Self::FirmwareOverwritten { address, .. }
            | Self::DmaNoMemw {
                stored: address, ..
            }
            | Self::DmaError {
                descriptor: address,
                ..
            } => Some(address),
            _ => None,
        }
    }

    pub fn reloc(&self) -> Option<RelocId> {
        match *self {
            Self::InvalidAccess { reloc, .. }
            | Self::NotConst16 { reloc, .. }
            | Self::WrongEncoding { reloc, .. }
            | Self::PoisonSite { reloc, .. }
            | Self::Overlap { reloc, .. }
            | Self::BiasedCode { reloc, .. }
            | Self::UnpairedHalf { reloc, .. }
            | Self::StrayPointer { reloc, .. } => Some(reloc),
            _ => None,
        }
    }

    /// The byte that it is about.
    pub(crate) fn location(&self) -> Option<Location> {
        match *self {
            Self::NotConst16 { site, .. }
            | Self::WrongEncoding { site, .. }
            | Self::PoisonSite { site, .. }
            | Self::Overlap { site, .. }
            | Self::PoisonUse { at: site, .. } => Some(site),
            _ => None,
        }
    }
}
