//! A byte together with where it came from, and the writes that set bytes.

use super::{Location, Span};

/// The byte with which the loader fills its scratch buffers before it copies a segment in.
pub const POISON: u8 = 0xA5;

/// What put a byte there. It travels with the byte through copies, so data that happens to be 0xA5
/// is not poison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
pub enum Origin {
    /// Nothing has written the byte.
    #[default]
    #[strum(to_string = "never written")]
    Unwritten,
    /// The loader filled it with [`POISON`].
    #[strum(to_string = "poison")]
    Poison,
    /// The loader copied it from a segment of the blob.
    #[strum(to_string = "copied from the blob")]
    Copied,
    /// It was filled with zero during loading.
    #[strum(to_string = "zero-filled")]
    Zeroed,
    /// The loader wrote it while applying a relocation.
    #[strum(to_string = "relocated")]
    Relocated,
    /// It is part of the header of the `UCPL ` image.
    #[strum(to_string = "image header")]
    Header,
    /// It was loaded from a firmware file.
    #[strum(to_string = "firmware image")]
    Firmware,
    /// The host wrote it, or one of the user's edits did.
    #[strum(to_string = "written by the host")]
    Host,
    /// A core stored it, or its iDMA copied it there.
    #[strum(to_string = "stored by a core")]
    Stored,
}

/// One byte of memory, with its origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    /// The value of the byte.
    pub value: u8,
    /// What put the byte there.
    pub origin: Origin,
}

impl Cell {
    /// A byte that the loader has poisoned.
    pub const POISON: Self = Self {
        value: POISON,
        origin: Origin::Poison,
    };
    pub(crate) const ZEROED: Self = Self {
        value: 0,
        origin: Origin::Zeroed,
    };

    /// The values of `cells`, without their origins.
    pub fn values(cells: &[Cell]) -> Vec<u8> {
        cells.iter().map(|cell| cell.value).collect()
    }
}

/// The bytes of a write, borrowed in whichever form the writer has them.
#[derive(Clone, Copy, Debug)]
pub enum Data<'a> {
    /// One cell, repeated this many times.
    Fill(Cell, u32),
    /// Values that all have the same origin.
    Bytes(&'a [u8], Origin),
    /// Cells, each with its own origin.
    Cells(&'a [Cell]),
    /// Values, and the origin of each.
    Planes(&'a [u8], &'a [Origin]),
}

impl Data<'_> {
    /// Fills `values` and `origins` with this data, leaving out its first `skipped` bytes.
    #[inline]
    pub(crate) fn copy_to(self, skipped: usize, values: &mut [u8], origins: &mut [Origin]) {
        let part = skipped..skipped + values.len();
        match self {
            Self::Fill(cell, _) => {
                values.fill(cell.value);
                origins.fill(cell.origin);
            }
            Self::Bytes(bytes, origin) => {
                values.copy_from_slice(&bytes[part]);
                origins.fill(origin);
            }
            Self::Planes(bytes, own) => {
                values.copy_from_slice(&bytes[part.clone()]);
                origins.copy_from_slice(&own[part]);
            }
            Self::Cells(cells) => {
                for ((value, origin), cell) in values.iter_mut().zip(origins).zip(&cells[part]) {
                    (*value, *origin) = (cell.value, cell.origin);
                }
            }
        }
    }
}

/// Some bytes that an event carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    /// One cell, repeated this many times.
    Fill(Cell, u32),
    /// Each cell by itself.
    Cells(Vec<Cell>),
}

impl Contents {
    pub(crate) fn data(&self) -> Data<'_> {
        match self {
            Self::Fill(cell, length) => Data::Fill(*cell, *length),
            Self::Cells(cells) => Data::Cells(cells),
        }
    }

    /// How many bytes it stands for.
    pub fn size(&self) -> u32 {
        match self {
            Self::Fill(_, length) => *length,
            Self::Cells(cells) => cells.len() as u32,
        }
    }

    /// How many cells are stored individually. A fill stores none.
    pub(crate) fn bulk(&self) -> usize {
        if let Self::Cells(cells) = self {
            cells.len()
        } else {
            0
        }
    }
}

/// What an event does to memory.
#[derive(Clone, Copy, Debug)]
pub struct Write<'a> {
    /// Where the first byte goes.
    pub to: Location,
    /// The bytes that are written.
    pub data: Data<'a>,
}

impl Write<'_> {
    /// The bytes of memory that the write covers.
    #[inline]
    pub fn span(&self) -> Span {
        self.to.span(match self.data {
            Data::Fill(_, length) => length,
            Data::Bytes(bytes, _) | Data::Planes(bytes, _) => bytes.len() as u32,
            Data::Cells(cells) => cells.len() as u32,
        })
    }

    /// Applies the write to `cells`, a copy of the memory at `at`, wherever the two overlap.
    #[inline]
    pub fn apply_to(&self, at: Location, cells: &mut [Cell]) {
        let Some(common) = self.span().intersection(at.span(cells.len() as u32)) else {
            return;
        };
        let target =
            &mut cells[(common.region.base - at.address) as usize..][..common.region.size as usize];
        let skipped = (common.region.base - self.to.address) as usize;
        match self.data {
            Data::Fill(cell, _) => target.fill(cell),
            Data::Cells(cells) => target.copy_from_slice(&cells[skipped..][..target.len()]),
            Data::Planes(values, origins) => {
                let pairs = values[skipped..].iter().zip(&origins[skipped..]);
                target
                    .iter_mut()
                    .zip(pairs)
                    .for_each(|(cell, (&value, &origin))| *cell = Cell { value, origin });
            }
            Data::Bytes(bytes, origin) => {
                target
                    .iter_mut()
                    .zip(&bytes[skipped..])
                    .for_each(|(cell, &value)| *cell = Cell { value, origin });
            }
        }
    }
}
