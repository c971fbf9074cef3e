//! Runs the machine, packs its chunks and writes them, on two threads.
//!
//! With a thread for each job, the quicker one sleeps after every chunk, and waking it takes long.
//! So each thread does whichever job is free, and the machine stays a few chunks ahead.
//! Bulky chunks are the exception. They take longer to move to another core's cache than to pack, and so does the
//! machine. So while they come, one thread runs and packs, and the other only writes.

use crate::engine::{Machine, Pause};
use crate::timeline::Live;
use crate::trace::{ColumnWriter, Ending, PackedChunk, RawChunk, Result, Store, Writer};
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// A thread that sleeps is woken only for so many chunks, and the machine runs one further ahead.
const WORTH_WAKING: usize = 3;

/// The machine waits for the disk once so many chunks do, so that they cannot pile up.
const MOST_UNWRITTEN: usize = 4;

/// What there is to do.
struct Jobs<'a> {
    /// Each of these two is `None` while a thread has it.
    machine: Option<Box<Machine<'a, ColumnWriter>>>,
    writer: Option<Box<Writer>>,
    made: usize,
    written: usize,
    unpacked: VecDeque<Numbered>,
    /// The chunks that are packed and not written yet, by their numbers.
    packed: BTreeMap<usize, PackedChunk>,
    ending: Option<Ending>,
}

struct Numbered {
    number: usize,
    batch: RawChunk,
}

enum Job<'a> {
    Run(Box<Machine<'a, ColumnWriter>>),
    Pack(Box<Numbered>),
    Write(Box<Writer>, Box<PackedChunk>),
}

impl<'a> Jobs<'a> {
    fn waits_for_the_disk(&self) -> bool {
        self.ending.is_none() && self.packed.len() >= MOST_UNWRITTEN
    }

    fn take(&mut self) -> Option<Job<'a>> {
        if self.writer.is_some()
            && let Some(chunk) = self.packed.remove(&self.written)
        {
            return Some(Job::Write(self.writer.take()?, chunk.into()));
        }
        let may_run = self.ending.is_none()
            && self.unpacked.len() <= WORTH_WAKING
            && !self.waits_for_the_disk();
        match self.machine.take_if(|_| may_run) {
            Some(machine) => Some(Job::Run(machine)),
            None => Some(Job::Pack(self.unpacked.pop_front()?.into())),
        }
    }
}

struct Pipeline<'a> {
    jobs: Mutex<Jobs<'a>>,
    changed: Condvar,
    store: &'a Store,
    live: &'a Live,
    stop: &'a AtomicBool,
}

/// Ignores poisoning, since [`record`] passes on one thread's panic once the other has ended.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Pipeline<'a> {
    fn wait_while(&self, is_idle: impl FnMut(&mut Jobs<'a>) -> bool) -> MutexGuard<'_, Jobs<'a>> {
        self.changed
            .wait_while(lock(&self.jobs), is_idle)
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a job, and gives `None` once all that are left will fall to the other thread.
    fn next_job(&self) -> Option<Job<'a>> {
        let mut job = None;
        drop(self.wait_while(|jobs| {
            job = jobs.take();
            job.is_none() && jobs.ending.is_none()
        }));
        job
    }

    /// Runs the machine to the end of a chunk, and on for as long as the chunks are bulky.
    fn run(&self, mut machine: Box<Machine<'a, ColumnWriter>>) -> Result<()> {
        let mut jobs = loop {
            let ending = match machine.run() {
                Pause::Finished => Some(Ending::Complete),
                Pause::ChunkEnded => self
                    .stop
                    .load(Ordering::Relaxed)
                    .then_some(Ending::Interrupted),
            };
            let is_bulky = machine.sink().finished.iter().any(RawChunk::is_bulky);
            let mut jobs = lock(&self.jobs);
            jobs.ending = jobs.ending.or(ending);
            for batch in machine.sink().finished.drain(..) {
                let number = jobs.made;
                jobs.unpacked.push_back(Numbered { number, batch });
                jobs.made += 1;
            }
            if !is_bulky || jobs.ending.is_some() {
                break jobs;
            }
            let own = std::mem::take(&mut jobs.unpacked);
            drop(jobs);
            own.into_iter().try_for_each(|chunk| self.pack(chunk))?;
            self.changed.notify_all();
            drop(self.wait_while(|jobs| jobs.waits_for_the_disk()));
        };
        jobs.machine = Some(machine);
        // The session waits for the first chunks.
        if jobs.unpacked.len() >= WORTH_WAKING || jobs.made < 4 * WORTH_WAKING {
            self.changed.notify_all();
        }
        Ok(())
    }

    fn pack(&self, Numbered { number, batch }: Numbered) -> Result<()> {
        let chunk = PackedChunk::of(batch).map_err(|cause| self.store.failed(cause))?;
        lock(&self.jobs).packed.insert(number, chunk);
        Ok(())
    }

    fn write(&self, mut writer: Box<Writer>, chunk: PackedChunk) -> Result<()> {
        if lock(&self.jobs).packed.len() + 1 >= MOST_UNWRITTEN {
            self.changed.notify_all();
        }
        let entry = writer.chunk(chunk)?;
        self.live.update(|index| index.entries.push(entry));
        let mut jobs = lock(&self.jobs);
        (jobs.writer, jobs.written) = (Some(writer), jobs.written + 1);
        Ok(())
    }

    fn work(&self) -> Result<()> {
        let _leaving = Leaving(self);
        while let Some(job) = self.next_job() {
            match job {
                Job::Run(machine) => self.run(machine)?,
                Job::Pack(batch) => self.pack(*batch)?,
                Job::Write(writer, chunk) => self.write(writer, *chunk)?,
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
        writer: Some(Box::new(writer)),
        made: 0,
        written: 0,
        unpacked: VecDeque::new(),
        packed: BTreeMap::new(),
        ending: None,
    };
    let pipeline = Pipeline {
        jobs: Mutex::new(jobs),
        changed: Condvar::new(),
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
    let mut jobs = lock(&pipeline.jobs);
    let ending = jobs.ending.unwrap_or(Ending::Interrupted);
    // Only a thread that fails does not give the writer back.
    if let Some(writer) = jobs.writer.take() {
        writer.finish(ending, Default::default())?;
    }
    Ok(ending)
}
