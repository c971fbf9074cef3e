//! Plays a host script. Its steps are edits, each of which is made only after the one before it.

use super::edits::Editor;
use crate::address::{Addr, CoreId};
use crate::model::Activity;
use crate::recipe::{Change, Edit, When};
use serde::{Deserialize, Serialize};

/// How far the script has got.
#[derive(Default, Serialize, Deserialize)]
pub struct ScriptProgress {
    /// How many steps have been made.
    pub done: usize,
    /// The core that the next step is for.
    core: CoreId,
    /// The core that ended the last `until`, and how many instructions it had run. One arrival ends only one.
    arrival: Option<(CoreId, u64)>,
    /// How many instructions all the cores had run at the last step.
    instructions: u64,
}

impl<'a> Editor<'a> {
    fn next_step(&self) -> Option<&'a Edit> {
        self.plan
            .edits
            .steps
            .get(self.progress.script.done)
            .copied()
    }

    fn instructions(&self) -> u64 {
        self.cores()
            .map(|core| self.recorder.state.core(core).instructions)
            .sum()
    }

    /// Whether the script is past `edit`, if that is one of its steps.
    pub(super) fn has_played(&self, edit: &Edit) -> bool {
        !edit.when.is_step() || self.next_step().is_none_or(|next| next.id > edit.id)
    }

    pub fn has_run_since_a_step(&self) -> bool {
        self.instructions() != self.progress.script.instructions
    }

    fn is_at_a_wait(&self) -> bool {
        self.next_step().is_some_and(|step| step.when == When::Rest)
    }

    /// Whether the next rest ends a `wait`. If nothing has run yet, a timer may first wake a core.
    pub fn awaits_rest(&self) -> bool {
        self.is_at_a_wait() && self.has_run_since_a_step()
    }

    fn make_step(&mut self, step: &Edit) {
        if let Change::Core(core) = step.change {
            self.progress.script.core = core;
        }
        self.make_and_wake(step, Some(self.progress.script.core));
        self.progress.script.done += 1;
        self.progress.script.instructions = self.instructions();
    }

    /// Makes the steps up to the next one that waits. Reset would undo a step, so its core must have started.
    pub fn play(&mut self) {
        while let Some(step) = self.next_step().filter(|step| step.when == When::Next)
            && self.recorder.state.core(self.progress.script.core).activity != Activity::Stalled
        {
            self.make_step(step);
        }
    }

    /// Goes on from the step that waits, if `is_met`. Says whether it did.
    fn go_on_if(&mut self, is_met: bool) -> bool {
        if let Some(step) = self.next_step().filter(|_| is_met) {
            self.make_step(step);
            self.play();
        }
        is_met
    }

    /// Goes on if the script is at a `wait`, and says whether it was.
    pub fn play_at_rest(&mut self) -> bool {
        self.go_on_if(self.is_at_a_wait())
    }

    /// Goes on if the script waits for a core to reach `pc`, and says whether it did.
    pub(super) fn play_on_arrival(&mut self, core: CoreId, pc: Addr) -> bool {
        let arrival = Some((core, self.recorder.state.core(core).instructions));
        let is_awaited = self
            .next_step()
            .is_some_and(|step| matches!(&step.when, When::Arrival(all) if all.contains(&pc)));
        let script = &mut self.progress.script;
        let is_met = is_awaited && script.arrival != arrival;
        if is_met {
            (script.core, script.arrival) = (core, arrival);
        }
        self.go_on_if(is_met)
    }
}
