//! What a chunk holds, in brief, so that a search can pass over it unread.

use super::event::{Event, Kind, KindSet, Phase};
use super::{Bank, EventIndex, EventRange, RangeSet, Register, Span};
use crate::address::{Addr, CoreId, Region};
use crate::isa::AddressRegister;
use crate::model::PAGE_BITS;
use std::ops::Range;

/// What a search needs to know about a chunk. Every chunk's summary stays in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The events that the chunk holds.
    pub events: EventRange,
    /// The kinds of event that occur in the chunk.
    pub kinds: KindSet,
    /// One bit for each core that has an event in the chunk.
    pub(crate) cores: u8,
    /// Whether some event belongs to no core.
    pub(crate) has_host_events: bool,
    /// The phase of the chunk's events. A chunk never spans two phases.
    pub phase: Phase,
    /// How many of the chunk's events are failures.
    pub failures: u32,
    /// How many of the chunk's events are findings that are not failures.
    pub warnings: u32,
    /// How many of the operations that ran are graded as assumed.
    pub assumed: u32,
    /// How many of them run only with `--unconfirmed`.
    pub unconfirmed: u32,
    /// Whether one of its instructions accesses a window during a kernel.
    pub(crate) touches_windows: bool,
    /// The least of its events' depths.
    pub(crate) shallowest: u32,
    pub(crate) pages: RangeSet,
    pub(crate) whole_pages: RangeSet,
}

impl Summary {
    pub(crate) fn starting_at(first: EventIndex) -> Self {
        Self {
            events: first.until(first),
            shallowest: u32::MAX,
            ..Self::default()
        }
    }

    /// A summary that allows for any finding that an analysis makes in the chunk.
    pub(crate) fn of_analyses(&self) -> Self {
        Self {
            events: self.events,
            phase: self.phase,
            kinds: KindSet::of(&[Kind::Finding]),
            cores: u8::MAX,
            has_host_events: true,
            failures: 1,
            warnings: 1,
            ..Self::default()
        }
    }

    /// A summary of those of the chunk's events that are not instructions.
    pub(crate) fn without_steps(&self) -> Self {
        Self {
            kinds: self.kinds.without(KindSet::INSTRUCTIONS),
            ..self.clone()
        }
    }

    /// Takes note of an event that is not an instruction.
    pub(crate) fn note(&mut self, event: &Event) {
        self.kinds = self.kinds.union(event.kinds());
        match event.core() {
            Some(core) => self.note_core(core),
            None => self.has_host_events = true,
        }
        self.failures += u32::from(event.is_failure());
        self.warnings += u32::from(matches!(event, Event::Finding(_)) && !event.is_failure());
    }

    #[inline]
    pub(crate) fn note_core(&mut self, core: CoreId) {
        self.cores |= 1 << core.index();
    }

    /// The core that has events in the chunk, if there is only one.
    pub(crate) fn sole_core(&self) -> Option<CoreId> {
        CoreId::try_from(self.cores.trailing_zeros() as u8)
            .ok()
            .filter(|_| self.cores.is_power_of_two())
    }

    pub(crate) fn has_core(&self, core: CoreId) -> bool {
        self.cores >> core.index() & 1 == 1
    }

    /// The start of each page of `bank` that the chunk writes to.
    pub(crate) fn pages_of(&self, bank: Bank) -> impl Iterator<Item = Addr> {
        let first = bank.at(Addr(0)).key() >> PAGE_BITS;
        let within = move |pages: Range<u64>| {
            pages.start.max(first)..pages.end.min(first + (1 << (32 - PAGE_BITS)))
        };
        self.pages
            .ranges()
            .flat_map(within)
            .map(move |page| Addr(((page - first) << PAGE_BITS) as u32))
    }

    pub(crate) fn touches_pages_of(&self, span: Span) -> bool {
        self.pages.overlaps(&span.pages())
    }
}

/// What a chunk writes and executes, in detail. It is read only when the chunk's [`Summary`] leaves
/// a search in doubt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    pub(crate) written: RangeSet,
    pub(crate) executed: RangeSet,
    /// One bit for each register that may be written. The next three fields work the same way.
    pub(crate) address_registers: u64,
    pub(crate) special_registers: [u64; 4],
    pub(crate) mpu_entries: u16,
    /// a0 to a15, as the instructions named them.
    pub(crate) named_registers: u16,
}

impl Footprint {
    /// That of a chunk that may have done anything but write `spans`.
    pub(crate) fn sparing(spans: impl Iterator<Item = Span>) -> Self {
        let spared = RangeSet::from_iter(spans.map(|span| span.keys()));
        let starts = [0]
            .into_iter()
            .chain(spared.ranges().map(|range| range.end));
        let ends = spared.ranges().map(|range| range.start).chain([u64::MAX]);
        Self {
            written: starts.zip(ends).map(|(start, end)| start..end).collect(),
            executed: std::iter::once(0..u64::MAX).collect(),
            address_registers: u64::MAX,
            special_registers: [u64::MAX; _],
            mpu_entries: u16::MAX,
            named_registers: u16::MAX,
        }
    }

    pub(crate) fn writes_bytes(&self, span: Span) -> bool {
        self.written.overlaps(&span.keys())
    }

    pub(crate) fn executed(&self) -> impl Iterator<Item = Addr> {
        self.executed
            .ranges()
            .flatten()
            .map(|address| Addr(address as u32))
    }

    pub(crate) fn executes(&self, region: Region) -> bool {
        self.executed
            .overlaps(&(region.base.0.into()..region.end()))
    }

    pub(crate) fn writes_register(&self, register: Register) -> bool {
        match register {
            Register::Address(physical) => self.address_registers >> physical.index() & 1 == 1,
            Register::Special(special) => {
                self.special_registers[special as usize / 64] >> (special as usize % 64) & 1 == 1
            }
            Register::MpuEntry(entry) => self.mpu_entries >> entry.index() & 1 == 1,
            Register::External(_) | Register::Wide(_) | Register::Lane(_) => true,
        }
    }

    #[inline]
    pub(crate) fn note_write(&mut self, register: Register) {
        match register {
            Register::Address(physical) => self.address_registers |= 1 << physical.index(),
            Register::Special(special) => {
                self.special_registers[special as usize / 64] |= 1 << (special as usize % 64)
            }
            Register::MpuEntry(entry) => self.mpu_entries |= 1 << entry.index(),
            Register::External(_) | Register::Wide(_) | Register::Lane(_) => {}
        }
    }

    pub(crate) fn writes_named_register(&self, register: AddressRegister) -> bool {
        self.named_registers >> register.number() & 1 == 1
    }
}
