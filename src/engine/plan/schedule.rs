//! Says when and where each of a run's edits is due.

use crate::address::{CoreId, Region};
use crate::model::{EditId, EventIndex};
use crate::recipe::{Change, Edit, When};
use std::collections::BTreeSet;

/// A run's edits, arranged so that many of them cost no more than a few.
pub struct EditSchedule<'a> {
    /// The edits that are made once, each after its event, in the order in which they are made.
    timed: Vec<(EventIndex, &'a Edit)>,
    /// The instructions that some edit has to do with.
    pub code: Vec<Region>,
}

impl<'a> EditSchedule<'a> {
    pub fn of(edits: &'a [Edit]) -> Self {
        let once = edits.iter().filter(|edit| is_made_once(edit));
        let mut timed: Vec<_> = once
            .filter_map(|edit| Some((edit.last_unchanged()?, edit)))
            .collect();
        timed.sort_by_key(|&(event, _)| event);
        let code = edits.iter().filter_map(|edit| match edit.when {
            When::Reaching(pc) => Some(Region::new(pc, 1)),
            _ => edit.change.replaced_code(),
        });
        Self {
            timed,
            code: code.collect(),
        }
    }

    /// The next timed edit that is still to be made, with the event that it follows.
    pub fn next(
        &self,
        made: &BTreeSet<(EditId, Option<CoreId>)>,
    ) -> Option<(EventIndex, &'a Edit)> {
        let is_made = |(_, edit): &(_, &Edit)| made.contains(&(edit.id, None));
        self.timed.get(self.timed.partition_point(is_made)).copied()
    }
}

/// Whether the machine makes the edit at a single moment. Stubs and skips instead hold from their
/// time on, and the loader makes the edits of RELA entries.
pub fn is_made_once(edit: &Edit) -> bool {
    !matches!(
        edit.change,
        Change::Stub { .. } | Change::Skip { .. } | Change::Rela { .. }
    )
}
