//! Runs the trials that the check for races asks for.

use super::plan::plan_with;
use super::skim::Skimmer;
use crate::address::Region;
use crate::analysis::{Trial, Trials};
use crate::engine::Machine;
use crate::model::{Bank, Data, Origin, Write};
use crate::timeline::Timeline;
use crate::trace::Result;

/// Lets the analyses fork the run, unless another revision of the engine made it.
pub(crate) fn allow_trials(timeline: &Timeline) {
    if super::is_by_this_engine(timeline) {
        Trials::allow(timeline, run);
    }
}

fn run(timeline: &Timeline, trials: &[Trial]) -> Result<Vec<Region>> {
    let Some(Ok(plan)) = trials
        .first()
        .map(|_| plan_with(timeline.recipe(), Some(timeline.symbols().placed().clone())))
    else {
        return Ok(Vec::new());
    };
    for trial in trials {
        let Some(mut before) = timeline.checkpoint_before(trial.read)? else {
            continue;
        };
        for summary in timeline.summaries_in(before.next.until(trial.read)) {
            for (index, event) in timeline
                .chunk(summary.events.start)?
                .within(before.next.until(trial.read))
            {
                before.state.apply(index, event);
                event.writes(|write| before.memory.write(write));
            }
        }
        before.next = trial.read;
        for value in trial.values {
            let mut edited = before.clone();
            edited.memory.write(Write {
                to: Bank::Shared.at(trial.word),
                data: Data::Bytes(&value.to_le_bytes(), Origin::Host),
            });
            let mut awaited =
                Machine::new(&plan, Some(edited), Skimmer::default()).run_alone(trial.core);
            awaited.retain(|bytes| timeline.target().window_at(bytes.base).is_some());
            // A wait at some later barrier is no news, and the next value may yet show this word to be a flag.
            if awaited
                .iter()
                .any(|bytes| bytes.overlaps(Region::new(trial.word, 4)))
            {
                return Ok(awaited);
            }
        }
    }
    Ok(Vec::new())
}
