//! Keeps what was decoded last, up to a weight in bytes.

use lru::LruCache;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// So many values are kept whatever they weigh, so that a screen that shows a few heavy chunks does
/// not decode them for each frame.
const ALWAYS_KEPT: usize = 3;

pub struct Cache<T> {
    weigh: fn(&T) -> usize,
    capacity: usize,
    kept: Mutex<Kept<T>>,
}

/// The most bytes that a cache keeps.
const CAPACITY: usize = 20 << 20;

impl<T> Default for Cache<Vec<T>> {
    fn default() -> Self {
        Self::new(|items| size_of_val(&items[..]))
    }
}

struct Kept<T> {
    /// Each value, with its weight.
    values: LruCache<ChunkId, (Arc<T>, usize)>,
    weight: usize,
}

impl<T> Cache<T> {
    pub fn new(weigh: fn(&T) -> usize) -> Self {
        Self {
            weigh,
            capacity: CAPACITY,
            kept: Mutex::new(Kept {
                values: LruCache::unbounded(),
                weight: 0,
            }),
        }
    }

    /// A cache that keeps only the last few values.
    pub fn smallest() -> Self {
        Self {
            capacity: 0,
            ..Self::new(|_| 1)
        }
    }

    pub fn holds(&self, id: ChunkId) -> bool {
        self.lock().values.contains(&id)
    }

    fn lock(&self) -> MutexGuard<'_, Kept<T>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn get_or_load<E>(
        &self,
        id: ChunkId,
        load: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        if let Some((found, _)) = self.lock().values.get(&id) {
            return Ok(found.clone());
        }
        // The lock is not held here: the screen must not wait for a search on another thread.
        let value = Arc::new(load()?);
        let weight = (self.weigh)(&value);
        let mut kept = self.lock();
        if kept.values.put(id, (value.clone(), weight)).is_none() {
            kept.weight += weight;
        }
        while kept.weight > self.capacity
            && kept.values.len() > ALWAYS_KEPT
            && let Some((_, (_, weight))) = kept.values.pop_lru()
        {
            kept.weight -= weight;
        }
        Ok(value)
    }
}

/// A chunk's position in its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChunkId(pub usize);
