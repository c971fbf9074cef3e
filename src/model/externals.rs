//! A core's external registers, and which interrupt they let through.

use crate::isa::{External, Line};
use std::collections::BTreeMap;

/// A core's external registers, which include one control word for each interrupt line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Externals {
    written: BTreeMap<External, u32>,
    /// One bit for each line that is enabled and pending.
    ready: u128,
}

impl Externals {
    /// The value of `register`, which is its reset value until it has been written.
    pub fn get(&self, register: External) -> u32 {
        self.written
            .get(&register)
            .copied()
            .unwrap_or(register.at_reset())
    }

    pub(crate) fn set(&mut self, register: External, value: u32) {
        self.written.insert(register, value);
        if let Some(line) = register.line() {
            let is_ready = Line::ENABLED.of(value) & Line::PENDING.of(value);
            self.ready = self.ready & !(1 << line.number()) | u128::from(is_ready) << line.number();
        }
    }

    /// The registers that have been written, with their values, in order of address.
    pub fn iter(&self) -> impl Iterator<Item = (External, u32)> {
        self.written
            .iter()
            .map(|(&register, &value)| (register, value))
    }

    #[inline]
    pub(crate) fn has_ready_line(&self) -> bool {
        self.ready != 0
    }

    /// The priority of an interrupt line. A higher number wins.
    pub fn priority(&self, line: Line) -> u32 {
        Line::PRIORITY.of(self.get(line.register()))
    }

    /// The highest-priority line whose word passes `test`. The lowest number wins a tie.
    fn best(&self, test: impl Fn(u32) -> bool) -> Option<Line> {
        let lines = self
            .iter()
            .filter(|&(_, word)| test(word))
            .filter_map(|(register, _)| register.line());
        lines.min_by_key(|&line| std::cmp::Reverse(self.priority(line)))
    }

    pub(crate) fn highest_active(&self) -> Option<Line> {
        self.best(|word| Line::ACTIVE.of(word) == 1)
    }

    /// Whether `line`, once pending, ends a `waiti`.
    pub(crate) fn would_wake(&self, line: Line) -> bool {
        Line::ENABLED.of(self.get(line.register())) == 1
            && self.priority(line) > self.get(External::CURRENT_PRIORITY)
    }

    /// Whether `line`, once pending, is taken unless `PS.DI` is set.
    pub(crate) fn would_interrupt(&self, line: Line) -> bool {
        self.would_wake(line)
            && self
                .highest_active()
                .is_none_or(|active| self.priority(line) > self.priority(active))
    }

    /// The highest-priority line that is both enabled and pending.
    pub(crate) fn ready_line(&self) -> Option<Line> {
        match self.ready.count_ones() {
            0 | 1 => Line::try_from(self.ready.trailing_zeros() as u8).ok(),
            _ => self.best(|word| Line::ENABLED.of(word) & Line::PENDING.of(word) == 1),
        }
    }
}

impl FromIterator<(External, u32)> for Externals {
    fn from_iter<I: IntoIterator<Item = (External, u32)>>(registers: I) -> Self {
        let mut externals = Self::default();
        registers
            .into_iter()
            .for_each(|(register, value)| externals.set(register, value));
        externals
    }
}
