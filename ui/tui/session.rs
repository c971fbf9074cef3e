//! The state of a session on one run.

use super::code::CodeCursor;
use super::hex_cursor::HexCursor;
use super::jobs::Job;
use super::layout::{Pane, Slot};
use super::lists::{self, List};
use super::moment::Moment;
use super::panes::timeline::Bar;
use super::prompt::{History, Prompt};
use super::theme::Ink;
use super::tour::Tour;
use crate::subject::{Run, Subject};
use color_eyre::eyre::{Result, bail, eyre};
use q7dbg::address::CoreId;
use q7dbg::model::{Bookmark, EventIndex, Place};
use q7dbg::query::{At, Chain, Direction, Outcome, Query};
use q7dbg::run::{Recording, Remedy};
use q7dbg::text;
use q7dbg::timeline::Timeline;
use q7dbg::trace::{Ending, TraceError};
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// A run that records within this opens whole, at its failure if it has one. A longer one opens while it records.
const OPENING_WAIT: Duration = Duration::from_millis(30);
const EVENTS_A_SECOND: u32 = 20;

pub struct Notice {
    pub ink: Ink,
    pub text: String,
}

impl Notice {
    pub fn error(error: impl std::fmt::Display) -> Self {
        Self { ink: Ink::Error, text: text::printable_lines(&error.to_string()) }
    }
}

pub enum Search {
    Events(Query),
    Bytes(Vec<u8>),
}

#[derive(Clone, Copy)]
pub struct Playing {
    pub direction: Direction,
    pub last_step: Instant,
}

/// Where to go once the recording has got that far, unless the user moves first.
#[derive(Clone, Copy)]
enum Destination {
    At(At),
    Failure,
}

pub struct Session {
    pub(super) timeline: Timeline,
    recording: Option<Recording>,
    destination: Option<Destination>,
    first_remedy: Option<Remedy>,
    /// The files that a save must not replace.
    pub(super) inputs: Vec<PathBuf>,

    pub(super) cursor: EventIndex,
    /// An error when the cursor is in a damaged chunk.
    pub(super) moment: Result<Moment, TraceError>,
    pub(super) jumps_back: Vec<EventIndex>,
    pub(super) jumps_forward: Vec<EventIndex>,
    pub(super) playing: Option<Playing>,
    pub(super) events_a_second: u32,

    /// The core of the last event that had one, and the core that the user picked over it.
    event_core: CoreId,
    pub(super) picked_core: Option<CoreId>,
    pub(super) focus: Pane,
    pub(super) is_maximised: bool,
    pub(super) folds: bool,
    /// The selected row, or how far it is scrolled, for the panes that need nothing more.
    pub(super) rows: HashMap<Pane, i32>,
    pub(super) hex: HexCursor,
    pub(super) code: CodeCursor,
    pub(super) bar: Bar,
    /// Where the panes were last drawn.
    pub(super) slots: Vec<Slot>,

    pub(super) filter: Option<Query>,
    pub(super) search: Option<Search>,
    pub(super) breakpoints: Vec<Query>,
    pub(super) bookmarks: Vec<Bookmark>,
    pub(super) saved_bookmarks: Vec<Bookmark>,
    /// The place whose writes are marked on the timeline, and its name.
    pub(super) tracked: Option<(Place, String)>,
    pub(super) last_why: Option<(String, Chain)>,

    pub(super) list: Option<List>,
    pub(super) prompt: Option<Prompt>,
    pub(super) history: History,
    pub(super) notice: Option<Notice>,
    pub(super) jobs: Vec<Job>,
    pub(super) tour: Option<Tour>,
    pub(super) last_action: Option<super::action::Action>,
    pub(super) has_quit: bool,
}

impl Session {
    pub fn open(subject: Subject, inputs: Vec<PathBuf>, at: Option<At>) -> Result<Self> {
        let remark = subject.remark().map(|remark| format!("{remark}."));
        let mut session = Self::new(subject.start()?, inputs, at)?;
        remark.into_iter().for_each(|remark| session.say(remark));
        Ok(session)
    }

    /// For the failure at the cursor, or else for the run's first.
    pub(super) fn remedy(&self) -> Option<Remedy> {
        let recipe = self.timeline.recipe();
        let here = self.moment.as_ref().ok().and_then(|moment| Remedy::for_failure(&moment.event, recipe));
        here.or(self.first_remedy).filter(|_| self.tour.is_none())
    }

    pub(super) fn apply_remedy(&mut self) -> Result<()> {
        let remedy = self.remedy().ok_or_else(|| eyre!("No other option is known to help this run."))?;
        if let Some(bookmarks) = self.unsaved_bookmarks() {
            bail!("Your {bookmarks} belong to this run and are not saved. Save the trace or delete them first.");
        }
        let recipe = remedy.apply(self.timeline.recipe())?;
        let mut next = Self::open(recipe.into(), self.inputs.clone(), None)?;
        let again = |breakpoint: &Query| Query::parse(&breakpoint.to_string(), &next.timeline).ok();
        next.breakpoints = self.breakpoints.iter().filter_map(again).collect();
        next.history = std::mem::take(&mut self.history);
        next.say(format!("This is a new run, {remedy}."));
        *self = next;
        Ok(())
    }

    /// Whether letters are text, rather than keys.
    pub(super) fn is_typing(&self) -> bool {
        self.prompt.is_some() || self.list.as_ref().is_some_and(|list| list.subject == lists::Subject::Filtered)
    }
    pub fn new(run: Run, inputs: Vec<PathBuf>, at: Option<At>) -> Result<Self> {
        let Run { timeline, recording } = run;
        let bookmarks = timeline.bookmarks().to_vec();
        let bookmark = bookmarks.last().filter(|bookmark| at.is_none() && bookmark.event < timeline.count()).cloned();
        let at = at.or(bookmark.as_ref().map(|bookmark| At::Event(bookmark.event)));
        let mut session = Self {
            moment: Err(TraceError::Cancelled),
            hex: HexCursor::new(&timeline),
            code: CodeCursor::default(),
            timeline,
            recording,
            destination: Some(at.map_or(Destination::Failure, Destination::At)),
            first_remedy: None,
            inputs,
            cursor: 0,
            jumps_back: Vec::new(),
            jumps_forward: Vec::new(),
            playing: None,
            events_a_second: EVENTS_A_SECOND,
            event_core: CoreId::FIRST,
            picked_core: None,
            focus: Pane::Events,
            is_maximised: false,
            folds: true,
            rows: HashMap::new(),
            bar: Bar::default(),
            slots: Vec::new(),
            filter: None,
            search: None,
            breakpoints: Vec::new(),
            saved_bookmarks: bookmarks.clone(),
            bookmarks,
            tracked: None,
            last_why: None,
            list: None,
            prompt: None,
            history: History::default(),
            notice: None,
            jobs: Vec::new(),
            tour: None,
            last_action: None,
            has_quit: false,
        };
        if let Some(recording) = &session.recording {
            recording.wait(OPENING_WAIT);
        }
        session.catch_up()?;
        if matches!(session.moment, Err(TraceError::Cancelled)) {
            session.show(0);
        }
        let events = text::counted(session.timeline.count(), "event");
        match (session.timeline.ending(), bookmark) {
            (Ending::Truncated, _) => {
                session.warn(format!("This trace is truncated; it opens up to its last whole chunk, {events}."))
            }
            (_, Some(bookmark)) => session.say(format!("Opened at the bookmark {}. {}", bookmark.name, bookmark.note)),
            (Ending::Interrupted, _) => session.warn(format!("This recording was interrupted after {events}.")),
            _ => {}
        }
        Ok(session)
    }

    /// Takes in what has been recorded since the last call.
    pub(super) fn catch_up(&mut self) -> Result<(), TraceError> {
        if let Some(recording) = &self.recording {
            self.timeline = recording.timeline();
        }
        let is_whole = !self.is_recording();
        self.recording.take_if(|_| is_whole).map(Recording::finish).transpose()?;
        // Damage around the failure is shown when the user gets there; it must not keep the rest from opening.
        let failure = Outcome::first_failure(&self.timeline).ok().flatten();
        self.first_remedy = failure.as_ref().and_then(|event| Remedy::for_failure(event, self.timeline.recipe()));
        let arrival = match self.destination {
            Some(Destination::At(At::Event(index))) if index < self.timeline.count() => Some(index),
            Some(Destination::At(at)) if is_whole => {
                Some(at.index(&self.timeline).inspect_err(|_| self.destination = None)?)
            }
            Some(Destination::Failure) => failure.map(|failure| failure.index),
            _ => None,
        };
        if let Some(index) = arrival {
            self.seek(index);
        }
        Ok(())
    }

    pub(super) fn is_recording(&self) -> bool {
        self.timeline.ending() == Ending::Recording
    }

    pub(super) fn core(&self) -> CoreId {
        self.picked_core.unwrap_or(self.event_core)
    }

    fn show(&mut self, index: EventIndex) {
        self.cursor = index.min(self.timeline.last());
        self.moment = Moment::at(&self.timeline, self.cursor);
        self.code = CodeCursor::default();
        self.rows.retain(|pane, _| matches!(pane, Pane::Registers | Pane::Mpu | Pane::Cores));
        if let Ok(moment) = &self.moment {
            self.event_core = moment.event.core().unwrap_or(self.event_core);
            self.hex.follow(&self.timeline, moment, self.picked_core.unwrap_or(self.event_core));
        }
    }

    pub(super) fn seek(&mut self, index: EventIndex) {
        self.destination = None;
        self.show(index);
    }

    /// A seek that the user can come back from.
    pub(super) fn jump(&mut self, index: EventIndex) {
        if index != self.cursor {
            self.jumps_back.push(self.cursor);
            self.jumps_forward.clear();
        }
        self.seek(index);
    }

    pub(super) fn row(&self, pane: Pane) -> i32 {
        self.rows.get(&pane).copied().unwrap_or(0)
    }

    /// The pane that has the focus, among those on the screen.
    pub(super) fn focused(&self) -> Pane {
        let panes = self.panes();
        if panes.contains(&self.focus) { self.focus } else { panes.first().copied().unwrap_or(Pane::Events) }
    }

    pub(super) fn say(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice { ink: Ink::Text, text: text.into() });
    }

    pub(super) fn warn(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice { ink: Ink::Warning, text: text.into() });
    }

    /// An error in the session is shown, and the session goes on.
    pub(super) fn report<E: std::fmt::Display>(&mut self, outcome: Result<(), E>) {
        if let Err(error) = outcome {
            self.notice = Some(Notice::error(error));
        }
    }
}
