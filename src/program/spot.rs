//! The ids of a program's files and sections, and a place in one.

use crate::address::Addr;

/// The position of a file in its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId(pub(super) usize);

/// The position of a section among all those of its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId(pub(super) usize);

impl SectionId {
    /// The spot at `address` in this section.
    pub fn at(self, address: Addr) -> Spot {
        Spot {
            section: Some(self),
            address,
        }
    }
}

/// A place in a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    /// The section that holds it, or `None` for a device address that none holds, or several do.
    pub section: Option<SectionId>,
    /// A device address, or a link address in a section that is not on the device.
    pub address: Addr,
}

impl Spot {
    /// A device address that is tied to no section.
    pub fn bare(address: Addr) -> Self {
        Self {
            section: None,
            address,
        }
    }

    /// The spot at another address in the same section.
    pub fn with_address(self, address: Addr) -> Self {
        Self { address, ..self }
    }
}
