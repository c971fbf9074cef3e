//! Says when and where each of a run's edits is due.

use crate::address::{CoreId, Region};
use crate::model::{EditId, EventIndex};
use crate::recipe::{Change, Edit, When};
use crate::target::{MemoryMap, Target};
use std::collections::BTreeSet;

/// A run's edits, arranged so that many of them cost no more than a few.
pub struct EditSchedule<'a> {
    /// The edits that are made once, each after its event, in the order in which they are made.
    timed: Vec<(EventIndex, &'a Edit)>,
    /// The edits that have no time of their own.
    pub usual: Vec<&'a Edit>,
    /// Those that are made as a core reaches an instruction.
    pub reaching: Vec<&'a Edit>,
    /// The stubs and the skips.
    pub replacing: Vec<&'a Edit>,
    /// The steps of the host script, in order.
    pub steps: Vec<&'a Edit>,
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
        let code_of = |edit: &Edit| match &edit.when {
            When::Reaching(pc) => vec![Region::new(*pc, 1)],
            When::Arrival(all) => all.iter().map(|&pc| Region::new(pc, 1)).collect(),
            _ => Vec::from_iter(edit.change.replaced_code()),
        };
        let mut code = Vec::from_iter(edits.iter().flat_map(code_of));
        code.sort_by_key(|region| (region.base, region.size));
        code.dedup();
        let those = |test: fn(&&Edit) -> bool| edits.iter().filter(test).collect();
        Self {
            timed,
            usual: those(|edit| edit.when == When::Usual),
            reaching: those(|edit| matches!(edit.when, When::Reaching(_))),
            replacing: those(|edit| edit.change.replaced_code().is_some()),
            steps: those(|edit| edit.when.is_step()),
            code,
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

/// Why `edit` cannot be made on `target`, if it cannot.
pub fn misfit(edit: &Edit, target: &Target, memory_map: &MemoryMap) -> Option<String> {
    Some(match (&edit.change, &edit.when) {
        (&Change::Core(core), _)
        | (
            _,
            &When::After {
                core: Some(core), ..
            },
        ) if u8::from(core) >= target.cores => {
            format!("this run has no core {core}")
        }
        (Change::Pulse(line), _) if !target.interrupts.has(*line) => {
            format!(
                "{} has lines 0 to {}",
                target.name,
                target.interrupts.lines.saturating_sub(1)
            )
        }
        (Change::Bytes { address, bytes, .. }, _) => {
            let region = Region::new(*address, bytes.len() as u32);
            let fits = memory_map
                .at(*address)
                .is_some_and(|row| row.region.holds(region));
            return (!fits).then(|| "those bytes are not all in one memory".into());
        }
        (Change::Load { address, file }, _) => {
            return super::pieces(0, file, *address, memory_map).err();
        }
        _ => return None,
    })
}
