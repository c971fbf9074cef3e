//! What commands say about a run besides their answer.

use super::note;
use q7dbg::query::{self, Outcome, Query};
use q7dbg::text::{counted, grouped};
use q7dbg::timeline::event::{Event, Kind, KindSet};
use q7dbg::timeline::{EventIndex, Timeline};
use q7dbg::trace::{Ending, TraceError};
use std::collections::HashSet;
use std::ops::Range;

/// More problems than this are counted, not listed.
const MOST_LISTED: u64 = 20;

pub fn ending(timeline: &Timeline) {
    let (file, events) = (timeline.store().name(), counted(timeline.count(), "event"));
    match timeline.ending() {
        Ending::Truncated => note(format_args!(
            "q7dbg: {file} is truncated, or its index is damaged; it opens up to its last whole chunk ({events})"
        )),
        Ending::Interrupted => note(format_args!("q7dbg: the recording in {file} was interrupted after {events}")),
        Ending::Complete | Ending::Recording => {}
    }
}

/// A core that the model could not run further has not failed, but the user must know.
pub fn early_stops(timeline: &Timeline) -> Result<(), TraceError> {
    let stops = query::for_each(timeline, &KindSet::of(&[Kind::Stop]), 0..timeline.count(), |index, event| {
        if event.is_early_stop() {
            note(format_args!("event {index}: {}", event.sentence(&timeline.manifest().symbols)));
        }
        Ok::<_, TraceError>(())
    });
    // The answer may lie in chunks that are whole; reading it will show whether it does.
    match stops {
        Err(error) if error.is_damage() => note(format_args!("q7dbg: {error}")),
        other => other?,
    }
    Ok(())
}

/// Each problem in `events`, with the runtime's log line and what to try.
pub fn problems(timeline: &Timeline, events: Range<EventIndex>) -> Result<Vec<String>, TraceError> {
    let (mut lines, mut advised, mut count) = (Vec::new(), HashSet::new(), 0);
    query::for_each(timeline, &Query::problems(), events, |index, event| {
        count += 1;
        if count <= MOST_LISTED || matches!(event, Event::Status(_)) {
            lines.push(format!("event {index}: {}", event.sentence(&timeline.manifest().symbols)));
            lines.extend(event.log_lines().iter().map(|line| format!("  the runtime logs: {line}")));
            lines.extend(
                event
                    .advice()
                    .filter(|advice| advised.insert(*advice))
                    .map(|advice| format!("  what to try: {advice}")),
            );
        }
        Ok::<_, TraceError>(())
    })?;
    if count > MOST_LISTED {
        lines.push(format!("{} problems in all; q7dbg log --kind finding lists every finding", grouped(count)));
    }
    Ok(lines)
}

pub fn tally(outcome: Outcome) -> String {
    format!("{}, {}", counted(outcome.failures, "error"), counted(outcome.warnings, "warning"))
}
