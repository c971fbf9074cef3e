//! One of the two builds, as its run left it.

use super::objects::{self, Object};
use super::report::Witness;
use crate::address::{Addr, CoreId, Region};
use crate::isa::{AddressRegister, word_of};
use crate::model::{Cell, Memory, PAGE_SIZE, Place, Span, State};
use crate::symbols::Symbols;
use crate::timeline::{Direction, EventRef, Timeline, find};
use crate::trace::Result;

/// A spill and the dispatch vector write this far below the stack pointer.
const BELOW_THE_STACK_POINTER: u32 = 128;
const LARGEST_FRAME: u32 = 1 << 24;

pub(super) struct Build<'a> {
    pub timeline: &'a Timeline,
    pub end: State,
    pub(crate) memory: Memory,
    /// The build's data objects, sorted by address.
    pub objects: Vec<Object<'a>>,
}

impl<'a> Build<'a> {
    pub fn of(timeline: &'a Timeline) -> Result<Self> {
        Ok(Self {
            timeline,
            end: timeline.state_after(timeline.last())?,
            memory: timeline.final_memory()?,
            objects: objects::all(timeline.symbols()),
        })
    }

    pub fn symbols(&self) -> &'a Symbols {
        self.timeline.symbols()
    }

    pub fn cores(&self) -> impl Iterator<Item = CoreId> + use<> {
        CoreId::first(self.timeline.target().cores)
    }

    pub fn span(&self, core: CoreId, address: Addr, size: u32) -> Span {
        self.timeline.locate(core, address).span(size)
    }

    pub fn cells(&self, span: Span) -> Vec<Cell> {
        self.memory.cells(span.start(), span.region.size).collect()
    }

    pub(crate) fn object_at(&self, address: Addr) -> Option<&Object<'a>> {
        let before = &self.objects[..self
            .objects
            .partition_point(|object| object.region.base <= address)];
        before
            .last()
            .filter(|object| object.region.contains(address))
    }

    pub(crate) fn last_write(&self, span: Span) -> Result<Option<EventRef>> {
        find(
            self.timeline,
            &Place::Bytes(span),
            self.timeline.events(),
            Direction::Backward,
        )
    }

    /// The stack that was in use when a core last wrote `span`.
    pub(crate) fn stack_at_write(&self, span: Span) -> Result<Option<Region>> {
        let Some((write, core)) = self
            .last_write(span)?
            .and_then(|write| Some((write.index, write.core()?)))
        else {
            return Ok(None);
        };
        let state = self.timeline.state_after(write)?;
        let pointer = Addr(state.core(core).a(AddressRegister::STACK_POINTER));
        let frames = self.timeline.frames(&state, core, usize::MAX)?;
        let top =
            frames
                .iter()
                .map(|frame| frame.call.stack_pointer)
                .fold(pointer, |top, outer| {
                    if outer - top < LARGEST_FRAME {
                        outer
                    } else {
                        top
                    }
                });
        // The outermost function's own frame lies above every call's stack pointer.
        let end = u64::from(top.0).next_multiple_of(PAGE_SIZE as u64);
        let start = pointer.0.saturating_sub(BELOW_THE_STACK_POINTER);
        Ok((pointer != Addr(0)).then(|| Region::new(Addr(start), (end - u64::from(start)) as u32)))
    }

    /// Whether `address` lies in memory that was written all the way from a section's end, as a
    /// heap is.
    pub(crate) fn is_after_a_section(&self, core: CoreId, address: Addr) -> bool {
        let sections = self
            .symbols()
            .program()
            .sections()
            .filter(|section| section.is_on_device);
        let Some(end) = sections
            .map(|section| section.region.end())
            .filter(|&end| end <= address.0.into())
            .max()
        else {
            return false;
        };
        let mut pages =
            (end.next_multiple_of(PAGE_SIZE as u64)..address.0.into()).step_by(PAGE_SIZE);
        pages.all(|page| {
            self.cells(self.span(core, Addr(page as u32), PAGE_SIZE as u32))
                .iter()
                .any(|&cell| cell != Cell::default())
        })
    }

    pub fn side(&self, span: Span, text: String) -> Result<Witness> {
        Ok(Witness {
            text,
            event: self.last_write(span)?.map(|write| write.index),
        })
    }

    /// Describes the value of at most one word that has no type, with the symbol that it may point
    /// to.
    pub(crate) fn untyped_side(&self, span: Span) -> Result<Witness> {
        let cells = self.cells(span);
        let word = word_of(&Cell::values(&cells));
        let name = self
            .symbols()
            .known_name(Addr(word))
            .filter(|_| word >= 0x100 && cells.len() == 4);
        let remark = match name {
            _ if cells.iter().all(|&cell| cell == Cell::default()) => " (never written)".into(),
            Some(name) => format!(" <{name}>"),
            None => String::new(),
        };
        self.side(span, format!("{word:#x}{remark}"))
    }

    /// Adds the core to `name` if `span` is private to one of several cores.
    pub fn subject(&self, name: String, span: Span) -> String {
        match span.bank {
            crate::model::Bank::Private(core) if self.timeline.target().cores > 1 => {
                format!("{name} on core {core}")
            }
            _ => name,
        }
    }
}
