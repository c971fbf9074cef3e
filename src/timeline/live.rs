//! A run that is still being recorded.

use super::Timeline;
use crate::trace::{Ending, Index, Result};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How soon a wait notices that it has been cancelled.
const GLANCE: Duration = Duration::from_millis(20);

const PAUSE_FOR_EACH_CHUNK: Duration = Duration::from_micros(50);

/// The index that a recording adds to.
pub(crate) struct Live {
    index: Mutex<Index>,
    changed: Condvar,
    /// This is apart from `changed`, since waking at every chunk a thread that waits only for the
    /// end would slow the recording.
    ended: Condvar,
}

impl Live {
    pub fn new() -> Self {
        let index = Index {
            entries: Vec::new(),
            ending: Ending::Recording,
            bookmarks: Vec::new(),
            breakpoints: Vec::new(),
            displays: Vec::new(),
        };
        Self {
            index: Mutex::new(index),
            changed: Condvar::new(),
            ended: Condvar::new(),
        }
    }

    pub fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn update(&self, change: impl FnOnce(&mut Index)) {
        let mut index = self.index();
        change(&mut index);
        self.changed.notify_all();
        if index.ending != Ending::Recording {
            self.ended.notify_all();
        }
    }

    /// Waits at most `limit`, and says whether the end came.
    pub(crate) fn wait_for_end(&self, limit: Duration) -> bool {
        let is_early = |index: &mut Index| index.ending == Ending::Recording;
        let waited = self.ended.wait_timeout_while(self.index(), limit, is_early);
        waited.is_ok_and(|(_, outcome)| !outcome.timed_out())
    }

    /// Waits at most `limit` for the end, or for more than so many chunks. Says whether either
    /// came.
    pub fn wait(&self, chunks: usize, limit: Duration) -> bool {
        let is_early =
            |index: &mut Index| index.ending == Ending::Recording && index.entries.len() <= chunks;
        let waited = self
            .changed
            .wait_timeout_while(self.index(), limit, is_early);
        waited.is_ok_and(|(_, outcome)| !outcome.timed_out())
    }
}

impl Timeline {
    /// The run once `phase` is over. It waits for a recording to get that far.
    pub fn past(&self, phase: crate::model::event::Phase) -> Result<Self> {
        let mut timeline = self.clone();
        while timeline
            .phase_of(timeline.last())
            .is_none_or(|last| last <= phase)
            && let Some(longer) = timeline.longer()?
        {
            timeline = longer;
        }
        Ok(timeline)
    }

    /// This run with all that has been recorded by now.
    pub(crate) fn latest(&self) -> Self {
        match &self.shared.live {
            Some(live) if self.ending() == Ending::Recording => Self {
                index: Arc::new(live.index().clone()),
                ..self.clone()
            },
            _ => self.clone(),
        }
    }

    /// Waits until more has been recorded, or the recording has ended. It gives `None` if the
    /// recording had ended already.
    pub fn longer(&self) -> Result<Option<Self>> {
        let Some(live) = self
            .shared
            .live
            .as_ref()
            .filter(|_| self.ending() == Ending::Recording)
        else {
            return Ok(None);
        };
        // Each answer copies the index, so a long run is looked at less often.
        live.wait_for_end(GLANCE.min(PAUSE_FOR_EACH_CHUNK * self.index.entries.len() as u32));
        while !live.wait(self.index.entries.len(), GLANCE) {
            self.watch.reach(self.last())?;
        }
        Ok(Some(self.latest()))
    }

    /// Waits for the end of the recording.
    pub fn whole(&self) -> Result<Self> {
        let mut timeline = self.clone();
        while let Some(longer) = timeline.longer()? {
            self.watch.reach(longer.last())?;
            timeline = longer;
        }
        Ok(timeline)
    }
}
