//! Finds the call that a frame belongs to, during a scan that folds no state.

use crate::address::{Addr, CoreId};
use crate::isa::AddressRegister;
use crate::model::event::{EffectKind, EffectKinds};
use crate::model::{Around, EventIndex, Repeats, Scanned, Selector, State};
use crate::timeline::Timeline;
use foldhash::HashMap;
use std::collections::hash_map::Entry;
use std::ops::ControlFlow;

/// The effects that begin a call.
pub(super) const CALLING: EffectKinds =
    EffectKinds::of(&[EffectKind::Call, EffectKind::EnterHandler]);

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub event: EventIndex,
    pub to: Addr,
    /// a0 to a15 just after it, if they are known.
    registers: Option<[u32; 16]>,
}

impl Call {
    pub fn register(
        &mut self,
        timeline: &Timeline,
        core: CoreId,
        register: AddressRegister,
    ) -> Option<u32> {
        if self.registers.is_none() {
            self.look_back(timeline, core)?;
        }
        Some(self.registers?[usize::from(register.number())])
    }

    /// Reads the registers of a call that was made in an earlier chunk. Where the reader does not know them, the state does.
    #[cold]
    fn look_back(&mut self, timeline: &Timeline, core: CoreId) -> Option<()> {
        let summary = timeline.summaries_in(self.event.around(0)).next()?;
        let selector = Selector {
            with_registers: true,
            ..Selector::of(CALLING)
        };
        let look = |scanned: &Scanned| {
            if scanned.index < self.event {
                return ControlFlow::Continue(Repeats::Wanted);
            }
            self.registers = scanned.registers.after.copied();
            ControlFlow::Break(())
        };
        timeline.scan(summary, selector, look).ok()?;
        if self.registers.is_none() {
            let state = timeline.state_after(self.event).ok()?;
            self.registers = Some(std::array::from_fn(|number| {
                state.core(core).a(number as u8)
            }));
        }
        Some(())
    }
}

/// The calls of one chunk. Of those that were made with one stack pointer, only the last can still have a frame.
#[derive(Default)]
pub(super) struct Calls {
    last_from: HashMap<(CoreId, Addr), Call>,
    /// The state at the start of the chunk, once an earlier call has been asked for.
    keyframe: Option<State>,
}

impl Calls {
    pub fn begin_chunk(&mut self) {
        self.last_from.clear();
        self.keyframe = None;
    }

    #[inline(always)]
    pub fn follow(&mut self, scanned: &Scanned) {
        let Around { before, after } = scanned.registers;
        if let (Some(step), Some(after)) = (scanned.event.step(), after.or(before))
            && step.effect_kinds().intersects(CALLING)
        {
            let top = Addr(after[usize::from(AddressRegister::STACK_POINTER.number())]);
            let call = Call {
                event: scanned.index,
                to: step.next,
                registers: scanned.registers.after.copied(),
            };
            self.last_from.insert((step.core, top), call);
        }
    }

    /// The call whose frame lies below `top` at event `index`.
    pub fn of_frame(
        &mut self,
        timeline: &Timeline,
        index: EventIndex,
        core: CoreId,
        top: Addr,
    ) -> Option<&mut Call> {
        let unknown = match self.last_from.entry((core, top)) {
            Entry::Occupied(known) => return Some(known.into_mut()),
            Entry::Vacant(unknown) => unknown,
        };
        if self.keyframe.is_none() {
            let summary = timeline.summaries_in(index.around(0)).next()?;
            self.keyframe = Some(timeline.head(summary).ok()?.keyframe);
        }
        let mut scopes = self.keyframe.as_ref()?.core(core).scopes.iter();
        let (_, call) = scopes.find(|(_, own)| own.is_call() && own.stack_pointer == top)?;
        Some(unknown.insert(Call {
            event: call.event,
            to: call.to,
            registers: None,
        }))
    }
}
