//! What goes on between keys: searches on other threads, the recording, and play.

use super::Session;
use color_eyre::eyre::Result;
use q7dbg::query::{self, Direction, Query};
use q7dbg::timeline::{Timeline, Watch};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

/// Most searches end within this, and then need no progress line.
const QUICK: Duration = Duration::from_millis(12);
const POLL: Duration = Duration::from_millis(10);
const RECORDING_REFRESH: Duration = Duration::from_millis(100);
const FRAME: Duration = Duration::from_millis(16);

type Callback = Box<dyn FnOnce(&mut Session) + Send>;

pub struct Job {
    /// `None` for work that the user is not waiting for.
    pub label: Option<&'static str>,
    pub watch: Arc<Watch>,
    outcome: Receiver<Result<Callback>>,
}

impl Drop for Job {
    fn drop(&mut self) {
        self.watch.cancel();
    }
}

impl Session {
    /// Runs `work` on another thread, and then `callback` here with what it found.
    pub(super) fn spawn<T: Send + 'static>(
        &mut self,
        label: Option<&'static str>,
        work: impl FnOnce(&Timeline) -> Result<T> + Send + 'static,
        callback: impl FnOnce(&mut Session, T) + Send + 'static,
    ) {
        let (watch, (sender, outcome)) = (Arc::new(Watch::default()), mpsc::channel());
        let timeline = self.timeline.watched(watch.clone());
        std::thread::spawn(move || {
            sender
                .send(
                    work(&timeline).map(|found| Box::new(|session: &mut Session| callback(session, found)) as Callback),
                )
                .ok()
        });
        match outcome.recv_timeout(if label.is_some() { QUICK } else { Duration::ZERO }) {
            Ok(finished) => self.conclude(finished),
            Err(_) => self.jobs.push(Job { label, watch, outcome }),
        }
    }

    fn conclude(&mut self, finished: Result<Callback>) {
        let outcome = finished.map(|callback| callback(self));
        self.playing = self.playing.filter(|_| outcome.is_ok());
        self.report(outcome);
    }

    /// Whether the user is waiting for a search.
    pub fn is_busy(&self) -> bool {
        self.jobs.iter().any(|job| job.label.is_some())
    }

    pub fn cancel_jobs(&mut self) {
        self.jobs.retain(|job| job.label.is_none());
        self.playing = None;
        self.say("Cancelled.");
    }

    pub fn next_tick(&self) -> Option<Duration> {
        let play = self.playing.map(|playing| {
            (Duration::from_secs(1) / self.events_a_second).max(FRAME).saturating_sub(playing.last_step.elapsed())
        });
        let polls = [
            (!self.jobs.is_empty()).then_some(POLL),
            self.is_recording().then_some(RECORDING_REFRESH),
            play.filter(|_| !self.is_busy()),
        ];
        polls.into_iter().flatten().min()
    }

    pub fn tick(&mut self) {
        for job in std::mem::take(&mut self.jobs) {
            match job.outcome.try_recv() {
                Ok(finished) => self.conclude(finished),
                Err(TryRecvError::Empty) => self.jobs.push(job),
                Err(TryRecvError::Disconnected) => {}
            }
        }
        if self.is_recording() {
            let outcome = self.catch_up();
            self.report(outcome);
        }
        if let Some(playing) = self.playing.filter(|_| !self.is_busy()) {
            let due =
                playing.last_step.elapsed().min(Duration::from_secs(1)).as_secs_f64() * f64::from(self.events_a_second);
            if due >= 1.0 {
                self.play(playing.direction, due as u64);
            }
        }
    }

    /// Moves on by `events`, or less where a breakpoint or the end comes first.
    pub(super) fn play(&mut self, direction: Direction, events: u64) {
        self.playing = Some(super::session::Playing { direction, last_step: Instant::now() });
        let (from, filter, breakpoints) = (self.cursor, self.filter.clone(), Query::any_of(self.breakpoints.iter()));
        let work = move |timeline: &Timeline| {
            let last = timeline.last();
            let mut to =
                if direction == Direction::Forward { (from + events).min(last) } else { from.saturating_sub(events) };
            if let Some(filter) = filter {
                let (onwards, end) =
                    if direction == Direction::Forward { (to..last + 1, last) } else { (0..to + 1, 0) };
                to = query::find(timeline, &filter, onwards, direction)?.map_or(end, |shown| shown.index);
            }
            let passed = if direction == Direction::Forward { from + 1..to + 1 } else { to..from };
            Ok((to, query::find(timeline, &breakpoints, passed, direction)?.map(|hit| hit.index)))
        };
        self.spawn(Some("Playing"), work, move |session, (to, hit)| {
            session.seek(hit.unwrap_or(to));
            let is_at_end = if direction == Direction::Forward {
                to == session.timeline.last() && !session.is_recording()
            } else {
                to == 0
            };
            session.playing = session.playing.filter(|_| hit.is_none() && !is_at_end);
            if hit.is_some() {
                session.name_breakpoint();
            }
        });
    }
}
