//! The hex pane's other look: a tile, as partitions by elements.

use color_eyre::eyre::{Result, bail, eyre};
use q7dbg::address::{Addr, Region, Rows};
use q7dbg::expr::{self, Element};
use q7dbg::timeline::Timeline;

const PARTITIONS: u32 = 128;
const USUAL_ROWS: Rows = Rows {
    size: 64,
    pitch: q7dbg::target::PARTITION_SIZE,
};

#[derive(Clone, Copy)]
pub struct Tile {
    pub start: Addr,
    pub(super) rows: Rows,
    pub partitions: u32,
    pub element: Element,
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    pub partition: u32,
    pub column: u32,
}

impl Tile {
    /// Picks a tile to show: the named one that holds `address`, or the input that was loaded in rows over `address`, or else the first
    /// input loaded in rows, unless `address` lies in a window.
    pub fn near(address: Addr, timeline: &Timeline) -> Self {
        let symbols = timeline.symbols();
        let is_shared = timeline.target().window_at(address).is_some();
        if let Some(named) = symbols
            .tile_at(address)
            .or(symbols.tiles().first().filter(|_| !is_shared))
        {
            return Self {
                start: named.start,
                rows: named.rows(),
                partitions: named.row_count(),
                element: named.element,
            };
        }
        let loaded = timeline.recipe().options.loads.iter().filter_map(|load| {
            let rows = load.rows?;
            Some(Self {
                start: expr::parse_range(&load.place, timeline.symbols())
                    .ok()?
                    .base,
                rows,
                partitions: (load.input.bytes.len() as u32).div_ceil(rows.size),
                element: Element::default(),
            })
        });
        let loaded: Vec<_> = loaded.collect();

        let sbuf = timeline
            .target()
            .sbuf()
            .filter(|&sbuf| address - sbuf < PARTITIONS * USUAL_ROWS.pitch);
        let start = sbuf.map_or(address, |sbuf| {
            sbuf + (address - sbuf) % USUAL_ROWS.pitch / USUAL_ROWS.size * USUAL_ROWS.size
        });
        let rows = if sbuf.is_some() {
            USUAL_ROWS
        } else {
            Rows {
                size: 32,
                pitch: 32,
            }
        };
        let found = loaded
            .iter()
            .find(|tile| tile.position(address).is_some())
            .or(loaded.first().filter(|_| !is_shared));
        found.copied().unwrap_or(Self {
            start,
            rows,
            partitions: PARTITIONS,
            element: Element::default(),
        })
    }

    /// Changes what `words` give: any of a place, `ROW:PITCH` and a type.
    pub fn with(mut self, words: &str, timeline: &Timeline) -> Result<Self> {
        for word in words.split_whitespace() {
            if let Ok(element) = word.parse() {
                self.element = element;
            } else if word.contains(':') {
                self.rows = word.parse().map_err(|cause| eyre!("{cause}"))?;
            } else {
                let start = expr::parse_range(word, timeline.symbols())
                    .map_err(|cause| eyre!("{cause}"))?
                    .base;
                let near = Self::near(start, timeline);
                self = Self {
                    start,
                    element: if timeline.symbols().tile_at(start).is_some() {
                        near.element
                    } else {
                        self.element
                    },
                    rows: if words.contains(':') {
                        self.rows
                    } else {
                        near.rows
                    },
                    ..near
                };
            }
        }
        if self.rows.size < self.element.size() {
            bail!("a row is too short for one {}", self.element);
        }
        Ok(self)
    }

    pub fn columns(&self) -> u32 {
        (self.rows.size / self.element.size()).max(1)
    }

    pub fn position(&self, address: Addr) -> Option<Position> {
        let offset = address - self.start;
        let partition = offset.checked_div(self.rows.pitch).unwrap_or(0);
        let column = (offset - partition * self.rows.pitch) / self.element.size();
        (partition < self.partitions && column < self.columns())
            .then_some(Position { partition, column })
    }

    pub fn at(&self, Position { partition, column }: Position) -> Region {
        Region::new(
            self.start + partition.wrapping_mul(self.rows.pitch) + column * self.element.size(),
            self.element.size(),
        )
    }

    pub(super) fn holds(&self, address: Addr) -> bool {
        self.position(address).is_some()
    }

    /// The element `down` partitions and `across` columns from the one at `address`. If `address`
    /// is outside the tile, it counts from the first element.
    pub(super) fn element_from(&self, address: Addr, down: i32, across: i32) -> Region {
        let Position { partition, column } = self.position(address).unwrap_or_default();
        self.at(Position {
            partition: partition
                .saturating_add_signed(down)
                .min(self.partitions - 1),
            column: column.saturating_add_signed(across).min(self.columns() - 1),
        })
    }
}
