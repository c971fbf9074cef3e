//! Says when and where each of a run's edits is due.

use crate::address::Region;
use crate::engine::progress::Progress;
use crate::model::EventIndex;
use crate::recipe::{Change, Edit, When};

/// A run's edits, arranged so that many of them cost no more than a few.
pub struct EditSchedule<'a> {
    /// Those that are made once after an event, in the order in which they are made.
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

    /// The next that is still to be made after an event, with that event.
    pub fn next(&self, progress: &Progress) -> Option<(EventIndex, &'a Edit)> {
        let is_made = |(_, edit): &(_, &Edit)| progress.edits_made.contains(&(edit.id, None));
        self.timed.get(self.timed.partition_point(is_made)).copied()
    }
}

/// Stubs and skips hold from their time on. The loader makes the edits of RELA entries.
pub fn is_made_once(edit: &Edit) -> bool {
    !matches!(
        edit.change,
        Change::Stub { .. } | Change::Skip { .. } | Change::Rela { .. }
    )
}
