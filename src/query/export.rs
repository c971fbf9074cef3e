//! A run as Chrome trace JSON, for Perfetto: a track of phases, and a track of calls for each core.
//! One event counts as one microsecond.

use super::{Query, for_each};
use crate::address::{Addr, CoreId, MAX_CORES};
use crate::model::event::{Event, Kind};
use crate::model::{EventIndex, EventRange, State};
use crate::timeline::Timeline;
use crate::trace::TraceError;
use serde_json::json;
use std::io::{self, Write};

const PHASE_TRACK: usize = 0;

struct OpenCall {
    event: EventIndex,
    target: Addr,
}

struct Exporter<'a, W> {
    timeline: &'a Timeline,
    out: W,
    state: State,
    calls: [Vec<OpenCall>; MAX_CORES],
}

fn track_of(core: CoreId) -> usize {
    core.index() + 1
}

pub fn export<E: From<TraceError> + From<io::Error>>(
    timeline: &Timeline,
    out: impl Write,
) -> Result<(), E> {
    let mut exporter = Exporter {
        timeline,
        out,
        state: State::default(),
        calls: Default::default(),
    };
    let process = json!({
        "ph": "M",
        "name": "process_name",
        "pid": 1,
        "tid": 0,
        "args": {"name": timeline.recipe().subject()},
    });
    write!(exporter.out, "{{\"traceEvents\":[\n{process}")?;
    let cores =
        CoreId::first(timeline.target().cores).map(|core| (track_of(core), format!("core {core}")));
    for (track, name) in [(PHASE_TRACK, "phases".to_owned())]
        .into_iter()
        .chain(cores)
    {
        write!(
            exporter.out,
            ",\n{}",
            json!({
                "ph": "M",
                "name": "thread_name",
                "pid": 1,
                "tid": track,
                "args": {"name": name},
            })
        )?;
    }
    for (phase, events) in timeline.phases() {
        exporter.slice(PHASE_TRACK, "phase", &phase.to_string(), events)?;
    }
    for_each(
        timeline,
        &Query::everything(),
        timeline.events(),
        |index, event| exporter.event(index, event).map_err(E::from),
    )?;
    for core in CoreId::first(timeline.target().cores) {
        exporter.close_calls(core, 0, timeline.end())?;
    }
    writeln!(exporter.out, "\n]}}")?;
    Ok(exporter.out.flush()?)
}

impl<W: Write> Exporter<'_, W> {
    fn slice(
        &mut self,
        track: usize,
        category: &str,
        name: &str,
        events: EventRange,
    ) -> io::Result<()> {
        let start = events.start;
        let length = events.count();
        write!(
            self.out,
            ",\n{{\"ph\":\"X\",\"cat\":\"{category}\",\"name\":{},\"pid\":1,\"tid\":{track},\"ts\":{start},\"dur\":{length}}}",
            json!(name)
        )
    }

    /// Ends all but the outermost `kept` calls of a core at `end`.
    fn close_calls(&mut self, core: CoreId, kept: usize, end: EventIndex) -> io::Result<()> {
        for call in self.calls[core.index()].split_off(kept) {
            self.slice(
                track_of(core),
                "call",
                &self.timeline.symbols_at(call.event).name(call.target),
                call.event.until(end),
            )?;
        }
        Ok(())
    }

    fn event(&mut self, index: EventIndex, event: &Event) -> io::Result<()> {
        self.state.apply(index, event);
        match (event.step(), event.kind()) {
            (Some(step), Kind::Call) => self.calls[step.core.index()].push(OpenCall {
                event: index,
                target: step.next,
            }),
            (Some(step), Kind::Return) => {
                let core = self.state.core(step.core);
                let open = &self.calls[step.core.index()];
                let kept = match core.calls().next() {
                    Some(innermost) => open.partition_point(|call| call.event <= innermost.event),
                    None => open.len().saturating_sub(1),
                };
                self.close_calls(step.core, kept, index + 1)?;
            }
            (_, kind)
                if event.is_failure()
                    || matches!(kind, Kind::Stop | Kind::Finding | Kind::Reply) =>
            {
                let track = event.core().map_or(PHASE_TRACK, track_of);
                let text = self.timeline.sentence(index, event);
                let mark = json!({
                    "ph": "i",
                    "s": "t",
                    "name": kind.to_string(),
                    "pid": 1,
                    "tid": track,
                    "ts": index,
                    "args": {"text": text},
                });
                write!(self.out, ",\n{mark}")?;
            }
            _ => {}
        }
        Ok(())
    }
}
