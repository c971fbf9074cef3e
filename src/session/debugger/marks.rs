//! What the user has put on a run: breakpoints and bookmarks.

use crate::model::{Bookmark, EventIndex};
use crate::search::Query;
use crate::session::error::Result;
use crate::timeline::{self, Timeline};
use std::collections::BTreeMap;

use crate::model::Annotations;

/// A breakpoint's number, from 1. It stays the same when others are deleted, and on a new branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct BreakpointId(usize);

impl std::fmt::Display for BreakpointId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// The breakpoints, bookmarks and displays that the user has put on a run.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    /// Each breakpoint, as a query for the events at which it stops.
    pub breakpoints: BTreeMap<BreakpointId, Query>,
    last_breakpoint: BreakpointId,
    /// The bookmarks, oldest first.
    pub bookmarks: Vec<Bookmark>,
    /// C expressions to show at every event.
    pub displays: Vec<String>,
    /// The bookmarks as they were when the trace was opened or last saved.
    saved_bookmarks: Vec<Bookmark>,
}

impl Marks {
    pub(super) fn of(timeline: &Timeline) -> Self {
        /// A trace may come from anyone, and each of these costs time at every frame.
        const MOST_RESTORED: usize = 256;
        let Annotations {
            bookmarks,
            breakpoints,
            mut displays,
        } = timeline.annotations();
        displays.truncate(MOST_RESTORED);
        let mut marks = Self {
            saved_bookmarks: bookmarks.clone(),
            bookmarks,
            displays,
            ..Self::default()
        };
        let queries = breakpoints
            .iter()
            .take(MOST_RESTORED)
            .filter_map(|words| Query::parse(words, timeline).ok());
        queries.for_each(|query| _ = marks.add_breakpoint(query));
        marks
    }

    /// The marks as a trace keeps them.
    pub fn annotations(&self) -> Annotations {
        let breakpoints = self.breakpoints.values().map(Query::to_string).collect();
        Annotations {
            bookmarks: self.bookmarks.clone(),
            breakpoints,
            displays: self.displays.clone(),
        }
    }

    /// Adds a breakpoint, and gives its number.
    pub fn add_breakpoint(&mut self, breakpoint: Query) -> BreakpointId {
        self.last_breakpoint.0 += 1;
        self.breakpoints.insert(self.last_breakpoint, breakpoint);
        self.last_breakpoint
    }

    /// The first breakpoint that would stop the cursor at event `index`.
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
        self.breakpoints
            .iter()
            .map(|(&id, own)| (id, own))
            .find(|(_, breakpoint)| {
                lands_here(breakpoint, index) || lands_here(breakpoint, index + 1)
            })
    }

    /// Takes those breakpoints of another run that mean something in this one.
    pub(crate) fn adopt_breakpoints(&mut self, other: &Self, timeline: &Timeline) {
        let read_again =
            |(&id, own): (_, &Query)| Some((id, Query::parse(&own.to_string(), timeline).ok()?));
        self.last_breakpoint = other.last_breakpoint;
        self.displays.clone_from(&other.displays);
        self.breakpoints = other.breakpoints.iter().filter_map(read_again).collect();
    }

    /// Adds a bookmark, or replaces one of the same name at the same event. It refuses a name that
    /// another event has.
    pub fn add_bookmark(&mut self, bookmark: Bookmark) -> Result<()> {
        if self
            .bookmark(&bookmark.name)
            .is_some_and(|event| event != bookmark.event)
        {
            let advice = "choose another name, or delete that one from the list";
            refuse!("another event has the bookmark {}; {advice}", bookmark.name);
        }
        self.bookmarks.retain(|known| known.name != bookmark.name);
        self.bookmarks.push(bookmark);
        Ok(())
    }

    /// The event of the bookmark with that name.
    pub fn bookmark(&self, name: &str) -> Option<EventIndex> {
        let found = self.bookmarks.iter().find(|bookmark| bookmark.name == name);
        found.map(|bookmark| bookmark.event)
    }

    /// Whether some bookmark is on event `index`.
    pub fn has_bookmark_at(&self, index: EventIndex) -> bool {
        self.bookmarks
            .iter()
            .any(|bookmark| bookmark.event == index)
    }

    /// Whether the bookmarks have changed since the trace was opened or last saved.
    pub fn has_unsaved_bookmarks(&self) -> bool {
        self.bookmarks != self.saved_bookmarks
    }

    /// Takes over what `replaced` had saved, so that bookmarks which were unsaved there still are.
    pub(crate) fn replace(&mut self, replaced: &Self) {
        self.saved_bookmarks.clone_from(&replaced.saved_bookmarks);
    }

    /// Notes which bookmarks a save wrote. A save takes time, so they need not be the current ones.
    pub fn note_saved(&mut self, saved: Vec<Bookmark>) {
        self.saved_bookmarks = saved;
    }
}
