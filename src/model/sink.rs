//! The interface through which the engine reports a run as it happens.

use super::event::{Body, Effects, Event, FlatEffect};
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

    /// Says where the next instruction is. Until the next call, each follows the one before.
    fn go_to(&mut self, core: CoreId, window: Window, pc: Addr);

    /// A scalar instruction with at most one effect, which is not a wide one, has completed.
    fn short_step(&mut self, pc: Addr, end: Addr, word: u32, effect: FlatEffect);

    /// Any instruction has completed.
    fn step(&mut self, pc: Addr, end: Addr, code: &Code, effects: &Effects);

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
        match &step.body {
            &Body::Short { word, effect } => self.short_step(step.pc, step.end(), word, effect),
            Body::Long(long) => self.step(step.pc, step.end(), &long.0, &long.1),
        }
        if step.next != step.end() || step.looped {
            self.jump(step.pc, step.next, step.looped);
        }
    }
}
