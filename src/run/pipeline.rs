//! Runs the machine, packs its chunks and writes them, on two threads.
//!
//! With a thread for each job, the quicker one sleeps after every chunk, and waking it takes long.
//! So each thread does whichever job is free, and the machine stays a few chunks ahead.

use crate::engine::Machine;
use crate::model::Batch;
use crate::timeline::Live;
use crate::trace::{Ending, PackedChunk, Store, TraceError, Writer};
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

const CHUNKS_AHEAD: usize = 3;

struct Source<'a> {
    machine: Machine<'a>,
    made: usize,
    ending: Option<Ending>,
}

struct Sink {
    writer: Writer,
    written: usize,
}

struct Pipeline<'a> {
    source: Mutex<Source<'a>>,
    /// These two hold chunks by their number.
    unpacked: Mutex<VecDeque<(usize, Batch)>>,
    packed: Mutex<BTreeMap<usize, PackedChunk>>,
    sink: Mutex<Sink>,
    store: &'a Store,
    live: &'a Live,
    stop: &'a AtomicBool,
}

/// For what no panic can leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pipeline<'_> {
    /// Says whether there was a further chunk.
    fn run_chunk(&self, source: &mut Source) -> bool {
        if source.ending.is_some() {
            return false;
        }
        match source.machine.next() {
            None => source.ending = Some(Ending::Complete),
            Some(batch) => {
                lock(&self.unpacked).push_back((source.made, batch));
                source.made += 1;
                source.ending = self
                    .stop
                    .load(Ordering::Relaxed)
                    .then_some(Ending::Interrupted);
                return true;
            }
        }
        false
    }

    /// As far as the chunks are packed without a gap.
    fn write(&self, sink: &mut Sink) -> Result<(), TraceError> {
        let take = |number| lock(&self.packed).remove(&number);
        while let Some(chunk) = take(sink.written) {
            let entry = sink.writer.chunk(chunk)?;
            self.live.update(|index| index.entries.push(entry));
            sink.written += 1;
        }
        Ok(())
    }

    fn work(&self) -> Result<(), TraceError> {
        loop {
            let has_room = lock(&self.unpacked).len() < CHUNKS_AHEAD;
            if has_room
                && self
                    .source
                    .try_lock()
                    .is_ok_and(|mut source| self.run_chunk(&mut source))
            {
                continue;
            }
            let waiting = lock(&self.unpacked).pop_front();
            if let Some((number, batch)) = waiting {
                let chunk =
                    PackedChunk::of_batch(batch).map_err(|cause| self.store.failed(cause))?;
                lock(&self.packed).insert(number, chunk);
                if let Ok(mut sink) = self.sink.try_lock() {
                    self.write(&mut sink)?;
                }
            } else if !self.source.lock().is_ok_and(|mut source| {
                !lock(&self.unpacked).is_empty() || self.run_chunk(&mut source)
            }) {
                return Ok(());
            }
        }
    }
}

pub fn record(
    machine: Machine,
    writer: Writer,
    store: &Store,
    live: &Live,
    stop: &AtomicBool,
) -> Result<Ending, TraceError> {
    let pipeline = Pipeline {
        source: Mutex::new(Source {
            machine,
            made: 0,
            ending: None,
        }),
        unpacked: Mutex::default(),
        packed: Mutex::default(),
        sink: Mutex::new(Sink { writer, written: 0 }),
        store,
        live,
        stop,
    };
    // However one thread ends, the other must not run on for ever.
    let work = || {
        let _stopper = Stopper(stop);
        pipeline.work()
    };
    thread::scope(|scope| {
        let other = scope.spawn(work);
        work().and(
            other
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    })?;
    pipeline.write(&mut lock(&pipeline.sink))?;
    let ending = lock(&pipeline.source).ending.unwrap_or(Ending::Interrupted);
    let sink = pipeline
        .sink
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    sink.writer.finish(ending, Vec::new()).map(|()| ending)
}

struct Stopper<'a>(&'a AtomicBool);

impl Drop for Stopper<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
