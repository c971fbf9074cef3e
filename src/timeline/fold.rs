//! Works out the state at an event, and remembers it for the next question.

use super::{OpenChunk, Timeline};
use crate::model::{EventIndex, State};
use crate::trace::Result;
use std::sync::{Arc, Mutex, PoisonError};

/// A chunk's keyframe, with its events before `next` applied.
struct Fold {
    chunk: Arc<OpenChunk>,
    next: EventIndex,
    state: Arc<State>,
}

/// The state that was worked out last. A condition is tried at one event after another, and so
/// pays only for the events in between.
#[derive(Default)]
pub(super) struct LastFold(Mutex<Option<Fold>>);

impl LastFold {
    /// The state just before event `next`, which is `index` or the one after it.
    pub fn state(
        &self,
        timeline: &Timeline,
        index: EventIndex,
        next: EventIndex,
    ) -> Result<Arc<State>> {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let fold = match &mut *last {
            Some(fold) if fold.chunk.events().contains(index) && fold.next <= next => fold,
            other => {
                let chunk = timeline.chunk(index)?;
                other.insert(Fold {
                    next: chunk.first,
                    state: chunk.keyframe.clone().into(),
                    chunk,
                })
            }
        };
        if fold.next < next {
            let state = Arc::make_mut(&mut fold.state);
            for (index, event) in fold.chunk.within(fold.next.until(next)) {
                state.apply(index, event);
            }
            fold.next = next;
        }
        Ok(fold.state.clone())
    }
}
