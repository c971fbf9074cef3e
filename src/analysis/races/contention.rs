//! Which bytes one core writes and another touches. Only those can race.

use super::accesses::WindowAccess;
use crate::address::{Addr, CoreId, MAX_CORES, Region};
use crate::isa::mpu::Access;
use crate::model::RangeSet;
use foldhash::HashMap;
use std::ops::Range;

/// Tiles often have short rows that lie far apart, so what is kept for each byte is kept in small pages.
pub const PAGE: usize = 256;
const WRITTEN: u16 = 1 << 8;

/// Cuts `bytes` at the edges of pages. Each part is a page's start, and a range of offsets in it.
#[inline]
pub fn by_pages(bytes: Region) -> impl Iterator<Item = (Addr, Range<usize>)> {
    let (start, end) = (bytes.base.0 as usize, bytes.end() as usize);
    (start / PAGE..end.div_ceil(PAGE)).map(move |page| {
        let base = page * PAGE;
        (
            Addr(base as u32),
            start.saturating_sub(base)..(end - base).min(PAGE),
        )
    })
}

/// Each byte has one bit for each core that has touched it, and one that says that it has been written.
#[derive(Default)]
pub struct Contention {
    pages: Vec<(Addr, Box<[u16; PAGE]>)>,
    positions: HashMap<Addr, usize>,
    /// The position of the page that each core touched last.
    latest: [usize; MAX_CORES],
}

impl Contention {
    #[inline]
    pub fn note(&mut self, core: CoreId, access: &WindowAccess) {
        let marks = 1 << core.index()
            | if access.access == Access::Store {
                WRITTEN
            } else {
                0
            };
        for (page, offsets) in by_pages(access.bytes) {
            let latest = &mut self.latest[core.index()];
            if self.pages.get(*latest).is_none_or(|known| known.0 != page) {
                *latest = *self.positions.entry(page).or_insert_with(|| {
                    self.pages.push((page, Box::new([0; _])));
                    self.pages.len() - 1
                });
            }
            self.pages[*latest].1[offsets]
                .iter_mut()
                .for_each(|byte| *byte |= marks);
        }
    }

    /// The addresses of the contended bytes.
    pub fn bytes(&self) -> RangeSet {
        let mut pages = Vec::from_iter(&self.pages);
        pages.sort_unstable_by_key(|&(start, _)| start);
        let mut contended = RangeSet::default();
        for (start, marks) in pages {
            for (address, _) in (u64::from(start.0)..)
                .zip(**marks)
                .filter(|&(_, marks)| marks >= WRITTEN && marks.count_ones() > 2)
            {
                contended.push(address..address + 1);
            }
        }
        contended
    }
}
