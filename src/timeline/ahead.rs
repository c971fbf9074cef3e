//! Works on the coming chunks on other threads, while the caller takes the results in order.

use crate::model::Summary;
use std::num::NonZero;
use std::sync::{LazyLock, mpsc};
use std::thread;

/// How many results of a thread may wait for the caller, if each can be a whole chunk of events.
const WAITING: usize = 2;
/// The same for results that hold no events. A thread that makes those quickly would otherwise sleep after each.
const WAITING_IF_SMALL: usize = 256;

/// More threads than eight would hold more memory than they save time.
static THREADS: LazyLock<usize> = LazyLock::new(|| {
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

fn ahead_by<'a, T: Send, Worker: FnMut(&'a Summary) -> T, R>(
    waiting: usize,
    chunks: impl Iterator<Item = &'a Summary>,
    worker: impl Fn() -> Worker + Sync,
    take: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
) -> R {
    let chunks = Vec::from_iter(chunks);
    let (worker, count) = (&worker, chunks.len().min(*THREADS));
    if count < 2 {
        return take(&mut chunks.into_iter().map(worker()));
    }
    thread::scope(|scope| {
        let start = |first| {
            let (own, (sender, results)) = (
                chunks.iter().copied().skip(first).step_by(count),
                mpsc::sync_channel(waiting),
            );
            scope.spawn(move || own.map(worker()).all(|result| sender.send(result).is_ok()));
            results
        };
        let queues = Vec::from_iter((0..count).map(start));
        take(&mut queues.iter().cycle().map_while(|queue| queue.recv().ok()))
    })
}
