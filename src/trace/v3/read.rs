//! Reads a chunk's columns, to keep its events or only to look at them.

use super::descriptions::{Descriptions, KnownCode};
use super::keyframe::ChunkHead;
use super::moves::Moves;
use super::registers::Registers;
use super::skip::{Cursor, skip};
use super::steps::*;
use super::takers::{Keep, Spare, Stream, Taker, Visit};
use super::templates::{Coded, Followed};
use crate::address::Addr;
use crate::isa::Special;
use crate::model::event::{Body, EffectKind, EffectKinds, Event, FlatEffect, Step};
use crate::model::{
    Around, CHUNK_EVENTS, Chunk, EventIndex, EventRange, Physical, Repeats, SITES, Selector,
    Window, site_of,
};
use crate::trace::block::Contents;
use crate::trace::columns::{parts, take};
use crate::trace::wire::Wire;
use crate::trace::{Visitor, tables};
use std::hint::select_unpredictable as select;
use std::ops::ControlFlow;

/// The seven parts of an events block.
type Parts<'a> = [&'a [u8]; 7];

fn parts_of<'a>(raw: &'a Contents) -> Option<Parts<'a>> {
    parts(&raw.unpacked, raw.stored)
}

/// What the writer knew, and the values of the wide effects that are still to come.
struct History<'a> {
    sites: Descriptions,
    followed: Followed,
    data: &'a [u8],
    /// Whether the last instruction has left the scan's condition refuted.
    is_refuted: bool,
}

impl<'a> History<'a> {
    #[inline(always)]
    fn of([.., data]: Parts<'a>, sites: Descriptions) -> Self {
        Self {
            sites,
            followed: Followed::default(),
            data,
            is_refuted: false,
        }
    }

    /// Follows a directive that comes before the instruction at `pc`.
    #[inline(never)]
    fn follow(&mut self, directive: u8, pc: Addr, details: &mut &[u8]) -> Option<()> {
        self.is_refuted = false;
        match directive {
            NEW_CONTEXT => {
                let [core, window] = take(details)?;
                self.followed
                    .registers
                    .turn_to(core.try_into().ok()?, Window::numbered(window));
            }
            NEW_REGISTER => {
                let [core, number, value @ ..] = take::<6>(details)?;
                self.followed.registers.set(
                    core.try_into().ok()?,
                    Physical::numbered(number)?,
                    u32::from_le_bytes(value),
                );
            }
            NEW_CODE => self.sites.read_code(pc, details)?,
            NEW_TEMPLATES => self.sites.read_templates(pc, details)?,
            _ => return None,
        }
        Some(())
    }
}

/// The window that follows the last `step` of a run, if the step or the `directive` after that run tells which it is.
#[inline(never)]
fn window_after(
    step: &Step,
    directive: Option<u8>,
    details: &[u8],
    current: Window,
) -> Option<Window> {
    let kinds = const { EffectKinds::of(&[EffectKind::Special, EffectKind::Implicit]) };
    let written = |special: Special| {
        let writes = |own: &&FlatEffect| {
            own.shape.kinds().intersects(kinds) && own.shape.number() == special as u8
        };
        step.flat_effects()
            .iter()
            .rfind(writes)
            .map(|own| own.value)
    };
    match (
        written(Special::Wb),
        written(Special::Ms),
        directive,
        details,
    ) {
        (None, None, ..) | (.., Some(NEW_PC | NEW_CODE | NEW_TEMPLATES), _) => Some(current),
        (.., Some(NEW_CONTEXT), &[core, window, ..]) if core == u8::from(step.core) => {
            Some(Window::numbered(window))
        }
        (base, state, ..) => Some(Window::in_state(base?, state?)),
    }
}

impl History<'_> {
    /// Reads the effects of an instruction whose step may not be short. It gives the step's body if that `is_shown`, or if
    /// the selector takes it for its numbers.
    #[inline(never)]
    fn take_long(
        &mut self,
        place: usize,
        is_shown: bool,
        coded: &mut Coded,
        spare: &mut Spare,
    ) -> Option<Option<Body>> {
        let ((code, templates), end) = (&self.sites.whole[place], self.sites.known[place].end);
        let (effects, mut size) = (spare.emptied_for(code), 0);
        for template in &self.sites.templates[templates.clone()] {
            let mut effect = template.effect(&mut self.followed, coded)?;
            if template.data_size != 0 {
                // A wide effect has only the offset of its value, and an instruction's values follow each other.
                effect.value = size;
                size += u32::from(template.data_size);
            }
            if !effect.shape.is(EffectKind::Nothing) {
                effects.push(effect);
            }
        }
        if effects.kinds().intersects(Registers::CHANGED_BY) {
            for &effect in effects.list() {
                self.followed.registers.apply(effect, end);
            }
        }
        let data = self.data.split_off(..size as usize)?;
        let is_shown = is_shown
            || self
                .sites
                .selector
                .selects_effects(effects.list(), data, end);
        Some(is_shown.then(|| spare.body(data)).flatten())
    }

    /// Reads the instructions of one control byte, from the one at `pc` on, and gives the address after them. The byte
    /// `after` it may be a directive.
    #[inline(always)]
    fn take_run<T: Taker>(
        &mut self,
        (control, after): (u8, Option<u8>),
        pc: Addr,
        first: usize,
        details: &mut &[u8],
        coded: &mut Coded,
        taker: &mut T,
    ) -> Option<ControlFlow<(), Addr>> {
        let distance = if control & NEW_TARGET == 0 {
            None
        } else {
            Some(u32::from_le_bytes(take(details)?))
        };
        let target = |targets: &[Addr; SITES], own: &KnownCode| {
            distance.map_or(targets[usize::from(own.site.get())], |distance| {
                own.pc + distance
            })
        };
        let (mut place, mut left) = (
            usize::from(self.sites.positions[site_of(pc)]),
            control & LONGEST_RUN,
        );
        let mut counted = 0;
        loop {
            left = left.checked_sub(1)?;
            let (site, window) = (self.sites.known.get(place)?, self.followed.registers.window);
            let core = self.followed.registers.core;
            // The last of a run is never idle, so the instruction that is shown with the count lies in the same run.
            let is_idle = !T::TAKES_ALL
                && self.is_refuted
                && left != 0
                && site.idle_cores >> core.index() & 1 == 1;
            let is_shown = T::TAKES_ALL || (!is_idle && (site.is_selected || counted != 0));
            let may_be_shown = is_shown || (!is_idle && self.sites.selector.asks_about_numbers());
            let before = (!T::TAKES_ALL && may_be_shown && self.sites.selector.with_registers)
                .then(|| *self.followed.registers.visible());
            let give = std::convert::identity(
                #[inline(always)]
                |taker: &mut T,
                 site: &KnownCode,
                 Followed {
                     registers, targets, ..
                 }: &mut Followed,
                 body| {
                    let ending = select(left == 0 && !T::KEEPS, control, 0);
                    let next = if ending & JUMPS == 0 {
                        site.end
                    } else {
                        target(targets, site)
                    };
                    let step = Step {
                        core,
                        window,
                        pc: site.pc,
                        next,
                        looped: ending & LOOPED != 0,
                        body,
                    };
                    let turned;
                    let mut around = Around {
                        before: before.as_ref(),
                        after: None,
                    };
                    if before.is_some() {
                        let window = match left != 0 || after.is_some_and(is_run) {
                            true => Some(registers.window),
                            false => window_after(&step, after, details, registers.window),
                        };
                        around.after = match window {
                            Some(window) if window == registers.window => Some(registers.visible()),
                            Some(window) => {
                                turned = registers.seen_through(window);
                                Some(&turned)
                            }
                            None => None,
                        };
                    }
                    taker.take(
                        first + usize::from(control & LONGEST_RUN) - usize::from(left) - 1,
                        Event::Step(step),
                        around,
                        counted,
                    )
                },
            );
            let end = site.end;
            let flow = if let Some(form) = site.form {
                let effect = site.first.follow(form, end, &mut self.followed, coded)?;
                let is_shown =
                    is_shown || (!is_idle && self.sites.selector.selects_effect(effect, end));
                is_shown.then(
                    #[inline(always)]
                    || {
                        give(
                            taker,
                            site,
                            &mut self.followed,
                            Body::Short {
                                word: site.word,
                                effect,
                            },
                        )
                    },
                )
            } else {
                // This goes as a copy, so that the original can stay in registers.
                let mut own = *coded;
                let body = self.take_long(place, is_shown, &mut own, taker.spare())?;
                *coded = own;
                body.map(|body| give(taker, &self.sites.known[place], &mut self.followed, body))
            };
            if is_idle {
                counted += 1;
            } else if !T::TAKES_ALL {
                let repeats = match flow {
                    Some(ControlFlow::Break(())) => return Some(ControlFlow::Break(())),
                    Some(ControlFlow::Continue(repeats)) => repeats,
                    None => Repeats::Wanted,
                };
                (counted, self.is_refuted) =
                    (0, matches!(repeats, Repeats::Refuted | Repeats::Idle));
                self.sites.note(place, core, repeats);
            }
            if left == 0 {
                let last = &self.sites.known[place];
                let target = target(&self.followed.targets, last);
                self.followed.targets[usize::from(last.site.get())] = target;
                let next = select(control & JUMPS == 0, end, target);
                if let Some(step) = taker.last_step() {
                    (step.next, step.looped) = (next, control & LOOPED != 0);
                }
                return Some(ControlFlow::Continue(next));
            }
            place += 1;
            if self
                .sites
                .known
                .get(place)
                .is_none_or(|next| next.pc != end)
            {
                place = self.sites.positions[site_of(end)].into();
            }
        }
    }
}

/// Gives `taker` the events, but for steps that `selector` leaves out, and then says how many there are. A chunk
/// that has more than `most` is damaged.
#[inline(never)]
fn each_event<'a, T: Taker>(
    parts: Parts<'a>,
    most: usize,
    history: &mut History<'a>,
    taker: &mut T,
) -> Option<ControlFlow<(), usize>> {
    let [_, mut details, others, mut controls, modes, bytes, _] = parts;
    let (mut others, mut coded) = (minicbor::Decoder::new(others), Coded { modes, bytes });
    let (mut pc, mut position) = (Addr(0), 0);
    while let Some([mut control]) = take(&mut controls) {
        if !T::TAKES_ALL
            && is_run(control)
            && let Some(moves) = history
                .sites
                .moves
                .as_mut()
                .filter(|own| own.sites[site_of(pc)].first.is_some())
        {
            let mut cursor = Cursor {
                controls,
                details,
                coded,
                data: history.data,
                pc,
                position,
            };
            control = skip(
                moves,
                &history.sites.selector,
                control,
                &mut cursor,
                &mut history.followed,
            )?;
            history.is_refuted &= cursor.position == position;
            Cursor {
                controls,
                details,
                coded,
                data: history.data,
                pc,
                position,
            } = cursor;
            if control == 0 && controls.is_empty() {
                break;
            }
        }
        if is_run(control) {
            let after = Some(position + usize::from(control & LONGEST_RUN))
                .filter(|&after| after <= most)?;
            match history.take_run(
                (control, controls.first().copied()),
                pc,
                position,
                &mut details,
                &mut coded,
                taker,
            )? {
                ControlFlow::Continue(next) => (pc, position) = (next, after),
                ControlFlow::Break(()) => return Some(ControlFlow::Break(())),
            }
        } else if control == NEW_PC {
            pc = Addr(u32::from_le_bytes(take(&mut details)?));
        } else if control != OTHER_EVENT {
            history.follow(control, pc, &mut details)?;
        } else if history.sites.selector.only_steps {
            position += 1;
        } else if taker
            .take(
                position,
                take_other(&mut others).filter(|_| position < most)?,
                Around::default(),
                0,
            )
            .is_break()
        {
            return Some(ControlFlow::Break(()));
        } else {
            (position, history.is_refuted) = (position + 1, false);
        }
    }
    Some(ControlFlow::Continue(position))
}

/// Does the same for a scan that wants no instruction, so that those need only be counted.
fn each_other_event(
    parts: Parts,
    most: usize,
    visit: &mut Visit,
) -> Option<ControlFlow<(), usize>> {
    let [_, _, others, controls, ..] = parts;
    let (mut others, mut position) = (minicbor::Decoder::new(others), 0);
    for &control in controls {
        if control == OTHER_EVENT
            && visit
                .take(
                    position,
                    take_other(&mut others).filter(|_| position < most)?,
                    Around::default(),
                    0,
                )
                .is_break()
        {
            return Some(ControlFlow::Break(()));
        }
        position += if is_run(control) {
            usize::from(control & LONGEST_RUN)
        } else {
            usize::from(control == OTHER_EVENT)
        };
    }
    Some(ControlFlow::Continue(position))
}

#[inline(never)]
fn take_other(others: &mut minicbor::Decoder) -> Option<Event> {
    others.decode::<tables::Event>().ok()?.into_model()
}

pub fn decode_head(raw: &Contents) -> Option<crate::model::ChunkHead> {
    tables::read::<ChunkHead>(parts_of(raw)?[0])
}

/// It is `None` for bytes that no writer can have made.
pub fn decode_chunk(raw: &Contents) -> Option<Chunk> {
    let parts = parts_of(raw)?;
    let events = Vec::with_capacity((usize::from(LONGEST_RUN) * parts[3].len()).min(CHUNK_EVENTS));
    let history = &mut History::of(parts, Descriptions::new(Selector::ALL, None));
    let mut keep = Keep(events, Spare::default());
    _ = each_event(parts, CHUNK_EVENTS, history, &mut keep)?;
    Some(Chunk {
        head: decode_head(raw)?,
        events: keep.0,
    })
}

/// Shows `each` all the `events` of a chunk, and keeps none.
pub fn stream_chunk(
    raw: &Contents,
    events: EventRange,
    each: impl FnMut(EventIndex, &Event),
) -> Option<()> {
    let (parts, count) = (parts_of(raw)?, events.count() as usize);
    let history = &mut History::of(parts, Descriptions::new(Selector::ALL, None));
    let found = each_event(
        parts,
        count,
        history,
        &mut Stream(each, events.start, Spare::default()),
    )?;
    (found == ControlFlow::Continue(count)).then_some(())
}

/// Shows `each` the `events` of a chunk, but for steps that `selector` leaves out, and keeps none. `earlier` is what the
/// same scan has learned from other chunks.
pub fn scan_chunk(
    earlier: &mut Option<Descriptions>,
    raw: &Contents,
    events: EventRange,
    selector: Selector,
    each: Visitor,
) -> Option<()> {
    let parts = parts_of(raw)?;
    let (count, visit) = (
        events.count() as usize,
        &mut Visit(each, events.start, Spare::default()),
    );
    let found = match selector {
        Selector::NONE => each_other_event(parts, count, visit)?,
        _ => {
            let sites = earlier.take().filter(|own| own.suit(selector));
            let sites = sites.unwrap_or_else(|| Descriptions::new(selector, Some(Moves::new())));
            let mut history = History::of(parts, sites);
            let found = each_event(parts, count, &mut history, visit)?;
            *earlier = Some(history.sites);
            found
        }
    };
    found
        .continue_value()
        .is_none_or(|found| found == count)
        .then_some(())
}
