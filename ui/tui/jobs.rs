//! What goes on between keys: searches on other threads, and the recording.

use super::Session;
use super::request::{Request, Work};
use color_eyre::eyre::Result;
use q7dbg::timeline::Watch;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;

/// Most searches end within this, and then need no progress line.
const QUICK: Duration = Duration::from_millis(12);
const POLL: Duration = Duration::from_millis(10);
const RECORDING_REFRESH: Duration = Duration::from_millis(100);

/// Dropping it cancels it.
pub struct Job {
    /// `None` for work that the user is not waiting for.
    pub label: Option<&'static str>,
    pub watch: Arc<Watch>,
    outcome: Receiver<Result<Request>>,
}

impl Drop for Job {
    fn drop(&mut self) {
        self.watch.cancel();
    }
}

impl Session {
    /// Runs `work` on another thread, and then does here what it asks.
    pub(super) fn spawn(&mut self, label: Option<&'static str>, work: Work) {
        let watch = Arc::new(Watch::default());
        let timeline = self.debugger.timeline().watched(watch.clone());
        let (sender, outcome) = mpsc::channel();
        std::thread::spawn(move || _ = sender.send(work(&timeline)));
        let patience = if label.is_some() {
            QUICK
        } else {
            Duration::ZERO
        };
        match outcome.recv_timeout(patience) {
            Ok(finished) => self.conclude(finished),
            Err(_) => self.jobs.push(Job {
                label,
                watch,
                outcome,
            }),
        }
    }

    fn conclude(&mut self, finished: Result<Request>) {
        let outcome = finished.and_then(|request| self.fulfil(request));
        if outcome.is_err() {
            self.player.stop();
        }
        self.report(outcome);
    }

    /// Whether the user is waiting for a search.
    pub fn is_busy(&self) -> bool {
        self.jobs.iter().any(|job| job.label.is_some())
    }

    /// Waits for those with this label.
    pub(super) fn finish_jobs(&mut self, label: &str) {
        for job in std::mem::take(&mut self.jobs)
            .into_iter()
            .filter(|job| job.label == Some(label))
        {
            if let Ok(finished) = job.outcome.recv() {
                self.conclude(finished);
            }
        }
    }

    pub fn is_saving(&self) -> bool {
        self.jobs
            .iter()
            .any(|job| job.label == Some(super::saving::SAVING))
    }

    pub fn cancel_jobs(&mut self) {
        self.jobs.retain(|job| job.label.is_none());
        self.player.stop();
        self.say("Cancelled.");
    }

    pub fn next_tick(&self) -> Option<Duration> {
        let waits = [
            (!self.jobs.is_empty()).then_some(POLL),
            self.debugger.is_recording().then_some(RECORDING_REFRESH),
            self.player.next_step().filter(|_| !self.is_busy()),
        ];
        waits.into_iter().flatten().min()
    }

    pub fn tick(&mut self) {
        for job in std::mem::take(&mut self.jobs) {
            match job.outcome.try_recv() {
                Ok(finished) => self.conclude(finished),
                Err(TryRecvError::Empty) => self.jobs.push(job),
                Err(TryRecvError::Disconnected) => {}
            }
        }
        if self.debugger.is_recording() {
            self.catch_up();
        }
        if !self.is_busy()
            && let Some(motion) = self.player.due_motion()
        {
            self.go(motion);
        }
    }

    fn catch_up(&mut self) {
        let before = self.debugger.cursor();
        let outcome = self.debugger.catch_up();
        self.report(outcome);
        if self.debugger.cursor() != before {
            self.panes.follow(&self.debugger);
        }
    }
}
