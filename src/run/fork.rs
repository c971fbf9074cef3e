//! How much of a run stays the same under other edits.

use super::Recipe;
use crate::engine;
use crate::model::EventIndex;
use crate::model::event::{Event, Kind, KindSet, StopReason};
use crate::recipe::Edit;
use crate::timeline::{Timeline, visit};
use crate::trace::Result;

/// Whether this q7dbg would record the same events for the same inputs.
pub(crate) fn is_by_this_engine(timeline: &Timeline) -> bool {
    timeline.manifest().engine == engine::REVISION
}

/// An event up to which `recipe` gives what `past` did, or `None` if it must run from the start.
pub(super) fn last_shared(past: &Timeline, recipe: &Recipe) -> Result<Option<EventIndex>> {
    let old = &past.recipe().options;
    let new = &recipe.options;
    if !is_by_this_engine(past) || new.max_steps < old.max_steps {
        return Ok(None);
    }
    let mut last = past.last();
    if new.max_steps > old.max_steps {
        visit(
            past,
            &KindSet::of(&[Kind::Stop]),
            past.events(),
            |index, event| {
                if matches!(event, Event::Stop(stop) if stop.reason == StopReason::StepLimit) {
                    last = last.min(index);
                }
            },
        )?;
    }
    let differing = old
        .edits
        .iter()
        .chain(&new.edits)
        .filter(|edit| past.recipe().edit(edit.id) != recipe.edit(edit.id));
    Ok(differing
        .map(Edit::last_unchanged)
        .fold(Some(last), Option::min))
}
