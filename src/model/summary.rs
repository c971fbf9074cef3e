//! What a chunk holds, in brief, so that a search can pass over it unread.

use super::event::{Event, KindSet, Phase};
use super::memory::{Changes, PAGE_BITS};
use super::{Bank, EventIndex, RangeSet, Register, Span};
use crate::address::{Addr, CoreId, Region};
use crate::isa::mpu;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The part that stays in memory for every chunk.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub events: Range<EventIndex>,
    pub kinds: KindSet,
    cores: u8,
    /// Whether some event belongs to no core.
    pub has_host_events: bool,
    /// A chunk never spans two.
    pub phase: Phase,
    pub failures: u32,
    pub warnings: u32,
    /// The least of its events' depths.
    pub shallowest: u32,
    pub(crate) pages: RangeSet,
    pub(crate) whole_pages: RangeSet,
}

impl Summary {
    pub(crate) fn starting_at(first: EventIndex) -> Self {
        Self { events: first..first, shallowest: u32::MAX, ..Self::default() }
    }

    pub fn has_core(&self, core: CoreId) -> bool {
        self.cores >> core.index() & 1 == 1
    }

    /// The start of each page of `bank` that the chunk writes to.
    pub fn pages_of(&self, bank: Bank) -> impl Iterator<Item = Addr> {
        let first = bank.at(Addr(0)).key() >> PAGE_BITS;
        let within = move |pages: Range<u64>| pages.start.max(first)..pages.end.min(first + (1 << (32 - PAGE_BITS)));
        self.pages.ranges().flat_map(within).map(move |page| Addr(((page - first) << PAGE_BITS) as u32))
    }

    pub fn touches_pages_of(&self, span: Span) -> bool {
        self.pages.overlaps(&span.pages())
    }
}

/// The exact part, read only when the summary leaves a search in doubt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    written: RangeSet,
    executed: RangeSet,
    /// Bits for the 64 address registers, the 256 special registers and the MPU entries.
    registers: [u64; 6],
    /// Bits for a0 to a15, as the instructions named them.
    named_registers: u16,
}

fn bit_of(register: Register) -> usize {
    match register {
        Register::Address(physical) => physical.index(),
        Register::Special(special) => 64 + special as usize,
        Register::MpuEntry(entry) => 320 + usize::from(entry) % mpu::ENTRIES,
    }
}

impl Footprint {
    pub fn writes_bytes(&self, span: Span) -> bool {
        self.written.overlaps(&span.keys())
    }

    pub fn executed(&self) -> impl Iterator<Item = Addr> {
        self.executed.ranges().flatten().map(|address| Addr(address as u32))
    }

    pub fn executes(&self, region: Region) -> bool {
        self.executed.overlaps(&(region.base.0.into()..region.end()))
    }

    pub fn writes_register(&self, register: Register) -> bool {
        self.registers[bit_of(register) / 64] >> (bit_of(register) % 64) & 1 == 1
    }

    pub fn writes_named_register(&self, number: u8) -> bool {
        self.named_registers >> (number % 16) & 1 == 1
    }
}

/// Completes `summary`, of which the recorder knows the parts that need the state.
pub fn summarise(mut summary: Summary, events: &[Event], changes: &Changes) -> (Summary, Footprint) {
    let mut footprint = Footprint { written: changes.written.clone(), ..Footprint::default() };
    (summary.pages, summary.whole_pages) = (changes.pages.clone(), changes.whole_pages.clone());
    // Loops run the same addresses again and again; this filter keeps most repeats out of the sort.
    let mut recent = vec![u64::MAX; 4096];
    let mut executed = Vec::new();
    for event in events {
        summary.kinds = summary.kinds.with(event.kind());
        match event.core() {
            Some(core) => summary.cores |= 1 << core.index(),
            None => summary.has_host_events = true,
        }
        if let Some(pc) = event.pc().map(|pc| u64::from(pc.0))
            && std::mem::replace(&mut recent[pc as usize % 4096], pc) != pc
        {
            executed.push(pc);
        }
        event.register_writes(|register, _| footprint.registers[bit_of(register) / 64] |= 1 << (bit_of(register) % 64));
        match event {
            Event::Step(step) => footprint.named_registers |= step.result().map_or(0, |(number, _)| 1 << (number % 16)),
            _ if event.is_failure() => summary.failures += 1,
            Event::Finding(_) => summary.warnings += 1,
            _ => {}
        }
    }
    executed.sort_unstable();
    executed.into_iter().for_each(|pc| footprint.executed.push(pc..pc + 1));
    (summary, footprint)
}
