//! The state of a session on one run.

use super::action::Action;
use super::branches::Branches;
use super::jobs::Job;
use super::layout::Arrangement;
use super::lists::{self, List};
use super::panes::Panes;
use super::panes::timeline::Bar;
use super::player::Player;
use super::prompt::{History, Prompt};
use super::saving::TraceFile;
use super::theme::Ink;
use super::tour::Tour;
use crate::subject::{Origin, Subject};
use color_eyre::eyre::{Result, bail, eyre};
use q7dbg::analysis::Chain;
use q7dbg::model::event::StopReason;
use q7dbg::run::Remedy;
use q7dbg::search::{At, Position, Query};
use q7dbg::session::debugger::{Debugger, Destination, Sources};
use q7dbg::text;
use q7dbg::trace::Ending;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A run that records within this opens whole, at its failure if it has one. A longer one opens
/// while it records.
const OPENING_WAIT: Duration = Duration::from_millis(30);

pub struct Notice {
    pub ink: Ink,
    pub text: String,
}

impl Notice {
    pub fn plain(text: impl Into<String>) -> Self {
        Self {
            ink: Ink::Text,
            text: text.into(),
        }
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self {
            ink: Ink::Warning,
            text: text.into(),
        }
    }

    pub fn error(error: impl std::fmt::Display) -> Self {
        Self {
            ink: Ink::Error,
            text: text::printable_lines(&error.to_string()),
        }
    }
}

/// What `n` looks for.
pub enum Sought {
    Events(Query),
    Bytes(Vec<u8>),
}

/// What the user asked before, and can have again.
#[derive(Default)]
pub struct Recall {
    pub search: Option<Sought>,
    /// With its title.
    pub why: Option<(String, Chain)>,
    pub typed: History,
    pub action: Option<Action>,
    /// Whether the last key was answered with the warning that quitting loses bookmarks.
    pub is_warned: bool,
}

pub struct Session {
    pub(super) debugger: Debugger,
    /// The files that a save must not replace.
    pub(super) inputs: Vec<PathBuf>,
    /// Where Ctrl-S saves, and whether this session wrote that file.
    pub(super) trace_file: Option<TraceFile>,
    pub(super) has_saved: bool,
    pub(super) panes: Panes,
    pub(super) arrangement: Arrangement,
    pub(super) bar: Bar,
    pub(super) list: Option<List>,
    pub(super) prompt: Option<Prompt>,
    pub(super) notice: Option<Notice>,
    pub(super) recall: Recall,
    pub(super) player: Player,
    pub(super) jobs: Vec<Job>,
    pub(super) tour: Option<Tour>,
    pub(super) origin: Option<Origin>,
    pub(super) branches: Branches,
    /// For the terminal to take.
    pub(super) clipboard: Option<String>,
    pub(super) has_quit: bool,
}

impl Session {
    pub fn open(mut subject: Subject, inputs: Vec<PathBuf>, at: Option<Position>) -> Result<Self> {
        let remark = subject
            .take_remark()
            .map(|remark| Notice::plain(format!("{remark}.")));
        let debugger = subject.into_debugger()?;
        let at = at
            .map(|at| at.resolve(debugger.timeline()))
            .transpose()
            .map_err(|cause| eyre!(cause))?;
        let mut session = Self::new(debugger, inputs, at.map(|(at, _)| at))?;
        if let Some((_, Some(landing))) = at {
            session.debugger.land(landing);
            session.panes.follow(&session.debugger);
        }
        session.notice = remark.or(session.notice);
        Ok(session)
    }

    /// Without `at`, it opens at the newest bookmark, else at the first failure.
    pub fn new(mut debugger: Debugger, inputs: Vec<PathBuf>, at: Option<At>) -> Result<Self> {
        let newest = debugger.marks.bookmarks.last().cloned();
        let bookmark =
            newest.filter(|bookmark| at.is_none() && bookmark.event <= debugger.timeline().last());
        let at = at.or(bookmark.as_ref().map(|bookmark| At::Event(bookmark.event)));
        debugger.head_for(
            at.map_or(Destination::FirstFailure, Destination::At),
            OPENING_WAIT,
        )?;

        let events = text::counted(debugger.timeline().count(), "event");
        let notice = match (debugger.timeline().ending(), bookmark) {
            (Ending::Truncated, _) => Some(Notice::warning(format!(
                "This trace is truncated; it opens up to its last whole chunk, {events}."
            ))),
            (_, Some(bookmark)) => Some(Notice::plain(format!(
                "Opened at the bookmark {}. {}",
                bookmark.name, bookmark.note
            ))),
            (Ending::Interrupted, _) => Some(Notice::warning(format!(
                "This recording was interrupted after {events}."
            ))),
            _ => None,
        };
        Ok(Self {
            panes: Panes::new(&debugger),
            debugger,
            inputs,
            trace_file: None,
            has_saved: false,
            arrangement: Arrangement::default(),
            bar: Bar::default(),
            list: None,
            prompt: None,
            notice,
            recall: Recall::default(),
            player: Player::default(),
            jobs: Vec::new(),
            tour: None,
            origin: None,
            branches: Branches::default(),
            clipboard: None,
            has_quit: false,
        })
    }

    pub fn with_sources(mut self, sources: Sources) -> Self {
        self.debugger.sources = sources;
        self
    }

    pub fn with_origin(self, origin: Origin) -> Self {
        Self {
            origin: Some(origin),
            ..self
        }
    }

    /// Its run was read from the trace at `path`.
    pub fn of_trace(self, path: &Path) -> Self {
        Self {
            trace_file: TraceFile::at(path),
            ..self
        }
    }

    /// A walkthrough stays on its own runs.
    pub(super) fn remedy(&self) -> Option<Remedy> {
        self.debugger.remedy().filter(|_| self.tour.is_none())
    }

    pub(super) fn apply_remedy(&mut self) -> Result<()> {
        let can_go_on = matches!(
            self.debugger.last_stop(),
            Some(StopReason::Polling | StopReason::StepLimit)
        );
        if can_go_on && self.way_on().is_none() && self.remedy().is_none() {
            self.debugger.jump(self.debugger.timeline().last());
        }
        if self.way_on().is_some() {
            return self.go_on();
        }
        let remedy = self
            .remedy()
            .ok_or_else(|| eyre!("No other option is known to help this run."))?;
        if let Some(work) = self.unsaved_work() {
            bail!(
                "Your {work} belong to this run and are not saved. Save the trace or delete them first."
            );
        }
        let recipe = remedy.apply(self.debugger.timeline().recipe())?;
        let mut next = Self::open(recipe.into(), self.inputs.clone(), None)?;
        let timeline = next.debugger.timeline().clone();
        next.debugger
            .marks
            .adopt_breakpoints(&self.debugger.marks, &timeline);
        next.debugger.sources = self.debugger.sources.clone();
        next.origin = self
            .origin
            .take()
            .filter(|origin| !origin.is_trace)
            .map(|mut origin| {
                if remedy == Remedy::GenericTarget {
                    origin.run = origin.run.on_generic();
                }
                origin
            });
        next.recall.typed = std::mem::take(&mut self.recall.typed);
        next.say(format!("This is a new run, {remedy}."));
        *self = next;
        Ok(())
    }

    /// Whether letters are text, rather than keys.
    pub(super) fn is_typing(&self) -> bool {
        let is_filtered = |list: &List| list.subject == lists::Subject::Filtered;
        self.prompt.is_some() || self.list.as_ref().is_some_and(is_filtered)
    }

    pub(super) fn say(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice::plain(text));
    }

    pub(super) fn warn(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice::warning(text));
    }

    /// An error in the session is shown, and the session goes on.
    pub(super) fn report<E: std::fmt::Display>(&mut self, outcome: Result<(), E>) {
        if let Err(error) = outcome {
            self.notice = Some(Notice::error(error));
        }
    }
}
