//! A run as Chrome trace JSON, for Perfetto: a track of phases, and a track of calls for each core.
//! One event counts as one microsecond. The cores run side by side on a device, so each has a clock
//! of its own, and the host's events bring the clocks together.

use crate::address::{Addr, CoreId, MAX_CORES};
use crate::model::event::{EntryCause, Event, Kind, Step};
use crate::model::{Bookmark, EventIndex, State};
use crate::search::Query;
use crate::timeline::{Timeline, for_each};
use crate::trace::TraceError;
use serde_json::{Value, json};
use std::io::{self, Write};
use std::ops::Range;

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
    timeline: &'a Timeline,
    out: W,
    state: State,
    calls: [Vec<OpenCall>; MAX_CORES],
    clocks: [u64; MAX_CORES],
    /// The last event that has been seen, and its time.
    last: Option<(EventIndex, u64)>,
    /// The bookmarks that are still to come, the last one first.
    bookmarks: Vec<&'a Bookmark>,
}

/// Writes the whole run to `out` as Chrome trace JSON.
pub fn export<E: From<TraceError> + From<io::Error>>(
    timeline: &Timeline,
    out: impl Write,
) -> Result<(), E> {
    let mut exporter = Exporter {
        timeline,
        out,
        state: State::default(),
        calls: Default::default(),
        clocks: [0; MAX_CORES],
        last: None,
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
    for (phase, events) in timeline.phases() {
        let start = exporter.latest_time();
        exporter.clocks.fill(start);
        for_each(timeline, &Query::everything(), events, |index, event| {
            exporter.event(index, event).map_err(E::from)
        })?;
        exporter.slice(
            Track::Phases,
            &phase.to_string(),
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

    /// The time of the event that is being written.
    fn now(&self) -> u64 {
        self.last.map_or(0, |(_, time)| time)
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
        self.last = Some((index, time));
        while let Some(bookmark) = self.bookmarks.pop_if(|bookmark| bookmark.event <= index) {
            self.add(&json!({
                "ph": "i",
                "s": "g",
                "cat": "bookmark",
                "name": bookmark.name,
                "pid": 1,
                "tid": Track::Phases.thread_id(),
                "ts": time,
                "args": {"note": bookmark.note, "event": bookmark.event},
            }))?;
        }
        Ok(())
    }

    /// Writes one slice of a track. It formats the JSON directly, since a run can have millions.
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
        let name = json!(name);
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
                Name::Function(address) => self.timeline.symbols_at(call.since).name(address),
                Name::Vector(cause) => cause.name(),
            };
            self.slice(Track::Core(core), &name, call.since, call.start..end)?;
        }
        Ok(())
    }

    fn open_call(&mut self, index: EventIndex, step: &Step, depth: u32) -> io::Result<()> {
        let start = self.now();
        self.close_calls(step.core, depth - 1, start)?;
        self.calls[step.core.index()].push(OpenCall {
            depth,
            since: index,
            start,
            name: Name::Function(step.next),
        });
        Ok(())
    }

    fn jump(&mut self, index: EventIndex, step: &Step) -> io::Result<()> {
        let depth = self.state.core(step.core).depth();
        if step.is_call() {
            return self.open_call(index, step, depth);
        }
        self.close_calls(step.core, depth, self.now() + 1)?;
        match self.calls[step.core.index()].last() {
            Some(call)
                if matches!(call.name, Name::Function(_))
                    && !step.is_return()
                    && self.is_tail_call(index, step) =>
            {
                self.open_call(index, step, call.depth)
            }
            _ => Ok(()),
        }
    }

    fn is_tail_call(&self, index: EventIndex, step: &Step) -> bool {
        let target = self.timeline.symbols_at(index).function_at(step.next);
        target.is_some_and(|function| {
            function.start.address == step.next && !function.region().contains(step.pc)
        })
    }

    fn event(&mut self, index: EventIndex, event: &Event) -> io::Result<()> {
        // An aside has the number, and so the time, of the event before it.
        if self.last.is_none_or(|(last, _)| last != index) {
            self.advance_to(index, event)?;
            self.state.apply(index, event);
        }
        if let Event::Step(step) = event {
            let has_jumped = step.next != step.end() || step.is_call() || step.is_return();
            return if has_jumped {
                self.jump(index, step)
            } else {
                Ok(())
            };
        }
        if let Event::Vector(entry) = event {
            let depth = self.state.core(entry.core).depth();
            let start = self.now();
            self.calls[entry.core.index()].push(OpenCall {
                depth,
                start,
                since: index,
                name: Name::Vector(entry.cause),
            });
        }
        if let (Event::Edit(_), Some(core)) = (event, event.core()) {
            self.close_calls(core, self.state.core(core).depth(), self.now() + 1)?;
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
            "ts": self.now(),
            "args": {"text": self.timeline.sentence(index, event), "event": index},
        }))
    }
}
