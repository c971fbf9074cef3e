//! Finds the call that a frame belongs to, during a scan that folds no state.

use crate::address::{Addr, CoreId};
use crate::isa::AddressRegister;
use crate::model::event::{EffectKind, EffectKinds};
use crate::model::{EventIndex, Scanned, State};
use crate::timeline::Timeline;
use foldhash::HashMap;

/// The effects that begin a call.
pub(super) const CALLING: EffectKinds =
    EffectKinds::of(&[EffectKind::Call, EffectKind::EnterHandler]);

/// The calls of one chunk. Of those that were made with one stack pointer, only the last can still have a frame.
#[derive(Default)]
pub(super) struct Calls {
    last_from: HashMap<(CoreId, Addr), EventIndex>,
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
        if let (Some(step), Some([_, after])) = (scanned.event.step(), scanned.registers)
            && step.effect_kinds().intersects(CALLING)
        {
            let top = Addr(after[usize::from(AddressRegister::STACK_POINTER.number())]);
            self.last_from.insert((step.core, top), scanned.index);
        }
    }

    /// The event of the call whose frame lies below `top` at event `index`.
    pub fn of_frame(
        &mut self,
        timeline: &Timeline,
        index: EventIndex,
        core: CoreId,
        top: Addr,
    ) -> Option<EventIndex> {
        if let Some(&call) = self.last_from.get(&(core, top)) {
            return Some(call);
        }
        if self.keyframe.is_none() {
            let summary = timeline.summaries_in(index.around(0)).next()?;
            self.keyframe = Some(timeline.head(summary).ok()?.keyframe);
        }
        let mut scopes = self.keyframe.as_ref()?.core(core).scopes.iter();
        let (_, call) = scopes.find(|(_, own)| own.is_call() && own.stack_pointer == top)?;
        self.last_from.insert((core, top), call.event);
        Some(call.event)
    }
}
