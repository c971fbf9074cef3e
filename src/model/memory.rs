//! Memory while a run is recorded, and the patches that let a reader rebuild it.
//!
//! A whole copy of memory in every keyframe would grow with the run times its memory. Instead each
//! chunk keeps a patch: the final value of every byte that it wrote. So that a reader need not go
//! back through every patch, a page is saved whole on every sixteenth patch that touches it.

use super::{Bank, Cell, Data, Location, Origin, RangeSet, Span, Write};
use crate::address::Addr;
use std::ops::Range;
use std::sync::Arc;

pub const PAGE_BITS: u32 = 12;
pub const PAGE_SIZE: usize = 1 << PAGE_BITS;
const PATCHES_BETWEEN_WHOLE_PAGES: u8 = 16;
const TABLE_SIZE: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    Fill(Cell, u32),
    Cells(Vec<Cell>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub to: Location,
    pub contents: Contents,
}

impl Run {
    fn write(&self) -> Write<'_> {
        Write {
            to: self.to,
            data: self.contents.data(),
        }
    }
}

impl Contents {
    pub fn data(&self) -> Data<'_> {
        match self {
            Self::Fill(cell, length) => Data::Fill(*cell, *length),
            Self::Cells(cells) => Data::Cells(cells),
        }
    }

    pub fn size(&self) -> u32 {
        match self {
            Self::Fill(_, length) => *length,
            Self::Cells(cells) => cells.len() as u32,
        }
    }

    /// How many bytes it holds one by one.
    pub fn bulk(&self) -> usize {
        if let Self::Cells(cells) = self {
            cells.len()
        } else {
            0
        }
    }
}

/// What one chunk did to memory, in the order of banks and then addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch {
    pub runs: Vec<Run>,
}

impl Patch {
    /// Roughly how much memory it takes.
    pub fn weight(&self) -> usize {
        let cells = |run: &Run| {
            if let Contents::Cells(cells) = &run.contents {
                size_of_val(&cells[..])
            } else {
                0
            }
        };
        PAGE_SIZE
            + self
                .runs
                .iter()
                .map(|run| 2 * size_of::<Run>() + cells(run))
                .sum::<usize>()
    }
    pub fn apply_to(&self, at: Location, cells: &mut [Cell]) {
        let wanted = at.span(cells.len() as u32).keys();
        let first = self
            .runs
            .partition_point(|run| run.write().span().keys().end <= wanted.start);
        for run in self.runs[first..]
            .iter()
            .take_while(|run| run.to.key() < wanted.end)
        {
            run.write().apply_to(at, cells);
        }
    }

    fn push(&mut self, run: Run) {
        if let (
            Some(Run {
                to,
                contents: Contents::Fill(cell, length),
            }),
            Contents::Fill(same, more),
        ) = (self.runs.last_mut(), &run.contents)
            && cell == same
            && to.key() + u64::from(*length) == run.to.key()
            && let Some(longer) = length.checked_add(*more)
        {
            *length = longer;
        } else {
            self.runs.push(run);
        }
    }
}

/// A patch, with the sets that index it.
#[derive(Default)]
pub struct Changes {
    pub patch: Patch,
    /// Exactly the bytes that were written, by key.
    pub written: RangeSet,
    pub pages: RangeSet,
    /// The pages of which the patch holds every byte.
    pub whole_pages: RangeSet,
}

struct Mixed {
    cells: [Cell; PAGE_SIZE],
    /// One bit for each byte written since the last patch.
    written: [u64; PAGE_SIZE / 64],
    /// One bit for each 64 bytes that someone has asked to watch.
    watched: u64,
}

impl Mixed {
    fn written_runs(&self) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for (base, mut bits) in (0..).step_by(64).zip(self.written) {
            while bits != 0 {
                let skipped = bits.trailing_zeros();
                let end = skipped + (bits >> skipped).trailing_ones();
                match runs.last_mut() {
                    Some(last) if last.end == base + skipped as usize => {
                        last.end = base + end as usize
                    }
                    _ => runs.push(base + skipped as usize..base + end as usize),
                }
                bits &= u64::MAX.unbounded_shl(end);
            }
        }
        runs
    }
}

struct Page {
    start: Location,
    /// What every byte holds while `mixed` is `None`. Poisoning a 16 MiB window costs no more than
    /// this.
    uniform: Cell,
    mixed: Option<Box<Mixed>>,
    is_dirty: bool,
    patches_since_whole: u8,
}

/// Page numbers plus one; 0 for a page that was never written.
type Table = [u32; TABLE_SIZE];

pub struct Memory {
    /// A directory of tables for each bank.
    directories: Vec<Option<Box<Table>>>,
    pages: Vec<Page>,
    dirty: Vec<usize>,
    mixed_pages_on_cores: usize,
    watched_writes: u64,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            directories: vec![None; Bank::COUNT * TABLE_SIZE],
            pages: Vec::new(),
            dirty: Vec::new(),
            mixed_pages_on_cores: 0,
            watched_writes: 0,
        }
    }
}

#[inline]
fn table_position(at: Location) -> (usize, usize) {
    let page = (at.address.0 >> PAGE_BITS) as usize;
    (
        at.bank.number() * TABLE_SIZE + page / TABLE_SIZE,
        page % TABLE_SIZE,
    )
}

/// One bit for each 64 bytes of a page that the stretch touches.
#[inline]
fn lines_of(offset: usize, length: usize) -> u64 {
    let last = ((offset + length - 1) / 64).min(63);
    u64::MAX << (offset / 64) & u64::MAX >> (63 - last)
}

impl Memory {
    #[inline]
    fn mixed_page(&mut self, at: Location) -> Option<(&mut Mixed, bool)> {
        let (table, slot) = table_position(at);
        let number = self.directories[table].as_ref()?[slot] as usize;
        let page = self.pages.get_mut(number.wrapping_sub(1))?;
        Some((page.mixed.as_mut()?, page.is_dirty))
    }

    /// Makes [`Memory::watched_writes`] rise at each write to or near these bytes, if it can.
    pub(crate) fn watch(&mut self, at: Location, length: u32) -> bool {
        let offset = at.address.0 as usize % PAGE_SIZE;
        let length = length as usize;
        let page = self.mixed_page(at).filter(|_| offset + length <= PAGE_SIZE);
        page.map(|(mixed, _)| mixed.watched |= lines_of(offset, length))
            .is_some()
    }

    #[inline]
    pub(crate) fn watched_writes(&self) -> u64 {
        self.watched_writes
    }

    /// [`Memory::write`] for a core's aligned store of `N` bytes.
    #[inline]
    pub(crate) fn store<const N: usize>(&mut self, to: Location, bytes: [u8; N]) {
        let Some((mixed, true)) = self.mixed_page(to) else {
            return self.write(Write {
                to,
                data: Data::Bytes(&bytes, Origin::Stored),
            });
        };
        let offset = to.address.0 as usize % PAGE_SIZE / N * N;
        let cells = bytes.map(|value| Cell {
            value,
            origin: Origin::Stored,
        });
        mixed.cells[offset..offset + N].copy_from_slice(&cells);
        mixed.written[offset / 64] |= ((1 << N) - 1) << (offset % 64);
        self.watched_writes += mixed.watched >> (offset / 64) & 1;
    }

    #[inline]
    fn page(&self, at: Location) -> Option<&Page> {
        let (table, slot) = table_position(at);
        self.pages
            .get((self.directories[table].as_ref()?[slot] as usize).wrapping_sub(1))
    }

    /// `N` bytes that lie in one page.
    #[inline(always)]
    pub fn within_page<const N: usize>(&self, at: Location) -> [Cell; N] {
        match self.page(at) {
            Some(Page {
                mixed: Some(mixed), ..
            }) => {
                let offset = (at.address.0 as usize % PAGE_SIZE).min(PAGE_SIZE - N);
                std::array::from_fn(|index| mixed.cells[offset + index])
            }
            page => [page.map(|page| page.uniform).unwrap_or_default(); N],
        }
    }

    pub fn cell(&self, at: Location) -> Cell {
        self.within_page::<1>(at)[0]
    }

    pub fn cells(&self, at: Location, length: u32) -> impl Iterator<Item = Cell> {
        (0..length).map(move |offset| self.cell(at.bank.at(at.address + offset)))
    }

    /// The bytes of `span`, with pages that hold one value as fills.
    pub fn contents(&self, span: Span) -> Vec<Contents> {
        let mut parts = Vec::new();
        let mut done = 0;
        while done < span.region.size {
            let at = span.bank.at(span.region.base + done);
            let offset = at.address.0 as usize % PAGE_SIZE;
            let length = (span.region.size - done).min((PAGE_SIZE - offset) as u32);
            match (
                self.page(at).and_then(|page| page.mixed.as_ref()),
                parts.last_mut(),
            ) {
                (Some(mixed), _) => parts.push(Contents::Cells(
                    mixed.cells[offset..][..length as usize].to_vec(),
                )),
                (None, Some(Contents::Fill(cell, total))) if *cell == self.cell(at) => {
                    *total += length
                }
                (None, _) => parts.push(Contents::Fill(self.cell(at), length)),
            }
            done += length;
        }
        parts
    }

    pub fn word(&self, at: Location) -> u32 {
        u32::from_le_bytes(
            [0, 1, 2, 3].map(|offset| self.cell(at.bank.at(at.address + offset)).value),
        )
    }

    /// How much of the cores' memory is held byte by byte.
    pub fn bytes_on_cores(&self) -> usize {
        self.mixed_pages_on_cores * PAGE_SIZE
    }

    #[inline]
    fn dirty_page(&mut self, start: Location) -> usize {
        let (table, slot) = table_position(start);
        let number =
            &mut self.directories[table].get_or_insert_with(|| Box::new([0; TABLE_SIZE]))[slot];
        if *number == 0 {
            self.pages.push(Page {
                start,
                uniform: Cell::default(),
                mixed: None,
                is_dirty: false,
                patches_since_whole: 0,
            });
            *number = self.pages.len() as u32;
        }
        let index = *number as usize - 1;
        if !self.pages[index].is_dirty {
            self.dirty.push(index);
        }
        index
    }

    pub(crate) fn write(&mut self, write: Write) {
        let region = write.span().region;
        let mut address = u64::from(region.base.0);
        let end = region.end().min(1 << 32);
        while address < end {
            let offset = address as usize % PAGE_SIZE;
            let length = (PAGE_SIZE - offset).min((end - address) as usize);
            let start = write.to.bank.at(Addr(address as u32 - offset as u32));
            let index = self.dirty_page(start);
            let page = &mut self.pages[index];
            let was_dirty = std::mem::replace(&mut page.is_dirty, true);
            if let (Data::Fill(cell, _), PAGE_SIZE) = (write.data, length) {
                let was_mixed = page.mixed.take().is_some();
                self.mixed_pages_on_cores -= usize::from(was_mixed && start.bank.is_on_a_core());
                self.watched_writes += u64::from(was_mixed);
                page.uniform = cell;
            } else {
                let mixed = page.mixed.get_or_insert_with(|| {
                    self.mixed_pages_on_cores += usize::from(start.bank.is_on_a_core());
                    // A dirty page that is still uniform was filled from end to end.
                    let written = [if was_dirty { u64::MAX } else { 0 }; PAGE_SIZE / 64];
                    Box::new(Mixed {
                        cells: [page.uniform; PAGE_SIZE],
                        written,
                        watched: 0,
                    })
                });
                self.watched_writes += u64::from(mixed.watched & lines_of(offset, length) != 0);
                write.apply_to(start, &mut mixed.cells);
                (offset..offset + length)
                    .for_each(|byte| mixed.written[byte / 64] |= 1 << (byte % 64));
            }
            address += length as u64;
        }
    }

    /// Memory as a recording had it after some chunks. `patches` are those that matter, oldest
    /// first, and `partial_patches` says how many have touched a page since it was last saved
    /// whole.
    pub fn restored<E>(
        patches: impl Iterator<Item = Result<Arc<Patch>, E>>,
        partial_patches: impl Fn(u64) -> u8,
    ) -> Result<Self, E> {
        let mut memory = Self::default();
        for patch in patches {
            patch?.runs.iter().for_each(|run| memory.write(run.write()));
        }
        memory.dirty.clear();
        for page in &mut memory.pages {
            page.is_dirty = false;
            page.patches_since_whole = partial_patches(page.start.key() >> PAGE_BITS);
            page.mixed
                .iter_mut()
                .for_each(|mixed| mixed.written.fill(0));
        }
        Ok(memory)
    }

    /// What was written since this was last called.
    pub(crate) fn take_changes(&mut self) -> Changes {
        let mut changes = Changes::default();
        self.dirty
            .sort_by_key(|&index| self.pages[index].start.key());
        for index in self.dirty.drain(..) {
            let page = &mut self.pages[index];
            let start = page.start;
            let key = page.start.key();
            let all = 0..PAGE_SIZE;
            let mut runs = page
                .mixed
                .as_ref()
                .map_or(vec![all.clone()], |mixed| mixed.written_runs());
            runs.iter().for_each(|run| {
                changes
                    .written
                    .push(key + run.start as u64..key + run.end as u64)
            });

            let number = key >> PAGE_BITS;
            changes.pages.push(number..number + 1);
            page.is_dirty = false;
            page.patches_since_whole = page.patches_since_whole.saturating_add(1);
            if page.patches_since_whole >= PATCHES_BETWEEN_WHOLE_PAGES || runs.first() == Some(&all)
            {
                changes.whole_pages.push(number..number + 1);
                runs = vec![all];
                page.patches_since_whole = 0;
            }
            for run in runs {
                let contents = match &page.mixed {
                    Some(mixed) => Contents::Cells(mixed.cells[run.clone()].to_vec()),
                    None => Contents::Fill(page.uniform, PAGE_SIZE as u32),
                };
                changes.patch.push(Run {
                    to: start.bank.at(start.address + run.start as u32),
                    contents,
                });
            }
            if let Some(mixed) = &mut page.mixed {
                mixed.written.fill(0);
            }
        }
        changes
    }
}
