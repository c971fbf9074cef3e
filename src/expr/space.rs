//! The address spaces that users look at, and searches through their bytes.

use crate::address::{Addr, CoreId, Region};
use crate::model::{Bank, Cell, EventIndex, EventRange, Location, PAGE_SIZE, State};
use crate::target::Side;
use crate::timeline::{Direction, Timeline};
use crate::trace::Result;
use std::collections::BTreeSet;
use strum::{Display, EnumIter, EnumString, VariantNames};

const PAGE: u32 = PAGE_SIZE as u32;

/// An address space whose bytes a user can look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames, EnumIter)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Space {
    /// The loader's buffer on the host for the code window, at that window's device addresses.
    CodeScratch,
    /// The loader's buffer on the host for the data window, at that window's device addresses.
    DataScratch,
    /// The `UCPL ` image on the host, addressed from 0.
    Image,
    /// The image's copy in device memory, addressed from 0.
    Staged,
    /// The memory that a core sees: the RAM that the cores share, and its own DRAM.
    Memory,
}

/// A space, and the core whose DRAM shows in `memory`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    /// The address space that is shown.
    pub space: Space,
    /// The core whose own DRAM shows, if the space is `memory`.
    pub core: CoreId,
}

impl View {
    /// The view that shows `bank`; `core` is kept where the bank belongs to none.
    pub fn of(bank: Bank, core: CoreId) -> Self {
        match bank {
            Bank::Scratch(Side::Code) => Self {
                space: Space::CodeScratch,
                core,
            },
            Bank::Scratch(Side::Data) => Self {
                space: Space::DataScratch,
                core,
            },
            Bank::Image => Self {
                space: Space::Image,
                core,
            },
            Bank::Staged => Self {
                space: Space::Staged,
                core,
            },
            Bank::Shared => Self {
                space: Space::Memory,
                core,
            },
            Bank::Private(core) => Self {
                space: Space::Memory,
                core,
            },
        }
    }

    pub(crate) fn banks(self) -> Vec<Bank> {
        match self.space {
            Space::CodeScratch => vec![Bank::Scratch(Side::Code)],
            Space::DataScratch => vec![Bank::Scratch(Side::Data)],
            Space::Image => vec![Bank::Image],
            Space::Staged => vec![Bank::Staged],
            Space::Memory => vec![Bank::Shared, Bank::Private(self.core)],
        }
    }

    /// Finds the bank that holds `address` in this view.
    pub fn locate(self, timeline: &Timeline, address: Addr) -> Location {
        if self.space == Space::Memory {
            timeline.locate(self.core, address)
        } else {
            self.banks()[0].at(address)
        }
    }

    /// The addresses that exist, in order. An image has none until some of it is written.
    pub fn extents(self, timeline: &Timeline, state: &State) -> Vec<Region> {
        let target = timeline.target();
        let mut extents = match self.space {
            Space::CodeScratch => vec![target.code_window],
            Space::DataScratch => vec![target.data_window],
            Space::Image => vec![Region::new(Addr(0), state.host.image_size)],
            Space::Staged => vec![Region::new(Addr(0), state.host.staged_size)],
            Space::Memory if target.sparse => [0, 1 << 31]
                .map(|base| Region::new(Addr(base), 1 << 31))
                .to_vec(),
            Space::Memory => timeline
                .memory_map()
                .regions()
                .iter()
                .map(|row| row.region)
                .collect(),
        };
        extents.retain(|extent| extent.size > 0);
        extents.sort_by_key(|extent| extent.base);
        extents
    }

    /// The bytes of `region` just before event `next`.
    pub fn read(self, timeline: &Timeline, next: EventIndex, region: Region) -> Result<Vec<Cell>> {
        match self.space {
            Space::Memory => timeline.read_as(next, self.core, region),
            _ => timeline.read(next, self.banks()[0].span(region)),
        }
    }

    /// The pages that `events` may have written, in order. A few more do no harm.
    pub fn pages(self, timeline: &Timeline, events: EventRange) -> Vec<Region> {
        let banks = self.banks();
        let pages = timeline
            .summaries_in(events)
            .flat_map(|summary| banks.iter().flat_map(|&bank| summary.pages_of(bank)));
        pages
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|base| Region::new(base, PAGE))
            .collect()
    }

    /// Finds the nearest hit beyond `from`, or the first in that direction if there is no `from`.
    /// `hits` gives the offsets of the hits in one page.
    fn nearest(
        pages: Vec<Region>,
        from: Option<Addr>,
        direction: Direction,
        mut hits: impl FnMut(Region) -> Result<Vec<usize>>,
    ) -> Result<Option<Addr>> {
        let is_beyond = |address: &Addr| {
            from.is_none_or(|from| {
                if direction == Direction::Forward {
                    *address > from
                } else {
                    *address < from
                }
            })
        };
        for page in direction
            .order(pages.into_iter())
            .filter(|page| is_beyond(&page.base) || is_beyond(&(page.base + (PAGE - 1))))
        {
            if let Some(address) = direction
                .order(hits(page)?.into_iter())
                .map(|offset| page.base + offset as u32)
                .find(is_beyond)
            {
                return Ok(Some(address));
            }
        }
        Ok(None)
    }

    /// The nearest place beyond `from` where written bytes spell `needle`, just before event
    /// `next`.
    pub fn find_bytes(
        self,
        timeline: &Timeline,
        next: EventIndex,
        needle: &[u8],
        from: Option<Addr>,
        direction: Direction,
    ) -> Result<Option<Addr>> {
        Self::nearest(self.pages(timeline, next.past()), from, direction, |page| {
            let reach =
                (u64::from(PAGE) + needle.len() as u64 - 1).min((1 << 32) - u64::from(page.base.0));
            let cells = self.read(timeline, next, Region::new(page.base, reach as u32))?;
            let spells = |window: &[Cell]| {
                window
                    .iter()
                    .zip(needle)
                    .all(|(cell, &byte)| cell.value == byte && *cell != Cell::default())
            };
            Ok(cells
                .windows(needle.len().max(1))
                .enumerate()
                .filter(|(_, window)| spells(window))
                .map(|(offset, _)| offset)
                .collect())
        })
    }

    /// The nearest byte beyond `from` whose value differs between the two `moments`.
    pub fn find_change(
        self,
        timeline: &Timeline,
        moments: [EventIndex; 2],
        from: Option<Addr>,
        direction: Direction,
    ) -> Result<Option<Addr>> {
        let between = moments[0].min(moments[1]).until(moments[0].max(moments[1]));
        Self::nearest(self.pages(timeline, between), from, direction, |page| {
            let before = self.read(timeline, moments[0], page)?;
            let after = self.read(timeline, moments[1], page)?;
            Ok((0..before.len())
                .filter(|&offset| before[offset].value != after[offset].value)
                .collect())
        })
    }
}
