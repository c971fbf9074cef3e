//! Interrupt lines, timers, and sleeping until something happens.

use super::bus::Bus;
use super::port::Port;
use crate::engine::core::Trap;
use crate::engine::cpu::KernelRules;
use crate::engine::devices::Channel;
use crate::isa::dispatch::DispatchState;
use crate::isa::{External, Field, Line, Special, idma};
use crate::model::event::{ChannelRead, Effect, Event, Polled, Sleep, Stop, StopReason, Tick};
use crate::model::{Activity, CoreState};

fn are_interrupts_on(core: &CoreState) -> bool {
    Field::PS_INTERRUPTS_OFF.of(core.special(Special::Ps)) == 0
}

pub fn can_be_interrupted(bus: &Bus) -> bool {
    let state = bus.state();
    state.dispatch_state() == Some(DispatchState::Normal)
        && !state.is_in_double_exception()
        && bus.has_vector()
}

pub fn takeable_line(core: &CoreState) -> Option<Line> {
    let externals = &core.externals;
    externals
        .ready_line()
        .filter(|&line| are_interrupts_on(core) && externals.would_interrupt(line))
}

pub fn change_line(port: &mut impl Port, line: Line, change: impl FnOnce(u32) -> u32) {
    let register = line.register();
    let value = change(port.state().externals.get(register));
    port.add(Effect::External { register, value });
}

fn line_at(bus: &Bus, register: External) -> Option<Line> {
    register
        .line()
        .filter(|&line| bus.plan.recipe.target.interrupts.has(line))
}

pub fn read_external(bus: &mut Bus, register: External) -> u32 {
    let held = bus.state().externals.get(register);
    let value = match line_at(bus, register) {
        Some(line) => {
            if bus.plan.recipe.target.interrupts.timers.contains(&line) {
                bus.polling().give_up();
            }
            Some(Line::ACTIVE.with(held, 0))
        }
        None => (register == External::CURRENT_PRIORITY)
            .then_some(held)
            .or_else(|| read_channel(bus, register)),
    };
    bus.core.add(Effect::ExternalAccess {
        register,
        is_modelled: value.is_some(),
    });
    value.unwrap_or(0)
}

/// It is `None` for a register that is not the iDMA channel's.
fn read_channel(
    Bus {
        core,
        checks,
        pages,
        ..
    }: &mut Bus,
    register: External,
) -> Option<u32> {
    let value = Channel::of(core, &mut checks.kernel)
        .filter(|_| Channel::has(register))?
        .read(register);
    if let Some(left) = idma::copies_left(register, value) {
        // A busy channel changes with time alone, as a timer does.
        if core.clock().copies_under_way() > 0 {
            checks.polling[core.id.index()].give_up();
        }
        let read = ChannelRead {
            is_status: register == idma::STATUS,
            value,
        };
        for copy in checks.kernel.wait_for_copies(core.id, read, left) {
            pages.forget_if(|page| KernelRules::may_copy(core, &copy, page));
        }
    }
    Some(value)
}

pub fn write_external(bus: &mut Bus, register: External, written: u32) -> Result<(), Trap> {
    if bus.plan.runtime().is_some() && Channel::has(register) {
        bus.core.add(Effect::ExternalAccess {
            register,
            is_modelled: true,
        });
        let channel = Channel::of(&mut bus.core, &mut bus.checks.kernel);
        return channel
            .into_iter()
            .try_for_each(|mut channel| channel.write(register, written));
    }
    let levels = bus.plan.recipe.target.interrupts.levels.into();
    let value = match line_at(bus, register) {
        Some(_) => {
            let chosen = Line::WRITABLE
                .iter()
                .filter(|(_, write_bit)| written >> write_bit & 1 == 1);
            let word = chosen.fold(bus.state().externals.get(register), |word, (field, _)| {
                field.with(word, field.of(written))
            });
            Some(Line::PRIORITY.with(word, Line::PRIORITY.of(word).min(levels)))
        }
        None => (register == External::CURRENT_PRIORITY).then_some(written),
    };
    bus.core.add(Effect::ExternalAccess {
        register,
        is_modelled: value.is_some(),
    });
    match value {
        Some(value) => bus.core.add(Effect::External { register, value }),
        None => {
            bus.checks.devices[bus.core.id.index()].note(register, bus.core.state().instructions)
        }
    }
    Ok(())
}

/// Writing a `CCOMPARE` clears its line.
pub fn clear_timer(bus: &mut Bus, written: Special) {
    let timer = bus
        .plan
        .recipe
        .target
        .interrupts
        .timers()
        .find(|&(timer, _)| timer == written);
    if let Some((_, line)) = timer
        && Line::PENDING.of(bus.state().externals.get(line.register())) == 1
    {
        change_line(bus, line, |word| Line::PENDING.with(word, 0));
    }
}

/// In instructions. A timer that has just been reached is a whole turn of `CCOUNT` away.
#[inline]
fn until(bus: &Bus, timer: Special) -> u64 {
    u64::from(
        bus.special(timer)
            .wrapping_sub(bus.special(Special::Ccount))
            .wrapping_sub(1),
    ) + 1
}

/// Fires the timers that the clock has passed, and says how many instructions can run before the next.
#[inline]
pub fn until_a_timer(bus: &mut Bus) -> u64 {
    let nearest = |bus: &Bus| {
        Special::TIMERS
            .into_iter()
            .fold(u64::MAX, |least, timer| least.min(until(bus, timer)))
    };
    let Some(cycles) = &bus.plan.recipe.target.cycles else {
        return nearest(bus);
    };
    while nearest(bus) <= bus.lag() && skip_time(bus, nearest(bus)) {}
    (nearest(bus).saturating_sub(bus.lag()) / u64::from(cycles.dearest())).max(1)
}

/// Moves `CCOUNT` on through its lag to a timer that is so many cycles away, and says whether there is one.
#[cold]
fn skip_time(bus: &mut Bus, cycles: u64) -> bool {
    let reached = bus.special(Special::Ccount).wrapping_add(cycles as u32);
    let timers = bus.plan.recipe.target.interrupts.timers();
    let due = Vec::from_iter(timers.filter(|&(timer, _)| bus.special(timer) == reached));
    bus.catch_up(cycles);
    due.iter()
        .for_each(|&(timer, line)| tick(bus, timer, line, Some(reached)));
    !due.is_empty()
}

fn tick(bus: &mut Bus, timer: Special, line: Line, skipped_to: Option<u32>) {
    let word = Line::PENDING.with(bus.state().externals.get(line.register()), 1);
    bus.core.recorder.emit(Event::Timer(Tick {
        core: bus.id,
        timer,
        line,
        word,
        skipped_to,
    }));
}

#[inline]
pub fn fire_timers(bus: &mut Bus) {
    if Special::TIMERS
        .into_iter()
        .all(|timer| bus.special(timer) != bus.special(Special::Ccount))
    {
        return;
    }
    for (timer, line) in bus.plan.recipe.target.interrupts.timers() {
        if bus.special(timer) == bus.special(Special::Ccount) {
            tick(bus, timer, line, None);
        }
    }
}

/// Whether `line`, once pending, ends this kind of wait.
fn ends(bus: &Bus, wait: StopReason, line: Line) -> bool {
    let externals = &bus.state().externals;
    match wait {
        StopReason::Waiti => externals.would_wake(line),
        _ => {
            are_interrupts_on(bus.state())
                && externals.would_interrupt(line)
                && can_be_interrupted(bus)
        }
    }
}

fn is_ended_by_a_line(bus: &Bus, wait: StopReason) -> bool {
    bus.state()
        .externals
        .ready_line()
        .is_some_and(|line| ends(bus, wait, line))
}

fn until_a_timer_ends(bus: &Bus, wait: StopReason) -> Option<u64> {
    let timers = bus.plan.recipe.target.interrupts.timers();
    timers
        .filter(|&(_, line)| ends(bus, wait, line))
        .map(|(timer, _)| until(bus, timer))
        .min()
}

pub fn wait(bus: &mut Bus, reason: StopReason, polled: Vec<Polled>) {
    if is_ended_by_a_line(bus, reason) {
        return;
    }
    if reason != StopReason::Spin {
        bus.checks.devices[bus.core.id.index()].check(&mut bus.core);
    }
    let stop = Stop {
        core: bus.id,
        pc: if reason == StopReason::Polling {
            bus.state().pc
        } else {
            bus.underway.pc
        },
        reason,
    };
    let may_be_woken = !polled.is_empty() || until_a_timer_ends(bus, reason).is_some();
    bus.core.recorder.emit(if may_be_woken {
        Event::Sleep(Box::new(Sleep { stop, polled }))
    } else {
        Event::Stop(stop)
    });
}

pub fn wake_if_due(bus: &mut Bus) {
    let Activity::Asleep(Stop { reason, .. }) = bus.state().activity else {
        return;
    };
    if !is_ended_by_a_line(bus, reason)
        && Polled::are_unchanged(&bus.state().polled, |at| bus.peek(at))
    {
        let Some(wait) = until_a_timer_ends(bus, reason).filter(|_| !bus.core.timing.is_held)
        else {
            return;
        };
        let mut passed: Vec<_> = bus
            .plan
            .recipe
            .target
            .interrupts
            .timers()
            .filter(|&(timer, _)| until(bus, timer) <= wait)
            .collect();
        passed.sort_by_key(|&(timer, _)| until(bus, timer));
        for (timer, line) in passed {
            tick(bus, timer, line, Some(bus.special(timer)));
        }
    }
    if reason == StopReason::Polling {
        bus.core.timing.clocks.wake(bus.core.id);
    }
    bus.core.recorder.emit(Event::Wake(bus.id));
}
