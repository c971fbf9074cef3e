//! Arrays in the windows, by name.

use super::Input;
use crate::address::{Addr, Region, Rows};
use crate::formats::element::Element;

/// The most axes that a tile has.
pub const MOST_AXES: usize = 8;

/// An array in a window. Its first axis gives the rows, unless it has only one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    /// The name by which places, expressions and messages know it.
    pub name: String,
    /// The type of its elements.
    pub element: Element,
    /// How many elements it has along each axis.
    pub shape: Vec<u32>,
    /// The address of its first element.
    pub start: Addr,
    /// The distance in bytes from the start of one row to the start of the next.
    pub pitch: u32,
    /// Whether the kernels must write all of it.
    pub is_output: bool,
}

/// What a tile must hold after the last call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpectedTile {
    /// The tile's name.
    pub tile: String,
    /// The file's name, and its elements in C order.
    pub input: Input,
}

impl Tile {
    /// Whether it has a shape, fits below the top of memory, and has rows that do not overlap.
    pub(crate) fn is_possible(&self) -> bool {
        let size = self
            .shape
            .iter()
            .try_fold(self.element.size(), |size, &count| size.checked_mul(count));
        (1..=MOST_AXES).contains(&self.shape.len())
            && size.is_some_and(|size| size > 0)
            && self.pitch >= self.rows().size
            && u64::from(self.start.0)
                + u64::from(self.row_count() - 1) * u64::from(self.pitch)
                + u64::from(self.rows().size)
                <= u32::MAX.into()
    }

    /// How many rows it has.
    pub fn row_count(&self) -> u32 {
        if self.shape.len() > 1 {
            self.shape[0]
        } else {
            1
        }
    }

    /// How its bytes lie in memory.
    pub fn rows(&self) -> Rows {
        let inner = &self.shape[usize::from(self.shape.len() > 1)..];
        Rows {
            size: inner.iter().product::<u32>() * self.element.size(),
            pitch: self.pitch,
        }
    }

    /// How many bytes its elements have in all.
    pub fn size(&self) -> u32 {
        self.row_count() * self.rows().size
    }

    /// Whether there are no gaps between its rows.
    pub fn is_dense(&self) -> bool {
        self.row_count() == 1 || self.pitch == self.rows().size
    }

    /// Its bytes without the gaps, in order.
    pub fn regions(&self) -> impl Iterator<Item = Region> + use<> {
        let whole = Rows {
            size: self.size(),
            pitch: 0,
        };
        if self.is_dense() { whole } else { self.rows() }.regions(self.start, self.size())
    }

    /// The addresses from its first byte to its last.
    pub fn extent(&self) -> Region {
        Region::new(
            self.start,
            (self.row_count() - 1) * self.pitch + self.rows().size,
        )
    }

    /// Where the byte at `address` lies among the elements, without the gaps.
    #[inline]
    pub(crate) fn offset_of(&self, address: Addr) -> Option<u32> {
        let (offset, size) = (address - self.start, self.rows().size);
        let (row, column) = (offset / self.pitch, offset % self.pitch);
        (row < self.row_count() && column < size).then(|| row * size + column)
    }

    /// Whether all of `bytes` are its own.
    #[inline]
    pub fn holds(&self, bytes: Region) -> bool {
        let last = bytes.size.saturating_sub(1);
        self.offset_of(bytes.base)
            .is_some_and(|first| self.offset_of(bytes.base + last) == first.checked_add(last))
    }

    /// The name of the element that holds `address`, as in `y[21][6]`.
    pub fn element_at(&self, address: Addr) -> Option<String> {
        let mut number = self.offset_of(address)? / self.element.size();
        let mut indexes = String::new();
        for &count in self.shape.iter().rev() {
            indexes.insert_str(0, &format!("[{}]", number % count));
            number /= count;
        }
        Some(format!("{}{indexes}", self.name))
    }

    /// Its byte that lies nearest to `address`.
    pub(crate) fn nearest_to(&self, address: Addr) -> Addr {
        let row = (address.0.saturating_sub(self.start.0) / self.pitch).min(self.row_count() - 1);
        let in_row = |row: u32| {
            let first = self.start + row * self.pitch;
            address.clamp(first, first + (self.rows().size - 1))
        };
        let rows = [row, (row + 1).min(self.row_count() - 1)].map(in_row);
        rows[usize::from(rows[1].0.abs_diff(address.0) < rows[0].0.abs_diff(address.0))]
    }

    /// Its type and shape, as in `int32:32x16`.
    pub fn form(&self) -> String {
        self.element.with_shape(&self.shape)
    }
}
