//! All that went wrong in a run, with the same problem on several cores as one.

use super::query::Query;
use crate::address::CoreId;
use crate::describe::Sentence;
use crate::model::event::{Answer, Event, Kind, Reply};
use crate::model::{EventIndex, EventRange};
use crate::timeline::{Gravity, Timeline, for_each};
use crate::trace::{Result, TraceError};
use std::collections::HashMap;

pub struct Problem {
    /// Its first occurrence.
    pub index: EventIndex,
    pub event: Event,
    /// `None` for an unanswered request, whose cause is another problem.
    pub gravity: Option<Gravity>,
    sentence: String,
    other_cores: Vec<CoreId>,
}

impl Problem {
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

#[derive(Default)]
pub struct Problems {
    pub listed: Vec<Problem>,
    /// How many more there are.
    pub unlisted: u64,
}

impl Problems {
    /// Lists the first `most`, and the loader's status wherever that comes.
    pub fn among(timeline: &Timeline, events: EventRange, most: usize) -> Result<Self> {
        Self::matching(
            timeline,
            &Query::possible_problems().without_analyses(),
            events,
            most,
        )
    }

    /// Those of the whole run, with the findings of the analyses, which take a pass over it.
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
    /// Says whether the core is a further one.
    fn add_core(&mut self, core: Option<CoreId>) -> bool {
        let further = core
            .filter(|core| self.event.core() != Some(*core) && !self.other_cores.contains(core));
        self.other_cores.extend(further);
        self.other_cores.sort();
        further.is_some()
    }
}
