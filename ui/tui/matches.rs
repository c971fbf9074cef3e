//! The matches of the search or the filter: how many there are, and which one the cursor is at.

use color_eyre::Result;
use q7dbg::model::{EventIndex, EventRange};
use q7dbg::search::Query;
use q7dbg::session::Debugger;
use q7dbg::text::grouped;
use q7dbg::timeline::{self, Timeline};
use q7dbg::trace::TraceError;

/// Counting stops here, since each match is kept.
const MOST_COUNTED: usize = 1_000_000;

#[derive(Clone)]
pub struct Matches {
    pub query: Query,
    /// The first matches, in order.
    events: std::sync::Arc<[EventIndex]>,
}

impl Matches {
    /// Counts in the whole run, and so waits for a recording to end.
    pub fn count(query: Query, timeline: &Timeline) -> Result<Self, TraceError> {
        let (timeline, mut events) = (timeline.whole()?, Vec::new());
        let outcome = timeline::for_each(&timeline, &query, timeline.events(), |index, _| {
            events.extend((events.last() != Some(&index)).then_some(index));
            if events.len() < MOST_COUNTED {
                Ok(())
            } else {
                Err(TraceError::Cancelled)
            }
        });
        match outcome {
            Err(TraceError::Cancelled) if events.len() < MOST_COUNTED => Err(TraceError::Cancelled),
            // Damage shows when a search gets there.
            _ => Ok(Self {
                query,
                events: events.into(),
            }),
        }
    }

    fn is_cut(&self) -> bool {
        self.events.len() == MOST_COUNTED
    }

    /// The first match in each of `columns` that has one.
    pub fn marks(
        &self,
        timeline: &Timeline,
        columns: &[EventRange],
    ) -> Result<Vec<EventIndex>, TraceError> {
        if self.is_cut() {
            return timeline::marks(timeline, &self.query, columns);
        }
        let first = |column: &EventRange| {
            self.events
                .get(self.events.partition_point(|&index| index < column.start))
                .filter(|&&index| column.contains(index))
        };
        Ok(columns.iter().filter_map(first).copied().collect())
    }

    /// Says "3 of 240" at a match, and else how many matches there are.
    pub fn status(&self, debugger: &Debugger) -> String {
        let total = grouped(self.events.len() as u64) + if self.is_cut() { "+" } else { "" };
        let cursor = debugger.cursor();
        let before = self.events.partition_point(|&index| index < cursor);
        // A match at a source line leaves the cursor on the event before it.
        let is_here = |&index: &EventIndex| {
            index == cursor
                || index == cursor + 1
                    && self
                        .query
                        .landing(debugger.timeline(), index)
                        .is_ok_and(|own| own.event == cursor)
        };
        match self.events.get(before).is_some_and(is_here) {
            true => format!("{} of {total}", grouped(before as u64 + 1)),
            false => format!(
                "{total} {}",
                if self.events.len() == 1 {
                    "match"
                } else {
                    "matches"
                }
            ),
        }
    }
}
