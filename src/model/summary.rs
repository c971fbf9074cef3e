//! What a chunk holds, in brief, so that a search can pass over it unread.

use super::event::{Body, EffectKind, Event, KindSet, Phase, Shape, Step};
use super::memory::{Changes, PAGE_BITS};
use super::{Bank, EventIndex, EventRange, RangeSet, Register, Span};
use crate::address::{Addr, CoreId, Region};
use crate::isa::AddressRegister;
use std::ops::Range;

/// The part that stays in memory for every chunk.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub events: EventRange,
    pub kinds: KindSet,
    /// One bit a core.
    pub(crate) cores: u8,
    /// Whether some event belongs to no core.
    pub has_host_events: bool,
    /// A chunk never spans two.
    pub phase: Phase,
    pub failures: u32,
    pub warnings: u32,
    /// How many of the operations that ran have the grade assumed.
    pub assumed: u32,
    /// The least of its events' depths.
    pub shallowest: u32,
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

    pub fn has_core(&self, core: CoreId) -> bool {
        self.cores >> core.index() & 1 == 1
    }

    /// The start of each page of `bank` that the chunk writes to.
    pub fn pages_of(&self, bank: Bank) -> impl Iterator<Item = Addr> {
        let first = bank.at(Addr(0)).key() >> PAGE_BITS;
        let within = move |pages: Range<u64>| {
            pages.start.max(first)..pages.end.min(first + (1 << (32 - PAGE_BITS)))
        };
        self.pages
            .ranges()
            .flat_map(within)
            .map(move |page| Addr(((page - first) << PAGE_BITS) as u32))
    }

    pub fn touches_pages_of(&self, span: Span) -> bool {
        self.pages.overlaps(&span.pages())
    }
}

/// The exact part, read only when the summary leaves a search in doubt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    pub(crate) written: RangeSet,
    pub(crate) executed: RangeSet,
    /// One bit for each that is written, in this and the next three.
    pub(crate) address_registers: u64,
    pub(crate) special_registers: [u64; 4],
    pub(crate) mpu_entries: u16,
    /// a0 to a15, as the instructions named them.
    pub(crate) named_registers: u16,
}

impl Footprint {
    pub fn writes_bytes(&self, span: Span) -> bool {
        self.written.overlaps(&span.keys())
    }

    pub fn executed(&self) -> impl Iterator<Item = Addr> {
        self.executed
            .ranges()
            .flatten()
            .map(|address| Addr(address as u32))
    }

    pub fn executes(&self, region: Region) -> bool {
        self.executed
            .overlaps(&(region.base.0.into()..region.end()))
    }

    pub fn writes_register(&self, register: Register) -> bool {
        match register {
            Register::Address(physical) => self.address_registers >> physical.index() & 1 == 1,
            Register::Special(special) => {
                self.special_registers[special as usize / 64] >> (special as usize % 64) & 1 == 1
            }
            Register::MpuEntry(entry) => self.mpu_entries >> entry.index() & 1 == 1,
            Register::External(_) | Register::Vector(_) => true,
        }
    }

    #[inline]
    fn note_write(&mut self, register: Register) {
        match register {
            Register::Address(physical) => self.address_registers |= 1 << physical.index(),
            Register::Special(special) => {
                self.special_registers[special as usize / 64] |= 1 << (special as usize % 64)
            }
            Register::MpuEntry(entry) => self.mpu_entries |= 1 << entry.index(),
            Register::External(_) | Register::Vector(_) => {}
        }
    }

    pub fn writes_named_register(&self, register: AddressRegister) -> bool {
        self.named_registers >> register.number() & 1 == 1
    }
}

/// Completes a summary, of which the recorder knows the parts that need the state.
pub struct Summariser {
    summary: Summary,
    footprint: Footprint,
    seen: Box<[u64; REMEMBERED_STEPS]>,
    executed: Vec<u64>,
}

impl Summariser {
    pub fn new(mut summary: Summary, changes: &Changes) -> Self {
        summary.pages = changes.pages.clone();
        summary.whole_pages = changes.whole_pages.clone();
        Self {
            summary,
            footprint: Footprint {
                written: changes.written.clone(),
                ..Footprint::default()
            },
            seen: Box::new([u64::MAX; REMEMBERED_STEPS]),
            executed: Vec::new(),
        }
    }

    /// Says whether the same step with other operands would add nothing.
    #[inline(always)]
    pub fn note(&mut self, event: &Event) -> bool {
        // Loops run the same instructions again and again, and a repeat adds nothing.
        let Some(key) = event.step().and_then(key_of) else {
            self.note_new(event);
            return false;
        };
        let slot = (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 52) as usize % REMEMBERED_STEPS;
        if self.seen[slot] != key {
            self.seen[slot] = key;
            self.note_new(event);
        }
        true
    }

    #[inline(never)]
    fn note_new(&mut self, event: &Event) {
        let Self {
            summary,
            footprint,
            executed,
            ..
        } = self;
        summary.kinds = summary.kinds.union(event.kinds());
        match event.core() {
            Some(core) => summary.cores |= 1 << core.index(),
            None => summary.has_host_events = true,
        }
        executed.extend(event.pc().map(|pc| u64::from(pc.0)));
        event.register_writes(|register, _| footprint.note_write(register));
        match event {
            Event::Step(step) => step
                .results()
                .for_each(|(register, _)| footprint.named_registers |= 1 << register.number()),
            _ if event.is_failure() => summary.failures += 1,
            Event::Finding(_) => summary.warnings += 1,
            _ => {}
        }
    }

    pub fn note_asides(&mut self, asides: &[super::Aside]) {
        asides.iter().for_each(|aside| self.note_new(&aside.event));
    }

    pub fn finish(mut self) -> (Summary, Footprint) {
        self.executed.sort_unstable();
        self.executed
            .into_iter()
            .for_each(|pc| self.footprint.executed.push(pc..pc + 1));
        (self.summary, self.footprint)
    }
}

const REMEMBERED_STEPS: usize = 4096;

/// Steps with one key have the same address, core, kinds and registers. `None` for the rare others.
#[inline(always)]
fn key_of(step: &Step) -> Option<u64> {
    let context =
        u32::from(step.window.number() | u8::from(step.core) << 4 | u8::from(step.looped) << 7);
    // Which registers these two write depends on their operands.
    let varies = |shape: Shape| shape.is(EffectKind::Mpu) | shape.is(EffectKind::Entry);
    let shapes = match step.body {
        Body::Short { effect, .. } if !varies(effect.shape) => context << 24 ^ effect.shape.bits(),
        _ => step.flat_effects().iter().try_fold(context, |sum, flat| {
            (!varies(flat.shape)).then(|| {
                (sum ^ flat.shape.bits() << 8)
                    .wrapping_mul(0x9E37_79B1)
                    .rotate_left(15)
            })
        })?,
    };
    Some(u64::from(shapes) << 32 | u64::from(step.pc.0))
}
