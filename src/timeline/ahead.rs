//! Works on the coming chunks on other threads, while the caller takes the results in order.
//!
//! A caller that only waited would sleep after every chunk, and waking it takes long. So whenever its
//! next result is not ready, it works on a chunk too.

use crate::model::Summary;
use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

/// How many results may wait for the caller for each thread, if each can be a whole chunk of events.
const WAITING: usize = 3;
/// The same for results that hold no events.
const WAITING_IF_SMALL: usize = 16;

/// More threads than eight would hold more memory than they save time.
pub(crate) static THREADS: LazyLock<usize> = LazyLock::new(|| {
    thread::available_parallelism()
        .map_or(1, NonZero::get)
        .min(8)
});

/// Gives `take` what workers make of each chunk, in order. Each thread has one, and stops soon after `take` returns.
///
/// The threads are its own, since a worker may search or take a lock, and a shared pool could then wait for itself.
pub(crate) fn ahead<'a, T: Send, Worker: FnMut(&'a Summary) -> T, R>(
    chunks: impl Iterator<Item = &'a Summary>,
    worker: impl Fn() -> Worker + Sync,
    take: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
) -> R {
    ahead_by(WAITING, chunks, worker, take)
}

/// The first of the small answers that workers make of the chunks, or else the first error.
pub(crate) fn first_answer<
    'a,
    T: Send,
    E: Send,
    Worker: FnMut(&'a Summary) -> Result<Option<T>, E>,
>(
    chunks: impl Iterator<Item = &'a Summary>,
    worker: impl Fn() -> Worker + Sync,
) -> Result<Option<T>, E> {
    ahead_by(WAITING_IF_SMALL, chunks, worker, |all| {
        all.filter_map(Result::transpose).next().transpose()
    })
}

struct Progress<T> {
    /// How many chunks have been begun, and how many results the caller has taken.
    begun: usize,
    taken: usize,
    /// The results that wait, by their chunks' positions.
    ready: BTreeMap<usize, T>,
    is_abandoned: bool,
}

struct Queue<'a, T> {
    chunks: Vec<&'a Summary>,
    most_waiting: usize,
    progress: Mutex<Progress<T>>,
    changed: Condvar,
}

impl<'a, T> Queue<'a, T> {
    fn lock(&self) -> MutexGuard<'_, Progress<T>> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Works on the coming chunks until `is_done`, and waits while none may be begun.
    fn work_until(
        &self,
        worker: &mut impl FnMut(&'a Summary) -> T,
        is_done: impl Fn(&Progress<T>) -> bool,
    ) -> MutexGuard<'_, Progress<T>> {
        let mut progress = self.lock();
        while !progress.is_abandoned && !is_done(&progress) {
            let position = progress.begun;
            if position == self.chunks.len().min(progress.taken + self.most_waiting) {
                progress = self
                    .changed
                    .wait(progress)
                    .unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            progress.begun += 1;
            drop(progress);
            let result = worker(self.chunks[position]);
            progress = self.lock();
            progress.ready.insert(position, result);
            self.changed.notify_all();
        }
        progress
    }

    fn take(&self, position: usize, worker: &mut impl FnMut(&'a Summary) -> T) -> Option<T> {
        let mut progress =
            self.work_until(worker, |progress| progress.ready.contains_key(&position));
        progress.taken += 1;
        self.changed.notify_all();
        progress.ready.remove(&position)
    }
}

/// Lets the other threads go when one leaves, so that none waits for a thread that has panicked.
struct Leaving<'q, 'a, T>(&'q Queue<'a, T>);

impl<T> Drop for Leaving<'_, '_, T> {
    fn drop(&mut self) {
        self.0.lock().is_abandoned = true;
        self.0.changed.notify_all();
    }
}

fn ahead_by<'a, T: Send, Worker: FnMut(&'a Summary) -> T, R>(
    waiting: usize,
    chunks: impl Iterator<Item = &'a Summary>,
    worker: impl Fn() -> Worker + Sync,
    take: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
) -> R {
    let chunks = Vec::from_iter(chunks);
    let (count, threads) = (chunks.len(), chunks.len().min(*THREADS));
    let queue = &Queue {
        chunks,
        most_waiting: waiting * threads,
        progress: Mutex::new(Progress {
            begun: 0,
            taken: 0,
            ready: BTreeMap::new(),
            is_abandoned: false,
        }),
        changed: Condvar::new(),
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(|| {
                let _leaving = Leaving(queue);
                drop(queue.work_until(&mut worker(), |_| false));
            });
        }
        let (_leaving, mut own) = (Leaving(queue), worker());
        take(&mut (0..count).map_while(|position| queue.take(position, &mut own)))
    })
}
