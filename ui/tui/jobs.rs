//! Searches and saves that go on between keys, each on a thread of its own.

use super::request::{Request, Work};
use color_eyre::eyre::Result;
use q7dbg::model::EventIndex;
use q7dbg::timeline::{Timeline, Watch};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;

/// How long to wait for a new job. Most searches end within this, and so need no progress line.
const QUICK: Duration = Duration::from_millis(12);
/// The label of a save, which must not be dropped when the user quits.
pub const SAVING: &str = "Saving";

/// Work that is running on another thread. Dropping a job cancels it.
struct Job {
    /// What the user is waiting for, or `None` for work in the background.
    label: Option<&'static str>,
    watch: Arc<Watch>,
    outcome: Receiver<Result<Request>>,
}

impl Drop for Job {
    fn drop(&mut self) {
        self.watch.cancel();
    }
}

#[derive(Default)]
pub struct Jobs(Vec<Job>);

impl Jobs {
    /// Starts `work`, and gives its outcome if that comes at once.
    pub fn spawn(
        &mut self,
        label: Option<&'static str>,
        timeline: &Timeline,
        work: Work,
    ) -> Option<Result<Request>> {
        let watch = Arc::new(Watch::default());
        let timeline = timeline.watched(watch.clone());
        let (sender, outcome) = mpsc::channel();
        std::thread::spawn(move || _ = sender.send(work(&timeline)));
        let finished = outcome
            .recv_timeout(label.map_or(Duration::ZERO, |_| QUICK))
            .ok();
        if finished.is_none() {
            self.0.push(Job {
                label,
                watch,
                outcome,
            });
        }
        finished
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, label: Option<&str>) -> bool {
        self.0.iter().any(|job| job.label == label)
    }

    /// The label of the job that the user is waiting for, and how far it has read.
    pub fn awaited(&self) -> Option<(&'static str, EventIndex)> {
        self.0
            .iter()
            .find_map(|job| Some((job.label?, job.watch.position())))
    }

    pub fn cancel_background(&mut self) {
        self.0.retain(|job| job.label.is_some());
    }

    pub fn cancel_awaited(&mut self) {
        self.0.retain(|job| job.label.is_none());
    }

    /// The outcomes of the jobs that have ended.
    pub fn take_finished(&mut self) -> Vec<Result<Request>> {
        let mut finished = Vec::new();
        self.0.retain(|job| {
            job.outcome.try_recv().map(|outcome| finished.push(outcome)) == Err(TryRecvError::Empty)
        });
        finished
    }

    /// Waits for the saves, and cancels the rest.
    pub fn finish_saves(self) -> Vec<Result<Request>> {
        let saves = self.0.iter().filter(|job| job.label == Some(SAVING));
        saves.filter_map(|job| job.outcome.recv().ok()).collect()
    }
}
