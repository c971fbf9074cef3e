//! What the user has put on a run: breakpoints and bookmarks.

use super::DebugError;
use crate::model::{Bookmark, EventIndex};
use crate::search::Query;
use crate::timeline::{self, Timeline};

/// As users count them, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BreakpointId(usize);

impl std::fmt::Display for BreakpointId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Marks {
    pub breakpoints: Vec<Query>,
    pub bookmarks: Vec<Bookmark>,
    /// C expressions to show at every event.
    pub displays: Vec<String>,
    /// As they were when the trace was opened or last saved.
    saved_bookmarks: Vec<Bookmark>,
}

impl Marks {
    pub(super) fn of(timeline: &Timeline) -> Self {
        let bookmarks = timeline.bookmarks().to_vec();
        Self {
            breakpoints: Vec::new(),
            displays: Vec::new(),
            saved_bookmarks: bookmarks.clone(),
            bookmarks,
        }
    }

    pub fn add_breakpoint(&mut self, breakpoint: Query) -> BreakpointId {
        self.breakpoints.push(breakpoint);
        BreakpointId(self.breakpoints.len())
    }

    pub fn numbered_breakpoints(&self) -> impl Iterator<Item = (BreakpointId, &Query)> {
        (1..).map(BreakpointId).zip(&self.breakpoints)
    }

    /// The first that leaves a user at event `index`.
    pub fn breakpoint_at(
        &self,
        timeline: &Timeline,
        index: EventIndex,
    ) -> Option<(BreakpointId, &Query)> {
        let lands_here = |breakpoint: &Query, matched| {
            breakpoint
                .landing(timeline, matched)
                .is_ok_and(|landing| landing.event == index)
                && timeline::match_at(timeline, breakpoint, matched)
                    .is_ok_and(|found| found.is_some())
        };
        self.numbered_breakpoints().find(|(_, breakpoint)| {
            lands_here(breakpoint, index) || lands_here(breakpoint, index + 1)
        })
    }

    /// Takes those breakpoints of another run that mean something in this one.
    pub fn adopt_breakpoints(&mut self, other: &Self, timeline: &Timeline) {
        let read_again = |breakpoint: &Query| Query::parse(&breakpoint.to_string(), timeline).ok();
        self.displays.clone_from(&other.displays);
        self.breakpoints = other.breakpoints.iter().filter_map(read_again).collect();
    }

    /// One of the same name at the same event is replaced.
    pub fn add_bookmark(&mut self, bookmark: Bookmark) -> Result<(), DebugError> {
        if self
            .bookmark(&bookmark.name)
            .is_some_and(|event| event != bookmark.event)
        {
            return Err(DebugError::BookmarkTaken(bookmark.name));
        }
        self.bookmarks.retain(|known| known.name != bookmark.name);
        self.bookmarks.push(bookmark);
        Ok(())
    }

    pub fn bookmark(&self, name: &str) -> Option<EventIndex> {
        let found = self.bookmarks.iter().find(|bookmark| bookmark.name == name);
        found.map(|bookmark| bookmark.event)
    }

    pub fn has_bookmark_at(&self, index: EventIndex) -> bool {
        self.bookmarks
            .iter()
            .any(|bookmark| bookmark.event == index)
    }

    pub fn has_unsaved_bookmarks(&self) -> bool {
        self.bookmarks != self.saved_bookmarks
    }

    /// A save takes time, so `saved` need not be those of now.
    pub fn note_saved(&mut self, saved: Vec<Bookmark>) {
        self.saved_bookmarks = saved;
    }
}
