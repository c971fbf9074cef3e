//! A run that is being recorded. The engine runs on one thread, a second packs and writes its chunks, and what is
//! written can be read at once.

use super::{Manifest, Recipe, RunError};
use crate::timeline::{Halt, Recorder, Timeline};
use crate::trace::{Ending, Index, PackedChunk, Store, TraceError, Writer};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

struct Live {
    index: Mutex<Index>,
    changed: Condvar,
    stop: AtomicBool,
}

impl Live {
    fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, change: impl FnOnce(&mut Index)) {
        change(&mut self.index());
        self.changed.notify_all();
    }
}

/// Ends the recording for those who wait on it, however its thread ends.
struct Closer(Arc<Live>, Ending);

impl Drop for Closer {
    fn drop(&mut self) {
        self.0.update(|index| index.ending = self.1);
    }
}

/// Dropping it stops the engine.
pub struct Recording {
    live: Arc<Live>,
    empty: Timeline,
    thread: Option<JoinHandle<Result<(), TraceError>>>,
}

impl Recording {
    /// Starts the run, and returns once its first chunk is in `store`, which must be empty.
    pub fn start(recipe: Recipe, store: Store) -> Result<Self, RunError> {
        let manifest = Arc::new(Manifest::new(recipe)?);
        let writer = Writer::new(store.clone(), &manifest)?;
        let index = Index { entries: Vec::new(), ending: Ending::Recording, bookmarks: Vec::new() };
        let empty = Timeline::new(manifest.clone(), store.clone(), index.clone());
        let live = Arc::new(Live { index: Mutex::new(index), changed: Condvar::new(), stop: AtomicBool::new(false) });

        let mut closer = Closer(live.clone(), Ending::Interrupted);
        let thread = thread::spawn(move || {
            let closer = &mut closer;
            closer.1 = record(&manifest, writer, &store, &closer.0)?;
            Ok(())
        });
        drop(
            live.changed
                .wait_while(live.index(), |index| index.entries.is_empty() && index.ending == Ending::Recording),
        );
        let mut recording = Self { live, empty, thread: Some(thread) };
        if recording.timeline().count() == 0 {
            recording.join()?;
        }
        Ok(recording)
    }

    /// The run so far.
    pub fn timeline(&self) -> Timeline {
        self.empty.with_index(self.live.index().clone())
    }

    /// Waits at most `limit` for the run to end, and says whether it has.
    pub fn wait(&self, limit: Duration) -> bool {
        drop(self.live.changed.wait_timeout_while(self.live.index(), limit, |index| index.ending == Ending::Recording));
        self.live.index().ending != Ending::Recording
    }

    /// Ends the run after its current chunk. What has been recorded stays a valid trace.
    pub fn stop(&self) {
        self.live.stop.store(true, Ordering::Relaxed);
    }

    fn join(&mut self) -> Result<(), TraceError> {
        self.thread
            .take()
            .map_or(Ok(()), |thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }

    pub fn finish(mut self) -> Result<Timeline, TraceError> {
        self.join().map(|()| self.timeline())
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.stop();
    }
}

fn record(manifest: &Manifest, mut writer: Writer, store: &Store, live: &Live) -> Result<Ending, TraceError> {
    let (to_writer, batches) = mpsc::sync_channel(2);
    let played = thread::scope(|scope| {
        let engine = scope.spawn(move || {
            let mut sink = |batch| {
                to_writer.send(batch).map_err(|_| Halt)?;
                if live.stop.load(Ordering::Relaxed) { Err(Halt) } else { Ok(()) }
            };
            // `Manifest::new` has made the same plan, so this cannot fail.
            manifest.play(&manifest.recipe.plan().map_err(|_| Halt)?, &mut Recorder::new(&mut sink))
        });
        for batch in batches {
            let entry = writer.chunk(PackedChunk::new(batch).map_err(|cause| store.failed(cause))?)?;
            live.update(|index| index.entries.push(entry));
        }
        Ok::<_, TraceError>(engine.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    let ending = if played.is_ok() { Ending::Complete } else { Ending::Interrupted };
    writer.finish(ending, Vec::new()).map(|()| ending)
}
