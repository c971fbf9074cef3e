//! The interface through which the engine reports a run as it happens.

use super::event::{Event, FlatEffect, Shape, Step};
use super::{Changes, ChunkHead, CoreState, EventIndex, Summary, Window};
use crate::address::{Addr, CoreId};
use crate::isa::{AddressRegister, Code};

/// A chunk that has ended, apart from the events that the sink has already had.
pub(crate) struct ChunkEnd {
    pub head: ChunkHead,
    pub(crate) changes: Changes,
    /// The summary, without the kinds of the chunk's instructions, which only the sink has seen.
    pub summary: Summary,
}

/// An instruction that has completed, with the values of its wide effects in `data`.
#[derive(Clone, Copy)]
pub(crate) struct Completed<'a> {
    pub pc: Addr,
    pub end: Addr,
    pub code: &'a Code,
    pub effects: &'a [FlatEffect],
    pub data: &'a [u8],
}

/// An operand of an effect that is always a constant, or an address register plus a constant, such as
/// the address of a load. The register is read before the instruction.
#[derive(Clone, Copy)]
pub(crate) struct Sum {
    pub register: Option<AddressRegister>,
    pub offset: u32,
}

/// Takes a run as it happens. Instructions come in parts, so that no event has to be built for them.
///
/// The interpreter is generic over its sink, so the calls to one that keeps nothing compile away.
pub(crate) trait Sink {
    /// Whether the sink needs the bytes of each chunk's patch.
    fn wants_patches(&self) -> bool {
        true
    }

    /// Says where the next instruction is. Until the next call, which comes within 1,000
    /// instructions, each follows the one before. `registers` are the core's 64 address registers.
    fn go_to(&mut self, core: CoreId, window: Window, pc: Addr, registers: &[u32]);

    /// Says whether [`Sink::short_step`] can take a scalar instruction with that effect.
    fn is_ready_for(&self, pc: Addr, word: u32, effect: FlatEffect) -> bool;

    /// An instruction that it is ready for has completed. `sums` says which of the effect's operands
    /// are a [`Sum`]. This must call nothing, so as to be quick.
    fn short_step(&mut self, pc: Addr, end: Addr, effect: FlatEffect, sums: [bool; 2]);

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

    /// Any instruction has completed. `sums` gives those among the operands of each of its effects.
    fn step(&mut self, step: Completed, sums: &dyn Fn(Shape) -> [Option<Sum>; 2]);

    /// The instruction that has just completed, at `pc`, does not fall through.
    fn jump(&mut self, pc: Addr, next: Addr, looped: bool);

    /// Something other than an instruction has happened.
    fn event(&mut self, index: EventIndex, event: Event);

    /// The events since the last call are a chunk.
    fn end_chunk(&mut self, end: ChunkEnd);

    /// Takes any event of a run that was recorded before.
    fn replay(&mut self, index: EventIndex, event: &Event) {
        let Event::Step(step) = event else {
            return self.event(index, event.clone());
        };
        let (pc, end, code) = (step.pc, step.end(), &step.code());
        let (effects, data) = (step.flat_effects(), step.data());
        self.go_to(step.core, step.window, pc, &[]);
        self.step(
            Completed {
                pc,
                end,
                code,
                effects,
                data,
            },
            &|_| [None; 2],
        );
        if step.next != step.end() || step.looped {
            self.jump(step.pc, step.next, step.looped);
        }
    }
}
