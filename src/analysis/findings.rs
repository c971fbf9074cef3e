//! Runs the analyses as far as a question needs, and keeps their findings.

use super::excerpt::{Excerpt, Forecast};
use super::pass::{Analysis, Callees, Setting, Watch};
use super::{Trials, outputs, races, uninitialised};
use crate::address::{CoreId, MAX_CORES};
use crate::model::event::{EffectKinds, Event, Finding, FindingCode, FlatEffect, Phase, Step};
use crate::model::{
    Aside, ChunkHead, CoreState, EventIndex, EventRange, Events, Footprint, Summary,
};

use crate::timeline::{Timeline, ahead};
use crate::trace::{Ending, TraceError};
use std::sync::{Arc, Mutex, PoisonError};

/// Decoding ahead stops once so many chunks in a row were not needed.
const MOST_IN_VAIN: usize = 4;

/// It gives `None` if a run with these files can have nothing for the analysis to find.
type Start = fn(&Setting) -> Option<Box<dyn Analysis>>;

/// Every analysis, with the findings that it makes. To add one, add its row.
const ANALYSES: [(&[FindingCode], Start); 4] = [
    (
        &[FindingCode::FailedExpect, FindingCode::UnreachedLine],
        super::expectations::start,
    ),
    (&[FindingCode::UninitialisedLocal], uninitialised::start),
    (
        &[FindingCode::DataRace, FindingCode::SpinWait],
        races::start,
    ),
    (
        &[FindingCode::UnsetOutput, FindingCode::WrongOutput],
        outputs::start,
    ),
];

/// As much of a chunk as has been read.
enum Reading {
    Whole((ChunkHead, Events)),
    Excerpt(Excerpt),
}

/// The analyses that apply to a run, as far as they have got.
#[derive(Default)]
pub(crate) struct Analyses {
    running: Vec<Box<dyn Analysis>>,
    /// The core that is running, and which of its instructions some analysis must see.
    core: CoreId,
    pub watch: Watch,
    /// The kinds of effect among those, which one test can rule out.
    possible: EffectKinds,
    /// The watch of each core, as far as it is still known.
    watches: [Option<Watch>; MAX_CORES],
    callees: Arc<Callees>,
    forecast: Forecast,
    done: EventIndex,
    /// How many of the analyses have concluded.
    concluded: usize,
    found: Vec<Aside>,
}

impl Analyses {
    pub fn start(setting: &Setting) -> Self {
        let running = Vec::from_iter(ANALYSES.iter().filter_map(|(_, start)| start(setting)));
        let mut analyses = Self {
            callees: Arc::new(running.iter().flat_map(|own| own.callees()).collect()),
            running,
            ..Self::default()
        };
        analyses.ask_what_to_watch();
        analyses
    }

    fn ask_what_to_watch(&mut self) {
        self.watches = Default::default();
        self.watch_core();
    }

    #[inline(always)]
    fn watch_core(&mut self) {
        let ask = || {
            let watch = self
                .running
                .iter()
                .map(|analysis| analysis.watch(self.core))
                .fold(Watch::default(), Watch::union);
            self.forecast.note(&watch);
            watch
        };
        self.watch = self.watches[self.core.index()]
            .get_or_insert_with(ask)
            .clone();
        self.possible = self.watch.possible_kinds();
    }

    /// Whether some analysis must see an instruction of the running core that has this effect.
    #[inline(always)]
    pub fn want(&self, effect: FlatEffect) -> bool {
        self.possible.intersects(effect.shape.kinds()) && self.watch.wants(effect)
    }

    #[inline(always)]
    pub fn turn_to(&mut self, core: CoreId) {
        if std::mem::replace(&mut self.core, core) != core {
            self.watch_core();
        }
    }

    #[inline(never)]
    pub fn see_step(&mut self, index: EventIndex, step: &Step, before: &CoreState) {
        let (mut report, mut has_changed) = (
            |finding| self.found.push(Aside::finding(index, finding)),
            false,
        );
        for analysis in &mut self.running {
            has_changed |= analysis.see_step(index, step, before, &mut report);
        }
        if has_changed {
            self.ask_what_to_watch();
        }
    }

    pub fn see_event(&mut self, index: EventIndex, event: &Event) {
        self.running
            .iter_mut()
            .for_each(|analysis| analysis.see_event(index, event));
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

    /// Reads as far as it takes to know the findings before `end`.
    fn settle(&mut self, timeline: &Timeline, end: EventIndex) -> Result<(), TraceError> {
        let has_ended = timeline.ending() != Ending::Recording;
        let needs_all = has_ended
            && self
                .running
                .iter()
                .any(|analysis| analysis.needs_every_event());
        self.read(timeline, if needs_all { timeline.end() } else { end })?;
        while let Some(analysis) = self.running.get_mut(self.concluded).filter(|_| has_ended) {
            self.found.extend(analysis.conclude(timeline)?);
            self.concluded += 1;
        }
        self.found.sort_by_key(|aside| aside.index);
        Ok(())
    }

    /// Reads on through the chunks before `end`.
    fn read(&mut self, timeline: &Timeline, end: EventIndex) -> Result<(), TraceError> {
        let rest = |done: EventIndex| timeline.summaries_in(done.until(end.max(done)));
        let callees = &self.callees.clone();
        while let Some(chunk) = rest(self.done).next() {
            if self.running.is_empty() || !self.must_see(chunk, &timeline.footprint(chunk)?) {
                self.done = chunk.events.end;
                continue;
            }
            // The chunks that follow one that must be seen mostly must be too, so they are decoded meanwhile.
            let expected = Mutex::new(self.forecast.watch());
            let expected = || expected.lock().unwrap_or_else(PoisonError::into_inner);
            let read = || {
                let mut earlier = None;
                move |chunk| {
                    let watch = expected().clone();
                    let reading =
                        match Excerpt::read(timeline, &mut earlier, chunk, watch, callees)? {
                            Some(excerpt) => Reading::Excerpt(excerpt),
                            None => Reading::Whole(timeline.decode(chunk)?),
                        };
                    Ok::<_, TraceError>((chunk, timeline.footprint(chunk)?, reading))
                }
            };
            ahead(rest(self.done), read, |readings| {
                let mut in_vain = 0;
                while in_vain < MOST_IN_VAIN
                    && let Some((chunk, footprint, reading)) = readings.next().transpose()?
                {
                    let was_needed = self.take_chunk(timeline, chunk, &footprint, reading)?;
                    *expected() = self.forecast.watch();
                    in_vain = if was_needed { 0 } else { in_vain + 1 };
                }
                Ok::<_, TraceError>(())
            })?;
        }
        Ok(())
    }

    fn must_see(&self, chunk: &Summary, footprint: &Footprint) -> bool {
        self.running
            .iter()
            .any(|analysis| analysis.must_see(chunk, footprint))
    }

    /// Goes past the next chunk, and says whether some analysis had to see it.
    fn take_chunk(
        &mut self,
        timeline: &Timeline,
        chunk: &Summary,
        footprint: &Footprint,
        reading: Reading,
    ) -> Result<bool, TraceError> {
        let is_needed = self.must_see(chunk, footprint);
        match reading {
            _ if !is_needed => {}
            Reading::Whole(decoded) => self.see_chunk(chunk, decoded),
            Reading::Excerpt(excerpt) if self.see_excerpt(chunk, &excerpt) => {}
            Reading::Excerpt(_) => self.see_chunk(chunk, timeline.decode(chunk)?),
        }
        self.forecast.end_chunk(&self.watch);
        self.done = chunk.events.end;
        Ok(is_needed)
    }

    /// Goes on for as long as the excerpt has all that is watched, and says whether that is to its end.
    fn see_excerpt(&mut self, chunk: &Summary, Excerpt { watch, events }: &Excerpt) -> bool {
        self.turn_to(chunk.sole_core().unwrap_or_default());
        let mut before = CoreState::at_reset(self.core);
        // A reading that was cancelled may have stopped within the chunk.
        let seen = events.partition_point(|(index, ..)| *index < self.done);
        for (index, event, registers) in &events[seen..] {
            match event {
                _ if !watch.covers(&self.watch) => return false,
                Event::Step(step) if self.watch.wants_any(step.flat_effects()) => {
                    // At reset, the window starts at the first register.
                    before.address_registers[..16].copy_from_slice(registers);
                    self.see_step(*index, step, &before);
                }
                Event::Step(_) => {}
                _ => self.see_event(*index, event),
            }
            self.done = *index + 1;
        }
        watch.covers(&self.watch)
    }

    /// Goes through what is left of a chunk.
    fn see_chunk(&mut self, chunk: &Summary, (head, events): (ChunkHead, Events)) {
        // The state is folded only as far as some analysis needs it.
        let (mut state, mut unfolded) = (head.keyframe, 0);
        let mut rest = events.0[(self.done - chunk.events.start) as usize..].iter();
        while let Some(event) = self.watch.next_in_doubt(self.core, &mut rest) {
            let position = events.0.len() - rest.len() - 1;
            let index = EventIndex(chunk.events.start.0 + position as u64);
            let Event::Step(step) = event else {
                self.see_event(index, event);
                continue;
            };
            self.turn_to(step.core);
            if !self.watch.wants_any(step.flat_effects()) {
                continue;
            }
            if self.watch.registers {
                let first = chunk.events.start + unfolded as u64;
                let earlier = &events.0[std::mem::replace(&mut unfolded, position)..position];
                first
                    .counting_up()
                    .zip(earlier)
                    .for_each(|(index, event)| state.apply(index, event));
            }
            self.see_step(index, step, state.core(step.core));
        }
    }
}

/// It is `None` until a question reaches the cores' first events, since starting reads the DWARF.
type Memo = Mutex<Option<Analyses>>;

/// Says whether an analysis makes findings with that code, so that a trace does not hold them all.
pub(crate) fn is_analysed(code: FindingCode) -> bool {
    ANALYSES.iter().any(|(own, _)| own.contains(&code))
}

/// The findings that all the analyses make within `events`.
pub fn findings(timeline: &Timeline, events: EventRange) -> Result<Vec<Aside>, TraceError> {
    found_among(timeline, events, events.end)
}

/// The findings within `events` that are known after a reading of the events before `end`.
fn found_among(
    timeline: &Timeline,
    events: EventRange,
    end: EventIndex,
) -> Result<Vec<Aside>, TraceError> {
    if !timeline.recipe().has_script()
        && timeline
            .summaries_in(events)
            .all(|chunk| chunk.phase < Phase::Boot)
    {
        return Ok(Vec::new());
    }
    with_analyses(timeline, |analyses| {
        analyses.settle(timeline, end)?;
        let found = analyses
            .found
            .iter()
            .filter(|aside| events.contains(aside.index));
        Ok(found.cloned().collect())
    })
}

fn with_analyses<T>(timeline: &Timeline, work: impl FnOnce(&mut Analyses) -> T) -> T {
    let memo = timeline.memo::<Memo>();
    let mut memo = memo.lock().unwrap_or_else(PoisonError::into_inner);
    work(memo.get_or_insert_with(|| {
        Analyses::start(&Setting {
            recipe: timeline.recipe(),
            symbols: timeline.symbols(),
            can_fork: Trials::runner(timeline).is_some(),
        })
    }))
}

/// Whether an analysis could find an error in the run. Only those of scripts, and of kernels that share memory, can.
pub fn can_fail(timeline: &Timeline) -> bool {
    let can_race = || timeline.target().has_kernel_windows() && Trials::runner(timeline).is_some();
    timeline.ending() != Ending::Recording && (timeline.recipe().has_script() || can_race())
}

/// Those of the findings within `events` that fail the run. Where there can be none, this reads nothing.
pub fn errors(timeline: &Timeline, events: EventRange) -> Result<Vec<Aside>, TraceError> {
    let mut found = if can_fail(timeline) {
        found_among(timeline, events, EventIndex::FIRST)?
    } else {
        Vec::new()
    };
    found.retain(|aside| aside.event.is_failure());
    Ok(found)
}

/// Shows `look` the analyses, if they have started and no other thread has them.
fn peek<T: Default>(timeline: &Timeline, look: impl FnOnce(&Analyses) -> T) -> T {
    let memo = timeline.memo::<Memo>();
    let analyses = memo.try_lock().ok();
    analyses
        .and_then(|own| own.as_ref().map(look))
        .unwrap_or_default()
}

/// The errors that the analyses have found so far about event `index`, each with its own event. A race is
/// about both of its accesses. This starts no work.
pub fn errors_at(timeline: &Timeline, index: EventIndex) -> Vec<(EventIndex, Finding)> {
    let about = |aside: &Aside| match &aside.event {
        Event::Finding(finding) if aside.event.is_failure() => {
            let is_earlier =
                matches!(**finding, Finding::DataRace(race) if race.earlier.event == index);
            (is_earlier || aside.index == index).then(|| (aside.index, Finding::clone(finding)))
        }
        _ => None,
    };
    peek(timeline, |analyses| {
        analyses.found.iter().filter_map(about).collect()
    })
}

/// Whether `event` is a warning that a race explains: a read that came before the store that it races with.
#[inline]
pub fn is_withdrawn(timeline: &Timeline, event: &Event) -> bool {
    let Event::Finding(finding) = event else {
        return false;
    };
    let Finding::UnloadedInput { touch, .. } = **finding else {
        return false;
    };
    let is_cause = |aside: &Aside| matches!(&aside.event, Event::Finding(own) if matches!(**own, Finding::DataRace(race) if race.bytes.contains(touch.address)));
    errors(timeline, timeline.events()).is_ok_and(|found| found.iter().any(is_cause))
}

/// Says what the analyses, which must have run, could not check.
pub fn remarks(timeline: &Timeline) -> Vec<String> {
    if timeline.target().has_kernel_windows() && Trials::runner(timeline).is_none() {
        return vec!["another revision of the engine made this trace, so it is not checked for races or for waits that a core gave up; record it again for that".into()];
    }
    peek(timeline, |analyses| {
        analyses
            .running
            .iter()
            .flat_map(|analysis| analysis.remarks())
            .collect()
    })
}
