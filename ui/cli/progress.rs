//! Progress bars. They show only on a terminal, and only once a command has taken a noticeable
//! time.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use q7dbg::run::Recording;
use q7dbg::timeline::{Timeline, Watch};
use q7dbg::trace::TraceError;
use std::sync::{Arc, mpsc};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(100);
const QUIET_START: Duration = Duration::from_millis(250);

struct Bar(ProgressBar);

impl Bar {
    fn new(label: &'static str, length: u64) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos} events, {elapsed}");
        let bar = ProgressBar::with_draw_target(Some(length), ProgressDrawTarget::stderr());
        Self(
            bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_message(label),
        )
    }

    fn show(&self, position: u64) {
        if self.0.elapsed() > QUIET_START {
            self.0.set_position(position);
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// Waits for a recording, and stops it once `interrupted` says so. The bar ends at the step limit,
/// and grows by that limit again whenever the cores together pass its end.
pub fn finish(
    recording: Recording,
    interrupted: impl Fn() -> bool,
) -> Result<Timeline, TraceError> {
    let max_steps = recording.timeline().recipe().options.max_steps.max(1);
    let bar = Bar::new("recording", max_steps);
    while !recording.wait(TICK) {
        if interrupted() {
            recording.stop();
        }
        let count = recording.timeline().count();
        if count > max_steps {
            bar.0.set_length(count.next_multiple_of(max_steps));
        }
        bar.show(count);
    }
    recording.finish()
}

/// Runs `work`, with a bar for how far it has read in the timeline.
pub fn reading<T>(
    label: &'static str,
    timeline: &Timeline,
    work: impl FnOnce(&Timeline) -> T,
) -> T {
    let watch = Arc::new(Watch::default());
    let bar = Bar::new(label, timeline.count());
    let watched = timeline.watched(watch.clone());
    let (working, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
                bar.show(watch.position().0);
            }
        });
        let _working = working;
        work(&watched)
    })
}
