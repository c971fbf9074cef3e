//! The ids of a program's files and sections, and a place in one.

use crate::address::Addr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId(pub(super) usize);

impl SectionId {
    pub fn at(self, address: Addr) -> Spot {
        Spot {
            section: Some(self),
            address,
        }
    }
}

/// A place in a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    /// `None` for a device address that no section holds, or that several do.
    pub section: Option<SectionId>,
    pub address: Addr,
}

impl Spot {
    pub fn bare(address: Addr) -> Self {
        Self {
            section: None,
            address,
        }
    }

    pub fn with_address(self, address: Addr) -> Self {
        Self { address, ..self }
    }
}
