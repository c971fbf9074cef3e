//! Runs the machine, packs its chunks and writes them, on two threads.
//!
//! With a thread for each job, the quicker one sleeps after every chunk, and waking it takes long.
//! So each thread does whichever job is free, and the machine stays a few chunks ahead.
//! A bulky chunk is the exception. It stays with the thread whose cache it is in, and the machine moves instead.

use crate::engine::{Machine, Pause};
use crate::timeline::Live;
use crate::trace::{ColumnWriter, Ending, PackedChunk, RawChunk, Result, Store, Writer};
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// A thread that sleeps is woken only for so many chunks, and the machine runs one further ahead.
const WORTH_WAKING: usize = 3;

/// A thread waits for the disk once so many chunks do, so that they cannot pile up.
const MOST_UNWRITTEN: usize = 32;

/// What there is to do.
struct Jobs<'a> {
    /// The machine, which is `None` while a thread is running it.
    machine: Option<Box<Machine<'a, ColumnWriter>>>,
    made: usize,
    unpacked: VecDeque<Numbered>,
    ending: Option<Ending>,
}

struct Numbered {
    number: usize,
    batch: RawChunk,
}

enum Job<'a> {
    Run(Box<Machine<'a, ColumnWriter>>),
    Pack(Box<Numbered>),
}

struct OrderedWriter {
    writer: Writer,
    written: usize,
}

struct Pipeline<'a> {
    jobs: Mutex<Jobs<'a>>,
    changed: Condvar,
    /// The chunks that are packed and not written yet, by their numbers.
    packed: Mutex<BTreeMap<usize, PackedChunk>>,
    sink: Mutex<OrderedWriter>,
    store: &'a Store,
    live: &'a Live,
    stop: &'a AtomicBool,
}

/// Ignores poisoning, since [`record`] passes on one thread's panic once the other has ended.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Pipeline<'a> {
    /// Waits for a job, and gives `None` once no further job can come.
    fn next_job(&self) -> Option<Job<'a>> {
        let mut jobs = lock(&self.jobs);
        loop {
            let may_run = jobs.ending.is_none() && jobs.unpacked.len() <= WORTH_WAKING;
            if let Some(machine) = jobs.machine.take_if(|_| may_run) {
                return Some(Job::Run(machine));
            }
            if let Some(oldest) = jobs.unpacked.pop_front() {
                return Some(Job::Pack(Box::new(oldest)));
            }
            if jobs.ending.is_some() {
                return None;
            }
            jobs = self
                .changed
                .wait(jobs)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Gives the chunks that this thread should pack.
    fn run(&self, mut machine: Box<Machine<'a, ColumnWriter>>) -> VecDeque<Numbered> {
        let pause = machine.run();
        let jobs = &mut *lock(&self.jobs);
        jobs.ending = jobs.ending.or(match pause {
            Pause::Finished => Some(Ending::Complete),
            Pause::ChunkEnded => self
                .stop
                .load(Ordering::Relaxed)
                .then_some(Ending::Interrupted),
        });
        for batch in machine.sink().finished.drain(..) {
            jobs.unpacked.push_back(Numbered {
                number: jobs.made,
                batch,
            });
            jobs.made += 1;
        }
        jobs.machine = Some(machine);
        let is_bulky = jobs.unpacked.iter().any(|own| own.batch.is_bulky());
        // The session waits for the first chunks.
        if is_bulky || jobs.unpacked.len() >= WORTH_WAKING || jobs.made < 4 * WORTH_WAKING {
            self.changed.notify_all();
        }
        if is_bulky {
            std::mem::take(&mut jobs.unpacked)
        } else {
            VecDeque::new()
        }
    }

    fn pack(&self, Numbered { number, batch }: Numbered) -> Result<()> {
        let is_bulky = batch.is_bulky();
        let chunk = PackedChunk::of(batch).map_err(|cause| self.store.failed(cause))?;
        lock(&self.packed).insert(number, chunk);
        if is_bulky || lock(&self.packed).len() >= MOST_UNWRITTEN {
            return self.write(&mut lock(&self.sink));
        }
        // If the other thread is writing, this chunk goes with the next.
        self.sink
            .try_lock()
            .map_or(Ok(()), |mut sink| self.write(&mut sink))
    }

    /// Writes the packed chunks in order, up to the first that is not packed yet.
    fn write(&self, sink: &mut OrderedWriter) -> Result<()> {
        let take = |number| lock(&self.packed).remove(&number);
        while let Some(chunk) = take(sink.written) {
            let entry = sink.writer.chunk(chunk)?;
            self.live.update(|index| index.entries.push(entry));
            sink.written += 1;
        }
        Ok(())
    }

    fn work(&self) -> Result<()> {
        let _leaving = Leaving(self);
        while let Some(job) = self.next_job() {
            match job {
                Job::Run(machine) => self
                    .run(machine)
                    .into_iter()
                    .try_for_each(|own| self.pack(own))?,
                Job::Pack(batch) => self.pack(*batch)?,
            }
        }
        Ok(())
    }
}

/// Ends the run when a thread leaves for any reason, so that the other neither runs on nor waits.
struct Leaving<'p, 'a>(&'p Pipeline<'a>);

impl Drop for Leaving<'_, '_> {
    fn drop(&mut self) {
        lock(&self.0.jobs).ending.get_or_insert(Ending::Interrupted);
        self.0.changed.notify_all();
    }
}

pub fn record<'a>(
    machine: Machine<'a, ColumnWriter>,
    writer: Writer,
    store: &'a Store,
    live: &'a Live,
    stop: &'a AtomicBool,
) -> Result<Ending> {
    let jobs = Jobs {
        machine: Some(Box::new(machine)),
        made: 0,
        unpacked: VecDeque::new(),
        ending: None,
    };
    let pipeline = Pipeline {
        jobs: Mutex::new(jobs),
        changed: Condvar::new(),
        packed: Mutex::default(),
        sink: Mutex::new(OrderedWriter { writer, written: 0 }),
        store,
        live,
        stop,
    };
    thread::scope(|scope| {
        let other = scope.spawn(|| pipeline.work());
        pipeline.work().and(
            other
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    })?;
    pipeline.write(&mut lock(&pipeline.sink))?;
    let ending = lock(&pipeline.jobs).ending.unwrap_or(Ending::Interrupted);
    let sink = pipeline
        .sink
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    sink.writer
        .finish(ending, Default::default())
        .map(|()| ending)
}
