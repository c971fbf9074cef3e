//! The event list, with each call and loop folded to one row.
//!
//! Nothing is remembered about what is open. Rows are worked out from any event outwards, so the
//! calls and loops that hold that event are open and all others are folded, and a list costs the
//! same however long the run is.

use super::search::find_within;
use super::stepping::nearest_at_depth;
use super::{Direction, Lookup, Query};
use crate::model::EventIndex;
use crate::model::event::{Kind, KindSet};
use crate::timeline::{EventRef, Timeline};
use crate::trace::TraceError;

/// A jump back that is soon over is rarely a loop, and reads better in full.
const SHORTEST_FOLDED_LOOP: u64 = 8;

#[derive(Clone)]
pub struct Row {
    pub event: EventRef,
    /// How many events after it are folded into the row.
    pub hidden: u64,
}

pub struct Outline<'a> {
    pub timeline: &'a Timeline,
    pub filter: Option<&'a Query>,
    pub folds: bool,
    /// How many chunks a filter may search for one row before it gives up.
    pub patience: usize,
}

impl Outline<'_> {
    fn is_folding(&self) -> bool {
        self.folds && self.filter.is_none_or(Query::keeps_scopes_whole)
    }

    /// The row that starts with event `index`.
    pub fn row(&self, index: EventIndex) -> Result<Row, TraceError> {
        let event = self.timeline.event(index)?;
        let mut hidden = 0;
        if let Some(step) = event.step().filter(|step| {
            self.is_folding() && (event.kind() == Kind::Call || step.next <= step.pc)
        }) {
            // A scope that ends in anything but this core's next instruction holds something that
            // must stay in sight.
            let after = nearest_at_depth(self.timeline, index, event.depth(), Direction::Forward)?;
            let resumes =
                after.filter(|after| after.core() == Some(step.core) && is_routine(after.kind()));
            hidden = resumes.map_or(0, |after| after.index - index - 1);
        }
        let is_worth_folding =
            event.kind() == Kind::Call || (hidden >= SHORTEST_FOLDED_LOOP && self.is_loop(&event));
        Ok(Row {
            hidden: if is_worth_folding { hidden } else { 0 },
            event,
        })
    }

    /// A jump back into another function is a tail call.
    fn is_loop(&self, event: &EventRef) -> bool {
        let symbols = self.timeline.symbols_at(event.index);
        let function = |address| symbols.function_at(address).map(|function| function.start);
        event
            .step()
            .is_some_and(|step| function(step.pc) == function(step.next))
    }

    /// The nearest event beyond `index` that passes the filter.
    pub fn shown(
        &self,
        index: EventIndex,
        direction: Direction,
    ) -> Result<Lookup<EventIndex>, TraceError> {
        let range = self.timeline.beyond(index, direction);
        let Some(filter) = self.filter else {
            return Ok(direction
                .nearest(range.iter())
                .map_or(Lookup::Nothing, Lookup::Found));
        };
        let lookup = find_within(self.timeline, filter, range, direction, self.patience)?;
        lookup.try_map(|event| Ok(event.index))
    }

    pub fn neighbour(&self, row: &Row, direction: Direction) -> Result<Lookup<Row>, TraceError> {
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
    fn row_ending_at(&self, previous: EventIndex, row: &Row) -> Result<Row, TraceError> {
        let previous = self.timeline.event(previous)?;
        if self.is_folding()
            && is_routine(row.event.kind())
            && previous.depth() > row.event.depth()
            && let Some(head) = nearest_at_depth(
                self.timeline,
                row.event.index,
                row.event.depth(),
                Direction::Backward,
            )?
        {
            let folded = self.row(head.index)?;
            if head.index + folded.hidden == previous.index {
                return Ok(folded);
            }
        }
        Ok(Row {
            event: previous,
            hidden: 0,
        })
    }
}

fn is_routine(kind: Kind) -> bool {
    KindSet::INSTRUCTIONS
        .with(Kind::Spill)
        .with(Kind::Fill)
        .contains(kind)
}
