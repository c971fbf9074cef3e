//! Moves the cursor for the client, and says where and why it has stopped.

use super::Message;
use super::breakpoints::Breakpoints;
use super::handles::{core_of, thread_of};
use super::wire::{Client, Request};
use color_eyre::Result;
use color_eyre::eyre::{bail, eyre};
use q7dbg::expr::Question;
use q7dbg::model::EventIndex;
use q7dbg::model::event::{Event, Kind, KindSet};
use q7dbg::search::Query;
use q7dbg::session::{Arrival, Debugger, Motion, Stride};
use q7dbg::timeline::Direction::{self, Backward, Forward};
use q7dbg::timeline::{self, Timeline, Watch};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::Sender;

/// One move prints at most so many of the console's lines.
const MOST_LINES: usize = 10_000;

pub enum Answer {
    /// Where a move ends, and what the cores print on the way.
    Arrival(Arrival, String),
    Text(String),
}

struct Job {
    watch: Arc<Watch>,
    request: Request,
    /// The way that the cursor goes, if the job is a move.
    direction: Option<Direction>,
}

impl Drop for Job {
    fn drop(&mut self) {
        self.watch.cancel();
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    thread_id: Option<usize>,
    granularity: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cancel {
    request_id: Option<i64>,
}

pub struct Runner {
    finished: Sender<Message>,
    jobs: BTreeMap<u64, Job>,
    last_job: u64,
    /// The console's output before this event has been sent. Going over it again does not repeat it.
    printed: EventIndex,
}

/// The failure at the cursor, which may be an analysis's finding about its event.
fn failure(debugger: &Debugger) -> Option<Event> {
    timeline::match_at(debugger.timeline(), &Query::failures(), debugger.cursor()).ok()?
}

pub fn exception_info(debugger: &Debugger) -> Result<Value> {
    let (event, timeline) = (
        failure(debugger).ok_or_else(|| eyre!("nothing has failed at this stop"))?,
        debugger.timeline(),
    );
    let name = if let Event::Finding(finding) = &event {
        finding.code().to_string()
    } else {
        event.kind().to_string()
    };
    let advice = event
        .advice(timeline.symbols())
        .map(|advice| json!({"message": format!("What to try: {advice}")}));
    Ok(
        json!({"exceptionId": name, "description": timeline.sentence(debugger.cursor(), &event), "breakMode": "always", "details": advice}),
    )
}

fn stopped(
    debugger: &Debugger,
    client: &mut Client,
    reason: &str,
    sentence: Option<String>,
    hit: Option<u64>,
) {
    sentence
        .iter()
        .for_each(|sentence| client.say(format_args!("event {}: {sentence}", debugger.cursor())));
    let thread = thread_of(debugger.core());
    let hit = hit.map(|id| [id]);
    client.event("stopped", json!({"reason": reason, "threadId": thread, "allThreadsStopped": true, "description": sentence, "text": sentence, "hitBreakpointIds": hit}));
}

fn printed_between(timeline: &Timeline, from: EventIndex, to: EventIndex) -> Result<String> {
    let mut bytes = Vec::new();
    timeline::visit(
        timeline,
        &KindSet::of(&[Kind::Console]),
        from.until((to + 1).max(from)),
        |_, event| {
            if let Event::Console(output) = event {
                bytes.extend(output.bytes.iter().filter(|&&byte| byte != b'\r'));
            }
        },
    )?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = Vec::from_iter(text.split('\n').map(q7dbg::text::printable_lines));
    let left_out = lines.len().saturating_sub(MOST_LINES);
    let remark = (left_out > 0).then(|| {
        format!(
            "({} left out)\n",
            q7dbg::text::counted(left_out as u64, "earlier line")
        )
    });
    Ok(remark.unwrap_or_default() + &lines[left_out..].join("\n"))
}

impl Runner {
    pub fn new(finished: Sender<Message>) -> Self {
        Self {
            finished,
            jobs: BTreeMap::new(),
            last_job: 0,
            printed: EventIndex::FIRST,
        }
    }

    /// Some failures are known only at the end of a run, so `work` gets all of it.
    fn spawn(
        &mut self,
        request: Request,
        direction: Option<Direction>,
        debugger: &Debugger,
        work: impl FnOnce(&Timeline) -> Result<Answer> + Send + 'static,
    ) {
        let (watch, finished) = (Arc::new(Watch::default()), self.finished.clone());
        let timeline = debugger.timeline().watched(watch.clone());
        self.last_job += 1;
        let number = self.last_job;
        std::thread::spawn(move || {
            finished
                .send(Message::Finished(
                    number,
                    timeline
                        .whole()
                        .map_err(Into::into)
                        .and_then(|whole| work(&whole)),
                ))
                .is_ok()
        });
        self.jobs.insert(
            number,
            Job {
                watch,
                request,
                direction,
            },
        );
    }

    fn search(
        &mut self,
        request: Request,
        debugger: &Debugger,
        motion: Motion,
        direction: Direction,
    ) {
        let search = |motion| debugger.search(motion).heeding_breakpoints();
        // Before the first source line, there are still instructions to step back over.
        let otherwise = matches!(motion, Motion::Line(_, Backward))
            .then(|| search(Motion::Stride(Stride::Instruction, Backward)));
        let (search, printed) = (search(motion), self.printed);
        self.spawn(request, Some(direction), debugger, move |timeline| {
            let mut arrival = search.run(timeline)?;
            if let Some(otherwise) = otherwise.filter(|_| arrival.landing.is_none()) {
                arrival = otherwise.run(timeline)?;
            }
            let end = arrival
                .landing
                .map_or(timeline.edge(direction), |landing| landing.event);
            Ok(Answer::Arrival(
                arrival,
                printed_between(timeline, printed, end)?,
            ))
        });
    }

    /// The entry is where the first core leaves reset.
    pub fn start(&mut self, debugger: &Debugger, stops_on_entry: bool) {
        let entry = Query::kinds(KindSet::of(&[Kind::Start]));
        self.search(
            Request::default(),
            debugger,
            if stops_on_entry {
                Motion::First(entry)
            } else {
                Motion::Continue(Forward)
            },
            Forward,
        );
    }

    pub fn why(
        &mut self,
        request: &Request,
        debugger: &Debugger,
        name: String,
        question: Question,
    ) {
        let at = debugger.cursor();
        self.spawn(request.clone(), None, debugger, move |timeline| {
            Ok(Answer::Text(crate::answers::why(
                &name,
                at,
                &q7dbg::analysis::follow(timeline, question)?,
            )))
        });
    }

    pub fn go(
        &mut self,
        request: &Request,
        debugger: &mut Debugger,
        client: &mut Client,
    ) -> Result<Value> {
        if self.jobs.values().any(|job| job.direction.is_some()) {
            bail!("notStopped");
        }
        let Step {
            thread_id,
            granularity,
        } = request.arguments()?;
        let core = thread_id.map_or(Ok(debugger.core()), |thread| core_of(debugger, thread))?;
        debugger.pick_core(Some(core));
        debugger.pick_frame(debugger.innermost_frame(core))?;
        let symbols = &debugger.moment()?.symbols;
        let by_line = granularity.as_deref() != Some("instruction")
            && (request.command == "stepBack"
                || debugger.frame_with_source()?.line(symbols).is_some());
        let stride = |stride, direction| {
            (
                if by_line {
                    Motion::Line(stride, direction)
                } else {
                    Motion::Stride(stride, direction)
                },
                direction,
            )
        };
        let (motion, direction) = match &*request.command {
            "continue" => (Motion::Continue(Forward), Forward),
            "reverseContinue" => (Motion::Continue(Backward), Backward),
            "next" if !by_line => (Motion::PastInstruction, Forward),
            "next" => stride(Stride::Over, Forward),
            "stepIn" => stride(Stride::Instruction, Forward),
            "stepOut" => (Motion::Line(Stride::Out, Forward), Forward),
            _ => stride(
                if by_line {
                    Stride::Over
                } else {
                    Stride::Instruction
                },
                Backward,
            ),
        };
        // The end is a stop like any other, so that the user can go back from it. Going on from there ends the session.
        if request.command == "continue"
            && debugger.cursor() == debugger.timeline().last()
            && !debugger.is_recording()
        {
            client.event(
                "exited",
                json!({"exitCode": crate::cli::Exit::of(debugger.timeline()).code()}),
            );
            client.event("terminated", Value::Null);
        } else {
            self.search(request.clone(), debugger, motion, direction);
        }
        Ok(if request.command == "continue" {
            json!({"allThreadsContinued": true})
        } else {
            Value::Null
        })
    }

    /// Stops a move where its search has got to, which is never behind where it began.
    pub fn pause(&mut self, debugger: &mut Debugger, client: &mut Client) -> Value {
        for (_, job) in self.jobs.extract_if(.., |_, job| job.direction.is_some()) {
            let is_beyond = job.direction.is_some_and(|way| {
                debugger
                    .timeline()
                    .beyond(debugger.cursor(), way)
                    .contains(job.watch.position())
            });
            if is_beyond
                && matches!(&*job.request.command, "" | "continue" | "reverseContinue")
                && job.watch.position() != EventIndex::FIRST
            {
                debugger.pick_core(None);
                debugger.seek(job.watch.position());
            }
        }
        stopped(debugger, client, "pause", None, None);
        Value::Null
    }

    pub fn cancel(
        &mut self,
        request: &Request,
        debugger: Result<&mut Debugger>,
        client: &mut Client,
    ) -> Result<()> {
        let Cancel { request_id } = request.arguments()?;
        let is_meant = |job: &Job| Some(job.request.seq) == request_id;
        for (_, job) in self
            .jobs
            .extract_if(.., |_, job| is_meant(job) && job.direction.is_none())
        {
            client.respond(&job.request, Err(eyre!("cancelled")));
        }
        if self.jobs.values().any(is_meant) {
            self.pause(debugger?, client);
        }
        Ok(())
    }

    pub fn finish(
        &mut self,
        number: u64,
        answer: Result<Answer>,
        debugger: Result<&mut Debugger>,
        breakpoints: &Breakpoints,
        client: &mut Client,
    ) {
        let Some(job) = self.jobs.remove(&number) else {
            return;
        };
        match (answer, debugger, job.direction) {
            (Ok(Answer::Text(text)), ..) => client.respond(
                &job.request,
                Ok(json!({"result": text.trim_end(), "variablesReference": 0})),
            ),
            (Ok(Answer::Arrival(arrival, printed)), Ok(debugger), Some(direction)) => {
                if !printed.is_empty() {
                    client.event("output", json!({"category": "stdout", "output": printed}));
                }
                self.arrive(&arrival, direction, debugger, breakpoints, client)
            }
            (Err(error), _, None) => client.respond(&job.request, Err(error)),
            (Err(error), Ok(debugger), _) => {
                stopped(debugger, client, "exception", Some(error.to_string()), None)
            }
            (_, debugger, _) => {
                debugger
                    .err()
                    .into_iter()
                    .for_each(|error| client.say(error));
                client.event("terminated", Value::Null)
            }
        }
    }

    fn arrive(
        &mut self,
        arrival: &Arrival,
        direction: Direction,
        debugger: &mut Debugger,
        breakpoints: &Breakpoints,
        client: &mut Client,
    ) {
        debugger.pick_core(None);
        match arrival.landing {
            Some(_) => debugger.arrive(arrival),
            None => debugger.seek(debugger.timeline().edge(direction)),
        }
        let (timeline, at) = (debugger.timeline(), debugger.cursor());
        self.printed = self.printed.max(at + 1);
        debugger
            .marks
            .breakpoints
            .values()
            .filter_map(Query::unevaluated)
            .filter(|own| own.is_always)
            .for_each(|remark| client.say(remark));
        match (failure(debugger), breakpoints.hit(debugger)) {
            (Some(event), _) => {
                stopped(
                    debugger,
                    client,
                    "exception",
                    Some(timeline.sentence(at, &event)),
                    None,
                );
                if let Some(advice) = event.advice(timeline.symbols()) {
                    client.say(format_args!("What to try: {advice}"));
                }
            }
            _ if matches!(arrival.motion, Motion::First(_)) && at != timeline.last() => {
                stopped(debugger, client, "entry", None, None)
            }
            (_, Some((reason, id))) => stopped(debugger, client, reason, None, Some(id)),
            _ if at == timeline.last() => {
                let last = timeline
                    .event(at)
                    .map(|event| timeline.sentence(at, &event))
                    .unwrap_or_default();
                stopped(
                    debugger,
                    client,
                    "end",
                    Some(format!("the run has ended: {last}")),
                    None,
                )
            }
            _ if at == EventIndex::FIRST => stopped(
                debugger,
                client,
                "entry",
                Some("this is the start of the run".into()),
                None,
            ),
            _ => stopped(debugger, client, "step", None, None),
        }
    }
}
