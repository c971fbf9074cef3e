//! The ways of moving the cursor that need a search.

use super::Debugger;
use crate::address::CoreId;
use crate::model::{EventIndex, EventRange, Place};
use crate::search::{At, Landing, Query};
use crate::session::error::Result;
use crate::session::lines;
use crate::session::rows::Outline;
use crate::session::stepping::{self, Stride};
use crate::timeline::visit;
use crate::timeline::{self, Direction, Probe, Timeline, first_match};
use crate::trace::TraceError;

/// A way to move the cursor.
#[derive(Clone, Debug)]
pub enum Motion {
    /// Goes to a position, once the recording has got that far.
    To(At),
    /// Goes by one event, or to the next that passes the filter.
    Step(Direction),
    /// Goes by rows of the event list, and so passes over what is folded.
    Rows {
        /// How many rows to go.
        count: u32,
        /// Which way to go.
        direction: Direction,
        /// Whether the list folds calls and loops.
        folds: bool,
    },
    /// Steps the current core by instruction.
    Stride(Stride, Direction),
    /// Goes past the current core's next instruction, and past all of a call that this makes.
    PastInstruction,
    /// Steps the current core by source line.
    Line(Stride, Direction),
    /// Goes to the start of the next phase, or back to the start of this one.
    Phase(Direction),
    /// Goes to the next match, round the end of the run if need be.
    Find(Query, Direction),
    /// Goes to the run's first match.
    First(Query),
    /// Goes to the match that follows so many others, or else to the last match.
    Nth(Query, u64),
    /// Goes to the next event that writes the place.
    Write(Place, Direction),
    /// Goes to the next breakpoint, or else to the end.
    Continue(Direction),
    /// Goes by a number of events, or by fewer if a breakpoint comes first.
    Play {
        /// How many events to go.
        events: u64,
        /// Which way to go.
        direction: Direction,
    },
}

/// A motion with all that it needs, which can go to another thread.
pub struct Search {
    motion: Motion,
    from: EventIndex,
    core: CoreId,
    frame: usize,
    filter: Option<Query>,
    breakpoints: Query,
    sources: super::Sources,
    heeds_breakpoints: bool,
}

/// The result of a search, which [`Debugger::arrive`] moves the cursor to.
pub struct Arrival {
    /// The motion that was asked for.
    pub motion: Motion,
    /// Where the cursor was when the search was made.
    pub from: EventIndex,
    /// Where the motion ends, or `None` if there is nowhere to go.
    pub landing: Option<Landing>,
}

impl Debugger {
    /// Readies the search for where `motion` leads from the cursor.
    pub fn search(&self, motion: Motion) -> Search {
        Search {
            motion,
            from: self.cursor,
            core: self.core(),
            frame: self.innermost_frame(self.core()),
            sources: self.sources.clone(),
            heeds_breakpoints: false,
            filter: self.filter.clone(),
            breakpoints: Query::any_of(self.marks.breakpoints.values()),
        }
    }

    /// Moves the cursor to where a search has ended, if it found anything.
    pub fn arrive(&mut self, arrival: &Arrival) {
        let Some(landing @ Landing { event: index, .. }) = arrival.landing else {
            return;
        };
        // The search may have waited for events that this cursor has not seen yet.
        if index > self.timeline.last() {
            self.timeline = self.timeline.latest();
        }
        match arrival.motion {
            Motion::Step(_)
            | Motion::Rows { .. }
            | Motion::Stride(..)
            | Motion::PastInstruction
            | Motion::Line(..)
            | Motion::Play { .. } => self.seek(index),
            _ => self.jump(index),
        }
        self.land(landing);
    }

    /// Does all three parts of a move on this thread.
    pub fn go(&mut self, motion: Motion) -> Result<Arrival, TraceError> {
        let arrival = self.search(motion).run(&self.timeline)?;
        self.arrive(&arrival);
        Ok(arrival)
    }
}

/// The nearest match beyond `from`.
fn next_match(
    timeline: &Timeline,
    probe: &impl Probe,
    from: EventIndex,
    direction: Direction,
) -> Result<Option<EventIndex>, TraceError> {
    match direction {
        Direction::Forward => first_match(timeline, probe, from + 1),
        Direction::Backward => {
            Ok(timeline::find(timeline, probe, from.past(), direction)?.map(|event| event.index))
        }
    }
}

/// The nearest place beyond `from` at which a match leaves a user, among the matches in `range`.
fn next_landing(
    timeline: &Timeline,
    wanted: &Query,
    from: EventIndex,
    mut range: EventRange,
    direction: Direction,
) -> Result<Option<Landing>, TraceError> {
    loop {
        let found = match direction {
            Direction::Forward => timeline::first_match_in(timeline, wanted, range)?,
            Direction::Backward => {
                timeline::find(timeline, wanted, range, direction)?.map(|event| event.index)
            }
        };
        let Some(index) = found else {
            return Ok(None);
        };
        let landing = wanted.landing(&timeline.latest(), index)?;
        match direction {
            _ if landing.event != from => return Ok(Some(landing)),
            Direction::Forward => range.start = index + 1,
            Direction::Backward => range.end = index,
        }
    }
}

/// Asks again each time that the recording has grown, until there is an answer or no more to come.
fn once_recorded<T>(
    timeline: &Timeline,
    ask: impl Fn(&Timeline) -> Result<Option<T>, TraceError>,
) -> Result<Option<T>, TraceError> {
    let mut timeline = timeline.clone();
    loop {
        let answer = ask(&timeline)?;
        match answer
            .is_none()
            .then(|| timeline.longer())
            .transpose()?
            .flatten()
        {
            Some(longer) => timeline = longer,
            None => return Ok(answer),
        }
    }
}

impl Search {
    /// Makes a step end at a breakpoint that it passes, as it does in a debugger of a live program.
    pub fn heeding_breakpoints(self) -> Self {
        Self {
            heeds_breakpoints: true,
            ..self
        }
    }

    /// Finds where the motion ends. It may wait for a run that is still being recorded.
    pub fn run(self, timeline: &Timeline) -> Result<Arrival, TraceError> {
        let mut landing = self.landing(timeline)?;
        if self.heeds_breakpoints
            && matches!(
                self.motion,
                Motion::Stride(..) | Motion::Line(..) | Motion::PastInstruction
            )
            && let Some(end) = landing
        {
            let direction = if end.event < self.from {
                Direction::Backward
            } else {
                Direction::Forward
            };
            let hit = self.play(timeline, end.event.0.abs_diff(self.from.0), direction)?;
            landing = Some(if hit.event == end.event {
                Landing {
                    core: Some(self.core),
                    ..end
                }
            } else {
                hit
            });
        }
        Ok(Arrival {
            motion: self.motion,
            from: self.from,
            landing,
        })
    }

    fn next_landing(
        &self,
        timeline: &Timeline,
        wanted: &Query,
        direction: Direction,
    ) -> Result<Option<Landing>, TraceError> {
        let range = match direction {
            Direction::Forward => (self.from + 1).until(EventIndex(u64::MAX)),
            Direction::Backward => (self.from + 1).past(),
        };
        next_landing(timeline, wanted, self.from, range, direction)
    }

    fn landing(&self, timeline: &Timeline) -> Result<Option<Landing>, TraceError> {
        let from = self.from;
        let of_match = |wanted: &Query, index: Option<EventIndex>| {
            index
                .map(|index| wanted.landing(&timeline.latest(), index))
                .transpose()
        };
        let event = match self.motion {
            Motion::To(ref at) => {
                let ask = |timeline: &Timeline| {
                    at.is_settled(timeline)
                        .then(|| at.index(timeline))
                        .transpose()
                };
                once_recorded(timeline, ask)?
            }
            Motion::Step(direction) => match &self.filter {
                Some(filter) => next_match(timeline, filter, from, direction)?,
                None if direction == Direction::Backward => from.past().iter().next_back(),
                // The event is not read, so that a step can go into a damaged chunk and say so.
                None => once_recorded(timeline, |timeline| {
                    Ok(Some(from + 1).filter(|&next| next < timeline.end()))
                })?,
            },
            Motion::Rows {
                count,
                direction,
                folds,
            } => Some(self.by_rows(timeline, count, direction, folds)?),
            Motion::Stride(stride, direction) | Motion::Line(stride, direction) => {
                let ask = |timeline: &Timeline| match self.motion {
                    Motion::Line(..) => lines::step_line(
                        timeline,
                        &self.sources,
                        Landing {
                            frame: self.frame,
                            ..Landing::at(from)
                        },
                        self.core,
                        stride,
                        direction,
                    ),
                    _ => Ok(
                        stepping::step(timeline, from, self.core, stride, direction)?
                            .map(Landing::at),
                    ),
                };
                let is_in_no_call = stride == Stride::Out
                    && stepping::step(timeline, from, self.core, stride, Direction::Backward)?
                        .is_none();
                return if direction == Direction::Backward || is_in_no_call {
                    ask(timeline)
                } else {
                    once_recorded(timeline, ask)
                };
            }
            Motion::PastInstruction => {
                let step = |from, stride, direction| {
                    stepping::step(timeline, from, self.core, stride, direction)
                };
                match step(from, Stride::Instruction, Direction::Forward)? {
                    Some(call)
                        if timeline
                            .event(call)?
                            .step()
                            .is_some_and(|step| step.is_call()) =>
                    {
                        let after = step(call, Stride::Over, Direction::Forward)?;
                        after.map_or(Ok(None), |after| {
                            step(after, Stride::Instruction, Direction::Backward)
                        })?
                    }
                    next => next,
                }
            }
            Motion::Phase(direction) => Some(self.phase_start(timeline, direction)),
            Motion::Find(ref wanted, direction) => {
                return match self.next_landing(timeline, wanted, direction)? {
                    None => {
                        let whole = timeline.whole()?;
                        let rest = whole.onwards(from + 1, direction.reversed());
                        let rest = if direction == Direction::Backward {
                            from.until(rest.end)
                        } else {
                            rest
                        };
                        of_match(
                            wanted,
                            timeline::find(&whole, wanted, rest, direction)?
                                .map(|event| event.index),
                        )
                    }
                    next => Ok(next),
                };
            }
            Motion::First(ref wanted) => {
                return of_match(wanted, first_match(timeline, wanted, EventIndex::FIRST)?);
            }
            Motion::Nth(ref wanted, earlier) => {
                let whole = timeline.whole()?;
                let mut found = None;
                let mut seen = 0;
                visit(&whole, wanted, whole.events(), |index, _| {
                    if seen <= earlier {
                        found = Some(index);
                    }
                    seen += 1;
                })?;
                return of_match(wanted, found);
            }
            Motion::Write(place, direction) => next_match(timeline, &place, from, direction)?,
            Motion::Continue(direction) => {
                let hit = self.next_landing(timeline, &self.breakpoints, direction)?;
                return Ok(hit.or(Some(Landing::at(timeline.latest().edge(direction)))));
            }
            Motion::Play { events, direction } => {
                return self.play(timeline, events, direction).map(Some);
            }
        };
        Ok(event.map(Landing::at))
    }

    fn by_rows(
        &self,
        timeline: &Timeline,
        count: u32,
        direction: Direction,
        folds: bool,
    ) -> Result<EventIndex, TraceError> {
        let outline = Outline {
            timeline,
            filter: self.filter.as_ref(),
            folds,
            patience: usize::MAX,
        };
        let mut row = outline.row(self.from)?;
        for _ in 0..count {
            let Some(next) = outline.neighbour(&row, direction)?.found() else {
                break;
            };
            row = next;
        }
        Ok(row.event.index)
    }

    fn phase_start(&self, timeline: &Timeline, direction: Direction) -> EventIndex {
        let beyond = timeline.beyond(self.from, direction);
        let starts = timeline
            .phases()
            .into_iter()
            .map(|(_, events)| events.start);
        let next = direction
            .order(starts)
            .find(|&start| beyond.contains(start));
        next.unwrap_or(timeline.edge(direction))
    }

    fn play(
        &self,
        timeline: &Timeline,
        events: u64,
        direction: Direction,
    ) -> Result<Landing, TraceError> {
        let mut to = match direction {
            Direction::Forward => (self.from + events).min(timeline.last()),
            Direction::Backward => self.from - events,
        };
        if let Some(filter) = &self.filter {
            let shown =
                timeline::find(timeline, filter, timeline.onwards(to, direction), direction)?;
            to = shown.map_or(timeline.edge(direction), |event| event.index);
        }
        let passed = match direction {
            // A line's breakpoint lands on the event before its match.
            Direction::Forward => (self.from + 1).until((to + 2).min(timeline.end())),
            Direction::Backward => to.until(self.from + 1),
        };
        let hit = next_landing(timeline, &self.breakpoints, self.from, passed, direction)?;
        Ok(hit
            .filter(|hit| direction == Direction::Backward || hit.event <= to)
            .unwrap_or(Landing::at(to)))
    }
}
