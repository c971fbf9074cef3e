//! Runs the analyses as far as a question needs, and keeps their findings.

use super::pass::{Analysis, Watch};
use super::uninitialised;
use crate::address::CoreId;
use crate::model::event::{Event, FindingCode, Phase, Step};
use crate::model::{Aside, CoreState, EventIndex, EventRange};
use crate::symbols::Symbols;
use crate::target::MemoryMap;
use crate::timeline::Timeline;
use crate::trace::TraceError;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

/// It gives `None` if a run with these files can have nothing for the analysis to find.
type Start = fn(&Symbols, &MemoryMap) -> Option<Box<dyn Analysis>>;

/// Every analysis, with the finding that it makes. To add one, add its row.
const ANALYSES: [(FindingCode, Start); 1] =
    [(FindingCode::UninitialisedLocal, uninitialised::start)];

/// The analyses that apply to a run, as far as they have got.
#[derive(Default)]
pub(crate) struct Analyses {
    running: Vec<Box<dyn Analysis>>,
    /// The core that is running, and which of its instructions some analysis must see.
    core: CoreId,
    pub watch: Watch,
    done: EventIndex,
    found: Vec<Aside>,
}

impl Analyses {
    pub fn start(symbols: &Symbols, memory_map: &MemoryMap) -> Self {
        let running = ANALYSES
            .iter()
            .filter_map(|(_, start)| start(symbols, memory_map))
            .collect();
        let mut analyses = Self {
            running,
            ..Self::default()
        };
        analyses.ask_what_to_watch();
        analyses
    }

    fn ask_what_to_watch(&mut self) {
        let each = self
            .running
            .iter()
            .map(|analysis| analysis.watch(self.core));
        self.watch = each.fold(Watch::default(), Watch::union);
    }

    #[inline(always)]
    pub fn turn_to(&mut self, core: CoreId) {
        if std::mem::replace(&mut self.core, core) != core {
            self.ask_what_to_watch();
        }
    }

    pub fn see_step(&mut self, index: EventIndex, step: &Step, before: &CoreState) {
        for analysis in &mut self.running {
            analysis.see_step(step, before, &mut |finding| {
                self.found.push(Aside {
                    index,
                    event: Event::Finding(Box::new(finding)),
                })
            });
        }
        self.ask_what_to_watch();
    }

    pub fn see_event(&mut self, event: &Event) {
        self.running
            .iter_mut()
            .for_each(|analysis| analysis.see_event(event));
        self.ask_what_to_watch();
    }

    /// Has `timeline` answer with these findings, after they have seen all of its events.
    pub fn hand_to(self, timeline: &Timeline) {
        let whole = Self {
            done: timeline.end(),
            ..self
        };
        *timeline
            .memo::<Memo>()
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = Some(whole);
    }

    /// Reads on through the chunks before `end`.
    fn read(&mut self, timeline: &Timeline, end: EventIndex) -> Result<(), TraceError> {
        let mut known = None;
        for chunk in timeline.summaries_in(self.done.until(end.max(self.done))) {
            let earlier = known.take();
            if !self.running.is_empty()
                && let footprint = timeline.footprint(chunk)?
                && self
                    .running
                    .iter()
                    .any(|analysis| analysis.must_see(&footprint))
            {
                let state = known
                    .insert(earlier.map_or_else(|| timeline.state_before(chunk.events.start), Ok)?);
                timeline.scan(
                    chunk,
                    |_| true,
                    |index, event| {
                        if let Event::Step(step) = event {
                            self.turn_to(step.core);
                            if self.watch.wants_any(step.flat_effects()) {
                                self.see_step(index, step, state.core(step.core));
                            }
                        } else {
                            self.see_event(event);
                        }
                        state.apply(index, event);
                        ControlFlow::Continue(())
                    },
                )?;
            }
            self.done = chunk.events.end;
        }
        Ok(())
    }
}

/// It is `None` until a question reaches the cores' first events, since starting reads the DWARF.
type Memo = Mutex<Option<Analyses>>;

/// Says whether an analysis makes that finding, so that no trace holds it.
pub(crate) fn is_analysed(code: FindingCode) -> bool {
    ANALYSES.iter().any(|&(own, _)| own == code)
}

/// The findings that all the analyses make within `events`.
pub fn findings(timeline: &Timeline, events: EventRange) -> Result<Vec<Aside>, TraceError> {
    if timeline
        .summaries_in(events)
        .all(|chunk| chunk.phase < Phase::Boot)
    {
        return Ok(Vec::new());
    }
    let memo = timeline.memo::<Memo>();
    let mut memo = memo.lock().unwrap_or_else(PoisonError::into_inner);
    let analyses =
        memo.get_or_insert_with(|| Analyses::start(timeline.symbols(), timeline.memory_map()));
    analyses.read(timeline, events.end)?;
    let found = analyses
        .found
        .iter()
        .filter(|aside| events.contains(aside.index));
    Ok(found.cloned().collect())
}
