//! What commands say about a run besides their answer.

use super::Exit;
use crate::streams::note;
use q7dbg::expr;
use q7dbg::formats::elf::Elf;
use q7dbg::model::EventRange;
use q7dbg::model::event::{Answer, Event, Kind, KindSet, Phase, Reply};
use q7dbg::search::{Outcome, Problem, Problems, Query, Unevaluated};
use q7dbg::session::Subject;
use q7dbg::text::{counted, grouped};
use q7dbg::timeline::{Timeline, visit};
use q7dbg::trace::{Ending, TraceError};
use std::collections::HashSet;

use q7dbg::model::event::Finding;

/// More problems than this are counted, not listed.
const MOST_LISTED: usize = 20;

pub fn remark(subject: &mut Subject) {
    subject
        .take_remark()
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
    for edit in timeline.unmade_edits() {
        note(format_args!(
            "q7dbg: error: {edit} had no effect, since the run never got there"
        ));
    }
}

/// Suggests `--uart`, if the firmware seems to need one.
pub fn uart_hint(timeline: &Timeline) -> Result<(), TraceError> {
    q7dbg::analysis::likely_uart(timeline)?
        .iter()
        .for_each(|uart| note(format_args!("q7dbg: {uart}")));
    Ok(())
}

/// Prints a query's hints.
pub fn hints(query: &Query) {
    query
        .hints()
        .iter()
        .for_each(|hint| note(format_args!("q7dbg: {hint}")));
}

/// Reports a condition that a search could not always evaluate. One that never had a value has
/// shown nothing, and so is an error.
pub fn unevaluated(query: &Query) -> Result<(), Unevaluated> {
    match query.unevaluated() {
        Some(remark) if remark.is_always => Err(remark),
        remark => {
            remark
                .iter()
                .for_each(|remark| note(format_args!("q7dbg: {remark}")));
            Ok(())
        }
    }
}

pub fn link_address_hint(word: &str, timeline: &Timeline) {
    let symbols = timeline.symbols();
    // If the word cannot be parsed, its error already carries the hint.
    if let Some(hint) = expr::parse_range(word, symbols)
        .ok()
        .and(expr::link_address_hint(word, symbols))
    {
        note(format_args!("q7dbg: {hint}"));
    }
}

/// Warns if the run did not get as far as it was meant to, which a command must say even when it
/// only answers a question.
pub fn early_stops(timeline: &Timeline) -> Result<(), TraceError> {
    let on_device = timeline.phase(Phase::Prelink).end.until(timeline.end());
    match Problems::among(timeline, on_device, MOST_LISTED) {
        Ok(problems) => {
            let is_ending = |problem: &&Problem| match &problem.event {
                Event::Finding(finding) => finding.site().is_some() && problem.event.is_failure(),
                event => matches!(
                    event,
                    Event::Stop(_) | Event::Reply(_) | Event::KernelEnd(_)
                ),
            };
            problems
                .listed
                .iter()
                .filter(is_ending)
                .map(line_for)
                .for_each(note);
        }
        // The answer may lie in chunks that are whole; reading it will show whether it does.
        Err(error) if error.is_damage() => note(format_args!("q7dbg: {error}")),
        Err(error) => return Err(error),
    }
    Ok(())
}

fn line_for(problem: &Problem) -> String {
    match &problem.event {
        // Editors and CI systems look for `FILE:LINE` at the start of a message.
        Event::Finding(finding)
            if let Finding::FailedExpect { line, .. } | Finding::UnreachedLine { line, .. } =
                &**finding =>
        {
            format!(
                "{line}: {} (event {})",
                problem.sentence().replacen(&format!("{line}: "), "", 1),
                problem.index
            )
        }
        _ => format!("event {}: {}", problem.index, problem.sentence()),
    }
}

/// Each problem in `events`, with the runtime's log line and what to try.
pub fn problems(timeline: &Timeline, events: EventRange) -> Result<Vec<String>, TraceError> {
    Ok(with_advice(
        timeline,
        &Problems::among(timeline, events, MOST_LISTED)?,
    ))
}

fn with_advice(timeline: &Timeline, problems: &Problems) -> Vec<String> {
    let mut lines = Vec::new();
    let mut advised = HashSet::new();
    for problem in &problems.listed {
        // A hang is too long for one line, so each group of cores has its own.
        match &problem.event {
            Event::Finding(finding)
                if let Some((lead, rows)) = timeline
                    .hang_table(problem.index, finding)
                    .filter(|(_, rows)| rows.len() > 1) =>
            {
                lines.push(format!(
                    "event {}: error {}: {lead}:",
                    problem.index,
                    finding.code()
                ));
                lines.extend(rows.iter().map(|row| format!("    {row}")));
            }
            _ => lines.push(line_for(problem)),
        }
        let logged = problem.event.log_lines().into_iter();
        lines.extend(logged.map(|line| format!("  the runtime logs: {line}")));
        let effect = problem
            .event
            .on_a_device()
            .filter(|effect| advised.insert(*effect));
        lines.extend(effect.map(|effect| format!("  on a device: {effect}")));
        let advice = problem
            .event
            .advice(timeline.symbols())
            .filter(|advice| advised.insert(*advice));
        lines.extend(advice.map(|advice| format!("  what to try: {advice}")));
    }
    if problems.unlisted > 0 {
        let count = grouped(problems.listed.len() as u64 + problems.unlisted);
        lines.push(format!(
            "{count} problems in all; q7dbg log --kind finding lists every finding"
        ));
    }
    lines
}

/// What each kernel that is dispatched by its opcode returned, and which did not run.
fn dispatched_kernels(timeline: &Timeline) -> Result<Vec<String>, TraceError> {
    if timeline.target().runtime.is_some() {
        return Ok(Vec::new());
    }
    let mut lines = Vec::new();
    let mut asked = 0;
    visit(
        timeline,
        &KindSet::of(&[Kind::Reply]),
        timeline.events(),
        |index, event| {
            if let Event::Reply(Reply {
                kernel: Some(_),
                answer,
            }) = event
            {
                asked += 1;
                lines.extend(match answer {
                    Answer::Returned(_) => Some(timeline.sentence(index, event)),
                    Answer::Miss => kernels_in_table(timeline),
                    _ => None,
                });
            }
        },
    )?;
    let unasked = timeline.recipe().options.dispatch.iter().skip(asked);
    lines.extend(unasked.map(|kernel| format!("kernel {kernel} did not run")));
    Ok(lines)
}

fn kernels_in_table(timeline: &Timeline) -> Option<String> {
    let rows = Elf::parse(&timeline.recipe().blob.as_ref()?.bytes)
        .ok()?
        .kernels();
    let mut names = Vec::from_iter(rows.iter().take(MOST_LISTED).map(|row| row.id.label()));
    names.extend((rows.len() > MOST_LISTED).then(|| "and so on".into()));
    (!names.is_empty()).then(|| format!("its table has {}", names.join(", ")))
}

/// Which of the kernels that are called by name returned, and which did not run.
fn named_kernels(timeline: &Timeline) -> Result<Vec<String>, TraceError> {
    let mut returned = Vec::new();
    let mut called = 0;
    let inventory = timeline.recipe().inventory();
    let starts = if timeline.target().runtime.is_some() {
        inventory.libraries.len()
    } else {
        0
    };
    visit(
        timeline,
        &KindSet::of(&[Kind::Request, Kind::Reply]),
        timeline.events(),
        |index, event| match event {
            Event::KernelCall(_) => called += 1,
            Event::KernelEnd(end) if called > starts && end.missing.is_empty() => {
                returned.push(timeline.sentence(index, event))
            }
            _ => {}
        },
    )?;
    let unasked = inventory
        .calls()
        .skip(called.saturating_sub(starts))
        .filter(|_| called > 0)
        .map(|kernel| format!("{} did not run", kernel.name));
    let shortened = |mut lines: Vec<String>| {
        if lines.len() > MOST_LISTED {
            let more = format!(
                "and so on, for {} in all",
                counted(lines.len() as u64, "call")
            );
            lines.splice(MOST_LISTED.., [more]);
        }
        lines
    };
    let skipped = counted(inventory.skipped as u64, "record");
    let remark = match (inventory.calls().next(), inventory.skipped) {
        _ if timeline.target().runtime.is_none() || timeline.phase(Phase::Dispatch).is_empty() => {
            None
        }
        (None, 0) => Some("no kernel ran, since none is called; --kernel NAME calls one".into()),
        (None, _) => Some(format!(
            "no kernel ran, since no record calls one; {skipped} skipped"
        )),
        (Some(_), 0) => None,
        (Some(_), _) => Some(format!(
            "{skipped} skipped: only kernel calls are run, and MEMSET where SBUF is mapped"
        )),
    };
    Ok([
        shortened(returned),
        shortened(unasked.collect()),
        Vec::from_iter(remark),
    ]
    .concat())
}

/// Describes everything that went wrong in the whole run.
pub fn all_problems(timeline: &Timeline) -> Result<Vec<String>, TraceError> {
    if q7dbg::analysis::can_fail(timeline) {
        return analysed_problems(timeline);
    }
    with_kernels(timeline, problems(timeline, timeline.events())?)
}

/// Describes everything that went wrong in the whole run, including what the analyses find.
pub fn analysed_problems(timeline: &Timeline) -> Result<Vec<String>, TraceError> {
    let found = with_advice(timeline, &Problems::analysed(timeline, MOST_LISTED)?);
    with_kernels(
        timeline,
        [found, q7dbg::analysis::remarks(timeline)].concat(),
    )
}

fn with_kernels(timeline: &Timeline, mut lines: Vec<String>) -> Result<Vec<String>, TraceError> {
    if Exit::of(timeline) != Exit::Fine {
        // That no kernel is called can be the cause of every problem, so it comes first.
        let calls_none = timeline.target().runtime.is_some()
            && timeline.recipe().inventory().calls().next().is_none();
        let at = if calls_none { 0 } else { lines.len() };
        lines.splice(at..at, kernels(timeline)?);
        lines.extend(timeline.operands_remark().map(str::to_owned));
    }
    Ok(lines)
}

/// What came of each kernel.
pub fn kernels(timeline: &Timeline) -> Result<Vec<String>, TraceError> {
    Ok([dispatched_kernels(timeline)?, named_kernels(timeline)?].concat())
}

pub fn tally(outcome: Outcome) -> String {
    let errors = counted(outcome.failures, "error");
    let warnings = counted(outcome.warnings, "warning");
    let has_no_verdict = outcome.failures == 0 && outcome.unfinished > 0;
    let remark = if has_no_verdict {
        ", and no verdict: the model could not finish"
    } else {
        ""
    };
    let assumed = match outcome.assumed {
        0 => String::new(),
        count => format!(", {} of grade assumed", counted(count, "operation")),
    };
    let unconfirmed = match outcome.unconfirmed {
        0 => String::new(),
        count => format!(", {}", counted(count, "unconfirmed operation")),
    };
    let edited = if outcome.edits > 0 {
        format!(", edited ({})", counted(outcome.edits, "edit"))
    } else {
        String::new()
    };
    format!("{errors}, {warnings}{edited}{assumed}{unconfirmed}{remark}")
}

pub fn dwarf_gaps(program: &q7dbg::program::Program) {
    program
        .dwarf_gaps()
        .for_each(|sentence| note(format_args!("q7dbg: {sentence}")));
}

/// The run's outcome, with the warnings of the analyses too.
pub fn analysed_outcome(timeline: &Timeline) -> Result<Outcome, TraceError> {
    let found = super::progress::reading("checking", timeline, |timeline| {
        q7dbg::analysis::findings(timeline, timeline.events())
    })?;
    let mut outcome = Outcome::of(timeline);
    outcome.warnings += found
        .iter()
        .filter(|aside| !aside.event.is_failure())
        .count() as u64;
    Ok(outcome)
}
