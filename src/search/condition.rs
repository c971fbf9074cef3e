//! The condition at the end of a query, and the place at which a match leaves its user.
//!
//! Most matches leave a user after the event. A source line, and a function that has a condition,
//! are places to stop at, so they leave a user before their first instruction. A condition sees
//! what that user would.

use super::followed_state::Following;
use crate::address::CoreId;
use crate::expr::{Anchors, Compiled, Context, Expression, StopPoint, ValueError};
use crate::model::event::{EffectKind, Event};
use crate::model::{EventIndex, RegisterName, Window};
use crate::timeline::{SourceFrame, Timeline};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How many calls and loops are looked at to find the innermost frame.
const REACH: usize = 16;

/// Where a match leaves a user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Landing {
    /// The user sees the state just after this event.
    pub event: EventIndex,
    /// The core of the matching event, if the match has one.
    pub core: Option<CoreId>,
    /// The frame to show, counted from 0 at the innermost. Those inside it are inlined calls that begin there.
    pub frame: usize,
}

impl Landing {
    /// A landing just after `event`, which chooses no core.
    pub fn at(event: EventIndex) -> Self {
        Self {
            event,
            core: None,
            frame: 0,
        }
    }

    pub(super) fn of(
        timeline: &Timeline,
        index: EventIndex,
        event: &Event,
        stops: &[StopPoint],
    ) -> Self {
        let stop = stops.iter().find(|stop| event.pc() == Some(stop.address));
        let (after, frame) = match (stop, event.step()) {
            (None, _) => (index, 0),
            // Until its `entry` has run, a function's registers are its caller's.
            (Some(stop), Some(step)) if step.has_effect(EffectKind::Entry) => {
                let symbols = timeline.symbols_at(index);
                let [from, to] = [step.pc, step.next].map(|address| symbols.spot(address));
                (index, symbols.program().same_frame_at(stop.frame, from, to))
            }
            (Some(stop), _) => (index - 1, stop.frame),
        };
        Self {
            event: after,
            core: event.core(),
            frame,
        }
    }
}

#[derive(Debug)]
pub(super) struct Condition {
    typed: String,
    expression: Expression,
    stops: Vec<StopPoint>,
    /// How the registers other than a0 to a15 must be followed, if it seems to read any.
    pub following: Option<Following>,
    /// How often the condition has had a value. `unknown` counts how often it has had none.
    known: AtomicU64,
    unknown: AtomicU64,
    /// The earliest event at which it had none, with the reason. Several threads may be trying it.
    first_complaint: Mutex<Option<(EventIndex, String)>>,
}

/// What a query's user must be told, if its condition had no value at some of its events.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Unevaluated {
    /// Whether it never had one, so that the query has shown nothing.
    pub is_always: bool,
    message: String,
}

impl Condition {
    /// Parses and checks a condition. `stops` are the places that the words before it name, and
    /// `is_only_there` says that it can be tried nowhere else.
    pub fn parse(
        typed: &str,
        stops: Vec<StopPoint>,
        is_only_there: bool,
        timeline: &Timeline,
    ) -> Result<Self, String> {
        let symbols = timeline.symbols();
        let program = symbols.program();
        let expression = Expression::parse(typed, program)?;
        let frame_of = |stop: &StopPoint| {
            program
                .activations(symbols.spot(stop.address))
                .into_iter()
                .nth(stop.frame)
        };
        let frames = stops
            .iter()
            .filter(|_| is_only_there && !program.has_overlays())
            .map(frame_of)
            .collect();
        expression
            .check(symbols, frames, true)
            .map_err(|error| error.to_string())?;
        let following = |name: &String| match RegisterName::parse(name)? {
            RegisterName::Named(_) => None,
            _ if program.meanings(name).next().is_some() => None,
            other => Some(Following::of(other.in_window(Window::default()))),
        };
        Ok(Self {
            following: expression.names().iter().filter_map(following).max(),
            typed: crate::text::printable(typed.trim()),
            expression,
            stops,
            known: 0.into(),
            unknown: 0.into(),
            first_complaint: Mutex::default(),
        })
    }

    pub fn landing(&self, timeline: &Timeline, index: EventIndex, event: &Event) -> Landing {
        Landing::of(timeline, index, event, &self.stops)
    }

    pub fn value(&self, timeline: &Timeline, landing: Landing) -> Result<bool, ValueError> {
        self.in_context(timeline, landing, |context| context.holds(&self.expression))?
    }

    /// Compiles it for the instruction that leads to `landing`.
    pub fn compile(&self, timeline: &Timeline, landing: Landing) -> Compiled {
        self.in_context(timeline, landing, |context| {
            context.compile(&self.expression)
        })
        .unwrap_or(Compiled::TOO_HARD)
    }

    /// The registers that lead to the top of the frame at `landing`.
    pub fn anchors(&self, timeline: &Timeline, landing: Landing) -> Anchors {
        self.in_context(timeline, landing, |context| context.anchors())
            .unwrap_or_default()
    }

    fn in_context<T>(
        &self,
        timeline: &Timeline,
        landing: Landing,
        work: impl FnOnce(&Context) -> T,
    ) -> Result<T, ValueError> {
        let core = landing.core.unwrap_or_default();
        let symbols = timeline.symbols_at(landing.event);
        let state = timeline.shared_state(landing.event, landing.event + 1)?;
        // Registers and memory are the same in every inlined call, so the frames need not be told apart.
        let frame = match landing.frame {
            0 if self.expression.is_of_registers() => Some(SourceFrame::bare(state.core(core))),
            inner => timeline
                .each_source_frame(&state, core, &symbols, REACH)?
                .nth(inner),
        };
        let frame = frame.ok_or_else(|| ValueError::Wrong("its frame is not known".into()))?;
        Ok(work(&Context::new(
            timeline,
            &symbols,
            landing.event,
            core,
            frame,
        )?))
    }

    /// Says whether the condition is true at this match. It counts as false where it has no value.
    pub fn holds(&self, timeline: &Timeline, index: EventIndex, event: &Event) -> bool {
        self.settle(
            index,
            self.value(timeline, self.landing(timeline, index, event)),
        )
    }

    /// Takes note of its `value` at event `index`, and says whether that is true.
    pub fn settle(&self, index: EventIndex, value: Result<bool, ValueError>) -> bool {
        self.count([value.is_err(), value.is_ok()].map(u64::from));
        if let Err(error) = &value {
            let mut first = self.first_complaint();
            if first.as_ref().is_none_or(|&(earliest, _)| index < earliest) {
                let reason = match error {
                    ValueError::Unknown(name) => format!("`{name}` is not in scope"),
                    other => other.to_string(),
                };
                *first = Some((index, reason));
            }
        }
        value.unwrap_or(false)
    }

    /// It has had no value at so many more events, and one at so many.
    pub fn count(&self, [unknown, known]: [u64; 2]) {
        self.unknown.fetch_add(unknown, Relaxed);
        self.known.fetch_add(known, Relaxed);
    }

    fn first_complaint(&self) -> MutexGuard<'_, Option<(EventIndex, String)>> {
        self.first_complaint
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Reports on the events at which the condition has had no value so far, if there were any.
    pub fn unevaluated(&self) -> Option<Unevaluated> {
        let (index, reason) = self.first_complaint().clone()?;
        let (known, unknown) = (self.known.load(Relaxed), self.unknown.load(Relaxed));
        let tried = crate::text::counted(known + unknown, "event");
        let share = match known {
            0 => format!("never had a value in the {tried} tried"),
            _ => format!(
                "had no value at {} of the {tried} tried, and counts as false there",
                crate::text::grouped(unknown)
            ),
        };
        Some(Unevaluated {
            is_always: known == 0,
            message: format!(
                "the condition `{}` {share}: at event {index}, {reason}",
                self.typed
            ),
        })
    }
}
