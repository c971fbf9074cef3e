//! Findings: what is wrong although the loader, the host or the core carries on.

use super::{Half, Purpose};
use crate::address::{Addr, CoreId, LinkAddr};
use crate::elf::RelocId;
use crate::isa::mpu::Access;
use crate::target::Side;

use crate::model::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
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
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames
))]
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
}

impl FindingCode {
    pub fn severity(self) -> Severity {
        match self {
            Self::UnpairedHalf | Self::StrayPointer | Self::ScratchPointer | Self::BigEndian => {
                Severity::Warning
            }
            _ => Severity::Error,
        }
    }
}

impl Finding {
    pub fn code(&self) -> FindingCode {
        self.into()
    }

    pub fn core(&self) -> Option<CoreId> {
        if let Self::PoisonUse { core, .. } | Self::ScratchPointer { core, .. } = self {
            Some(*core)
        } else {
            None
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
    pub fn location(&self) -> Option<Location> {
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
