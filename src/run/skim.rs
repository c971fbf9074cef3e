//! A run that keeps nothing but the summaries of its chunks, and records a chunk only when
//! something asks to read it. A run is deterministic, so the chunk is what it would have been.

use super::RunError;
use super::plan::plan_of;
use crate::address::{Addr, CoreId};
use crate::analysis::{Analyses, Setting};
use crate::engine::{self, Machine, Pause, Plan};
use crate::isa::Code;
use crate::model::event::{ConsoleOutput, Event, FlatEffect, KindSet, Step};
use crate::model::{
    Checkpoint, ChunkEnd, Completed, CoreState, EventIndex, Footprint, InstructionKey, Sink, Span,
    Summary, Sums, Window,
};
use crate::recipe::{Manifest, Recipe};
use crate::symbols::Symbols;
use crate::timeline::{Replay, Timeline};
use crate::trace::{
    ChunkEntry, ColumnWriter, Ending, Index, PackedChunk, Reader, Result, Store, TraceError, Writer,
};
use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// How long the run goes on between checkpoints, for each byte that one copies. That is about a hundred times as long as
/// the copy takes. No answer depends on where they are.
const TIME_FOR_EACH_BYTE: Duration = Duration::from_nanos(25);
/// Earlier checkpoints are kept beside the last as long as they fit in so many bytes.
const ROOM_FOR_CHECKPOINTS: usize = 4 << 20;

/// The checkpoints of the first pass. Most questions are about the end of the run, so they lie closest together there.
#[derive(Default)]
struct Checkpoints {
    /// Each place is filled half as often as the one before it.
    kept: BTreeMap<u32, Checkpoint>,
    count: u32,
    /// When the last was made, and how long after that the next is due.
    last: Option<(Instant, Duration)>,
}

impl Checkpoints {
    fn add_if_due(&mut self, machine: &Machine<Skimmer>) {
        let (made, wait) = self
            .last
            .get_or_insert_with(|| (Instant::now(), Duration::ZERO));
        if made.elapsed() < *wait {
            return;
        }
        let weight = machine.weight();
        *wait = TIME_FOR_EACH_BYTE.mul_f64(weight as f64);
        if made.elapsed() >= *wait
            && let Some(checkpoint) = machine.checkpoint()
        {
            (*made, self.count) = (Instant::now(), self.count + 1);
            self.kept.insert(
                self.count
                    .trailing_zeros()
                    .min((ROOM_FOR_CHECKPOINTS / weight) as u32),
                checkpoint,
            );
        }
    }

    /// The last that is not after event `start`.
    fn before(&self, start: EventIndex) -> Option<&Checkpoint> {
        self.kept
            .values()
            .filter(|own| own.next <= start)
            .max_by_key(|own| own.next)
    }
}

/// A sink that drops the instructions, once the analyses have seen those that they need. It keeps the
/// summaries and the console's output.
#[derive(Default)]
pub(super) struct Skimmer {
    summaries: Vec<Summary>,
    /// The chunks at whose starts a machine can be rebuilt.
    resumable: Vec<EventIndex>,
    console: Vec<(EventIndex, Box<ConsoleOutput>)>,
    /// The bytes that will be asked about, and what each chunk may have done, as far as those show.
    watched: Vec<Span>,
    bounds: Vec<(EventIndex, Footprint)>,
    has_steps: bool,
    analyses: Analyses,
}

impl Sink for Skimmer {
    fn wants_patches(&self) -> bool {
        !self.watched.is_empty()
    }

    fn go_to(&mut self, core: CoreId, _: Window, _: Addr, _: &[u32]) {
        self.analyses.turn_to(core);
        self.has_steps = true;
    }

    #[inline(always)]
    fn short_step(
        &mut self,
        _: &InstructionKey,
        _: Addr,
        effect: FlatEffect,
        _: [bool; 2],
    ) -> bool {
        !self.analyses.want(effect)
    }

    #[inline(always)]
    fn inspect(
        &mut self,
        before: &CoreState,
        effects: &[FlatEffect],
        build: impl FnOnce() -> (EventIndex, Step),
    ) {
        if self.analyses.watch.wants_any(effects) {
            let (index, step) = build();
            self.analyses.see_step(index, &step, before);
        }
    }

    fn begin_bundle(&mut self, _: &InstructionKey, _: &Code) -> bool {
        !self.analyses.want(FlatEffect::default())
    }

    #[inline(always)]
    fn short_slot(&mut self, _: &InstructionKey, effect: FlatEffect, _: [bool; 2]) -> bool {
        !self.analyses.want(effect)
    }

    fn add_data(&mut self, _: &[u8], _: u8) {}

    fn end_bundle(&mut self, _: Option<Addr>) {}

    fn step(&mut self, _: Completed, _: Sums) {}

    fn jump(&mut self, _: &InstructionKey, _: Addr, _: bool) {}

    fn short_jump(&mut self, _: &InstructionKey, _: Addr) -> bool {
        true
    }

    fn event(&mut self, index: EventIndex, event: Event) {
        self.analyses.see_event(index, &event);
        if let Event::Console(output) = event {
            self.console.push((index, output));
        }
    }

    fn end_chunk(
        &mut self,
        ChunkEnd {
            head,
            mut summary,
            changes,
        }: ChunkEnd,
    ) {
        head.asides
            .into_iter()
            .for_each(|aside| self.event(aside.index, aside.event));
        if std::mem::take(&mut self.has_steps) {
            summary.kinds = summary.kinds.union(KindSet::INSTRUCTIONS);
        }
        self.resumable
            .extend(head.progress.map(|_| summary.events.start));
        if !self.watched.is_empty() {
            let is_spared = |span: &Span| !changes.written.overlaps(&span.keys());
            let bound = Footprint::sparing(self.watched.iter().copied().filter(is_spared));
            if self.bounds.last().is_none_or(|(_, last)| *last != bound) {
                self.bounds.push((summary.events.start, bound));
            }
        }
        self.summaries.push(summary);
    }
}

/// What the engine's thread has to say.
enum Report {
    Console(Vec<(EventIndex, Box<ConsoleOutput>)>),
    Ended(Symbols, Box<Skimmer>),
}

/// The first event of a chunk, and where the answer should go.
type Request = (EventIndex, mpsc::Sender<Result<Arc<ChunkEntry>>>);

impl Recipe {
    /// Runs to the end, several times as fast as [`Recipe::record`], and shows `console` what the
    /// cores print as they go. The timeline answers as a recorded one does, but each chunk that it
    /// reads is run again, so it suits questions about the outcome, and
    /// about the writes of the `watched` bytes.
    pub fn skim<E: From<RunError>>(
        self,
        watched: Vec<Span>,
        mut console: impl FnMut(&[&ConsoleOutput]) -> Result<(), E>,
    ) -> Result<Timeline, E> {
        let manifest = Arc::new(Manifest {
            recipe: self,
            engine: engine::REVISION,
        });
        let store = Store::temporary();
        let (to_caller, reports) = mpsc::sync_channel(16);
        let (to_engine, requests) = mpsc::channel::<Request>();
        let thread = std::thread::spawn({
            let (manifest, store) = (manifest.clone(), store.clone());
            move || run(&manifest, watched, store, to_caller, requests)
        });
        for report in reports {
            match report {
                Report::Console(outputs) => {
                    console(&Vec::from_iter(outputs.iter().map(|(_, output)| &**output)))?
                }
                Report::Ended(symbols, skimmer) => {
                    let entries = skimmer
                        .summaries
                        .into_iter()
                        .map(|summary| Arc::new(ChunkEntry::unwritten(summary)))
                        .collect();
                    let index = Index::bare(entries, Ending::Complete);
                    let record = Box::new(move |first| {
                        let (to_reader, answer) = mpsc::channel();
                        _ = to_engine.send((first, to_reader));
                        answer.recv().unwrap_or(Err(TraceError::Cancelled))
                    });
                    let replay = Replay {
                        record,
                        bounds: skimmer.bounds,
                    };
                    let reader = Reader::of_new(store);
                    let timeline = Timeline::new(
                        manifest,
                        Some(symbols),
                        reader,
                        index,
                        None,
                        None,
                        Some(replay),
                    );
                    skimmer.analyses.hand_to(&timeline);
                    super::allow_trials(&timeline);
                    return Ok(timeline);
                }
            }
        }
        let outcome = thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Err(outcome.err().unwrap_or(TraceError::Cancelled.into()).into())
    }
}

/// The engine's thread. The plan borrows the recipe, so this stays to record chunks on request.
fn run(
    manifest: &Manifest,
    watched: Vec<Span>,
    store: Store,
    to_caller: mpsc::SyncSender<Report>,
    requests: mpsc::Receiver<Request>,
) -> Result<(), RunError> {
    let plan = plan_of(&manifest.recipe)?;
    let writer = Writer::of_chunks(store.clone())?;
    let symbols = Symbols::new(plan.placed_program().clone());
    let analyses = Analyses::start(&Setting {
        recipe: &manifest.recipe,
        symbols: &symbols,
        can_fork: true,
    });
    let mut machine = Machine::new(
        &plan,
        None,
        Skimmer {
            analyses,
            watched,
            ..Skimmer::default()
        },
    );

    let mut checkpoints = Checkpoints::default();
    let mut pause = Pause::ChunkEnded;
    while pause == Pause::ChunkEnded {
        checkpoints.add_if_due(&machine);
        pause = machine.run();
        let mut outputs = std::mem::take(&mut machine.sink().console);
        outputs.sort_by_key(|&(index, _)| index);
        if !outputs.is_empty() && to_caller.send(Report::Console(outputs)).is_err() {
            return Ok(());
        }
    }
    let mut skimmer = Box::new(std::mem::take(machine.sink()));
    let resumable = std::mem::take(&mut skimmer.resumable);
    drop(machine);
    _ = to_caller.send(Report::Ended(symbols, skimmer));
    let mut replayer = Replayer {
        plan: &plan,
        store,
        writer,
        resumable,
        checkpoints,
        recording: None,
        recorded: BTreeMap::new(),
    };
    requests
        .into_iter()
        .for_each(|(first, to_reader)| _ = to_reader.send(replayer.record(first)));
    Ok(())
}

struct Replayer<'a> {
    plan: &'a Plan<'a>,
    store: Store,
    writer: Writer,
    resumable: Vec<EventIndex>,
    checkpoints: Checkpoints,
    /// The machine that recorded the last chunk, since the next question is often about a later one.
    recording: Option<Machine<'a, ColumnWriter>>,
    recorded: BTreeMap<EventIndex, Arc<ChunkEntry>>,
}

impl Replayer<'_> {
    fn record(&mut self, first: EventIndex) -> Result<Arc<ChunkEntry>> {
        if let Some(entry) = self.recorded.get(&first) {
            return Ok(entry.clone());
        }
        let start = self.resumable[..self.resumable.partition_point(|&start| start <= first)]
            .last()
            .copied()
            .unwrap_or_default();
        let mut machine = match self
            .recording
            .take()
            .filter(|machine| machine.chunk_start() <= first)
        {
            Some(machine) if machine.chunk_start() >= start => machine,
            earlier => {
                let own = earlier.and_then(Machine::into_checkpoint);
                let late = self
                    .checkpoints
                    .before(start)
                    .filter(|late| own.as_ref().is_none_or(|own| own.next < late.next));
                // Only one machine's memory is held beside the checkpoints.
                let from = own.filter(|_| late.is_none()).or_else(|| late.cloned());
                let mut quick = Machine::new(self.plan, from, Skimmer::default());
                while quick.chunk_start() < start && quick.run() == Pause::ChunkEnded {
                    *quick.sink() = Skimmer::default();
                }
                Machine::new(self.plan, quick.into_checkpoint(), ColumnWriter::default())
            }
        };
        while !self.recorded.contains_key(&first) {
            let pause = machine.run();
            for chunk in machine.sink().finished.drain(..) {
                let chunk = PackedChunk::of(chunk).map_err(|cause| self.store.failed(cause))?;
                self.recorded
                    .insert(chunk.summary.events.start, self.writer.chunk(chunk)?);
            }
            if pause == Pause::Finished {
                break;
            }
        }
        self.recording = Some(machine);
        self.recorded
            .get(&first)
            .cloned()
            .ok_or(TraceError::Cancelled)
    }
}
