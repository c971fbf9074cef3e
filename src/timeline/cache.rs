//! Keeps what was decoded last, up to a weight in bytes.

use crate::model::EventIndex;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Kept whatever they weigh, so that a screen that shows a few heavy chunks does not decode them for each frame.
const ALWAYS_KEPT: usize = 3;

struct Kept<T> {
    key: EventIndex,
    value: Arc<T>,
    weight: usize,
}

pub struct Cache<T> {
    capacity: usize,
    /// The most recently used first.
    kept: Mutex<VecDeque<Kept<T>>>,
}

impl<T> Cache<T> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, kept: Mutex::default() }
    }

    pub fn holds(&self, key: EventIndex) -> bool {
        self.lock().iter().any(|item| item.key == key)
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Kept<T>>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `load` gives the value and its weight.
    pub fn get_or_load<E>(&self, key: EventIndex, load: impl FnOnce() -> Result<(T, usize), E>) -> Result<Arc<T>, E> {
        {
            let mut kept = self.lock();
            if let Some(found) = kept.iter().position(|item| item.key == key).and_then(|position| kept.remove(position))
            {
                return Ok(kept.push_front_mut(found).value.clone());
            }
        }
        // Not under the lock: the screen must not wait for a search on another thread.
        let (value, weight) = load()?;
        let mut kept = self.lock();
        let value = kept.push_front_mut(Kept { key, value: Arc::new(value), weight }).value.clone();
        while kept.len() > ALWAYS_KEPT && kept.iter().map(|item| item.weight).sum::<usize>() > self.capacity {
            kept.pop_back();
        }
        Ok(value)
    }
}
