//! The event list, with each relocation, call and loop folded to one row.
//!
//! Nothing is remembered about what is open. Rows are worked out from any event outwards, so the
//! calls and loops that hold that event are open and all others are folded, and a list costs the
//! same however long the run is.

use super::stepping::{INTERLUDES, Level};
use crate::model::EventIndex;
use crate::model::event::{Event, Kind, KindSet};
use crate::search::Query;
use crate::timeline::{Direction, EventRef, Lookup, Timeline, find_within};
use crate::trace::Result;

/// A jump back that is soon over is rarely a loop, and reads better in full.
const SHORTEST_FOLDED_LOOP: u64 = 8;

/// One row of the event list.
#[derive(Clone)]
pub struct Row {
    /// The event that the row shows.
    pub event: EventRef,
    /// How many events after it are folded into the row.
    pub hidden: u64,
}

/// A view of a run as a list of rows.
pub struct Outline<'a> {
    /// The run that is listed.
    pub timeline: &'a Timeline,
    /// A query that an event must match to be listed, if there is one.
    pub filter: Option<&'a Query>,
    /// Whether calls and loops are folded.
    pub folds: bool,
    /// How many chunks a filter may search for one row before it gives up.
    pub patience: usize,
}

impl Outline<'_> {
    fn is_folding(&self) -> bool {
        self.folds && self.filter.is_none_or(Query::keeps_scopes_whole)
    }

    /// The search for the end of a fold at `event`. A fold ends with its core's turn, so that other
    /// cores' events stay in sight, unless the filter leaves them out.
    fn level_of(&self, event: &EventRef) -> Level {
        let core = event.core().unwrap_or_default();
        Level {
            core,
            depth: event.depth(),
            stops_at_others: !self.filter.is_some_and(|filter| filter.is_only_of(core)),
        }
    }

    /// The row that starts with event `index`.
    pub fn row(&self, index: EventIndex) -> Result<Row> {
        let event = self.timeline.event(index)?;
        if self.folds
            && let Some(relocation) = self.timeline.relocation(index)?
        {
            // A filter that passes one of the later events gives that a row of its own.
            let later = (index + 1).until(index + 1 + relocation.later_events());
            let is_shown = |filter| {
                crate::timeline::find(self.timeline, filter, later, Direction::Forward)
                    .map(|found| found.is_some())
            };
            let is_open =
                !self.is_folding() && self.filter.map(is_shown).transpose()? == Some(true);
            return Ok(Row {
                event,
                hidden: if is_open { 0 } else { later.count() },
            });
        }
        let is_call = event.kind() == Kind::Call || matches!(*event, Event::Vector(_));
        let mut hidden = 0;
        if self.is_folding() && (is_call || event.step().is_some_and(|step| step.next <= step.pc)) {
            // A scope that ends in anything but routine holds something that must stay in sight.
            let after = self
                .level_of(&event)
                .nearest(self.timeline, index, Direction::Forward)?;
            hidden = after
                .filter(|after| {
                    is_routine(after) || after.core().is_some_and(|core| Some(core) != event.core())
                })
                .map_or(0, |after| after.index - index - 1);
        }
        let is_worth_folding = is_call || (hidden >= SHORTEST_FOLDED_LOOP && self.is_loop(&event));
        Ok(Row {
            hidden: if is_worth_folding { hidden } else { 0 },
            event,
        })
    }

    /// Whether a jump back stays in its function. One into another function is a tail call.
    fn is_loop(&self, event: &EventRef) -> bool {
        let symbols = self.timeline.symbols_at(event.index);
        let function = |address| symbols.function_at(address).map(|function| function.start);
        event
            .step()
            .is_some_and(|step| function(step.pc) == function(step.next))
    }

    /// The nearest event beyond `index` that passes the filter.
    pub fn shown(&self, index: EventIndex, direction: Direction) -> Result<Lookup<EventIndex>> {
        let range = self.timeline.beyond(index, direction);
        let Some(filter) = self.filter else {
            return Ok(direction
                .nearest(range.iter())
                .map_or(Lookup::Nothing, Lookup::Found));
        };
        let lookup = find_within(self.timeline, filter, range, direction, self.patience)?;
        lookup.try_map(|event| Ok(event.index))
    }

    /// The row below or above `row`.
    pub fn neighbour(&self, row: &Row, direction: Direction) -> Result<Lookup<Row>> {
        let index = row.event.index;
        match direction {
            Direction::Forward => self
                .shown(index + row.hidden, direction)?
                .try_map(|next| self.row(next)),
            Direction::Backward => self
                .shown(index, direction)?
                .try_map(|previous| self.row_ending_at(previous, row)),
        }
    }

    /// The row above `row`, whose last event is `previous`.
    fn row_ending_at(&self, previous: EventIndex, row: &Row) -> Result<Row> {
        let previous = self.timeline.event(previous)?;
        let is_part = |event: &Event| matches!(event, Event::WindowSelect(_) | Event::Splice(_));
        if self.folds && !is_part(&row.event) && matches!(*previous, Event::Reloc(_)) {
            return self.row(previous.index);
        } else if self.is_folding() && !is_part(&row.event) && is_part(&previous) {
            let entry = crate::timeline::find(
                self.timeline,
                &KindSet::of(&[Kind::Reloc]),
                previous.index.past(),
                Direction::Backward,
            )?;
            return self.row(entry.map_or(previous.index, |entry| entry.index));
        }
        if self.is_folding()
            && is_routine(&row.event)
            && previous.depth() > row.event.depth()
            && let Some(head) = self.level_of(&row.event).nearest(
                self.timeline,
                row.event.index,
                Direction::Backward,
            )?
        {
            let folded = self.row(head.index)?;
            if folded.hidden > 0 && (head.index + folded.hidden) >= previous.index {
                return Ok(folded);
            }
        }
        Ok(Row {
            event: previous,
            hidden: 0,
        })
    }
}

fn is_routine(event: &Event) -> bool {
    KindSet::INSTRUCTIONS
        .union(INTERLUDES)
        .contains(event.kind())
        || (event.kind() == Kind::Fault && !event.is_failure())
}
