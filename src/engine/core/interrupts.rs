//! Interrupt lines, timers, and sleeping until something happens.

use super::Cpu;
use crate::isa::{External, Field, Line, Special};
use crate::model::Activity;
use crate::model::event::{Effect, Event, Polled, Sleep, Stop, StopReason, Tick};

impl Cpu<'_> {
    fn are_interrupts_on(&self) -> bool {
        Field::PS_INTERRUPTS_OFF.of(self.special(Special::Ps)) == 0
    }

    pub(super) fn takeable_line(&self) -> Option<Line> {
        let externals = &self.state().externals;
        externals
            .ready_line()
            .filter(|&line| self.are_interrupts_on() && externals.would_interrupt(line))
    }

    pub(super) fn change_line(&mut self, line: Line, change: impl FnOnce(u32) -> u32) {
        let register = line.register();
        self.add(Effect::External {
            register,
            value: change(self.state().externals.get(register)),
        });
    }

    fn line_at(&self, register: External) -> Option<Line> {
        register
            .line()
            .filter(|&line| self.plan.recipe.target.interrupts.has(line))
    }

    pub(super) fn read_external(&mut self, register: External) -> u32 {
        let held = self.state().externals.get(register);
        let value = match self.line_at(register) {
            Some(line) => {
                if self.plan.recipe.target.interrupts.timers.contains(&line) {
                    self.abandon_watch();
                }
                Some(Line::ACTIVE.with(held, 0))
            }
            None => (register == External::CURRENT_PRIORITY)
                .then_some(held)
                .or_else(|| self.read_channel(register)),
        };
        self.add(Effect::Reach {
            register,
            is_modelled: value.is_some(),
        });
        value.unwrap_or(0)
    }

    pub(super) fn write_external(&mut self, register: External, written: u32) {
        if self.write_channel(register, written) {
            return;
        }
        let levels = self.plan.recipe.target.interrupts.levels.into();
        let value = match self.line_at(register) {
            Some(_) => {
                let chosen = Line::WRITABLE
                    .iter()
                    .filter(|(_, write_bit)| written >> write_bit & 1 == 1);
                let word = chosen.fold(self.state().externals.get(register), |word, (field, _)| {
                    field.with(word, field.of(written))
                });
                Some(Line::PRIORITY.with(word, Line::PRIORITY.of(word).min(levels)))
            }
            None => (register == External::CURRENT_PRIORITY).then_some(written),
        };
        self.add(Effect::Reach {
            register,
            is_modelled: value.is_some(),
        });
        if let Some(value) = value {
            self.add(Effect::External { register, value });
        }
    }

    /// Writing a `CCOMPARE` clears its line.
    pub(super) fn clear_timer(&mut self, written: Special) {
        let timer = self
            .plan
            .recipe
            .target
            .interrupts
            .timers()
            .find(|&(timer, _)| timer == written);
        if let Some((_, line)) = timer
            && Line::PENDING.of(self.state().externals.get(line.register())) == 1
        {
            self.change_line(line, |word| Line::PENDING.with(word, 0));
        }
    }

    /// In instructions. A timer that has just been reached is a whole turn of `CCOUNT` away.
    #[inline]
    fn until(&self, timer: Special) -> u64 {
        u64::from(
            self.special(timer)
                .wrapping_sub(self.special(Special::Ccount))
                .wrapping_sub(1),
        ) + 1
    }

    #[inline]
    pub(super) fn until_a_timer(&self) -> u64 {
        Special::TIMERS
            .into_iter()
            .fold(u64::MAX, |least, timer| least.min(self.until(timer)))
    }

    fn tick(&mut self, timer: Special, line: Line, skipped_to: Option<u32>) {
        let word = Line::PENDING.with(self.state().externals.get(line.register()), 1);
        self.recorder.emit(Event::Timer(Tick {
            core: self.core,
            timer,
            line,
            word,
            skipped_to,
        }));
    }

    #[inline]
    pub(super) fn fire_timers(&mut self) {
        for (timer, line) in self.plan.recipe.target.interrupts.timers() {
            if self.special(timer) == self.special(Special::Ccount) {
                self.tick(timer, line, None);
            }
        }
    }

    /// Whether `line`, once pending, ends this kind of wait.
    fn ends(&self, wait: StopReason, line: Line) -> bool {
        let externals = &self.state().externals;
        match wait {
            StopReason::Waiti => externals.would_wake(line),
            _ => {
                self.are_interrupts_on()
                    && externals.would_interrupt(line)
                    && self.can_be_interrupted()
            }
        }
    }

    fn is_ended_by_a_line(&self, wait: StopReason) -> bool {
        self.state()
            .externals
            .ready_line()
            .is_some_and(|line| self.ends(wait, line))
    }

    fn until_a_timer_ends(&self, wait: StopReason) -> Option<u64> {
        let timers = self.plan.recipe.target.interrupts.timers();
        timers
            .filter(|&(_, line)| self.ends(wait, line))
            .map(|(timer, _)| self.until(timer))
            .min()
    }

    pub(super) fn wait(&mut self, reason: StopReason, polled: Vec<Polled>) {
        if self.is_ended_by_a_line(reason) {
            return;
        }
        let stop = Stop {
            core: self.core,
            pc: if reason == StopReason::Polling {
                self.state().pc
            } else {
                self.pc
            },
            reason,
        };
        let may_be_woken = !polled.is_empty() || self.until_a_timer_ends(reason).is_some();
        self.recorder.emit(if may_be_woken {
            Event::Sleep(Box::new(Sleep { stop, polled }))
        } else {
            Event::Stop(stop)
        });
    }

    pub(super) fn wake_if_due(&mut self) {
        let Activity::Asleep(Stop { reason, .. }) = self.state().activity else {
            return;
        };
        if !self.is_ended_by_a_line(reason) && self.are_unchanged(&self.state().polled) {
            let Some(wait) = self.until_a_timer_ends(reason) else {
                return;
            };
            let mut passed: Vec<_> = self
                .plan
                .recipe
                .target
                .interrupts
                .timers()
                .filter(|&(timer, _)| self.until(timer) <= wait)
                .collect();
            passed.sort_by_key(|&(timer, _)| self.until(timer));
            for (timer, line) in passed {
                self.tick(timer, line, Some(self.special(timer)));
            }
        }
        self.recorder.emit(Event::Wake(self.core));
    }
}
