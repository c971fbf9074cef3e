//! Which bytes one core writes and another touches. Only those can race.

use super::accesses::WindowAccess;
use crate::address::{Addr, CoreId, MAX_CORES, Region};
use crate::isa::mpu::Access;
use crate::model::RangeSet;
use foldhash::HashMap;
use std::ops::Range;

/// Tiles often have short rows that lie far apart, so what is kept for each byte is kept in small pages.
pub const PAGE: usize = 256;

/// Cuts `bytes` at the multiples of `SIZE`. Each part is such a multiple, and a range of offsets from it.
#[inline(always)]
pub fn cut_at<const SIZE: usize>(bytes: Region) -> impl Iterator<Item = (Addr, Range<usize>)> {
    let (start, end) = (bytes.base.0 as usize, bytes.end() as usize);
    (start / SIZE..end.div_ceil(SIZE)).map(move |part| {
        let base = part * SIZE;
        (
            Addr(base as u32),
            start.saturating_sub(base)..(end - base).min(SIZE),
        )
    })
}

/// What has happened to 64 bytes. Each word has one bit for each of them.
#[derive(Clone, Copy, Default)]
struct Marks {
    touched: [u64; MAX_CORES],
    written: u64,
}

#[derive(Default)]
pub struct Contention {
    pages: Vec<(Addr, Box<[Marks; PAGE / 64]>)>,
    positions: HashMap<Addr, usize>,
    /// The position of the page that each core touched last.
    latest: [usize; MAX_CORES],
}

impl Contention {
    #[inline]
    pub fn note(&mut self, core: CoreId, access: &WindowAccess) {
        for (line, offsets) in cut_at::<64>(access.bytes) {
            let (page, latest) = (line - line.0 % PAGE as u32, self.latest[core.index()]);
            let position = match self.pages.get(latest) {
                Some(known) if known.0 == page => latest,
                _ => self.turn_to(core, page),
            };
            let bits = !u64::MAX.unbounded_shl(offsets.len() as u32) << offsets.start;
            let marks = &mut self.pages[position].1[line.0 as usize % PAGE / 64];
            marks.touched[core.index()] |= bits;
            marks.written |= if access.access == Access::Store {
                bits
            } else {
                0
            };
        }
    }

    /// Finds or makes the page that `core` goes on to, and gives its position.
    #[inline(never)]
    fn turn_to(&mut self, core: CoreId, page: Addr) -> usize {
        self.latest[core.index()] = *self.positions.entry(page).or_insert_with(|| {
            self.pages.push((page, Box::default()));
            self.pages.len() - 1
        });
        self.latest[core.index()]
    }

    /// The addresses of the contended bytes.
    pub fn bytes(&self) -> RangeSet {
        let mut pages = Vec::from_iter(&self.pages);
        pages.sort_unstable_by_key(|&(start, _)| start);
        let mut contended = RangeSet::default();
        for (start, all) in pages {
            for (first, marks) in (u64::from(start.0)..).step_by(64).zip(&**all) {
                let add = |(once, twice): (u64, u64), own: &u64| (once | own, twice | once & own);
                let bits = marks.touched.iter().fold((0, 0), add).1 & marks.written;
                let offsets = (bits.trailing_zeros()..64).filter(|offset| bits >> offset & 1 == 1);
                offsets
                    .map(|offset| first + u64::from(offset))
                    .for_each(|address| contended.push(address..address + 1));
            }
        }
        contended
    }
}
