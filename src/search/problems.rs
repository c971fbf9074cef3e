//! All that went wrong in a run, with the same problem on several cores as one.

use super::query::Query;
use crate::address::CoreId;
use crate::describe::Sentence;
use crate::model::event::{Answer, Event, Kind, Reply};
use crate::model::{EventIndex, EventRange};
use crate::timeline::{Gravity, Timeline, for_each};
use crate::trace::{Result, TraceError};
use std::collections::HashMap;

/// One thing that went wrong, perhaps on several cores.
pub struct Problem {
    /// The number of the event at which the problem first occurred.
    pub index: EventIndex,
    /// The event at which the problem first occurred.
    pub event: Event,
    /// How grave the problem is, or `None` for an unanswered request, whose cause is another
    /// problem.
    pub gravity: Option<Gravity>,
    sentence: String,
    other_cores: Vec<CoreId>,
}

impl Problem {
    /// Says what went wrong, and on which other cores the same happened.
    pub fn sentence(&self) -> String {
        let numbers: Vec<_> = self.other_cores.iter().map(CoreId::to_string).collect();
        match &numbers[..] {
            [] => self.sentence.clone(),
            [only] => format!("{}; the same on core {only}", self.sentence),
            [others @ .., last] => format!(
                "{}; the same on cores {} and {last}",
                self.sentence,
                others.join(", ")
            ),
        }
    }
}

/// The problems of a run, up to a limit.
#[derive(Default)]
pub struct Problems {
    /// The first problems, in the order in which they occurred.
    pub listed: Vec<Problem>,
    /// How many more problems there are beyond the limit.
    pub unlisted: u64,
}

impl Problems {
    /// Lists the first `most` problems in `events`, and the loader's status wherever that comes.
    pub fn among(timeline: &Timeline, events: EventRange, most: usize) -> Result<Self> {
        Self::matching(
            timeline,
            &Query::possible_problems().without_analyses(),
            events,
            most,
        )
    }

    /// Lists the first `most` problems of the whole run, with the findings of the analyses. Those
    /// take a pass over the run.
    pub fn analysed(timeline: &Timeline, most: usize) -> Result<Self> {
        Self::matching(
            timeline,
            &Query::possible_problems(),
            timeline.events(),
            most,
        )
    }

    fn matching(
        timeline: &Timeline,
        wanted: &Query,
        events: EventRange,
        most: usize,
    ) -> Result<Self> {
        let mut problems = Self::default();
        let mut by_wording: HashMap<Sentence, usize> = HashMap::new();
        for_each(timeline, wanted, events, |index, event| {
            let gravity = Gravity::of(timeline, index, event);
            let is_silence = matches!(
                event,
                Event::Reply(Reply {
                    answer: Answer::Silence,
                    ..
                })
            ) || matches!(event, Event::KernelEnd(end) if !end.missing.is_empty());
            let has_room = problems.listed.len() < most || event.kind() == Kind::Status;
            match event.core() {
                _ if gravity.is_none() && !is_silence => {}
                None if !has_room => problems.unlisted += 1,
                core => {
                    let sentence = timeline.parts(index, event);
                    let wording = core.map(|_| Sentence {
                        core: None,
                        ..sentence.clone()
                    });
                    let known = wording.as_ref().and_then(|wording| by_wording.get(wording));
                    if known.is_some_and(|&position| problems.listed[position].add_core(core)) {
                        return Ok(());
                    } else if !has_room {
                        problems.unlisted += 1;
                        return Ok(());
                    }
                    by_wording.extend(wording.map(|wording| (wording, problems.listed.len())));
                    problems.listed.push(Problem {
                        index,
                        event: event.clone(),
                        gravity,
                        sentence: sentence.to_string(),
                        other_cores: Vec::new(),
                    });
                }
            }
            Ok::<_, TraceError>(())
        })?;
        Ok(problems)
    }
}

impl Problem {
    /// Notes that `core` has the problem too, and says whether that is news.
    fn add_core(&mut self, core: Option<CoreId>) -> bool {
        let further = core
            .filter(|core| self.event.core() != Some(*core) && !self.other_cores.contains(core));
        self.other_cores.extend(further);
        self.other_cores.sort();
        further.is_some()
    }
}
