//! A run that is being recorded. What is written can be read at once.

use super::plan::plan_with;
use super::{Recipe, RunError, pipeline};
use crate::engine::{self, Machine};

use crate::inputs::{InputError, PlacedProgram};
use crate::model::Checkpoint;
use crate::recipe::Manifest;
use crate::symbols::Symbols;
use crate::timeline::{Live, SharedPast, Timeline};
use crate::trace::{ColumnWriter, Ending, Reader, Result, Store, Writer};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// The engine's thread. However that ends, dropping this ends the recording for those who wait on
/// it.
struct EngineThread {
    manifest: Arc<Manifest>,
    store: Store,
    live: Arc<Live>,
    stop: Arc<AtomicBool>,
    ending: Ending,
    /// The program of the run that this one forks, which need not be read again.
    program: Option<PlacedProgram>,
}

impl EngineThread {
    /// The plan borrows the recipe, so it is made here; `to_starter` learns whether the inputs can
    /// run.
    fn run(
        mut self,
        past: Option<Checkpoint>,
        to_starter: &mpsc::Sender<Result<PlacedProgram, InputError>>,
    ) -> Result<()> {
        let plan = match plan_with(&self.manifest.recipe, self.program.clone()) {
            Ok(plan) => plan,
            Err(refusal) => {
                _ = to_starter.send(Err(refusal));
                return Ok(());
            }
        };
        _ = to_starter.send(Ok(plan.placed_program().clone()));
        let writer = match self.program {
            Some(_) => Writer::of_chunks(self.store.clone())?,
            None => Writer::new(self.store.clone(), &self.manifest)?,
        };
        let machine = Machine::new(&plan, past, ColumnWriter::default());
        self.ending = pipeline::record(machine, writer, &self.store, &self.live, &self.stop)?;
        Ok(())
    }
}

impl Drop for EngineThread {
    fn drop(&mut self) {
        self.live.update(|index| index.ending = self.ending);
    }
}

/// The part of an earlier run that a new one starts with.
struct Past {
    timeline: Timeline,
    checkpoint: Checkpoint,
}

/// A run that the engine records on another thread. Dropping it stops the engine.
pub struct Recording {
    live: Arc<Live>,
    stop: Arc<AtomicBool>,
    empty: Timeline,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Recording {
    /// Starts the run, and returns once its first chunk is in `store`, which must be empty.
    pub fn start(recipe: Recipe, store: Store) -> Result<Self, RunError> {
        Self::after(None, None, recipe, store)
    }

    /// Runs `recipe`, which is that of `past` with other edits or another step limit. It shares the
    /// chunks that cannot differ, so only [`Timeline::save`] gives a whole trace of it.
    pub fn fork(past: &Timeline, recipe: Recipe) -> Result<Self, RunError> {
        let checkpoint = super::fork::last_shared(past, &recipe)?
            .map(|index| past.checkpoint_before(index.min(past.last())))
            .transpose()?
            .flatten();
        Self::after(
            checkpoint.map(|checkpoint| Past {
                timeline: past.clone(),
                checkpoint,
            }),
            super::fork::is_by_this_engine(past).then(|| past.symbols().placed().clone()),
            recipe,
            Store::temporary(),
        )
    }

    fn after(
        past: Option<Past>,
        program: Option<PlacedProgram>,
        recipe: Recipe,
        store: Store,
    ) -> Result<Self, RunError> {
        let manifest = Arc::new(Manifest {
            recipe,
            engine: engine::REVISION,
        });
        let live = Arc::new(Live::new());
        let stop = Arc::new(AtomicBool::new(false));
        let shared = past.as_ref().map(|past| SharedPast {
            timeline: past.timeline.watched(Arc::default()),
            end: past.checkpoint.next,
        });
        live.update(|index| {
            index.entries = shared
                .iter()
                .flat_map(|past| past.timeline.entries_before(past.end))
                .collect()
        });
        let index = live.index().clone();
        let recorder = EngineThread {
            manifest: manifest.clone(),
            store: store.clone(),
            live: live.clone(),
            stop: stop.clone(),
            ending: Ending::Interrupted,
            program,
        };
        let (to_starter, planned) = mpsc::channel();
        let thread =
            thread::spawn(move || recorder.run(past.map(|past| past.checkpoint), &to_starter));
        let placed = planned
            .recv()
            .unwrap_or_else(|_| Ok(manifest.recipe.empty_program()))?;
        let empty = Timeline::new(
            manifest,
            Some(Symbols::new(placed)),
            Reader::of_new(store),
            index,
            Some(live.clone()),
            shared,
            None,
        );

        super::allow_trials(&empty);
        empty.longer()?;
        let mut recording = Self {
            live,
            stop,
            empty,
            thread: Some(thread),
        };
        if recording.timeline().count() == 0 {
            recording.join()?;
        }
        Ok(recording)
    }

    /// The run so far.
    pub fn timeline(&self) -> Timeline {
        self.empty.latest()
    }

    /// Waits at most `limit` for the run to end, and says whether it has.
    pub fn wait(&self, limit: Duration) -> bool {
        self.live.wait_for_end(limit)
    }

    /// Ends the run after its current chunk. What has been recorded stays a valid trace.
    pub fn stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    fn join(&mut self) -> Result<()> {
        self.thread.take().map_or(Ok(()), |thread| {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Waits for the run to end, and gives all of it.
    pub fn finish(mut self) -> Result<Timeline> {
        self.join().map(|()| self.timeline())
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.stop();
    }
}
