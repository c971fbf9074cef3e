//! The interface through which the engine reports a run as it happens.

use super::event::{Event, FlatEffect, SlotId, Step};
use super::{Changes, ChunkHead, CoreState, EventIndex, State, Summary, Window};
use crate::address::{Addr, CoreId};
use crate::isa::{AddressRegister, Code};
use deranged::RangedU16;
use std::sync::atomic::{AtomicU32, Ordering};

/// A chunk that has ended, apart from the events that the sink has already had.
pub(crate) struct ChunkEnd {
    pub head: ChunkHead,
    pub(crate) changes: Changes,
    /// The summary, without the kinds of the chunk's instructions, which only the sink has seen.
    pub summary: Summary,
}

/// The size of a table in which a sink keeps what it knows about instructions.
pub(crate) const SITES: usize = 4096;

/// An instruction's place in such a table. Traces depend on this formula.
///
/// No two instructions start within two bytes of each other. The second term keeps apart code that
/// lies a power of two apart, as a library and the dispatch vector do.
#[inline(always)]
pub(crate) fn site_of(pc: Addr) -> usize {
    ((pc.0 >> 1) + (pc.0 >> 13) * 1237) as usize % SITES
}

/// What a sink finds an instruction by. It is worked out once, when the instruction is decoded.
#[derive(Clone, Copy)]
pub(crate) struct InstructionKey {
    /// The address, and above it the three bytes of a scalar instruction.
    pub identity: u64,
    /// Each decoding has another, so a sink that has once compared a bundle's bytes need only compare this.
    pub serial: u32,
    site: RangedU16<0, { SITES as u16 - 1 }>,
}

impl InstructionKey {
    pub fn new(pc: Addr, code: Code) -> Self {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        let word = if let Code::Scalar(word) = code {
            word
        } else {
            0
        };
        Self {
            identity: u64::from(word) << 32 | u64::from(pc.0),
            serial: if word == 0 {
                SERIAL.fetch_add(1, Ordering::Relaxed)
            } else {
                0
            },
            site: RangedU16::new_saturating(site_of(pc) as u16),
        }
    }

    /// The key of one slot of this bundle. A bundle covers at least as many sites as it has slots.
    pub fn of_slot(self, slot: SlotId) -> Self {
        Self {
            site: self.site.wrapping_add(slot.0.into()),
            ..self
        }
    }

    #[inline(always)]
    pub fn pc(&self) -> Addr {
        Addr(self.identity as u32)
    }

    /// The word of a scalar instruction.
    #[inline(always)]
    pub fn word(&self) -> u32 {
        (self.identity >> 32) as u32
    }

    #[inline(always)]
    pub fn site(&self) -> usize {
        self.site.get().into()
    }
}

/// An instruction that has completed, with the values of its wide effects in `data`.
#[derive(Clone, Copy)]
pub(crate) struct Completed<'a> {
    pub key: &'a InstructionKey,
    pub end: Addr,
    pub code: &'a Code,
    pub effects: &'a [FlatEffect],
    pub data: &'a [u8],
}

/// An operand of an effect that always follows from the address registers as they were before the
/// instruction, such as the address of a load or the result of an `add`.
#[derive(Clone, Copy)]
pub(crate) struct Sum {
    /// Each register, with a factor that is a power of two or the negative of one.
    pub terms: [Option<(AddressRegister, u32)>; 2],
    pub constant: u32,
    /// The operand is so many bits of the sum, from bit `shift` up. An address has all 32.
    pub bits: u8,
    pub shift: u8,
}

impl Sum {
    /// A register, if there is one, plus a constant.
    pub fn of(register: Option<AddressRegister>, constant: u32) -> Self {
        Self {
            terms: [register.map(|register| (register, 1)), None],
            constant,
            bits: 32,
            shift: 0,
        }
    }

    /// Works it out from the registers of `core`.
    pub fn value_in(self, core: &CoreState) -> u32 {
        let term =
            |(register, factor): (AddressRegister, u32)| core.a(register).wrapping_mul(factor);
        let terms = self.terms.into_iter().flatten().map(term);
        terms.fold(self.constant, u32::wrapping_add) >> self.shift
            & !u32::MAX.unbounded_shl(self.bits.into())
    }
}

/// Gives the sums among the two operands of an instruction's effect, by its position.
pub(crate) type Sums<'a> = &'a dyn Fn(usize) -> [Option<Sum>; 2];

/// Takes a run as it happens. Instructions come in parts, so that no event has to be built for them.
///
/// The interpreter is generic over its sink, so the calls to one that keeps nothing compile away.
pub(crate) trait Sink {
    /// Whether the sink needs the bytes of each chunk's patch.
    fn wants_patches(&self) -> bool {
        true
    }

    /// Says where the next instruction is. Until the next call, each follows the one before, in the
    /// window that `entry` or `retw` last gave. `registers` are the core's 64 address registers.
    fn go_to(&mut self, core: CoreId, window: Window, pc: Addr, registers: &[u32]);

    /// Takes a scalar instruction with one effect or none, if it can do so without calling anything.
    /// If it gives false, the instruction goes to [`Sink::step`]. `sums` says which of the effect's
    /// operands are a [`Sum`].
    fn short_step(
        &mut self,
        key: &InstructionKey,
        end: Addr,
        effect: FlatEffect,
        sums: [bool; 2],
    ) -> bool;

    /// Says whether the slots of a bundle may go to [`Sink::short_slot`].
    fn begin_bundle(&mut self, key: &InstructionKey, code: &Code) -> bool;

    /// Takes the first effect of a slot, as [`Sink::short_step`] does. Any others follow from that one.
    fn short_slot(&mut self, key: &InstructionKey, effect: FlatEffect, sums: [bool; 2]) -> bool;

    /// Takes the value of a wide effect of that slot, which is the first `size` of `bytes`.
    fn add_data(&mut self, bytes: &[u8], size: u8);

    /// The bundle has completed, and ends at `end`. If that is `None`, all that its slots gave is void.
    fn end_bundle(&mut self, end: Option<Addr>);

    /// Shows the core as it is before an instruction with those effects, which goes to [`Sink::step`]
    /// next. `build` makes an event of it.
    fn inspect(
        &mut self,
        _: &CoreState,
        _: &[FlatEffect],
        _build: impl FnOnce() -> (EventIndex, Step),
    ) where
        Self: Sized,
    {
    }

    /// Any instruction has completed.
    fn step(&mut self, step: Completed, sums: Sums);

    /// The instruction that has just completed does not fall through.
    fn jump(&mut self, key: &InstructionKey, next: Addr, looped: bool);

    /// Takes such a jump if it can do so without calling anything, and says whether it has.
    fn short_jump(&mut self, key: &InstructionKey, next: Addr) -> bool;

    /// Something other than an instruction has happened.
    fn event(&mut self, index: EventIndex, event: Event);

    /// The events since the last call are a chunk.
    fn end_chunk(&mut self, end: ChunkEnd);

    /// Takes any event of a run that was recorded before, with the state `before` it.
    fn replay(&mut self, index: EventIndex, event: &Event, before: &State) {
        let Event::Step(step) = event else {
            return self.event(index, event.clone());
        };
        let (key, end, code) = (
            &InstructionKey::new(step.pc, step.code()),
            step.end(),
            &step.code(),
        );
        let (effects, data) = (step.flat_effects(), step.data());
        let registers = &before.core(step.core).address_registers;
        self.go_to(step.core, step.window, step.pc, registers);
        self.step(
            Completed {
                key,
                end,
                code,
                effects,
                data,
            },
            &|_| [None; 2],
        );
        if step.next != step.end() || step.looped {
            self.jump(key, step.next, step.looped);
        }
    }
}
