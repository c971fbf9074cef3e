//! The timeline: phases, the cursor and marks.
//!
//! Columns are not proportional to events. Each phase gets room for its name and then a share by
//! the square root of its length, or a boot of millions of events would leave the claim no column
//! to click on.

use super::content::{Lines, put};
use super::theme::{Ink, Theme};
use q7dbg::model::event::Phase;
use q7dbg::model::{EventIndex, EventRange, Place};
use q7dbg::search::Query;
use q7dbg::session::Debugger;
use q7dbg::timeline::{self, Timeline};
use q7dbg::trace::TraceError;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use std::ops::Range;

use super::matches::Matches;

const ZOOM_STEP: u64 = 4;
const NARROWEST_VIEW: u64 = 16;

/// A phase, or the part of it in view.
#[derive(Clone, PartialEq)]
struct PhaseSpan {
    phase: Phase,
    events: EventRange,
    columns: Range<u64>,
}

impl PhaseSpan {
    fn events_in(&self, column: u64) -> EventRange {
        let events = self.events.end - self.events.start;
        let columns = self.columns.end - self.columns.start;
        let [start, end] = [column, column + 1].map(|edge| {
            self.events.start + ((edge - self.columns.start) * events).div_ceil(columns)
        });
        start.until(end)
    }

    fn column_of(&self, index: EventIndex) -> u64 {
        self.columns.start
            + (index - self.events.start) * (self.columns.end - self.columns.start)
                / (self.events.end - self.events.start)
    }
}

/// The place whose writes are marked.
pub struct Tracked {
    pub place: Place,
    pub name: String,
}

/// The first failure, the first write and the first match in each column that has one.
#[derive(Default)]
pub struct Marked {
    failures: Vec<EventIndex>,
    writes: Vec<EventIndex>,
    matches: Vec<EventIndex>,
}

#[derive(Default)]
pub struct TimelineBar {
    pub tracked: Option<Tracked>,
    /// Whether the last search's matches are marked, rather than the filter's.
    pub shows_search: bool,
    /// The query whose matches are marked, and those once they have been counted.
    sought: Option<String>,
    pub matches: Option<Matches>,
    pub area: Rect,
    pub is_dragged: bool,
    /// How many events are in view while the bar is zoomed in. `first` is the first of them.
    in_view: Option<u64>,
    first: EventIndex,
    stretches: Vec<PhaseSpan>,
    marked: Marked,
    /// The stretches and, below, the place for which `marked` was found.
    marked_stretches: Vec<PhaseSpan>,
    marked_place: Option<Place>,
}

impl TimelineBar {
    pub fn tracked_name(&self) -> &str {
        self.tracked.as_ref().map_or("", |tracked| &tracked.name)
    }

    pub fn show(&mut self, marked: Marked) {
        self.marked = marked;
    }
    /// Takes note of the query whose matches are to be marked, and says whether it is another than before.
    pub fn seek(&mut self, query: Option<&Query>) -> bool {
        let sought = query.map(ToString::to_string);
        let is_new = self.sought != sought;
        if is_new {
            (self.sought, self.matches) = (sought, None);
            self.marked.matches.clear();
            self.marked_stretches.clear();
        }
        is_new
    }

    pub fn take_matches(&mut self, matches: Matches) {
        self.matches = Some(matches);
        self.marked_stretches.clear();
    }

    pub fn zoom(&mut self, closer: bool, count: u64) {
        let in_view = self.in_view.unwrap_or(count);
        self.in_view = Some(if closer {
            (in_view / ZOOM_STEP).max(NARROWEST_VIEW)
        } else {
            in_view * ZOOM_STEP + ZOOM_STEP
        })
        .filter(|&events| events < count);
        self.first = EventIndex(u64::MAX);
    }

    pub fn event_at(&self, x: u16) -> EventIndex {
        let column = u64::from(x.saturating_sub(self.area.x + 1));
        match self
            .stretches
            .iter()
            .find(|stretch| column < stretch.columns.end)
        {
            Some(stretch) => stretch
                .events_in(column.max(stretch.columns.start))
                .start
                .min(stretch.events.end - 1),
            None => self
                .stretches
                .last()
                .map_or(EventIndex::FIRST, |last| last.events.last()),
        }
    }

    /// Shares the columns among the phases in view. The view moves only when the cursor leaves it.
    fn lay_out(&mut self, timeline: &Timeline, cursor: EventIndex, width: u64) {
        let length = self
            .in_view
            .unwrap_or(timeline.count())
            .min(timeline.count());
        if cursor < self.first || cursor - self.first >= length || self.in_view.is_none() {
            self.first = (cursor - length / 2).min(timeline.end() - length);
        }
        let in_view = self.first.until(self.first + length);
        let clip = |(phase, events): (Phase, EventRange)| (phase, events.intersection(in_view));
        let phases: Vec<_> = timeline
            .phases()
            .into_iter()
            .map(clip)
            .filter(|(_, events)| !events.is_empty())
            .collect();

        let least = |phase: Phase| (phase.to_string().len() as u64).min(width / 9).max(1);
        let weight = |events: &EventRange| events.count().isqrt();
        let mut spare =
            (width + 1).saturating_sub(phases.iter().map(|(phase, _)| least(*phase) + 1).sum());
        let mut weights = phases.iter().map(|(_, events)| weight(events)).sum::<u64>();
        let mut column = 0;
        self.stretches.clear();
        for (phase, events) in phases {
            let share = spare * weight(&events) / weights;
            spare -= share;
            weights -= weight(&events);
            let end = column + least(phase) + share;
            self.stretches.push(PhaseSpan {
                phase,
                events,
                columns: column..end,
            });
            column = end + 1;
        }
    }

    pub fn draw(&mut self, debugger: &Debugger, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let cursor = debugger.cursor();
        self.area = area;
        self.lay_out(
            debugger.timeline(),
            cursor,
            area.width.saturating_sub(2).into(),
        );
        let bookmarks: Vec<_> = debugger
            .marks
            .bookmarks
            .iter()
            .map(|bookmark| bookmark.event)
            .collect();
        let writes = if self.tracked.is_some() {
            &self.marked.writes[..]
        } else {
            &[]
        };
        let marks = [
            (&[cursor][..], '●', Ink::Value),
            (&self.marked.failures, '✗', Ink::Error),
            (&bookmarks, '◆', Ink::Warning),
            (writes, '•', Ink::Relocated),
            (&self.marked.matches, '▲', Ink::Good),
        ];
        let mut lines: Lines = vec![row![], row![]];
        for (number, stretch) in self.stretches.iter().enumerate() {
            let width = (stretch.columns.end - stretch.columns.start) as usize;
            let zoomed = format!(
                "{} {}..{}",
                stretch.phase,
                stretch.events.start,
                stretch.events.end - 1
            );
            let name = if self.in_view.is_some() && zoomed.len() <= width {
                zoomed
            } else {
                stretch.phase.to_string()
            };
            let ink = if stretch.events.contains(cursor) {
                Ink::Focus
            } else {
                Ink::Dim
            };
            lines[0].push_span(theme.paint(ink, format!(" {name:width$.width$}")));
            lines[1].push_span(theme.paint(Ink::Border, if number == 0 { ' ' } else { '┼' }));
            let here = stretch
                .events
                .contains(cursor)
                .then(|| stretch.column_of(cursor));
            for column in stretch.columns.clone() {
                let is_here = |&index: &EventIndex| {
                    stretch.events.contains(index) && stretch.column_of(index) == column
                };
                let is_past = here.map_or(stretch.events.end <= cursor, |here| column < here);
                let plain = if is_past {
                    ('━', Ink::Address)
                } else {
                    ('─', Ink::Border)
                };
                let (mark, ink) = marks
                    .iter()
                    .find(|(events, ..)| events.iter().any(is_here))
                    .map_or(plain, |&(_, mark, ink)| (mark, ink));
                lines[1].push_span(theme.paint(ink, mark));
            }
        }
        put(&lines, area, buffer);
    }

    /// Gives the search for new marks, once the columns or the tracked place have changed.
    pub fn outdated_marks(
        &mut self,
        debugger: &Debugger,
    ) -> Option<impl FnOnce(&Timeline) -> Result<Marked, TraceError> + use<>> {
        let place = self.tracked.as_ref().map(|tracked| tracked.place);
        let is_current = self.stretches == self.marked_stretches && place == self.marked_place;
        let matches = self.matches.clone();
        let has_marks = matches.is_some() || place.is_some() || debugger.outcome().failures > 0;
        if is_current || !has_marks {
            return None;
        }
        if place != self.marked_place {
            self.marked.writes.clear();
        }
        self.marked_stretches = self.stretches.clone();
        self.marked_place = place;

        let columns_of = |stretch: &PhaseSpan| {
            Vec::from_iter(
                stretch
                    .columns
                    .clone()
                    .map(|column| stretch.events_in(column)),
            )
        };
        let columns: Vec<_> = self.stretches.iter().flat_map(columns_of).collect();
        Some(move |timeline: &Timeline| {
            let writes = place
                .map(|place| timeline::marks(timeline, &place, &columns))
                .transpose()?;
            let failures = timeline::marks(timeline, &Query::failures(), &columns)?;
            Ok(Marked {
                failures,
                writes: writes.unwrap_or_default(),
                matches: matches
                    .map(|matches| matches.marks(timeline, &columns))
                    .transpose()?
                    .unwrap_or_default(),
            })
        })
    }
}
