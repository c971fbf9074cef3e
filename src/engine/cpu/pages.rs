//! The pages that a core may use, each with flags that say where an access needs more than its bytes.

use crate::address::{Addr, Region};
use crate::isa::mpu::{Access, Ring};
use crate::model::{PAGE_BITS, PAGE_SIZE, PageId};
use crate::target::Sharing;

const ENTRIES: usize = 4096;
/// A page's flags have one bit for each so many of its bytes.
pub const LINE: u32 = PAGE_SIZE as u32 / u32::BITS;

/// A table in which each key has one place, and which takes no longer to clear than it took to fill.
pub struct DirectMapped<T> {
    entries: Box<[T; ENTRIES]>,
    filled: Vec<usize>,
}

impl<T: Copy + Default + PartialEq> Default for DirectMapped<T> {
    fn default() -> Self {
        Self {
            entries: Box::new([T::default(); ENTRIES]),
            filled: Vec::new(),
        }
    }
}

impl<T: Copy + Default + PartialEq> DirectMapped<T> {
    /// It may be another key's entry, or the default.
    #[inline(always)]
    pub fn get(&self, key: u32) -> &T {
        &self.entries[key as usize % ENTRIES]
    }

    pub fn insert(&mut self, key: u32, entry: T) {
        let place = key as usize % ENTRIES;
        if std::mem::replace(&mut self.entries[place], entry) == T::default() {
            self.filled.push(place);
        }
    }

    pub fn remove_if(&mut self, test: impl Fn(&T) -> bool) {
        self.filled.retain(|&place| {
            let goes = test(&self.entries[place]);
            if goes {
                self.entries[place] = T::default();
            }
            !goes
        });
    }
}

/// A page that the MPU allows, and that is RAM from end to end.
#[derive(Clone, Copy, PartialEq)]
pub struct AllowedPage {
    pub start: Addr,
    pub id: PageId,
    /// One bit for each line that some check watches.
    pub watched: u32,
    /// Whether it lies in a window, and nothing else about it is watched.
    pub is_only_timed: bool,
    pub sharing: Sharing,
}

impl Default for AllowedPage {
    /// No access leads to this start.
    fn default() -> Self {
        Self {
            start: Addr(u32::MAX),
            id: PageId::default(),
            watched: 0,
            is_only_timed: false,
            sharing: Sharing::Shared,
        }
    }
}

/// No run depends on what this holds.
pub struct PageCache {
    by_access: [DirectMapped<AllowedPage>; 3],
    pub ring: Ring,
    /// How often the rights have changed.
    pub rights_changes: u64,
}

impl Default for PageCache {
    fn default() -> Self {
        Self {
            by_access: Default::default(),
            ring: Ring::Kernel,
            rights_changes: 0,
        }
    }
}

pub fn page_around(address: Addr) -> Region {
    Region::new(Addr(address.0 >> PAGE_BITS << PAGE_BITS), PAGE_SIZE as u32)
}

/// A tile has a row in each partition, and those lie a power of two apart.
#[inline(always)]
fn key_of(address: Addr) -> u32 {
    (address.0 >> PAGE_BITS) + (address.0 >> 24)
}

impl PageCache {
    /// The page of an access of `size` bytes, if it is known and the access is aligned.
    #[inline(always)]
    pub fn get(&self, access: Access, address: Addr, size: u32) -> Option<&AllowedPage> {
        let page = self.by_access[access as usize].get(key_of(address));
        (page.start.0 == address.0 & (u32::MAX << PAGE_BITS | (size - 1))).then_some(page)
    }

    /// The same, if no check needs to see the access. Every page has the flags in `watched`.
    #[inline(always)]
    pub fn unwatched(
        &self,
        access: Access,
        address: Addr,
        size: u8,
        watched: u32,
    ) -> Option<&AllowedPage> {
        let page = self.get(access, address, size.into())?;
        let watched = page.watched | watched;
        if watched == 0 {
            return Some(page);
        }
        std::hint::cold_path();
        (watched >> (address.0 / LINE % u32::BITS) & 1 == 0).then_some(page)
    }

    /// As [`Self::get`], if the access has only to wait for its turn and take its time.
    #[inline(always)]
    pub fn only_timed(
        &self,
        access: Access,
        address: Addr,
        size: u8,
        watched: u32,
    ) -> Option<&AllowedPage> {
        self.get(access, address, size.into())
            .filter(|page| page.is_only_timed && watched == 0)
    }

    /// As [`Self::unwatched`], for one to 64 bytes at any address, or at a multiple of their number if they `must_be_aligned`.
    #[inline(always)]
    pub fn unwatched_span(
        &self,
        access: Access,
        address: Addr,
        size: u8,
        must_be_aligned: bool,
        watched: u32,
    ) -> Option<&AllowedPage> {
        let page = self.unwatched(
            access,
            address,
            if must_be_aligned { size } else { 1 },
            watched,
        )?;
        let last_line = (address - page.start + u32::from(size).checked_sub(1)?) / LINE;
        ((page.watched | watched).checked_shr(last_line)? & 1 == 0).then_some(page)
    }

    pub fn insert(&mut self, access: Access, page: AllowedPage) {
        self.by_access[access as usize].insert(key_of(page.start), page);
    }

    #[inline]
    pub fn use_ring(&mut self, ring: Ring) {
        if std::mem::replace(&mut self.ring, ring) != ring {
            self.forget_rights();
        }
    }

    pub fn forget_rights(&mut self) {
        self.rights_changes += 1;
        self.forget_if(|_| true);
    }

    /// Drops the pages whose flags may have changed.
    pub fn forget_if(&mut self, test: impl Fn(Region) -> bool) {
        for pages in &mut self.by_access {
            pages.remove_if(|page| test(page_around(page.start)));
        }
    }
}
