//! The bits that are still unexplained, and who is waiting for each.

use super::graph::EdgeId;
use crate::address::{Addr, CoreId, MAX_CORES};
use crate::model::Physical;
use crate::model::event::Step;
use crate::model::{Bank, EventIndex, Footprint, Location, PAGE_BITS, Register, Span, Summary};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;
use std::ops::Range;

/// Some bits of a register or a byte, for one input of one link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Want {
    pub(crate) edge: EdgeId,
    pub bits: u32,
}

/// Nearly every place has one or two, and a long chain takes and adds them at every step.
pub type Wants = SmallVec<[Want; 2]>;

pub(crate) fn all_bits(wants: &[Want]) -> u32 {
    wants.iter().fold(0, |bits, want| bits | want.bits)
}

fn add(wants: &mut Wants, new: Want) {
    match wants.iter_mut().find(|known| known.edge == new.edge) {
        Some(known) => known.bits |= new.bits,
        None => wants.push(new),
    }
}

fn bit_of(register: Register) -> u64 {
    if let Register::Address(physical) = register {
        1 << physical.index()
    } else {
        0
    }
}

/// Neighbouring bytes that the same inputs are waiting for.
pub struct WantedRun {
    pub span: Span,
    pub(crate) edges: Vec<EdgeId>,
    /// The wanted bits of each byte.
    pub bits: Vec<u8>,
}

#[derive(Default)]
pub struct Wanted {
    registers: [Vec<(Register, Wants)>; MAX_CORES],
    /// For each core, one bit for each of the address registers among those.
    address_registers: [u64; MAX_CORES],
    /// The wants for each byte, by its [`Location::key`].
    bytes: BTreeMap<u64, (Bank, Wants)>,
    pub events: BTreeMap<EventIndex, Wants>,
}

impl Wanted {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty() && self.events.is_empty() && self.registers.iter().all(Vec::is_empty)
    }

    pub(crate) fn byte_count(&self) -> usize {
        self.bytes.len()
    }

    /// Rules out most of the plain steps at a glance.
    #[inline(always)]
    pub(crate) fn may_be_written_by(&self, index: EventIndex, step: &Step) -> bool {
        let is_wanted = |register: Physical| {
            self.address_registers[step.core.index()] >> register.index() & 1 == 1
        };
        step.sole_register().is_none_or(is_wanted) || self.events.contains_key(&index)
    }

    pub(crate) fn add_register(&mut self, core: CoreId, register: Register, want: Want) {
        self.address_registers[core.index()] |= bit_of(register);
        let registers = &mut self.registers[core.index()];
        match registers.iter_mut().find(|(known, _)| *known == register) {
            Some((_, wants)) => add(wants, want),
            None => registers.push((register, smallvec![want])),
        }
    }

    /// Wants some bits of the bytes from `start` on. `bits` has one mask for each byte.
    pub(crate) fn add_bytes(
        &mut self,
        start: Location,
        bits: impl IntoIterator<Item = u8>,
        edge: EdgeId,
    ) {
        for (key, bits) in (start.key()..).zip(bits).filter(|&(_, bits)| bits != 0) {
            let (_, wants) = self.bytes.entry(key).or_insert((start.bank, Wants::new()));
            add(
                wants,
                Want {
                    edge,
                    bits: bits.into(),
                },
            );
        }
    }

    /// Takes the wants for those `bits` of a register, which an event has written.
    pub(crate) fn take_register(&mut self, core: CoreId, register: Register, bits: u32) -> Wants {
        let registers = &mut self.registers[core.index()];
        let Some(position) = registers.iter().position(|(known, _)| *known == register) else {
            return Wants::new();
        };
        let (_, mut wants) = registers.remove(position);
        self.address_registers[core.index()] &= !bit_of(register);
        for want in &mut wants {
            if want.bits & !bits != 0 {
                self.add_register(
                    core,
                    register,
                    Want {
                        bits: want.bits & !bits,
                        ..*want
                    },
                );
            }
            want.bits &= bits;
        }
        wants.retain(|want| want.bits != 0);
        wants
    }

    /// Takes the wants for the at most four bytes of a store, as bits of the stored word.
    pub(crate) fn take_word(&mut self, span: Span) -> Wants {
        let mut found = Wants::new();
        for (key, (_, wants)) in self.bytes.extract_if(span.keys(), |_, _| true) {
            let shift = 8 * (key - span.start().key());
            wants.into_iter().for_each(|want| {
                add(
                    &mut found,
                    Want {
                        bits: want.bits << shift,
                        ..want
                    },
                )
            });
        }
        found
    }

    pub(crate) fn take_stretches(&mut self, keys: Range<u64>) -> Vec<WantedRun> {
        let mut found: Vec<WantedRun> = Vec::new();
        for (key, (bank, wants)) in self.bytes.extract_if(keys, |_, _| true) {
            let edges = || wants.iter().map(|want| want.edge);
            let bits = all_bits(&wants) as u8;
            match found.last_mut() {
                Some(last)
                    if last.span.keys().end == key && edges().eq(last.edges.iter().copied()) =>
                {
                    last.span.region.size += 1;
                    last.bits.push(bits);
                }
                _ => found.push(WantedRun {
                    span: bank.at(Addr(key as u32)).span(1),
                    edges: edges().collect(),
                    bits: vec![bits],
                }),
            }
        }
        found
    }

    pub(crate) fn take_registers(&mut self) -> Vec<(CoreId, Register, Wants)> {
        let of_core = |core: CoreId| {
            let taken = std::mem::take(&mut self.registers[core.index()]);
            taken
                .into_iter()
                .map(move |(register, wants)| (core, register, wants))
        };
        CoreId::first(MAX_CORES as u8).flat_map(of_core).collect()
    }

    fn has_bytes_in(&self, keys: Range<u64>) -> bool {
        self.bytes.range(keys).next().is_some()
    }

    /// Whether a chunk may write anything that is wanted. It is asked first without the footprint.
    pub(crate) fn may_be_in(&self, summary: &Summary, footprint: Option<&Footprint>) -> bool {
        let has_event = self
            .events
            .range(summary.events.start..summary.events.end)
            .next()
            .is_some();
        let cores = CoreId::first(MAX_CORES as u8).filter(|&core| summary.has_core(core));
        let mut registers = cores.flat_map(|core| &self.registers[core.index()]);
        let has_register = registers
            .any(|&(register, _)| footprint.is_none_or(|exact| exact.writes_register(register)));
        let has_bytes = match footprint {
            Some(exact) => exact.written.ranges().any(|keys| self.has_bytes_in(keys)),
            None => summary
                .pages
                .ranges()
                .any(|pages| self.has_bytes_in(pages.start << PAGE_BITS..pages.end << PAGE_BITS)),
        };
        has_event || has_register || has_bytes
    }
}
