//! Picks out the few events of a chunk that an export needs. Each chunk can go to another thread.

use crate::address::{Addr, MAX_CORES, Region};
use crate::model::event::Event;
use crate::model::{Aside, EventIndex, Summary};
use crate::program::Spot;
use crate::timeline::Timeline;
use crate::trace::Result;
use foldhash::HashMap;
use std::collections::BTreeSet;

/// An event that may begin or end a call, or that is written itself.
pub struct Milestone {
    pub index: EventIndex,
    pub event: Event,
    /// How many calls and loops its core is in afterwards.
    pub depth: u32,
    pub is_tail_call: bool,
    /// How many instructions each core has run since the last milestone.
    pub passed: [u32; MAX_CORES],
}

pub struct Picker<'a> {
    timeline: &'a Timeline,
    /// The function that starts at each address that has been jumped to, if one does.
    functions: HashMap<Spot, Option<Region>>,
}

impl<'a> Picker<'a> {
    pub fn new(timeline: &'a Timeline) -> Self {
        Self {
            timeline,
            functions: HashMap::default(),
        }
    }

    /// Whether the jump from `pc` to `target` at event `index` goes to the start of another function.
    #[inline(never)]
    fn enters_function(&mut self, index: EventIndex, pc: Addr, target: Addr) -> bool {
        let spot = self.timeline.spot_at(index, target);
        let function = self.functions.entry(spot).or_insert_with(|| {
            let function = self.timeline.symbols_at(index).function_at(target);
            function
                .filter(|function| function.start.address == target)
                .map(|function| function.region())
        });
        function.is_some_and(|function| !function.contains(pc))
    }

    /// The milestones of `chunk`. Its last event is always one, and so is each that has a
    /// bookmark or one of the `findings`.
    pub fn pick(&mut self, chunk: &Summary, findings: &[Aside]) -> Result<Vec<Milestone>> {
        let events = self.timeline.ready(chunk, false)?;
        let (mut state, mut passed, mut found) = (events.keyframe()?, [0; MAX_CORES], Vec::new());
        let bookmarks = self
            .timeline
            .bookmarks()
            .iter()
            .map(|bookmark| bookmark.event);
        let marked = bookmarks.chain(findings.iter().map(|finding| finding.index));
        let mut marked =
            BTreeSet::from_iter(marked.filter(|&index| chunk.events.contains(index))).into_iter();
        let mut due = marked.next().unwrap_or(chunk.events.end - 1);
        events.each(
            #[inline(always)]
            |index, event| {
                let mut is_tail_call = false;
                if let Event::Step(step) = event {
                    let may_change_calls = state.core_mut(step.core).apply_step(index, step);
                    is_tail_call = step.next != step.end()
                        && !(may_change_calls && (step.is_call() || step.is_return()))
                        && self.enters_function(index, step.pc, step.next);
                    if !is_tail_call && !may_change_calls && index != due {
                        passed[step.core.index()] += 1;
                        return;
                    }
                } else {
                    state.apply(index, event);
                }
                if index == due {
                    due = marked.next().unwrap_or(chunk.events.end - 1);
                }
                let depth = state.core(event.core().unwrap_or_default()).depth();
                found.push(Milestone {
                    index,
                    event: event.clone(),
                    depth,
                    is_tail_call,
                    passed: std::mem::take(&mut passed),
                });
            },
        )?;
        Ok(found)
    }
}
