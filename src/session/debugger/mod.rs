//! A cursor in a run, with breakpoints, bookmarks and a history of jumps. It has no screen: every
//! front end is built on it.
//!
//! A move that may take long comes in three parts, so that a front end can do the middle one on
//! another thread: [`Debugger::search`], [`Search::run`] and [`Debugger::arrive`].

mod code;
mod forking;
mod frames;
mod jumps;
mod marks;
mod moment;
mod motion;
mod places;
mod sources;

pub use code::LiveCode;
pub(crate) use forking::matches_before;
pub use jumps::Jumps;
pub use marks::{BreakpointId, Marks};
pub use moment::Moment;
pub use motion::{Arrival, Motion, Search};
pub use places::Where;
pub use sources::{SourceText, Sources};

use super::error::SessionError;
use crate::address::CoreId;
use crate::model::event::{Event, StopReason};
use crate::model::{CoreState, EventIndex};
use crate::run::{Recording, Remedy};
use crate::search::{At, Landing, Outcome, Query};
use crate::session::error::Result;
use crate::timeline::{self, Direction, Frame, Timeline};
use crate::trace::{Ending, TraceError};
use std::time::Duration;

/// Where to go once the recording has got that far, unless the user moves first.
#[derive(Clone, Debug)]
pub enum Heading {
    At(At),
    /// The first failure, or else the end of a run that is unfinished or in which the user's firmware waits.
    FirstFailure,
    /// The first failure from this event on, or else the end.
    Outcome(EventIndex),
}

/// A run of no more events than this is checked at once.
const QUICK_TO_CHECK: u64 = 500_000;

/// A cursor in one run, with the core and the frame that are selected there.
pub struct Debugger {
    timeline: Timeline,
    recording: Option<Recording>,
    cursor: EventIndex,
    /// The event and the state at the cursor, or an error while the cursor is in a damaged chunk.
    moment: Result<Moment, TraceError>,
    destination: Option<Heading>,
    jumps: Jumps<EventIndex>,
    /// The core of the last event that had one.
    event_core: CoreId,
    picked_core: Option<CoreId>,
    /// The number of the selected frame, counted from the innermost.
    frame: usize,
    /// How many inlined calls of the event's core begin here, and have not been stepped into.
    unentered: usize,
    /// Where the cursor was before its last move.
    previous: EventIndex,
    /// The outcome of the events before `judged`.
    outcome: Outcome,
    judged: EventIndex,
    first_failure: Option<EventIndex>,
    first_remedy: Option<Remedy>,
    /// Whether a thread is looking for [`Debugger::uart`].
    is_seeking_uart: bool,
    /// Whether a thread is looking for the errors that only the whole of a long run shows, such as races.
    is_checking: bool,
    /// Where the firmware seems to expect a UART that the run lacks.
    pub uart: Option<crate::analysis::LikelyUart>,
    /// A query that limits stepping: steps pass over the events that it does not match.
    pub filter: Option<Query>,
    /// The user's breakpoints, bookmarks and displays.
    pub marks: Marks,
    /// The finder of the run's source files.
    pub sources: Sources,
}

impl Debugger {
    /// Puts a cursor at the first event of `timeline`.
    pub fn new(timeline: Timeline) -> Self {
        Self::with_cursor(timeline, EventIndex::FIRST)
    }

    /// Puts a cursor at the first event of a run that is still being recorded.
    pub fn of_recording(recording: Recording) -> Self {
        let mut debugger = Self::new(recording.timeline());
        debugger.recording = Some(recording);
        debugger
    }

    /// Puts a cursor at `at`, and fails if that event cannot be read.
    pub fn at(timeline: Timeline, at: &At) -> Result<Self, TraceError> {
        let index = at.index(&timeline)?;
        let mut debugger = Self::with_cursor(timeline, index);
        debugger.moment = Ok(debugger.moment?);
        Ok(debugger)
    }

    fn with_cursor(timeline: Timeline, cursor: EventIndex) -> Self {
        let moment = Moment::at(&timeline, cursor);
        let event_core = moment.as_ref().ok().and_then(|moment| moment.event.core());
        Self {
            marks: Marks::of(&timeline),
            timeline,
            recording: None,
            cursor,
            moment,
            destination: None,
            jumps: Jumps::default(),
            event_core: event_core.unwrap_or_default(),
            picked_core: None,
            outcome: Outcome::default(),
            judged: EventIndex::FIRST,
            first_failure: None,
            first_remedy: None,
            is_seeking_uart: false,
            is_checking: false,
            uart: None,
            filter: None,
            frame: 0,
            unentered: 0,
            previous: cursor,
            sources: Sources::default(),
        }
    }

    /// The run, as much of it as the debugger has taken in.
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    /// The index of the event at the cursor.
    pub fn cursor(&self) -> EventIndex {
        self.cursor
    }

    /// The event at the cursor and the state around it. It fails in a damaged chunk.
    pub fn moment(&self) -> Result<&Moment> {
        self.moment
            .as_ref()
            .map_err(|error| SessionError::Refused(error.to_string()))
    }

    /// The nearest event beyond the damaged chunk that the cursor is in, if it is in one.
    pub fn past_damage(&self, direction: Direction) -> Option<EventIndex> {
        let Err(TraceError::DamagedEvents { events, .. }) = &self.moment else {
            return None;
        };
        Some(match direction {
            Direction::Forward => events.end,
            Direction::Backward => events.start - 1,
        })
    }

    /// The current core: the one that the user picked, or else that of the last event that had one.
    pub fn core(&self) -> CoreId {
        self.picked_core.unwrap_or(self.event_core)
    }

    /// The state of [`Debugger::core`] after the event at the cursor.
    pub fn core_state(&self) -> Result<&CoreState> {
        Ok(self.moment()?.after.core(self.core()))
    }

    /// The call stack of [`Debugger::core`], innermost first. It may be cut short if the core is in
    /// more than `most` calls and loops.
    pub fn frames(&self, most: usize) -> Result<Vec<Frame>> {
        Ok(self
            .timeline
            .frames(&self.moment()?.after, self.core(), most)?)
    }

    /// The core that the user picked, or `None` if the debugger follows each event's core.
    pub fn picked_core(&self) -> Option<CoreId> {
        self.picked_core
    }

    /// The core with that number. It refuses a number that this run has no core for.
    pub fn core_numbered(&self, wanted: usize) -> Result<CoreId> {
        let cores = self.timeline.target().cores;
        CoreId::first(cores).nth(wanted).ok_or_else(|| {
            refusal!(
                "there is no core {wanted}; this run has cores 0 to {}",
                cores - 1
            )
        })
    }

    /// Picks the core to look at. With `None`, the debugger follows each event's core.
    pub fn pick_core(&mut self, core: Option<CoreId>) {
        if self.picked_core != core {
            self.frame = 0;
        }
        self.picked_core = core;
    }

    /// A remedy for the failure at the cursor, or else for the run's first failure.
    pub fn remedy(&self) -> Option<Remedy> {
        let moment = self.moment.as_ref().ok();
        let here =
            moment.and_then(|moment| Remedy::for_failure(&moment.event, self.timeline.recipe()));
        here.or(self.first_remedy)
            .or(self.uart.as_ref().map(|uart| Remedy::Uart(uart.address)))
    }

    /// Whether the run was still being recorded at the last [`Debugger::catch_up`].
    pub fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    /// Whether the run had ended at the last [`Debugger::catch_up`], but its outcome was not known yet.
    pub fn is_checking(&self) -> bool {
        self.is_checking
    }

    /// Whether a later [`Debugger::catch_up`] will have more to tell.
    pub fn is_behind(&self) -> bool {
        self.is_recording() || self.is_checking || self.is_seeking_uart
    }

    /// Goes to `destination` now if the recording gets that far within `patience`, and else when
    /// [`Debugger::catch_up`] finds that it has.
    pub(crate) fn head_for(
        &mut self,
        destination: Heading,
        patience: Duration,
    ) -> Result<(), TraceError> {
        if let Some(recording) = &self.recording {
            recording.wait(patience);
        }
        self.destination = Some(destination);
        self.catch_up()
    }

    /// Takes in what has been recorded since the last call.
    pub fn catch_up(&mut self) -> Result<(), TraceError> {
        if let Some(recording) = &self.recording {
            self.timeline = recording.timeline();
        }
        let is_whole = self.timeline.ending() != Ending::Recording;
        if let Some(recording) = self.recording.take_if(|_| is_whole) {
            recording.finish()?;
        }

        // The timeline keeps what the analyses find.
        struct Checked;
        let check = |whole: &Timeline| {
            _ = crate::analysis::errors(whole, whole.events());
            Checked
        };
        self.is_checking = crate::analysis::can_fail(&self.timeline)
            && self.timeline.in_background(QUICK_TO_CHECK, check).is_none();
        let is_whole = is_whole && !self.is_checking;
        if !self.is_checking {
            self.judge_new_events();
        }
        if is_whole && crate::analysis::may_lack_uart(&self.timeline) {
            let found = self.timeline.in_background(QUICK_TO_CHECK, |whole| {
                crate::analysis::likely_uart(whole).ok().flatten()
            });
            (self.is_seeking_uart, self.uart) = (
                found.is_none(),
                found.and_then(|found| Option::clone(&found)),
            );
        }
        match (self.destination.take(), self.first_failure) {
            (Some(Heading::FirstFailure), Some(failure)) => self.seek(failure),
            (Some(Heading::FirstFailure), None) if is_whole => {
                let waits = matches!(
                    self.last_stop(),
                    Some(StopReason::Polling | StopReason::Waiti | StopReason::Spin)
                );
                if self.outcome.unfinished > 0 {
                    let stop = Outcome::first_unfinished(&self.timeline)?;
                    self.seek(stop.unwrap_or(self.timeline.last()))
                } else if waits && !self.timeline.recipe().has_built_in_firmware() {
                    self.seek(self.timeline.last())
                }
            }
            (Some(Heading::Outcome(from)), _) if is_whole => {
                let failure = timeline::find(
                    &self.timeline,
                    &Query::failures(),
                    from.until(self.timeline.end()),
                    Direction::Forward,
                )?;
                self.jump(failure.map_or(self.timeline.last(), |failure| failure.index));
            }
            (Some(Heading::At(at)), _) if at.is_settled(&self.timeline) => {
                self.seek(at.index(&self.timeline)?)
            }
            (unreached, _) => self.destination = unreached,
        }
        Ok(())
    }

    /// Why the last core stopped, if that is how the run ends.
    pub fn last_stop(&self) -> Option<StopReason> {
        if self.is_recording() {
            return None;
        }

        // A script's last lines come after the stop that they check.
        let mut events = self
            .timeline
            .events()
            .iter()
            .rev()
            .map_while(|index| self.timeline.event(index).ok());
        match *events.find(|event| !matches!(**event, Event::Edit(_)))? {
            Event::Stop(stop) => Some(stop.reason),
            _ => None,
        }
    }

    fn judge_new_events(&mut self) {
        let new = self.judged.until(self.timeline.end());
        self.judged = new.end;
        self.outcome.add(Outcome::among(&self.timeline, new));
        // Damage around the failure is shown when the user gets there; it must not keep the rest
        // from opening.
        if self.first_failure.is_none()
            && self.outcome().failures > 0
            && let Ok(Some(failure)) = Outcome::first_failure(&self.timeline)
        {
            self.first_failure = Some(failure.index);
            self.first_remedy = Remedy::for_failure(&failure, self.timeline.recipe());
        }
        // A stop at an unconfirmed operation is no failure, but has a remedy too.
        if self.first_remedy.is_none() && self.outcome.unfinished > 0 {
            let recipe = self.timeline.recipe();
            _ = timeline::visit(&self.timeline, &timeline::ENDINGS, new, |_, event| {
                self.first_remedy = self.first_remedy.or(Remedy::for_failure(event, recipe));
            });
        }
    }

    /// The outcome of the run, as of the last [`Debugger::catch_up`].
    pub fn outcome(&self) -> Outcome {
        let mut outcome = self.outcome;
        if !self.is_checking {
            outcome.conclude(&self.timeline);
        }
        outcome
    }

    /// Moves the cursor to `index`, or to the last event if that comes first. It notes no jump.
    pub fn seek(&mut self, index: EventIndex) {
        self.destination = None;
        (self.frame, self.unentered) = (0, 0);
        self.previous = self.cursor;
        self.cursor = index.min(self.timeline.last());
        self.moment = Moment::at(&self.timeline, self.cursor);
        if let Ok(moment) = &self.moment {
            self.event_core = moment.event.core().unwrap_or(self.event_core);
        }
    }

    /// Shows the core and the frame in which a query matched. The cursor must be at `landing`.
    pub fn land(&mut self, landing: Landing) {
        self.event_core = landing.core.unwrap_or(self.event_core);
        // A frame that is not known leaves the innermost selected.
        if self.core() == self.event_core
            && landing.frame > 0
            && self.pick_frame(landing.frame).is_ok()
        {
            self.unentered = landing.frame;
        }
    }

    /// A seek that the user can come back from.
    pub fn jump(&mut self, index: EventIndex) {
        if index != self.cursor {
            self.jumps.leave(self.cursor);
        }
        self.seek(index);
    }

    /// Goes back or forward by one jump, and says whether there was one to retrace.
    pub fn retrace(&mut self, direction: Direction) -> bool {
        let target = self.jumps.retrace(self.cursor, direction);
        target.inspect(|&index| self.seek(index)).is_some()
    }

    /// The first breakpoint that would stop the cursor where it is.
    pub fn breakpoint_here(&self) -> Option<(BreakpointId, &Query)> {
        self.marks.breakpoint_at(&self.timeline, self.cursor)
    }
}
