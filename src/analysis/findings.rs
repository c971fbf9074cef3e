//! Runs the analyses as far as a question needs, and keeps their findings.

use super::pass::Analysis;
use super::uninitialised::UninitialisedLocals;
use crate::model::event::FindingCode;
use crate::model::{Aside, EventIndex, EventRange};
use crate::symbols::Symbols;
use crate::timeline::Timeline;
use crate::trace::TraceError;
use std::sync::{Mutex, PoisonError};

type Start = fn() -> Box<dyn Analysis>;

/// Every analysis, with the finding that it makes. To add one, add its row.
const ANALYSES: [(FindingCode, Start); 1] = [(FindingCode::UninitialisedLocal, || {
    Box::<UninitialisedLocals>::default()
})];

/// How far one analysis has got.
struct Progress {
    analysis: Box<dyn Analysis>,
    done: EventIndex,
    found: Vec<Aside>,
}

/// Says whether an analysis makes that finding, so that no trace holds it.
pub(crate) fn is_analysed(code: FindingCode) -> bool {
    ANALYSES.iter().any(|&(own, _)| own == code)
}

/// The findings that all the analyses make within `events`.
pub fn findings(timeline: &Timeline, events: EventRange) -> Result<Vec<Aside>, TraceError> {
    let memo = timeline.memo::<Mutex<Vec<Progress>>>();
    let mut all = memo.lock().unwrap_or_else(PoisonError::into_inner);
    let unstarted = &ANALYSES[all.len()..];
    all.extend(unstarted.iter().map(|(_, start)| Progress {
        analysis: start(),
        done: EventIndex::FIRST,
        found: Vec::new(),
    }));
    for Progress {
        analysis,
        done,
        found,
    } in all.iter_mut()
    {
        for chunk in timeline.summaries_in(done.until(events.end.max(*done))) {
            found.extend(analysis.read(timeline, chunk)?);
            *done = chunk.events.end;
        }
    }
    let found = all.iter().flat_map(|progress| &progress.found);
    Ok(found
        .filter(|aside| events.contains(aside.index))
        .cloned()
        .collect())
}

/// Says whether some analysis will read the instructions of a run with these files.
pub fn will_read_instructions(symbols: &Symbols) -> bool {
    ANALYSES
        .iter()
        .any(|(_, start)| start().applies_to(symbols))
}
