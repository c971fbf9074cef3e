//! A byte together with where it came from, and the writes that set bytes.

use super::{Location, Span};

pub const POISON: u8 = 0xA5;

/// What put a byte there. It travels with the byte through copies, so data that happens to be 0xA5
/// is not poison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
pub enum Origin {
    #[default]
    #[strum(to_string = "never written")]
    Unwritten,
    #[strum(to_string = "poison")]
    Poison,
    #[strum(to_string = "copied from the blob")]
    Copied,
    #[strum(to_string = "zero-filled")]
    Zeroed,
    #[strum(to_string = "relocated")]
    Relocated,
    #[strum(to_string = "image header")]
    Header,
    #[strum(to_string = "firmware image")]
    Firmware,
    #[strum(to_string = "written by the host")]
    Host,
    #[strum(to_string = "stored by a core")]
    Stored,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    pub value: u8,
    pub origin: Origin,
}

impl Cell {
    pub const POISON: Self = Self {
        value: POISON,
        origin: Origin::Poison,
    };
    pub(crate) const ZEROED: Self = Self {
        value: 0,
        origin: Origin::Zeroed,
    };

    pub fn values(cells: &[Cell]) -> Vec<u8> {
        cells.iter().map(|cell| cell.value).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Data<'a> {
    Fill(Cell, u32),
    Bytes(&'a [u8], Origin),
    Cells(&'a [Cell]),
    /// Values, and the origin of each.
    Planes(&'a [u8], &'a [Origin]),
}

impl Data<'_> {
    /// Fills `values` and `origins` with its bytes from the `skipped`th on.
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
    /// One cell, so many times.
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

    /// How many bytes it holds one by one.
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
    pub to: Location,
    pub data: Data<'a>,
}

impl Write<'_> {
    #[inline]
    pub fn span(&self) -> Span {
        self.to.span(match self.data {
            Data::Fill(_, length) => length,
            Data::Bytes(bytes, _) | Data::Planes(bytes, _) => bytes.len() as u32,
            Data::Cells(cells) => cells.len() as u32,
        })
    }

    /// Sets those of `cells`, which lie at `at`, that this write covers.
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
