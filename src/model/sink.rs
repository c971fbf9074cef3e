//! The interface through which the engine reports a run as it happens.

use super::event::{Event, FlatEffect, Shape};
use super::{Changes, ChunkHead, EventIndex, Summary, Window};
use crate::address::{Addr, CoreId};
use crate::isa::Code;

/// A chunk that has ended, apart from the events that the sink has already had.
pub(crate) struct ChunkEnd {
    pub head: ChunkHead,
    pub(crate) changes: Changes,
    /// The summary, without the kinds of the chunk's instructions, which only the sink has seen.
    pub summary: Summary,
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
    /// instructions, each follows the one before.
    fn go_to(&mut self, core: CoreId, window: Window, pc: Addr);

    /// Says whether [`Sink::short_step`] can take a scalar instruction with an effect of that shape.
    fn is_ready_for(&self, pc: Addr, word: u32, shape: Shape) -> bool;

    /// An instruction that it is ready for has completed. This must call nothing, so as to be quick.
    fn short_step(&mut self, pc: Addr, end: Addr, effect: FlatEffect);

    /// Any instruction has completed.
    fn step(&mut self, pc: Addr, end: Addr, code: &Code, effects: &[FlatEffect], data: &[u8]);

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
        self.go_to(step.core, step.window, step.pc);
        let code = step.code();
        self.step(step.pc, step.end(), &code, step.flat_effects(), step.data());
        if step.next != step.end() || step.looped {
            self.jump(step.pc, step.next, step.looped);
        }
    }
}
