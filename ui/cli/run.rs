use super::args::FileArgs;
use super::{Exit, Out, console, report, state};
use crate::streams::note;
use color_eyre::eyre::{Result, eyre};
use q7dbg::address::CoreId;
use q7dbg::model::event::Event;
use q7dbg::model::{Activity, EventIndex};
use q7dbg::run::Recording;
use q7dbg::search::{At, Landing, Outcome, Query};
use q7dbg::session::{self, Debugger, Provenance, Subject};
use q7dbg::timeline::{self, Gravity, Timeline};
use q7dbg::trace::Ending;
use q7dbg::{analysis, text};
use std::io::BufRead;

const MOST_FRAMES: usize = 30;

/// Run, and keep no trace: the console goes to standard output, the outcome to standard error
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  q7dbg run sample:pool --dispatch 0x7c\n  q7dbg run sample:tiles \
                  --expect 'reply \"sum returned\"' --fail-on warning"
)]
pub struct Args {
    /// Fail unless some event matches. Repeatable
    #[arg(long, value_name = "QUERY")]
    expect: Vec<String>,
    /// Fail if any event matches. Repeatable
    #[arg(long, value_name = "QUERY")]
    fail_on: Vec<String>,
    #[command(flatten)]
    subject: FileArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let (mut subject, origin) = self.subject.with_origin()?;
        report::remark(&mut subject);
        let is_fresh = matches!(subject, Subject::Recipe { past: None, .. });
        let has_assertions = !(self.expect.is_empty() && self.fail_on.is_empty());
        let (so_far, recording) = match subject {
            Subject::Trace(timeline) => (timeline, None),

            Subject::Recipe {
                recipe, past: None, ..
            } if !has_assertions => {
                return conclude(&console::skim(*recipe, Vec::new(), out)?, &[], &[], &origin);
            }
            Subject::Recipe { recipe, past, .. } => {
                let recording = session::start(*recipe, past)?;
                (recording.timeline(), Some(recording))
            }
        };
        let parse = |typed: &Vec<String>| {
            typed
                .iter()
                .map(|typed| {
                    Query::parse(typed, &so_far)
                        .inspect(report::hints)
                        .map_err(|error| eyre!(error.pointing_into(typed)))
                })
                .collect::<Result<Vec<_>>>()
        };
        let expected = parse(&self.expect)?;
        let forbidden = parse(&self.fail_on)?;
        // The queries needed the start of a run to be parsed. The rest is recorded only if they may read much of it.
        let watched = expected
            .iter()
            .chain(&forbidden)
            .map(|query| query.bytes_to_watch(&so_far))
            .collect::<Option<Vec<_>>>();
        let timeline = if let Some(watched) = watched
            && is_fresh
            && so_far.ending() == Ending::Recording
        {
            drop(recording);
            console::skim(so_far.recipe().clone(), watched.concat(), out)?
        } else {
            let timeline = console::follow(so_far, out)?;
            recording.map(Recording::finish).transpose()?;
            timeline
        };
        conclude(&timeline, &expected, &forbidden, &origin)
    }
}

/// Says how the run came out.
fn conclude(
    timeline: &Timeline,
    expected: &[Query],
    forbidden: &[Query],
    origin: &Provenance,
) -> Result<Exit> {
    let outcome = report::analysed_outcome(timeline)?;
    report::analysed_problems(timeline)?.iter().for_each(note);
    report::dwarf_gaps(timeline.symbols().program());
    if Exit::of(timeline) == Exit::Fine {
        report::kernels(timeline)?.iter().for_each(note);
    }
    report::ending(timeline);
    boot_summary(timeline)?.iter().for_each(note);
    quiet_endings(timeline)?.iter().for_each(note);
    report::uart_hint(timeline)?;
    let is_met = assert(timeline, outcome, expected, forbidden, origin)?;
    let events = text::counted(timeline.count(), "event");
    note(format_args!(
        "{}: {events}, {}",
        timeline.recipe().subject(),
        report::tally(outcome)
    ));
    Ok(Exit::of(timeline).max(Exit::failed_if(!is_met)))
}

/// The first event that an assertion's query matches.
fn first_match(timeline: &Timeline, wanted: &Query) -> Result<Option<EventIndex>> {
    let found = timeline::first_match(
        timeline,
        &wanted.clone().without_loading(),
        EventIndex::FIRST,
    )?;
    if found.is_none() {
        report::unevaluated(wanted)?;
    }
    Ok(found)
}

/// Says whether every expectation is met. It shows the first offending event, even when that is the
/// run's own failure, or else where the model could not go on.
fn assert(
    timeline: &Timeline,
    outcome: Outcome,
    expected: &[Query],
    forbidden: &[Query],
    origin: &Provenance,
) -> Result<bool> {
    let mut is_met = true;
    let mut offenders =
        Vec::from_iter(Outcome::first_failure(timeline)?.map(|failure| Landing::at(failure.index)));
    for query in forbidden {
        if let Some(index) = first_match(timeline, query)? {
            let event = timeline::match_at(timeline, query, index)?.map_or_else(
                || timeline.event(index).map(|event| Event::clone(&event)),
                Ok,
            )?;
            let symbols = timeline.symbols_at(index);
            let line = event.pc().and_then(|pc| symbols.line_at(pc));
            note(format_args!(
                "--fail-on {query}: event {index} matches: {}{}",
                timeline.sentence(index, &event),
                line.map(|line| format!(" ({line})")).unwrap_or_default()
            ));
            offenders.push(query.landing(timeline, index)?);
            is_met = false;
        }
    }
    for query in expected {
        if first_match(timeline, query)?.is_none() {
            let loading = timeline::first_match(timeline, query, EventIndex::FIRST)?;
            let remark =
                loading.map(|index| format!(", but for the loading of a file at event {index}"));
            note(format_args!(
                "--expect {query}: no event matches{}",
                remark.unwrap_or_default()
            ));
            is_met = false;
        }
    }
    let ending = if outcome.unfinished > 0 {
        Outcome::first_unfinished(timeline)?
    } else {
        None
    };
    let ending = ending.or((!is_met).then(|| timeline.last()));
    let first = offenders.into_iter().min_by_key(|landing| landing.event);
    let Some(landing @ Landing { event: index, .. }) = first.or(ending.map(Landing::at)) else {
        return Ok(true);
    };
    let mut debugger = Debugger::at(timeline.clone(), &At::Event(index))?;
    debugger.land(landing);
    if debugger.core_state()?.instructions > 0 {
        let mut stack = Vec::new();
        let frames = debugger.source_frames(MOST_FRAMES)?;
        state::print_calls(
            &mut stack,
            &frames[..frames.len().min(MOST_FRAMES)],
            &debugger.moment()?.symbols,
        )?;
        if stack.lines().count() > 2 {
            note(format_args!(
                "at event {index}, on core {}:{}",
                debugger.core(),
                String::from_utf8_lossy(&stack).trim_end()
            ));
        }
    }
    note(format_args!(
        "to look at it: {} --at {index}",
        origin.command_line(timeline.recipe())
    ));
    Ok(is_met)
}

/// Sums up the boot of a host library's firmware: its steps, and how many cores were claimed.
fn boot_summary(timeline: &Timeline) -> Result<Option<String>> {
    if !timeline.recipe().options.shipped.firmware {
        return Ok(None);
    }
    let steps = analysis::boot_steps(timeline);
    let mut names: Vec<_> = steps
        .of_core(CoreId::FIRST)
        .iter()
        .map(|step| step.kind.to_string())
        .collect();
    names.insert(0, "reset".into());
    let host = timeline.state_after(timeline.last())?.host;
    let claimed: Vec<_> = CoreId::first(timeline.target().cores)
        .filter(|&core| host.boot_state(core) == 1)
        .collect();
    Ok(Some(format!(
        "the boot's steps: {}; the host claimed {}",
        names.join(", "),
        q7dbg::describe::cores(&claimed)
    )))
}

/// Says where the user's own firmware came to rest. That is normal, so the problems do not list it.
fn quiet_endings(timeline: &Timeline) -> Result<Vec<String>> {
    if timeline
        .recipe()
        .firmware
        .as_ref()
        .is_none_or(|firmware| firmware.variant.is_some())
    {
        return Ok(Vec::new());
    }
    let state = timeline.state_after(timeline.last())?;
    let ending = |core| match state.core(core).activity {
        Activity::Stopped(stop)
            if Gravity::of(timeline, timeline.last(), &Event::Stop(stop)).is_none() =>
        {
            Some(timeline.stop_sentence(timeline.last(), stop).to_string())
        }
        _ => None,
    };
    Ok(CoreId::first(timeline.target().cores)
        .filter_map(ending)
        .collect())
}
