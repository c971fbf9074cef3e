//! A core's interrupt lines and timers at one moment, and what holds a pending line back.

use super::Timeline;
use crate::address::{Addr, CoreId, Region};
use crate::isa::dispatch::{self, DispatchState};
use crate::isa::{External, Field, Line, Special, word_of};
use crate::model::event::StopReason;
use crate::model::{Activity, Cell, EventIndex, State};
use crate::trace::Result;

/// One line that is enabled, pending or active.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineState {
    /// The line.
    pub line: Line,
    /// Whether it may interrupt.
    pub is_enabled: bool,
    /// Whether it waits to be taken.
    pub is_pending: bool,
    /// Whether its handler is running.
    pub is_active: bool,
    /// A higher number wins.
    pub priority: u32,
    /// What the table at `ISB` has for it, if the core has a dispatch vector.
    pub handler: Option<Addr>,
    /// Why it is not being taken, if it is pending and is not.
    pub obstacle: Option<String>,
}

/// One of a core's timers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimerState {
    /// Its `CCOMPARE` register.
    pub register: Special,
    /// The line that it makes pending.
    pub line: Line,
    /// The value of `CCOUNT` at which it fires.
    pub compare: u32,
    /// In how many cycles that is.
    pub due_in: u64,
}

/// A core's interrupt controller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interrupts {
    /// `CURPRI`. Only a line of a higher priority interrupts.
    pub current_priority: u32,
    /// Whether `PS.DI` is set.
    pub are_off: bool,
    /// The lines that are enabled, pending or active, by number.
    pub lines: Vec<LineState>,
    /// The timers.
    pub timers: Vec<TimerState>,
}

impl Timeline {
    /// The interrupts of core `id` in `state`, which is that before event `next`.
    pub fn interrupts(&self, state: &State, next: EventIndex, id: CoreId) -> Result<Interrupts> {
        let core = state.core(id);
        let word = |address| {
            self.read_as(next, id, Region::new(address, 4))
                .map(|cells| word_of(&Cell::values(&cells)))
        };
        let has_vector =
            dispatch::starts_a_vector(word(Addr(core.special(Special::Vecbase)) + dispatch::SAVE)?);
        let externals = &core.externals;
        let current_priority = externals.get(External::CURRENT_PRIORITY);
        let are_off = Field::PS_INTERRUPTS_OFF.of(core.special(Special::Ps)) == 1;
        let has_ended = match core.activity {
            Activity::Stopped(stop) => !matches!(
                stop.reason,
                StopReason::Waiti | StopReason::Spin | StopReason::Polling
            ),
            activity => matches!(activity, Activity::Stalled | Activity::Faulted(_)),
        };
        let obstacle = |line: Line, is_enabled: bool| {
            Some(match (externals.highest_active(), externals.ready_line()) {
                _ if !is_enabled => "it is not enabled".into(),
                _ if has_ended => "the core is not running".into(),
                _ if !externals.would_wake(line) => {
                    format!("its priority is not above CURPRI, {current_priority}")
                }
                (Some(active), _) if !externals.would_interrupt(line) => {
                    format!("the handler of line {active} is running, and its priority is no lower")
                }
                _ if !has_vector => "there is no dispatch vector at VECBASE".into(),
                _ if are_off => "PS.DI is set".into(),
                _ if core.is_in_double_exception() => "the core is in a double exception".into(),
                (_, Some(first)) if first != line => format!("line {first} comes first"),
                _ if core.dispatch_state() != Some(DispatchState::Normal) => {
                    "the dispatch vector is running, and has yet to pick it".into()
                }
                _ => return None,
            })
        };
        let mut lines = Vec::new();
        for (line, held) in externals
            .iter()
            .filter_map(|(register, held)| Some((register.line()?, held)))
        {
            let [is_enabled, is_pending, is_active] =
                [Line::ENABLED, Line::PENDING, Line::ACTIVE].map(|field| field.of(held) == 1);
            if is_enabled || is_pending || is_active {
                let row = Addr(core.special(Special::Isb)) + 8 * u32::from(line.number());
                lines.push(LineState {
                    line,
                    is_enabled,
                    is_pending,
                    is_active,
                    priority: externals.priority(line),
                    handler: has_vector.then(|| word(row).map(Addr)).transpose()?,
                    obstacle: is_pending.then(|| obstacle(line, is_enabled)).flatten(),
                });
            }
        }
        let timer = |(register, line)| {
            let compare = core.special(register);
            let due_in = u64::from(
                compare
                    .wrapping_sub(core.special(Special::Ccount))
                    .wrapping_sub(1),
            ) + 1;
            TimerState {
                register,
                line,
                compare,
                due_in,
            }
        };
        Ok(Interrupts {
            current_priority,
            are_off,
            lines,
            timers: self.target().interrupts.timers().map(timer).collect(),
        })
    }
}
