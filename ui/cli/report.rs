//! What commands say about a run besides their answer.

use super::note;
use crate::subject::Subject;
use q7dbg::model::EventRange;
use q7dbg::model::event::{Answer, Event, Kind, KindSet};
use q7dbg::query::{self, Outcome, Query};
use q7dbg::text::{counted, grouped};
use q7dbg::timeline::Timeline;
use q7dbg::trace::{Ending, TraceError};
use std::collections::HashSet;

/// More problems than this are counted, not listed.
const MOST_LISTED: u64 = 20;

pub fn remark(subject: &Subject) {
    subject
        .remark()
        .into_iter()
        .for_each(|remark| note(format_args!("q7dbg: {remark}")));
}

pub fn ending(timeline: &Timeline) {
    let file = timeline.store().name();
    let events = counted(timeline.count(), "event");
    match timeline.ending() {
        Ending::Truncated => note(format_args!(
            "q7dbg: {file} is truncated, or its index is damaged; it opens up to its last whole \
             chunk ({events})"
        )),
        Ending::Interrupted => note(format_args!(
            "q7dbg: the recording in {file} was interrupted after {events}"
        )),
        Ending::Complete | Ending::Recording => {}
    }
}

pub fn link_address_hint(word: &str, timeline: &Timeline) {
    let symbols = timeline.symbols();
    // A word that cannot be read has the hint in its error.
    if let Some(hint) = query::parse_range(word, symbols)
        .ok()
        .and(query::link_address_hint(word, symbols))
    {
        note(format_args!("q7dbg: {hint}"));
    }
}

/// A core that the model could not run further, or a kernel that gave no result: no failure, but
/// the user must know.
pub fn early_stops(timeline: &Timeline) -> Result<(), TraceError> {
    let stops = query::for_each(
        timeline,
        &KindSet::of(&[Kind::Stop, Kind::Reply]),
        timeline.events(),
        |index, event| {
            let is_unanswered = matches!(event, Event::Reply(reply) if !matches!(reply.answer, Answer::Returned(_)));
            if event.is_early_stop() || is_unanswered {
                note(format_args!(
                    "event {index}: {}",
                    timeline.sentence(index, event)
                ));
            }
            Ok::<_, TraceError>(())
        },
    );
    // The answer may lie in chunks that are whole; reading it will show whether it does.
    match stops {
        Err(error) if error.is_damage() => note(format_args!("q7dbg: {error}")),
        other => other?,
    }
    Ok(())
}

/// Each problem in `events`, with the runtime's log line and what to try.
pub fn problems(timeline: &Timeline, events: EventRange) -> Result<Vec<String>, TraceError> {
    let mut lines = Vec::new();
    let mut advised = HashSet::new();
    let mut count = 0;
    query::for_each(timeline, &Query::problems(), events, |index, event| {
        count += 1;
        if count <= MOST_LISTED || matches!(event, Event::Status(_)) {
            lines.push(format!(
                "event {index}: {}",
                timeline.sentence(index, event)
            ));
            lines.extend(
                event
                    .log_lines()
                    .iter()
                    .map(|line| format!("  the runtime logs: {line}")),
            );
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
        lines.push(format!(
            "{} problems in all; q7dbg log --kind finding lists every finding",
            grouped(count)
        ));
    }
    Ok(lines)
}

pub fn tally(outcome: Outcome) -> String {
    format!(
        "{}, {}",
        counted(outcome.failures, "error"),
        counted(outcome.warnings, "warning")
    )
}
