//! Memory as pages of plain bytes, with their origins beside them.

use super::byte_set::ByteSet;
use super::patch::{Changes, Patch};
use super::{Bank, Cell, Contents, Data, Location, Origin, PAGE_BITS, PAGE_SIZE, Span, Write};
use crate::address::Addr;
use std::ops::Range;
use std::sync::Arc;

const PATCHES_BETWEEN_WHOLE_PAGES: u8 = 16;
const TABLE_SIZE: usize = 1024;

/// The bytes of a page that does not hold one value throughout.
#[derive(Clone)]
struct Frame {
    values: [u8; PAGE_SIZE],
    origins: [Origin; PAGE_SIZE],
    /// The bytes that have been written since the last patch.
    written: ByteSet,
}

#[derive(Clone)]
struct Page {
    start: Location,
    /// What every byte holds while there is no frame. Poisoning a 16 MiB window costs no more than
    /// this.
    uniform: Cell,
    frame: Option<Box<Frame>>,
    /// The bytes from which instructions have been decoded.
    code: Option<Box<ByteSet>>,
    may_have_poison: bool,
    is_dirty: bool,
    patches_since_whole: u8,
}

/// Identifies a page of a [`Memory`], and stays valid for as long as that memory lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PageId(u32);

/// The bytes of every bank.
#[derive(Clone)]
pub(crate) struct Memory {
    /// A directory of tables for each bank. A table has page numbers plus one, or 0 for none.
    directories: Vec<Option<Box<[u32; TABLE_SIZE]>>>,
    pages: Vec<Page>,
    dirty: Vec<PageId>,
    frames_on_cores: usize,
    code_writes: u64,
}

impl Default for Memory {
    fn default() -> Self {
        let directories = vec![None; Bank::COUNT * TABLE_SIZE];
        Self {
            directories,
            pages: Vec::new(),
            dirty: Vec::new(),
            frames_on_cores: 0,
            code_writes: 0,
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

#[inline(always)]
fn offset_of(address: Addr) -> usize {
    address.0 as usize % PAGE_SIZE
}

/// Cuts `span` at the edges of pages and at the top of its bank. Each part is its first location,
/// and its range of offsets in that page.
fn by_pages(span: Span) -> impl Iterator<Item = (Location, Range<usize>)> {
    let (mut next, end) = (
        u64::from(span.region.base.0),
        span.region.end().min(1 << 32),
    );
    std::iter::from_fn(move || {
        let at = (next < end).then(|| span.bank.at(Addr(next as u32)))?;
        let offset = offset_of(at.address);
        let length = (PAGE_SIZE - offset).min((end - next) as usize);
        next += length as u64;
        Some((at, offset..offset + length))
    })
}

impl Memory {
    #[inline]
    fn page(&self, at: Location) -> Option<&Page> {
        let (table, slot) = table_position(at);
        self.pages
            .get((self.directories[table].as_ref()?[slot] as usize).wrapping_sub(1))
    }

    /// The page that holds `at`.
    #[inline]
    pub fn page_of(&mut self, at: Location) -> PageId {
        let (table, slot) = table_position(at);
        let number =
            &mut self.directories[table].get_or_insert_with(|| Box::new([0; TABLE_SIZE]))[slot];
        if *number == 0 {
            self.pages.push(Page {
                start: at.bank.at(at.address - offset_of(at.address) as u32),
                uniform: Cell::default(),
                frame: None,
                code: None,
                may_have_poison: false,
                is_dirty: false,
                patches_since_whole: 0,
            });
            *number = self.pages.len() as u32;
        }
        PageId(*number - 1)
    }

    /// The `N` bytes at `address`, which is a multiple of `N`. The result is `None` if any is poison.
    #[inline(always)]
    pub fn load<const N: usize>(&self, page: PageId, address: Addr) -> Option<[u8; N]> {
        let page = self.pages.get(page.0 as usize)?;
        let is_suspect = |&origin| origin == Origin::Poison;
        let Some(frame) = &page.frame else {
            return (!is_suspect(&page.uniform.origin)).then_some([page.uniform.value; N]);
        };
        let position = offset_of(address) / N;
        if page.may_have_poison
            && frame.origins.as_chunks::<N>().0[position]
                .iter()
                .fold(false, |any, origin| any | is_suspect(origin))
        {
            return None;
        }
        Some(frame.values.as_chunks().0[position])
    }

    /// The same for `size` bytes at any address, if they lie in a frame.
    #[inline(always)]
    pub fn bytes(&self, page: PageId, address: Addr, size: u8) -> Option<&[u8]> {
        let (page, bytes) = (
            self.pages.get(page.0 as usize)?,
            offset_of(address)..offset_of(address) + usize::from(size),
        );
        let frame = page.frame.as_ref()?;
        let is_suspect = |any, &origin| any | (origin == Origin::Poison);
        if page.may_have_poison
            && frame
                .origins
                .get(bytes.clone())?
                .iter()
                .fold(false, is_suspect)
        {
            return None;
        }
        frame.values.get(bytes)
    }

    /// Whether something has written all the `width` bytes at `address`, which lie in the page.
    #[inline(always)]
    pub fn is_filled(&self, page: PageId, address: Addr, width: u8) -> bool {
        let page = &self.pages[page.0 as usize];
        let origins = page
            .frame
            .as_ref()
            .map_or(std::slice::from_ref(&page.uniform.origin), |frame| {
                &frame.origins[offset_of(address)..][..width.into()]
            });
        origins.iter().all(|&origin| origin != Origin::Unwritten)
    }

    /// Loads `width` bytes as a number, as [`Memory::load`] does.
    #[inline(always)]
    pub fn load_word(&self, page: PageId, address: Addr, width: u8) -> Option<u32> {
        Some(match width {
            4 => u32::from_le_bytes(self.load(page, address)?),
            2 => u16::from_le_bytes(self.load(page, address)?).into(),
            _ => u8::from_le_bytes(self.load(page, address)?).into(),
        })
    }

    /// Makes a core's store at `address`, which is a multiple of `N`. It gives `None` and does
    /// nothing if that would need a new frame or change code; [`Memory::write`] does those.
    #[inline(always)]
    pub fn store<const N: usize>(
        &mut self,
        id: PageId,
        address: Addr,
        bytes: [u8; N],
    ) -> Option<()> {
        let page = self.pages.get_mut(id.0 as usize)?;
        if !page.is_dirty {
            return None;
        }
        let frame = page.frame.as_deref_mut()?;
        let position = offset_of(address) / N;
        let (word, bits) = (
            position * N / 64,
            (u64::MAX >> (64 - N)) << (position * N % 64),
        );
        if page
            .code
            .as_ref()
            .is_some_and(|code| code.0[word] & bits != 0)
        {
            return None;
        }
        frame.values.as_chunks_mut().0[position] = bytes;
        frame.origins.as_chunks_mut().0[position] = [Origin::Stored; N];
        frame.written.0[word] |= bits;
        Some(())
    }

    /// Stores `bytes` at any address within the page, as [`Memory::store`] does.
    #[inline(always)]
    pub fn store_bytes(&mut self, id: PageId, address: Addr, bytes: &[u8]) -> Option<()> {
        if let (Ok(vector), 0) = (<[u8; 64]>::try_from(bytes), address.0 % 64) {
            return self.store(id, address, vector);
        }
        let (page, range) = (
            self.pages.get_mut(id.0 as usize)?,
            offset_of(address)..offset_of(address) + bytes.len(),
        );
        let changes_code = page
            .code
            .as_ref()
            .is_some_and(|code| code.overlaps(range.clone()));
        let frame = page
            .frame
            .as_mut()
            .filter(|_| page.is_dirty && !changes_code)?;
        frame.values.get_mut(range.clone())?.copy_from_slice(bytes);
        frame.origins[range.clone()].fill(Origin::Stored);
        frame.written.insert(range);
        Some(())
    }

    /// Stores the low `width` bytes of `value`, as [`Memory::store`] does.
    #[inline(always)]
    pub(crate) fn store_word(
        &mut self,
        page: PageId,
        address: Addr,
        width: u8,
        value: u32,
    ) -> Option<()> {
        match width {
            4 => self.store(page, address, value.to_le_bytes()),
            2 => self.store(page, address, (value as u16).to_le_bytes()),
            _ => self.store(page, address, [value as u8]),
        }
    }

    /// Roughly how many bytes a copy of this memory takes.
    pub(crate) fn weight(&self) -> usize {
        let frames = self
            .pages
            .iter()
            .filter(|page| page.frame.is_some())
            .count();
        size_of_val(&self.directories[..])
            + size_of_val(&self.pages[..])
            + frames * size_of::<Frame>()
    }

    /// Makes [`Memory::code_writes`] rise when any of these bytes, which lie in one page, is written.
    pub(crate) fn mark_as_code(&mut self, span: Span) {
        let id = self.page_of(span.start());
        let code = self.pages[id.0 as usize]
            .code
            .get_or_insert_with(|| Box::new(ByteSet::EMPTY));
        by_pages(span)
            .take(1)
            .for_each(|(_, bytes)| code.insert(bytes));
    }

    /// How often bytes that are marked as code have been written. Each time clears that page's marks.
    #[inline]
    pub(crate) fn code_writes(&self) -> u64 {
        self.code_writes
    }

    #[inline]
    pub fn cell(&self, at: Location) -> Cell {
        let offset = offset_of(at.address);
        self.page(at)
            .map_or_else(Cell::default, |page| match &page.frame {
                Some(frame) => Cell {
                    value: frame.values[offset],
                    origin: frame.origins[offset],
                },
                None => page.uniform,
            })
    }

    pub fn cells(&self, at: Location, length: u32) -> impl Iterator<Item = Cell> {
        (0..length).map(move |offset| self.cell(at.bank.at(at.address + offset)))
    }

    pub fn word(&self, at: Location) -> u32 {
        let frame = self.page(at).and_then(|page| page.frame.as_ref());
        let whole =
            frame.and_then(|frame| frame.values[offset_of(at.address)..].first_chunk().copied());
        u32::from_le_bytes(whole.unwrap_or_else(|| {
            [0, 1, 2, 3].map(|offset| self.cell(at.bank.at(at.address + offset)).value)
        }))
    }

    /// The bytes of `span`, with pages that hold one value as fills.
    pub fn contents(&self, span: Span) -> Vec<Contents> {
        let mut parts = Vec::new();
        for (at, bytes) in by_pages(span) {
            let length = bytes.len() as u32;
            match (
                self.page(at).and_then(|page| page.frame.as_ref()),
                parts.last_mut(),
            ) {
                (Some(frame), _) => {
                    let cell = |offset: usize| Cell {
                        value: frame.values[offset],
                        origin: frame.origins[offset],
                    };
                    parts.push(Contents::Cells(bytes.map(cell).collect()));
                }
                (None, Some(Contents::Fill(cell, total))) if *cell == self.cell(at) => {
                    *total += length
                }
                (None, _) => parts.push(Contents::Fill(self.cell(at), length)),
            }
        }
        parts
    }

    /// How many bytes of the cores' memory are held in frames rather than as uniform pages.
    #[inline]
    pub(crate) fn bytes_on_cores(&self) -> usize {
        self.frames_on_cores * PAGE_SIZE
    }

    pub fn write(&mut self, write: Write) {
        for (at, bytes) in by_pages(write.span()) {
            let id = self.page_of(at);
            let page = &mut self.pages[id.0 as usize];
            let on_core = usize::from(at.bank.is_on_a_core());
            let was_dirty = std::mem::replace(&mut page.is_dirty, true);
            self.dirty.extend((!was_dirty).then_some(id));
            self.code_writes += u64::from(
                page.code
                    .take_if(|code| code.overlaps(bytes.clone()))
                    .is_some(),
            );
            if let (Data::Fill(cell, _), PAGE_SIZE) = (write.data, bytes.len()) {
                self.frames_on_cores -= page.frame.take().map_or(0, |_| on_core);
                (page.uniform, page.may_have_poison) = (cell, cell.origin == Origin::Poison);
                continue;
            }
            let frame = page.frame.get_or_insert_with(|| {
                self.frames_on_cores += on_core;
                // A dirty page that is still uniform was filled from end to end.
                let written = ByteSet([if was_dirty { u64::MAX } else { 0 }; _]);
                Box::new(Frame {
                    values: [page.uniform.value; _],
                    origins: [page.uniform.origin; _],
                    written,
                })
            });
            let origins = &mut frame.origins[bytes.clone()];
            write.data.copy_to(
                (at.address - write.to.address) as usize,
                &mut frame.values[bytes.clone()],
                origins,
            );
            page.may_have_poison |= origins
                .iter()
                .fold(false, |any, &origin| any | (origin == Origin::Poison));
            frame.written.insert(bytes);
        }
    }

    /// Rebuilds memory as a recording had it after some chunks. `patches` are those that matter,
    /// oldest first, and `partial_patches` says how many have touched a page since it was last
    /// saved whole.
    pub(crate) fn restored<E>(
        patches: impl Iterator<Item = Result<Arc<Patch>, E>>,
        partial_patches: impl Fn(u64) -> u8,
    ) -> Result<Self, E> {
        let mut memory = Self::default();
        for patch in patches {
            patch?.writes().for_each(|write| memory.write(write));
        }
        memory.dirty.clear();
        for page in &mut memory.pages {
            page.is_dirty = false;
            page.patches_since_whole = partial_patches(page.start.key() >> PAGE_BITS);
            page.frame
                .iter_mut()
                .for_each(|frame| frame.written = ByteSet::EMPTY);
        }
        Ok(memory)
    }

    /// Takes what was written since the last call. The patch stays empty unless `with_bytes` is
    /// set.
    pub(crate) fn take_changes(&mut self, with_bytes: bool) -> Changes {
        let mut changes = Changes::default();
        self.dirty
            .sort_by_cached_key(|id| self.pages[id.0 as usize].start.key());
        for id in self.dirty.drain(..) {
            let page = &mut self.pages[id.0 as usize];
            let (start, key) = (page.start, page.start.key());
            let number = key >> PAGE_BITS;
            let written = page.frame.as_mut().map_or(ByteSet([u64::MAX; _]), |frame| {
                std::mem::replace(&mut frame.written, ByteSet::EMPTY)
            });
            page.is_dirty = false;
            page.patches_since_whole += 1;
            let is_whole = page.patches_since_whole >= PATCHES_BETWEEN_WHOLE_PAGES
                || written.0 == [u64::MAX; _];
            changes.pages.push(number..number + 1);
            if is_whole {
                changes.whole_pages.push(number..number + 1);
                page.patches_since_whole = 0;
            }
            if !with_bytes {
                continue;
            }
            let mut keep = |run: Range<usize>| {
                let to = start.bank.at(start.address + run.start as u32);
                let data = match &page.frame {
                    Some(frame) => Data::Planes(&frame.values[run.clone()], &frame.origins[run]),
                    None => Data::Fill(page.uniform, PAGE_SIZE as u32),
                };
                changes.patch.push(Write { to, data });
            };
            written.for_each_run(|run| {
                changes
                    .written
                    .push(key + run.start as u64..key + run.end as u64);
                if !is_whole {
                    keep(run);
                }
            });
            if is_whole {
                keep(0..PAGE_SIZE);
            }
        }
        changes
    }
}
