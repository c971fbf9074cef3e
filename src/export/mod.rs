//! A run as Chrome trace JSON, for Perfetto: a track of phases, and a track of calls for each core.
//! One event counts as one microsecond. The cores run side by side on a device, so each has a clock
//! of its own, and the host's events bring the clocks together.

mod milestones;

use crate::address::{Addr, CoreId, MAX_CORES};
use crate::analysis;
use crate::model::event::{EntryCause, Event, Kind, Step};
use crate::model::{Aside, Bookmark, EventIndex};
use crate::program::Spot;
use crate::timeline::{Timeline, ahead};
use crate::trace::TraceError;
use foldhash::HashMap;
use milestones::{Milestone, Picker};
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::io::{self, Write};
use std::ops::Range;
use std::rc::Rc;

/// Perfetto takes thread 0 for the idle thread, so no track has that number.
#[derive(Clone, Copy)]
enum Track {
    Phases,
    Core(CoreId),
}

impl Track {
    fn thread_id(self) -> usize {
        match self {
            Self::Core(core) => core.index() + 1,
            Self::Phases => MAX_CORES + 1,
        }
    }
}

struct OpenCall {
    /// The core's call depth inside this call.
    depth: u32,
    /// The event of the call, or of the last tail call in it.
    since: EventIndex,
    start: u64,
    name: Name,
}

enum Name {
    Function(Addr),
    Vector(EntryCause),
}

struct Exporter<'a, W> {
    /// The name at each address that has been called, as a JSON string.
    names: HashMap<Spot, Rc<str>>,
    /// The analyses' findings that are still to come in this chunk.
    findings: VecDeque<Aside>,
    timeline: &'a Timeline,
    out: W,

    calls: [Vec<OpenCall>; MAX_CORES],
    clocks: [u64; MAX_CORES],
    /// The time of the event that is being written.
    now: u64,
    /// The bookmarks that are still to come, the last one first.
    bookmarks: Vec<&'a Bookmark>,
}

/// Writes the whole run to `out` as Chrome trace JSON.
pub fn export<E: From<TraceError> + From<io::Error>>(
    timeline: &Timeline,
    out: impl Write,
) -> Result<(), E> {
    let mut exporter = Exporter {
        names: HashMap::default(),
        findings: VecDeque::new(),
        timeline,
        out,

        calls: Default::default(),
        clocks: [0; MAX_CORES],
        now: 0,
        bookmarks: timeline.bookmarks().iter().collect(),
    };
    exporter
        .bookmarks
        .sort_by_key(|bookmark| std::cmp::Reverse(bookmark.event));
    let cores = || CoreId::first(timeline.target().cores);
    let process = naming("process_name", Track::Phases, &timeline.recipe().title());
    write!(exporter.out, "{{\"traceEvents\":[\n{process}")?;
    exporter.add(&naming("thread_name", Track::Phases, "phases"))?;
    for core in cores() {
        exporter.add(&naming(
            "thread_name",
            Track::Core(core),
            &format!("core {core}"),
        ))?;
    }
    let picker = || {
        let mut picker = Picker::new(timeline);
        move |chunk| Ok::<_, TraceError>((chunk, picker.pick(chunk, &[])?))
    };
    let mut findings = VecDeque::from(analysis::findings(timeline, timeline.events())?);
    for (phase, events) in timeline.phases() {
        let start = exporter.latest_time();
        exporter.clocks.fill(start);
        ahead(timeline.summaries_in(events), picker, |chunks| {
            for picked in chunks {
                let (chunk, mut milestones) = picked?;
                exporter.findings = findings
                    .drain(..findings.partition_point(|own| own.index < chunk.events.end))
                    .collect();
                if !exporter.findings.is_empty() {
                    milestones =
                        Picker::new(timeline).pick(chunk, exporter.findings.make_contiguous())?;
                }
                milestones
                    .iter()
                    .try_for_each(|milestone| exporter.reach(milestone))?;
            }
            Ok::<_, E>(())
        })?;
        exporter.slice(
            Track::Phases,
            &quoted(&phase.to_string()),
            events.start,
            start..exporter.latest_time(),
        )?;
    }
    for core in cores() {
        exporter.close_calls(core, 0, exporter.clocks[core.index()])?;
    }
    writeln!(exporter.out, "\n]}}")?;
    Ok(exporter.out.flush()?)
}

fn quoted(name: &str) -> Rc<str> {
    json!(name).to_string().into()
}

fn naming(what: &str, track: Track, name: &str) -> Value {
    json!({"ph": "M", "name": what, "pid": 1, "tid": track.thread_id(), "args": {"name": name}})
}

impl<W: Write> Exporter<'_, W> {
    fn add(&mut self, entry: &Value) -> io::Result<()> {
        write!(self.out, ",\n{}", crate::text::json(entry))
    }

    fn latest_time(&self) -> u64 {
        self.clocks.into_iter().max().unwrap_or(0)
    }

    fn advance_to(&mut self, index: EventIndex, event: &Event) -> io::Result<()> {
        let is_by_host = matches!(
            event.kind(),
            Kind::Claim | Kind::Firmware | Kind::Dma | Kind::Input | Kind::Request | Kind::Reply
        );
        let time = match event.core().filter(|_| !is_by_host) {
            Some(core) => {
                self.clocks[core.index()] += 1;
                self.clocks[core.index()] - 1
            }
            None => {
                let time = self.latest_time();
                self.clocks.fill(time + 1);
                time
            }
        };
        self.now = time;
        while let Some(bookmark) = self.bookmarks.pop_if(|bookmark| bookmark.event <= index) {
            self.add_bookmark(bookmark)?;
        }
        Ok(())
    }

    fn add_bookmark(&mut self, bookmark: &Bookmark) -> io::Result<()> {
        self.add(&json!({
            "ph": "i", "s": "g", "cat": "bookmark", "name": bookmark.name,
            "pid": 1, "tid": Track::Phases.thread_id(), "ts": self.now,
            "args": {"note": bookmark.note, "event": bookmark.event},
        }))
    }

    /// The name at `address` at event `index`.
    fn name(&mut self, index: EventIndex, address: Addr) -> Rc<str> {
        self.names
            .entry(self.timeline.spot_at(index, address))
            .or_insert_with(|| quoted(&self.timeline.symbols_at(index).name(address)))
            .clone()
    }

    /// Writes one slice of a track, whose `name` is quoted. It formats the JSON directly, since a run can have millions.
    fn slice(
        &mut self,
        track: Track,
        name: &str,
        event: EventIndex,
        time: Range<u64>,
    ) -> io::Result<()> {
        let category = if matches!(track, Track::Phases) {
            "phase"
        } else {
            "call"
        };

        let thread = track.thread_id();
        let start = time.start;
        let length = time.end - start;
        writeln!(self.out, ",")?;
        write!(self.out, r#"{{"ph":"X","cat":"{category}","name":{name},"#)?;
        write!(
            self.out,
            r#""pid":1,"tid":{thread},"ts":{start},"dur":{length},"args":{{"event":{event}}}}}"#
        )
    }

    /// Ends the calls that lie deeper than `depth`.
    fn close_calls(&mut self, core: CoreId, depth: u32, end: u64) -> io::Result<()> {
        let open = &mut self.calls[core.index()];

        for call in open.split_off(open.partition_point(|call| call.depth <= depth)) {
            let name = match call.name {
                Name::Function(address) => self.name(call.since, address),
                Name::Vector(cause) => quoted(&cause.name()),
            };
            self.slice(Track::Core(core), &name, call.since, call.start..end)?;
        }
        Ok(())
    }

    fn open_call(&mut self, index: EventIndex, step: &Step, depth: u32) -> io::Result<()> {
        let start = self.now;
        self.close_calls(step.core, depth - 1, start)?;
        self.calls[step.core.index()].push(OpenCall {
            depth,
            since: index,
            start,
            name: Name::Function(step.next),
        });
        Ok(())
    }

    fn reach(
        &mut self,
        &Milestone {
            index,
            ref event,
            depth,
            is_tail_call,
            passed,
        }: &Milestone,
    ) -> io::Result<()> {
        self.clocks
            .iter_mut()
            .zip(passed)
            .for_each(|(clock, passed)| *clock += u64::from(passed));
        self.advance_to(index, event)?;
        match event {
            Event::Step(step) if step.is_call() => self.open_call(index, step, depth)?,
            Event::Step(step) => {
                self.close_calls(step.core, depth, self.now + 1)?;
                if is_tail_call
                    && let Some(&OpenCall {
                        name: Name::Function(_),
                        depth,
                        ..
                    }) = self.calls[step.core.index()].last()
                {
                    self.open_call(index, step, depth)?;
                }
            }
            _ if analysis::is_withdrawn(self.timeline, event) => {}
            _ => self.other_event(index, event, depth)?,
        }
        while let Some(finding) = self.findings.pop_front_if(|finding| finding.index == index) {
            self.other_event(index, &finding.event, depth)?;
        }
        Ok(())
    }

    fn other_event(&mut self, index: EventIndex, event: &Event, depth: u32) -> io::Result<()> {
        if let Event::Vector(entry) = event {
            let start = self.now;
            self.calls[entry.core.index()].push(OpenCall {
                depth,
                start,
                since: index,
                name: Name::Vector(entry.cause),
            });
        }
        if let (Event::Edit(_), Some(core)) = (event, event.core()) {
            self.close_calls(core, depth, self.now + 1)?;
        }
        let kind = event.kind();
        if !event.is_failure()
            && !matches!(
                kind,
                Kind::Stop | Kind::Fault | Kind::Finding | Kind::Reply | Kind::Edit
            )
        {
            return Ok(());
        }
        self.add(&json!({
            "ph": "i",
            "s": "t",
            "name": kind.to_string(),
            "pid": 1,
            "tid": event.core().map_or(Track::Phases, Track::Core).thread_id(),
            "ts": self.now,
            "args": {"text": self.timeline.sentence(index, event), "event": index},
        }))
    }
}
