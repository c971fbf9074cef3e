//! Playing the run, forwards or backwards, at so many events a second.

use q7dbg::query::Direction;
use q7dbg::session::{Debugger, Motion};
use std::time::{Duration, Instant};

const USUAL_SPEED: u32 = 20;
const FRAME: Duration = Duration::from_millis(16);
const SECOND: Duration = Duration::from_secs(1);

pub struct Player {
    pub events_a_second: u32,
    /// The direction of play, or `None` while paused.
    pub direction: Option<Direction>,
    last_step: Instant,
}

impl Default for Player {
    fn default() -> Self {
        Self {
            events_a_second: USUAL_SPEED,
            direction: None,
            last_step: Instant::now(),
        }
    }
}

impl Player {
    pub fn start(&mut self, direction: Direction) {
        self.direction = Some(direction);
        self.last_step = Instant::now();
    }

    /// Pauses, and says whether the run was playing.
    pub fn stop(&mut self) -> bool {
        self.direction.take().is_some()
    }

    pub fn next_step(&self) -> Option<Duration> {
        let interval = (SECOND / self.events_a_second).max(FRAME);
        self.direction
            .and(Some(interval.saturating_sub(self.last_step.elapsed())))
    }

    /// A move over the events that have come due since the last move, if there are any.
    pub fn due_motion(&mut self) -> Option<Motion> {
        let seconds = self.last_step.elapsed().min(SECOND).as_secs_f64();
        let events = (seconds * f64::from(self.events_a_second)) as u64;
        let direction = self.direction.filter(|_| events > 0)?;
        self.last_step = Instant::now();
        Some(Motion::Play { events, direction })
    }

    /// Stops at a breakpoint, or where the run ends.
    pub fn stop_if_done(&mut self, debugger: &Debugger, direction: Direction) {
        let is_at_edge = debugger.cursor() == debugger.timeline().edge(direction);
        let has_more_to_come = direction == Direction::Forward && debugger.is_recording();
        if debugger.breakpoint_here().is_some() || (is_at_edge && !has_more_to_come) {
            self.stop();
        }
    }
}
